//! Floats of 16 bits. Their bits travel as `i16`, and only these compounds read them as numbers.
//!
//! No expansion computes with a subnormal `f32` that matters, so a vector unit that flushes them gives the same bits.

use crate::ir::BinaryOp::{self, *};
use crate::ir::{CastOp, Compound, Emit, Op, Predicate, Scalar, Sign, Type, UnaryOp};

/// A format of 16-bit floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// IEEE's: five bits of exponent and ten of fraction.
    F16,
    /// The upper half of an `f32`.
    BF16,
}

/// A compound on 16-bit floats. All work by lane but the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HalfOp {
    /// `(x)` as an `f32`, which is exact.
    Widen(Half),
    /// `(x)`: an `f32` rounded to the nearest, and ties to even.
    Narrow(Half),
    /// `(x, y)` of `f16`: their sum, difference, product or quotient.
    Binary(BinaryOp),
    /// `(x)`: the square root of an `f16`.
    Sqrt,
    /// `(x, y, z)` of `f16`: `x * y + z`, rounded once.
    Fma,
    /// The same rounded twice, unless the target computes in `f16`; so it is in scalar and vector code alike.
    MulAdd,
    /// `(sums, x, y)`: adds the product of each pair of `bf16` to some lane of `f32` sums, which have half the lanes
    /// or all. An instruction may round towards odd and flush subnormals, so making this takes every permission.
    Dot,
}

impl From<HalfOp> for Op {
    fn from(op: HalfOp) -> Self {
        Self::Compound(Compound::Half(op))
    }
}

/// What the exponent's bias in an `f32` exceeds that in an `f16` by, in an `f32`'s place.
const REBIAS: u64 = (127 - 15) << 23;
/// The least normal `f16`, as an `f32`.
const LEAST_NORMAL: u64 = REBIAS + (1 << 23);
/// How many more bits of fraction an `f32` has than an `f16`.
const DROPPED: u64 = 13;
const F16_INFINITY: u64 = 0x7c00;
const F32_INFINITY: u64 = 0x7f80_0000;

impl HalfOp {
    /// How many operands it takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Widen(_) | Self::Narrow(_) | Self::Sqrt => 1,
            Self::Binary(_) => 2,
            Self::Fma | Self::MulAdd | Self::Dot => 3,
        }
    }

    /// The type rule, for the right number of operands.
    pub fn accepts(self, ty: Type, operands: &[Type]) -> bool {
        let (halves, singles) = (ty.with_bits(16), ty.with_element(Scalar::F32));
        let stays_half = ty == halves && operands.iter().all(|&operand| operand == halves);
        match self {
            Self::Widen(_) => ty == singles && operands == [halves],
            Self::Narrow(_) => ty == halves && operands == [singles],
            Self::Binary(op) => stays_half && matches!(op, FAdd | FSub | FMul | FDiv),
            Self::Sqrt | Self::Fma | Self::MulAdd => stays_half,
            Self::Dot => [halves, halves.with_lanes(ty.lanes.times(2))]
                .iter()
                .any(|&factor| ty == singles && operands == [ty, factor, factor]),
        }
    }

    /// Adds the simpler operations that this one stands for.
    pub fn expand<E: Emit>(self, graph: &mut E, operands: &[E::Value]) -> E::Value {
        let (x, y, z) = (operands[0], operands[1.min(operands.len() - 1)], operands[operands.len() - 1]);
        match self {
            Self::Widen(Half::F16) => widen_f16(graph, x),
            Self::Widen(Half::BF16) => {
                let bits = graph.resize(Sign::Unsigned, x, 32);
                upper_single(graph, Shl, bits)
            }
            Self::Narrow(Half::F16) => narrow_f16(graph, x),
            Self::Narrow(Half::BF16) => narrow_bf16(graph, x),
            Self::Binary(op) => Half::F16.in_single(graph, Op::Binary(op), operands, Default::default()),
            Self::Sqrt => Half::F16.in_single(graph, Op::Unary(UnaryOp::Sqrt), operands, Default::default()),
            Self::Fma => Half::F16.fused(graph, [x, y, z]),
            Self::MulAdd => {
                let product = graph.compound(Compound::Half(Self::Binary(FMul)), &[x, y]);
                graph.compound(Compound::Half(Self::Binary(FAdd)), &[product, z])
            }
            Self::Dot => dot(graph, x, [y, z]),
        }
    }
}

fn widen_f16<E: Emit>(graph: &mut E, x: E::Value) -> E::Value {
    let bits = graph.resize(Sign::Unsigned, x, 32);
    let magnitude = graph.binary_constant(And, bits, 0x7fff);
    let placed = graph.binary_constant(Shl, magnitude, DROPPED);
    let normal = graph.binary_constant(Add, placed, REBIAS);
    let [zero, infinity, quiet] =
        [0, F32_INFINITY, F32_INFINITY | 1 << 22].map(|bits| graph.constant(graph.type_of(magnitude), bits));
    let [is_special, is_nan] =
        [F16_INFINITY - 1, F16_INFINITY].map(|bound| graph.compare_constant(Predicate::SGT, magnitude, bound));
    let marks = [graph.select(is_special, infinity, zero), graph.select(is_nan, quiet, zero)];
    let large = marks.into_iter().fold(normal, |large, mark| graph.binary(Or, large, mark));

    let units = graph.cast(CastOp::IntToFloat(Sign::Signed), magnitude, Scalar::F32);
    let unit = graph.float(graph.type_of(units), 2f64.powi(-24));
    let subnormal = graph.binary(FMul, units, unit);
    let subnormal = graph.cast(CastOp::Bitcast, subnormal, Scalar::Int(32));
    let is_subnormal = graph.compare_constant(Predicate::SLT, magnitude, 0x400);
    let unsigned = graph.select(is_subnormal, subnormal, large);

    let sign = graph.binary(Xor, bits, magnitude);
    let sign = graph.binary_constant(Shl, sign, 16);
    let signed = graph.binary(Or, unsigned, sign);
    graph.cast(CastOp::Bitcast, signed, Scalar::F32)
}

/// The `f32` whose upper half is the lower half of `words` for `Shl`, and their upper half for `And`.
fn upper_single<E: Emit>(graph: &mut E, op: BinaryOp, words: E::Value) -> E::Value {
    let bits = graph.binary_constant(op, words, if op == Shl { 16 } else { 0xffff_0000 });
    graph.cast(CastOp::Bitcast, bits, Scalar::F32)
}

/// `(bits + offset) >> count`, rounded to the nearest and ties to even. `offset` leaves the last kept bit alone.
fn round_off<E: Emit>(graph: &mut E, bits: E::Value, offset: u64, count: u64) -> E::Value {
    let kept = graph.binary_constant(LShr, bits, count);
    let odd = graph.binary_constant(And, kept, 1);
    let almost = graph.binary_constant(Add, bits, offset.wrapping_add((1 << (count - 1)) - 1));
    let rounded = graph.binary(Add, almost, odd);
    graph.binary_constant(AShr, rounded, count)
}

fn narrow_f16<E: Emit>(graph: &mut E, x: E::Value) -> E::Value {
    let bits = graph.cast(CastOp::Bitcast, x, Scalar::Int(32));
    let magnitude = graph.binary_constant(And, bits, 0x7fff_ffff);
    let rounded = round_off(graph, magnitude, REBIAS.wrapping_neg(), DROPPED);
    let normal = graph.binary_constant(SMin, rounded, F16_INFINITY);

    // The last place of a half is that of a subnormal `f16`, so the addition does the rounding.
    let (unsigned, half) = (graph.cast(CastOp::Bitcast, magnitude, Scalar::F32), graph.float(graph.type_of(x), 0.5));
    let sum = graph.binary(FAdd, unsigned, half);
    let sum = graph.cast(CastOp::Bitcast, sum, Scalar::Int(32));
    let subnormal = graph.binary_constant(Sub, sum, 0.5f32.to_bits().into());
    let is_subnormal = graph.compare_constant(Predicate::SLT, magnitude, LEAST_NORMAL);
    let number = graph.select(is_subnormal, subnormal, normal);

    let payload = graph.binary_constant(LShr, magnitude, DROPPED);
    let payload = graph.binary_constant(And, payload, 0x3ff);
    let nan = graph.binary_constant(Or, payload, F16_INFINITY | 0x200);
    let is_nan = graph.compare_constant(Predicate::SGT, magnitude, F32_INFINITY);
    let unsigned = graph.select(is_nan, nan, number);

    let sign = graph.binary(Xor, bits, magnitude);
    let sign = graph.binary_constant(LShr, sign, 16);
    let signed = graph.binary(Or, unsigned, sign);
    graph.resize(Sign::Unsigned, signed, 16)
}

fn narrow_bf16<E: Emit>(graph: &mut E, x: E::Value) -> E::Value {
    let bits = graph.cast(CastOp::Bitcast, x, Scalar::Int(32));
    let (number, upper) = (round_off(graph, bits, 0, 16), graph.binary_constant(AShr, bits, 16));
    let (is_nan, nan) = (graph.compare(Predicate::UNO, x, x), graph.binary_constant(Or, upper, 0x40));
    let narrow = graph.select(is_nan, nan, number);
    graph.resize(Sign::Signed, narrow, 16)
}

/// Neighbouring factors share a lane of the sums, and so widen where they lie.
fn dot<E: Emit>(graph: &mut E, sums: E::Value, factors: [E::Value; 2]) -> E::Value {
    let ty = graph.type_of(sums);
    if graph.type_of(factors[0]).lanes == ty.lanes {
        let [x, y] = factors.map(|factor| graph.emit(HalfOp::Widen(Half::BF16).into(), ty, &[factor]));
        return graph.compound(Compound::MulAdd, &[x, y, sums]);
    }
    let pairs = factors.map(|factor| graph.emit(Op::Cast(CastOp::Bitcast), ty.with_bits(32), &[factor]));
    [And, Shl].into_iter().fold(sums, |sums, member| {
        let [x, y] = pairs.map(|words| upper_single(graph, member, words));
        graph.compound(Compound::MulAdd, &[x, y, sums])
    })
}
