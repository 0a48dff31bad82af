//! Tells which addresses in a loop lie at a constant distance from each other.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use vplan_core::ir::{BinaryOp, CastOp, Op, Value, sign_extend};

use super::steps::Body;

/// How many definitions deep an address is followed.
const DEPTH: u32 = 8;

/// `unknown + offset + step * iteration`.
///
/// Each value that cannot be seen through stands in `unknown` as a hash, so two equal sums of such values get equal
/// numbers. A collision could only misprice a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Affine {
    pub unknown: u64,
    pub offset: i64,
    pub step: i64,
}

impl Affine {
    fn constant(offset: i64) -> Self {
        Self { offset, ..Self::default() }
    }

    fn opaque(value: Value) -> Self {
        let hash = FxBuildHasher.hash_one(value);
        Self { unknown: hash.wrapping_mul(hash | 1), ..Self::default() }
    }

    fn as_constant(self) -> Option<i64> {
        (self.unknown == 0 && self.step == 0).then_some(self.offset)
    }

    fn plus(self, other: Self, times: i64) -> Self {
        Self {
            unknown: self.unknown.wrapping_add(other.unknown.wrapping_mul(times as u64)),
            offset: self.offset.wrapping_add(other.offset.wrapping_mul(times)),
            step: self.step.wrapping_add(other.step.wrapping_mul(times)),
        }
    }

    /// The form of `value`; `None` if it changes from one iteration to the next by no constant.
    pub fn of(body: &Body, value: Value) -> Option<Self> {
        Self::within(body, value, DEPTH)
    }

    fn within(body: &Body, value: Value, depth: u32) -> Option<Self> {
        let seen_through = depth.checked_sub(1).and_then(|depth| Self::of_definition(body, value, depth));
        seen_through.or_else(|| body.position(value).is_none().then(|| Self::opaque(value)))
    }

    fn of_definition(body: &Body, value: Value, depth: u32) -> Option<Self> {
        let instruction = &body.lowered.function[value];
        let operand = |place: usize| Self::within(body, instruction.operands[place], depth);
        let scaled = |affine, times| Self::default().plus(affine, times);
        Some(match instruction.op {
            Op::Const(bits) => Self::constant(sign_extend(bits, instruction.ty.bits())),
            Op::VScale => Self::constant(body.target.vscale().into()),
            Op::VectorLength(lanes) => Self::constant(lanes.count(body.target.vscale()).into()),
            Op::PtrAdd | Op::Binary(BinaryOp::Add) => operand(0)?.plus(operand(1)?, 1),
            Op::Binary(BinaryOp::Sub) => operand(0)?.plus(operand(1)?, -1),
            Op::Binary(BinaryOp::Mul) => scaled(operand(0)?, operand(1)?.as_constant()?),
            Op::Binary(BinaryOp::Shl) => scaled(operand(0)?, 1i64.wrapping_shl(operand(1)?.as_constant()? as u32)),
            Op::Cast(CastOp::Extend(_) | CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr) => operand(0)?,
            Op::Parameter => Self::of_induction(body, value, depth)?,
            _ => return None,
        })
    }

    fn of_induction(body: &Body, parameter: Value, depth: u32) -> Option<Self> {
        let function = &body.lowered.function;
        let place = body.position(parameter)?;
        let next = body.carried.get(place)?.argument?;
        let sign = match function[next].op {
            Op::PtrAdd | Op::Binary(BinaryOp::Add) => 1,
            Op::Binary(BinaryOp::Sub) => -1,
            _ => return None,
        };
        let (&[_, increment], true) = (&function[next].operands[..], function[next].operands[0] == parameter) else {
            return None;
        };
        let step = Self::within(body, increment, depth)?.as_constant()?.wrapping_mul(sign);
        let mut starts = body.edges_into(body.header).map(|(_, edge)| edge.arguments[place]);
        Some(Self { step, ..Self::within(body, starts.find(|&start| start != next)?, depth)? })
    }
}
