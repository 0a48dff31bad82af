//! Vectorizes a loop and runs it against its scalar self.

use fastrand::Rng;
use itertools::Itertools;
use vplan_core::interpret::{EvlPolicy, Settings};
use vplan_core::vectorize::Tail;
use vplan_testing::{Jit, Setup, Subject, lift};

use crate::template::Loop;

pub type Verdict = Result<(), Box<dyn std::error::Error>>;

/// Forces vector code for `cpu`, with this unroll factor and maybe this tail.
pub fn setup(cpu: &str, uf: u32, tail: Option<Tail>) -> Setup {
    let mut setup = Setup::forced(cpu);
    (setup.options.uf, setup.options.tail) = (Some(uf), tail);
    setup
}

/// Vectorizes each loop as its setup says, lets `judge` look at it, and fails with all that went wrong.
pub fn check_all(cases: impl IntoIterator<Item = (Loop, Setup)>, judge: impl Fn(&Loop, &Setup, &Subject) -> Verdict) {
    let check = |source: &Loop, setup: &Setup| {
        let subject = Subject::new(lift(&source.text, &setup.target)?, setup)?;
        match subject.reports.iter().find_map(|report| report.outcome.as_ref().err()) {
            Some(declined) if source.must_vectorize => Err(format!("stays scalar: {}", declined.reason).into()),
            _ => judge(source, setup, &subject),
        }
    };
    let describe =
        |(source, setup): (Loop, Setup)| Some(format!("{} {setup}: {}", source.name, check(&source, &setup).err()?));
    let problems = cases.into_iter().filter_map(describe).join("\n");
    assert!(problems.is_empty(), "{problems}");
}

/// Runs the loop at every boundary trip count, with the machine's choices made at random.
pub fn agrees(source: &Loop, subject: &Subject) -> Verdict {
    let settings = subject.random_settings(&mut Rng::with_seed(source.text.len() as u64));
    let counts = [subject.boundary_counts(settings.vscale), source.extra_counts.clone()].concat();
    run(subject, counts.into_iter().map(|count| (count, settings)))
}

/// Runs it at vscale 1, 2 and 4 under every policy for vector lengths, as far as the code can depend on those.
pub fn agrees_on_every_machine(subject: &Subject) -> Verdict {
    let stage = subject.main_stage().ok_or("there is no vector loop")?;
    let (vscales, policies): (&[u32], &[EvlPolicy]) =
        if stage.vf.scalable { (&[1, 2, 4], &EvlPolicy::ALL) } else { (&[1], &[EvlPolicy::Greedy]) };
    let base = subject.random_settings(&mut Rng::with_seed(stage.uf.into()));
    let runs = vscales.iter().enumerate().flat_map(|(turn, &vscale)| {
        // Over the three scales, each boundary meets each policy.
        let runs = subject.boundary_counts(vscale).into_iter().skip(1).zip(policies.iter().cycle().skip(turn));
        runs.map(move |(count, &evl)| (count, Settings { vscale, evl, ..base }))
    });
    run(subject, runs)
}

fn run(subject: &Subject, runs: impl Iterator<Item = (u64, Settings)>) -> Verdict {
    let (mut jit, code, mut random) = (Jit::default(), Jit::compile(subject)?, Rng::with_seed(1));
    let mut vector_ran = false;
    let runs = runs.collect_vec();
    // A search may stop at once on all the data of one round.
    for (turn, &(count, settings)) in runs.iter().cycle().take(4 * runs.len()).enumerate() {
        if turn >= runs.len() && vector_ran == subject.main_stage().is_some() {
            break;
        }
        let Some(reference) = subject.reference(count, &settings, &mut random) else { continue };
        vector_ran |= subject.compare(&reference, &settings)?;
        code.iter().try_for_each(|code| jit.compare(code, &reference))?;
    }
    if vector_ran == subject.main_stage().is_some() { Ok(()) } else { Err("its vector code never ran".into()) }
}
