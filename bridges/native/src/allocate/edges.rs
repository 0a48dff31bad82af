//! What is in the registers where a block starts, and the moves that make each edge agree with that.
//!
//! A loop gets the registers to itself as far as it needs them: what it does not use goes to its slot in front of it,
//! and what it uses is loaded there.

use std::cmp::Reverse;

use itertools::Itertools;
use regalloc2::{Allocation, Block, Function, PRegSet, VReg};
use smallvec::SmallVec;

use super::liveness::Loop;
use super::moves::Move;
use super::registers::{Held, State};
use super::sweep::Sweep;

impl Sweep<'_> {
    pub fn enter(&mut self, block: Block) {
        let (view, first) = (self.view, self.view.block_insns(block).first().index());
        self.loops.retain(|open| open.0.items.end > first);
        let earlier = view.block_preds(block).iter().copied().filter(|&from| from < block);
        let live =
            |from: Block| self.exits[from.index()].iter().copied().filter(|held| self.liveness.enters(held.id, block));
        let from = earlier.clone().max_by_key(|&from| (live(from).count(), from));
        let mut state: State = from.into_iter().flat_map(live).collect();
        for held in &mut state {
            held.is_saved = earlier
                .clone()
                .all(|from| self.exits[from.index()].iter().all(|own| own.id != held.id || own.is_saved));
        }
        let opened = self.liveness.loop_at(view, block);
        let taken = opened.as_ref().map_or(PRegSet::empty(), |opened| opened.taken);
        self.registers.wanted = self.loops.iter().fold(taken, |all, open| all | open.1);
        let loaded = opened.as_ref().map(|opened| self.make_room(opened, block, &mut state));
        self.registers.restore(state);
        let homes = self.place_parameters(block, from, taken);
        for (id, is_saved) in loaded.into_iter().flatten() {
            let register =
                self.registers.choose(id, taken, [None; 2]).or(self.registers.choose(id, PRegSet::empty(), [None; 2]));
            register.into_iter().for_each(|register| self.registers.hold(Held { id, register, is_saved }));
        }
        if let Some(opened) = opened {
            self.registers.wanted.union_from(homes);
            self.loops.push((opened, homes | taken));
        }
        self.entries[block.index()] = self.registers.state.clone();
    }

    /// Takes out of `state` what the loop has no room for. Gives what is to get a register yet, and whether it is saved.
    fn make_room(&self, opened: &Loop, header: Block, state: &mut State) -> Vec<(VReg, bool)> {
        let uses = |id: VReg| self.liveness.uses(id, opened.items.clone()).len();
        let mut loaded = Vec::new();
        for class in 0..3 {
            let entering =
                self.liveness.entering[header.index()].iter().copied().filter(|id| id.class() as usize == class);
            let is_held = |id: VReg| state.iter().any(|held| held.id == id);
            let ranked = entering.sorted_by_cached_key(|&id| Reverse((uses(id), is_held(id)))).collect_vec();
            let excess = opened.pressure[class].saturating_sub(self.registers.count(class));
            let (kept, dropped) = ranked.split_at(ranked.len().saturating_sub(excess));
            state.retain(|held| !dropped.contains(&held.id));
            // What may be evicted within the loop is stored once, in front of it.
            let may_evict = dropped.first().is_some_and(|&id| uses(id) > 0) || excess > ranked.len();
            for &id in kept {
                match state.iter().position(|held| held.id == id) {
                    Some(place) if !opened.taken.contains(state[place].register) => state[place].is_saved |= may_evict,
                    Some(place) => _ = (state.swap_remove(place), loaded.extend((uses(id) > 0).then_some((id, true)))),
                    None => loaded.extend((uses(id) > 0).then_some((id, true))),
                }
            }
        }
        loaded
    }

    /// Each stays where its argument is on the edge `from` a block, if it can. Gives their registers.
    fn place_parameters(&mut self, block: Block, from: Option<Block>, taken: PRegSet) -> PRegSet {
        let (view, mut homes) = (self.view, PRegSet::empty());
        let Some(from) = from else { return homes };
        let found = |argument: &VReg| {
            self.exits[from.index()].iter().find(|held| held.id == *argument).map(|held| held.register)
        };
        let mut parameters =
            view.block_params(block).iter().copied().zip(view.arguments(from).iter().map(found)).collect_vec();
        parameters.retain(|&(id, _)| !self.liveness.uses(id, 0..usize::MAX).is_empty());
        parameters.sort_by_key(|&(_, found)| found.is_none_or(|found| self.registers.busy.contains(found)));
        for (id, found) in parameters {
            let choose = |locked| self.registers.choose(id, locked, [found, None]);
            if let Some(register) = choose(taken).or_else(|| choose(PRegSet::empty())) {
                self.registers.define(id, register);
                homes.add(register);
            }
        }
        homes
    }

    /// Adds the moves at the end of `block`, if it jumps.
    pub fn leave(&mut self, block: Block) {
        let (view, exit) = (self.view, self.view.block_insns(block).last());
        let &[target] = view.block_succs(block) else { return };
        let (before, after, mover) = (&self.exits[block.index()], &self.entries[target.index()], &mut self.mover);
        let mut place = |state: &State, id: VReg| {
            state
                .iter()
                .find(|held| held.id == id)
                .map_or_else(|| mover.slot(id), |held| Allocation::reg(held.register))
        };
        let mut moves = SmallVec::<[Move; 8]>::new();
        for held in before.iter().filter(|held| !held.is_saved && self.liveness.enters(held.id, target)) {
            if after.iter().all(|own| own.id != held.id || own.is_saved) {
                moves.push((Allocation::reg(held.register), place(&State::new(), held.id), held.id));
            }
        }
        let staying = after.iter().filter(|held| self.liveness.enters(held.id, target)).map(|held| (held.id, held.id));
        let passed = view.arguments(block).iter().copied().zip(view.block_params(target).iter().copied());
        for (from, to) in staying.chain(passed.filter(|&(_, to)| !self.liveness.uses(to, 0..usize::MAX).is_empty())) {
            moves.push((
                place(before, from),
                place(after, to),
                std::cmp::min_by_key(from, to, |id| view.kinds[id.vreg()]),
            ));
        }
        self.mover.add_all(exit, moves, PRegSet::empty());
    }
}
