//! Blocks, edges and terminators.
//!
//! The allocator puts the moves of an edge in a block of its own, so a branch gets one for each edge into a join.
//! Layout drops those that stay empty.

use std::cmp::Reverse;

use vplan_core::ir::{self, Edge, Op, Predicate, Sign, Terminator, Value};

use super::survey::is_cold;
use super::{Result, Translate, Translator};
use crate::Reason;
use crate::program::{Block, Exit, Label, Register, Role};

/// A switch with more cases than this is split at its median.
const LINEAR_CASES: usize = 3;

/// Making more constants than this on both ways out of a branch costs more than a jump.
const PREPARED_CONSTANTS: usize = 3;

/// How a switch tests its subject against one of its cases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Case {
    Equal,
    Below,
}

/// A place in the order of blocks, beside the block of the function that has this position.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot(usize, Side);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    Itself,
    /// Among the tests of its switch.
    Within,
    After,
    /// On the edge back to the header at this position. Inner loops close first.
    Closing(Reverse<usize>),
}

impl<M: Translate> Translator<'_, M> {
    /// Starts on a block of the function.
    pub(super) fn open(&mut self, block: ir::Block) {
        (self.block, self.number) = (block, self.survey.starts[block.index()]);
        self.go_to(block.index());
        self.slots.push((Slot(self.position(block), Side::Itself), self.label));
        let cfg = &self.lowered.cfg;
        let innermost = cfg.innermost_loop(block).map(|id| &cfg.loops[id]);
        if self.is_rare(block) || is_cold(&self.function[block].terminator) {
            self.program.blocks[self.label].role = Role::Cold;
        } else if innermost.is_some_and(|each| each.header == block && each.children.is_empty()) {
            self.program.blocks[self.label].role = Role::Header;
        }
        for &parameter in &self.function[block].parameters {
            if self.registers[parameter.index()].is_none() {
                let register = self.define(parameter);
                self.program.blocks[self.label].parameters.push(register.id);
            }
        }
    }

    /// Translates the terminator of the block at hand.
    pub(super) fn close(&mut self) -> Result {
        let exit = match &self.function[self.block].terminator {
            Terminator::Jump(edge) => self.jump(edge)?,
            Terminator::Branch(condition, [then, otherwise]) => {
                self.prepare(then)?;
                self.prepare(otherwise)?;
                let condition = M::condition(self, *condition)?;
                Exit::Branch(condition, [self.landing(then)?, self.landing(otherwise)?])
            }
            Terminator::Switch(value, cases, edges) => return self.switch(*value, cases, edges),
            Terminator::Return(values) => self.leave(values)?,
            Terminator::Leave(..) => return Err(Reason::NotSpliced),
            Terminator::Trap(trap, origin, values) => self.fail(*trap, *origin, values)?,
            Terminator::Unreachable => Exit::Unreachable,
        };
        self.program.blocks[self.label].exit = exit;
        Ok(())
    }

    /// Whether the source says that `block` seldom runs, or it is an arm in a loop that needs a value to equal a
    /// constant, or to be no number.
    fn is_rare(&self, block: ir::Block) -> bool {
        let (function, cfg) = (self.function, &self.lowered.cfg);
        let is_unlikely = || {
            let (&[from], Terminator::Jump(_)) = (cfg.predecessors(block), &function[block].terminator) else {
                return None;
            };
            let Terminator::Branch(condition, edges) = &function[from].terminator else { return None };
            let (&Op::Compare(predicate), &[_, other]) = function.operation(*condition)? else { return None };
            let own =
                cfg.innermost_loop(block).filter(|&own| edges.iter().all(|edge| cfg.contains(own, edge.target)))?;
            let needed = if edges[0].target == block { predicate } else { predicate.inverse() };
            let is_one_value = matches!(needed, Predicate::EQ | Predicate::OEQ) && function[other].op.floats();
            Some((is_one_value || needed == Predicate::UNO) && !cfg.loops[own].latches.contains(&block))
        };
        function[block].hints.is_rare || is_unlikely() == Some(true)
    }

    fn position(&self, block: ir::Block) -> usize {
        self.survey.positions[block.index()]
    }

    fn go_to(&mut self, label: Label) {
        self.label = label;
        self.constants.end_stretch();
    }

    fn add_block(&mut self, slot: Slot, role: Role, exit: Exit) -> Label {
        self.program.blocks.push(Block::new(role, exit));
        self.slots.push((slot, self.program.blocks.len() - 1));
        self.program.blocks.len() - 1
    }

    /// The loop that `block` heads.
    fn loop_at(&self, block: ir::Block) -> Option<usize> {
        self.lowered.cfg.innermost_loop(block).filter(|&id| self.lowered.cfg.loops[id].header == block)
    }

    /// Lets the target's parameters be the arguments' registers, if this is its only edge and all have one.
    fn shares_registers(&mut self, edge: &Edge) -> bool {
        let shares = self.lowered.cfg.predecessors(edge.target).len() == 1
            && edge.arguments.iter().all(|argument| self.registers[argument.index()].is_some());
        if shares {
            for (parameter, argument) in self.function[edge.target].parameters.iter().zip(&edge.arguments) {
                self.registers[parameter.index()] = self.registers[argument.index()];
            }
        }
        shares
    }

    fn jump(&mut self, edge: &Edge) -> Result<Exit> {
        if self.shares_registers(edge) {
            return Ok(Exit::Jump(edge.target.index(), Vec::new()));
        }
        let cfg = &self.lowered.cfg;
        if let Some(id) = self.loop_at(edge.target).filter(|&id| !cfg.contains(id, self.block))
            && cfg.predecessors(edge.target).iter().filter(|&&from| !cfg.contains(id, from)).count() == 1
        {
            self.constants.preheaders[id] = Some(self.label);
        }
        let arguments = edge.arguments.iter().map(|&argument| Ok(self.private_register(argument)?.id));
        Ok(Exit::Jump(edge.target.index(), arguments.collect::<Result<_>>()?))
    }

    /// A register that holds `value`, and that no other use of a constant keeps alive.
    pub(super) fn private_register(&mut self, value: Value) -> Result<Register> {
        if let Some(place) = self.prepared.iter().position(|&(constant, _)| constant == value) {
            return Ok(self.prepared.swap_remove(place).1);
        }
        self.computed(value)?.map_or_else(|| M::materialize(self, value), Ok)
    }

    /// Makes the few constants of an edge ahead of its branch, outside loops. The edge then needs no code of its
    /// own, which the other ways into its target would have to jump over.
    fn prepare(&mut self, edge: &Edge) -> Result {
        let function = self.function;
        let constants = || edge.arguments.iter().filter(|&&argument| matches!(function[argument].op, Op::Const(_)));
        if self.lowered.cfg.innermost_loop(self.block).is_none()
            && self.lowered.cfg.predecessors(edge.target).len() > 1
            && self.loop_at(edge.target).is_none()
            && constants().count() <= PREPARED_CONSTANTS
        {
            for &constant in constants() {
                let register = M::materialize(self, constant)?;
                self.prepared.push((constant, register));
            }
        }
        Ok(())
    }

    /// The label by which a branch takes `edge`.
    fn landing(&mut self, edge: &Edge) -> Result<Label> {
        if self.shares_registers(edge) {
            return Ok(edge.target.index());
        }
        let (here, there) = (self.position(self.block), self.position(edge.target));
        let (slot, role) = if there <= here {
            let end = self.loop_at(edge.target).map_or(here, |id| self.survey.loop_ends[id].max(here));
            (Slot(end, Side::Closing(Reverse(there))), Role::BackEdge)
        } else {
            (
                Slot(there, Side::Before),
                if is_cold(&self.function[edge.target].terminator) { Role::Cold } else { Role::Plain },
            )
        };
        self.block_for(edge, slot, role)
    }

    /// A new block that takes `edge`.
    fn block_for(&mut self, edge: &Edge, slot: Slot, role: Role) -> Result<Label> {
        let (from, label) = (self.label, self.add_block(slot, role, Exit::Unreachable));
        self.go_to(label);
        self.program.blocks[label].exit = self.jump(edge)?;
        self.go_to(from);
        Ok(label)
    }

    fn switch(&mut self, value: Value, cases: &[u64], edges: &[Edge]) -> Result {
        let (register, bits) = (self.register(value)?, self.type_of(value).bits());
        let subject = M::extend(self, register, bits, Sign::Unsigned)?;
        let mut cases: Vec<(u64, &Edge)> = cases.iter().copied().zip(edges).collect();
        cases.sort_by_key(|&(case, _)| case);
        let default = self.block_for(&edges[cases.len()], Slot(self.position(self.block), Side::After), Role::Plain)?;
        self.search(subject, &cases, default)
    }

    /// Finds `subject` among the sorted `cases`, by halving and then one by one.
    fn search(&mut self, subject: Register, cases: &[(u64, &Edge)], default: Label) -> Result {
        let slot = Slot(self.position(self.block), Side::Within);
        if cases.len() > LINEAR_CASES {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let is_lower = M::compare_with_case(self, subject, upper[0].0, Case::Below)?;
            let (from, mut labels) = (self.label, [0; 2]);
            for (label, half) in labels.iter_mut().zip([lower, upper]) {
                *label = self.add_block(slot, Role::Plain, Exit::Unreachable);
                self.go_to(*label);
                self.search(subject, half, default)?;
            }
            self.program.blocks[from].exit = Exit::Branch(is_lower, labels);
            return Ok(());
        }
        for &(case, edge) in cases {
            let is_equal = M::compare_with_case(self, subject, case, Case::Equal)?;
            let labels = [self.landing(edge)?, self.add_block(slot, Role::Plain, Exit::Unreachable)];
            self.program.blocks[self.label].exit = Exit::Branch(is_equal, labels);
            self.go_to(labels[1]);
        }
        self.program.blocks[self.label].exit = Exit::Jump(default, Vec::new());
        Ok(())
    }
}
