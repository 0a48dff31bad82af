//! The math functions give the same bits however a loop is compiled. `testing/math` measures their errors.

use rstest::rstest;
use vplan::{Builder, ErrorKind, Function, Options, Permission, Tail, Target, Type, Value};

type Formula = for<'b> fn(Value<'b>, Value<'b>) -> Value<'b>;

/// Each with the `libm` crate's, since MinGW's are too rough to judge by.
#[expect(clippy::type_complexity, reason = "a table")]
const FUNCTIONS: [(Formula, fn(f64, f64) -> f64); 22] = {
    macro_rules! table {
        ($($unary:ident=$one:ident)*; $($binary:ident=$two:ident)*) => {[
            $((|x, _| x.$unary(), |x, _| libm::$one(x)),)*
            $((|x, y| x.$binary(y), libm::$two),)*
        ]};
    }
    table! {
        exp=exp exp2=exp2 exp_m1=expm1 ln=log log2=log2 log10=log10 ln_1p=log1p cbrt=cbrt sin=sin cos=cos tan=tan
        asin=asin acos=acos atan=atan sinh=sinh cosh=cosh tanh=tanh erf=erf erfc=erfc; powf=pow hypot=hypot atan2=atan2
    }
};

/// Runs of ordinary numbers, so that some vectors take no detour, between others of every kind.
fn arguments(seed: u64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let special =
        [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e-40, 1e-310, -100.0, 3e30, 1e300];
    let one = |place: usize| match (place / 40 % 2, random.u8(..3)) {
        (0, _) | (_, 0) => random.f64(),
        (_, 1) => (random.f64() - 0.5) * 2f64.powi(random.i32(-20..40)),
        _ => special[random.usize(..special.len())],
    };
    (0..157).map(one).collect()
}

/// `out[i] = formula(x[i], y[i])`, computed in `ty` from and to doubles.
fn map(ty: Type, is_approximate: bool, formula: impl for<'b> Fn(Value<'b>, Value<'b>) -> Value<'b>) -> Function {
    let built = Function::build("map", |b| {
        let (x, y, out) = (b.slice("x", Type::F64), b.slice("y", Type::F64), b.slice_mut("out", Type::F64));
        let body = |i| out.set(i, formula(x.get(i).cast(ty), y.get(i).cast(ty)).cast(Type::F64));
        let all = || b.for_range(0, out.len(), body);
        if is_approximate { b.allow(Permission::Approximate, all) } else { all() }
    });
    built.unwrap()
}

/// From the interpreter, if there are no `options`.
fn results(function: &Function, options: Option<&Options>) -> Vec<f64> {
    let (x, y, mut out) = (arguments(1), arguments(2), arguments(3));
    match options {
        Some(options) => function.jit(options).unwrap().call::<()>((&x, &y, &mut out)).unwrap(),
        None => function.interpret::<()>((&x, &y, &mut out)).unwrap(),
    }
    out
}

fn bits(values: &[f64]) -> Vec<Option<u64>> {
    values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits())).collect()
}

#[track_caller]
fn assert_close(found: &[f64], expected: impl Fn(f64, f64) -> f64) {
    for ((&found, x), y) in found.iter().zip(arguments(1)).zip(arguments(2)) {
        let expected = expected(x, y);
        let is_close =
            expected.is_finite() && expected != 0.0 && (found - expected).abs() <= expected.abs() * 2e-15 + 2e-323;
        assert!(is_close || bits(&[found]) == bits(&[expected]), "({x:e}, {y:e}) gives {found:e}, not {expected:e}");
    }
}

#[rstest]
fn every_plan_gives_the_interpreters_bits(
    #[values(Type::F32, Type::F64)] ty: Type,
    #[values(false, true)] is_approximate: bool,
) {
    let plans = [
        Options::new().vectorize(false),
        Options::new(),
        Options::new().vf(2).uf(3).tail(Tail::Epilogue),
        Options::new().vf(16).tail(Tail::Mask),
    ];
    for (formula, reference) in FUNCTIONS {
        let function = map(ty, is_approximate, formula);
        // On some cores a vector's square root takes as long as its lanes' would.
        assert!(function.jit(&Options::new().force(true)).unwrap().remarks()[0].declined().is_none(), "{function}");
        let expected = results(&function, None);
        for options in &plans {
            assert_eq!(bits(&results(&function, Some(options))), bits(&expected), "{options:?}\n{function}");
        }
        if ty == Type::F64 {
            assert_close(&expected, reference);
        }
    }
}

/// How often the one vector loop of `function` tests whether any lane needs a detour.
fn branches(function: &Function) -> usize {
    let options = Options::new().target(Target::named("haswell").unwrap()).vf(4).uf(1).tail(Tail::Mask);
    function.disassemble(&options).unwrap().matches("vmovmskp").count()
}

/// Each with the detours that it can take.
const RANGES: [(Formula, usize); 9] = [
    (|x, _| x.max(-80).min(80).exp(), 0),
    (|x, _| x.max(-800).min(80).exp(), 1),
    (|x, _| x.abs().gt(9).select(9, x.abs()).exp(), 1),
    (|x, _| x.abs().lt(9).select(x.abs(), 9).sinh(), 0),
    (|x, _| (x.cast(Type::U8).cast(x.ty()) / 256 + 0.001).ln(), 0),
    (|x, _| (x.cast(Type::U8).cast(x.ty()) / 256).ln(), 1),
    (|x, _| (x.min(9).max(-9).sin() * 3).exp().ln_1p().tanh(), 0),
    (|x, _| x.sin() * x.cos() + x.tan(), 1),
    (|x, y| x.sin() * y.cos(), 2),
];

#[rstest]
fn only_the_detours_that_can_be_taken_are_kept(#[values(Type::F32, Type::F64)] ty: Type) {
    for (formula, detours) in RANGES {
        let function = map(ty, false, formula);
        assert_eq!(branches(&function), detours, "{function}");
        // The interpreter knows nothing of ranges.
        assert_eq!(bits(&results(&function, Some(&Options::new()))), bits(&results(&function, None)), "{function}");
    }
}

#[rstest]
#[case(false, &[0.0, 1.0, 2.0, -1.0, 0.5])]
#[case(true, &[3.0, 4.0, -2.0, -0.5, 1.5])]
fn a_constant_exponent_needs_no_logarithm(#[case] is_approximate: bool, #[case] exponents: &[f64]) {
    for &exponent in exponents {
        let function = map(Type::F64, is_approximate, |x, _| x.powf(exponent));
        assert!(!function.to_string().contains("pow"), "{function}");
        assert_close(&results(&function, Some(&Options::new())), |x, _| libm::pow(x, exponent));
    }
}

#[rstest]
#[case(Type::F16)]
#[case(Type::BF16)]
fn a_half_goes_through_single_precision(#[case] ty: Type) {
    let (own, wide) =
        (map(ty, false, |x, y| x.atan2(y)), map(ty, false, |x, y| x.cast(Type::F32).atan2(y.cast(Type::F32)).cast(ty)));
    assert_eq!(bits(&results(&own, Some(&Options::new()))), bits(&results(&wide, None)));
}

fn softmax(b: &Builder) {
    let out = b.slice_mut("out", Type::F32);
    let (x, top, sum) = (b.slice("x", Type::F32), b.variable("top", f32::NEG_INFINITY), b.variable("sum", 0f32));
    b.for_range(0, out.len(), |i| top.set(top.get().max(x.get(i))));
    b.for_range(0, out.len(), |i| {
        out.set(i, (x.get(i) - top.get()).exp());
        b.allow(Permission::Reassociate, || sum.set(sum.get() + out.get(i)));
    });
    b.for_range(0, out.len(), |i| out.set(i, out.get(i) / sum.get()));
}

#[test]
fn a_softmax_is_right_on_every_target() {
    let x =
        Vec::from_iter((0..77u8).map(|i| if i % 9 == 4 { f32::NEG_INFINITY } else { f32::from(i % 31) * 0.75 + 90.0 }));
    let weights = Vec::from_iter(x.iter().map(|&x| (f64::from(x) - 100.0).exp()));
    let (function, total) = (Function::build("softmax", softmax).unwrap(), weights.iter().sum::<f64>());
    for target in Target::all() {
        let mut out = vec![1f32; x.len()];
        function.jit(&Options::new().target(target)).unwrap().call::<()>((&mut out, &x)).unwrap();
        let is_close =
            |(&found, weight): (&f32, &f64)| (f64::from(found) - weight / total).abs() <= weight / total * 1e-6;
        assert!(out.iter().zip(&weights).all(is_close), "{target}: {out:?}");
    }
}

#[test]
fn an_integer_has_no_logarithm() {
    let error = Function::build("f", |b| b.return_value(b.parameter("x", Type::I32).ln())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Build);
    assert!(error.to_string().contains("`ln`"), "{error}");
}
