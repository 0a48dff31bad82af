//! Puts natural loops in the form that the planner reads.

use itertools::Itertools;

use super::edit::{EdgeId, Flow, edge, edge_mut};
use super::lcssa::close_loops;
use crate::ir::cfg::{Cfg, Loop};
use crate::ir::*;

/// Gives each loop one way in, from a preheader that only jumps to its header; one edge back, from a latch that
/// is in no inner loop; and LCSSA, in which a value of the loop is used outside it only as an argument of an edge
/// that leaves it.
///
/// Existing values, blocks and hints keep their ids, and headers keep their parameters. Returns the new shape.
pub fn canonicalize_loops(function: &mut Function) -> Cfg {
    let mut cfg = Cfg::of(function);
    if cfg.loops.is_empty() {
        return cfg;
    }
    let (mut flow, blocks) = (Flow::prune(function), function.blocks.len());
    for (id, &Loop { header, .. }) in cfg.loops.iter().enumerate() {
        let (back, entering): (Vec<EdgeId>, Vec<EdgeId>) =
            flow.incoming[header.index()].iter().partition(|&&(from, _)| cfg.dominates(header, from));
        if !matches!(entering[..], [(from, _)] if matches!(function[from].terminator, Terminator::Jump(_))) {
            funnel(function, header, &entering);
        }
        if !matches!(back[..], [(from, _)] if cfg.innermost_loop(from) == Some(id)) {
            funnel(function, header, &back);
        }
    }
    if function.blocks.len() > blocks {
        (cfg, flow) = (Cfg::of(function), Flow::prune(function));
    }
    close_loops(function, &cfg, &flow);
    cfg
}

/// Leads `edges` to `header` through one new block, which takes the arguments on which they differ.
fn funnel(function: &mut Function, header: Block, edges: &[EdgeId]) {
    let block = function.add_block();
    let (mut differing, mut passed) = (Vec::new(), Vec::new());
    for place in 0..function[header].parameters.len() {
        let common = edges.iter().map(|&id| edge(function, id).arguments[place]).all_equal_value().ok();
        passed.push(common.unwrap_or_else(|| {
            differing.push(place);
            function.add_block_parameter(block, function[function[header].parameters[place]].ty)
        }));
    }
    for &id in edges {
        let edge = edge_mut(function, id);
        *edge = Edge::new(block, differing.iter().map(|&place| edge.arguments[place]).collect_vec());
    }
    function[block].terminator = Terminator::Jump(Edge::new(header, passed));
}

/// The preheader of a canonical loop.
pub(super) fn preheader(cfg: &Cfg, id: usize) -> Block {
    cfg.immediate_dominator(cfg.loops[id].header).expect("nothing jumps to the entry, so it heads no loop")
}
