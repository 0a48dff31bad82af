//! Hashes that rotate: `h = rotl(h, r) ^ x`.
//!
//! A rotation distributes over exclusive or. So each value is rotated back by what the hash has turned since the
//! stage began, the results are reduced, and the total is rotated forward once after the loop.

use super::reduction::{accumulate, total};
use crate::ir::{BinaryOp, Compound, Emit, Flags, Op, Sign};
use crate::lanes::Recognizing;
use crate::lanes::chain::Link;
use crate::lanes::phi_users::PhiUsers;
use crate::plan::{Editor, Kind, RecipeId};

pub(super) fn reduce_rotations(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<()> {
    let ((start, next), index) = (loop_plan.ends(phi), loop_plan.index);
    let (stage_start, mut body) = (loop_plan.ends(index).0, loop_plan.body());
    let other_of = |body: &Editor, value, carried: &dyn Fn(RecipeId) -> bool| {
        let (x, y) = body.as_binary(value, BinaryOp::Xor)?;
        [(x, y), (y, x)].into_iter().find(|&(own, other)| carried(own) && !users.depends(other, phi))
    };
    // The value joins after the rotation, or before it and so turns once more.
    let (value, turn, is_turned) = match rotation(&body, next) {
        Some((inner, turn)) => (other_of(&body, inner, &|own| own == phi)?.1, turn, true),
        None => {
            let (turned, value) = other_of(&body, next, &|own| rotation(&body, own).is_some_and(|(x, _)| x == phi))?;
            (value, rotation(&body, turned)?.1, false)
        }
    };
    let ty = Some(body.type_of(phi)).filter(|ty| ty.fills_lanes())?;
    let (turn, before) = (body.constant(ty, turn), body.resize(Sign::Unsigned, stage_start, ty.bits()));
    let own = body.constant(ty, (!is_turned).into());
    let first = body.binary(BinaryOp::Sub, own, before);
    let first = body.binary(BinaryOp::Mul, first, turn);
    let turns = body.recipe(Kind::Induction, ty, &[first, turn, index]);
    let value = body.compound(Compound::FunnelRight, &[value, value, turns]);
    let lanes = accumulate(&mut body, BinaryOp::Xor, &[Link { value, subtracts: false, mask: None }], Flags::empty());
    loop_plan.set_result(phi, |middle| {
        let (folded, done) = (total(middle, BinaryOp::Xor, lanes), middle.final_value(index));
        let (hash, iterations) =
            (middle.binary(BinaryOp::Xor, start, folded), middle.binary(BinaryOp::Sub, done, stage_start));
        let iterations = middle.resize(Sign::Unsigned, iterations, ty.bits());
        let turns = middle.binary(BinaryOp::Mul, iterations, turn);
        middle.compound(Compound::FunnelLeft, &[hash, hash, turns])
    });
    Some(())
}

/// What `value` rotates, and by how many bits to the left, if that is a constant.
fn rotation(body: &Editor, value: RecipeId) -> Option<(RecipeId, u64)> {
    match body.definition(value)? {
        (Op::Compound(Compound::FunnelLeft), &[x, same, by]) if x == same => Some((x, body.as_constant(by)?)),
        (Op::Compound(Compound::FunnelRight), &[x, same, by]) if x == same => {
            Some((x, body.as_constant(by)?.wrapping_neg()))
        }
        _ => None,
    }
}
