//! `explain` as text and JSON, and remarks.

use serde_json::{Value, json};

use crate::{LOOPS, finish, vplan, vplan_command};

fn explained(flags: &str) -> Value {
    serde_json::from_str(&vplan(&format!("explain - --format json {flags}"), LOOPS).succeeded().stdout).unwrap()
}

#[test]
fn json_has_an_object_for_each_loop() {
    let loops = explained("--vf 8 --uf 2 --tail epilogue");
    let summary =
        |place: usize| json!(["function", "vectorized", "vf", "uf", "tail", "code"].map(|key| &loops[place][key]));
    assert_eq!(summary(0), json!(["scale", true, 8, 2, "epilogue", null]));
    assert_eq!(summary(1), json!(["collatz", false, null, null, null, "carried-value"]));
    assert_eq!((loops.as_array().unwrap().len(), &loops[1]["blocker"]["name"]), (2, &json!("x")));
    assert!(loops[0]["reason"].is_null() && loops[1]["reason"].as_str().unwrap().contains("previous iteration"));
    let multiplies = loops[0]["forms"].as_array().unwrap().iter().filter(|form| form["mnemonic"] == "vpmulld");
    assert_eq!(multiplies.count(), 2, "{}", loops[0]["forms"]);
}

#[test]
fn after_picks_the_passes_that_are_shown() {
    let passes = |flags| -> Vec<Value> {
        explained(flags)[0]["plans"].as_array().unwrap().iter().map(|plan| plan["pass"].clone()).collect()
    };
    assert_eq!(passes("--after BUILD"), ["build"]);
    let all = passes("--after all");
    assert!(all.len() > 2 && all[0] == "build", "{all:?}");
    assert_eq!(explained("--function collatz").as_array().unwrap().len(), 1);
}

#[test]
fn text_has_candidates_the_plan_forms_and_machine_code() {
    let text = vplan("explain -", LOOPS).succeeded().stdout;
    let parts =
        ["vectorized: VF=8", "cycles/element", "scalar", "VPlan '", "pressure: ", "vpmulld", "missed[carried-value]"];
    let ending = ["machine code of `scale`", "vpmulld ymm", "vectorized 1 of 2 loops"];
    parts.iter().chain(&ending).fold(text.as_str(), |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is missing or out of order in\n{text}")).1
    });
}

#[test]
fn an_in_order_core_shows_issue_cycles() {
    let arm = LOOPS.replace("x86_64", "aarch64");
    let text = vplan("explain - --cpu cortex-a53", arm).succeeded().stdout;
    assert!(text.contains("  issues  form") && text.contains("  ldr q"), "{text}");
}

#[test]
fn colour_is_off_in_a_pipe_and_under_no_color() {
    for arguments in ["explain -", "opt - --remarks"] {
        let is_coloured = |variables: &[&str]| {
            let run = finish(vplan_command(arguments, LOOPS).envs(variables.iter().map(|name| (name, "1"))));
            (run.stdout + &run.stderr).contains('\x1b')
        };
        assert_eq!(
            [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(is_coloured),
            [false, true, false]
        );
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_remark_quotes_the_source_where_debug_information_gives_it() {
    let folder = tempfile::tempdir().unwrap();
    let source =
        "void log_it(int);\nvoid each(int *a, long n) {\n  for (long i = 0; i < n; i++)\n    log_it(a[i]);\n}\n";
    std::fs::write(folder.path().join("each.c"), source).unwrap();
    let flags = "--target=x86_64-linux-gnu -O2 -g -fno-vectorize -fno-unroll-loops -S -emit-llvm each.c -o -";
    let ir = finish(crate::command("clang-22", "").args(flags.split(' ')).current_dir(&folder)).succeeded().stdout;
    let remarks = || finish(vplan_command("opt - --remarks", &ir).current_dir(&folder)).succeeded().stderr;

    let quoted = remarks();
    let parts =
        ["each.c:3:3", "3 |   for (long i", "4 |     log_it(a[i]);", "------ this stands in the way", "help: inline"];
    assert!(parts.iter().all(|part| quoted.contains(part)), "{quoted}");
    std::fs::write(folder.path().join("each.c"), "// edited since").unwrap();
    assert!(remarks().contains("each.c:3:3"));
}

/// It walks down the columns of a table.
const COLUMNS: &str = r#"define void @twice(ptr noalias %table, i64 %n) {
entry:
  br label %"<column>"
"<column>":
  %j = phi i64 [ 0, %entry ], [ %j.next, %next ]
  br label %row
row:
  %i = phi i64 [ 0, %"<column>" ], [ %i.next, %row ]
  %cell = getelementptr inbounds [1000 x i32], ptr %table, i64 %i, i64 %j
  %old = load i32, ptr %cell
  %new = add i32 %old, %old
  store i32 %new, ptr %cell
  %i.next = add nuw nsw i64 %i, 1
  %rows.left = icmp slt i64 %i.next, %n
  br i1 %rows.left, label %row, label %next
next:
  %j.next = add nuw nsw i64 %j, 1
  %columns.left = icmp ne i64 %j.next, 1000
  br i1 %columns.left, label %"<column>", label %done
done:
  ret void
}
"#;

#[rstest::rstest]
#[case::text("text", "interchange %<column>")]
#[case::json("json", r#""steps": "interchange %<column>"#)]
#[case::page("html", "interchange %&lt;column&gt;")]
fn every_format_shows_the_schedules_of_a_nest(#[case] format: &str, #[case] expected: &str) {
    let output = vplan(&format!("explain - --cpu haswell --format {format}"), COLUMNS).succeeded().stdout;
    assert!(output.contains(expected) && output.contains("lanes on"), "{output}");
}
