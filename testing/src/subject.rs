//! A function at each stage of the way, to be run against its scalar self.

use std::fmt::{self, Display};

use fastrand::Rng;
use vplan_core::clean::clean;
use vplan_core::interpret::{EvlPolicy, Settings};
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::verify::verify;
use vplan_core::ir::{Facts, Function, Object, Op, Value};
use vplan_core::vectorize::Stage;
use vplan_costmodel::{Architecture, Target};
use vplan_lowering::planner::{self, LoopReport, Options, Vectorized};
use vplan_lowering::{Lowered, lower};

use crate::generate::GLOBAL_PREFIX;
use crate::{Input, Reference};

/// What went wrong, and at which stage.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{stage}: {cause}")]
pub struct Failure {
    /// The code that is at fault, such as `vector code` or `legal code`.
    pub stage: &'static str,
    /// The difference or the error.
    pub cause: String,
}

impl Failure {
    pub(crate) fn at<E: Display>(stage: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self { stage, cause: cause.to_string() }
    }
}

/// How a function is vectorized.
#[derive(Clone, Debug)]
pub struct Setup {
    /// For which processor.
    pub target: Target,
    /// With which options.
    pub options: Options,
    /// Whether it is cleaned before and after, as the builder's functions are.
    pub clean: bool,
}

impl Setup {
    /// Takes the cheapest vector plan for the processor with this name.
    pub fn forced(cpu: &str) -> Self {
        let target = Target::named(cpu).expect("a processor that has a model");
        Self { target, options: Options { force: true, ..Options::default() }, clean: false }
    }
}

/// The options of `vplan opt` that ask for the same, and then what it has no option for.
impl Display for Setup {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Options { vf, uf, tail, force, optional_passes, steps, .. } = self.options;
        let flags = [
            Some(format!("--cpu {}", self.target.name())),
            force.then(|| "--force".into()),
            vf.map(|vf| format!("--vf {vf}")),
            uf.map(|uf| format!("--uf {uf}")),
            tail.map(|tail| format!("--tail {}", tail.name())),
            (optional_passes != usize::MAX).then(|| format!("--optional-passes {optional_passes}")),
            steps.map(|steps| format!("--steps {steps:#x}")),
            self.target.vector_bits().map(|bits| format!("--vector-bits {bits}")),
            self.clean.then(|| "--clean".into()),
        ];
        itertools::Itertools::format(flags.iter().flatten(), " ").fmt(out)
    }
}

/// The lines that make a module one for `target`.
pub(crate) fn module_header(target: &Target) -> String {
    let (triple, layout) = match target.architecture() {
        Architecture::X86 => ("x86_64-unknown-linux-gnu", "e-m:e-i64:64-n8:16:32:64-S128"),
        Architecture::Arm => ("armv7a-unknown-linux-gnueabihf", "e-m:e-p:32:32-i64:64-n32-S64"),
        Architecture::AArch64 => ("aarch64-unknown-linux-gnu", "e-m:e-i64:64-n32:64-S128"),
        Architecture::RiscV => ("riscv64-unknown-linux-gnu", "e-m:e-i64:64-n32:64-S128"),
    };
    format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n")
}

/// Reads the last function of some LLVM IR that names no target.
pub fn lift(text: &str, target: &Target) -> Result<Function, Failure> {
    let function = vplan_llvm::lift_function(&(module_header(target) + text)).map_err(Failure::at("reader"))?;
    verify(&function).map_err(Failure::at("reader"))?;
    Ok(function)
}

/// Puts in place of each global array the parameter that it stands for, which an [`Input`] can then fill.
fn bind_globals(function: &mut Function) {
    for (place, parameter) in function.parameters().to_vec().into_iter().enumerate() {
        let name = function[function[parameter].origin].name.clone();
        let found = function.values.iter().enumerate().find_map(|(row, instruction)| match &instruction.op {
            Op::Symbol(symbol) if name.is_some() && symbol.name.strip_prefix(GLOBAL_PREFIX) == name.as_deref() => {
                Some((Value(row as u32), symbol.size))
            }
            _ => None,
        });
        let Some((global, readable_bytes)) = found else { continue };
        function.facts[place] = Facts { object: Object::Global(global.0), readable_bytes, ..Facts::default() };
        let operands = function.values.iter_mut().flat_map(|instruction| instruction.inputs_mut());
        let passed = function.blocks.iter_mut().flat_map(|block| block.terminator.inputs_mut());
        operands.chain(passed).filter(|input| **input == global).for_each(|input| *input = parameter);
    }
}

/// No instruction may work on a vector that is wider than the source allows.
fn check_widths(lowered: &Lowered, target: &Target) -> Result<(), String> {
    let mut types = lowered.blocks.iter().flatten().map(|selected| lowered.function[selected.operation].ty);
    let too_wide = target.vector_bits().and_then(|most| types.find(|ty| ty.bits() * ty.lanes.count(1) > most));
    too_wide.map_or(Ok(()), |ty| Err(format!("it has a {ty}, which is wider than was asked for")))
}

/// A function before and after vectorizing, and after lowering.
pub struct Subject {
    /// As it was read.
    pub scalar: Function,
    /// With the vector code spliced in.
    pub vector: Function,
    /// The same at the target's widths.
    pub lowered: Lowered,
    /// What became of its loops.
    pub reports: Vec<LoopReport>,
    /// For which processor.
    pub target: Target,
}

impl Subject {
    /// Vectorizes and lowers `scalar`, and verifies each stage.
    pub fn new(mut scalar: Function, setup: &Setup) -> Result<Self, Failure> {
        let mut vector = scalar.clone();
        if setup.clean {
            clean(&mut vector);
            verify(&vector).map_err(Failure::at("clean-up"))?;
        }
        let reports = planner::vectorize(&mut vector, &setup.target, &Options { verify: true, ..setup.options });
        [&mut scalar, &mut vector].into_iter().for_each(bind_globals);
        verify(&vector).map_err(Failure::at("vector code"))?;
        if setup.clean {
            clean(&mut vector);
            verify(&vector).map_err(Failure::at("clean-up"))?;
        }
        let lowered = lower(&vector, &setup.target).map_err(Failure::at("lowering"))?;
        verify(&lowered.function).map_err(Failure::at("legal code"))?;
        check_widths(&lowered, &setup.target).map_err(Failure::at("legal code"))?;
        Ok(Self { scalar, vector, lowered, reports, target: setup.target })
    }

    /// The plans that won.
    pub fn plans(&self) -> impl Iterator<Item = &Vectorized> {
        self.reports.iter().filter_map(|report| report.outcome.as_ref().ok())
    }

    /// The main loop of the first of them.
    pub fn main_stage(&self) -> Option<Stage> {
        self.plans().next().map(|plan| plan.stages[0])
    }

    /// The settings in which the target's own choices are made, and the rest at random.
    pub fn random_settings(&self, random: &mut Rng) -> Settings {
        Settings {
            vscale: if self.target.scalable_width().is_some() { 1 << random.u32(..3) } else { 1 },
            evl: EvlPolicy::ALL[random.usize(..3)],
            fuse: self.target.fuses_multiply_add(),
            seed: random.u64(..),
            ..Settings::default()
        }
    }

    /// The counts at which something changes: around one vector, and around one and two whole iterations.
    pub fn boundary_counts(&self, vscale: u32) -> Vec<u64> {
        let (lanes, parts) = self.main_stage().map_or((4, 1), |stage| (stage.vf.count(vscale), stage.uf));
        let step = lanes * parts;
        let mut counts = vec![0, 1, lanes - 1, lanes, lanes + 1, step, step + 1, 2 * step - 1, 2 * step + lanes + 3];
        counts.sort_unstable();
        counts.dedup();
        counts.into_iter().map(u64::from).collect()
    }

    /// The scalar code's run on random data, if a few tries find data on which it is defined.
    pub fn reference(&self, count: u64, settings: &Settings, random: &mut Rng) -> Option<Reference> {
        let input = (0..4).find_map(|_| Input::random(&self.scalar, count, settings, random))?;
        Some(Reference::new(&self.scalar, input, settings))
    }

    /// Interprets the vector code, and then the legal code. Returns whether an iteration of a vector loop ran.
    pub fn compare(&self, reference: &Reference, settings: &Settings) -> Result<bool, Failure> {
        let Settings { vscale, evl, .. } = settings;
        let explain = |cause| format!("{cause}; arguments {:x?}, vscale {vscale}, {evl:?}", reference.input.bits());
        let outcome = reference.compare(&self.vector, settings).map_err(explain).map_err(Failure::at("vector code"))?;
        let lowered = reference.compare(&self.lowered.function, &Settings { lowered: true, ..*settings });
        lowered.map_err(explain).map_err(Failure::at("legal code"))?;

        let touches_vectors =
            |&value: &Value| self.vector[value].inputs().any(|input| self.vector[input].ty.is_vector());
        let cfg = Cfg::of(&self.vector);
        let mut visited = cfg.order.iter().filter(|block| outcome.visits[block.index()] > 0);
        Ok(visited.any(|&block| {
            // A vector loop that runs once may have become straight code.
            let is_work =
                |value: &&Value| cfg.innermost_loop(block).is_some() || self.vector[**value].op.access().is_some();
            let makes_vectors = |value: &Value| self.vector[*value].ty.is_vector();
            self.vector[block]
                .instructions
                .iter()
                .filter(is_work)
                .any(|value| touches_vectors(value) || makes_vectors(value))
        }))
    }
}
