//! Keeps in the frame the values that live through very many blocks, in a function that has very many of them.
//!
//! Allocating registers takes time for each value in each block that it lives through, and these would be spilled anyway.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::clean::homes;
use crate::ir::cfg::Cfg;
use crate::ir::*;

/// The blocks between a definition and a use that make it a far one.
const FAR: u32 = 128;

/// How many values with far uses stay as they are: those that have the most.
const KEPT: usize = 16;

/// Stores each such value after its definition, and loads it in each far block that uses it.
pub fn park_far_values(function: &mut Function) {
    if function.blocks.len() < 2 * FAR as usize {
        return;
    }
    let (cfg, homes) = (Cfg::of(function), homes(function));
    let far_uses = far_uses(function, &cfg, &homes);
    let by_need = far_uses.iter().sorted_by_key(|(value, blocks)| (std::cmp::Reverse(blocks.len()), **value));
    let parked = by_need.skip(KEPT).collect_vec();
    if parked.is_empty() {
        return;
    }
    let frame = function.add_value(Instruction::new(Op::StackSlot(8 * parked.len() as u32), Type::PTR, &[]));
    let (mut offsets, mut loaded) = (FxHashMap::default(), FxHashMap::<Block, Vec<Value>>::default());
    for (offset, (&value, blocks)) in (0..).step_by(8).zip(parked) {
        offsets.insert(value, offset);
        blocks.iter().for_each(|&block| loaded.entry(block).or_default().push(value));
    }
    for &block in &cfg.order {
        rewrite(&mut Cursor::new(function, block), frame, &offsets, loaded.get(&block).map_or(&[], Vec::as_slice));
    }
}

/// For each scalar, the blocks that use it so that it lives through many.
fn far_uses(function: &Function, cfg: &Cfg, homes: &[Option<Block>]) -> FxHashMap<Value, Vec<Block>> {
    let mut sizes = Vec::with_capacity(cfg.loops.len());
    for shape in &cfg.loops {
        sizes.push(shape.own_blocks.len() as u32 + shape.children.iter().map(|&inner| sizes[inner]).sum::<u32>());
    }
    let mut uses = FxHashMap::<Value, Vec<Block>>::default();
    for &block in &cfg.order {
        let data = &function[block];
        for input in
            data.instructions.iter().flat_map(|&value| function[value].inputs()).chain(data.terminator.inputs())
        {
            let Instruction { op, ty, .. } = &function[input];
            let Some(home) =
                homes[input.index()].filter(|_| ty.fills_lanes() && !ty.is_vector() && !matches!(op, Op::StackSlot(_)))
            else {
                continue;
            };
            let distance =
                cfg.position(block).zip(cfg.position(home)).map_or(0, |(used, defined)| used.abs_diff(defined));
            let around = std::iter::successors(cfg.innermost_loop(block), |&id| cfg.loops[id].parent);
            if distance > FAR || around.take_while(|&id| !cfg.contains(id, home)).any(|id| sizes[id] > FAR) {
                let blocks = uses.entry(input).or_default();
                blocks.extend((blocks.last() != Some(&block)).then_some(block));
            }
        }
    }
    uses
}

fn rewrite(cursor: &mut Cursor, frame: Value, offsets: &FxHashMap<Value, u64>, loaded: &[Value]) {
    let (block, access) = (cursor.block, Access::aligned(8));
    let instructions = std::mem::take(&mut cursor.function[block].instructions);
    cursor.function[block].instructions.extend((block == Block::ENTRY).then_some(frame));
    let address = |cursor: &mut Cursor, value: Value| {
        let offset = cursor.index(*offsets.get(&value)?);
        Some(cursor.offset(frame, offset))
    };
    let store = |cursor: &mut Cursor, value: Value| {
        address(cursor, value).map(|at| cursor.emit(Op::Store(access), Type::VOID, &[at, value]))
    };
    cursor.function[block].parameters.clone().into_iter().for_each(|parameter| _ = store(cursor, parameter));
    let loaded: rustc_hash::FxHashSet<Value> = loaded.iter().copied().collect();
    let seen = |cursor: &mut Cursor, input: Value| {
        let at = loaded.contains(&input).then(|| address(cursor, input)).flatten();
        at.map_or(input, |at| cursor.emit(Op::Load(access), cursor.type_of(input), &[at]))
    };
    for value in instructions {
        let mut instruction = cursor.function[value].clone();
        instruction.inputs_mut().for_each(|input| *input = seen(cursor, *input));
        cursor.function[value] = instruction;
        cursor.function[block].instructions.push(value);
        store(cursor, value);
    }
    let mut terminator = cursor.function[block].terminator.clone();
    terminator.inputs_mut().for_each(|input| *input = seen(cursor, *input));
    cursor.function[block].terminator = terminator;
}
