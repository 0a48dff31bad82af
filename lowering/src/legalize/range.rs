//! The least and greatest value of integer lanes, which let cheaper instructions stand in for exact ones.
//!
//! No flag is trusted, so a range also holds in lanes that are arbitrary.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::Legalizer;

/// Bounds on a lane, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub least: i64,
    pub greatest: i64,
}

impl Range {
    fn full(bits: u32) -> Self {
        let greatest = low_bits(bits.max(1) - 1) as i64;
        Self { least: !greatest, greatest }
    }

    /// The range that holds all of `bounds`, if lanes of `bits` can.
    fn spanning(bits: u32, bounds: impl IntoIterator<Item = i128>) -> Option<Self> {
        let widen = |(least, greatest): (i128, i128), bound: i128| (least.min(bound), greatest.max(bound));
        let (least, greatest) = bounds.into_iter().fold((i128::MAX, i128::MIN), widen);
        let range = Self { least: least.try_into().ok()?, greatest: greatest.try_into().ok()? };
        range.fits(Sign::Signed, bits).then_some(range)
    }

    fn ends(self) -> [i128; 2] {
        [self.least.into(), self.greatest.into()]
    }

    /// Whether every value is one that `bits` bits can stand for when read with `sign`.
    pub fn fits(self, sign: Sign, bits: u32) -> bool {
        sign.least(bits) <= self.least.into() && i128::from(self.greatest) <= sign.greatest(bits)
    }

    pub(super) fn within(self, other: Self) -> Self {
        Self { least: self.least.max(other.least), greatest: self.greatest.min(other.greatest) }
    }
}

impl Legalizer<'_> {
    /// What is known of the integer `x`.
    pub fn range(&self, x: Value) -> Range {
        let (bits, definition) = (self.type_of(x).bits(), &self.function[x]);
        let signed = |&lane: &u64| sign_extend(lane, bits).into();
        let known = match &definition.op {
            Op::Const(lane) => Range::spanning(bits, [signed(lane)]),
            Op::ConstLanes(lanes) => Range::spanning(bits, lanes.iter().map(signed)),
            _ => self.row(x).range,
        };
        known.unwrap_or(Range::full(bits))
    }

    pub(super) fn range_of(&self, instruction: &Instruction) -> Option<Range> {
        let Instruction { op, ty, operands, .. } = instruction;
        if !ty.is_int() || ty.is_boolean() || instruction.length.is_some() {
            return None;
        }
        let (bits, ends) = (ty.bits(), |&operand: &Value| self.range(operand).ends());
        match *op {
            Op::Binary(op) => binary(op, bits, self.range(operands[0]), self.range(operands[1])),
            Op::Cast(CastOp::Extend(Sign::Unsigned)) if self.range(operands[0]).least < 0 => {
                Range::spanning(bits, [0, low_bits(self.type_of(operands[0]).bits()).into()])
            }
            Op::Cast(CastOp::Extend(_) | CastOp::Trunc) | Op::Broadcast | Op::Slice(_) | Op::Reverse => {
                Range::spanning(bits, ends(&operands[0]))
            }
            Op::Select => Range::spanning(bits, operands[1..].iter().flat_map(ends)),
            Op::Concat | Op::Shuffle(_) | Op::Splice | Op::Interleave | Op::Deinterleave { .. } => {
                Range::spanning(bits, operands.iter().flat_map(ends))
            }
            Op::Compound(Compound::TruncSat(Sign::Signed)) => Range::spanning(bits, ends(&operands[0])),
            Op::FirstLane | Op::CountLanes if !self.type_of(operands[0]).lanes.scalable => {
                Range::spanning(bits, [0, self.type_of(operands[0]).lanes.min.into()])
            }
            _ => None,
        }
    }
}

fn binary(op: BinaryOp, bits: u32, x: Range, y: Range) -> Option<Range> {
    let ([x_least, x_greatest], [y_least, y_greatest]) = (x.ends(), y.ends());
    let shift = (y_least == y_greatest && (0..bits.into()).contains(&y_least)).then_some(y_least as u32);
    let bounds = match op {
        Add => [x_least + y_least, x_greatest + y_greatest],
        Sub => [x_least - y_greatest, x_greatest - y_least],
        Mul => return Range::spanning(bits, x.ends().into_iter().flat_map(|end| y.ends().map(|other| end * other))),
        Shl => [x_least << shift?, x_greatest << shift?],
        LShr if x_least < 0 => [0, (low_bits(bits) >> shift?).into()],
        LShr | AShr => [x_least >> shift?, x_greatest >> shift?],
        And | UMin => [0, [x, y].iter().filter(|side| side.least >= 0).map(|side| side.greatest).min()?.into()],
        Or | Xor | UMax if x_least >= 0 && y_least >= 0 => {
            [0, low_bits(64 - (x.greatest | y.greatest).leading_zeros()).into()]
        }
        SMin => [x_least.min(y_least), x_greatest.min(y_greatest)],
        SMax => [x_least.max(y_least), x_greatest.max(y_greatest)],
        _ => return None,
    };
    Range::spanning(bits, bounds)
}
