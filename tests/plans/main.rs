//! Hand-written loops on every kind of target: what the planner decides, and that the code then does what the scalar
//! loop does.

mod decisions;
mod harness;
mod source;
mod template;

use itertools::iproduct;
use rstest::rstest;
use vplan_core::vectorize::Tail;
use vplan_testing::OPTIONAL_PASSES;

use crate::harness::{agrees, agrees_on_every_machine, check_all, setup};
use crate::template::{loops_in, named};

/// Over the four processors, each loop meets each unroll factor.
#[rstest]
#[case::avx2("haswell", 0)]
#[case::avx512("skylake-avx512", 1)]
#[case::neon("neoverse-n1", 2)]
#[case::rvv("rv64gcv", 3)]
fn every_loop_vectorizes_and_agrees(
    #[case] cpu: &str,
    #[case] turn: usize,
    #[values("sums", "searches", "exits", "memory", "lanes", "beyond", "everyday", "near_misses", "regressions")] file: &str,
) {
    let setups = (1..=4).cycle().skip(turn).map(|uf| setup(cpu, uf, None));
    check_all(loops_in(file).zip(setups), |source, _, subject| agrees(source, subject));
}

/// A loop for each kind of recipe.
const KINDS: [&str; 12] = [
    "inductions",
    "minimum",
    "ordered_float_sum",
    "two_links_under_two_conditions",
    "last_index",
    "last_value",
    "third_order_recurrence",
    "reverse_triples",
    "reverse_conditional_store",
    "guarded_division",
    "sum_until",
    "compress",
];

#[rstest]
#[case::avx2_epilogue("haswell", Tail::Epilogue)]
#[case::avx2_mask("haswell", Tail::Mask)]
#[case::avx512_mask("skylake-avx512", Tail::Mask)]
#[case::neon_epilogue("neoverse-n1", Tail::Epilogue)]
#[case::sve_mask("neoverse-v1", Tail::Mask)]
#[case::rvv_mask("rv64gcv", Tail::Mask)]
#[case::rvv_evl("rv64gcv", Tail::Evl)]
fn every_recipe_takes_every_tail_and_unrolling(#[case] cpu: &str, #[case] tail: Tail) {
    let mut cases: Vec<_> =
        iproduct!(KINDS, 1..=4).map(|(name, uf)| (named(name), setup(cpu, uf, Some(tail)))).collect();
    // Few lanes keep the runs short, but a dot product of bytes needs a whole register of them.
    for (_, setup) in cases.iter_mut().filter(|(source, _)| source.name != "two_links_under_two_conditions") {
        setup.options.vf = Some(4);
    }
    check_all(cases, |_, setup, subject| {
        let stage = subject.main_stage().ok_or("there is no vector loop")?;
        if (Some(stage.uf), stage.tail) != (setup.options.uf, tail) {
            return Err(format!("the main loop is {stage:?}").into());
        }
        agrees_on_every_machine(subject)
    });
}

/// No pass may rely on a later one that only optimizes to put things right.
#[rstest]
fn the_pipeline_can_stop_after_any_pass(#[values("haswell", "rv64gcv")] cpu: &str) {
    let names = ["sum_of_differences", "reverse_triples"];
    let cases = iproduct!(names, 0..OPTIONAL_PASSES).map(|(name, passes)| {
        let mut setup = setup(cpu, 2, None);
        (setup.options.vf, setup.options.optional_passes) = (Some(8), passes);
        (named(name), setup)
    });
    check_all(cases, |source, _, subject| agrees(source, subject));
}

#[test]
fn fixed_vectors_are_right_at_every_length_of_scalable_ones() {
    let setups = (1..=2).map(|uf| setup("neoverse-v1", uf, Some(Tail::Epilogue)));
    check_all(setups.map(|setup| (named("compress_beside_a_sum_of_bytes"), setup)), |_, _, subject| {
        agrees_on_every_machine(subject)
    });
}

#[test]
fn updates_in_turn_stop_with_a_masked_tail() {
    let cases = (0..8).map(|passes| {
        let mut setup = setup("knl", 1, Some(Tail::Mask));
        setup.options.optional_passes = passes;
        (named("colliding_updates_under_one_key"), setup)
    });
    check_all(cases, |source, _, subject| agrees(source, subject));
}
