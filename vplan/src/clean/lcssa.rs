//! LCSSA: what a loop computes leaves it only as the arguments of edges.
//!
//! An *exit* of a loop is here any block outside it whose immediate dominator is inside. Each use outside the loop is
//! dominated by exactly one exit, and reads a new parameter of that exit instead.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::edit::{Flow, edge_mut, homes};
use crate::ir::cfg::Cfg;
use crate::ir::*;

/// Expects loops that have preheaders, so that no exit is a header.
pub(super) fn close_loops(function: &mut Function, cfg: &Cfg, flow: &Flow) {
    let mut closer = Closer {
        homes: homes(function),
        function,
        cfg,
        exits: exits(cfg),
        copies: FxHashMap::default(),
        unfed: VecDeque::new(),
    };
    let mut inputs = Vec::new();
    for &block in &cfg.order {
        for place in 0..closer.function[block].instructions.len() {
            let value = closer.function[block].instructions[place];
            inputs.extend(closer.function[value].inputs());
            inputs.iter_mut().for_each(|input| *input = closer.seen_from(block, *input));
            closer.function[value].inputs_mut().zip(inputs.drain(..)).for_each(|(input, seen)| *input = seen);
        }
        inputs.extend(closer.function[block].terminator.inputs());
        inputs.iter_mut().for_each(|input| *input = closer.seen_from(block, *input));
        closer.function[block].terminator.inputs_mut().zip(inputs.drain(..)).for_each(|(input, seen)| *input = seen);
    }
    // First in, first out, so that arguments are added in the order of their parameters.
    while let Some((value, exit)) = closer.unfed.pop_front() {
        for &id in &flow.incoming[exit.index()] {
            let argument = closer.seen_from(id.0, value);
            edge_mut(closer.function, id).arguments.push(argument);
        }
    }
}

/// A row per loop.
fn exits(cfg: &Cfg) -> Vec<Vec<Block>> {
    let mut exits = vec![Vec::new(); cfg.loops.len()];
    for &block in &cfg.order {
        let above = cfg.immediate_dominator(block).and_then(|dominator| cfg.innermost_loop(dominator));
        let around = std::iter::successors(above, |&id| cfg.loops[id].parent);
        around.take_while(|&id| !cfg.contains(id, block)).for_each(|id| exits[id].push(block));
    }
    exits
}

struct Closer<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    homes: Vec<Option<Block>>,
    exits: Vec<Vec<Block>>,
    /// The parameter that carries a value through a exit.
    copies: FxHashMap<(Value, Block), Value>,
    /// The copies whose edges do not pass anything yet.
    unfed: VecDeque<(Value, Block)>,
}

impl Closer<'_> {
    /// The name that `value` has in `block`, past the exits of all the loops that lie between.
    fn seen_from(&mut self, block: Block, mut value: Value) -> Value {
        // No edge can carry a tuple; front ends read its fields beside the call.
        while let Some(id) = self.homes[value.index()].and_then(|home| self.cfg.innermost_loop(home))
            && !self.cfg.contains(id, block)
            && self.function[value].ty != Type::TUPLE
            && let Some(exit) = self.exit(id, block)
        {
            value = *self.copies.entry((value, exit)).or_insert_with(|| {
                let copy = self.function.add_block_parameter(exit, self.function[value].ty);
                self.function[copy].origin = self.function[value].origin;
                self.homes.push(Some(exit));
                self.unfed.push_back((value, exit));
                copy
            });
        }
        value
    }

    /// Exits are in reverse post-order, and the last one before `block` is nearly always the one that dominates it.
    fn exit(&self, id: usize, block: Block) -> Option<Block> {
        let before = self.exits[id].partition_point(|&exit| self.cfg.position(exit) <= self.cfg.position(block));
        self.exits[id][..before].iter().copied().rfind(|&exit| self.cfg.dominates(exit, block))
    }
}
