//! Prices the ways to run each nest, and keeps the cheapest.
//!
//! [`plan_loops`] is the one driver, for every output. It has each loop of a nest priced by a [`Planner`] as the one
//! that takes the lanes.

mod abilities;
mod choose;
mod demands;
mod driver;
mod epilogues;
mod flrp;
mod invocations;
mod one_loop;
mod report;
mod search;
#[cfg(test)]
mod tests;
mod trial;
mod workload;

pub use driver::{Decision, Insertion, Loops, plan_loops};
pub use flrp::choose_flrps;
pub use one_loop::{Planner, contain_faults};
pub use report::*;
use vplan_core::clean::{canonicalize_loops, merge_blocks, remove_dead_code};
use vplan_core::ir::Function;
use vplan_core::scalar::park_far_values;
use vplan_costmodel::Target;

/// Makes the loops of `function` canonical, plans them, splices in the vector code, and unrolls those that get none.
pub fn vectorize(function: &mut Function, target: &Target, options: &Options) -> Vec<LoopReport> {
    canonicalize_loops(function);
    let planner = Planner::new(function, target, options);
    let (decisions, cfg) = (plan_loops(&planner), planner.scope.cfg);
    let reports = driver::apply(function, &cfg, decisions, true);
    park_far_values(function);
    reports
}

/// The same for a shader, in which only the loops over invocations may take the lanes.
pub fn vectorize_invocations(function: &mut Function, target: &Target, options: &Options) -> Vec<LoopReport> {
    canonicalize_loops(function);
    let planner = Planner::new(function, target, options);
    let (decisions, cfg) = (driver::plan_invocations(&planner), planner.scope.cfg);
    let reports = driver::apply(function, &cfg, decisions, false);
    // Most scalar loops are left with no way in.
    merge_blocks(function);
    remove_dead_code(function);
    park_far_values(function);
    reports
}

/// Makes the loops of `function` canonical, and unrolls them, for code that is to have no vectors.
pub fn unroll(function: &mut Function) {
    let cfg = canonicalize_loops(function);
    let decisions = (0..cfg.loops.len()).map(|id| Decision { id, insertion: None, reports: Vec::new() });
    driver::apply(function, &cfg, decisions.collect(), true);
    park_far_values(function);
}
