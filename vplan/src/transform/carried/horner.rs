//! Linear recurrences of integers: `h = h * factor + x`, as in polynomial hashes.
//!
//! With a constant factor `c` and whole vectors, lane `l` keeps a polynomial of its own in `c` to the power of the
//! lanes in flight, and the lanes are weighted after the loop. Otherwise each vector is weighted by the products of
//! its later factors. Where the loop uses the running values, they come of a scan in steps of 1, 2, 4 and so on.

use super::Replacements;
use super::recurrence::last_lane;
use crate::analysis::phi_users::PhiUsers;
use crate::ir::BinaryOp::{Add, Mul, Shl, Sub};
use crate::ir::{Emit, Lanes, Op, Type, low_bits};
use crate::plan::{Across, Carry, Editor, Kind, RecipeId, RecipeMap};
use crate::vectorize::{LoopPlan, Outcome, Reason, Stage};

/// `phi * factor + rest`.
#[derive(Clone, Copy)]
struct Line {
    factor: RecipeId,
    rest: RecipeId,
}

pub(super) fn recognize(
    loop_plan: &mut LoopPlan,
    users: &PhiUsers,
    phi: RecipeId,
    escapes: bool,
    replacements: &mut Replacements,
) -> Result<(), Reason> {
    let (ty, origin) = (loop_plan.plan[phi].ty, loop_plan.plan[phi].origin);
    let refusal = if ty.is_float() { Reason::FloatOrder } else { Reason::CarriedValue };
    let Line { factor, rest } =
        (ty.is_int() && !ty.is_boolean()).then(|| trace(loop_plan, users, phi)).flatten().ok_or(refusal)?;
    let ((start, next), mut body) = (loop_plan.ends(phi), Editor { origin, ..loop_plan.body() });
    if !escapes {
        let carried = body.phi(Carry::Threaded, start);
        body.plan[carried].operands[1] = body.recipe(Kind::Horner, ty, &[carried, rest, factor]);
        loop_plan.set_result(phi, |middle| middle.final_value(carried));
        return Ok(());
    }
    let carried = body.phi(Carry::Running, start);
    let (sums, products) =
        (body.recipe(Kind::HornerScan, ty, &[rest, factor]), body.recipe(Kind::Scan(Mul), ty, &[factor]));
    let inclusive = multiply_add(&mut body, carried, products, sums);
    let [sum, product] = [sums, products].map(|scanned| body.recipe(Kind::LastLane, ty, &[scanned]));
    body.plan[carried].operands[1] = multiply_add(&mut body, carried, product, sum);
    replacements.extend([(phi, body.recipe(Kind::Splice, ty, &[carried, inclusive])), (next, inclusive)]);
    loop_plan.set_result(phi, |middle| last_lane(middle, carried));
    Ok(())
}

fn multiply_add(editor: &mut Editor, x: RecipeId, factor: RecipeId, addend: RecipeId) -> RecipeId {
    let product = editor.binary(Mul, x, factor);
    editor.binary(Add, product, addend)
}

fn trace(loop_plan: &mut LoopPlan, users: &PhiUsers, phi: RecipeId) -> Option<Line> {
    let (order, next) = (loop_plan.plan[loop_plan.body].recipes.clone(), loop_plan.ends(phi).1);
    let mut body = loop_plan.body();
    let [zero, one] = [0, 1].map(|bits| body.constant(body.type_of(phi), bits));
    let mut lines: RecipeMap<Line> = [(phi, Line { factor: one, rest: zero })].into_iter().collect();
    for id in order.into_iter().filter(|&id| id != phi && users.depends(id, phi)) {
        let free = |value| (!users.depends(value, phi)).then_some(value);
        let line = |value| free(value).map(|rest| Line { factor: zero, rest }).or_else(|| lines.get(value).copied());
        if let Some(found) = step(&mut body, id, free, line) {
            lines.insert(id, found);
        }
    }
    lines.get(next).copied()
}

fn step(
    body: &mut Editor,
    id: RecipeId,
    free: impl Fn(RecipeId) -> Option<RecipeId>,
    line: impl Fn(RecipeId) -> Option<Line>,
) -> Option<Line> {
    let scalar = |value| free(value).map(|value| Line { factor: value, rest: value });
    let (op, x, y) = match body.definition(id)? {
        (&Op::Binary(op @ (Add | Sub)), &[x, y]) => (op, line(x)?, line(y)?),
        (Op::Binary(Mul), &[x, y]) if free(x).is_some() => (Mul, line(y)?, scalar(x)?),
        (&Op::Binary(op @ (Mul | Shl)), &[x, y]) => (op, line(x)?, scalar(y)?),
        (Op::Select, &[condition, then, otherwise]) => {
            let (condition, x, y) = (free(condition)?, line(then)?, line(otherwise)?);
            return Some(Line {
                factor: body.select(condition, x.factor, y.factor),
                rest: body.select(condition, x.rest, y.rest),
            });
        }
        _ => return None,
    };
    Some(Line { factor: body.binary(op, x.factor, y.factor), rest: body.binary(op, x.rest, y.rest) })
}

/// Spells out the linear recurrences of a widened plan.
pub(crate) fn lower_horner(loop_plan: &mut LoopPlan, stage: Stage) -> Outcome {
    let found = loop_plan.find(|kind| matches!(kind, Kind::Horner | Kind::HornerScan));
    if let Some(&scan) = found.iter().find(|&&id| stage.vf.scalable && loop_plan.plan[id].kind == Kind::HornerScan) {
        return loop_plan.blocked(Reason::Impossible("a scan with a factor needs a fixed vector length".into()), scan);
    }
    if found.is_empty() {
        return Ok(());
    }
    let mut deferred = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let recipe = found.contains(&id).then(|| body.plan[id].clone());
        recipe
            .map(|recipe| {
                let &[.., mut x, mut factor] = &recipe.operands[..] else { unreachable!("it has both operands") };
                if let Some(mask) = recipe.mask {
                    let [zero, one] = [0, 1].map(|bits| body.constant(body.type_of(x), bits));
                    (x, factor) = (body.select(mask, x, zero), body.select(mask, factor, one));
                }
                let carried = recipe.operands[0];
                match body.as_constant(factor).filter(|_| !stage.vf.scalable) {
                    _ if recipe.kind == Kind::HornerScan => scan(body, x, factor),
                    Some(factor) => {
                        deferred.insert(carried, (by_lane(body, x, factor, stage), factor));
                        body.binary_constant(Mul, carried, factor.wrapping_pow(stage.vf.min.into()))
                    }
                    None => by_vector(body, carried, x, factor),
                }
            })
            .into()
    });
    loop_plan.plan.rewrite(loop_plan.middle, |middle, id| {
        let carried = (middle.plan[id].kind == Kind::Final).then(|| middle.plan[id].operands[0]);
        let lanes = carried.and_then(|carried| Some((carried, *deferred.get(carried)?)));
        lanes
            .map(|(carried, (lanes, factor))| {
                let (scaled_start, sum) = (middle.final_value(carried), weigh(middle, lanes, factor, stage.vf));
                middle.binary(Add, scaled_start, sum)
            })
            .into()
    });
    Ok(())
}

/// Adds a phi in which each lane evaluates its own polynomial.
fn by_lane(body: &mut Editor, x: RecipeId, factor: u64, stage: Stage) -> RecipeId {
    let ty = body.type_of(x);
    let [zero, leap] = [0, factor.wrapping_pow(u32::from(stage.vf.min) * stage.uf)].map(|bits| body.constant(ty, bits));
    let lanes = body.phi(Carry::Accumulator, zero);
    body.plan[lanes].operands[1] = multiply_add(body, lanes, leap, x);
    lanes
}

fn weigh(middle: &mut Editor, lanes: RecipeId, factor: u64, vf: Lanes) -> RecipeId {
    let ty = middle.type_of(lanes);
    let (parts, per_part) = (middle.final_value(lanes), middle.constant(ty, factor.wrapping_pow(vf.min.into())));
    let joined = middle.recipe(Kind::Across(Across::Horner), ty, &[per_part, parts]);
    let weights = (0..vf.min.into()).rev().map(|power| factor.wrapping_pow(power) & low_bits(ty.bits()));
    let weights = middle.emit(Op::ConstLanes(weights.collect()), ty, &[]);
    let weighted = middle.binary(Mul, joined, weights);
    middle.emit(Op::Reduce(Add), ty.lane(), &[weighted])
}

fn by_vector(body: &mut Editor, carried: RecipeId, x: RecipeId, factors: RecipeId) -> RecipeId {
    let ty = body.type_of(x);
    let (backwards, one) = (body.emit(Op::Reverse, ty, &[factors]), body.constant(ty, 1));
    let products = body.emit(Op::Scan(Mul), ty, &[backwards]);
    let later = body.emit(Op::Splice, ty, &[one, products]);
    let weights = body.emit(Op::Reverse, ty, &[later]);
    let weighted = body.binary(Mul, x, weights);
    let (sum, all) =
        (body.emit(Op::Reduce(Add), ty.lane(), &[weighted]), body.recipe(Kind::LastLane, ty.lane(), &[products]));
    multiply_add(body, carried, all, sum)
}

fn scan(body: &mut Editor, mut sums: RecipeId, mut factors: RecipeId) -> RecipeId {
    let ty: Type = body.type_of(sums);
    for distance in (0..ty.lanes.min.ilog2()).map(|power| 1 << power) {
        let earlier = |body: &mut Editor, value, filler| {
            let (filler, lanes) =
                (body.constant(ty, filler), (0..ty.lanes.min).map(|lane| ty.lanes.min + lane - distance));
            body.emit(Op::Shuffle(lanes.collect()), ty, &[filler, value])
        };
        let earlier_sums = earlier(body, sums, 0);
        sums = multiply_add(body, earlier_sums, factors, sums);
        // The first lanes only ever multiply zeros, so a constant factor can stay the same in every lane.
        let earlier_factors = if body.as_constant(factors).is_some() { factors } else { earlier(body, factors, 1) };
        factors = body.binary(Mul, factors, earlier_factors);
    }
    sums
}
