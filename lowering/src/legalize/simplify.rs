//! Replacements that pay on every target, whether or not it has a form for the original.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;

impl Legalizer<'_> {
    pub(super) fn simplify(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, flags, .. } = instruction;
        match (op, &operands[..]) {
            (&Op::Binary(op), &[x, y]) if op.divides() => self.divide_by_constant(op, x, y, *flags),
            (Op::Binary(Mul), &[x, y]) => {
                let factor = self.as_constant(y).filter(|factor| factor.is_power_of_two())?;
                Some(self.binary_constant(Shl, x, factor.ilog2().into()))
            }
            (Op::Compound(Compound::MulAdd), _) if self.target.fuses_multiply_add() => {
                Some(self.emit(Op::Fma, *ty, operands))
            }
            (Op::Compound(Compound::Half(HalfOp::MulAdd)), _) if self.target.features().compute_in_f16() => {
                Some(self.emit(HalfOp::Fma.into(), *ty, operands))
            }
            (Op::Compound(Compound::MulAdd), _) => op.expand(self, *ty, operands),
            (Op::Compound(op @ (Compound::MinNum | Compound::MaxNum)), _) if flags.contains(Flags::NO_NANS) => {
                let pick = if *op == Compound::MinNum { FLesser } else { FGreater };
                self.form(instruction).is_none().then(|| self.emit(Op::Binary(pick), *ty, operands))
            }
            (Op::Binary(UMin), &[x, y])
                if self.range(x).least() >= 0 && self.range(x).greatest() <= self.range(y).least() =>
            {
                Some(x)
            }
            _ if !self.has_vectors(instruction) || instruction.length.is_some() => None,
            (Op::StepVector, _) if !ty.lanes.scalable => Some(self.constant_lanes(*ty, |lane| lane as u64)),
            (Op::Binary(Xor), &[x, y]) if ty.is_boolean() && self.as_constant(y) == Some(1) => self.invert(x),
            (Op::Binary(And), &[x, y]) if !ty.is_boolean() => self.drop_needless_mask(x, y),
            (Op::Compare(predicate), &[x, y]) => {
                let inverse = self.available(Op::Compare(predicate.inverse()), *ty, &[x, y])?;
                self.mark_shared(inverse);
                Some(self.not(inverse))
            }
            (Op::Binary(FAdd), &[x, y]) if flags.contains(Flags::CONTRACT) && self.target.fuses_multiply_add() => {
                self.contract(x, y)
            }
            (Op::Binary(Shl), &[x, y]) => {
                let ((unshifted, _), amount) =
                    (self.as_binary(x, LShr).filter(|&(_, by)| by == y)?, self.as_constant(y)?);
                Some(self.binary_constant(And, unshifted, !low_bits(amount.min(64) as u32)))
            }
            (Op::Machine(MachineOp::AndNot), &[x, y]) => self.simplify_and_not(x, y),
            (Op::Select, &[mask, then, otherwise]) => self.simplify_select(mask, then, otherwise),
            (Op::Machine(MachineOp::AsMask), &[x]) => {
                self.as_extend(x).map(|(_, mask)| mask).filter(|&mask| self.type_of(mask) == *ty)
            }
            (Op::Broadcast, &[x]) if !ty.lanes.scalable => self.broadcast_lane(x, *ty),
            (Op::Extract, &[x, lane]) if !self.type_of(x).lanes.scalable => self.extract_early(x, lane),
            (Op::Cast(CastOp::IntToFloat(Sign::Unsigned)), &[x]) if self.range(x).least() >= 0 => {
                Some(self.cast(CastOp::IntToFloat(Sign::Signed), x, ty.element))
            }
            (Op::Binary(_) | Op::Cast(_), _) if !ty.lanes.scalable => self.fold_lanes(instruction),
            _ => None,
        }
    }

    /// The inverse of `mask`, if it needs no instruction more than the mask itself.
    pub fn invert(&mut self, mask: Value) -> Option<Value> {
        if let Some(inverse) = self.as_not(mask) {
            return Some(inverse);
        }
        let ty = self.type_of(mask);
        let (op, operands) = match self.definition(mask).filter(|_| !self.is_pending(mask) && !self.is_shared(mask))? {
            (Op::Compare(predicate), &[x, y]) => (Op::Compare(predicate.inverse()), [x, y]),
            (Op::Machine(MachineOp::TestBits(any)), &[x, y]) => (Op::Machine(MachineOp::TestBits(!any)), [x, y]),
            _ => return None,
        };
        self.try_form(op, ty, &operands)
    }

    fn drop_needless_mask(&mut self, x: Value, y: Value) -> Option<Value> {
        let kept = self.as_constant(y)?.trailing_ones();
        (kept > 0 && self.range(x).fits(Sign::Unsigned, kept)).then_some(x)
    }

    /// `!x & y`, where `x` is itself a part of `y`.
    fn simplify_and_not(&mut self, x: Value, y: Value) -> Option<Value> {
        match self.definition(x)? {
            (Op::Machine(MachineOp::AndNot), &[off, on]) if on == y => Some(self.binary(And, y, off)),
            (Op::Binary(And), &[first, second]) if first == y || second == y => {
                Some(self.machine(MachineOp::AndNot, self.type_of(y), &[if first == y { second } else { first }, y]))
            }
            _ => None,
        }
    }

    /// A sum with a product that both permit to be fused.
    fn contract(&mut self, x: Value, y: Value) -> Option<Value> {
        let is_free = |&(product, _): &(Value, Value)| {
            self.function[product].flags.contains(Flags::CONTRACT) && !self.is_shared(product)
        };
        let factors = |(product, addend)| self.as_binary(product, FMul).map(|(first, second)| [first, second, addend]);
        let operands = [(x, y), (y, x)].into_iter().filter(is_free).find_map(factors)?;
        Some(self.emit(Op::Fma, self.type_of(x), &operands))
    }

    /// Spreads a lane of a vector without a trip through a scalar.
    fn broadcast_lane(&mut self, x: Value, ty: Type) -> Option<Value> {
        let (Op::Extract, &[vector, lane]) = self.definition(x)? else { return None };
        let lane = self.as_constant(lane)? as u16;
        let whole = match self.definition(vector) {
            Some((&Op::Slice(start), &[whole])) => (whole, start + lane),
            _ => (vector, lane),
        };
        let picks = super::Picks::from_elem(Some(whole.1), ty.lanes.min.into());
        (!self.type_of(whole.0).lanes.scalable).then(|| self.pick_lanes(&[whole.0], &picks))
    }

    /// Takes a lane from the piece that holds it, or from memory, so that the whole need not be put together.
    fn extract_early(&mut self, x: Value, lane: Value) -> Option<Value> {
        let (ty, lane) = (self.type_of(x), self.as_constant(lane)?);
        if lane >= ty.lanes.min.into() || self.function[x].op == Op::Poison {
            return Some(self.poison(ty.lane()));
        }
        if let Some(parts) = self.joined(x) {
            return Some(self.extract_from_piece(x, lane as u16, self.type_of(parts[0]).lanes.min));
        }
        if let Some((access, pointer)) = self.as_fresh_load(x) {
            let (access, pointer) = self.advance(access, pointer, ty, lane as u16);
            return Some(self.emit(Op::Load(access), ty.lane(), &[pointer]));
        }
        let (sign, narrow) = self.as_extend(x).filter(|&(_, narrow)| self.as_fresh_load(narrow).is_some())?;
        let own = self.lane(narrow, lane as u16);
        Some(self.resize(sign, own, ty.bits()))
    }

    /// Evaluates an operation on vectors of constants.
    fn fold_lanes(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        let from = self.type_of(operands[0]);
        let constant = |operand: Value, lane: usize| match &self.function[operand].op {
            Op::Const(bits) => Some(*bits),
            Op::ConstLanes(lanes) => Some(lanes[lane]),
            _ => None,
        };
        if from.lanes != ty.lanes || operands.iter().any(|&operand| constant(operand, 0).is_none()) {
            return None;
        }
        let evaluate = |lane| {
            let inputs: Option<Vec<u64>> = operands.iter().map(|&operand| constant(operand, lane)).collect();
            eval::lane(op, from.element, ty.element, &inputs?)?.ok()
        };
        let lanes: Vec<u64> = (0..ty.lanes.min.into()).map(evaluate).collect::<Option<_>>()?;
        Some(self.constant_lanes(*ty, |lane| lanes[lane]))
    }
}
