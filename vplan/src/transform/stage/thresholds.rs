//! Tests many values against one bound with one comparison: any `x[k] > bound` is `max(x) > bound`.
//!
//! That leaves one operation for each unrolled part of an exit test in place of two, and keeps it off the mask units.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::ir::{Emit, Op, UnaryOp};
use crate::lanes::condition::Threshold;
use crate::lanes::{Abilities, Proven};
use crate::plan::{Across, Editor, Kind, RecipeId};

pub(crate) fn join_exit_tests(loop_plan: &mut Proven, abilities: &dyn Abilities) {
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let is_test = editor.plan[id].kind == Kind::Across(Across::AnyOf) && editor.plan[id].operands.len() > 1;
        if let Some(joined) = is_test.then(|| joined(editor, abilities, id)).flatten() {
            editor.plan[id].operands = [joined].into_iter().collect();
        }
        None.into()
    });
    loop_plan.plan.remove_dead();
}

fn joined(editor: &mut Editor, abilities: &dyn Abilities, any_of: RecipeId) -> Option<RecipeId> {
    let part = |&test: &RecipeId| match editor.definition(test)? {
        (Op::Unary(UnaryOp::Freeze), &[inner]) => Threshold::of(editor, abilities, inner),
        _ => Threshold::of(editor, abilities, test),
    };
    let parts: SmallVec<[_; 8]> = editor.plan[any_of].operands.iter().map(part).collect::<Option<_>>()?;
    // A fold of floats passes over a NaN only in its first operand.
    let threshold = parts.iter().map(|part| part.0).all_equal_value().ok().filter(|each| !each.fold.is_float())?;
    // A lane past the exit may be poison, and must not hide the lane that leaves.
    let mut values: SmallVec<[_; 8]> = parts.iter().map(|part| editor.unary(UnaryOp::Freeze, part.1)).collect();
    while values.len() > 1 {
        values = values.chunks(2).map(|pair| editor.binary(threshold.fold, pair[0], pair[pair.len() - 1])).collect();
    }
    Some(editor.compare(threshold.predicate, values[0], threshold.bound))
}
