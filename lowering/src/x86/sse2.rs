//! What SSE4 has an instruction for, from those of SSE2.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Features;

use super::lanes::block_lanes;
use crate::legalize::{Legalizer, Parts, Picks};

/// The lanes of `x` and `y` in turns, read as lanes of twice the width.
fn zip(graph: &mut Legalizer, x: Value, y: Value) -> Value {
    let ty = graph.type_of(x);
    let picks: Picks = (0..2 * ty.lanes.min).map(|lane| Some(lane / 2 + lane % 2 * ty.lanes.min)).collect();
    let zipped = graph.pick_lanes(&[x, y], &picks);
    graph.as_integers(zipped, 2 * ty.bits())
}

/// An extension of any width. A sign is spread by a shift, which lanes of 64 bits lack.
pub(super) fn extend(graph: &mut Legalizer, extension: &Instruction, sign: Sign) -> Value {
    let (x, bits) = (extension.operands[0], extension.ty.bits());
    let (from, mut wide) = (graph.type_of(x).bits(), x);
    let sign = if graph.range(x).least() >= 0 { Sign::Unsigned } else { sign };
    let through = sign.pick(bits.min(32), bits);
    while graph.type_of(wide).bits() < through {
        let upper = sign.pick(wide, graph.constant(graph.type_of(wide), 0));
        wide = zip(graph, wide, upper);
    }
    wide = graph.binary_constant(AShr, wide, sign.pick(through - from, 0).into());
    if through < bits {
        let signs = graph.binary_constant(AShr, wide, 31);
        wide = zip(graph, wide, signs);
    }
    graph.bound_parts(extension, wide);
    graph.defined_by(extension, wide)
}

/// The products of 32-bit lanes, from the even lanes' and the odd lanes'.
pub(super) fn multiply(graph: &mut Legalizer, x: Value, y: Value) -> Value {
    let even = [x, y].map(|factor| {
        let whole = graph.widen(factor, 4);
        graph.as_integers(whole, 64)
    });
    let odd = even.map(|pairs| graph.binary_constant(LShr, pairs, 32));
    let products = [even, odd].map(|factors| {
        let product = graph.machine(MachineOp::MultiplyLowHalves(Sign::Unsigned), graph.type_of(even[0]), &factors);
        graph.as_integers(product, 32)
    });
    let picks = [0, 4, 2, 6].map(Some);
    graph.pick_lanes(&products, &picks[..graph.type_of(x).lanes.min.into()])
}

/// `EQ`, `SGT` or `SLT` of two 64-bit lanes, by their halves.
pub(super) fn compare(graph: &mut Legalizer, predicate: Predicate, x: Value, y: Value) -> Value {
    let (greater, lesser) = if predicate == Predicate::SLT { (y, x) } else { (x, y) };
    let by_halves = |graph: &mut Legalizer, predicate| {
        let [greater, lesser] = [greater, lesser].map(|side| graph.as_integers(side, 32));
        let mask = graph.compare(predicate, greater, lesser);
        graph.mask_to_integers(mask)
    };
    let lanes = if predicate == Predicate::EQ {
        let equal = by_halves(graph, Predicate::EQ);
        let swapped = graph.pick_lanes(&[equal], &[1, 0, 3, 2].map(Some));
        graph.binary(And, equal, swapped)
    } else {
        let upper = if graph.as_constant(greater) == Some(0) {
            by_halves(graph, Predicate::SGT)
        } else {
            // Where the upper halves tie, that of the difference is the borrow of the lower ones.
            let (above, tied) = (by_halves(graph, Predicate::SGT), by_halves(graph, Predicate::EQ));
            let difference = graph.binary(Sub, lesser, greater);
            let borrows = graph.as_integers(difference, 32);
            let by_lower = graph.binary(And, tied, borrows);
            graph.binary(Or, above, by_lower)
        };
        graph.pick_lanes(&[upper], &[1, 1, 3, 3].map(Some))
    };
    let lanes = graph.as_integers(lanes, 64);
    graph.integers_to_mask(lanes)
}

pub(super) fn rounds(op: UnaryOp) -> bool {
    matches!(op, UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::RoundToZero | UnaryOp::RoundToEven)
}

/// Rounds a float or a vector of them. A sum with the least power of two whose last place is one drops the fraction.
pub(super) fn round(graph: &mut Legalizer, op: UnaryOp, x: Value) -> Value {
    let ty = graph.type_of(x);
    let [whole, one] =
        [if ty.bits() == 32 { 2f64.powi(23) } else { 2f64.powi(52) }, 1.0].map(|value| graph.float(ty, value));
    let magnitude = graph.unary(UnaryOp::FAbs, x);
    let sum = graph.binary(FAdd, magnitude, whole);
    let nearest = graph.binary(FSub, sum, whole);
    let (exact, nearest) = match op {
        UnaryOp::Floor | UnaryOp::Ceil => (x, graph.compound(Compound::CopySign, &[nearest, x])),
        _ => (magnitude, nearest),
    };
    let mut rounded = nearest;
    if op != UnaryOp::RoundToEven {
        let (beyond, step) = if op == UnaryOp::Ceil { (Predicate::OLT, FAdd) } else { (Predicate::OGT, FSub) };
        let (overshoots, zero) = (graph.compare(beyond, nearest, exact), graph.constant(ty, 0));
        let correction = graph.select(overshoots, one, zero);
        rounded = graph.binary(step, nearest, correction);
    }
    let (signed, has_fraction) =
        (graph.compound(Compound::CopySign, &[rounded, x]), graph.compare(Predicate::OLT, magnitude, whole));
    graph.select(has_fraction, signed, x)
}

/// The constant `lane`, if `x` has it and is one register of SSE2's.
pub(super) fn lane_within(graph: &Legalizer, x: Value, lane: Value) -> Option<u16> {
    let lane = graph.as_constant(lane).filter(|&lane| lane < graph.type_of(x).lanes.min.into())?;
    (!graph.has(Features::SSE41)).then_some(lane as u16)
}

/// The word that holds byte `lane` of the register `x`.
fn word_of(graph: &mut Legalizer, x: Value, lane: u16) -> (Value, Value) {
    let whole = graph.widen(x, 16);
    let words = graph.as_integers(whole, 16);
    (words, graph.lane(words, lane / 2))
}

/// A lane of a register. Only words can be taken from any place.
pub(super) fn extract(graph: &mut Legalizer, x: Value, lane: u16) -> Value {
    let ty = graph.type_of(x);
    if ty.bits() == 8 {
        let word = word_of(graph, x, lane).1;
        let byte = graph.binary_constant(LShr, word, 8 * u64::from(lane % 2));
        return graph.resize(Sign::Unsigned, byte, 8);
    }
    let moved = graph.pick_lanes(&[x], &[Some(lane), None]);
    graph.lane(moved, 0)
}

/// The register `x` with `value` in one lane.
pub(super) fn insert(graph: &mut Legalizer, x: Value, value: Value, lane: u16) -> Value {
    let ty = graph.type_of(x);
    if ty.bits() == 8 {
        let ((words, old), shift) = (word_of(graph, x, lane), 8 * u64::from(lane % 2));
        let (kept, byte) = (graph.binary_constant(And, old, 0xff00 >> shift), graph.resize(Sign::Unsigned, value, 16));
        let placed = graph.binary_constant(Shl, byte, shift);
        let (word, place) = (graph.binary(Or, kept, placed), graph.index((lane / 2).into()));
        let words = graph.emit(Op::Insert, graph.type_of(words), &[words, word, place]);
        let bytes = graph.as_integers(words, 8);
        return graph.slice(bytes, 0, ty.lanes.min);
    }
    let first = graph.insert_each(ty, &[value]);
    let picks: Picks = (0..ty.lanes.min).map(|own| Some(if own == lane { ty.lanes.min } else { own })).collect();
    graph.pick_lanes(&[x, first], &picks)
}

/// A register of these scalars. Bytes are paired in general registers, and wider lanes zipped.
pub(super) fn build(graph: &mut Legalizer, ty: Type, lanes: &[Value]) -> Option<Value> {
    if ty.bits() == 8 && lanes.len() > 2 {
        let word = |pair: &[Value]| {
            let [low, high] = [0, 1].map(|place| graph.resize(Sign::Unsigned, pair[place], 16));
            let raised = graph.binary_constant(Shl, high, 8);
            graph.binary(Or, low, raised)
        };
        let words: Parts = lanes.chunks(2).map(word).collect();
        let words = graph.concat(&words);
        return Some(graph.as_integers(words, 8));
    }
    let (count, whole) = (block_lanes(ty), ty.with_lanes(Lanes::fixed(block_lanes(ty).into())));
    let mut registers: Parts =
        lanes.iter().filter(|_| count <= 4).map(|&lane| graph.insert_each(whole, &[lane])).collect();
    for filled in [1, 2].into_iter().filter(|&filled| filled < ty.lanes.min) {
        let picks: Picks =
            (0..count).map(|lane| (lane < 2 * filled).then_some(lane / filled * count + lane % filled)).collect();
        registers = registers.chunks(2).map(|pair| graph.pick_lanes(pair, &picks)).collect();
    }
    registers.first().map(|&register| graph.slice(register, 0, ty.lanes.min))
}
