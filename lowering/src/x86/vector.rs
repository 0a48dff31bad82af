//! Which rewrite each vector instruction gets.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Features;

use super::lanes::block_lanes;
use super::{alternate, arithmetic, convert, divide, dot, lanes, masks, narrow, sse2, tables};
use crate::legalize::Legalizer;

/// See [`InstructionSet::combine`](crate::legalize::InstructionSet::combine).
pub(super) fn combine(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let Instruction { op, ty, operands, .. } = instruction;
    match (op, &operands[..]) {
        _ if instruction.length.is_some() || ty.lanes.scalable => None,
        (Op::Cast(CastOp::Trunc), &[x]) => narrow::truncate(graph, x, ty.bits()),
        (&Op::Compound(Compound::TruncSat(sign)), &[x]) => Some(narrow::saturate(graph, sign, x, ty.bits())),
        (&Op::Cast(CastOp::Extend(sign)), &[x]) => alternate::extend_member(graph, sign, x, ty.bits()).or_else(|| {
            (!graph.has(Features::SSE41) && !graph.type_of(x).is_boolean())
                .then(|| sse2::extend(graph, instruction, sign))
        }),
        (&Op::Cast(cast), &[x]) => convert::through_words(graph, cast, x, *ty),
        (&Op::Binary(op), &[x, y]) if op.divides() && graph.as_constant(y).is_none() => divide::divide(graph, op, x, y),
        (Op::Compound(Compound::LookUp), &[table, indices]) => tables::look_up(graph, table, indices, *ty),
        (Op::FirstLane | Op::LastLane | Op::CountLanes, &[mask]) => masks::query(graph, op, mask),
        (&Op::Deinterleave { factor, member }, &[x]) => lanes::deinterleave(graph, x, factor, member, *ty),
        (&Op::Gather(_, scale) | &Op::Scatter(_, scale), _)
            if let Some(plain) = lanes::plain_indices(graph, instruction, scale) =>
        {
            Some(plain)
        }
        _ if operands.iter().all(|&operand| graph.fits(graph.type_of(operand))) && graph.fits(*ty) => {
            combine_legal(graph, instruction)
        }
        _ => None,
    }
}

fn combine_legal(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let Instruction { op, ty, operands, .. } = instruction;
    match (op, &operands[..]) {
        (Op::Binary(Mul), &[x, y]) => arithmetic::cheaper_product(graph, x, y),
        (Op::Gather(..), _) if instruction.mask.is_none() => lanes::gather_by_loads(graph, instruction),
        (Op::Binary(Add), &[x, y]) => masks::fold_under_mask(graph, Add, x, y),
        (&Op::Binary(op @ (Or | Xor)), &[x, y])
            if !ty.is_boolean()
                && let Some(masked) = masks::fold_under_mask(graph, op, x, y) =>
        {
            Some(masked)
        }
        (Op::Fma, &[x, y, z]) => arithmetic::fuse_negation(graph, x, y, z),
        (Op::Insert, _) if ty.is_float() => lanes::load_first_lane(graph, instruction),
        (&Op::Binary(op @ (And | Or | Xor)), &[x, y]) => arithmetic::fuse_logic(graph, op, x, y),
        (&Op::Compare(predicate), &[x, y]) if ty.is_int() => masks::cheaper_comparison(graph, predicate, *ty, x, y),
        (Op::Select, &[mask, then, otherwise]) if graph.type_of(mask).is_int() => {
            masks::invert_select(graph, mask, then, otherwise)
        }
        _ => None,
    }
}

/// See [`InstructionSet::rewrite`](crate::legalize::InstructionSet::rewrite).
pub(super) fn rewrite(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let Instruction { op, ty, operands, .. } = instruction;
    let spans_blocks = |graph: &Legalizer, ty: Type| graph.storage_bits(ty) > 128;
    match (op, &operands[..]) {
        _ if instruction.length.is_some() || graph.site(instruction).widest().lanes.scalable => None,
        (Op::Binary(Mul), &[x, y]) if ty.bits() == 32 => Some(sse2::multiply(graph, x, y)),
        (Op::Binary(Mul), &[x, y]) => Some(arithmetic::multiply(graph, x, y)),
        (&Op::Binary(op @ (Shl | LShr | AShr)), &[x, y]) => Some(arithmetic::shift(graph, op, x, y)),
        (Op::Unary(UnaryOp::LeadingZeros), &[x]) => convert::leading_zeros(graph, x),
        (&Op::Unary(op), &[x]) if sse2::rounds(op) => Some(sse2::round(graph, op, x)),
        (Op::Unary(UnaryOp::CountOnes), &[x]) => arithmetic::count_ones(graph, x),
        (&Op::Compound(op), _) => rewrite_compound(graph, op, operands),
        (&Op::Cast(cast), &[x]) => convert::convert(graph, cast, x, *ty),
        (&Op::Compare(predicate), &[x, y]) => Some(masks::compare(graph, predicate, *ty, x, y)),
        (Op::AnyLane, &[mask]) => masks::query(graph, op, mask),
        (Op::Machine(MachineOp::MaskBits), &[mask]) => masks::partial_bits(graph, mask, *ty),
        (Op::FirstLanes, &[count]) if ty.is_int() => masks::first_lanes(graph, count, *ty),
        (Op::Shuffle(_), _) => graph.rearrange(instruction),
        (Op::Broadcast, &[x]) => Some(lanes::broadcast(graph, x, *ty)),
        (Op::Extract, &[x, lane]) if graph.as_constant(lane).is_none() => lanes::extract(graph, x, lane),
        (Op::Extract, &[x, lane]) if let Some(lane) = sse2::lane_within(graph, x, lane) => {
            Some(sse2::extract(graph, x, lane))
        }
        (Op::Insert, &[x, value, lane]) if let Some(lane) = sse2::lane_within(graph, x, lane) => {
            Some(sse2::insert(graph, x, value, lane))
        }
        (Op::BuildVector, _) if !graph.has(Features::SSE41) => sse2::build(graph, *ty, operands),
        (Op::Extract, &[x, _]) => graph.split_at(instruction, block_lanes(graph.type_of(x))),
        (Op::Insert | Op::BuildVector, _) if spans_blocks(graph, *ty) => graph.split_at(instruction, block_lanes(*ty)),
        (Op::Gather(..) | Op::LoadStrided(_), _) if instruction.mask.is_none() && spans_blocks(graph, *ty) => {
            graph.split_at(instruction, block_lanes(*ty))
        }
        (&Op::Scan(op), &[x]) => lanes::scan(graph, op, x),
        (Op::Reduce(Add), &[x]) if *ty == Type::I8 => lanes::sum_bytes(graph, x),
        (Op::Compress | Op::Expand, &[x, mask]) => lanes::compress(graph, op, x, mask),
        _ if op.access().is_some() => lanes::access(graph, instruction),
        _ => None,
    }
}

fn rewrite_compound(graph: &mut Legalizer, op: Compound, operands: &[Value]) -> Option<Value> {
    let bits = graph.type_of(operands[0]).bits();
    match (op, operands) {
        (Compound::WideSum(_) | Compound::Dot(..) | Compound::SumAbsDiff(_), _) => {
            dot::partial_reduction(graph, op, operands)
        }
        (Compound::MulHigh(sign), &[x, y]) if bits == 32 => arithmetic::multiply_high(graph, sign, x, y),
        (Compound::ByteSwap, &[x]) => arithmetic::permute_bytes(graph, x, |byte| 7 - byte),
        (Compound::FunnelLeft | Compound::FunnelRight, &[x, y, amount]) if x == y => {
            let bytes = (graph.as_constant(amount).filter(|amount| amount.is_multiple_of(8))? / 8 % 8) as u16;
            arithmetic::permute_bytes(graph, x, |byte| {
                if op == Compound::FunnelLeft { byte + 8 - bytes } else { byte + bytes }
            })
        }
        _ => None,
    }
}
