//! The price of a whole schedule: the plans of its loops, the scalar code around them, and the cache term.

use rustc_hash::FxHashMap;
use vplan_core::ir::Block;
use vplan_core::schedule::{Cache, Schedule, Step, Version};
use vplan_core::vectorize::Declined;
use vplan_costmodel::Target;

use super::choose::Estimate;
use super::{Options, Planner};
use crate::tuning::TUNING;

/// A schedule with its prices.
#[derive(Clone)]
pub(super) struct Trial<'c> {
    pub schedule: Schedule<'c>,
    /// By header, for each loop that has been planned as it now is.
    pub prices: FxHashMap<Block, LoopPrice>,
    /// What leads to it from its order of loops: steps, or else giving the lanes, each with its loop's header.
    pub moves: Vec<(Option<Step>, Block)>,
    /// A second version that it should have.
    pub version: Option<Version>,
}

#[derive(Clone)]
pub(super) struct LoopPrice {
    pub outcome: Result<Estimate, Declined>,
    /// The cycles of an iteration as scalar code.
    scalar: f32,
}

/// What a core's caches cost.
pub(super) fn caches(target: &Target) -> [Cache; 2] {
    [0, 1].map(|level| Cache {
        room: (target.pipeline().core.caches[level] as f32 * 1024.0 * TUNING.cache_share) as u32,
        streamed: TUNING.streamed_miss[level],
        scattered: TUNING.scattered_miss[level],
    })
}

impl<'c> Trial<'c> {
    pub fn new(order: Schedule<'c>) -> Self {
        Self { schedule: order, prices: FxHashMap::default(), moves: Vec::new(), version: None }
    }

    /// The trial of `schedule`, which is this one after a move on the loop at `header`.
    pub fn then(&self, schedule: Schedule<'c>, step: Option<Step>, header: Block) -> Self {
        let (mut prices, moves) = (self.prices.clone(), [&self.moves[..], &[(step, header)]].concat());
        prices.remove(&header);
        Self { schedule, prices, moves, version: self.version }
    }

    /// Its schedule with its second version, which starts from the `order` that it came from.
    pub fn versioned(&self, order: &Schedule<'c>) -> Option<Schedule<'c>> {
        let version = self.version?;
        let root = order
            .around(order.cfg.innermost_loop(version.tested)?)
            .last()
            .or(order.cfg.innermost_loop(version.tested))?;
        self.moves.iter().try_fold(order.after(Step::Version(version), root)?, |schedule, &(step, header)| {
            let id = schedule.cfg.innermost_loop(header)?;
            match step {
                Some(step) => schedule.after(step, id),
                None => Some(schedule.with_lanes(id)),
            }
        })
    }

    /// Plans each loop that is to take the lanes and has no price yet.
    pub fn plan(&mut self, target: &Target, options: &Options) {
        let (schedule, planner) = (&self.schedule, Planner::new(&self.schedule.function, target, options));
        for id in lanes_loops(schedule).filter(|&id| weight(schedule, id) > 0.0) {
            self.prices.entry(schedule.cfg.loops[id].header).or_insert_with(|| {
                let (scalar, outcome) = planner.estimate(id, &schedule.relations(id));
                LoopPrice { outcome, scalar }
            });
        }
    }

    /// The place of the loop at `header`, unless it is gone.
    pub fn find(&self, header: Block) -> Option<usize> {
        self.schedule.cfg.innermost_loop(header).filter(|&id| self.schedule.cfg.loops[id].header == header)
    }

    /// The plan of the loop `id`, if it has the lanes and can use them.
    pub fn estimate(&self, id: usize) -> Option<&Estimate> {
        self.prices
            .get(&self.schedule.cfg.loops[id].header)
            .filter(|_| has_lanes(&self.schedule, id))?
            .outcome
            .as_ref()
            .ok()
    }

    /// The cycles of the whole nest, where `share` is [`Schedule::priced_share`] of the source's.
    pub fn cycles(&self, target: &Target, share: f32) -> f32 {
        let (schedule, lanes) = (&self.schedule, |id| self.estimate(id).map_or(1, |plan| plan.lanes[0]));
        let roots = (0..schedule.cfg.loops.len()).filter(|&id| schedule.cfg.loops[id].parent.is_none());
        roots.map(|id| self.cycles_in(id, target, true)).sum::<f32>()
            + share * caches(target).map(|cache| schedule.miss_cycles(cache, lanes)).iter().sum::<f32>()
    }

    /// The cycles of all that stands for the loop at `header` of its order, where all hits the cache.
    pub fn cycles_of(&self, header: Block, target: &Target) -> f32 {
        let (schedule, origin) = (&self.schedule, self.schedule.function[header].origin);
        let is_own = |id: usize| schedule.function[schedule.cfg.loops[id].header].origin == origin;
        let own = (0..schedule.cfg.loops.len()).filter(|&id| is_own(id) && !schedule.around(id).any(is_own));
        own.map(|id| self.cycles_in(id, target, true)).sum()
    }

    /// The cycles of all runs of the loop `id`, with or without its vector code, where all hits the cache.
    pub fn cycles_in(&self, id: usize, target: &Target, has_vectors: bool) -> f32 {
        let (schedule, shape) = (&self.schedule, &self.schedule.cfg.loops[id]);
        let Some(price) = self.prices.get(&shape.header).filter(|_| has_lanes(schedule, id)) else {
            let own: usize =
                shape.own_blocks.iter().map(|&block| 1 + schedule.function[block].instructions.len()).sum();
            let inner = shape.children.iter().map(|&inner| self.cycles_in(inner, target, has_vectors));
            return weight(schedule, id) * own as f32 / target.pipeline().core.width as f32 + inner.sum::<f32>();
        };
        let gain = price.outcome.as_ref().ok().filter(|_| has_vectors).map_or(1.0, |plan| plan.gain);
        weight(schedule, id) * price.scalar / gain
    }
}

/// How often the loop `id` goes round in all.
fn weight(schedule: &Schedule, id: usize) -> f32 {
    schedule.around(id).chain([id]).map(|each| schedule.role(each).trips).product()
}

/// Whether the loop `id` is to be planned: it is innermost or has been given the lanes, and none around it has.
pub(super) fn has_lanes(schedule: &Schedule, id: usize) -> bool {
    (schedule.role(id).takes_lanes || schedule.cfg.loops[id].children.is_empty()) && !is_within_lanes(schedule, id)
}

fn is_within_lanes(schedule: &Schedule, id: usize) -> bool {
    schedule.around(id).any(|outer| schedule.role(outer).takes_lanes)
}

pub(super) fn lanes_loops(schedule: &Schedule) -> impl Iterator<Item = usize> {
    (0..schedule.cfg.loops.len()).filter(|&id| has_lanes(schedule, id))
}
