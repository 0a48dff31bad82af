//! Prices the ways to run each loop, and keeps the cheapest.

mod report;

pub use report::*;
use vplan_core::ir::Function;
use vplan_core::ir::cfg::Cfg;
use vplan_core::vectorize::{Reason, splice};
use vplan_costmodel::Target;

/// Plans each innermost loop of `function`, or the loop around it where that is better. The loops are canonical.
pub fn plan_loops(function: &Function, _target: &Target, _options: &Options) -> Vec<LoopReport> {
    let cfg = Cfg::of(function);
    let report = |header| LoopReport {
        header,
        source: function[function[header].origin].clone(),
        candidates: Vec::new(),
        snapshots: Vec::new(),
        outcome: Err(Reason::Disabled.into()),
    };
    cfg.loops.iter().rev().filter(|each| each.children.is_empty()).map(|each| report(each.header)).collect()
}

/// Makes the loops of `function` canonical, plans them, and splices in the vector code.
pub fn vectorize(function: &mut Function, target: &Target, options: &Options) -> Vec<LoopReport> {
    let reports = plan_loops(function, target, options);
    let cfg = Cfg::of(function);
    for report in &reports {
        if let Ok(vectorized) = &report.outcome {
            splice(function, &cfg, report.header, &vectorized.code);
        }
    }
    reports
}
