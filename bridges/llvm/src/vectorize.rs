//! Vectorizes the loops of a module.

use std::cell::OnceCell;

use thiserror::Error;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::{Block, Source};
use vplan_core::vectorize::{Declined, Reason};
use vplan_costmodel::{Architecture, Fallback, Target};
use vplan_lowering::planner::{Decision, Insertion, LoopReport, Loops, Options, Planner, contain_faults, plan_loops};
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
    /// Each innermost loop, or a loop around it if that was vectorized, in the order of the file.
    pub loops: Vec<PlannedLoop>,
}

/// One loop, and what became of it.
#[derive(Clone, Debug)]
pub struct PlannedLoop {
    /// The name of the function that holds it.
    pub function: String,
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
            let context = Context { module: self, definition, cfg: &cfg, inlines_math: options.inline_math };
            let target = self.target_for(Some(definition), requested).map(|(target, _)| target);
            let refusal = target
                .as_ref()
                .map_or_else(|error| Some(Reason::Impossible(error.to_string())), |target| refusal(context, target));
            let text_loops = TextLoops {
                context,
                target: target.unwrap_or_else(|_| Target::host()),
                options,
                refusal,
                uses: OutsideUses::find(context),
                lifted: cfg.loops.iter().map(|_| OnceCell::new()).collect(),
            };
            loops.extend(text_loops.vectorize(&mut edits, &mut additions));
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

/// The loops of one function in the text. Each is lifted when the planner first asks for it.
struct TextLoops<'m> {
    context: Context<'m>,
    target: Target,
    options: &'m Options,
    refusal: Option<Reason>,
    uses: OutsideUses<'m>,
    lifted: Vec<OnceCell<Result<LiftedLoop<'m>, Declined>>>,
}

impl<'m> TextLoops<'m> {
    fn vectorize(mut self, edits: &mut Edits, additions: &mut Additions) -> Vec<PlannedLoop> {
        let (mut decisions, mut splices, mut spliced) = (plan_loops(&self), Vec::new(), Vec::new());
        for (place, decision) in decisions.iter_mut().enumerate() {
            match decision.insertion.take().map(|insertion| self.lowered(decision.id, insertion)) {
                Some(Ok(splice)) => _ = (splices.push(splice), spliced.push(place)),
                Some(Err(declined)) => withdraw(decision, &declined),
                None => {}
            }
        }
        while !splices.is_empty()
            && let Err((place, op)) = splice(self.context, &splices, &self.target, edits, additions)
        {
            splices.remove(place);
            let declined = Reason::Unsupported(format!("`{op}`, which LLVM cannot spell")).into();
            withdraw(&mut decisions[spliced.remove(place)], &declined);
        }
        let planned = |report| PlannedLoop {
            function: readable(self.context.definition.signature.name),
            target: self.target,
            report,
        };
        decisions.into_iter().flat_map(|decision| decision.reports).map(planned).collect()
    }

    fn lifted(&self, id: usize) -> Result<&LiftedLoop<'m>, Declined> {
        let lift = || {
            self.refusal.clone().map_or(Ok(()), Err)?;
            contain_faults(self.options, || self.context.lift_loop(id, &self.uses))
        };
        self.lifted[id].get_or_init(lift).as_ref().map_err(Clone::clone)
    }

    fn lowered(
        &mut self,
        id: usize,
        Insertion { code, has_guards, is_copy }: Insertion,
    ) -> Result<Splice<'m>, Declined> {
        let impossible = |unsupported: Unsupported| Reason::Impossible(unsupported.to_string()).into();
        let lowered = contain_faults(self.options, || lower(&code.function, &self.target).map_err(impossible))?;
        let lifted = self.lifted[id].take().expect("a loop that has code has been lifted")?;
        Ok(Splice { lifted, lowered, inputs: code.inputs, has_guards, is_copy })
    }
}

fn withdraw(decision: &mut Decision, declined: &Declined) {
    let planned = decision.reports.iter_mut().filter(|report| report.outcome.is_ok());
    planned.for_each(|report| report.outcome = Err(declined.clone()));
}

impl Loops for TextLoops<'_> {
    /// A function with no vector code comes out as it was.
    const KEEPS_COPIES: bool = false;

    fn cfg(&self) -> &Cfg {
        self.context.cfg
    }

    fn position(&self, id: usize) -> impl Ord {
        self.context.cfg.loops[id].header
    }

    fn source(&self, id: usize) -> Source {
        self.context.loop_source(id)
    }

    fn with_planner<T>(&self, id: usize, work: impl FnOnce(&Planner, usize) -> T) -> Result<T, Declined> {
        let lifted = self.lifted(id)?;
        let planner = Planner::new(&lifted.function, &self.target, self.options);
        let own = planner.scope.cfg.loops.iter().position(|each| each.header == lifted.header);
        Ok(work(&planner, own.ok_or(Reason::ControlFlow("holds another loop"))?))
    }

    fn loop_at(&self, around: usize, header: Block) -> Option<usize> {
        let (&block, _) = self.lifted(around).ok()?.blocks.iter().find(|(_, lifted)| **lifted == header)?;
        self.context.cfg.innermost_loop(block)
    }
}
