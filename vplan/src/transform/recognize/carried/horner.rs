//! Linear recurrences of integers: `h = h * factor + x`, as in polynomial hashes.

use super::Replacements;
use super::recurrence::last_lane;
use crate::analysis::linear::Arithmetic;
use crate::ir::BinaryOp::{Add, Mul, Shl, Sub};
use crate::ir::{Emit, Op};
use crate::lanes::phi_users::PhiUsers;
use crate::lanes::{Reason, Recognizing};
use crate::plan::{Carry, Editor, Kind, RecipeId, RecipeMap};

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
    let inclusive = body.multiply_add(carried, products, sums);
    let [sum, product] = [sums, products].map(|scanned| body.recipe(Kind::LastLane, ty, &[scanned]));
    body.plan[carried].operands[1] = body.multiply_add(carried, product, sum);
    replacements.extend([(phi, body.recipe(Kind::Splice, ty, &[carried, inclusive])), (next, inclusive)]);
    loop_plan.set_result(phi, |middle| last_lane(middle, carried));
    Ok(())
}

fn trace(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<Line> {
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
