//! Instructions that compute with integers of 65 to 128 bits.

use vplan_core::ir::{BinaryOp, Callee, Effects, Emit, Op, Predicate, Sign, Type, UnaryOp, Value};

use super::intrinsic::{base_name, checked_operation, operation};
use super::pair::Pair;
use super::words::Held;
use super::{Fields, Lifted, Lifter};
use crate::syntax::{Instruction, Kind, Operand};

impl<'m> Lifter<'m> {
    /// The result, unless there is no such operation. `bits` are the first operand's, or else the result's.
    pub(super) fn on_wide(&mut self, instruction: &'m Instruction<'m>, bits: u32) -> Lifted<Option<Fields>> {
        let (op, operands) = match instruction.kind {
            Kind::Cast => return self.convert_wide(instruction, bits),
            Kind::Binary(op) => (Op::Binary(op), &instruction.operands[..]),
            Kind::Unary if instruction.opcode == "freeze" => (Op::Unary(UnaryOp::Freeze), &instruction.operands[..]),
            Kind::Compare(predicate) => (Op::Compare(predicate), &instruction.operands[..]),
            Kind::Call(_) if let Some(name) = base_name(instruction) => match operation(name) {
                Some((op, count)) => (op, instruction.operands.get(1..=count).unwrap_or_default()),
                None => return self.check_wide(name, instruction, bits),
            },
            _ => return Ok(None),
        };
        let Some(values) = self.wide_operands(operands, bits)? else { return Ok(None) };
        let mut pairs = self.pairs(bits);
        let result = match (op, &values[..]) {
            (Op::Compare(predicate), &[x, y]) => {
                return Ok(Some([pairs.compare(predicate, x, y)].into_iter().collect()));
            }
            (Op::Binary(op), &[x, y]) => pairs.binary(op, x, y).or_else(|| self.divide(op, [x, y], bits)),
            (Op::Unary(op), &[x]) => pairs.unary(op, x),
            (Op::Compound(op), _) => pairs.compound(op, &values),
            _ => None,
        };
        Ok(result.map(Fields::from))
    }

    fn wide_operands(&mut self, operands: &'m [Operand<'m>], bits: u32) -> Lifted<Option<Vec<Pair>>> {
        if operands.iter().any(|operand| self.held(operand.ty) != Some(Held::Wide(bits))) {
            return Ok(None);
        }
        operands.iter().map(|operand| self.words(operand).map(|words| Some([words[0], words[1]]))).collect()
    }

    /// The intrinsics that check for overflow, or compare three ways.
    fn check_wide(&mut self, name: &str, instruction: &'m Instruction<'m>, bits: u32) -> Lifted<Option<Fields>> {
        let Some(&[x, y]) = self.wide_operands(&instruction.operands[1..], bits)?.as_deref() else { return Ok(None) };
        let result = instruction.ty.and_then(|ty| self.ty(ty).ok()).filter(|ty| ty.is_int());
        let (sign, mut pairs) = (if name.starts_with('s') { Sign::Signed } else { Sign::Unsigned }, self.pairs(bits));
        Ok(match (name, result) {
            ("scmp" | "ucmp", Some(ty)) => {
                let [above, below] = [(x, y), (y, x)].map(|(greater, lesser)| {
                    let holds = pairs.compare(sign.pick(Predicate::SGT, Predicate::UGT), greater, lesser);
                    pairs.cursor.resize(Sign::Unsigned, holds, ty.bits())
                });
                Some([pairs.cursor.binary(BinaryOp::Sub, above, below)].into_iter().collect())
            }
            _ => checked_operation(name).and_then(|op| {
                Some(pairs.binary(op, x, y)?.into_iter().chain([pairs.overflows(op, sign, x, y)?]).collect())
            }),
        })
    }

    fn divide(&mut self, op: BinaryOp, operands: [Pair; 2], bits: u32) -> Option<Pair> {
        let name = match op {
            BinaryOp::SDiv => "__divti3",
            BinaryOp::UDiv => "__udivti3",
            BinaryOp::SRem => "__modti3",
            BinaryOp::URem => "__umodti3",
            _ => return None,
        };
        let arguments = operands.map(|operand| self.pairs(bits).fill(op.division_sign(), operand)).concat();
        let words = self.call_runtime(name, &arguments, &[Type::I64; 2], Effects::TRAPS)?;
        Some(self.pairs(bits).cut([words[0], words[1]]))
    }

    fn convert_wide(&mut self, instruction: &'m Instruction<'m>, bits: u32) -> Lifted<Option<Fields>> {
        let (source, Some(result)) = (&instruction.operands[0], instruction.ty) else { return Ok(None) };
        let (words, types) = (self.words(source)?, self.word_types(result)?);
        let sign =
            if matches!(instruction.opcode, "sext" | "sitofp" | "fptosi") { Sign::Signed } else { Sign::Unsigned };
        let float_name = |ty: Type| if ty == Type::F32 { "sf" } else { "df" };
        Ok(match (instruction.opcode, &words[..], self.held(result), &types[..]) {
            ("zext" | "sext", &[x], ..) if self.function[x].ty.is_int() => {
                Some(self.pairs(bits).extend(sign, x).into())
            }
            ("zext" | "sext" | "trunc" | "bitcast", &[low, high], Some(Held::Wide(to)), _) => {
                let whole = self.pairs(bits).fill(sign, [low, high]);
                Some(self.pairs(to).cut(whole).into())
            }
            ("trunc", &[low, _], None, &[to]) if to.is_int() => {
                Some([self.cursor().resize(sign, low, to.bits())].into_iter().collect())
            }
            ("sitofp" | "uitofp", &[low, high], None, &[to]) if to.is_float() => {
                let (name, whole) = (sign.pick("__floatti", "__floatunti"), self.pairs(bits).fill(sign, [low, high]));
                self.call_runtime(&format!("{name}{}", float_name(to)), &whole, &[to], Effects::empty())
            }
            ("fptosi" | "fptoui", &[x], ..) if self.function[x].ty.is_float() => {
                let name = format!("{}{}ti", sign.pick("__fix", "__fixuns"), float_name(self.function[x].ty));
                let whole = self.call_runtime(&name, &[x], &[Type::I64; 2], Effects::empty());
                whole.map(|words| self.pairs(bits).cut([words[0], words[1]]).into())
            }
            _ => None,
        })
    }

    /// Calls a routine of the compiler's runtime library. A loop gains nothing from that, and is left as it is.
    fn call_runtime(&mut self, name: &str, arguments: &[Value], results: &[Type], effects: Effects) -> Option<Fields> {
        let (extensions, results) = (vec![None; arguments.len()], results.to_vec());
        let callee = Callee { name: name.into(), address: None, effects, extensions, results, handle: 0 };
        (self.header.is_none() && self.passes_pairs()).then(|| self.emit_call(callee, arguments))
    }
}
