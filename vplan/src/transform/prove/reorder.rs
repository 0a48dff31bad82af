//! Moves an access ahead of another that it would otherwise follow too late, as the load in `a[i] = x; y = a[i + 1]`.
//!
//! It takes along what it needs. Nothing is proven here: the dependence analysis judges the order that results, and if no
//! order is found that has no backward dependence between neighbouring elements, the body stays as it was.

use itertools::Itertools;

use crate::lanes::dependence::{Dependence, by_address};
use crate::lanes::logic::are_exclusive;
use crate::lanes::site::{Footprint, Site};
use crate::lanes::{Context, Outcome, Proving};
use crate::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};

const MOST_MOVES: usize = 8;

pub(crate) fn reorder_accesses(loop_plan: &mut Proving, context: &Context) -> Outcome {
    let (sites, body) = (&loop_plan.known.sites, loop_plan.body);
    let pairs =
        (0..sites.len()).array_combinations().filter(|&[one, other]| are_neighbours(&sites[one], &sites[other]));
    let pairs = pairs.collect_vec();
    if pairs.is_empty() || context.parallel || !is_straight(&loop_plan.plan, body) {
        return Ok(());
    }
    let original = loop_plan.plan[body].recipes.clone();
    for moves in 0..=MOST_MOVES {
        let Some([first, second]) = pairs.iter().find_map(|&pair| backward(loop_plan, pair)) else {
            loop_plan.known.keeps_masks = moves > 0;
            return Ok(());
        };
        if !hoist(&mut loop_plan.plan, body, second, first) {
            break;
        }
    }
    loop_plan.plan[body].recipes = original;
    Ok(())
}

/// Whether both walk through one array, element by element, and one of them writes.
fn are_neighbours(one: &Site, other: &Site) -> bool {
    let (Footprint::Stream { start: from, stride }, Footprint::Stream { start: to, stride: same }) =
        (&one.footprint, &other.footprint)
    else {
        return false;
    };
    (one.writes || other.writes) && stride == same && stride.abs() == one.bytes && from.terms == to.terms
}

/// Whether the body has no exit and no inner loop, and touches memory only by loads and stores.
fn is_straight(plan: &Plan, body: RegionId) -> bool {
    plan[body].recipes.iter().map(|&id| &plan[id]).all(|recipe| {
        let is_access = recipe.op().is_some_and(|op| op.access().is_some());
        recipe.kind != Kind::Break && recipe.kind.regions().is_empty() && (is_access || !recipe.kind.is_anchored())
    })
}

/// The accesses of two sites as the body has them now, if that order would keep the loop scalar.
fn backward(loop_plan: &mut Proving, places: [usize; 2]) -> Option<[RecipeId; 2]> {
    let mut sites = places.map(|place| loop_plan.known.sites[place].clone());
    let (mut accesses, body) = ([sites[0].recipe?, sites[1].recipe?], loop_plan.body());
    let position = |id: RecipeId| body.plan[body.region].recipes.iter().position(|&other| other == id);
    let swapped = position(accesses[1]) < position(accesses[0]);
    if swapped {
        sites.reverse();
        accesses.reverse();
    }
    let (swapped, bits) = (swapped && !are_exclusive(&body, accesses), body.plan.index_type.bits());
    matches!(by_address(&sites[0], &sites[1], swapped, bits), Dependence::Distance(..2)).then_some(accesses)
}

/// Puts `access` and what it needs in front of `other`, unless it needs that.
fn hoist(plan: &mut Plan, body: RegionId, access: RecipeId, other: RecipeId) -> bool {
    let place = plan[body].recipes.iter().position(|&id| id == other).expect("it is in the body");
    let mut needed: RecipeMap<()> = [(access, ())].into_iter().collect();
    for &id in plan[body].recipes[place..].iter().rev() {
        if needed.contains_key(id) {
            needed.extend(plan[id].inputs().map(|input| (input, ())));
        }
    }
    plan[body].recipes[place..].sort_by_key(|&id| !needed.contains_key(id));
    !needed.contains_key(other)
}
