//! Partial reductions that no one instruction does, through `udot`, `sdot` and `uadalp` where they help.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use crate::legalize::Legalizer;
use crate::risc::table::total_bits;

/// The inputs are integers of one width that fit a register.
pub(super) fn rewrite(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    match (&instruction.op, &instruction.operands[..]) {
        (&Op::Compound(Compound::WideSum(sign)), &[sums, x]) => {
            let ones = graph.constant(graph.type_of(x), 1);
            by_dot(graph, sums, [(sign, x), (sign, ones)]).or_else(|| by_pairs(graph, sign, sums, x))
        }
        (&Op::Compound(Compound::Dot(first, second)), &[sums, x, y]) => {
            let factors = if first == Sign::Signed { [(second, y), (first, x)] } else { [(first, x), (second, y)] };
            by_dot(graph, sums, factors)
                .or_else(|| by_two_dots(graph, sums, factors))
                .or_else(|| by_products(graph, sums, factors))
        }
        _ => None,
    }
}

/// Two factors with their signs; an unsigned one comes first.
type Factors = [(Sign, Value); 2];

/// Sums of other lanes than the instruction's take its result as a further partial reduction.
fn by_dot(graph: &mut Legalizer, sums: Value, [(first, x), (second, y)]: Factors) -> Option<Value> {
    let (ty, input, dot) = (graph.type_of(sums), graph.type_of(x), Op::Compound(Compound::Dot(first, second)));
    (4 * input.bits() <= ty.bits() && input.lanes.min >= 4 * ty.lanes.min).then_some(())?;
    let own = input.with_bits(4 * input.bits()).with_lanes(input.lanes.over(4));
    if own == ty {
        return graph.try_form(dot, ty, &[sums, x, y]);
    }
    let zero = graph.constant(own, 0);
    let quadruples = graph.try_form(dot, own, &[zero, x, y])?;
    Some(graph.compound(Compound::WideSum(Sign::Signed), &[sums, quadruples]))
}

/// Mixed signs without `usdot`: `x * y` is `(x - half) * y - (-half) * y`, where both new factors are signed.
fn by_two_dots(graph: &mut Legalizer, sums: Value, [(first, x), (second, y)]: Factors) -> Option<Value> {
    (first != second).then_some(())?;
    let input = graph.type_of(x);
    let (least, zero) = (graph.constant(input, 1 << (input.bits() - 1)), graph.constant(graph.type_of(sums), 0));
    let correction = by_dot(graph, zero, [(second, least), (second, y)])?;
    let centred = graph.binary(Xor, x, least);
    let biased = by_dot(graph, sums, [(second, centred), (second, y)])?;
    Some(graph.binary(Sub, biased, correction))
}

/// The products are exact at twice the width. Sums of just that width are better off with `umlal`.
fn by_products(graph: &mut Legalizer, sums: Value, [(first, x), (second, y)]: Factors) -> Option<Value> {
    let bits = Some(2 * graph.type_of(x).bits()).filter(|&bits| bits < graph.type_of(sums).bits())?;
    let (x, y) = (graph.resize(first, x, bits), graph.resize(second, y, bits));
    let products = graph.binary(Mul, x, y);
    Some(graph.compound(Compound::WideSum(second), &[sums, products]))
}

/// `uaddlp` halves the lanes; the last such step and the sum fuse into `uadalp`.
fn by_pairs(graph: &mut Legalizer, sign: Sign, sums: Value, x: Value) -> Option<Value> {
    let (ty, input) = (graph.type_of(sums), graph.type_of(x));
    (2 * input.bits() <= ty.bits() && input.lanes.min >= 2 * ty.lanes.min && total_bits(input) >= 64).then_some(())?;
    let paired = input.with_bits(2 * input.bits()).with_lanes(input.lanes.over(2));
    let pairs = graph.try_form(RiscOp::AddPairs(sign).into(), paired, &[x])?;
    Some(graph.compound(Compound::WideSum(sign), &[sums, pairs]))
}
