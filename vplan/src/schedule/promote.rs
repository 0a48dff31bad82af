//! Scalar promotion: keeps in registers what a loop would store and load again.
//!
//! Within an iteration, a load takes the value that its address was last seen to hold, and a store goes if another
//! overwrites it unseen. Memory at an address that a loop does not change is loaded before it and stored after it. No
//! byte is touched that the source leaves alone, and nothing else may reach those bytes in between.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Reference, Schedule};
use crate::clean::{Replacements, homes};
use crate::ir::*;
use crate::nest::Conditions;

impl Schedule<'_> {
    /// Promotes all that it can. Returns whether that is more than the plan of an innermost loop would.
    pub fn promote(&mut self) -> bool {
        let mut gains = false;
        // Each edit renumbers the loops, and may bring an access to the loop around.
        while let Some(is_gain) = (0..self.cfg.loops.len()).find_map(|id| self.promote_in(id)) {
            gains |= is_gain;
            self.settle();
        }
        gains
    }

    /// Makes one edit, if there is any to make, and says whether it is such a gain.
    fn promote_in(&mut self, id: usize) -> Option<bool> {
        let references = self.references(id);
        if self.forward(id, &references) {
            return Some(true);
        }
        self.promote_cells(id, &references).or_else(|| self.carry_stores(id, &references).then_some(true))
    }

    /// The address of an access, and the type that it moves.
    pub(super) fn cell(&self, reference: &Reference) -> (Value, Type) {
        (self.function[reference.value].operands[0], self.function[self.contents(reference)].ty)
    }

    /// What its address holds after an access.
    pub(super) fn contents(&self, reference: &Reference) -> Value {
        self.function[reference.value].operands.get(1).copied().unwrap_or(reference.value)
    }

    fn forward(&mut self, id: usize, references: &[Reference]) -> bool {
        let (order, mut needs) = (self.standing(Some(id)), Conditions::default());
        let (mut replacements, mut dead) = (Replacements::default(), Vec::new());
        for (place, later) in references.iter().enumerate().filter(|each| self.always_runs(each.1.block, id)) {
            let Some(from) = references[..place].iter().rposition(|each| self.cell(each) == self.cell(later)) else {
                continue;
            };
            let (earlier, mut own) = (&references[from], Conditions::default());
            // A load that goes no longer sees the store before it.
            let between = references[from + 1..place].iter().filter(|each| !dead.contains(&each.value));
            let mut harmful = between.filter(|each| each.writes != later.writes);
            let is_unseen = self.always_runs(earlier.block, id)
                && (earlier.writes || !later.writes)
                && !harmful
                    .any(|each| self.depends([each, if later.writes { earlier } else { later }], &order, &mut own));
            if is_unseen {
                needs.extend(&own);
                dead.push(if later.writes { earlier.value } else { later.value });
                if !later.writes {
                    replacements.insert(later.value, self.contents(earlier));
                }
            }
        }
        self.remove(references, &dead);
        replacements.apply(&mut self.function);
        self.rely_on(&needs);
        !dead.is_empty()
    }

    pub(super) fn remove(&mut self, references: &[Reference], dead: &[Value]) {
        for block in references.iter().map(|each| each.block).dedup() {
            self.function[block].instructions.retain(|value| !dead.contains(value));
        }
    }

    fn promote_cells(&mut self, id: usize, references: &[Reference]) -> Option<bool> {
        let (homes, order) = (homes(&self.function), self.standing(self.cfg.loops[id].parent));
        let is_invariant = |address: Value| homes[address.index()].is_none_or(|home| !self.cfg.contains(id, home));
        let cells =
            references.iter().map(|each| self.cell(each)).filter(|cell| is_invariant(cell.0)).unique().collect_vec();
        let mut promoted = Vec::new();
        for cell in cells {
            let (own, others): (Vec<_>, Vec<_>) = references.iter().partition(|each| self.cell(each) == cell);
            let (writes, mut needs) = (own.iter().any(|each| each.writes), Conditions::default());
            let anchor = own.iter().find(|each| each.writes == writes && self.always_runs(each.block, id));
            // The anchor runs in every iteration, so its class stands for every access to the cell.
            if let Some(&anchor) =
                anchor.filter(|anchor| others.iter().all(|other| !self.depends([anchor, other], &order, &mut needs)))
            {
                promoted.push((anchor, own.iter().map(|each| each.value).collect_vec(), needs));
            }
        }
        let is_gain =
            promoted.iter().map(|(anchor, ..)| anchor.writes || !self.cfg.loops[id].children.is_empty()).max()?;
        let after = self.split_exit(id);
        for (anchor, members, needs) in promoted {
            self.keep_in_register(id, anchor, &members, after);
            self.rely_on(&needs);
        }
        Some(is_gain)
    }

    /// Gives the exit of the loop `id` a block of its own.
    fn split_exit(&mut self, id: usize) -> Block {
        let (shape, block) = (&self.cfg.loops[id], self.function.add_block());
        let mut edges = self.function[shape.latches[0]].terminator.edges_mut().iter_mut();
        let exit = edges.find(|edge| edge.target != shape.header).expect("the latch has the exit");
        self.function[block].terminator = Terminator::Jump(std::mem::replace(exit, Edge::new(block, [])));
        block
    }

    /// Each block gets a parameter for the cell, and cleaning removes those that are not needed.
    fn keep_in_register(&mut self, id: usize, anchor: &Reference, members: &[Value], after: Block) {
        let ((address, ty), header) = (self.cell(anchor), self.cfg.loops[id].header);
        let (function, mut replacements) = (&mut self.function, Replacements::default());
        let (access, origin) =
            (function[anchor.value].op.access().expect("it is an access"), function[anchor.value].origin);
        let preheader = self.cfg.immediate_dominator(header).expect("a loop has a preheader");
        let loaded = Cursor { function, block: preheader, origin }.emit(Op::Load(access), ty, &[address]);
        let blocks = self.cfg.blocks(id).into_iter().chain([after]).collect_vec();
        let held: FxHashMap<Block, Value> =
            blocks.iter().map(|&block| (block, function.add_block_parameter(block, ty))).collect();
        held.values().for_each(|&parameter| function[parameter].origin = origin);
        function[preheader].terminator.edges_mut()[0].arguments.push(loaded);
        for &block in &blocks[..blocks.len() - 1] {
            let (mut current, mut instructions) = (held[&block], std::mem::take(&mut function[block].instructions));
            for value in instructions.extract_if(.., |value| members.contains(value)) {
                match function[value].operands.get(1) {
                    Some(&stored) => current = stored,
                    None => replacements.insert(value, current),
                }
            }
            function[block].instructions = instructions;
            function[block].terminator.edges_mut().iter_mut().for_each(|edge| edge.arguments.push(current));
        }
        if anchor.writes {
            Cursor { function, block: after, origin }.emit(Op::Store(access), Type::VOID, &[address, held[&after]]);
        }
        replacements.apply(function);
    }
}
