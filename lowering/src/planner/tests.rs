//! One loop gets different plans on different cores, for reasons that stand in their tables.

use rstest::rstest;
use vplan_core::builder::{Builder, Permission, Type, build};
use vplan_core::vectorize::Tail;

use super::*;

fn plan(cpu: &str, body: impl FnOnce(&Builder)) -> LoopReport {
    let mut function = build("f", body).unwrap().function;
    vectorize(&mut function, &Target::named(cpu).unwrap(), &Options::default()).remove(0)
}

/// The lanes, the unroll factor and the tail of each stage.
fn stages(report: &LoopReport) -> Vec<(u16, u32, Tail)> {
    let stages = report.outcome.iter().flat_map(|vectorized| &vectorized.stages);
    stages.map(|stage| (stage.vf.min, stage.uf, stage.tail)).collect()
}

fn sum_of_floats(b: &Builder) {
    let (values, n) = (b.pointer("values", Type::F32), b.parameter("n", Type::I64));
    let sum = b.variable("sum", 0f32);
    b.allow(Permission::Reassociate, || b.for_range(0, n, |i| sum.set(sum.get() + values.get(i))));
    b.return_value(sum.get());
}

fn scramble(b: &Builder, trips: Option<i64>) {
    let values = b.pointer("values", Type::I32);
    let n = trips.map_or_else(|| b.parameter("n", Type::I64), |trips| b.constant(trips));
    b.for_range(0, n, |i| values.set(i, (1..5).fold(values.get(i), |value, shift| value ^ (value << shift))));
}

fn lagged(b: &Builder, lag: i64) {
    let (values, n) = (b.pointer("values", Type::I32), b.parameter("n", Type::I64));
    b.for_range(lag, n, |i| values.set(i, values.get(i - lag) + 1));
}

/// It takes latency times units sums to keep the adders busy.
#[rstest]
#[case::three_cycles_on_one_port("haswell", 4)]
#[case::four_cycles_on_two_ports("skylake", 8)]
fn a_sum_is_unrolled_to_hide_the_adders_latency(#[case] cpu: &str, #[case] uf: u32) {
    assert_eq!(stages(&plan(cpu, sum_of_floats))[0], (8, uf, Tail::Epilogue));
}

/// The two have the same instructions, but a masked store takes 18 cycles on Zen.
#[rstest]
#[case("skylake", true)]
#[case("znver3", false)]
fn the_tail_is_masked_only_where_masked_stores_are_fast(#[case] cpu: &str, #[case] is_masked: bool) {
    let stages = stages(&plan(cpu, |b| scramble(b, None)));
    assert_eq!((stages[0].0, stages.iter().any(|stage| stage.2 == Tail::Mask)), (8, is_masked), "{stages:?}");
}

/// A search asks after each vector whether a lane matched, and the A8 waits 20 cycles for the answer.
#[test]
fn a_search_costs_more_where_moves_from_neon_are_slow() {
    let search = |b: &Builder| {
        let values = b.slice("values", Type::I32);
        b.for_range(0, values.len(), |i| b.if_then(values.get(i).eq(7), || b.return_value(i)));
        b.return_value(values.len());
    };
    let [slow, fast] = ["cortex-a8", "cortex-a9"].map(|cpu| plan(cpu, search).candidates[1].cycles_per_element);
    assert!(slow > fast + 16.0 / 4.0, "{slow} and {fast}");
}

#[rstest]
#[case::loads_straddle_two_stores(5, false)]
#[case::loads_match_one_store(8, true)]
fn failed_store_forwarding_keeps_a_loop_scalar(#[case] lag: i64, #[case] is_vectorized: bool) {
    let report = plan("haswell", |b| lagged(b, lag));
    assert_eq!(report.outcome.is_ok(), is_vectorized);
    assert_eq!(report.candidates[1].bottleneck == "failed store forwarding", !is_vectorized);
}

#[rstest]
#[case::one_masked_vector(13, &[(16, 1, Tail::Mask)])]
#[case::one_whole_vector(8, &[(8, 1, Tail::Epilogue)])]
fn a_known_trip_count_needs_no_epilogue(#[case] trips: i64, #[case] expected: &[(u16, u32, Tail)]) {
    assert_eq!(stages(&plan("skylake-avx512", |b| scramble(b, Some(trips)))), expected);
}

/// A function whose loop has a store with no value, which no pass expects.
fn plan_broken_loop(verify: bool) -> LoopReport {
    let mut function = build("f", |b| scramble(b, None)).unwrap().function;
    let stores = function.values.iter_mut().filter(|row| matches!(row.op, vplan_core::ir::Op::Store(_)));
    stores.for_each(|store| store.operands.truncate(1));
    vectorize(&mut function, &Target::named("haswell").unwrap(), &Options { verify, ..Options::default() }).remove(0)
}

#[test]
fn an_internal_fault_leaves_its_loop_scalar() {
    let reason = plan_broken_loop(false).outcome.unwrap_err().reason;
    assert!(reason.code() == "internal" && reason.to_string().contains("out of bounds"), "{reason}");
}

#[test]
#[should_panic = "after build"]
fn an_internal_fault_fails_a_test() {
    plan_broken_loop(Options::default().verify || !cfg!(debug_assertions));
}
