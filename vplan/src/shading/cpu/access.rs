//! Loads, stores and atomics that cannot leave their variables.
//!
//! An offset wraps at 32 bits. Where it has a small step, the address is spelled in 64 bits as a start plus the column,
//! so that the planner sees consecutive lanes; the two agree wherever the offset is in bounds, and only there does the
//! access run. Any other load is made safe by its address, so that no lane needs a mask.

use std::sync::Arc;

use super::emitter::Emitter;
use super::{Atomic, Parameter, Part};
use crate::ir::*;
use crate::plan::RecipeId;
use crate::shading::Space;

/// The greatest step in bytes at which lanes are near enough to share wide accesses.
const NEAR: u32 = 32;
/// SPIR-V may state any offset.
const PLAIN: Access = Access::aligned(1);

impl Emitter<'_> {
    pub fn load(&mut self, id: RecipeId, part: Part) -> Value {
        let (ty, runs) = (self.program.plan[id].ty, self.runs(id, part));
        if let Some(address) = self.consecutive(id, part) {
            let loaded = self.when(runs, |this| Some(this.emit(Op::Load(PLAIN), ty, &[address])));
            return self.frozen(loaded.expect("a load has a value"));
        }
        let (load, offset) = (Op::Load(Access { never_faults: true, ..PLAIN }), self.program.plan[id].operands[0]);
        if self.as_constant(runs).is_none() && self.step(offset) == Some(0) && !self.is_private(part) {
            // One choice of address serves all parts of a vector.
            let addresses = [Parameter::Homes, Parameter::Address(part.variable)].map(|which| self.parameter(which));
            let [zeros, start] = addresses.map(|address| self.cast(CastOp::PtrToInt, address, Type::I64.element));
            let (to_zeros, offset) = (self.binary(BinaryOp::Sub, zeros, start), self.value(offset));
            let offset = self.resize(Sign::Unsigned, offset, 64);
            let offset = self.select(runs, offset, to_zeros);
            let address = self.address(part, offset);
            return self.emit(load, ty, &[address]);
        }
        let address = self.clamped_address(id, part, ty);
        let (loaded, zero) = (self.emit(load, ty, &[address]), self.constant(ty, 0));
        self.select(runs, loaded, zero)
    }

    /// Its value means nothing.
    pub fn store(&mut self, id: RecipeId, part: Part) -> Value {
        let (runs, value) = (self.runs(id, part), self.value(self.program.plan[id].operands[2]));
        let address = self.consecutive(id, part).unwrap_or_else(|| self.clamped_address(id, part, self.type_of(value)));
        self.when(runs, |this| {
            this.emit(Op::Store(PLAIN), Type::VOID, &[address, value]);
            None
        });
        value
    }

    pub fn atomic(&mut self, id: RecipeId, part: Part, atomic: Atomic) -> Value {
        let [value, expected] = [2, 3].map(|place| self.value(self.program.plan[id].operands[place]));
        let (runs, offset) = (self.runs(id, part), self.clamped(id, part));
        let is_seen = self.program.variables[part.variable].space != Space::Shared;
        let old = self.when(runs, |this| {
            if is_seen || this.invocation.is_some_and(|invocation| !invocation.is_ordered) {
                let start = this.parameter(Parameter::Address(part.variable));
                let (call, offset) = (this.callee(atomic, is_seen), this.binary_constant(BinaryOp::And, offset, !3));
                return Some(this.emit(call, Type::I32, &[start, offset, value, expected]));
            }
            let address = this.clamped_address(id, part, Type::I32);
            let old = this.emit(Op::Load(PLAIN), Type::I32, &[address]);
            let new = atomic.apply(this, old, value, expected);
            this.emit(Op::Store(PLAIN), Type::VOID, &[address, new]);
            Some(old)
        });
        self.frozen(old.expect("an atomic has a value"))
    }

    fn callee(&mut self, atomic: Atomic, is_seen: bool) -> Op {
        self.atomics.push(atomic);
        Op::Call(Arc::new(Callee {
            name: format!("{}_{}", if is_seen { "atomic" } else { "workgroup" }, atomic.name()),
            address: Some((self.host.atomics)(atomic, is_seen)),
            effects: Effects::READS | Effects::WRITES | Effects::TRAPS | Effects::OBSERVABLE,
            extensions: vec![None; 4],
            results: vec![Type::I32],
            handle: self.atomics.len() as u32 - 1,
        }))
    }

    fn step(&self, id: RecipeId) -> Option<i32> {
        self.spreads.spread(id).step()
    }

    fn is_private(&self, part: Part) -> bool {
        self.program.variables[part.variable].space == Space::Scratch
    }

    /// Whether the offset of an invocation that gets to the access is sure to be in bounds.
    pub fn is_proven(&mut self, id: RecipeId, part: Part) -> bool {
        let (_, greatest) =
            self.ranges.of(&self.program.plan, self.program.plan[id].operands[0]).bounds(Sign::Unsigned);
        greatest + i128::from(part.span) <= self.program.variables[part.variable].bytes.into()
    }

    /// The greatest offset that is in bounds.
    pub fn last(&mut self, part: Part) -> Value {
        let variable = self.program.variables[part.variable];
        let length = match variable.space {
            Space::Shared | Space::Scratch => self.word(variable.bytes),
            Space::Uniform | Space::Storage => self.parameter(Parameter::Length(part.variable)),
        };
        self.binary_constant(BinaryOp::Sub, length, part.span.into())
    }

    /// Whether the access is enabled and in bounds.
    fn runs(&mut self, id: RecipeId, part: Part) -> Value {
        let operands = &self.program.plan[id].operands;
        let is_enabled = self.value(operands[1]);
        if self.known.contains_key(id) || self.is_proven(id, part) {
            return is_enabled;
        }
        let (offset, last) = (self.value(operands[0]), self.last(part));
        let is_within = self.compare(Predicate::ULE, offset, last);
        self.binary(BinaryOp::And, is_within, is_enabled)
    }

    /// An offset that is in bounds, even for an invocation that does not get here.
    fn clamped(&mut self, id: RecipeId, part: Part) -> Value {
        let offset = self.program.plan[id].operands[0];
        let (is_fixed, offset) = (self.program.plan.constant(offset).is_some(), self.value(offset));
        if is_fixed && self.is_proven(id, part) {
            return offset;
        }
        let last = self.last(part);
        self.binary(BinaryOp::UMin, offset, last)
    }

    /// A private variable has the copies of each number side by side, so invocations with one index are consecutive.
    fn clamped_address(&mut self, id: RecipeId, part: Part, ty: Type) -> Value {
        let offset = self.clamped(id, part);
        let offset = self.resize(Sign::Signed, offset, 64);
        let Some(invocation) = self.invocation.filter(|_| self.is_private(part)) else {
            return self.address(part, offset);
        };
        let copies = self.program.invocations();
        let first = self.binary_constant(BinaryOp::Mul, offset, copies.into());
        let own = self.binary_constant(BinaryOp::Mul, invocation.index, (ty.bits() / 8).into());
        let offset = self.binary(BinaryOp::Add, first, own);
        self.address(Part { at: part.at * copies, ..part }, offset)
    }

    fn consecutive(&mut self, id: RecipeId, part: Part) -> Option<Value> {
        let offset = self.program.plan[id].operands[0];
        let step =
            self.step(offset).filter(|step| (1..=NEAR).contains(&step.unsigned_abs()) && !self.is_private(part))?;
        let (start, column) = (self.held(offset), self.invocation?.column);
        let (start, gone) =
            (self.resize(Sign::Signed, start, 64), self.binary_constant(BinaryOp::Mul, column, step as u64));
        let offset = self.binary(BinaryOp::Add, start, gone);
        Some(self.address(part, offset))
    }

    fn address(&mut self, part: Part, offset: Value) -> Value {
        let (start, at) = (self.parameter(Parameter::Address(part.variable)), self.index(part.at.into()));
        let vector = self.offset(start, offset);
        self.offset(vector, at)
    }
}

impl Atomic {
    fn name(self) -> String {
        match self {
            Self::Combine(op) => format!("{op:?}").to_lowercase(),
            Self::CompareExchange => "compare_exchange".into(),
            Self::Load | Self::Exchange => format!("{self:?}").to_lowercase(),
        }
    }

    fn apply<E: Emit>(self, graph: &mut E, old: E::Value, value: E::Value, expected: E::Value) -> E::Value {
        match self {
            Self::Load => old,
            Self::Exchange => value,
            Self::CompareExchange => {
                let is_expected = graph.compare(Predicate::EQ, old, expected);
                graph.select(is_expected, value, old)
            }
            Self::Combine(op) => {
                let element = if op.is_float() { Type::F32 } else { Type::I32 }.element;
                let [old, value] = [old, value].map(|word| graph.cast(CastOp::Bitcast, word, element));
                let new = graph.binary(op, old, value);
                graph.cast(CastOp::Bitcast, new, Type::I32.element)
            }
        }
    }
}
