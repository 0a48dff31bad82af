//! Numbers that one float cannot hold: sums and products with their rounding errors, and integers in two forms.

use super::sketch::{Bits, Float, Operand};

/// The sum of two floats, of which `low` is much the smaller.
#[derive(Clone, Copy)]
pub struct Pair<'s> {
    pub high: Float<'s>,
    pub low: Float<'s>,
}

impl<'s> Pair<'s> {
    /// Knuth's exact sum.
    pub fn sum(x: Float<'s>, y: Float<'s>) -> Self {
        let high = x + y;
        let from_y = high - x;
        Self { high, low: (x - (high - from_y)) + (y - from_y) }
    }

    /// Dekker's exact sum, for a `large` that is zero or has no lesser exponent than `small`.
    pub fn ordered_sum(large: Float<'s>, small: Float<'s>) -> Self {
        let high = large + small;
        Self { high, low: large - high + small }
    }

    pub fn product(x: Float<'s>, y: impl Operand<Float<'s>>) -> Self {
        let high = x * y;
        Self { high, low: x.residual(y, -high) }
    }

    /// `x * y + large`, on the terms of [`Pair::ordered_sum`].
    pub fn mul_add(x: Float<'s>, y: impl Operand<Float<'s>>, large: Float<'s>) -> Self {
        let high = x.mul_add(y, large);
        Self { high, low: x.residual(y, large - high) }
    }

    /// With a small term added.
    pub fn plus(self, term: impl Operand<Float<'s>>) -> Self {
        Self { low: self.low + term, ..self }
    }

    /// With a small product added.
    pub fn plus_product(self, x: Float<'s>, y: impl Operand<Float<'s>>) -> Self {
        Self { low: x.mul_add(y, self.low), ..self }
    }

    /// The same number, with `low` below the last place of `high`.
    pub fn normalized(self) -> Self {
        Self::ordered_sum(self.high, self.low)
    }

    pub fn rounded(self) -> Float<'s> {
        self.high + self.low
    }

    /// The quotient by a normalized `divisor`, with little more than one rounding.
    pub fn over(self, divisor: Self) -> Float<'s> {
        let reciprocal = 1.0 / divisor.high;
        let quotient = self.high * reciprocal;
        let remainder = (-quotient).residual(divisor.high, self.high) + self.low;
        (-quotient).mul_add(divisor.low, remainder).mul_add(reciprocal, quotient)
    }
}

/// `x * y + large` with one rounding wherever precision needs it.
pub fn fused<'s>(x: Float<'s>, y: Float<'s>, large: Float<'s>) -> Float<'s> {
    if x.sketch.fuses || !x.sketch.is_precise { x.mul_add(y, large) } else { Pair::mul_add(x, y, large).rounded() }
}

/// A small integer, added to a float that is so large that the integer is in its last bits.
#[derive(Clone, Copy)]
pub struct Integer<'s>(pub Float<'s>);

impl<'s> Integer<'s> {
    fn offset(x: Float) -> f64 {
        1.5 * x.sketch.first_whole()
    }

    pub fn nearest(x: Float<'s>) -> Self {
        Self(x + Self::offset(x))
    }

    pub fn nearest_product(x: Float<'s>, factor: f64) -> Self {
        Self(x.mul_add(factor, Self::offset(x)))
    }

    pub fn value(self) -> Float<'s> {
        self.0 - Self::offset(self.0)
    }

    /// Its bit of this number, as a sign bit with others below it.
    pub fn bit(self, number: u64) -> Bits<'s> {
        self.0.bits() << (self.0.sketch.width() - 1 - number)
    }

    /// In the place of an exponent.
    pub fn exponent(self) -> Bits<'s> {
        self.0.bits() << self.0.sketch.fraction_bits()
    }

    /// `x * 2^self`, where both that and `x` are normal.
    pub fn scale(self, x: Float<'s>) -> Float<'s> {
        (x.bits() + self.exponent()).float()
    }

    /// `factor * 2^self`, likewise.
    pub fn power(self, factor: f64) -> Float<'s> {
        self.scale(self.0.sketch.constant(factor))
    }
}
