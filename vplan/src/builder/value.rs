//! Values, and the operators and methods that compute with them.

use std::ops;

use super::arithmetic::{BITS, FLOAT, INTEGER, NUMBER, SIGNED, by_type};
use super::state::Typed;
use super::{Builder, Scalar, Type};
use crate::ir::BinaryOp::*;
use crate::ir::{Compound, Op, Outcomes, ShadingOp, UnaryOp};

/// A scalar that the built function computes. It can be used until the end of the branch or loop that made it.
///
/// Operators and methods mean what they do on Rust's numbers in a release build: integers wrap, a shift takes its
/// amount modulo the width, and a division by zero or of the least integer by -1 stops the call with an error.
/// Both operands must have one type, which a plain Rust number takes from the other.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Value<'b> {
    pub(super) builder: &'b Builder,
    pub(super) typed: Typed,
}

/// A [`Value`], or a Rust number that takes the type that its place calls for.
///
/// An integer must be exactly representable in that type. A float is rounded to the other float type.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'b>(pub(super) Input<'b>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Input<'b> {
    Value(Value<'b>),
    Literal(Scalar),
}

impl<'b> From<Value<'b>> for Operand<'b> {
    fn from(value: Value<'b>) -> Self {
        Self(Input::Value(value))
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(literal: T) -> Self {
        Self(Input::Literal(literal.into()))
    }
}

impl Operand<'_> {
    /// Its type, unless it is a literal.
    pub(super) fn value_type(self) -> Option<Type> {
        match self.0 {
            Input::Value(value) => Some(value.ty()),
            Input::Literal(_) => None,
        }
    }
}

macro_rules! unary_methods {
    ($($(#[$doc:meta])* $name:ident: $kind:ident, $choose:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self) -> Self {
            self.builder.value(stringify!($name), |state| state.apply($kind, &[self.into()], $choose))
        }
    )*};
}

/// Methods of two operands, each given as a step of building.
macro_rules! binary_methods {
    ($($(#[$doc:meta])* $name:ident: |$state:ident, $x:ident, $y:ident| $step:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self, other: impl Into<Operand<'b>>) -> Self {
            let ($x, $y) = (self.into(), other.into());
            self.builder.value(stringify!($name), |$state| $step)
        }
    )*};
}

impl<'b> Value<'b> {
    /// Its type.
    pub fn ty(self) -> Type {
        self.typed.ty
    }

    /// Rust's `as`: integers are cut or extended, and a float saturates into an integer. A pointer converts to and
    /// from `u64`.
    #[track_caller]
    pub fn cast(self, to: Type) -> Self {
        self.builder.value("cast", |state| state.cast(self.into(), to))
    }

    /// The same bits as another number of the same width.
    #[track_caller]
    pub fn reinterpret(self, to: Type) -> Self {
        self.builder.value("reinterpret", |state| state.reinterpret(self.into(), to))
    }

    /// `if self { then } else { otherwise }`, with both already computed.
    #[track_caller]
    pub fn select(self, then: impl Into<Operand<'b>>, otherwise: impl Into<Operand<'b>>) -> Self {
        let (then, otherwise) = (then.into(), otherwise.into());
        self.builder.value("select", |state| state.select(self.into(), then, otherwise))
    }

    /// `self * factor + addend` of floats, rounded once.
    #[track_caller]
    pub fn mul_add(self, factor: impl Into<Operand<'b>>, addend: impl Into<Operand<'b>>) -> Self {
        let operands = [self.into(), factor.into(), addend.into()];
        self.builder.value("mul_add", |state| state.apply(FLOAT, &operands, |_| Op::Fma))
    }

    /// `self * (1 - t) + to * t` of floats: a shader's `mix`. It gives `self` at 0 and `to` at 1 exactly, unless it has
    /// [`Permission::Reassociate`](super::Permission::Reassociate).
    #[track_caller]
    pub fn mix(self, to: impl Into<Operand<'b>>, t: impl Into<Operand<'b>>) -> Self {
        let operands = [self.into(), to.into(), t.into()];
        self.builder.value("mix", |state| state.apply(FLOAT, &operands, |_| Op::Shading(ShadingOp::Flrp)))
    }

    unary_methods! {
        /// The magnitude. The least integer stays as it is.
        abs: SIGNED, |ty| if ty.is_float() { Op::Unary(UnaryOp::FAbs) } else { Op::Compound(Compound::Abs) };
        /// The square root of a float.
        sqrt: FLOAT, |_| Op::Unary(UnaryOp::Sqrt);
        /// A float rounded down.
        floor: FLOAT, |_| Op::Unary(UnaryOp::Floor);
        /// A float rounded up.
        ceil: FLOAT, |_| Op::Unary(UnaryOp::Ceil);
        /// A float rounded towards zero.
        trunc: FLOAT, |_| Op::Unary(UnaryOp::RoundToZero);
        /// A float rounded to the nearest, and ties away from zero.
        round: FLOAT, |_| Op::Compound(Compound::RoundAway);
        /// A float rounded to the nearest, and ties to even.
        round_ties_even: FLOAT, |_| Op::Unary(UnaryOp::RoundToEven);
        /// The number of set bits, in the integer's own type.
        count_ones: INTEGER, |_| Op::Unary(UnaryOp::CountOnes);
        /// The zeros above the highest set bit, in the integer's own type.
        leading_zeros: INTEGER, |_| Op::Unary(UnaryOp::LeadingZeros);
        /// The zeros below the lowest set bit, in the integer's own type.
        trailing_zeros: INTEGER, |_| Op::Unary(UnaryOp::TrailingZeros);
        /// An integer with its bytes in the other order.
        swap_bytes: INTEGER, |_| Op::Compound(Compound::ByteSwap);
    }

    binary_methods! {
        /// `self == other`.
        eq: |state, x, y| state.compare(Outcomes::EQUAL, x, y);
        /// `self != other`.
        ne: |state, x, y| state.compare(!Outcomes::EQUAL, x, y);
        /// `self < other`.
        lt: |state, x, y| state.compare(Outcomes::LESS, x, y);
        /// `self <= other`.
        le: |state, x, y| state.compare(Outcomes::LESS | Outcomes::EQUAL, x, y);
        /// `self > other`.
        gt: |state, x, y| state.compare(Outcomes::GREATER, x, y);
        /// `self >= other`.
        ge: |state, x, y| state.compare(Outcomes::GREATER | Outcomes::EQUAL, x, y);
        /// The lesser. Of floats, a number wins over a NaN, and either of two zeros may come out.
        min: |state, x, y| state.apply(NUMBER, &[x, y], |ty| {
            by_type(ty, Op::Binary(SMin), Op::Binary(UMin), Op::Compound(Compound::MinNum))
        });
        /// The greater. Of floats, a number wins over a NaN, and either of two zeros may come out.
        max: |state, x, y| state.apply(NUMBER, &[x, y], |ty| {
            by_type(ty, Op::Binary(SMax), Op::Binary(UMax), Op::Compound(Compound::MaxNum))
        });
        /// The sum of integers, clamped to their type.
        saturating_add: |state, x, y| state.apply(INTEGER, &[x, y], |ty| Op::Compound(Compound::AddSat(ty.sign())));
        /// The difference of integers, clamped to their type.
        saturating_sub: |state, x, y| state.apply(INTEGER, &[x, y], |ty| Op::Compound(Compound::SubSat(ty.sign())));
        /// The sum of integers. One that does not fit stops the call with an error.
        checked_add: |state, x, y| state.checked(Add, x, y);
        /// The difference of integers. One that does not fit stops the call with an error.
        checked_sub: |state, x, y| state.checked(Sub, x, y);
        /// The product of integers. One that does not fit stops the call with an error.
        checked_mul: |state, x, y| state.checked(Mul, x, y);
        /// The upper half of the product of integers, taken at twice their width.
        mul_high: |state, x, y| state.apply(INTEGER, &[x, y], |ty| Op::Compound(Compound::MulHigh(ty.sign())));
        /// The product of an index and a stride, for use as an index. Where the access is in bounds it equals
        /// `self * other`, and a shader may compute it with a 24-bit multiply.
        amul: |state, x, y| state.apply(INTEGER, &[x, y], |_| Op::Shading(ShadingOp::Amul));
        /// A float with the sign of `other`.
        copysign: |state, x, y| state.apply(FLOAT, &[x, y], |_| Op::Compound(Compound::CopySign));
        /// An integer rotated left by `other` bits.
        rotate_left: |state, x, y| state.rotate(Compound::FunnelLeft, x, y);
        /// An integer rotated right by `other` bits.
        rotate_right: |state, x, y| state.rotate(Compound::FunnelRight, x, y);
    }
}

/// A literal on the left is an `i64` or an `f64`. With one type of each kind, Rust infers `1.0 - x` without help.
macro_rules! operators {
    ($($trait:ident $name:ident: |$state:ident, $x:ident, $y:ident| $step:expr;)*) => {$(
        impl<'b, T: Into<Operand<'b>>> ops::$trait<T> for Value<'b> {
            type Output = Self;

            #[track_caller]
            fn $name(self, other: T) -> Self {
                let ($x, $y) = (self.into(), other.into());
                self.builder.value(stringify!($name), |$state| $step)
            }
        }

        operators!(@left i64, $trait $name: |$state, $x, $y| $step);
        operators!(@left f64, $trait $name: |$state, $x, $y| $step);
    )*};
    (@left $literal:ty, $trait:ident $name:ident: |$state:ident, $x:ident, $y:ident| $step:expr) => {
        impl<'b> ops::$trait<Value<'b>> for $literal {
            type Output = Value<'b>;

            #[track_caller]
            fn $name(self, other: Value<'b>) -> Value<'b> {
                let ($x, $y) = (self.into(), other.into());
                other.builder.value(stringify!($name), |$state| $step)
            }
        }
    };
}

operators! {
    Add add: |state, x, y| state.apply(NUMBER, &[x, y], |ty| Op::Binary(by_type(ty, Add, Add, FAdd)));
    Sub sub: |state, x, y| state.apply(NUMBER, &[x, y], |ty| Op::Binary(by_type(ty, Sub, Sub, FSub)));
    Mul mul: |state, x, y| state.apply(NUMBER, &[x, y], |ty| Op::Binary(by_type(ty, Mul, Mul, FMul)));
    Div div: |state, x, y| state.apply(NUMBER, &[x, y], |ty| Op::Binary(by_type(ty, SDiv, UDiv, FDiv)));
    Rem rem: |state, x, y| state.remainder(x, y);
    BitAnd bitand: |state, x, y| state.apply(BITS, &[x, y], |_| Op::Binary(And));
    BitOr bitor: |state, x, y| state.apply(BITS, &[x, y], |_| Op::Binary(Or));
    BitXor bitxor: |state, x, y| state.apply(BITS, &[x, y], |_| Op::Binary(Xor));
    Shl shl: |state, x, y| state.shift([Shl, Shl], x, y);
    Shr shr: |state, x, y| state.shift([AShr, LShr], x, y);
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        self.builder.value("neg", |state| state.negate(self.into()))
    }
}

impl ops::Not for Value<'_> {
    type Output = Self;

    #[track_caller]
    fn not(self) -> Self {
        self.builder.value("not", |state| state.invert(self.into()))
    }
}
