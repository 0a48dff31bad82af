//! How often the loops of a body run, and what their counters hold.

use smallvec::SmallVec;

use crate::analysis::range::Range;
use crate::ir::{BinaryOp, Domain, Op, Outcomes, eval, sign_extend};
use crate::plan::Ranges;
use crate::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};

/// Whether the loop whose region is `body` can go round again.
pub fn repeats(plan: &Plan, body: RegionId) -> bool {
    let always_leaves = |&id: &RecipeId| plan[id].kind == Kind::Break && plan.constant(plan[id].operands[0]) == Some(1);
    !plan[body].recipes.last().is_some_and(always_leaves)
}

/// How often `body` is entered at most, if constants alone decide that and it is within `limit`.
///
/// The loop is run on the values that are known, so any counter will do: rising, falling, doubling or float.
pub fn trip_count(plan: &Plan, body: RegionId, limit: u32) -> Option<u32> {
    let value = |known: &RecipeMap<u64>, id| plan.constant(id).or_else(|| known.get(id).copied());
    let carried = |known: &RecipeMap<u64>, place: usize| {
        plan.phis(body).iter().filter_map(|&phi| Some((phi, value(known, plan[phi].operands[place])?))).collect()
    };
    let mut known: RecipeMap<u64> = carried(&RecipeMap::new(), 0);
    for trips in 1..=limit {
        for &id in &plan[body].recipes {
            let recipe = &plan[id];
            let operands: Option<SmallVec<[u64; 3]>> = recipe.operands.iter().map(|&id| value(&known, id)).collect();
            match (&recipe.kind, operands.as_deref()) {
                (Kind::Break, Some([1])) => return Some(trips),
                (Kind::Op(op), Some(lanes @ [_, ..])) => {
                    let result = eval::lane(op, plan[recipe.operands[0]].ty.element, recipe.ty.element, lanes);
                    known.extend(result.and_then(Result::ok).map(|bits| (id, bits)));
                }
                _ => {}
            }
        }
        known = carried(&known, 1);
    }
    None
}

/// Ranges that also know each counter that rises by a constant until a comparison ends its loop.
pub fn counter_ranges(plan: &Plan) -> Ranges {
    with_counter_ranges(plan, Ranges::default())
}

/// The same on top of what `ranges` has been told.
pub(super) fn with_counter_ranges(plan: &Plan, mut ranges: Ranges) -> Ranges {
    plan.visit(plan.root, &mut |id| {
        let Kind::Loop(body) = plan[id].kind else { return };
        for &exit in plan[body].recipes.iter().filter(|&&id| plan[id].kind == Kind::Break) {
            if let Some((counter, range)) = bounded_counter(plan, body, plan[exit].operands[0], &mut ranges) {
                ranges.assume(counter, range);
            }
        }
    });
    ranges
}

/// The counter that goes round again only while `leaves`, which is `counter > limit` or `counter >= limit`, fails.
fn bounded_counter(plan: &Plan, body: RegionId, leaves: RecipeId, ranges: &mut Ranges) -> Option<(RecipeId, Range)> {
    let (&Op::Compare(predicate), &[x, y]) = plan.operation(leaves)? else { return None };
    let (predicate, counter, limit) =
        if predicate.accepts(Outcomes::GREATER) { (predicate, x, y) } else { (predicate.swapped(), y, x) };
    let Domain::Int(sign) = predicate.domain else { return None };
    if !predicate.orders() || !plan.phis(body).contains(&counter) {
        return None;
    }
    let (&Op::Binary(BinaryOp::Add), &[base, step]) = plan.operation(plan[counter].operands[1])? else { return None };
    let bits = plan[counter].ty.bits();
    let step = i128::from(sign_extend(plan.constant(step)?, bits));
    let (least, first) = ranges.of(plan, plan[counter].operands[0]).bounds(sign);
    let last = ranges.of(plan, limit).bounds(sign).1 - i128::from(predicate.accepts(Outcomes::EQUAL)) + step;
    (base == counter && step > 0 && last <= sign.greatest(bits))
        .then(|| (counter, Range::between(least, last.max(first), bits)))
}
