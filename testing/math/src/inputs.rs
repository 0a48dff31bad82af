//! Arguments: every special value, and a mix of distributions that favours the hard places.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use fastrand::Rng;

use crate::Real;

/// The double and the float that are nearest to a multiple of `pi/2`.
const HARDEST_ANGLES: [f64; 2] = [5.319372648326541e255, 7.729178919452903e28];

/// Every pair of the values at which something changes.
pub fn special<T: Real>() -> Vec<(T, T)> {
    let top = f64::from(T::GREATEST_EXPONENT);
    let plain = [0.0, 0.5, 0.875, 1.0, 2.0, 3.0, 10.0, FRAC_PI_2, 65536.0, 67108864.0, f64::INFINITY, f64::NAN];
    let ends = [top + 1.0, top + 2.0, top - 1.0, top - 2.0, top + f64::from(T::PRECISION)];
    let powers = [1.0 - top, f64::from(T::PRECISION - 1), f64::from(T::PRECISION)].map(f64::exp2);
    let values = plain.into_iter().chain(HARDEST_ANGLES).chain(ends).chain(ends.map(|end| end * LN_2)).chain(powers);
    let near = |value: f64| [-1, 0, 1].map(|steps| T::of(value).stepped(steps));
    let values: Vec<T> = values.flat_map(|value| [value, -value]).flat_map(near).collect();
    values.iter().flat_map(|&x| values.iter().map(move |&y| (quiet(x), quiet(y)))).collect()
}

/// C does not say whether a signalling NaN beats `pow(1, y)` or `hypot(inf, y)`.
fn quiet<T: Real>(x: T) -> T {
    if x.is_nan() { T::of(f64::NAN) } else { x }
}

fn between(random: &mut Rng, least: f64, greatest: f64) -> f64 {
    least + random.f64() * (greatest - least)
}

/// A number of either sign, whose exponent is between these.
fn sized(random: &mut Rng, least: i32, greatest: i32) -> f64 {
    f64::from_bits(random.u64(..) & !(0x7ff << 52) | ((1023 + random.i32(least..=greatest)) as u64) << 52)
}

fn one<T: Real>(random: &mut Rng) -> T {
    let range = f64::from(T::GREATEST_EXPONENT + T::PRECISION + 1);
    quiet(match random.u8(..12) {
        0 | 1 => T::from_bits(random.u64(..)),
        2 | 3 => T::of(sized(random, -3, 0)),
        4 | 5 => T::of(sized(random, -1, 4)),
        6 => T::of(sized(random, -T::PRECISION - 3, 30)),
        7 => T::of(between(random, -range, range)),
        8 => T::of((1.0 + sized(random, -T::PRECISION, -2)) * if random.bool() { 1.0 } else { -1.0 }),
        9 => T::of(sized(random, 0, 32).round() * FRAC_PI_2 / 2.0).stepped(random.i64(-3..=3)),
        10 => T::of(sized(random, 0, 6).round() * LN_2 / 2.0 + sized(random, -T::PRECISION, -5)),
        _ => T::from_bits(random.u64(..) >> random.u32(..64)),
    })
}

/// Arguments for the function called `name`.
pub fn random<T: Real>(name: &str, random: &mut Rng) -> (T, T) {
    let (x, range) = (one::<T>(random), f64::from(T::GREATEST_EXPONENT));
    let in_range = |random: &mut Rng, x: T| between(random, -range - 30.0, range + 2.0) / x.into().abs().log2();
    match (name, random.u8(..5)) {
        ("pow", 0 | 1) => (T::of(x.into().abs()), T::of(in_range(random, x))),
        ("pow", 2) => (x, T::of(in_range(random, x).round())),
        // Here the logarithm's series is at its worst.
        ("pow", 3) => {
            let x = T::of(between(random, FRAC_1_SQRT_2 - 0.02, 2.0 * FRAC_1_SQRT_2 + 0.04));
            (x, T::of(in_range(random, x)))
        }
        ("hypot" | "atan2", 0..3) => (x, T::of(x.into() * sized(random, -3, 2))),
        ("hypot" | "atan2" | "pow", _) => (x, one(random)),
        _ => (x, x),
    }
}
