//! Searches from the far end, in a loop that does nothing but remember its last match.
//!
//! The stage takes its vectors in falling order and stops at the first with a match, since no earlier one can
//! matter. It reads only what the scalar loop does. Its lanes then select at most once, so that moves out of the loop.

use super::tail::Control;
use crate::ir::{BinaryOp, Effects, Emit, Op, Type};
use crate::lanes::{Proven, Stage, Tail};
use crate::plan::{Across, Carry, Editor, Kind, Quantity, RecipeId};

/// A stage that walks backwards.
#[derive(Clone, Copy)]
pub(crate) struct Search {
    /// Where its first vector starts.
    pub first: RecipeId,
    /// The iteration up to which it answers for the loop.
    pub end: RecipeId,
    /// Whether a lane matches.
    pub found: RecipeId,
}

pub(crate) fn search_backwards(loop_plan: &mut Proven, stage: Stage, control: Control) -> Option<Search> {
    let taken = (stage.tail == Tail::Epilogue).then(|| only_match(loop_plan)).flatten()?;
    let (index, start) = (loop_plan.index, loop_plan.ends(loop_plan.index).0);
    let mut before = loop_plan.plan.edit(loop_plan.preheader);
    let (limit, width) = (before.quantity(Quantity::Limit), before.lane_count(stage.vf.times(stage.uf)));
    let left = before.binary(BinaryOp::Sub, limit, start);
    let over = before.binary(BinaryOp::URem, left, width);
    let end = before.binary(BinaryOp::Sub, limit, over);
    let first = before.binary(BinaryOp::Sub, end, control.advance);
    let mirror = before.binary(BinaryOp::Add, first, start);
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        if body.plan[id].kind == Kind::Induction {
            body.plan[id].operands[2] = body.binary(BinaryOp::Sub, mirror, index);
        }
        None.into()
    });
    loop_plan.plan.rewrite(loop_plan.middle, |middle, id| {
        let phi = (middle.plan[id].kind == Kind::Final).then(|| middle.plan[id].operands[0]);
        phi.filter(|&phi| phi != index).map(|phi| select_once(middle, phi, mirror, index)).into()
    });
    let found = loop_plan.body().recipe(Kind::Across(Across::AnyOf), Type::BOOL, &[taken]);
    Some(Search { first, end, found })
}

/// The condition under which all phis take a new value, if that is all the loop does.
fn only_match(loop_plan: &Proven) -> Option<RecipeId> {
    let plan = &loop_plan.plan;
    let phis = loop_plan.find(|kind| matches!(kind, Kind::Phi(carry) if *carry != Carry::Index));
    let condition = |&phi: &RecipeId| match plan.operation(loop_plan.ends(phi).1)? {
        (Op::Select, &[taken, _, kept]) if kept == phi && plan[phi].kind == Kind::Phi(Carry::Accumulator) => {
            Some(taken)
        }
        _ => None,
    };
    let taken = condition(phis.first()?)?;
    let does_more =
        |kind: &Kind| kind.effects().intersects(Effects::WRITES | Effects::OBSERVABLE) || *kind == Kind::Bit;
    let reads_phi = |id: RecipeId| plan[id].inputs().any(|input| phis.contains(&input));
    let readers = plan[loop_plan.body].recipes.iter().filter(|&&id| reads_phi(id)).count();
    (phis.iter().all(|phi| condition(phi) == Some(taken))
        && readers == phis.len()
        && loop_plan.find(does_more).is_empty())
    .then_some(taken)
}

/// What `phi` holds after the one vector in which it may have changed.
fn select_once(middle: &mut Editor, phi: RecipeId, mirror: RecipeId, index: RecipeId) -> RecipeId {
    let &[start, next] = &middle.plan[phi].operands[..] else { unreachable!("it is a phi") };
    let (taken, mut value) = (middle.plan[next].operands[0], middle.plan[next].operands[1]);
    if middle.plan[value].kind == Kind::Induction {
        let mut induction = middle.plan[value].clone();
        induction.operands[2] = middle.binary(BinaryOp::Sub, mirror, index);
        value = middle.add(induction);
    }
    middle.select(taken, value, start)
}
