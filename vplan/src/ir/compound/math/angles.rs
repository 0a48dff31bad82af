//! The inverse circular functions. Each is a multiple of `pi/4`, plus an odd series in a number of at most 1/2.

use super::coefficients::{ASIN, ATAN, HALF_PI};
use super::exact::Pair;
use super::sketch::{Float, Mask, two_to};
use crate::ir::Predicate;

/// `quarters * pi/2 + angle`, where `quarters` is a multiple of 1/2 up to 2.
fn turn<'s>(quarters: Float<'s>, angle: Pair<'s>) -> Float<'s> {
    if !quarters.sketch.is_precise {
        return quarters.mul_add(HALF_PI[0], angle.rounded());
    }
    let [first, second, _] = quarters.sketch.parts(HALF_PI, 2);
    Pair::ordered_sum(quarters * first, angle.high).plus(quarters.mul_add(second, angle.low)).rounded()
}

/// Whether `x` is above 1/2; and there the arcsine of `sqrt((1 - x) / 2)`, which is half its arccosine, else its own.
fn small_arcsine(x: Float) -> (Mask, Pair) {
    let (is_large, rest) = (x.is_above(0.5), x.mul_add(-0.5, 0.5));
    let (root, square) = (rest.sqrt(), (x * x).lesser(rest));
    let sine = x.lesser(root);
    let (cube, series) = (sine * square, square.polynomial(ASIN));
    if !x.sketch.is_precise {
        return (is_large, Pair { high: sine, low: cube * series });
    }
    let root_error = (-root).residual(root, rest) * (root * 1.93).rough_reciprocal();
    (is_large, Pair { high: sine, low: cube.mul_add(series, is_large.select(root_error, 0.0)) })
}

fn times<'s>(angle: Pair<'s>, factor: Float<'s>) -> Pair<'s> {
    Pair { high: angle.high * factor, low: angle.low * factor }
}

pub fn asin(x: Float) -> Float {
    let (is_large, angle) = small_arcsine(x.abs());
    let magnitude = match x.sketch.is_precise {
        true => turn(is_large.select(1.0, 0.0), times(angle, is_large.select(-2.0, 1.0))),
        false => is_large.select(angle.rounded().mul_add(-2.0, HALF_PI[0]), angle.rounded()),
    };
    magnitude.flipped(x.sign())
}

pub fn acos(x: Float) -> Float {
    let (is_large, angle) = small_arcsine(x.abs());
    let factor = is_large.select(2.0, -1.0).flipped(x.sign());
    let quarters = 1.0 - is_large.select(1.0, 0.0).flipped(x.sign());
    match x.sketch.is_precise {
        true => turn(quarters, times(angle, factor)),
        false => angle.rounded().mul_add(factor, quarters * HALF_PI[0]),
    }
}

/// `|quarters * pi/2 + atan(small / large)|`. A ratio above 1/2 is first turned back by `pi/4`.
fn arctangent<'s>(quarters: Float<'s>, small: Float<'s>, large: Float<'s>) -> Float<'s> {
    let is_steep = (small + small).is(Predicate::OGT, large);
    let (rise, run) = (small - is_steep.select(large, 0.0), Pair::ordered_sum(large, is_steep.select(small, 0.0)));
    let ratio = rise / run.high;
    let square = ratio * ratio;
    let (cube, series) = (square * ratio, square.polynomial(ATAN));
    let low = if small.sketch.is_precise {
        let error = (-ratio).mul_add(run.low, (-ratio).residual(run.high, rise)) * run.high.rough_reciprocal();
        cube.mul_add(series, (-square).mul_add(error, error))
    } else {
        cube * series
    };
    turn(quarters + is_steep.select(0.5, 0.0), Pair { high: ratio, low }).abs()
}

pub fn atan(x: Float) -> Float {
    let (magnitude, one) = (x.abs().at_most(two_to(60.0)), x.sketch.constant(1.0));
    let quarters = magnitude.is_above(1.0).select(-1.0, 0.0);
    arctangent(quarters, one.lesser(magnitude), magnitude.greater(one)).flipped(x.sign())
}

pub fn atan2<'s>(y: Float<'s>, x: Float<'s>) -> Float<'s> {
    let (sketch, rise, run) = (x.sketch, y.abs(), x.abs());
    let (small, large, limit) = (run.lesser(rise), rise.greater(run), two_to(sketch.pick(80.0, 900.0)));
    let moderate = || {
        let factor = large.is_above(limit).select(two_to(-30.0), two_to(sketch.pick(45.0, 110.0)));
        let [is_infinite, are_infinite] = [large, small].map(|side| side.is_above(sketch.greatest()));
        // Multiplying by zero keeps a NaN.
        let small = is_infinite.select(are_infinite.select(1.0, small * 0.0), small * factor);
        let small = large.is(Predicate::UNO, large).select(large, small);
        [small, (is_infinite | large.is(Predicate::OEQ, 0.0)).select(1.0, large * factor)]
    };
    let is_extreme = if sketch.is_precise {
        large.exceeds(limit) | small.is(Predicate::OLT, 1.0 / limit)
    } else {
        large.is_outside(sketch.least_normal(), limit)
    };
    let [small, large] = is_extreme.rarely(moderate, [small, large]);
    let forward = sketch.constant(1.0).flipped(x.sign());
    arctangent(rise.is(Predicate::OGT, run).select(-forward, forward - 1.0), small, large).flipped(y.sign())
}
