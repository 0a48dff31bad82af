//! Simplifies control flow: decided branches, empty blocks and straight lines.

use super::edit::{Flow, Replacements, absorb};
use crate::ir::*;

/// Turns branches that have one outcome into jumps, leads edges past empty blocks, and joins each block that has one
/// way in to the block that jumps there.
pub fn merge_blocks(function: &mut Function) {
    let mut flow = Flow::prune(function);
    let mut changed = false;
    // Successors first, so that a chain of empty blocks is passed in one step.
    for &block in &flow.post_order {
        let mut terminator = std::mem::replace(&mut function[block].terminator, Terminator::Unreachable);
        for edge in terminator.edges_mut() {
            if let Some(onward) = onward(&function[edge.target]) {
                *edge = onward.clone();
                changed = true;
            }
        }
        let decided = only_outcome(function, &terminator).cloned();
        changed |= decided.is_some();
        function[block].terminator = decided.map_or(terminator, Terminator::Jump);
    }
    if changed {
        flow = Flow::prune(function);
    }
    let mut replacements = Replacements::default();
    for &block in flow.post_order.iter().rev() {
        while let Terminator::Jump(edge) = &function[block].terminator
            && flow.incoming[edge.target.index()].len() == 1
        {
            absorb(function, block, &edge.clone(), &mut replacements);
        }
    }
    replacements.apply(function);
}

/// Where a block that does nothing else jumps.
fn onward(block: &BlockData) -> Option<&Edge> {
    let is_empty = block.parameters.is_empty() && block.instructions.is_empty() && block.hints == LoopHints::default();
    match &block.terminator {
        Terminator::Jump(edge) if is_empty => Some(edge),
        _ => None,
    }
}

fn only_outcome<'a>(function: &Function, terminator: &'a Terminator) -> Option<&'a Edge> {
    let (Terminator::Branch(value, _) | Terminator::Switch(value, ..)) = terminator else { return None };
    let edges = terminator.edges();
    match (&function[*value].op, terminator) {
        (Op::Const(bits), Terminator::Switch(_, cases, _)) => {
            edges.get(cases.iter().position(|case| case == bits).unwrap_or(cases.len()))
        }
        (Op::Const(bits), _) => edges.get(usize::from(*bits == 0)),
        _ => edges.first().filter(|&first| edges.iter().all(|edge| edge == first)),
    }
}
