//! The elementary functions, as expansions into arithmetic on floats and their bits.
//!
//! Each lane's result depends on that lane's operands, and on whether the target has a fused multiply-add: on nothing
//! else. An expansion has a usual path and *detours* for special or extreme arguments. A detour means a select, but a
//! [`Detours`] graph may skip its code when no lane takes it.

mod angles;
mod bounds;
mod circular;
mod coefficients;
mod exact;
mod exponential;
mod gaussian;
mod graph;
mod logarithm;
mod powers;
mod roots;
mod sketch;

pub use bounds::Bounds;
pub use graph::{Chosen, Detours};
use graph::{Counting, Selecting};
use logarithm::Base;
use sketch::{Float, Sketch};

use crate::ir::{Compound, Emit, Flags, Op, Type};

/// An elementary function of floats, and how closely it is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Math {
    /// Which.
    pub function: MathFunction,
    /// Within 3.5 ULP, and not 1. This is no flag, since flags may be dropped and the result depends on it.
    pub is_approximate: bool,
}

macro_rules! functions {
    ($($variant:ident $name:literal |$x:ident $(, $y:ident)?| $expansion:expr;)*) => {
        /// A function of C's library.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum MathFunction {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl MathFunction {
            /// Every function.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// C's name for it on doubles.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// How many operands it takes.
            pub fn arity(self) -> usize {
                match self {
                    $(Self::$variant => [stringify!($x) $(, stringify!($y))?].len(),)*
                }
            }

            fn sketch<'s>(self, operands: &[Float<'s>]) -> Float<'s> {
                match self {
                    $(Self::$variant => {
                        let $x = operands[0];
                        $(let $y = operands[1];)?
                        $expansion
                    })*
                }
            }
        }
    };
}

functions! {
    Exp "exp" |x| exponential::exp(x);
    Exp2 "exp2" |x| exponential::exp2(x);
    Expm1 "expm1" |x| exponential::exp_m1(x);
    Log "log" |x| logarithm::log(Base::E, x);
    Log2 "log2" |x| logarithm::log(Base::Two, x);
    Log10 "log10" |x| logarithm::log(Base::Ten, x);
    Log1p "log1p" |x| logarithm::ln_1p(x);
    Pow "pow" |x, y| logarithm::pow(x, y);
    Cbrt "cbrt" |x| roots::cbrt(x);
    Hypot "hypot" |x, y| roots::hypot(x, y);
    Sin "sin" |x| circular::sin(x);
    Cos "cos" |x| circular::cos(x);
    Tan "tan" |x| circular::tan(x);
    Asin "asin" |x| angles::asin(x);
    Acos "acos" |x| angles::acos(x);
    Atan "atan" |x| angles::atan(x);
    Atan2 "atan2" |y, x| angles::atan2(y, x);
    Sinh "sinh" |x| exponential::sinh(x);
    Cosh "cosh" |x| exponential::cosh(x);
    Tanh "tanh" |x| exponential::tanh(x);
    Erf "erf" |x| gaussian::erf(x);
    Erfc "erfc" |x| gaussian::erfc(x);
}

impl Math {
    /// Adds the function, or for some constant exponents a simpler power. Front ends use this, since that choice
    /// changes last bits and so must be made once, for scalar and vector code alike.
    pub fn emit<E: Emit>(self, graph: &mut E, operands: &[E::Value], flags: Flags) -> E::Value {
        let simpler = match (self.function, operands) {
            (MathFunction::Pow, &[x, y]) => powers::simplify(graph, x, y, self.is_approximate, flags),
            _ => None,
        };
        let ty = graph.type_of(operands[0]);
        simpler.unwrap_or_else(|| graph.emit_with(Op::Compound(Compound::Math(self)), ty, operands, flags))
    }

    /// Adds the expansion for a target that `fuses` multiplies and adds, or does not.
    pub fn expand<D: Detours>(self, graph: &mut D, operands: &[(D::Value, Bounds)], fuses: bool) -> D::Value {
        let element = graph.type_of(operands[0].0).element;
        graph::with_sink(graph, operands.iter().map(|operand| operand.0), |sink| {
            let sketch = &Sketch { sink, element, is_precise: !self.is_approximate, fuses };
            let operands: Vec<_> = (0..)
                .zip(operands)
                .map(|(id, &(_, bounds))| Float { sketch, id, bounds, is_unsigned: false })
                .collect();
            self.function.sketch(&operands).id
        })
    }

    /// About how many operations it takes on `ty` where no lane needs a detour.
    pub fn length(self, ty: Type) -> u32 {
        let mut graph = Counting(0);
        self.expand(&mut graph, &[(ty, Bounds::ANY); 2], true);
        graph.0
    }

    /// Adds the expansion with every case, and no control flow.
    pub fn expand_straight<E: Emit>(self, graph: &mut E, operands: &[E::Value], fuses: bool) -> E::Value {
        let operands: Vec<_> = operands.iter().map(|&operand| (operand, Bounds::ANY)).collect();
        self.expand(&mut Selecting(graph), &operands, fuses)
    }
}
