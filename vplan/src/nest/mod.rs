//! Loop nests: what is known of a whole nest, and the guarded copy that is made of it.
//!
//! ```text
//! extract   the nest as a function of its own, cleaned up
//! facts     trip counts and addresses as polynomials in the counters, and the conditions under which they are right
//! checks    the exits that can be ruled out in front of the nest
//! copy      the nest without those, behind its guards; if one fails, the untouched nest runs
//! ```

mod checks;
mod conditions;
mod congruence;
mod copy;
mod dependence;
mod extract;
mod extremes;
mod facts;
mod inequalities;
pub(crate) mod polynomial;
mod relations;
mod sizes;
mod view;

pub use conditions::Conditions;
pub use copy::GuardedCopy;
pub(crate) use dependence::{Lead, Order};
pub(crate) use facts::{Nest, Subscript};
pub use relations::LaneRelations;

/// The most loops, one within another, that are looked at together.
pub const MOST_DEPTH: usize = 6;
