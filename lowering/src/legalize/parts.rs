//! Cutting vectors up and joining them. A `Concat` stays pending, so that cutting it again costs nothing.

use smallvec::SmallVec;
use vplan_core::ir::*;

use super::Legalizer;

/// The parts of one vector, from lane 0 up.
pub(crate) type Parts = SmallVec<[Value; 8]>;

impl Legalizer<'_> {
    /// The bits of the registers that hold lanes of `ty`.
    pub fn register_bits(&self, ty: Type) -> u32 {
        self.instruction_set.register_bits(self.target, ty.element, ty.lanes.scalable)
    }

    /// The largest type that fits a register and divides `ty` evenly.
    pub fn part_type(&self, ty: Type) -> Type {
        let fit = (self.register_bits(ty) / self.lane_bits(ty).max(1)).max(1) as u16;
        ty.with_lanes(Lanes { min: fit.min(1 << ty.lanes.min.trailing_zeros()), ..ty.lanes })
    }

    /// Whether one register holds `ty`.
    pub fn fits(&self, ty: Type) -> bool {
        !ty.is_vector() || self.part_type(ty) == ty
    }

    /// `x` in parts that fit a register.
    pub fn parts(&mut self, x: Value) -> Parts {
        let lanes = self.part_type(self.type_of(x)).lanes.min;
        self.pieces(x, if self.type_of(x).is_boolean() { lanes.min(self.held_lanes(x)) } else { lanes })
    }

    /// The lanes in each of the pieces that `x` is held in now.
    pub fn held_lanes(&self, x: Value) -> u16 {
        match self.joined(x) {
            Some(parts) => self.held_lanes(parts[0]),
            None => self.type_of(x).lanes.min,
        }
    }

    /// What `x` consists of, if it is pending.
    pub fn joined(&self, x: Value) -> Option<&[Value]> {
        let whole = &self.function[self.row(x).parts.unwrap_or(x)];
        (whole.op == Op::Concat && self.is_pending(x)).then_some(&whole.operands)
    }

    /// `x` in pieces of `lanes` lanes.
    pub fn pieces(&mut self, x: Value, lanes: u16) -> Parts {
        (0..self.type_of(x).lanes.min / lanes).map(|piece| self.slice(x, piece * lanes, lanes)).collect()
    }

    /// The lower and upper half of `x`.
    pub fn halves(&mut self, x: Value) -> [Value; 2] {
        let half = self.type_of(x).lanes.min / 2;
        [self.slice(x, 0, half), self.slice(x, half, half)]
    }

    /// `lanes` lanes of `x` from `start`; one fixed lane is a scalar.
    pub fn slice(&mut self, x: Value, start: u16, lanes: u16) -> Value {
        let from = self.type_of(x);
        let ty = from.with_lanes(Lanes { min: lanes, ..from.lanes });
        if ty == from {
            x
        } else if ty.is_vector() {
            self.legalize(Instruction::new(Op::Slice(start), ty, &[x]))
        } else {
            self.lane(x, start)
        }
    }

    /// One lane of a fixed vector.
    pub fn lane(&mut self, x: Value, lane: u16) -> Value {
        let lane = self.index(lane.into());
        self.extract(x, lane)
    }

    /// These vectors or scalars of one type, end to end.
    pub fn concat(&mut self, parts: &[Value]) -> Value {
        let part = self.type_of(parts[0]);
        let ty = part.with_lanes(part.lanes.times(parts.len() as u32));
        match parts {
            [only] => *only,
            _ if part.is_vector() => self.legalize(Instruction::new(Op::Concat, ty, parts)),
            _ => self.emit(Op::BuildVector, ty, parts),
        }
    }

    /// `x` followed by arbitrary lanes, `lanes` in all.
    pub fn widen(&mut self, x: Value, lanes: u16) -> Value {
        let ty = self.type_of(x);
        if let Some((Op::Slice(0), &[whole])) = self.definition(x)
            && self.type_of(whole).lanes.min == lanes
        {
            return whole;
        }
        if let (Op::Const(bits), _) = self.definition(x).unwrap_or((&Op::Poison, &[])) {
            return self.constant(ty.with_lanes(Lanes { min: lanes, ..ty.lanes }), *bits);
        }
        let mut parts = Parts::from_elem(self.poison(ty), usize::from(lanes / ty.lanes.min));
        parts[0] = x;
        self.concat(&parts)
    }

    /// Handles `Concat`, `Slice` and `Bitcast` where they need no instruction of their own.
    pub(super) fn restructure(&mut self, instruction: &Instruction) -> Option<Value> {
        let (ty, operands) = (instruction.ty, &instruction.operands);
        match instruction.op {
            Op::Concat if ty.is_boolean() => Some(self.concat_masks(operands)),
            Op::Concat => Some(self.rejoined(operands).unwrap_or_else(|| self.pend(instruction.clone(), None))),
            Op::Slice(start) => self.cut(operands[0], start, ty.lanes),
            Op::Cast(CastOp::Bitcast) => self.recast(operands[0], ty),
            _ => None,
        }
    }

    /// The vector whose consecutive slices these are.
    pub(super) fn rejoined(&mut self, parts: &[Value]) -> Option<Value> {
        let part = self.type_of(parts[0]);
        let ty = part.with_lanes(part.lanes.times(parts.len() as u32));
        let (op, operands) = self.definition(parts[0])?;
        if matches!(op, Op::Const(_) | Op::Poison) && parts.iter().all(|&other| other == parts[0]) {
            return Some(self.function.floating(op.clone(), ty));
        }
        let whole = *operands.first().filter(|&&whole| self.type_of(whole) == ty)?;
        let in_place = |(&slice, place)| self.definition(slice) == Some((&Op::Slice(place * part.lanes.min), &[whole]));
        parts.iter().zip(0..).all(in_place).then_some(whole)
    }

    fn cut(&mut self, x: Value, start: u16, lanes: Lanes) -> Option<Value> {
        let ty = self.type_of(x).with_lanes(lanes);
        if ty == self.type_of(x) {
            return Some(x);
        }
        if let Some(parts) = self.joined(x).map(Parts::from_slice) {
            return Some(self.cut_parts(&parts, start, lanes.min));
        }
        if let Some((access, pointer)) = self.as_fresh_load(x).filter(|_| !lanes.scalable) {
            let (access, pointer) = self.advance(access, pointer, ty, start);
            return Some(self.emit(Op::Load(access), ty, &[pointer]));
        }
        match self.definition(x)? {
            (op @ (Op::Const(_) | Op::Poison), _) => Some(self.function.floating(op.clone(), ty)),
            (Op::ConstLanes(all), _) => {
                let all = all.clone();
                Some(self.constant_lanes(ty, |lane| all[usize::from(start) + lane]))
            }
            (Op::Broadcast, _) if start > 0 => Some(self.slice(x, 0, lanes.min)),
            (Op::Slice(0), &[whole]) if start == 0 => Some(self.slice(whole, 0, lanes.min)),
            (Op::Concat, parts) => Some(self.cut_parts(&Parts::from_slice(parts), start, lanes.min)),
            _ => None,
        }
    }

    fn cut_parts(&mut self, parts: &[Value], start: u16, lanes: u16) -> Value {
        let each = self.type_of(parts[0]).lanes.min;
        let within_one = start % each + lanes <= each && (start % each).is_multiple_of(lanes);
        let step = if within_one { lanes } else { 1 << (each | start | lanes).trailing_zeros() };
        let piece = |from: u16| self.slice(parts[usize::from(from / each)], from % each, step);
        let pieces: Parts = (start..start + lanes).step_by(step.into()).map(piece).collect();
        self.concat(&pieces)
    }

    /// Looks through a bitcast of a constant or of parts.
    fn recast(&mut self, x: Value, ty: Type) -> Option<Value> {
        let from = self.type_of(x);
        if from.is_boolean() || ty.is_boolean() || !from.is_vector() || !ty.is_vector() {
            return None;
        }
        let holds_lanes = |part: &Value| self.storage_bits(self.type_of(*part)) > ty.bits();
        if let Some(parts) = self.joined(x).filter(|parts| holds_lanes(&parts[0])).map(Parts::from_slice) {
            let parts: Parts = parts.iter().map(|&part| self.reinterpret(part, ty.element)).collect();
            return Some(self.concat(&parts));
        }
        let lanes = match self.definition(x)?.0 {
            Op::Poison => return Some(self.poison(ty)),
            Op::Const(0) => return Some(self.constant(ty, 0)),
            Op::Const(bits) if !ty.lanes.scalable => [*bits].into(),
            Op::ConstLanes(lanes) => lanes.clone(),
            _ => return None,
        };
        let (from_bytes, to_bytes) = (from.bits() as usize / 8, ty.bits() as usize / 8);
        let byte = |place: usize| lanes[place / from_bytes % lanes.len()] >> (place % from_bytes * 8) & 0xff;
        Some(self.constant_lanes(ty, |lane| (0..to_bytes).map(|at| byte(lane * to_bytes + at) << (at * 8)).sum()))
    }

    /// The access and the address of lane `start` of the vector of `ty`'s elements at `pointer`.
    pub fn advance(&mut self, access: Access, pointer: Value, ty: Type, start: u16) -> (Access, Value) {
        if start == 0 {
            return (access, pointer);
        }
        let bytes = u32::from(start) * ty.element.bytes(self.function.pointer_bits);
        let align = u32::from(access.align).min(1 << bytes.trailing_zeros()) as u16;
        let distance = self.lane_count(Lanes { min: bytes as u16, ..ty.lanes });
        (Access { align, ..access }, self.offset(pointer, distance))
    }

    /// Really joins parts, two at a time unless a form takes them all.
    pub(super) fn settle_concat(&mut self, mut instruction: Instruction) -> Value {
        let count = instruction.operands.len();
        if count > 2 && count.is_multiple_of(2) && self.form(&instruction).is_none() {
            let halves = instruction.operands.chunks(count / 2).map(|half| self.concat(half)).collect();
            instruction.operands = halves;
        }
        self.settle(instruction)
    }
}
