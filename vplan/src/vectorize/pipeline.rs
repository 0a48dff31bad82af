//! The passes, in order: first those that serve every stage, then those that make one.

use super::build::build;
use super::{Blocked, Context, Declined, LoopPlan, Machine, Outcome, Reason, Scope, Snapshot, Stage, Tail};
use crate::ir::{Function, Lanes, Origin, Value};
use crate::plan::Role;
use crate::plan::dump::Dump;
use crate::plan::verify::verify;
use crate::transform::*;

type Transform = fn(&mut LoopPlan, &Context) -> Outcome;

/// A pass that the vector code needs, or one that only makes it faster.
enum Pass {
    Required(&'static str, Transform),
    Optional(&'static str, Transform),
}

use Pass::{Optional, Required};

/// After these the plan is a complete loop that runs one iteration at a time.
const SCALAR_PASSES: &[Pass] = &[
    Optional("short-loops", write_out_short_loops),
    Required("split-pointers", split_pointer_choices),
    Required("simplify", simplify_body),
    Required("promote-cells", promote_cells),
    Required("inclusive-ranges", straighten_inclusive_ranges),
    Required("rings", unwind_rings),
    Required("inductions", find_inductions),
    Required("best-so-far", remember_best),
    Required("unit-strides", assume_unit_strides),
    Required("count-exits", count_exits),
    Required("inner-loops", mask_inner_loops),
    Required("state", assign_state),
];

const LANE_PASSES: &[Pass] = &[
    Optional("bitmaps", find_bitmaps),
    Optional("idioms", find_idioms),
    Required("carried-values", resolve_phis),
    Required("addresses", analyse_addresses),
    Optional("derive-inductions", derive_inductions),
    Optional("unmask-loads", unmask_loads),
    Optional("interleave-groups", form_groups),
    Required("speculate", speculate),
    Required("dependences", check_dependences),
    Optional("narrow", narrow),
    Optional("narrow-sums", narrow_sums),
    Optional("bundle", bundle_sums),
    Optional("skip-to-exit", skip_to_exit),
    Required("bounds", seal),
];

const STAGE_PASSES: [&str; 6] = ["fold-tail", "widen", "close-loop", "unroll", "replicate", "final"];

/// The names of the passes, in order.
pub fn passes() -> impl Iterator<Item = &'static str> {
    let shared = SCALAR_PASSES.iter().chain(LANE_PASSES).map(|(Required(name, _) | Optional(name, _))| *name);
    ["build"].into_iter().chain(shared).chain(STAGE_PASSES)
}

fn simplify_body(loop_plan: &mut LoopPlan, _: &Context) -> Outcome {
    loop_plan.simplify();
    Ok(())
}

/// Choices that hold for all stages.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether a load may pass the end of its object, within a page that the scalar code reads.
    pub read_past_exit: bool,
    /// How many of the passes that only optimize may run.
    pub optional_passes: usize,
    /// Whether to verify the plan after each pass, and panic where it is broken.
    pub verify: bool,
}

/// Verifies and records the plan after each pass, as far as that is asked for.
struct Observer<'a> {
    function: &'a Function,
    snapshots: Option<&'a mut Vec<Snapshot>>,
    stage: Option<Stage>,
    verifies: bool,
}

impl Observer<'_> {
    fn after(&mut self, pass: &'static str, loop_plan: &LoopPlan) {
        let dump = || {
            Dump::of(
                &loop_plan.plan,
                &self.function.sources,
                self.stage.map_or("any VF".into(), |stage| stage.to_string()),
            )
        };
        if let Some(Err(error)) = self.verifies.then(|| verify(&loop_plan.plan)) {
            panic!("after {pass}: {error}\n{}", dump());
        }
        self.snapshots.iter_mut().for_each(|snapshots| snapshots.push(Snapshot { pass, dump: dump() }));
    }
}

/// A loop that can be vectorized, with a plan that is good for any vectorization factor.
pub struct Prepared<'a> {
    pub(super) function: &'a Function,
    pub(super) machine: &'a dyn Machine,
    pub(super) inputs: Vec<Value>,
    /// Has the bounds, the checks and the ways out.
    pub(super) frame: LoopPlan,
    /// The same with only what a stage needs.
    pub(super) template: LoopPlan,
    /// The plan of one iteration at a time, if rounds need it to reach their end.
    pub(super) scalar: Option<LoopPlan>,
    verifies: bool,
}

/// The finished plan of one stage.
pub struct StagePlan {
    /// Its factors and tail.
    pub stage: Stage,
    /// Whether some of its work is done a lane at a time.
    pub replicates: bool,
    pub(super) loop_plan: LoopPlan,
}

impl<'a> Prepared<'a> {
    /// Analyses the loop at place `id` of the scope's graph.
    pub fn new(
        scope: &Scope<'a>,
        id: usize,
        machine: &'a dyn Machine,
        settings: Settings,
        snapshots: Option<&mut Vec<Snapshot>>,
    ) -> Result<Self, Declined> {
        let function = scope.function;
        let hints = &function[scope.cfg.loops[id].header].hints;
        let context = Context {
            machine,
            unordered_classes: &function.unordered_classes,
            read_past_exit: settings.read_past_exit && !function.rules.exact_reads,
            parallel: hints.parallel,
            asks_for_vectors: hints.asks_for_vectors(),
        };
        let (mut observer, mut optional) =
            (Observer { function, snapshots, stage: None, verifies: settings.verify }, 0..settings.optional_passes);
        let (mut frame, inputs) = build(scope, id).map_err(|blocked| decline(function, blocked))?;
        observer.after("build", &frame);
        let mut run = |passes: &[Pass], frame: &mut LoopPlan| {
            for pass in passes.iter().filter(|pass| matches!(pass, Required(..)) || optional.next().is_some()) {
                let (Required(name, transform) | Optional(name, transform)) = pass;
                transform(frame, &context).map_err(|blocked| decline(function, blocked))?;
                observer.after(name, frame);
            }
            Ok::<(), Declined>(())
        };
        run(SCALAR_PASSES, &mut frame)?;
        let scalar = frame.clone();
        run(LANE_PASSES, &mut frame)?;
        let scalar = frame
            .exact_rounds
            .then(|| scalar_stage(scalar))
            .transpose()
            .map_err(|blocked| decline(function, blocked))?;
        Ok(Self {
            function,
            machine,
            inputs,
            template: stripped(frame.clone()),
            frame,
            scalar,
            verifies: settings.verify,
        })
    }

    /// Makes the plan of `stage`. The main stage is the one that runs most iterations.
    pub fn stage(
        &self,
        stage: Stage,
        is_main: bool,
        snapshots: Option<&mut Vec<Snapshot>>,
    ) -> Result<StagePlan, Declined> {
        let mut observer = Observer { function: self.function, snapshots, stage: Some(stage), verifies: self.verifies };
        let mut loop_plan = self.template.clone();
        self.admits(stage)?;
        let shaped = self.shape(&mut loop_plan, stage, is_main, &mut observer);
        Ok(StagePlan { stage, replicates: shaped.map_err(|blocked| decline(self.function, blocked))?, loop_plan })
    }

    fn shape(&self, loop_plan: &mut LoopPlan, stage: Stage, is_main: bool, observer: &mut Observer) -> Outcome<bool> {
        let [after_tail, after_widen, after_close, after_unroll, after_replicate, last] = STAGE_PASSES;
        let mut control = fold_tail(loop_plan, stage)?;
        control.search = is_main.then(|| search_backwards(loop_plan, stage, control)).flatten();
        observer.after(after_tail, loop_plan);
        let pins = control.recipes().chain([loop_plan.index]);
        loop_plan.plan.pins.extend(pins.map(|id| (Role::Kept, id)));
        widen(loop_plan, self.machine, stage)?;
        reorder_lanes(loop_plan, self.machine);
        unscan_sums_of_sums(loop_plan);
        lower_horner(loop_plan, stage)?;
        refuse_flushing(loop_plan, self.machine)?;
        bundle_accesses(loop_plan);
        observer.after(after_widen, loop_plan);
        close_loop(loop_plan, stage, control, is_main);
        loop_plan.plan.pins.clear();
        observer.after(after_close, loop_plan);
        unroll(loop_plan, stage.uf);
        let searches = control.search.is_some() || self.has_early_exit();
        if searches && stage.uf > 1 {
            join_exit_tests(loop_plan, self.machine);
        }
        observer.after(after_unroll, loop_plan);
        let replicates = replicate(loop_plan);
        observer.after(after_replicate, loop_plan);
        resolve_finals(loop_plan);
        if searches {
            sink_to_exits(loop_plan);
        }
        observer.after(last, loop_plan);
        Ok(replicates)
    }

    /// The iterations whose accesses `stage` may reorder. Parts run one after another, unless exit tests join them.
    pub(super) fn window(&self, stage: Stage) -> Lanes {
        if self.has_early_exit() { stage.vf.times(stage.uf) } else { stage.vf }
    }

    /// Whether the dependences of the loop allow `stage`.
    pub fn admits(&self, stage: Stage) -> Result<(), Declined> {
        let is_clamped = stage.tail == Tail::Evl && self.window(stage) == stage.vf;
        match self.frame.safe_distance {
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

fn decline(function: &Function, Blocked { reason, origin }: Blocked) -> Declined {
    Declined { reason, blocker: (origin != Origin::NONE).then(|| function[origin].clone()) }
}

/// The plan without what only its frame needs.
fn stripped(mut loop_plan: LoopPlan) -> LoopPlan {
    loop_plan.plan.pins.clear();
    [loop_plan.resume, loop_plan.finish].into_iter().for_each(|region| loop_plan.plan[region].recipes.clear());
    loop_plan.remove_dead();
    loop_plan
}

fn scalar_stage(loop_plan: LoopPlan) -> Outcome<LoopPlan> {
    let (mut loop_plan, stage) = (stripped(loop_plan), Stage::SCALAR);
    schedule(&mut loop_plan)?;
    let control = fold_tail(&mut loop_plan, stage)?;
    close_loop(&mut loop_plan, stage, control, false);
    replicate(&mut loop_plan);
    resolve_finals(&mut loop_plan);
    Ok(loop_plan)
}
