//! The notation that the math functions are written in: values with operators, each of which adds an operation.

use std::ops;

use smallvec::SmallVec;

use super::Bounds;
use crate::ir::BinaryOp::{self, *};
use crate::ir::eval::{float_bits, float_value};
use crate::ir::{CastOp, Op, Predicate, Scalar, Sign, UnaryOp, low_bits};

/// Coefficients from the constant term up: precise and approximate for `f32`, then the same for `f64`.
pub type Polynomial = [&'static [f64]; 4];

/// A number, as the sum of three.
pub type Constant = [f64; 3];

/// The number of a value.
pub type Id = u32;

/// Where the operations go. It knows the number of lanes.
pub trait Sink {
    fn add(&self, op: Op, element: Scalar, operands: &[Id]) -> Id;

    /// For the lanes where `condition` holds the values of `instead`, and for the others the `usual` ones.
    fn detour(&self, condition: Id, usual: &[Id], instead: &dyn Fn() -> SmallVec<[Id; 3]>) -> SmallVec<[Id; 3]>;
}

/// One expansion in the making.
pub struct Sketch<'s> {
    pub sink: &'s dyn Sink,
    pub element: Scalar,
    /// The error must be within 1 ULP.
    pub is_precise: bool,
    /// The target has a fused multiply-add.
    pub fuses: bool,
}

#[derive(Clone, Copy)]
pub struct Float<'s> {
    pub sketch: &'s Sketch<'s>,
    pub id: Id,
    /// Known only of arguments and their magnitudes.
    pub bounds: Bounds,
    /// The sign bit is clear, even in a zero or a NaN.
    pub is_unsigned: bool,
}

/// An integer that is as wide as the floats.
#[derive(Clone, Copy)]
pub struct Bits<'s>(&'s Sketch<'s>, Id);

/// A boolean, or `None` if it is known to be false.
#[derive(Clone, Copy)]
pub struct Mask<'s>(&'s Sketch<'s>, Option<Id>);

/// A value, or a number that stands for one.
pub trait Operand<Kind>: Copy {
    fn id(self, sketch: &Sketch) -> Id;
}

impl<'s> Operand<Float<'s>> for Float<'s> {
    fn id(self, _: &Sketch) -> Id {
        self.id
    }
}

impl Operand<Float<'_>> for f64 {
    fn id(self, sketch: &Sketch) -> Id {
        sketch.sink.add(Op::Const(sketch.bits_of(self)), sketch.element, &[])
    }
}

impl<'s> Operand<Bits<'s>> for Bits<'s> {
    fn id(self, _: &Sketch) -> Id {
        self.1
    }
}

impl Operand<Bits<'_>> for u64 {
    fn id(self, sketch: &Sketch) -> Id {
        sketch.sink.add(Op::Const(self & low_bits(sketch.width() as u32)), sketch.integer(), &[])
    }
}

impl<'s> Sketch<'s> {
    /// `single` for `f32`, and `double` for `f64`.
    pub fn pick<T>(&self, single: T, double: T) -> T {
        if self.element == Scalar::F32 { single } else { double }
    }

    pub fn width(&self) -> u64 {
        self.pick(32, 64)
    }

    /// The bits below the exponent.
    pub fn fraction_bits(&self) -> u64 {
        self.pick(23, 52)
    }

    pub fn fraction_mask(&self) -> u64 {
        low_bits(self.fraction_bits() as u32)
    }

    /// The greatest exponent, which is also the bias.
    pub fn bias(&self) -> f64 {
        self.pick(127.0, 1023.0)
    }

    /// The least float from which all are integers.
    pub fn first_whole(&self) -> f64 {
        two_to(self.fraction_bits() as f64)
    }

    pub fn least_normal(&self) -> f64 {
        two_to(1.0 - self.bias())
    }

    pub fn greatest(&self) -> f64 {
        self.pick(f32::MAX.into(), f64::MAX)
    }

    pub fn bits_of(&self, value: f64) -> u64 {
        float_bits(value, self.element)
    }

    /// `constant` as a sum of floats. The first ends in `spare` zero bits, so its small multiples are exact.
    pub fn parts(&self, constant: Constant, spare: u32) -> [f64; 3] {
        let first = float_value(self.bits_of(constant[0]) & !low_bits(spare), self.element);
        let second = float_value(self.bits_of(constant[0] - first + constant[1]), self.element);
        [first, second, constant[0] - first - second + constant[1] + constant[2]]
    }

    pub fn constant(&'s self, value: f64) -> Float<'s> {
        self.float(value.id(self))
    }

    pub fn word(&'s self, bits: u64) -> Bits<'s> {
        Bits(self, bits.id(self))
    }

    fn integer(&self) -> Scalar {
        Scalar::Int(self.width() as u8)
    }

    fn float(&'s self, id: Id) -> Float<'s> {
        Float { sketch: self, id, bounds: Bounds::ANY, is_unsigned: false }
    }

    fn compute(&'s self, op: Op, operands: &[Id]) -> Float<'s> {
        self.float(self.sink.add(op, self.element, operands))
    }

    fn test(&'s self, op: Op, operands: &[Id]) -> Mask<'s> {
        Mask(self, Some(self.sink.add(op, Scalar::Int(1), operands)))
    }
}

/// `2^exponent`, for an integer that gives a normal number.
pub fn two_to(exponent: f64) -> f64 {
    f64::from_bits(((exponent + 1023.0) as u64) << 52)
}

impl<'s> Float<'s> {
    pub fn bits(self) -> Bits<'s> {
        Bits(self.sketch, self.sketch.sink.add(Op::Cast(CastOp::Bitcast), self.sketch.integer(), &[self.id]))
    }

    pub fn sign(self) -> Bits<'s> {
        if self.bounds.is_positive() { self.sketch.word(0) } else { self.bits() & self.sketch.bits_of(-0.0) }
    }

    /// Negated where the sign bit of `sign`, which has no other bits, is set.
    pub fn flipped(self, sign: Bits<'s>) -> Self {
        (self.bits() ^ sign).float()
    }

    pub fn abs(self) -> Self {
        if self.is_unsigned || self.bounds.is_positive() {
            return self;
        }
        Self { bounds: self.bounds.abs(), is_unsigned: true, ..self.unary(UnaryOp::FAbs) }
    }

    pub fn sqrt(self) -> Self {
        self.unary(UnaryOp::Sqrt)
    }

    /// The integer nearest to a number that is not negative. For `RoundToEven`, some targets call the library.
    pub fn round(self) -> Self {
        let whole = self.sketch.first_whole();
        self.is(Predicate::OLT, whole).select(self + whole - whole, self)
    }

    /// The lesser, or `other` if either is a NaN.
    pub fn lesser(self, other: Self) -> Self {
        self.binary(FLesser, other)
    }

    /// The greater, or `other` if either is a NaN.
    pub fn greater(self, other: Self) -> Self {
        self.binary(FGreater, other)
    }

    /// Keeps a NaN.
    pub fn at_most(self, limit: f64) -> Self {
        if self.bounds.greatest <= limit { self } else { self.sketch.constant(limit).lesser(self) }
    }

    /// Keeps a NaN.
    pub fn at_least(self, limit: f64) -> Self {
        if self.bounds.least >= limit { self } else { self.sketch.constant(limit).greater(self) }
    }

    /// `self * factor + addend`, rounded once or twice.
    pub fn mul_add(self, factor: impl Operand<Self>, addend: impl Operand<Self>) -> Self {
        let sketch = self.sketch;
        if sketch.fuses {
            sketch.compute(Op::Fma, &[self.id, factor.id(sketch), addend.id(sketch)])
        } else {
            self * factor + addend
        }
    }

    /// `self * factor + addend` where the two nearly cancel, so that all of the product counts.
    pub fn residual(self, factor: impl Operand<Self>, addend: Self) -> Self {
        if self.sketch.fuses {
            return self.mul_add(factor, addend);
        }
        // Dekker's product: those of halves are exact.
        let halves = |x: Self| {
            let high = (x.bits() & !low_bits(self.sketch.pick(12, 27))).float();
            (high, x - high)
        };
        let ((a, b), (c, d)) = (halves(self), halves(self.sketch.float(factor.id(self.sketch))));
        a * c + addend + a * d + b * c + b * d
    }

    /// The polynomial at `self`. The later terms of a long one go in two chains, which halves the wait.
    pub fn polynomial(self, polynomial: Polynomial) -> Self {
        let coefficients = polynomial[self.sketch.pick(0, 2) + usize::from(!self.sketch.is_precise)];
        let horner = |x: Self, terms: &[f64], stride: usize| {
            let terms = terms.iter().step_by(stride).rev().map(|&term| self.sketch.constant(term));
            terms.reduce(|sum, term| sum.mul_add(x, term)).expect("a polynomial has terms")
        };
        if coefficients.len() < 8 {
            return horner(self, coefficients, 1);
        }
        let ((first, later), square) = (coefficients.split_at(2), self * self);
        let later = horner(square, &later[1..], 2).mul_add(self, horner(square, later, 2));
        first.iter().rev().fold(later, |sum, &term| sum.mul_add(self, term))
    }

    /// Within 6% of `1 / self`, and finite for zero.
    pub fn rough_reciprocal(self) -> Self {
        let sketch = self.sketch;
        (sketch.word(2 * sketch.bits_of(1.0) - (0.1013 * sketch.first_whole()) as u64) - self.bits()).float()
    }

    pub fn is(self, predicate: Predicate, other: impl Operand<Self>) -> Mask<'s> {
        self.sketch.test(Op::Compare(predicate), &[self.id, other.id(self.sketch)])
    }

    /// Not for a NaN.
    pub fn is_above(self, limit: f64) -> Mask<'s> {
        if self.bounds.greatest <= limit { Mask(self.sketch, None) } else { self.is(Predicate::OGT, limit) }
    }

    /// Also for a NaN.
    pub fn exceeds(self, limit: f64) -> Mask<'s> {
        let is_within = self.bounds.is_within(f64::NEG_INFINITY, limit);
        if is_within { Mask(self.sketch, None) } else { self.is(Predicate::OLE.inverse(), limit) }
    }

    /// The same of the magnitude. An integer comparison leaves the float units to the arithmetic.
    pub fn is_beyond(self, limit: f64) -> Mask<'s> {
        let sketch = self.sketch;
        if self.bounds.is_within(-limit, limit) {
            return Mask(sketch, None);
        }
        sketch.test(Op::Compare(Predicate::SGT), &[self.abs().bits().1, sketch.bits_of(limit).id(sketch)])
    }

    /// Whether it is a NaN, or not between these positive limits.
    pub fn is_outside(self, least: f64, greatest: f64) -> Mask<'s> {
        let sketch = self.sketch;
        if self.bounds.least >= least {
            return self.exceeds(greatest);
        }
        // Moves the range to the top of the signed integers, so that one comparison sees both ends.
        let shift = sketch.bits_of(-0.0) - 1 - sketch.bits_of(greatest);
        (self.bits() + shift).is_below(sketch.bits_of(least) + shift)
    }

    fn unary(self, op: UnaryOp) -> Self {
        self.sketch.compute(Op::Unary(op), &[self.id])
    }

    fn binary(self, op: BinaryOp, other: impl Operand<Self>) -> Self {
        self.sketch.compute(Op::Binary(op), &[self.id, other.id(self.sketch)])
    }
}

impl<'s> Bits<'s> {
    pub fn float(self) -> Float<'s> {
        self.0.compute(Op::Cast(CastOp::Bitcast), &[self.1])
    }

    /// The exponent field less `bias`, as a float. The sign bit must be clear.
    pub fn exponent(self, bias: f64) -> Float<'s> {
        let (sketch, field) = (self.0, self >> self.0.fraction_bits());
        if sketch.element == Scalar::F32 {
            return sketch.compute(Op::Cast(CastOp::IntToFloat(Sign::Signed)), &[(field - bias as u64).1]);
        }
        // Few targets convert 64-bit lanes.
        (field | sketch.bits_of(sketch.first_whole())).float() - (sketch.first_whole() + bias)
    }

    /// Read as signed.
    pub fn is_below(self, limit: u64) -> Mask<'s> {
        self.0.test(Op::Compare(Predicate::SLT), &[self.1, limit.id(self.0)])
    }

    fn binary(self, op: BinaryOp, other: impl Operand<Self>) -> Self {
        Self(self.0, self.0.sink.add(Op::Binary(op), self.0.integer(), &[self.1, other.id(self.0)]))
    }
}

impl<'s> Mask<'s> {
    pub fn select(self, then: impl Operand<Float<'s>>, otherwise: impl Operand<Float<'s>>) -> Float<'s> {
        let Self(sketch, condition) = self;
        let otherwise = otherwise.id(sketch);
        condition.map_or(sketch.float(otherwise), |id| sketch.compute(Op::Select, &[id, then.id(sketch), otherwise]))
    }

    pub fn select_bits(self, then: Bits<'s>, otherwise: Bits<'s>) -> Bits<'s> {
        let select = |id| Bits(self.0, self.0.sink.add(Op::Select, self.0.integer(), &[id, then.1, otherwise.1]));
        self.1.map_or(otherwise, select)
    }

    /// A select whose first arm is seldom taken, and so is worth computing only when a lane needs it.
    pub fn rarely<const N: usize>(self, instead: impl Fn() -> [Float<'s>; N], usual: [Float<'s>; N]) -> [Float<'s>; N] {
        let Self(sketch, Some(condition)) = self else { return usual };
        let instead = || instead().iter().map(|value| value.id).collect();
        let chosen = sketch.sink.detour(condition, &usual.map(|value| value.id), &instead);
        std::array::from_fn(|place| sketch.float(chosen[place]))
    }

    /// The same for one value.
    pub fn seldom(self, instead: impl Fn() -> Float<'s>, usual: Float<'s>) -> Float<'s> {
        self.rarely(|| [instead()], [usual])[0]
    }
}

impl ops::BitOr for Mask<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        let either = |(x, y)| self.0.test(Op::Binary(Or), &[x, y]);
        self.1.zip(other.1).map_or(Self(self.0, self.1.or(other.1)), either)
    }
}

impl ops::Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::FNeg)
    }
}

macro_rules! operators {
    ($kind:ident: $($trait:ident $name:ident $op:ident),*) => {$(
        impl<'s, T: Operand<$kind<'s>>> ops::$trait<T> for $kind<'s> {
            type Output = Self;

            fn $name(self, other: T) -> Self {
                self.binary($op, other)
            }
        }
    )*};
}

operators!(Float: Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);
operators!(Bits: Add add Add, Sub sub Sub, Shl shl Shl, Shr shr LShr);
operators!(Bits: BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<'s> ops::Sub<Float<'s>> for f64 {
    type Output = Float<'s>;

    fn sub(self, other: Float<'s>) -> Float<'s> {
        other.sketch.constant(self) - other
    }
}

impl<'s> ops::Div<Float<'s>> for f64 {
    type Output = Float<'s>;

    fn div(self, other: Float<'s>) -> Float<'s> {
        other.sketch.constant(self) / other
    }
}
