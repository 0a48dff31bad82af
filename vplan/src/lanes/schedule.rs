//! Orders the body so that every recipe follows its operands, and nothing is committed before the last exit test.
//!
//! What an exit test needs comes first, then the test, exit by exit. Memory accesses keep their source order unless
//! that or an operand forces otherwise; the dependence analysis judges the order that results.

use crate::lanes::{LoopPlan, Outcome, Reason};
use crate::plan::{Carry, Kind, Plan, RecipeId, RecipeMap, RegionId};

pub(crate) fn schedule<P>(loop_plan: &mut LoopPlan<P>) -> Outcome {
    let (plan, body) = (&loop_plan.plan, loop_plan.body);
    let old = &plan[body].recipes;
    let mut scheduler =
        Scheduler { plan, body, order: Vec::with_capacity(old.len()), placed: RecipeMap::new(), phis: Vec::new() };
    let is_phi = |id: &RecipeId| matches!(plan[*id].kind, Kind::Phi(_));
    scheduler.order.extend(old.iter().copied().filter(is_phi));
    let cycle = |blocker| loop_plan.blocked::<()>(Reason::CarriedValue, blocker).unwrap_err();
    for exit in loop_plan.breaks() {
        scheduler.place(plan[exit].operands[0]).map_err(cycle)?;
        // An unrolled part reads a phi from the part before it, so what feeds the phi precedes the test too.
        while let Some(phi) = scheduler.phis.pop() {
            scheduler.place(plan[phi].operands[1]).map_err(cycle)?;
        }
        scheduler.place(exit).map_err(cycle)?;
    }
    let is_anchored = |id: &RecipeId| plan[*id].kind.is_anchored();
    for &id in old.iter().filter(|id| is_anchored(id)).chain(old) {
        scheduler.place(id).map_err(cycle)?;
    }
    loop_plan.plan[body].recipes = scheduler.order;
    Ok(())
}

struct Scheduler<'a> {
    plan: &'a Plan,
    body: RegionId,
    order: Vec<RecipeId>,
    /// True once a recipe is in the order, false while its operands are being placed.
    placed: RecipeMap<bool>,
    /// Phis that placed recipes use.
    phis: Vec<RecipeId>,
}

impl Scheduler<'_> {
    /// Places `root` after all that it needs, or names a recipe that needs itself.
    fn place(&mut self, root: RecipeId) -> Result<(), RecipeId> {
        let mut pending = vec![(root, false)];
        while let Some((id, is_ready)) = pending.pop() {
            let recipe = &self.plan[id];
            match (self.placed.get(id), &recipe.kind) {
                (Some(true), _) => {}
                _ if recipe.region != Some(self.body) => {}
                (_, Kind::Phi(carry)) => {
                    self.placed.insert(id, true);
                    self.phis
                        .extend(matches!(carry, Carry::Recurrence | Carry::Running | Carry::Threaded).then_some(id));
                }
                _ if is_ready => self.append(id),
                (Some(false), _) => return Err(id),
                (None, _) => {
                    self.placed.insert(id, false);
                    pending.push((id, true));
                    let first_need = pending.len();
                    self.needs(id, &mut |need| pending.push((need, false)));
                    pending[first_need..].reverse();
                }
            }
        }
        Ok(())
    }

    fn needs(&self, id: RecipeId, need: &mut impl FnMut(RecipeId)) {
        let (recipe, old) = (&self.plan[id], &self.plan[self.body].recipes);
        if recipe.kind == Kind::Merge {
            let before = old.iter().rev().skip_while(|&&other| other != id);
            return before.copied().find(|&other| self.plan[other].kind != Kind::Merge).into_iter().for_each(need);
        }
        recipe.inputs().for_each(&mut *need);
        for &region in recipe.kind.regions() {
            self.plan.visit(region, &mut |inner| self.plan[inner].inputs().for_each(&mut *need));
        }
    }

    /// Appends `id`, and the merges that belong to it.
    fn append(&mut self, id: RecipeId) {
        self.placed.insert(id, true);
        self.order.push(id);
        if !self.plan[id].kind.regions().is_empty() {
            let after = self.plan[self.body].recipes.iter().skip_while(|&&other| other != id).skip(1);
            for &merge in after.take_while(|&&other| self.plan[other].kind == Kind::Merge) {
                self.placed.insert(merge, true);
                self.order.push(merge);
            }
        }
    }
}
