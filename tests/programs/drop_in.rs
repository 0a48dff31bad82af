//! `vplan cc` is no worse than clang: for any target, under pragmas, and with the options that ask for other outputs.

use rstest::rstest;

use crate::Folder;

const ADD: &str = "void f(T *restrict a, T *restrict b, int n) {\n  for (int i = 0; i < n; i++) a[i] += b[i];\n}\n";

fn assembly(source: &str, options: &str) -> String {
    Folder::holding("k.c", source).run(&format!("$VPLAN cc {options} -S k.c -o -"))
}

#[rstest]
#[case("-O2 -DT=_Float16 -march=sapphirerapids", "vaddph")]
#[case("-O2 -DT=_Float16 -march=haswell", "vcvtph2ps")]
#[ignore = "needs clang-22"]
fn halves_get_the_instructions_of_the_target(#[case] options: &str, #[case] instruction: &str) {
    let assembly = assembly(ADD, &format!("--remarks {options}"));
    assert!(assembly.contains(instruction) && crate::vectorized_count(&assembly) == 1, "{assembly}");
}

#[rstest]
#[case("-O2 -DT=int -m32 -mavx2", "vpaddd")]
#[case("-O2 -DT=int --target=wasm32 -msimd128", "i32x4.add")]
#[case("-O2 -DT=int --target=powerpc64le-linux-gnu", "vadduwm")]
#[case("--clang clang-19 -O2 -DT=int --target=riscv64-linux-gnu -march=rv64gcv", "vadd.vv")]
#[case("--clang clang-19 -O2 -DT=int --target=aarch64-linux-gnu -mcpu=neoverse-v1", "ld1w")]
#[ignore = "needs clang-19 and clang-22"]
fn what_we_cannot_take_goes_to_llvm(#[case] options: &str, #[case] instruction: &str) {
    let code = assembly(ADD, options);
    assert!(code.contains(instruction), "{code}");
}

#[rstest]
#[case("-O2 -march=icelake-server -mprefer-vector-width=128", "xmm")]
#[case("-O2 -march=icelake-server -mprefer-vector-width=256", "ymm")]
#[case("--cpu znver4 -O2 -mprefer-vector-width=256", "ymm")]
#[case("--clang clang-19 -O2 -march=icelake-server -mno-evex512", "ymm")]
#[ignore = "needs clang-19 and clang-22"]
fn a_bound_on_the_width_holds(#[case] options: &str, #[case] widest: &str) {
    let code = assembly(ADD, &format!("--remarks {options} -DT=int"));
    assert!(code.contains("vectorized 1 of 1"), "{code}");
    assert_eq!(["zmm", "ymm", "xmm"].into_iter().find(|name| code.contains(name)), Some(widest));
}

#[rstest]
#[ignore = "needs clang-22"]
fn small_code_is_as_small_as_clangs(#[values("-Os", "-Oz")] level: &str) {
    let folder = Folder::holding("k.c", ADD);
    let size = |compiler| folder.run(&format!("{compiler} {level} -DT=int -march=haswell -c k.c && size k.o"));
    assert_eq!(size("$VPLAN cc"), size("clang-22"));
}

#[rstest]
#[ignore = "needs clang-22"]
fn a_pragma_permits_reordering(#[values("omp simd reduction(+ : s)", "clang loop vectorize(enable)")] pragma: &str) {
    let source = format!(
        "float f(float *x, int n) {{\nfloat s = 0;\n#pragma {pragma}\nfor (int i = 0; i < n; i++) s += x[i] * x[i];\nreturn s; }}"
    );
    let code = assembly(&source, "--remarks -O2 -march=haswell -fopenmp-simd -Werror");
    assert!(
        code.contains("vectorized 1 of 1") && code.lines().any(|line| line.contains("vfmadd") && line.contains("ymm")),
        "{code}"
    );
}

/// Only we can vectorize the first loop, and nobody the second.
const PRAGMAS: &str = "void g(void);
void f(unsigned *restrict a, unsigned *restrict b, int n) {
  unsigned sum = 0;
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) a[i] = sum += b[i];
#ifdef QUIET
#pragma clang diagnostic ignored \"-Wpass-failed\"
#endif
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++) g();
}
";

#[rstest]
#[case("k.c", "k.c:10:3: warning: loop not vectorized")]
#[case("-x c - <k.c", "<stdin>:10:3: warning: loop not vectorized")]
#[case("-Werror k.c", "k.c:10:3: error: loop not vectorized")]
#[case("-Werror -Wno-error=pass-failed k.c", "k.c:10:3: warning: loop not vectorized")]
#[case("-Werror -Wno-pass-failed k.c", "")]
#[case("-Werror -DQUIET k.c", "")]
#[case("-w k.c", "")]
#[ignore = "needs clang-22"]
fn an_unmet_pragma_is_reported_as_clang_would(#[case] arguments: &str, #[case] expected: &str) {
    let folder = Folder::holding("k.c", PRAGMAS);
    let output = folder.attempt(&format!("$VPLAN cc -O2 -march=haswell -c -o k.o {arguments}"));
    let (said, succeeds) = (String::from_utf8(output.stderr).unwrap(), !expected.contains("error"));
    assert!(said.starts_with(expected) && said.lines().count() == expected.lines().count(), "{said}");
    assert_eq!([output.status.success(), folder.path("k.o").exists()], [succeeds; 2]);
}

#[test]
#[ignore = "needs clang-22"]
fn remarks_come_from_both_vectorizers_and_the_other_passes() {
    let source = format!("static int next(int x) {{ return x + 1; }}\nint h(int x) {{ return next(x); }}\n{PRAGMAS}");
    let said = |options| {
        Folder::holding("k.c", &source).run(&format!("$VPLAN cc -O2 -march=haswell -c -DQUIET k.c {options}"))
    };
    let ours = said("-Rpass=loop-vectorize");
    assert!(ours.starts_with("k.c:7:3: remark: vectorized loop (vectorization width: 8, "), "{ours}");
    assert!(ours.ends_with(" [-Rpass=loop-vectorize]\n") && ours.lines().count() == 1, "{ours}");
    let inlined = said("-Rpass=inline");
    assert!(
        inlined.starts_with("k.c:2:23: remark: 'next' inlined into 'h'") && inlined.lines().count() == 1,
        "{inlined}"
    );
    assert!(said("-Rpass-missed=loop-vectorize").contains("k.c:12:3: remark: loop not vectorized"));
}

#[test]
#[ignore = "needs clang-22"]
fn it_writes_bitcode_and_text() {
    let folder = Folder::holding("k.c", ADD);
    let compile = "$VPLAN cc --vf 2 -O2 -DT=int -march=haswell -emit-llvm k.c";
    assert_eq!(folder.run(&format!("{compile} -c && {compile} -S && llvm-dis-22 k.bc -o read.ll")), "");
    assert!(["k.ll", "read.ll"].iter().all(|name| folder.read(name).contains("<2 x i32>")));
}

#[rstest]
#[ignore = "needs clang-22"]
fn it_writes_the_same_database_entry(#[values("-MJ k.json", "-MJk.json")] option: &str) {
    let folder = Folder::holding("k.c", ADD);
    let entry = |compiler| folder.run(&format!("{compiler} -O2 -DT=int {option} -c k.c && cat k.json && rm k.json"));
    assert_eq!(entry("$VPLAN cc"), entry("clang-22"));
}

#[test]
#[ignore = "needs clang-22"]
fn a_time_trace_covers_every_step() {
    let folder = Folder::holding("k.c", ADD);
    folder.run("$VPLAN cc -O2 -DT=int -ftime-trace -c k.c");
    let trace: serde_json::Value = serde_json::from_str(&folder.read("k.json")).unwrap();
    for name in ["Total Frontend", "Total SROAPass", "vplan", "Total LoopUnrollPass", "Total CodeGenPasses"] {
        assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == name), "{name}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_value_that_goes_round_through_memory_is_carried_in_lanes() {
    let source = "unsigned at[4097], size[4097];
        void f(void) { for (int i = 1; i <= 4096; i++) at[i] = at[i - 1] + ((size[i] + 7) & ~7u); }";
    assert!(assembly(source, "--remarks -O3 -march=haswell").contains("vectorized 1 of 1"));
}

#[rstest]
#[case::serves_failed_checks("", true)]
#[case::only_finishes("restrict", false)]
#[ignore = "needs clang-22"]
fn the_scalar_loop_is_unrolled_if_it_may_run_long(#[case] qualifier: &str, #[case] is_unrolled: bool) {
    let code = assembly(&ADD.replace("restrict", qualifier), "--tail epilogue -O2 -DT=int -march=haswell -emit-llvm");
    assert_eq!(code.matches("store i32 ").count() > 1, is_unrolled, "{code}");
}
