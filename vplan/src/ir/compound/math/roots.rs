//! The cube root and the hypotenuse. Arguments at the ends of the range are scaled by a power of two.

use super::coefficients::CUBE_ROOT;
use super::exact::Pair;
use super::sketch::{Float, two_to};
use crate::ir::Predicate;

/// Within 4% of `x^(-1/3)`: the bits of a float are nearly its logarithm, and a float multiply divides them by three.
fn guess_inverse_root(x: Float) -> Float {
    let sketch = x.sketch;
    let (dropped, whole) = (sketch.width() - 22, sketch.first_whole());
    let leading = ((x.bits() >> dropped) | sketch.bits_of(whole)).float();
    let at_zero = (sketch.bias() - 0.0504) * whole / two_to(dropped as f64);
    (leading.mul_add(-1.0 / 3.0, (whole + at_zero) * 4.0 / 3.0).bits() << dropped).float()
}

/// Improves the inverse root, which needs no division, and takes the last step of Newton's on the root itself.
fn cube_root(x: Float) -> Float {
    let sketch = x.sketch;
    let mut inverse = guess_inverse_root(x);
    let error = (-(x * inverse)).mul_add(inverse * inverse, 1.0);
    inverse = (inverse * error).mul_add(error.polynomial(CUBE_ROOT), inverse);
    if sketch.pick(false, true) {
        inverse = (inverse * (-1.0 / 3.0)).mul_add((x * inverse).mul_add(inverse * inverse, -1.0), inverse);
    }
    let slope = inverse * inverse;
    let root = x * slope;
    let square = Pair::product(root, root);
    let excess = match sketch.is_precise {
        true => square.low.mul_add(root, square.high.residual(root, -x)),
        false => square.high.mul_add(root, -x),
    };
    excess.mul_add(slope * (-1.0 / 3.0), root)
}

pub fn cbrt(x: Float) -> Float {
    let (magnitude, limit) = (x.abs(), two_to(x.sketch.pick(90.0, 900.0)));
    let extreme = || {
        let (is_large, third) = (magnitude.is_above(1.0), x.sketch.pick(30.0, 300.0));
        let scaled = magnitude * is_large.select(1.0 / limit, limit);
        let root = cube_root(scaled) * is_large.select(two_to(third), two_to(-third));
        // Zeros, infinities and NaNs are their own roots.
        (scaled + scaled).is(Predicate::UEQ, scaled).select(magnitude, root)
    };
    magnitude.is_outside(1.0 / limit, limit).seldom(extreme, cube_root(magnitude)).flipped(x.sign())
}

fn sum_of_squares<'s>(x: Float<'s>, y: Float<'s>) -> Float<'s> {
    if !x.sketch.is_precise {
        return x.mul_add(x, y * y);
    }
    let (x, y) = (x.abs(), y.abs());
    let (large, small) = (x.greater(y), y.lesser(x));
    let square = Pair::product(large, large);
    Pair::mul_add(small, small, square.high).plus(square.low).rounded()
}

pub fn hypot<'s>(x: Float<'s>, y: Float<'s>) -> Float<'s> {
    let (sketch, sum) = (x.sketch, sum_of_squares(x, y));
    let extreme = || {
        let (is_small, far) = (sum.is(Predicate::OLT, 1.0), two_to(sketch.pick(100.0, 600.0)));
        let factor = is_small.select(far, 1.0 / far);
        let length = sum_of_squares(x * factor, y * factor).sqrt() * is_small.select(1.0 / far, far);
        (x.abs().is_above(sketch.greatest()) | y.abs().is_above(sketch.greatest())).select(f64::INFINITY, length)
    };
    sum.is_outside(two_to(sketch.pick(-90.0, -900.0)), sketch.greatest()).seldom(extreme, sum.sqrt())
}
