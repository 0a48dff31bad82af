//! Shader bodies as plans, and the transforms on them that know no GPU.
//!
//! A body is the scalar code of one invocation. Its control flow is `If`, `Loop`, `Break` and `Merge`, and a value
//! leaves a loop only through a merge. What the IR has no operation for is a call that [`Interface`] describes.

mod algebra;
mod built;
pub mod cpu;
mod flrp;
mod fuse;
mod interface;
mod offsets;
mod rebuild;
mod structure;
mod trips;

pub use algebra::{apply_algebra, simplified};
pub use built::NotAShader;
pub use flrp::{FlrpForm, as_flrp, recognize_flrps};
pub use fuse::{fuse_multiply_adds, operation_of};
pub use interface::{Input, Interface, Intrinsic, MemoryOp, Object, Space, Transcendental};
pub use offsets::{OffsetField, pull_constant_offsets};
pub use rebuild::rebuild;
pub use structure::{Arm, Structure};
pub use trips::{counter_ranges, repeats, trip_count};

use crate::plan::simplify;
use crate::plan::{Plan, RecipeMap};

/// One entry point of a shader.
#[derive(Clone, Debug)]
pub struct Body {
    /// Its code.
    pub plan: Plan,
    /// What its inputs and calls stand for.
    pub interface: Interface,
}

/// Simplifies arithmetic and control flow until the plan stops shrinking.
pub fn clean_up(plan: &mut Plan, interface: &Interface) {
    /// Each round can flatten one more level of branches.
    const ROUNDS: usize = 8;
    for round in 0..ROUNDS {
        let before = plan.recipes.len();
        apply_algebra(plan, interface);
        simplify(plan, plan.root);
        *plan = rebuild(plan, &RecipeMap::new());
        // The first round puts operations in the shapes that some rules look for.
        if round > 0 && plan.recipes.len() == before {
            break;
        }
    }
}
