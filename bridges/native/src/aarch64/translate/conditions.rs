//! Scalar booleans: comparisons, overflow checks and tests of predicates.

use vplan_core::ir::{BinaryOp, Compound, Domain, Instruction, Op, Outcomes, Predicate, Sign, Value, sign_extend};

use super::scalar::as_immediate;
use super::{Result, Translator, shape_of};
use crate::Reason;
use crate::aarch64::instruction::{Shape, Shape::*, number};
use crate::program::{self, Register};

pub(super) const EQUAL: program::Condition = program::Condition(0);
pub(super) const LOWER: program::Condition = program::Condition(3);
pub(super) const MINUS: program::Condition = program::Condition(4);
const OVERFLOW: program::Condition = program::Condition(6);
pub(super) const HIGHER: program::Condition = program::Condition(8);
pub(super) const LESS: program::Condition = program::Condition(11);
pub(super) const GREATER: program::Condition = program::Condition(12);

/// The flags, as `fccmp` takes them, that say equal.
const ZERO_FLAG: i64 = 4;

impl Translator<'_> {
    /// A boolean that starts in the flags, in a register.
    pub(super) fn boolean(&mut self, instruction: &Instruction) -> Result<Register> {
        let condition = self.set_flags(instruction)?;
        let result = self.compute("csinc", W, &[W.zero(), W.zero(), condition.inverse().into()])?;
        self.significant_bits[result.id.vreg()] = 1;
        Ok(result)
    }

    /// Sets the flags, and returns the condition under which the scalar boolean `value` is true.
    pub(super) fn condition(&mut self, value: Value) -> Result<program::Condition> {
        let Some(selected) = self.waiting.take_if(|waiting| waiting.value == value) else {
            let register = self.read(value)?;
            self.emit("tst", &[W.of(register), Pattern.number(1)])?;
            return Ok(EQUAL.inverse());
        };
        let instruction = &self.function[value];
        if let Op::Compare(Predicate { domain: Domain::Int(sign), outcomes }) = instruction.op
            && let Some(condition) = integer_condition(sign, outcomes)
            && let Some(amount) = self.bits(instruction.operands[1]).filter(|&amount| amount < 0x1000)
            && let Some(step) = self.take_countdown(selected)
        {
            let old = self.input(instruction.operands[0])?;
            self.compute("subs", old.shape, &[old, number(amount as i64)]).map(|new| self.alias(step, new))?;
            return Ok(condition);
        }
        self.set_flags(instruction)
    }

    fn set_flags(&mut self, instruction: &Instruction) -> Result<program::Condition> {
        match (&instruction.op, &instruction.operands[..]) {
            (&Op::Compare(Predicate { domain: Domain::Int(sign), outcomes }), &[x, y]) => {
                let Some(condition) = integer_condition(sign, outcomes) else {
                    return self.settled(!outcomes.is_empty());
                };
                let (ty, first) = (self.type_of(x), self.extended(x, sign)?);
                match self.bits(y) {
                    Some(bits) => {
                        let whole = sign.pick(sign_extend(bits, ty.bits()) as u64, bits);
                        self.compare_with_number(shape_of(ty), first, whole)?;
                    }
                    None => {
                        let second = self.extended(y, sign)?;
                        self.emit("cmp", &[shape_of(ty).of(first), shape_of(ty).of(second)])?;
                    }
                }
                Ok(condition)
            }
            (&Op::Compare(predicate), &[x, y]) => self.compare_floats(predicate, x, y),
            (&Op::Compound(Compound::Overflows(op, sign)), operands) => {
                let (inputs, adds) = (self.inputs(operands)?, op == BinaryOp::Add);
                self.emit(if adds { "cmn" } else { "cmp" }, &inputs)?;
                Ok(sign.pick(OVERFLOW, if adds { LOWER.inverse() } else { LOWER }))
            }
            (Op::AnyLane, &[mask]) => {
                let mask = self.read(mask)?;
                // A comparison of integers sets the flags by its result.
                let last = self.program.blocks[self.label].instructions.last();
                if !last.is_some_and(|last| {
                    last.mnemonic.starts_with("cmp")
                        && last.constraints.first().is_some_and(|result| result.vreg() == mask.id)
                }) {
                    self.emit("ptest", &[WholeP.of(mask), P(8).of(mask)])?;
                }
                Ok(EQUAL.inverse())
            }
            _ => Err(Reason::NoForm),
        }
    }

    /// Flags for an outcome that is known.
    fn settled(&mut self, holds: bool) -> Result<program::Condition> {
        self.emit("cmp", &[W.zero(), W.zero()])?;
        Ok(if holds { EQUAL } else { EQUAL.inverse() })
    }

    /// Adding the negative leaves the same flags as subtracting, but for zero and the least integer.
    pub(super) fn compare_with_number(&mut self, shape: Shape, x: Register, bits: u64) -> Result {
        let (term, bits) = if shape == W { (i64::from(bits as i32), bits as u32 as u64) } else { (bits as i64, bits) };
        if let Some((is_negative, held)) = as_immediate(term) {
            return self.emit(if is_negative { "cmn" } else { "cmp" }, &[&[shape.of(x)], &held[..]].concat());
        }
        let y = self.shared_integer(bits)?;
        self.emit("cmp", &[shape.of(x), shape.of(y)])
    }

    fn compare_floats(&mut self, predicate: Predicate, x: Value, y: Value) -> Result<program::Condition> {
        let is_inverted = predicate.accepts(Outcomes::UNORDERED);
        let ordered = if is_inverted { predicate.inverse() } else { predicate }.outcomes.bits();
        let Some(place) = ordered.checked_sub(1) else { return self.settled(is_inverted) };
        let inputs = self.inputs(&[x, y])?;
        self.emit("fcmp", &inputs)?;
        // No one condition says less or greater, so unordered is made to look like equal.
        if ordered == 6 {
            self.emit("fccmp", &[inputs[0], inputs[1], number(ZERO_FLAG), OVERFLOW.inverse().into()])?;
        }
        let conditions = [EQUAL, GREATER, LESS.inverse(), MINUS, HIGHER.inverse(), EQUAL.inverse(), OVERFLOW.inverse()];
        let condition = conditions[usize::from(place)];
        Ok(if is_inverted { condition.inverse() } else { condition })
    }
}

/// The condition that `cmp` leaves for an integer predicate, unless it is always true or always false.
fn integer_condition(sign: Sign, outcomes: Outcomes) -> Option<program::Condition> {
    let (less, greater) = sign.pick((LESS, GREATER), (LOWER, HIGHER));
    let conditions = [EQUAL, greater, less.inverse(), less, greater.inverse(), EQUAL.inverse()];
    conditions.get(usize::from(outcomes.bits()).wrapping_sub(1)).copied()
}
