//! The elementary functions of floats.

use super::arithmetic::FLOAT;
use super::{Operand, Value};
use crate::ir::Flags;
use crate::ir::compound::math::{Math, MathFunction};

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($other:ident)?): $function:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self $(, $other: impl Into<Operand<'b>>)?) -> Self {
            self.math(stringify!($name), MathFunction::$function, &[self.into() $(, $other.into())?])
        }
    )*};
}

/// The functions of C's library, for `f32` and `f64`, with its results for infinities, NaNs, zeros and subnormals.
///
/// Each is within 1 ULP (`erfc` within 2), or 3.5 under [`Permission::Approximate`](super::Permission::Approximate).
/// Scalar and vector code give the same bits. A target without a fused multiply-add may give other last bits.
impl<'b> Value<'b> {
    methods! {
        /// `e` to the power of `self`.
        exp(): Exp;
        /// 2 to the power of `self`.
        exp2(): Exp2;
        /// `self.exp() - 1`, accurate near zero too.
        exp_m1(): Expm1;
        /// The natural logarithm.
        ln(): Log;
        /// The logarithm to base 2.
        log2(): Log2;
        /// The logarithm to base 10.
        log10(): Log10;
        /// `(1 + self).ln()`, accurate near zero too.
        ln_1p(): Log1p;
        /// `self` to the power of `exponent`.
        powf(exponent): Pow;
        /// The cube root.
        cbrt(): Cbrt;
        /// The length of the vector `(self, other)`, with no overflow or underflow on the way.
        hypot(other): Hypot;
        /// The sine of an angle in radians.
        sin(): Sin;
        /// The cosine of an angle in radians.
        cos(): Cos;
        /// The tangent of an angle in radians.
        tan(): Tan;
        /// The arcsine, in radians.
        asin(): Asin;
        /// The arccosine, in radians.
        acos(): Acos;
        /// The arctangent, in radians.
        atan(): Atan;
        /// The angle of the point `(other, self)`, from -π to π.
        atan2(other): Atan2;
        /// The hyperbolic sine.
        sinh(): Sinh;
        /// The hyperbolic cosine.
        cosh(): Cosh;
        /// The hyperbolic tangent.
        tanh(): Tanh;
        /// The error function.
        erf(): Erf;
        /// `1 - self.erf()`, accurate where it is small too.
        erfc(): Erfc;
    }

    #[track_caller]
    fn math(self, name: &'static str, function: MathFunction, operands: &[Operand<'b>]) -> Self {
        self.builder.value(name, |state| {
            let (x, y, ty) = state.read_pair(operands[0], operands[operands.len() - 1])?;
            let flags = state.permissions;
            let math = Math { function, is_approximate: flags.contains(Flags::APPROXIMATE) };
            let arguments = [x, y].map(|value| state.widened(value, ty));
            Ok(state.emit(FLOAT.require(ty)?, |cursor| {
                let result = math.emit(cursor, &arguments[..operands.len()], flags);
                ty.half().map_or(result, |format| format.round(cursor, result, flags))
            }))
        })
    }
}
