//! Malformed files get a place and a cause, and unusual ones pass through.

use rstest::rstest;
use vplan_llvm::{Cause, Module, limits};
use vplan_lowering::planner::Options;

pub const UNUSUAL: &str = include_str!("inputs/unusual.ll");

#[test]
fn what_is_not_understood_passes_through() {
    let output = Module::parse(UNUSUAL).unwrap().vectorize(None, &Options::default()).unwrap();
    assert_eq!(output.text, UNUSUAL);
}

#[rstest]
#[case::value("%x = add i32 %a, %b\nret i32 %x", "2:18: `%b` is used but never defined")]
#[case::label("br label %out", "2:10: `%out` is used but never defined")]
#[case::function("call void @g()\nret i32 0", "2:11: `@g` is used but never defined")]
#[case::metadata("ret i32 0, !dbg !7", "2:17: `!7` is used but never defined")]
#[case::named_type("%p = alloca %T\nret i32 0", "2:13: `%T` is used but never defined")]
#[case::twice("%a = add i32 1, 2\nret i32 %a", "2:1: `%a` is defined twice")]
#[case::opcode("%x = plus i32 %a, 1", "2:6: expected an instruction, found `plus`")]
#[case::comma("%x = add i32 %a 1", "2:17: expected `,`, found `1`")]
#[case::operand_type("%x = add i64 %a, 1\nret i32 0", "2:14: `%a` has type `i32`, but is used as `i64`")]
#[case::constant_type("ret i32 1.5", "2:9: this constant does not have the type written before it")]
#[case::cast("%x = zext i32 %a to i8\nret i32 0", "2:6: the instruction does not work on these types")]
#[case::result("ret void", "2:1: the instruction does not work on these types")]
#[case::order(
    "%x = add i32 %y, 1\n%y = add i32 %a, 1\nret i32 0",
    "2:14: `%y` is used where its definition may not have run"
)]
#[case::phi(
    "br label %b\nb:\n%x = phi i32 [ 0, %b ]\nret i32 0",
    "4:6: a phi needs one entry for each edge into its block"
)]
#[case::numbers("%5 = add i32 1, 2\n%3 = add i32 1, 2\nret i32 0", "3:1: the numbers of values must ascend")]
#[case::terminator(
    "%x = add i32 %a, 1",
    "3:1: expected a terminator such as `br` or `ret` to end the block, found `}`"
)]
#[case::wide_characters("%\"é\" = add i32 %a, ?", "2:20: expected a value, found `?`")]
fn a_fault_is_named_with_its_place(#[case] body: &str, #[case] message: &str) {
    let text = format!("define i32 @f(i32 %a) {{\n{body}\n}}\n");
    assert_eq!(Module::parse(&text).unwrap_err().to_string(), message);
}

#[rstest]
#[case::bitcode(b"BC\xc0\xde\x35\x14", Cause::Bitcode)]
#[case::c(b"/* Sums. */\nint sum(int *a);", Cause::SourceCode)]
#[case::preprocessor(b"#include <stdint.h>", Cause::SourceCode)]
#[case::binary(b"\x7fELF\x02\xff\xfe", Cause::NotText)]
#[case::cut_short(b"define void @f() {\n  br label", Cause::Truncated("a value"))]
fn another_kind_of_file_is_recognized(#[case] bytes: &[u8], #[case] cause: Cause) {
    assert_eq!(Module::from_bytes(bytes).unwrap_err().cause, cause);
}

#[test]
fn a_file_that_is_cut_within_a_function_is_refused() {
    let (start, end) = (UNUSUAL.find("define").unwrap(), UNUSUAL.find("\n!1 =").unwrap());
    for length in start + 1..end {
        assert!(Module::parse(&UNUSUAL[..length]).is_err(), "{}", &UNUSUAL[..length]);
    }
}

#[rstest]
#[case::array("@g = global ", "[1 x ")]
#[case::pointer("@g = global i8", "*")]
#[case::initializer("@g = global i8 ", "{")]
#[case::metadata("!0 = ", "!{")]
#[case::expression("define ptr @f() { ret ptr ", "getelementptr (i8, ptr ")]
#[case::bundle("define void @f() { call void @f() ", "[")]
fn deep_nesting_is_refused(#[case] start: &str, #[case] level: &str) {
    let text = format!("{start}{}", level.repeat(500 * limits::NESTING as usize));
    assert_eq!(Module::parse(&text).unwrap_err().cause, Cause::TooDeep);
}

#[test]
fn a_carriage_return_alone_ends_a_line() {
    assert_eq!(Module::parse(&UNUSUAL.replace('\n', "\r")).unwrap().function_names().count(), 2);
}

#[test]
fn a_module_can_be_shared_between_threads() {
    let module = Module::parse(UNUSUAL).unwrap();
    let names = std::thread::scope(|scope| scope.spawn(|| module.function_names().collect::<Vec<_>>()).join());
    assert_eq!(names.unwrap(), ["unwinds", "vectors"]);
}
