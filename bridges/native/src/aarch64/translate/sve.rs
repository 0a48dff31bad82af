//! SVE's forms that take more than a format can say.
//!
//! What lies above a lane in its container is arbitrary, so arithmetic names the lanes' own size, and whatever moves
//! lanes names the containers'. A predicate has one bit for each container, and the bits between are clear.

use vplan_core::ir::BinaryOp::{Add, SRem, URem};
use vplan_core::ir::{
    CastOp, Compound, Domain, Instruction, MachineOp, Op, Predicate, RiscOp, Sign, Type, UnaryOp, Value,
};
use vplan_lowering::Form;

use super::{Result, Translator, container, shape_of};
use crate::Reason;
use crate::aarch64::instruction::{AGAIN, Shape, Shape::*, number};
use crate::program::Register;
use crate::translate::bits_of;

/// How an instruction that moves whole containers names a vector or a predicate.
fn containers(ty: Type) -> Shape {
    if ty.is_boolean() { P(container(ty)) } else { Z(container(ty)) }
}

impl Translator<'_> {
    pub(super) fn sve_sequence(&mut self, form: &Form, instruction: &Instruction) -> Result<Register> {
        let (mnemonic, ty, shape) = (&form.mnemonic[..], instruction.ty, shape_of(instruction.ty));
        match (&instruction.op, &instruction.operands[..]) {
            (&Op::Compare(predicate), &[x, y]) => self.compare_to_predicate(predicate, x, y),
            (Op::AnyLane, _) => self.boolean(instruction),
            (Op::FirstLanes, &[count]) => self.first_lanes(ty, count),
            (Op::CountLanes, &[mask]) => self.read(mask).and_then(|mask| self.count_lanes(mask)),
            (Op::FirstLane, &[mask]) => {
                let (all, mask) = (self.each_container(container(self.type_of(mask)))?, self.read(mask)?);
                let before = self.compute("brkb", P(8), &[Zeroing.of(all), P(8).of(mask)])?;
                self.count_lanes(before)
            }
            (Op::Select, &[mask, then, otherwise]) => {
                let inputs = [WholeP.of(self.read(mask)?), self.input(then)?, self.input(otherwise)?];
                self.compute(mnemonic, shape, &inputs)
            }
            (Op::Binary(SRem | URem), &[x, y]) => {
                let (inputs, dividend) = (self.inputs(&[x, y])?, self.read(x)?);
                let quotient = self.lane_wise(mnemonic, ty, &inputs)?;
                self.add_into("mls", ty, dividend, [shape.of(quotient), inputs[1]][..].into())
            }
            (Op::Unary(UnaryOp::TrailingZeros), &[x]) => {
                let reversed = self.input(x).and_then(|x| self.lane_wise("rbit", ty, &[x]))?;
                self.lane_wise("clz", ty, &[shape.of(reversed)])
            }
            (&Op::Cast(CastOp::Extend(sign)), &[x]) => self.extend_lanes(form, ty, sign, x),
            (Op::Cast(CastOp::Bitcast), &[x]) => self.recast(ty, x),
            (Op::Cast(_) | Op::Compound(Compound::Half(_)), &[x]) => {
                let (all, old, x) = (self.each_container(container(ty))?, self.read(x)?, self.input(x)?);
                self.update(mnemonic, shape, old, &[Merging.of(all), x])
            }
            (&Op::Compound(Compound::Dot(sign, _)), &[sums, x, y]) => {
                let (factors, sums) = (self.inputs(&[x, y])?, self.read(sums)?);
                let even = self.update(mnemonic, shape, sums, &factors)?;
                self.update(sign.pick("smlalt", "umlalt"), shape, even, &factors)
            }
            (Op::Machine(MachineOp::Risc(RiscOp::AddPairs(_))), &[x]) => {
                let (pairs, zero) = (self.inputs(&[x])?, self.compute("dup", shape, &[number(0)])?);
                self.add_into(mnemonic, ty, zero, pairs)
            }
            (&Op::Reduce(op), &[x]) => {
                let inputs = [WholeP.of(self.all_lanes(self.type_of(x))?), self.input(x)?];
                let folded = self.compute(mnemonic, Scalar(if op == Add { 64 } else { ty.bits() as u8 }), &inputs)?;
                self.extract(ty, folded, 0)
            }
            (Op::OrderedSum, &[start, x]) => {
                let (inputs, start) =
                    ([WholeP.of(self.all_lanes(self.type_of(x))?), AGAIN, self.input(x)?], self.read(start)?);
                self.update(mnemonic, shape, start, &inputs)
            }
            _ => self.move_lanes(instruction),
        }
    }

    fn move_lanes(&mut self, instruction: &Instruction) -> Result<Register> {
        let (ty, shape, whole) = (instruction.ty, shape_of(instruction.ty), containers(instruction.ty));
        match (&instruction.op, &instruction.operands[..]) {
            (Op::Broadcast, &[x]) => match self.read(x)? {
                bit if ty.is_boolean() => {
                    let count = self.extend(bit, 1, Sign::Signed, X)?;
                    self.compute("whilelo", whole, &[X.zero(), X.of(count)])
                }
                x if x.kind.is_vector() => self.compute("dup", shape, &[shape.of(x), Lane.number(0)]),
                x => self.compute("dup", shape, &[Shape::general(ty.bits()).of(x)]),
            },
            (Op::StepVector, _) => self.compute("index", whole, &[number(0), number(1)]),
            (Op::Extract, &[vector, lane]) => self.extract_lane(ty, vector, lane),
            (Op::Insert, &[vector, x, lane]) => self.insert_lane(vector, x, lane),
            (Op::Reverse, &[x]) => self.read(x).and_then(|x| self.compute("rev", whole, &[whole.of(x)])),
            (Op::Splice, &[previous, x]) => {
                self.last_container(container(ty)).and_then(|last| self.splice(whole, last, previous, x))
            }
            (Op::Machine(MachineOp::Risc(RiscOp::SlideUp)), &[fill, x, count]) => {
                self.first_lanes(ty, count).and_then(|filled| self.splice(whole, filled, fill, x))
            }
            (Op::Compress, &[x, mask]) => {
                let inputs = [WholeP.of(self.read(mask)?), self.input(x)?];
                self.compute("compact", shape, &inputs)
            }
            (&Op::Slice(start), &[x]) => self.unpack(x, start, ty.lanes.min, Sign::Unsigned),
            (Op::Concat, &[x, y]) => {
                let inputs = [whole.of(self.read(x)?), whole.of(self.read(y)?)];
                self.compute("uzp1", whole, &inputs)
            }
            (&Op::Deinterleave { member, .. }, &[group]) => self.member(group, member),
            _ => Err(Reason::NoForm),
        }
    }

    fn compare_to_predicate(&mut self, predicate: Predicate, x: Value, y: Value) -> Result<Register> {
        let ty = self.type_of(x);
        let (shape, all, x, y) = (P(ty.bits() as u8), Zeroing.of(self.all_lanes(ty)?), self.input(x)?, self.input(y)?);
        let [equal, greater, at_least] = match predicate.domain {
            Domain::Float => ["fcmeq", "fcmgt", "fcmge"],
            Domain::Int(sign) => sign.pick(["cmpeq", "cmpgt", "cmpge"], ["cmpeq", "cmphi", "cmphs"]),
        };
        let (mnemonic, x, y) = match (predicate.outcomes.bits(), ty.is_float()) {
            (0, _) => return self.compute("pfalse", P(8), &[]),
            (1, _) => (equal, x, y),
            (2, _) => (greater, x, y),
            (3, _) => (at_least, x, y),
            (4, _) => (greater, y, x),
            (5, _) => (at_least, y, x),
            (6, false) => ("cmpne", x, y),
            (7, false) => (equal, x, x),
            (8, true) => ("fcmuo", x, y),
            (14, true) => ("fcmne", x, y),
            (6, true) => {
                let (above, below) =
                    (self.compute(greater, shape, &[all, x, y])?, self.compute(greater, shape, &[all, y, x])?);
                return self.compute("orr", P(8), &[all, P(8).of(above), P(8).of(below)]);
            }
            _ => return Err(Reason::NoForm),
        };
        self.compute(mnemonic, shape, &[all, x, y])
    }

    fn first_lanes(&mut self, ty: Type, count: Value) -> Result<Register> {
        let count = self.input(count)?;
        self.compute("whilelo", P(container(ty)), &[X.zero(), count])
    }

    fn count_lanes(&mut self, mask: Register) -> Result<Register> {
        self.compute("cntp", X, &[WholeP.of(mask), P(8).of(mask)])
    }

    fn splice(&mut self, shape: Shape, kept: Register, first: Value, rest: Value) -> Result<Register> {
        let (first, rest) = (self.read(first)?, self.read(rest)?);
        self.update("splice", shape, first, &[WholeP.of(kept), AGAIN, shape.of(rest)])
    }

    fn extract_lane(&mut self, ty: Type, vector: Value, lane: Value) -> Result<Register> {
        let whole = self.type_of(vector);
        if let Some(near) = self.bits(lane).filter(|&lane| lane < whole.lanes.min.into()) {
            let place = near * u64::from(container(whole)) / u64::from(ty.bits());
            return self.read(vector).and_then(|vector| self.extract(ty, vector, place as i64));
        }
        let (lane, vector) = (self.input(lane)?, self.input(vector)?);
        let through = self.compute("whilels", P(container(whole)), &[X.zero(), lane])?;
        self.compute("lastb", shape_of(ty), &[WholeP.of(through), vector])
    }

    fn insert_lane(&mut self, vector: Value, x: Value, lane: Value) -> Result<Register> {
        let (ty, lane) = (self.type_of(vector), self.input(lane)?);
        let [before, through] =
            ["whilelo", "whilels"].map(|name| self.compute(name, P(container(ty)), &[X.zero(), lane]));
        let (before, through) = (before?, through?);
        let only = self.compute("eor", P(8), &[Zeroing.of(through), P(8).of(through), P(8).of(before)])?;
        let (old, x) = (self.read(vector)?, self.read(x)?);
        let source = if x.kind.is_vector() { Scalar(ty.bits() as u8) } else { Shape::general(ty.bits()) };
        self.update("cpy", shape_of(ty), old, &[Merging.of(only), source.of(x)])
    }

    /// The `lanes` from `start` on, by halving. Each container is extended by `sign`.
    fn unpack(&mut self, x: Value, start: u16, lanes: u16, sign: Sign) -> Result<Register> {
        let (ty, mut register) = (self.type_of(x), self.read(x)?);
        let (mut left, mut bits) = (ty.lanes.min, container(ty));
        while left > lanes {
            let (names, from, to) = match ty.is_boolean() {
                true => (["punpklo", "punpkhi"], P(8), P(16)),
                false => (sign.pick(["sunpklo", "sunpkhi"], ["uunpklo", "uunpkhi"]), Z(bits), Z(2 * bits)),
            };
            (left, bits) = (left / 2, 2 * bits);
            register = self.compute(names[usize::from(start & left != 0)], to, &[from.of(register)])?;
        }
        Ok(register)
    }

    fn extend_lanes(&mut self, form: &Form, ty: Type, sign: Sign, x: Value) -> Result<Register> {
        let Instruction { op, ty: source, operands, .. } = &self.function[x];
        let register = match *op {
            Op::Load(_) | Op::Gather(..) if sign == Sign::Unsigned => return self.read(x),
            Op::Slice(start) if form.control.is_some() && bits_of(self.type_of(operands[0])) == 128 => {
                return self.unpack(operands[0], start, ty.lanes.min, sign);
            }
            _ => self.read(x)?,
        };
        let names = sign.pick(["sxtb", "sxth", "sxtw"], ["uxtb", "uxth", "uxtw"]);
        self.lane_wise(names[source.bits().ilog2() as usize - 3], ty, &[shape_of(ty).of(register)])
    }

    /// Lanes that do not fill their containers are packed, and those of `ty` spread out again.
    fn recast(&mut self, ty: Type, x: Value) -> Result<Register> {
        let (source, mut register) = (self.type_of(x), self.read(x)?);
        let steps = if source.lanes == ty.lanes { 0 } else { (128 / bits_of(ty)).ilog2() };
        for shape in (1..=steps).map(|step| Z(container(source) >> step)) {
            register = self.compute("uzp1", shape, &[shape.of(register); 2])?;
        }
        for bits in (0..steps).map(|step| (ty.bits() as u8) << step) {
            register = self.compute("uunpklo", Z(2 * bits), &[Z(bits).of(register)])?;
        }
        Ok(register)
    }
}
