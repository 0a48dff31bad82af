//! Unrolls the loops whose trip count is known and small, inner ones first, as long as the registers allow.

use vplan_core::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};
use vplan_core::shading::{clean_up, rebuild, repeats, trip_count};

use super::{Context, FlrpChoice, Statistics, flrp};

/// The most times that a loop is entered: 32 rounds, and the test that ends them.
const TRIP_LIMIT: u32 = 33;
/// The most recipes that one loop may grow to.
const LOOP_LIMIT: usize = 2048;
/// The most recipes that all trials together may handle, which bounds both time and growth.
const WORK_LIMIT: usize = 400_000;

pub fn unroll_loops(plan: &mut Plan, context: Context) {
    let (mut budget, mut current) = (WORK_LIMIT, None);
    loop {
        let mut candidates = Vec::new();
        find_candidates(plan, plan.root, &mut candidates);
        // All at once nearly always fits. Where it does not, any single one that does is progress.
        let singles = candidates.chunks(1).filter(|_| candidates.len() > 1);
        let mut trials = [&candidates[..]].into_iter().filter(|all| !all.is_empty()).chain(singles);
        let accepted = trials.find_map(|loops| {
            budget = budget.checked_sub(plan.recipes.len() + loops.iter().map(|found| found.size).sum::<usize>())?;
            let trips: RecipeMap<u32> = loops.iter().map(|found| (found.recipe, found.trips)).collect();
            let mut trial = rebuild(plan, &trips);
            clean_up(&mut trial, context.interface);
            let cost = estimate(&trial, context);
            cost.fits_as_well_as(current.get_or_insert_with(|| estimate(plan, context))).then_some((trial, cost))
        });
        let Some((unrolled, cost)) = accepted else { return };
        (*plan, current) = (unrolled, Some(cost));
    }
}

struct Candidate {
    recipe: RecipeId,
    trips: u32,
    /// The recipes that it would grow to.
    size: usize,
}

/// Adds the innermost loops of `region` that could be unrolled, and returns how many recipes it holds.
fn find_candidates(plan: &Plan, region: RegionId, candidates: &mut Vec<Candidate>) -> usize {
    let mut total = 0;
    for &recipe in &plan[region].recipes {
        let earlier = candidates.len();
        let regions = plan[recipe].kind.regions().iter();
        let size: usize = regions.map(|&inner| find_candidates(plan, inner, candidates)).sum();
        if let Kind::Loop(body) = plan[recipe].kind
            && candidates.len() == earlier
            && repeats(plan, body)
            && let Some(trips) = trip_count(plan, body, TRIP_LIMIT.min((LOOP_LIMIT / size.max(1)) as u32 + 1))
        {
            candidates.push(Candidate { recipe, trips, size: size * trips as usize });
        }
        total += size + 1;
    }
    total
}

/// The cost under fixed choices, so that the options never change which loops are unrolled.
fn estimate(plan: &Plan, context: Context) -> Statistics {
    let mut plan = plan.clone();
    context.prepare(&mut plan);
    flrp::lower_flrps(&mut plan, context, FlrpChoice::Mesa);
    context.measure(&plan)
}
