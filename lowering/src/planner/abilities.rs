//! A target, as the transforms see it.

use vplan_core::ir::{Access, Lanes, Op, Type};
use vplan_core::vectorize;
use vplan_costmodel::{Architecture, Family, Features, Target, Timing};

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

    fn has_slow_masked_store(&self, ty: Type) -> bool {
        let register = ty.with_lanes(self.lanes(ty.bits()));
        let is_slow =
            |timing: Timing| timing.work.iter().any(|work| 2.0 * work.cycles >= f32::from(register.lanes.min));
        let timing = || self.0.pipeline().timing(self.0.class(Family::StoreVectorMasked, register));
        !self.supports(&Op::Store(Access::aligned(1)), ty, true)
            || !self.has_mask_registers() && timing().is_some_and(is_slow)
    }

    fn has_slow_idle_load(&self) -> bool {
        self.0.architecture() == Architecture::X86
    }

    fn largest_table(&self) -> u32 {
        if self.0.architecture() == Architecture::X86 && self.0.has(Features::SSSE3) { 64 } else { 0 }
    }

    fn fuses_multiply_add(&self) -> bool {
        self.0.fuses_multiply_add()
    }

    fn flushes_subnormals(&self) -> bool {
        self.0.flushes_vector_subnormals()
    }
}
