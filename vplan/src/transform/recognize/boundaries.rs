//! Leaves to scalar code the few iterations at either end that a test of the counter singles out, as in `if i > 0` and
//! `if i + 1 < n`. In vector code the test is then a constant, and what it guards needs no mask.

use super::steady_flags::drop_true_masks;
use crate::analysis::Assumption;
use crate::analysis::linear::Arithmetic;
use crate::analysis::trip_count::{Ramp, iterations_while};
use crate::ir::{BinaryOp, Domain, Emit, Op, Predicate, Sign, Type, eval};
use crate::lanes::evolution::Evolution;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, Plan, Quantity, RecipeId, RecipeMap};

/// The most iterations that are left at either end.
const MOST_SKIPPED: u64 = 8;

/// A comparison of a counter with a constant that holds from some early iteration on, until the counter wraps.
pub(super) struct Opening {
    /// The iterations in which it does not hold yet.
    pub skipped: u64,
    counter: RecipeId,
    sign: Sign,
}

impl Opening {
    pub fn of(body: &Editor, test: RecipeId) -> Option<Self> {
        let (op @ &Op::Compare(Predicate { domain: Domain::Int(sign), .. }), &[counter, bound]) =
            body.definition(test)?
        else {
            return None;
        };
        let (Kind::Induction, &[first, step, _]) = (&body.plan[counter].kind, &body.plan[counter].operands[..]) else {
            return None;
        };
        let (ty, bound) = (body.type_of(counter), body.as_constant(bound)?);
        let first = body
            .as_constant(first)
            .filter(|&first| first < 64 && body.as_constant(step) == Some(1) && ty.bits() >= 32)?;
        let holds =
            |iteration: u64| eval::lane(op, ty.element, Type::BOOL.element, &[first + iteration, bound]) == Some(Ok(1));
        let skipped = (0..=MOST_SKIPPED).find(|&iteration| holds(iteration))?;
        (skipped > 0 && holds(skipped + 1)).then_some(Self { skipped, counter, sign })
    }
}

pub(crate) fn leave_boundaries(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let plan = &loop_plan.plan;
    let masks = plan[loop_plan.body].recipes.iter().filter_map(|&id| plan[id].mask);
    let mut tests: Vec<RecipeId> = masks.flat_map(|mask| comparisons(plan, mask)).collect();
    tests.sort();
    tests.dedup();
    if tests.is_empty() || loop_plan.has_early_exit() {
        return Ok(());
    }
    let (mut evolution, mut constants) = (loop_plan.evolution(), RecipeMap::new());
    // The skipped iterations may read what the plan no longer does, so no store may wait in a register meanwhile.
    let defers_stores = loop_plan.known.sites.iter().any(|site| site.writes && site.recipe.is_none());
    for test in tests {
        if let Some(opening) = Opening::of(&loop_plan.body(), test).filter(|_| !defers_stores) {
            skip_opening(loop_plan, &opening);
        } else if let Some(passes) = before_closing(loop_plan, &mut evolution, test) {
            loop_plan.assume(Assumption::Iterations, passes);
        } else {
            continue;
        }
        constants.insert(test, loop_plan.body().constant(Type::BOOL, 1));
    }
    if !constants.is_empty() {
        loop_plan.plan.replace_uses(&constants);
        loop_plan.simplify();
        drop_true_masks(&mut loop_plan.plan);
    }
    Ok(())
}

/// The comparisons of counters that must hold for `mask` to.
fn comparisons(plan: &Plan, mask: RecipeId) -> Vec<RecipeId> {
    let is_counter = |id: RecipeId| {
        plan[id].kind == Kind::Induction
            || plan.operation(id).is_some_and(|(op, operands)| {
                *op == Op::Binary(BinaryOp::Add) && plan[operands[0]].kind == Kind::Induction
            })
    };
    let (mut pending, mut found) = (vec![mask], Vec::new());
    for _ in 0..MOST_SKIPPED {
        let Some(id) = pending.pop() else { break };
        match plan.operation(id) {
            Some((Op::Binary(BinaryOp::And), sides)) => pending.extend(sides),
            Some((Op::Select, &[x, y, no])) if plan.constant(no) == Some(0) => pending.extend([x, y]),
            Some((Op::Compare(_), &[x, y])) if is_counter(x) && plan.is_invariant(y) => found.push(id),
            _ => {}
        }
    }
    found
}

/// Makes the skipped iterations a round of their own, which runs them one at a time.
fn skip_opening(loop_plan: &mut Recognizing, &Opening { skipped, counter, sign }: &Opening) {
    let (first, mut setup) = (loop_plan.plan[counter].operands[0], loop_plan.setup());
    let (round, [end, all]) =
        (setup.quantity(Quantity::RoundStart), [skipped, u64::MAX].map(|count| setup.index(count)));
    let (is_open, left) = (setup.compare(Predicate::UGE, round, end), setup.binary(BinaryOp::Sub, end, round));
    let (room, lasting) =
        (setup.select(is_open, all, left), Ramp { first, step: 1 }.iterations_before_wrap(&mut setup, sign));
    loop_plan.assume(Assumption::Round, room);
    loop_plan.assume(Assumption::Piece, is_open);
    if loop_plan.plan.constant(lasting).is_none_or(|lasting| lasting < 1 << 62) {
        loop_plan.assume(Assumption::Iterations, lasting);
    }
    (loop_plan.known.exact_rounds, loop_plan.known.skips_opening) = (true, true);
}

/// For how many iterations `test` holds, if its bound is near what the trip count is made of.
fn before_closing(loop_plan: &mut Recognizing, evolution: &mut Evolution, test: RecipeId) -> Option<RecipeId> {
    let (trips, mut body) = (loop_plan.plan.frame.trip_count?, loop_plan.body());
    let (&Op::Compare(predicate), &[counter, bound]) = body.definition(test)? else { return None };
    let size = body.as_binary(bound, BinaryOp::Add).or(body.as_binary(bound, BinaryOp::Sub));
    let size = size
        .filter(|&(_, by)| body.as_signed(by).is_some_and(|by| by.unsigned_abs() <= MOST_SKIPPED))
        .map_or(bound, |sum| sum.0);
    (body.as_constant(size).is_none() && body.type_of(counter).is_int() && is_made_of(body.plan, trips, size, 6))
        .then_some(())?;
    let (first, step) = evolution.start_and_step(&mut body, counter)?;
    let ramp = Ramp {
        first,
        step: body.as_signed(step).filter(|_| body.as_constant(first).is_some_and(|first| first <= MOST_SKIPPED))?,
    };
    let run = iterations_while(&mut body, predicate, ramp, bound)?;
    Some(body.as_count(run.count))
}

fn is_made_of(plan: &Plan, value: RecipeId, part: RecipeId, depth: u32) -> bool {
    let is_near = |op: &Op| !matches!(op, Op::Binary(BinaryOp::Mul | BinaryOp::Shl));
    value == part
        || depth > 0
            && plan.operation(value).is_some_and(|(op, operands)| {
                is_near(op) && operands.iter().any(|&operand| is_made_of(plan, operand, part, depth - 1))
            })
}
