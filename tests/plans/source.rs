//! What attributes, flags and metadata permit, forbid and ask for. Each case is also run against the scalar loop.

use rstest::rstest;
use vplan_core::ir::{Op, Type};
use vplan_core::vectorize::Tail;
use vplan_testing::{Setup, Subject, lift};

use crate::harness::agrees;
use crate::template::{Loop, named, written};

/// Plans `source` with nothing forced, after giving its function `attributes` and its loop `properties`.
fn planned(mut source: Loop, cpu: &str, attributes: &str, properties: &[&str]) -> Subject {
    let properties: String = properties.iter().map(|property| format!(", !{{!\"llvm.loop.{property}}}")).collect();
    source.text = (source.text.replace("i64 %y) {", &format!("i64 %y) {attributes} {{")))
        .replace("label %loop, label %exit", "label %loop, label %exit, !llvm.loop !0")
        + &format!("!0 = distinct !{{!0{properties}}}\n");
    let mut setup = Setup::forced(cpu);
    setup.options.force = false;
    let subject = Subject::new(lift(&source.text, &setup.target).unwrap(), &setup).unwrap();
    agrees(&source, &subject).unwrap();
    subject
}

/// The main stage, or the code of the reason to decline.
fn verdict(subject: &Subject) -> String {
    match &subject.reports[0].outcome {
        Ok(vectorized) => vectorized.stages[0].to_string(),
        Err(declined) => declined.reason.code().into(),
    }
}

const ENABLE: &str = "vectorize.enable\", i1 1";

#[rstest]
#[case::streaming(r#""aarch64_pstate_sm_enabled""#, "attribute")]
#[case::streaming_or_not(r#""aarch64_pstate_sm_compatible""#, "attribute")]
#[case::streaming_within(r#""aarch64_pstate_sm_body""#, "attribute")]
#[case::unknown_word("newfangled", "attribute")]
#[case::unknown_string(r#""newfangled"="1""#, "attribute")]
#[case::no_floats("noimplicitfloat", "disabled")]
#[case::small("optsize", "size")]
#[case::smallest("minsize", "size")]
#[case::known(r#"nounwind sspstrong "frame-pointer"="all" "branch-target-enforcement""#, "VF=4")]
fn attributes_decide(#[case] attributes: &str, #[case] expected: &str) {
    let verdict = verdict(&planned(named("add"), "neoverse-n1", attributes, &[]));
    assert!(verdict.starts_with(expected), "{verdict}");
}

#[rstest]
#[case::unknown_property("add", "haswell", &["newfangled\""], "attribute")]
#[case::later_transform("add", "haswell", &[ENABLE, "vectorize.followup_all\""], "attribute")]
#[case::odd_width("add", "haswell", &["vectorize.width\", i32 12"], "VF=8,")]
#[case::huge_width("add", "haswell", &["vectorize.width\", i32 4096", "interleave.count\", i32 1"], "VF=256,")]
#[case::past_a_dependence("distance_three", "haswell", &["vectorize.width\", i32 16"], "VF=2,")]
#[case::huge_count("add", "haswell", &["vectorize.width\", i32 4", "interleave.count\", i32 99"], "VF=4, UF=16")]
#[case::unrolled("add", "haswell", &["unroll.count\", i32 3"], "VF=8, UF=3")]
#[case::fixed_on_sve("add", "neoverse-v1", &["vectorize.width\", i32 4"], "VF=4,")]
#[case::scalable("add", "neoverse-v1", &["vectorize.width\", i32 4", "vectorize.scalable.enable\", i1 1"], "VF=vscale x 4,")]
#[case::only_scalable("add", "rv64gcv", &["vectorize.width\", i32 8"], "VF=vscale x 4,")]
fn a_hint_is_a_bound(#[case] name: &str, #[case] cpu: &str, #[case] properties: &[&str], #[case] expected: &str) {
    let verdict = verdict(&planned(named(name), cpu, "", properties));
    assert!(verdict.starts_with(expected), "{verdict}");
}

#[test]
fn small_code_that_is_asked_for_has_one_vector_loop() {
    let subject = planned(named("add"), "haswell", "optsize", &[ENABLE]);
    assert_eq!(subject.plans().flat_map(|plan| &plan.stages).map(|stage| stage.uf).collect::<Vec<_>>(), [1]);
}

#[rstest]
#[case(&[], false)]
#[case(&[ENABLE], true)]
#[case(&["vectorize.width\", i32 8"], true)]
fn asking_for_vectors_permits_reordering_a_sum(#[case] properties: &[&str], #[case] is_reordered: bool) {
    let sum =
        written("sum\n%s = phi float 3.0, %t\n%v = sitofp i8 a[%i] to float\n%t = fadd float %s, %v\nret float %t");
    let subject = planned(sum, "haswell", "", properties);
    assert_eq!(subject.vector.values.iter().any(|row| matches!(row.op, Op::Reduce(_))), is_reordered);
}

#[rstest]
#[case("", true)]
#[case("strictfp", false)]
fn strict_floats_keep_a_division_in_integers(
    #[case] attributes: &str,
    #[case] uses_floats: bool,
    #[values("haswell", "neoverse-n1")] cpu: &str,
    #[values("i32", "i16")] ty: &str,
) {
    let body = format!("divide\n%d = or {ty} b[%i], 1\n%v = udiv {ty} a[%i], %d\nstore {ty} %v, c[%i]");
    let subject = planned(written(body.leak()), cpu, attributes, &[ENABLE]);
    assert!(subject.main_stage().is_some());
    assert_eq!(subject.lowered.function.values.iter().any(|row| row.ty.is_float()), uses_floats);
}

#[rstest]
#[case("", "VF=")]
#[case(r#""target-features"="+neon,+mte""#, "read-past-exit")]
#[case("sanitize_memtag", "read-past-exit")]
fn tagged_memory_is_not_read_past_an_exit(#[case] attributes: &str, #[case] expected: &str) {
    let verdict = verdict(&planned(named("find"), "neoverse-n1", attributes, &[ENABLE]));
    assert!(verdict.starts_with(expected), "{verdict}");
}

#[rstest]
#[case("afn", "flushes-subnormals")]
#[case("reassoc", "flushes-subnormals")]
#[case("fast", "VF=4")]
fn only_fast_math_lets_armv7_flush(
    #[case] flags: &str,
    #[case] expected: &str,
    #[values("%v = fadd FLAGS float a[%i], 1.0", "%v = phi float 0.0, %t\n%t = fadd reassoc FLAGS float %v, 1.0")] line: &str,
) {
    let body = format!("floats\n{}\nstore float %v, c[%i]", line.replace("FLAGS", flags));
    let verdict = verdict(&planned(written(body.leak()), "cortex-a9", "", &[ENABLE]));
    assert!(verdict.starts_with(expected), "{verdict}");
}

#[rstest]
fn risc_v_lanes_are_aligned(#[values(1, 4)] align: u32, #[values("%i", "%spread", "%picked")] index: &str) {
    let body = format!(
        "unaligned\n%spread = mul i64 %i, 11\n%picked = zext i8 b[%i] to i64\n\
         %from = getelementptr i32, ptr %a, i64 {index}\n%v = load i32, ptr %from, align {align}\nstore i32 %v, c[%i]"
    );
    assert_eq!(planned(written(body.leak()), "rv64gcv", "", &[ENABLE]).main_stage().is_some(), align == 4);
}

#[rstest]
#[case("nontemporal", "attribute")]
#[case("newfangled", "attribute")]
#[case("noundef", "VF=")]
fn unknown_metadata_declines_the_loop(#[case] name: &str, #[case] expected: &str) {
    let body = format!(
        "noted\n%from = getelementptr i32, ptr %a, i64 %i\n%v = load i32, ptr %from, !{name} !{{}}\nstore i32 %v, c[%i]"
    );
    let verdict = verdict(&planned(written(body.leak()), "haswell", "", &[]));
    assert!(verdict.starts_with(expected), "{verdict}");
}

/// The two addresses are the same in every run, which nothing tells the planner.
#[rstest]
#[case::by_type("!tbaa !{!2, !2, i64 0}", "!tbaa !{!3, !3, i64 0}")]
#[case::by_scope("!alias.scope !{!5}", "!noalias !{!5}")]
fn what_is_converted_in_place_is_converted_once(#[case] read: &str, #[case] written_tag: &str) {
    let body = format!(
        "in_place\n%none = icmp slt i64 %n, 1\n%zero = zext i1 %none to i64\n%from = getelementptr i32, ptr %p, i64 %i\n\
         %to = getelementptr i32, ptr %from, i64 %zero\n%old = load i32, ptr %from, {read}\n\
         %new = sitofp i32 %old to float\nstore float %new, ptr %to, {written_tag}"
    );
    let mut source = written(body.leak());
    source.text += "!1 = !{!\"root\"}\n!2 = !{!\"int\", !1, i64 0}\n!3 = !{!\"float\", !1, i64 0}\n\
        !4 = distinct !{!4}\n!5 = distinct !{!5, !4}\n";
    let subject = planned(source, "znver3", "", &[]);
    let plan = subject.plans().next().unwrap();
    assert!(plan.guards.is_empty() && plan.stages.iter().all(|stage| stage.tail != Tail::Overlap), "{:?}", plan.stages);
    assert!(subject.vector.values.iter().any(|row| row.ty.is_vector() && row.ty.lane() == Type::F32));
}
