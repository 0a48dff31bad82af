//! Each operation of the builder against Rust's own, on edge values, in a loop that can be vectorized.

use std::fmt::Debug;

use itertools::Itertools;
use vplan::{Element, Function, Type, Value};

use crate::kernels;

type Operation = for<'b> fn(Value<'b>, Value<'b>) -> Value<'b>;

/// Checks `built` on each pair of `edges` for which `expected` has an answer. Debug text tells zeros apart, but not NaNs.
fn check<T: Element + Debug, R: Element + Debug + Default>(
    name: &str,
    edges: &[T],
    built: Operation,
    expected: fn(T, T) -> Option<R>,
) {
    let function = Function::build(name, |b| {
        let out = b.slice_mut("out", R::TYPE);
        let [x, y] = ["x", "y"].map(|name| b.slice(name, T::TYPE).take(out.len()));
        b.for_range(0, out.len(), |i| out.set(i, built(x.get(i), y.get(i))));
    });
    let pairs = edges.iter().cartesian_product(edges);
    let (x, y, expected): (Vec<T>, Vec<T>, Vec<R>) =
        pairs.filter_map(|(&x, &y)| Some((x, y, expected(x, y)?))).multiunzip();
    for kernel in kernels(&function.unwrap()) {
        let mut out = vec![R::default(); x.len()];
        kernel.call::<()>((&mut out, &x, &y)).unwrap();
        if let Some(i) = (0..x.len()).find(|&i| format!("{:?}", out[i]) != format!("{:?}", expected[i])) {
            let (ty, remarks) = (T::TYPE, kernel.remarks().iter().join("; "));
            panic!(
                "{ty} {name} of {:?} and {:?} is {:?}, not {:?}: {kernel:?} {remarks}",
                x[i], y[i], out[i], expected[i]
            );
        }
    }
}

/// Each line is an operation in the builder, then in Rust.
macro_rules! check_all {
    ($edges:expr, |$x:ident, $y:ident| $($built:expr => $rust:expr;)*) => {$(
        check(stringify!($built), &$edges, |$x, $y| ($built, $y).0, |$x, $y| (Some($rust), $y).0);
    )*};
}

/// The six comparisons as the bits of one byte.
fn comparisons<'b>(x: Value<'b>, y: Value<'b>) -> Value<'b> {
    let outcomes = [x.eq(y), x.ne(y), x.lt(y), x.le(y), x.gt(y), x.ge(y)].map(|holds| holds.cast(Type::U8));
    outcomes.into_iter().reduce(|bits, bit| bits << 1 | bit).unwrap()
}

fn expected_comparisons<T: PartialOrd>(x: T, y: T) -> u8 {
    [x == y, x != y, x < y, x <= y, x > y, x >= y].into_iter().fold(0, |bits, bit| bits << 1 | u8::from(bit))
}

macro_rules! integers {
    ($($ty:ident)*) => {mod integers {$(
        #[test]
        fn $ty() {
            use super::*;
            let edges = [0, 1, 2, 7, $ty::BITS as $ty, 101, $ty::MAX / 3, $ty::MAX / 2 + 1, $ty::MAX, $ty::MIN, !0, !6];
            check_all!(edges, |x, y|
                (x + y) * (3 - x) => x.wrapping_add(y).wrapping_mul((3 as $ty).wrapping_sub(x));
                (x & y | 5) ^ !x => (x & y | 5) ^ !x;
                x << y => x.wrapping_shl(y as u32);
                x >> y => x.wrapping_shr(y as u32);
                x / 7 + x % 10 => x / 7 + x % 10;
                x.rotate_left(y) + x.rotate_right(3) => x.rotate_left(y as u32).wrapping_add(x.rotate_right(3));
                x.max(y) - x.min(y) => x.abs_diff(y) as $ty;
                x.saturating_add(y) ^ x.saturating_sub(y) => x.saturating_add(y) ^ x.saturating_sub(y);
                x.count_ones() + y.leading_zeros() => (x.count_ones() + y.leading_zeros()) as $ty;
                x.trailing_zeros() ^ y.swap_bytes() => x.trailing_zeros() as $ty ^ y.swap_bytes();
                comparisons(x, y) => expected_comparisons(x, y);
                x.lt(y).select(x.cast(Type::I64), y.cast(Type::I8).cast(Type::I64)) => if x < y { x as i64 } else { (y as i8).into() };
                x.cast(Type::F32).cast(Type::F64) + y.cast(Type::F64) => f64::from(x as f32) + y as f64;
            );
            check("division", &edges, |x, y| (x / y) ^ (x % y), |x, y| Some(x.checked_div(y)? ^ (x % y)));
        }
    )*}};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

#[test]
fn signed_integers() {
    check_all!([0, 1, -1, i16::MIN, i16::MAX], |x, y| x.abs() ^ -y => x.wrapping_abs() ^ y.wrapping_neg(););
}

macro_rules! floats {
    ($($ty:ident $bits:ident),*) => {mod floats {$(
        #[test]
        fn $ty() {
            use super::*;
            let tiny = $ty::MIN_POSITIVE / 4.0;
            let edges = [0.0, -0.0, 0.5, -1.5, 2.5, 0.1, 300.7, -3e9, 1e19, tiny, $ty::MAX, $ty::NEG_INFINITY, $ty::NAN];
            check_all!(edges, |x, y|
                (x + y) * (1.0 - x) / -y => (x + y) * (1.0 - x) / -y;
                x.mul_add(y, 0.25) => libm::Libm::<$ty>::fma(x, y, 0.25);
                x.abs().sqrt().copysign(y.reinterpret(Type::$bits).lt(0).select(-1, x.abs().min(1))) => x.abs().sqrt().copysign(if y.is_sign_negative() { -1.0 } else { 1.0 });
                x.floor() + y.ceil() * 8 => x.floor() + y.ceil() * 8.0;
                x.round() => x.round();
                x.trunc() + y.round_ties_even() * 8 => x.trunc() + y.round_ties_even() * 8.0;
                x.min(y) + 0.0 => x.min(y) + 0.0;
                x.max(y) + 0.0 => x.max(y) + 0.0;
                comparisons(x, y) => expected_comparisons(x, y);
                x.cast(Type::U8) => x as u8;
                x.cast(Type::I32) => x as i32;
                x.cast(Type::U32) => x as u32;
                x.cast(Type::I64) => x as i64;
                x.cast(Type::U64) => x as u64;
            );
        }
    )*}};
}

floats!(f32 I32, f64 I64);
