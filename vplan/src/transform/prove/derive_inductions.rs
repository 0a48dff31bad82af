//! Makes an induction of its own of each truncation or multiple of one, which is cheaper than working on wide lanes.

use crate::ir::{BinaryOp, CastOp, Emit, Op};
use crate::lanes::{Context, Outcome, Proving};
use crate::plan::Kind;

pub(crate) fn derive_inductions(loop_plan: &mut Proving, _: &Context) -> Outcome {
    let (mut evolution, index) = (loop_plan.evolution(), loop_plan.index);
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let is_costly = matches!(editor.plan[id].op(), Some(Op::Cast(CastOp::Trunc) | Op::Binary(BinaryOp::Mul)));
        let ty = editor.type_of(id);
        let formula = (is_costly && !ty.is_boolean()).then(|| evolution.start_and_step(editor, id)).flatten();
        let stepping = formula.filter(|&(_, step)| editor.as_constant(step) != Some(0));
        stepping.map(|(start, step)| editor.recipe(Kind::Induction, ty, &[start, step, index])).into()
    });
    loop_plan.remove_dead();
    Ok(())
}
