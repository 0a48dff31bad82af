//! Mutable variables, turned into SSA as the code is written.
//!
//! Control flow is structured, so one current value per variable is enough. A journal of assignments lets a branch
//! be undone before its sibling runs, and a loop gets a header parameter for a variable when it first touches it.
//! The work grows with the assignments, not with the variables in scope.

use std::collections::BTreeMap;

use super::error::Mistake;
use super::state::{Scope, State};
use super::{Builder, Operand, Type, Value};
use crate::ir::{self, Block, Origin};

/// A mutable variable. It lives until the end of the branch or loop that declares it.
#[derive(Clone, Copy, Debug)]
pub struct Variable<'b> {
    builder: &'b Builder,
    slot: usize,
}

impl Builder {
    /// Declares a variable, with the type of its first value.
    #[track_caller]
    pub fn variable<'b>(&'b self, name: &str, first: impl Into<Operand<'b>>) -> Variable<'b> {
        let first = first.into();
        let first = self.value("variable", |state| state.read(first, None)).typed;
        let state = &mut *self.state.borrow_mut();
        let origin = state.origin(Some(name));
        let slot = Slot { value: first.value, ty: first.ty, scope: state.scope, loops: state.loops.len(), origin };
        state.variables.slots.push(slot);
        Variable { builder: self, slot: state.variables.slots.len() - 1 }
    }
}

impl<'b> Variable<'b> {
    /// Its value at this point.
    #[track_caller]
    pub fn get(self) -> Value<'b> {
        self.builder.value("get", |state| {
            let Slot { value, ty, .. } = state.touch(self.slot)?;
            Ok(state.typed(value, ty))
        })
    }

    /// Assigns to it.
    #[track_caller]
    pub fn set(self, value: impl Into<Operand<'b>>) {
        let value = value.into();
        self.builder.attempt("set", |state| {
            let ty = state.touch(self.slot)?.ty;
            state.read_as(value, ty).map(|value| state.variables.assign(self.slot, value))
        });
    }
}

#[derive(Clone, Copy)]
struct Slot {
    value: ir::Value,
    ty: Type,
    scope: Scope,
    /// How many of the open loops, outermost first, carry it or hold its declaration.
    loops: usize,
    origin: Origin,
}

/// A variable that a loop carries from one iteration to the next.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    pub slot: usize,
    /// Its value before the loop.
    pub initial: ir::Value,
    /// Its value at the top of an iteration.
    pub parameter: ir::Value,
}

/// A point that assignments can be undone to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    slots: usize,
    journal: usize,
}

#[derive(Default)]
pub(super) struct Variables {
    slots: Vec<Slot>,
    /// Each assignment's variable, and the value that it replaced.
    journal: Vec<(usize, ir::Value)>,
}

impl Variables {
    pub fn current(&self, slot: usize) -> ir::Value {
        self.slots[slot].value
    }

    pub fn assign(&mut self, slot: usize, value: ir::Value) {
        self.journal.push((slot, std::mem::replace(&mut self.slots[slot].value, value)));
    }

    pub fn mark(&self) -> Mark {
        Mark { slots: self.slots.len(), journal: self.journal.len() }
    }

    /// Undoes the assignments since `mark`. Returns the last value of each older variable among them.
    pub fn undo(&mut self, mark: Mark) -> BTreeMap<usize, ir::Value> {
        let mut assigned = BTreeMap::new();
        for (slot, replaced) in self.journal.drain(mark.journal..).rev().filter(|&(slot, _)| slot < mark.slots) {
            assigned.entry(slot).or_insert(std::mem::replace(&mut self.slots[slot].value, replaced));
        }
        assigned
    }

    /// Returns a variable to what it was before the loop that carried it, which has ended.
    pub fn release(&mut self, carried: Carried) {
        let slot = &mut self.slots[carried.slot];
        (slot.value, slot.loops) = (carried.initial, slot.loops - 1);
    }
}

impl State {
    /// Makes every open loop carry the variable, so that it can be read or assigned here.
    fn touch(&mut self, slot: usize) -> Result<Slot, Mistake> {
        let Slot { scope, loops, origin, .. } = self.variables.slots[slot];
        if !self.is_open(scope) {
            return Err(Mistake::EndedVariable(self.function[origin].name.clone().unwrap_or_default()));
        }
        for depth in loops..self.loops.len() {
            let parameter = self.add_variable_parameter(self.loops[depth].header, slot);
            let variable = &mut self.variables.slots[slot];
            self.loops[depth].carried.push(Carried { slot, initial: variable.value, parameter });
            (variable.value, variable.loops) = (parameter, depth + 1);
        }
        Ok(self.variables.slots[slot])
    }

    /// Adds a parameter that has the variable's type and name.
    pub fn add_variable_parameter(&mut self, block: Block, slot: usize) -> ir::Value {
        let Slot { ty, origin, .. } = self.variables.slots[slot];
        let parameter = self.function.add_block_parameter(block, ty.ir());
        self.function[parameter].origin = origin;
        parameter
    }
}
