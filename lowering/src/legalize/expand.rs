//! The last resort for an instruction that fits the registers but has neither a form nor a rewrite.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;

impl Legalizer<'_> {
    pub(super) fn expand(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        if let Some(length) = instruction.length {
            return self.length_as_mask(instruction, length);
        }
        if !self.has_vectors(instruction) {
            return self.expand_scalar(instruction);
        }
        let expansion = match (op, &operands[..]) {
            (
                Op::Machine(MachineOp::MaskBits) | Op::AnyLane | Op::CountLanes | Op::FirstLane | Op::LastLane,
                &[mask],
            ) => Some(self.reduce_mask_as_integers(op, *ty, mask)),
            (Op::Machine(MachineOp::AndNot), &[x, y]) => {
                // Not through `simplify`, which would bring the compound back.
                let (ones, both) = (self.binary(And, x, y), y);
                Some(self.binary(Xor, ones, both))
            }
            (Op::Compound(_) | Op::Machine(_) | Op::Shading(_), _) => op.expand(self, *ty, operands),
            (Op::PartialReduce, &[sums, x]) => Some(self.add_pieces(sums, x)),
            (Op::FirstLanes, &[count]) => Some(self.compare_steps(count, *ty)),
            (Op::Select, &[mask, then, otherwise]) => Some(self.blend_bits(mask, then, otherwise)),
            (Op::Extract, &[x, lane]) if self.as_constant(lane).is_none() => Some(self.extract_by_mask(x, lane)),
            (Op::Unary(op), &[x]) => self.expand_unary(*op, x),
            (&Op::Binary(op), &[x, y]) => self.expand_binary(op, x, y),
            (Op::LoadStrided(_) | Op::StoreStrided(_), _)
                if instruction.mask.is_some() || self.accessed_type(instruction).lanes.scalable =>
            {
                Some(self.strided_as_indexed(instruction))
            }
            _ => None,
        };
        expansion.or_else(|| self.expand_fixed(instruction))
    }

    fn expand_scalar(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        match (op, &operands[..]) {
            (Op::Unary(op), &[x]) => self.expand_unary(*op, x),
            (&Op::Binary(op @ (SMin | SMax | UMin | UMax | FLesser | FGreater)), &[x, y]) => {
                self.expand_binary(op, x, y)
            }
            (Op::Compound(Compound::Half(_)), _) if let Some(lane) = self.in_first_lane(instruction) => Some(lane),
            (Op::VectorLength(lanes), &[remaining]) => {
                let most = self.lane_count(*lanes);
                Some(self.binary(UMin, remaining, most))
            }
            _ => op.expand(self, *ty, operands),
        }
    }

    /// A scalar operation by its form for vectors, if it has one.
    fn in_first_lane(&mut self, instruction: &Instruction) -> Option<Value> {
        let lanes = Lanes::fixed(4);
        let mut vector = Instruction { ty: instruction.ty.with_lanes(lanes), ..instruction.clone() };
        vector.operands.iter_mut().for_each(|x| *x = self.poison(self.type_of(*x).with_lanes(lanes)));
        let form = self.form(&vector)?;
        for (lanes, &x) in vector.operands.iter_mut().zip(&instruction.operands) {
            *lanes = self.insert_each(self.type_of(*lanes), &[x]);
        }
        let (result, first) = (self.place(vector, form), self.index(0));
        Some(self.extract(result, first))
    }

    /// What only fixed vectors allow: shuffles, and going lane by lane.
    fn expand_fixed(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        let last = *operands.last()?;
        let from = self.type_of(last);
        if ty.lanes.scalable || from.lanes.scalable {
            return None;
        }
        match op {
            Op::Concat | Op::Slice(_) if ty.is_boolean() => Some(self.through_integers(instruction)),
            Op::Shuffle(indices) if *ty == from && ty.is_int() => {
                let picks: super::Picks = indices.iter().copied().map(Some).collect();
                Some(self.shuffle_by_lanes(operands, &picks))
            }
            Op::Shuffle(_) | Op::Reverse | Op::Splice | Op::Interleave | Op::Deinterleave { .. } | Op::Concat => {
                self.rearrange(instruction)
            }
            Op::Slice(1..) => self.rearrange(instruction),
            Op::Reduce(op) => Some(self.reduce_by_halves(*op, last)),
            Op::Scan(op) => self.scan_by_doubling(*op, last, ty.lanes.min),
            Op::OrderedSum => {
                Some(self.pieces(last, 1).iter().fold(operands[0], |sum, &lane| self.binary(FAdd, sum, lane)))
            }
            Op::BuildVector => Some(self.insert_each(*ty, operands)),
            Op::Cast(CastOp::Bitcast) if from.is_boolean() => self.split_at(instruction, from.lanes.min),
            Op::Cast(CastOp::Bitcast) if ty.is_boolean() => Some(self.spread_bits(last, self.filling(ty.lanes))),
            Op::Cast(CastOp::Bitcast) => None,
            _ if op.is_lane_wise() || op.access().is_some() => self.split_at(instruction, 1),
            _ => None,
        }
    }

    fn length_as_mask(&mut self, instruction: &Instruction, length: Value) -> Option<Value> {
        let mut masked = Instruction { length: None, ..instruction.clone() };
        let active = self.emit(Op::FirstLanes, self.accessed_type(instruction).with_bits(1), &[length]);
        match masked.op {
            Op::Reverse => return None,
            Op::Select => masked.operands[0] = self.binary(And, masked.operands[0], active),
            _ => masked.mask = Some(masked.mask.map_or(active, |mask| self.binary(And, mask, active))),
        }
        Some(self.legalize(masked))
    }

    /// `FirstLanes`, by comparing each lane's number with the count.
    fn compare_steps(&mut self, count: Value, ty: Type) -> Value {
        let least = if ty.lanes.scalable { 32 } else { self.filling(ty.lanes).bits() };
        let integers = ty.with_bits(if ty.is_int() { least } else { self.lane_bits(ty) });
        let most = self.lane_count(ty.lanes);
        let count = self.binary(UMin, count, most);
        let count = self.resize(Sign::Unsigned, count, integers.bits());
        let (counts, steps) = (self.broadcast(count, ty.lanes), self.emit(Op::StepVector, integers, &[]));
        self.compare(Predicate::SGT, counts, steps)
    }

    fn blend_bits(&mut self, mask: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.type_of(then);
        let [then, otherwise] = [then, otherwise].map(|arm| self.as_integers(arm, ty.bits()));
        let (lanes, different) = (self.resize(Sign::Signed, mask, ty.bits()), self.binary(Xor, then, otherwise));
        let flips = self.binary(And, different, lanes);
        let blended = self.binary(Xor, otherwise, flips);
        self.reinterpret(blended, ty.element)
    }

    fn extract_by_mask(&mut self, x: Value, lane: Value) -> Value {
        let ty = self.type_of(x);
        let integers = self.as_integers(x, ty.bits());
        let numbers = ty.with_bits(if ty.lanes.scalable { ty.bits().max(16) } else { ty.bits() });
        let lane = self.resize(Sign::Unsigned, lane, numbers.bits());
        let (wanted, steps) = (self.broadcast(lane, ty.lanes), self.emit(Op::StepVector, numbers, &[]));
        let (is_wanted, zero) = (self.compare(Predicate::EQ, wanted, steps), self.constant(self.type_of(integers), 0));
        let alone = self.select(is_wanted, integers, zero);
        let found = self.emit(Op::Reduce(Add), Type::int(ty.bits()), &[alone]);
        self.cast(CastOp::Bitcast, found, ty.element)
    }

    /// Inserts the lanes one by one, skipping those that are poison.
    pub fn insert_each(&mut self, ty: Type, lanes: &[Value]) -> Value {
        lanes.iter().zip(0..).fold(self.poison(ty), |vector, (&lane, place)| {
            let place = self.index(place);
            if self.function[lane].op == Op::Poison {
                vector
            } else {
                self.emit(Op::Insert, ty, &[vector, lane, place])
            }
        })
    }

    /// A strided access as a gather or scatter.
    pub fn strided_as_indexed(&mut self, instruction: &Instruction) -> Value {
        let (mut indexed, lanes) = (instruction.clone(), self.accessed_type(instruction).lanes);
        let stride = instruction.operands[1];
        let is_short = !lanes.scalable && self.range(stride).fits(Sign::Signed, 22);
        let stride = if is_short { self.resize(Sign::Signed, stride, 32) } else { stride };
        let strides = self.broadcast(stride, lanes);
        let steps = self.emit(Op::StepVector, self.type_of(strides), &[]);
        indexed.operands[1] = self.binary(Mul, strides, steps);
        indexed.op = match indexed.op {
            Op::LoadStrided(access) => Op::Gather(access, 1),
            Op::StoreStrided(access) => Op::Scatter(access, 1),
            other => other,
        };
        self.legalize(indexed)
    }

    fn expand_unary(&mut self, op: UnaryOp, x: Value) -> Option<Value> {
        let (ty, bits) = (self.type_of(x), self.type_of(x).bits());
        Some(match op {
            UnaryOp::FNeg | UnaryOp::FAbs => {
                let integers = self.cast(CastOp::Bitcast, x, Scalar::Int(bits as u8));
                let changed = match op {
                    UnaryOp::FNeg => self.binary_constant(Xor, integers, 1 << (bits - 1)),
                    _ => self.binary_constant(And, integers, low_bits(bits - 1)),
                };
                self.cast(CastOp::Bitcast, changed, ty.element)
            }
            UnaryOp::TrailingZeros => {
                let (below, inverse) = (self.binary_constant(Add, x, u64::MAX), self.not(x));
                let zeros = self.binary(And, inverse, below);
                self.unary(UnaryOp::CountOnes, zeros)
            }
            UnaryOp::LeadingZeros => {
                let smeared = (0..bits.next_power_of_two().ilog2()).fold(x, |smeared, power| {
                    let lower = self.binary_constant(LShr, smeared, 1 << power);
                    self.binary(Or, smeared, lower)
                });
                let zeros = self.not(smeared);
                self.unary(UnaryOp::CountOnes, zeros)
            }
            UnaryOp::CountOnes => self.count_ones(x),
            _ => return None,
        })
    }

    /// Adds up ever larger neighbouring groups of bits.
    fn count_ones(&mut self, x: Value) -> Value {
        (0..self.type_of(x).bits().next_power_of_two().ilog2()).map(|power| 1 << power).fold(x, |counts, group| {
            let lower_groups = u64::MAX / (low_bits(group) + 2);
            let upper = self.binary_constant(LShr, counts, group.into());
            let [lower, upper] = [counts, upper].map(|half| self.binary_constant(And, half, lower_groups));
            self.binary(Add, lower, upper)
        })
    }

    fn expand_binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
        let predicate = match op {
            SMin => Predicate::SLT,
            SMax => Predicate::SGT,
            UMin => Predicate::ULT,
            UMax => Predicate::UGT,
            FLesser => Predicate::OLT,
            FGreater => Predicate::OGT,
            _ => return None,
        };
        let takes_first = self.compare(predicate, x, y);
        Some(self.select(takes_first, x, y))
    }
}
