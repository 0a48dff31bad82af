//! What became of each loop, as data.

use std::fmt;

use itertools::Itertools;
use vplan_core::{analysis, ir, vectorize};
use vplan_lowering::planner::{self, LoopReport};

use crate::remedy::Caller;
use crate::{Location, Options, Plan, Price, Schedule, Tail, Target};

/// What became of one loop, and why. It prints as one line.
#[derive(Clone, Debug)]
pub struct Remark {
    function: String,
    target: Target,
    source: Source,
    stages: Vec<Stage>,
    declined: Option<Declined>,
    guards: Vec<Guard>,
    rivals: Vec<Rival>,
    schedules: Vec<Schedule>,
    candidates: Vec<Candidate>,
    passes: Vec<Plan>,
    plans: Vec<Plan>,
    price: Option<Price>,
}

impl Remark {
    pub(crate) fn of(
        (function, is_builder): (&str, bool),
        target: Target,
        report: LoopReport,
        options: &Options,
    ) -> Self {
        let overrules = options.planner.vf.or(options.planner.uf).is_some() || options.planner.tail.is_some();
        let caller = Caller { is_builder, overrules };
        let mut remark = Self {
            function: function.to_owned(),
            target,
            source: Source::of(report.source),
            stages: Vec::new(),
            declined: None,
            guards: Vec::new(),
            rivals: report.rivals.into_iter().map(|rival| Rival::of(rival, caller)).collect(),
            schedules: report.schedules.into_iter().map(Schedule).collect(),
            candidates: Vec::new(),
            passes: report.snapshots.into_iter().map(|snapshot| Plan::of(snapshot.pass, snapshot.dump)).collect(),
            plans: Vec::new(),
            price: None,
        };
        match report.outcome {
            Ok(vectorized) => {
                remark.price = options.planner.snapshots.then(|| Price::of(&vectorized, target)).flatten();
                let guard = |is_before_nest| move |kind| Guard { kind, is_before_nest };
                remark.guards.extend(vectorized.nest_guards.into_iter().map(guard(true)));
                remark.guards.extend(vectorized.guards.into_iter().map(guard(false)));
                remark.stages = vectorized.stages.into_iter().map(Stage).collect();
                remark.plans = vectorized.plans.into_iter().map(|dump| Plan::of("final", dump)).collect();
            }
            Err(declined) => remark.declined = Some(Declined::of(declined, caller)),
        }
        remark.candidates = report.candidates.into_iter().map(Candidate::of).collect();
        // A candidate may be priced without the epilogues that the winner then gets.
        let matching = remark.candidates.iter_mut().filter(|each| each.stages.first() == remark.stages.first());
        if let Some(chosen) = matching.min_by_key(|each| each.stages != remark.stages) {
            chosen.is_chosen = true;
        }
        remark
    }

    /// For a shader, whose author can follow none of the advice.
    #[cfg(feature = "shader")]
    pub(crate) fn without_remedy(mut self) -> Self {
        self.declined.iter_mut().for_each(|declined| declined.remedy = None);
        self
    }

    /// The name of the function that holds the loop.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The CPU that it was planned for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Where the loop came from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The main vector loop, then its vector epilogues. There are none if the loop stays scalar.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// Why the loop stays scalar, if it does.
    pub fn declined(&self) -> Option<&Declined> {
        self.declined.as_ref()
    }

    /// The tests that stand in front of its vector code. Where one fails, the scalar code runs as it was written.
    pub fn guards(&self) -> &[Guard] {
        &self.guards
    }

    /// The other loops of its nest that were tried in its place.
    pub fn rivals(&self) -> &[Rival] {
        &self.rivals
    }

    /// The ways to run its nest that were priced, the source's order first. There are none if no other is worth trying.
    pub fn schedules(&self) -> &[Schedule] {
        &self.schedules
    }

    /// The ways to run it that were priced, scalar code first. There are none if it cannot be vectorized.
    pub fn candidates(&self) -> &[Candidate] {
        &self.candidates
    }

    /// With [`Options::explain`], the plan after each pass.
    pub fn passes(&self) -> &[Plan] {
        &self.passes
    }

    /// With [`Options::explain`], the final plan of each stage.
    pub fn plans(&self) -> &[Plan] {
        &self.plans
    }

    /// With [`Options::explain`], what an iteration of the main vector loop costs.
    pub fn price(&self) -> Option<&Price> {
        self.price.as_ref()
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a loop in `{}` ", self.function)?;
        match &self.declined {
            Some(declined) => write!(out, "stays scalar: {declined}"),
            None => write!(out, "is vectorized: {}", self.stages.iter().format(", then ")),
        }
    }
}

/// How the user knows a loop or a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    name: Option<String>,
    location: Option<Location>,
    tag: Option<u64>,
}

impl Source {
    fn of(ir::Source { name, location, tag }: ir::Source) -> Self {
        Self { name, location: location.as_ref().map(Location::of), tag }
    }

    /// The name of a variable or parameter, or of a value or block in LLVM IR.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The line of Rust that built it, or the one that debug information gives.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// The [tag](crate::Builder::tagged) that it was built under.
    pub fn tag(&self) -> Option<u64> {
        self.tag
    }
}

/// Why a loop stays scalar. It prints as a sentence, whose wording may change.
#[derive(Clone, Debug)]
pub struct Declined {
    reason: vectorize::Reason,
    remedy: Option<&'static str>,
    blocker: Option<Source>,
}

impl Declined {
    fn of(declined: vectorize::Declined, caller: Caller) -> Self {
        Self {
            remedy: caller.remedy(&declined.reason),
            reason: declined.reason,
            blocker: declined.blocker.filter(|source| *source != ir::Source::default()).map(Source::of),
        }
    }

    /// A stable name for the kind of cause, such as `float-order`.
    pub fn code(&self) -> &str {
        self.reason.code()
    }

    /// The value that stands in the way, if one does.
    pub fn blocker(&self) -> Option<&Source> {
        self.blocker.as_ref()
    }

    /// What to change, if anything would help.
    pub fn remedy(&self) -> Option<&str> {
        self.remedy
    }
}

impl fmt::Display for Declined {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.reason.fmt(out)
    }
}

/// One kind of test in front of vector code. It prints as its name, such as `no overlap`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    kind: analysis::Guard,
    is_before_nest: bool,
}

impl Guard {
    /// Whether it runs once for a whole nest, and not each time that the loop is entered.
    pub fn is_before_nest(&self) -> bool {
        self.is_before_nest
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.kind.name())
    }
}

/// A loop of the same nest that does not take the lanes. It prints as a sentence that says why.
#[derive(Clone, Debug)]
pub struct Rival {
    source: Source,
    outcome: Result<f32, Declined>,
}

impl Rival {
    fn of(rival: planner::Rival, caller: Caller) -> Self {
        Self {
            source: Source::of(rival.source),
            outcome: rival.outcome.map_err(|declined| Declined::of(declined, caller)),
        }
    }

    /// Where it came from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Why it cannot take them. If it can, it has lost on price.
    pub fn declined(&self) -> Option<&Declined> {
        self.outcome.as_ref().err()
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.outcome {
            Ok(gain) => write!(out, "it should be {gain:.1} times as fast as scalar code, which is not enough to win"),
            Err(declined) => declined.fmt(out),
        }
    }
}

/// One vector loop. The stages of a plan run in turn, each on what the last has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage(vectorize::Stage);

impl Stage {
    /// The lanes in a vector, to be multiplied by vscale if it [is scalable](Stage::is_scalable).
    pub fn vf(&self) -> u32 {
        self.0.vf.min.into()
    }

    /// Whether its vectors are as long as the hardware makes them.
    pub fn is_scalable(&self) -> bool {
        self.0.vf.scalable
    }

    /// The vectors in one iteration.
    pub fn uf(&self) -> u32 {
        self.0.uf
    }

    /// How it ends.
    pub fn tail(&self) -> Tail {
        Tail::of(self.0.tail)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "VF={} UF={} tail={}", self.0.vf, self.uf(), self.tail())
    }
}

/// One way to run a loop, with its price. It prints as its stages.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    stages: Vec<Stage>,
    cycles_per_element: f32,
    bottleneck: String,
    is_chosen: bool,
}

impl Candidate {
    fn of(candidate: planner::Candidate) -> Self {
        Self {
            is_chosen: false,
            stages: candidate.stages.into_iter().map(Stage).collect(),
            cycles_per_element: candidate.cycles_per_element,
            bottleneck: candidate.bottleneck.to_string(),
        }
    }

    /// Its vector loops; scalar code has none.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// The cycles that the model expects for each scalar iteration, set-up and tail included.
    pub fn cycles_per_element(&self) -> f32 {
        self.cycles_per_element
    }

    /// What limits its main loop.
    pub fn bottleneck(&self) -> &str {
        &self.bottleneck
    }

    /// Whether it won.
    pub fn is_chosen(&self) -> bool {
        self.is_chosen
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.stages.is_empty() { out.pad("scalar") } else { out.pad(&self.stages.iter().join(", then ")) }
    }
}
