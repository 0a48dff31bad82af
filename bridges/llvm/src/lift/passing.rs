//! How C passes and returns the values that are held in words.

use vplan_core::ir::{CastOp, Emit, Scalar, Sign, Type, Value};
use vplan_costmodel::Architecture;

use super::{Fields, Held, Lifted, Lifter};
use crate::Obstacle;
use crate::syntax::{Operand, TypeId};

impl<'m> Lifter<'m> {
    /// The types of an argument that follows `earlier` ones. One that is held in words must go in registers:
    /// conventions differ on the stack, and AArch64 starts a pair at an even register.
    pub(super) fn argument_types(&self, ty: TypeId, earlier: &[Value]) -> Lifted<Vec<Type>> {
        let Some(held) = self.held(ty) else { return Ok(vec![self.ty(ty)?]) };
        let floats = earlier.iter().filter(|&&value| self.function[value].ty.is_float()).count();
        let integers = earlier.len() - floats;
        let is_x86 = self.context.module.triple.and_then(Architecture::of_triple) == Some(Architecture::X86);
        let in_registers = match held {
            Held::Half(_) => floats < 8,
            Held::Wide(_) => integers <= 4 && (is_x86 || integers.is_multiple_of(2)),
        };
        let late = Obstacle::Feature("a 16-bit float or a 128-bit integer in this place among the arguments");
        if in_registers { self.passed_types(ty) } else { Err(late) }
    }

    /// The types in which C passes or returns a value of type `ty`. A 16-bit float is the low end of a float register.
    pub(super) fn passed_types(&self, ty: TypeId) -> Lifted<Vec<Type>> {
        match self.held(ty) {
            Some(Held::Half(_)) => Ok(vec![Type::F32]),
            Some(Held::Wide(128)) if self.passes_pairs() => self.word_types(ty),
            _ => self.field_types(ty),
        }
    }

    /// Whether C keeps a 128-bit integer in two general registers.
    pub(super) fn passes_pairs(&self) -> bool {
        let is_windows = self.context.module.triple.is_some_and(|triple| triple.contains("windows"));
        self.function.pointer_bits == 64 && !is_windows
    }

    /// The words of a value of type `ty` that has been `passed`.
    pub(super) fn received(&mut self, ty: TypeId, mut passed: Fields) -> Fields {
        if let Some(Held::Half(_)) = self.held(ty) {
            let bits = self.cursor().cast(CastOp::Bitcast, passed[0], Scalar::Int(32));
            passed[0] = self.cursor().resize(Sign::Unsigned, bits, 16);
        }
        passed
    }

    /// The values that pass or return `operand`.
    pub(super) fn passed(&mut self, operand: &'m Operand<'m>) -> Lifted<Fields> {
        let mut fields = self.fields(operand)?;
        if let Some(Held::Half(_)) = self.held(operand.ty) {
            let bits = self.cursor().resize(Sign::Unsigned, fields[0], 32);
            fields[0] = self.cursor().cast(CastOp::Bitcast, bits, Scalar::F32);
        }
        Ok(fields)
    }
}
