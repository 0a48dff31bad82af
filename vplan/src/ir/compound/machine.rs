//! Compounds shaped like vector instructions. Only legalization makes them.

use crate::ir::BinaryOp::{self, *};
use crate::ir::{CastOp, Compound, Emit, Lanes, Op, Predicate, Scalar, Sign, Type, UnaryOp};

/// A compound for machine code. A "block" is 128 bits of a vector; all vectors are fixed unless the operation
/// works by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MachineOp {
    /// `(x, y)`: `!x & y`.
    AndNot,
    /// `(x, y, z)`: each bit is bit `4x + 2y + z` of this truth table.
    Ternary(u8),
    /// `(x)` to a mask of its width, where every lane is all ones or all zeros already.
    AsMask,
    /// `(x, y)` to a boolean: whether `x & y` is nonzero, or, for `false`, zero.
    TestBits(bool),
    /// `(mask)`: a bit per lane, in an integer that is zero above them.
    MaskBits,
    /// `(x, counts)`: all lanes shifted by the first of two `i64` counts.
    ShiftAll(BinaryOp),
    /// `(x, y)`: in each block, the signed lanes of `x` and then of `y`, clamped to half their width.
    Pack(Sign),
    /// `(table, indices)` of bytes: each index picks from its own block, or gives zero if it is negative.
    ShuffleBytes,
    /// `(table, indices)`: lane `l` is `table[indices[l]]`, modulo the number of lanes.
    Permute,
    /// `(low, indices, high)`: the same from a table of twice the lanes.
    PermuteTwo,
    /// `(x, y)`: the products of the lower halves of 64-bit lanes.
    MultiplyLowHalves(Sign),
    /// `(x, y)`: the sums of neighbouring products of `i16` lanes, as `i32`.
    MultiplyAddWords,
    /// `(x, y)`: the sums of neighbouring products of unsigned and signed bytes, clamped to `i16`.
    MultiplyAddBytes,
    /// `(x, y)`: the sums of eight neighbouring absolute differences of unsigned bytes, as `i64`.
    SumByteDifferences,
    /// `(x, y, z)`: `z - x * y`, rounded once.
    SubtractProduct,
    /// `(x, y, z)`: `x * y - z`, rounded once.
    SubtractFromProduct,
    /// `(x, count)`: the lowest `count` bits of a scalar, where `count` is at most its width.
    KeepLowBits,
    /// One of Arm's or RISC-V's.
    Risc(super::RiscOp),
}

impl MachineOp {
    /// Whether each lane of the result depends on that lane of the operands alone.
    pub fn is_lane_wise(self) -> bool {
        matches!(
            self,
            Self::AndNot
                | Self::Ternary(_)
                | Self::AsMask
                | Self::TestBits(_)
                | Self::MultiplyLowHalves(_)
                | Self::SubtractProduct
                | Self::SubtractFromProduct
        )
    }

    /// The type rule: whether operands of these types can give a `ty`.
    pub fn accepts(self, ty: Type, operands: &[Type]) -> bool {
        let bitwise = ty.is_int() || ty.is_boolean();
        let indexes = |indices: Type| indices == ty.with_bits(ty.bits());
        let sums = |x: Type, y: Type, [from, to]: [u32; 2]| {
            x == y && ty == ty.with_bits(to) && x == Type::int(from).with_lanes(ty.lanes.times(to / from))
        };
        match (self, operands) {
            (Self::Risc(op), _) => op.accepts(ty, operands),
            (Self::AndNot, &[x, y]) => bitwise && [x, y] == [ty; 2],
            (Self::Ternary(_), &[x, y, z]) => bitwise && [x, y, z] == [ty; 3],
            (Self::SubtractProduct | Self::SubtractFromProduct, &[x, y, z]) => ty.is_float() && [x, y, z] == [ty; 3],
            (Self::KeepLowBits, &[x, count]) => ty == Type::int(ty.bits()) && [x, count] == [ty; 2],
            (Self::AsMask, &[x]) => x.is_int() && ty == x.with_element(Scalar::Mask(x.bits() as u8)),
            (Self::TestBits(_), &[x, y]) => x.is_int() && x == y && ty.is_boolean() && ty.lanes == x.lanes,
            (Self::MaskBits, &[x]) => x.is_boolean() && ty == Type::int(ty.bits()) && ty.bits() >= x.lanes.min.into(),
            (Self::ShiftAll(Shl | LShr | AShr), &[x, counts]) => {
                ty.is_int() && x == ty && counts == Type::I64.with_lanes(Lanes::fixed(2))
            }
            (Self::Pack(_), &[x, y]) => {
                ty.is_int() && x == y && x == ty.with_bits(2 * ty.bits()).with_lanes(ty.lanes.over(2))
            }
            (Self::ShuffleBytes, &[x, y]) => ty.element == Scalar::Int(8) && [x, y] == [ty; 2],
            (Self::Permute, &[table, indices]) => table == ty && indexes(indices),
            (Self::PermuteTwo, &[low, indices, high]) => [low, high] == [ty; 2] && indexes(indices),
            (Self::MultiplyLowHalves(_), &[x, y]) => ty.element == Scalar::Int(64) && [x, y] == [ty; 2],
            (Self::MultiplyAddWords, &[x, y]) => sums(x, y, [16, 32]),
            (Self::MultiplyAddBytes, &[x, y]) => sums(x, y, [8, 16]),
            (Self::SumByteDifferences, &[x, y]) => sums(x, y, [8, 64]),
            _ => false,
        }
    }

    /// Adds the simpler operations that this one stands for.
    pub fn expand<E: Emit>(self, graph: &mut E, ty: Type, operands: &[E::Value]) -> E::Value {
        let (x, y, z) = (operands[0], operands[1.min(operands.len() - 1)], operands[operands.len() - 1]);
        match self {
            Self::Risc(op) => op.expand(graph, ty, operands),
            Self::AndNot => {
                let inverse = graph.not(x);
                graph.binary(And, inverse, y)
            }
            Self::Ternary(table) => truth_table(graph, table, operands, ty),
            Self::AsMask => {
                let ones = graph.constant(graph.type_of(x), u64::MAX);
                graph.emit(Op::Compare(Predicate::EQ), ty, &[x, ones])
            }
            Self::TestBits(any) => {
                let (common, zero) = (graph.binary(And, x, y), graph.constant(graph.type_of(x), 0));
                graph.emit(Op::Compare(if any { Predicate::NE } else { Predicate::EQ }), ty, &[common, zero])
            }
            Self::MaskBits => {
                let bits = graph.emit(Op::Cast(CastOp::Bitcast), Type::int(graph.type_of(x).lanes.min.into()), &[x]);
                graph.resize(Sign::Unsigned, bits, ty.bits())
            }
            Self::ShiftAll(shift) => {
                let first = graph.index(0);
                let count = graph.extract(y, first);
                let count = graph.resize(Sign::Unsigned, count, ty.bits());
                let counts = graph.broadcast(count, ty.lanes);
                graph.binary(shift, x, counts)
            }
            Self::SubtractProduct => {
                let negated = graph.unary(UnaryOp::FNeg, x);
                graph.emit(Op::Fma, ty, &[negated, y, z])
            }
            Self::SubtractFromProduct => {
                let negated = graph.unary(UnaryOp::FNeg, z);
                graph.emit(Op::Fma, ty, &[x, y, negated])
            }
            Self::KeepLowBits => {
                let ones = graph.constant(ty, u64::MAX);
                let (dropped, is_all) =
                    (graph.binary(Shl, ones, y), graph.compare_constant(Predicate::EQ, y, ty.bits().into()));
                let kept = graph.emit(Op::Machine(Self::AndNot), ty, &[dropped, x]);
                graph.select(is_all, x, kept)
            }
            Self::Pack(sign) => pack(graph, sign, x, y, ty),
            Self::ShuffleBytes => shuffle_bytes(graph, x, y),
            Self::Permute => look_up(graph, x, y),
            Self::PermuteTwo => {
                let table = graph.emit(Op::Concat, ty.with_lanes(ty.lanes.times(2)), &[x, z]);
                look_up(graph, table, y)
            }
            Self::MultiplyLowHalves(sign) => {
                let [x, y] = [x, y].map(|factor| {
                    let raised = graph.binary_constant(Shl, factor, 32);
                    graph.binary_constant(sign.pick(AShr, LShr), raised, 32)
                });
                graph.binary(Mul, x, y)
            }
            Self::MultiplyAddWords => sum_product_pairs(graph, Sign::Signed, x, y),
            Self::MultiplyAddBytes => {
                let exact = sum_product_pairs(graph, Sign::Unsigned, x, y);
                graph.emit(Op::Compound(Compound::TruncSat(Sign::Signed)), ty, &[exact])
            }
            Self::SumByteDifferences => {
                let differences = graph.compound(Compound::AbsDiff(Sign::Unsigned), &[x, y]);
                let wide = graph.resize(Sign::Unsigned, differences, 64);
                (0..3).fold(wide, |terms, _| sum_pairs(graph, terms))
            }
        }
    }
}

/// Splits on the first input: `x ? upper half of the table : lower half`.
fn truth_table<E: Emit>(graph: &mut E, table: u8, inputs: &[E::Value], ty: Type) -> E::Value {
    let Some((&x, rest)) = inputs.split_first() else { return graph.constant(ty, u64::from(table & 1).wrapping_neg()) };
    let (off, on) = (truth_table(graph, table, rest, ty), truth_table(graph, table >> (1 << rest.len()), rest, ty));
    let different = graph.binary(Xor, off, on);
    let flips = graph.binary(And, different, x);
    graph.binary(Xor, off, flips)
}

fn pack<E: Emit>(graph: &mut E, sign: Sign, x: E::Value, y: E::Value, ty: Type) -> E::Value {
    let (lanes, run) = (ty.lanes.min, 64 / ty.bits() as u16);
    let half = ty.with_lanes(ty.lanes.over(2));
    let halves = [x, y].map(|wide| graph.emit(Op::Compound(Compound::TruncSat(sign)), half, &[wide]));
    let order = (0..lanes).map(|lane| lane / run % 2 * (lanes / 2) + lane / run / 2 * run + lane % run);
    graph.emit(Op::Shuffle(order.collect()), ty, &halves)
}

fn shuffle_bytes<E: Emit>(graph: &mut E, table: E::Value, indices: E::Value) -> E::Value {
    let ty = graph.type_of(table);
    let blocks = graph.emit(Op::ConstLanes((0..u64::from(ty.lanes.min)).map(|lane| lane & !15).collect()), ty, &[]);
    let within = graph.binary_constant(And, indices, 15);
    let whole = graph.binary(Or, within, blocks);
    let picked = look_up(graph, table, whole);
    let (negative, zero) = (graph.compare_constant(Predicate::SLT, indices, 0), graph.constant(ty, 0));
    graph.select(negative, zero, picked)
}

pub(super) fn look_up<E: Emit>(graph: &mut E, table: E::Value, indices: E::Value) -> E::Value {
    let (ty, lanes) = (graph.type_of(table), graph.type_of(indices).lanes);
    let wrapped = graph.binary_constant(And, indices, u64::from(ty.lanes.min) - 1);
    let wrapped = graph.resize(Sign::Unsigned, wrapped, graph.index_type().bits());
    let pick = |lane| {
        let lane = graph.index(lane);
        let index = graph.extract(wrapped, lane);
        graph.extract(table, index)
    };
    let picked: Vec<_> = (0..lanes.min.into()).map(pick).collect();
    graph.emit(Op::BuildVector, ty.with_lanes(lanes), &picked)
}

/// In 32 bits; `x` is read with `sign` and `y` as signed.
fn sum_product_pairs<E: Emit>(graph: &mut E, sign: Sign, x: E::Value, y: E::Value) -> E::Value {
    let (x, y) = (graph.resize(sign, x, 32), graph.resize(Sign::Signed, y, 32));
    let products = graph.binary(Mul, x, y);
    sum_pairs(graph, products)
}

fn sum_pairs<E: Emit>(graph: &mut E, x: E::Value) -> E::Value {
    let ty = graph.type_of(x);
    let half = ty.with_lanes(ty.lanes.over(2));
    let [even, odd] = [0, 1].map(|member| graph.emit(Op::Deinterleave { factor: 2, member }, half, &[x]));
    graph.binary(Add, even, odd)
}
