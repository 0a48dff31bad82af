//! How many registers a loop needs, and what it costs to need too many.

use vplan_core::ir::Type;
use vplan_costmodel::{Architecture, Class, Family, Registers, Target};

use super::steps::{Body, Load};

/// The registers of one kind that are live at the worst point.
#[derive(Clone, Copy, Debug, Default)]
struct Bank {
    /// Those that hold a value from outside the loop.
    invariant: u32,
    /// Those that live across the back edge.
    carried: u32,
    /// All but the invariant ones.
    peak: u32,
    /// The widest value in them.
    bits: u32,
}

/// The banks of general, vector and mask registers.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand([Bank; 3]);

/// About what x86 and Arm cores take to forward a stored vector to a load.
const STORE_AND_RELOAD_CYCLES: f32 = 10.0;

const GENERAL: usize = 0;
const VECTOR: usize = 1;
const MASK: usize = 2;

impl Demand {
    pub fn of(body: &Body) -> Self {
        let function = &body.lowered.function;
        let mut demand = Self::default();
        for &value in &body.invariants {
            let (bank, count) = place(body.target, function[value].ty);
            demand.0[bank].invariant += count;
        }
        // Walks backwards: a value comes to life at its last use, and ends at its definition.
        let mut is_live = vec![false; body.steps.len()];
        let mut live = [0; 3];
        let mut set_live = |live: &mut [u32; 3], demand: &mut Self, position: usize, now: bool| {
            let Some(value) = body.steps[position].value.filter(|_| is_live[position] != now) else { return };
            let (bank, count) = place(body.target, function[value].ty);
            is_live[position] = now;
            live[bank] = if now { live[bank] + count } else { live[bank] - count };
            let (record, ty) = (&mut demand.0[bank], function[value].ty);
            record.peak = record.peak.max(live[bank]);
            record.bits = record.bits.max(ty.bits() * ty.lanes.count(body.target.vscale()) / count.max(1));
        };
        body.carried
            .iter()
            .filter_map(|carried| carried.next)
            .for_each(|next| set_live(&mut live, &mut demand, next, true));
        demand.0.iter_mut().zip(live).for_each(|(bank, count)| bank.carried = count);
        for (position, step) in body.steps.iter().enumerate().rev() {
            set_live(&mut live, &mut demand, position, false);
            step.inputs.iter().for_each(|&(input, _)| set_live(&mut live, &mut demand, input, true));
        }
        demand
    }

    /// The registers in use when the loop is unrolled `factor` times. Parts run in turn, so all that each adds
    /// is its own copy of the vectors and masks that it carries.
    pub fn peak(&self, factor: u32) -> Registers {
        let unrolled = |bank: Bank| bank.invariant + bank.peak + bank.carried * (factor - 1);
        let general = self.0[GENERAL].invariant + self.0[GENERAL].peak;
        Registers { general, vector: unrolled(self.0[VECTOR]), mask: unrolled(self.0[MASK]) }
    }

    /// How long the trip through memory takes that a carried vector makes, if they leave no two registers to work in.
    pub fn spilled_chain_cycles(&self, factor: u32, target: &Target) -> f32 {
        let is_spilled = self.0[VECTOR].carried * factor + 2 > target.registers().vector;
        if is_spilled { STORE_AND_RELOAD_CYCLES } else { 0.0 }
    }

    /// Adds the spill code of `factor` parts to `load`. Invariants go first, since they need no store.
    pub fn spill(&self, factor: u32, target: &Target, load: &mut Load) {
        let counts = |registers: Registers| [registers.general, registers.vector, registers.mask];
        let (needed, available) = (counts(self.peak(factor)), counts(target.registers()));
        for (kind, bank) in self.0.iter().enumerate().filter(|&(kind, _)| needed[kind] > available[kind]) {
            let excess = needed[kind] - available[kind];
            let stored = excess.saturating_sub(bank.invariant);
            // Each part reloads an invariant for itself.
            let reloads = (excess - stored) * factor + stored;
            for (family, count) in [(Family::Load, reloads), (Family::Store, stored)] {
                let class = if kind == VECTOR {
                    Class::vector(family, 32, bank.bits.max(64))
                } else {
                    Class::scalar(family, 64)
                };
                let timing = target.pipeline().timing(class).expect("every core loads and stores");
                load.add(timing.slots, &timing.work, count as f32);
            }
        }
    }
}

/// The bank that holds a value of `ty`, and how many of its registers that takes.
fn place(target: &Target, ty: Type) -> (usize, u32) {
    let is_riscv = target.architecture() == Architecture::RiscV;
    let is_bit_mask = ty.is_boolean() && (ty.is_int() || ty.lanes.scalable);
    match (ty.is_vector(), ty.is_float()) {
        (false, false) => (GENERAL, u32::from(ty.bits() > 0)),
        // RISC-V keeps scalar floats in a file of their own, which loops do not fill.
        (false, true) => (VECTOR, u32::from(!is_riscv)),
        (true, _) if is_bit_mask && target.registers().mask > 0 => (MASK, 1),
        (true, _) => {
            let group = target
                .scalable_width()
                .filter(|_| is_riscv)
                .map(|width| (ty.bits() * u32::from(ty.lanes.min)).div_ceil(width));
            (VECTOR, group.unwrap_or(1))
        }
    }
}
