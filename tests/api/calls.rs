//! Calling kernels: signatures, failed checks, host functions, raw pointers and the fallback.

use std::cell::RefCell;

use vplan::{Argument, Effects, Error, ErrorKind, Function, HostFunction, Options, Scalar, Target, Type};

use crate::{axpy, kernels};

#[test]
fn a_call_that_does_not_fit_the_signature_runs_nothing() {
    let (kernel, x, mut y) = (axpy().jit(&Options::new()).unwrap(), [1; 4], [0; 4]);
    let refused = |result: Result<(), Error>| {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Signature);
        error.to_string()
    };
    assert_eq!(refused(kernel.call((2, &x))), "`axpy` takes 3 arguments, not 2");
    assert_eq!(refused(kernel.call((2u32, &x, &mut y))), "`axpy` takes i32 as `a`, not u32");
    assert_eq!(refused(kernel.call((2, &[1i8; 4], &mut y))), "`axpy` takes &[i32] as `x`, not &[i8]");
    assert_eq!(refused(kernel.call((2, &x, &y))), "`axpy` takes &mut [i32] as `y`, not &[i32]");
    assert_eq!(refused(kernel.call((2, x.as_ptr(), &mut y))), "`axpy` takes &[i32] as `x`, not pointer");
    assert_eq!(refused(kernel.call::<f32>((2, &x, &mut y)).map(drop)), "`axpy` returns nothing, not f32");
    assert_eq!(y, [0; 4]);
}

#[test]
fn a_short_slice_stops_the_call_just_where_the_scalar_loop_stops() {
    let x: Vec<i32> = (1..=300).collect();
    for (kernel, length) in itertools::iproduct!(&kernels(&axpy()), [0, 1, 31, 64, 203, 299]) {
        let mut y = vec![0; 300];
        let error = kernel.call::<()>((2, &x, &mut y[..length])).unwrap_err();
        assert_eq!((error.kind(), error.tag()), (ErrorKind::OutOfBounds, Some(7)));
        assert!(error.location().unwrap().file().ends_with("main.rs"), "{error}");
        let expected: Vec<_> = (0..300).map(|i| if i < length { 2 * x[i] } else { 0 }).collect();
        assert_eq!(y, expected, "{kernel:?}");
    }
}

#[test]
fn indices_that_come_from_data_are_checked() {
    let take = Function::build("take", |b| {
        let (table, indices, sum) =
            (b.slice("table", Type::U16), b.slice("indices", Type::I8), b.variable("sum", 0u16));
        b.for_range(0, indices.len(), |i| sum.set(sum.get() + table.skip(1).get(indices.get(i))));
        b.return_value(sum.get());
    });
    for kernel in kernels(&take.unwrap()) {
        let (table, mut indices) = ([9u16, 1, 2, 3], [2i8; 200]);
        assert_eq!(kernel.call((&table, &indices)), Ok(600u16));
        assert_eq!(kernel.call((&[0u16; 0], &[0i8; 0])), Ok(0u16));
        for wild in [3, -1, i8::MIN] {
            indices[150] = wild;
            assert_eq!(kernel.call::<u16>((&table, &indices)).unwrap_err().kind(), ErrorKind::OutOfBounds);
        }
    }
}

#[test]
fn a_division_that_would_fault_is_an_error() {
    let divide = Function::build("divide", |b| {
        let (values, divisors) = (b.slice_mut("values", Type::I32), b.slice("divisors", Type::I32));
        b.for_range(0, values.len(), |i| values.set(i, values.get(i) / divisors.get(i)));
    });
    for kernel in kernels(&divide.unwrap()) {
        for (divisor, kind) in [(0, ErrorKind::DivisionByZero), (-1, ErrorKind::DivisionOverflow)] {
            let (mut values, mut divisors) = ([i32::MIN; 100], [2; 100]);
            divisors[77] = divisor;
            assert_eq!(kernel.call::<()>((&mut values, &divisors)).unwrap_err().kind(), kind);
            assert_eq!(values, std::array::from_fn(|i| if i < 77 { i32::MIN / 2 } else { i32::MIN }));
        }
    }
}

#[test]
fn checked_arithmetic_stops_where_rust_gives_none() {
    macro_rules! check {
        ($($method:ident $ty:ident $rust:ty),*) => {$(
            let function = Function::build("checked", |b| {
                let (values, by) = (b.slice_mut("values", Type::$ty), b.parameter("by", Type::$ty));
                b.for_range(0, values.len(), |i| values.set(i, values.get(i).$method(by)));
            });
            for (kernel, last) in itertools::iproduct!(&kernels(&function.unwrap()), [<$rust>::MIN, 9, <$rust>::MAX]) {
                let mut values: [$rust; 100] = std::array::from_fn(|i| if i == 77 { last } else { 7 });
                let (mut expected, outcome) = (values, kernel.call::<()>((&mut values, 3 as $rust)));
                let fits = expected.iter_mut().try_for_each(|value| value.$method(3).map(|result| *value = result));
                assert_eq!((outcome.map_err(|error| error.kind()), values), (fits.ok_or(ErrorKind::Overflow), expected));
            }
        )*};
    }
    check!(checked_add I32 i32, checked_add U8 u8, checked_sub I64 i64, checked_sub U16 u16);
    check!(checked_mul I16 i16, checked_mul U32 u32, checked_mul I64 i64, checked_mul U64 u64);
}

#[test]
fn a_requirement_fails_in_the_callers_words() {
    let roots = Function::build("roots", |b| {
        let values = b.slice_mut("values", Type::F32);
        b.for_range(0, values.len(), |i| {
            b.require(values.get(i).ge(0), "no root of a negative number");
            values.set(i, values.get(i).sqrt());
        });
    });
    for kernel in kernels(&roots.unwrap()) {
        let mut values: [f32; 100] = std::array::from_fn(|i| if i == 77 { -1.0 } else { 4.0 });
        let error = kernel.call::<()>((&mut values,)).unwrap_err();
        assert_eq!((error.kind(), error.message()), (ErrorKind::Requirement, "no root of a negative number"));
        assert_eq!(values[76..79], [2.0, -1.0, 4.0]);
    }
}

#[test]
fn an_unaligned_number_lies_wholly_in_its_slice() {
    let spread = Function::build("spread", |b| {
        let (bytes, out) = (b.slice("bytes", Type::U8), b.slice_mut("out", Type::U32));
        b.for_range(0, out.len(), |i| out.set(i, bytes.get_unaligned(i * 5 + 1, Type::U32).mul_high(1_000_000)));
    });
    let bytes: Vec<u8> = (0..500u32).map(|i| (i * 37) as u8).collect();
    let word = |i: usize| u64::from(u32::from_le_bytes(bytes[5 * i + 1..][..4].try_into().unwrap()));
    for kernel in kernels(&spread.unwrap()) {
        let mut out = [0u32; 100];
        let error = kernel.call::<()>((&bytes[..499], &mut out)).unwrap_err();
        assert_eq!(
            (error.message(), out[99]),
            ("an index is out of bounds of `bytes`: the index is 499, and the length 499", 0)
        );
        kernel.call::<()>((&bytes, &mut out)).unwrap();
        assert_eq!(out, std::array::from_fn(|i| ((word(i) * 1_000_000) >> 32) as u32));
    }
}

#[test]
fn slices_hold_booleans_unless_a_raw_pointer_could_spoil_them() {
    let filter = |leaks: bool| {
        let built = Function::build("filter", |b| {
            let (wanted, kept) = (b.slice("wanted", Type::Bool), b.slice_mut("kept", Type::Bool));
            b.for_range(0, kept.len(), |i| kept.set(i, wanted.get(i) & !kept.get(i)));
            _ = leaks.then(|| kept.as_pointer());
        });
        built.unwrap()
    };
    let [wanted, before]: [[bool; 100]; 2] = [2, 3].map(|period| std::array::from_fn(|i| i % period == 0));
    for kernel in kernels(&filter(false)) {
        let mut kept = before;
        kernel.call::<()>((&wanted, &mut kept)).unwrap();
        assert_eq!(kept.map(u8::from), std::array::from_fn(|i| u8::from(wanted[i] && !before[i])));
    }
    let error = filter(true).interpret::<()>((&wanted, &mut { before })).unwrap_err();
    assert_eq!(error.message(), "`filter` has raw pointers, so `kept` cannot be a &mut [bool]");
}

#[test]
fn a_tuple_holds_sixteen_arguments() {
    let digits = Function::build("digits", |b| {
        let digits = (0..16).map(|_| b.parameter("digit", Type::I32).cast(Type::U64));
        b.return_value(digits.reduce(|number, digit| number * 16 + digit).unwrap());
    });
    let number =
        digits.unwrap().jit(&Options::new()).unwrap().call((0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    assert_eq!(number, Ok(0x0123_4567_89ab_cdef_u64));
}

#[test]
fn arguments_and_results_can_be_of_types_that_only_run_time_knows() {
    let values = (0..7).flat_map(|n: u8| [Scalar::I8(-1 - n as i8), Scalar::F32(n.into()), Scalar::U16(65_000)]);
    let weigh = Function::build("weigh", |b| {
        let parameters = values.clone().map(|value| b.parameter("p", value.ty()).cast(Type::F64));
        b.return_value(parameters.fold(b.constant(0.0), |total, value| total * 2 + value));
    });
    let (weigh, arguments) = (weigh.unwrap(), || values.clone().map(Argument::from).collect::<Vec<_>>());
    let expected = (0..7).fold(0.0, |total, n| total * 8.0 + f64::from(4 * (-1 - n) + 2 * n + 65_000));
    assert_eq!((weigh.parameters().len(), weigh.result()), (21, Some(Type::F64)));
    assert_eq!(weigh.interpret(arguments()), Ok(Some(Scalar::F64(expected))));
    assert_eq!(weigh.jit(&Options::new()).unwrap().call(arguments()), Ok(expected));
}

#[test]
fn loops_nest_and_leave_early() {
    let first_pair = Function::build("first_pair", |b| {
        let (values, sum) = (b.slice("values", Type::U32), b.parameter("sum", Type::U32));
        b.for_range(0, values.len(), |i| {
            let (rest, j) = (values.skip(i + 1), b.variable("j", 0u64));
            let search = || {
                b.if_then((values.get(i) + rest.get(j.get())).eq(sum), || b.return_value(i.cast(Type::I64)));
                j.set(j.get() + 1);
            };
            b.while_loop(|| j.get().lt(rest.len()), search);
        });
        b.return_value(-1);
    });
    let values: Vec<u32> = (0..150).map(|i| 2 * i).collect();
    for kernel in kernels(&first_pair.unwrap()) {
        assert_eq!([2u32, 320, 321].map(|sum| kernel.call::<i64>((&values, sum)).unwrap()), [0, 11, -1]);
    }
}

#[test]
fn host_functions_with_effects_are_called_in_order() {
    thread_local!(static SEEN: RefCell<Vec<(i8, f32)>> = RefCell::default());
    extern "C" fn log(index: i8, value: f32) {
        SEEN.with_borrow_mut(|seen| seen.push((index, value)));
    }
    extern "C" fn cube(x: f32) -> f32 {
        x * x * x
    }
    let log = HostFunction::new("log", log as extern "C" fn(i8, f32), Effects::Any);
    let cube = HostFunction::new("cube", cube as extern "C" fn(f32) -> f32, Effects::None);
    let cubes = Function::build("cubes", |b| {
        let values = b.slice_mut("values", Type::F32);
        b.for_range(0, values.len(), |i| values.set(i, b.call(&cube, &[values.get(i)]).unwrap() + 1));
        b.for_range(0, values.len(), |i| _ = b.call(&log, &[-i.cast(Type::I8), values.get(i)]));
    });
    for kernel in kernels(&cubes.unwrap()) {
        kernel.call::<()>((&mut (0..99u8).map(f32::from).collect::<Vec<_>>(),)).unwrap();
        assert_eq!(SEEN.take(), (0..99).map(|i: i8| (-i, f32::from(i).powi(3) + 1.0)).collect::<Vec<_>>());
        assert_eq!(
            kernel.remarks().iter().filter_map(|remark| remark.declined()).any(|why| why.code() == "call"),
            !kernel.remarks().is_empty()
        );
    }
}

fn shifted_copy() -> Function {
    let built = Function::build("shifted_copy", |b| {
        let (to, from) = (b.pointer("to", Type::U8), b.pointer("from", Type::U8));
        b.for_range(0, b.parameter("n", Type::I32), |i| to.set(i, from.get(i) + 1));
    });
    built.unwrap()
}

#[test]
fn raw_pointers_need_an_unsafe_call_but_the_interpreter_checks_them() {
    let (function, from, mut to) = (shifted_copy(), [1u8; 8], [0u8; 8]);
    let refusal = function.jit(&Options::new()).unwrap().call::<()>((&mut to, &from, 8)).unwrap_err();
    assert_eq!((refusal.kind(), to), (ErrorKind::Signature, [0; 8]));
    assert_eq!(function.interpret::<()>((&mut to, &from, 9)).unwrap_err().kind(), ErrorKind::Undefined);
    assert_eq!(to, [2; 8]);
}

#[test]
#[expect(unsafe_code, reason = "tests the unsafe calls")]
fn raw_pointers_may_overlap() {
    let kernel = shifted_copy().jit(&Options::new()).unwrap();
    // SAFETY: the kernel is alive, and has this signature.
    let direct: extern "C" fn(*mut u8, *const u8, i32) = unsafe { std::mem::transmute(kernel.address().unwrap()) };
    for distance in [0, 1, 5, 200] {
        let (mut expected, mut checked, mut unchecked) = ([0u8; 500], [0u8; 500], [0u8; 500]);
        (0..300).for_each(|i| expected[i + distance] = expected[i].wrapping_add(1));
        let [first, second] = [checked.as_mut_ptr(), unchecked.as_mut_ptr()];
        // SAFETY: both pointers have 300 bytes of one array before them.
        unsafe { kernel.call_unchecked::<()>((first.add(distance), first, 300)).unwrap() };
        direct(second.wrapping_add(distance), second, 300);
        assert_eq!([checked, unchecked], [expected; 2]);
    }
}

#[test]
fn code_for_another_cpu_runs_in_the_interpreter_and_says_so() {
    for name in [crate::FOREIGN, "rv64gcv", "cortex-a9"] {
        let kernel = axpy().jit(&Options::new().target(Target::named(name).unwrap())).unwrap();
        assert!(kernel.fallback().is_some() && kernel.address().is_none(), "{name}");
        let mut y = [1; 70];
        kernel.call::<()>((3, &[5; 70], &mut y)).unwrap();
        assert_eq!(y, [16; 70]);
    }
}

#[test]
fn threads_compile_and_call_at_once() {
    let function = axpy();
    let shared = function.jit(&Options::new()).unwrap();
    std::thread::scope(|scope| {
        for a in 0..4 {
            let (function, shared) = (&function, &shared);
            scope.spawn(move || {
                let (own, mut y) = (function.jit(&Options::new()).unwrap(), [0; 333]);
                [&own, shared].repeat(50).iter().for_each(|kernel| kernel.call((a, &[1; 333], &mut y)).unwrap());
                assert_eq!(y, [100 * a; 333]);
            });
        }
    });
}

#[test]
fn an_object_refuses_two_functions_of_one_name() {
    extern "C" fn half(x: f64) -> f64 {
        x / 2.0
    }
    extern "C" fn twice(x: f64) -> f64 {
        x * 2.0
    }
    let options = Options::new().target(Target::named("haswell").unwrap());
    let compile = |names: [&str; 2]| {
        let built = Function::build("f", |b| {
            let x = b.parameter("x", Type::F64);
            let hosts = [(names[0], half as extern "C" fn(f64) -> f64), (names[1], twice)];
            let [one, other] = hosts.map(|(name, host)| b.call(&HostFunction::new(name, host, Effects::None), &[x]));
            b.return_value(one.unwrap() + other.unwrap());
        });
        built.unwrap().compile(&options).map(drop).map_err(|error| error.message().to_owned())
    };
    assert_eq!(compile(["g", "h"]), Ok(()));
    assert!(compile(["h", "h"]).unwrap_err().contains("called `h`"));
    assert!(compile(["f", "h"]).unwrap_err().contains("called `f`"));
}
