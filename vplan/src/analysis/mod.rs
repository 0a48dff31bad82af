//! Facts about the recipes of a plan.

pub mod range;
