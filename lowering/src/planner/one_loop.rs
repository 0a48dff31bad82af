//! Plans one loop as the one that takes the lanes.

use std::cell::OnceCell;
use std::panic::{self, AssertUnwindSafe};

use vplan_core::ir::{Block, Function};
use vplan_core::vectorize::{Declined, Prepared, Reason, Relations, Scope, Settings};
use vplan_costmodel::Target;

use super::abilities::Abilities;
use super::choose::{Estimate, Prepare};
use super::demands::refusal;
use super::invocations::choose_for_invocations;
use super::{Candidate, LoopReport, Options, choose};
use crate::price::price_blocks;
use crate::tuning::TUNING;
use crate::{Lowered, lower_for};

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

/// A function with canonical loops, and what they are planned for.
pub struct Planner<'a> {
    /// The function and its loops.
    pub scope: Scope<'a>,
    pub(super) target: &'a Target,
    pub(super) options: &'a Options,
    abilities: Abilities<'a>,
    scalar: OnceCell<Option<Lowered>>,
}

impl<'a> Planner<'a> {
    /// Analyses `function`.
    pub fn new(function: &'a Function, target: &'a Target, options: &'a Options) -> Self {
        Self { scope: Scope::new(function), target, options, abilities: Abilities(target), scalar: OnceCell::new() }
    }

    /// The scalar code, lowered when its price is first needed.
    fn scalar(&self) -> Option<&Lowered> {
        self.scalar.get_or_init(|| lower_for(self.scope.function, self.target, true).ok()).as_ref()
    }

    /// Why the source keeps the loop `id` as it is, or one within it.
    pub(super) fn refusal(&self, id: usize) -> Option<Reason> {
        let shape = &self.scope.cfg.loops[id];
        refusal(&self.scope.function[shape.header].hints, self.options)
            .or_else(|| shape.children.iter().find_map(|&inner| self.refusal(inner)))
    }

    /// The price of the loop `id` as it is. `prepared` knows how often short inner loops go round.
    pub(super) fn scalar_candidate(&self, id: usize, prepared: Option<&Prepared>) -> Candidate {
        let (function, cfg) = (self.scope.function, &self.scope.cfg);
        let trips = |inner: usize| {
            let header = cfg.loops[inner].header;
            prepared
                .and_then(|prepared| prepared.written_trips(header))
                .map_or(function[header].hints.likely_trips(), |trips| trips as f32)
        };
        let frequency = |block: Block| {
            let own = cfg.innermost_loop(block).unwrap_or(id);
            let share = if cfg.dominates(block, cfg.loops[own].latches[0]) { 1.0 } else { 0.5 };
            let within =
                std::iter::successors(Some(own), |&inner| cfg.loops[inner].parent).take_while(|&inner| inner != id);
            (block, share * within.map(trips).product::<f32>())
        };
        let blocks: Vec<(Block, f32)> = cfg.blocks(id).into_iter().map(frequency).collect();
        let (cycles_per_element, bottleneck) = match self.scalar() {
            Some(lowered) => {
                let price = price_blocks(lowered, self.target, &blocks);
                (price.cycles + TUNING.loop_friction, price.bottleneck.describe(self.target).to_string())
            }
            None => (
                blocks.iter().map(|&(block, runs)| function[block].instructions.len() as f32 * runs).sum(),
                "unknown".into(),
            ),
        };
        Candidate { stages: Vec::new(), cycles_per_element, bottleneck }
    }

    /// The vector code of the loop `id`, which may be an inner one although the function has none around it.
    pub(super) fn plan(&self, id: usize, is_inner: bool, relations: Option<&dyn Relations>) -> LoopReport {
        let (mut candidates, mut snapshots) = (Vec::new(), Vec::new());
        let is_shader = self.scope.function[self.scope.cfg.loops[id].header].hints.invocations.is_some();
        let choose = if is_shader { choose_for_invocations } else { choose::choose };
        let outcome = self.with_prepare((id, is_inner, relations), |prepare| {
            choose(self, id, prepare, &mut candidates, self.options.snapshots.then_some(&mut snapshots))
        });
        let (function, rivals, schedules) = (self.scope.function, Vec::new(), Vec::new());
        let source = function[function[self.scope.cfg.loops[id].header].origin].clone();
        LoopReport { source, candidates, snapshots, outcome, rivals, schedules }
    }

    /// The cycles of an iteration of the loop `id` as scalar code, and what vector code would gain, without making it.
    pub(super) fn estimate(&self, id: usize, relations: &dyn Relations) -> (f32, Result<Estimate, Declined>) {
        let (mut candidates, is_inner) = (Vec::new(), self.scope.cfg.loops[id].parent.is_some());
        let outcome = self.with_prepare((id, is_inner, Some(relations)), |prepare| {
            choose::estimate(self, id, prepare, &mut candidates)
        });
        let scalar = candidates.into_iter().next().unwrap_or_else(|| self.scalar_candidate(id, None));
        (scalar.cycles_per_element, outcome)
    }

    fn with_prepare<T>(
        &self,
        (id, is_inner, relations): (usize, bool, Option<&dyn Relations>),
        work: impl FnOnce(Prepare) -> Result<T, Declined>,
    ) -> Result<T, Declined> {
        contain_faults(self.options, || {
            self.refusal(id).map_or(Ok(()), Err)?;
            let &Options { read_past_exit, optional_passes, verify, .. } = self.options;
            work(&|without: &[&'static str], snapshots: Option<&mut Vec<_>>| {
                let settings =
                    Settings { read_past_exit, is_inner, optional_passes, without: without.to_vec(), verify };
                Prepared::new((&self.scope, id), &self.abilities, relations, settings, snapshots)
            })
        })
    }
}
