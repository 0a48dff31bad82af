//! Spells a phi that holds the last iteration's index, such as `left = i`, as a function of the iteration.
//!
//! It is that index less one step, except in the first iteration. An address made of it is then consecutive from the
//! second on.

use crate::analysis::linear::Arithmetic;
use crate::ir::{Emit, Op, Predicate};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Kind, RecipeId, RecipeMap};

pub(crate) fn spell_previous_indices(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let (index, body) = (loop_plan.index, loop_plan.body);
    let mut phis = loop_plan.open_phis();
    phis.retain(|&phi| {
        let next = &loop_plan.plan[loop_plan.ends(phi).1];
        !next.ty.is_float() && matches!(next.kind, Kind::Induction | Kind::Op(Op::Cast(_) | Op::Binary(_) | Op::PtrAdd))
    });
    phis.retain(|&phi| is_near_induction(loop_plan, loop_plan.ends(phi).1));
    if phis.is_empty() {
        return Ok(());
    }
    let (mut evolution, mut spelled) = (loop_plan.evolution(), RecipeMap::new());
    let count = loop_plan.plan.phis(body).len();
    let formula = |phi| {
        let next = loop_plan.ends(phi).1;
        Some((phi, evolution.start_and_step(&mut loop_plan.body(), next)?))
    };
    let formulas: Vec<_> = phis.into_iter().filter_map(formula).collect();
    let rest = loop_plan.plan[body].recipes.split_off(count);
    for (phi, (first, step)) in formulas {
        let (start, mut editor) = (loop_plan.ends(phi).0, loop_plan.body());
        let ([zero, one], back) = ([0, 1].map(|value| editor.index(value)), editor.negate(step));
        let before = editor.advance(first, back);
        let (iteration, previous) = (
            editor.recipe(Kind::Induction, editor.index_type(), &[zero, one, index]),
            editor.recipe(Kind::Induction, editor.type_of(phi), &[before, step, index]),
        );
        let is_later = editor.compare(Predicate::UGE, iteration, one);
        spelled.insert(phi, if before == start { previous } else { editor.select(is_later, previous, start) });
    }
    // The phi stays, as a recurrence that only the scalar loop's start needs.
    for &id in &rest {
        loop_plan.plan[id].inputs_mut().for_each(|input| *input = spelled.get(*input).copied().unwrap_or(*input));
    }
    loop_plan.plan[body].recipes.extend(rest);
    Ok(())
}

/// Whether `value` is an induction, or one operation on inductions and invariants.
fn is_near_induction(loop_plan: &Recognizing, value: RecipeId) -> bool {
    let plan = &loop_plan.plan;
    let is_plain = |id| plan.is_invariant(id) || plan[id].kind == Kind::Induction;
    is_plain(value) || plan[value].operands.iter().all(|&operand| is_plain(operand))
}
