//! Forms whose format says all that their instruction needs.

use vplan_core::ir::{BinaryOp, CastOp, HalfOp, Instruction, MachineOp, Op, Type, Value, low_bits};
use vplan_lowering::aarch64::Format;
use vplan_lowering::{Form, Site};

use super::{Operands, Result, Translator, bitwise_shape, shape_of};
use crate::Reason;
use crate::aarch64::instruction::{AGAIN, Content, Operand, Shape, Shape::*, number};
use crate::program::Register;
use crate::translate::{bits_of, lane_bits};

/// An input of a lengthening instruction: the lower or upper half of a register.
#[derive(Clone, Copy)]
enum Half {
    Lower(Register),
    Upper(Register),
    /// A constant, which is in both.
    Either(Register),
}

impl Translator<'_> {
    pub(super) fn row(&mut self, form: &Form, format: Format, instruction: &Instruction) -> Result<Register> {
        let (mnemonic, ty, operands) = (&form.mnemonic[..], instruction.ty, &instruction.operands[..]);
        match format {
            Format::Plain => {
                let mut inputs = self.inputs(operands)?;
                // SVE may overwrite the first.
                if matches!(instruction.op, Op::Binary(op) if op.commutes() && ty.lanes.scalable)
                    && self.dispensability(operands[1]) > self.dispensability(operands[0])
                {
                    inputs.swap(0, 1);
                }
                self.lane_wise(mnemonic, ty, &inputs)
            }
            Format::Bitwise => self.bitwise(mnemonic, instruction),
            Format::Immediate if !ty.is_vector() => self.arithmetic(mnemonic, instruction),
            Format::Immediate => self.by_number(mnemonic, instruction),
            Format::Accumulate if [Op::Fma, HalfOp::Fma.into()].contains(&instruction.op) => {
                self.accumulate(mnemonic, operands[2], &operands[..2])
            }
            Format::Accumulate => self.accumulate(mnemonic, operands[0], &operands[1..]),
            Format::Absorb => self.absorb(form, instruction),
            Format::Narrow => {
                let (x, bits) = (self.read(operands[0])?, ty.bits() as u8);
                self.compute(mnemonic, Vector(bits, 64), &[Vector(2 * bits, 128).of(x)])
            }
            Format::Long => self.lengthen(mnemonic, instruction, None),
            Format::LongAccumulate => {
                let (sum, product) = self.split_fused(form, instruction)?;
                let sum = self.read(sum)?;
                self.lengthen(mnemonic, &self.function[product], Some(sum))
            }
            Format::Wide => {
                let (wide, narrow) = self.split_fused(form, instruction)?;
                let (wide, half) = (self.read(wide)?, self.half(narrow)?);
                let wide = Vector(ty.bits() as u8, 128).of(wide);
                self.on_halves(mnemonic, ty, None, Some(wide), &[half], None)
            }
            Format::Permute => self.permute(instruction),
            Format::Sequence => match operands.iter().map(|&x| self.type_of(x)).chain([ty]).find(|ty| ty.is_vector()) {
                None => self.scalar_sequence(mnemonic, instruction),
                Some(vector) if vector.lanes.scalable => self.sve_sequence(form, instruction),
                Some(_) => self.neon_sequence(mnemonic, instruction),
            },
        }
    }

    /// `mnemonic d, inputs`. What SVE has only with a predicate gets one for all lanes, and overwrites its first input.
    pub(super) fn lane_wise(&mut self, mnemonic: &str, ty: Type, inputs: &[Operand]) -> Result<Register> {
        if let Some(result) = self.try_compute(mnemonic, shape_of(ty), inputs) {
            return Ok(result);
        }
        let Some(Content::Read(id)) = inputs.first().filter(|_| ty.lanes.scalable).map(|first| first.content) else {
            return Err(Reason::NoOpcode(mnemonic.into()));
        };
        let (all, old) = (Merging.of(self.all_lanes(ty)?), Register { id, kind: inputs[0].shape.kind() });
        match *inputs {
            [x] => self.update(mnemonic, shape_of(ty), old, &[all, x]),
            [_, y] => self.update(mnemonic, shape_of(ty), old, &[all, AGAIN, y]),
            _ => Err(Reason::NoOpcode(mnemonic.into())),
        }
    }

    fn bitwise(&mut self, mnemonic: &str, instruction: &Instruction) -> Result<Register> {
        let (ty, shape, &[x, y]) = (instruction.ty, bitwise_shape(instruction.ty), &instruction.operands[..]) else {
            return Err(Reason::NoForm);
        };
        let is_inverse = instruction.op == Op::Binary(BinaryOp::Xor) && self.bits(y) == Some(low_bits(ty.bits()));
        let x = self.read(x)?;
        if is_inverse && let Some(inverse) = self.try_compute("mvn", shape, &[shape.of(x)]) {
            return Ok(inverse);
        }
        let y = self.read(y)?;
        match shape {
            P(_) => {
                let all = Zeroing.of(self.all_lanes(ty)?);
                self.compute(mnemonic, P(8), &[all, P(8).of(x), P(8).of(y)])
            }
            _ if instruction.op == Op::Machine(MachineOp::AndNot) => {
                self.compute(mnemonic, shape, &[shape.of(y), shape.of(x)])
            }
            _ => self.compute(mnemonic, shape, &[shape.of(x), shape.of(y)]),
        }
    }

    /// A vector shifted by a constant, or SVE's sum with one.
    fn by_number(&mut self, mnemonic: &str, instruction: &Instruction) -> Result<Register> {
        let (shape, x) = (shape_of(instruction.ty), self.read(instruction.operands[0])?);
        match (&instruction.op, self.number_of(instruction)?) {
            (_, 0) => Ok(x),
            (Op::Binary(BinaryOp::Add | BinaryOp::Sub), term) => {
                self.update(mnemonic, shape, x, &[AGAIN, number(term)])
            }
            (_, amount) => self.compute(mnemonic, shape, &[shape.of(x), number(amount)]),
        }
    }

    /// The constant second operand. A shift by the width or more is poison, so any amount will do for it.
    pub(super) fn number_of(&self, instruction: &Instruction) -> Result<i64> {
        let bits = self.bits(instruction.operands[1]).ok_or(Reason::NoForm)?;
        let shifts = matches!(instruction.op, Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr));
        Ok(if shifts { bits.min(u64::from(instruction.ty.bits()) - 1) } else { bits } as i64)
    }

    fn accumulate(&mut self, mnemonic: &str, sum: Value, terms: &[Value]) -> Result<Register> {
        let (inputs, old) = (self.inputs(terms)?, self.read(sum)?);
        self.add_into(mnemonic, self.type_of(sum), old, inputs)
    }

    /// `mnemonic sum, inputs`, with a predicate for all lanes where SVE wants one.
    pub(super) fn add_into(
        &mut self,
        mnemonic: &str,
        ty: Type,
        sum: Register,
        mut inputs: Operands,
    ) -> Result<Register> {
        if let Some(result) = self.try_define(mnemonic, shape_of(ty), Some(sum), &inputs) {
            return Ok(result);
        }
        if ty.lanes.scalable {
            inputs.insert(0, Merging.of(self.all_lanes(ty)?));
        }
        self.update(mnemonic, shape_of(ty), sum, &inputs)
    }

    /// The operand that a fused form of two leaves as it is, and the one that it takes in.
    fn split_fused(&self, form: &Form, instruction: &Instruction) -> Result<(Value, Value)> {
        let site = Site { function: self.function, instruction, target: self.target };
        match (form.control.and_then(|places| places(&site)), &instruction.operands[..]) {
            (Some(0b01), &[taken, other]) | (Some(0b10), &[other, taken]) => Ok((other, taken)),
            _ => Err(Reason::NoForm),
        }
    }

    /// An operation that takes in a product, a shift or a sum of pairs.
    fn absorb(&mut self, form: &Form, instruction: &Instruction) -> Result<Register> {
        let (mnemonic, ty, (other, taken)) = (&form.mnemonic[..], instruction.ty, self.split_fused(form, instruction)?);
        let (shape, inner) = (shape_of(ty), &self.function[taken]);
        match inner.op {
            Op::Binary(BinaryOp::Mul) if !ty.is_vector() => {
                let inputs = self.inputs(&[inner.operands[0], inner.operands[1], other])?;
                self.compute(mnemonic, shape, &inputs)
            }
            Op::Binary(shift) if !ty.is_vector() => {
                let inputs = [self.input(other)?, shape.of(self.shiftable(shift, inner.operands[0])?)];
                let shift = match shift {
                    BinaryOp::Shl => Lsl,
                    BinaryOp::LShr => Lsr,
                    _ => Asr,
                };
                self.compute(mnemonic, shape, &[inputs[0], inputs[1], shift.number(self.number_of(inner)?)])
            }
            Op::Binary(BinaryOp::LShr | BinaryOp::AShr) => {
                let (inputs, sum) =
                    ([self.input(inner.operands[0])?, number(self.number_of(inner)?)], self.read(other)?);
                self.update(mnemonic, shape, sum, &inputs)
            }
            _ => self.accumulate(mnemonic, other, &inner.operands),
        }
    }

    /// An extension, or an operation on two extended values, into `sum` if that is given.
    fn lengthen(&mut self, mnemonic: &str, instruction: &Instruction, sum: Option<Register>) -> Result<Register> {
        let (ty, operands) = (instruction.ty, &instruction.operands);
        if let Op::Cast(CastOp::Extend(sign)) = instruction.op {
            let half = self.half_of(operands[0])?;
            return self.on_halves(sign.pick("sshll", "ushll"), ty, None, None, &[half], Some(number(0)));
        }
        // The row for products of 64 bits serves both signs.
        let mnemonic = match self.function[operands[0]].op {
            Op::Cast(CastOp::Extend(sign)) if mnemonic == "mull" => sign.pick("smull", "umull"),
            _ => mnemonic,
        };
        let halves = [self.half(operands[0])?, self.half(operands[1])?];
        self.on_halves(mnemonic, ty, sum, None, &halves, None)
    }

    /// What `wide` is the extension of, or the constant that it could be the extension of.
    fn half(&mut self, wide: Value) -> Result<Half> {
        let Instruction { op, ty, operands, .. } = &self.function[wide];
        match *op {
            Op::Const(bits) => self.splat(bits, ty.bits() / 2).map(Half::Either),
            Op::Cast(CastOp::Extend(_)) => self.half_of(operands[0]),
            _ => Err(Reason::NoForm),
        }
    }

    fn half_of(&mut self, narrow: Value) -> Result<Half> {
        let Instruction { op, ty, operands, .. } = &self.function[narrow];
        match *op {
            Op::Slice(start)
                if u32::from(start) * lane_bits(*ty) == 64 && bits_of(self.type_of(operands[0])) == 128 =>
            {
                self.read(operands[0]).map(Half::Upper)
            }
            Op::Const(_) => self.read(narrow).map(Half::Either),
            _ => self.read(narrow).map(Half::Lower),
        }
    }

    /// `mnemonic d, wide, halves, last`, or its twin for upper halves if all are such.
    fn on_halves(
        &mut self,
        mnemonic: &str,
        ty: Type,
        sum: Option<Register>,
        wide: Option<Operand>,
        halves: &[Half],
        last: Option<Operand>,
    ) -> Result<Register> {
        let is_upper = halves.iter().all(|half| !matches!(half, Half::Lower(_)));
        let (bits, bytes) = (ty.bits() as u8, Vector(8, 128));
        let mut inputs: Operands = wide.into_iter().collect();
        for &half in halves {
            let register = match half {
                Half::Upper(whole) if !is_upper => {
                    self.compute("ext", bytes, &[bytes.of(whole), bytes.of(whole), number(8)])?
                }
                Half::Lower(register) | Half::Upper(register) | Half::Either(register) => register,
            };
            inputs.push(Vector(bits / 2, if is_upper { 128 } else { 64 }).of(register));
        }
        inputs.extend(last);
        let (mnemonic, shape): (_, Shape) = ([mnemonic, if is_upper { "2" } else { "" }].concat(), Vector(bits, 128));
        self.try_define(&mnemonic, shape, sum, &inputs).ok_or(Reason::NoOpcode(mnemonic))
    }
}
