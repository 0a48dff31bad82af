//! The function's entry and returns, its calls, and its stack slots.

use std::sync::Arc;

use iced_x86::Mnemonic;
use regalloc2::{Operand as Constraint, PReg};
use vplan_core::ir::{Op, Origin, Scalar, Sign, Symbol, Trap, Type, Value};
use vplan_lowering::Selected;

use super::{Result, Translator, kind_of};
use crate::convention::{self, ArgumentPlace, RAX};
use crate::frame::{LOCAL_ALIGNMENT, MAX_FRAME_BYTES};
use crate::machine::{Action, Base, Exit, Instruction, Kind, Memory, Operand, Register};
use crate::{Destination, Reason};

fn check_passable(mut types: impl Iterator<Item = Type>) -> Result {
    let is_passable = |ty: &Type| !ty.is_vector() && !matches!(ty.element, Scalar::Void | Scalar::Tuple);
    types.find(|ty| !is_passable(ty)).map_or(Ok(()), |ty| Err(Reason::Convention(ty)))
}

fn result_registers(types: &[Type]) -> Result<Vec<PReg>> {
    check_passable(types.iter().copied())?;
    convention::results(types).ok_or(Reason::TooManyResults)
}

/// The instruction that moves a word of the stack to or from `register`, and the register's name in it.
fn word_move(register: Register) -> (Mnemonic, Register) {
    if register.kind.is_vector() { (Mnemonic::Vmovq, register) } else { (Mnemonic::Mov, register.at(Kind::Qword)) }
}

impl<'a> Translator<'a> {
    /// Defines the function's parameters.
    pub(super) fn enter(&mut self) -> Result {
        let function = self.function;
        let types = function.parameters().iter().map(|&parameter| function[parameter].ty);
        check_passable(types.clone())?;
        result_registers(&function.results)?;
        let (mut entry, mut on_stack) = (Instruction::new(Action::Declare, &[]), Vec::new());
        for (&parameter, place) in function.parameters().iter().zip(convention::arguments(types)) {
            let register = self.define(parameter);
            match place {
                ArgumentPlace::Register(place) => entry.implicit.push(Constraint::reg_fixed_def(register.id, place)),
                ArgumentPlace::Stack(offset) => on_stack.push((register, offset)),
            }
        }
        let arguments = self.fresh(Kind::Qword).id;
        self.program.has_stack_arguments = !on_stack.is_empty();
        entry.implicit.extend(self.program.has_stack_arguments.then(|| Constraint::reg_fixed_def(arguments, RAX)));
        self.push(entry);
        for (register, offset) in on_stack {
            let (mnemonic, register) = word_move(register);
            let word = Memory::new(Base::Register(arguments), offset, 8);
            self.emit(mnemonic, &[Operand::Write(register), Operand::Memory(word)])?;
        }
        Ok(())
    }

    pub(super) fn leave(&mut self, values: &[Value]) -> Result<Exit> {
        let places = result_registers(&self.function.results)?;
        let results = values.iter().zip(places).map(|(&value, place)| {
            Ok(Constraint::reg_fixed_use(self.passed(value, self.function.result_extension)?.id, place))
        });
        results.collect::<Result<_>>().map(Exit::Return)
    }

    /// Leaves a failed check, with what it reports where two results would be.
    pub(super) fn fail(&mut self, trap: Trap, origin: Origin, values: &[Value]) -> Result<Exit> {
        let values = if self.destination == Destination::Loaded { values } else { &[] };
        self.program.traps.push((trap, origin, !values.is_empty()));
        let place = |(&value, place)| Ok(Constraint::reg_fixed_use(self.private_register(value)?.id, place));
        let reported = values.iter().zip(convention::REPORTED).map(place).collect::<Result<_>>()?;
        Ok(Exit::Trap(self.program.traps.len() as u32 - 1, reported))
    }

    /// A register with `value` as the convention wants it.
    fn passed(&mut self, value: Value, extension: Option<Sign>) -> Result<Register> {
        let (register, ty) = (self.private_register(value)?, self.type_of(value));
        match extension {
            Some(sign) if ty.is_int() => self.extend(Operand::Read(register), ty.bits(), sign, register.kind),
            _ => Ok(register),
        }
    }

    pub(super) fn call(&mut self, selected: &'a Selected) -> Result {
        let function = self.function;
        let operation = &function[selected.operation];
        let Op::Call(callee) = &operation.op else { return Err(Reason::NoForm) };
        let types = operation.operands.iter().map(|&argument| function[argument].ty);
        check_passable(types.clone())?;
        let action = match (self.destination, callee.address) {
            (Destination::Loaded, Some(address)) => Action::CallAddress(address as u64),
            (Destination::Loaded, None) if callee.name != function.name => {
                return Err(Reason::Unresolved(callee.name.clone()));
            }
            _ => Action::CallSymbol(self.symbol(&callee.name, || {
                Arc::new(Symbol { name: callee.name.clone(), object: Default::default(), size: 0, contents: None })
            })),
        };
        let mut call = Instruction::new(action, &[]);
        for (number, place) in convention::arguments(types).enumerate() {
            let register = self.passed(operation.operands[number], callee.extensions.get(number).copied().flatten())?;
            match place {
                ArgumentPlace::Register(place) => call.implicit.push(Constraint::reg_fixed_use(register.id, place)),
                ArgumentPlace::Stack(offset) => {
                    let (mnemonic, register) = word_move(register);
                    self.emit(
                        mnemonic,
                        &[Operand::Memory(Memory::new(Base::Outgoing, offset, 8)), Operand::Read(register)],
                    )?;
                    self.program.outgoing_bytes = self.program.outgoing_bytes.max(offset as u32 + 8);
                }
            }
        }
        let results: Vec<Register> = callee.results.iter().map(|&ty| self.fresh(kind_of(ty))).collect();
        let places = result_registers(&callee.results)?;
        call.implicit
            .extend(results.iter().zip(places).map(|(result, place)| Constraint::reg_fixed_def(result.id, place)));
        self.push(call);
        self.constants.end_stretch();
        match results[..] {
            [result] if operation.ty != Type::TUPLE => self.alias(selected.value, result),
            _ => _ = self.call_results.insert(selected.value, results),
        }
        Ok(())
    }

    /// One of the results of a call.
    pub(super) fn field(&mut self, selected: &Selected) -> Result {
        let operation = &self.function[selected.operation];
        let (&Op::Field(place), Some(results)) = (&operation.op, self.call_results.get(&operation.operands[0])) else {
            return Err(Reason::NoForm);
        };
        self.alias(selected.value, results[usize::from(place)]);
        Ok(())
    }

    /// Reserves a stack slot. Its address is made where it is used.
    pub(super) fn reserve(&mut self, selected: &Selected) -> Result {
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
