//! Joins all bounds into the iteration at which vector code ends, and the one at which a round does.

use itertools::Itertools;

use crate::ir::{BinaryOp, Emit};
use crate::lanes::site::{Footprint, Site};
use crate::lanes::{Ordered, Outcome, Proof, Proven, Reason, Rounds};
use crate::plan::{Plan, Quantity, RecipeId, RecipeMap, RegionId};

pub(crate) fn seal(mut loop_plan: Ordered) -> Outcome<Proven> {
    let plan = &loop_plan.plan;
    if let Some(&(guard, _)) = plan.frame.guards.iter().find(|guard| plan.constant(guard.1) == Some(0)) {
        return Err(Reason::NeverPasses(guard.name()).into());
    }
    let frame = &mut loop_plan.plan.frame;
    let (rooms, is_whole) = (std::mem::take(&mut frame.rooms), frame.trip_count.is_some() && frame.counts.is_empty());
    let counts = frame.trip_count.into_iter().chain(frame.counts.drain(..)).collect_vec();
    let is_never_empty =
        is_whole && rooms.is_empty() && loop_plan.known.spare_iterations == 0 && walks_through_memory(&loop_plan);
    let (spare, mut setup) = (loop_plan.known.spare_iterations, loop_plan.setup());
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
    let frame = &mut loop_plan.plan.frame;
    (frame.counts, frame.limit, frame.kept) = (vec![count], Some(limit), Vec::new());
    loop_plan.plan.remove_dead();
    let rounds = match room {
        None => Rounds::One,
        Some(_) if loop_plan.known.exact_rounds => Rounds::Exact,
        Some(_) => Rounds::Several,
    };
    Ok(loop_plan.advance(|known| Proof {
        groups: known.groups,
        tables: known.tables,
        order: known.order,
        rounds,
        is_never_empty,
    }))
}

/// Whether every iteration touches new memory. There are then fewer of them than addresses, so the trip count has not
/// wrapped to zero.
fn walks_through_memory(loop_plan: &Ordered) -> bool {
    let is_walking =
        |site: &Site| matches!(site.footprint, Footprint::Stream { stride, .. } if stride != 0) && !site.is_conditional;
    !loop_plan.has_early_exit() && loop_plan.known.sites.iter().any(is_walking)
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
