//! Moves out of the loop what only its ways out use, so that it runs once.

use crate::lanes::Proven;
use crate::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};

pub(crate) fn sink_to_exits(loop_plan: &mut Proven) {
    let branches = loop_plan.find(|kind| matches!(kind, Kind::If(_)));
    let (body, plan) = (loop_plan.body, &mut loop_plan.plan);
    let leaves = |&arm: &RegionId| plan[arm].recipes.last().is_some_and(|&id| matches!(plan[id].kind, Kind::Yield(_)));
    let arms: Vec<RegionId> = branches.iter().map(|&branch| plan[branch].kind.regions()[0]).filter(leaves).collect();
    arms.into_iter().chain([loop_plan.middle]).for_each(|exit| sink(plan, body, exit));
}

fn sink(plan: &mut Plan, body: RegionId, exit: RegionId) {
    let mut pending = plan.walk(plan.root);
    pending.retain(|&id| match plan[id].region {
        Some(region) if region == body => !plan[id].kind.effects().is_empty(),
        region => region != Some(exit),
    });
    let mut needed = RecipeMap::new();
    while let Some(id) = pending.pop() {
        if needed.insert(id, ()).is_none() {
            pending.extend(plan[id].inputs());
        }
    }
    let sunk: Vec<RecipeId> = plan[body].recipes.extract_if(.., |id| !needed.contains_key(*id)).collect();
    sunk.iter().for_each(|&id| plan[id].region = Some(exit));
    plan[exit].recipes.splice(..0, sunk);
}
