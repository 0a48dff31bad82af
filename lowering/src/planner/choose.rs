//! Chooses the vectorization factor, the unroll factor and the tail of one loop.

use vplan_core::ir::{Block, Lanes, LoopHints};
use vplan_core::vectorize::{Declined, Prepared, Reason, Snapshot, Stage, StagePlan, Tail};
use vplan_costmodel::{Architecture, Features, Target};

use super::{Candidate, Planner, Vectorized};
use crate::lower;
use crate::price::price_blocks;

/// The greatest factors that may be asked for.
pub const MOST_LANES: u32 = 256;
/// Likewise.
pub const MOST_PARTS: u32 = 16;
/// The trip count of a loop about which nothing is known.
const USUAL_TRIPS: f32 = 1024.0;
/// How often an inner loop is taken to go round.
const INNER_TRIPS: f32 = 16.0;

/// What the options and the loop's hints demand.
struct Demands {
    vf: Option<u32>,
    uf: Option<u32>,
    tail: Option<Tail>,
    force: bool,
}

pub(super) fn choose(
    planner: &Planner,
    id: usize,
    prepared: &Prepared,
    candidates: &mut Vec<Candidate>,
    mut snapshots: Option<&mut Vec<Snapshot>>,
) -> Result<Vectorized, Declined> {
    let (function, target) = (planner.scope.function, planner.target);
    let hints = function[planner.scope.cfg.loops[id].header].hints;
    let demands = Demands::of(planner, hints)?;
    let trips =
        prepared.constant_count().or(hints.expected_trips.map(u64::from)).map_or(USUAL_TRIPS, |trips| trips as f32);
    candidates.push(scalar_candidate(planner, id));

    let mut refusal = None;
    for (vf, is_fallback) in factors(target, prepared, &demands, trips) {
        if is_fallback && candidates.len() > 1 {
            break;
        }
        match price(target, prepared, &demands, vf, trips) {
            Ok(priced) => candidates.extend(priced),
            Err(declined) => _ = refusal.get_or_insert(declined),
        }
    }
    let best = candidates[1..].iter().min_by(|one, other| one.cycles_per_element.total_cmp(&other.cycles_per_element));
    let best = best.ok_or_else(|| {
        refusal.unwrap_or(Reason::Unsupported("work for a vector unit that the target lacks".into()).into())
    })?;
    let (scalar, vector) = (candidates[0].cycles_per_element, best.cycles_per_element);
    if !demands.force && vector > 0.9 * scalar {
        return Err(Reason::Unprofitable { scalar, vector }.into());
    }

    let mut plans = vec![prepared.stage(best.stages[0], true, snapshots.take())?];
    plans.extend(epilogues(target, prepared, &demands, best.stages[0]));
    let mut assembly = prepared.assemble(&plans.iter().collect::<Vec<_>>());
    Ok(Vectorized {
        stages: plans.iter().map(|plan| plan.stage).collect(),
        main_loop: std::mem::take(&mut assembly.stages[0].repeated),
        code: assembly.code,
        plans: plans.iter().filter(|_| planner.options.snapshots).map(|plan| plan.dump(function)).collect(),
    })
}

impl Demands {
    fn of(planner: &Planner, hints: LoopHints) -> Result<Self, Declined> {
        let (options, has_evl) = (planner.options, planner.target.architecture() == Architecture::RiscV);
        let hinted_tail = hints.fold_tail.map(|folds| match folds {
            true if has_evl => Tail::Evl,
            true => Tail::Mask,
            false => Tail::Epilogue,
        });
        let demands = Self {
            vf: options.vf.or(hints.width),
            uf: options.uf.or(hints.interleave),
            tail: options.tail.or(hinted_tail),
            force: options.force || options.vf.or(hints.width).is_some() || hints.vectorize == Some(true),
        };
        let fewest = if planner.target.scalable_width().is_some() { 1 } else { 2 };
        let impossible = match demands {
            Self { vf: Some(vf), .. } if !vf.is_power_of_two() || !(fewest..=MOST_LANES).contains(&vf) => {
                format!("a vectorization factor is a power of two from {fewest} to {MOST_LANES}, not {vf}")
            }
            Self { uf: Some(uf), .. } if !(1..=MOST_PARTS).contains(&uf) => {
                format!("an unroll factor is from 1 to {MOST_PARTS}, not {uf}")
            }
            Self { tail: Some(Tail::Evl), .. } if !has_evl => {
                format!("{} has no explicit vector length", planner.target.name())
            }
            _ => return Ok(demands),
        };
        Err(Reason::Impossible(impossible).into())
    }
}

fn scalar_candidate(planner: &Planner, id: usize) -> Candidate {
    let (function, cfg) = (planner.scope.function, &planner.scope.cfg);
    let frequency = |block: Block| {
        let own = cfg.innermost_loop(block).unwrap_or(id);
        let share = if cfg.dominates(block, cfg.loops[own].latches[0]) { 1.0 } else { 0.5 };
        (block, if own == id { share } else { share * INNER_TRIPS })
    };
    let blocks: Vec<(Block, f32)> = cfg.blocks(id).into_iter().map(frequency).collect();
    let (cycles_per_element, bottleneck) = match planner.scalar.get_or_init(|| lower(function, planner.target).ok()) {
        Some(lowered) => {
            let price = price_blocks(lowered, planner.target, &blocks);
            (price.cycles, price.bottleneck.describe(planner.target).to_string())
        }
        None => (
            blocks.iter().map(|&(block, runs)| function[block].instructions.len() as f32 * runs).sum(),
            "unknown".into(),
        ),
    };
    Candidate { stages: Vec::new(), cycles_per_element, bottleneck }
}

/// The factors to try, each with whether it is only tried if none before it works.
fn factors(target: &Target, prepared: &Prepared, demands: &Demands, trips: f32) -> Vec<(Lanes, bool)> {
    let ((narrowest, widest), scalable_width) = (prepared.lane_bits(), target.scalable_width());
    if let Some(vf) = demands.vf {
        return vec![(if scalable_width.is_some() { Lanes::scalable(vf) } else { Lanes::fixed(vf) }, false)];
    }
    let halving = |from: u32, to: u32| {
        std::iter::successors(Some(from), |lanes| Some(lanes / 2)).take_while(move |&lanes| lanes >= to)
    };
    let mut factors = Vec::new();
    match scalable_width {
        Some(width) if target.architecture() == Architecture::RiscV => {
            factors.extend(
                halving(4 * width / widest, (width / widest).max(1)).map(|lanes| (Lanes::scalable(lanes), false)),
            );
        }
        Some(width) => {
            factors.extend(halving(width / narrowest, width / widest).map(|lanes| (Lanes::scalable(lanes), false)))
        }
        None => {}
    }
    if let Some(&width) = target.fixed_widths().last() {
        let most = prepared.safe_distance().map_or(trips, |distance| trips.min(distance as f32)).max(2.0) as u32;
        let top = (width / narrowest).min(1 << most.ilog2());
        let is_fallback =
            |lanes: u32| scalable_width.is_some() || lanes < top && (lanes * widest < width || lanes < top / 4);
        factors.extend(halving(top, 2).map(|lanes| (Lanes::fixed(lanes), is_fallback(lanes))));
    }
    factors
}

/// The candidates with the factor `vf`. Those that are unrolled are estimated from the one that is not.
fn price(
    target: &Target,
    prepared: &Prepared,
    demands: &Demands,
    vf: Lanes,
    trips: f32,
) -> Result<Vec<Candidate>, Declined> {
    let has_evl = vf.scalable && target.architecture() == Architecture::RiscV;
    let stage = Stage { vf, uf: 1, tail: demands.tail.unwrap_or(if has_evl { Tail::Evl } else { Tail::Epilogue }) };
    let assembly = prepared.assemble(&[&prepared.stage(stage, true, None)?]);
    let lowered = lower(&assembly.code.function, target)
        .map_err(|error| Reason::Unsupported(format!("what the target lacks: {error}")))?;
    let blocks = &assembly.stages[0];
    let price = price_blocks(&lowered, target, &blocks.repeated);
    let overhead =
        price_blocks(&lowered, target, &blocks.around).cycles + price_blocks(&lowered, target, &assembly.frame).cycles;
    let lanes = vf.count(target.vscale()) as f32;
    let fits = |&uf: &u32| uf == 1 || (uf as f32 * lanes <= trips && uf as f32 * price.slots() <= 200.0);
    let parts = demands.uf.map_or_else(|| [1, 2, 4].into_iter().filter(fits).collect(), |uf| vec![uf]);
    let legal = parts.into_iter().map(|uf| Stage { uf, ..stage }).map(|stage| prepared.admits(stage).map(|()| stage));
    let (legal, illegal): (Vec<_>, Vec<_>) = itertools::Itertools::partition_result(legal);
    if let Some(declined) = illegal.into_iter().next().filter(|_| legal.is_empty()) {
        return Err(declined);
    }
    let candidate = |stage: Stage| {
        let (limit, step) =
            (price.unrolled(stage.uf, |phi| blocks.accumulators.contains(&phi)), lanes * stage.uf as f32);
        let cycles = overhead + (trips / step).floor() * limit.cycles + stage.uf as f32 / 2.0 * price.cycles;
        Candidate {
            stages: vec![stage],
            cycles_per_element: cycles / trips,
            bottleneck: limit.bottleneck.describe(target).to_string(),
        }
    };
    Ok(legal.into_iter().map(candidate).collect())
}

/// The stages that take what `main` leaves.
fn epilogues(target: &Target, prepared: &Prepared, demands: &Demands, main: Stage) -> Vec<StagePlan> {
    let is_exact = prepared
        .constant_count()
        .is_some_and(|count| count % u64::from(main.vf.times(main.uf).min) == 0 && !main.vf.scalable);
    if main.tail != Tail::Epilogue || is_exact {
        return Vec::new();
    }
    let lowers = |plan: &StagePlan| lower(&prepared.assemble(&[plan]).code.function, target).is_ok();
    let stage = |vf, tail| {
        prepared
            .stage(Stage { vf, uf: 1, tail }, false, None)
            .ok()
            .filter(|plan| !plan.replicates || tail == Tail::Epilogue)
            .filter(lowers)
    };
    let may_fold = demands.tail.is_none();
    let has_masks = main.vf.scalable || target.has(Features::AVX512F);
    if let Some(masked) = (may_fold && has_masks).then(|| stage(main.vf, Tail::Mask)).flatten() {
        return vec![masked];
    }
    let overlapping = may_fold.then(|| stage(main.vf, Tail::Overlap)).flatten();
    let whole = overlapping.or_else(|| (main.uf > 1).then(|| stage(main.vf, Tail::Epilogue)).flatten());
    let narrow = (main.vf.min >= 16 && !main.vf.scalable).then(|| stage(main.vf.over(4), Tail::Epilogue)).flatten();
    whole.into_iter().chain(narrow).collect()
}
