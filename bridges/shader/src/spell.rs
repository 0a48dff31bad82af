//! What both writers do to a plan first.

use vplan_core::ir::{Compound, Emit, Flags, Op, ShadingOp};
use vplan_core::plan::{Plan, RecipeId};
use vplan_core::shading::operation_of;

/// A copy of `plan` in which what shaders have no operation for is written as the operations that it stands for. So is
/// a multiply-add that may not be contracted, since `NoContraction` goes on a product and a sum.
///
/// `forbids_regrouping` says that the output will tell the driver to leave its arithmetic alone.
pub fn spelled_out(plan: &Plan, forbids_regrouping: bool) -> Plan {
    let mut spelled = plan.clone();
    spelled.rewrite(plan.root, |editor, id| {
        let expands = |op: &&Op| match op {
            Op::Shading(ShadingOp::Amul | ShadingOp::Imul24(_) | ShadingOp::Imad24(_)) => true,
            Op::Compound(Compound::MulAdd) => !plan[id].flags.contains(Flags::CONTRACT),
            _ => false,
        };
        if !forbids_regrouping && invites_factoring(plan, id) {
            // This leaves every finite value as it is, and no driver looks through it.
            let (addend, least) = (editor.plan[id].operands[2], editor.float(plan[id].ty, f32::MIN.into()));
            editor.plan[id].operands[2] = editor.compound(Compound::MaxNum, &[addend, least]);
        }
        let operands = editor.plan[id].operands.clone();
        operation_of(plan, id).filter(expands).and_then(|op| op.expand(editor, plan[id].ty, &operands)).into()
    });
    spelled
}

/// Whether `id` is `b * t + (a - a * t)`. Where it may regroup, Mesa makes the fast flrp of that.
fn invites_factoring(plan: &Plan, id: RecipeId) -> bool {
    let Some((Op::Compound(Compound::MulAdd), &[b, t, addend])) = plan.operation(id) else { return false };
    matches!(plan.operation(addend), Some((Op::Compound(Compound::MulAdd), &[x, y, _])) if [x, y].iter().any(|factor| [b, t].contains(factor)))
}
