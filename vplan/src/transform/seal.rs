//! Joins all bounds into the iteration at which vector code ends, and the one at which a round does.

use itertools::Itertools;

use crate::ir::{BinaryOp, Emit};
use crate::plan::{Quantity, Role};
use crate::vectorize::{Context, LoopPlan, Outcome, Reason};

pub(crate) fn seal(loop_plan: &mut LoopPlan, _: &Context) -> Outcome {
    let plan = &loop_plan.plan;
    let counts = plan.pinned(Role::TripCount).chain(plan.pinned(Role::Count)).collect_vec();
    let rooms = plan.pinned(Role::Room).collect_vec();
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
