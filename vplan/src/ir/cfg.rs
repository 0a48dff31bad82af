//! The shape of a function's control flow: order, dominators and natural loops.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use smallvec::SmallVec;

use super::dominators::immediate_dominators;
use super::{Block, Function};

/// A natural loop.
#[derive(Clone, Debug)]
pub struct Loop {
    /// The block that every iteration starts in.
    pub header: Block,
    /// The blocks that jump back to it.
    pub latches: SmallVec<[Block; 2]>,
    /// Its blocks, those of inner loops aside, in reverse post-order.
    pub own_blocks: Vec<Block>,
    /// The loop around it, as a place in [`Cfg::loops`].
    pub parent: Option<usize>,
    /// The loops directly within it.
    pub children: Vec<usize>,
}

/// Facts about the reachable blocks of a graph whose entry is [`Block::ENTRY`].
#[derive(Clone, Debug)]
pub struct Cfg {
    /// The reachable blocks in reverse post-order.
    pub order: Vec<Block>,
    /// The natural loops, each before the one around it.
    pub loops: Vec<Loop>,
    nodes: Vec<Node>,
    /// A row per loop: the numbers, in a pre-order walk of the tree of loops, of it and those within it.
    nested: SmallVec<[std::ops::Range<u32>; 4]>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    predecessors: SmallVec<[Block; 2]>,
    position: Option<u32>,
    dominator: Option<Block>,
    /// The numbers, in a pre-order walk of the dominator tree, of this block and those it dominates.
    dominated: std::ops::Range<u32>,
    innermost: Option<usize>,
}

impl Cfg {
    /// Analyses `function`.
    pub fn of(function: &Function) -> Self {
        let edges = |block: Block| function[block].terminator.edges().iter().map(move |edge| (block, edge.target));
        Self::from_edges(function.blocks.len(), function.block_ids().flat_map(edges))
    }

    /// Analyses any graph of `count` blocks.
    pub fn from_edges(count: usize, edges: impl IntoIterator<Item = (Block, Block)>) -> Self {
        let mut graph = DiGraph::<(), ()>::with_capacity(count, 2 * count);
        (0..count).for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(edges.into_iter().map(|(from, to)| (from.0, to.0)));
        let (entry, block) = (NodeIndex::new(0), |node: NodeIndex| Block(node.index() as u32));
        let (mut order, mut walk) = (Vec::with_capacity(count), DfsPostOrder::empty(&graph));
        walk.stack.reserve(count);
        walk.move_to(entry);
        order.extend(walk.iter(&graph).map(block));
        order.reverse();

        let dominators = immediate_dominators(&graph);
        let mut nodes = vec![Node::default(); count];
        for (position, &from) in order.iter().enumerate() {
            nodes[from.index()].position = Some(position as u32);
            nodes[from.index()].dominator = dominators[from.index()].map(block);
            graph.neighbors(from.0.into()).for_each(|to| nodes[to.index()].predecessors.push(from));
        }
        let mut cfg = Self { order, loops: Vec::new(), nodes, nested: SmallVec::new() };
        cfg.number_dominator_tree();
        cfg.find_loops();
        cfg.number_loops();
        cfg
    }

    /// The reachable blocks with an edge to `block`, once per edge.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block.index()].predecessors
    }

    /// The place of `block` in [`Cfg::order`], if it is reachable.
    pub fn position(&self, block: Block) -> Option<u32> {
        self.nodes[block.index()].position
    }

    /// The nearest other block that every path to `block` goes through.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block.index()].dominator
    }

    /// Whether every path to the reachable block `later` goes through `earlier`.
    pub fn dominates(&self, earlier: Block, later: Block) -> bool {
        self.nodes[earlier.index()].dominated.contains(&self.nodes[later.index()].dominated.start)
    }

    /// The innermost loop that holds `block`.
    pub fn innermost_loop(&self, block: Block) -> Option<usize> {
        self.nodes[block.index()].innermost
    }

    /// Whether `block` is in the loop or in one within it.
    pub fn contains(&self, outer: usize, block: Block) -> bool {
        self.innermost_loop(block).is_some_and(|inner| self.nested[outer].contains(&self.nested[inner].start))
    }

    /// All blocks of the loop, in reverse post-order.
    pub fn blocks(&self, outer: usize) -> Vec<Block> {
        let (mut blocks, mut pending) = (Vec::new(), vec![outer]);
        while let Some(id) = pending.pop() {
            blocks.extend(&self.loops[id].own_blocks);
            pending.extend(&self.loops[id].children);
        }
        blocks.sort_by_key(|&block| self.position(block));
        blocks
    }

    fn number_dominator_tree(&mut self) {
        let mut sizes = SmallVec::<[u32; 32]>::from_elem(1, self.nodes.len());
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.immediate_dominator(block) {
                sizes[parent.index()] += sizes[block.index()];
            }
        }
        let mut next_free = SmallVec::<[u32; 32]>::from_elem(0, self.nodes.len());
        for &block in &self.order {
            let size = sizes[block.index()];
            let start = self.nodes[block.index()].dominator.map_or(1, |parent| {
                next_free[parent.index()] += size;
                next_free[parent.index()] - size
            });
            next_free[block.index()] = start + 1;
            self.nodes[block.index()].dominated = start..start + size;
        }
    }

    fn number_loops(&mut self) {
        for shape in &self.loops {
            self.nested.push(0..1 + shape.children.iter().map(|&inner| self.nested[inner].end).sum::<u32>());
        }
        let mut next_root = 0;
        for (id, shape) in self.loops.iter().enumerate().rev() {
            if shape.parent.is_none() {
                self.nested[id] = next_root..next_root + self.nested[id].end;
                next_root = self.nested[id].end;
            }
            let mut next = self.nested[id].start + 1;
            for &inner in &shape.children {
                self.nested[inner] = next..next + self.nested[inner].end;
                next = self.nested[inner].end;
            }
        }
    }

    fn find_loops(&mut self) {
        // Each loop's outermost known ancestor, with paths shortened so that deep nests take linear time.
        let mut roots = SmallVec::<[usize; 8]>::new();
        for position in (0..self.order.len()).rev() {
            let header = self.order[position];
            let mut latches: SmallVec<[Block; 2]> =
                self.predecessors(header).iter().copied().filter(|&from| self.dominates(header, from)).collect();
            latches.dedup();
            if !latches.is_empty() {
                self.loops.push(Loop { header, latches, own_blocks: Vec::new(), parent: None, children: Vec::new() });
                roots.push(roots.len());
                self.claim_blocks(&mut roots);
            }
        }
        for &block in &self.order {
            if let Some(id) = self.nodes[block.index()].innermost {
                self.loops[id].own_blocks.push(block);
            }
        }
    }

    /// Walks back from the latches of the newest loop to its header.
    fn claim_blocks(&mut self, roots: &mut [usize]) {
        let id = self.loops.len() - 1;
        let mut pending = SmallVec::<[Block; 16]>::from_slice(&self.loops[id].latches);
        self.nodes[self.loops[id].header.index()].innermost = Some(id);
        while let Some(block) = pending.pop() {
            let Some(mut inner) = self.innermost_loop(block) else {
                self.nodes[block.index()].innermost = Some(id);
                pending.extend_from_slice(self.predecessors(block));
                continue;
            };
            while roots[inner] != inner {
                inner = std::mem::replace(&mut roots[inner], id);
            }
            if inner != id {
                roots[inner] = id;
                self.loops[inner].parent = Some(id);
                self.loops[id].children.push(inner);
                pending.extend_from_slice(self.predecessors(self.loops[inner].header));
            }
        }
    }
}
