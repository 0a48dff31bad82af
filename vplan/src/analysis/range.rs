//! The least and greatest value of each integer, and its known low zero bits.
//!
//! No promise is relied on, so a range holds for the wrapping arithmetic that vector code does, in every lane that
//! is not poison. Phis are not followed round their loops.

use rustc_hash::FxHashMap;

use super::{Graph, Node};
use crate::ir::{BinaryOp, CastOp, Compound, Op, Sign, UnaryOp, low_bits};

/// A set of integers of one width: those congruent to some number from `least` to `greatest`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    least: i128,
    greatest: i128,
    bits: u32,
    /// How many low bits are zero.
    pub low_zeros: u32,
}

impl Range {
    /// Any integer of `bits`.
    pub fn full(bits: u32) -> Self {
        Self { least: 0, greatest: low_bits(bits).into(), bits, low_zeros: 0 }
    }

    /// The numbers from `least` to `greatest`, wrapped to `bits`.
    pub fn between(least: i128, greatest: i128, bits: u32) -> Self {
        match greatest.checked_sub(least) {
            Some(span) if (0..low_bits(bits).into()).contains(&span) => {
                let least = Sign::Signed.read(least as u64, bits);
                Self { least, greatest: least + span, bits, low_zeros: 0 }
            }
            _ => Self::full(bits),
        }
    }

    /// The least and greatest value when read with `sign`.
    pub fn bounds(self, sign: Sign) -> (i128, i128) {
        let least = sign.read(self.least as u64, self.bits);
        let greatest = least + (self.greatest - self.least);
        if greatest <= sign.greatest(self.bits) {
            (least, greatest)
        } else {
            (sign.least(self.bits), sign.greatest(self.bits))
        }
    }

    /// Whether every value survives being cut to `bits` and extended with `sign`.
    pub fn fits(self, sign: Sign, bits: u32) -> bool {
        let (least, greatest) = self.bounds(sign);
        sign.least(bits) <= least && greatest <= sign.greatest(bits)
    }

    /// Whether the sign bit is always clear.
    pub fn is_non_negative(self) -> bool {
        self.bounds(Sign::Signed).0 >= 0
    }

    /// Whether some value has these bits.
    pub fn contains(self, bits: u64) -> bool {
        i128::from(bits.wrapping_sub(self.least as u64) & low_bits(self.bits)) <= self.greatest - self.least
    }

    /// The exact bounds of `self op other` for an add, subtract or multiply of values read with `sign`.
    pub fn exact(self, op: BinaryOp, other: Self, sign: Sign) -> Option<(i128, i128)> {
        let ((a, b), (c, d)) = (self.bounds(sign), other.bounds(sign));
        match op {
            BinaryOp::Add => Some((a + c, b + d)),
            BinaryOp::Sub => Some((a - d, b - c)),
            BinaryOp::Mul => {
                let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
                Some((corners.into_iter().min()?, corners.into_iter().max()?))
            }
            _ => None,
        }
    }

    /// Whether `self op other` never wraps when read with `sign`.
    pub fn never_wraps(self, op: BinaryOp, other: Self, sign: Sign) -> bool {
        self.exact(op, other, sign)
            .is_some_and(|(least, greatest)| sign.least(self.bits) <= least && greatest <= sign.greatest(self.bits))
    }

    /// The least value, read as signed.
    pub fn least(self) -> i64 {
        self.bounds(Sign::Signed).0 as i64
    }

    /// The greatest value, read as signed.
    pub fn greatest(self) -> i64 {
        self.bounds(Sign::Signed).1 as i64
    }

    /// What is known of each lane that `op` makes from `operands`, in `bits`, if anything is.
    pub fn of_operation<V: Copy>(op: &Op, bits: u32, operands: &[V], mut range: impl FnMut(V) -> Self) -> Option<Self> {
        let between = |(least, greatest)| Self::between(least, greatest, bits);
        let only = |value: u64| between((value.into(), value.into())).with_low_zeros(value.trailing_zeros());
        Some(match (op, operands) {
            (&Op::Const(value), _) => only(value),
            (Op::ConstLanes(lanes), _) => {
                let lanes = lanes.iter().map(|&lane| Sign::Signed.read(lane, bits));
                between((lanes.clone().min()?, lanes.max()?))
            }
            (&Op::Binary(op), &[x, y]) => range(x).binary(op, range(y)),
            (Op::Select, &[_, then, otherwise]) => range(then).union(range(otherwise)),
            (Op::Broadcast | Op::Reverse | Op::Slice(_), &[x]) | (Op::Extract, &[x, _]) => range(x),
            (Op::Concat | Op::Shuffle(_) | Op::Splice | Op::Interleave | Op::Deinterleave { .. }, _) => {
                operands.iter().map(|&operand| range(operand)).reduce(Self::union)?
            }
            (&Op::Cast(CastOp::Extend(sign)), &[x]) => {
                let source = range(x);
                between(source.bounds(sign)).with_low_zeros(source.low_zeros)
            }
            (Op::Cast(CastOp::Trunc), &[x]) => {
                let source = range(x);
                between((source.least, source.greatest)).with_low_zeros(source.low_zeros)
            }
            (Op::Compound(Compound::TruncSat(Sign::Signed)), &[x]) => {
                between(Some(range(x)).filter(|source| source.fits(Sign::Signed, bits))?.bounds(Sign::Signed))
            }
            (Op::Unary(UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros), _) => {
                between((0, bits.into()))
            }
            (Op::Compound(Compound::Abs), &[x]) => {
                let (least, greatest) = range(x).bounds(Sign::Signed);
                between((0, greatest.max(-least)))
            }
            _ => return None,
        })
    }

    fn with_low_zeros(self, low_zeros: u32) -> Self {
        Self { low_zeros: low_zeros.min(self.bits), ..self }
    }

    /// The tighter of the ranges that `bounds` gives for the two readings.
    fn tighter(bits: u32, bounds: impl Fn(Sign) -> Option<(i128, i128)>) -> Self {
        let ranges = [Sign::Unsigned, Sign::Signed].into_iter().filter_map(bounds);
        let ranges = ranges.map(|(least, greatest)| Self::between(least, greatest, bits));
        ranges.min_by_key(|range| range.greatest - range.least).unwrap_or(Self::full(bits))
    }

    fn union(self, other: Self) -> Self {
        let hull = |sign| {
            let ((a, b), (c, d)) = (self.bounds(sign), other.bounds(sign));
            Some((a.min(c), b.max(d)))
        };
        Self::tighter(self.bits, hull).with_low_zeros(self.low_zeros.min(other.low_zeros))
    }

    fn binary(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        let bits = self.bits;
        let sign = if matches!(op, SDiv | SRem | AShr | SMin | SMax) { Sign::Signed } else { Sign::Unsigned };
        let ((a, b), (c, d)) = (self.bounds(sign), other.bounds(sign));
        let shift = |amount: i128| amount as u32;
        let (x_zeros, y_zeros) = (self.low_zeros, other.low_zeros);
        let (least, greatest) = match op {
            Add | Sub | Mul => {
                let zeros = if op == Mul { x_zeros + y_zeros } else { x_zeros.min(y_zeros) };
                return Self::tighter(bits, |sign| self.exact(op, other, sign)).with_low_zeros(zeros);
            }
            Shl | LShr | AShr if other.bounds(Sign::Unsigned).1 >= bits.into() => return Self::full(bits),
            Shl => {
                let (fewest, most) = other.bounds(Sign::Unsigned);
                return self.binary(
                    Mul,
                    Self::between(1 << shift(fewest), 1 << shift(most), bits).with_low_zeros(shift(fewest)),
                );
            }
            And => return Self::between(0, b.min(d), bits).with_low_zeros(x_zeros.max(y_zeros)),
            Or | Xor => return Self::tighter(bits, |sign| Some(self.bitwise_bounds(other, sign))),
            LShr | AShr => {
                let (fewest, most) = other.bounds(Sign::Unsigned);
                ((a >> shift(fewest)).min(a >> shift(most)), (b >> shift(fewest)).max(b >> shift(most)))
            }
            SDiv | UDiv if c > 0 => ((a / c).min(a / d), (b / c).max(b / d)),
            UDiv => (0, b),
            SDiv => (-b.max(-a), b.max(-a)),
            SRem | URem => (a.min(0).max(1 - d.max(-c).max(1)), b.max(0).min(d.max(-c).max(1) - 1)),
            SMin | UMin => (a.min(c), b.min(d)),
            SMax | UMax => (a.max(c), b.max(d)),
            FAdd | FSub | FMul | FDiv | FLesser | FGreater => return Self::full(bits),
        };
        Self::between(least, greatest, bits)
    }

    /// A bitwise result needs no more bits than its operands do.
    fn bitwise_bounds(self, other: Self, sign: Sign) -> (i128, i128) {
        let ((a, b), (c, d)) = (self.bounds(sign), other.bounds(sign));
        let magnitude = b.max(d).max(!a).max(!c) as u64;
        let top = i128::from(low_bits(64 - magnitude.leading_zeros()));
        (if a.min(c) < 0 { !top } else { 0 }, top)
    }
}

/// Ranges of a graph's values, worked out when first asked for.
#[derive(Clone, Debug)]
pub struct Ranges<V> {
    known: FxHashMap<V, Range>,
}

impl<V> Default for Ranges<V> {
    fn default() -> Self {
        Self { known: FxHashMap::default() }
    }
}

/// Definitions further than this from the one asked about count as unknown, which bounds the recursion.
const DEPTH: u32 = 48;

impl<V: Copy + Eq + std::hash::Hash> Ranges<V> {
    /// Records what is known of `value` by other means, before anything that uses it is asked about.
    pub fn assume(&mut self, value: V, range: Range) {
        self.known.insert(value, range);
    }

    /// The range of each lane of `value`; all values for one that is no integer.
    pub fn of(&mut self, graph: &impl Graph<Value = V>, value: V) -> Range {
        self.search(graph, value, DEPTH)
    }

    fn search(&mut self, graph: &impl Graph<Value = V>, value: V, depth: u32) -> Range {
        let ty = graph.type_of(value);
        if let Some(&range) = self.known.get(&value) {
            return range;
        }
        if !ty.is_int() || depth == 0 {
            return Range::full(ty.bits().max(1));
        }
        let mut search = |value: V| self.search(graph, value, depth - 1);
        let range = match graph.node(value) {
            Node::Operation(op, operands, _) => Range::of_operation(op, ty.bits(), operands, search),
            Node::Input(facts) => {
                facts.range.map(|(least, greatest)| Range::between(least.into(), greatest.into(), ty.bits()))
            }
            Node::Merge(values) => values.iter().map(|&value| search(value)).reduce(Range::union),
            Node::Counter { .. } | Node::Opaque => None,
        };
        *self.known.entry(value).or_insert(range.unwrap_or(Range::full(ty.bits())))
    }
}
