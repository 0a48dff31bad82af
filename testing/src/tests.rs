//! Seeded runs of the random loops, and checks that the comparison and the shrinker work.

use fastrand::Rng;
use itertools::Itertools;
use rstest::rstest;
use vplan_core::ir::{AccessKind, BinaryOp, Flags, Instruction, Op};
use vplan_core::vectorize::Tail;
use vplan_costmodel::Target;

use crate::*;

fn run(tester: &mut Tester, seeds: std::ops::Range<u64>, targets: &[Target]) {
    let mut failures = seeds.flat_map(|seed| tester.check(&Case::new(seed, targets))).collect_vec();
    failures.extend(tester.finish());
    assert!(failures.is_empty(), "{}", failures.iter().map(|(case, failure)| case.report(failure)).format("\n"));
}

#[rstest]
fn random_loops_agree_with_their_scalar_selves(
    #[values("haswell,skylake-avx512", "x86-64,knl,znver5", "neoverse-n1,neoverse-v1,cortex-a9", "rv64gcv")] cpus: &str,
) {
    let targets = cpus.split(',').map(|cpu| Target::named(cpu).unwrap()).collect_vec();
    let (mut tester, first) = (Tester::new(Some(Jit::default()), None), 1000 * cpus.len() as u64);
    run(&mut tester, first..first + 50, &targets);
    assert!(tester.coverage.count("totals", "loops whose vector code ran") >= 15, "{}", tester.coverage);
}

#[rstest]
#[ignore = "needs clang, the cross compilers and QEMU"]
fn random_loops_agree_when_compiled(#[values("avx2", "neon", "sve256", "armv7", "rvv512")] name: &str) {
    let machine = Machine::named(name).unwrap();
    let (mut tester, first) = (Tester::new(None, Some(machine)), 100 * machine.cpu.len() as u64);
    run(&mut tester, first..first + 14, &[Target::named(machine.cpu).unwrap()]);
    assert!(tester.coverage.count("totals", "loops compiled in batches") >= 3, "{}", tester.coverage);
}

const CLAMPED_SUM: &str = "
define i32 @kernel(i64 %n, ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %sum = phi i32 [ 5, %entry ], [ %total, %latch ]
  %from = getelementptr i32, ptr %a, i64 %i
  %x = load i32, ptr %from, align 4
  %total = add i32 %sum, %x
  %large = icmp sgt i32 %x, 1
  br i1 %large, label %clamp, label %latch
clamp:
  %to = getelementptr i32, ptr %b, i64 %i
  store i32 1, ptr %to, align 4
  br label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %total
}";

/// Each case damages the vector code as a faulty transform would.
#[rstest]
#[case::load_without_its_mask(|row: &mut Instruction| if matches!(row.op, Op::Load(_)) { row.mask = None }, "not within an object")]
#[case::store_without_its_mask(|row: &mut Instruction| if matches!(row.op, Op::Store(_)) { row.mask = None }, "object")]
#[case::promise_on_a_reordered_sum(|row: &mut Instruction| if row.ty.is_vector() { row.flags |= Flags::NO_SIGNED_WRAP }, "None")]
#[case::wrong_final_reduction(|row: &mut Instruction| if let Op::Reduce(op) = &mut row.op { *op = BinaryOp::Or }, "it returns")]
#[case::read_into_the_next_page(
    |row: &mut Instruction| if let (Op::Load(access), Some(_)) = (&mut row.op, row.mask.take_if(|_| row.ty.is_int())) {
        access.kind = AccessKind::PastExit;
    },
    "not within an object"
)]
fn a_planted_fault_is_found(#[case] damage: fn(&mut Instruction), #[case] expected: &str) {
    let mut setup = Setup::forced("haswell");
    (setup.options.vf, setup.options.uf, setup.options.tail) = (Some(8), Some(1), Some(Tail::Mask));
    let mut subject = Subject::new(lift(CLAMPED_SUM, &setup.target).unwrap(), &setup).unwrap();
    let first_failure = |subject: &Subject| {
        let mut random = Rng::with_seed(0);
        (1..40).find_map(|count| {
            let settings = subject.random_settings(&mut random);
            subject.compare(&subject.reference(count, &settings, &mut random)?, &settings).err()
        })
    };
    assert_eq!(first_failure(&subject), None);
    subject.vector.values.iter_mut().for_each(damage);
    let failure = first_failure(&subject).expect("the fault goes unnoticed");
    assert!(failure.cause.contains(expected), "{failure}");
}

#[test]
fn shrinking_keeps_only_what_matters() {
    let divides = |case: &Case| case.program.definition.contains("sdiv");
    let lines = |case: &Case| case.program.definition.lines().count();
    let targets = [Target::named("haswell").unwrap()];
    let large = (0..).map(|seed| Case::new(seed, &targets)).find(|case| divides(case) && lines(case) > 120).unwrap();
    let small = large.shrink(divides);
    assert!(divides(&small) && lines(&small) < 45, "{}", small.program);
    small.program.function(&targets[0]).unwrap();
}
