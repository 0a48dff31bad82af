//! Expansions of the float compounds.

use crate::ir::{BinaryOp, CastOp, Emit, Predicate, Scalar, Sign, Type, UnaryOp, low_bits};

fn as_integer<E: Emit>(graph: &mut E, x: E::Value) -> E::Value {
    graph.cast(CastOp::Bitcast, x, Scalar::Int(graph.type_of(x).bits() as u8))
}

pub(super) fn copy_sign<E: Emit>(graph: &mut E, magnitude: E::Value, sign: E::Value) -> E::Value {
    let ty = graph.type_of(magnitude);
    let (magnitude, sign) = (as_integer(graph, magnitude), as_integer(graph, sign));
    let magnitude = graph.binary_constant(BinaryOp::And, magnitude, low_bits(ty.bits() - 1));
    let sign = graph.binary_constant(BinaryOp::And, sign, 1 << (ty.bits() - 1));
    let joined = graph.binary(BinaryOp::Or, magnitude, sign);
    graph.cast(CastOp::Bitcast, joined, ty.element)
}

pub(super) fn extreme_number<E: Emit>(graph: &mut E, pick: BinaryOp, x: E::Value, y: E::Value) -> E::Value {
    let (picked, x_is_nan) = (graph.binary(pick, y, x), graph.compare(Predicate::UNO, x, x));
    graph.select(x_is_nan, y, picked)
}

/// Picking in both orders gives the two zeros where they tie, and `merge` then keeps the right sign.
pub(super) fn extreme<E: Emit>(graph: &mut E, [pick, merge]: [BinaryOp; 2], x: E::Value, y: E::Value) -> E::Value {
    let (one, other) = (graph.binary(pick, x, y), graph.binary(pick, y, x));
    let (one, other) = (as_integer(graph, one), as_integer(graph, other));
    let merged = graph.binary(merge, one, other);
    let merged = graph.cast(CastOp::Bitcast, merged, graph.type_of(x).element);
    let (unordered, nan) = (graph.compare(Predicate::UNO, x, y), graph.binary(BinaryOp::FAdd, x, y));
    graph.select(unordered, nan, merged)
}

/// Adding just under a half carries exactly where the fraction is a half or more.
pub(super) fn round_away<E: Emit>(graph: &mut E, x: E::Value) -> E::Value {
    let ty = graph.type_of(x);
    let under_half = graph.float(ty, if ty.bits() == 32 { 0.5f32.next_down().into() } else { 0.5f64.next_down() });
    let nudge = copy_sign(graph, under_half, x);
    let nudged = graph.binary(BinaryOp::FAdd, x, nudge);
    graph.unary(UnaryOp::RoundToZero, nudged)
}

pub(super) fn to_integer_clamped<E: Emit>(graph: &mut E, sign: Sign, x: E::Value, ty: Type) -> E::Value {
    let (least, greatest) = (sign.least(ty.bits()), sign.greatest(ty.bits()));
    let [floor, past] = [least, greatest + 1].map(|bound| graph.float(graph.type_of(x), bound as f64));
    let raised = graph.binary(BinaryOp::FGreater, x, floor);
    let converted = graph.cast(CastOp::FloatToInt(sign), raised, ty.element);
    let (too_large, top) = (graph.compare(Predicate::OGE, x, past), graph.constant(ty, greatest as u64));
    let clamped = graph.select(too_large, top, converted);
    if sign == Sign::Unsigned {
        return clamped;
    }
    let (is_number, zero) = (graph.compare(Predicate::ORD, x, x), graph.constant(ty, 0));
    graph.select(is_number, clamped, zero)
}
