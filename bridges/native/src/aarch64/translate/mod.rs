//! Translates AArch64's forms.
//!
//! A form is translated from its instruction in the IR, and a fused one reads through to those that it takes in.
//! Where it cannot take one in after all, that is computed on the spot by its own form.

mod conditions;
mod constants;
mod memory;
mod neon;
mod pairs;
mod permute;
mod rows;
mod scalar;
mod sve;

use regalloc2::{Operand as Constraint, PReg, RegClass};
use smallvec::SmallVec;
use vplan_core::ir::{self, Op, Sign, Type, Value};
use vplan_costmodel::Features;
use vplan_lowering::{Encoding, Form, Lowered, Selected};

use super::instruction::{Content, Instruction, Operand, Shape, Shape::*};
use super::{frame, opcodes};
use crate::Reason;
use crate::convention::StackArgument;
use crate::program::{Condition, Register};
use crate::translate::{Case, Result, Translate, bits_of, lane_bits};

type Translator<'a> = crate::translate::Translator<'a, State>;
type Operands = SmallVec<[Operand; 5]>;

/// What translation for AArch64 keeps besides.
pub(crate) struct State {
    /// A row per value: the instruction that reads it, if nothing else does.
    sole_users: Vec<Option<Value>>,
    /// How many lists of registers have been taken.
    lists: u8,
    /// The latest accesses, with none left out between them.
    recent: Vec<pairs::Recent>,
}

impl Translate for State {
    type Instruction = Instruction;

    fn new(lowered: &Lowered) -> Self {
        let (function, uses) = (&lowered.function, lowered.function.use_counts());
        let mut sole_users = vec![None; uses.len()];
        for &user in function.blocks.iter().flat_map(|block| &block.instructions) {
            let inputs = function[user].inputs().filter(|input| uses[input.index()] == 1);
            inputs.for_each(|input| sole_users[input.index()] = Some(user));
        }
        Self { sole_users, lists: 0, recent: Vec::new() }
    }

    fn spare_registers(_: Features) -> [usize; 2] {
        [16, 31]
    }

    fn form<'a>(translator: &mut Translator<'a>, selected: &'a Selected) -> Result {
        translator.form(selected)
    }

    fn materialize(translator: &mut Translator, value: Value) -> Result<Register> {
        translator.materialize(value)
    }

    fn condition(translator: &mut Translator, value: Value) -> Result<Condition> {
        translator.condition(value)
    }

    fn compare_with_case(translator: &mut Translator, subject: Register, case: u64, test: Case) -> Result<Condition> {
        translator.compare_with_number(Shape::general(8 * subject.kind.bytes()), subject, case)?;
        Ok(if test == Case::Equal { conditions::EQUAL } else { conditions::LOWER })
    }

    fn extend(translator: &mut Translator, register: Register, bits: u32, sign: Sign) -> Result<Register> {
        translator.extend(register, bits, sign, Shape::general(8 * register.kind.bytes()))
    }

    fn enter(translator: &mut Translator, entry: Vec<Constraint>, on_stack: &[(Value, StackArgument)]) -> Result {
        translator.push(crate::program::Instruction::declare(entry));
        for &(parameter, StackArgument { offset, bytes }) in on_stack {
            let (base, ty) = (Base.fixed(frame::FRAME_POINTER), translator.type_of(parameter));
            let register = translator.load_word(ty, bytes, base, offset + frame::RECORD_BYTES)?;
            translator.alias(parameter, register);
        }
        Ok(())
    }

    fn pass_on_stack(translator: &mut Translator, register: Register, place: StackArgument) -> Result {
        translator.store_word(register, place.bytes, Base.stack(), place.offset)
    }
}

/// The bits from one lane of a scalable vector to the next. A lane lies at the low end of this container.
fn container(ty: Type) -> u8 {
    (128 / ty.lanes.min) as u8
}

/// How instructions name a value of a legal type. A vector under 64 bits is the low end of one that has 64.
fn shape_of(ty: Type) -> Shape {
    match ty {
        _ if ty.lanes.scalable && ty.is_boolean() => P(container(ty)),
        _ if ty.lanes.scalable => Z(ty.bits() as u8),
        _ if ty.is_vector() => Vector(lane_bits(ty) as u8, bits_of(ty).max(64) as u8),
        _ if ty.is_float() => Scalar(ty.bits() as u8),
        _ => Shape::general(ty.bits()),
    }
}

/// The same for an instruction that knows no lanes.
fn bitwise_shape(ty: Type) -> Shape {
    match shape_of(ty) {
        Vector(_, size) => Vector(8, size),
        Z(_) => Z(64),
        other => other,
    }
}

impl<'a> Translator<'a> {
    fn form(&mut self, selected: &'a Selected) -> Result {
        let value = selected.value;
        match self.function[value].op {
            // The load that it reads has done it too.
            _ if self.registers[value.index()].is_some() => {}
            _ if selected.in_flags => self.waiting = Some(selected),
            Op::Call(_) => self.call(selected).map(|()| self.forget_accesses())?,
            Op::Field(_) => self.field(selected)?,
            Op::StackSlot(_) => self.reserve(selected)?,
            ref op if op.access().is_some() => self.access(selected)?,
            _ => self.operation(selected.form, value).map(|register| self.alias(value, register))?,
        }
        Ok(())
    }

    /// A new register with the result of an operation that touches no memory.
    fn operation(&mut self, form: &Form, value: Value) -> Result<Register> {
        let instruction = &self.function[value];
        match form.encoding {
            Encoding::Copy => self.read(instruction.operands[0]),
            Encoding::AArch64(format) => self.row(form, format, instruction),
            Encoding::None | Encoding::X86(_) => Err(Reason::NoForm),
        }
    }

    /// A register that holds `value`.
    fn read(&mut self, value: Value) -> Result<Register> {
        match (self.computed(value)?, self.lowered.forms[value.index()], &self.function[value].op) {
            (Some(register), ..) => Ok(register),
            (None, Some(form), op) if op.effects().is_empty() => self.operation(form, value),
            (None, ..) => self.constant(value),
        }
    }

    /// `value` in a register, at the shape of its type.
    fn input(&mut self, value: Value) -> Result<Operand> {
        Ok(shape_of(self.type_of(value)).of(self.read(value)?))
    }

    fn inputs(&mut self, values: &[Value]) -> Result<Operands> {
        values.iter().map(|&value| self.input(value)).collect()
    }

    /// The bits in each lane of `value`, if it is such a constant.
    fn bits(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self.function[value].op { Some(bits) } else { None }
    }

    /// The operands of `value`, if its operation is `op`.
    fn operands_of(&self, value: Value, op: Op) -> Option<&'a [Value]> {
        let instruction: &ir::Instruction = &self.function[value];
        (instruction.op == op).then_some(&instruction.operands)
    }

    /// Emits the instruction if the target has it for these operands.
    fn try_emit(&mut self, mnemonic: &str, operands: &[Operand]) -> bool {
        let Some(found) = opcodes::find(mnemonic, operands, self.features) else { return false };
        self.push(Instruction::encoded(found, operands));
        true
    }

    fn emit(&mut self, mnemonic: &str, operands: &[Operand]) -> Result {
        self.try_emit(mnemonic, operands).then_some(()).ok_or_else(|| Reason::NoOpcode(mnemonic.into()))
    }

    /// Emits an instruction whose first operand is a new register, which takes the place of `old` if that is given.
    fn try_define(
        &mut self,
        mnemonic: &str,
        shape: Shape,
        old: Option<Register>,
        rest: &[Operand],
    ) -> Option<Register> {
        let result = self.next_register(shape.kind());
        let first = shape.holding(old.map_or(Content::Write(result.id), |old| Content::Modify(old.id, result.id)));
        let operands: Operands = [first].into_iter().chain(rest.iter().copied()).collect();
        self.try_emit(mnemonic, &operands).then_some(())?;
        self.fresh(shape.kind());
        // Writing 32 bits clears the rest of a register.
        self.significant_bits[result.id.vreg()] = if shape == W { 32 } else { 64 };
        Some(result)
    }

    fn try_compute(&mut self, mnemonic: &str, shape: Shape, inputs: &[Operand]) -> Option<Register> {
        self.try_define(mnemonic, shape, None, inputs)
    }

    fn compute(&mut self, mnemonic: &str, shape: Shape, inputs: &[Operand]) -> Result<Register> {
        self.try_compute(mnemonic, shape, inputs).ok_or_else(|| Reason::NoOpcode(mnemonic.into()))
    }

    fn update(&mut self, mnemonic: &str, shape: Shape, old: Register, inputs: &[Operand]) -> Result<Register> {
        self.try_define(mnemonic, shape, Some(old), inputs).ok_or_else(|| Reason::NoOpcode(mnemonic.into()))
    }

    /// The first of up to four consecutive vector registers. Lists take turns, so that several can be live.
    fn next_list(&mut self) -> u8 {
        self.own.lists = (self.own.lists + 1) % 3;
        32 - 4 * (self.own.lists + 1)
    }

    /// Ties `members` to the list from `first` on, in the instruction that was just emitted.
    fn tie_list(&mut self, first: u8, members: &[Register], tie: fn(regalloc2::VReg, PReg) -> Constraint) {
        let tied = members.iter().zip(usize::from(first)..);
        let tied = tied.map(|(member, number)| tie(member.id, PReg::new(number, RegClass::Float)));
        if let Some(last) = self.program.blocks[self.label].instructions.last_mut() {
            last.constraints.extend(tied);
        }
    }
}
