//! What Neon does in several steps.

use std::sync::Arc;

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use crate::legalize::Legalizer;
use crate::risc::lanes;

/// Neon resizes lanes by one step at a time, and taking the steps before splitting lets the parts share them.
pub(super) fn combine(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let has_doubles = graph.function.pointer_bits == 64;
    let (ty, &x) = (instruction.ty, instruction.operands.first()?);
    match (&instruction.op, &instruction.operands[..]) {
        (&Op::Binary(op), &[x, y]) if op.divides() && has_doubles && graph.as_constant(y).is_none() => {
            graph.divide_as_floats(op, x, y)
        }
        (Op::Cast(_), _) if !has_doubles && (ty.is_float() || graph.type_of(x).is_float()) => {
            let is_single = ty.bits().max(graph.type_of(x).bits()) == 32;
            is_single.then(|| lanes::convert_at_one_width(graph, instruction))?
        }
        _ => lanes::resize_in_steps(graph, instruction).or_else(|| lanes::convert_at_one_width(graph, instruction)),
    }
}

pub(super) fn rewrite(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let Instruction { op, ty, operands, .. } = instruction;
    match (op, &operands[..]) {
        (Op::AnyLane | Op::FirstLane | Op::LastLane | Op::CountLanes, &[mask]) => Some(search_mask(graph, op, mask)),
        (Op::Compress | Op::Expand, &[x, mask]) => move_by_table(graph, op, x, mask),
        // Lane by lane, the outcomes would have no width, and users count on the one that suits the operands.
        (Op::Compare(_), &[x, _]) => {
            let outcomes = graph.split_at(instruction, 1)?;
            Some(graph.mask_for(outcomes, graph.type_of(x)))
        }
        // One scalar instruction for each lane beats four scalar products.
        (Op::Compound(Compound::MulHigh(_)), _) if ty.bits() == 64 => graph.split_at(instruction, 1),
        _ => None,
    }
}

/// Answers a question about a mask from a 64-bit word in which each lane has an equal share of the bits.
fn search_mask(graph: &mut Legalizer, op: &Op, mask: Value) -> Value {
    let lanes = graph.type_of(mask).lanes;
    let share = 64 / u32::from(lanes.min);
    let filled = graph.resize(Sign::Signed, mask, 2 * share);
    let word = if lanes.min == 16 {
        let pairs = graph.as_integers(filled, 16);
        let middles = graph.binary_constant(LShr, pairs, 4);
        graph.resize(Sign::Unsigned, middles, 8)
    } else {
        // LLVM sees through a plain truncation, and then collects the lanes' bits one by one.
        lanes::convert(graph, Compound::TruncSat(Sign::Signed), filled, Scalar::Int(share as u8))
    };
    let word = graph.emit(Op::Cast(CastOp::Bitcast), Type::I64, &[word]);
    let bits = match op {
        Op::AnyLane => return graph.compare_constant(Predicate::NE, word, 0),
        Op::FirstLane => graph.unary(UnaryOp::TrailingZeros, word),
        Op::CountLanes => graph.unary(UnaryOp::CountOnes, word),
        _ => {
            let above = graph.unary(UnaryOp::LeadingZeros, word);
            graph.binary_constant(Xor, above, 63)
        }
    };
    let bits = graph.resize(Sign::Unsigned, bits, graph.index_type().bits());
    graph.binary_constant(LShr, bits, share.ilog2().into())
}

/// Compresses or expands at most eight lanes, by a table that has the order of the bytes for each mask.
fn move_by_table(graph: &mut Legalizer, op: &Op, x: Value, mask: Value) -> Option<Value> {
    let ty = Some(graph.type_of(x)).filter(|ty| ty.lanes.min <= 8)?;
    let bytes = Type::I8.with_lanes(Lanes::fixed(16));
    let table = graph.function.floating(Op::Symbol(byte_orders(op, ty)), Type::PTR);
    let row = graph.mask_bits(mask)?;
    let row = graph.resize(Sign::Unsigned, row, graph.index_type().bits());
    let distance = graph.binary_constant(Shl, row, 4);
    let address = graph.offset(table, distance);
    let order = graph.emit(Op::Load(Access::aligned(1)), bytes, &[address]);
    let whole = graph.widen(x, (128 / ty.bits()) as u16);
    let whole = graph.as_integers(whole, 8);
    let moved = graph.emit(RiscOp::LookUp.into(), bytes, &[whole, order]);
    let moved = graph.reinterpret(moved, ty.element);
    Some(graph.slice(moved, 0, ty.lanes.min))
}

fn byte_orders(op: &Op, ty: Type) -> Arc<Symbol> {
    let (lanes, size, compresses) = (usize::from(ty.lanes.min), ty.bits() as usize / 8, *op == Op::Compress);
    let mut contents = vec![0; 16 << lanes];
    for (mask, row) in contents.chunks_mut(16).enumerate() {
        for (packed, spread) in (0..lanes).filter(|lane| mask >> lane & 1 == 1).enumerate() {
            let (from, to) = if compresses { (spread, packed) } else { (packed, spread) };
            (0..size).for_each(|byte| row[to * size + byte] = (from * size + byte) as u8);
        }
    }
    let name = format!("vplan.neon.{}.{lanes}x{}", if compresses { "compress" } else { "expand" }, ty.bits());
    Arc::new(Symbol { name, object: Object::Unknown, size: contents.len() as u64, contents: Some(contents) })
}
