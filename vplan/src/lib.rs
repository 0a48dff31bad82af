//! The target-independent heart of vplan: the IR and its interpreter, the plan, and the transforms on it.

pub mod analysis;
pub mod builder;
pub mod clean;
pub mod interpret;
pub mod ir;
pub mod plan;
pub mod shading;
pub mod transform;
pub mod vectorize;
