//! Makes the masks that have no natural width, once a user has said which it needs.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::{Legalizer, Parts};

impl Legalizer<'_> {
    /// Gives a flexible mask the representation that governs `governed`.
    pub(super) fn make_mask(&mut self, mut instruction: Instruction, governed: Type) -> Value {
        let ty = self.mask_type(governed);
        instruction.ty = ty;
        match (&instruction.op, &instruction.operands[..]) {
            (op, _) if op.floats() => self.legalize(instruction),
            (Op::FirstLanes, &[count]) => self.first_lanes(count, governed),
            (Op::Cast(_), &[bits]) if ty.is_int() => self.mask_from_bits(bits, ty),
            (Op::Cast(_), &[bits]) => self.spread_bits(bits, governed),
            (Op::Broadcast, &[on]) if ty.is_int() && !ty.lanes.scalable && ty.lanes.min <= 64 => {
                let bits = self.resize(Sign::Signed, on, ty.lanes.min.into());
                self.mask_from_bits(bits, ty)
            }
            (Op::Broadcast | Op::BuildVector, lanes) => {
                let extend = |&lane| self.resize(Sign::Signed, lane, self.lane_bits(governed));
                let lanes: Parts = lanes.iter().map(extend).collect();
                let integers = self.emit(instruction.op, governed.with_bits(self.lane_bits(governed)), &lanes);
                self.integers_to_mask(integers)
            }
            _ => {
                instruction.operands.iter_mut().for_each(|operand| *operand = self.mask_for(*operand, governed));
                self.split(&instruction).unwrap_or_else(|| self.settle(instruction))
            }
        }
    }

    fn first_lanes(&mut self, count: Value, governed: Type) -> Value {
        let ty = self.mask_type(governed);
        let lanes = match ty.lanes.scalable {
            true => self.part_type(governed).lanes,
            false if ty.is_int() => self.part_type(ty).lanes,
            // A signed byte must be able to count them.
            false => Lanes::fixed(64.min(1 << ty.lanes.min.trailing_zeros())),
        };
        let part = |start| {
            let count = self.lanes_left(count, Lanes { min: start, ..lanes });
            self.settle(Instruction::new(Op::FirstLanes, ty.with_lanes(lanes), &[count]))
        };
        let parts: Parts = (0..ty.lanes.min).step_by(lanes.min.into()).map(part).collect();
        self.concat(&parts)
    }

    /// How many of `count` lanes lie at or past `start`.
    pub(super) fn lanes_left(&mut self, count: Value, start: Lanes) -> Value {
        if start.min == 0 {
            return count;
        }
        let start = self.lane_count(start);
        self.compound(Compound::SubSat(Sign::Unsigned), &[count, start])
    }

    fn mask_from_bits(&mut self, bits: Value, ty: Type) -> Value {
        let part = self.part_type(ty);
        let make = |start: u16| {
            let own = self.binary_constant(LShr, bits, start.into());
            let own = self.resize(Sign::Unsigned, own, part.lanes.min.into());
            self.settle(Instruction::new(Op::Cast(CastOp::Bitcast), part, &[own]))
        };
        let parts: Parts = (0..ty.lanes.min).step_by(part.lanes.min.into()).map(make).collect();
        self.concat(&parts)
    }

    /// Gives each lane the piece of the integer `bits` that holds its bit, and tests that.
    pub(super) fn spread_bits(&mut self, bits: Value, governed: Type) -> Value {
        let (width, lanes) = (self.lane_bits(governed), u32::from(governed.lanes.min));
        let ty = governed.with_bits(width);
        // Bits that were loaded are spread at their own width, which can be done from memory.
        let is_loaded = self.as_fresh_load(bits).is_some()
            && self.type_of(bits).fills_lanes()
            && self.type_of(bits).bits() == lanes;
        let whole =
            if is_loaded { bits } else { self.resize(Sign::Unsigned, bits, lanes.next_power_of_two().max(width)) };
        let pieces = if lanes <= width {
            let copies = self.broadcast(whole, ty.lanes.times(width / self.type_of(whole).bits()));
            self.as_integers(copies, width)
        } else {
            let count = lanes.next_power_of_two();
            let copies = self.broadcast(whole, Lanes::fixed(width));
            let pieces = self.as_integers(copies, width);
            // Each lane picks from the copy that it lies in, so nothing moves far.
            let order = (0..lanes).map(|lane| (lane - lane % (count / width) + lane / width) as u16);
            self.emit(Op::Shuffle(order.collect()), ty, &[pieces, pieces])
        };
        let own_bit = self.constant_lanes(ty, |lane| 1 << (lane as u32 % width));
        let tested = self.binary(And, pieces, own_bit);
        self.compare(Predicate::EQ, tested, own_bit)
    }
}
