//! Splits an instruction that is wider than a register into ones that are not.

use smallvec::SmallVec;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;
use super::parts::Parts;

impl Legalizer<'_> {
    /// The replacement for `instruction`, if it has a vector that fits no register.
    pub(super) fn split(&mut self, instruction: &Instruction) -> Option<Value> {
        let mut lanes = u16::MAX;
        let mut is_too_wide = false;
        for (ty, value) in
            instruction.inputs().map(|input| (self.type_of(input), Some(input))).chain([(instruction.ty, None)])
        {
            let mut part = self.part_type(self.container(ty)).lanes.min;
            // Joining mask registers costs more than working on each.
            if let Some(mask) = value.filter(|_| ty.element == Scalar::Int(1) && instruction.ty.is_boolean()) {
                part = part.min(self.held_lanes(mask));
            }
            is_too_wide |= part < ty.lanes.min;
            lanes = if ty.is_vector() { lanes.min(part) } else { lanes };
        }
        if !is_too_wide || self.instruction_set.keeps_whole(&self.site(instruction)) {
            return None;
        }
        let result = self.split_at(instruction, lanes).unwrap_or_else(|| self.fail(instruction));
        Some(self.defined_by(instruction, result))
    }

    /// `result`, which is what `instruction` gives. If it is in parts, that stays in sight for rewrites of its users.
    pub fn defined_by(&mut self, instruction: &Instruction, result: Value) -> Value {
        let keeps_definition = self.type_of(result) == instruction.ty && instruction.op != Op::Concat;
        match self.joined(result).filter(|_| keeps_definition) {
            Some(_) => self.pend(instruction.clone(), self.row(result).parts.or(Some(result))),
            None => result,
        }
    }

    /// Runs `instruction` in pieces of `lanes` lanes.
    pub fn split_at(&mut self, instruction: &Instruction, lanes: u16) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        Some(match op {
            Op::Cast(CastOp::Bitcast) if ty.lanes != self.type_of(operands[0]).lanes => {
                self.split_bitcast(instruction)?
            }
            Op::Broadcast => {
                let part = self.broadcast(operands[0], Lanes { min: lanes, ..ty.lanes });
                self.concat(&Parts::from_elem(part, usize::from(ty.lanes.min / lanes)))
            }
            Op::BuildVector => {
                let parts: Parts = operands.chunks(lanes.into()).map(|chunk| self.concat(chunk)).collect();
                self.concat(&parts)
            }
            Op::StepVector => self.split_steps(*ty, lanes),
            Op::Extract => self.split_extract(operands[0], operands[1], lanes),
            Op::Insert => self.split_insert(operands, lanes)?,
            Op::Shuffle(_) | Op::Reverse | Op::Splice | Op::Interleave | Op::Deinterleave { .. } => {
                self.split_shuffle(instruction, lanes)?
            }
            Op::Reduce(_)
            | Op::OrderedSum
            | Op::Scan(_)
            | Op::AnyLane
            | Op::CountLanes
            | Op::FirstLane
            | Op::LastLane => self.split_reduction(instruction),
            Op::PartialReduce
            | Op::Compound(Compound::WideSum(_) | Compound::Dot(..) | Compound::SumAbsDiff(_))
            | Op::Compound(Compound::Half(HalfOp::Dot)) => self.split_partial_reduction(instruction)?,
            Op::Load(_)
            | Op::Store(_)
            | Op::Gather(..)
            | Op::Scatter(..)
            | Op::LoadStrided(_)
            | Op::StoreStrided(_) => self.split_lanes(instruction, lanes)?,
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Cast(_) | Op::Fma | Op::PtrAdd => {
                self.split_lanes(instruction, lanes)?
            }
            Op::Compound(_) | Op::Machine(_) | Op::Shading(_) if op.is_lane_wise() => {
                self.split_lanes(instruction, lanes)?
            }
            Op::Compound(_) | Op::Machine(_) | Op::Shading(_) => op.expand(self, *ty, operands)?,
            Op::Slice(start) => self.split_slice(operands[0], *start, ty.lanes.min)?,
            Op::Compress | Op::Expand | Op::Call(_) | Op::Concat | Op::FirstLanes => return None,
            Op::Parameter
            | Op::Const(_)
            | Op::ConstLanes(_)
            | Op::Poison
            | Op::Symbol(_)
            | Op::StackSlot(_)
            | Op::Field(_)
            | Op::VScale
            | Op::VectorLength(_) => return None,
        })
    }

    fn split_slice(&mut self, x: Value, start: u16, lanes: u16) -> Option<Value> {
        let part = self.part_type(self.type_of(x).with_lanes(Lanes { min: lanes, ..self.type_of(x).lanes })).lanes.min;
        let pieces: Parts = (0..lanes).step_by(part.into()).map(|from| self.slice(x, start + from, part)).collect();
        (part < lanes).then(|| self.concat(&pieces))
    }

    /// Splits an operation by lane, or a memory access. Pieces of one lane are scalars, and cannot be masked.
    fn split_lanes(&mut self, instruction: &Instruction, lanes: u16) -> Option<Value> {
        let whole = self.accessed_type(instruction).lanes;
        let piece = Lanes { min: lanes, ..whole };
        if piece == Lanes::ONE && instruction.mask.or(instruction.length).is_some() {
            return None;
        }
        let parts: Parts =
            (0..whole.min).step_by(lanes.into()).map(|start| self.piece(instruction, start, piece)).collect();
        Some(if instruction.ty == Type::VOID { parts[0] } else { self.concat(&parts) })
    }

    fn piece(&mut self, instruction: &Instruction, start: u16, lanes: Lanes) -> Value {
        let (mut piece, data) = (instruction.clone(), self.accessed_type(instruction));
        for input in piece.operands.iter_mut().chain(&mut piece.mask) {
            if self.type_of(*input).is_vector() {
                *input = self.slice(*input, start, lanes.min);
            }
        }
        if let Some(length) = piece.length {
            let (left, most) = (self.lanes_left(length, Lanes { min: start, ..lanes }), self.lane_count(lanes));
            piece.length = Some(self.binary(UMin, left, most));
        }
        if piece.ty.is_vector() {
            piece.ty = if lanes == Lanes::ONE { piece.ty.lane() } else { piece.ty.with_lanes(lanes) };
        }
        match &mut piece.op {
            Op::Load(access) | Op::Store(access) => {
                (*access, piece.operands[0]) = self.advance(*access, piece.operands[0], data, start);
            }
            Op::LoadStrided(_) | Op::StoreStrided(_) if start > 0 => {
                let skipped = self.lane_count(Lanes { min: start, ..lanes });
                let distance = self.binary(Mul, piece.operands[1], skipped);
                piece.operands[0] = self.offset(piece.operands[0], distance);
            }
            _ => {}
        }
        if lanes == Lanes::ONE {
            self.make_scalar_access(&mut piece);
        }
        match piece.mask.or(piece.length) {
            Some(_) => self.legalize(piece),
            None => self.emit_with(piece.op, piece.ty, &piece.operands, piece.flags),
        }
    }

    /// Turns one lane of a gather, a scatter or a strided access into a plain access.
    fn make_scalar_access(&mut self, lane: &mut Instruction) {
        if let Op::Gather(_, scale) | Op::Scatter(_, scale) = lane.op {
            let index = self.resize(Sign::Signed, lane.operands[1], self.index_type().bits());
            let distance = self.binary_constant(Mul, index, scale.into());
            lane.operands[0] = self.offset(lane.operands[0], distance);
        }
        lane.op = match lane.op {
            Op::Gather(access, _) | Op::LoadStrided(access) => Op::Load(access),
            Op::Scatter(access, _) | Op::StoreStrided(access) => Op::Store(access),
            _ => return,
        };
        lane.operands.remove(1);
    }

    fn split_bitcast(&mut self, instruction: &Instruction) -> Option<Value> {
        let (ty, x) = (instruction.ty, instruction.operands[0]);
        let from = self.type_of(x);
        if from.is_boolean() {
            let bits = self.mask_bits(x)?;
            let bits = self.resize(Sign::Unsigned, bits, from.lanes.min.into());
            return Some(self.emit(Op::Cast(CastOp::Bitcast), ty, &[bits]));
        }
        let bits = self.storage_bits(self.part_type(from)).min(self.storage_bits(self.part_type(ty)));
        if bits < from.bits().max(ty.bits()) || !from.is_vector() || !ty.is_vector() {
            return None;
        }
        let pieces = self.pieces(x, (bits / from.bits()) as u16);
        let parts: Parts = pieces.iter().map(|&piece| self.reinterpret(piece, ty.element)).collect();
        Some(self.concat(&parts))
    }

    fn split_steps(&mut self, ty: Type, lanes: u16) -> Value {
        let part = ty.with_lanes(Lanes { min: lanes, ..ty.lanes });
        let step = self.lane_count(part.lanes);
        let step = self.resize(Sign::Unsigned, step, ty.bits());
        let (step, first) = (self.broadcast(step, part.lanes), self.emit(Op::StepVector, part, &[]));
        let mut parts: Parts = SmallVec::from_elem(first, 1);
        for _ in 1..ty.lanes.min / lanes {
            parts.push(self.binary(Add, parts[parts.len() - 1], step));
        }
        self.concat(&parts)
    }

    fn split_extract(&mut self, x: Value, lane: Value, lanes: u16) -> Value {
        let ty = self.type_of(x);
        match self.as_constant(lane) {
            Some(place) if !ty.lanes.scalable && place >= ty.lanes.min.into() => return self.poison(ty.lane()),
            Some(place) if !ty.lanes.scalable || place < lanes.into() => {
                return self.extract_from_piece(x, place as u16, lanes);
            }
            _ => {}
        }
        let (parts, each) = (self.pieces(x, lanes), self.lane_count(Lanes { min: lanes, ..ty.lanes }));
        if !ty.lanes.scalable && lanes == 1 {
            return (1..).zip(&parts[1..]).fold(parts[0], |found, (place, &part)| {
                let is_here = self.compare_constant(Predicate::EQ, lane, place);
                self.select(is_here, part, found)
            });
        }
        // Both vscale and the lanes of a part are powers of two.
        let last = self.binary_constant(Sub, each, 1);
        let within = self.binary(And, lane, last);
        let first = self.extract(parts[0], within);
        (1..).zip(&parts[1..]).fold(first, |found, (place, &part)| {
            let (start, own) = (self.binary_constant(Mul, each, place), self.extract(part, within));
            let is_here = self.compare(Predicate::UGE, lane, start);
            self.select(is_here, own, found)
        })
    }

    /// Lane `place` of `x`, from the piece of `lanes` lanes that holds it.
    pub fn extract_from_piece(&mut self, x: Value, place: u16, lanes: u16) -> Value {
        let piece = self.slice(x, place - place % lanes, lanes);
        if self.type_of(piece).is_vector() { self.lane(piece, place % lanes) } else { piece }
    }

    fn split_insert(&mut self, operands: &[Value], lanes: u16) -> Option<Value> {
        let (place, mut parts) = (self.as_constant(operands[2])? as usize, self.pieces(operands[0], lanes));
        let (part, within) = (place / usize::from(lanes), self.index(place as u64 % u64::from(lanes)));
        let ty = self.type_of(parts[0]);
        if ty.lanes.scalable && part > 0 {
            return None;
        }
        let part = parts.get_mut(part)?;
        *part = if ty.is_vector() { self.emit(Op::Insert, ty, &[*part, operands[1], within]) } else { operands[1] };
        Some(self.concat(&parts))
    }
}
