//! The functions and the subgroup operations that a reader leaves as calls.

use spirv::{GlslStd450Op, GroupOperation, Op};
use vplan_core::ir::BinaryOp::{self, *};
use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::{Emit, Predicate, Type, UnaryOp};
use vplan_core::shading::cpu::Collective;

use super::{Call, SpirV};
use crate::Result;
use crate::compute::{Code, Each, Function, Input, Number, Source, unsupported};
use crate::lift::Leaves;
use crate::spv::instruction::text;

impl SpirV<'_> {
    pub(super) fn function(&self, code: &mut Code, call: &Call) -> Result<Leaves> {
        let (function, first) = if call.native.op == Op::ExtInst {
            let set = self.known.get(call.word(0)?).map(|set| text(&set.operands)).unwrap_or_default();
            let number = GlslStd450Op::from_u32(call.word(1)?).filter(|_| set == "GLSL.std.450");
            let name = number.map_or(set, |number| format!("{number:?}"));
            (number.and_then(standard_function).ok_or_else(|| unsupported(name))?, 2)
        } else {
            (core_function(call.native.op).ok_or_else(|| call.refuse())?, 0)
        };
        // A packed product ends in a literal that says so.
        let end = if let Function::DotPacked(_) = function { 2 } else { call.arguments.len() };
        let operands = (first..end).map(|place| self.value(code, call, place)).collect::<Result<Vec<_>>>()?;
        if matches!(function, Function::DotPacked(_)) && operands[0].len() > 1 {
            return Err(call.refuse());
        }
        code.function(function, &operands)
    }

    /// The first operand is the scope, which can only be the subgroup.
    pub(super) fn across_subgroup(&self, code: &mut Code, call: &Call) -> Result<Leaves> {
        let integer = |code: &mut Code, place| Ok::<_, crate::Error>(self.typed(code, call, place, Type::I32)?[0]);
        let source = match call.native.op {
            Op::GroupNonUniformBroadcastFirst => Source::First,
            Op::GroupNonUniformBroadcast | Op::GroupNonUniformShuffle => Source::Lane(integer(code, 2)?),
            Op::GroupNonUniformShuffleXor => Source::Relative(Xor, integer(code, 2)?),
            Op::GroupNonUniformShuffleUp => Source::Relative(Sub, integer(code, 2)?),
            Op::GroupNonUniformShuffleDown => Source::Relative(Add, integer(code, 2)?),
            Op::GroupNonUniformQuadBroadcast => Source::InQuad(integer(code, 2)?),
            Op::GroupNonUniformQuadSwap => {
                let direction = integer(code, 2)?;
                Source::Relative(Xor, code.binary_constant(Add, direction, 1))
            }
            op if let Some(op) = fold(op) => {
                let (collective, values) = (self.collective(call)?, self.value(code, call, 2)?);
                return code.fold(op, collective, &values);
            }
            _ => return self.vote(code, call),
        };
        let values = self.value(code, call, 1)?;
        Ok(code.shuffle(source, &values))
    }

    fn collective(&self, call: &Call) -> Result<Option<Collective>> {
        let cluster = call.word(3).ok().and_then(|id| self.known.number(id)).filter(|size| size.is_power_of_two());
        match (GroupOperation::from_u32(call.word(1)?), cluster) {
            (Some(GroupOperation::Reduce), _) => Ok(None),
            (Some(GroupOperation::InclusiveScan), _) => Ok(Some(Collective::Inclusive)),
            (Some(GroupOperation::ExclusiveScan), _) => Ok(Some(Collective::Exclusive)),
            (Some(GroupOperation::ClusteredReduce), Some(size)) => Ok(Some(Collective::Reduce(size))),
            _ => Err(call.refuse()),
        }
    }

    fn vote(&self, code: &mut Code, call: &Call) -> Result<Leaves> {
        let first = |code: &mut Code, place, ty| Ok::<_, crate::Error>(self.typed(code, call, place, ty)?[0]);
        let only = match call.native.op {
            Op::GroupNonUniformElect => code.elect(),
            Op::GroupNonUniformBallot => return first(code, 1, Type::BOOL).map(|holds| code.ballot(holds)),
            op @ (Op::GroupNonUniformAll | Op::GroupNonUniformAny) => {
                let holds = first(code, 1, Type::BOOL)?;
                return code.fold(if op == Op::GroupNonUniformAll { And } else { Or }, None, &[holds]);
            }
            Op::GroupNonUniformAllEqual => {
                let (values, mut is_equal) = (self.value(code, call, 1)?, code.always());
                for (first, own) in code.shuffle(Source::First, &values).into_iter().zip(values) {
                    let equality = if code.type_of(own).is_float() { Predicate::OEQ } else { Predicate::EQ };
                    let is_same = code.compare(equality, first, own);
                    is_equal = code.binary(And, is_equal, is_same);
                }
                return code.fold(And, None, &[is_equal]);
            }
            op @ (Op::GroupNonUniformInverseBallot | Op::GroupNonUniformBallotBitExtract) => {
                let is_own = op == Op::GroupNonUniformInverseBallot;
                let lane = if is_own { code.input(Input::Lane) } else { first(code, 2, Type::I32)? };
                let operands = [first(code, 1, Type::I32)?, lane, code.index(1)];
                let (bit, _) = code.each(Each::ExtractBits(Unsigned), &operands);
                code.compare_constant(Predicate::NE, bit, 0)
            }
            Op::GroupNonUniformBallotBitCount => {
                let ballot = first(code, 2, Type::I32)?;
                code.in_ballot(Each::CountOnes, self.collective(call)?, ballot)
            }
            op @ (Op::GroupNonUniformBallotFindLSB | Op::GroupNonUniformBallotFindMSB) => {
                let (ballot, is_lowest) = (first(code, 1, Type::I32)?, op == Op::GroupNonUniformBallotFindLSB);
                code.in_ballot(
                    if is_lowest { Each::FirstTrailingBit } else { Each::FirstLeadingBit(Unsigned) },
                    None,
                    ballot,
                )
            }
            _ => return Err(call.refuse()),
        };
        Ok(Leaves::from_elem(only, 1))
    }
}

fn fold(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::GroupNonUniformIAdd => Add,
        Op::GroupNonUniformFAdd => FAdd,
        Op::GroupNonUniformIMul => Mul,
        Op::GroupNonUniformFMul => FMul,
        Op::GroupNonUniformSMin => SMin,
        Op::GroupNonUniformUMin => UMin,
        Op::GroupNonUniformFMin => FLesser,
        Op::GroupNonUniformSMax => SMax,
        Op::GroupNonUniformUMax => UMax,
        Op::GroupNonUniformFMax => FGreater,
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => And,
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => Or,
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => Xor,
        _ => return None,
    })
}

fn core_function(op: Op) -> Option<Function> {
    Some(Function::Each(match op {
        Op::FMod => Each::Remainder(UnaryOp::Floor),
        Op::FRem => Each::Remainder(UnaryOp::RoundToZero),
        Op::IsInf => Each::IsInfinite,
        Op::QuantizeToF16 => Each::QuantizeToF16,
        Op::BitCount => Each::CountOnes,
        Op::BitReverse => Each::ReverseBits,
        Op::BitFieldInsert => Each::InsertBits,
        Op::BitFieldSExtract => Each::ExtractBits(Signed),
        Op::BitFieldUExtract => Each::ExtractBits(Unsigned),
        Op::IAddCarry => Each::Extended(Add, Unsigned),
        Op::ISubBorrow => Each::Extended(Sub, Unsigned),
        Op::UMulExtended => Each::Extended(Mul, Unsigned),
        Op::SMulExtended => Each::Extended(Mul, Signed),
        Op::SDot => return Some(Function::DotPacked(Signed)),
        Op::UDot => return Some(Function::DotPacked(Unsigned)),
        _ => return None,
    }))
}

fn standard_function(function: GlslStd450Op) -> Option<Function> {
    use GlslStd450Op::*;
    use Number::{Float, Normalized};
    Some(match function {
        Modf | ModfStruct => Function::Each(Each::Modf),
        Frexp | FrexpStruct => Function::Each(Each::Frexp),
        Ldexp => Function::Each(Each::Ldexp),
        FindILsb => Function::Each(Each::FirstTrailingBit),
        FindSMsb => Function::Each(Each::FirstLeadingBit(Signed)),
        FindUMsb => Function::Each(Each::FirstLeadingBit(Unsigned)),
        PackSnorm4x8 => Function::Pack(Normalized(Signed), 8),
        PackUnorm4x8 => Function::Pack(Normalized(Unsigned), 8),
        PackSnorm2x16 => Function::Pack(Normalized(Signed), 16),
        PackUnorm2x16 => Function::Pack(Normalized(Unsigned), 16),
        PackHalf2x16 => Function::Pack(Float, 16),
        UnpackSnorm4x8 => Function::Unpack(Normalized(Signed), 8),
        UnpackUnorm4x8 => Function::Unpack(Normalized(Unsigned), 8),
        UnpackSnorm2x16 => Function::Unpack(Normalized(Signed), 16),
        UnpackUnorm2x16 => Function::Unpack(Normalized(Unsigned), 16),
        UnpackHalf2x16 => Function::Unpack(Float, 16),
        _ => return None,
    })
}
