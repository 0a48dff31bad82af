//! Each mistake is an error that names its operation, and building goes on without a panic.

use rstest::rstest;

use super::super::*;

extern "C" fn half(x: f32) -> f32 {
    x / 2.0
}

fn call_half(b: &Builder, arguments: &[Value]) {
    let half = HostFunction::new("half", half as extern "C" fn(f32) -> f32, Effects::None);
    b.return_value(b.call(&half, arguments).unwrap());
}

fn value_of_ended_branch(b: &Builder) {
    let (x, mut doubled) = (b.parameter("x", Type::I32), None);
    b.if_then(x.gt(0), || doubled = Some(x * 2));
    b.return_value(doubled.unwrap());
}

fn counter_of_ended_loop(b: &Builder) {
    let mut counter = None;
    b.for_range(0, 9, |i| counter = Some(i));
    _ = counter.unwrap() + 1;
}

fn variable_of_sibling_branch(b: &Builder) {
    let shared = std::cell::Cell::new(None);
    b.if_else(true, || shared.set(Some(b.variable("v", 1))), || shared.get().unwrap().set(2));
}

#[rstest]
#[case::mixed(|b: &Builder| _ = b.constant(1) + b.constant(1.0), "`add`: the operands are i32 and f64, which differ")]
#[case::signs(|b: &Builder| _ = b.constant(1u8).lt(b.constant(1i8)), "`lt`: the operands are u8 and i8")]
#[case::too_large(|b: &Builder| _ = b.constant(1u8) * 256, "`mul`: the constant 256 is not a value of u8")]
#[case::negative(|b: &Builder| _ = -1 & b.constant(1u32), "`bitand`: the constant -1 is not a value of u32")]
#[case::fraction(|b: &Builder| _ = b.constant(1) / 2.0, "`div`: the constant 2.0 is not a value of i32")]
#[case::inexact(|b: &Builder| _ = b.constant(1f32) + 16_777_217, "the constant 16777217 is not a value of f32")]
#[case::overflowing(|b: &Builder| _ = b.constant(1f32) + 1e300, "the constant 1e300 is not a value of f32")]
#[case::float_shift(|b: &Builder| _ = b.constant(1) << 2.0, "`shl`: expected an integer, found f64")]
#[case::integer_root(|b: &Builder| _ = b.constant(4).sqrt(), "`sqrt`: expected a float, found i32")]
#[case::unsigned_negation(|b: &Builder| _ = -b.constant(4u8), "`neg`: expected a signed integer or a float")]
#[case::sum_of_bools(|b: &Builder| _ = b.constant(true) + true, "`add`: expected a number, found bool")]
#[case::addend(|b: &Builder| _ = b.constant(1f32).mul_add(b.constant(1.0), 1), "`mul_add`: expected f32, found f64")]
#[case::to_bool(|b: &Builder| _ = b.constant(4).cast(Type::Bool), "`cast`: there is no conversion from i32 to bool")]
#[case::widths(|b: &Builder| _ = b.constant(4).reinterpret(Type::F64), "`reinterpret`: there is no conversion")]
#[case::condition(|b: &Builder| b.if_then(b.constant(1), || ()), "`if_then`: expected bool, found i32")]
#[case::loop_condition(|b: &Builder| b.while_loop(|| b.constant(1), || ()), "`while_loop`: expected bool")]
#[case::range(|b: &Builder| b.for_range(0.0, 1.0, |i| _ = i + 1), "`for_range`: expected an integer, found f64")]
#[case::assignment(|b: &Builder| b.variable("v", 0).set(b.constant(0u64)), "`set`: expected i32, found u64")]
#[case::read_only(|b: &Builder| b.slice("s", Type::U8).set(0, 0), "`set`: the slice is read-only")]
#[case::index(|b: &Builder| _ = b.slice("s", Type::U8).get(0.5), "`get`: expected an integer, found f64")]
#[case::element(|b: &Builder| _ = b.slice("s", Type::Pointer).get(0), "`slice`: expected a number or a bool, found pointer")]
#[case::not_bytes(|b: &Builder| _ = b.slice("s", Type::U16).get_unaligned(0, Type::U32), "`get_unaligned`: expected u8, found u16")]
#[case::address(|b: &Builder| _ = b.constant(0).pointer_to(Type::U8).get(0), "`pointer_to`: expected pointer")]
#[case::stray_break(|b: &Builder| b.break_loop(), "`break_loop`: there is no loop around it")]
#[case::stray_continue(|b: &Builder| b.if_then(true, || b.continue_loop()), "`continue_loop`: there is no loop")]
#[case::no_result(|b: &Builder| b.if_then(true, || b.return_value(1)), "`build`: the function returns i32 on one path")]
#[case::late_result(|b: &Builder| (b.return_early(), b.return_value(1)).1, "`return_value`: the function returns i32")]
#[case::arity(|b: &Builder| call_half(b, &[]), "`call`: `half` takes 1 arguments, not 0")]
#[case::argument(|b: &Builder| call_half(b, &[b.constant(1.0)]), "`call`: expected f32, found f64")]
#[case::ended_branch(value_of_ended_branch, "`return_value`: an operand was made in a branch or loop that has ended")]
#[case::ended_loop(counter_of_ended_loop, "`add`: an operand was made in a branch or loop that has ended")]
#[case::ended_variable(variable_of_sibling_branch, "`set`: the variable `v` was declared in a branch or loop")]
fn a_mistake_is_an_error(#[case] body: fn(&Builder), #[case] message: &str) {
    let error = build("f", body).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn a_value_of_another_builder_is_an_error() {
    let outer = build("outer", |outer| {
        let foreign = (0..9).fold(outer.parameter("x", Type::I32), |x, _| x * x);
        let error = build("inner", |inner| inner.return_value(inner.constant(1) + foreign)).unwrap_err();
        assert!(error.to_string().ends_with("`add`: an operand belongs to another builder"), "{error}");
    });
    assert!(outer.is_ok());
}

#[test]
fn the_first_mistake_is_kept_with_its_line_and_tag() {
    let mut line = 0;
    let built = build("f", |b| {
        let wrong = b.tagged(7, || (b.constant(1.0) ^ 1, line = line!()).0);
        b.return_value(wrong.sqrt());
    });
    let error = built.unwrap_err();
    assert_eq!((error.operation(), error.tag(), error.location().line()), ("bitxor", Some(7), line));
}

type Enclosure = fn(&Builder, &dyn Fn());

#[rstest]
#[case("if_then", |b: &Builder, body: &dyn Fn()| b.if_then(b.parameter("c", Type::Bool), body))]
#[case("if_else", |b: &Builder, body: &dyn Fn()| b.if_else(b.parameter("c", Type::Bool), || (), body))]
#[case("for_range", |b: &Builder, body: &dyn Fn()| b.for_range(0, 9, |_| body()))]
#[case("while_loop", |b: &Builder, body: &dyn Fn()| b.while_loop(|| b.constant(true), body))]
#[case("repeat", |b: &Builder, body: &dyn Fn()| b.repeat(body))]
#[case("allow", |b: &Builder, body: &dyn Fn()| b.allow(Permission::Reassociate, body))]
#[case("tagged", |b: &Builder, body: &dyn Fn()| b.tagged(1, body))]
fn a_panic_that_is_caught_is_a_mistake(#[case] operation: &str, #[case] enclose: Enclosure) {
    let built = build("f", |b| {
        let count = b.variable("count", 0);
        let give_up = || {
            count.set(count.get() + 1);
            panic!("the front end gave up")
        };
        b.for_range(0, 9, |_| {
            b.if_then(count.get().lt(5), || {
                assert!(panic::catch_unwind(AssertUnwindSafe(|| enclose(b, &give_up))).is_err());
                b.repeat(|| count.set(2));
            });
        });
        b.return_value(count.get());
    });
    assert_eq!(built.unwrap_err().to_string(), format!("`{operation}`: its body panicked, and so was never closed"));
}
