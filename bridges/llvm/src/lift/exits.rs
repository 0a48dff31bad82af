//! The edges that leave a loop, and the values of the loop that are still needed on each.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use vplan_core::ir::Block;
use vplan_core::nest::MOST_DEPTH;

use super::Context;
use crate::syntax::{Local, Operand};

/// How many blocks are searched between a use and the loop, before the value is taken to be needed on every exit.
const SEARCHED_BLOCKS: usize = 256;

/// All edges from one block of a loop to one block outside it.
pub struct Exit<'m> {
    pub from: Block,
    pub to: Block,
    /// The values of the loop that are needed, each with one of its uses.
    pub values: BTreeMap<Local, &'m Operand<'m>>,
    /// Those among them that more than the phis of `to` need.
    pub lasting: BTreeSet<Local>,
}

/// A use of a loop's value outside the loop. That of a phi is at the end of `block`, on the edge to the phi.
struct Use<'m> {
    operand: &'m Operand<'m>,
    block: Block,
    phi_block: Option<Block>,
}

/// For each loop that is shallow enough to be planned, the outside uses of each of its values.
pub struct OutsideUses<'m>(FxHashMap<usize, BTreeMap<Local, Vec<Use<'m>>>>);

impl<'m> OutsideUses<'m> {
    pub fn find(context: Context<'m>) -> Self {
        let (definition, mut uses) = (context.definition, Self(FxHashMap::default()));
        for &block in &context.cfg.order {
            for instruction in definition.body(block) {
                if instruction.is_phi() {
                    let reached =
                        definition.incoming(instruction).filter(|&(from, _)| context.cfg.position(from).is_some());
                    reached.for_each(|(from, operand)| uses.add(context, operand, from, Some(block)));
                } else {
                    instruction.operands.iter().for_each(|operand| uses.add(context, operand, block, None));
                }
            }
        }
        uses
    }

    fn add(&mut self, context: Context<'m>, operand: &'m Operand<'m>, block: Block, phi_block: Option<Block>) {
        let Some((local, (home, _))) = operand.local().zip(context.definition.producer(operand)) else { return };
        for id in context.nearest_loops(home) {
            if !context.holds(id, block) || phi_block.is_some_and(|block| !context.holds(id, block)) {
                self.0.entry(id).or_default().entry(local).or_default().push(Use { operand, block, phi_block });
            }
        }
    }

    /// The exits of loop `id`, whose blocks are `blocks`.
    pub fn exits(&self, context: Context<'m>, id: usize, blocks: &[Block]) -> Vec<Exit<'m>> {
        let edges = blocks.iter().flat_map(|&from| context.definition.successors(from).map(move |to| (from, to)));
        let edges = edges.filter(|&(_, to)| !context.holds(id, to)).unique();
        let mut exits =
            edges.map(|(from, to)| Exit { from, to, values: BTreeMap::new(), lasting: BTreeSet::new() }).collect_vec();
        for (&local, uses) in self.0.get(&id).into_iter().flatten() {
            let (on_edges, beyond): (Vec<_>, Vec<_>) = uses.iter().partition(|each| context.holds(id, each.block));
            let crossed = edges_before(context, id, beyond.iter().map(|each| each.block).collect());
            let home = context.definition.producer(uses[0].operand).map(|(home, _)| home);
            for exit in &mut exits {
                let lasts = match &crossed {
                    Some(crossed) => crossed.contains(&(exit.from, exit.to)),
                    None => home.is_some_and(|home| context.cfg.dominates(home, exit.from)),
                };
                exit.lasting.extend(lasts.then_some(local));
                if lasts || on_edges.iter().any(|each| (each.block, each.phi_block) == (exit.from, Some(exit.to))) {
                    exit.values.insert(local, uses[0].operand);
                }
            }
        }
        exits
    }
}

/// The exits of loop `id` that lead to one of the `pending` blocks, unless finding them takes too long.
fn edges_before(context: Context, id: usize, mut pending: Vec<Block>) -> Option<FxHashSet<(Block, Block)>> {
    let (mut seen, mut edges, mut steps) = (FxHashSet::default(), FxHashSet::default(), 0);
    while let Some(block) = pending.pop() {
        for &from in if seen.insert(block) { context.cfg.predecessors(block) } else { &[] } {
            steps += 1;
            if steps > SEARCHED_BLOCKS {
                return None;
            } else if context.holds(id, from) {
                edges.insert((from, block));
            } else {
                pending.push(from);
            }
        }
    }
    Some(edges)
}

impl Context<'_> {
    /// The innermost loop that holds `block`, and those around that as far as a nest reaches.
    pub fn nearest_loops(self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.cfg.innermost_loop(block), move |&id| self.cfg.loops[id].parent).take(MOST_DEPTH)
    }

    /// Whether `block` is in loop `id`, which is shallow enough to be planned.
    pub fn holds(self, id: usize, block: Block) -> bool {
        self.nearest_loops(block).contains(&id)
    }
}
