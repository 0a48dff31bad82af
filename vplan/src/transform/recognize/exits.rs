//! Replaces each exit that can be counted by a bound on the iterations that vector code runs.
//!
//! The scalar loop takes every exit but the latch's, so a bound only has to be safe. The latch's must be exact,
//! and a check makes sure of that. The breaks that remain depend on data.

use smallvec::SmallVec;

use super::boundaries::Opening;
use crate::analysis::linear::Arithmetic;
use crate::analysis::trip_count::{
    Ramp, Run, iterations_below, iterations_until_met, iterations_until_wrap, iterations_while,
};
use crate::analysis::{Assumption, Guard};
use crate::ir::{BinaryOp, Compound, Emit, Op, Predicate, Sign, Type, UnaryOp, low_bits};
use crate::lanes::condition::{disjuncts, junction};
use crate::lanes::evolution::{Affine, Evolution, Linear};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Editor, Kind, Ranges, RecipeId};

/// A sum is proven not to overflow only if that holds for about two to this power of iterations from zero.
const SAFE_RUN_BITS: u32 = 16;

/// A table that is indexed by fewer values than this is taken to have an entry for each.
const SMALL_TABLE: i128 = 256;

pub(crate) fn count_exits(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let (mut evolution, breaks) = (loop_plan.evolution(), loop_plan.breaks());
    let mut uncounted = crate::plan::RecipeMap::new();
    for &exit in &breaks {
        let is_latch = loop_plan.known.leaves_by_latch && breaks.last() == Some(&exit);
        let condition = loop_plan.plan[exit].operands[0];
        let mut rest = disjuncts(&loop_plan.body(), condition);
        let mut trips = SmallVec::<[RecipeId; 2]>::new();
        rest.retain(|&mut test| !count(loop_plan, &mut evolution, test, is_latch.then_some(&mut trips)));
        let mut setup = loop_plan.setup();
        if let Some(passes) = trips.into_iter().reduce(|one, other| setup.binary(BinaryOp::UMin, one, other)) {
            let trip_count = setup.binary_constant(BinaryOp::Add, passes, 1);
            loop_plan.plan.frame.trip_count = Some(trip_count);
        }
        uncounted.insert(exit, rest);
    }
    if loop_plan.plan.frame.trip_count.is_none() {
        loop_plan.plan[loop_plan.finish].recipes.clear();
    }
    let mut exits = 0;
    let sites = &mut loop_plan.known.sites;
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        if editor.plan[id].kind != Kind::Break || !uncounted.contains_key(id) {
            sites
                .iter_mut()
                .filter(|site| exits > 0 && site.recipe == Some(id))
                .for_each(|site| site.exits_before = exits);
            return crate::plan::Rewrite::Keep;
        }
        let tests: SmallVec<[_; 2]> =
            uncounted[id].iter().map(|&(test, inverted)| if inverted { editor.not(test) } else { test }).collect();
        let Some(condition) = tests.into_iter().reduce(|one, other| editor.either(one, other)) else {
            return crate::plan::Rewrite::Remove;
        };
        (editor.plan[id].operands[0], exits) = (condition, exits + 1);
        crate::plan::Rewrite::Keep
    });
    loop_plan.remove_dead();
    Ok(())
}

/// Bounds the loop so that `test` never holds in vector code, if that can be done. The iterations that pass a
/// test of the latch go to `trips`.
fn count(
    loop_plan: &mut Recognizing,
    evolution: &mut Evolution,
    (test, inverted): (RecipeId, bool),
    trips: Option<&mut SmallVec<[RecipeId; 2]>>,
) -> bool {
    let mut editor = loop_plan.body();
    if editor.plan.is_invariant(test) {
        let stays = if inverted { test } else { editor.not(test) };
        loop_plan.guard(Guard::NoExitAtOnce, stays);
        return true;
    }
    // A bounds check under a condition: the loop cannot leave there while the bound holds.
    if let Some((_, condition, bound)) = junction(&editor, test).filter(|&(is_and, ..)| is_and != inverted) {
        let is_ordered = matches!(editor.definition(bound), Some((Op::Compare(predicate), _)) if predicate.orders());
        if let Some(passes) = (!inverted).then(|| before_overflow(&mut editor, bound)).flatten() {
            loop_plan.assume(Assumption::Iterations, passes);
            return true;
        }
        if let Some((skipped, passes)) =
            (is_ordered && !inverted).then(|| after_start(&mut editor, evolution, condition, bound)).flatten()
        {
            let mut setup = loop_plan.setup();
            let passes = setup.binary_constant(BinaryOp::UMin, passes, !skipped);
            let passes = setup.binary_constant(BinaryOp::Add, passes, skipped);
            loop_plan.assume(Assumption::Iterations, passes);
            return true;
        }
        return is_ordered && !editor.plan.is_invariant(bound) && count(loop_plan, evolution, (bound, inverted), None);
    }
    if let Some(passes) = (!inverted).then(|| before_overflow(&mut editor, test)).flatten() {
        loop_plan.assume(Assumption::Iterations, passes);
        return true;
    }
    if let Some(passes) = trips.is_none().then(|| always_below(&mut editor, test, inverted)).flatten() {
        loop_plan.assume(Assumption::Iterations, passes);
        return true;
    }
    let Some((run, form)) = passes(&mut editor, evolution, (test, inverted), trips.is_some()) else { return false };
    loop_plan.rely_on(&form);
    let mut setup = loop_plan.setup();
    let passes = setup.as_count(run.count);
    match trips.filter(|_| setup.as_constant(run.is_exact) != Some(0)) {
        Some(trips) => {
            let greatest = low_bits(setup.index_type().bits());
            let is_wider = setup.type_of(run.count).bits() > setup.index_type().bits();
            let fits = is_wider.then(|| setup.compare_constant(Predicate::ULT, run.count, greatest));
            let is_exact = setup.restrict(fits, run.is_exact);
            loop_plan.guard(Guard::ExactTripCount, is_exact);
            trips.push(passes);
        }
        None => loop_plan.assume(Assumption::Iterations, passes),
    }
    true
}

/// For how many iterations the comparison `test` does not hold, and the form whose needs that rests on.
fn passes(
    editor: &mut Editor,
    evolution: &mut Evolution,
    (test, inverted): (RecipeId, bool),
    is_latch: bool,
) -> Option<(Run<RecipeId>, Affine)> {
    let (&Op::Compare(predicate), &[x, y]) = editor.definition(test)? else { return None };
    let mut stays = if inverted { predicate } else { predicate.inverse() };
    let (x, y) = (!is_latch).then(|| undivided(editor, stays, x, y)).flatten().unwrap_or((x, y));
    let ty = if editor.type_of(x).is_pointer() { editor.index_type() } else { editor.type_of(x) };
    let (mut moving, mut fixed) = (evolution.of(editor, x)?, evolution.of(editor, y)?);
    if moving.is_uniform() {
        (moving, fixed, stays) = (fixed, moving, stays.swapped());
    }
    let both = moving.plus(-1, &fixed, ty.bits());
    if !stays.orders() {
        (moving, fixed) = (both.clone(), Affine::default());
    }
    let is_known = |form: &Affine| form.start.is_invariant(editor.plan) && !form.is_piecewise();
    if !is_known(&moving) || !is_known(&fixed) || ty == Type::BOOL {
        return None;
    }
    let mut setup = editor.at(editor.plan.invariant_regions?[0]);
    if !fixed.is_uniform() {
        let steps = [moving.step().as_constant()?, fixed.step().as_constant()?];
        let [one, other] =
            [0, 1].map(|side| Ramp { first: [&moving, &fixed][side].start.build(&mut setup, ty), step: steps[side] });
        return Some((iterations_until_met(&mut setup, stays, one, other)?, both));
    }
    let Some(step) = moving.step().as_constant() else {
        (stays == Predicate::ULT && moving.step().is_invariant(setup.plan)).then_some(())?;
        let [first, step, bound] = [&moving.start, &moving.step(), &fixed.start].map(|sum| sum.build(&mut setup, ty));
        return Some((iterations_below(&mut Editor { never_traps: true, ..setup }, first, step, bound), both));
    };
    if !stays.orders() {
        // Built as one sum, the distance to go sheds whatever the two sides share.
        let distance = Linear::default().plus(-step.signum(), &moving.start, ty.bits());
        let (ramp, bound) =
            (Ramp { first: setup.constant(ty, 0), step: step.checked_abs()? }, distance.build(&mut setup, ty));
        let mut run = iterations_while(&mut setup, stays, ramp, bound)?;
        if ramp.step.count_ones() == 1 && distance.low_zeros() >= ramp.step.ilog2() {
            run.is_exact = setup.constant(Type::BOOL, 1);
        }
        return Some((run, both));
    }
    let (first, bound) = (moving.start.build(&mut setup, ty), fixed.start.build(&mut setup, ty));
    let ramp = Ramp { first, step };
    Some((
        iterations_while(&mut setup, stays, ramp, bound)
            .or_else(|| iterations_until_wrap(&mut setup, stays, ramp, bound))?,
        both,
    ))
}

/// Where `condition` skips `test` in the first few iterations, as in `if i > 0 { x[i - 1] }`: how many those are, and for
/// how many more the test does not hold.
fn after_start(
    editor: &mut Editor,
    evolution: &mut Evolution,
    condition: RecipeId,
    test: RecipeId,
) -> Option<(u64, RecipeId)> {
    let skipped = Opening::of(editor, condition)?.skipped;
    let (&Op::Compare(predicate), &[x, bound]) = editor.definition(test)? else { return None };
    let (first, step) = evolution
        .start_and_step(editor, x)
        .filter(|_| editor.type_of(x).is_int() && editor.plan.is_invariant(bound))?;
    let later = editor.index(skipped);
    let ramp = Ramp { first: editor.step_to(first, step, later), step: editor.as_signed(step)? };
    let run = iterations_while(editor, predicate.inverse(), ramp, bound)?;
    Some((skipped, editor.as_count(run.count)))
}

/// For `x / k < bound`, the sides of `x < bound * k`. That implies it, and is the same unless the product wraps.
fn undivided(
    editor: &mut Editor,
    stays: Predicate,
    quotient: RecipeId,
    bound: RecipeId,
) -> Option<(RecipeId, RecipeId)> {
    (stays == Predicate::ULT && editor.plan.is_invariant(bound)).then_some(())?;
    let narrow = editor
        .as_extend(quotient)
        .filter(|extended| extended.0 == Sign::Unsigned)
        .map_or(quotient, |extended| extended.1);
    let (x, divisor) = match editor.definition(narrow)? {
        (Op::Binary(BinaryOp::UDiv), &[x, by]) => (x, editor.as_constant(by).filter(|&by| by > 0)?),
        (Op::Binary(BinaryOp::LShr), &[x, by]) => (x, 1 << editor.as_constant(by).filter(|&by| by < 32)?),
        _ => return None,
    };
    let bits = editor.type_of(x).bits();
    let most = editor.binary_constant(BinaryOp::UMin, bound, low_bits(bits) / divisor);
    let most = editor.resize(Sign::Unsigned, most, bits);
    Some((x, editor.binary_constant(BinaryOp::Mul, most, divisor)))
}

/// All iterations or none, if `test` is the bounds check of an index that a mask or a remainder keeps small.
fn always_below(editor: &mut Editor, test: RecipeId, inverted: bool) -> Option<RecipeId> {
    let (&Op::Compare(predicate), &[index, bound]) = editor.definition(test)? else { return None };
    let stays = if inverted { predicate } else { predicate.inverse() };
    let narrow = editor.as_extend(index).map_or(index, |extended| extended.1);
    let is_shaped = matches!(
        editor.definition(narrow)?.0,
        Op::Binary(BinaryOp::And | BinaryOp::URem | BinaryOp::LShr | BinaryOp::UMin)
    );
    (stays == Predicate::ULT && is_shaped && editor.plan.is_invariant(bound) && editor.as_constant(bound).is_none())
        .then_some(())?;
    let greatest = Some(Ranges::default().of(editor.plan, index).bounds(Sign::Unsigned).1)
        .filter(|&greatest| greatest < SMALL_TABLE)?;
    let (fits, [all, none]) = (
        editor.compare_constant(Predicate::UGT, bound, greatest as u64),
        [u64::MAX, 0].map(|count| editor.index(count)),
    );
    Some(editor.select(fits, all, none))
}

/// For how many iterations `test` cannot hold, if it asks whether a sum of small values overflows.
fn before_overflow(editor: &mut Editor, test: RecipeId) -> Option<RecipeId> {
    let (&Op::Compound(Compound::Overflows(op @ (BinaryOp::Add | BinaryOp::Sub), sign)), &[x, y]) =
        editor.definition(test)?
    else {
        return None;
    };
    let is_sum =
        |id: RecipeId| editor.plan[id].kind == Kind::Phi(Carry::Value) && editor.plan[id].region == Some(editor.region);
    let (sum, amount) = if is_sum(y) && op.commutes() { (y, x) } else { Some((x, y)).filter(|_| is_sum(x))? };
    let ([start, next], bits) = ([0, 1].map(|place| editor.plan[sum].operands[place]), editor.type_of(sum).bits());
    let adds = |id| {
        id == sum || editor.as_binary(id, op).is_some_and(|pair| pair == (x, y) || op.commutes() && pair == (y, x))
    };
    let arms = if let Some((Op::Select, [_, arms @ ..])) = editor.definition(next) { arms } else { &[next] };
    let (least, greatest) = Ranges::default().of(editor.plan, amount).bounds(sign);
    let magnitude = 128 - greatest.max(-least).leading_zeros();
    (arms.iter().all(|&arm| adds(arm)) && magnitude + SAFE_RUN_BITS <= bits).then_some(())?;
    let start = editor.unary(UnaryOp::Freeze, start);
    let [least, greatest] =
        [sign.least(bits), sign.greatest(bits)].map(|end| editor.constant(editor.type_of(sum), end as u64));
    let (above, below) = (editor.binary(BinaryOp::Sub, greatest, start), editor.binary(BinaryOp::Sub, start, least));
    let room = match (sign, op) {
        (Sign::Signed, _) => editor.binary(BinaryOp::UMin, above, below),
        (Sign::Unsigned, BinaryOp::Add) => above,
        (Sign::Unsigned, _) => below,
    };
    let steps = editor.binary_constant(BinaryOp::LShr, room, magnitude.into());
    Some(editor.as_count(steps))
}
