//! Gives a counter's quotient and remainder by a constant their plainest form, for as long as it does not wrap.
//!
//! By a power of two they become a shift and a mask, whatever their sign. By another number they become unsigned, and
//! of a counter of 32 bits that starts below the divisor. A counter that is converted to a float is narrowed likewise.

use crate::analysis::trip_count::Ramp;
use crate::analysis::{Assumption, Guard};
use crate::ir::BinaryOp::{self, *};
use crate::ir::{CastOp, Emit, Flags, Op, Predicate, Sign, Type, UnaryOp};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, Plan, Recipe, RecipeId, RecipeMap};

/// The most that the divisor and the iterations may each be.
const HALF_RANGE: u64 = 1 << 30;

/// From this period on, a remainder is better taken as consecutive between its wraps.
const LONG_PERIOD: u64 = 64;

pub(crate) fn narrow_counters(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    convert_counters(loop_plan);
    divide_counters(loop_plan)
}

fn convert_counters(loop_plan: &mut Recognizing) {
    let small_counter = |plan: &Plan, id: RecipeId| {
        let (Op::Cast(CastOp::IntToFloat(sign)), &[mut counter]) = plan.operation(id)? else { return None };
        let is_plain = *sign == Sign::Signed && plan[counter].ty.bits() == 32;
        if let Some((Op::Cast(CastOp::Trunc), &[wide])) =
            plan.operation(counter).filter(|_| plan[counter].ty.bits() == 32)
        {
            counter = wide;
        }
        let (Kind::Induction, &[first, step, index]) = (&plan[counter].kind, &plan[counter].operands[..]) else {
            return None;
        };
        let first = plan.constant(first).filter(|&first| first < HALF_RANGE && plan.constant(step) == Some(1))?;
        (!is_plain && plan[counter].ty.bits() >= 32).then_some((first, index))
    };
    if loop_plan.plan[loop_plan.body].recipes.iter().all(|&id| small_counter(&loop_plan.plan, id).is_none()) {
        return;
    }
    loop_plan.limit_round(HALF_RANGE);
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let Some((first, index)) = small_counter(body.plan, id) else { return None.into() };
        let operands = [body.constant(Type::I32, first), body.constant(Type::I32, 1), index];
        let narrow = body.recipe(Kind::Induction, Type::I32, &operands);
        Some(body.cast(CastOp::IntToFloat(Sign::Signed), narrow, body.type_of(id).element)).into()
    });
}

fn divide_counters(loop_plan: &mut Recognizing) -> Outcome {
    let plan = &loop_plan.plan;
    let divisions: Vec<_> =
        plan[loop_plan.body].recipes.iter().filter_map(|&id| Some((id, as_division(plan, id)?))).collect();
    if divisions.is_empty() {
        return Ok(());
    }
    let (mut evolution, mut starts, index) = (loop_plan.evolution(), RecipeMap::new(), loop_plan.index);
    for (id, (op, counter, divisor)) in divisions {
        let Some((first, step)) = evolution.start_and_step(&mut loop_plan.body(), counter) else { continue };
        let (sign, mut setup) = (op.division_sign(), loop_plan.setup());
        if setup.as_constant(step) != Some(1)
            || sign == Sign::Signed && setup.as_signed(first).is_some_and(|first| first < 0)
        {
            continue;
        }
        let first = if setup.as_constant(first).is_some() { first } else { setup.unary(UnaryOp::Freeze, first) };
        let (room, most) = (Ramp { first, step: 1 }.iterations_before_wrap(&mut setup, sign), setup.index(HALF_RANGE));
        if sign == Sign::Signed {
            let is_natural = setup.compare_constant(Predicate::SGE, first, 0);
            loop_plan.guard(Guard::NoWrap, is_natural);
        }
        // No loop is long enough for a counter of 64 bits to wrap from a small start.
        if loop_plan.plan.constant(room).is_none_or(|room| room < 1 << 62) {
            loop_plan.assume(Assumption::Iterations, room);
        }
        if !divisor.is_power_of_two() {
            loop_plan.assume(Assumption::Iterations, most);
        }
        starts.insert(id, first);
    }
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let found = starts.get(id).and_then(|&first| Some((first, as_division(body.plan, id)?)));
        found.map(|(first, division)| plainest(body, division, first, index)).into()
    });
    loop_plan.simplify();
    Ok(())
}

fn as_division(plan: &Plan, id: RecipeId) -> Option<(BinaryOp, RecipeId, u64)> {
    let (&Op::Binary(op), &[counter, divisor]) = plan.operation(id)? else { return None };
    let divisor = plan.constant(divisor).filter(|divisor| op.divides() && (2..HALF_RANGE).contains(divisor))?;
    let is_plain = op == URem && divisor >= LONG_PERIOD;
    (!is_plain && plan[id].ty.bits() >= 32).then_some((op, counter, divisor))
}

fn plainest(
    body: &mut Editor,
    (op, counter, divisor): (BinaryOp, RecipeId, u64),
    first: RecipeId,
    index: RecipeId,
) -> RecipeId {
    let op = if matches!(op, SDiv | UDiv) { UDiv } else { URem };
    if divisor.is_power_of_two() || op == URem && divisor >= LONG_PERIOD {
        return body.binary_constant(op, counter, divisor);
    }
    let mut setup = Editor { never_traps: true, ..body.at(body.region) };
    let (skipped, start) = (setup.binary_constant(UDiv, first, divisor), setup.binary_constant(URem, first, divisor));
    let operands = [body.resize(Sign::Unsigned, start, 32), body.constant(Type::I32, 1), index];
    let flags = Flags::NO_UNSIGNED_WRAP | Flags::NO_SIGNED_WRAP;
    let narrow = body.add(Recipe { flags, ..Recipe::new(Kind::Induction, Type::I32, &operands) });
    let result = body.binary_constant(op, narrow, divisor);
    let result = body.resize(Sign::Unsigned, result, body.type_of(counter).bits());
    if op == UDiv { body.binary(Add, result, skipped) } else { result }
}
