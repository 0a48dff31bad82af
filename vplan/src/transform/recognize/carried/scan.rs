//! Scans: a chain whose running values the loop also uses.
//!
//! Each vector is scanned by itself, and then joined with the total so far. Only that total goes round the loop, in
//! every lane of a vector, so the chain from one iteration to the next is a single operation.

use super::Replacements;
use super::recurrence::last_lane;
use super::reduction::join;
use crate::ir::{BinaryOp, Emit, Flags, Predicate, Sign, UnaryOp};
use crate::lanes::chain::{Chain, Fold, Link};
use crate::lanes::challenge::Challenge;
use crate::lanes::phi_users::PhiUsers;
use crate::lanes::{Reason, Recognizing};
use crate::plan::{Carry, Editor, Kind, Recipe, RecipeId};

pub(super) fn scan(
    loop_plan: &mut Recognizing,
    phi: RecipeId,
    chain: &Chain,
    replacements: &mut Replacements,
) -> Result<(), Reason> {
    let ((start, next), Recipe { ty, origin, .. }) = (loop_plan.ends(phi), loop_plan.plan[phi].clone());
    let op = match chain.fold {
        Fold::Binary(op) if op.is_float() && !chain.flags.contains(Flags::REASSOCIATE) => {
            return Err(Reason::FloatOrder);
        }
        Fold::Binary(op) if chain.low_bits.is_none_or(|bits| bits >= ty.bits()) => op,
        Fold::Binary(_) | Fold::Saturating(_) => return Err(Reason::CarriedValue),
    };
    let mut body = Editor { origin, ..loop_plan.body() };
    let values: Vec<RecipeId> = chain.links.iter().map(|link| contribution(&mut body, op, link, phi)).collect();
    let added = values.into_iter().reduce(|sum, value| body.binary(op, sum, value)).ok_or(Reason::CarriedValue)?;
    let scanned = body.recipe(Kind::Scan(op), body.type_of(added), &[added]);
    let total = body.phi(Carry::Running, start);
    let (inclusive, all) =
        (join(&mut body, op, total, scanned, false), body.recipe(Kind::LastLane, body.type_of(added), &[scanned]));
    body.plan[total].operands[1] = join(&mut body, op, total, all, false);
    let exclusive = match op {
        BinaryOp::Add => join(&mut body, op, inclusive, added, true),
        BinaryOp::Xor => body.binary(op, inclusive, added),
        _ => body.recipe(Kind::Splice, ty, &[total, inclusive]),
    };
    replacements.extend([(phi, exclusive), (next, inclusive)]);
    loop_plan.set_result(phi, |middle| last_lane(middle, total));
    Ok(())
}

/// The chain of a float that takes each value which is strictly less, or each which is strictly greater.
///
/// A NaN never wins, so it becomes the identity. Among numbers the order of folding then does not matter, as long as
/// the earlier of two equal ones stays.
pub(super) fn float_extreme(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<Chain> {
    let (next, mut body) = (loop_plan.ends(phi).1, loop_plan.body());
    let (challenge, needs_number) = Challenge::of_plain_extreme(&body, next, phi)?;
    let is_loose = body.plan[next].flags.contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS);
    let is_strict = [Predicate::OLT, Predicate::OGT].contains(&challenge.predicate) && !needs_number;
    let (op, ty) = (challenge.op(), body.type_of(phi));
    if !ty.is_float() || !(is_strict || is_loose) || users.depends(challenge.value, phi) {
        return None;
    }
    let identity = body.constant(ty, op.identity(ty)?);
    let link = Link { value: body.binary(op, challenge.value, identity), subtracts: false, mask: None };
    let flags = Flags::REASSOCIATE | body.plan[next].flags & Flags::FLUSH;
    Some(Chain { fold: Fold::Binary(op), links: vec![link], flags, has_multiply_add: false, low_bits: None })
}

/// What `link` folds in: the identity where its mask is off.
fn contribution(body: &mut Editor, op: BinaryOp, link: &Link, phi: RecipeId) -> RecipeId {
    let ty = body.type_of(phi);
    let value = if ty.is_int() { body.resize(Sign::Unsigned, link.value, ty.bits()) } else { link.value };
    let value = match op {
        BinaryOp::Add if link.subtracts => body.negate(value),
        BinaryOp::FAdd if link.subtracts => body.unary(UnaryOp::FNeg, value),
        _ => value,
    };
    let ty = body.type_of(value);
    let identity = body.constant(ty, op.identity(ty).expect("a chain's operation has an identity"));
    link.mask.map_or(value, |mask| body.select(mask, value, identity))
}
