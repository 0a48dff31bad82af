//! LICM: moves invariant operations out of loops.

use super::canonical::preheader;
use super::edit::{homes, is_speculatable};
use crate::ir::cfg::Cfg;
use crate::ir::*;

/// Moves each operation that is safe to run anywhere to the preheader of the outermost loop that defines none of its
/// inputs. Expects canonical loops, and keeps them so.
pub fn hoist_invariants(function: &mut Function, cfg: &Cfg) {
    let mut homes = homes(function);
    for &block in cfg.order.iter().filter(|&&block| cfg.innermost_loop(block).is_some()) {
        for value in std::mem::take(&mut function[block].instructions) {
            let mut home = block;
            if is_speculatable(function, value) {
                // The homes of the inputs all dominate this block, so one of them is below all the others.
                let inputs = function[value].inputs().filter_map(|input| homes[input.index()]);
                let deepest = inputs.max_by_key(|&input| cfg.position(input)).unwrap_or(Block::ENTRY);
                let around = std::iter::successors(cfg.innermost_loop(block), |&id| cfg.loops[id].parent);
                let left = around.take_while(|&id| !cfg.dominates(cfg.loops[id].header, deepest));
                home = left.last().map_or(block, |id| preheader(cfg, id));
            }
            function[home].instructions.push(value);
            homes[value.index()] = Some(home);
        }
    }
}
