//! C's math calls: which are replaced, and what the replacements give on each architecture.

use rstest::rstest;

use crate::{Folder, SCALAR, vectorized_count};

const FUNCTIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/bench/math");

/// With `-fapprox-func` the source permits it, and with `--inline-math` the user does.
#[rstest]
#[case("x86_64-linux-gnu", "", "", "--inline-math")]
#[case("x86_64-linux-gnu", "-march=native -ffast-math -fno-finite-math-only -fsigned-zeros", "", "")]
#[case("aarch64-linux-gnu", "-mcpu=neoverse-n1 -fapprox-func -fno-math-errno", "qemu-aarch64", "")]
#[case("aarch64-linux-gnu", "-mcpu=neoverse-v1", "qemu-aarch64", "--inline-math")]
#[case("riscv64-linux-gnu", "-march=rv64gcv", "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0", "--inline-math")]
#[ignore = "needs clang-22 and QEMU"]
fn an_element_does_not_depend_on_its_position(
    #[case] triple: &str,
    #[case] flags: &str,
    #[case] runner: &str,
    #[case] own: &str,
) {
    let (folder, shared) = (Folder::with(&["positions.c"]), format!("-O2 -DACCURACY=any -I{FUNCTIONS}"));
    let printed = folder.run(&format!(
        "$VPLAN cc --remarks --force {own} --target={triple} {shared} {flags} -c {FUNCTIONS}/functions.c"
    ));
    assert!(printed.contains("vectorized 44 of 44 loops"), "{printed}");
    assert_eq!(folder.run("llvm-nm-22 --undefined-only functions.o"), "");
    folder.run(&format!(
        "{triple}-gcc {shared} -O0 -static positions.c functions.o -lm -o program && {runner} ./program"
    ));
}

const LOOP: &str = "float expf(float);
    void f(int n, float *x, float *restrict y) { for (int i = 0; i < n; i++) y[i] = expf(x[i]); }";

#[rstest]
#[case::sets_errno("", "-fapprox-func", None)]
#[case::is_exact("", "-fno-math-errno", None)]
#[case::permitted("", "-fapprox-func -fno-math-errno", Some("approx"))]
#[case::asked_for("--inline-math", "", Some("precise"))]
#[case::has_a_vector_library("", "-fveclib=libmvec -fno-math-errno", Some("precise"))]
#[case::is_not_the_librarys("--inline-math", "-ffast-math -fno-builtin-expf", None)]
#[case::is_freestanding("--inline-math", "-ffreestanding", None)]
#[case::sees_the_rounding_mode("--inline-math", "-frounding-math", None)]
#[ignore = "needs clang-22"]
fn a_call_is_replaced_only_with_permission(#[case] own: &str, #[case] flags: &str, #[case] accuracy: Option<&str>) {
    let folder = Folder::holding("f.c", LOOP);
    let code = folder.run(&format!("$VPLAN cc {own} -O2 -march=haswell {flags} -S f.c -o -"));
    assert_eq!(code.contains("expf@PLT"), accuracy.is_none(), "{code}");
    assert!(accuracy.is_none_or(|accuracy| code.contains(&format!("vplan.exp.{accuracy}.f32"))), "{code}");
}

#[test]
#[ignore = "needs clang-22"]
fn a_function_of_the_files_own_stays() {
    let folder = Folder::holding("f.c", &format!("{LOOP} __attribute__((weak)) float expf(float x) {{ return x; }}"));
    let code = folder.run(&format!("clang-22 {SCALAR} -S -emit-llvm f.c && $VPLAN opt --inline-math f.ll -o -"));
    assert!(!code.contains("vplan.exp") && code.contains("call float @expf"), "{code}");
}

#[test]
#[ignore = "needs clang-22"]
fn the_vector_library_still_serves_what_we_lack() {
    let source = "void f(int n, double *x) { for (int i = 0; i < n; i++) x[i] = __builtin_acosh(x[i]); }
        void g(int n, double *x) { for (int i = 0; i < n; i++) x[i] = __builtin_exp(x[i]); }";
    let folder = Folder::holding("f.c", source);
    let flags = "--target=aarch64-linux-gnu -O2 -ffast-math -fveclib=SLEEF";
    let printed = folder.run(&format!("$VPLAN cc --remarks {flags} -S f.c"));
    assert_eq!(vectorized_count(&printed), 1, "{printed}");
    assert!(folder.read("f.s").contains("bl\t_ZGVnN2v_acosh") && folder.read("f.s").contains("bl\tvplan.exp"));
}
