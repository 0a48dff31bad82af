//! Lets the accesses of a histogram or the like, which may collide, run a lane at a time after the rest of the body.
//!
//! What they load may lead only to more such accesses. All other work keeps its vectors.

use crate::ir::{AccessKind, CastOp, Flags, Op, UnaryOp};
use crate::lanes::Proving;
use crate::plan::{Kind, RecipeId, RecipeMap};

/// With fewer operations than this left for vectors, they save less than taking them apart costs.
const LEAST_WORK: usize = 3;

/// Marks the `colliding` sites, and those that depend on them, if they can run so. Gives the places of all that it marks.
pub(super) fn run_in_turn(loop_plan: &mut Proving, colliding: &[usize]) -> Option<Vec<usize>> {
    let (plan, sites) = (&loop_plan.plan, &loop_plan.known.sites);
    let mut slice: RecipeMap<()> =
        colliding.iter().map(|&place| Some((sites[place].recipe?, ()))).collect::<Option<_>>()?;
    let is_indexed = |id: RecipeId| matches!(plan[plan[id].operands[0]].kind, Kind::Indexed(_));
    slice.keys().any(is_indexed).then_some(())?;
    for id in plan.walk(loop_plan.body) {
        slice.extend(plan[id].inputs().any(|input| slice.contains_key(input)).then_some((id, ())));
    }
    let is_plain = |id: RecipeId| match &plan[id].kind {
        _ if plan[id].region != Some(loop_plan.body) => false,
        Kind::Op(Op::Load(access) | Op::Store(access)) => {
            let is_grouped = loop_plan.known.groups.iter().any(|group| group.members.contains(&Some(id)));
            !is_grouped && access.kind == AccessKind::Plain && plan[plan[id].operands[0]].kind != Kind::Packed
        }
        Kind::Op(op) => op.is_lane_wise(),
        kind => matches!(kind, Kind::Indexed(_)),
    };
    let is_work = |id: &&RecipeId| {
        let is_free = |op: &Op| {
            matches!(
                op,
                Op::Cast(CastOp::Extend(_) | CastOp::Trunc) | Op::Load(_) | Op::PtrAdd | Op::Unary(UnaryOp::Freeze)
            )
        };
        !slice.contains_key(**id) && plan[**id].op().is_some_and(|op| !is_free(op))
    };
    (plan[loop_plan.body].recipes.iter().filter(is_work).count() >= LEAST_WORK).then_some(())?;
    let mut others = plan.recipes.iter().filter(|(id, _)| !slice.contains_key(*id));
    let escapes = others.any(|(_, recipe)| recipe.inputs().any(|input| slice.contains_key(input)));
    let members: Vec<RecipeId> =
        plan[loop_plan.body].recipes.iter().copied().filter(|&id| slice.contains_key(id)).collect();
    let places: Vec<usize> = members.iter().filter_map(|&id| loop_plan.site_of(id)).collect();
    (!escapes && slice.keys().all(is_plain) && places.is_sorted()).then_some(())?;

    let body = &mut loop_plan.plan[loop_plan.body].recipes;
    body.retain(|&id| !slice.contains_key(id));
    body.extend(members);
    for id in places.iter().filter_map(|&place| loop_plan.known.sites[place].recipe) {
        loop_plan.plan[id].flags |= Flags::IN_TURN;
    }
    Some(places)
}
