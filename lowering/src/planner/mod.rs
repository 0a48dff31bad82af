//! Prices the ways to run each loop, and keeps the cheapest.

mod abilities;
mod choose;
mod demands;
mod epilogues;
mod report;
#[cfg(test)]
mod tests;
mod workload;

use std::cell::OnceCell;
use std::panic::{self, AssertUnwindSafe};

pub use report::*;
use vplan_core::clean::canonicalize_loops;
use vplan_core::ir::Function;
use vplan_core::vectorize::{Declined, Prepared, Reason, Scope, Settings, splice};
use vplan_costmodel::Target;

use crate::Lowered;
use abilities::Abilities;
use demands::refusal;

/// An inner loop that gains this much is left as the one to vectorize: pricing its outer loop rarely finds more.
const GOOD_GAIN: f32 = 2.5;

/// Plans each innermost loop of `function`, or the loop around it where that is better. The loops are canonical.
pub fn plan_loops(function: &Function, target: &Target, options: &Options) -> Vec<LoopReport> {
    Planner::new(function, target, options).all()
}

/// Plans the outermost loop of `function`, if that is better than the plan `inner` of the one loop within it.
pub fn plan_outer_loop(
    function: &Function,
    target: &Target,
    options: &Options,
    inner: &LoopReport,
) -> Option<LoopReport> {
    let planner = Planner::new(function, target, options);
    planner.outer(planner.scope.cfg.loops.len().checked_sub(1)?, [inner].into_iter())
}

/// Makes the loops of `function` canonical, plans them, and splices in the vector code.
pub fn vectorize(function: &mut Function, target: &Target, options: &Options) -> Vec<LoopReport> {
    canonicalize_loops(function);
    let planner = Planner::new(function, target, options);
    let (reports, cfg) = (planner.all(), planner.scope.cfg);
    for report in &reports {
        if let Ok(vectorized) = &report.outcome {
            splice(function, &cfg, report.header, &vectorized.code);
        }
    }
    reports
}

/// Runs `work` on one loop. Since that only reads the scalar loop, a panic in it need cost no more than the vector code.
pub fn contain_faults<T>(options: &Options, work: impl FnOnce() -> Result<T, Declined>) -> Result<T, Declined> {
    if options.verify {
        return work();
    }
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(Reason::Internal(message.unwrap_or_default().into()).into())
    })
}

struct Planner<'a> {
    scope: Scope<'a>,
    target: &'a Target,
    options: &'a Options,
    /// The scalar code, lowered when its price is first needed.
    scalar: OnceCell<Option<Lowered>>,
}

impl<'a> Planner<'a> {
    fn new(function: &'a Function, target: &'a Target, options: &'a Options) -> Self {
        Self { scope: Scope::new(function), target, options, scalar: OnceCell::new() }
    }

    fn all(&self) -> Vec<LoopReport> {
        let loops = &self.scope.cfg.loops;
        let is_innermost = |&id: &usize| loops[id].children.is_empty();
        let mut reports: Vec<Option<LoopReport>> =
            (0..loops.len()).map(|id| is_innermost(&id).then(|| self.one(id))).collect();
        for (id, outer) in
            loops.iter().enumerate().filter(|(id, outer)| !is_innermost(id) && outer.children.iter().all(is_innermost))
        {
            if let Some(report) = self.outer(id, outer.children.iter().filter_map(|&inner| reports[inner].as_ref())) {
                outer.children.iter().for_each(|&inner| reports[inner] = None);
                reports[id] = Some(report);
            }
        }
        reports.into_iter().rev().flatten().collect()
    }

    /// The plan of the loop `id`, if that beats those of the loops within it.
    fn outer<'r>(&self, id: usize, inner: impl Iterator<Item = &'r LoopReport>) -> Option<LoopReport> {
        let best_inner = inner.filter_map(LoopReport::gain).reduce(f32::max);
        (best_inner < Some(GOOD_GAIN)).then(|| self.one(id)).filter(|report| report.gain() > best_inner)
    }

    fn one(&self, id: usize) -> LoopReport {
        let (function, header) = (self.scope.function, self.scope.cfg.loops[id].header);
        let (mut candidates, mut snapshots) = (Vec::new(), Vec::new());
        let recorded = self.options.snapshots.then_some(&mut snapshots);
        let outcome = contain_faults(self.options, || self.vectorize(id, &mut candidates, recorded));
        LoopReport { header, source: function[function[header].origin].clone(), candidates, snapshots, outcome }
    }

    fn vectorize(
        &self,
        id: usize,
        candidates: &mut Vec<Candidate>,
        mut snapshots: Option<&mut Vec<vplan_core::vectorize::Snapshot>>,
    ) -> Result<Vectorized, Declined> {
        let (function, cfg) = (self.scope.function, &self.scope.cfg);
        let mut nest = cfg.loops[id].children.iter().chain([&id]).map(|&each| &function[cfg.loops[each].header].hints);
        nest.try_for_each(|hints| refusal(hints, self.options).map_or(Ok(()), Err))?;
        let (abilities, &Options { read_past_exit, optional_passes, verify, .. }) =
            (Abilities(self.target), self.options);
        let settings = Settings { read_past_exit, optional_passes, verify };
        let prepared = Prepared::new(&self.scope, id, &abilities, settings, snapshots.as_deref_mut())?;
        choose::choose(self, id, &prepared, candidates, snapshots)
    }
}

impl LoopReport {
    /// How many times faster than scalar code the chosen plan should be, if there is one.
    fn gain(&self) -> Option<f32> {
        let stages = &self.outcome.as_ref().ok()?.stages;
        let chosen = self.candidates.iter().find(|candidate| candidate.stages.first() == stages.first())?;
        Some(self.candidates[0].cycles_per_element / chosen.cycles_per_element)
    }
}
