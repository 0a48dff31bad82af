//! Compounds for shading code.

use crate::ir::{BinaryOp, Emit, Sign, Type, UnaryOp, low_bits};

/// A compound for shading code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShadingOp {
    /// `(a, b, t)`: `a * (1 - t) + b * t`. It is exact unless it has [`Flags::REASSOCIATE`](crate::ir::Flags),
    /// which lets it miss `b` at `t = 1`.
    Flrp,
    /// `(x)` clamped to the range from 0 to 1; 0 for a NaN.
    Saturate,
    /// `(x)` less its floor.
    Fract,
    /// `(index, stride)`: their product, as part of an address. It need only be right where the access is in bounds.
    Amul,
    /// `(x, y)`: the product of their low 24 bits, each extended with this sign.
    Imul24(Sign),
    /// `(x, y, z)`: that product plus all of `z`.
    Imad24(Sign),
}

impl ShadingOp {
    /// Adds the simpler operations that this one stands for.
    pub fn expand<E: Emit>(self, graph: &mut E, ty: Type, operands: &[E::Value]) -> E::Value {
        let (x, y, z) = (operands[0], operands[1.min(operands.len() - 1)], operands[operands.len() - 1]);
        match self {
            Self::Flrp => {
                let one = graph.float(ty, 1.0);
                let rest = graph.binary(BinaryOp::FSub, one, z);
                let (from, to) = (graph.binary(BinaryOp::FMul, x, rest), graph.binary(BinaryOp::FMul, y, z));
                graph.binary(BinaryOp::FAdd, from, to)
            }
            Self::Saturate => {
                let (zero, one) = (graph.float(ty, 0.0), graph.float(ty, 1.0));
                let raised = graph.binary(BinaryOp::FGreater, x, zero);
                graph.binary(BinaryOp::FLesser, raised, one)
            }
            Self::Fract => {
                let floor = graph.unary(UnaryOp::Floor, x);
                graph.binary(BinaryOp::FSub, x, floor)
            }
            Self::Amul => graph.binary(BinaryOp::Mul, x, y),
            Self::Imul24(sign) => {
                let (x, y) = (low_24_bits(graph, sign, x), low_24_bits(graph, sign, y));
                graph.binary(BinaryOp::Mul, x, y)
            }
            Self::Imad24(sign) => {
                let product = Self::Imul24(sign).expand(graph, ty, &[x, y]);
                graph.binary(BinaryOp::Add, product, z)
            }
        }
    }
}

fn low_24_bits<E: Emit>(graph: &mut E, sign: Sign, x: E::Value) -> E::Value {
    if sign == Sign::Unsigned {
        return graph.binary_constant(BinaryOp::And, x, low_bits(24));
    }
    let spare = graph.type_of(x).bits().saturating_sub(24).into();
    let raised = graph.binary_constant(BinaryOp::Shl, x, spare);
    graph.binary_constant(BinaryOp::AShr, raised, spare)
}
