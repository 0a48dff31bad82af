//! Which value each register holds at one point, and which register a value should get.

use regalloc2::{Function, MachineEnv, OperandConstraint, PReg, PRegSet, VReg};
use smallvec::SmallVec;

use super::View;
use crate::program::Exit;

/// How many copies ahead a value looks for the register that it will be wanted in.
const FORESIGHT: usize = 6;

/// A value in a register. One that is live and in none is in its slot.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub id: VReg,
    pub register: PReg,
    /// Whether its slot has it too.
    pub is_saved: bool,
}

pub(super) type State = SmallVec<[Held; 16]>;

/// What is known of a virtual register.
#[derive(Clone, Copy, Default)]
struct Row {
    /// The register that it got first, or that would save a move.
    wish: Option<PReg>,
    /// The parameter or the result that takes its value over.
    heir: Option<VReg>,
    /// The least number of register that some instruction cannot name it by.
    limit: Option<usize>,
}

pub(super) struct Registers<'a> {
    environment: &'a MachineEnv,
    rows: Vec<Row>,
    pub state: State,
    /// Those in the state.
    pub busy: PRegSet,
    /// Those that the open loops would rather keep free: for the next values of their parameters, and for calls.
    pub wanted: PRegSet,
}

impl<'a> Registers<'a> {
    pub fn new(view: &View, environment: &'a MachineEnv) -> Self {
        Self { environment, rows: rows(view), state: State::new(), busy: PRegSet::empty(), wanted: PRegSet::empty() }
    }

    /// How many there are of a class.
    pub fn count(&self, class: usize) -> usize {
        (self.environment.preferred_regs_by_class[class] | self.environment.non_preferred_regs_by_class[class])
            .into_iter()
            .count()
    }

    pub fn find(&self, id: VReg) -> Option<Held> {
        self.state.iter().copied().find(|held| held.id == id)
    }

    pub fn restore(&mut self, state: State) {
        (self.busy, self.state) = (state.iter().map(|held| held.register).collect(), state);
    }

    pub fn hold(&mut self, held: Held) {
        self.state.push(held);
        self.busy.add(held.register);
    }

    /// Gives `id` its first register.
    pub fn define(&mut self, id: VReg, register: PReg) {
        self.hold(Held { id, register, is_saved: false });
        self.rows[id.vreg()].wish = Some(register);
        if let Some(heir) = self.rows[id.vreg()].heir {
            self.rows[heir.vreg()].wish.get_or_insert(register);
        }
    }

    pub fn release(&mut self, id: VReg) -> Option<Held> {
        let held = self.state.swap_remove(self.state.iter().position(|held| held.id == id)?);
        self.busy.remove(held.register);
        Some(held)
    }

    pub fn can_hold(&self, register: PReg, id: VReg) -> bool {
        register.class() == id.class() && self.rows[id.vreg()].limit.is_none_or(|limit| register.hw_enc() < limit)
    }

    /// A free register for `id` that is not `locked`. It is `first` if that can be, and else rather `released`, which an
    /// input has just left, than any other that saves no move.
    pub fn choose(&self, id: VReg, locked: PRegSet, [first, released]: [Option<PReg>; 2]) -> Option<PReg> {
        let heirs = std::iter::successors(Some(id), |id| self.rows[id.vreg()].heir).take(FORESIGHT);
        let wishes = first.into_iter().chain(heirs.filter_map(|id| self.rows[id.vreg()].wish));
        let (class, free) = (id.class() as usize, (self.busy | locked).invert());
        let cheap = self.environment.preferred_regs_by_class[class] & free;
        let dear = self.environment.non_preferred_regs_by_class[class] & free;
        let others = [cheap & self.wanted.invert(), dear & self.wanted.invert(), cheap | dear].into_iter().flatten();
        let mut candidates = wishes.chain(released.filter(|&register| !self.wanted.contains(register))).chain(others);
        candidates.find(|&register| free.contains(register) && self.can_hold(register, id))
    }
}

fn rows(view: &View) -> Vec<Row> {
    let mut rows = vec![Row::default(); view.num_vregs()];
    for block in view.blocks() {
        // A move on the way to a failure costs nothing, so that has no say.
        let has_say = !matches!(view.block(block).exit, Exit::Trap(..));
        for operands in view.block_insns(block).iter().map(|item| view.inst_operands(item)) {
            for operand in operands {
                match operand.constraint() {
                    OperandConstraint::Limit(limit) => rows[operand.vreg().vreg()].limit = Some(limit),
                    OperandConstraint::FixedReg(register) if has_say => {
                        rows[operand.vreg().vreg()].wish = Some(register)
                    }
                    OperandConstraint::Reuse(input) => {
                        rows[operands[input].vreg().vreg()].heir = Some(operand.vreg());
                        if let OperandConstraint::Limit(limit) = operands[input].constraint() {
                            rows[operand.vreg().vreg()].limit = Some(limit);
                        }
                    }
                    _ => {}
                }
            }
        }
        let &[target] = view.block_succs(block) else { continue };
        for (argument, &parameter) in view.arguments(block).iter().zip(view.block_params(target)) {
            // A move on the way back to a header runs most often.
            let heir = &mut rows[argument.vreg()].heir;
            *heir = heir.filter(|_| target > block).or(Some(parameter));
        }
    }
    rows
}
