//! Facts about the recipes of a plan.

pub(crate) mod affine;
pub(crate) mod chain;
pub(crate) mod challenge;
pub(crate) mod condition;
pub(crate) mod dependence;
pub(crate) mod linear;
pub(crate) mod phi_users;
mod piecewise;
pub mod range;
pub(crate) mod site;
pub(crate) mod trip_count;
pub(crate) mod variation;
