//! Takes the scan out of a sum of running sums, as in Adler's and Fletcher's checksums, in a stage of whole vectors.
//!
//! Each lane keeps a running sum `a` of its own values, and `b` sums those. An element then counts once in `b` for
//! its own and each later vector, where it should count once for its own and each later iteration. So the true sum
//! is `VF * sum(b) - sum(lane * a)`, plus the start of the running sum for every iteration.

use crate::ir::BinaryOp::{Add, Mul, Sub};
use crate::ir::{Emit, Op, Sign};
use crate::lanes::Proven;
use crate::plan::{Across, Carry, Editor, Kind, RecipeId};
use crate::transform::prove::{Sum, sums};

/// A running sum that only a reduction looks at.
#[derive(Clone, Copy)]
struct Inner {
    total: RecipeId,
    added: RecipeId,
    /// Whether the reduction sees it after this iteration's value is added.
    is_inclusive: bool,
}

pub(crate) fn unscan_sums_of_sums(loop_plan: &mut Proven) {
    if loop_plan.find(|kind| *kind == Kind::Scan(Add)).is_empty() {
        return;
    }
    for sum in sums(loop_plan) {
        if let Some(inner) = inner_sum(loop_plan, &sum) {
            rewrite(loop_plan, &sum, inner);
            loop_plan.plan.remove_dead();
        }
    }
}

fn inner_sum(loop_plan: &mut Proven, sum: &Sum) -> Option<Inner> {
    let (uses, body) = (loop_plan.plan.use_counts(), loop_plan.body());
    let exclusive = body.as_binary(sum.value, Sub);
    let inclusive = exclusive.map_or(sum.value, |(inclusive, _)| inclusive);
    let (total, scanned) = body.as_binary(inclusive, Add)?;
    let is_scan = body.plan[total].kind == Kind::Phi(Carry::Running) && body.plan[scanned].kind == Kind::Scan(Add);
    let added = *body.plan[scanned].operands.first()?;
    let is_private = uses[sum.value] == 1 && uses[inclusive] == 1 && uses[scanned] == 2;
    let is_whole = [sum.link, scanned].iter().all(|&id| body.plan[id].mask.or(body.plan[id].length).is_none());
    let is_exact = exclusive.is_none_or(|(_, taken)| taken == added);
    (is_scan && is_private && is_whole && is_exact).then_some(Inner { total, added, is_inclusive: exclusive.is_none() })
}

fn rewrite(loop_plan: &mut Proven, sum: &Sum, inner: Inner) {
    let (index, ty) = (loop_plan.index, loop_plan.plan[inner.total].ty);
    let mut body = loop_plan.body();
    let (zero, first_lane) = (body.constant(ty, 0), body.index(0));
    let (lanes, start) = (body.phi(Carry::Running, zero), body.extract(body.plan[inner.total].operands[0], first_lane));
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        if id == sum.link {
            let next = body.binary(Add, lanes, inner.added);
            (body.plan[lanes].operands[1], body.plan[id].operands[1]) = (next, next);
        }
        None.into()
    });
    let add_lanes = |middle: &mut Editor, vector| middle.emit(Op::Reduce(Add), ty.lane(), &[vector]);
    loop_plan.plan.rewrite(loop_plan.middle, |middle, id| {
        let source =
            middle.plan[id].operands.first().map(|&last| &middle.plan[last]).filter(|last| last.kind == Kind::Final);
        let Some(phi) = source.map(|last| last.operands[0]) else { return None.into() };
        if middle.plan[id].kind == Kind::LastLane && phi == inner.total {
            let sums = middle.final_value(lanes);
            let added = add_lanes(middle, sums);
            return Some(middle.binary(Add, start, added)).into();
        }
        (middle.plan[id].kind == Kind::Across(Across::Reduce(Add)) && phi == sum.phi)
            .then(|| {
                let (by_vector, sums, count) =
                    (middle.add(middle.plan[id].clone()), middle.final_value(lanes), middle.lane_count(ty.lanes));
                let numbers = middle.emit(Op::StepVector, ty, &[]);
                let excess = middle.binary_constant(Add, numbers, (!inner.is_inclusive).into());
                let excess = middle.binary(Mul, sums, excess);
                let done = middle.final_value(index);
                let iterations = middle.binary(Sub, done, middle.plan[index].operands[0]);
                let [scaled, starts] = [(by_vector, count), (start, iterations)].map(|(value, times)| {
                    let times = middle.resize(Sign::Unsigned, times, ty.bits());
                    middle.binary(Mul, value, times)
                });
                let (total, excess) = (middle.binary(Add, scaled, starts), add_lanes(middle, excess));
                middle.binary(Sub, total, excess)
            })
            .into()
    });
}
