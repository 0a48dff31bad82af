//! Neon's forms that take more than a format can say.

use vplan_core::ir::BinaryOp::{AShr, Add, LShr};
use vplan_core::ir::{CastOp, Compound, Domain, Instruction, MachineOp, Op, Predicate, RiscOp, Type, UnaryOp, Value};

use super::{Result, Translator, bitwise_shape, shape_of};
use crate::Reason;
use crate::aarch64::instruction::{Operand, Shape, Shape::*, number};
use crate::program::Register;
use crate::translate::{bits_of, lane_bits};

impl Translator<'_> {
    pub(super) fn neon_sequence(&mut self, mnemonic: &str, instruction: &Instruction) -> Result<Register> {
        let (ty, shape, bytes) = (instruction.ty, shape_of(instruction.ty), bitwise_shape(instruction.ty));
        let bits = lane_bits(ty) as u8;
        match (&instruction.op, &instruction.operands[..]) {
            (&Op::Compare(predicate), &[x, y]) => self.compare_lanes(predicate, x, y),
            (Op::Select, &[mask, then, otherwise]) => self.blend(bytes, [mask, then, otherwise]),
            (Op::Binary(LShr | AShr), &[x, amounts]) => {
                let leftwards = self.input(amounts).and_then(|amounts| self.compute("neg", shape, &[amounts]))?;
                self.input(x).and_then(|x| self.compute(mnemonic, shape, &[x, shape.of(leftwards)]))
            }
            (Op::Unary(UnaryOp::CountOnes), &[x]) => {
                let (x, size) = (self.read(x)?, bits_of(ty).max(64) as u8);
                let counts = self.compute("cnt", bytes, &[bytes.of(x)])?;
                [8, 16, 32].into_iter().filter(|&narrow| narrow < bits).try_fold(counts, |counts, narrow| {
                    self.compute("uaddlp", Vector(2 * narrow, size), &[Vector(narrow, size).of(counts)])
                })
            }
            (Op::Compound(Compound::ByteSwap), &[x]) => self.swap_bytes(ty, x),
            (Op::Compound(Compound::BitReverse), &[x]) => {
                self.swap_bytes(ty, x).and_then(|swapped| self.compute("rbit", bytes, &[bytes.of(swapped)]))
            }
            (Op::Compound(Compound::CopySign), &[x, y]) => self.copy_sign(ty, x, y),
            (Op::Cast(CastOp::FloatResize), &[x]) => {
                self.input(x).and_then(|x| self.compute(if bits == 64 { "fcvtl" } else { "fcvtn" }, shape, &[x]))
            }
            (Op::Cast(CastOp::Trunc), &[shifted]) => {
                let shift = &self.function[shifted];
                let inputs = [Vector(2 * bits, 128).of(self.read(shift.operands[0])?), number(self.number_of(shift)?)];
                self.compute(mnemonic, Vector(bits, 64), &inputs)
            }
            (Op::Concat, &[x, y]) => {
                let [x, y] = [x, y].map(|part| self.read(self.function[part].operands[0]));
                self.compute(mnemonic, shape, &[shape.of(x?), shape.of(y?)])
            }
            (Op::Cast(CastOp::Bitcast), &[x]) => self.move_bits(ty, x),
            (Op::Broadcast, &[x]) => {
                let lane = self.as_lane(x, bits)?;
                self.compute("dup", shape, &lane)
            }
            (Op::Insert, &[vector, x, lane]) => {
                let (place, old) = (self.lane_number(lane, ty)?, self.read(vector)?);
                let lane = self.as_lane(x, bits)?;
                self.update("ins", Element(bits), old, &[&[Lane.number(place)], &lane[..]].concat())
            }
            (Op::Extract, &[vector, lane]) => {
                let (place, vector) = (self.lane_number(lane, self.type_of(vector))?, self.read(vector)?);
                self.extract(ty, vector, place)
            }
            (&Op::Reduce(op), &[x]) => {
                let (lanes, x) = (self.type_of(x).lanes.min, self.input(x)?);
                let folded = match op {
                    Add if lanes == 2 => self.compute(mnemonic, x.shape, &[x, x])?,
                    _ => self.compute(mnemonic, Scalar(bits), &[x])?,
                };
                self.extract(ty, folded, 0)
            }
            (Op::Machine(MachineOp::Risc(RiscOp::LookUp)), &[table, indices]) => {
                let inputs = [List(1, 8, 128).of(self.read(table)?), self.input(indices)?];
                self.compute("tbl", shape, &inputs)
            }
            (&Op::Deinterleave { member, .. }, &[group]) => self.member(group, member),
            _ => Err(Reason::NoForm),
        }
    }

    fn compare_lanes(&mut self, predicate: Predicate, x: Value, y: Value) -> Result<Register> {
        let (ty, x, y) = (self.type_of(x), self.input(x)?, self.input(y)?);
        let [equal, greater, at_least] = match predicate.domain {
            Domain::Float => ["fcmeq", "fcmgt", "fcmge"],
            Domain::Int(sign) => sign.pick(["cmeq", "cmgt", "cmge"], ["cmeq", "cmhi", "cmhs"]),
        };
        let (mnemonic, inputs) = match predicate.outcomes.bits() {
            0 => return self.shared_bytes(0),
            1 => (equal, [x, y]),
            2 => (greater, [x, y]),
            3 => (at_least, [x, y]),
            4 => (greater, [y, x]),
            5 => (at_least, [y, x]),
            both @ (6 | 7) => {
                let (above, bytes) = (if both == 6 { greater } else { at_least }, bitwise_shape(ty));
                let (above, below) = (self.compute(above, x.shape, &[x, y])?, self.compute(greater, x.shape, &[y, x])?);
                return self.compute("orr", bytes, &[bytes.of(above), bytes.of(below)]);
            }
            _ => return Err(Reason::NoForm),
        };
        self.compute(mnemonic, x.shape, &inputs)
    }

    /// There is an instruction that overwrites each of the three, so the one that is least needed goes.
    fn blend(&mut self, bytes: Shape, values: [Value; 3]) -> Result<Register> {
        let spared = (0..3).rev().max_by_key(|&place| self.dispensability(values[place]));
        let [mask, then, otherwise] = [self.read(values[0])?, self.read(values[1])?, self.read(values[2])?];
        match spared {
            Some(1) => self.update("bif", bytes, then, &[bytes.of(otherwise), bytes.of(mask)]),
            Some(2) => self.update("bit", bytes, otherwise, &[bytes.of(then), bytes.of(mask)]),
            _ => self.update("bsl", bytes, mask, &[bytes.of(then), bytes.of(otherwise)]),
        }
    }

    fn swap_bytes(&mut self, ty: Type, x: Value) -> Result<Register> {
        let (x, bytes) = (self.read(x)?, bitwise_shape(ty));
        match ty.bits() {
            8 => Ok(x),
            bits => self.compute(&format!("rev{bits}"), bytes, &[bytes.of(x)]),
        }
    }

    /// Between a scalar and a vector of as many bits.
    fn move_bits(&mut self, ty: Type, x: Value) -> Result<Register> {
        let (source, register) = (self.type_of(x), self.read(x)?);
        match shape_of(source) {
            general @ (W | X) => self.compute("fmov", Scalar(source.bits().max(32) as u8), &[general.of(register)]),
            _ if ty.is_vector() => Ok(register),
            _ => self.extract(ty, register, 0),
        }
    }

    /// A scalar as the source of a lane, in whichever kind of register it is.
    fn as_lane(&mut self, x: Value, bits: u8) -> Result<smallvec::SmallVec<[Operand; 2]>> {
        Ok(match self.read(x)? {
            register if register.kind.is_vector() => [Element(bits).of(register), Lane.number(0)].into(),
            register => [Shape::general(bits.into()).of(register)][..].into(),
        })
    }

    /// A lane that is not there is poison, so any will do for it.
    fn lane_number(&self, lane: Value, ty: Type) -> Result<i64> {
        Ok((self.bits(lane).ok_or(Reason::NoForm)? % u64::from(ty.lanes.min)) as i64)
    }

    /// The scalar of type `ty` at `place` among the first 128 bits of `vector`.
    pub(super) fn extract(&mut self, ty: Type, vector: Register, place: i64) -> Result<Register> {
        let bits = ty.bits() as u8;
        let lane = [Element(bits).of(vector), Lane.number(place)];
        let result = match shape_of(ty) {
            Scalar(_) if place == 0 => return Ok(vector),
            Scalar(_) => return self.compute("dup", Vector(bits, 128), &lane),
            general if place == 0 && bits >= 32 => self.compute("fmov", general, &[Scalar(bits).of(vector)])?,
            general => self.compute("umov", general, &lane)?,
        };
        self.significant_bits[result.id.vreg()] = bits;
        Ok(result)
    }

    /// One of the vectors that a group's load has defined.
    pub(super) fn member(&self, group: Value, place: u8) -> Result<Register> {
        self.tuples.get(&group).and_then(|members| members.get(usize::from(place)).copied()).ok_or(Reason::NoForm)
    }
}
