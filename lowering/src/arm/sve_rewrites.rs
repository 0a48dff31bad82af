//! What SVE does in several steps.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::sve::needs_wide_indices;
use crate::legalize::Legalizer;
use crate::risc::lanes;
use crate::risc::scalable::{self, most_lanes, slide_up};
use crate::risc::table::total_bits;

pub(super) fn combine(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let widest = graph.site(instruction).widest();
    match instruction.op {
        Op::Interleave | Op::Deinterleave { .. } => scalable::zip_or_unzip(graph, instruction),
        Op::LoadStrided(access) | Op::StoreStrided(access) if access.kind == AccessKind::Plain => {
            with_short_offsets(graph, instruction, access)
        }
        // Unpacking goes by halves, and taking those steps before splitting lets the parts share them.
        _ if !graph.fits(widest) => {
            lanes::resize_in_steps(graph, instruction).or_else(|| lanes::convert_at_one_width(graph, instruction))
        }
        _ => None,
    }
}

pub(super) fn rewrite(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let Instruction { op, ty, operands, .. } = instruction;
    match (op, &operands[..]) {
        (&Op::Binary(op), &[x, y]) if op.divides() => {
            let sign = if matches!(op, SDiv | SRem) { Sign::Signed } else { Sign::Unsigned };
            let [x, y] = [x, y].map(|narrow| graph.resize(sign, narrow, 32));
            let wide = graph.binary(op, x, y);
            Some(graph.resize(sign, wide, ty.bits()))
        }
        (Op::Cast(_), _) => lanes::convert_at_one_width(graph, instruction),
        (_, &[_, indices, ..]) if needs_wide_indices(&graph.site(instruction)) => {
            let mut wide = instruction.clone();
            wide.operands[1] = graph.resize(Sign::Signed, indices, 64);
            Some(graph.legalize(wide))
        }
        (Op::Machine(MachineOp::Risc(_)) | Op::Compress, _) if total_bits(*ty) < 128 => {
            Some(in_containers(graph, instruction))
        }
        (Op::Compress, &[x, mask]) => Some(compress_by_halves(graph, x, mask)),
        (Op::Expand, &[x, mask]) => Some(expand_by_slides(graph, x, mask)),
        _ => None,
    }
}

/// A gather with 32-bit offsets has twice the lanes of one with 64-bit offsets.
fn with_short_offsets(graph: &mut Legalizer, strided: &Instruction, access: Access) -> Option<Value> {
    let data = graph.accessed_type(strided);
    let stride = graph.as_signed(strided.operands[1]).filter(|_| data.bits() <= 32 && data.lanes.min >= 4)?;
    i32::try_from(stride.checked_mul(most_lanes(graph, data).into())?).ok()?;
    let (mut indexed, steps) = (strided.clone(), graph.emit(Op::StepVector, data.with_bits(32), &[]));
    indexed.operands[1] = graph.binary_constant(Mul, steps, stride as u64);
    indexed.op = if strided.ty == Type::VOID { Op::Scatter(access, 1) } else { Op::Gather(access, 1) };
    Some(graph.legalize(indexed))
}

/// Moves the lanes of unpacked vectors by moving their containers.
fn in_containers(graph: &mut Legalizer, instruction: &Instruction) -> Value {
    let (mut wide, ty) = (instruction.clone(), instruction.ty);
    wide.ty = ty.with_bits(128 / u32::from(ty.lanes.min));
    for operand in &mut wide.operands {
        if graph.type_of(*operand) == ty {
            let integers = graph.as_integers(*operand, ty.bits());
            *operand = graph.resize(Sign::Unsigned, integers, wide.ty.bits());
        }
    }
    let moved = graph.legalize(wide);
    let narrow = graph.resize(Sign::Unsigned, moved, ty.bits());
    graph.reinterpret(narrow, ty.element)
}

/// `compact` takes no bytes or halfwords, so each half goes through wider lanes, and the two are then spliced.
fn compress_by_halves(graph: &mut Legalizer, x: Value, mask: Value) -> Value {
    let (lanes, halves, masks) = (graph.type_of(x).lanes.min, graph.halves(x), graph.halves(mask));
    let [lower, upper] = [0, 1].map(|half| {
        let packed = graph.emit(Op::Compress, graph.type_of(halves[half]), &[halves[half], masks[half]]);
        graph.widen(packed, lanes)
    });
    let count = graph.emit(Op::CountLanes, graph.index_type(), &masks[..1]);
    slide_up(graph, lower, upper, count)
}

/// Each active lane takes its value from as many lanes below as there are inactive lanes below it. Covering that
/// distance by powers of two, the greatest first, no value is overwritten while it is still needed: a lane's distance
/// differs from that of the lane `2^k` below it by at most `2^k`, so the two agree on what that lane must hold.
fn expand_by_slides(graph: &mut Legalizer, x: Value, mask: Value) -> Value {
    let ty = graph.type_of(x);
    let counts = ty.with_bits(128 / u32::from(ty.lanes.min));
    let (zero, one) = (graph.constant(counts, 0), graph.constant(counts, 1));
    let gaps = graph.select(mask, zero, one);
    let distances = graph.emit(Op::Scan(Add), counts, &[gaps]);
    (0..most_lanes(graph, ty).ilog2()).rev().fold(x, |moved, power| {
        let (step, bit) = (graph.index(1 << power), graph.binary_constant(And, distances, 1 << power));
        let (slid, moves) = (slide_up(graph, moved, moved, step), graph.compare_constant(Predicate::NE, bit, 0));
        graph.select(moves, slid, moved)
    })
}
