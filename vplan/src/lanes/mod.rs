//! The plan of the loop that takes the lanes, in each of its phases, and what transforms ask about it.

pub(crate) mod chain;
pub(crate) mod challenge;
pub(crate) mod condition;
mod declined;
pub(crate) mod dependence;
pub(crate) mod evolution;
pub(crate) mod logic;
mod loop_plan;
mod phases;
pub(crate) mod phi_users;
mod schedule;
mod scope;
pub(crate) mod site;
mod stage;
pub(crate) mod variation;

pub use declined::{Declined, Reason};
pub(crate) use loop_plan::{Blocked, Context, LoopPlan, Outcome};
pub(crate) use phases::{Dependences, Group, Order, Ordered, Proof, Proven, Proving, Recognizing, Rounds};
pub(crate) use schedule::schedule;
pub use scope::Scope;
pub use stage::{Abilities, Stage, Tail};

/// The most instructions, block parameters and edges in a loop that is vectorized.
pub(crate) const MOST_INSTRUCTIONS: usize = 4000;
