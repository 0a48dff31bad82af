//! Allocation in one sweep over the blocks, each after one that leads to it.
//!
//! In SSA form any register that is free at a definition will do, and the choice only decides how many moves the edges
//! need. Where none is free, the value that is needed last goes to its slot, and comes back when it is.

use regalloc2::{
    Allocation, Function, Inst, MachineEnv, Operand, OperandConstraint, OperandKind, Output, PReg, PRegSet, VReg,
};
use smallvec::SmallVec;

use super::liveness::{Liveness, Loop};
use super::moves::Mover;
use super::registers::{Held, Registers, State};
use super::{View, fixed};

pub(super) struct Sweep<'a> {
    pub view: &'a View<'a>,
    pub liveness: Liveness,
    pub registers: Registers<'a>,
    pub mover: Mover<'a>,
    /// The open loops, each with the registers that it would rather keep free.
    pub loops: Vec<(Loop, PRegSet)>,
    /// A row per block.
    pub entries: Vec<State>,
    pub exits: Vec<State>,
}

/// The places of all operands, with the moves in order.
pub(super) fn sweep<'a>(view: &'a View, environment: &'a MachineEnv) -> Mover<'a> {
    let output = Output {
        allocs: vec![Allocation::none(); view.operands.len()],
        inst_alloc_offsets: view.operand_starts[..view.num_insts()].iter().map(|&start| start as u32).collect(),
        ..Output::default()
    };
    let mut sweep = Sweep {
        view,
        liveness: Liveness::of(view),
        registers: Registers::new(view, environment),
        mover: Mover::new(view, environment.into(), output),
        loops: Vec::new(),
        entries: vec![State::new(); view.num_blocks()],
        exits: vec![State::new(); view.num_blocks()],
    };
    for block in view.blocks() {
        sweep.enter(block);
        view.block_insns(block).iter().for_each(|item| sweep.instruction(item));
        sweep.exits[block.index()] = std::mem::take(&mut sweep.registers.state);
    }
    view.blocks().for_each(|block| sweep.leave(block));
    sweep.mover.output.edits.sort_by_key(|edit| edit.0);
    sweep.mover.kinds.sort_by_key(|kind| kind.0);
    sweep.mover
}

impl Sweep<'_> {
    fn instruction(&mut self, item: Inst) {
        let (operands, first) = (self.view.inst_operands(item), self.view.operand_starts[item.index()]);
        let of_kind = |kind| (first..).zip(operands).filter(move |(_, operand)| operand.kind() == kind);
        let is_special = self.view.special.binary_search(&item).is_ok();
        let mut locked = if is_special { self.clear_fixed(item, operands) } else { PRegSet::empty() };
        let inputs = of_kind(OperandKind::Use).filter_map(|(_, operand)| self.registers.find(operand.vreg()));
        locked.union_from(inputs.map(|held| held.register).collect());
        for (place, operand) in of_kind(OperandKind::Use) {
            let register = fixed(operand).unwrap_or_else(|| self.load(item, operand.vreg(), locked));
            self.mover.output.allocs[place] = Allocation::reg(register);
            locked.add(register);
        }
        let dead = of_kind(OperandKind::Use).filter(|&(place, _)| self.liveness.ends[place]);
        let released = dead
            .filter_map(|(_, operand)| self.registers.release(operand.vreg()))
            .map(|held| held.register)
            .reduce(|first, _| first);
        let mut results = PRegSet::empty();
        // A result that is tied to a register goes first, lest another take it.
        for is_tied in [true, false] {
            for (place, operand) in of_kind(OperandKind::Def) {
                let register = match (operand.constraint(), is_tied) {
                    (OperandConstraint::FixedReg(register), true) => register,
                    (OperandConstraint::Reuse(input), true) => {
                        self.overwrite(item, first + input, operand.vreg(), locked | results)
                    }
                    (OperandConstraint::Reg | OperandConstraint::Limit(_), false) => {
                        self.vacate(item, operand.vreg(), results, released)
                    }
                    _ => continue,
                };
                self.registers.define(operand.vreg(), register);
                self.mover.output.allocs[place] = Allocation::reg(register);
                results.add(register);
            }
        }
        of_kind(OperandKind::Def)
            .filter(|&(place, _)| self.liveness.ends[place])
            .for_each(|(_, unused)| _ = self.registers.release(unused.vreg()));
    }

    /// Puts the operands that need particular registers there, and takes other values out of those and of the ones that
    /// are clobbered. Gives all those registers.
    fn clear_fixed(&mut self, item: Inst, operands: &[Operand]) -> PRegSet {
        let fixed_of = |kind| {
            operands
                .iter()
                .filter(move |operand| operand.kind() == kind)
                .filter_map(|operand| Some((operand.vreg(), fixed(operand)?)))
        };
        let written = self.view.inst_clobbers(item) | fixed_of(OperandKind::Def).map(|pair| pair.1).collect();
        let (taken, before) =
            (written | fixed_of(OperandKind::Use).map(|pair| pair.1).collect(), self.registers.state.clone());
        for held in before.iter().filter(|held| taken.contains(held.register)) {
            if !written.contains(held.register)
                && fixed_of(OperandKind::Use).any(|pair| pair == (held.id, held.register))
            {
                continue;
            }
            let own = (self.view.operand_starts[item.index()]..)
                .zip(operands)
                .filter(|(_, operand)| operand.vreg() == held.id);
            let is_done = own.clone().next().is_some()
                && own.clone().all(|(place, operand)| self.liveness.ends[place] && fixed(operand).is_some());
            self.registers.release(held.id);
            match self.registers.choose(held.id, taken, [None; 2]) {
                _ if is_done => {}
                Some(register) => {
                    self.mover.add(item, (Allocation::reg(held.register), Allocation::reg(register), held.id));
                    self.registers.hold(Held { register, ..*held });
                }
                None => self.save(item, *held),
            }
        }
        let source = |(id, register): (VReg, PReg)| {
            let from = before
                .iter()
                .find(|held| held.id == id)
                .map_or_else(|| self.mover.slot(id), |held| Allocation::reg(held.register));
            (from, Allocation::reg(register), id)
        };
        let moves: SmallVec<_> = fixed_of(OperandKind::Use).map(source).collect();
        self.mover.add_all(item, moves, self.registers.busy);
        taken
    }

    fn save(&mut self, item: Inst, held: Held) {
        if !held.is_saved {
            let slot = self.mover.slot(held.id);
            self.mover.add(item, (Allocation::reg(held.register), slot, held.id));
        }
    }

    /// The register of `id`, to which it is loaded if need be.
    fn load(&mut self, item: Inst, id: VReg, locked: PRegSet) -> PReg {
        self.registers.find(id).map(|held| held.register).unwrap_or_else(|| {
            let (register, slot) = (self.vacate(item, id, locked, None), self.mover.slot(id));
            self.mover.add(item, (slot, Allocation::reg(register), id));
            self.registers.hold(Held { id, register, is_saved: true });
            register
        })
    }

    /// A free register for `id`, for which another value may have to go.
    fn vacate(&mut self, item: Inst, id: VReg, locked: PRegSet, released: Option<PReg>) -> PReg {
        self.registers.choose(id, locked, [None, released]).unwrap_or_else(|| {
            let candidates = self
                .registers
                .state
                .iter()
                .filter(|held| !locked.contains(held.register) && self.registers.can_hold(held.register, id));
            // One that is saved costs a load, and any other a store as well.
            let victim =
                candidates.max_by_key(|held| self.distance(held.id, item.index() + 1) << usize::from(held.is_saved));
            let victim = *victim.expect("no instruction takes all registers");
            self.registers.release(victim.id);
            self.save(item, victim);
            victim.register
        })
    }

    /// How many instructions run from `from` until `id` is read. What the innermost loop does not read is far off.
    fn distance(&self, id: VReg, from: usize) -> usize {
        let (all, next) = (self.view.num_insts(), |items| self.liveness.uses(id, items).first().copied());
        let items = self.loops.last().map_or(from..all, |open| open.0.items.clone());
        let wrapped = || next(items.clone()).map(|item| item + items.len());
        next(from..items.end).or_else(wrapped).unwrap_or_else(|| 2 * all + next(from..all).unwrap_or(all)) - from
    }

    /// The register of a `result` that overwrites the operand at `place`: that operand's, or that of a copy of it.
    fn overwrite(&mut self, item: Inst, place: usize, result: VReg, locked: PRegSet) -> PReg {
        let (old, input) = (self.mover.output.allocs[place], self.view.operands[place].vreg());
        let own =
            old.as_reg().filter(|&own| !self.registers.busy.contains(own) && self.registers.can_hold(own, result));
        own.unwrap_or_else(|| {
            let copy = self.vacate(item, result, locked, None);
            self.mover.add(item, (old, Allocation::reg(copy), input));
            self.mover.output.allocs[place] = Allocation::reg(copy);
            copy
        })
    }
}
