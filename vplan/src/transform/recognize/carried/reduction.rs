//! Reductions: a chain whose values nothing else in the loop looks at.
//!
//! Lanes accumulate from the identity, and the result joins the stage's start after the loop. So an integer sum can
//! be split freely: what it subtracts is added up apart, and so is each widened value, which can then become a
//! partial reduction of its own. A float sum without permission to reorder stays one scalar that takes lanes in order.

use super::saturation::saturating_sum;
use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Compound, Emit, Flags, Op, Sign, UnaryOp, low_bits};
use crate::lanes::chain::{Chain, Fold, Link};
use crate::lanes::{Context, Reason, Recognizing};
use crate::plan::{Across, Carry, Editor, Kind, Recipe, RecipeId};

/// With more links than this, an accumulator for each widened one would take too many registers.
const MOST_SEPARATE_LINKS: usize = 6;

pub(super) fn reduce(
    loop_plan: &mut Recognizing,
    context: &Context,
    phi: RecipeId,
    chain: &Chain,
) -> Result<(), Reason> {
    match chain.fold {
        Fold::Saturating(sign) => return saturating_sum(loop_plan, phi, sign, &chain.links),
        Fold::Binary(op) if op.is_float() && !context.may_reorder(chain.flags) => {
            if op != BinaryOp::FAdd || chain.has_multiply_add && context.abilities.fuses_multiply_add() {
                return Err(Reason::FloatOrder);
            }
            ordered_sum(loop_plan, phi, chain);
        }
        Fold::Binary(op) => return unordered(loop_plan, phi, op, chain),
    }
    Ok(())
}

/// Adds a phi that folds in `links` with `op`, signs aside.
pub(super) fn accumulate(body: &mut Editor, op: BinaryOp, links: &[Link], flags: Flags) -> RecipeId {
    let ty = body.type_of(links[0].value);
    let identity = body.constant(ty, op.identity(ty).expect("a chain's operation has an identity"));
    let phi = body.phi(Carry::Accumulator, identity);
    fold_into(body, phi, op, links, flags);
    phi
}

fn fold_into(body: &mut Editor, phi: RecipeId, op: BinaryOp, links: &[Link], flags: Flags) {
    body.plan[phi].operands[1] = links.iter().fold(phi, |sums, link| {
        let recipe = Recipe::new(Kind::Accumulate(op), body.type_of(phi), &[sums, link.value]);
        body.add(Recipe { flags: flags & Flags::PERMISSIONS, ..recipe }.masked(link.mask))
    });
}

/// All lanes and parts of the accumulator `phi`, folded.
pub(super) fn total(middle: &mut Editor, op: BinaryOp, phi: RecipeId) -> RecipeId {
    let sums = middle.final_value(phi);
    middle.recipe(Kind::Across(Across::Reduce(op)), middle.type_of(phi), &[sums])
}

fn unordered(loop_plan: &mut Recognizing, phi: RecipeId, op: BinaryOp, chain: &Chain) -> Result<(), Reason> {
    let (start, ty) = (loop_plan.ends(phi).0, loop_plan.plan[phi].ty);
    let cut =
        chain.low_bits.filter(|&bits| bits < ty.bits()).map(|bits| cut(loop_plan, phi, chain, bits)).transpose()?;
    let mut body = Editor { origin: loop_plan.plan[phi].origin, ..loop_plan.body() };
    let mut links = chain.links.clone();
    if op == BinaryOp::Add {
        links.iter_mut().for_each(|link| *link = predicated(&mut body, *link).unwrap_or(*link));
    }
    if let Some(bits) = chain.low_bits {
        let lane_bits = if bits < ty.bits() { bits.next_power_of_two().max(8).min(ty.bits()) } else { ty.bits() };
        links.iter_mut().for_each(|link| link.value = body.resize(Sign::Unsigned, link.value, lane_bits));
    }
    let accumulators: Vec<(RecipeId, bool)> = (partition(&body, op, links).iter())
        .map(|links| (accumulate(&mut body, op, links, chain.flags), links[0].subtracts))
        .collect();
    loop_plan.set_result(phi, |middle| {
        let result = accumulators.into_iter().fold(start, |result, (accumulator, subtracts)| {
            let total = total(middle, op, accumulator);
            let total = if cut.is_some() { middle.resize(Sign::Unsigned, total, ty.bits()) } else { total };
            join(middle, op, result, total, subtracts)
        });
        let Some((sign, bits)) = cut else { return result };
        let narrow = middle.resize(sign, result, bits);
        middle.resize(sign, narrow, ty.bits())
    });
    Ok(())
}

/// A link that adds a value or zero, as one that adds the value under a mask. That leaves the value free to bundle.
fn predicated(body: &mut Editor, link: Link) -> Option<Link> {
    let (sign, chosen) = body.as_extend(link.value).unwrap_or((Sign::Unsigned, link.value));
    let (condition, value) = match body.definition(chosen).filter(|_| !body.type_of(chosen).is_boolean())? {
        (Op::Select, &[condition, value, zero]) if body.as_constant(zero) == Some(0) => (condition, value),
        (Op::Select, &[condition, zero, value]) if body.as_constant(zero) == Some(0) => (body.not(condition), value),
        _ => return None,
    };
    let value = body.resize(sign, value, body.type_of(link.value).bits());
    Some(Link { value, mask: Some(body.restrict(link.mask, condition)), ..link })
}

/// `result op value`, or the difference if it `subtracts`. `result` may be a pointer.
pub(super) fn join(editor: &mut Editor, op: BinaryOp, result: RecipeId, value: RecipeId, subtracts: bool) -> RecipeId {
    match op {
        BinaryOp::Add if subtracts && !editor.type_of(result).is_pointer() => {
            editor.binary(BinaryOp::Sub, result, value)
        }
        BinaryOp::Add => {
            let amount = if subtracts { editor.negate(value) } else { value };
            editor.advance(result, amount)
        }
        BinaryOp::FAdd if subtracts => editor.binary(BinaryOp::FSub, result, value),
        _ => editor.binary(op, value, result),
    }
}

/// How the low `bits` that go round the loop are extended to make the phi's next value.
fn cut(loop_plan: &mut Recognizing, phi: RecipeId, chain: &Chain, bits: u32) -> Result<(Sign, u32), Reason> {
    if chain.links.iter().any(|link| link.mask.is_some())
        || !loop_plan.breaks().is_empty()
        || loop_plan.plan[phi].ty.is_pointer()
    {
        return Err(Reason::CarriedValue);
    }
    let (next, body) = (loop_plan.ends(phi).1, loop_plan.body());
    match (body.as_extend(next), body.as_binary(next, BinaryOp::And)) {
        (Some((sign, narrow)), _) if body.type_of(narrow).bits() == bits => return Ok((sign, bits)),
        (_, Some((_, mask))) if body.as_constant(mask) == Some(low_bits(bits)) => return Ok((Sign::Unsigned, bits)),
        _ => {}
    }
    // The high bits are made anew in each iteration. Two scalar ones put them right in the phi and in its next value.
    loop_plan.known.spare_iterations = 2;
    Ok((Sign::Unsigned, bits))
}

/// The links that share an accumulator.
fn partition(body: &Editor, op: BinaryOp, links: Vec<Link>) -> Vec<Vec<Link>> {
    let may_widen = |link: &Link| {
        let widens = matches!(
            body.plan[link.value].op(),
            Some(Op::Cast(_) | Op::Binary(BinaryOp::Mul) | Op::Compound(Compound::Abs) | Op::Select | Op::Const(_))
        );
        op == BinaryOp::Add && widens && links.len() <= MOST_SEPARATE_LINKS
    };
    let mut groups: Vec<Vec<Link>> = links.iter().filter(|link| may_widen(link)).map(|&link| vec![link]).collect();
    for subtracts in [false, true] {
        groups.push(links.iter().copied().filter(|link| !may_widen(link) && link.subtracts == subtracts).collect());
    }
    groups.retain(|group| !group.is_empty());
    groups
}

fn ordered_sum(loop_plan: &mut Recognizing, phi: RecipeId, chain: &Chain) {
    let (start, origin) = (loop_plan.ends(phi).0, loop_plan.plan[phi].origin);
    let mut body = Editor { origin, ..loop_plan.body() };
    let mut values = Vec::new();
    for link in &chain.links {
        let value = if link.subtracts { body.unary(UnaryOp::FNeg, link.value) } else { link.value };
        let nothing = body.float(body.type_of(value), -0.0);
        values.push(link.mask.map_or(value, |mask| body.select(mask, value, nothing)));
    }
    let sum = body.phi(Carry::Threaded, start);
    values.insert(0, sum);
    body.plan[sum].operands[1] = body.recipe(Kind::Accumulate(BinaryOp::FAdd), body.type_of(sum), &values);
    loop_plan.set_result(phi, |middle| middle.final_value(sum));
}
