//! `vplan shader` and `vplan report`.

use itertools::Itertools;
use rstest::rstest;
use serde_json::{Value, json};

use crate::{finish, vplan, vplan_command};

const BLEND: &str = "@fragment fn main(@location(0) v: vec4f) -> @location(0) vec2f {
    return vec2(mix(v.x, v.y, v.w), mix(v.x, v.z, v.w));
}";

/// Runs the command in a folder that has these files.
fn among(files: &[(&str, &str)], arguments: &str) -> (crate::Run, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    (finish(vplan_command(arguments, "").current_dir(&folder)), folder)
}

#[test]
fn the_listing_comes_with_statistics() {
    let listed = vplan("shader - --gpu IceLake", BLEND).succeeded().stdout;
    assert!(listed.matches(" mad ").count() == 3 && listed.contains("\ninstructions: 13, "), "{listed}");
    let fast = vplan("shader - --gpu icelake --flrp FAST", BLEND).succeeded().stdout;
    assert!(fast.contains("\ninstructions: 14, "), "{fast}");
}

#[test]
fn each_pass_can_be_shown() {
    let plans = vplan("shader - --gpu gm45 --after all", BLEND).succeeded().stdout;
    let (before, after) = plans.split_once("VPlan 'flrp'").unwrap();
    assert!(before.contains("= flrp ir<%v.0>") && !after.contains("= flrp"), "{plans}");
}

#[rstest]
#[case::dot("dot", "digraph")]
#[case::html("html", "--flrp mesa")]
fn pictures_keep_a_name_as_text(#[case] format: &str, #[case] expected: &str) {
    let page = among(&[("<b>\"x.wgsl", BLEND)], &format!("shader <b>\"x.wgsl --gpu gcn --format {format}"))
        .0
        .succeeded()
        .stdout;
    assert!(page.contains(expected) && page.contains("mad") && !page.contains("<b>\"x"), "{page}");
}

#[test]
fn a_bad_file_is_reported_and_the_others_are_done() {
    let files = [("a.wgsl", BLEND), ("bad.wgsl", "\nfn f( {"), ("b.WGSL", BLEND), ("c.txt", BLEND)];
    let (run, _) = among(&files, "shader a.wgsl bad.wgsl missing.spv c.txt b.WGSL --gpu rdna2 --format json");
    ["bad.wgsl:2:7", "cannot read `missing.spv`", "c.txt: a shader's name must end in"]
        .iter()
        .for_each(|text| run.assert_failed(1, text));
    let records: Vec<Value> = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(records.iter().map(|record| &record["shader"]).collect_vec(), ["a.wgsl", "b.WGSL"]);
    assert!(
        ["instructions", "cycles", "registers"].iter().all(|key| records[0][key].as_u64() > Some(0))
            && records[0]["loops"] == 0
    );
}

#[rstest]
#[case("shader - --gpu voodoo", "there are gm45, ironlake")]
#[case("shader a.wgsl b.wgsl --gpu gcn -o c.wgsl", "one shader")]
#[case("shader - --gpu gcn -o c.txt", "must end in .wgsl or .spv")]
fn bad_usage(#[case] arguments: &str, #[case] message: &str) {
    vplan(arguments, BLEND).assert_failed(2, message);
}

#[rstest]
fn what_is_written_can_be_read_again(#[values("out.wgsl", "out.spv")] name: &str) {
    let (run, folder) = among(&[("a.wgsl", BLEND)], &format!("shader a.wgsl --gpu gm45 -o {name}"));
    let again = finish(vplan_command(&format!("shader {name} --gpu gm45"), "").current_dir(&folder));
    assert_eq!(run.succeeded().stdout.lines().last(), again.succeeded().stdout.lines().last());
}

fn report(before: &[Value], after: &[Value]) -> crate::Run {
    among(&[("before", &json!(before).to_string()), ("after", &json!(after).to_string())], "report before after --list")
        .0
}

fn record(name: &str, [instructions, cycles, loops]: [u32; 3]) -> Value {
    json!({"shader": name, "instructions": instructions, "cycles": cycles, "registers": 4, "loops": loops, "widths": [8]})
}

#[test]
fn the_report_has_the_layout_and_statistics_of_shader_db() {
    let names = ["a", "b", "c", "d", "e", "same", "unrolled"];
    let before = [[100, 50, 0], [100, 50, 0], [200, 50, 0], [50, 50, 0], [100, 50, 0], [50, 50, 0], [10, 9, 1]];
    let after = [[90, 40, 0], [88, 60, 0], [180, 41, 0], [41, 62, 0], [101, 50, 0], [50, 50, 0], [99, 9, 0]];
    let [mut before, mut after] =
        [before, after].map(|run| names.iter().zip(run).map(|(name, values)| record(name, values)).collect_vec());
    before.push(record("gone", [1, 1, 0]));
    after[0]["widths"] = json!([8, 16]);
    let text = report(&before, &after).succeeded().stdout;
    // The differences have mean -10 and deviation 7.517, and t(0.975, 4) is 2.776.
    let instructions = "
total instructions in shared programs: 600 -> 550 (-8.33%)
instructions in affected programs: 550 -> 500 (-9.09%)
helped: 4
HURT: 1
helped stats (abs) min: 9 max: 20 x̄: 12.75 x̃: 11
helped stats (rel) min: 10.00% max: 18.00% x̄: 12.50% x̃: 11.00%
HURT stats (abs)   min: 1 max: 1 x̄: 1.00 x̃: 1
HURT stats (rel)   min: 1.00% max: 1.00% x̄: 1.00% x̃: 1.00%
95% mean confidence interval for instructions value: -19.33 -0.67
95% mean confidence interval for instructions %-change: -18.33% -1.27%
Instructions are helped.
";
    let others = [
        "Inconclusive result (value mean confidence interval includes 0).",
        "total loops in shared programs: 1 -> 0\n",
        "instructions HURT:   e: 100 -> 101 (1.00%)",
        "LOST:   gone SIMD8\nGAINED: a SIMD16\n",
        "\n\nLOST:   1\nGAINED: 1\n",
    ];
    assert!(text.contains(instructions) && others.iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn a_report_warns_of_runs_for_different_gpus() {
    let on = |gpu: &str| {
        let mut record = record("a", [1; 3]);
        record["gpu"] = gpu.into();
        [record]
    };
    let warning = report(&on("gcn"), &on("gm45")).succeeded().stderr;
    assert!(warning.contains("different GPUs: `before` for gcn, and `after` for gm45"), "{warning}");
    assert_eq!(report(&on("gcn"), &on("gcn")).succeeded().stderr, "");
}

#[test]
fn a_run_of_the_first_release_still_opens() {
    let now = among(&[("blend.wgsl", BLEND)], "shader blend.wgsl --gpu icelake --flrp fast --format json")
        .0
        .succeeded()
        .stdout;
    let run = among(&[("old", include_str!("shader-run-0.1.json")), ("now", &now)], "report old now").0.succeeded();
    assert!(
        run.stdout.contains("total instructions in shared programs: 13 -> 14") && run.stderr.is_empty(),
        "{}",
        run.stdout
    );
}

#[test]
fn without_glslang_plain_glsl_is_read_and_the_rest_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    let source = "#version 450\nlayout(location = 0) in vec4 p;\nvoid main() { gl_Position = p; }";
    ["a.vert", "a.geom"].iter().for_each(|name| std::fs::write(folder.path().join(name), source).unwrap());
    let run =
        finish(vplan_command("shader a.vert a.geom --gpu gcn", "").current_dir(&folder).env("PATH", folder.path()));
    run.assert_failed(1, "a.geom: for geometry and tessellation shaders, install glslang");
    assert!(run.stdout.contains("a.vert: vertex shader"), "{}", run.stdout);
}

#[test]
fn a_report_of_something_else_is_refused() {
    report(&[json!({"shader": "a"})], &[]).assert_failed(1, "in entry 1: `instructions` must be a whole number");
    report(&[], &[record("a", [1; 3]), record("a", [2; 3])]).assert_failed(1, "entry 2 repeats `a`");
    among(&[("run", "[{")], "report run run").0.assert_failed(1, "line 1 column 2");
}
