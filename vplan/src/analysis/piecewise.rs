//! Values that are affine between wraps, or between the points where a comparison flips.
//!
//! Such a value gets the form that it has from the start of the current round, and the round must end before the
//! form does. Wraps of 32 bits and more are too rare for rounds: vector code just stops at the first.

use super::linear::{Arithmetic, Linear};
use super::scev::{Loops, Scev};
use super::terms::{Term, Terms};
use super::trip_count::{Ramp, iterations_while};
use super::{Assumption, Guard, Node};
use crate::ir::{BinaryOp, Compound, Emit, Op, Outcomes, Predicate, Sign, Type, low_bits};

type Affine = super::scev::Affine<Term>;

/// How a graph names a value.
pub(super) trait Name: Copy + Ord + std::hash::Hash {}

impl<V: Copy + Ord + std::hash::Hash> Name for V {}

/// Pieces shorter than this would spend their time between rounds.
const SHORTEST_PERIOD: u64 = 64;
const RARE_WRAP_BITS: u32 = 32;

/// The form of `narrow`, of type `ty`, extended with `sign` to `bits`.
pub(super) fn extend(terms: &mut Terms<impl Name>, narrow: &Affine, ty: Type, sign: Sign, bits: u32) -> Option<Affine> {
    let step = narrow.step().as_constant()?;
    if !narrow.start.is_invariant(terms) || low_bits(ty.bits()) / step.unsigned_abs().max(1) < SHORTEST_PERIOD - 1 {
        return None;
    }
    let repeats = ty.bits() < RARE_WRAP_BITS || narrow.is_piecewise();
    let from = if repeats { terms.round_start() } else { terms.index(0) };
    let first = value_at(terms, narrow, ty, from);
    let room = Ramp { first, step }.iterations_before_wrap(terms, sign);
    let extended = terms.resize(sign, first, bits);
    let mut form = piece(terms, extended, Linear::constant(step), from, narrow);
    form.assumptions.push((if repeats { Assumption::Round } else { Assumption::Iterations }, room));
    if !repeats && narrow.start.constant != 0 && !narrow.start.terms.is_empty() {
        // With the constant outside the extension, neighbours such as `a[2 * i + 1]` stay a known distance apart.
        let base = narrow.start.symbolic().build(terms, ty);
        let base = terms.resize(sign, base, bits);
        form.start = Linear::of(terms, base).plus(1, &Linear::constant(narrow.start.constant), bits);
        let apart = form.start.build(terms, Type::int(bits));
        form.assumptions.push((Assumption::Guard(Guard::NoWrap), terms.compare(Predicate::EQ, apart, extended)));
    }
    Some(form)
}

/// The form of `x >> amount`, if its step is a multiple of what it is divided by. It holds until `x` wraps.
pub(super) fn shift_right(
    terms: &mut Terms<impl Name>,
    x: &Affine,
    ty: Type,
    sign: Sign,
    amount: u64,
) -> Option<Affine> {
    let step = x.step().as_constant().filter(|&step| step != 0 && amount <= step.trailing_zeros().into())?;
    if !x.start.is_invariant(terms) || x.is_piecewise() || ty.bits() < RARE_WRAP_BITS {
        return None;
    }
    let first = x.start.build(terms, ty);
    let mut assumptions = x.assumptions.clone();
    assumptions.push((Assumption::Iterations, Ramp { first, step }.iterations_before_wrap(terms, sign)));
    let start = terms.binary_constant(sign.pick(BinaryOp::AShr, BinaryOp::LShr), first, amount);
    Some(Affine { assumptions, ..Affine::stepping(Linear::of(terms, start), 0, Linear::constant(step >> amount)) })
}

/// The form of a mask, remainder, comparison, select, minimum or maximum.
pub(super) fn derive<G: Loops>(scev: &mut Scev<G::Value>, graph: &G, value: G::Value) -> Option<Affine> {
    let Node::Operation(op, operands, _) = graph.node(value) else { return None };
    if !matches!(op, Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Compound(Compound::SubSat(Sign::Unsigned))) {
        return None;
    }
    let forms: Vec<Affine> = operands.iter().map(|&operand| scev.of(graph, operand)).collect::<Option<_>>()?;
    let terms = &mut scev.terms;
    if !forms.iter().all(|form| form.start.is_invariant(terms) && form.step().is_invariant(terms)) {
        return None;
    }
    let (ty, compared) = (graph.type_of(value), graph.type_of(operands[0]));
    let choose = |terms: &mut Terms<G::Value>, predicate| {
        let condition = compare(terms, predicate, &forms[0], &forms[1], ty)?;
        Some(select(terms, &condition, &forms[0], &forms[1], ty))
    };
    match *op {
        Op::Compare(predicate) => compare(terms, predicate, &forms[0], &forms[1], compared),
        Op::Select => forms[0].is_uniform().then(|| select(terms, &forms[0], &forms[1], &forms[2], ty)),
        Op::Binary(BinaryOp::SMin) => choose(terms, Predicate::SLT),
        Op::Binary(BinaryOp::SMax) => choose(terms, Predicate::SGE),
        Op::Binary(BinaryOp::UMin) => choose(terms, Predicate::ULT),
        Op::Compound(_) => Some(choose(terms, Predicate::UGE)?.plus(-1, &forms[1], ty.bits())),
        Op::Binary(BinaryOp::UMax) => choose(terms, Predicate::UGE),
        Op::Binary(op @ (BinaryOp::And | BinaryOp::URem)) if forms[0].is_uniform() && op.commutes() => {
            wrap(terms, op, &forms[1], &forms[0], ty)
        }
        Op::Binary(op @ (BinaryOp::And | BinaryOp::URem)) => wrap(terms, op, &forms[0], &forms[1], ty),
        _ => None,
    }
}

fn value_at(terms: &mut Terms<impl Name>, form: &Affine, ty: Type, iteration: Term) -> Term {
    let start = form.start.build(terms, ty);
    let step = form.step().build(terms, if ty.is_pointer() { terms.index_type() } else { ty });
    terms.step_to(start, step, iteration)
}

/// The form that is `first` at iteration `from`, with the assumptions of the form that it comes of.
fn piece(terms: &mut Terms<impl Name>, first: Term, step: Linear<Term>, from: Term, source: &Affine) -> Affine {
    let bits = terms.type_of(first).bits();
    let from = terms.resize(Sign::Unsigned, from, bits);
    let start = Linear::of(terms, first).plus(step.constant.wrapping_neg(), &Linear::of(terms, from), bits);
    Affine { assumptions: source.assumptions.clone(), ..Affine::stepping(start, 0, step) }
}

/// `x & bound`, where the bound is a run of low bits, or `x % bound`.
fn wrap(terms: &mut Terms<impl Name>, op: BinaryOp, x: &Affine, bound: &Affine, ty: Type) -> Option<Affine> {
    let step =
        x.step().as_constant().filter(|&step| step != 0 && bound.is_uniform() && bound.assumptions.is_empty())?;
    let bound = bound.start.build(terms, ty);
    if terms.as_constant(bound).is_some_and(|bound| bound / step.unsigned_abs() < SHORTEST_PERIOD - 1) {
        return None;
    }
    let from = terms.round_start();
    let unwrapped = value_at(terms, x, ty, from);
    let (first, top, guard) = if op == BinaryOp::And {
        let above = terms.binary_constant(BinaryOp::Add, bound, 1);
        let stray = terms.binary(BinaryOp::And, bound, above);
        let is_run = terms.compare_constant(Predicate::EQ, stray, 0);
        if terms.as_constant(is_run) == Some(0) {
            return None;
        }
        (terms.binary(op, unwrapped, bound), bound, (Assumption::Guard(Guard::LowBitMask), is_run))
    } else {
        let divisor = terms.binary_constant(BinaryOp::UMax, bound, 1);
        let room = Ramp { first: unwrapped, step }.iterations_before_wrap(terms, Sign::Unsigned);
        let top = terms.binary_constant(BinaryOp::Add, divisor, u64::MAX);
        (terms.binary(op, unwrapped, divisor), top, (Assumption::Round, room))
    };
    let end = if step > 0 { top } else { terms.constant(ty, 0) };
    let room = Ramp { first, step }.iterations_through(terms, end);
    let is_long = terms.compare_constant(Predicate::UGE, top, step.unsigned_abs().saturating_mul(SHORTEST_PERIOD / 4));
    let mut form = piece(terms, first, Linear::constant(step), from, x);
    form.assumptions.extend([guard, (Assumption::Round, room), (Assumption::Guard(Guard::LongPeriod), is_long)]);
    Some(form)
}

/// A comparison of a moving value with a fixed one, which is constant until they cross.
fn compare(terms: &mut Terms<impl Name>, predicate: Predicate, x: &Affine, y: &Affine, ty: Type) -> Option<Affine> {
    if !y.is_uniform() {
        return x.is_uniform().then(|| compare(terms, predicate.swapped(), y, x, ty))?;
    }
    let crate::ir::Domain::Int(sign) = predicate.domain else { return None };
    let step = x.step().as_constant().filter(|&step| step != 0 && predicate.orders() && ty.is_int())?;
    let from = terms.round_start();
    let (ramp, bound) = (Ramp { first: value_at(terms, x, ty, from), step }, y.start.build(terms, ty));
    let holds = terms.compare(predicate, ramp.first, bound);
    let ends = if predicate.accepts(Outcomes::LESS) == (step > 0) { predicate } else { predicate.inverse() };
    let before_flip = iterations_while(terms, ends, ramp, bound)?.count;
    let (before_flip, before_wrap) = (terms.as_count(before_flip), ramp.iterations_before_wrap(terms, sign));
    let has_flipped = terms.compare_constant(Predicate::EQ, before_flip, 0);
    let mut assumptions = x.plus(0, y, ty.bits()).assumptions;
    assumptions.push((Assumption::Round, terms.select(has_flipped, before_wrap, before_flip)));
    Some(Affine { assumptions, ..Affine::uniform(Linear::of(terms, holds)) })
}

fn select(terms: &mut Terms<impl Name>, condition: &Affine, then: &Affine, otherwise: &Affine, ty: Type) -> Affine {
    let holds = condition.start.build(terms, Type::BOOL);
    let mut assumptions = condition.plus(0, then, 1).plus(0, otherwise, 1).assumptions;
    // Of a clamp, only the piece that moves is worth vectors.
    if then.is_uniform() != otherwise.is_uniform() && condition.is_piecewise() {
        let (moving, moves) = if otherwise.is_uniform() { (then, holds) } else { (otherwise, terms.not(holds)) };
        assumptions.push((Assumption::Piece, moves));
        return Affine { assumptions, ..moving.clone() };
    }
    let step_type = if ty.is_pointer() { terms.index_type() } else { ty };
    let mut choose = |then: &Linear<Term>, otherwise: &Linear<Term>, ty| {
        let (then, otherwise) = (then.build(terms, ty), otherwise.build(terms, ty));
        let chosen = terms.select(holds, then, otherwise);
        Linear::of(terms, chosen)
    };
    let (start, step) = (choose(&then.start, &otherwise.start, ty), choose(&then.step(), &otherwise.step(), step_type));
    Affine { assumptions, ..Affine::stepping(start, 0, step) }
}
