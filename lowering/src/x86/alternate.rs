//! Arithmetic that widens lanes and narrows them again, done on the even and the odd lanes apart.
//!
//! Extending and packing move lanes, and shuffles have few ports. Masks and shifts leave each lane where it is.

use rustc_hash::FxHashMap;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use crate::legalize::Legalizer;

/// The most operations that are looked through.
const LARGEST_TREE: u32 = 32;

/// The even and the odd lanes of `x`, extended to twice their width.
pub(super) fn extend(graph: &mut Legalizer, sign: Sign, x: Value) -> [Value; 2] {
    let bits = graph.type_of(x).bits();
    let pairs = graph.as_integers(x, 2 * bits);
    if sign == Sign::Unsigned {
        return [graph.binary_constant(And, pairs, low_bits(bits)), graph.binary_constant(LShr, pairs, bits.into())];
    }
    let raised = graph.binary_constant(Shl, pairs, bits.into());
    [raised, pairs].map(|upper| graph.binary_constant(AShr, upper, bits.into()))
}

/// `x` extended to `bits`, if it is a member of a group that fits in lanes that wide.
pub(super) fn extend_member(graph: &mut Legalizer, sign: Sign, x: Value, bits: u32) -> Option<Value> {
    let Instruction { op: Op::Deinterleave { factor, member }, ty, operands, .. } = graph.original(x)?.clone() else {
        return None;
    };
    let (own, whole) = (ty.bits(), ty.bits() * u32::from(factor));
    if !factor.is_power_of_two() || own < 8 || whole > bits || sign == Sign::Signed && whole == 64 {
        return None;
    }
    let (groups, below) = (graph.as_integers(operands[0], whole), own * u32::from(member));
    let extended = if sign == Sign::Unsigned {
        let lowered = graph.binary_constant(LShr, groups, below.into());
        graph.binary_constant(And, lowered, low_bits(if below + own == whole { whole } else { own }))
    } else {
        let raised = graph.binary_constant(Shl, groups, (whole - own - below).into());
        graph.binary_constant(AShr, raised, (whole - own).into())
    };
    Some(graph.resize(sign, extended, bits))
}

/// `x` cut to half its width, if it is computed from nothing but extended lanes of that width and uniform values.
pub(super) fn truncate(graph: &mut Legalizer, x: Value, bits: u32) -> Option<Value> {
    let from = graph.type_of(x);
    if from.bits() != 2 * bits || graph.fits(from) || !is_closed(graph, x, &mut { LARGEST_TREE }) {
        return None;
    }
    let [even, odd] = rebuild(graph, x, &mut FxHashMap::default());
    let (even, odd) = (graph.binary_constant(And, even, low_bits(bits)), graph.binary_constant(Shl, odd, bits.into()));
    let pairs = graph.binary(Or, even, odd);
    Some(graph.as_integers(pairs, bits))
}

fn is_closed(graph: &Legalizer, x: Value, budget: &mut u32) -> bool {
    let Some((op, operands)) = graph.definition(x).filter(|_| *budget > 0) else { return false };
    *budget -= 1;
    let is_inner = match op {
        Op::Const(_) | Op::Broadcast => return true,
        Op::Cast(CastOp::Extend(_)) => return 2 * graph.type_of(operands[0]).bits() == graph.type_of(x).bits(),
        Op::Binary(_) => true,
        Op::Compound(op) => {
            op.is_lane_wise() && !matches!(op, Compound::TruncSat(_) | Compound::FloatToIntSat(_) | Compound::Half(_))
        }
        _ => false,
    };
    is_inner && !graph.is_shared(x) && operands.iter().all(|&operand| is_closed(graph, operand, budget))
}

fn rebuild(graph: &mut Legalizer, x: Value, built: &mut FxHashMap<Value, [Value; 2]>) -> [Value; 2] {
    if let Some(&known) = built.get(&x) {
        return known;
    }
    let Instruction { op, ty, operands, .. } = graph.function[x].clone();
    let half = ty.with_lanes(ty.lanes.over(2));
    let halves = match op {
        Op::Const(_) | Op::Broadcast => [graph.emit(op, half, &operands); 2],
        Op::Cast(CastOp::Extend(sign)) => extend(graph, sign, operands[0]),
        _ => {
            let operands: Vec<_> = operands.iter().map(|&operand| rebuild(graph, operand, built)).collect();
            [0, 1]
                .map(|side| graph.emit(op.clone(), half, &operands.iter().map(|sides| sides[side]).collect::<Vec<_>>()))
        }
    };
    built.insert(x, halves);
    halves
}
