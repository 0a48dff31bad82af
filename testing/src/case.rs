//! One random loop with random options: everything follows from its seed.

use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;
use vplan_core::vectorize::{PASSES, Tail};
use vplan_costmodel::{Architecture, Target};
use vplan_lowering::planner::Options;

use crate::{Choices, Coverage, Failure, Jit, Program, Setup, Subject, lift};

/// How many inputs each loop runs on.
const INPUTS: usize = 4;

/// A loop, and how it is vectorized.
#[derive(Clone, Debug)]
pub struct Case {
    /// Decides the loop, the options and the inputs.
    pub seed: u64,
    /// The loop.
    pub program: Program,
    /// The target and the options.
    pub setup: Setup,
}

impl Case {
    /// The case with this seed, for one of `targets`.
    pub fn new(seed: u64, targets: &[Target]) -> Self {
        let setup = random_setup(targets, &mut Rng::with_seed(seed));
        let program = Program::generate(&mut Choices::new(seed), setup.target.architecture().pointer_bits());
        Self { seed, program, setup }
    }

    /// Compares every stage with the scalar loop on this many inputs. A panic is a failure too.
    pub fn check_on(&self, inputs: usize, jit: Option<&mut Jit>, coverage: &mut Coverage) -> Result<(), Failure> {
        let compare = AssertUnwindSafe(|| self.compare(inputs, jit, coverage));
        panic::catch_unwind(compare).unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            Err(Failure { stage: "panic", cause: message.unwrap_or_default().into() })
        })
    }

    /// The same on the usual number.
    pub fn check(&self, jit: Option<&mut Jit>, coverage: &mut Coverage) -> Result<(), Failure> {
        self.check_on(INPUTS, jit, coverage)
    }

    fn compare(&self, inputs: usize, mut jit: Option<&mut Jit>, coverage: &mut Coverage) -> Result<(), Failure> {
        let subject = Subject::new(lift(&self.program.to_string(), &self.setup.target)?, &self.setup)?;
        coverage.add_subject(&self.program, &subject);
        let code = if jit.is_some() { Jit::compile(&subject)? } else { None };
        coverage.add("totals", code.as_ref().map(|_| "loops through the JIT"));
        let (mut random, mut vector_ran) = (Rng::with_seed(self.seed), false);
        for _ in 0..if subject.main_stage().is_some() { inputs } else { inputs / INPUTS } {
            let settings = subject.random_settings(&mut random);
            let counts = subject.boundary_counts(settings.vscale);
            let count = match random.bool() {
                true => counts[random.usize(1..counts.len())],
                false => random.u64(1..=counts[counts.len() - 1] + 20),
            };
            let Some(reference) = subject.reference(count, &settings, &mut random) else { continue };
            vector_ran |= subject.compare(&reference, &settings)?;
            if let (Some(jit), Some(code)) = (&mut jit, &code) {
                jit.compare(code, &reference)?;
            }
            coverage.add("totals", ["inputs"]);
        }
        coverage.add("totals", vector_ran.then_some("loops whose vector code ran"));
        Ok(())
    }

    /// A simpler case that fails at the same stage, and its failure.
    pub fn shrink(&self, mut failure: Failure, mut jit: Option<&mut Jit>) -> (Self, Failure) {
        let mut fails = |case: &Self| {
            let found = case.check_on(4 * INPUTS, jit.as_deref_mut(), &mut Coverage::default()).err();
            found.filter(|found| found.stage == failure.stage).map(|found| failure = found).is_some()
        };
        let mut smallest = self.clone();
        Choices::new(self.seed).shrink(|choices| {
            let program = Program::generate(choices, self.setup.target.architecture().pointer_bits());
            let case = Self { program, ..self.clone() };
            let is_new = case.program.definition != smallest.program.definition;
            !is_new || fails(&case).then(|| smallest = case).is_some()
        });
        let simplifications: [fn(&mut Setup); 4] = [
            |setup| setup.clean = false,
            |setup| setup.options.uf = Some(1),
            |setup| setup.options.tail = Some(Tail::Epilogue),
            |setup| setup.options.optional_passes = usize::MAX,
        ];
        for simplify in simplifications {
            let mut case = smallest.clone();
            simplify(&mut case.setup);
            smallest = if fails(&case) { case } else { smallest };
        }
        (smallest, failure)
    }

    /// The loop as a file that says how it fails.
    pub fn report(&self, failure: &Failure) -> String {
        let header = crate::subject::module_header(&self.setup.target);
        let cause = failure.to_string().lines().next().unwrap_or_default().to_owned();
        format!("; seed {}: {}\n; {cause}\n{header}\n{}", self.seed, self.setup, self.program)
    }
}

fn random_setup(targets: &[Target], random: &mut Rng) -> Setup {
    let target = targets[random.usize(..targets.len())];
    let tails: &[Tail] = match target.architecture() {
        Architecture::RiscV => &[Tail::Evl, Tail::Evl, Tail::Evl, Tail::Mask, Tail::Epilogue],
        Architecture::X86 | Architecture::AArch64 => &[Tail::Mask, Tail::Epilogue],
        Architecture::Arm => &[Tail::Epilogue],
    };
    let options = Options {
        vf: random.bool().then(|| 2 << random.u32(..5).min(random.u32(..7))),
        uf: random.bool().then(|| random.u32(1..=4)),
        tail: random.bool().then(|| tails[random.usize(..tails.len())]),
        force: random.u32(..10) > 0,
        optional_passes: if random.u32(..4) == 0 { random.usize(..PASSES.len()) } else { usize::MAX },
        ..Options::default()
    };
    Setup { target, options, clean: random.u32(..3) == 0 }
}
