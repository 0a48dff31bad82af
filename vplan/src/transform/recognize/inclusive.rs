//! Straightens the step of an inclusive range.
//!
//! `more = i < last; i += more; if !more break` steps by one in every iteration that goes round again. So the
//! extension of `more` becomes a constant, and the iteration that leaves is left to the scalar loop.

use crate::ir::{Emit, Op};
use crate::lanes::condition::disjuncts;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, RecipeId};

pub(crate) fn straighten_inclusive_ranges(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let Some(&latch) = loop_plan.breaks().last() else { return Ok(()) };
    let condition = loop_plan.plan[latch].operands[0];
    let exits = disjuncts(&loop_plan.body(), condition);
    let nexts: Vec<RecipeId> = loop_plan.open_phis().into_iter().map(|phi| loop_plan.ends(phi).1).collect();
    let steps: Vec<RecipeId> = nexts.iter().flat_map(|&next| loop_plan.plan[next].operands.clone()).collect();
    let is_known = |editor: &Editor, step: RecipeId| {
        let (sign, more) = editor.as_extend(step).filter(|&(_, more)| editor.type_of(more).is_boolean())?;
        let ends_loop = exits.iter().any(|&(exit, inverted)| are_opposite(editor, more, exit, inverted));
        ends_loop.then_some(sign.pick(u64::MAX, 1))
    };
    let mut replaced = crate::plan::RecipeMap::new();
    for step in steps {
        let mut editor = loop_plan.body();
        if let Some(bits) = is_known(&editor, step) {
            replaced.insert(step, editor.constant(editor.type_of(step), bits));
        }
    }
    loop_plan.known.leaves_by_latch &= replaced.is_empty();
    loop_plan.plan.replace_uses(&replaced);
    Ok(())
}

fn are_opposite(editor: &Editor, more: RecipeId, exit: RecipeId, inverted: bool) -> bool {
    match (editor.definition(more), editor.definition(exit)) {
        (Some((Op::Compare(one), left)), Some((Op::Compare(other), right))) => {
            let other = if inverted { *other } else { other.inverse() };
            *one == other && left == right || *one == other.swapped() && left.iter().eq(right.iter().rev())
        }
        _ => more == exit && inverted,
    }
}
