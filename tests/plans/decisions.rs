//! What the planner decides for a loop, each time with a run against the scalar loop.

use rstest::rstest;
use vplan_core::ir::cfg::Loop;
use vplan_core::vectorize::Tail;
use vplan_testing::Setup;

use crate::harness::{agrees, check_all, setup};
use crate::template::named;

/// Without `--force`, so that the cost model has its say.
#[rstest]
fn plain_loops_pay_everywhere(
    #[values("x86-64", "haswell", "znver3", "knl", "znver5", "neoverse-n1", "neoverse-v2", "cortex-a9", "rv64gcv")] cpu: &str,
) {
    let mut setup = Setup::forced(cpu);
    setup.options.force = false;
    check_all(["add", "dot_i16"].map(|name| (named(name), setup.clone())), |source, _, subject| {
        agrees(source, subject)
    });
}

#[rstest]
#[case("dot_u8", "neoverse-n1", "udot")]
#[case("dot_i8", "neoverse-n1", "sdot")]
#[case("subtracted_dot", "neoverse-n1", "sdot")]
#[case("two_links_under_two_conditions", "neoverse-n1", "udot")]
#[case("dot_i8_u8", "neoverse-v2", "usdot")]
#[case("dot_u8_i8", "icelake-server", "vpdpbusd")]
#[case("dot_i16", "haswell", "vpmaddwd")]
#[case("sum_of_differences", "haswell", "vpsadbw")]
#[case("compress", "skylake-avx512", "vpcompressd")]
#[case("stores_under_a_mask_and_its_inverse", "skylake-avx512", "knotw")]
#[case("stores_under_a_mask_and_its_inverse", "knl", "knotw")]
#[case("any_above_a_bound", "skylake-avx512", "vpmaxsd")]
#[case("any_float_below_a_bound", "haswell", "vminps")]
#[case("tables_in_registers", "haswell", "vpshufb")]
#[case("tables_in_registers", "x86-64-v2", "vpshufb")]
#[case("tables_in_registers", "icelake-server", "vpermd")]
#[case("extended_members", "haswell", "vpsrad")]
fn the_target_gets_its_instruction(#[case] name: &str, #[case] cpu: &str, #[case] mnemonic: &str) {
    check_all([1, 3].map(|uf| (named(name), setup(cpu, uf, None))), |source, _, subject| {
        let mut forms = subject.lowered.blocks.iter().flatten().map(|selected| &selected.form.mnemonic);
        if !forms.any(|form| form == mnemonic) {
            return Err(format!("there is no {mnemonic} in\n{}", subject.lowered.function).into());
        }
        agrees(source, subject)
    });
}

#[rstest]
#[case::no_reverse("numbered_backwards", "vperm", 0)]
#[case::nothing_crosses_blocks("numbered_pairs", "vperm", 0)]
#[case::a_ring_needs_no_division("key_of_any_length", "vpmuludq", 0)]
#[case::one_exit_test("find_above_a_bound", "vpcmp", 1)]
#[case::splices_share_a_permute("third_order_recurrence", "vperm2", 7)]
fn an_unrolled_loop_does_without(#[case] name: &str, #[case] mnemonic: &str, #[case] most: usize) {
    check_all([(named(name), setup("haswell", 4, Some(Tail::Epilogue)))], |source, _, subject| {
        let lowered = &subject.lowered;
        let is_vector_loop = |shape: &&Loop| lowered.function[shape.header].hints.already_vectorized;
        let main = lowered.cfg.loops.iter().filter(is_vector_loop).map(|shape| &lowered.blocks[shape.header.index()]);
        let body = main.max_by_key(|body| body.len()).ok_or("there is no vector loop")?;
        if body.iter().filter(|selected| selected.form.mnemonic.starts_with(mnemonic)).count() > most {
            return Err(format!("there are more than {most} of {mnemonic} in\n{}", lowered.function).into());
        }
        agrees(source, subject)
    });
}

#[rstest]
fn bitmaps_are_written_from_masks(
    #[values("assign_bits", "set_bits_under_a_condition", "bits_written_at_any_offset")] name: &str,
    #[values("x86-64", "haswell", "knl", "skylake-avx512", "neoverse-n1", "neoverse-v2")] cpu: &str,
) {
    let mut source = named(name);
    source.must_vectorize = true;
    check_all([(source, setup(cpu, 2, None))], |source, _, subject| agrees(source, subject));
}

#[rstest]
#[case("distance_one", "haswell", None, None, "dependence")]
#[case("distance_three", "haswell", Some(8), None, "dependence")]
#[case("bins_whose_old_values_are_summed", "haswell", None, None, "unknown-dependence")]
#[case("add", "haswell", None, Some(Tail::Evl), "impossible")]
#[case("first_minimum", "cortex-a9", None, None, "subnormal")]
fn what_would_be_wrong_is_declined(
    #[case] name: &str,
    #[case] cpu: &str,
    #[case] vf: Option<u32>,
    #[case] tail: Option<Tail>,
    #[case] reason: &str,
) {
    let (mut source, mut setup) = (named(name), setup(cpu, 1, tail));
    (source.must_vectorize, setup.options.vf) = (false, vf);
    check_all([(source, setup)], |source, _, subject| match &subject.reports[0].outcome {
        Err(declined) if declined.reason.code().contains(reason) => agrees(source, subject),
        Err(declined) => Err(format!("is declined as `{}`", declined.reason.code()).into()),
        Ok(_) => Err("is vectorized".into()),
    });
}

/// Every factor is forced, so that a change of prices leaves the snapshots alone.
#[rstest]
#[case("dot_i8", "neoverse-n1", 16, 2, Tail::Epilogue)]
#[case("guarded_division", "skylake-avx512", 16, 1, Tail::Mask)]
#[case("find", "haswell", 32, 2, Tail::Epilogue)]
#[case("reverse_triples", "rv64gcv", 8, 1, Tail::Evl)]
fn the_plan_reads_as_before(
    #[case] name: &str,
    #[case] cpu: &str,
    #[case] vf: u32,
    #[case] uf: u32,
    #[case] tail: Tail,
) {
    let mut setup = setup(cpu, uf, Some(tail));
    (setup.options.vf, setup.options.snapshots) = (Some(vf), true);
    check_all([(named(name), setup)], |source, _, subject| {
        let plan = &subject.plans().next().ok_or("there is no plan")?.plans[0];
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, plan);
        });
        agrees(source, subject)
    });
}
