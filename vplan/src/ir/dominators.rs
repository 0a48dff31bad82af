//! Immediate dominators, by the method of Lengauer and Tarjan.
//!
//! The iterative method that petgraph offers takes quadratic time on a deep nest, and on a long chain of tests that
//! all lead to one block. Here nodes go by their numbers in a depth-first walk from node 0.

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;

const NONE: usize = usize::MAX;

#[derive(Clone, Copy)]
struct Visit {
    node: NodeIndex,
    parent: usize,
    /// The earliest node with a path here through later nodes only.
    semidominator: usize,
    dominator: usize,
    /// A shortcut towards the root, once this node is done, and the node on that way with the earliest semidominator.
    ancestor: usize,
    best: usize,
    /// The list of the nodes that this one semidominates: its head here, and its links in those nodes.
    first_waiting: usize,
    next_waiting: usize,
}

/// A row per node. The first node and those that it does not reach have none.
pub(super) fn immediate_dominators(graph: &DiGraph<(), ()>) -> Vec<Option<NodeIndex>> {
    let (mut visits, numbers) = walk(graph);
    let mut path = Vec::with_capacity(visits.len());
    for number in (1..visits.len()).rev() {
        let Visit { node, parent, .. } = visits[number];
        for from in
            graph.neighbors_directed(node, Incoming).map(|from| numbers[from.index()]).filter(|&from| from != NONE)
        {
            let best = best_above(&mut visits, from, &mut path);
            visits[number].semidominator = visits[number].semidominator.min(visits[best].semidominator);
        }
        let semidominator = visits[number].semidominator;
        visits[number].next_waiting = std::mem::replace(&mut visits[semidominator].first_waiting, number);
        visits[number].ancestor = parent;
        let mut waiting = std::mem::replace(&mut visits[parent].first_waiting, NONE);
        while waiting != NONE {
            let best = best_above(&mut visits, waiting, &mut path);
            visits[waiting].dominator = if visits[best].semidominator < parent { best } else { parent };
            waiting = visits[waiting].next_waiting;
        }
    }
    let mut dominators = vec![None; graph.node_count()];
    for number in 1..visits.len() {
        // One that is not the semidominator stands for its own dominator.
        if visits[number].dominator != visits[number].semidominator {
            visits[number].dominator = visits[visits[number].dominator].dominator;
        }
        dominators[visits[number].node.index()] = Some(visits[visits[number].dominator].node);
    }
    dominators
}

/// The reachable nodes in depth-first order, and the place of each node in it.
fn walk(graph: &DiGraph<(), ()>) -> (Vec<Visit>, Vec<usize>) {
    let (mut visits, mut numbers) = (Vec::with_capacity(graph.node_count()), vec![NONE; graph.node_count()]);
    let mut pending = SmallVec::<[_; 16]>::from_slice(&[(NodeIndex::new(0), NONE)]);
    while let Some((node, parent)) = pending.pop() {
        if numbers[node.index()] == NONE {
            let number = visits.len();
            numbers[node.index()] = number;
            let [dominator, ancestor, first_waiting, next_waiting] = [NONE; 4];
            visits.push(Visit {
                node,
                parent,
                semidominator: number,
                dominator,
                ancestor,
                best: number,
                first_waiting,
                next_waiting,
            });
            pending.extend(graph.neighbors(node).map(|to| (to, number)));
        }
    }
    (visits, numbers)
}

/// Of `start` and its ancestors that are done, the one with the earliest semidominator. Shortens their shortcuts.
fn best_above(visits: &mut [Visit], start: usize, path: &mut Vec<usize>) -> usize {
    let mut number = start;
    while visits.get(visits[number].ancestor).is_some_and(|ancestor| ancestor.ancestor != NONE) {
        path.push(number);
        number = visits[number].ancestor;
    }
    while let Some(number) = path.pop() {
        let above = visits[visits[number].ancestor];
        if visits[above.best].semidominator < visits[visits[number].best].semidominator {
            visits[number].best = above.best;
        }
        visits[number].ancestor = above.ancestor;
    }
    visits[start].best
}

#[cfg(test)]
mod tests {
    use petgraph::algo::dominators::simple_fast;

    use super::*;

    #[test]
    fn they_are_those_of_the_iterative_method() {
        let mut state = 1u32;
        let mut below = |bound: u32| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 8) % bound
        };
        for size in (0..2000).map(|round| 1 + round % 30) {
            let graph = DiGraph::<(), ()>::from_edges((0..2 * size).map(|_| (below(size), below(size))));
            let expected = simple_fast(&graph, NodeIndex::new(0));
            let expected: Vec<_> = graph.node_indices().map(|node| expected.immediate_dominator(node)).collect();
            assert_eq!(immediate_dominators(&graph), expected, "{graph:?}");
        }
    }
}
