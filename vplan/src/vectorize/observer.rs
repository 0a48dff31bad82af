//! Runs passes: leaves out those that are not wanted, notes which had an effect, and verifies and records each plan.

use std::hash::{Hash, Hasher};

use super::passes::Pass;
use super::{Settings, Snapshot, Stage};
use crate::ir::Function;
use crate::lanes::{Context, LoopPlan, Outcome};
use crate::plan::dump::Dump;
use crate::plan::verify::{Phase, verify_in};

pub(super) struct Observer<'a> {
    pub function: &'a Function,
    pub settings: &'a Settings,
    pub snapshots: Option<&'a mut Vec<Snapshot>>,
    pub stage: Option<Stage>,
    pub phase: Phase,
    /// How many optional passes have had their turn.
    pub optional_turns: usize,
    /// The optional passes that have changed the plan.
    pub effective: Vec<&'static str>,
}

impl Observer<'_> {
    pub fn run_all<P>(
        &mut self,
        passes: &[Pass<LoopPlan<P>>],
        loop_plan: &mut LoopPlan<P>,
        context: &Context,
    ) -> Outcome {
        for pass in passes {
            if pass.is_optional {
                self.optional(pass.name, loop_plan, |loop_plan| (pass.run)(loop_plan, context)).transpose()?;
            } else {
                (pass.run)(loop_plan, context)?;
                self.after(pass.name, loop_plan);
            }
        }
        Ok(())
    }

    /// Runs the optional pass called `name`, unless the settings leave it out.
    pub fn optional<P, T>(
        &mut self,
        name: &'static str,
        loop_plan: &mut LoopPlan<P>,
        run: impl FnOnce(&mut LoopPlan<P>) -> T,
    ) -> Option<T> {
        self.optional_turns += 1;
        if self.optional_turns > self.settings.optional_passes || self.settings.without.contains(&name) {
            return None;
        }
        let (before, result) = (fingerprint(loop_plan), run(loop_plan));
        self.effective.extend((fingerprint(loop_plan) != before).then_some(name));
        self.after(name, loop_plan);
        Some(result)
    }

    pub fn after<P>(&mut self, pass: &'static str, loop_plan: &LoopPlan<P>) {
        debug_assert!(super::passes().any(|listed| listed == pass), "{pass} is not listed");
        let title = || self.stage.map_or("any VF".into(), |stage| stage.to_string());
        let dump = || Dump::of(&loop_plan.plan, &self.function.sources, title());
        if let Some(Err(error)) = self.settings.verify.then(|| verify_in(&loop_plan.plan, self.phase)) {
            panic!("after {pass}: {error}\n{}", dump());
        }
        let snapshot = self.snapshots.is_some().then(|| Snapshot { pass, dump: dump() });
        self.snapshots.iter_mut().for_each(|snapshots| snapshots.extend(snapshot.clone()));
    }
}

/// Changes whenever a recipe of the loop is replaced or loses its mask.
fn fingerprint<P>(loop_plan: &LoopPlan<P>) -> u64 {
    let (plan, mut hasher) = (&loop_plan.plan, rustc_hash::FxHasher::default());
    let regions = plan.regions.iter().filter(|&(id, _)| id != loop_plan.setup);
    regions.for_each(|(_, region)| region.recipes.hash(&mut hasher));
    plan.recipes.values().filter(|recipe| recipe.mask.is_some()).count().hash(&mut hasher);
    hasher.finish()
}
