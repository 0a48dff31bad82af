//! Lets the accesses of a histogram or the like, which may collide, run a lane at a time after the rest of the body.
//!
//! What they load may lead only to more such accesses. All other work keeps its vectors.

use crate::ir::{Flags, Op};
use crate::lanes::Proving;
use crate::plan::{Kind, RecipeId, RecipeMap};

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
            !is_grouped
                && *access == crate::ir::Access { kind: crate::ir::AccessKind::Plain, ..*access }
                && plan[plan[id].operands[0]].kind != Kind::Packed
        }
        Kind::Op(op) => op.is_lane_wise(),
        kind => matches!(kind, Kind::Indexed(_)),
    };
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
