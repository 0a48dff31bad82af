//! The logarithms and the power. All start from `x = 2^k (1 + f)`, and `ln(1 + f) = 2 atanh s` for `s = f / (2 + f)`.

use std::f64::consts::FRAC_1_SQRT_2;

use super::coefficients::{LN_2, LOG, LOG_1P, LOG2_E, LOG10_2, LOG10_E, POWER_LOG, TWO_THIRDS};
use super::exact::{Integer, Pair};
use super::exponential::{close_growth, normal_limit, reduce, scale_far};
use super::sketch::{Bits, Constant, Float, Mask, Polynomial, two_to};
use crate::ir::Predicate;

/// The base of a logarithm.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Base {
    E,
    Two,
    Ten,
}

/// The bits of `x`, moved so that their exponent is the `k` for which `least <= 1 + f < 2 * least`.
fn centered(x: Float, least: f64) -> Bits {
    x.bits() + (x.sketch.bits_of(1.0) - x.sketch.bits_of(least))
}

/// `k` and `f` for a positive normal number.
fn split(x: Float) -> (Float, Float) {
    let (sketch, bits) = (x.sketch, centered(x, FRAC_1_SQRT_2));
    let significand = ((bits & sketch.fraction_mask()) + sketch.bits_of(FRAC_1_SQRT_2)).float();
    (bits.exponent(sketch.bias()), significand - 1.0)
}

/// The same for subnormals too.
fn split_any(x: Float) -> (Float, Float) {
    let is_subnormal = x.is(Predicate::OLT, x.sketch.least_normal());
    let (k, f) = split(is_subnormal.select(x * two_to(64.0), x));
    (k - is_subnormal.select(64.0, 0.0), f)
}

fn is_special(x: Float) -> Mask {
    x.is_outside(x.sketch.least_normal(), x.sketch.greatest())
}

/// `k * octave + rest`, where the product is zero or the larger term.
fn add_octaves<'s>(k: Float<'s>, octave: Constant, rest: Pair<'s>) -> Pair<'s> {
    let [first, second, _] = k.sketch.parts(octave, k.sketch.pick(8, 11));
    Pair::ordered_sum(k * first, rest.high).plus(k.mul_add(second, rest.low))
}

fn combine<'s>(base: Base, (k, f): (Float<'s>, Float<'s>), series: Polynomial) -> Float<'s> {
    let s = f / (f + 2.0);
    let square = s * s;
    let series = square.polynomial(series);
    if !f.sketch.is_precise {
        // 2s = f - s f, which keeps the error of `s` out of the largest term.
        let ln = s.mul_add(square.mul_add(series, -f), f);
        return match base {
            Base::E => k.mul_add(LN_2[0], ln),
            Base::Two => ln.mul_add(LOG2_E[0], k),
            Base::Ten => k.mul_add(LOG10_2[0], ln * LOG10_E[0]),
        };
    }
    // Once more: 2s = f - f^2/2 + s f^2/2.
    let half = f * -0.5;
    let leading = Pair::mul_add(half, f, f);
    let ln = leading.plus_product(s, square.mul_add(series, f - leading.high));
    let times = |factor| {
        let [first, second, _] = f.sketch.parts(factor, 0);
        Pair::product(ln.high, first).plus_product(ln.high, second).plus_product(ln.low, first)
    };
    match base {
        Base::E => add_octaves(k, LN_2, ln),
        Base::Two => {
            let fraction = times(LOG2_E);
            Pair::ordered_sum(k, fraction.high).plus(fraction.low)
        }
        Base::Ten => add_octaves(k, LOG10_2, times(LOG10_E)),
    }
    .rounded()
}

fn log_of_any(base: Base, x: Float) -> Float {
    let finite = x.exceeds(x.sketch.greatest()).select(x, combine(base, split_any(x), LOG));
    x.is(Predicate::OEQ, 0.0).select(f64::NEG_INFINITY, x.is(Predicate::OLT, 0.0).select(f64::NAN, finite))
}

pub fn log(base: Base, x: Float) -> Float {
    is_special(x).seldom(|| log_of_any(base, x), combine(base, split(x), LOG))
}

/// With `1 + f` from 3/4 to 3/2, `f` follows from `x` exactly, however `1 + x` rounds.
pub fn ln_1p(x: Float) -> Float {
    let (sketch, sum) = (x.sketch, Float { bounds: x.bounds.plus_one(x.sketch.element), ..x + 1.0 });
    let bits = centered(sum, 0.75);
    let inverse = (sketch.word(2 * sketch.bits_of(1.0)) - (bits & !sketch.fraction_mask())).float();
    let usual = combine(Base::E, (bits.exponent(sketch.bias()), x.mul_add(inverse, inverse - 1.0)), LOG_1P);
    let is_special = sum.is_outside(sketch.least_normal(), two_to(sketch.bias() - 2.0));
    is_special.seldom(|| log_of_any(Base::E, sum), (usual.bits() | x.sign()).float())
}

/// The natural logarithm with a dozen more bits, since the power's error is that of `y ln x`, which can be 745.
fn wide_ln<'s>((k, f): (Float<'s>, Float<'s>)) -> Pair<'s> {
    let (sketch, reciprocal) = (f.sketch, 1.0 / (f + 2.0));
    let s = f * reciprocal;
    let (twice, square) = (s + s, Pair::product(s, s));
    let s_error = (-s).residual(f, f - twice) * reciprocal;
    let cube = Pair::product(s, square.high).plus_product(s, square.low);
    let ([first, second, _], series) = (sketch.parts(TWO_THIRDS, 0), square.high.polynomial(POWER_LOG));
    let factor = Pair::mul_add(square.high, series, sketch.constant(first)).plus(square.low.mul_add(series, second));
    let slope = square.high.mul_add(square.high.mul_add(2.0, 2.0), 2.0);
    let ln = Pair::mul_add(cube.high, factor.high, twice).plus_product(s_error, slope);
    add_octaves(k, LN_2, ln.plus_product(cube.high, factor.low).plus_product(cube.low, factor.high))
}

/// Roughly `y ln x`, and its exponential as `n` and `e^r`.
fn raise<'s>(x: (Float<'s>, Float<'s>), y: Float<'s>) -> (Float<'s>, Integer<'s>, Float<'s>) {
    let ln = wide_ln(x);
    let exponent = Pair::product(y, ln.high).plus_product(y, ln.low);
    let (n, r) = reduce(exponent.high, Some(exponent.low));
    (exponent.high, n, close_growth(r))
}

fn power_of_any<'s>(x: Float<'s>, y: Float<'s>) -> Float<'s> {
    let (magnitude, infinity) = (x.abs(), f64::INFINITY);
    // Any exponent beyond this is even, and takes every base but 1 out of range.
    let y = y.at_most(two_to(70.0)).at_least(-two_to(70.0));
    let (exponent, n, growth) = raise(split_any(magnitude), y);
    let mut power = scale_far(exponent, LN_2[0], n, growth);
    let is_fraction = y.abs().round().is(Predicate::OEQ.inverse(), y.abs());
    power = x.is(Predicate::OLT, 0.0).select(is_fraction.select(f64::NAN, power), power);
    let is_falling = y.is(Predicate::OLT, 0.0);
    power = magnitude.is(Predicate::OEQ, 0.0).select(is_falling.select(infinity, 0.0), power);
    power = magnitude.is(Predicate::OEQ, infinity).select(is_falling.select(0.0, infinity), power);
    let is_odd = ((y.abs() * 0.5).round() * 2.0 - y.abs()).abs().is(Predicate::OEQ, 1.0);
    power = x.is(Predicate::UNO, y).select(x + y, is_odd.select(power.flipped(x.sign()), power));
    (x.is(Predicate::OEQ, 1.0) | y.is(Predicate::OEQ, 0.0)).select(1.0, power)
}

pub fn pow<'s>(x: Float<'s>, y: Float<'s>) -> Float<'s> {
    let (exponent, n, growth) = raise(split(x), y);
    let is_special = is_special(x) | exponent.is_beyond(normal_limit(x, LN_2[0]));
    is_special.seldom(|| power_of_any(x, y), n.scale(growth))
}
