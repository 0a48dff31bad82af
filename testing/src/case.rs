//! One random loop with random options: everything follows from its seed.

use fastrand::Rng;
use vplan_core::vectorize::Tail;
use vplan_costmodel::{Architecture, Target};
use vplan_lowering::planner::Options;

use crate::subject::module_header;
use crate::{Choices, Failure, Program, Setup};

/// At least as many as the pipeline has of the passes that only optimize.
pub const OPTIONAL_PASSES: usize = 36;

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

    /// The simplest case that it finds for which `fails` still holds.
    pub fn shrink(&self, mut fails: impl FnMut(&Self) -> bool) -> Self {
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
        smallest
    }

    /// The loop as a file that says how it fails.
    pub fn report(&self, failure: &Failure) -> String {
        let cause = failure.to_string().lines().next().unwrap_or_default().to_owned();
        format!(
            "; seed {}: {}\n; {cause}\n{}\n{}",
            self.seed,
            self.setup,
            module_header(&self.setup.target),
            self.program
        )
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
        steps: (random.u32(..3) > 0).then(|| random.u64(..)),
        optional_passes: if random.u32(..4) == 0 { random.usize(..OPTIONAL_PASSES) } else { usize::MAX },
        ..Options::default()
    };
    let is_bounded = target.architecture() == Architecture::X86 && random.u32(..6) == 0;
    let target = if is_bounded { target.with_vector_bits(128 << random.u32(..2)) } else { target };
    Setup { target, options, clean: random.u32(..3) == 0 }
}
