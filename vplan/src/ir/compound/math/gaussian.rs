//! The error function and its complement.

use super::coefficients::{ERF_FAR, ERF_NEAR, ERFC};
use super::exact::{Integer, Pair, fused};
use super::exponential::{binary_growth, reduce, rough_excess, wide_growth};
use super::sketch::{Float, two_to};
use crate::ir::Predicate;

/// An odd series up to 7/8, and beyond that `1 - 2^p(x)`.
pub fn erf(x: Float) -> Float {
    let magnitude = x.abs().at_most(x.sketch.pick(4.0, 6.0));
    let near = || {
        let excess = (magnitude * magnitude).polynomial(ERF_NEAR);
        if x.sketch.fuses || !x.sketch.is_precise {
            return magnitude.mul_add(excess, magnitude);
        }
        // The parts of the product must not underflow.
        let raised = magnitude * two_to(60.0);
        fused(raised, excess, raised) * two_to(-60.0)
    };
    let far = || {
        let exponent = (magnitude - 0.875).polynomial(ERF_FAR);
        let n = Integer::nearest(exponent);
        binary_growth(exponent - n.value()).mul_add(n.power(-0.25), 1.0)
    };
    magnitude.is_above(0.875).select(far(), near()).flipped(x.sign())
}

/// After Shepherd and Laframboise: `(1 + 2x) e^(x^2) erfc x` stays between 1 and 1.3.
pub fn erfc(x: Float) -> Float {
    let sketch = x.sketch;
    let magnitude = x.abs().at_most(sketch.pick(10.25, 27.5));
    let twice = magnitude + magnitude;
    let mapped = twice / (magnitude + sketch.pick(2.0, 4.0));
    let excess = mapped * (mapped - 1.0).polynomial(ERFC);
    let exponent = Pair::product(-magnitude, magnitude);
    let (n, r) = reduce(exponent.high, Some(exponent.low));
    let quotient = if sketch.is_precise {
        let growth = wide_growth(r).normalized();
        let dividend = Pair::mul_add(growth.high, excess, growth.high).plus(growth.low.mul_add(excess, growth.low));
        dividend.over(Pair::sum(twice, sketch.constant(1.0)))
    } else {
        let growth = rough_excess(r.high);
        (excess.mul_add(growth, excess + growth) + 1.0) / (twice + 1.0)
    };
    // Two steps, since the result may be subnormal.
    let tail = quotient * n.power(two_to(80.0)) * two_to(-80.0);
    x.is(Predicate::OLT, 0.0).select(2.0 - tail, tail)
}
