//! Puts cases through every stage, and keeps count.

use std::panic::{self, AssertUnwindSafe};

use fastrand::Rng;

use crate::{Case, Coverage, Entry, Failure, Jit, Machine, Subject};

/// How many inputs a vectorized loop runs on.
const INPUTS: usize = 4;

/// How many loops are compiled into one program.
const BATCH: usize = 50;

/// The ways to run code besides the interpreter, and what has been reached so far.
#[derive(Default)]
pub struct Tester {
    /// Runs the code of the targets that this processor can stand in for.
    pub jit: Option<Jit>,
    /// Runs compiled batches of the loops that were vectorized.
    pub machine: Option<Machine>,
    /// The counts.
    pub coverage: Coverage,
    waiting: Vec<Entry>,
}

impl Tester {
    /// A tester that has seen no case.
    pub fn new(jit: Option<Jit>, machine: Option<Machine>) -> Self {
        Self { jit, machine, ..Self::default() }
    }

    /// Checks `case`, and gives the failures that have come to light: its own, or those of a batch that it filled.
    pub fn check(&mut self, case: &Case) -> Vec<(Case, Failure)> {
        let buildable = self.machine.is_some_and(|machine| machine.can_build(&case.program));
        match self.check_in_process(case, INPUTS) {
            Ok(entry) if buildable && entry.subject.main_stage().is_some() => self.waiting.push(entry),
            Ok(_) => {}
            Err(failure) => return vec![(case.clone(), failure)],
        }
        if self.waiting.len() < BATCH { Vec::new() } else { self.finish() }
    }

    /// Runs the batch that is not full yet.
    pub fn finish(&mut self) -> Vec<(Case, Failure)> {
        let entries = std::mem::take(&mut self.waiting);
        let Some(machine) = self.machine.filter(|_| !entries.is_empty()) else { return Vec::new() };
        entries.iter().for_each(|_| self.coverage.add("totals", ["loops compiled in batches"]));
        let verdicts = machine.run(&entries);
        entries.into_iter().zip(verdicts).filter_map(|(entry, verdict)| Some((entry.case, verdict.err()?))).collect()
    }

    /// A simpler case that fails at the same stage, and its failure.
    pub fn shrink(&mut self, case: &Case, mut failure: Failure) -> (Case, Failure) {
        let counted = std::mem::take(&mut self.coverage);
        let in_batch = self.machine.filter(|_| matches!(failure.stage, "build" | "compiled code"));
        let smallest = case.shrink(|case| {
            let verdict = self.check_in_process(case, 4 * INPUTS);
            let verdict = verdict.and_then(|entry| in_batch.map_or(Ok(()), |machine| machine.run(&[entry]).remove(0)));
            verdict.err().filter(|found| found.stage == failure.stage).map(|found| failure = found).is_some()
        });
        self.coverage = counted;
        (smallest, failure)
    }

    /// A panic is a failure like any other.
    fn check_in_process(&mut self, case: &Case, inputs: usize) -> Result<Entry, Failure> {
        panic::catch_unwind(AssertUnwindSafe(|| self.compare(case, inputs))).unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            Err(Failure { stage: "panic", cause: message.unwrap_or_default().into() })
        })
    }

    fn compare(&mut self, case: &Case, inputs: usize) -> Result<Entry, Failure> {
        let subject = Subject::new(case.program.function(&case.setup.target)?, &case.setup)?;
        self.coverage.add_subject(&case.program, &subject);
        let code = if self.jit.is_some() { Jit::compile(&subject)? } else { None };
        let (mut random, mut references, mut vector_ran) = (Rng::with_seed(case.seed), Vec::new(), false);
        let mut check_failed = false;
        for _ in 0..if subject.main_stage().is_some() { inputs } else { inputs / INPUTS } {
            let mut settings = subject.random_settings(&mut random);
            settings.vscale = self.machine.map_or(settings.vscale, |machine| machine.vscale);
            let counts = subject.boundary_counts(settings.vscale);
            let count = match random.u32(..40) {
                0 => random.u64(250..1200),
                1..20 => counts[random.usize(1..counts.len())],
                _ => random.u64(1..=counts[counts.len() - 1] + 20),
            };
            let Some(reference) = subject.reference(count, &settings, &mut random) else { continue };
            vector_ran |= subject.compare(&reference, &settings)?;
            if let (Some(jit), Some(code)) = (&mut self.jit, &code) {
                jit.compare(code, &reference)?;
            }
            check_failed |= reference.is_stopped();
            references.push(reference);
        }
        let totals = [
            (!references.is_empty(), "loops compared"),
            (vector_ran, "loops whose vector code ran"),
            (vector_ran && check_failed, "loops whose vector code ran and in which a check failed"),
            (vector_ran && code.is_some(), "loops whose vector code ran in the JIT"),
        ];
        self.coverage.add("totals", totals.iter().filter(|(holds, _)| *holds).map(|(_, name)| name));
        Ok(Entry { case: case.clone(), subject, references })
    }
}
