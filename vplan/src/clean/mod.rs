//! Scalar clean-up, so that code as a person writes it reaches the planner in the shape a compiler would give it.
//!
//! Every pass keeps the ids of the values and blocks that it keeps, and the function's parameters. A block that is
//! no longer reached stays in the table, empty.

mod canonical;
mod control;
mod dead;
mod diamonds;
mod edit;
mod gvn;
mod lcssa;
mod licm;
mod narrow_addresses;
mod parameters;
mod rotate;
#[cfg(test)]
mod tests;

pub use canonical::canonicalize_loops;
pub use control::merge_blocks;
pub use dead::remove_dead_code;
pub(crate) use edit::{Replacements, homes};
pub use gvn::number_values;
pub use licm::hoist_invariants;
pub use narrow_addresses::with_narrow_addresses;
pub use parameters::remove_trivial_parameters;

use crate::ir::Function;

/// Runs every pass. Loops come out rotated, but not [canonical](canonicalize_loops).
pub fn clean(function: &mut Function) {
    // Before rotation, a loop's own test still dominates the bounds checks that repeat it.
    simplify(function);
    let cfg = canonicalize_loops(function);
    if !cfg.loops.is_empty() {
        hoist_invariants(function, &cfg);
        rotate::rotate_loops(function, &cfg);
        simplify(function);
    }
}

fn simplify(function: &mut Function) {
    remove_trivial_parameters(function);
    merge_blocks(function);
    if number_values(function) {
        remove_trivial_parameters(function);
    }
    remove_dead_code(function);
    merge_blocks(function);
    if diamonds::convert_diamonds(function) {
        merge_blocks(function);
    }
}
