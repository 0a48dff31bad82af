//! Comparisons that x86 lacks, and questions about masks, which it answers in general registers.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::sse2;
use crate::legalize::Legalizer;

/// A comparison into a mask register that saves an `and`, or whose load can be folded.
pub(super) fn cheaper_comparison(
    graph: &mut Legalizer,
    predicate: Predicate,
    ty: Type,
    x: Value,
    y: Value,
) -> Option<Value> {
    if let Some((left, right)) =
        graph.as_binary(x, And).filter(|_| predicate == Predicate::EQ || predicate == Predicate::NE)
    {
        let single_bits = match &graph.function[right].op {
            Op::Const(bits) => bits.is_power_of_two(),
            Op::ConstLanes(lanes) => lanes.iter().all(|bits| bits.is_power_of_two()),
            _ => false,
        };
        let any = (graph.as_constant(y) == Some(0))
            .then_some(Predicate::NE)
            .or((y == right && single_bits).then_some(Predicate::EQ));
        if let Some(any) = any {
            return graph.try_form(Op::Machine(MachineOp::TestBits(predicate == any)), ty, &[left, right]);
        }
    }
    let is_load = |value| matches!(graph.definition(value), Some((Op::Load(_), _)));
    let can_fold = |value| is_load(value) && !graph.is_shared(value);
    (can_fold(x) && !can_fold(y)).then(|| graph.try_form(Op::Compare(predicate.swapped()), ty, &[y, x])).flatten()
}

/// A comparison into a vector, from those that x86 has: of integers, equality and the signed order.
pub(super) fn compare(graph: &mut Legalizer, predicate: Predicate, ty: Type, x: Value, y: Value) -> Value {
    let (from, includes_equal) = (graph.type_of(x), predicate.accepts(Outcomes::EQUAL));
    let inverted = |graph: &mut Legalizer| {
        let inverse = graph.compare(predicate.inverse(), x, y);
        graph.not(inverse)
    };
    let Domain::Int(sign) = predicate.domain else { return compare_floats(graph, predicate, ty, x, y) };
    if [Predicate::EQ, Predicate::SGT, Predicate::SLT].contains(&predicate) {
        return sse2::compare(graph, predicate, x, y);
    }
    if !predicate.orders() {
        return match (predicate.accepts(Outcomes::LESS), includes_equal) {
            (false, true) => graph.compare(Predicate::EQ, x, y),
            (true, false) => inverted(graph),
            (always, _) => graph.constant(ty, always.into()),
        };
    }
    let signed = Predicate { domain: Domain::Int(Sign::Signed), ..predicate };
    if sign == Sign::Unsigned && [x, y].iter().all(|&side| graph.range(side).least() >= 0) {
        return graph.compare(signed, x, y);
    }
    let extreme = if predicate.accepts(Outcomes::LESS) { UMin } else { UMax };
    let has_extreme =
        sign == Sign::Unsigned && graph.form(&Instruction::new(Op::Binary(extreme), from, &[x, y])).is_some();
    if has_extreme && includes_equal {
        let picked = graph.binary(extreme, x, y);
        return graph.compare(Predicate::EQ, picked, x);
    }
    if sign == Sign::Unsigned {
        let [x, y] = [x, y].map(|side| flip_sign(graph, side));
        return graph.compare(signed, x, y);
    }
    // `x <= c` is `x < c + 1`.
    let step = if predicate.accepts(Outcomes::LESS) { 1 } else { -1 };
    let bound = graph.as_signed(y).map(|bound| i128::from(bound) + step);
    match bound.filter(|bound| (sign.least(from.bits())..=sign.greatest(from.bits())).contains(bound)) {
        Some(bound) => graph.compare_constant(
            Predicate { outcomes: predicate.outcomes - Outcomes::EQUAL, ..predicate },
            x,
            bound as u64,
        ),
        None => inverted(graph),
    }
}

/// One of the predicates that came with AVX, from two of SSE's.
fn compare_floats(graph: &mut Legalizer, predicate: Predicate, ty: Type, x: Value, y: Value) -> Value {
    let parts = match predicate {
        Predicate::ONE => [Predicate::OLT, Predicate::OGT],
        Predicate::UEQ => [Predicate::OEQ, Predicate::UNO],
        _ => return graph.constant(ty, predicate.accepts(Outcomes::EQUAL).into()),
    };
    let [first, second] = parts.map(|part| graph.compare(part, x, y));
    graph.binary(Or, first, second)
}

/// Flipping the top bit is adding it, which a range check's own addition takes in.
fn flip_sign(graph: &mut Legalizer, x: Value) -> Value {
    let top = 1u64 << (graph.type_of(x).bits() - 1);
    match graph.as_binary(x, Add).and_then(|(base, added)| Some((base, graph.as_constant(added)?))) {
        Some((base, added)) => graph.binary_constant(Add, base, added ^ top),
        None => graph.binary_constant(Xor, x, top),
    }
}

/// A select under a mask register whose other arm is the operation that should take the mask.
pub(super) fn invert_select(graph: &mut Legalizer, mask: Value, then: Value, otherwise: Value) -> Option<Value> {
    let builds_on = |result: Value, base: Value| {
        graph.function[result].operands.contains(&base)
            && graph.form(&graph.function[result]).is_some_and(|form| form.folds.write_mask)
    };
    let clears = graph.as_constant(then) == Some(0) && graph.as_constant(otherwise).is_none();
    if !builds_on(otherwise, then) && !clears {
        return None;
    }
    let inverse = graph.not(mask);
    let inverse = graph.mask_for(inverse, graph.type_of(then));
    graph.try_form(Op::Select, graph.type_of(then), &[inverse, otherwise, then])
}

/// Adding what is zero where a mask is off is adding under that mask; adding a vector mask's low bit is subtracting it.
pub(super) fn fold_under_mask(graph: &mut Legalizer, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
    [(x, y), (y, x)].into_iter().find_map(|(sum, term)| match graph.definition(term)? {
        (Op::Select, &[mask, on, off]) if graph.as_constant(off) == Some(0) && graph.is_invariant(on) => {
            let added = graph.binary(op, sum, on);
            Some(graph.select(mask, added, sum))
        }
        (Op::Binary(And), &[lanes, one])
            if op == Add && graph.as_constant(one) == Some(1) && graph.range(lanes).fits(Sign::Signed, 1) =>
        {
            Some(graph.binary(Sub, sum, lanes))
        }
        _ => None,
    })
}

/// A bit per lane of a mask of any width.
fn bits(graph: &mut Legalizer, mut mask: Value) -> Option<Value> {
    let ty = graph.type_of(mask);
    // Packing takes fewer instructions than joining the bits of many parts.
    if !ty.is_int()
        && (graph.lane_bits(ty) == 16 || (graph.lane_bits(ty) == 32 && ty.lanes.min >= 4 * graph.held_lanes(mask)))
    {
        mask = graph.mask_for(mask, ty.with_bits(8));
    }
    graph.mask_bits(mask)
}

/// `MaskBits` of a mask that does not fill its register.
pub(super) fn partial_bits(graph: &mut Legalizer, mask: Value, ty: Type) -> Option<Value> {
    let from = graph.type_of(mask);
    if graph.lane_bits(from) == 16 {
        return bits(graph, mask);
    }
    let whole = graph.widen(mask, (128 / graph.lane_bits(from).max(8)) as u16);
    let bits = graph.try_form(Op::Machine(MachineOp::MaskBits), ty, &[whole])?;
    Some(graph.binary_constant(And, bits, low_bits(from.lanes.min.into())))
}

/// `AnyLane`, `FirstLane`, `LastLane` or `CountLanes`.
pub(super) fn query(graph: &mut Legalizer, op: &Op, mask: Value) -> Option<Value> {
    let ty = graph.type_of(mask);
    if *op == Op::AnyLane {
        let bytes = graph.lane_bits(ty) == 16 && graph.storage_bits(ty) >= 128;
        let mask = if bytes { as_byte_mask(graph, mask) } else { mask };
        let bits = bits(graph, mask)?;
        return Some(graph.compare_constant(Predicate::NE, bits, 0));
    }
    let bits = bits(graph, mask)?;
    let (width, lanes) = (graph.type_of(bits).bits(), u32::from(ty.lanes.min));
    let answer = match op {
        Op::CountLanes => graph.unary(UnaryOp::CountOnes, bits),
        Op::FirstLane => {
            let stopped = graph.binary_constant(Or, bits, if lanes < width { 1 << lanes } else { 0 });
            graph.unary(UnaryOp::TrailingZeros, stopped)
        }
        _ => {
            let zeros = graph.unary(UnaryOp::LeadingZeros, bits);
            graph.binary_constant(Xor, zeros, (width - 1).into())
        }
    };
    Some(graph.resize(Sign::Unsigned, answer, 64))
}

fn as_byte_mask(graph: &mut Legalizer, mask: Value) -> Value {
    let lanes = graph.mask_to_integers(mask);
    let bytes = graph.as_integers(lanes, 8);
    graph.integers_to_mask(bytes)
}

/// `FirstLanes` in a mask register.
pub(super) fn first_lanes(graph: &mut Legalizer, count: Value, ty: Type) -> Option<Value> {
    let lanes = u64::from(ty.lanes.min);
    let (one, all) = (graph.index(1), graph.index(u64::MAX));
    let within = graph.binary_constant(UMin, count, lanes);
    let is_variable = graph.as_constant(within).is_none();
    if is_variable && let Some(bits) = graph.try_form(Op::Machine(MachineOp::KeepLowBits), Type::I64, &[all, within]) {
        return into_mask(graph, bits, ty);
    }
    let shift = if lanes < 64 { within } else { graph.binary_constant(And, count, 63) };
    let past = graph.binary(Shl, one, shift);
    let mut bits = graph.binary_constant(Add, past, u64::MAX);
    if lanes == 64 {
        let is_partial = graph.compare_constant(Predicate::ULT, count, 64);
        bits = graph.select(is_partial, bits, all);
    }
    if let Some(known) = graph.as_constant(bits) {
        return Some(graph.constant_lanes(ty, |lane| known >> lane));
    }
    into_mask(graph, bits, ty)
}

fn into_mask(graph: &mut Legalizer, bits: Value, ty: Type) -> Option<Value> {
    let bits = graph.resize(Sign::Unsigned, bits, ty.lanes.min.into());
    graph.try_form(Op::Cast(CastOp::Bitcast), ty, &[bits])
}
