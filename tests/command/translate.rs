//! `opt` and `compile`, and how they write.

use std::fs;

use rstest::rstest;

use crate::{LOOPS, finish, vplan, vplan_command};

#[test]
fn opt_counts_loops_on_standard_error_and_leaves_other_functions_alone() {
    let run = vplan("opt -", LOOPS).succeeded();
    assert_eq!(run.stderr, "vectorized 1 of 2 loops\n");
    let collatz = &LOOPS[LOOPS.find("define i32 @collatz").unwrap()..LOOPS.find("attributes").unwrap()];
    assert!(run.stdout.contains("<8 x i32>") && run.stdout.contains(collatz), "{}", run.stdout);
}

#[test]
fn flags_may_be_in_any_letter_case() {
    let [lower, upper] = ["skylake-avx512 --tail mask", "Skylake-AVX512 --tail MASK"]
        .map(|flags| vplan(&format!("opt - --vf 16 --uf 1 --cpu {flags}"), LOOPS).succeeded().stdout);
    assert!(lower.contains("masked.store") && lower == upper, "{upper}");
}

#[rstest]
#[case::opt("opt", b"; Two loops")]
#[case::compile("compile", b"\x7fELF")]
fn an_output_is_replaced_whole_or_not_at_all(#[case] subcommand: &str, #[case] start: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out");
    let run = |flags: &str, input: &str| {
        finish(vplan_command(&format!("{subcommand} - -o out {flags}"), input).current_dir(&folder))
    };
    fs::write(&output, "old").unwrap();
    let permissions = output.metadata().unwrap().permissions();
    run("", &LOOPS[..500]).assert_failed(1, "<stdin>:");
    run("--require", LOOPS).assert_failed(1, "error[carried-value]");
    assert_eq!(fs::read(&output).unwrap(), b"old");

    run("", LOOPS).succeeded();
    assert!(fs::read(&output).unwrap().starts_with(start));
    assert_eq!((output.metadata().unwrap().permissions(), fs::read_dir(&folder).unwrap().count()), (permissions, 1));
}

#[test]
#[cfg(unix)]
fn an_output_that_is_a_link_stays_one() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("real"), "old").unwrap();
    std::os::unix::fs::symlink("real", folder.path().join("link")).unwrap();
    finish(vplan_command("opt - -o link", LOOPS).current_dir(&folder)).succeeded();
    assert!(folder.path().join("link").is_symlink());
    assert!(fs::read_to_string(folder.path().join("real")).unwrap().contains("<8 x i32>"));
}

#[test]
fn require_passes_when_every_loop_is_vectorized() {
    let only_scale = &LOOPS[..LOOPS.find("define i32 @collatz").unwrap()].replace(" #0", "");
    assert_eq!(vplan("opt - --require --cpu haswell", only_scale).succeeded().stderr, "vectorized 1 of 1 loops\n");
}

#[rstest]
fn a_closed_pipe_is_no_error(#[values("opt -", "compile - -o -", "explain -", "targets")] arguments: &str) {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    finish(vplan_command(arguments, LOOPS).stderr(writer.try_clone().unwrap()).stdout(writer)).succeeded();
}

#[test]
fn an_unknown_cpu_in_the_file_gets_a_warning_and_the_model_that_its_features_allow() {
    let future = LOOPS.replace(r#""haswell""#, r#""znver99" "target-features"="+avx2,+fma""#);
    let run = vplan("opt -", future).succeeded();
    assert_eq!(run.stderr.matches("warning: unknown CPU `znver99`").count(), 1, "{}", run.stderr);
    assert!(run.stdout.contains("<8 x i32>"));
}

#[test]
#[ignore = "needs gcc and AVX2"]
fn an_object_links_and_runs() {
    let folder = tempfile::tempdir().unwrap();
    finish(vplan_command("compile - -o loops.o", LOOPS).current_dir(&folder)).succeeded();
    let main = "int collatz(int); void scale(int *, int *, int, long);
                int main(void) { int in[99] = {[98] = 9}, out[99]; scale(out, in, 3, 99); return collatz(out[98]); }";
    finish(crate::command("gcc", main).args(["loops.o", "-x", "c", "-"]).current_dir(&folder)).succeeded();
    assert_eq!(finish(&mut std::process::Command::new(folder.path().join("a.out"))).status, Some(111));
}
