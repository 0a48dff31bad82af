//! Vector code goes into any control flow, and the rest of the file stays as it is.

use std::process::Command;

use rstest::rstest;
use vplan_core::vectorize::{Reason, Tail};
use vplan_costmodel::Target;
use vplan_llvm::{Module, Output, TargetError, limits};
use vplan_lowering::planner::Options;

use crate::reading::UNUSUAL;

const SHAPES: &str = include_str!("inputs/shapes.ll");

const FILL: &str = "
define void @fill(i64 %n, ptr %a) #9 {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i64, ptr %a, i64 %i
  store i64 %i, ptr %p
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
";

fn forced(text: &str, cpu: &str, options: Options) -> Output {
    let target = Target::named(cpu).unwrap();
    Module::parse(text).unwrap().vectorize(Some(target), &Options { force: true, ..options }).unwrap()
}

fn reasons(output: &Output) -> Vec<(&str, Reason)> {
    let loops = output.loops.iter();
    loops.filter_map(|each| Some((&each.function[..], each.report.outcome.as_ref().err()?.reason.clone()))).collect()
}

/// Reading checks types, phis and dominance.
#[rstest]
fn the_output_is_well_formed_and_is_not_vectorized_again(#[values("haswell", "icelake-server")] cpu: &str) {
    let output = forced(SHAPES, cpu, Options::default());
    assert_eq!((output.loops.len(), reasons(&output)), (9, vec![]));
    let again = forced(&output.text, cpu, Options::default());
    assert!(reasons(&again).iter().all(|(_, reason)| *reason == Reason::AlreadyVectorized));
    assert_eq!(again.text, output.text);
}

#[rstest]
#[ignore = "needs clang-22"]
fn the_output_computes_the_same(
    #[values(None, Some(Tail::Mask))] tail: Option<Tail>,
    #[values("-O0", "-O2")] level: &str,
) {
    let folder = tempfile::tempdir().unwrap();
    let run = |text: &str| {
        let (module, program) = (folder.path().join("shapes.ll"), folder.path().join("shapes"));
        std::fs::write(&module, text).unwrap();
        let mut clang = Command::new("clang-22");
        clang.args([level, "-w", "-fverify-intermediate-code", "-lm", "tests/bridge/inputs/shapes.c", "-o"]);
        assert!(clang.args([&program, &module]).status().unwrap().success());
        String::from_utf8(Command::new(program).output().unwrap().stdout).unwrap()
    };
    let (scalar, vector) = (run(SHAPES), run(&forced(SHAPES, "haswell", Options { tail, ..Options::default() }).text));
    assert_eq!(vector.lines().count(), 7 * 289);
    assert_eq!(scalar.lines().zip(vector.lines()).find(|(scalar, vector)| scalar != vector), None);
}

const KEEP_POSITIVE: &str = "
define i64 @keep(i64 %n, ptr noalias %from, ptr noalias %to) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %count = phi i64 [ 0, %entry ], [ %kept, %latch ]
  %source = getelementptr inbounds ELEMENT, ptr %from, i64 %i
  %x = load ELEMENT, ptr %source
  %positive = icmp sgt ELEMENT %x, 0
  br i1 %positive, label %keep, label %latch
keep:
  %place = getelementptr inbounds ELEMENT, ptr %to, i64 %count
  store ELEMENT %x, ptr %place
  %one_more = add nsw i64 %count, 1
  br label %latch
latch:
  %kept = phi i64 [ %count, %loop ], [ %one_more, %keep ]
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 %kept
}
";

#[rstest]
#[ignore = "needs clang-22"]
fn llvm_compiles_short_compressions(#[values("i8", "i16", "i32")] element: &str, #[values(2, 4, 8, 16)] vf: u32) {
    let options = Options { vf: Some(vf), ..Options::default() };
    let output = forced(&KEEP_POSITIVE.replace("ELEMENT", element), "icelake-server", options);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("keep.ll"), output.text).unwrap();
    let arguments = "--target=x86_64-linux-gnu -O2 -w -S keep.ll -o -".split(' ');
    let compiled = Command::new("clang-22").args(arguments).current_dir(&folder).output().unwrap();
    assert!(String::from_utf8(compiled.stdout).unwrap().contains("vpcompress"), "{}", compiled.status);
}

#[test]
fn other_functions_come_out_byte_for_byte() {
    let output = forced(&format!("{UNUSUAL}{FILL}"), "haswell", Options::default());
    assert!(output.text.starts_with(UNUSUAL) && output.text.contains("store <4 x i64>"));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", SHAPES.replace('\n', "\r\n"));
    let [plain, saved] = [SHAPES, &saved].map(|text| forced(text, "haswell", Options::default()).text);
    assert_eq!(saved.replace(['\u{feff}', '\r'], ""), plain);
}

#[test]
fn a_function_gets_the_attributes_that_its_vectors_need() {
    let group =
        r#"attributes #9 = { nounwind "min-legal-vector-width"="0" "target-cpu"="x86-64" "target-features"="+cx8" }"#;
    let output =
        forced(&format!("{UNUSUAL}{FILL}{group}"), "skylake-avx512", Options { vf: Some(8), ..Options::default() });
    let module = Module::parse(&output.text).unwrap();
    let attribute = |key| module.function_attribute("fill", key).unwrap();
    assert_eq!([attribute("min-legal-vector-width"), attribute("target-cpu")], ["512", "skylake-avx512"]);
    assert!(attribute("target-features").starts_with("+cx8,") && output.text.contains("#10 = { nounwind "));
}

#[rstest]
#[case::instruction("fence seq_cst", Reason::Unsupported("the instruction `fence`, on line 8 of the IR".into()))]
#[case::ty("%x = sext i64 %i to i256", Reason::Unsupported("a value of type `i256`, on line 8 of the IR".into()))]
#[case::short_lived("call void @llvm.lifetime.start.p0(ptr %a)", Reason::Unsupported("a local array or struct, on line 8 of the IR".into()))]
#[case::vectors("store <2 x i8> zeroinitializer, ptr %p", Reason::AlreadyVectorized)]
#[case::size(&"store i8 0, ptr %p\n".repeat(5000), Reason::TooLarge("instructions", limits::LOOP_INSTRUCTIONS))]
fn a_loop_that_cannot_be_lifted_says_why(#[case] body: &str, #[case] reason: Reason) {
    let text = FILL.replace("store i64 %i, ptr %p", body);
    let output = forced(&text, "haswell", Options::default());
    assert_eq!((reasons(&output), &output.text), (vec![("fill", reason)], &text));
}

#[test]
fn a_cpu_of_another_architecture_is_refused() {
    let error =
        Module::parse(SHAPES).unwrap().vectorize(Target::named("neoverse-n1").ok(), &Options::default()).unwrap_err();
    assert_eq!(error, TargetError::OtherArchitecture { cpu: "neoverse-n1", triple: "x86_64-unknown-linux-gnu".into() });
}
