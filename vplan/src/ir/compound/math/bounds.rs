//! What is known of a float from its definition. It lets an expansion leave out cases, and never changes a result.

use super::MathFunction;
use crate::ir::BinaryOp::*;
use crate::ir::eval::{float_bits, float_value};
use crate::ir::{CastOp, Compound, Emit, Op, Predicate, Scalar, Sign, UnaryOp};

/// Definitions further than this from the one asked about count as unknown.
const DEPTH: u32 = 8;

/// A set of floats. It makes no difference between the zeros.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub(super) least: f64,
    pub(super) greatest: f64,
    may_be_nan: bool,
}

impl Bounds {
    /// Every float.
    pub const ANY: Self = Self { least: f64::NEG_INFINITY, greatest: f64::INFINITY, may_be_nan: true };

    /// What holds of each lane of `value`.
    pub fn of<E: Emit>(graph: &E, value: E::Value) -> Self {
        Self::search(graph, value, DEPTH).unwrap_or(Self::ANY)
    }

    fn search<E: Emit>(graph: &E, value: E::Value, depth: u32) -> Option<Self> {
        let (element, (op, operands)) = (graph.type_of(value).element, graph.definition(value).filter(|_| depth > 0)?);
        let of = |value| Self::search(graph, value, depth - 1).unwrap_or(Self::ANY);
        let product = |x, y| if x == y { of(x).square() } else { of(x).corners(of(y), |x, y| x * y) };
        let exact = match (op, operands) {
            (&Op::Const(bits), _) => Self::hull([float_value(bits, element)], false),
            (Op::Broadcast | Op::Reverse | Op::Cast(CastOp::FloatResize), &[x]) => of(x),
            (&Op::Cast(CastOp::IntToFloat(sign)), &[x]) => Self::of_integer(graph, sign, x),
            (Op::Unary(UnaryOp::FAbs), &[x]) => of(x).abs(),
            (Op::Unary(UnaryOp::FNeg), &[x]) => of(x).negated(),
            (Op::Unary(UnaryOp::Sqrt), &[x]) => of(x).sqrt(),
            (Op::Binary(FAdd), &[x, y]) => of(x).corners(of(y), |x, y| x + y),
            (Op::Binary(FSub), &[x, y]) => of(x).corners(of(y), |x, y| x - y),
            // A product may be fused into a sum, or rounded first.
            (Op::Binary(FMul), &[x, y]) => product(x, y).widened(element),
            (Op::Binary(FDiv), &[x, y]) => of(x).corners(Some(of(y)).filter(|y| y.least > 0.0)?, |x, y| x / y),
            (Op::Fma | Op::Compound(Compound::MulAdd), &[x, y, z]) => {
                product(x, y).widened(element).corners(of(z), |x, y| x + y)
            }
            (Op::Compound(Compound::MinNum), &[x, y]) => of(x).min_number(of(y)),
            (Op::Compound(Compound::MaxNum), &[x, y]) => of(x).negated().min_number(of(y).negated()).negated(),
            (Op::Binary(FLesser), &[x, y]) => of(x).lesser(of(y)),
            (Op::Binary(FGreater), &[x, y]) => of(x).negated().lesser(of(y).negated()).negated(),
            (Op::Select, &[condition, then, otherwise]) => {
                let arm = |value, holds| of(value).given(graph, value, condition, holds);
                arm(then, true).union(arm(otherwise, false))
            }
            (Op::Compound(Compound::Math(math)), &[x]) => of(x).through(math.function)?,
            _ => return None,
        };
        Some(exact.rounded(element))
    }

    fn of_integer<E: Emit>(graph: &E, sign: Sign, x: E::Value) -> Self {
        let narrow = graph.as_extend(x).filter(|&(inner, _)| inner == sign || inner == Sign::Unsigned);
        let (sign, bits) = narrow.map_or((sign, graph.type_of(x).bits()), |(sign, x)| (sign, graph.type_of(x).bits()));
        Self::hull([sign.least(bits) as f64, sign.greatest(bits) as f64], false)
    }

    /// Narrowed by a comparison of `value` with a constant, which `holds` or does not.
    fn given<E: Emit>(self, graph: &E, value: E::Value, condition: E::Value, holds: bool) -> Self {
        let Some((&Op::Compare(predicate), &[x, y])) = graph.definition(condition) else { return self };
        let limit = graph.as_constant(y).filter(|_| x == value).map(|bits| float_value(bits, graph.type_of(y).element));
        let (Some(limit), predicate) = (limit, if holds { predicate } else { predicate.inverse() }) else {
            return self;
        };
        let admits = |case: Predicate| predicate.accepts(case.outcomes) || limit.is_nan();
        Self {
            least: if admits(Predicate::OLT) { self.least } else { self.least.max(limit) },
            greatest: if admits(Predicate::OGT) { self.greatest } else { self.greatest.min(limit) },
            may_be_nan: self.may_be_nan && admits(Predicate::UNO),
        }
    }

    /// Loose enough for the error of any expansion.
    fn through(self, function: MathFunction) -> Option<Self> {
        let (least, greatest, is_defined) = match function {
            MathFunction::Sin | MathFunction::Cos => (-1.001, 1.001, self.is_within(f64::MIN, f64::MAX)),
            MathFunction::Tanh | MathFunction::Erf => (-1.001, 1.001, true),
            MathFunction::Atan | MathFunction::Erfc => (-2.0, 2.001, true),
            MathFunction::Exp | MathFunction::Exp2 => (0.0, (1.5 * self.greatest.max(1.0)).exp2(), true),
            _ => return None,
        };
        Some(Self { least, greatest, may_be_nan: self.may_be_nan || !is_defined })
    }

    fn hull<const N: usize>(values: [f64; N], may_be_nan: bool) -> Self {
        if values.iter().any(|value| value.is_nan()) {
            return Self::ANY;
        }
        let (least, greatest) = (values.into_iter().reduce(f64::min), values.into_iter().reduce(f64::max));
        Self { least: least.unwrap_or(f64::NEG_INFINITY), greatest: greatest.unwrap_or(f64::INFINITY), may_be_nan }
    }

    /// For an operation that is monotonic in each operand. Only an infinite operand can make it a NaN.
    fn corners(self, other: Self, apply: fn(f64, f64) -> f64) -> Self {
        let [[a, b], [c, d]] = [self, other].map(|each| [each.least, each.greatest]);
        let is_finite = self.is_within(f64::MIN, f64::MAX) && other.is_within(f64::MIN, f64::MAX);
        Self::hull([apply(a, c), apply(a, d), apply(b, c), apply(b, d)], !is_finite)
    }

    fn union(self, other: Self) -> Self {
        Self::hull([self.least, self.greatest, other.least, other.greatest], self.may_be_nan || other.may_be_nan)
    }

    fn min_number(self, other: Self) -> Self {
        let top = |own: Self, other: Self| if own.may_be_nan { own.greatest.max(other.greatest) } else { own.greatest };
        let greatest = top(self, other).min(top(other, self));
        Self { least: self.least.min(other.least), greatest, may_be_nan: self.may_be_nan && other.may_be_nan }
    }

    fn lesser(self, other: Self) -> Self {
        Self { may_be_nan: other.may_be_nan, ..self.min_number(other) }
    }

    fn negated(self) -> Self {
        Self { least: -self.greatest, greatest: -self.least, ..self }
    }

    fn square(self) -> Self {
        let Self { least, greatest, may_be_nan } = self.abs();
        Self { least: least * least, greatest: greatest * greatest, may_be_nan }
    }

    fn sqrt(self) -> Self {
        Self::hull([self.least.max(0.0).sqrt(), self.greatest.sqrt()], self.may_be_nan || self.least < 0.0)
    }

    /// Rounding is monotonic, so it takes bounds to bounds.
    fn rounded(self, element: Scalar) -> Self {
        let [least, greatest] = [self.least, self.greatest].map(|x| float_value(float_bits(x, element), element));
        Self { least, greatest, ..self }
    }

    /// Wide enough for the value both before and after it is rounded.
    fn widened(self, element: Scalar) -> Self {
        let (down, up) = match element {
            Scalar::F32 => ((self.least as f32).next_down().into(), (self.greatest as f32).next_up().into()),
            _ => (self.least.next_down(), self.greatest.next_up()),
        };
        Self { least: down, greatest: up, ..self }
    }

    pub(super) fn abs(self) -> Self {
        Self { least: self.least.max(-self.greatest).max(0.0), greatest: self.greatest.max(-self.least), ..self }
    }

    pub(super) fn plus_one(self, element: Scalar) -> Self {
        Self { least: self.least + 1.0, greatest: self.greatest + 1.0, ..self }.rounded(element)
    }

    pub(super) fn is_within(self, least: f64, greatest: f64) -> bool {
        !self.may_be_nan && least <= self.least && self.greatest <= greatest
    }

    pub(super) fn is_positive(self) -> bool {
        !self.may_be_nan && self.least > 0.0
    }
}
