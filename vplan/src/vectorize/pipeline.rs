//! Takes a loop through its phases: first those that serve every stage, then those that make one.

use super::observer::Observer;
use super::{Snapshot, passes};
use crate::ir::{Block, Function, Lanes, Op, Origin, Value};
use crate::lanes::dependence::Relations;
use crate::lanes::{
    Abilities, Blocked, Context, Declined, Outcome, Proven, Proving, Reason, Rounds, Scope, Stage, Tail, schedule,
};
use crate::plan::dump::Dump;
use crate::plan::verify::Phase;
use crate::transform::stage::*;
use crate::transform::{prove, recognize};

/// Choices that hold for all stages.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Whether a load may pass the end of its object, within a page that the scalar code reads.
    pub read_past_exit: bool,
    /// Whether the source has a loop around this one.
    pub is_inner: bool,
    /// How many of the optional passes may run.
    pub optional_passes: usize,
    /// The names of those that may not.
    pub without: Vec<&'static str>,
    /// Whether to verify the plan after each pass, and panic where it is broken.
    pub verify: bool,
}

/// A loop that can be vectorized, with a plan that is good for any vectorization factor.
pub struct Prepared<'a> {
    pub(super) function: &'a Function,
    pub(super) abilities: &'a dyn Abilities,
    pub(super) inputs: Vec<Value>,
    /// Has the frame and the ways out.
    pub(super) whole: Proven,
    /// The same with only what a stage needs.
    pub(super) template: Proven,
    /// The plan of one iteration at a time, if rounds need it to reach their end.
    pub(super) scalar: Option<Proven>,
    /// The header and the trips of each inner loop that was written out.
    pub(super) written_out: Vec<(Block, u32)>,
    /// See [`LoopHints::invocations`](crate::ir::LoopHints::invocations).
    pub(super) invocations: Option<u32>,
    settings: Settings,
    optional_turns: usize,
    effective: Vec<&'static str>,
}

/// The finished plan of one stage.
pub struct StagePlan {
    /// Its factors and tail.
    pub stage: Stage,
    /// Whether some of its work is done a lane at a time.
    pub replicates: bool,
    /// The optional passes that have had an effect on it.
    pub optimized_by: Vec<&'static str>,
    pub(super) loop_plan: Proven,
}

impl<'a> Prepared<'a> {
    /// Analyses the loop at place `id` of the scope's graph. `relations` is what the nest around it knows.
    pub fn new(
        (scope, id): (&Scope<'a>, usize),
        abilities: &'a dyn Abilities,
        relations: Option<&dyn Relations>,
        mut settings: Settings,
        snapshots: Option<&mut Vec<Snapshot>>,
    ) -> Result<Self, Declined> {
        let function = scope.function;
        let hints = &function[scope.cfg.loops[id].header].hints;
        // Optional passes move accesses past each other, and do not know that a call may be one.
        let calls = |&value: &Value| matches!(&function[value].op, Op::Call(callee) if callee.effects.must_run());
        let has_atomics = || scope.cfg.blocks(id).iter().any(|&block| function[block].instructions.iter().any(calls));
        if hints.invocations.is_some() && has_atomics() {
            settings.optional_passes = 0;
        }
        let context = Context {
            abilities,
            relations,
            unordered_classes: &function.unordered_classes,
            read_past_exit: settings.read_past_exit && !function.rules.exact_reads,
            may_be_long_row: settings.is_inner
                && !hints.saves_size
                && hints.expected_trips.is_none_or(|trips| trips >= 256),
            parallel: hints.parallel,
            is_shader: hints.invocations.is_some(),
            asks_for_vectors: hints.asks_for_vectors(),
        };
        let (phase, effective) = (Phase::Recognize, Vec::new());
        let mut observer =
            Observer { function, settings: &settings, snapshots, stage: None, phase, optional_turns: 0, effective };
        let prepare = || {
            let (mut loop_plan, inputs) = recognize::build(scope, id)?;
            observer.after("build", &loop_plan);
            observer.run_all(passes::SCALAR, &mut loop_plan, &context)?;
            let (scalar, written_out) = (loop_plan.clone().into_scalar(), loop_plan.known.written_out.clone());
            observer.run_all(passes::LANES, &mut loop_plan, &context)?;
            let whole = prove_safe(loop_plan.into_proving(), &context, &mut observer)?;
            let scalar = (whole.known.rounds == Rounds::Exact).then(|| scalar_stage(scalar)).transpose()?;
            let Observer { optional_turns, effective, .. } = observer;
            let (template, settings) = (stripped(whole.clone()), settings.clone());
            Ok(Self {
                function,
                abilities,
                inputs,
                whole,
                template,
                scalar,
                written_out,
                invocations: hints.invocations,
                settings,
                optional_turns,
                effective,
            })
        };
        prepare().map_err(|blocked| decline(function, blocked))
    }

    /// Makes the plan of `stage`. The main stage is the one that runs most iterations.
    pub fn stage(
        &self,
        stage: Stage,
        is_main: bool,
        snapshots: Option<&mut Vec<Snapshot>>,
    ) -> Result<StagePlan, Declined> {
        self.admits(stage)?;
        let Self { function, ref settings, optional_turns, .. } = *self;
        let (phase, effective) = (Phase::Prove, self.effective.clone());
        let mut observer =
            Observer { function, settings, snapshots, stage: Some(stage), phase, optional_turns, effective };
        let mut loop_plan = self.template.clone();
        let replicates =
            self.shape(&mut loop_plan, stage, is_main, &mut observer).map_err(|blocked| decline(function, blocked))?;
        Ok(StagePlan { stage, replicates, optimized_by: observer.effective, loop_plan })
    }

    fn shape(&self, loop_plan: &mut Proven, stage: Stage, is_main: bool, observer: &mut Observer) -> Outcome<bool> {
        observer.phase = Phase::Tail;
        let mut control = fold_tail(loop_plan, stage)?;
        observer.after("fold-tail", loop_plan);
        let search = |loop_plan: &mut Proven| is_main.then(|| search_backwards(loop_plan, stage, control)).flatten();
        control.search = observer.optional("search-backwards", loop_plan, search).flatten();
        loop_plan.plan.frame.kept.extend(control.recipes().chain([loop_plan.index]));
        self.widen(loop_plan, stage, observer)?;
        let buffers = observer.optional("buffer-stores", loop_plan, |loop_plan| {
            (is_main && stage.tail == Tail::Epilogue).then(|| fill_buffers(loop_plan, self.abilities, stage.uf))
        });
        let buffers = buffers.flatten().unwrap_or_default();
        close_loop(loop_plan, stage, control, is_main);
        loop_plan.plan.frame.kept = buffers.iter().flat_map(|buffer| buffer.phis()).collect();
        observer.phase = Phase::Closed;
        observer.after("close-loop", loop_plan);
        unroll(loop_plan, stage.uf);
        empty_buffers(loop_plan, &buffers);
        loop_plan.plan.frame.kept.clear();
        observer.after("unroll", loop_plan);
        let searches = control.search.is_some() || self.has_early_exit();
        observer.optional("join-exit-tests", loop_plan, |loop_plan| {
            (searches && stage.uf > 1).then(|| join_exit_tests(loop_plan, self.abilities))
        });
        observer.optional("short-steps", loop_plan, test_short_steps);
        let is_whole = matches!(stage.tail, Tail::Epilogue | Tail::Overlap);
        observer.optional("idle-lanes", loop_plan, |loop_plan| {
            is_whole.then(|| spare_idle_lanes(loop_plan, self.abilities))
        });
        let replicates = replicate(loop_plan);
        observer.after("replicate", loop_plan);
        resolve_finals(loop_plan);
        observer.phase = Phase::Final;
        observer.after("finals", loop_plan);
        observer.optional("sink", loop_plan, |loop_plan| searches.then(|| sink_to_exits(loop_plan)));
        observer.after("final", loop_plan);
        Ok(replicates)
    }

    fn widen(&self, loop_plan: &mut Proven, stage: Stage, observer: &mut Observer) -> Outcome {
        widen(loop_plan, self.abilities, stage)?;
        observer.phase = Phase::Widened;
        observer.after("widen", loop_plan);
        observer.optional("transpose", loop_plan, transpose);
        observer.optional("pair-loads", loop_plan, pair_loads);
        observer.optional("pack-fields", loop_plan, pack_fields);
        observer.optional("pack-bits", loop_plan, pack_bits);
        observer.optional("reorder-lanes", loop_plan, |loop_plan| reorder_lanes(loop_plan, self.abilities));
        observer.optional("sums-of-sums", loop_plan, unscan_sums_of_sums);
        lower_horner(loop_plan, stage)?;
        observer.after("horner", loop_plan);
        refuse_flushing(loop_plan, self.abilities)?;
        observer.after("subnormals", loop_plan);
        bundle_accesses(loop_plan);
        observer.after("bundle-accesses", loop_plan);
        Ok(())
    }

    /// The iterations whose accesses `stage` may reorder. Parts run one after another, unless exit tests join them.
    pub(super) fn window(&self, stage: Stage) -> Lanes {
        if self.has_early_exit() { stage.vf.times(stage.uf) } else { stage.vf }
    }

    /// Whether the dependences of the loop allow `stage`.
    pub fn admits(&self, stage: Stage) -> Result<(), Declined> {
        let is_clamped = stage.tail == Tail::Evl && self.window(stage) == stage.vf;
        match self.whole.known.order.safe_distance {
            Some((distance, origin)) if u64::from(self.window(stage).min) > distance && !is_clamped => {
                Err(decline(self.function, Blocked { reason: Reason::Dependence(distance), origin }))
            }
            _ => Ok(()),
        }
    }
}

impl StagePlan {
    /// The plan as people read it.
    pub fn dump(&self, function: &Function) -> Dump {
        Dump::of(&self.loop_plan.plan, &function.sources, self.stage.to_string())
    }
}

fn prove_safe(mut loop_plan: Proving, context: &Context, observer: &mut Observer) -> Outcome<Proven> {
    observer.phase = Phase::Prove;
    observer.run_all(passes::ACCESSES, &mut loop_plan, context)?;
    // Groups change no recipe until the plan is widened.
    observer.effective.extend((!loop_plan.known.groups.is_empty()).then_some("interleave-groups"));
    let mut ordered = prove::check_dependences(loop_plan, context)?;
    observer.after("dependences", &ordered);
    observer.run_all(passes::ARITHMETIC, &mut ordered, context)?;
    prove::seal(ordered).inspect(|proven| observer.after("bounds", proven))
}

fn decline(function: &Function, Blocked { reason, origin }: Blocked) -> Declined {
    Declined { reason, blocker: (origin != Origin::NONE).then(|| function[origin].clone()) }
}

/// The plan without what only its frame needs.
fn stripped(mut loop_plan: Proven) -> Proven {
    loop_plan.plan.frame = Default::default();
    [loop_plan.resume, loop_plan.finish].into_iter().for_each(|region| loop_plan.plan[region].recipes.clear());
    loop_plan.plan.remove_dead();
    loop_plan
}

fn scalar_stage(loop_plan: Proven) -> Outcome<Proven> {
    let (mut loop_plan, stage) = (stripped(loop_plan), Stage::SCALAR);
    schedule(&mut loop_plan)?;
    let control = fold_tail(&mut loop_plan, stage)?;
    close_loop(&mut loop_plan, stage, control, false);
    replicate(&mut loop_plan);
    resolve_finals(&mut loop_plan);
    Ok(loop_plan)
}
