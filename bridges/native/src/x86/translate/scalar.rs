//! Scalar forms that take more than one row can say.

use std::sync::LazyLock;

use iced_x86::Mnemonic::{self, *};
use regalloc2::Operand as Constraint;
use vplan_core::ir::{BinaryOp, Callee, CastOp, Compound, Effects, Op, Sign, Type, UnaryOp, low_bits};
use vplan_costmodel::Features;
use vplan_lowering::Selected;
use vplan_lowering::x86::Sequence;

use super::rows::mnemonic_of;
use super::{Result, Translator, kind_of};
use crate::Reason;
use crate::program::{Kind, Register};
use crate::x86::convention::{RAX, RCX, RDX};
use crate::x86::instruction::Operand::{Immediate, Read};
use crate::x86::instruction::{Base, Memory, Operand};

/// C's `fmaf` and `fma`, and for code that is loaded the `libm` crate's, since MinGW's do not round once.
static FUSED: LazyLock<[Callee; 2]> = LazyLock::new(|| {
    extern "C" fn single(x: f32, y: f32, z: f32) -> f32 {
        libm::fmaf(x, y, z)
    }
    extern "C" fn double(x: f64, y: f64, z: f64) -> f64 {
        libm::fma(x, y, z)
    }
    [("fmaf", single as *const (), Type::F32), ("fma", double as *const (), Type::F64)].map(|(name, address, ty)| {
        let (address, effects) = (Some(address.expose_provenance()), Effects::empty());
        Callee { name: name.into(), address, effects, extensions: Vec::new(), results: vec![ty], handle: 0 }
    })
});

impl<'a> Translator<'a> {
    pub(super) fn sequence(&mut self, selected: &'a Selected, sequence: Sequence) -> Result {
        let result = match sequence {
            Sequence::Compare | Sequence::Overflows => return self.boolean(selected),
            Sequence::Select => return self.select(selected),
            Sequence::Blend => return self.blend(selected),
            Sequence::Extreme => return self.extreme(selected),
            Sequence::Store => return self.store(selected),
            Sequence::Call => return self.call(selected),
            Sequence::FusedByCall => {
                return self.call_to(&FUSED[usize::from(self.type_of(selected.value) == Type::F64)], selected);
            }
            Sequence::Field => return self.field(selected),
            Sequence::StackSlot => return self.reserve(selected),
            Sequence::Load => self.load(selected)?,
            Sequence::Sum => self.sum(selected)?,
            Sequence::SmallMultiple => self.small_multiple(selected)?,
            Sequence::Divide | Sequence::MultiplyHigh => self.double_word(selected)?,
            Sequence::Rotate => self.rotate(selected)?,
            Sequence::Shift => self.shift(selected)?,
            Sequence::ScanBits => self.scan_bits(selected)?,
            Sequence::Extend => self.extension(selected)?,
            Sequence::ToFloat => self.convert_to_float(selected)?,
            Sequence::SignBit => self.sign_bit(selected)?,
        };
        self.alias(selected.value, result);
        Ok(())
    }

    fn load(&mut self, selected: &Selected) -> Result<Register> {
        let (source, ty) = (self.input(selected, 0)?, self.type_of(selected.value));
        match ty {
            Type::F32 => self.compute(Vmovss, Kind::V128, &[source]),
            Type::F64 => self.compute(Vmovsd, Kind::V128, &[source]),
            _ => self.extend(source, ty.bits(), Sign::Unsigned, kind_of(ty)),
        }
    }

    fn store(&mut self, selected: &Selected) -> Result {
        let ty = self.type_of(self.function[selected.operation].operands[1]);
        let (mnemonic, source) = match (ty, self.input(selected, 1)?) {
            (Type::F32, source) => (Vmovss, source),
            (Type::F64, source) => (Vmovsd, source),
            (_, Read(register)) => (Mov, Read(register.at(Kind::general(ty.bits())))),
            (_, immediate) => (Mov, immediate),
        };
        let destination = self.input(selected, 0)?;
        self.emit(mnemonic, &[destination, source])
    }

    /// `lea`, which overwrites nothing. It becomes `add` if the allocator reuses an operand's register anyway.
    fn sum(&mut self, selected: &Selected) -> Result<Register> {
        let x = self.input_register(selected, 0)?;
        let mut address = Memory::new(Base::Register(x.id), 0, Memory::ANY_SIZE);
        match self.input(selected, 1)? {
            Immediate(number) => address.displacement = number as i32,
            Read(y) => address.index = Some((y.at(Kind::Qword), 1)),
            y => return self.update(Add, x, &[y]),
        }
        self.compute(Lea, x.kind, &[Operand::Memory(address)])
    }

    fn small_multiple(&mut self, selected: &Selected) -> Result<Register> {
        let (x, Immediate(factor)) = (self.input_register(selected, 0)?, self.input(selected, 1)?) else {
            return Err(Reason::NoForm);
        };
        let index = Some((x.at(Kind::Qword), factor as u8 - 1));
        self.compute(
            Lea,
            x.kind,
            &[Operand::Memory(Memory { index, ..Memory::new(Base::Register(x.id), 0, Memory::ANY_SIZE) })],
        )
    }

    /// The instructions that work on `rdx:rax`.
    fn double_word(&mut self, selected: &Selected) -> Result<Register> {
        let (mnemonic, wants_upper) = match self.function[selected.operation].op {
            Op::Binary(BinaryOp::SDiv) => (Idiv, false),
            Op::Binary(BinaryOp::SRem) => (Idiv, true),
            Op::Binary(BinaryOp::UDiv) => (Div, false),
            Op::Binary(BinaryOp::URem) => (Div, true),
            Op::Compound(Compound::MulHigh(sign)) => (sign.pick(Imul, Mul), true),
            _ => return Err(Reason::NoForm),
        };
        let key = (self.label, mnemonic, self.function[selected.operation].operands.clone());
        let halves = match self.own.double_word.take().filter(|last| last.0 == key) {
            Some((_, halves)) => halves,
            None => self.both_halves(selected, mnemonic)?,
        };
        self.own.double_word = Some((key, halves));
        Ok(halves[usize::from(wants_upper)])
    }

    fn both_halves(&mut self, selected: &Selected, mnemonic: Mnemonic) -> Result<[Register; 2]> {
        let (x, y) = (self.input_register(selected, 0)?, self.input(selected, 1)?);
        let above = match mnemonic {
            Div => Some(self.integer_constant(0)?),
            Idiv => {
                let above = self.fresh(x.kind);
                let implicit = [Constraint::reg_fixed_use(x.id, RAX), Constraint::reg_fixed_def(above.id, RDX)];
                self.emit_with(if x.kind == Kind::Qword { Cqo } else { Cdq }, &[], implicit)?;
                Some(above)
            }
            _ => None,
        };
        let (lower, upper) = (self.fresh(x.kind), self.fresh(x.kind));
        let implicit = [
            Constraint::reg_fixed_use(x.id, RAX),
            Constraint::reg_fixed_def(lower.id, RAX),
            Constraint::reg_fixed_def(upper.id, RDX),
        ];
        let above = above.map(|above| Constraint::reg_fixed_use(above.id, RDX));
        self.emit_with(mnemonic, &[y], implicit.into_iter().chain(above))?;
        Ok([lower, upper])
    }

    fn emit_with(
        &mut self,
        mnemonic: Mnemonic,
        operands: &[Operand],
        implicit: impl IntoIterator<Item = Constraint>,
    ) -> Result {
        let mut instruction = self.instruction(mnemonic, operands, None)?;
        instruction.implicit.extend(implicit);
        self.append(instruction);
        Ok(())
    }

    fn rotate(&mut self, selected: &Selected) -> Result<Register> {
        let operation = &self.function[selected.operation];
        let (bits, leftwards) = (i64::from(operation.ty.bits()), operation.op == Op::Compound(Compound::FunnelLeft));
        let x = self.input_register(selected, 0)?.at(Kind::general(operation.ty.bits()));
        match self.input(selected, 2)? {
            Immediate(amount) => {
                let rightwards = [Read(x), Immediate(if leftwards { -amount } else { amount }.rem_euclid(bits))];
                match bits >= 32 && self.features.contains(Features::BMI2) {
                    true => self.compute(Rorx, x.kind, &rightwards),
                    false => self.update(Ror, x, &rightwards[1..]),
                }
            }
            Read(amount) => self.by_count(if leftwards { Rol } else { Ror }, x, amount),
            _ => Err(Reason::NoForm),
        }
    }

    fn shift(&mut self, selected: &Selected) -> Result<Register> {
        let (x, amount) = (self.input_register(selected, 0)?, self.input_register(selected, 1)?);
        self.by_count(mnemonic_of(selected)?, x, amount)
    }

    /// A shift or rotation by `cl`.
    fn by_count(&mut self, mnemonic: Mnemonic, x: Register, amount: Register) -> Result<Register> {
        let result = self.fresh(x.kind);
        let operands = [Operand::Modify(x.id, result), Operand::Count];
        self.emit_with(mnemonic, &operands, [Constraint::reg_fixed_use(amount.id, RCX)])?;
        Ok(result)
    }

    /// `bsf` and `bsr` give the place of a set bit, and set the zero flag if there is none.
    fn scan_bits(&mut self, selected: &Selected) -> Result<Register> {
        let (mnemonic, ty) = (mnemonic_of(selected)?, self.type_of(selected.value));
        let flip = if mnemonic == Bsr { ty.bits() - 1 } else { 0 };
        let (x, for_zero) = (self.input(selected, 0)?, self.integer_constant((ty.bits() ^ flip).into())?);
        let place = self.compute(mnemonic, kind_of(ty), &[x])?;
        let place = self.update(Cmove, place, &[Read(for_zero.at(place.kind))])?;
        if flip == 0 { Ok(place) } else { self.update(Xor, place, &[Immediate(flip.into())]) }
    }

    /// An extension, or an `and` that keeps the low 8, 16 or 32 bits.
    fn extension(&mut self, selected: &Selected) -> Result<Register> {
        let operation = &self.function[selected.operation];
        let (sign, bits) = match (&operation.op, &self.function[operation.operands[operation.operands.len() - 1]]) {
            (&Op::Cast(CastOp::Extend(sign)), source) => (sign, source.ty.bits()),
            (_, kept) if let Op::Const(ones) = kept.op => (Sign::Unsigned, ones.count_ones()),
            _ => return Err(Reason::NoForm),
        };
        let source = self.input(selected, 0)?;
        self.extend(source, bits, sign, kind_of(operation.ty))
    }

    /// A register of `kind` with the low `bits` of `source`, extended. Memory has a whole 1, 2, 4 or 8 bytes.
    pub(super) fn extend(&mut self, source: Operand, bits: u32, sign: Sign, kind: Kind) -> Result<Register> {
        let width = Kind::general(bits);
        let source = match source {
            Read(register) if bits >= 8 * kind.bytes() => return Ok(register.at(kind)),
            Read(register) if u32::from(self.significant_bits[register.id.vreg()]) + sign.pick(1, 0) <= bits => {
                return Ok(register.at(kind));
            }
            Read(register) if bits != 8 * width.bytes() => {
                return self.extend_odd(register.at(kind), bits, sign);
            }
            Read(register) => Read(register.at(width)),
            memory => memory,
        };
        let result = match (sign, width) {
            (Sign::Signed, Kind::Byte | Kind::Word) => return self.compute(Movsx, kind, &[source]),
            (Sign::Signed, Kind::Dword) if kind == Kind::Qword => return self.compute(Movsxd, kind, &[source]),
            (Sign::Unsigned, Kind::Byte | Kind::Word) => self.compute(Movzx, Kind::Dword, &[source])?,
            _ => self.compute(Mov, width, &[source])?,
        };
        self.significant_bits[result.id.vreg()] = 8 * width.bytes() as u8;
        Ok(result.at(kind))
    }

    fn extend_odd(&mut self, register: Register, bits: u32, sign: Sign) -> Result<Register> {
        if sign == Sign::Unsigned && bits < 32 {
            let result = self.update(And, register.at(Kind::Dword), &[Immediate(low_bits(bits) as i64)])?;
            self.significant_bits[result.id.vreg()] = bits as u8;
            return Ok(result.at(register.kind));
        }
        if bits == 1 && self.significant_bits[register.id.vreg()] == 1 {
            return self.update(Neg, register, &[]);
        }
        let unused = [Immediate(8 * i64::from(register.kind.bytes()) - i64::from(bits))];
        let raised = self.update(Shl, register, &unused)?;
        self.update(sign.pick(Sar, Shr), raised, &unused)
    }

    /// The conversion merges into its first source, so that is a new zero, which waits for nothing.
    fn convert_to_float(&mut self, selected: &Selected) -> Result<Register> {
        let inputs = [Read(self.vector_constant(&[0], Kind::V128)?), self.input(selected, 0)?];
        self.compute(mnemonic_of(selected)?, Kind::V128, &inputs)
    }

    fn sign_bit(&mut self, selected: &Selected) -> Result<Register> {
        let operation = &self.function[selected.operation];
        let sign = 1u128 << (operation.ty.bits() - 1);
        let (mnemonic, pattern) =
            if operation.op == Op::Unary(UnaryOp::FNeg) { (Vxorps, sign) } else { (Vandps, sign - 1) };
        let inputs = [self.input(selected, 0)?, Operand::Memory(self.in_pool(&pattern.to_le_bytes()))];
        self.compute(mnemonic, Kind::V128, &inputs)
    }
}
