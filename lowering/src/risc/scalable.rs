//! Rewrites for vectors whose number of lanes is not known, and which therefore cannot go lane by lane.

use smallvec::SmallVec;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Architecture;

use crate::legalize::Legalizer;

type Values = SmallVec<[Value; 8]>;

/// The most lanes that `ty` has on any processor: SVE allows 2048 bits and RISC-V 65536.
pub fn most_lanes(graph: &Legalizer, ty: Type) -> u32 {
    ty.lanes.count(if graph.target.architecture() == Architecture::RiscV { 1024 } else { 16 })
}

/// The first `count` lanes of `fill`, then the first lanes of `x`.
pub fn slide_up(graph: &mut Legalizer, fill: Value, x: Value, count: Value) -> Value {
    graph.emit(RiscOp::SlideUp.into(), graph.type_of(x), &[fill, x, count])
}

/// An interleaving of any width, or its inverse, by pairs of registers. The factor must be a power of two.
pub fn zip_or_unzip(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let Instruction { op, ty, operands, .. } = instruction;
    match *op {
        _ if !ty.lanes.scalable => None,
        Op::Interleave if operands.len().is_power_of_two() => Some(interleave(graph, operands)),
        Op::Deinterleave { factor, member } if factor.is_power_of_two() => {
            Some((0..factor.ilog2()).fold(operands[0], |x, round| unzip(graph, x, member >> round & 1)))
        }
        _ => None,
    }
}

fn interleave(graph: &mut Legalizer, members: &[Value]) -> Value {
    if let [only] = members {
        return *only;
    }
    let [evens, odds] = [0, 1].map(|first| {
        let alternate: Values = members[first..].iter().step_by(2).copied().collect();
        let whole = interleave(graph, &alternate);
        graph.parts(whole)
    });
    let ty = graph.type_of(evens[0]);
    let pairs = evens.iter().zip(&odds).flat_map(|(&x, &y)| [(0, [x, y]), (1, [x, y])]);
    let zipped: Values = pairs.map(|(half, pair)| graph.emit(RiscOp::Zip(half).into(), ty, &pair)).collect();
    graph.concat(&zipped)
}

fn unzip(graph: &mut Legalizer, x: Value, member: u8) -> Value {
    let whole = graph.type_of(x);
    let ty = graph.part_type(whole.with_lanes(whole.lanes.over(2)));
    let pieces = graph.pieces(x, ty.lanes.min);
    let picked: Values = pieces.chunks(2).map(|pair| graph.emit(RiscOp::Unzip(member).into(), ty, pair)).collect();
    graph.concat(&picked)
}

/// Scans, the reductions that no instruction does, and reversing under a length.
pub fn rewrite(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let &x = instruction.operands.first()?;
    let ty = graph.type_of(x);
    match (&instruction.op, instruction.length) {
        _ if !ty.lanes.scalable => None,
        (&Op::Scan(op), _) => scan(graph, op, x),
        (&Op::Reduce(op), _) => {
            let (scanned, count) = (scan(graph, op, x)?, graph.lane_count(ty.lanes));
            let last = graph.binary_constant(Sub, count, 1);
            Some(graph.extract(scanned, last))
        }
        (Op::Reverse, Some(length)) => {
            let count = graph.lane_count(ty.lanes);
            let spare = graph.binary(Sub, count, length);
            let at_end = slide_up(graph, x, x, spare);
            Some(graph.emit(Op::Reverse, ty, &[at_end]))
        }
        _ => None,
    }
}

/// Folds in the lanes at a distance of 1, 2, 4 and so on, as far as the longest vectors need.
fn scan(graph: &mut Legalizer, op: BinaryOp, x: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let neutral = graph.constant(ty, op.identity(ty)?);
    Some((0..most_lanes(graph, ty).ilog2()).fold(x, |scanned, power| {
        let distance = graph.index(1 << power);
        let earlier = slide_up(graph, if op.is_idempotent() { scanned } else { neutral }, scanned, distance);
        graph.binary(op, scanned, earlier)
    }))
}
