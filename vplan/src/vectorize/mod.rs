//! From a scalar loop to the vector code that runs before it.

mod declined;
mod splice;

pub use declined::{Declined, Reason};
pub use splice::{VectorCode, splice};

use crate::plan::dump::Dump;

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
    pub vf: crate::ir::Lanes,
    /// The unroll factor.
    pub uf: u32,
    /// How it ends.
    pub tail: Tail,
}

/// The plan as one pass left it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The pass, one of [`PASSES`].
    pub pass: &'static str,
    /// The plan.
    pub dump: Dump,
}

/// The names of the passes, in order.
pub const PASSES: &[&str] = &["build", "final"];
