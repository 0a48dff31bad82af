//! The sine, cosine and tangent. All start from `|x| = n pi/2 + r`, where `|r| <= pi/4`, and so share that work.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{COS, HALF_PI, SIN, TWO_OVER_PI};
use super::exact::{Integer, Pair};
use super::sketch::{Bits, Float, Mask, Polynomial, two_to};

/// The exponent of the greatest argument that three floats of `pi/2` reduce.
fn near_exponent(x: Float) -> i64 {
    x.sketch.pick(16, 26)
}

/// Cody and Waite's reduction.
fn reduce_near(x: Float) -> (Integer, Pair) {
    let (quadrant, [first, second, third]) = (Integer::nearest_product(x, FRAC_2_PI), x.sketch.parts(HALF_PI, 0));
    let n = quadrant.value();
    let (head, middle) = (n.residual(-first, x), Pair::product(n, -second));
    (quadrant, Pair::ordered_sum(head, middle.high).plus(n.mul_add(-third, middle.low)))
}

/// The `count` bits of `2/pi` from that of weight `2^-first` on.
fn digits(first: i64, count: i64) -> u64 {
    let bit = |place: i64| usize::try_from(place - 1).map_or(0, |at| TWO_OVER_PI[at / 64] >> (63 - at % 64) & 1);
    (first..first + count).fold(0, |digits, place| digits << 1 | bit(place))
}

/// `2/pi` times the last place of `x`, modulo 4, as a sum of floats. A barrel shifter of selects picks the bits, since
/// a table would make the operation read memory.
fn window(x: Float) -> [Float; 4] {
    let (sketch, least) = (x.sketch, near_exponent(x));
    let (size, bias) = (sketch.fraction_bits(), sketch.bias() as i64);
    let (mut shift, most) = ((x.bits() >> size) - (bias + least) as u64, (bias - least) as u64 / size);
    let word = |place| sketch.word(digits(least - 1 + (place as i64 - 1) * size as i64, size as i64));
    let mut words: Vec<Bits> = (0..most + 5).map(word).collect();
    for step in (0..=most.ilog2()).rev().map(|stage| 1 << stage) {
        let stays = shift.is_below(step as u64 * size);
        shift = stays.select_bits(shift, shift - step as u64 * size);
        let moved = |at: usize| words.get(at + step).map_or(words[at], |&later| stays.select_bits(words[at], later));
        words = (0..step + 4).map(moved).collect();
    }
    let back = sketch.word(size) - shift;
    std::array::from_fn(|place| {
        let field = (words[place] << shift | words[place + 1] >> back) & sketch.fraction_mask();
        let top = two_to(2.0 - (place as u64 * size) as f64);
        (field | sketch.bits_of(top)).float() - top
    })
}

/// Payne and Hanek's reduction: the significand, as an integer, times the bits of `2/pi` that count.
fn reduce_far(x: Float) -> (Integer, Pair) {
    // The lanes that do not need this must not shift by too much.
    #[expect(clippy::eq_op, reason = "an infinity or a NaN gives a NaN")]
    let (zero_if_finite, x) = (x - x, x.greater(x.sketch.constant(two_to(near_exponent(x) as f64))));
    let (sketch, window) = (x.sketch, window(x));
    let whole = (x.bits() & sketch.fraction_mask() | sketch.bits_of(sketch.first_whole())).float();
    let [first, second, third] = [0, 1, 2].map(|place| Pair::product(whole, window[place]));
    let [top, next] = [first.high, second.high].map(|turns| (turns * 0.25).round().mul_add(-4.0, turns));
    let top = top + first.low;
    let quadrant = Integer::nearest(top + next);
    let mut fraction = Pair::sum(top - quadrant.value(), next).plus(whole.mul_add(window[3], third.low));
    for term in [second.low, third.high] {
        fraction = Pair::sum(fraction.high, term).plus(fraction.low);
    }
    let [high, low, _] = sketch.parts(HALF_PI, 0);
    let r = Pair::product(fraction.high, high).plus_product(fraction.high, low).plus_product(fraction.low, high);
    (quadrant, r.plus(zero_if_finite).normalized())
}

/// `n`, with the sine and cosine of `r`.
struct Reduced<'s> {
    quadrant: Integer<'s>,
    sin: Pair<'s>,
    cos: Pair<'s>,
}

impl<'s> Reduced<'s> {
    fn precisely(x: Float<'s>) -> Self {
        let parts = |(quadrant, r): (Integer<'s>, Pair<'s>)| [quadrant.0, r.high, r.low];
        let [quadrant, r, low] = is_far(x).rarely(|| parts(reduce_far(x)), parts(reduce_near(x)));
        let square = r * r;
        let leading = Pair::mul_add(r * -0.5, r, x.sketch.constant(1.0));
        let cos = leading.plus_product(-r, low).plus_product(square * square, square.polynomial(COS));
        let sin = Pair { high: r, low: (square * r).mul_add(square.polynomial(SIN), low * leading.high) };
        Self { quadrant: Integer(quadrant), sin, cos }
    }
}

fn is_far(x: Float) -> Mask {
    x.is_beyond(two_to(near_exponent(x) as f64))
}

/// `n`, with the sine and cosine of `r`.
fn rounded(x: Float, cos_series: Polynomial) -> (Integer, Float, Float) {
    if x.sketch.is_precise {
        let Reduced { quadrant, sin, cos } = Reduced::precisely(x);
        return (quadrant, sin.rounded(), cos.rounded());
    }
    let ((quadrant, wide), [first, second, third]) = (reduce_near(x), x.sketch.parts(HALF_PI, 0));
    let subtract = |r, part: f64| quadrant.value().mul_add(-part, r);
    let near = if x.sketch.fuses { [first, second, third].into_iter().fold(x, subtract) } else { wide.rounded() };
    let far = || {
        let (quadrant, r) = reduce_far(x);
        [quadrant.0, r.high]
    };
    let [quadrant, r] = is_far(x).rarely(far, [quadrant.0, near]);
    let square = r * r;
    let cos = square.polynomial(cos_series).mul_add(square, -0.5).mul_add(square, 1.0);
    (Integer(quadrant), (square * r).mul_add(square.polynomial(SIN), r), cos)
}

pub fn sin(x: Float) -> Float {
    let (quadrant, sin, cos) = rounded(x.abs(), COS);
    quadrant.bit(0).is_below(0).select(cos, sin).flipped((quadrant.bit(1) ^ x.bits()).float().sign())
}

pub fn cos(x: Float) -> Float {
    let (quadrant, sin, cos) = rounded(x.abs(), COS);
    quadrant.bit(0).is_below(0).select(sin, cos).flipped((quadrant.bit(1) ^ quadrant.bit(0)).float().sign())
}

pub fn tan(x: Float) -> Float {
    let (quadrant, quotient) = if x.sketch.is_precise || !x.sketch.fuses {
        let Reduced { quadrant, sin, cos } = Reduced::precisely(x.abs());
        let (is_odd, sin, cos) = (quadrant.bit(0).is_below(0), sin.normalized(), cos.normalized());
        let [dividend, divisor] = [(cos, sin), (sin, cos)].map(|(odd, even)| Pair {
            high: is_odd.select(odd.high, even.high),
            low: is_odd.select(odd.low, even.low),
        });
        (quadrant, dividend.over(divisor))
    } else {
        // The errors of both add up, so the cosine takes its precise series.
        let (quadrant, sin, cos) = rounded(x.abs(), [COS[0], COS[0], COS[2], COS[2]]);
        let is_odd = quadrant.bit(0).is_below(0);
        (quadrant, is_odd.select(cos, sin) / is_odd.select(sin, cos))
    };
    quotient.flipped(quadrant.bit(0) ^ x.sign())
}
