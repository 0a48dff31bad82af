//! Scalar forms that take more than a format can say.

use vplan_core::ir::BinaryOp::{self, *};
use vplan_core::ir::{CastOp, Compound, Instruction, Op, Sign, Type, UnaryOp, Value, low_bits, sign_extend};

use super::conditions::{GREATER, HIGHER, LESS, LOWER, MINUS};
use super::{Result, Translator, shape_of};
use crate::Reason;
use crate::aarch64::instruction::{Operand, Shape, Shape::*, number};
use crate::program::Register;

/// The ways for `add`, `sub` and `cmp` to hold `term`: whether the opposite instruction does, and the operands.
pub(super) fn as_immediate(term: i64) -> Option<(bool, smallvec::SmallVec<[Operand; 2]>)> {
    let operands = match term.unsigned_abs() {
        small @ ..0x1000 => [number(small as i64)][..].into(),
        large if large & !0xff_f000 == 0 => [number(large as i64 >> 12), Lsl.number(12)].into(),
        _ => return None,
    };
    Some((term < 0, operands))
}

impl Translator<'_> {
    pub(super) fn scalar_sequence(&mut self, mnemonic: &str, instruction: &Instruction) -> Result<Register> {
        let (ty, shape) = (instruction.ty, shape_of(instruction.ty));
        match (&instruction.op, &instruction.operands[..]) {
            (Op::Compare(_) | Op::Compound(Compound::Overflows(..)), _) => self.boolean(instruction),
            (Op::Select, &[condition, then, otherwise]) => {
                let [then, otherwise] = [self.input_or_zero(then)?, self.input_or_zero(otherwise)?];
                let condition = self.condition(condition)?;
                self.compute(mnemonic, shape, &[then, otherwise, condition.into()])
            }
            (&Op::Binary(op @ (Shl | LShr | AShr)), _) => self.shift(mnemonic, op, instruction),
            (&Op::Binary(op), &[x, y]) if op.divides() => self.divide(mnemonic, op, x, y),
            (&Op::Binary(op), &[x, y]) => self.extreme(op, x, y),
            (&Op::Unary(op), &[x]) => self.count_bits(op, x),
            (&Op::Cast(CastOp::Extend(sign)), &[x]) => self.extended_to(x, sign, shape),
            (&Op::Cast(CastOp::IntToFloat(sign)), &[x]) => {
                let whole = shape_of(self.type_of(x)).of(self.extended(x, sign)?);
                self.compute(mnemonic, shape, &[whole])
            }
            (Op::Compound(Compound::FunnelLeft | Compound::FunnelRight), _) => self.rotate(instruction),
            (Op::Compound(Compound::Abs), &[x]) => {
                let x = shape.of(self.extended(x, Sign::Signed)?);
                self.emit("cmp", &[x, number(0)])?;
                self.compute("csneg", shape, &[x, x, MINUS.inverse().into()])
            }
            (Op::Compound(Compound::SubSat(Sign::Unsigned)), &[x, y]) => {
                let inputs = [shape.of(self.extended(x, Sign::Unsigned)?), shape.of(self.extended(y, Sign::Unsigned)?)];
                let difference = self.compute("subs", shape, &inputs)?;
                self.compute("csel", shape, &[shape.zero(), shape.of(difference), LOWER.into()])
            }
            (Op::Compound(Compound::CopySign), &[x, y]) => self.copy_sign(ty, x, y),
            (Op::VScale, _) => {
                let bytes = self.compute("rdvl", X, &[number(1)])?;
                self.compute("lsr", X, &[X.of(bytes), number(4)])
            }
            _ => Err(Reason::NoForm),
        }
    }

    /// `value`, or the zero register in its place.
    pub(super) fn input_or_zero(&mut self, value: Value) -> Result<Operand> {
        match shape_of(self.type_of(value)) {
            shape @ (W | X) if self.bits(value) == Some(0) => Ok(shape.zero()),
            _ => self.input(value),
        }
    }

    /// A sum, a difference or a bitwise operation, which holds a constant if it can.
    pub(super) fn arithmetic(&mut self, mnemonic: &str, instruction: &Instruction) -> Result<Register> {
        let (bits, shape) = (instruction.ty.bits(), shape_of(instruction.ty));
        let (x, y) = (instruction.operands[0], instruction.operands[1]);
        let Some(constant) = self.bits(y) else {
            let inputs = [self.input_or_zero(x)?, self.input(y)?];
            return self.compute(mnemonic, shape, &inputs);
        };
        let (x, signed) = (self.read(x)?, sign_extend(constant, bits));
        let held = match instruction.op {
            Op::Binary(Add) | Op::PtrAdd => return self.add_number(shape.of(x), signed),
            Op::Binary(Sub) => return self.add_number(shape.of(x), signed.wrapping_neg()),
            Op::Binary(Xor) if signed == -1 && bits > 1 => return self.compute("mvn", shape, &[shape.of(x)]),
            _ => self.try_compute(mnemonic, shape, &[shape.of(x), Pattern.number(constant as i64)]),
        };
        let result = match held {
            Some(result) => result,
            None => self.input(y).and_then(|y| self.compute(mnemonic, shape, &[shape.of(x), y]))?,
        };
        let own = 64 - constant.leading_zeros() as u8;
        let known = if instruction.op == Op::Binary(And) { own } else { own.max(self.significant_bits[x.id.vreg()]) };
        self.significant_bits[result.id.vreg()] = known.min(self.significant_bits[result.id.vreg()]);
        Ok(result)
    }

    /// `x` is a general register, or the stack pointer if `term` is under 2^24.
    pub(super) fn add_number(&mut self, x: Operand, term: i64) -> Result<Register> {
        if let Some((is_negative, held)) = as_immediate(term) {
            return self.compute(if is_negative { "sub" } else { "add" }, x.shape, &[&[x], &held[..]].concat());
        }
        let term = self.shared_integer(if x.shape == W { term as u32 as u64 } else { term as u64 })?;
        self.compute("add", x.shape, &[x, x.shape.of(term)])
    }

    /// `x` as `op` must find it, for the bits that it shifts in to be right.
    pub(super) fn shiftable(&mut self, op: BinaryOp, x: Value) -> Result<Register> {
        match op {
            LShr => self.extended(x, Sign::Unsigned),
            AShr => self.extended(x, Sign::Signed),
            _ => self.read(x),
        }
    }

    fn shift(&mut self, mnemonic: &str, op: BinaryOp, instruction: &Instruction) -> Result<Register> {
        let (bits, shape) = (i64::from(instruction.ty.bits()), shape_of(instruction.ty));
        let (x, amount, size) = (instruction.operands[0], instruction.operands[1], if shape == W { 32 } else { 64 });
        if self.bits(amount).is_none() {
            // The instruction reads the low five or six bits of the amount.
            let amount = if bits < 6 { self.extended(amount, Sign::Unsigned)? } else { self.read(amount)? };
            let x = self.shiftable(op, x)?;
            return self.compute(mnemonic, shape, &[shape.of(x), shape.of(amount)]);
        }
        // These move a field, so what lies above a narrow integer does not matter.
        let (x, amount) = (self.input(x)?, self.number_of(instruction)?);
        let (start, end) = if op == Shl { ((size - amount) % size, size - 1 - amount) } else { (amount, bits - 1) };
        let result = self.compute(if op == AShr { "sbfm" } else { "ubfm" }, shape, &[x, number(start), number(end)])?;
        if op == LShr {
            self.significant_bits[result.id.vreg()] = (bits - amount) as u8;
        }
        Ok(result)
    }

    fn rotate(&mut self, instruction: &Instruction) -> Result<Register> {
        let (shape, bits) = (shape_of(instruction.ty), i64::from(instruction.ty.bits()));
        let (x, amount) = (self.input(instruction.operands[0])?, instruction.operands[2]);
        let amount = match (self.bits(amount), instruction.op == Op::Compound(Compound::FunnelLeft)) {
            (Some(amount), true) => number((amount as i64).wrapping_neg().rem_euclid(bits)),
            (Some(amount), false) => number((amount as i64).rem_euclid(bits)),
            (None, true) => shape.of(self.input(amount).and_then(|amount| self.compute("neg", shape, &[amount]))?),
            (None, false) => self.input(amount)?,
        };
        self.compute("ror", shape, &[x, amount])
    }

    fn divide(&mut self, mnemonic: &str, op: BinaryOp, x: Value, y: Value) -> Result<Register> {
        let (shape, sign) = (shape_of(self.type_of(x)), op.division_sign());
        let (x, y) = (shape.of(self.extended(x, sign)?), shape.of(self.extended(y, sign)?));
        let quotient = self.compute(mnemonic, shape, &[x, y])?;
        if matches!(op, SDiv | UDiv) { Ok(quotient) } else { self.compute("msub", shape, &[shape.of(quotient), y, x]) }
    }

    fn extreme(&mut self, op: BinaryOp, x: Value, y: Value) -> Result<Register> {
        let (sign, takes_first) = match op {
            SMin => (Some(Sign::Signed), LESS),
            SMax => (Some(Sign::Signed), GREATER),
            UMin => (Some(Sign::Unsigned), LOWER),
            UMax => (Some(Sign::Unsigned), HIGHER),
            FLesser => (None, MINUS),
            FGreater => (None, GREATER),
            _ => return Err(Reason::NoForm),
        };
        let shape = shape_of(self.type_of(x));
        let [x, y] = [x, y].map(|each| match sign {
            Some(sign) => self.extended(each, sign),
            None => self.read(each),
        });
        let ([compare, select], x, y) =
            (if sign.is_some() { ["cmp", "csel"] } else { ["fcmp", "fcsel"] }, shape.of(x?), shape.of(y?));
        self.emit(compare, &[x, y])?;
        self.compute(select, shape, &[x, y, takes_first.into()])
    }

    fn count_bits(&mut self, op: UnaryOp, x: Value) -> Result<Register> {
        let (bits, shape) = (self.type_of(x).bits(), shape_of(self.type_of(x)));
        let size = 8 * shape.kind().bytes();
        if op == UnaryOp::TrailingZeros {
            let mut x = self.input(x)?;
            if bits < size {
                x = shape.of(self.compute("orr", shape, &[x, Pattern.number(1 << bits)])?);
            }
            let reversed = self.compute("rbit", shape, &[x])?;
            return self.compute("clz", shape, &[shape.of(reversed)]);
        }
        let x = shape.of(self.extended(x, Sign::Unsigned)?);
        if op == UnaryOp::LeadingZeros {
            let count = self.compute("clz", shape, &[x])?;
            return if bits < size {
                self.add_number(shape.of(count), i64::from(bits) - i64::from(size))
            } else {
                Ok(count)
            };
        }
        let (bytes, moved) = (Vector(8, 64), self.compute("fmov", Scalar(size as u8), &[x])?);
        let counts = self.compute("cnt", bytes, &[bytes.of(moved)])?;
        let total = self.compute("addv", Scalar(8), &[bytes.of(counts)])?;
        self.compute("fmov", W, &[Scalar(32).of(total)])
    }

    /// For a scalar or a Neon vector.
    pub(super) fn copy_sign(&mut self, ty: Type, magnitude: Value, sign: Value) -> Result<Register> {
        let (bytes, kept) = (Vector(8, 128), self.splat(low_bits(ty.bits() - 1), ty.bits())?);
        let (magnitude, sign) = (self.read(magnitude)?, self.read(sign)?);
        self.update("bif", bytes, magnitude, &[bytes.of(sign), bytes.of(kept)])
    }

    /// `value` extended to its whole register.
    pub(super) fn extended(&mut self, value: Value, sign: Sign) -> Result<Register> {
        self.extended_to(value, sign, shape_of(self.type_of(value)))
    }

    fn extended_to(&mut self, value: Value, sign: Sign, shape: Shape) -> Result<Register> {
        let (register, bits) = (self.read(value)?, self.type_of(value).bits());
        self.extend(register, bits, sign, shape)
    }

    /// The low `bits` of `register`, extended to `shape`.
    pub(super) fn extend(&mut self, register: Register, bits: u32, sign: Sign, shape: Shape) -> Result<Register> {
        let known = u32::from(self.significant_bits[register.id.vreg()]);
        if bits >= 8 * shape.kind().bytes() || known + sign.pick(1, 0) <= bits {
            return Ok(register);
        }
        let result = match (sign, bits) {
            (Sign::Signed, 8) => return self.compute("sxtb", shape, &[W.of(register)]),
            (Sign::Signed, 16) => return self.compute("sxth", shape, &[W.of(register)]),
            (Sign::Signed, 32) => return self.compute("sxtw", shape, &[W.of(register)]),
            (Sign::Signed, _) => {
                return self.compute("sbfm", shape, &[shape.of(register), number(0), number(i64::from(bits) - 1)]);
            }
            (Sign::Unsigned, 32) => self.compute("mov", W, &[W.of(register)])?,
            (Sign::Unsigned, _) => {
                self.compute("and", shape, &[shape.of(register), Pattern.number(low_bits(bits) as i64)])?
            }
        };
        self.significant_bits[result.id.vreg()] = bits as u8;
        Ok(result)
    }
}
