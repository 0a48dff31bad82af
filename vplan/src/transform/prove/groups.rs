//! Gathers accesses with one constant stride into interleave groups, which each become one wide access.
//!
//! A group of loads happens where its first member stands, and one of stores where its last does. A store never
//! touches a gap. A load reads a gap at the group's end only if the next iteration is sure to read beyond it.

use crate::ir::{Op, Type};
use crate::lanes::site::{Footprint, Site};
use crate::lanes::{Context, Group, Outcome, Proving};
use crate::plan::{Kind, Plan, RecipeId, RecipeMap};

const LARGEST_FACTOR: i64 = 8;

/// What the members of a group have in common.
#[derive(Clone, Copy, PartialEq)]
struct Family {
    induction: RecipeId,
    ty: Type,
    writes: bool,
    mask: Option<RecipeId>,
    /// How many exit tests precede them.
    segment: usize,
    stride: i64,
}

pub(crate) fn form_groups(loop_plan: &mut Proving, context: &Context) -> Outcome {
    let (plan, mut segments, mut breaks) = (&loop_plan.plan, RecipeMap::new(), 0);
    for &id in &plan[loop_plan.body].recipes {
        breaks += usize::from(plan[id].kind == Kind::Break);
        segments.insert(id, breaks);
    }
    let mut waiting: Vec<_> =
        loop_plan.known.sites.iter().filter_map(|site| candidate(plan, site, &segments)).collect();
    waiting.sort_by_key(|&(_, offset, _)| offset);
    let mut groups = Vec::new();
    while let Some(&(family, first, site)) = waiting.first() {
        let mut members = vec![None; (family.stride.abs() / site.bytes) as usize];
        waiting.retain(|&(other, offset, member)| {
            let distance = offset.abs_diff(first);
            let is_aligned = other == family && distance % site.bytes as u64 == 0;
            let place = is_aligned.then(|| members.get_mut((distance / site.bytes as u64) as usize)).flatten();
            place.filter(|place| place.is_none()).map(|place| *place = member.recipe).is_none()
        });
        groups.extend(group(context, family, site, members, breaks > 0 || loop_plan.known.exact_rounds));
    }
    loop_plan.known.groups = groups;
    Ok(())
}

fn candidate<'a>(plan: &Plan, site: &'a Site, segments: &RecipeMap<usize>) -> Option<(Family, i64, &'a Site)> {
    let (id, Footprint::Stream { start, stride }) = (site.recipe?, &site.footprint) else { return None };
    let address = plan[id].operands[0];
    let induction = if plan[address].kind == Kind::Induction { address } else { *plan[address].operands.first()? };
    let ty = plan.accessed_type(id);
    let family = Family {
        induction,
        ty,
        writes: site.writes,
        mask: plan[id].mask,
        segment: *segments.get(id)?,
        stride: *stride,
    };
    let is_strided = stride % site.bytes == 0 && (2..=LARGEST_FACTOR).contains(&(stride.abs() / site.bytes));
    (is_strided && site.fills_lanes).then_some((family, start.constant, site))
}

/// `may_stop` says that an exit or a wrap may keep the next iteration from reading on.
fn group(
    context: &Context,
    family: Family,
    site: &Site,
    members: Vec<Option<RecipeId>>,
    may_stop: bool,
) -> Option<Group> {
    let count = members.iter().flatten().count();
    let is_sparse = count == 1
        && (family.writes || context.abilities.has_strided_access() || members.len() as i64 * site.bytes > 32);
    let reads_on = family.stride > 0 && family.mask.is_none() && !may_stop;
    let masks_gaps =
        if family.writes { count < members.len() } else { members[members.len() - 1].is_none() && !reads_on };
    let op = if family.writes { Op::Store(site.access) } else { Op::Load(site.access) };
    let can_mask =
        || context.abilities.supports(&op, family.ty.with_lanes(context.abilities.lanes(family.ty.bits())), true);
    (!is_sparse && (!masks_gaps || can_mask())).then_some(Group { members, masks_gaps })
}
