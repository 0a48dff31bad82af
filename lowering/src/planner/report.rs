//! What the planner is asked, and what it answers.

use vplan_core::analysis::Guard;
use vplan_core::ir::{Block, Source};
use vplan_core::plan::dump::Dump;
use vplan_core::schedule::Step;
use vplan_core::vectorize::{Declined, Snapshot, Stage, Tail, VectorCode};

/// Choices that override the cost model, never legality.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The vectorization factor; times vscale on a scalable target.
    pub vf: Option<u32>,
    /// The unroll factor.
    pub uf: Option<u32>,
    /// How the main loop ends.
    pub tail: Option<Tail>,
    /// Take the cheapest vector plan even where scalar code is cheaper.
    pub force: bool,
    /// Whether a load may pass the end of its object, within a page that the scalar code reads.
    pub read_past_exit: bool,
    /// For the LLVM bridge: replace calls of math functions even where the source does not permit it.
    pub inline_math: bool,
    /// Record the plan after each pass, and the final plan of each stage.
    pub snapshots: bool,
    /// How many of the passes that only optimize may run. Tests cut the pipeline off with it.
    pub optional_passes: usize,
    /// Verify the plan after each pass, and let an internal fault panic. Otherwise one leaves its loop scalar.
    pub verify: bool,
    /// For tests: a bit for each step of a schedule in turn, which says whether to take it, whatever it costs.
    pub steps: Option<u64>,
}

impl Options {
    pub(super) fn is_forced(&self) -> bool {
        self.force || self.vf.is_some()
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            inline_math: false,
            vf: None,
            uf: None,
            tail: None,
            force: false,
            read_past_exit: true,
            snapshots: false,
            optional_passes: usize::MAX,
            verify: cfg!(debug_assertions),
            steps: None,
        }
    }
}

/// One way to run a loop, with its price.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    /// The main loop and its epilogues; none for scalar code.
    pub stages: Vec<Stage>,
    /// The cost at the expected trip count, set-up and tail included.
    pub cycles_per_element: f32,
    /// What limits the main loop.
    pub bottleneck: String,
}

/// The plan that won.
#[derive(Clone, Debug)]
pub struct Vectorized {
    /// The main loop, which is never absent, and its epilogues.
    pub stages: Vec<Stage>,
    /// The code, before [`lower`](crate::lower).
    pub code: VectorCode,
    /// The tests in front of the loop, each of which may leave all its iterations to the scalar loop.
    pub guards: Vec<Guard>,
    /// Those in front of the nest around it.
    pub nest_guards: Vec<Guard>,
    /// How many times as fast as scalar code it should be.
    pub gain: f32,
    /// The blocks of the main loop in that code, header first, each with its runs per iteration.
    pub main_loop: Vec<(Block, f32)>,
    /// The final plan of each stage, if snapshots were asked for.
    pub plans: Vec<Dump>,
}

/// What became of a loop.
#[derive(Clone, Debug)]
pub struct LoopReport {
    /// How the user knows the loop.
    pub source: Source,
    /// The candidates that were priced, scalar code first.
    pub candidates: Vec<Candidate>,
    /// The plan after each pass, if asked for.
    pub snapshots: Vec<Snapshot>,
    /// The vector code, or why there is none.
    pub outcome: Result<Vectorized, Declined>,
    /// The other loops of its nest that were tried in its place.
    pub rivals: Vec<Rival>,
    /// The schedules of its nest that were priced.
    pub schedules: Vec<ScheduleReport>,
}

/// One way to run a nest, with its price.
#[derive(Clone, Debug)]
pub struct ScheduleReport {
    /// Its steps, each with the loop that it edits.
    pub steps: Vec<(Step, Source)>,
    /// The loops that take the lanes.
    pub lanes: Vec<Source>,
    /// How many times as fast as scalar code it should be.
    pub gain: f32,
    /// Whether it won.
    pub is_chosen: bool,
}

/// A loop that did not get the lanes.
#[derive(Clone, Debug)]
pub struct Rival {
    /// How the user knows it.
    pub source: Source,
    /// What it would have gained, or why it cannot take them.
    pub outcome: Result<f32, Declined>,
}

impl LoopReport {
    /// The report of a loop that was not even priced.
    pub fn declined(source: Source, declined: Declined) -> Self {
        let (candidates, snapshots, rivals, schedules) = Default::default();
        Self { source, candidates, snapshots, outcome: Err(declined), rivals, schedules }
    }

    pub(super) fn as_rival(&self) -> Rival {
        Rival {
            source: self.source.clone(),
            outcome: self.outcome.as_ref().map(|plan| plan.gain).map_err(Clone::clone),
        }
    }
}
