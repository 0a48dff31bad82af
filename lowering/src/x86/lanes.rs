//! Lane traffic that x86 has no one instruction for.

use std::sync::{Arc, LazyLock};

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family, Features};

use super::FULL_AVX512;
use crate::legalize::{Legalizer, Parts, Picks};

/// The lanes of `ty` in 128 bits.
pub(super) fn block_lanes(ty: Type) -> u16 {
    (128 / ty.bits()) as u16
}

/// Integers go through the first lane of a vector, or straight from memory as floats.
pub(super) fn broadcast(graph: &mut Legalizer, x: Value, ty: Type) -> Value {
    if let Some((access, pointer)) =
        graph.as_fresh_load(x).filter(|_| ty.is_int() && ty.bits() >= 32 && graph.has(Features::AVX2))
    {
        let float = if ty.bits() == 32 { Type::F32 } else { Type::F64 };
        let loaded = graph.emit(Op::Load(access), float, &[pointer]);
        let spread = graph.broadcast(loaded, ty.lanes);
        return graph.reinterpret(spread, ty.element);
    }
    let first = graph.insert_each(ty.with_lanes(Lanes::fixed(block_lanes(ty).into())), &[x]);
    graph.pick_lanes(&[first], &Picks::from_elem(Some(0), ty.lanes.min.into()))
}

/// A float from memory starts a vector as an integer, since that form takes the load in.
pub(super) fn load_first_lane(graph: &mut Legalizer, insert: &Instruction) -> Option<Value> {
    let (ty, operands) = (insert.ty, &insert.operands);
    let starts_vector = graph.function[operands[0]].op == Op::Poison && graph.as_constant(operands[2]) == Some(0);
    let (access, pointer) = graph.as_fresh_load(operands[1]).filter(|_| starts_vector)?;
    let bits = graph.emit(Op::Load(access), Type::int(ty.bits()), &[pointer]);
    let integers = graph.insert_each(ty.with_bits(ty.bits()), &[bits]);
    Some(graph.reinterpret(integers, ty.element))
}

/// The lane at a variable place, by a permute whose first index is that place.
pub(super) fn extract(graph: &mut Legalizer, x: Value, lane: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let (integers, block) = (ty.with_bits(ty.bits()), Lanes::fixed(block_lanes(ty).into()));
    let table = graph.as_integers(x, ty.bits());
    let op =
        Op::Machine(if ty.bits() == 8 && ty.lanes == block { MachineOp::ShuffleBytes } else { MachineOp::Permute });
    graph.form(&Instruction::new(op.clone(), integers, &[table, table]))?;
    let lane = graph.resize(Sign::Unsigned, lane, ty.bits());
    let indices = graph.insert_each(integers.with_lanes(block), &[lane]);
    let indices = graph.widen(indices, ty.lanes.min);
    let picked = graph.emit(op, integers, &[table, indices]);
    let picked = graph.reinterpret(picked, ty.element);
    Some(graph.lane(picked, 0))
}

/// Takes a member out of a power-of-two stride in steps that the other members share.
pub(super) fn deinterleave(graph: &mut Legalizer, x: Value, factor: u8, member: u8, ty: Type) -> Option<Value> {
    let (block, run) = (block_lanes(ty), block_lanes(ty) / u16::from(factor));
    if !factor.is_power_of_two() || ty.lanes.min < block {
        return None;
    }
    let has_permute = graph.has(if ty.bits() < 32 { Features::AVX512VBMI } else { Features::AVX512F });
    if ty.bits() < 32 && run > 1 && !has_permute && graph.has(Features::SSSE3) {
        let sorted = |lane: u16| Some(lane - lane % block + lane % run * u16::from(factor) + lane % block / run);
        let grouped = graph.pick_lanes(&[x], &(0..graph.type_of(x).lanes.min).map(sorted).collect::<Picks>());
        let runs = graph.as_integers(grouped, ty.bits() * u32::from(run));
        let picked = graph.emit(
            Op::Deinterleave { factor, member },
            graph.type_of(runs).with_lanes(ty.lanes.over(run.into())),
            &[runs],
        );
        return Some(graph.reinterpret(picked, ty.element));
    }
    (factor > 2).then(|| {
        let half = graph.emit(
            Op::Deinterleave { factor: 2, member: member % 2 },
            ty.with_lanes(ty.lanes.times((factor / 2).into())),
            &[x],
        );
        graph.emit(Op::Deinterleave { factor: factor / 2, member: member / 2 }, ty, &[half])
    })
}

/// Scans each block, where shifts are cheap, and then carries the totals across.
pub(super) fn scan(graph: &mut Legalizer, op: BinaryOp, x: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let (count, block) = (ty.lanes.min, block_lanes(ty));
    if count <= block || (ty.bits() >= 32 && graph.mask_type(ty).is_int()) {
        return None;
    }
    let (within, neutral) = (graph.scan_by_doubling(op, x, block)?, graph.constant(ty, op.identity(ty)?));
    Some((block.ilog2()..count.ilog2()).map(|power| 1 << power).fold(within, |scanned, span: u16| {
        let last_before = |lane: u16| Some(if lane / span % 2 == 1 { lane - lane % span - 1 } else { count + lane });
        let carries = graph.pick_lanes(&[scanned, neutral], &(0..count).map(last_before).collect::<Picks>());
        graph.binary(op, scanned, carries)
    }))
}

/// The sum of the bytes of a register.
pub(super) fn sum_bytes(graph: &mut Legalizer, x: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let zeros = graph.constant(ty, 0);
    let totals = graph.try_form(
        Op::Machine(MachineOp::SumByteDifferences),
        Type::I64.with_lanes(ty.lanes.over(8)),
        &[x, zeros],
    )?;
    let total = graph.emit(Op::Reduce(Add), Type::I64, &[totals]);
    Some(graph.resize(Sign::Unsigned, total, 8))
}

/// For each mask of eight lanes, the lane that each lane comes from, as bytes.
fn permutation_table(name: &str, row: fn(u8) -> Vec<u8>) -> Arc<Symbol> {
    let contents: Vec<u8> = (0..=u8::MAX).flat_map(|mask| row(mask).into_iter().chain([0; 8]).take(8)).collect();
    Arc::new(Symbol {
        name: name.to_owned(),
        object: Object::Unknown,
        size: contents.len() as u64,
        contents: Some(contents),
    })
}

static COMPRESSIONS: LazyLock<Arc<Symbol>> = LazyLock::new(|| {
    permutation_table("vplan.x86.compress", |mask| (0..8).filter(|lane| mask >> lane & 1 == 1).collect())
});

static EXPANSIONS: LazyLock<Arc<Symbol>> = LazyLock::new(|| {
    permutation_table("vplan.x86.expand", |mask| {
        (0..8).map(|lane| (mask & ((1 << lane) - 1)).count_ones() as u8).collect()
    })
});

/// `Compress` or `Expand` in 32-bit lanes, by instruction or by table.
pub(super) fn compress(graph: &mut Legalizer, op: &Op, x: Value, mask: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    if ty.bits() < 32 {
        let wide = graph.resize(Sign::Unsigned, x, 32);
        let moved =
            graph.fits(graph.type_of(wide)).then(|| graph.emit(op.clone(), graph.type_of(wide), &[wide, mask]))?;
        return Some(graph.resize(Sign::Unsigned, moved, ty.bits()));
    }
    let table_type = Type::I32.with_lanes(Lanes::fixed(8));
    if !graph.has(Features::AVX2) || !graph.fits(table_type) {
        return None;
    }
    let lanes = graph.mask_to_integers(mask);
    let (lanes, words) = (graph.as_integers(lanes, 32), graph.as_integers(x, 32));
    let word_mask = graph.integers_to_mask(lanes);
    let bits = graph.mask_bits(word_mask)?;
    let row = graph.resize(Sign::Unsigned, bits, 64);
    let distance = graph.binary_constant(Shl, row, 3);
    let table = if *op == Op::Compress { &COMPRESSIONS } else { &EXPANSIONS };
    let table = graph.emit(Op::Symbol(Arc::clone(table)), Type::PTR, &[]);
    let pointer = graph.offset(table, distance);
    let indices = graph.emit(Op::Load(Access::aligned(1)), table_type.with_bits(8), &[pointer]);
    let (indices, whole) = (graph.resize(Sign::Unsigned, indices, 32), graph.widen(words, 8));
    let moved = graph.machine(MachineOp::Permute, table_type, &[whole, indices]);
    let moved = graph.slice(moved, 0, graph.type_of(words).lanes.min);
    Some(graph.reinterpret(moved, ty.element))
}

/// A gather or scatter whose vector of pointers needs no indices, or whose extended indices can stay narrow.
pub(super) fn plain_indices(graph: &mut Legalizer, instruction: &Instruction, scale: u8) -> Option<Value> {
    let (mut access, base, indices) = (instruction.clone(), instruction.operands[0], instruction.operands[1]);
    if !graph.type_of(base).is_vector() {
        let (sign, narrow) = graph
            .as_extend(indices)
            .filter(|_| graph.type_of(indices).bits() == 64 && graph.range(indices).fits(Sign::Signed, 32))?;
        access.operands[1] = graph.resize(sign, narrow, 32);
        return Some(graph.legalize(access));
    }
    if graph.as_constant(indices) == Some(0) {
        return None;
    }
    let indices = graph.resize(Sign::Signed, indices, 64);
    let distances = graph.binary_constant(Mul, indices, scale.into());
    access.operands[0] = graph.offset(base, distances);
    access.operands[1] = graph.constant(graph.type_of(indices), 0);
    Some(graph.legalize(access))
}

/// An unmasked gather as loads and inserts, if they take fewer issue slots than the instruction.
pub(super) fn gather_by_loads(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let (ty, widest) = (instruction.ty, graph.site(instruction).widest());
    let timing = graph.target.pipeline().timing(graph.target.class(Family::Gather, widest))?;
    let lanes = if ty.lanes.min > block_lanes(ty) { block_lanes(ty) } else { 1 };
    (timing.slots > f32::from(3 * ty.lanes.min)).then(|| graph.split_at(instruction, lanes))?
}

/// An access that has no form at its size.
pub(super) fn access(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let (data, operands) = (graph.accessed_type(instruction), &instruction.operands);
    match (&instruction.op, instruction.mask) {
        (Op::Load(_), None) => {
            let pair = graph.emit(instruction.op.clone(), Type::I16, operands);
            Some(graph.emit(Op::Cast(CastOp::Bitcast), data, &[pair]))
        }
        (Op::Store(_), None) => {
            let pair = graph.emit(Op::Cast(CastOp::Bitcast), Type::I16, &[operands[1]]);
            Some(graph.emit(instruction.op.clone(), Type::VOID, &[operands[0], pair]))
        }
        (Op::LoadStrided(_) | Op::StoreStrided(_), _) | (_, None) => None,
        (op, Some(mask)) => {
            let needs_zmm = matches!(op, Op::Scatter(..)) && !graph.has(FULL_AVX512);
            let lanes = (if needs_zmm { 512 } else { 128 } / graph.site(instruction).widest().bits()) as u16;
            (lanes > data.lanes.min).then(|| widen_access(graph, instruction, mask, lanes))
        }
    }
}

/// The same access with more lanes, which are off.
fn widen_access(graph: &mut Legalizer, instruction: &Instruction, mask: Value, lanes: u16) -> Value {
    let (mut wide, own) = (instruction.clone(), graph.type_of(mask).lanes.min);
    let widen =
        |&operand: &Value| if graph.type_of(operand).is_vector() { graph.widen(operand, lanes) } else { operand };
    wide.operands = instruction.operands.iter().map(widen).collect::<Parts>()[..].into();
    let padded = graph.widen(mask, lanes);
    let present = graph.constant_lanes(graph.type_of(padded), |lane| (lane < own.into()).into());
    wide.mask = Some(graph.binary(And, padded, present));
    if wide.ty == Type::VOID {
        return graph.legalize(wide);
    }
    wide.ty.lanes.min = lanes;
    let loaded = graph.legalize(wide);
    graph.slice(loaded, 0, own)
}
