//! The steps of inductions.
//!
//! A step that comes before the last read of the old value makes the two need a register each, and the back edge a
//! move. So it waits until something reads its result, or until its block ends.

use vplan_core::ir::{BinaryOp, Op, Value, low_bits};
use vplan_lowering::{Operand, Selected};

use super::{Result, Translate, Translator};
use crate::program::Register;

/// More inductions than there are registers gain nothing by waiting.
const MOST_WAITING_STEPS: usize = 16;

impl<M: Translate> Translator<'_, M> {
    /// Whether `selected` advances a parameter that is still to be read, and its result outlives the block.
    pub(super) fn is_early_step(&self, selected: &Selected) -> bool {
        let [Operand::Value(old), Operand::Value(_) | Operand::Immediate(_)] = selected.operands[..] else {
            return false;
        };
        let block = self.block.index();
        matches!(selected.form.op, Op::Binary(BinaryOp::Add) | Op::PtrAdd)
            && self.function[old].op == Op::Parameter
            && !self.dies(old)
            && self.steps.len() < MOST_WAITING_STEPS
            && self.lowered.cfg.innermost_loop(self.block).is_some()
            && self.survey.deaths[selected.value.index()]
                >= self.survey.starts[block] + self.lowered.blocks[block].len()
    }

    /// The register of `value`, unless it is a constant.
    pub fn computed(&mut self, value: Value) -> Result<Option<Register>> {
        if self.registers[value.index()].is_none()
            && let Some(place) = self.steps.iter().position(|step| step.value == value)
        {
            let step = self.steps.swap_remove(place);
            M::form(self, step)?;
        }
        Ok(self.registers[value.index()])
    }

    /// Translates the steps that still wait, but for one that the branch's comparison will take.
    pub(super) fn take_steps(&mut self) -> Result {
        let countdown = self.waiting.and_then(|comparison| self.countdown(comparison));
        let kept = countdown.map(|place| self.steps[place].value);
        while let Some(&step) = self.steps.iter().find(|step| Some(step.value) != kept) {
            self.computed(step.value)?;
        }
        Ok(())
    }

    /// The waiting step that is the very subtraction by which `comparison` sets the flags. The caller defines it.
    pub fn take_countdown(&mut self, comparison: &Selected) -> Option<Value> {
        self.countdown(comparison).map(|place| self.steps.swap_remove(place).value)
    }

    /// The place among the waiting steps of `x - c`, if `comparison` compares the word `x` with the constant `c`.
    fn countdown(&self, comparison: &Selected) -> Option<usize> {
        let function = self.function;
        let (Op::Compare(_), &[x, amount]) = function.operation(comparison.operation)? else { return None };
        let (&Op::Const(amount), bits @ (32 | 64)) = (&function[amount].op, self.type_of(x).bits()) else {
            return None;
        };
        let opposite = Op::Const(amount.wrapping_neg() & low_bits(bits));
        let subtracts = |step: &&Selected| matches!(function[step.operation].operands[..], [old, term] if old == x && function[term].op == opposite);
        self.steps.iter().position(subtracts)
    }
}
