//! 16-bit floats, against an oracle that searches a list of all their values.

use rstest::rstest;
use vplan::{Function, Kernel, Options, Permission, Scalar, Target, Type, Value};

const SIGN: u16 = 0x8000;

/// The magnitude of each pattern up to that of infinity, which stands for the power of two past the greatest number.
struct Format(Vec<f64>);

impl Format {
    fn of(ty: Type) -> Self {
        let (fraction_bits, bias) = if ty == Type::F16 { (10, 15) } else { (7, 127) };
        let magnitude = |bits: i32| {
            let (exponent, fraction) = (bits >> fraction_bits, bits % (1 << fraction_bits));
            let digits = fraction + (exponent.min(1) << fraction_bits);
            f64::from(digits) * 2f64.powi(exponent.max(1) - bias - fraction_bits)
        };
        Self((0..=(2 * bias + 1) << fraction_bits).map(magnitude).collect())
    }

    fn value(&self, bits: u16) -> f64 {
        let place = usize::from(bits & !SIGN);
        let magnitude = if place == self.0.len() - 1 { f64::INFINITY } else { *self.0.get(place).unwrap_or(&f64::NAN) };
        if bits & SIGN == 0 { magnitude } else { -magnitude }
    }

    /// The value nearest to `x + excess`, where `excess` is too small to do more than break a tie.
    fn nearest(&self, x: f64, excess: f64) -> f64 {
        let above = self.0.partition_point(|&each| each < x.abs()).clamp(1, self.0.len() - 1);
        let middle = (self.0[above - 1] + self.0[above]) / 2.0;
        let lean = if x.abs() == middle { excess * x.signum() } else { x.abs() - middle };
        let place = if lean > 0.0 || lean == 0.0 && above % 2 == 0 { above } else { above - 1 };
        if x.is_nan() { x } else { self.value(place as u16).copysign(x) }
    }

    /// Each number and each point midway between two.
    fn turning_points(&self) -> impl Iterator<Item = f64> {
        self.0.windows(2).flat_map(|pair| [pair[0], -(pair[0] + pair[1]) / 2.0])
    }

    #[track_caller]
    fn assert_all(&self, found: &[u16], expected: impl Iterator<Item = f64>) {
        assert_same(found.iter().map(|&bits| self.value(bits)), expected);
    }
}

#[track_caller]
fn assert_same(found: impl Iterator<Item = f64>, expected: impl Iterator<Item = f64>) {
    for (place, (found, expected)) in itertools::zip_eq(found, expected).enumerate() {
        let is_same = found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan();
        assert!(is_same, "element {place} is {found:e}, not {expected:e}");
    }
}

/// `out[i] = compute([xs[i], ..])`: as scalar and vector code, and for a processor with no conversions of its own.
fn maps<const N: usize>(from: Type, to: Type, compute: impl for<'b> Fn([Value<'b>; N]) -> Value<'b>) -> [Kernel; 3] {
    let function = Function::build("map", |b| {
        let out = b.slice_mut("out", to);
        let inputs = [(); N].map(|()| b.slice("xs", from).take(out.len()));
        b.for_range(0, out.len(), |i| out.set(i, compute(inputs.map(|xs| xs.get(i)))));
    });
    let (function, forced) = (function.unwrap(), Options::new().force(true));
    let kernels = [Options::new().vectorize(false), forced.clone(), forced.target(Target::named("x86-64").unwrap())]
        .map(|options| function.jit(&options).unwrap());
    assert!(kernels[1..].iter().all(|kernel| kernel.remarks()[0].declined().is_none()));
    kernels
}

#[rstest]
fn every_value_widens_exactly(#[values(Type::F16, Type::BF16)] ty: Type) {
    let (format, xs) = (Format::of(ty), Vec::from_iter(0..=u16::MAX));
    for kernel in maps(ty, Type::F32, |[x]| x.cast(Type::F32)) {
        let mut out = vec![0f32; xs.len()];
        kernel.call::<()>((&mut out, &xs)).unwrap();
        assert_same(out.into_iter().map(f64::from), xs.iter().map(|&bits| format.value(bits)));
    }
}

#[rstest]
fn floats_round_once_at_every_turning_point(#[values(Type::F16, Type::BF16)] ty: Type) {
    let format = Format::of(ty);
    let points = || format.turning_points().chain([f64::NAN, f64::INFINITY, 1e300, -1e-300]);
    let singles = points().map(|x| x as f32).flat_map(|x| [x.next_down(), x, x.next_up()]);
    let singles = Vec::from_iter(singles.chain([0x7f80_0001, u32::MAX].map(f32::from_bits)));
    for kernel in maps(Type::F32, ty, |[x]| x.cast(ty)) {
        let mut out = vec![0u16; singles.len()];
        kernel.call::<()>((&mut out, &singles)).unwrap();
        format.assert_all(&out, singles.iter().map(|&x| format.nearest(x.into(), 0.0)));
    }
    let doubles = Vec::from_iter(points().flat_map(|x| [x.next_down(), x, x.next_up()]));
    for kernel in maps(Type::F64, ty, |[x]| x.cast(ty)) {
        let mut out = vec![0u16; doubles.len()];
        kernel.call::<()>((&mut out, &doubles)).unwrap();
        format.assert_all(&out, doubles.iter().map(|&x| format.nearest(x, 0.0)));
    }
}

#[rstest]
fn integers_round_once(#[values(Type::F16, Type::BF16)] ty: Type) {
    let format = Format::of(ty);
    let points = format.turning_points().filter(|x| (1.0..9e18).contains(&x.abs()));
    let xs = Vec::from_iter(points.flat_map(|x| [-1, 0, 1].map(|step| x as i64 + step)).chain([i64::MIN, i64::MAX]));
    for kernel in maps(Type::I64, ty, |[x]| x.cast(ty)) {
        let mut out = vec![0u16; xs.len()];
        kernel.call::<()>((&mut out, &xs)).unwrap();
        format.assert_all(&out, xs.iter().map(|&x| format.nearest(x as f64, (x as i128 - x as f64 as i128) as f64)));
    }
}

type Compute = for<'b> fn([Value<'b>; 3]) -> Value<'b>;

/// The exact result, as the nearest `f64` and what that lacks.
type Exact = fn([f64; 3]) -> (f64, f64);

fn exact_sum(x: f64, y: f64) -> (f64, f64) {
    let (greater, lesser) = if x.abs() > y.abs() { (x, y) } else { (y, x) };
    (x + y, lesser - (x + y - greater))
}

const OPERATIONS: [(Compute, Exact); 7] = [
    (|[x, y, _]| x + y, |[x, y, _]| exact_sum(x, y)),
    (|[x, y, _]| x * -y, |[x, y, _]| (x * -y, 0.0)),
    (|[x, y, _]| x / y, |[x, y, _]| (x / y, 0.0)),
    (|[x, ..]| x.abs().sqrt(), |[x, ..]| (x.abs().sqrt(), 0.0)),
    (|[x, y, z]| x.mul_add(y, z), |[x, y, z]| exact_sum(x * y, z)),
    (|[x, ..]| x.floor(), |[x, ..]| (x.floor(), 0.0)),
    (|[x, y, z]| x.lt(y).select(z, 1.5), |[x, y, z]| (if x < y { z } else { 1.5 }, 0.0)),
];

#[rstest]
fn arithmetic_rounds_once(#[values(Type::F16, Type::BF16)] ty: Type) {
    let (format, mut random) = (Format::of(ty), fastrand::Rng::with_seed(1));
    let [xs, ys, zs] = [(); 3].map(|()| Vec::from_iter((0..20_000).map(|_| random.u16(..))));
    for (compute, exact) in OPERATIONS {
        for kernel in maps(ty, ty, compute) {
            let mut out = vec![0u16; xs.len()];
            kernel.call::<()>((&mut out, &xs, &ys, &zs)).unwrap();
            let results = (0..xs.len()).map(|i| exact([xs[i], ys[i], zs[i]].map(|bits| format.value(bits))));
            format.assert_all(&out, results.map(|(x, excess)| format.nearest(x, excess)));
        }
    }
}

#[rstest]
fn an_elementary_function_is_that_of_f32_rounded(#[values(Type::F16, Type::BF16)] ty: Type) {
    let (format, xs) = (Format::of(ty), Vec::from_iter((0..=u16::MAX).step_by(97)));
    for (half, single) in maps(ty, ty, |[x]| x.tanh()).iter().zip(maps(ty, Type::F32, |[x]| x.cast(Type::F32).tanh())) {
        let (mut out, mut singles) = (vec![0u16; xs.len()], vec![0f32; xs.len()]);
        half.call::<()>((&mut out, &xs)).unwrap();
        single.call::<()>((&mut singles, &xs)).unwrap();
        format.assert_all(&out, singles.iter().map(|&x| format.nearest(x.into(), 0.0)));
    }
}

#[test]
fn scalars_pass_as_bits_and_literals_must_fit() {
    let scale = |factor: Scalar| Function::build("scale", |b| b.return_value(b.parameter("x", Type::F16) * factor));
    let kernel = scale(0.1.into()).unwrap().jit(&Options::new()).unwrap();
    assert_eq!(kernel.call::<u16>((0x4000u16,)).unwrap(), 0x3266);
    let result = kernel.call::<Option<Scalar>>((Scalar::F16(0x4900),)).unwrap().unwrap();
    assert_eq!((result, result.to_string()), (Scalar::F16(0x3c00), "1.0".into()));
    assert!(kernel.call::<u16>((Scalar::BF16(0),)).is_err());
    assert!(scale(2048.into()).is_ok() && scale(2049.into()).is_err() && scale(7e4.into()).is_err());
    assert!(Function::build("bits", |b| b.return_value(!b.parameter("x", Type::BF16))).is_err());
}

fn dot(permissions: &[Permission]) -> Function {
    fn allowing(b: &vplan::Builder, permissions: &[Permission], body: &dyn Fn()) {
        match permissions {
            [first, rest @ ..] => b.allow(*first, || allowing(b, rest, body)),
            [] => body(),
        }
    }
    let built = Function::build("dot", |b| {
        let x = b.slice("x", Type::BF16);
        let (y, sum) = (b.slice("y", Type::BF16).take(x.len()), b.variable("sum", 0f32));
        b.for_range(0, x.len(), |i| {
            allowing(b, permissions, &|| sum.set(sum.get() + x.get(i).cast(Type::F32) * y.get(i).cast(Type::F32)));
        });
        b.return_value(sum.get());
    });
    built.unwrap()
}

const FAST: [Permission; 4] =
    [Permission::Reassociate, Permission::Contract, Permission::IgnoreZeroSign, Permission::Approximate];

#[test]
fn a_dot_product_of_small_integers_is_exact_on_every_target() {
    let (function, numbers) = (dot(&FAST), Vec::from_iter((0..301).map(|i| (i * 7 % 23 - 11) as f32)));
    let bits = Vec::from_iter(numbers.iter().map(|x| (x.to_bits() >> 16) as u16));
    for target in Target::all().chain([Target::host()]) {
        let kernel = function.jit(&Options::new().target(target).force(true)).unwrap();
        for count in [0, 1, 7, 33, 300] {
            let expected: f32 = numbers[..=count].windows(2).map(|pair| pair[0] * pair[1]).sum();
            assert_eq!(kernel.call::<f32>((&bits[..count], &bits[1..])).unwrap(), expected, "{target}");
        }
    }
}

#[test]
fn the_dot_instruction_takes_leave_to_approximate() {
    let options = Options::new().target(Target::named("znver4").unwrap());
    assert!(dot(&FAST).disassemble(&options).unwrap().contains("vdpbf16ps"));
    assert!(!dot(&FAST[..3]).disassemble(&options).unwrap().contains("vdpbf16ps"));
}
