//! Searches the schedules of a nest.
//!
//! An order of the loops comes from distributing and interchanging them. Within an order, each loop from the inside
//! out is offered the lanes, and those around the winners are then tiled and jammed. A step stays if the nest gets
//! cheaper by a margin, which is a share of the loop that it edits.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use vplan_core::ir::{Block, Origin};
use vplan_core::nest::GuardedCopy;
use vplan_core::schedule::{Schedule, Step, Version};
use vplan_costmodel::Target;

use super::trial::{Trial, caches, has_lanes, is_within_lanes, lanes_loops};
use super::{Options, Rival, ScheduleReport};
use crate::tuning::TUNING;

/// The winner of a search.
pub(super) struct Found<'c> {
    pub schedule: Schedule<'c>,
    /// Those that were priced.
    pub reports: Vec<ScheduleReport>,
    /// What each loop would have gained from the lanes, by its origin.
    pub rivals: FxHashMap<Origin, Rival>,
}

struct Search<'a> {
    target: &'a Target,
    options: &'a Options,
    share: f32,
    /// What is left of [`Options::steps`].
    dice: Option<u64>,
    /// How many more trials may be priced.
    budget: u32,
    /// The steps, the origins of the loops with the lanes, and the cycles of each trial.
    priced: Vec<(Vec<(Step, Origin)>, Vec<Origin>, f32)>,
    rivals: FxHashMap<Origin, Rival>,
}

/// The best schedule of `copy`, unless there is nothing to try but which loop takes the lanes.
pub(super) fn search<'c>(copy: &'c GuardedCopy, target: &Target, options: &Options) -> Option<Found<'c>> {
    let mut order = Schedule::new(copy).with_counters()?;
    let steps = [Step::Distribute, Step::Interchange, Step::Tile(0), Step::Jam(2), Step::Transpose, Step::Keep, Step::Reload];
    let is_promoted = order.promote();
    let has_prospects = itertools::iproduct!(0..order.cfg.loops.len(), steps).any(|(id, step)| order.may_gain(step, id));
    (is_promoted || has_prospects).then_some(())?;

    let (share, dice, budget) = (order.priced_share(), options.steps, TUNING.most_trials);
    let mut search = Search { target, options, share, dice, budget, priced: Vec::new(), rivals: FxHashMap::default() };
    let first = search.price(order.clone(), None);
    let scalar = first.cycles_in(order.cfg.loops.len() - 1, target, false) - first.cycles_in(order.cfg.loops.len() - 1, target, true) + search.cycles(&first);
    let (mut best, mut tried) = (search.refine(first), FxHashSet::default());
    while let Some((step, next)) = search.next_order(&order, &mut tried) {
        let rivals = search.rivals.clone();
        let trial = search.price(next.clone(), None);
        let trial = search.refine(trial);
        // Distribution costs little, and may let a later step through.
        let margin = if step == Step::Distribute && order.cfg.loops.len() > 2 { 1.0 } else { TUNING.step_margin };
        if search.roll().unwrap_or_else(|| margin * search.cycles(&trial) < search.cycles(&best)) {
            (order, best) = (next, trial);
        } else {
            search.rivals = rivals;
        }
    }
    (is_promoted || !best.schedule.steps.is_empty() || lanes_loops(&best.schedule).any(|id| best.schedule.role(id).takes_lanes)).then_some(())?;
    Some(Found { reports: search.reports(&best, scalar), schedule: best.schedule, rivals: search.rivals })
}

impl Search<'_> {
    /// The next choice that a test has made, if one has.
    fn roll(&mut self) -> Option<bool> {
        self.dice.as_mut().map(|dice| std::mem::replace(dice, dice.rotate_right(1)) & 1 == 1)
    }

    fn cycles(&self, trial: &Trial) -> f32 {
        trial.cycles(self.target, self.share)
    }

    /// Prices `schedule`, of which all but the loop at a header is as in an earlier trial.
    fn price<'c>(&mut self, schedule: Schedule<'c>, earlier: Option<(&Trial, Option<Block>)>) -> Trial<'c> {
        let mut prices = earlier.map(|earlier| earlier.0.prices.clone()).unwrap_or_default();
        earlier.and_then(|earlier| earlier.1).into_iter().for_each(|changed| _ = prices.remove(&changed));
        let trial = Trial::new(schedule, prices, self.target, self.options);
        self.budget = self.budget.saturating_sub(1);
        let summary = summary(&trial);
        self.priced.push((summary.0, summary.1, self.cycles(&trial)));
        trial
    }

    fn take<'c>(&mut self, schedule: &Schedule<'c>, step: Step, id: usize) -> Option<Schedule<'c>> {
        let is_wanted = self.budget > 0 && (schedule.may_gain(step, id) || self.dice.is_some());
        is_wanted.then(|| schedule.after(step, id)).flatten()
    }

    fn next_order<'c>(&mut self, order: &Schedule<'c>, tried: &mut FxHashSet<(Step, Block)>) -> Option<(Step, Schedule<'c>)> {
        let sites = itertools::iproduct!([Step::Interchange, Step::Distribute], (0..order.cfg.loops.len()).rev());
        sites.filter(|&(step, id)| order.may_gain(step, id) && tried.insert((step, order.cfg.loops[id].header)))
            .find_map(|(step, id)| Some((step, self.take(order, step, id)?)))
    }

    /// Whether `trial`, which edits the loop `id` of `best`, is to replace it.
    fn prefers(&mut self, trial: &Trial, best: &Trial, id: usize) -> bool {
        let needed = (1.0 - 1.0 / TUNING.step_margin) * best.cycles_in(id, self.target, true);
        self.roll().unwrap_or_else(|| self.cycles(best) - self.cycles(trial) > needed)
    }

    /// Makes `step` on the loop at `header` of `best`, if that is legal and gains. Says whether it has, if it is legal.
    fn improve(&mut self, best: &mut Trial, step: Step, header: Block) -> Option<bool> {
        let id = best.find(header)?;
        let schedule = self.take(&best.schedule, step, id)?;
        let trial = self.price(schedule, Some((best, Some(header))));
        Some(self.prefers(&trial, best, id).then(|| *best = trial).is_some())
    }

    fn refine<'c>(&mut self, mut best: Trial<'c>) -> Trial<'c> {
        let loops = best.schedule.cfg.loops.iter().map(|each| (each.header, each.children.is_empty()));
        let (innermost, outer): (Vec<_>, Vec<_>) = loops.partition(|each| each.1);
        let outer = outer.into_iter().map(|each| each.0).collect_vec();
        for (header, _) in innermost {
            self.note_rival(&best, header);
            if self.improve(&mut best, Step::Reload, header) != Some(true) {
                self.improve(&mut best, Step::Keep, header);
            }
        }
        best = self.place_lanes(best, &outer);
        for header in outer {
            let is_free = |id: usize| !has_lanes(&best.schedule, id) && !is_within_lanes(&best.schedule, id);
            let Some(id) = best.find(header).filter(|&id| is_free(id)) else { continue };
            let blocks = best.schedule.cfg.blocks(id).into_iter();
            let size: usize = blocks.map(|block| best.schedule.function[block].instructions.len()).sum();
            let room = if self.dice.is_some() { 256 } else { caches(self.target)[1].room * 2 / 3 };
            self.improve(&mut best, Step::Tile(room), header);
            let mut factors = TUNING.jam_factors.into_iter().filter(|&factor| size * factor as usize <= TUNING.most_jammed);
            factors.find(|&factor| self.improve(&mut best, Step::Jam(factor), header) != Some(false));
        }
        best
    }

    fn note_rival(&mut self, trial: &Trial, header: Block) {
        let rival = trial.prices.get(&header).map(|price| price.report.as_rival());
        self.rivals.extend(rival.map(|rival| (trial.schedule.function[header].origin, rival)));
    }

    /// Offers the lanes to each of the `outer` loops. Where only run time can say, the nest gets a second version.
    fn place_lanes<'c>(&mut self, innermost: Trial<'c>, outer: &[Block]) -> Trial<'c> {
        let (mut best, mut given, mut version) = (innermost.clone(), Vec::new(), None);
        for &header in outer {
            let Some(id) = best.find(header) else { continue };
            let Some((trial, transposes)) = self.with_lanes(&best, id) else { continue };
            let has_vectors = |inner: usize| best.report(inner).is_some_and(|report| report.outcome.is_ok());
            let has_rival = best.schedule.within(id).any(|inner| has_lanes(&best.schedule, inner) && has_vectors(inner));
            if !has_rival || self.prefers(&trial, &best, id) {
                version = for_few_outer_trips(&innermost, &trial, header);
                given.push((header, transposes));
                best = trial;
            } else if given.is_empty() && !transposes {
                version = self.for_few_inner_trips(&best, &trial, id).or(version);
            }
        }
        let root = innermost.schedule.cfg.loops.len() - 1;
        let is_in_root = |version: &Version| innermost.schedule.cfg.contains(root, version.tested);
        let replay = |schedule: Schedule<'c>, &(header, transposes): &(Block, bool)| {
            let id = schedule.cfg.innermost_loop(header)?;
            if transposes { schedule.after(Step::Transpose, id) } else { Some(schedule.with_lanes(id)) }
        };
        let versioned = version.filter(is_in_root).and_then(|version| innermost.schedule.after(Step::Version(version), root));
        match versioned.and_then(|schedule| given.iter().try_fold(schedule, replay)) {
            Some(schedule) => self.price(schedule, Some((&best, None))),
            None => best,
        }
    }

    /// The better way to give the lanes to the loop `id`, and whether it transposes.
    fn with_lanes<'c>(&mut self, best: &Trial<'c>, id: usize) -> Option<(Trial<'c>, bool)> {
        let header = best.schedule.cfg.loops[id].header;
        let plain = self.price(best.schedule.clone().with_lanes(id), Some((best, None)));
        self.note_rival(&plain, header);
        let outcome = &plain.prices.get(&header)?.report.outcome;
        let may_transpose = outcome.as_ref().err().is_none_or(|declined| declined.reason.code() == "unprofitable");
        let schedule = may_transpose.then(|| self.take(&best.schedule, Step::Transpose, id)).flatten();
        let transposed = schedule.map(|schedule| self.price(schedule, Some((best, None))));
        let is_planned = |trial: &Trial| trial.prices.get(&header).is_some_and(|price| price.report.outcome.is_ok());
        match transposed.filter(is_planned) {
            Some(trial) if !is_planned(&plain) || self.prefers(&trial, &plain, id) => {
                self.note_rival(&trial, header);
                Some((trial, true))
            }
            _ => is_planned(&plain).then_some((plain, false)),
        }
    }

    /// A version with the lanes of `outer`, for runs too short for the vectors of the innermost loop in the loop `id`.
    fn for_few_inner_trips(&self, inner: &Trial, outer: &Trial, id: usize) -> Option<Version> {
        let schedule = &inner.schedule;
        let tested = schedule.within(id).filter(|&each| has_lanes(schedule, each)).exactly_one().ok()?;
        let (plan, header) = (inner.report(tested)?.outcome.as_ref().ok()?, schedule.cfg.loops[tested].header);
        let slowdown = outer.cycles_in(id, self.target, true) / inner.cycles_in(id, self.target, true);
        let losing = plan.short_gains.iter().rev().find(|&&(_, gain)| plan.gain / gain > TUNING.step_margin * slowdown)?;
        let version = Version { tested: header, trips: losing.0 + 1, lanes: Some(schedule.cfg.loops[id].header) };
        schedule.function[header].hints.expected_trips.is_none().then_some(version)
    }

    fn reports(&self, best: &Trial, scalar: f32) -> Vec<ScheduleReport> {
        let (function, chosen) = (&best.schedule.function, summary(best));
        let report = |(steps, lanes, cycles): &(Vec<(Step, Origin)>, Vec<Origin>, f32)| ScheduleReport {
            steps: steps.iter().map(|&(step, origin)| (step, function[origin].clone())).collect(),
            lanes: lanes.iter().map(|&origin| function[origin].clone()).collect(),
            gain: scalar / cycles,
            is_chosen: (steps, lanes) == (&chosen.0, &chosen.1),
        };
        self.priced.iter().unique_by(|each| (&each.0, &each.1)).map(report).collect()
    }
}

/// The steps of a trial, and the origins of the loops that have vector code.
fn summary(trial: &Trial) -> (Vec<(Step, Origin)>, Vec<Origin>) {
    let schedule = &trial.schedule;
    let has_vectors = |&id: &usize| !schedule.runs_seldom(id) && trial.report(id).is_some_and(|report| report.outcome.is_ok());
    let origins = lanes_loops(schedule).filter(has_vectors).map(|id| schedule.function[schedule.cfg.loops[id].header].origin);
    (schedule.steps.clone(), origins.sorted_by_key(|origin| origin.0).dedup().collect())
}

/// A version with the `inner` plans, for runs in which the loop at `header` is too short to fill the vectors of `outer`.
fn for_few_outer_trips(inner: &Trial, outer: &Trial, header: Block) -> Option<Version> {
    let gain = |id: usize| inner.report(id).and_then(|report| report.outcome.as_ref().ok()).map(|plan| plan.gain);
    let is_worthwhile = inner.schedule.within(inner.find(header)?).filter_map(gain).any(|gain| gain > TUNING.version_gain);
    let narrowest = outer.prices[&header].report.outcome.as_ref().ok()?.stages.last()?.vf.min;
    let is_unknown = inner.schedule.function[header].hints.expected_trips.is_none();
    (is_worthwhile && is_unknown).then_some(Version { tested: header, trips: narrowest.max(2).into(), lanes: None })
}
