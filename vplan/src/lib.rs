//! The target-independent heart of vplan: the IR and its interpreter, the plan, and the transforms on it.

pub mod analysis;
pub mod builder;
pub mod clean;
pub mod interpret;
pub mod ir;
mod lanes;
pub mod nest;
pub mod plan;
pub mod scalar;
pub mod schedule;
pub mod shading;
mod transform;
pub mod vectorize;
