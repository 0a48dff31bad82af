//! The ways to run a nest, as data.

use std::fmt;

use itertools::Itertools;
use vplan_core::ir::Source;
use vplan_core::schedule::Step;
use vplan_lowering::planner::ScheduleReport;

/// One way to run a nest, with its price. It prints as its steps and the loops that take the lanes, in words that may
/// change.
#[derive(Clone, Debug)]
pub struct Schedule(pub(crate) ScheduleReport);

impl Schedule {
    /// How many times as fast as scalar code the model expects it to be, with the caches taken into account.
    pub fn gain(&self) -> f32 {
        self.0.gain
    }

    /// Whether it won.
    pub fn is_chosen(&self) -> bool {
        self.0.is_chosen
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let lanes = match &self.0.lanes[..] {
            [] => "no lanes".into(),
            loops => format!("lanes on {}", loops.iter().map(name).format(" and ")),
        };
        out.pad(&self.0.steps.iter().map(|(step, source)| describe(*step, &name(source))).chain([lanes]).join(", "))
    }
}

fn describe(step: Step, name: &str) -> String {
    match step {
        Step::Distribute => format!("distribute {name}"),
        Step::Interchange => format!("interchange {name} with the loop in it"),
        Step::Tile(..) => format!("tile {name}"),
        Step::Jam(factor) => format!("jam {name} by {factor}"),
        Step::Transpose => format!("transpose in {name}"),
        Step::Keep => format!("keep loads in {name}"),
        Step::Reload => format!("load again in {name}"),
        Step::Version(version) => format!("a version of {name} for runs under {}", version.trips),
    }
}

fn name(source: &Source) -> String {
    match (&source.location, &source.name) {
        (Some(location), _) => format!("line {}", location.line),
        (None, Some(name)) => format!("%{name}"),
        (None, None) => "a loop".into(),
    }
}
