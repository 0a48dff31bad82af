//! Conversions between integers and floats, by way of signed 32-bit ones.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::*;

use vplan_costmodel::Features;

use crate::legalize::Legalizer;

/// A conversion of narrow integers, or of wide ones with small values.
pub(super) fn through_words(graph: &mut Legalizer, cast: CastOp, x: Value, ty: Type) -> Option<Value> {
    match cast {
        CastOp::IntToFloat(sign) if graph.type_of(x).bits() < 32 => {
            let wide = graph.resize(sign, x, 32);
            Some(graph.cast(CastOp::IntToFloat(Signed), wide, ty.element))
        }
        CastOp::IntToFloat(Signed) if graph.type_of(x).bits() == 64 => {
            let (Signed, narrow) = graph.as_extend(x).filter(|&(_, narrow)| !graph.type_of(narrow).is_boolean())?
            else {
                return None;
            };
            Some(graph.cast(cast, narrow, ty.element))
        }
        // A value that does not fit is poison, so it may as well be clamped, which packs do for nothing.
        CastOp::FloatToInt(sign) if ty.bits() < 32 => {
            let wide = graph.cast(CastOp::FloatToInt(Signed), x, Scalar::Int(32));
            let has_form = graph.form(&Instruction::new(Op::Cast(CastOp::Trunc), ty, &[wide])).is_some();
            Some(graph.emit(
                if has_form { Op::Cast(CastOp::Trunc) } else { Op::Compound(Compound::TruncSat(sign)) },
                ty,
                &[wide],
            ))
        }
        _ => None,
    }
}

/// A conversion that has no form, where a few vector instructions beat going lane by lane.
pub(super) fn convert(graph: &mut Legalizer, cast: CastOp, x: Value, ty: Type) -> Option<Value> {
    match (cast, graph.type_of(x).bits(), ty.bits()) {
        (CastOp::IntToFloat(Unsigned), 32, 64) => {
            let lowered = graph.binary_constant(Xor, x, 1 << 31);
            let (converted, bias) =
                (graph.cast(CastOp::IntToFloat(Signed), lowered, ty.element), graph.float(ty, 2f64.powi(31)));
            Some(graph.binary(FAdd, converted, bias))
        }
        (CastOp::IntToFloat(sign), 64, _) if graph.range(x).fits(sign, 31) => {
            let narrow = graph.resize(sign, x, 32);
            Some(graph.cast(CastOp::IntToFloat(Signed), narrow, ty.element))
        }
        (CastOp::IntToFloat(sign), 64, 64) => Some(to_double(graph, sign, x, ty)),
        (CastOp::IntToFloat(sign), 64, 32) => {
            let sticky = fit_double(graph, sign, x);
            let exact = graph.cast(cast, sticky, Scalar::F64);
            Some(graph.cast(CastOp::FloatResize, exact, ty.element))
        }
        (CastOp::IntToFloat(Unsigned), 32, 32) => Some(by_halves(graph, x, ty)),
        (CastOp::FloatToInt(Signed), _, 64) if graph.has(Features::SSE41) => Some(to_long(graph, x, ty)),
        (CastOp::FloatToInt(Unsigned), _, 32) => {
            let bias = graph.float(graph.type_of(x), 2f64.powi(31));
            let (is_large, lowered) = (graph.compare(Predicate::OGE, x, bias), graph.binary(FSub, x, bias));
            // The subtraction is exact wherever it is used.
            let in_range = graph.select(is_large, lowered, x);
            let (low, large) =
                (graph.cast(CastOp::FloatToInt(Signed), in_range, ty.element), graph.resize(Signed, is_large, 32));
            let top = graph.binary_constant(Shl, large, 31);
            Some(graph.binary(Or, low, top))
        }
        _ => None,
    }
}

/// Both halves convert exactly, so only their sum rounds.
fn by_halves(graph: &mut Legalizer, x: Value, ty: Type) -> Value {
    let (upper, lower) = (graph.binary_constant(LShr, x, 16), graph.binary_constant(And, x, 0xffff));
    let [upper, lower] = [upper, lower].map(|digits| graph.cast(CastOp::IntToFloat(Signed), digits, ty.element));
    let scale = graph.float(ty, 65536.0);
    let upper = graph.binary(FMul, upper, scale);
    graph.binary(FAdd, upper, lower)
}

/// From two to this power on, the last bit of a double is worth one.
const UNIT_EXPONENT: i32 = 52;

/// Writes each half into the digits of a power of two, and takes those powers away again. Only the last sum rounds.
fn to_double(graph: &mut Legalizer, sign: Sign, x: Value, ty: Type) -> Value {
    let (unit, high_unit) = (2f64.powi(UNIT_EXPONENT), 2f64.powi(UNIT_EXPONENT + 32));
    if graph.range(x).fits(sign, UNIT_EXPONENT as u32 - sign.pick(0, 1)) {
        let biased = graph.binary_constant(Add, x, (1.5 * unit).to_bits());
        let (biased, bias) = (graph.reinterpret(biased, ty.element), graph.float(ty, 1.5 * unit));
        return graph.binary(FSub, biased, bias);
    }
    let (upper, lower) = (graph.binary_constant(LShr, x, 32), graph.binary_constant(And, x, u32::MAX.into()));
    let upper = graph.binary_constant(Xor, upper, high_unit.to_bits() | sign.pick(1 << 31, 0));
    let lower = graph.binary_constant(Or, lower, unit.to_bits());
    let [upper, lower] = [upper, lower].map(|bits| graph.reinterpret(bits, ty.element));
    let bias = graph.float(ty, high_unit + sign.pick(2f64.powi(63), 0.0) + unit);
    let upper = graph.binary(FSub, upper, bias);
    graph.binary(FAdd, upper, lower)
}

/// An integer that a double holds exactly, and that rounds to the same float as `x`. The low bits of a large one only
/// matter in not being zero, so one bit stands for them.
fn fit_double(graph: &mut Legalizer, sign: Sign, x: Value) -> Value {
    const LOW: u64 = 0x7ff;
    if graph.range(x).fits(sign, 53) {
        return x;
    }
    let low = graph.binary_constant(And, x, LOW);
    let carried = graph.binary_constant(Add, low, LOW);
    let marked = graph.binary(Or, x, carried);
    let (sticky, centred) =
        (graph.binary_constant(And, marked, !LOW), graph.binary_constant(Add, x, sign.pick(1 << 52, 0)));
    let above = graph.binary_constant(LShr, centred, 53);
    let is_small = graph.compare_constant(Predicate::EQ, above, 0);
    graph.select(is_small, x, sticky)
}

/// Splits the whole number into a multiple of 2^32 and a small rest, and reads each from the digits of a sum.
fn to_long(graph: &mut Legalizer, x: Value, ty: Type) -> Value {
    let is_whole =
        matches!(graph.definition(x), Some((Op::Unary(UnaryOp::RoundToEven | UnaryOp::Floor | UnaryOp::Ceil), _)));
    let whole = if is_whole { x } else { graph.unary(UnaryOp::RoundToZero, x) };
    let whole = graph.cast(CastOp::FloatResize, whole, Scalar::F64);
    let [unit, high_unit] =
        [0, 32].map(|power| graph.float(graph.type_of(whole), 1.5 * 2f64.powi(UNIT_EXPONENT + power)));
    let upper = graph.binary(FAdd, whole, high_unit);
    let multiple = graph.binary(FSub, upper, high_unit);
    let rest = graph.binary(FSub, whole, multiple);
    let lower = graph.binary(FAdd, rest, unit);
    let [upper, lower, unit] = [upper, lower, unit].map(|sum| graph.reinterpret(sum, ty.element));
    let (upper, lower) = (graph.binary_constant(Shl, upper, 32), graph.binary(Sub, lower, unit));
    graph.binary(Add, upper, lower)
}

/// The leading zeros of words, from the exponent of their float. Clearing a bit below the highest keeps it from rounding up.
pub(super) fn leading_zeros(graph: &mut Legalizer, x: Value) -> Option<Value> {
    let ty = Some(graph.type_of(x)).filter(|ty| ty.bits() == 32 && !graph.function.rules.strict_floats)?;
    let lower = graph.binary_constant(LShr, x, 8);
    let safe = graph.machine(MachineOp::AndNot, ty, &[lower, x]);
    let float = graph.cast(CastOp::IntToFloat(Signed), safe, Scalar::F32);
    let bits = graph.reinterpret(float, ty.element);
    // A set top bit gives a sign, and so an exponent past all others; zero gives one below them.
    let (exponent, top) = (graph.binary_constant(LShr, bits, 23), graph.constant(ty, 127 + 31));
    let count = graph.binary(Sub, top, exponent);
    let count = graph.binary_constant(SMax, count, 0);
    Some(graph.binary_constant(SMin, count, 32))
}
