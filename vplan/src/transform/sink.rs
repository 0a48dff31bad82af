//! Moves what only the middle block uses out of the loop, so that it runs once.

use crate::plan::{RecipeId, RecipeMap};
use crate::vectorize::LoopPlan;

pub(crate) fn sink_to_middle(loop_plan: &mut LoopPlan) {
    let (body, middle, plan) = (loop_plan.body, loop_plan.middle, &mut loop_plan.plan);
    let mut pending = plan.walk(body);
    pending.retain(|&id| plan[id].region != Some(body) || !plan[id].kind.effects().is_empty());
    let mut needed = RecipeMap::new();
    while let Some(id) = pending.pop() {
        if needed.insert(id, ()).is_none() {
            pending.extend(plan[id].inputs());
        }
    }
    let sunk: Vec<RecipeId> = plan[body].recipes.extract_if(.., |id| !needed.contains_key(*id)).collect();
    sunk.iter().for_each(|&id| plan[id].region = Some(middle));
    plan[middle].recipes.splice(..0, sunk);
}
