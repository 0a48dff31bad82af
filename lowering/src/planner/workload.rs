//! The trip counts that a loop is tuned for, and the time that a series of stages takes on them.

use crate::tuning::TUNING;
use vplan_core::ir::LoopHints;
use vplan_core::vectorize::{Prepared, Tail};
use vplan_costmodel::Target;

/// What one stage costs.
#[derive(Clone, Copy, Debug)]
pub(super) struct StageCost {
    /// The scalar iterations in one of its own.
    pub lanes: u32,
    pub tail: Tail,
    /// The cycles of an iteration.
    pub iteration: f32,
    /// The cycles before and after its loop.
    pub overhead: f32,
}

/// How a loop is expected to be used.
#[derive(Clone)]
pub(super) struct Workload {
    /// The trip count, if it is known or hinted.
    trips: Option<u32>,
    /// A number that it is known to be a multiple of.
    multiple_of: u32,
    /// The cycles of the bounds, checks and guards.
    frame: f32,
    /// The cycles of a scalar iteration.
    pub scalar: f32,
    /// The cycles lost on average where a short loop ends, which its predictor cannot foresee unless it always does
    /// the same.
    uncertain_exit: f32,
}

impl Workload {
    pub fn new(prepared: &Prepared, hints: &LoopHints, scalar: f32, target: &Target) -> Self {
        let constant = prepared.constant_count().and_then(|count| u32::try_from(count).ok());
        Self {
            trips: constant.or(hints.expected_trips).map(|trips| trips.max(1)),
            multiple_of: constant.or(hints.invocations).unwrap_or(1).max(1),
            frame: prepared.frame_size() as f32 / target.pipeline().core.width as f32,
            scalar,
            uncertain_exit: if constant.is_some() { 0.0 } else { target.pipeline().core.mispredict / 4.0 },
        }
    }

    /// The longest run.
    pub fn most_trips(&self) -> u32 {
        self.trips.unwrap_or(TUNING.usual_trips[TUNING.usual_trips.len() - 1])
    }

    /// Whether vectors of `lanes` are certain to leave nothing over.
    pub fn is_multiple_of(&self, lanes: u32) -> bool {
        self.multiple_of.is_multiple_of(lanes)
    }

    /// The mean cost of a scalar iteration where `stages` run in turn, and the scalar loop does the rest.
    pub fn cycles_per_element(&self, stages: &[StageCost]) -> f32 {
        self.cycles_per_element_of(
            if self.trips.is_some() { self.trips.as_slice() } else { &TUNING.usual_trips },
            stages,
        )
    }

    /// The same for `runs` of so many iterations each.
    pub fn cycles_per_element_of(&self, runs: &[u32], stages: &[StageCost]) -> f32 {
        let cycles: f32 = runs.iter().map(|&trips| self.frame + self.run(trips, stages)).sum();
        cycles / runs.iter().sum::<u32>() as f32
    }

    fn run(&self, trips: u32, stages: &[StageCost]) -> f32 {
        let looping = |iterations: u32, each: f32| {
            iterations as f32 * each + if iterations > 1 { self.uncertain_exit } else { 0.0 }
        };
        let (mut left, mut cycles) = (trips, 0.0);
        for stage in stages {
            let iterations = match stage.tail {
                Tail::Overlap if trips < stage.lanes => 0,
                Tail::Overlap | Tail::Mask | Tail::Evl => left.div_ceil(stage.lanes),
                Tail::Epilogue => left / stage.lanes,
            };
            if iterations > 0 {
                cycles += stage.overhead + looping(iterations, stage.iteration);
                left = left.saturating_sub(iterations.saturating_mul(stage.lanes));
            }
        }
        cycles + looping(left, self.scalar)
    }
}
