//! Linear recurrences of integers: `h = h * factor + x`, as in polynomial hashes.
//!
//! A factor of one or zero is a sum that starts anew under a condition, or a value that is held until the next valid one.
//! It becomes a mask, and a float is then held as its bits.

use super::Replacements;
use super::recurrence::last_lane;
use crate::ir::BinaryOp::{Add, And, Mul, Shl, Sub};
use crate::ir::{CastOp, Emit, Op, Sign, Type, UnaryOp};
use crate::lanes::phi_users::PhiUsers;
use crate::lanes::{Reason, Recognizing};
use crate::plan::{Carry, Editor, Kind, RecipeId, RecipeMap};

/// How many choices deep a factor is followed.
const DEPTH: u32 = 4;

/// `phi * factor + rest`.
#[derive(Clone, Copy)]
struct Line {
    factor: RecipeId,
    rest: RecipeId,
}

pub(super) fn recognize(
    loop_plan: &mut Recognizing,
    users: &PhiUsers,
    phi: RecipeId,
    escapes: bool,
    replacements: &mut Replacements,
) -> Result<(), Reason> {
    let (ty, origin) = (loop_plan.plan[phi].ty, loop_plan.plan[phi].origin);
    let Line { mut factor, mut rest } = (!ty.is_pointer() && !ty.is_boolean())
        .then(|| trace(loop_plan, users, phi))
        .flatten()
        .ok_or(Reason::CarriedValue)?;
    let ((start, next), mut body) = (loop_plan.ends(phi), Editor { origin, ..loop_plan.body() });
    let (bits, mut times) = (body.type_of(rest), Mul);
    let mut start = body.cast(CastOp::Bitcast, start, bits.element);
    if body.as_constant(factor).is_none() {
        // Poison that the source overwrites would survive a factor of zero.
        [start, rest] = [start, rest].map(|value| body.unary(UnaryOp::Freeze, value));
        if let Some(keeps) = as_test(&mut body, factor, DEPTH) {
            (factor, times) = (body.resize(Sign::Signed, keeps, bits.bits()), And);
        }
        factor = body.unary(UnaryOp::Freeze, factor);
    }
    if !escapes {
        let carried = body.phi(Carry::Threaded, start);
        body.plan[carried].operands[1] = body.recipe(Kind::Horner(times), bits, &[carried, rest, factor]);
        loop_plan.set_result(phi, |middle| {
            let last = middle.final_value(carried);
            middle.cast(CastOp::Bitcast, last, ty.element)
        });
        return Ok(());
    }
    let carried = body.phi(Carry::Running, start);
    let (sums, products) =
        (body.recipe(Kind::HornerScan(times), bits, &[rest, factor]), body.recipe(Kind::Scan(times), bits, &[factor]));
    let after = |body: &mut Editor, factor, rest| {
        let kept = body.binary(times, carried, factor);
        body.binary(Add, kept, rest)
    };
    let inclusive = after(&mut body, products, sums);
    let [sum, product] = [sums, products].map(|scanned| body.recipe(Kind::LastLane, bits, &[scanned]));
    body.plan[carried].operands[1] = after(&mut body, product, sum);
    let exclusive = body.recipe(Kind::Splice, bits, &[carried, inclusive]);
    replacements.extend(
        [(phi, exclusive), (next, inclusive)].map(|(old, new)| (old, body.cast(CastOp::Bitcast, new, ty.element))),
    );
    loop_plan.set_result(phi, |middle| {
        let last = last_lane(middle, carried);
        middle.cast(CastOp::Bitcast, last, ty.element)
    });
    Ok(())
}

/// Where `factor` is one, if it is zero elsewhere.
fn as_test(body: &mut Editor, factor: RecipeId, depth: u32) -> Option<RecipeId> {
    match body.definition(factor)? {
        (&Op::Const(bit @ (0 | 1)), _) => Some(body.constant(Type::BOOL, bit)),
        (Op::Cast(CastOp::Extend(Sign::Unsigned)), &[test]) if body.type_of(test).is_boolean() => Some(test),
        (Op::Select, &[condition, then, otherwise]) if depth > 0 => {
            let (then, otherwise) = (as_test(body, then, depth - 1)?, as_test(body, otherwise, depth - 1)?);
            Some(body.select(condition, then, otherwise))
        }
        _ => None,
    }
}

fn trace(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<Line> {
    let (order, next) = (loop_plan.plan[loop_plan.body].recipes.clone(), loop_plan.ends(phi).1);
    let mut body = loop_plan.body();
    let ty = body.type_of(phi);
    let [zero, one] = [0, 1].map(|bits| body.constant(Type::int(ty.bits()), bits));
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
            let [then, otherwise] =
                [x.rest, y.rest].map(|rest| body.cast(CastOp::Bitcast, rest, body.type_of(x.factor).element));
            return Some(Line {
                factor: body.select(condition, x.factor, y.factor),
                rest: body.select(condition, then, otherwise),
            });
        }
        _ => return None,
    };
    Some(Line { factor: body.binary(op, x.factor, y.factor), rest: body.binary(op, x.rest, y.rest) })
}
