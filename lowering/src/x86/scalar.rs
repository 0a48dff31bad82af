//! Scalar forms.

use vplan_core::ir::{Instruction, Value};

use crate::form::Forms;
use crate::legalize::Legalizer;

/// Scalar code that takes more than a row can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {}

pub(super) fn add_forms(_forms: &mut Forms) {}

/// Something better than a scalar instruction.
pub(super) fn combine(_graph: &mut Legalizer, _instruction: &Instruction) -> Option<Value> {
    None
}

/// Something in place of a scalar instruction that has no form.
pub(super) fn rewrite(_graph: &mut Legalizer, _instruction: &Instruction) -> Option<Value> {
    None
}
