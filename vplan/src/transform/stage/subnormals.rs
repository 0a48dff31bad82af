//! Declines a widened loop that computes in floats without permission, on a target whose vectors flush subnormals.

use crate::ir::{CastOp, Compound, Flags, Op, Scalar, UnaryOp};
use crate::lanes::{Abilities, Outcome, Proven, Reason};
use crate::plan::{Kind, RecipeId};

pub(crate) fn refuse_flushing(loop_plan: &Proven, abilities: &dyn Abilities) -> Outcome {
    let plan = &loop_plan.plan;
    let flushes = |&id: &RecipeId| {
        let recipe = &plan[id];
        let computes = match &recipe.kind {
            Kind::Op(Op::Unary(UnaryOp::Freeze | UnaryOp::FNeg | UnaryOp::FAbs) | Op::Compound(Compound::CopySign)) => {
                false
            }
            Kind::Op(Op::Compound(Compound::Half(_))) => false,
            Kind::Op(Op::Cast(op)) => *op == CastOp::FloatResize,
            Kind::Op(op) => matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Fma | Op::Compound(_)),
            kind => matches!(kind, Kind::Accumulate(_) | Kind::Scan(_) | Kind::Induction) && recipe.ty.is_vector(),
        };
        let mut types = recipe.operands.iter().chain([&id]).map(|&value| plan[value].ty);
        let is_single = types.any(|ty| ty.is_vector() && ty.element == Scalar::F32);
        computes && is_single && !recipe.flags.contains(Flags::FLUSH)
    };
    match abilities.flushes_subnormals().then(|| plan.walk(loop_plan.body).into_iter().find(flushes)).flatten() {
        Some(blocker) => loop_plan.blocked(Reason::FlushesSubnormals, blocker),
        None => Ok(()),
    }
}
