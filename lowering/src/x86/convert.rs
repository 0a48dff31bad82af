//! Conversions between integers and floats, by way of signed 32-bit ones.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::*;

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
        (CastOp::IntToFloat(sign), from, to) if from == to => Some(by_halves(graph, sign, x, ty)),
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
fn by_halves(graph: &mut Legalizer, sign: Sign, x: Value, ty: Type) -> Value {
    let half = ty.bits() / 2;
    let upper = graph.binary_constant(LShr, x, half.into());
    let [upper, lower] = [(sign, upper), (Unsigned, x)].map(|(sign, digits)| {
        let digits =
            if half == 32 { graph.resize(sign, digits, 32) } else { graph.binary_constant(And, digits, 0xffff) };
        graph.cast(CastOp::IntToFloat(sign), digits, ty.element)
    });
    let scale = graph.float(ty, 2f64.powi(half as i32));
    let upper = graph.binary(FMul, upper, scale);
    graph.binary(FAdd, upper, lower)
}
