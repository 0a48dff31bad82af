//! Keeps a wide sum of small values in narrow lanes, and flushes it before they can overflow.
//!
//! Rounds do the flushing: a stage's lanes are added up when it ends, and a round is too short to overflow them.
//! A count is kept in the lanes of its condition, where a true lane is -1 already.

use super::bundle::{Sum, sums};
use crate::analysis::Assumption;
use crate::ir::{BinaryOp, Compound, Emit, Op, Sign, Type, low_bits};
use crate::lanes::condition::condition_bits;
use crate::lanes::{Context, Ordered, Outcome};
use crate::plan::Ranges;
use crate::plan::{Across, Editor, Expression, Kind, Quantity, RecipeId};

/// The vectors in a round whose lanes are bytes: below 256, and a multiple of the usual unroll factors.
const BYTE_ROUND: u64 = 240;
/// A shorter round would not pay for its flush.
const SHORTEST_ROUND: u64 = 1 << 13;

pub(crate) fn narrow_sums(loop_plan: &mut Ordered, context: &Context) -> Outcome {
    let found = sums(loop_plan);
    for sum in &found {
        let recipes = &mut loop_plan.plan[loop_plan.body].recipes;
        let rest = recipes.split_off(recipes.iter().position(|&id| id == sum.link).expect("a link is in the body"));
        match counted(&mut loop_plan.body(), sum) {
            Some(condition) => count(loop_plan, sum, condition),
            None => halve(loop_plan, context, sum),
        }
        loop_plan.plan[loop_plan.body].recipes.extend(rest);
    }
    if !found.is_empty() {
        loop_plan.remove_dead();
    }
    Ok(())
}

/// The condition under which `sum` gains one, if that is all it does.
fn counted(body: &mut Editor, sum: &Sum) -> Option<RecipeId> {
    let mask = body.plan[sum.link].mask;
    let condition = match (body.as_extend(sum.value), body.definition(sum.value)?) {
        (Some((Sign::Unsigned, condition)), _) if body.type_of(condition).is_boolean() => condition,
        (_, (Op::Const(1), _)) => return mask,
        (_, (Op::Select, &[condition, one, zero]))
            if [one, zero].map(|arm| body.as_constant(arm)) == [Some(1), Some(0)] =>
        {
            condition
        }
        _ => return None,
    };
    Some(body.restrict(mask, condition))
}

fn count(loop_plan: &mut Ordered, sum: &Sum, condition: RecipeId) {
    let wide = loop_plan.plan[sum.phi].ty;
    // A clamped vector length could put more into one lane than a round of whole vectors does.
    let narrowest = if loop_plan.known.order.safe_distance.is_some() { 16 } else { 8 };
    let mut body = loop_plan.body();
    let bits = condition_bits(&body, condition).max(narrowest).min(wide.bits());
    let minus_one = body.resize(Sign::Signed, condition, bits);
    body.plan[sum.link].mask = None;
    retype(&mut body, sum, minus_one);
    let flushes_bytes = bits == 8 && wide.bits() > 8;
    if flushes_bytes {
        let lanes = body.quantity(Quantity::Lanes);
        let room = body.binary_constant(BinaryOp::Mul, lanes, BYTE_ROUND);
        loop_plan.assume(Assumption::Round, room);
    } else if bits < wide.bits() {
        loop_plan.limit_round(low_bits(bits) & !0xfff);
    }
    replace_total(loop_plan, sum, |middle, lanes| {
        if flushes_bytes {
            let (zero, counts) = (middle.constant(Type::I64, 0), middle.negate(lanes));
            let whole = Op::Compound(Compound::WideSum(Sign::Unsigned));
            let flush = Expression::expanding("extended-reduction", &whole, &[Type::I64, Type::I8]);
            let sums = middle.recipe(Kind::Expression(flush.into()), Type::I64, &[zero, counts]);
            let total = add_lanes(middle, sums);
            return middle.resize(Sign::Unsigned, total, wide.bits());
        }
        let negated = add_lanes(middle, lanes);
        let total = middle.negate(negated);
        middle.resize(Sign::Unsigned, total, wide.bits())
    });
}

/// Keeps a 64-bit sum in 32 bits, unless it is of bytes that the target adds up into 64 anyway.
fn halve(loop_plan: &mut Ordered, context: &Context, sum: &Sum) {
    let (wide, mut body) = (loop_plan.plan[sum.phi].ty, loop_plan.body());
    let Some((sign, source)) = body.as_extend(sum.value).filter(|_| wide.bits() > 32) else { return };
    let (least, greatest) = Ranges::default().of(body.plan, sum.value).bounds(Sign::Signed);
    let round = (i32::MAX as u64 / greatest.max(-least).max(1) as u64) & !0xfff;
    let whole = Op::Compound(Compound::WideSum(sign));
    let is_summed = body.type_of(source) == Type::I8
        && context.abilities.supports(&whole, wide.with_lanes(context.abilities.lanes(64)), false);
    if round < SHORTEST_ROUND || is_summed {
        return;
    }
    let narrow = body.resize(sign, source, 32);
    retype(&mut body, sum, narrow);
    loop_plan.limit_round(round);
    replace_total(loop_plan, sum, |middle, lanes| {
        let total = add_lanes(middle, lanes);
        middle.resize(Sign::Signed, total, wide.bits())
    });
}

/// Makes `sum` add up `value`, in that value's type.
fn retype(body: &mut Editor, sum: &Sum, value: RecipeId) {
    let ty = body.type_of(value);
    (body.plan[sum.phi].ty, body.plan[sum.link].ty) = (ty, ty);
    (body.plan[sum.phi].operands[0], body.plan[sum.link].operands[1]) = (body.constant(ty, 0), value);
}

fn add_lanes(middle: &mut Editor, lanes: RecipeId) -> RecipeId {
    middle.recipe(Kind::Across(Across::Reduce(BinaryOp::Add)), middle.type_of(lanes), &[lanes])
}

/// Replaces the total of `sum` by what `build` makes of its final lanes.
fn replace_total(loop_plan: &mut Ordered, sum: &Sum, build: impl Fn(&mut Editor, RecipeId) -> RecipeId) {
    loop_plan.plan.rewrite(loop_plan.middle, |middle, id| {
        let recipe = &middle.plan[id];
        let is_total = matches!(recipe.kind, Kind::Across(_))
            && middle.plan[recipe.operands[0]].operands.first() == Some(&sum.phi);
        is_total
            .then(|| {
                let lanes = middle.final_value(sum.phi);
                build(middle, lanes)
            })
            .into()
    });
}
