//! Joins all bounds into the iteration at which vector code ends, and the one at which a round does.

use itertools::Itertools;

use crate::analysis::site::{Footprint, Site};
use crate::ir::{BinaryOp, Emit};
use crate::plan::{Plan, Quantity, RecipeId, RecipeMap, RegionId, Role};
use crate::vectorize::{Context, LoopPlan, Outcome, Reason};

pub(crate) fn seal(loop_plan: &mut LoopPlan, _: &Context) -> Outcome {
    let plan = &loop_plan.plan;
    let counts = plan.pinned(Role::TripCount).chain(plan.pinned(Role::Count)).collect_vec();
    let rooms = plan.pinned(Role::Room).collect_vec();
    let is_whole = counts.len() == 1 && plan.pinned(Role::TripCount).count() == 1 && rooms.is_empty();
    loop_plan.is_never_empty = is_whole && loop_plan.spare_iterations == 0 && walks_through_memory(loop_plan);
    let (spare, mut setup) = (loop_plan.spare_iterations, loop_plan.setup());
    let unbounded = setup.index(u64::MAX);
    let mut count = counts.into_iter().fold(unbounded, |least, bound| setup.binary(BinaryOp::UMin, least, bound));
    if spare > 0 {
        let at_least = setup.binary_constant(BinaryOp::UMax, count, spare);
        count = setup.binary_constant(BinaryOp::Add, at_least, spare.wrapping_neg());
    }
    if let Some(few @ ..2) = setup.as_constant(count) {
        return Err(Reason::FewIterations(few + spare).into());
    }
    let room = rooms.into_iter().reduce(|least, room| setup.binary(BinaryOp::UMin, least, room));
    let has_rounds = room.is_some();
    let limit = room.map_or(count, |room| {
        let from = setup.quantity(Quantity::RoundStart);
        // A bound on an index that is consecutive only within a round may lie before that round.
        if depends_on(setup.plan, setup.region, count, from) {
            count = setup.binary(BinaryOp::UMax, count, from);
        }
        let left = setup.binary(BinaryOp::Sub, count, from);
        let length = setup.binary(BinaryOp::UMin, left, room);
        setup.binary(BinaryOp::Add, from, length)
    });
    if spare > 0 {
        loop_plan.plan[loop_plan.finish].recipes.clear();
    }
    loop_plan.plan.pins.retain(|pin| !matches!(pin.0, Role::Count | Role::Room | Role::Kept));
    loop_plan.plan.pins.extend([(Role::Count, count), (Role::Limit, limit)]);
    loop_plan.has_rounds = has_rounds;
    loop_plan.sites.clear();
    loop_plan.remove_dead();
    Ok(())
}

/// Whether every iteration touches new memory. There are then fewer of them than addresses, so the trip count has not
/// wrapped to zero.
fn walks_through_memory(loop_plan: &LoopPlan) -> bool {
    let is_walking =
        |site: &Site| matches!(site.footprint, Footprint::Stream { stride, .. } if stride != 0) && !site.is_conditional;
    !loop_plan.has_early_exit() && loop_plan.sites.iter().any(is_walking)
}

fn depends_on(plan: &Plan, region: RegionId, value: RecipeId, source: RecipeId) -> bool {
    let mut users: RecipeMap<()> = [(source, ())].into_iter().collect();
    for &id in &plan[region].recipes {
        if plan[id].inputs().any(|input| users.contains_key(input)) {
            users.insert(id, ());
        }
    }
    users.contains_key(value)
}
