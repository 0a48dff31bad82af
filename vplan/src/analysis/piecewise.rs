//! Values that are affine between wraps, or between the points where a comparison flips.
//!
//! Such a value gets the form that it has from the start of the current round, and the round must end before the
//! form does. Wraps of 32 bits and more are too rare for rounds: vector code just stops at the first.

use super::affine::{Affine, Evolution};
use super::linear::Linear;
use super::trip_count::{Ramp, iterations_while};
use crate::ir::{BinaryOp, Compound, Emit, Op, Outcomes, Predicate, Sign, Type, low_bits};
use crate::plan::{Editor, Quantity, RecipeId, Role};

/// Pieces shorter than this would spend their time between rounds.
const SHORTEST_PERIOD: u64 = 64;
const RARE_WRAP_BITS: u32 = 32;

/// The form of `narrow`, of type `ty`, extended with `sign` to `bits`.
pub(super) fn extend(editor: &mut Editor, narrow: &Affine, ty: Type, sign: Sign, bits: u32) -> Option<Affine> {
    let mut setup = setup(editor);
    let step = narrow.step.as_constant()?;
    if !narrow.start.is_invariant(setup.plan) || low_bits(ty.bits()) / step.unsigned_abs().max(1) < SHORTEST_PERIOD - 1
    {
        return None;
    }
    let repeats = ty.bits() < RARE_WRAP_BITS || narrow.is_piecewise();
    let from = if repeats { setup.quantity(Quantity::RoundStart) } else { setup.index(0) };
    let first = value_at(&mut setup, narrow, ty, from);
    let room = Ramp { first, step }.iterations_before_wrap(&mut setup, sign);
    let extended = setup.resize(sign, first, bits);
    let mut form = piece(&mut setup, extended, Linear::constant(step), from, narrow);
    form.needs.push((if repeats { Role::Room } else { Role::Count }, room));
    if !repeats && narrow.start.constant != 0 && !narrow.start.terms.is_empty() {
        // With the constant outside the extension, neighbours such as `a[2 * i + 1]` stay a known distance apart.
        let base = narrow.start.symbolic().build(&mut setup, ty);
        let base = setup.resize(sign, base, bits);
        form.start = Linear::of(&setup, base).plus(1, &Linear::constant(narrow.start.constant), bits);
        let apart = form.start.build(&mut setup, Type::int(bits));
        form.needs.push((Role::Check("no wrap"), setup.compare(Predicate::EQ, apart, extended)));
    }
    Some(form)
}

/// The form of `x >> amount`, if its step is a multiple of what it is divided by. It holds until `x` wraps.
pub(super) fn shift_right(editor: &mut Editor, x: &Affine, ty: Type, sign: Sign, amount: u64) -> Option<Affine> {
    let mut setup = setup(editor);
    let step = x.step.as_constant().filter(|&step| step != 0 && amount <= step.trailing_zeros().into())?;
    if !x.start.is_invariant(setup.plan) || x.is_piecewise() || ty.bits() < RARE_WRAP_BITS {
        return None;
    }
    let first = x.start.build(&mut setup, ty);
    let mut needs = x.needs.clone();
    needs.push((Role::Count, Ramp { first, step }.iterations_before_wrap(&mut setup, sign)));
    let start = setup.binary_constant(sign.pick(BinaryOp::AShr, BinaryOp::LShr), first, amount);
    Some(Affine { start: Linear::of(&setup, start), step: Linear::constant(step >> amount), needs })
}

/// The form of a mask, remainder, comparison, select, minimum or maximum.
pub(super) fn derive(evolution: &mut Evolution, editor: &mut Editor, id: RecipeId) -> Option<Affine> {
    let (op, ty, operands) = (editor.plan[id].op()?.clone(), editor.type_of(id), editor.plan[id].operands.clone());
    if !matches!(op, Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Compound(Compound::SubSat(Sign::Unsigned))) {
        return None;
    }
    let forms: Vec<Affine> = operands.iter().map(|&operand| evolution.of(editor, operand)).collect::<Option<_>>()?;
    let mut setup = setup(editor);
    if !forms.iter().all(|form| form.start.is_invariant(setup.plan) && form.step.is_invariant(setup.plan)) {
        return None;
    }
    let compared = setup.type_of(operands[0]);
    let choose = |setup: &mut Editor, predicate| {
        let condition = compare(setup, predicate, &forms[0], &forms[1], ty)?;
        Some(select(setup, &condition, &forms[0], &forms[1], ty))
    };
    match op {
        Op::Compare(predicate) => compare(&mut setup, predicate, &forms[0], &forms[1], compared),
        Op::Select => forms[0].is_uniform().then(|| select(&mut setup, &forms[0], &forms[1], &forms[2], ty)),
        Op::Binary(BinaryOp::SMin) => choose(&mut setup, Predicate::SLT),
        Op::Binary(BinaryOp::SMax) => choose(&mut setup, Predicate::SGE),
        Op::Binary(BinaryOp::UMin) => choose(&mut setup, Predicate::ULT),
        Op::Compound(_) => Some(choose(&mut setup, Predicate::UGE)?.plus(-1, &forms[1], ty.bits())),
        Op::Binary(BinaryOp::UMax) => choose(&mut setup, Predicate::UGE),
        Op::Binary(op @ (BinaryOp::And | BinaryOp::URem)) if forms[0].is_uniform() && op.commutes() => {
            wrap(&mut setup, op, &forms[1], &forms[0], ty)
        }
        Op::Binary(op @ (BinaryOp::And | BinaryOp::URem)) => wrap(&mut setup, op, &forms[0], &forms[1], ty),
        _ => None,
    }
}

fn setup<'a>(editor: &'a mut Editor) -> Editor<'a> {
    let [setup, _] = editor.plan.invariant_regions.expect("only loop plans have affine forms");
    editor.at(setup)
}

fn value_at(setup: &mut Editor, form: &Affine, ty: Type, iteration: RecipeId) -> RecipeId {
    let start = form.start.build(setup, ty);
    let step = form.step.build(setup, if ty.is_pointer() { setup.index_type() } else { ty });
    setup.step_to(start, step, iteration)
}

/// The form that is `first` at iteration `from`, with the needs of the form that it comes of.
fn piece(setup: &mut Editor, first: RecipeId, step: Linear, from: RecipeId, source: &Affine) -> Affine {
    let bits = setup.type_of(first).bits();
    let from = setup.resize(Sign::Unsigned, from, bits);
    let start = Linear::of(setup, first).plus(step.constant.wrapping_neg(), &Linear::of(setup, from), bits);
    Affine { start, step, needs: source.needs.clone() }
}

/// `x & bound`, where the bound is a run of low bits, or `x % bound`.
fn wrap(setup: &mut Editor, op: BinaryOp, x: &Affine, bound: &Affine, ty: Type) -> Option<Affine> {
    let step = x.step.as_constant().filter(|&step| step != 0 && bound.is_uniform() && bound.needs.is_empty())?;
    let bound = bound.start.build(setup, ty);
    if setup.as_constant(bound).is_some_and(|bound| bound / step.unsigned_abs() < SHORTEST_PERIOD - 1) {
        return None;
    }
    let from = setup.quantity(Quantity::RoundStart);
    let unwrapped = value_at(setup, x, ty, from);
    let (first, top, guard) = if op == BinaryOp::And {
        let above = setup.binary_constant(BinaryOp::Add, bound, 1);
        let stray = setup.binary(BinaryOp::And, bound, above);
        let is_run = setup.compare_constant(Predicate::EQ, stray, 0);
        if setup.as_constant(is_run) == Some(0) {
            return None;
        }
        (setup.binary(op, unwrapped, bound), bound, (Role::Check("low-bit mask"), is_run))
    } else {
        let divisor = setup.binary_constant(BinaryOp::UMax, bound, 1);
        let room = Ramp { first: unwrapped, step }.iterations_before_wrap(setup, Sign::Unsigned);
        let top = setup.binary_constant(BinaryOp::Add, divisor, u64::MAX);
        (setup.binary(op, unwrapped, divisor), top, (Role::Room, room))
    };
    let end = if step > 0 { top } else { setup.constant(ty, 0) };
    let room = Ramp { first, step }.iterations_through(setup, end);
    let is_long = setup.compare_constant(Predicate::UGE, top, step.unsigned_abs().saturating_mul(SHORTEST_PERIOD / 4));
    let mut form = piece(setup, first, Linear::constant(step), from, x);
    form.needs.extend([guard, (Role::Room, room), (Role::Check("long period"), is_long)]);
    Some(form)
}

/// A comparison of a moving value with a fixed one, which is constant until they cross.
fn compare(setup: &mut Editor, predicate: Predicate, x: &Affine, y: &Affine, ty: Type) -> Option<Affine> {
    if !y.is_uniform() {
        return x.is_uniform().then(|| compare(setup, predicate.swapped(), y, x, ty))?;
    }
    let crate::ir::Domain::Int(sign) = predicate.domain else { return None };
    let step = x.step.as_constant().filter(|&step| step != 0 && predicate.orders() && ty.is_int())?;
    let from = setup.quantity(Quantity::RoundStart);
    let (ramp, bound) = (Ramp { first: value_at(setup, x, ty, from), step }, y.start.build(setup, ty));
    let holds = setup.compare(predicate, ramp.first, bound);
    let ends = if predicate.accepts(Outcomes::LESS) == (step > 0) { predicate } else { predicate.inverse() };
    let before_flip = iterations_while(setup, ends, ramp, bound)?.count;
    let (before_flip, before_wrap) = (setup.as_count(before_flip), ramp.iterations_before_wrap(setup, sign));
    let has_flipped = setup.compare_constant(Predicate::EQ, before_flip, 0);
    let mut needs = x.plus(0, y, ty.bits()).needs;
    needs.push((Role::Room, setup.select(has_flipped, before_wrap, before_flip)));
    Some(Affine { needs, ..Affine::uniform(Linear::of(setup, holds)) })
}

fn select(setup: &mut Editor, condition: &Affine, then: &Affine, otherwise: &Affine, ty: Type) -> Affine {
    let holds = condition.start.build(setup, Type::BOOL);
    let mut needs = condition.plus(0, then, 1).plus(0, otherwise, 1).needs;
    // Of a clamp, only the piece that moves is worth vectors.
    if then.is_uniform() != otherwise.is_uniform() && condition.is_piecewise() {
        let (moving, moves) = if otherwise.is_uniform() { (then, holds) } else { (otherwise, setup.not(holds)) };
        needs.push((Role::Piece, moves));
        return Affine { needs, ..moving.clone() };
    }
    let step_type = if ty.is_pointer() { setup.index_type() } else { ty };
    let mut choose = |then: &Linear, otherwise: &Linear, ty| {
        let (then, otherwise) = (then.build(setup, ty), otherwise.build(setup, ty));
        let chosen = setup.select(holds, then, otherwise);
        Linear::of(setup, chosen)
    };
    let (start, step) = (choose(&then.start, &otherwise.start, ty), choose(&then.step, &otherwise.step, step_type));
    Affine { start, step, needs }
}
