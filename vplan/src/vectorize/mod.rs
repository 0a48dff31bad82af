//! From a scalar loop to the vector code that runs before it.

mod assemble;
mod concrete;
mod execute;
mod observer;
mod passes;
mod pipeline;
mod queries;
mod splice;

pub use assemble::{Assembly, StageBlocks};
pub use passes::passes;
pub use pipeline::{Prepared, Settings, StagePlan};
pub use splice::{VectorCode, splice};

pub use crate::lanes::dependence::Relations;
pub use crate::lanes::{Abilities, Declined, Reason, Scope, Stage, Tail};
use crate::plan::dump::Dump;

/// The plan as one pass left it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The pass, one of [`passes`].
    pub pass: &'static str,
    /// The plan.
    pub dump: Dump,
}
