//! The steps of inductions.
//!
//! A step that comes before the last read of the old value makes the two need a register each, and the back edge a
//! move. So it waits until something reads its result, or until its block ends.

use iced_x86::Mnemonic;
use vplan_core::ir::{BinaryOp, Op, Value};
use vplan_lowering::{Operand, Selected};

use super::{Result, Translator};
use crate::machine::{self, Register};

/// More inductions than there are registers gain nothing by waiting.
const MOST_WAITING_STEPS: usize = 16;

impl Translator<'_> {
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
    pub(super) fn computed(&mut self, value: Value) -> Result<Option<Register>> {
        if self.registers[value.index()].is_none()
            && let Some(place) = self.steps.iter().position(|step| step.value == value)
        {
            let step = self.steps.swap_remove(place);
            self.form(step)?;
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

    /// Compares by `sub`, which sets the flags as `cmp` does, if a waiting step is that very subtraction.
    pub(super) fn compare_by_stepping(&mut self, comparison: &Selected) -> Result<bool> {
        let Some(place) = self.countdown(comparison) else { return Ok(false) };
        let step = self.steps.swap_remove(place);
        let (old, amount) = (self.input_register(comparison, 0)?, self.input(comparison, 1)?);
        let new = self.define(step.value);
        self.emit(Mnemonic::Sub, &[machine::Operand::Modify(old.id, new), amount])?;
        Ok(true)
    }

    /// The place among the waiting steps of `x - c`, if `comparison` compares the word `x` with the constant `c`.
    fn countdown(&self, comparison: &Selected) -> Option<usize> {
        let (Op::Compare(_), &[Operand::Value(x), Operand::Immediate(amount)]) =
            (&comparison.form.op, &comparison.operands[..])
        else {
            return None;
        };
        let subtraction = [Operand::Value(x), Operand::Immediate(-amount)];
        let is_word = matches!(self.type_of(x).bits(), 32 | 64);
        self.steps.iter().position(|step| is_word && step.operands[..] == subtraction)
    }
}
