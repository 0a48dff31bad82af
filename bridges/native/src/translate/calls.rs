//! The function's entry and returns, its calls, and its stack slots.

use std::sync::Arc;

use regalloc2::{Operand as Constraint, PReg};
use vplan_core::ir::{Op, Origin, Scalar, Sign, Symbol, Trap, Type, Value};
use vplan_lowering::Selected;

use super::{Result, Translate, Translator, kind_of};
use crate::convention::ArgumentPlace;
use crate::frame::{LOCAL_ALIGNMENT, MAX_FRAME_BYTES};
use crate::program::{Callee, Exit, Instruction, Register};
use crate::{Destination, Reason};

fn check_passable(mut types: impl Iterator<Item = Type>) -> Result {
    let is_passable = |ty: &Type| !ty.is_vector() && !matches!(ty.element, Scalar::Void | Scalar::Tuple);
    types.find(|ty| !is_passable(ty)).map_or(Ok(()), |ty| Err(Reason::Convention(ty)))
}

impl<'a, M: Translate> Translator<'a, M> {
    fn result_registers(&self, types: &[Type]) -> Result<Vec<PReg>> {
        check_passable(types.iter().copied())?;
        self.convention.results(types).ok_or(Reason::TooManyResults)
    }

    /// Defines the function's parameters.
    pub(super) fn enter(&mut self) -> Result {
        let function = self.function;
        let types = function.parameters().iter().map(|&parameter| function[parameter].ty);
        check_passable(types.clone())?;
        self.result_registers(&function.results)?;
        let (mut entry, mut on_stack) = (Vec::new(), Vec::new());
        for (&parameter, place) in function.parameters().iter().zip(self.convention.arguments(types)) {
            match place {
                ArgumentPlace::Register(place) => {
                    entry.push(Constraint::reg_fixed_def(self.define(parameter).id, place))
                }
                ArgumentPlace::Stack(place) => on_stack.push((parameter, place)),
            }
        }
        self.program.has_stack_arguments = !on_stack.is_empty();
        M::enter(self, entry, &on_stack)
    }

    pub(super) fn leave(&mut self, values: &[Value]) -> Result<Exit> {
        let places = self.result_registers(&self.function.results)?;
        let results = values.iter().zip(places).map(|(&value, place)| {
            Ok(Constraint::reg_fixed_use(self.passed(value, self.function.result_extension)?.id, place))
        });
        results.collect::<Result<_>>().map(Exit::Return)
    }

    /// Leaves a failed check, with what it reports where two results would be.
    pub(super) fn fail(&mut self, trap: Trap, origin: Origin, values: &[Value]) -> Result<Exit> {
        let values = if self.destination == Destination::Loaded { values } else { &[] };
        self.program.traps.push((trap, origin, !values.is_empty()));
        let registers = self.convention.reported();
        let place = |(&value, place)| Ok(Constraint::reg_fixed_use(self.private_register(value)?.id, place));
        let reported = values.iter().zip(registers).map(place).collect::<Result<_>>()?;
        Ok(Exit::Trap(self.program.traps.len() as u32 - 1, reported))
    }

    /// A register with `value` as the convention wants it.
    fn passed(&mut self, value: Value, extension: Option<Sign>) -> Result<Register> {
        let (register, ty) = (self.private_register(value)?, self.type_of(value));
        match extension {
            Some(sign) if ty.is_int() => M::extend(self, register, ty.bits(), sign),
            _ => Ok(register),
        }
    }

    pub fn call(&mut self, selected: &'a Selected) -> Result {
        let Op::Call(callee) = &self.function[selected.operation].op else { return Err(Reason::NoForm) };
        self.call_to(callee, selected)
    }

    /// Calls `callee` with the operands of `selected`, for its value.
    pub fn call_to(&mut self, callee: &'a vplan_core::ir::Callee, selected: &Selected) -> Result {
        let function = self.function;
        let operation = &function[selected.operation];
        let types = operation.operands.iter().map(|&argument| function[argument].ty);
        check_passable(types.clone())?;
        let destination = match (self.destination, callee.address) {
            (Destination::Loaded, Some(address)) => Callee::Address(address as u64),
            (Destination::Loaded, None) if callee.name != function.name => {
                return Err(Reason::Unresolved(callee.name.clone()));
            }
            _ => Callee::Symbol(self.symbol(&callee.name, || {
                Arc::new(Symbol { name: callee.name.clone(), object: Default::default(), size: 0, contents: None })
            })),
        };
        self.program.calls_out |= matches!(destination, Callee::Address(_));
        let mut constraints = Vec::new();
        for (number, place) in self.convention.arguments(types).enumerate() {
            let register = self.passed(operation.operands[number], callee.extensions.get(number).copied().flatten())?;
            match place {
                ArgumentPlace::Register(place) => constraints.push(Constraint::reg_fixed_use(register.id, place)),
                ArgumentPlace::Stack(place) => {
                    M::pass_on_stack(self, register, place)?;
                    self.program.outgoing_bytes = self.program.outgoing_bytes.max(place.offset + place.bytes);
                }
            }
        }
        self.program.outgoing_bytes = self.program.outgoing_bytes.max(self.convention.shadow_bytes);
        let results: Vec<Register> = callee.results.iter().map(|&ty| self.fresh(kind_of(ty))).collect();
        let places = self.result_registers(&callee.results)?;
        constraints
            .extend(results.iter().zip(places).map(|(result, place)| Constraint::reg_fixed_def(result.id, place)));
        self.push(M::Instruction::call(destination, constraints));
        self.constants.end_stretch();
        match results[..] {
            [result] if operation.ty != Type::TUPLE => self.alias(selected.value, result),
            _ => _ = self.tuples.insert(selected.value, results),
        }
        Ok(())
    }

    /// One of the results of a call.
    pub fn field(&mut self, selected: &Selected) -> Result {
        let operation = &self.function[selected.operation];
        let (&Op::Field(place), Some(results)) = (&operation.op, self.tuples.get(&operation.operands[0])) else {
            return Err(Reason::NoForm);
        };
        self.alias(selected.value, results[usize::from(place)]);
        Ok(())
    }

    /// Reserves a stack slot. Its address is made where it is used.
    pub fn reserve(&mut self, selected: &Selected) -> Result {
        let Op::StackSlot(bytes) = self.function[selected.operation].op else { return Err(Reason::NoForm) };
        let start = self.program.local_bytes;
        if bytes > MAX_FRAME_BYTES - start {
            return Err(Reason::FrameTooLarge);
        }
        self.locals.insert(selected.value, start as i32);
        self.program.local_bytes = (start + bytes).next_multiple_of(LOCAL_ALIGNMENT);
        Ok(())
    }
}
