//! The control flow between pieces.
//!
//! A branch or loop that holds a barrier or a subgroup operation is *collective*: the workgroup takes it as one. Where
//! its tests are uniform, it stays what it is. Otherwise it *diverges*: both arms of a branch run, a loop runs while any
//! invocation is in it, and each piece passes over the invocations that wait for the end of an arm or a loop.

use itertools::Itertools;

use super::Primitive;
use super::emitter::{Emitter, Home};
use super::piece::Work;
use crate::ir::{Block, Emit, Predicate, Type, Value};
use crate::plan::{Kind, RecipeId, RegionId};

/// The way out of a loop.
#[derive(Clone)]
pub(super) struct Exit {
    pub block: Block,
    pub merges: Vec<RecipeId>,
    /// The breaks that have been added, and so the place of the next one's operand in each merge.
    pub taken: usize,
    /// The depth that the invocations which leave wait at, if they do not all leave at once.
    pub depth: Option<u32>,
}

impl Emitter<'_> {
    pub fn collective_region(&mut self, region: RegionId) {
        let plan = &self.program.plan;
        for (place, &id) in plan[region].recipes.iter().enumerate() {
            let merges = || plan.merges(&plan[region].recipes[place + 1..]);
            match plan[id].kind {
                Kind::Merge | Kind::Phi(_) => {}
                _ if !self.spreads.is_collective(id) => self.piece.push(Work::Recipe(region, place)),
                Kind::If(arms) if self.spreads.is_divergent(id) => self.divergent_branch(id, arms, merges()),
                Kind::If(arms) => self.uniform_branch(id, arms, merges()),
                Kind::Loop(body) => self.collective_loop(id, body, merges()),
                Kind::Break => self.leave(plan[id].operands[0]),
                _ if self.program.primitive(id) == Some(Primitive::Barrier) => {
                    self.barrier(&plan[region].recipes[place + 1..]);
                }
                _ => self.subgroup_operation(id),
            }
        }
    }

    /// Ends the piece, unless nothing in `rest` has to wait before it ends anyway. What is handed over there then needs
    /// no loop of its own.
    fn barrier(&mut self, rest: &[RecipeId]) {
        let mut next_piece = rest.iter().take_while(|&&id| !self.spreads.is_collective(id));
        let loads = |id: RecipeId| matches!(self.program.primitive(id), Some(Primitive::Load(_)));
        if next_piece.any(|&id| self.is_own(id) || loads(id)) {
            self.end_piece();
        }
    }

    /// Ends the piece by giving each of `targets`, which are phis or merges, its operand at `way`.
    fn hand_over(&mut self, targets: &[RecipeId], way: usize) {
        let plan = &self.program.plan;
        let (uniform, varying): (Vec<RecipeId>, Vec<_>) = targets.iter().partition(|&&id| self.is_uniform(id));
        for target in varying {
            let (value, home) = (plan[target].operands[way], self.home_of(target));
            if self.homes.get(value) != Some(&home) {
                self.piece.push(Work::Keep(value, home));
            }
        }
        self.end_piece();
        for target in uniform {
            let (home, first, value) = (self.home_of(target), self.index(0), self.held(plan[target].operands[way]));
            self.store_home(home, first, value);
        }
    }

    /// Goes on in `block`, where the phis or merges `targets` have been handed over.
    fn take_over(&mut self, block: Block, targets: &[RecipeId]) {
        self.block = block;
        for &target in targets {
            if self.is_uniform(target) {
                let (home, first) = (self.home_of(target), self.index(0));
                let value = self.load_home(home, first, self.program.plan[target].ty);
                self.shared.insert(target, value);
            }
        }
    }

    fn uniform_branch(&mut self, id: RecipeId, arms: [RegionId; 2], merges: &[RecipeId]) {
        self.end_piece();
        let (condition, after) = (self.held(self.program.plan[id].operands[0]), self.function.add_block());
        for (way, block) in self.branch(condition).into_iter().enumerate() {
            self.block = block;
            self.collective_region(arms[way]);
            self.hand_over(merges, way);
            self.jump(after, []);
        }
        self.take_over(after, merges);
    }

    fn divergent_branch(&mut self, id: RecipeId, arms: [RegionId; 2], merges: &[RecipeId]) {
        let (condition, depth) = (self.program.plan[id].operands[0], self.depth + 1);
        self.piece.push(Work::Wait { condition, holds: false, depth, kept: Vec::new() });
        self.end_piece();
        self.depth = depth;
        self.collective_region(arms[0]);
        self.hand_over(merges, 0);
        if !(self.program.plan[arms[1]].recipes.is_empty() && merges.is_empty()) {
            self.wake(depth, depth);
            self.collective_region(arms[1]);
            self.hand_over(merges, 1);
        }
        self.wake(depth, 0);
        self.depth -= 1;
    }

    fn collective_loop(&mut self, id: RecipeId, body: RegionId, merges: &[RecipeId]) {
        let (phis, outside) = (self.program.plan.phis(body), self.depth);
        self.hand_over(phis, 0);
        if !self.spreads.is_divergent(id) {
            self.share_homes(phis, merges);
        }
        let (header, after) = (self.function.add_block(), self.function.add_block());
        self.jump(header, []);
        self.take_over(header, phis);
        let depth = self.spreads.is_divergent(id).then_some(outside + 1);
        self.depth = depth.unwrap_or(outside);
        // Even a uniform loop need not end if the shader would never have entered it.
        if self.depth > 0 {
            let is_needed = self.is_any_active();
            let [stay, leave] = self.branch(is_needed);
            self.block = leave;
            self.jump(after, []);
            self.block = stay;
        }
        self.exits.push(Exit { block: after, merges: merges.to_vec(), taken: 0, depth });
        self.collective_region(body);
        self.hand_over(phis, 1);
        self.jump(header, []);
        self.exits.pop();
        self.take_over(after, merges);
        depth.into_iter().for_each(|depth| self.wake(depth, 0));
        self.depth = outside;
    }

    /// A value that leaves a loop as it came round stays in the home of its phi.
    fn share_homes(&mut self, phis: &[RecipeId], merges: &[RecipeId]) {
        for &merge in merges {
            let ways = self.program.plan[merge].operands.iter().all_equal_value().ok();
            if let Some(&phi) = ways.filter(|&&way| phis.contains(&way) && !self.is_uniform(way)) {
                let home = self.home_of(phi);
                self.homes.insert(merge, home);
            }
        }
    }

    /// The innermost loop's exit, for one more break.
    pub fn next_exit(&mut self) -> Exit {
        let exit = self.exits.last_mut().expect("a break stands in a loop");
        exit.taken += 1;
        Exit { taken: exit.taken - 1, ..exit.clone() }
    }

    fn leave(&mut self, condition: RecipeId) {
        let Exit { block, merges, taken, depth } = self.next_exit();
        if let Some(depth) = depth {
            let kept = merges.iter().map(|&id| (self.program.plan[id].operands[taken], self.home_of(id))).collect();
            self.piece.push(Work::Wait { condition, holds: true, depth, kept });
            return self.end_piece();
        }
        self.end_piece();
        let condition = self.held(condition);
        let [leave, stay] = self.branch(condition);
        self.block = leave;
        self.hand_over(&merges, taken);
        self.jump(block, []);
        self.block = stay;
    }

    /// Lets the invocations that wait at `depth` go on. Those that were active then wait at `others`, or go on at zero.
    fn wake(&mut self, depth: u32, others: u32) {
        self.for_subgroups(|this, first| {
            let waiting = this.load_home(this.waiting, first, Self::SUBGROUP);
            let [none, others] = [0, others].map(|depth| this.constant(Self::SUBGROUP, depth.into()));
            let [is_woken, is_active] = [depth, 0].map(|at| this.compare_constant(Predicate::EQ, waiting, at.into()));
            let rest = this.select(is_active, others, waiting);
            let waiting = this.select(is_woken, none, rest);
            this.store_home(this.waiting, first, waiting);
        });
    }

    fn is_any_active(&mut self) -> Value {
        let (flag, only): (Home, _) = (self.new_home(false), self.index(0));
        let [no, yes] = [0, 1].map(|holds| self.word(holds));
        self.store_home(flag, only, no);
        self.for_subgroups(|this, first| {
            let active = this.active_lanes(first);
            let is_any = this.emit(crate::ir::Op::AnyLane, Type::BOOL, &[active]);
            this.when(is_any, |this| {
                this.store_home(flag, only, yes);
                None
            });
        });
        self.load_home(flag, only, Type::BOOL)
    }
}
