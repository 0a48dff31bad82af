//! Division of 32-bit lanes, through doubles or through a single-precision reciprocal.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family, Features};

use crate::legalize::Legalizer;

/// About the cycles that a register of quotients takes by [`by_reciprocal`].
const RECIPROCAL_CYCLES: f32 = 12.0;

/// A quotient or remainder by a variable.
pub(super) fn divide(graph: &mut Legalizer, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
    let (ty, sign) = (graph.type_of(x), op.division_sign());
    let is_exact_as_float = [x, y].iter().all(|&value| graph.range(value).fits(sign, 23));
    let converts = graph.has(if sign == Sign::Signed { Features::SSE41 } else { super::FULL_AVX512 });
    if graph.function.rules.strict_floats {
        return None;
    } else if ty.bits() != 32 || is_exact_as_float || !converts {
        return graph.divide_as_floats(op, x, y);
    }
    let (part, divisor) = (graph.part_type(ty), graph.parts(y)[0]);
    let doubles = graph.part_type(part.with_element(Scalar::F64));
    let timing = graph.target.pipeline().timing(graph.target.class(Family::FloatDivide, doubles))?;
    let each = timing.work.iter().map(|work| work.cycles).fold(0.0, f32::max);
    if each * f32::from(part.lanes.min / doubles.lanes.min) <= RECIPROCAL_CYCLES && !graph.is_invariant(divisor) {
        return graph.divide_as_floats(op, x, y);
    }
    let quotient = by_reciprocal(graph, sign, x, y);
    Some(graph.finish_division(op, x, y, quotient))
}

/// The reciprocal is made 2^-21 too small, which outweighs the four roundings of an estimate. So the first estimate is
/// short by less than 2^12, and a second, of what remains, by at most one.
fn by_reciprocal(graph: &mut Legalizer, sign: Sign, x: Value, y: Value) -> Value {
    let divisor = graph.cast(CastOp::IntToFloat(sign), y, Scalar::F32);
    let nearly_one = graph.float(graph.type_of(divisor), 1.0 - 2f64.powi(-21));
    let reciprocal = graph.binary(FDiv, nearly_one, divisor);
    let mut estimate = |dividend: Value| {
        let float = graph.cast(CastOp::IntToFloat(sign), dividend, Scalar::F32);
        let scaled = graph.binary(FMul, float, reciprocal);
        let quotient = graph.cast(CastOp::FloatToInt(sign), scaled, Scalar::Int(32));
        let multiple = graph.binary(Mul, quotient, y);
        (quotient, graph.binary(Sub, dividend, multiple))
    };
    let (coarse, rest) = estimate(x);
    let (fine, rest) = estimate(rest);
    let (mut magnitudes, mut step) = ([rest, y], graph.constant(graph.type_of(x), 1));
    if sign == Sign::Signed {
        magnitudes = magnitudes.map(|value| graph.compound(Compound::Abs, &[value]));
        let signs = graph.binary(Xor, x, y);
        let negative = graph.binary_constant(AShr, signs, 31);
        step = graph.binary(Or, negative, step);
    }
    let (is_short, quotient) =
        (graph.compare(Predicate::UGE, magnitudes[0], magnitudes[1]), graph.binary(Add, coarse, fine));
    let further = graph.binary(Add, quotient, step);
    graph.select(is_short, further, quotient)
}
