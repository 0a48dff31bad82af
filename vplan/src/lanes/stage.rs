//! One vector loop, and what the target can do in it.

use std::fmt;

use crate::ir::{Lanes, Op, Type};

/// What the transforms need to know of a target.
pub trait Abilities {
    /// Whether `op` on this type, with or without a mask, needs no branches; of a minimum or maximum, whether it is
    /// as cheap as a comparison and an `or`.
    fn supports(&self, op: &Op, ty: Type, masked: bool) -> bool;
    /// How many lanes of `bits` fill a register.
    fn lanes(&self, bits: u32) -> Lanes;
    /// Whether masks have registers of their own, or else are vectors.
    fn has_mask_registers(&self) -> bool;
    /// Whether one instruction loads lanes that are any distance apart.
    fn has_strided_access(&self) -> bool;
    /// Whether a masked store of `ty` is missing, or takes about as long as storing its lanes one by one.
    fn has_slow_masked_store(&self, ty: Type) -> bool;
    /// Whether a masked load is very slow on an unmapped page, even with all lanes off.
    fn has_slow_idle_load(&self) -> bool;
    /// The bytes of the largest table that it can look entries up in without loads.
    fn largest_table(&self) -> u32;
    /// Whether scalar code rounds a multiply-add once.
    fn fuses_multiply_add(&self) -> bool;
    /// Whether vector floats treat subnormals as zero.
    fn flushes_subnormals(&self) -> bool;
}

/// What runs the iterations that do not fill a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// Later stages and the scalar loop.
    Epilogue,
    /// The loop itself, under a mask.
    Mask,
    /// The loop itself, with an explicit vector length.
    Evl,
    /// The loop itself, stepping back so that its last vector ends with the last iteration.
    Overlap,
}

impl Tail {
    /// Its name in options and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Epilogue => "epilogue",
            Self::Mask => "mask",
            Self::Evl => "evl",
            Self::Overlap => "overlap",
        }
    }
}

/// One vector loop. The stages of a plan run in turn, each on what the last has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// The vectorization factor.
    pub vf: Lanes,
    /// The unroll factor.
    pub uf: u32,
    /// How it ends.
    pub tail: Tail,
}

impl Stage {
    /// One iteration at a time.
    pub(crate) const SCALAR: Self = Self { vf: Lanes::ONE, uf: 1, tail: Tail::Epilogue };

    /// The fewest iterations that a round must have for this stage to run.
    pub fn fewest_iterations(self) -> Lanes {
        match self.tail {
            Tail::Epilogue | Tail::Overlap => self.vf.times(self.uf),
            Tail::Mask | Tail::Evl => Lanes::ONE,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "VF={}, UF={}, tail={}", self.vf, self.uf, self.tail.name())
    }
}
