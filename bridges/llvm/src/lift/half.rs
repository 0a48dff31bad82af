//! Instructions that compute with `half` or `bfloat`.

use vplan_core::ir::{CastOp, Compound, Emit, Half, Op, Scalar, Sign, Type, UnaryOp, Value, typing};

use super::intrinsic::{base_name, operation};
use super::words::Held;
use super::{Fields, Lifted, Lifter};
use crate::syntax::{Instruction, Kind};

impl<'m> Lifter<'m> {
    /// The result, unless there is no such operation. `format` is the first operand's, or else the result's.
    pub(super) fn on_halves(&mut self, instruction: &'m Instruction<'m>, format: Half) -> Lifted<Option<Value>> {
        let (op, operands) = match instruction.kind {
            Kind::Cast => return self.convert_half(instruction, format),
            Kind::Binary(op) => (Op::Binary(op), &instruction.operands[..]),
            Kind::Unary => (Op::Unary(UnaryOp::FNeg), &instruction.operands[..]),
            Kind::Compare(predicate) => (Op::Compare(predicate), &instruction.operands[..]),
            Kind::Call(_) if let Some((op, _)) = base_name(instruction).and_then(operation) => {
                (op, &instruction.operands[1..])
            }
            _ => return Ok(None),
        };
        let keeps_type = instruction.ty.and_then(|ty| self.held(ty)) == Some(Held::Half(format));
        let ty = match instruction.ty {
            Some(ty) if !keeps_type => self.ty(ty)?,
            _ => Type::F32,
        };
        if operands.iter().any(|operand| self.held(operand.ty) != Some(Held::Half(format)))
            || typing::check(&op, ty, &vec![Type::F32; operands.len()], self.function.pointer_bits).is_err()
        {
            return Ok(None);
        }
        let values = operands.iter().map(|operand| Ok(self.words(operand)?[0])).collect::<Lifted<Fields>>()?;
        let (mut cursor, flags) = (self.cursor(), instruction.flags);
        Ok(match op {
            _ if keeps_type => Some(format.apply(&mut cursor, op, &values, flags)),
            Op::Compare(_) | Op::Compound(Compound::FloatToIntSat(_)) => {
                let singles: Fields = values.iter().map(|&x| format.to_float(&mut cursor, x, Scalar::F32)).collect();
                Some(cursor.emit_with(op, ty, &singles, flags))
            }
            _ => None,
        })
    }

    fn convert_half(&mut self, instruction: &'m Instruction<'m>, format: Half) -> Lifted<Option<Value>> {
        let (source, Some(result)) = (&instruction.operands[0], instruction.ty) else { return Ok(None) };
        let (x, to) = (self.words(source)?[0], self.word_types(result)?.first().copied().unwrap_or(Type::VOID));
        let (from, reads_half, makes_half) =
            (self.function[x].ty, self.held(source.ty).is_some(), self.held(result).is_some());
        let (mut cursor, flags) = (self.cursor(), instruction.flags);
        let sign = if instruction.opcode.contains("si") { Sign::Signed } else { Sign::Unsigned };
        Ok(Some(match (instruction.opcode, reads_half, makes_half) {
            ("bitcast", ..) => x,
            ("fpext", true, false) if to.is_float() => format.to_float(&mut cursor, x, to.element),
            ("fptrunc", false, true) if from.is_float() => format.round(&mut cursor, x, flags),
            ("sitofp" | "uitofp", false, true) if from.is_int() => format.round_integer(&mut cursor, sign, x),
            ("fptosi" | "fptoui", true, false) if to.is_int() => {
                let single = format.to_float(&mut cursor, x, Scalar::F32);
                cursor.cast(CastOp::FloatToInt(sign), single, to.element)
            }
            _ => return Ok(None),
        }))
    }
}
