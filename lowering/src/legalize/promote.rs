//! Moves vectors of pointers and of odd-width integers into lanes that registers have.
//!
//! Such a vector is a pending `IntToPtr` or `Trunc` of its *contents*, whose spare bits are arbitrary.

use smallvec::SmallVec;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;

impl Legalizer<'_> {
    /// The type whose lanes hold those of `ty`.
    pub(super) fn container(&self, ty: Type) -> Type {
        match ty.element {
            _ if !ty.is_vector() => ty,
            Scalar::Ptr => ty.with_element(self.index_type().element),
            Scalar::Int(bits @ 2..) => ty.with_bits(u32::from(bits).next_power_of_two().max(8)),
            _ => ty,
        }
    }

    fn is_promoted(&self, ty: Type) -> bool {
        self.container(ty) != ty
    }

    /// The value of type `ty` that `contents` holds.
    pub(super) fn demoted(&mut self, contents: Value, ty: Type) -> Value {
        let cast = Op::Cast(if ty.is_pointer() { CastOp::IntToPtr } else { CastOp::Trunc });
        if self.is_promoted(ty) { self.pend(Instruction::new(cast, ty, &[contents]), None) } else { contents }
    }

    /// What holds `x`, with its spare bits extended by `sign` if one is given.
    pub(super) fn contents(&mut self, x: Value, sign: Option<Sign>) -> Value {
        let (ty, definition) = (self.type_of(x), &self.function[x]);
        let container = self.container(ty);
        let raw = match definition.op.floats() {
            _ if container == ty => return x,
            true => self.function.floating(definition.op.clone(), container),
            false => definition.operands[0],
        };
        let spare = u64::from(container.bits() - ty.element.bits(self.function.pointer_bits));
        match sign {
            Some(sign) if spare > 0 && !self.range(raw).fits(sign, ty.bits()) => {
                self.clear_spare_bits(raw, sign, spare)
            }
            _ => raw,
        }
    }

    fn clear_spare_bits(&mut self, x: Value, sign: Sign, spare: u64) -> Value {
        if sign == Sign::Unsigned {
            return self.binary_constant(And, x, low_bits(self.type_of(x).bits()) >> spare);
        }
        let raised = self.binary_constant(Shl, x, spare);
        self.binary_constant(AShr, raised, spare)
    }

    pub(super) fn promote(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        // The base of a gather or scatter stays a vector of pointers.
        let first = usize::from(matches!(op, Op::Gather(..) | Op::Scatter(..)));
        let promoted = operands[first..].iter().map(|&operand| self.type_of(operand)).chain([*ty]);
        let odd = promoted.into_iter().find(|&ty| self.is_promoted(ty))?;
        let container = self.container(odd);
        let pointer_bits = self.function.pointer_bits;
        let is_packed = odd.element.bytes(pointer_bits) != container.element.bytes(pointer_bits);
        let result = match op {
            Op::Call(_) => return Some(self.fail(instruction)),
            _ if op.access().is_some() && is_packed => return Some(self.fail(instruction)),
            Op::Compound(_) | Op::Machine(_) | Op::Shading(_) => return op.expand(self, *ty, operands),
            Op::Cast(CastOp::Bitcast) if ty.lanes != self.type_of(operands[0]).lanes => self.fail(instruction),
            Op::Cast(cast) => self.promote_cast(*cast, operands[0], *ty),
            _ => self.promote_in_place(instruction, first, odd),
        };
        Some(match self.type_of(result) {
            from if from.is_vector() || from == *ty => self.demoted(result, *ty),
            _ => self.cast(if ty.is_pointer() { CastOp::IntToPtr } else { CastOp::Trunc }, result, ty.element),
        })
    }

    fn promote_cast(&mut self, cast: CastOp, x: Value, ty: Type) -> Value {
        let container = self.container(ty);
        let sign = if let CastOp::Extend(sign) | CastOp::IntToFloat(sign) = cast { Some(sign) } else { None };
        let x = self.contents(x, sign);
        self.cast(cast, x, container.element)
    }

    /// Runs the same operation on containers.
    fn promote_in_place(&mut self, instruction: &Instruction, first: usize, odd: Type) -> Value {
        let (mut wide, container) = (instruction.clone(), self.container(odd));
        wide.flags &= Flags::PERMISSIONS;
        let takes_lanes = matches!(wide.op, Op::Broadcast | Op::BuildVector | Op::Insert);
        let operands: SmallVec<_> = (wide.operands.iter().enumerate())
            .map(|(place, &operand)| match self.type_of(operand) {
                _ if place < first => operand,
                ty if takes_lanes && ty == odd.lane() && !(wide.op == Op::Insert && place == 2) => {
                    let cast = if ty.is_pointer() { CastOp::PtrToInt } else { CastOp::Extend(Sign::Unsigned) };
                    self.cast(cast, operand, container.element)
                }
                _ => self.contents(operand, needed_extension(&wide.op, place)),
            })
            .collect();
        wide.operands = operands;
        if wide.ty.element == odd.element {
            wide.ty.element = container.element;
        }
        let spare = u64::from(container.bits()).saturating_sub(odd.bits().into());
        match wide.op {
            Op::PtrAdd => {
                let [pointer, bytes] = [0, 1].map(|place| self.broadcast_any(wide.operands[place], odd.lanes));
                return self.binary(Add, pointer, bytes);
            }
            Op::Unary(UnaryOp::TrailingZeros) => {
                wide.operands[0] = self.binary_constant(Or, wide.operands[0], 1 << odd.bits());
            }
            _ => {}
        }
        let counts_spare_bits = wide.op == Op::Unary(UnaryOp::LeadingZeros);
        let result = self.legalize(wide);
        if counts_spare_bits { self.binary_constant(Sub, result, spare) } else { result }
    }

    fn broadcast_any(&mut self, x: Value, lanes: Lanes) -> Value {
        let lanes = self.broadcast(x, lanes);
        self.contents(lanes, None)
    }
}

/// How an operand must be extended for `op` to give the same low bits in a wider type.
fn needed_extension(op: &Op, place: usize) -> Option<Sign> {
    match op {
        Op::Binary(Shl | AShr) if place == 1 => Some(Sign::Unsigned),
        Op::Binary(op) | Op::Reduce(op) | Op::Scan(op) => match op {
            SDiv | SRem | AShr | SMin | SMax => Some(Sign::Signed),
            UDiv | URem | LShr | UMin | UMax => Some(Sign::Unsigned),
            _ => None,
        },
        Op::Compare(Predicate { domain: Domain::Int(sign), .. }) => Some(*sign),
        Op::Unary(_) | Op::Store(_) | Op::Scatter(..) | Op::StoreStrided(_) => Some(Sign::Unsigned),
        _ => None,
    }
}
