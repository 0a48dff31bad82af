//! A target, as the transforms see it.

use vplan_core::ir::{Lanes, Op, Type};
use vplan_core::vectorize;
use vplan_costmodel::{Architecture, Target};

pub(super) struct Abilities<'a>(pub &'a Target);

impl vectorize::Abilities for Abilities<'_> {
    fn supports(&self, op: &Op, ty: Type, masked: bool) -> bool {
        crate::supports(self.0, op, ty, masked)
    }

    fn lanes(&self, bits: u32) -> Lanes {
        match self.0.scalable_width() {
            Some(width) => Lanes::scalable((width / bits).max(1)),
            None => Lanes::fixed((self.0.fixed_widths().last().copied().unwrap_or(0) / bits).max(2)),
        }
    }

    fn has_mask_registers(&self) -> bool {
        self.0.registers().mask > 0 || self.0.scalable_width().is_some()
    }

    fn has_strided_access(&self) -> bool {
        self.0.architecture() == Architecture::RiscV
    }

    fn fuses_multiply_add(&self) -> bool {
        self.0.fuses_multiply_add()
    }

    fn flushes_subnormals(&self) -> bool {
        self.0.flushes_vector_subnormals()
    }
}
