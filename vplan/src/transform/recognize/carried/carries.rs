//! Sums of two words, of which the high one gains the carries of the low one: a 128-bit sum, as a front end splits it.
//!
//! ```text
//! low' = low + x;  high' = high + y + zext(add-overflows.u low, x)
//! ```
//!
//! Which iteration carries depends on their order, but how many do does not. So lanes add up `x`, its upper 32 bits
//! and `y`, in rounds too short for those bits to overflow, and the carries are counted after the loop.

use super::reduction::{accumulate, total};
use crate::ir::BinaryOp::{Add, And, LShr, Shl, Sub};
use crate::ir::{Compound, Emit, Flags, Op, Sign, Type, low_bits};
use crate::lanes::Recognizing;
use crate::lanes::chain::{Fold, Link, trace};
use crate::lanes::phi_users::PhiUsers;
use crate::plan::{Editor, Kind, RecipeId};

const CARRY: Op = Op::Compound(Compound::Overflows(Add, Sign::Unsigned));

/// Resolves each such pair of phis, and returns them.
pub(super) fn count_carries(loop_plan: &mut Recognizing, users: &PhiUsers) -> Vec<RecipeId> {
    if loop_plan.find(|kind| *kind == Kind::Op(CARRY)).is_empty() {
        return Vec::new();
    }
    users.phis.iter().filter_map(|&high| double_sum(loop_plan, users, high)).flatten().collect()
}

fn double_sum(loop_plan: &mut Recognizing, users: &PhiUsers, high: RecipeId) -> Option<[RecipeId; 2]> {
    let chain =
        trace(loop_plan, users, high).filter(|chain| chain.fold == Fold::Binary(Add) && chain.low_bits.is_none())?;
    let mut links = chain.links;
    let (place, (low, x)) =
        links.iter().enumerate().find_map(|(place, link)| Some((place, carrier(loop_plan, users, link)?)))?;
    links.remove(place);
    let is_plain = |link: &Link| !link.subtracts && link.mask.is_none() && !users.depends(link.value, low);
    let is_apart =
        !users.escapes(users.sources(low) | users.sources(high)) && !users.depends(x, low) && !users.depends(x, high);
    (is_apart && links.iter().all(is_plain) && loop_plan.plan[high].ty == Type::I64).then_some(())?;

    loop_plan.limit_round(1 << 31);
    let ([low_start, high_start], mut body) = ([low, high].map(|phi| loop_plan.ends(phi).0), loop_plan.body());
    let [wholes, uppers] = [x, body.binary_constant(LShr, x, 32)]
        .map(|value| accumulate(&mut body, Add, &[Link { value, subtracts: false, mask: None }], Flags::empty()));
    let others = (!links.is_empty()).then(|| accumulate(&mut body, Add, &links, Flags::empty()));
    let (whole, upper) = loop_plan.after_loop(|middle| (total(middle, Add, wholes), total(middle, Add, uppers)));
    loop_plan.set_result(low, |middle| middle.binary(Add, low_start, whole));
    loop_plan.set_result(high, |middle| {
        let terms =
            [carries(middle, low_start, whole, upper)].into_iter().chain(others.map(|sums| total(middle, Add, sums)));
        terms.fold(high_start, |sum, term| middle.binary(Add, sum, term))
    });
    Some([low, high])
}

/// The phi whose carry `link` adds, and what that phi gains.
fn carrier(loop_plan: &mut Recognizing, users: &PhiUsers, link: &Link) -> Option<(RecipeId, RecipeId)> {
    let body = loop_plan.body();
    let (Sign::Unsigned, carry) = body.as_extend(link.value).filter(|_| !link.subtracts && link.mask.is_none())? else {
        return None;
    };
    let (_, &[first, second]) = body.definition(carry).filter(|(op, _)| **op == CARRY)? else { return None };
    [(first, second), (second, first)].into_iter().find(|&(low, x)| {
        let is_word = users.phis.contains(&low) && body.type_of(low) == Type::I64;
        is_word && body.as_binary(body.plan[low].operands[1], Add).is_some_and(|sum| sum == (low, x) || sum == (x, low))
    })
}

/// How often `start` wraps as it gains values whose wrapped sum is `whole`, and whose upper halves add up to `upper`.
fn carries(middle: &mut Editor, start: RecipeId, whole: RecipeId, upper: RecipeId) -> RecipeId {
    let raised = middle.binary_constant(Shl, upper, 32);
    let lower = middle.binary(Sub, whole, raised);
    let digits =
        [(middle.binary_constant(And, start, low_bits(32)), lower), (middle.binary_constant(LShr, start, 32), upper)];
    digits.into_iter().fold(middle.constant(Type::I64, 0), |carried, (own, gained)| {
        let sum = middle.binary(Add, own, gained);
        let sum = middle.binary(Add, sum, carried);
        middle.binary_constant(LShr, sum, 32)
    })
}
