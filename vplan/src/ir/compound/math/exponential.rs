//! The exponentials and the hyperbolic functions. All start from `e^x = 2^n e^r`, where `|r| <= ln(2) / 2`.

use super::coefficients::{COSH, EXP, EXP_M1, EXP2, LN_2, LOG2_E, SINH};
use super::exact::{Integer, Pair, fused};
use super::sketch::Float;
use crate::ir::Predicate;

/// `n` and `r` for `x`, or for `x + low`.
pub fn reduce<'s>(x: Float<'s>, low: Option<Float<'s>>) -> (Integer<'s>, Pair<'s>) {
    let [first, second, _] = x.sketch.parts(LN_2, x.sketch.pick(8, 11));
    let octaves = Integer::nearest_product(x, LOG2_E[0]);
    let n = octaves.value();
    let head = n.mul_add(-first, x);
    let Some(low) = low else {
        let high = n.mul_add(-second, head);
        return (octaves, Pair { high, low: n.mul_add(-second, head - high) });
    };
    (octaves, Pair::ordered_sum(head, n.mul_add(-second, low)))
}

/// `e^r - 1`, with some bits to spare.
fn excess(r: Pair) -> Pair {
    let x = r.high;
    let leading = Pair::mul_add(x * 0.5, x, x);
    leading.plus(r.low.mul_add(leading.high, r.low)).plus_product(x * x * x, x.polynomial(EXP_M1))
}

/// `e^r - 1` within about an ULP.
pub fn rough_excess(r: Float) -> Float {
    r.mul_add(r.polynomial(EXP_M1), 0.5).mul_add(r * r, r)
}

/// `e^r`, with some bits to spare.
pub fn wide_growth(r: Pair) -> Pair {
    let excess = excess(r);
    Pair::ordered_sum(r.high.sketch.constant(1.0), excess.high).plus(excess.low)
}

/// `e^r` as accurately as the function itself must be.
fn growth(r: Pair) -> Float {
    let x = r.high;
    if x.sketch.is_precise && !x.sketch.fuses {
        return wide_growth(r).rounded();
    }
    x.polynomial(EXP).mul_add(x, 1.0).mul_add(x, 1.0)
}

/// `e^r` for a function that has other errors besides.
pub fn close_growth(r: Pair) -> Float {
    if r.high.sketch.is_precise { wide_growth(r).rounded() } else { rough_excess(r.high) + 1.0 }
}

/// `2^r` for `|r| <= 1/2`.
pub fn binary_growth(r: Float) -> Float {
    fused(r.polynomial(EXP2), r, r.sketch.constant(1.0))
}

/// The greatest `|x|` whose exponential is sure to be normal, where `octave` is the `x` that doubles it.
pub fn normal_limit(x: Float, octave: f64) -> f64 {
    (x.sketch.bias() - 2.0) * octave
}

/// `growth * 2^n` as the exponential of any `x`: in two steps, of which the second may overflow or underflow.
pub fn scale_far<'s>(x: Float<'s>, octave: f64, n: Integer<'s>, growth: Float<'s>) -> Float<'s> {
    let (half, limit) = (Integer::nearest_product(n.value(), 0.5), 1.5 * x.sketch.bias() * octave);
    let rest = (n.exponent() - half.exponent() + x.sketch.bits_of(1.0)).float();
    let scaled = growth * half.power(1.0) * rest;
    x.is_above(limit).select(f64::INFINITY, x.is(Predicate::OLT, -limit).select(0.0, scaled))
}

pub fn exp(x: Float) -> Float {
    let (is_far, (n, r)) = (x.is_beyond(normal_limit(x, LN_2[0])), reduce(x, None));
    let growth = growth(r);
    is_far.seldom(|| scale_far(x, LN_2[0], n, growth), n.scale(growth))
}

pub fn exp2(x: Float) -> Float {
    let (is_far, n) = (x.is_beyond(normal_limit(x, 1.0)), Integer::nearest(x));
    let growth = binary_growth(x - n.value());
    is_far.seldom(|| scale_far(x, 1.0, n, growth), n.scale(growth))
}

pub fn exp_m1(x: Float) -> Float {
    let sketch = x.sketch;
    // Below this the result is -1.
    let (n, r) = reduce(x.at_least(-40.0), None);
    let power = n.power(1.0);
    let (usual, growth) = if sketch.is_precise {
        let growth = wide_growth(r);
        (Pair::sum(growth.high * power, sketch.constant(-1.0)).plus_product(growth.low, power).rounded(), growth)
    } else {
        let excess = rough_excess(r.high);
        (power.mul_add(excess, power - 1.0), Pair { high: sketch.constant(1.0), low: excess })
    };
    let usual = (usual.bits() | x.sign()).float();
    x.exceeds(normal_limit(x, LN_2[0])).seldom(|| scale_far(x, LN_2[0], n, growth.rounded()), usual)
}

/// `(e^x + sign * e^-x) / 2` for `x >= 0`, by the addition theorem: `even * cosh r + odd * sinh r`.
fn hyperbolic(x: Float, sign: f64) -> Float {
    let (sketch, (n, r)) = (x.sketch, reduce(x, None));
    let (rising, falling) = (n.power(0.5), (sketch.word(sketch.bits_of(0.5)) - n.exponent()).float());
    let sum = Pair::ordered_sum(rising, falling);
    let difference = Pair { high: rising - falling, low: rising - (rising - falling) - falling };
    let (even, odd) = if sign > 0.0 { (sum, difference) } else { (difference, sum) };
    let square = r.high * r.high;
    let (cube, cosh_excess) = (square * r.high, square * square.polynomial(COSH));
    let usual = if sketch.is_precise {
        let leading = Pair::mul_add(odd.high, r.high, even.high).plus(odd.low.mul_add(r.high, even.low));
        let sinh_excess = cube.mul_add(square.polynomial(SINH), r.low);
        let small = leading.plus_product(odd.high, sinh_excess);
        small.plus_product(even.high, r.high.mul_add(r.low, cosh_excess)).rounded()
    } else {
        odd.high.mul_add(cube.mul_add(square.polynomial(SINH), r.high), even.high.mul_add(cosh_excess, even.high))
    };
    let limit = normal_limit(x, LN_2[0]) - 1.0;
    x.is_beyond(limit).seldom(|| scale_far(x, LN_2[0], Integer(n.0 - 1.0), growth(r)), usual)
}

pub fn sinh(x: Float) -> Float {
    hyperbolic(x.abs(), -1.0).flipped(x.sign())
}

pub fn cosh(x: Float) -> Float {
    hyperbolic(x.abs(), 1.0)
}

/// `t / (t + 2)`, where `t = e^2x - 1`.
pub fn tanh(x: Float) -> Float {
    let sketch = x.sketch;
    let magnitude = x.abs().at_most(sketch.pick(10.0, 20.0));
    let (n, r) = reduce(magnitude + magnitude, None);
    let power = n.power(1.0);
    let quotient = if sketch.is_precise {
        let excess = excess(r);
        let t = Pair::ordered_sum(power - 1.0, power * excess.high).plus_product(power, excess.low).normalized();
        t.over(Pair::sum(t.high, sketch.constant(2.0)).plus(t.low))
    } else {
        let t = power.mul_add(rough_excess(r.high), power - 1.0);
        t / (t + 2.0)
    };
    quotient.flipped(x.sign())
}
