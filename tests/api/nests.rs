//! Nests on safe slices: which loop takes the lanes, what guards it, and what happens where a guard fails.

use itertools::Itertools;
use rstest::rstest;
use vplan::{Builder, ErrorKind, Function, Options, Remark, Target, Type};

use crate::kernels;

const OUTER: u64 = 1;
const MIDDLE: u64 = 2;
const INNER: u64 = 3;

fn remark(function: &Function) -> Remark {
    let kernel = function.jit(&Options::new().target(Target::named("haswell").unwrap())).unwrap();
    kernel.remarks().iter().exactly_one().unwrap().clone()
}

/// `out = a * b`, in i-j-k order.
fn product() -> Function {
    let built = Function::build("product", |b| {
        let side = b.parameter("side", Type::U64);
        let (x, y, out) = (b.slice("a", Type::F32), b.slice("b", Type::F32), b.slice_mut("out", Type::F32));
        let each = |tag, body: &dyn Fn(_)| b.tagged(tag, || b.for_range(0, side, body));
        each(OUTER, &|i| {
            each(MIDDLE, &|j| {
                let sum = b.variable("sum", 0f32);
                each(INNER, &|k| sum.set(sum.get() + x.get(i * side + k) * y.get(k * side + j)));
                out.set(i * side + j, sum.get());
            });
        });
    });
    built.unwrap()
}

#[test]
fn the_consecutive_loop_of_a_product_takes_the_lanes_and_the_others_are_its_rivals() {
    let remark = remark(&product());
    assert_eq!((remark.source().tag(), remark.declined().is_none()), (Some(MIDDLE), true), "{remark}");
    let [inner, outer] = remark.rivals() else { panic!("{:?}", remark.rivals()) };
    assert_eq!((inner.source().tag(), outer.source().tag()), (Some(INNER), Some(OUTER)));
    assert!(remark.guards().iter().any(|guard| guard.is_before_nest() && guard.to_string() == "in bounds"));
}

/// A table that is one element short fails in the last row or the last column, after all earlier stores.
#[rstest]
fn a_failed_guard_leaves_the_error_and_the_stores_to_the_scalar_nest(
    #[values(None, Some(0), Some(1), Some(2))] short: Option<usize>,
) {
    const SIDE: usize = 19;
    let table = |place| (usize::from(short == Some(place))..SIDE * SIDE).map(|i| (i % 23) as f32 / 7.0).collect_vec();
    let (a, b, mut expected) = (table(0), table(1), table(2));
    let fails = (0..SIDE).cartesian_product(0..SIDE).try_for_each(|(i, j)| {
        let sum = (0..SIDE).try_fold(0.0, |sum, k| Some(sum + a.get(i * SIDE + k)? * b.get(k * SIDE + j)?))?;
        expected.get_mut(i * SIDE + j).map(|out| *out = sum)
    });
    assert_eq!(fails.is_none(), short.is_some());
    let errors = kernels(&product()).map(|kernel| {
        let mut out = table(2);
        let error = kernel.call::<()>((SIDE as u64, &a, &b, &mut out)).err();
        assert_eq!(out, expected);
        error.map(|error| (error.kind(), error.to_string()))
    });
    assert_eq!(errors[0].as_ref().map(|error| error.0), short.map(|_| ErrorKind::OutOfBounds));
    assert!(errors.iter().all_equal(), "{errors:?}");
}

fn filter(b: &Builder, spelling: &str) {
    let (x, h, out) = (b.slice("x", Type::F32), b.slice("h", Type::F32), b.slice_mut("out", Type::F32));
    b.for_range(0, out.len(), |i| {
        let sum = b.variable("sum", 0f32);
        match spelling {
            "loop" => b.for_range(0u64, 8, |j| sum.set(sum.get() + x.get(i + j) * h.get(j))),
            "written out" => (0..8u64).for_each(|j| sum.set(sum.get() + x.get(i + j) * h.get(j))),
            _ => {
                let (x, h) = (x.skip(i).take(8u64), h.take(8u64));
                b.for_range(0u64, 8, |j| sum.set(sum.get() + x.get(j) * h.get(j)));
            }
        }
        out.set(i, sum.get());
    });
}

#[test]
fn the_spellings_of_a_short_filter_get_one_plan() {
    let (x, h) = ((0..107).map(|i| i as f32 / 3.0).collect_vec(), [1.0, -2.5, 0.1, 7.0, 3.0, 0.3, -1.0, 9.0f32]);
    let expected = x.windows(8).map(|window| window.iter().zip(h).fold(0.0, |sum, (x, h)| sum + x * h)).collect_vec();
    let stages = ["loop", "written out", "window"].map(|spelling| {
        let function = Function::build("filter", |b| filter(b, spelling)).unwrap();
        for kernel in kernels(&function) {
            let mut out = vec![0f32; expected.len()];
            kernel.call::<()>((&x, &h, &mut out)).unwrap();
            assert_eq!(out, expected);
        }
        remark(&function).stages().to_vec()
    });
    assert!(!stages[0].is_empty() && stages.iter().all_equal(), "{stages:?}");
}
