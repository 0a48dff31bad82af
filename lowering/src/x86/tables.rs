//! Looks entries up in a table that is held in registers.
//!
//! Wide entries go through a permute of words, and others through a shuffle of bytes within each 128 bits. A table that
//! one instruction cannot reach is cut into pieces, and the index chooses among their answers.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Features;

use crate::legalize::{Legalizer, Parts};

pub(super) fn look_up(graph: &mut Legalizer, table: Value, indices: Value, ty: Type) -> Option<Value> {
    let table_bits = graph.storage_bits(graph.type_of(table));
    let by_words = ty.bits() >= 32 && graph.has(Features::AVX2) && graph.fits(Type::I32.with_lanes(Lanes::fixed(8)));
    graph.has(Features::SSSE3).then_some(())?;
    let (unit, fewest) = if by_words { (32, 8) } else { (8, 16) };
    let indices = graph.binary_constant(And, indices, u64::from(table_bits / ty.bits()) - 1);
    let (units, table) = (in_units(graph, indices, unit), graph.as_integers(table, unit));
    let mut look_up_part = |part: Value| {
        let lanes = graph.type_of(part).lanes.min;
        let wide = graph.widen(part, lanes.max(fewest));
        let found = look_up_units(graph, table, wide, by_words);
        graph.slice(found, 0, lanes)
    };
    let parts: Parts = units.into_iter().map(&mut look_up_part).collect();
    let whole = graph.concat(&parts);
    Some(graph.reinterpret(whole, ty.element))
}

/// For each index, those of the units of `bits` that its entry consists of; in parts that fit a register.
fn in_units(graph: &mut Legalizer, indices: Value, bits: u32) -> Parts {
    let count = graph.type_of(indices).bits() / bits;
    let mut spread = graph.binary_constant(Shl, indices, count.ilog2().into());
    for doubling in 0..count.ilog2() {
        let raised = graph.binary_constant(Shl, spread, (bits << doubling).into());
        spread = graph.binary(Or, spread, raised);
    }
    let numbered = graph.binary_constant(Or, spread, (0..count).map(|unit| u64::from(unit) << (unit * bits)).sum());
    let units = graph.as_integers(numbered, bits);
    graph.parts(units)
}

fn look_up_units(graph: &mut Legalizer, table: Value, indices: Value, by_words: bool) -> Value {
    let (ty, entries) = (graph.type_of(indices), graph.type_of(table).lanes.min);
    let (op, reach) = if by_words { (MachineOp::Permute, ty.lanes.min) } else { (MachineOp::ShuffleBytes, 16) };
    let answer = |graph: &mut Legalizer, first: u16| {
        let piece = graph.slice(table, first, reach.min(entries));
        let piece = graph.widen(piece, reach);
        let repeated = graph.concat(&Parts::from_elem(piece, usize::from(ty.lanes.min / reach)));
        graph.machine(op, ty, &[repeated, indices])
    };
    let lowest = answer(graph, 0);
    (reach..entries).step_by(reach.into()).fold(lowest, |lower, first| {
        let (own, is_reached) =
            (answer(graph, first), graph.compare_constant(Predicate::SGT, indices, u64::from(first) - 1));
        graph.select(is_reached, own, lower)
    })
}
