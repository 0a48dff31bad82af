//! Analyses that only read. They see the IR, a loop's plan and a shader's alike, through [`Graph`].
//!
//! What one works out that the graph has no value for, it writes as terms of its own. Whoever relies on a result
//! expands those, and takes on its [`Assumption`]s.

mod assumption;
pub mod base;
mod graph;
pub(crate) mod linear;
mod piecewise;
pub mod range;
pub(crate) mod scev;
pub(crate) mod terms;
pub(crate) mod trip_count;

pub use assumption::{Assumption, Guard};
pub use graph::{Graph, Node};
