//! Compounds shaped like the vector instructions of Arm and RISC-V. Only legalization makes them.

use crate::ir::{BinaryOp, Emit, MachineOp, Op, Predicate, Scalar, Sign, Type};

/// A compound for Neon, SVE or RISC-V V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RiscOp {
    /// `(fill, x, count)`: the first `count` lanes of `fill`, then the first lanes of `x`.
    SlideUp,
    /// `(x, y)`: the lower (0) or upper (1) half of their interleaving.
    Zip(u8),
    /// `(x, y)`: the even (0) or odd (1) lanes of `x` followed by `y`.
    Unzip(u8),
    /// `(x)`: the sums of neighbouring lanes, at twice their width.
    AddPairs(Sign),
    /// `(table, indices)` of bytes: lane `l` is `table[indices[l]]`, or zero if there is no such lane.
    LookUp,
}

impl RiscOp {
    /// The type rule: whether operands of these types can give a `ty`.
    pub fn accepts(self, ty: Type, operands: &[Type]) -> bool {
        match (self, operands) {
            (Self::SlideUp, &[fill, x, count]) => [fill, x] == [ty; 2] && [Type::I32, Type::I64].contains(&count),
            (Self::Zip(0 | 1) | Self::Unzip(0 | 1), &[x, y]) => ty.is_vector() && [x, y] == [ty; 2],
            (Self::AddPairs(_), &[x]) => x.is_int() && ty == x.with_bits(2 * x.bits()).with_lanes(x.lanes.over(2)),
            (Self::LookUp, &[table, indices]) => ty.element == Scalar::Int(8) && [table, indices] == [ty; 2],
            _ => false,
        }
    }

    /// Adds the simpler operations that this one stands for.
    pub fn expand<E: Emit>(self, graph: &mut E, ty: Type, operands: &[E::Value]) -> E::Value {
        let (x, y) = (operands[0], operands[1.min(operands.len() - 1)]);
        let doubled = ty.with_lanes(ty.lanes.times(2));
        match self {
            Self::SlideUp => {
                let filled = graph.emit(Op::FirstLanes, ty.with_bits(1), &[operands[2]]);
                let rest = graph.not(filled);
                let moved = graph.emit(Op::Expand, ty, &[y, rest]);
                graph.select(filled, x, moved)
            }
            Self::Zip(half) => {
                let whole = graph.emit(Op::Interleave, doubled, operands);
                graph.emit(Op::Slice(u16::from(half) * ty.lanes.min), ty, &[whole])
            }
            Self::Unzip(member) => {
                let whole = graph.emit(Op::Concat, doubled, operands);
                graph.emit(Op::Deinterleave { factor: 2, member }, ty, &[whole])
            }
            Self::AddPairs(sign) => {
                let wide = graph.resize(sign, x, ty.bits());
                let [even, odd] = [0, 1].map(|member| graph.emit(Op::Deinterleave { factor: 2, member }, ty, &[wide]));
                graph.binary(BinaryOp::Add, even, odd)
            }
            Self::LookUp => {
                let picked = MachineOp::Permute.expand(graph, ty, operands);
                let exists = graph.compare_constant(Predicate::ULT, y, ty.lanes.min.into());
                let zero = graph.constant(ty, 0);
                graph.select(exists, picked, zero)
            }
        }
    }
}

impl From<RiscOp> for Op {
    fn from(op: RiscOp) -> Self {
        Self::Machine(MachineOp::Risc(op))
    }
}
