//! Bad input ends with status 1 and bad usage with status 2, each with its cause.

use rstest::rstest;

use crate::{LOOPS, finish, vplan, vplan_command};

#[rstest]
#[case::nothing("", "Usage: vplan")]
#[case::no_input("opt", "<INPUT>")]
#[case::no_object("compile -", "--output")]
#[case::cpu("opt - --cpu haswel", "the nearest names are haswell")]
#[case::zero_lanes("opt - --vf 0", "--vf")]
#[case::wordy_unroll("opt - --uf two", "--uf")]
#[case::tail("opt - --tail fold", "epilogue, mask, evl")]
#[case::pass("explain - --after nothing", "build")]
#[case::format("explain - --format xml", "text, json, dot, html")]
fn bad_usage(#[case] arguments: &str, #[case] message: &str) {
    vplan(arguments, LOOPS).assert_failed(2, message);
}

#[rstest]
#[case::bitcode(b"BC\xc0\xde\x35\x14\0\0", "llvm-dis")]
#[case::c(b"#include <stdio.h>\nint main(void) {}\n", "-emit-llvm")]
#[case::binary(b"\x7fELF\x02\xff\xfe\0", "not UTF-8")]
#[case::truncated(b"define void @f() {\n  ret", "truncated")]
#[case::undefined(b"define i8 @f() {\n  ret i8 %x\n}", "--> <stdin>:2:10")]
#[case::after_wide_letters("define i8 @\"\u{3c0}\u{3c0}\"() { ret i8 %x }".as_bytes(), "--> <stdin>:1:28")]
#[case::with_mark_and_returns(b"\xef\xbb\xbfdefine i8 @f() {\r\n\tret i8 %x\r\n}", "--> <stdin>:2:9")]
fn malformed_ir(#[case] input: &[u8], #[case] message: &str, #[values("opt", "compile", "explain")] subcommand: &str) {
    let run = vplan(&format!("{subcommand} - -o -"), input);
    run.assert_failed(1, message);
    assert_eq!(run.stdout, "");
}

#[rstest]
#[case::missing_input("opt absent.ll", "cannot read `absent.ll`")]
#[case::folder_as_input("opt .", "cannot read `.`")]
#[case::missing_folder("opt - -o absent/out.ll", "cannot write `absent/out.ll`")]
#[case::folder_as_output("opt - -o .", "cannot write `.`")]
#[case::missing_function("explain - --function absent", "no function `absent`")]
#[case::other_architecture("opt - --cpu neoverse-n1", "neoverse-n1")]
#[case::no_back_end("compile - --cpu rv64gcv -o out.o", "rv64gcv")]
fn what_cannot_be_done(#[case] arguments: &str, #[case] message: &str) {
    let folder = tempfile::tempdir().unwrap();
    finish(vplan_command(arguments, LOOPS).current_dir(&folder)).assert_failed(1, message);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

#[rstest]
#[case::instruction("define void @f(ptr %p) {\n  fence seq_cst\n  ret void\n}", "fence seq_cst")]
#[case::global("@counter = global i32 0", "`@counter`")]
#[case::triple("target triple = \"x86_64-unknown-uefi\"", "x86_64-unknown-uefi")]
fn what_only_llvm_can_compile_passes_through_opt(#[case] input: &str, #[case] message: &str) {
    vplan("compile - --cpu haswell -o -", input).assert_failed(1, message);
    assert_eq!(vplan("opt -", input).succeeded().stdout, input);
}

#[rstest]
#[case("aarch64-linux-gnu", "neoverse-n1", "define void @f(ptr sret(i64) %p) {\n  ret void\n}", "`sret`")]
#[case(
    "aarch64-linux-gnu",
    "neoverse-n1",
    "define void @f() \"target-features\"=\"+reserve-x20\" {\n  ret void\n}",
    "x20"
)]
#[case("aarch64-pc-windows-msvc", "neoverse-n1", "", "on Windows it needs x86-64")]
#[case("x86_64-pc-windows-msvc", "haswell", "define void @f(half %x) {\n  ret void\n}", "16-bit float")]
#[case("x86_64-pc-windows-msvc", "haswell", "define weak void @f() {\n  ret void\n}", "weak linkage")]
#[case("arm64-apple-macosx", "apple-m1", "define void @f() section \"a,b\" {\n  ret void\n}", "its section")]
fn what_a_platform_would_lose_is_refused(
    #[case] triple: &str,
    #[case] cpu: &str,
    #[case] input: &str,
    #[case] message: &str,
) {
    let input = format!("target triple = \"{triple}\"\n{input}");
    vplan(&format!("compile - --cpu {cpu} -o -"), &input).assert_failed(1, message);
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(vplan::Module::SIZE_LIMIT as u64 + 1).unwrap();
    finish(vplan_command("opt", "").arg(sparse.path())).assert_failed(1, "larger than the limit");
}
