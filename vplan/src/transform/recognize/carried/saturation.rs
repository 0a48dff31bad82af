//! Sums that stop at a bound, and only ever move towards it.
//!
//! Such a sum is the exact sum, clamped once. Values are added up by 32-bit digit, in rounds too short to overflow.
//! A sum that can also move away from its bound depends on the order of its values, and is not of this kind.

use super::reduction::{accumulate, total};
use crate::analysis::Guard;
use crate::ir::{BinaryOp, CastOp, Compound, Emit, Flags, Op, Predicate, Sign, Type, low_bits};
use crate::lanes::chain::Link;
use crate::lanes::phi_users::PhiUsers;
use crate::lanes::{Reason, Recognizing};
use crate::plan::Ranges;
use crate::plan::{Editor, RecipeId};

/// A chain of saturating operations, whose bound is the end of their type.
pub(super) fn saturating_sum(
    loop_plan: &mut Recognizing,
    phi: RecipeId,
    sign: Sign,
    links: &[Link],
) -> Result<(), Reason> {
    let (start, mut ranges) = (loop_plan.ends(phi).0, Ranges::default());
    let mut moves_on = |link: &Link| {
        link.subtracts == links[0].subtracts
            && (sign == Sign::Unsigned || ranges.of(&loop_plan.plan, link.value).is_non_negative())
    };
    if !links.iter().all(&mut moves_on) {
        return Err(Reason::CarriedValue);
    }
    let distance = clamped_total(loop_plan, links);
    loop_plan.set_result(phi, |middle| travel(middle, sign, start, distance, links[0].subtracts));
    Ok(())
}

/// `phi = min(phi + x, cap)` or `max(phi - x, floor)`, perhaps worked out in a wider type, or under a condition.
pub(super) fn capped_sum(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<()> {
    let ((start, next), initial, mut body) = (loop_plan.ends(phi), loop_plan.initial(phi)?, loop_plan.body());
    let (mask, next) = match body.definition(next)? {
        (Op::Select, &[condition, taken, kept]) if kept == phi && !users.depends(condition, phi) => {
            (Some(condition), taken)
        }
        _ => (None, next),
    };
    let capped = match body.definition(next)? {
        (Op::Cast(CastOp::Trunc), &[wide]) => wide,
        _ => next,
    };
    let (&Op::Binary(clamp), &[moved, cap]) = body.definition(capped)? else { return None };
    let (sign, step, within) = match clamp {
        BinaryOp::UMin => (Sign::Unsigned, BinaryOp::Add, Predicate::ULE),
        BinaryOp::SMin => (Sign::Signed, BinaryOp::Add, Predicate::SLE),
        BinaryOp::SMax => (Sign::Signed, BinaryOp::Sub, Predicate::SGE),
        _ => return None,
    };
    let (x, y) = body.as_binary(moved, step)?;
    let (carried, value) = if step == BinaryOp::Add && users.depends(y, phi) { (y, x) } else { (x, y) };
    let (extension, narrow) = body.as_extend(carried).unwrap_or((sign, carried));
    let (bits, wide, mut ranges) = (body.type_of(phi).bits(), body.type_of(capped).bits(), Ranges::default());
    let [cap_range, value_range] = [cap, value].map(|each| ranges.of(body.plan, each));
    let never_wraps = body.plan[moved].flags.contains(sign.pick(Flags::NO_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP))
        || cap_range.never_wraps(step, value_range, sign);
    let moves_on = sign == Sign::Unsigned || value_range.is_non_negative();
    // Each sum lies between the start and the cap, so it survives the way through the narrow type if the cap does.
    let survives =
        bits == wide || cap_range.fits(extension, bits) && (extension == Sign::Unsigned || sign == Sign::Signed);
    if narrow != phi
        || users.depends(value, phi)
        || !body.plan.is_invariant(cap)
        || !(never_wraps && moves_on && survives)
    {
        return None;
    }
    let initial = body.resize(extension, initial, wide);
    let starts_within = body.compare(within, initial, cap);
    loop_plan.guard(Guard::WithinCap, starts_within);
    let distance = clamped_total(loop_plan, &[Link { value, subtracts: false, mask }]);
    loop_plan.set_result(phi, |middle| {
        let start = middle.resize(extension, start, wide);
        let moved = travel(middle, sign, start, distance, step == BinaryOp::Sub);
        let capped = middle.binary(clamp, moved, cap);
        middle.resize(extension, capped, bits)
    });
    Some(())
}

/// `start` moved by the unsigned `distance`, but not past the end of its type.
fn travel(middle: &mut Editor, sign: Sign, start: RecipeId, distance: RecipeId, subtracts: bool) -> RecipeId {
    let least = sign.least(middle.type_of(start).bits()) as u64;
    let op = if subtracts { Compound::SubSat(Sign::Unsigned) } else { Compound::AddSat(Sign::Unsigned) };
    let above_least = middle.binary_constant(BinaryOp::Xor, start, least);
    let moved = middle.compound(op, &[above_least, distance]);
    middle.binary_constant(BinaryOp::Xor, moved, least)
}

/// The unsigned saturating sum of all the values of `links`, after the loop.
fn clamped_total(loop_plan: &mut Recognizing, links: &[Link]) -> RecipeId {
    let ty = loop_plan.plan[links[0].value].ty;
    loop_plan.limit_round((1 << 31) / links.len().next_power_of_two() as u64);
    let mut body = loop_plan.body();
    let digits = (0..u64::from(ty.bits())).step_by(32).map(|shift| {
        let digit = |link: &Link| {
            let shifted = body.binary_constant(BinaryOp::LShr, link.value, shift);
            let wide = body.resize(Sign::Unsigned, shifted, 64);
            let is_lower = ty.bits() > 32 && shift == 0;
            Link { value: body.binary_constant(BinaryOp::And, wide, low_bits(if is_lower { 32 } else { 64 })), ..*link }
        };
        let links: Vec<Link> = links.iter().map(digit).collect();
        (accumulate(&mut body, BinaryOp::Add, &links, Flags::empty()), shift)
    });
    let digits: Vec<(RecipeId, u64)> = digits.collect();
    loop_plan.after_loop(|middle| {
        let clamp = |&(accumulator, shift): &(RecipeId, u64)| {
            let (sum, most) = (total(middle, BinaryOp::Add, accumulator), low_bits(ty.bits()));
            let fits = middle.compare_constant(Predicate::ULE, sum, most >> shift);
            let (scaled, most) = (middle.binary_constant(BinaryOp::Shl, sum, shift), middle.constant(Type::I64, most));
            let clamped = middle.select(fits, scaled, most);
            middle.resize(Sign::Unsigned, clamped, ty.bits())
        };
        let clamped: Vec<RecipeId> = digits.iter().map(clamp).collect();
        clamped[1..]
            .iter()
            .fold(clamped[0], |sum, &digit| middle.compound(Compound::AddSat(Sign::Unsigned), &[sum, digit]))
    })
}
