//! Spells out the linear recurrences of a widened plan.
//!
//! With a constant factor `c` and whole vectors, lane `l` keeps a polynomial of its own in `c` to the power of the
//! lanes in flight, and the lanes are weighted after the loop. Otherwise each vector is weighted by the products of
//! its later factors. Where the loop uses the running values, they come of a scan in steps of 1, 2, 4 and so on.

use crate::analysis::linear::Arithmetic;
use crate::ir::BinaryOp::{self, Add, Mul};
use crate::ir::{Emit, Lanes, Op, Type, low_bits};
use crate::lanes::{Outcome, Proven, Reason, Stage};
use crate::plan::{Across, Carry, Editor, Kind, RecipeId, RecipeMap};

pub(crate) fn lower_horner(loop_plan: &mut Proven, stage: Stage) -> Outcome {
    let found = loop_plan.find(|kind| matches!(kind, Kind::Horner(_) | Kind::HornerScan(_)));
    let is_scan = |&&id: &&RecipeId| matches!(loop_plan.plan[id].kind, Kind::HornerScan(_));
    if let Some(&scan) = found.iter().find(is_scan).filter(|_| stage.vf.scalable) {
        return loop_plan.blocked(Reason::Impossible("a scan with a factor needs a fixed vector length".into()), scan);
    }
    if found.is_empty() {
        return Ok(());
    }
    let mut deferred = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let recipe = found.contains(&id).then(|| body.plan[id].clone());
        recipe
            .map(|recipe| {
                let &[.., mut x, mut factor] = &recipe.operands[..] else { unreachable!("it has both operands") };
                let (Kind::Horner(times) | Kind::HornerScan(times)) = recipe.kind else { unreachable!("it was found") };
                if let Some(mask) = recipe.mask {
                    let [zero, one] = [0, unit(times)].map(|bits| body.constant(body.type_of(x), bits));
                    (x, factor) = (body.select(mask, x, zero), body.select(mask, factor, one));
                }
                let carried = recipe.operands[0];
                match body.as_constant(factor).filter(|_| !stage.vf.scalable && times == Mul) {
                    _ if recipe.kind == Kind::HornerScan(times) => scan(body, times, x, factor),
                    Some(factor) => {
                        deferred.insert(carried, (by_lane(body, x, factor, stage), factor));
                        body.binary_constant(Mul, carried, factor.wrapping_pow(stage.vf.min.into()))
                    }
                    None => by_vector(body, times, carried, x, factor),
                }
            })
            .into()
    });
    loop_plan.plan.rewrite(loop_plan.middle, |middle, id| {
        let carried = (middle.plan[id].kind == Kind::Final).then(|| middle.plan[id].operands[0]);
        let lanes = carried.and_then(|carried| Some((carried, *deferred.get(carried)?)));
        lanes
            .map(|(carried, (lanes, factor))| {
                let (scaled_start, sum) = (middle.final_value(carried), weigh(middle, lanes, factor, stage.vf));
                middle.binary(Add, scaled_start, sum)
            })
            .into()
    });
    Ok(())
}

/// Adds a phi in which each lane evaluates its own polynomial.
fn by_lane(body: &mut Editor, x: RecipeId, factor: u64, stage: Stage) -> RecipeId {
    let ty = body.type_of(x);
    let [zero, leap] = [0, factor.wrapping_pow(u32::from(stage.vf.min) * stage.uf)].map(|bits| body.constant(ty, bits));
    let lanes = body.phi(Carry::Accumulator, zero);
    body.plan[lanes].operands[1] = body.multiply_add(lanes, leap, x);
    lanes
}

fn weigh(middle: &mut Editor, lanes: RecipeId, factor: u64, vf: Lanes) -> RecipeId {
    let ty = middle.type_of(lanes);
    let (parts, per_part) = (middle.final_value(lanes), middle.constant(ty, factor.wrapping_pow(vf.min.into())));
    let joined = middle.recipe(Kind::Across(Across::Horner), ty, &[per_part, parts]);
    let weights = (0..vf.min.into()).rev().map(|power| factor.wrapping_pow(power) & low_bits(ty.bits()));
    let weights = middle.emit(Op::ConstLanes(weights.collect()), ty, &[]);
    let weighted = middle.binary(Mul, joined, weights);
    middle.emit(Op::Reduce(Add), ty.lane(), &[weighted])
}

/// The factor that changes nothing.
fn unit(times: BinaryOp) -> u64 {
    if times == Mul { 1 } else { u64::MAX }
}

fn by_vector(body: &mut Editor, times: BinaryOp, carried: RecipeId, x: RecipeId, factors: RecipeId) -> RecipeId {
    let ty = body.type_of(x);
    let (backwards, one) = (body.emit(Op::Reverse, ty, &[factors]), body.constant(ty, unit(times)));
    let products = body.emit(Op::Scan(times), ty, &[backwards]);
    let later = body.emit(Op::Splice, ty, &[one, products]);
    let weights = body.emit(Op::Reverse, ty, &[later]);
    let weighted = body.binary(times, x, weights);
    let (sum, all) =
        (body.emit(Op::Reduce(Add), ty.lane(), &[weighted]), body.recipe(Kind::LastLane, ty.lane(), &[products]));
    let kept = body.binary(times, carried, all);
    body.binary(Add, kept, sum)
}

fn scan(body: &mut Editor, times: BinaryOp, mut sums: RecipeId, mut factors: RecipeId) -> RecipeId {
    let ty: Type = body.type_of(sums);
    for distance in (0..ty.lanes.min.ilog2()).map(|power| 1 << power) {
        let earlier = |body: &mut Editor, value, filler| {
            let (filler, lanes) =
                (body.constant(ty, filler), (0..ty.lanes.min).map(|lane| ty.lanes.min + lane - distance));
            body.emit(Op::Shuffle(lanes.collect()), ty, &[filler, value])
        };
        let earlier_sums = earlier(body, sums, 0);
        let kept = body.binary(times, earlier_sums, factors);
        sums = body.binary(Add, kept, sums);
        // The first lanes only ever multiply zeros, so a constant factor can stay the same in every lane.
        let earlier_factors =
            if body.as_constant(factors).is_some() { factors } else { earlier(body, factors, unit(times)) };
        factors = body.binary(times, factors, earlier_factors);
    }
    sums
}
