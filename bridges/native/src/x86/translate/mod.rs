//! Translates x86-64's forms.

mod conditions;
mod constants;
mod rows;
mod scalar;
mod updates;

use iced_x86::{ConditionCode, Mnemonic};
use regalloc2::Operand as Constraint;
use vplan_core::ir::{self, Op, Sign, Type, Value};
use vplan_costmodel::Features;
use vplan_lowering::x86::Format;
use vplan_lowering::{Address, Encoding, Lowered, Selected};

use super::convention::RAX;
use super::instruction::{Action, Base, Instruction, Memory, Operand, WriteMask};
use super::opcodes;
use crate::Reason;
use crate::convention::StackArgument;
use crate::program::{self, Condition, Kind, Label, Link, Register};
use crate::translate::{Case, Result, Translate, bits_of, kind_of};

type Translator<'a> = crate::translate::Translator<'a, State>;

/// Where an instruction is, and what it does to which values.
type Computation = (Label, Mnemonic, smallvec::SmallVec<[Value; 4]>);

/// The general registers that cost no push and pop.
const FREE_GENERAL_REGISTERS: usize = 9;

/// What translation for x86-64 keeps besides.
pub(crate) struct State {
    /// The last division, whose one instruction has given both the quotient and the remainder.
    double_word: Option<(Computation, [Register; 2])>,
}

impl Translate for State {
    type Instruction = Instruction;

    fn new(_: &Lowered) -> Self {
        Self { double_word: None }
    }

    /// One vector register stays free, for the temporaries that the survey does not see.
    fn spare_registers(features: Features) -> [usize; 2] {
        [FREE_GENERAL_REGISTERS, if features.contains(Features::AVX512VL) { 31 } else { 15 }]
    }

    fn joined_forms(translator: &mut Translator, forms: &[Selected]) -> Result<Option<usize>> {
        translator.update_in_memory(forms)
    }

    fn form<'a>(translator: &mut Translator<'a>, selected: &'a Selected) -> Result {
        match &selected.form.encoding {
            Encoding::None | Encoding::AArch64(_) => Err(Reason::NoForm),
            Encoding::Copy => translator.rename(selected),
            Encoding::X86(Format::Instruction(slots)) => translator.row(selected, slots),
            Encoding::X86(Format::Test(_)) => translator.boolean(selected),
            Encoding::X86(Format::Indexed) => translator.indexed(selected),
            Encoding::X86(Format::Scalar(sequence)) => translator.sequence(selected, *sequence),
        }
    }

    fn materialize(translator: &mut Translator, value: Value) -> Result<Register> {
        translator.materialize(value)
    }

    fn condition(translator: &mut Translator, value: Value) -> Result<Condition> {
        translator.condition(value).map(numbered)
    }

    fn compare_with_case(translator: &mut Translator, subject: Register, case: u64, test: Case) -> Result<Condition> {
        let case = match i32::try_from(case as i64) {
            Ok(small) => Operand::Immediate(small.into()),
            Err(_) if subject.kind == Kind::Dword => Operand::Immediate((case as i32).into()),
            Err(_) => Operand::Read(translator.integer_constant(case)?.at(Kind::Qword)),
        };
        translator.emit(Mnemonic::Cmp, &[Operand::Read(subject), case])?;
        Ok(numbered(if test == Case::Equal { ConditionCode::e } else { ConditionCode::b }))
    }

    fn extend(translator: &mut Translator, register: Register, bits: u32, sign: Sign) -> Result<Register> {
        translator.extend(Operand::Read(register), bits, sign, register.kind)
    }

    /// The prologue leaves the address of the stack arguments in `rax`.
    fn enter(translator: &mut Translator, mut entry: Vec<Constraint>, on_stack: &[(Value, StackArgument)]) -> Result {
        let arguments = translator.fresh(Kind::Qword).id;
        entry.extend(on_stack.first().map(|_| Constraint::reg_fixed_def(arguments, RAX)));
        translator.push(program::Instruction::declare(entry));
        for &(parameter, place) in on_stack {
            let (mnemonic, register) = word_move(translator.define(parameter));
            let word = Memory::new(Base::Register(arguments), place.offset as i32, 8);
            translator.emit(mnemonic, &[Operand::Write(register), Operand::Memory(word)])?;
        }
        Ok(())
    }

    fn pass_on_stack(translator: &mut Translator, register: Register, place: StackArgument) -> Result {
        let ((mnemonic, register), word) = (word_move(register), Memory::new(Base::Outgoing, place.offset as i32, 8));
        translator.emit(mnemonic, &[Operand::Memory(word), Operand::Read(register)])
    }
}

fn numbered(code: ConditionCode) -> Condition {
    Condition(code as u8 - ConditionCode::o as u8)
}

/// The instruction that moves a word of the stack to or from `register`, and the register's name in it.
fn word_move(register: Register) -> (Mnemonic, Register) {
    if register.kind.is_vector() { (Mnemonic::Vmovq, register) } else { (Mnemonic::Mov, register.at(Kind::Qword)) }
}

impl Translator<'_> {
    fn append(&mut self, instruction: Instruction) {
        // Writing 32 bits clears the rest of a register.
        if let Action::Encode(_) = instruction.action
            && let Some(Operand::Write(result) | Operand::Modify(_, result)) = instruction.operands.first()
            && result.kind == Kind::Dword
        {
            self.significant_bits[result.id.vreg()] = 32;
        }
        self.push(instruction);
    }

    fn instruction(&self, mnemonic: Mnemonic, operands: &[Operand], mask: Option<WriteMask>) -> Result<Instruction> {
        let encodings = opcodes::find(mnemonic, operands, mask.is_some(), self.features)
            .ok_or_else(|| Reason::NoOpcode(format!("{mnemonic:?}").to_lowercase()))?;
        let mut instruction = Instruction { mask, ..Instruction::new(Action::Encode(encodings), operands) };
        if encodings.usual.overwrites(operands)
            && let (Operand::Write(result), Operand::Read(old)) = (operands[0], instruction.operands.remove(1))
        {
            instruction.operands[0] = Operand::Modify(old.id, result);
        }
        Ok(instruction)
    }

    fn emit(&mut self, mnemonic: Mnemonic, operands: &[Operand]) -> Result {
        self.instruction(mnemonic, operands, None).map(|instruction| self.append(instruction))
    }

    /// Emits an instruction that writes a new register, which is its first operand.
    fn compute(&mut self, mnemonic: Mnemonic, kind: Kind, inputs: &[Operand]) -> Result<Register> {
        let result = self.fresh(kind);
        self.emit_after(mnemonic, Operand::Write(result), inputs)?;
        Ok(result)
    }

    /// Emits an instruction that overwrites its first operand, `old`, and returns the new contents.
    fn update(&mut self, mnemonic: Mnemonic, old: Register, inputs: &[Operand]) -> Result<Register> {
        let result = self.fresh(old.kind);
        self.emit_after(mnemonic, Operand::Modify(old.id, result), inputs)?;
        Ok(result)
    }

    fn emit_after(&mut self, mnemonic: Mnemonic, first: Operand, rest: &[Operand]) -> Result {
        let mut operands = [first; 4];
        operands[1..=rest.len()].copy_from_slice(rest);
        self.emit(mnemonic, &operands[..=rest.len()])
    }

    /// An operand of a form as one of an instruction.
    fn input(&mut self, selected: &Selected, place: usize) -> Result<Operand> {
        Ok(match selected.operands[place] {
            vplan_lowering::Operand::Value(value) => Operand::Read(self.register(value)?),
            vplan_lowering::Operand::Immediate(number) => Operand::Immediate(number),
            vplan_lowering::Operand::Memory { address, access, broadcast } => {
                let access = &self.function[access];
                let ty = if access.ty == Type::VOID {
                    self.type_of(access.operands[access.operands.len() - 1])
                } else {
                    access.ty
                };
                let bytes = if broadcast { ty.bits() } else { bits_of(ty) }.div_ceil(8) as u8;
                Operand::Memory(Memory { bytes, broadcast, ..self.address(address)? })
            }
        })
    }

    /// An operand of a form that can only be a register.
    fn input_register(&mut self, selected: &Selected, place: usize) -> Result<Register> {
        match self.input(selected, place)? {
            Operand::Read(register) => Ok(register),
            _ => Err(Reason::internal("an operand that must be a register was folded")),
        }
    }

    fn address(&mut self, address: Address) -> Result<Memory> {
        let index = address.index.map(|index| self.register(index)).transpose()?.map(|index| (index, address.scale));
        let local = address.base.and_then(|base| self.locals.get(&base)?.checked_add(address.displacement));
        let (base, displacement) = match address.base.map(|base| (base, &self.function[base].op)) {
            None => (Base::Zero, address.displacement),
            Some(_) if let Some(offset) = local.filter(|offset| offset.unsigned_abs() < 1 << 30) => {
                (Base::Locals, offset)
            }
            Some((_, Op::Symbol(symbol))) if index.is_none() && holds_offset(symbol, address.displacement) => {
                (Base::Linked(Link::Contents(self.symbol(&symbol.name, || symbol.clone()))), address.displacement)
            }
            Some((base, _)) => (Base::Register(self.register(base)?.id), address.displacement),
        };
        Ok(Memory { index, ..Memory::new(base, displacement, Memory::ANY_SIZE) })
    }
}

/// Whether a symbol's contents are known, and reach past `offset`.
fn holds_offset(symbol: &ir::Symbol, offset: i32) -> bool {
    symbol.contents.as_ref().is_some_and(|contents| usize::try_from(offset).is_ok_and(|offset| offset < contents.len()))
}
