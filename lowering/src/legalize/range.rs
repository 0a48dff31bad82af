//! The ranges of legal values, which let cheaper instructions stand in for exact ones.

use vplan_core::analysis::range::Range;
use vplan_core::ir::*;

use super::Legalizer;

impl Legalizer<'_> {
    /// What is known of the integer `x`.
    pub fn range(&self, x: Value) -> Range {
        let (bits, op) = (self.type_of(x).bits().max(1), &self.function[x].op);
        let known = match self.row(x).bounds {
            _ if op.floats() => Range::of_operation(op, bits, &[], |x| self.range(x)),
            bounds => bounds.map(|(least, greatest)| Range::between(least.into(), greatest.into(), bits)),
        };
        known.unwrap_or(Range::full(bits))
    }

    /// Gives each part of `result` the bounds of `instruction`, which it was made for by other means.
    pub fn bound_parts(&mut self, instruction: &Instruction, result: Value) {
        let bounds = self.bounds_of(instruction);
        for part in self.parts(result) {
            let known = &mut self.row_mut(part).bounds;
            *known = known.or(bounds);
        }
    }

    /// The signed bounds of what `instruction` yields. They also hold in lanes that are arbitrary.
    pub(super) fn bounds_of(&self, instruction: &Instruction) -> Option<(i64, i64)> {
        let Instruction { op, ty, operands, .. } = instruction;
        match op {
            _ if !ty.is_int() || ty.is_boolean() || instruction.length.is_some() => None,
            Op::Binary(op) if op.divides() => None,
            Op::FirstLane | Op::CountLanes => {
                Some(self.type_of(operands[0]).lanes).filter(|lanes| !lanes.scalable).map(|lanes| (0, lanes.min.into()))
            }
            _ => Range::of_operation(op, ty.bits(), operands, |x| self.range(x))
                .map(|range| (range.least(), range.greatest())),
        }
    }
}
