//! Vectorizes the loops of a module.

use thiserror::Error;
use vplan_core::ir::{Block, Function};
use vplan_core::vectorize::{Declined, Reason};
use vplan_costmodel::{Architecture, Fallback, Target};
use vplan_lowering::planner::{LoopReport, Options, Vectorized, contain_faults, plan_loops, plan_outer_loop};
use vplan_lowering::{Unsupported, lower};

use crate::lift::attributes::vector_bits;
use crate::lift::{Context, LiftedLoop, OutsideUses};
use crate::splice::{CPU, Edits, FEATURES, Splice, splice};
use crate::syntax::token::readable;
use crate::syntax::{Definition, Module};
use crate::write::Additions;

/// A module after vectorizing.
#[derive(Clone, Debug)]
pub struct Output {
    /// Its text, in which the functions without a vectorized loop are as they were.
    pub text: String,
    /// Each innermost loop, or the loop around it if that was vectorized, in the order of the file.
    pub loops: Vec<PlannedLoop>,
}

/// One loop, and what became of it.
#[derive(Clone, Debug)]
pub struct PlannedLoop {
    /// The loop as a function of its own, under the name of the one that holds it. Empty if it could not be lifted.
    pub function: Function,
    /// What it was planned for.
    pub target: Target,
    /// The planner's answer.
    pub report: LoopReport,
}

/// Why a module cannot be compiled for a target.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetError {
    /// The CPU that was asked for cannot run code for the module's triple.
    #[error("the CPU `{cpu}` does not run code for `{triple}`, which the file is for")]
    OtherArchitecture {
        /// Its name.
        cpu: &'static str,
        /// The module's.
        triple: String,
    },
    /// There is no model for the triple.
    #[error(transparent)]
    Unknown(#[from] vplan_costmodel::TargetError),
}

impl Module<'_> {
    /// The target for the function called `name`: the one `requested`, else that of its attributes, else the host.
    pub fn target_of(&self, name: &str, requested: Option<Target>) -> Result<(Target, Option<Fallback>), TargetError> {
        self.target_for(self.definition(name), requested)
    }

    fn target_for(
        &self,
        definition: Option<&Definition>,
        requested: Option<Target>,
    ) -> Result<(Target, Option<Fallback>), TargetError> {
        let attributes = definition.map(|definition| self.expand(&definition.signature.attributes)).unwrap_or_default();
        let (cpu, features) = (attributes.get(CPU), attributes.get(FEATURES));
        let (host, triple) = (Target::host(), self.triple.filter(|triple| !triple.is_empty()));
        let suits =
            |target: Target| triple.is_none_or(|triple| Architecture::of_triple(triple) == Some(target.architecture()));
        let (target, fallback) = match requested {
            Some(target) if suits(target) => (target, None),
            Some(target) => {
                let triple = triple.unwrap_or_default().into();
                return Err(TargetError::OtherArchitecture { cpu: target.name(), triple });
            }
            None if cpu.or(features).is_none() && suits(host) => (host, None),
            None => Target::from_llvm(triple.unwrap_or(std::env::consts::ARCH), cpu, features)?,
        };
        Ok((vector_bits(&attributes).map_or(target, |bits| target.with_vector_bits(bits)), fallback))
    }

    /// Puts vector code in front of each loop that the planner accepts.
    ///
    /// # Errors
    /// If `requested` is of another architecture than the module. With none requested, the loops of a module for an
    /// unknown architecture are declined.
    pub fn vectorize(&self, requested: Option<Target>, options: &Options) -> Result<Output, TargetError> {
        if requested.is_some() {
            self.target_for(None, requested)?;
        }
        let (mut edits, mut additions, mut loops) = (Edits::default(), Additions::new(self), Vec::new());
        for definition in self.definitions.iter().filter(|definition| definition.may_loop()) {
            let cfg = definition.cfg();
            let context = Context { module: self, definition, cfg: &cfg };
            let target = self.target_for(Some(definition), requested).map(|(target, _)| target);
            let refusal = target
                .as_ref()
                .map_or_else(|error| Some(Reason::Impossible(error.to_string())), |target| refusal(context, target));
            let planner = Planner {
                context,
                target: target.unwrap_or_else(|_| Target::host()),
                options,
                refusal,
                uses: OutsideUses::find(context),
            };
            loops.extend(planner.run(&mut edits, &mut additions));
        }
        let text = if edits.is_empty() { self.text.into() } else { format!("{}\n{additions}", edits.apply(self.text)) };
        Ok(Output { text, loops })
    }
}

/// Why no loop of a function can be vectorized.
fn refusal(context: Context, target: &Target) -> Option<Reason> {
    let fits = u32::from(target.architecture().pointer_bits()) == context.module.layout.pointer_bits();
    (!fits).then(|| Reason::Impossible(format!("the file's pointers are not as wide as those of {}", target.name())))
}

/// Plans the loops of one function.
struct Planner<'m> {
    context: Context<'m>,
    target: Target,
    options: &'m Options,
    refusal: Option<Reason>,
    uses: OutsideUses<'m>,
}

impl<'m> Planner<'m> {
    fn run(&self, edits: &mut Edits, additions: &mut Additions) -> Vec<PlannedLoop> {
        let loops = &self.context.cfg.loops;
        let mut innermost: Vec<usize> = (0..loops.len()).filter(|&id| loops[id].children.is_empty()).collect();
        innermost.sort_by_key(|&id| loops[id].header);
        let (mut planned, mut splices, mut spliced) = (Vec::new(), Vec::new(), Vec::new());
        for id in innermost {
            let inner = self.plan(id);
            let outer = loops[id].parent.filter(|&outer| loops[outer].children.len() == 1);
            let (outcome, splice) = outer.and_then(|outer| self.plan_outer(outer, &inner.0.report)).unwrap_or(inner);
            spliced.extend(splice.is_some().then_some(planned.len()));
            splices.extend(splice);
            planned.push(outcome);
        }
        while !splices.is_empty()
            && let Err((place, op)) = splice(self.context, &splices, &self.target, edits, additions)
        {
            splices.remove(place);
            planned[spliced.remove(place)].report.outcome =
                Err(Reason::Unsupported(format!("`{op}`, which LLVM cannot spell")).into());
        }
        planned
    }

    fn lift(&self, id: usize) -> Result<LiftedLoop<'m>, Declined> {
        self.refusal.clone().map_or(Ok(()), Err)?;
        contain_faults(self.options, || self.context.lift_loop(id, &self.uses))
    }

    fn plan(&self, id: usize) -> (PlannedLoop, Option<Splice<'m>>) {
        let lifted = match self.lift(id) {
            Ok(lifted) => lifted,
            Err(declined) => return (self.declined(id, declined), None),
        };
        let mut reports = plan_loops(&lifted.function, &self.target, self.options).into_iter();
        let Some(report) = reports.find(|report| report.header == lifted.header) else {
            return (self.declined(id, Reason::ControlFlow("holds another loop").into()), None);
        };
        self.planned(lifted, report)
    }

    /// The plan of the loop `id`, if it beats the `inner` loop's.
    fn plan_outer(&self, id: usize, inner: &LoopReport) -> Option<(PlannedLoop, Option<Splice<'m>>)> {
        let lifted = self.lift(id).ok()?;
        let report = plan_outer_loop(&lifted.function, &self.target, self.options, inner)?;
        Some(self.planned(lifted, report)).filter(|(_, splice)| splice.is_some())
    }

    fn planned(&self, lifted: LiftedLoop<'m>, mut report: LoopReport) -> (PlannedLoop, Option<Splice<'m>>) {
        let function = lifted.function.clone();
        let splice = self.lowered(lifted, &mut report);
        (PlannedLoop { function, target: self.target, report }, splice)
    }

    fn lowered(&self, lifted: LiftedLoop<'m>, report: &mut LoopReport) -> Option<Splice<'m>> {
        let Vectorized { code, has_checks, .. } = report.outcome.as_ref().ok()?;
        let impossible = |unsupported: Unsupported| Reason::Impossible(unsupported.to_string()).into();
        match contain_faults(self.options, || lower(&code.function, &self.target).map_err(impossible)) {
            Ok(lowered) => Some(Splice { lifted, lowered, inputs: code.inputs.clone(), has_checks: *has_checks }),
            Err(declined) => {
                report.outcome = Err(declined);
                None
            }
        }
    }

    fn declined(&self, id: usize, declined: Declined) -> PlannedLoop {
        let name = readable(self.context.definition.signature.name);
        let report = LoopReport {
            header: Block::ENTRY,
            source: self.context.loop_source(id),
            candidates: Vec::new(),
            snapshots: Vec::new(),
            outcome: Err(declined),
        };
        PlannedLoop {
            function: Function::new(name, self.target.architecture().pointer_bits()),
            target: self.target,
            report,
        }
    }
}
