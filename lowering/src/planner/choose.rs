//! Chooses the vectorization factor, the unroll factor and the tail of one loop.
//!
//! Lowering takes most of the time, so each factor is lowered once, not unrolled, and the unrolled loops are estimated
//! from that. Factors are tried from the widest down, for as long as a narrower one has something to gain.

use crate::tuning::TUNING;
use itertools::Itertools;
use vplan_core::ir::{Lanes, Terminator};
use vplan_core::vectorize::{Declined, Prepared, Reason, Snapshot, Stage, StagePlan, Tail};
use vplan_costmodel::{Architecture, Target};

use super::demands::{Demands, MOST_LANES};
use super::workload::{StageCost, Workload};
use super::{Candidate, Planner, Vectorized};
use crate::lower_for;
use crate::price::{Bottleneck, Price, estimate_blocks, price_blocks};

/// A stage that has been lowered and priced.
pub(super) struct Priced {
    pub plan: StagePlan,
    pub cost: StageCost,
    price: Price,
    accumulators: Vec<vplan_core::ir::Value>,
}

/// The choices for one loop.
pub(super) struct Chooser<'a> {
    pub target: &'a Target,
    pub prepared: &'a Prepared<'a>,
    pub demands: Demands,
    pub workload: Workload,
    /// The recipes in the loop.
    size: usize,
}

/// Takes a loop through its phases without the named transforms, and records the plans on the way if given a list.
pub(super) type Prepare<'p, 'a> =
    &'p dyn Fn(&[&'static str], Option<&mut Vec<Snapshot>>) -> Result<Prepared<'a>, Declined>;

pub(super) fn choose(
    planner: &Planner,
    id: usize,
    prepare: Prepare,
    candidates: &mut Vec<Candidate>,
    mut snapshots: Option<&mut Vec<Snapshot>>,
) -> Result<Vectorized, Declined> {
    let prepared = prepare(&[], snapshots.as_deref_mut())?;
    let (mut chooser, mut single, place) = cheapest(planner, id, &prepared, candidates)?;
    let (scalar, best) = (candidates[0].cycles_per_element, &mut candidates[place]);
    let (without, plainer);
    // Whoever fixes a factor wants to see that plan, and not the cheapest.
    (without, single) = match planner.options.vf.or(planner.options.uf) {
        Some(_) => (Vec::new(), single),
        None => chooser.leave_out_losses(prepare, single, best, scalar),
    };
    if !without.is_empty() {
        snapshots.iter_mut().for_each(|snapshots| snapshots.clear());
        plainer = prepare(&without, snapshots.as_deref_mut())?;
        chooser.prepared = &plainer;
    }
    let gain = chooser.gain(best)?;
    let (main, prepared) = (best.stages[0], chooser.prepared);
    let epilogues = if chooser.is_large() && main.uf == 1 {
        Vec::new()
    } else {
        chooser.epilogues(main, single.unrolled(main.uf).0, single.cost)
    };
    let is_reusable = main.uf == 1 && snapshots.is_none();
    let mut plans = vec![if is_reusable { single.plan } else { prepared.stage(main, true, snapshots)? }];
    plans.extend(epilogues);
    best.stages = plans.iter().map(|plan| plan.stage).collect();
    Ok(vectorized(planner, prepared, &plans, gain))
}

/// Strings the stages together.
pub(super) fn vectorized(planner: &Planner, prepared: &Prepared, plans: &[StagePlan], gain: f32) -> Vectorized {
    let assembly = prepared.assemble(&plans.iter().collect_vec());
    Vectorized {
        stages: plans.iter().map(|plan| plan.stage).collect(),
        main_loop: assembly.main.repeated,
        code: assembly.code,
        guards: prepared.guards(),
        nest_guards: Vec::new(),
        gain,
        plans: plans
            .iter()
            .filter(|_| planner.options.snapshots)
            .map(|plan| plan.dump(planner.scope.function))
            .collect(),
    }
}

/// What the best plan of a loop would gain.
#[derive(Clone)]
pub(super) struct Estimate {
    /// The lanes of its main stage, and of its narrowest.
    pub lanes: [u32; 2],
    /// How many times as fast as scalar code it should be.
    pub gain: f32,
    /// The same for some short runs, each with its iterations.
    pub short_gains: [(u32, f32); 4],
}

pub(super) fn estimate(
    planner: &Planner,
    id: usize,
    prepare: Prepare,
    candidates: &mut Vec<Candidate>,
) -> Result<Estimate, Declined> {
    let prepared = prepare(&[], None)?;
    let (chooser, single, place) = cheapest(planner, id, &prepared, candidates)?;
    let (main, workload) = (candidates[place].stages[0], &chooser.workload);
    let costs =
        [single.unrolled(main.uf).0].into_iter().chain(chooser.likely_epilogues(main, single.cost)).collect_vec();
    Ok(Estimate {
        lanes: [single.cost.lanes, costs.iter().map(|cost| cost.lanes).fold(single.cost.lanes, u32::min)],
        gain: chooser.gain(&candidates[place])?,
        short_gains: TUNING
            .short_trips
            .map(|trips| (trips, workload.scalar / workload.cycles_per_element_of(&[trips], &costs))),
    })
}

/// Lists the candidates, and gives the place of the cheapest vector one with the stage that it was estimated from.
fn cheapest<'a>(
    planner: &'a Planner,
    id: usize,
    prepared: &'a Prepared<'a>,
    candidates: &mut Vec<Candidate>,
) -> Result<(Chooser<'a>, Priced, usize), Declined> {
    candidates.push(planner.scalar_candidate(id, Some(prepared)));
    let mut chooser = Chooser::new(planner, id, prepared, candidates[0].cycles_per_element)?;
    let mut tried = match chooser.try_factors(candidates) {
        Err(_) if chooser.demands.tail != planner.options.tail => {
            chooser.demands.tail = None;
            chooser.try_factors(candidates)?
        }
        tried => tried?,
    };
    let best = candidates[1..]
        .iter()
        .position_min_by(|one, other| one.cycles_per_element.total_cmp(&other.cycles_per_element));
    let best = 1 + best.expect("a factor that was priced has a candidate");
    let place = tried.iter().position(|priced| priced.plan.stage == Stage { uf: 1, ..candidates[best].stages[0] });
    Ok((chooser, tried.swap_remove(place.expect("a candidate comes from a priced stage")), best))
}

impl<'a> Chooser<'a> {
    /// How many times as fast as scalar code `best` is, if that is enough.
    pub fn gain(&self, best: &Candidate) -> Result<f32, Declined> {
        let (scalar, vector) = (self.workload.scalar, best.cycles_per_element);
        let is_enough = self.demands.force || vector <= TUNING.worthwhile * scalar;
        if is_enough { Ok(scalar / vector) } else { Err(Reason::Unprofitable { scalar, vector }.into()) }
    }

    pub fn new(planner: &'a Planner, id: usize, prepared: &'a Prepared<'a>, scalar: f32) -> Result<Self, Declined> {
        let (target, hints) = (planner.target, &planner.scope.function[planner.scope.cfg.loops[id].header].hints);
        let workload = Workload::new(prepared, hints, scalar, target);
        let (size, demands) = (prepared.body_size(), Demands::of(target, planner.options, hints)?);
        demands.check_budget(size)?;
        Ok(Self { target, prepared, demands, workload, size })
    }

    /// Whether compiling the loop more than once would cost more than a better choice or an epilogue is likely to save.
    fn is_large(&self) -> bool {
        self.size > TUNING.large_body && !self.prepared.has_inner_loop()
    }

    /// Prices the `best` candidate, whose stage is `single`, without each optional transform that has shaped it. Gives
    /// those that it is better off without, and its stage then.
    fn leave_out_losses(
        &self,
        prepare: Prepare,
        mut single: Priced,
        best: &mut Candidate,
        scalar: f32,
    ) -> (Vec<&'static str>, Priced) {
        let mut without = Vec::new();
        if self.is_large() || scalar / best.cycles_per_element >= TUNING.ample_gain.min(single.cost.lanes as f32 / 2.0)
        {
            return (without, single);
        }
        for name in single.plan.optimized_by.clone() {
            let trial = prepare(&[&without[..], &[name]].concat(), None).and_then(|prepared| {
                let chooser = Chooser {
                    prepared: &prepared,
                    demands: self.demands.clone(),
                    workload: self.workload.clone(),
                    ..*self
                };
                let priced = chooser.price(prepared.stage(single.plan.stage, true, None)?)?;
                Ok((chooser.unrollings(&priced)?, priced))
            });
            let Ok((unrolled, priced)) = trial else { continue };
            let cheapest =
                unrolled.into_iter().min_by(|one, other| one.cycles_per_element.total_cmp(&other.cycles_per_element));
            if let Some(cheaper) =
                cheapest.filter(|plain| plain.cycles_per_element < TUNING.without_margin * best.cycles_per_element)
            {
                (*best, single) = (cheaper, priced);
                without.push(name);
            }
        }
        (without, single)
    }

    /// Adds the vector candidates, and returns the stages that they were estimated from; at least one.
    fn try_factors(&self, candidates: &mut Vec<Candidate>) -> Result<Vec<Priced>, Declined> {
        let (mut tried, mut refusal) = (Vec::new(), None);
        for stages in self.stages() {
            let mut previous = f32::INFINITY;
            for stage in stages {
                let outcome = self.prepared.stage(stage, true, None).and_then(|plan| self.price(plan));
                match outcome.and_then(|priced| Ok((self.unrollings(&priced)?, priced))) {
                    Ok((unrolled, priced)) => {
                        let best = unrolled.iter().map(|each| each.cycles_per_element).fold(f32::INFINITY, f32::min);
                        let goes_on = self.demands.most_lanes.is_none()
                            && best < previous
                            && !self.is_large()
                            && self.narrower_may_win(&priced, best / candidates[0].cycles_per_element);
                        candidates.extend(unrolled);
                        tried.push(priced);
                        if !goes_on {
                            break;
                        }
                        previous = best;
                    }
                    Err(declined) => _ = refusal.get_or_insert(declined),
                }
            }
            // Fixed vectors only stand in for scalable ones.
            if !tried.is_empty() && self.target.scalable_width().is_some() {
                break;
            }
        }
        let lacking = || Reason::Unsupported("work for a vector unit that the target lacks".into()).into();
        if tried.is_empty() { Err(refusal.unwrap_or_else(lacking)) } else { Ok(tried) }
    }

    /// The main stages to try, in series that each go from wide to narrow.
    fn stages(&self) -> Vec<Vec<Stage>> {
        let is_riscv = self.target.architecture() == Architecture::RiscV;
        let stage = |vf: Lanes| {
            let usual = if vf.scalable && is_riscv { Tail::Evl } else { Tail::Epilogue };
            Stage { vf, uf: 1, tail: self.demands.tail.unwrap_or(usual) }
        };
        let halving = |from: u32, to: u32, lanes: fn(u32) -> Lanes| {
            let counts = std::iter::successors(Some(from), |count| Some(count / 2));
            counts.take_while(|&count| count >= to).map(lanes).map(stage).collect_vec()
        };
        let ((narrowest, widest), scalable_width) = (self.prepared.lane_width_range(), self.target.scalable_width());
        if let Some(vf) = self.demands.vf {
            return vec![halving(vf, vf, if scalable_width.is_some() { Lanes::scalable } else { Lanes::fixed })];
        }
        let has_fixed = !self.target.fixed_widths().is_empty();
        let mut series = Vec::new();
        if let Some(most) = self.demands.most_lanes {
            match self.demands.scalable {
                _ if scalable_width.is_none() => {}
                Some(true) => series.push(halving(most, 1, Lanes::scalable)),
                _ if !has_fixed => series.push(halving(most / self.target.vscale(), 1, Lanes::scalable)),
                _ => {}
            }
            series.extend(has_fixed.then(|| halving(most, 2, Lanes::fixed)));
            return series;
        }
        if let Some(width) = scalable_width.filter(|_| !has_fixed || self.demands.scalable != Some(false)) {
            // RISC-V starts from groups of four registers for the widest lanes.
            let most = if is_riscv { 4 * width / widest } else { width / narrowest };
            series.push(halving(most, (width / widest).max(1), Lanes::scalable));
        }
        if let Some(&width) = self.target.fixed_widths().last() {
            let distance = self.prepared.safe_distance().unwrap_or(u64::MAX);
            // Unrolling an outer loop only repeats the inner one; vectors of several registers jam them together.
            let room = || (self.target.registers().vector / self.prepared.inner_chains().max(1)).clamp(1, 4);
            let registers = if self.prepared.has_inner_loop() { room() } else { 1 };
            let interleaved = match self.prepared.math_length() {
                0 => 0,
                length => (if length < TUNING.long_math { 2 } else { 4 }) * width / widest,
            };
            // Each operation on wider lanes would become several.
            let narrowest = if self.is_large() { widest } else { narrowest };
            let (fitting, trips) = (
                distance.min((registers * width / narrowest).max(interleaved).min(MOST_LANES).into()) as u32,
                self.workload.most_trips(),
            );
            series.push(halving(1 << fitting.min(trips).max(2).ilog2(), 2, Lanes::fixed));
            // A loop of a few vectors at most may be better off with no epilogue.
            let covering = trips.min(1 << fitting.max(1).ilog2()).next_power_of_two();
            if self.demands.tail.is_none() && self.has_mask_registers() && trips < 4 * covering && trips % covering != 0
            {
                series.push(vec![Stage { vf: Lanes::fixed(covering), uf: 1, tail: Tail::Mask }]);
            }
        }
        series
    }

    /// Whether half the lanes could beat `priced`, which takes `share` of the scalar time. Where the widest vectors
    /// fit the registers and do well, narrower ones do the same work in more iterations.
    fn narrower_may_win(&self, priced: &Priced, share: f32) -> bool {
        let vf = priced.plan.stage.vf;
        let register = self.target.fixed_widths().last().copied().unwrap_or(u32::MAX);
        let parts = u32::from(vf.min) * self.prepared.lane_width_range().1 / register;
        if share > TUNING.hopeless && !vf.scalable && !self.demands.force {
            return false;
        }
        if self.prepared.has_math() && !vf.scalable {
            return parts > 2 || share > 0.5 || self.workload.most_trips() < 8 * u32::from(vf.min);
        }
        vf.scalable
            || parts > if self.prepared.has_inner_loop() { 1 } else { 4 }
            || share > 0.5
            // A divider may be narrower than the registers, and slower for it.
            || priced.price.bottleneck != Bottleneck::Recurrence && priced.price.cycles > 2.0 * priced.price.slots()
            || priced.price.bottleneck == Bottleneck::Spills
            || priced.price.registers().vector > self.target.registers().vector
            || self.workload.most_trips() < 8 * u32::from(vf.min)
    }

    /// Lowers and prices the loop of one stage, and estimates what runs once around it.
    pub fn price(&self, plan: StagePlan) -> Result<Priced, Declined> {
        let (mut function, blocks) = self.prepared.isolate(&plan);
        let overhead = estimate_blocks(&function, self.target, &blocks.around);
        // Fixed vectors can always be taken apart, so only scalable code must be lowered to learn whether it can be.
        if !plan.stage.vf.scalable {
            for &(block, _) in blocks.around.iter().filter(|(block, _)| *block > blocks.repeated[0].0) {
                function[block].instructions.clear();
                function[block].terminator = Terminator::Unreachable;
            }
        }
        let lowered = lower_for(&function, self.target, !plan.stage.vf.scalable)
            .map_err(|error| Reason::Unsupported(format!("what the target lacks: {error}")))?;
        let price = price_blocks(&lowered, self.target, &blocks.repeated);
        let cost = StageCost {
            lanes: plan.stage.vf.count(self.target.vscale()),
            tail: plan.stage.tail,
            iteration: price.cycles + TUNING.loop_friction,
            overhead,
        };
        Ok(Priced { plan, cost, price, accumulators: blocks.accumulators })
    }

    /// The candidates that unroll `priced`, or why the dependences allow none.
    pub fn unrollings(&self, priced: &Priced) -> Result<Vec<Candidate>, Declined> {
        let is_worth_trying = |&uf: &u32| {
            let fits = uf * priced.cost.lanes <= self.workload.most_trips()
                && uf as f32 * priced.price.slots() <= TUNING.most_slots;
            // Unrolling an outer loop would only repeat the inner one.
            uf == 1
                || fits
                    && !self.prepared.has_inner_loop()
                    && (priced.plan.stage.vf.scalable || !self.prepared.has_math())
                    && (uf <= 4 || priced.unrolled(uf / 2).1 == Bottleneck::Recurrence)
        };
        let (factors, wanted) = match &self.demands.ufs[..] {
            [] => ([1, 2, 4, 8].into_iter().filter(is_worth_trying).collect(), usize::MAX),
            demanded => (demanded.to_vec(), 1),
        };
        let stages = factors.into_iter().map(|uf| Stage { uf, ..priced.plan.stage });
        let (legal, illegal): (Vec<_>, Vec<_>) =
            stages.map(|stage| self.prepared.admits(stage).map(|()| stage)).partition_result();
        if let Some(declined) = illegal.into_iter().next().filter(|_| legal.is_empty()) {
            return Err(declined);
        }
        let candidate = |stage: Stage| {
            let (main, bottleneck) = priced.unrolled(stage.uf);
            let stages = [main].into_iter().chain(self.likely_epilogues(stage, priced.cost)).collect_vec();
            Candidate {
                stages: vec![stage],
                cycles_per_element: self.workload.cycles_per_element(&stages),
                bottleneck: bottleneck.describe(self.target).to_string(),
            }
        };
        Ok(legal.into_iter().take(wanted).map(candidate).collect())
    }
}

impl Priced {
    fn unrolled(&self, factor: u32) -> (StageCost, Bottleneck) {
        let limit = self.price.unrolled(factor, |parameter| self.accumulators.contains(&parameter));
        let parts = factor as f32;
        let joining = (parts - 1.0) * self.accumulators.len() as f32;
        let cost = StageCost {
            lanes: self.cost.lanes * factor,
            iteration: limit.cycles + TUNING.loop_friction,
            overhead: self.cost.overhead + joining + TUNING.fetch_cycles * parts * self.price.slots(),
            ..self.cost
        };
        (cost, limit.bottleneck)
    }
}
