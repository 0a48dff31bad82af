//! Operations whose only definition is their expansion into simpler ones.
//!
//! The interpreter runs the expansion, and a target with no form for the operation pays for it.

mod float;
mod half;
mod integer;
mod machine;
pub mod math;
mod risc;
mod shading;

pub use half::{Half, HalfOp};
pub(crate) use integer::scaled_product;
pub use machine::MachineOp;
pub use risc::RiscOp;
pub use shading::ShadingOp;

use super::{BinaryOp, Emit, Op, Sign, Type};

/// A compound that source programs or plans use. All work by lane but the last four.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    /// One on 16-bit floats.
    Half(HalfOp),
    /// `(x)`: the magnitude; the least integer stays as it is.
    Abs,
    /// `(x, y)`: the greater less the lesser.
    AbsDiff(Sign),
    /// `(x, y)`: the sum, clamped.
    AddSat(Sign),
    /// `(x, y)`: the difference, clamped.
    SubSat(Sign),
    /// `(x, y)`: half the exact sum, rounded up.
    AverageUp(Sign),
    /// `(x, y)`: half the exact sum, rounded down.
    AverageDown(Sign),
    /// `(x, y)`: the upper half of the exact product.
    MulHigh(Sign),
    /// `(x, y)`: the product of two signed fractions, rounded half up. The square of -1 wraps.
    MulFractions,
    /// `(x)`: a signed integer clamped to the narrower result type, which is read with this sign.
    TruncSat(Sign),
    /// `(x, y)` to a boolean: whether this `Add`, `Sub` or `Mul` overflows.
    Overflows(BinaryOp, Sign),
    /// `(high, low, amount)`: the upper half of both shifted left, modulo the width. A rotation if they are equal.
    FunnelLeft,
    /// `(high, low, amount)`: the lower half of both shifted right, modulo the width.
    FunnelRight,
    /// `(x)` with its bytes in the other order.
    ByteSwap,
    /// `(x)` with its bits in the other order.
    BitReverse,
    /// `(magnitude, sign)`.
    CopySign,
    /// `(x, y)`: the lesser, or the one that is a number. Of equal zeros, either.
    MinNum,
    /// `(x, y)`: the greater, likewise.
    MaxNum,
    /// `(x, y)`: the lesser; a NaN wins, and -0 is below +0.
    Minimum,
    /// `(x, y)`: the greater, likewise.
    Maximum,
    /// `(x)` rounded to the nearest, and ties away from zero.
    RoundAway,
    /// `(x, y, z)`: `x * y + z`, which a target with an FMA fuses, in scalar and vector code alike.
    MulAdd,
    /// `(x)` rounded towards zero and clamped to the integer result type; zero for a NaN.
    FloatToIntSat(Sign),
    /// `(x)` or `(x, y)`: an elementary function. Its expansion here is that for a target with an FMA.
    Math(math::Math),
    /// `(table, indices)`: lane `l` is `table[indices[l]]`, modulo the table's lanes, which are a power of two. The
    /// indices are as wide as the entries.
    LookUp,
    /// `(sums, x)`: a partial reduction of `x`, extended.
    WideSum(Sign),
    /// `(sums, x, y)`: a partial reduction of the products of `x` and `y`, each extended with its own sign.
    Dot(Sign, Sign),
    /// `(sums, x, y)`: a partial reduction of the absolute differences of `x` and `y`.
    SumAbsDiff(Sign),
}

impl Compound {
    /// Whether each lane of the result depends on that lane of the operands alone.
    pub fn is_lane_wise(self) -> bool {
        !matches!(self, Self::LookUp | Self::WideSum(_) | Self::Dot(..) | Self::SumAbsDiff(_) | Self::Half(HalfOp::Dot))
    }

    /// How many operands it takes.
    pub fn arity(self) -> usize {
        use Compound::*;
        match self {
            Half(op) => op.arity(),
            Abs | TruncSat(_) | ByteSwap | BitReverse | RoundAway | FloatToIntSat(_) => 1,
            AbsDiff(_) | AddSat(_) | SubSat(_) | AverageUp(_) | AverageDown(_) | MulHigh(_) | MulFractions
            | Overflows(..) | CopySign | MinNum | MaxNum | Minimum | Maximum | LookUp | WideSum(_) => 2,
            FunnelLeft | FunnelRight | MulAdd | Dot(..) | SumAbsDiff(_) => 3,
            Math(math) => math.function.arity(),
        }
    }

    /// Adds the simpler operations that this one stands for.
    pub fn expand<E: Emit>(self, graph: &mut E, ty: Type, operands: &[E::Value]) -> E::Value {
        let (x, y, z) = (operands[0], operands[1.min(operands.len() - 1)], operands[operands.len() - 1]);
        match self {
            Self::Half(op) => op.expand(graph, operands),
            Self::Abs => {
                let negated = graph.negate(x);
                graph.binary(BinaryOp::SMax, x, negated)
            }
            Self::AbsDiff(sign) => integer::absolute_difference(graph, sign, x, y),
            Self::AddSat(sign) => integer::saturating(graph, BinaryOp::Add, sign, x, y),
            Self::SubSat(sign) => integer::saturating(graph, BinaryOp::Sub, sign, x, y),
            Self::AverageUp(sign) => integer::average(graph, [BinaryOp::Or, BinaryOp::Sub], sign, x, y),
            Self::AverageDown(sign) => integer::average(graph, [BinaryOp::And, BinaryOp::Add], sign, x, y),
            Self::MulHigh(sign) => integer::multiply_high(graph, sign, x, y),
            Self::MulFractions => integer::scaled_product(graph, Sign::Signed, [x, y], ty.bits() - 1, true),
            Self::TruncSat(sign) => integer::clamp_and_truncate(graph, sign, x, ty.bits()),
            Self::Overflows(op, sign) => integer::overflows(graph, op, sign, x, y),
            Self::FunnelLeft => integer::funnel(graph, [BinaryOp::Shl, BinaryOp::LShr], x, y, z),
            Self::FunnelRight => integer::funnel(graph, [BinaryOp::LShr, BinaryOp::Shl], y, x, z),
            Self::ByteSwap => integer::reverse_groups(graph, x, 8),
            Self::BitReverse => integer::reverse_groups(graph, x, 1),
            Self::CopySign => float::copy_sign(graph, x, y),
            Self::MinNum => float::extreme_number(graph, BinaryOp::FLesser, x, y),
            Self::MaxNum => float::extreme_number(graph, BinaryOp::FGreater, x, y),
            Self::Minimum => float::extreme(graph, [BinaryOp::FLesser, BinaryOp::Or], x, y),
            Self::Maximum => float::extreme(graph, [BinaryOp::FGreater, BinaryOp::And], x, y),
            Self::RoundAway => float::round_away(graph, x),
            Self::MulAdd => {
                let product = graph.binary(BinaryOp::FMul, x, y);
                graph.binary(BinaryOp::FAdd, product, z)
            }
            Self::FloatToIntSat(sign) => float::to_integer_clamped(graph, sign, x, ty),
            Self::Math(math) => math.expand_straight(graph, operands, true),
            Self::LookUp => machine::look_up(graph, x, y),
            Self::WideSum(sign) => {
                let wide = graph.resize(sign, y, ty.bits());
                graph.emit(Op::PartialReduce, ty, &[x, wide])
            }
            Self::Dot(first, second) => {
                let (y, z) = (graph.resize(first, y, ty.bits()), graph.resize(second, z, ty.bits()));
                let products = graph.binary(BinaryOp::Mul, y, z);
                graph.emit(Op::PartialReduce, ty, &[x, products])
            }
            Self::SumAbsDiff(sign) => {
                let differences = graph.compound(Self::AbsDiff(sign), &[y, z]);
                graph.compound(Self::WideSum(Sign::Unsigned), &[x, differences])
            }
        }
    }
}

impl Op {
    /// Adds the expansion of any compound; a primitive has none. The expansion may hold simpler compounds.
    pub fn expand<E: Emit>(&self, graph: &mut E, ty: Type, operands: &[E::Value]) -> Option<E::Value> {
        match self {
            Self::Compound(op) => Some(op.expand(graph, ty, operands)),
            Self::Machine(op) => Some(op.expand(graph, ty, operands)),
            Self::Shading(op) => Some(op.expand(graph, ty, operands)),
            _ => None,
        }
    }
}
