//! Operations that fold the lanes of a vector or a mask.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;
use super::parts::Parts;

impl Legalizer<'_> {
    /// `parts` folded as a balanced tree.
    pub fn fold_tree(&mut self, op: BinaryOp, parts: &[Value]) -> Value {
        if let [only] = parts {
            return *only;
        }
        let (lower, upper) = parts.split_at(parts.len() / 2);
        let (lower, upper) = (self.fold_tree(op, lower), self.fold_tree(op, upper));
        self.binary(op, lower, upper)
    }

    pub(super) fn split_reduction(&mut self, instruction: &Instruction) -> Value {
        let Instruction { op, ty, operands, flags, .. } = instruction;
        let parts = self.parts(operands[operands.len() - 1]);
        let apply = |graph: &mut Self, part: Value| graph.reduce_part(op, *ty, part, *flags);
        match *op {
            Op::Reduce(fold) => {
                let folded = self.fold_tree(fold, &parts);
                apply(self, folded)
            }
            Op::AnyLane => {
                let folded = self.fold_tree(Or, &parts);
                apply(self, folded)
            }
            Op::OrderedSum => parts.iter().fold(operands[0], |sum, &part| match self.type_of(part).is_vector() {
                true => self.emit(Op::OrderedSum, *ty, &[sum, part]),
                false => self.binary(FAdd, sum, part),
            }),
            Op::Scan(fold) => self.scan_parts(fold, &parts),
            Op::CountLanes => {
                let counts: Parts = parts.iter().map(|&part| apply(self, part)).collect();
                self.fold_tree(Add, &counts)
            }
            _ => self.find_in_parts(op, &parts),
        }
    }

    fn reduce_part(&mut self, op: &Op, ty: Type, part: Value, flags: Flags) -> Value {
        match op {
            _ if self.type_of(part).is_vector() => self.emit_with(op.clone(), ty, &[part], flags),
            Op::CountLanes | Op::FirstLane => {
                let counted = if *op == Op::FirstLane { self.not(part) } else { part };
                self.resize(Sign::Unsigned, counted, ty.bits())
            }
            Op::LastLane => self.index(0),
            _ => part,
        }
    }

    /// `FirstLane` or `LastLane`: of the parts with a lane on, the one that is visited last wins.
    fn find_in_parts(&mut self, op: &Op, parts: &[Value]) -> Value {
        let each = self.lane_count(self.type_of(parts[0]).lanes);
        let mut places: Vec<usize> = (0..parts.len()).collect();
        if *op == Op::FirstLane {
            places.reverse();
        }
        let position = |graph: &mut Self, place: usize| {
            let within = graph.reduce_part(op, graph.index_type(), parts[place], Flags::empty());
            let start = graph.binary_constant(Mul, each, place as u64);
            graph.binary(Add, within, start)
        };
        let first = position(self, places[0]);
        places[1..].iter().fold(first, |found, &place| {
            let (any, own) =
                (self.reduce_part(&Op::AnyLane, Type::BOOL, parts[place], Flags::empty()), position(self, place));
            self.select(any, own, found)
        })
    }

    /// Scans each part, and folds the last lane of all before it into it.
    pub fn scan_parts(&mut self, op: BinaryOp, parts: &[Value]) -> Value {
        let ty = self.type_of(parts[0]);
        let mut scanned = Parts::new();
        for &part in parts {
            let mut own = if ty.is_vector() { self.emit(Op::Scan(op), ty, &[part]) } else { part };
            if let Some(&before) = scanned.last() {
                let carry = if ty.is_vector() { self.last_lane(before) } else { before };
                let carry = self.broadcast(carry, ty.lanes);
                own = self.binary(op, own, carry);
            }
            scanned.push(own);
        }
        self.concat(&scanned)
    }

    fn last_lane(&mut self, x: Value) -> Value {
        let count = self.lane_count(self.type_of(x).lanes);
        let last = self.binary_constant(Sub, count, 1);
        self.extract(x, last)
    }

    /// Gives each part of the sums its share of the inputs, a register at a time.
    pub(super) fn split_partial_reduction(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        let (sums_part, input) = (self.part_type(*ty), self.type_of(operands[1]));
        let share = input.lanes.min / (ty.lanes.min / sums_part.lanes.min);
        let step = self.part_type(input).lanes.min.min(1 << share.trailing_zeros());
        if !sums_part.is_vector() || step < sums_part.lanes.min {
            return op.expand(self, *ty, operands).or_else(|| Some(self.add_pieces(operands[0], operands[1])));
        }
        let mut sums = self.pieces(operands[0], sums_part.lanes.min);
        for start in (0..input.lanes.min).step_by(step.into()) {
            let sum = &mut sums[usize::from(start / share)];
            let mut pieces = Parts::from_elem(*sum, 1);
            pieces.extend(operands[1..].iter().map(|&operand| self.slice(operand, start, step)));
            *sum = self.emit(op.clone(), sums_part, &pieces);
        }
        Some(self.concat(&sums))
    }

    /// A partial reduction as plain sums, with one of them on the path from `sums`.
    pub fn add_pieces(&mut self, sums: Value, x: Value) -> Value {
        let pieces = self.pieces(x, self.type_of(sums).lanes.min);
        let total = self.fold_tree(Add, &pieces);
        self.binary(Add, sums, total)
    }

    /// Folds the upper half into the lower until one lane is left.
    pub(super) fn reduce_by_halves(&mut self, op: BinaryOp, x: Value) -> Value {
        let ty = self.type_of(x);
        if ty.lanes.min == 2 {
            let upper = self.emit(Op::Shuffle([1, 1].into()), ty, &[x, x]);
            let folded = self.binary(op, x, upper);
            return self.lane(folded, 0);
        }
        let [lower, upper] = self.halves(x);
        let folded = self.binary(op, lower, upper);
        self.emit(Op::Reduce(op), ty.lane(), &[folded])
    }

    /// Folds in the lanes at a distance of 1, 2, 4 and so on. Lanes past a `block` are left to the caller.
    pub fn scan_by_doubling(&mut self, op: BinaryOp, x: Value, block: u16) -> Option<Value> {
        let ty = self.type_of(x);
        let neutral = self.constant(ty, op.identity(ty)?);
        Some((0..block.ilog2()).fold(x, |scanned, power| {
            let from = |lane: u16| match lane % block >= 1 << power {
                true => lane - (1 << power),
                // Folding a lane with itself is harmless here, and needs no second source.
                false if op.is_idempotent() => lane,
                false => ty.lanes.min + lane,
            };
            let earlier = self.emit(Op::Shuffle((0..ty.lanes.min).map(from).collect()), ty, &[scanned, neutral]);
            self.binary(op, scanned, earlier)
        }))
    }

    pub(super) fn reduce_mask(&mut self, op: BinaryOp, mask: Value) -> Value {
        match op {
            Or | UMax | SMin => self.emit(Op::AnyLane, Type::BOOL, &[mask]),
            Xor | Add => {
                let count = self.emit(Op::CountLanes, self.index_type(), &[mask]);
                self.resize(Sign::Unsigned, count, 1)
            }
            _ => {
                let inverse = self.not(mask);
                let any_off = self.emit(Op::AnyLane, Type::BOOL, &[inverse]);
                self.not(any_off)
            }
        }
    }

    /// A bit per lane of a fixed mask of at most 64 lanes, in an `i32` if that holds them and else in an `i64`.
    pub fn mask_bits(&mut self, mask: Value) -> Option<Value> {
        let lanes = self.type_of(mask).lanes;
        if lanes.scalable || lanes.min > 64 {
            return None;
        }
        let ty = if lanes.min > 32 { Type::I64 } else { Type::I32 };
        let parts = self.parts(mask);
        let each = self.type_of(parts[0]).lanes.min;
        let place = |(&part, place): (&Value, u64)| {
            let own_type = if each > 32 { Type::I64 } else { Type::I32 };
            let own = if each > 1 { self.machine(MachineOp::MaskBits, own_type, &[part]) } else { part };
            let own = self.resize(Sign::Unsigned, own, ty.bits());
            self.binary_constant(Shl, own, place * u64::from(each))
        };
        let placed: Parts = parts.iter().zip(0..).map(place).collect();
        Some(self.fold_tree(Or, &placed))
    }

    /// `AnyLane`, `CountLanes`, `FirstLane`, `LastLane` or `MaskBits`, as a reduction of integers.
    pub(super) fn reduce_mask_as_integers(&mut self, op: &Op, ty: Type, mask: Value) -> Value {
        let lanes = self.type_of(mask).lanes;
        let least_bits = match op {
            Op::Machine(_) => u32::from(lanes.min).next_power_of_two(),
            _ if lanes.scalable => 16,
            _ => 8,
        };
        let integers = Type::int(self.governed_by(mask).bits().max(least_bits)).with_lanes(lanes);
        let zero = self.constant(integers, 0);
        let (fold, on, off) = match op {
            Op::AnyLane => (UMax, self.constant(integers, u64::MAX), zero),
            Op::CountLanes => (Add, self.constant(integers, 1), zero),
            Op::LastLane => (UMax, self.emit(Op::StepVector, integers, &[]), zero),
            Op::FirstLane => {
                let count = self.lane_count(lanes);
                let count = self.resize(Sign::Unsigned, count, integers.bits());
                (UMin, self.emit(Op::StepVector, integers, &[]), self.broadcast(count, lanes))
            }
            _ => (Add, self.constant_lanes(integers, |lane| 1 << lane), zero),
        };
        let terms = self.select(mask, on, off);
        let folded = self.emit(Op::Reduce(fold), integers.lane(), &[terms]);
        if *op == Op::AnyLane {
            return self.compare_constant(Predicate::NE, folded, 0);
        }
        self.resize(Sign::Unsigned, folded, ty.bits())
    }
}
