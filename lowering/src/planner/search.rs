//! Searches the schedules of a nest.
//!
//! An order of the loops comes from distributing and interchanging them. Within an order, each loop either takes the
//! lanes, or leaves them to the loops in it and may then be tiled and jammed. A step stays if the nest gets
//! cheaper by a margin, which is a share of the loop that it edits.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use vplan_core::ir::{Block, Origin};
use vplan_core::nest::GuardedCopy;
use vplan_core::schedule::{Schedule, Step, Version};
use vplan_costmodel::Target;

use super::trial::{Trial, caches, has_lanes, lanes_loops};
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

/// What tells one trial from another.
#[derive(PartialEq, Eq, Hash)]
struct Summary {
    steps: Vec<(Step, Origin)>,
    /// The loops that have vector code.
    lanes: Vec<Origin>,
}

struct Search<'a> {
    target: &'a Target,
    options: &'a Options,
    share: f32,
    /// What is left of [`Options::steps`].
    dice: Option<u64>,
    /// How many more trials may be priced.
    budget: u32,
    /// Each trial with its cycles.
    priced: Vec<(Summary, f32)>,
    rivals: FxHashMap<Origin, Rival>,
}

/// The best schedule of `copy`, unless there is nothing to try but which loop takes the lanes.
pub(super) fn search<'c>(copy: &'c GuardedCopy, target: &Target, options: &Options) -> Option<Found<'c>> {
    let mut order = Schedule::new(copy).with_counters()?;
    let steps = [
        Step::Distribute,
        Step::Interchange,
        Step::Tile(0, 0),
        Step::Jam(2),
        Step::Transpose,
        Step::Keep,
        Step::Reload,
    ];
    let is_promoted = order.promote();
    let has_prospects =
        itertools::iproduct!(0..order.cfg.loops.len(), steps).any(|(id, step)| order.may_gain(step, id));
    (is_promoted || has_prospects).then_some(())?;

    let (share, dice, budget) = (order.priced_share(), options.steps, TUNING.most_trials);
    let mut search = Search { target, options, share, dice, budget, priced: Vec::new(), rivals: FxHashMap::default() };
    let first = search.price(Trial::new(order.clone()));
    let scalar = first.cycles_in(order.cfg.loops.len() - 1, target, false)
        - first.cycles_in(order.cfg.loops.len() - 1, target, true)
        + search.cycles(&first);
    let (mut best, mut tried) = (search.refine(first), FxHashSet::default());
    while let Some((step, next)) = search.next_order(&order, &mut tried) {
        let rivals = search.rivals.clone();
        let trial = search.price(Trial::new(next.clone()));
        let trial = search.refine(trial);
        // Distribution costs little, and may let a later step through.
        let margin = if step == Step::Distribute && order.cfg.loops.len() > 2 { 1.0 } else { TUNING.step_margin };
        if search.roll().unwrap_or_else(|| margin * search.cycles(&trial) < search.cycles(&best)) {
            (order, best) = (next, trial);
        } else {
            search.rivals = rivals;
        }
    }
    (is_promoted
        || !best.schedule.steps.is_empty()
        || lanes_loops(&best.schedule).any(|id| best.schedule.role(id).takes_lanes))
    .then_some(())?;
    let schedule = best.versioned(&order).unwrap_or_else(|| best.schedule.clone());
    Some(Found { reports: search.reports(&best, &schedule, scalar), schedule, rivals: search.rivals })
}

impl Search<'_> {
    /// The next choice that a test has made, if one has.
    fn roll(&mut self) -> Option<bool> {
        self.dice.as_mut().map(|dice| std::mem::replace(dice, dice.rotate_right(1)) & 1 == 1)
    }

    fn cycles(&self, trial: &Trial) -> f32 {
        trial.cycles(self.target, self.share)
    }

    fn price<'c>(&mut self, mut trial: Trial<'c>) -> Trial<'c> {
        trial.plan(self.target, self.options);
        self.budget = self.budget.saturating_sub(1);
        self.priced.push((summary(&trial), self.cycles(&trial)));
        trial
    }

    /// `start` after `step` on the loop at `header`, with its price, if that is legal and worth a try.
    fn take<'c>(&mut self, start: &Trial<'c>, step: Step, header: Block) -> Option<Trial<'c>> {
        let id = start
            .find(header)
            .filter(|&id| self.budget > 0 && (self.dice.is_some() || start.schedule.may_gain(step, id)))?;
        Some(self.price(start.then(start.schedule.after(step, id)?, Some(step), header)))
    }

    fn next_order<'c>(
        &self,
        order: &Schedule<'c>,
        tried: &mut FxHashSet<(Step, Block)>,
    ) -> Option<(Step, Schedule<'c>)> {
        let sites = itertools::iproduct!([Step::Interchange, Step::Distribute], (0..order.cfg.loops.len()).rev());
        let is_new =
            |&(step, id): &(Step, usize)| order.may_gain(step, id) && tried.insert((step, order.cfg.loops[id].header));
        sites.take_while(|_| self.budget > 0).filter(is_new).find_map(|(step, id)| Some((step, order.after(step, id)?)))
    }

    /// Whether `trial`, which edits the loop at `header` of `best`, is to replace it.
    fn prefers(&mut self, trial: &Trial, best: &Trial, header: Block) -> bool {
        let needed = (1.0 - 1.0 / TUNING.step_margin) * best.cycles_of(header, self.target);
        self.roll().unwrap_or_else(|| self.cycles(best) - self.cycles(trial) > needed)
    }

    /// Makes `step` on the loop at `header` of `best` if it gains. Says whether it has, if it was tried.
    fn improve(&mut self, best: &mut Trial, step: Step, header: Block) -> Option<bool> {
        let trial = self.take(best, step, header)?;
        Some(self.prefers(&trial, best, header).then(|| *best = trial).is_some())
    }

    fn refine<'c>(&mut self, order: Trial<'c>) -> Trial<'c> {
        let roots =
            order.schedule.cfg.loops.iter().filter(|each| each.parent.is_none()).map(|each| each.header).collect_vec();
        roots.into_iter().fold(order, |best, root| self.refine_loop(best, root))
    }

    /// `start` with the best that can be done for the loop at `header`, which is still as its order has it.
    fn refine_loop<'c>(&mut self, start: Trial<'c>, header: Block) -> Trial<'c> {
        let Some(id) = start.find(header) else { return start };
        let children = start.schedule.cfg.loops[id]
            .children
            .iter()
            .map(|&inner| start.schedule.cfg.loops[inner].header)
            .collect_vec();
        let mut best = children.iter().fold(start.clone(), |best, &inner| self.refine_loop(best, inner));
        if children.is_empty() {
            self.note_rival(&best, header);
            [Step::Reload, Step::Keep].into_iter().find(|&step| self.improve(&mut best, step, header) == Some(true));
            return best;
        }
        let has_vectors = |inner: usize| best.estimate(inner).is_some();
        let is_forced = self.options.is_forced()
            && !best.find(header).is_some_and(|own| best.schedule.within(own).any(has_vectors));
        let outer = self.with_lanes(&start, id);
        self.tile_and_jam(&mut best, header);
        let Some(mut outer) = outer else { return best };
        if is_forced || self.prefers(&outer, &best, header) {
            outer.version = for_few_outer_trips(&start, &outer, header).or(outer.version);
            return outer;
        }
        if best.moves[start.moves.len()..].iter().all(|(step, _)| matches!(step, Some(Step::Jam(_) | Step::Tile(..)))) {
            best.version = best.version.or_else(|| self.for_few_inner_trips(&start, &outer, id));
        }
        best
    }

    fn tile_and_jam(&mut self, best: &mut Trial, header: Block) {
        let blocks = best.find(header).into_iter().flat_map(|id| best.schedule.cfg.blocks(id));
        let size: usize = blocks.map(|block| best.schedule.function[block].instructions.len()).sum();
        // An outer loop takes up to four registers of lanes. A test's nests are small.
        let unit = self.target.fixed_widths().last().map_or(256, |bits| 4 * bits / 8);
        let tile = self.dice.map_or(Step::Tile(caches(self.target)[1].room * 2 / 3, unit), |_| Step::Tile(256, 32));
        self.improve(best, tile, header);
        // Beyond the usual factor, more rows pay only where they share the loads of an outer loop's lanes.
        let holds_lanes = |id: usize| best.schedule.within(id).any(|inner| best.schedule.role(inner).takes_lanes);
        let skipped = usize::from(!best.find(header).is_some_and(holds_lanes));
        let mut factors =
            TUNING.jam_factors.into_iter().skip(skipped).filter(|&factor| size * factor as usize <= TUNING.most_jammed);
        factors.find(|&factor| self.improve(best, Step::Jam(factor), header) != Some(false));
    }

    fn note_rival(&mut self, trial: &Trial, header: Block) {
        let (origin, function) = (trial.schedule.function[header].origin, &trial.schedule.function);
        let outcome = trial.prices.get(&header).map(|price| price.outcome.clone().map(|plan| plan.gain));
        self.rivals.extend(outcome.map(|outcome| (origin, Rival { source: function[origin].clone(), outcome })));
    }

    /// The better way to give the lanes to the loop `id`.
    fn with_lanes<'c>(&mut self, start: &Trial<'c>, id: usize) -> Option<Trial<'c>> {
        let header = start.schedule.cfg.loops[id].header;
        let plain = self.price(start.then(start.schedule.clone().with_lanes(id), None, header));
        self.note_rival(&plain, header);
        let outcome = &plain.prices.get(&header)?.outcome;
        let may_transpose = outcome.as_ref().err().is_none_or(|declined| declined.reason.code() == "unprofitable");
        let transposed = may_transpose.then(|| self.take(start, Step::Transpose, header)).flatten();
        let is_planned = |trial: &Trial| trial.prices.get(&header).is_some_and(|price| price.outcome.is_ok());
        match transposed.filter(is_planned) {
            Some(trial) if !is_planned(&plain) || self.prefers(&trial, &plain, header) => {
                self.note_rival(&trial, header);
                Some(trial)
            }
            _ => Some(plain).filter(is_planned),
        }
    }

    /// A version with the lanes of `outer`, for runs too short for the vectors of the innermost loop in the loop `id`.
    fn for_few_inner_trips(&self, inner: &Trial, outer: &Trial, id: usize) -> Option<Version> {
        let schedule = &inner.schedule;
        let tested = schedule.within(id).filter(|&each| has_lanes(schedule, each)).exactly_one().ok()?;
        let (plan, header) = (inner.estimate(tested)?, schedule.cfg.loops[tested].header);
        let slowdown =
            outer.cycles_of(schedule.cfg.loops[id].header, self.target) / inner.cycles_in(id, self.target, true);
        let losing =
            plan.short_gains.iter().rev().find(|&&(_, gain)| plan.gain / gain > TUNING.step_margin * slowdown)?;
        let version = Version { tested: header, trips: losing.0 + 1, lanes: Some(schedule.cfg.loops[id].header) };
        schedule.function[header].hints.expected_trips.is_none().then_some(version)
    }

    /// The `winner` is `best`, or has a version more.
    fn reports(&self, best: &Trial, winner: &Schedule, scalar: f32) -> Vec<ScheduleReport> {
        let (function, chosen) = (&best.schedule.function, summary(best));
        let report = |(own, cycles): &(Summary, f32)| {
            let steps = if *own == chosen { &winner.steps } else { &own.steps };
            ScheduleReport {
                steps: steps.iter().map(|&(step, origin)| (step, function[origin].clone())).collect(),
                lanes: own.lanes.iter().map(|&origin| function[origin].clone()).collect(),
                gain: scalar / cycles,
                is_chosen: *own == chosen,
            }
        };
        self.priced.iter().unique_by(|each| &each.0).map(report).collect()
    }
}

fn summary(trial: &Trial) -> Summary {
    let schedule = &trial.schedule;
    let has_vectors = |&id: &usize| !schedule.runs_seldom(id) && trial.estimate(id).is_some();
    let origins =
        lanes_loops(schedule).filter(has_vectors).map(|id| schedule.function[schedule.cfg.loops[id].header].origin);
    Summary { steps: schedule.steps.clone(), lanes: origins.sorted_by_key(|origin| origin.0).dedup().collect() }
}

/// A version with the `inner` plans, for runs in which the loop at `header` is too short to fill the vectors of `outer`.
fn for_few_outer_trips(inner: &Trial, outer: &Trial, header: Block) -> Option<Version> {
    let gain = |id: usize| inner.estimate(id).map(|plan| plan.gain);
    let is_worthwhile =
        inner.schedule.within(inner.find(header)?).filter_map(gain).any(|gain| gain > TUNING.version_gain);
    let narrowest = outer.estimate(outer.find(header)?)?.lanes[1];
    let is_unknown = inner.schedule.function[header].hints.expected_trips.is_none();
    (is_worthwhile && is_unknown).then_some(Version { tested: header, trips: narrowest.max(2), lanes: None })
}
