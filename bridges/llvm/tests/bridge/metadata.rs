//! What attributes and metadata say reaches the lifted function, and no more than they say.

use rstest::rstest;
use vplan_core::ir::{Block, Facts, Function, LoopHints, Object};
use vplan_llvm::{lift_first_loop, lift_function};

const NODES: &str = r#"
!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"Pair", !2, i64 0, !2, i64 4}
!5 = !{!"Other", !2, i64 0}
!6 = !{!"Outer", !3, i64 0, !4, i64 4}
!7 = !{!"int", !{!"another root"}, i64 0}
!10 = distinct !{!10, !"domain"}
!11 = distinct !{!11, !10}
!12 = distinct !{!12, !10}
!13 = !{!11}
!14 = distinct !{}
!20 = !DIFile(filename: "a.c", directory: "/")
!21 = distinct !DISubprogram(name: "f", file: !20, line: 1)
"#;

/// A loop that runs `body`, and whose branch ends in `latch`.
fn with_loop(before: &str, body: &str, latch: &str) -> String {
    format!(
        "define void @f(ptr %p, ptr noalias dereferenceable(64) %q, i64 range(i64 1, 100) %n) {{
         entry:
           {before}
           br label %loop
         loop:
           %i = phi i64 [ 0, %entry ], [ %next, %loop ]
           {body}
           %next = add i64 %i, 1
           %done = icmp eq i64 %next, %n
           br i1 %done, label %exit, label %loop{latch}
         exit:
           ret void
         }}{NODES}"
    )
}

fn lifted_loop(text: &str) -> Function {
    lift_first_loop(text).unwrap()
}

#[rstest]
#[case::unrelated_types("!tbaa !{!2, !2, i64 0}", "!tbaa !{!3, !3, i64 0}", true)]
#[case::characters("!tbaa !{!2, !2, i64 0}", "!tbaa !{!1, !1, i64 0}", false)]
#[case::other_roots("!tbaa !{!3, !3, i64 0}", "!tbaa !{!7, !7, i64 0}", false)]
#[case::two_fields("!tbaa !{!4, !2, i64 0}", "!tbaa !{!4, !2, i64 4}", true)]
#[case::two_structs("!tbaa !{!4, !2, i64 0}", "!tbaa !{!5, !2, i64 0}", true)]
#[case::field_and_its_type("!tbaa !{!4, !2, i64 4}", "!tbaa !{!2, !2, i64 0}", false)]
#[case::nested_field("!tbaa !{!6, !2, i64 8}", "!tbaa !{!4, !2, i64 4}", false)]
#[case::other_nested_field("!tbaa !{!6, !2, i64 8}", "!tbaa !{!4, !2, i64 0}", true)]
#[case::excluded_scope("!alias.scope !13", "!noalias !13", true)]
#[case::one_of_two_scopes("!alias.scope !{!11, !12}", "!noalias !13", false)]
fn accesses_are_disjoint_where_metadata_says_so(#[case] one: &str, #[case] other: &str, #[case] disjoint: bool) {
    let text = with_loop("", &format!("store i8 0, ptr %p, {one}\nstore i8 1, ptr %p, {other}"), "");
    assert_eq!(lift_function(&text).unwrap().unordered_classes.contains(&(1, 2)), disjoint);
}

#[test]
fn a_scope_that_is_declared_in_the_loop_says_nothing_across_iterations() {
    let declaration = "call void @llvm.experimental.noalias.scope.decl(metadata !13)\n";
    let accesses = "store i8 0, ptr %p, !alias.scope !13\nstore i8 1, ptr %p, !noalias !13";
    let (before, within) =
        (with_loop(declaration, accesses, ""), with_loop("", &(declaration.to_owned() + accesses), ""));
    for lift in [lifted_loop, |text: &str| lift_function(text).unwrap()] {
        assert_eq!([&before, &within].map(|text| lift(text).unordered_classes.len()), [1, 0]);
    }
}

#[rstest]
#[case::forced(r#"!{!"llvm.loop.vectorize.enable", i1 true}"#, LoopHints { vectorize: Some(true), ..LoopHints::default() })]
#[case::off(r#"!{!"llvm.loop.vectorize.width", i32 1}"#, LoopHints { vectorize: Some(false), ..LoopHints::default() })]
#[case::width(r#"!{!"llvm.loop.vectorize.width", i32 8}"#, LoopHints { width: Some(8), ..LoopHints::default() })]
#[case::done(r#"!{!"llvm.loop.isvectorized", i32 1}"#, LoopHints { already_vectorized: true, ..LoopHints::default() })]
#[case::parallel(r#"!{!"llvm.loop.parallel_accesses", !14}"#, LoopHints { parallel: true, ..LoopHints::default() })]
#[case::other_group(r#"!{!"llvm.loop.parallel_accesses", !10}"#, LoopHints::default())]
fn hints_are_read(#[case] property: &str, #[case] hints: LoopHints) {
    let text = with_loop("", "store i8 0, ptr %p, !llvm.access.group !14", &format!(", !llvm.loop !{{{property}}}"));
    assert_eq!(lifted_loop(&text)[Block(1)].hints, hints);
}

#[test]
fn branch_weights_give_the_usual_trips() {
    let function = lifted_loop(&with_loop("", "", r#", !prof !{!"branch_weights", i32 10, i32 190}"#));
    assert_eq!(function[Block(1)].hints.expected_trips, Some(20));
}

#[test]
fn a_loop_is_known_by_its_place_in_the_source() {
    let text = with_loop("", "", ", !llvm.loop !{!DILocation(line: 4, column: 3, scope: !21)}");
    let function = lifted_loop(&text);
    let location = function[function[Block(1)].origin].location.clone().unwrap();
    assert_eq!((&*location.file, location.line, location.column), ("a.c", 4, 3));
}

#[rstest]
#[case::through_an_address("%a = getelementptr i8, ptr %q, i64 8", Object::Exclusive(1), 64)]
#[case::either_arm(
    "%b = getelementptr i8, ptr %q, i64 8\n%a = select i1 undef, ptr %q, ptr %b",
    Object::Exclusive(1),
    0
)]
#[case::two_objects("%a = select i1 undef, ptr %p, ptr %q", Object::Unknown, 0)]
#[case::loaded("store ptr %q, ptr %p\n%a = load ptr, ptr %p", Object::Unknown, 0)]
fn a_pointer_from_before_the_loop_keeps_its_object(
    #[case] before: &str,
    #[case] object: Object,
    #[case] readable_bytes: u64,
) {
    let facts = lifted_loop(&with_loop(before, "store i8 0, ptr %a", "")).facts;
    let count = Facts { range: Some((1, 99)), ..Facts::default() };
    assert_eq!(facts, [Facts { object, readable_bytes, ..Facts::default() }, count]);
}
