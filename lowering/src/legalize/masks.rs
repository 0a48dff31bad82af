//! Chooses each mask's representation from the lanes that it governs.
//!
//! A comparison gives the mask that suits its operands; a user that governs other lanes converts it. Masks that are
//! as cheap to make at any width, such as constants and `FirstLanes`, stay pending until a user says which it needs.

use smallvec::SmallVec;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::*;

use super::Legalizer;
use super::parts::Parts;

/// A row per value: the widest lanes whose comparison feeds it, or zero. Empty if no block takes a mask.
pub(super) fn natural_widths(function: &Function, cfg: &Cfg) -> Vec<u8> {
    let is_mask = |&value: &Value| function[value].ty.is_mask();
    if !function.blocks.iter().any(|block| block.parameters.iter().any(is_mask)) {
        return Vec::new();
    }
    let mut widths = vec![0; function.values.len()];
    // The second round carries widths from back edges on to the blocks after a loop.
    for &block in cfg.order.iter().chain(&cfg.order) {
        for value in function[block].instructions.iter().copied().filter(is_mask) {
            let width = |&input: &Value| match function[input].ty {
                ty if ty.is_vector() && !ty.is_boolean() => ty.element.bits(function.pointer_bits) as u8,
                _ => widths[input.index()],
            };
            widths[value.index()] = function[value].operands.iter().map(width).max().unwrap_or(0);
        }
        for edge in function[block].terminator.edges() {
            for (argument, parameter) in edge.arguments.iter().zip(&function[edge.target].parameters) {
                widths[parameter.index()] = widths[parameter.index()].max(widths[argument.index()]);
            }
        }
    }
    widths
}

impl Legalizer<'_> {
    /// The type of the masks that govern `governed`.
    pub fn mask_type(&self, governed: Type) -> Type {
        let part = self.part_type(governed);
        if !part.is_vector() || self.instruction_set.uses_mask_register(self.target, part) {
            return governed.with_bits(1);
        }
        governed.with_element(Scalar::Mask(self.lane_bits(governed) as u8))
    }

    /// The integers of which `lanes` come nearest to filling a register.
    pub(super) fn filling(&self, lanes: Lanes) -> Type {
        let bits = self.register_bits(Type::I32.with_lanes(lanes)) / u32::from(lanes.min);
        Type::int(bits.next_power_of_two().clamp(8, 32)).with_lanes(lanes)
    }

    /// Integers that `mask` can govern as it is.
    pub fn governed_by(&self, mask: Value) -> Type {
        let ty = self.type_of(mask);
        if let Scalar::Mask(bits) = ty.element {
            return ty.with_bits(bits.into());
        }
        let least = self.filling(Lanes { min: self.held_lanes(mask), ..ty.lanes }).with_lanes(ty.lanes);
        let mut wider = [1, 2, 4, 8].into_iter().map(|factor| least.with_bits((least.bits() * factor).min(64)));
        wider.find(|&governed| !self.is_flexible(mask) && self.mask_type(governed) == ty).unwrap_or(least)
    }

    /// Whether `mask` has no representation yet.
    fn is_flexible(&self, mask: Value) -> bool {
        self.row(mask).block.is_none() && self.joined(mask).is_none()
    }

    /// `mask` in the representation that governs `governed`.
    pub fn mask_for(&mut self, mask: Value, governed: Type) -> Value {
        let ty = self.mask_type(governed);
        // A target that cannot compare at this width makes the mask at another.
        let mask = if self.is_flexible(mask) { self.make_mask(self.function[mask].clone(), governed) } else { mask };
        if self.type_of(mask) == ty {
            return mask;
        }
        let integers = self.mask_to_integers(mask);
        let resized = self.resize(Sign::Signed, integers, self.lane_bits(governed));
        self.integers_to_mask(resized)
    }

    /// All ones in the lanes that are on and zeros in the rest, at whichever width is cheapest.
    pub fn mask_to_integers(&mut self, mask: Value) -> Value {
        self.emit(Op::Cast(CastOp::Extend(Sign::Signed)), self.governed_by(mask), &[mask])
    }

    /// The mask for lanes that are all ones or all zeros.
    pub fn integers_to_mask(&mut self, x: Value) -> Value {
        match self.mask_type(self.type_of(x)) {
            ty if ty.is_int() => self.compare_constant(Predicate::SLT, x, 0),
            ty => self.machine(MachineOp::AsMask, ty, &[x]),
        }
    }

    pub(super) fn concat_masks(&mut self, parts: &[Value]) -> Value {
        let rigid = parts.iter().find(|&&part| !self.is_flexible(part));
        let (model, mut parts) = (*rigid.unwrap_or(&parts[0]), Parts::from_slice(parts));
        if let Some(whole) = self.rejoined(&parts) {
            return whole;
        }
        let (ty, governed) = (self.type_of(model), self.governed_by(model));
        let is_made = !self.is_pending(model) || !self.is_flexible(model);
        for part in &mut parts {
            *part = match &self.function[*part].op {
                op if op.floats() && is_made => self.function.floating(op.clone(), ty),
                _ if self.type_of(*part) == ty && !self.is_flexible(*part) => *part,
                _ => self.mask_for(*part, governed),
            };
        }
        let part = self.type_of(parts[0]);
        self.pend(Instruction::new(Op::Concat, part.with_lanes(part.lanes.times(parts.len() as u32)), &parts), None)
    }

    /// Gives the masks that `instruction` takes and yields their representations, or replaces it.
    pub(super) fn fit_masks(&mut self, instruction: &mut Instruction) -> Option<Value> {
        let ty = instruction.ty;
        let first = instruction.operands.first().map(|&operand| self.type_of(operand));
        let takes_mask = first.is_some_and(Type::is_mask);
        match instruction.op {
            _ if instruction.op.access().is_some() => return self.fit_access(instruction),
            Op::Select if !takes_mask => {
                instruction.operands[0] = self.broadcast(instruction.operands[0], ty.lanes);
                return Some(self.legalize(instruction.clone()));
            }
            Op::Select if ty.is_boolean() => return Some(self.select_masks(instruction)),
            Op::Select if let Some(early) = self.select_before_conversion(instruction) => return Some(early),
            Op::Select => instruction.operands[0] = self.mask_for(instruction.operands[0], ty),
            Op::Compress | Op::Expand if !takes_mask => {
                instruction.operands[1] = self.mask_for(instruction.operands[1], ty);
            }
            Op::FirstLanes | Op::Broadcast | Op::BuildVector | Op::Cast(CastOp::Bitcast)
                if !takes_mask && ty.is_mask() =>
            {
                return Some(self.pend(instruction.clone(), None));
            }
            Op::Compound(op) if !op.is_lane_wise() => return self.sum_booleans(instruction, op),
            _ if takes_mask => return self.fit_mask_operation(instruction),
            Op::Cast(CastOp::Trunc) if ty.is_mask() => {
                let low = self.binary_constant(And, instruction.operands[0], 1);
                return Some(self.compare_constant(Predicate::EQ, low, 1));
            }
            Op::Cast(CastOp::FloatToInt(_)) | Op::StepVector if ty.is_mask() => {
                return Some(self.through_integers(instruction));
            }
            Op::Compound(_) if ty.is_mask() => return instruction.op.expand(self, ty, &instruction.operands),
            Op::Compare(_) | Op::Machine(MachineOp::TestBits(_)) => instruction.ty = self.mask_type(first?),
            _ => {}
        }
        None
    }

    /// A partial reduction with a boolean input takes bytes in its place.
    fn sum_booleans(&mut self, instruction: &Instruction, op: Compound) -> Option<Value> {
        let place = instruction.operands.iter().position(|&operand| self.type_of(operand).is_boolean())?;
        if instruction.ty.bits() < 8 || matches!(op, Compound::SumAbsDiff(_)) {
            return Some(op.expand(self, instruction.ty, &instruction.operands));
        }
        let sign = match op {
            Compound::Dot(_, sign) if place == 2 => sign,
            Compound::Dot(sign, _) | Compound::WideSum(sign) => sign,
            _ => Sign::Unsigned,
        };
        let mut widened = instruction.clone();
        widened.operands[place] = self.resize(sign, widened.operands[place], 8);
        Some(self.legalize(widened))
    }

    fn fit_access(&mut self, instruction: &mut Instruction) -> Option<Value> {
        let data = self.accessed_type(instruction);
        if data.is_boolean() {
            return Some(self.through_integers(instruction));
        }
        // A gather with wide indices works at their size, even if its data would not have a mask register.
        let indices = instruction.operands.get(1).map(|&indices| self.type_of(indices));
        let governed = indices.filter(|&ty| ty.is_vector() && ty.bits() > data.bits() && self.mask_type(ty).is_int());
        instruction.mask = instruction.mask.map(|mask| self.mask_for(mask, governed.unwrap_or(data)));
        if instruction.mask.is_some_and(|mask| self.as_constant(mask) == Some(1)) {
            instruction.mask = None;
        }
        None
    }

    /// The type that a memory access reads or writes.
    pub fn accessed_type(&self, instruction: &Instruction) -> Type {
        let stored = instruction.operands.last().filter(|_| instruction.ty == Type::VOID);
        stored.map_or(instruction.ty, |&value| self.type_of(value))
    }

    fn select_masks(&mut self, instruction: &Instruction) -> Value {
        let [mut condition, then, otherwise] = [0, 1, 2].map(|place| instruction.operands[place]);
        if let Some(length) = instruction.length {
            let active = self.emit(Op::FirstLanes, instruction.ty, &[length]);
            condition = self.binary(And, condition, active);
        }
        if self.as_constant(then) == Some(1) {
            return self.binary(Or, condition, otherwise);
        }
        let (taken, inverse) = (self.binary(And, condition, then), self.not(condition));
        if self.as_constant(otherwise) == Some(1) {
            return self.binary(Or, inverse, then);
        }
        let others =
            if self.as_constant(otherwise) == Some(0) { otherwise } else { self.binary(And, inverse, otherwise) };
        self.binary(Or, taken, others)
    }

    fn fit_mask_operation(&mut self, instruction: &mut Instruction) -> Option<Value> {
        let (ty, x) = (instruction.ty, instruction.operands[0]);
        match instruction.op {
            Op::Cast(CastOp::MaskResize) => return Some(x),
            Op::Cast(CastOp::Extend(sign)) => return self.extend_mask(instruction, sign),
            Op::Binary(Add | Sub) => return Some(self.binary(Xor, x, instruction.operands[1])),
            Op::Reduce(op) => return Some(self.reduce_mask(op, x)),
            Op::Compound(_) => return instruction.op.expand(self, ty, &instruction.operands),
            Op::Interleave if instruction.operands.iter().all(|&other| other == x) => {
                if let Some((Op::FirstLanes, &[count])) = self.definition(x) {
                    let lanes = self.lane_count(self.type_of(x).lanes);
                    let count = self.binary(UMin, count, lanes);
                    let count = self.binary_constant(Mul, count, instruction.operands.len() as u64);
                    return Some(self.emit(Op::FirstLanes, ty, &[count]));
                }
            }
            _ => {}
        }
        let is_logic = matches!(instruction.op, Op::Binary(And | Or | Xor) | Op::Machine(MachineOp::AndNot));
        let is_leaf = |&mask: &Value| self.is_flexible(mask) && !matches!(self.function[mask].op, Op::Binary(_));
        if matches!(instruction.op, Op::Binary(_)) && is_logic && instruction.operands.iter().all(is_leaf) {
            return Some(self.pend(instruction.clone(), None));
        }
        self.unify(instruction);
        // A mask that has only now been made may have come out in parts.
        if matches!(instruction.op, Op::Slice(_)) && self.joined(instruction.operands[0]).is_some() {
            return self.restructure(instruction);
        }
        let reads_lanes = matches!(
            instruction.op,
            Op::AnyLane | Op::FirstLane | Op::LastLane | Op::CountLanes | Op::Cast(CastOp::Bitcast) | Op::Machine(_)
        );
        let keeps_registers = self.type_of(instruction.operands[0]).is_int()
            && match instruction.op {
                // Without short masked vectors, a few lanes of a mask register could govern nothing.
                Op::Slice(_) => self.mask_type(ty.with_bits(64)).is_int(),
                _ => self.form(instruction).is_some(),
            };
        (!is_logic && !reads_lanes && !keeps_registers).then(|| self.through_integers(instruction))
    }

    /// Brings the masks among the operands to the widest of their representations.
    fn unify(&mut self, instruction: &mut Instruction) {
        let masks = instruction.operands.iter().copied().filter(|&operand| self.type_of(operand).is_mask());
        let rank =
            |&mask: &Value| (!self.is_flexible(mask), self.type_of(mask).is_int(), self.lane_bits(self.type_of(mask)));
        let Some(model) = masks.max_by_key(rank) else { return };
        let (is_made, ty, governed) = (!self.is_flexible(model), self.type_of(model), self.governed_by(model));
        for operand in &mut instruction.operands {
            *operand = match &self.function[*operand].op {
                _ if !self.type_of(*operand).is_mask() => *operand,
                op if op.floats() && is_made => self.function.floating(op.clone(), ty),
                _ if self.type_of(*operand) == ty && !self.is_flexible(*operand) => *operand,
                _ => self.mask_for(*operand, governed),
            };
        }
        if instruction.ty.is_mask() {
            instruction.ty.element = self.type_of(instruction.operands[0]).element;
        }
    }

    fn extend_mask(&mut self, instruction: &mut Instruction, sign: Sign) -> Option<Value> {
        let (ty, mask) = (instruction.ty, instruction.operands[0]);
        let governed = self.governed_by(mask);
        let has_width = !self.is_flexible(mask) && governed == ty;
        // Widening the numbers takes one step less than widening the mask and making numbers of each part.
        if !has_width && !self.is_flexible(mask) && self.type_of(mask) != self.mask_type(ty) {
            let own = self.resize(sign, mask, governed.bits());
            return Some(self.resize(sign, own, ty.bits()));
        }
        let mask = if has_width { mask } else { self.mask_for(mask, ty) };
        if sign == Sign::Unsigned || self.type_of(mask).is_int() {
            let (on, off) = (self.constant(ty, sign.pick(u64::MAX, 1)), self.constant(ty, 0));
            return Some(self.select(mask, on, off));
        }
        instruction.operands[0] = mask;
        match self.definition(mask)? {
            (Op::Machine(MachineOp::AsMask), &[integers]) => Some(integers),
            (&Op::Const(on), _) => Some(self.constant(ty, on.wrapping_neg())),
            (Op::ConstLanes(lanes), _) => {
                let lanes = lanes.clone();
                Some(self.constant_lanes(ty, |lane| lanes[lane].wrapping_neg()))
            }
            (Op::Poison, _) => Some(self.poison(ty)),
            _ => None,
        }
    }

    /// Runs `instruction` on integers in place of its booleans.
    pub(super) fn through_integers(&mut self, instruction: &Instruction) -> Value {
        let moves_lanes = matches!(
            instruction.op,
            Op::Shuffle(_)
                | Op::Concat
                | Op::Slice(_)
                | Op::Reverse
                | Op::Splice
                | Op::Interleave
                | Op::Deinterleave { .. }
                | Op::Extract
                | Op::Insert
        );
        let sign = match instruction.op {
            Op::Binary(op) | Op::Scan(op) if matches!(op, SMin | SMax) => Sign::Signed,
            Op::Compare(Predicate { domain: Domain::Int(sign), .. }) | Op::Cast(CastOp::IntToFloat(sign)) => sign,
            _ if moves_lanes => Sign::Signed,
            _ => Sign::Unsigned,
        };
        let first = instruction.operands.first().copied().filter(|&first| self.type_of(first).is_mask());
        let mut bits = first.map_or(8, |mask| self.governed_by(mask).bits());
        // Integers that overflow a register would come back as the parts that were to be joined.
        if instruction.op == Op::Concat && self.mask_type(self.filling(instruction.ty.lanes)) == instruction.ty {
            bits = bits.min(self.filling(instruction.ty.lanes).bits());
        }
        let is_control = |place| place == 1 && matches!(instruction.op, Op::Compress | Op::Expand);
        let extend = |(place, &operand): (usize, &Value)| match self.type_of(operand).is_boolean() && !is_control(place)
        {
            true => self.resize(sign, operand, bits),
            false => operand,
        };
        let operands: SmallVec<_> = instruction.operands.iter().enumerate().map(extend).collect();
        let yields_lanes = instruction.ty.is_boolean() && !matches!(instruction.op, Op::Compare(_));
        let ty = if yields_lanes { instruction.ty.with_bits(bits) } else { instruction.ty };
        let mut result = self.legalize(Instruction { ty, operands, ..instruction.clone() });
        if instruction.op == Op::Unary(UnaryOp::LeadingZeros) || instruction.op == Op::Unary(UnaryOp::TrailingZeros) {
            result = self.binary_constant(LShr, result, bits.ilog2().into());
        }
        match yields_lanes {
            true if moves_lanes && ty.is_vector() => self.integers_to_mask(result),
            true => self.cast(CastOp::Trunc, result, Scalar::Int(1)),
            false => result,
        }
    }
}
