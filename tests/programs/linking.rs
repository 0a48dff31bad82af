//! `vplan compile` keeps what a symbol means, or refuses the file.

use rstest::rstest;

use crate::{Folder, SCALAR};

fn compile(options: &str) -> String {
    format!("clang-22 {SCALAR} -march=haswell {options} -S -emit-llvm k.c && $VPLAN compile k.ll -o k.o")
}

#[test]
#[ignore = "needs clang-22"]
fn symbols_are_linked_as_they_were_declared() {
    let source = r#"__attribute__((weak)) int soft(void) { return 1; }
        __attribute__((visibility("hidden"))) int inner(void) { return 2; }
        __attribute__((visibility("protected"))) int guarded(void) { return 3; }
        __attribute__((section("mine"), aligned(512), used)) static int placed(void) { return 4; }
        __attribute__((weak)) int absent(void);
        int total(void) { return soft() + (absent ? absent() : 100); }"#;
    let folder = Folder::holding("k.c", source);
    let symbols = folder.run(&format!("{} && readelf -sW k.o | tr -s ' '", compile("-fPIC")));
    for (name, words) in
        [("soft", "WEAK DEFAULT"), ("inner", "GLOBAL HIDDEN"), ("guarded", "GLOBAL PROTECTED"), ("placed", "LOCAL")]
    {
        assert!(symbols.lines().any(|line| line.ends_with(name) && line.contains(words)), "{name}\n{symbols}");
    }
    folder.write(
        "main.c",
        "int total(void), printf(const char *, ...); extern char __start_mine[]; int soft(void) { return 20; }
        int main(void) { printf(\"%d %ld %d\", total(), (long)__start_mine % 512, ((int (*)(void))__start_mine)()); }",
    );
    assert_eq!(folder.run("clang-22 main.c k.o && ./a.out"), "120 0 4");
}

#[rstest]
#[case("__attribute__((constructor)) void f(void) { g(0); }", "", "llvm.global_ctors")]
#[case("__attribute__((destructor)) void f(void) { g(0); }", "", "llvm.global_dtors")]
#[case("__attribute__((used, retain)) void f(void) {}", "", "llvm.used")]
#[case("void f(void) {} void h(void) __attribute__((alias(\"f\")));", "", "alias `@h`")]
#[case("__asm__(\".globl h\");", "", "assembly")]
#[case(
    "__attribute__((section(\"s\"))) static const int t[] = {1, 5}; void f(void) { g(t); }",
    "",
    "`section` on `@t`"
)]
#[case("#pragma comment(lib, \"m\")", "", "llvm.dependent-libraries")]
#[case("void f(void) {}", "-fcf-protection", "cf-protection")]
#[case("void f(void) {}", "-mcmodel=large", "Code Model")]
#[case("void f(void) {}", "-fpatchable-function-entry=4", "patchable-function-entry")]
#[case("void f(void) {}", "-fzero-call-used-regs=all", "zero-call-used-regs")]
#[case("void f(void) {}", "-pg", "instrument-function-entry")]
#[case("void f(void) { char b[99]; g(b); }", "-fstack-protector-strong", "`sspstrong` on `@f`")]
#[case("void f(void) {}", "--target=x86_64-unknown-uefi", "uefi")]
#[ignore = "needs clang-22"]
fn what_would_be_lost_is_refused(#[case] source: &str, #[case] options: &str, #[case] expected: &str) {
    let folder = Folder::holding("k.c", &format!("void g(const void *);\n{source}\n"));
    let said = String::from_utf8(folder.attempt(&compile(options)).stderr).unwrap();
    assert!(said.contains(": the back end") && said.lines().next().unwrap().contains(expected), "{said}");
    assert!(!folder.path("k.o").exists());
}

/// One frame is aligned for its array and one is not, both save registers, and the caller needs its own back.
#[rstest]
#[ignore = "needs clang-22 and the C++ library"]
fn an_exception_passes_through(#[values("", "-fno-omit-frame-pointer")] options: &str) {
    let source = "long g(long *);
        inline __attribute__((noinline)) long inner(long a, long b) { long c[9]; c[0] = a; return g(c) * b + a; }
        long outer(long a, long b) { long c = inner(0, b); return inner(a, c) * c + b; }";
    let folder = Folder::holding("k.c", source);
    folder.write(
        "main.cpp",
        "extern \"C\" int printf(const char *, ...); long outer(long, long);
        long g(long *c) { if (*c) throw *c; return 7; }
        int main(int n, char **) {
          long sum = 0;
          for (long i = 0; i < 4 * n; i++) try { sum += outer(i, 2); } catch (long e) { sum += e * 1000 + i; }
          printf(\"%ld\", sum); }",
    );
    folder.run(&compile(&format!("-x c++ {options}")));
    assert!(folder.run("readelf -gW k.o").contains("[_Z5innerll]"));
    assert_eq!(folder.run("clang-22 -O2 main.cpp k.o -lstdc++ && ./a.out"), "7380");
}

#[test]
#[ignore = "needs clang-22"]
fn the_convention_holds_for_frame_pointers_and_results_in_memory() {
    let source = "struct big { long a, b, c; }; long g(void);
        struct big f(long x) { struct big r = { g(), x, x + 1 }; return r; }";
    let folder = Folder::holding("k.c", source);
    folder.write(
        "main.c",
        "void *f(long *, long), *top; int printf(const char *, ...);
        long g(void) { return __builtin_frame_address(2) == top; }
        int main(void) { long r[3]; top = __builtin_frame_address(0); int same = f(r, 5) == r; printf(\"%d %ld\", same, r[0]); }",
    );
    folder.run(&compile("-fno-omit-frame-pointer"));
    assert_eq!(folder.run("clang-22 -w main.c k.o && ./a.out"), "1 1");
}
