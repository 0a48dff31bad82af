//! The instructions on booleans and 32-bit numbers that become a plan's own operations.

use itertools::Itertools;
use naga::{MathFunction, ScalarKind};
use spirv::{Decoration, GlslStd450Op, Op, Word};
use vplan_core::ir::{self, BinaryOp, CastOp, Compound, Domain, Emit, Predicate, Sign, Type, UnaryOp};
use vplan_core::plan::RecipeId;

use super::{Leaves, Lifter, Result, is_plain};
use crate::lift::{Scalars, same_name, transpose};
use crate::spv::instruction::Instruction;
use crate::spv::types::Shape;

/// How an instruction is lifted.
#[derive(Clone, Copy)]
enum Rule {
    Binary(BinaryOp),
    Compare(Predicate),
    /// By component, of this many operands.
    Each(usize, fn(&mut Scalars, &[RecipeId]) -> RecipeId),
    /// All components, joined.
    Reduce(BinaryOp),
    /// A vector or a matrix times a scalar.
    Scale,
    /// A product of matrices, of which each may be a vector.
    Product,
    Transpose,
    Bitcast,
    Math(MathFunction, ScalarKind),
}

impl Lifter<'_> {
    /// The result of `instruction`, unless it has to stay a call.
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Result<Option<Leaves>> {
        let (known, function) = (self.front.known, self.standard_function(instruction));
        let Some((rule, element)) = function.map_or_else(|| core_rule(instruction.op), standard_rule) else {
            return Ok(None);
        };
        let ids = &instruction.operands[if function.is_some() { 2 } else { 0 }..];
        let mut types = self.leaf_types(instruction.ty)?;
        let count = types.len();
        for &id in ids {
            types.extend(self.leaf_types(self.type_of(id)?)?);
        }
        let keeps_floats = known.controls_floats || known.is(instruction.id, Decoration::FPRoundingMode);
        if !types.iter().all(|&ty| is_plain(ty) && !(keeps_floats && ty.is_float())) {
            return Ok(None);
        }
        let operands: Vec<Leaves> = ids.iter().map(|&id| self.value(id)).try_collect()?;
        let lengths = operands.iter().map(Leaves::len).collect_vec();
        let is_typed = types[count..].iter().all(|&ty| element.is_none_or(|element| element == ty));
        let is_shaped = matches!(self.ty(instruction.ty)?.shape, Shape::Scalar | Shape::Vector(..) | Shape::Matrix(..));
        if !is_typed || !is_shaped || lengths.contains(&0) || !rule.takes(&lengths, count) {
            return Err(self.mismatch());
        }
        self.apply(rule, instruction, &operands, types[0])
    }

    fn apply(
        &mut self,
        rule: Rule,
        instruction: &Instruction,
        operands: &[Leaves],
        result: Type,
    ) -> Result<Option<Leaves>> {
        let (x, y, rows) = (&operands[0], &operands[operands.len() - 1], self.rows(instruction.ty)?);
        let is_exact = self.is_exact();
        let mut scalars = self.scalars();
        Ok(Some(match rule {
            Rule::Binary(op) => scalars.combined(op, x, y),
            Rule::Scale => scalars.combined(BinaryOp::FMul, x, y),
            Rule::Compare(predicate) => {
                scalars.by_component(operands, |scalars, x| scalars.editor.compare(predicate, x[0], x[1]))
            }
            Rule::Each(_, each) => scalars.by_component(operands, each),
            Rule::Reduce(op) => x.iter().copied().reduce(|x, y| scalars.binary(op, x, y)).into_iter().collect(),
            Rule::Bitcast => x.iter().map(|&leaf| scalars.editor.cast(CastOp::Bitcast, leaf, result.element)).collect(),
            Rule::Transpose if x.len().is_multiple_of(rows) => transpose(x, x.len() / rows),
            Rule::Product => {
                let rows = if instruction.op == Op::VectorTimesMatrix { 1 } else { rows };
                if !x.len().is_multiple_of(rows) || !y.len().is_multiple_of(x.len() / rows) {
                    return Err(self.mismatch());
                }
                scalars.matrix_product(x, rows, y)
            }
            // Code that asks for precision may count on the one rounding that its GPU gives this.
            Rule::Math(MathFunction::Fma, _) if is_exact => {
                scalars.by_component(operands, |scalars, x| scalars.apply(ir::Op::Fma, x))
            }
            Rule::Math(function, kind) => return self.math(function, kind, operands),
            Rule::Transpose => return Err(self.mismatch()),
        }))
    }

    /// The rows of a matrix, or the components of a vector.
    fn rows(&self, ty: Word) -> Result<usize> {
        match self.ty(ty)?.shape {
            Shape::Matrix(column, _) => self.rows(column),
            Shape::Vector(_, count) => Ok(count as usize),
            _ => Ok(1),
        }
    }
}

impl Rule {
    /// Whether operands of these `lengths` can give a result with `count` components.
    fn takes(self, lengths: &[usize], count: usize) -> bool {
        use MathFunction::*;
        let alike = |operands: usize| lengths.len() == operands && lengths.iter().all_equal();
        match self {
            Self::Binary(_) | Self::Compare(_) => alike(2),
            Self::Each(operands, _) => alike(operands),
            Self::Reduce(_) | Self::Transpose | Self::Bitcast => alike(1),
            Self::Scale => lengths == [count, 1],
            Self::Product => lengths.len() == 2 && lengths.iter().all(|&length| length <= 16),
            Self::Math(Determinant | Inverse, _) => matches!(lengths, [4 | 9 | 16]),
            Self::Math(Cross, _) => lengths == [3, 3],
            Self::Math(Refract, _) => lengths == [count, count, 1],
            Self::Math(Clamp | Mix | SmoothStep | Fma | FaceForward, _) => alike(3),
            Self::Math(Min | Max | Step | Pow | Atan2 | Distance | Reflect | Dot, _) => alike(2),
            Self::Math(..) => alike(1),
        }
    }
}

/// The rule for `op`, and the type that the components of its operands must have.
fn core_rule(op: Op) -> Option<(Rule, Option<Type>)> {
    let typed = |ty| move |rule| (rule, Some(ty));
    let any = (op == Op::Bitcast).then_some((Rule::Bitcast, None));
    any.or(float_rule(op).map(typed(Type::F32)))
        .or(integer_rule(op).map(typed(Type::I32)))
        .or(boolean_rule(op).map(typed(Type::BOOL)))
}

fn float_rule(op: Op) -> Option<Rule> {
    let unordered = |ordered: Predicate| Rule::Compare(Predicate::new(Domain::Float, ordered.outcomes.bits() | 8));
    Some(match op {
        Op::FAdd => Rule::Binary(BinaryOp::FAdd),
        Op::FSub => Rule::Binary(BinaryOp::FSub),
        Op::FMul => Rule::Binary(BinaryOp::FMul),
        Op::FDiv => Rule::Binary(BinaryOp::FDiv),
        Op::FNegate => Rule::Each(1, |scalars, x| scalars.unary(UnaryOp::FNeg, x[0])),
        Op::VectorTimesScalar | Op::MatrixTimesScalar => Rule::Scale,
        Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::OuterProduct => Rule::Product,
        Op::Transpose => Rule::Transpose,
        Op::Dot => Rule::Math(MathFunction::Dot, ScalarKind::Float),
        Op::ConvertFToS => Rule::Each(1, |scalars, x| to_integer(scalars, Sign::Signed, x)),
        Op::ConvertFToU => Rule::Each(1, |scalars, x| to_integer(scalars, Sign::Unsigned, x)),
        Op::IsNan => Rule::Each(1, |scalars, x| scalars.editor.compare(Predicate::UNO, x[0], x[0])),
        Op::FOrdEqual => Rule::Compare(Predicate::OEQ),
        Op::FOrdNotEqual => Rule::Compare(Predicate::UEQ.inverse()),
        Op::FOrdLessThan => Rule::Compare(Predicate::OLT),
        Op::FOrdLessThanEqual => Rule::Compare(Predicate::OLE),
        Op::FOrdGreaterThan => Rule::Compare(Predicate::OGT),
        Op::FOrdGreaterThanEqual => Rule::Compare(Predicate::OGE),
        Op::FUnordEqual => unordered(Predicate::OEQ),
        Op::FUnordNotEqual => Rule::Compare(Predicate::OEQ.inverse()),
        Op::FUnordLessThan => unordered(Predicate::OLT),
        Op::FUnordLessThanEqual => unordered(Predicate::OLE),
        Op::FUnordGreaterThan => unordered(Predicate::OGT),
        Op::FUnordGreaterThanEqual => unordered(Predicate::OGE),
        _ => return None,
    })
}

fn to_integer(scalars: &mut Scalars, sign: Sign, x: &[RecipeId]) -> RecipeId {
    scalars.editor.emit(ir::Op::Compound(Compound::FloatToIntSat(sign)), Type::I32, x)
}

fn to_float(scalars: &mut Scalars, sign: Sign, x: &[RecipeId]) -> RecipeId {
    scalars.editor.cast(CastOp::IntToFloat(sign), x[0], Type::F32.element)
}

fn integer_rule(op: Op) -> Option<Rule> {
    Some(match op {
        Op::IAdd => Rule::Binary(BinaryOp::Add),
        Op::ISub => Rule::Binary(BinaryOp::Sub),
        Op::IMul => Rule::Binary(BinaryOp::Mul),
        Op::SDiv => Rule::Binary(BinaryOp::SDiv),
        Op::UDiv => Rule::Binary(BinaryOp::UDiv),
        Op::SRem => Rule::Binary(BinaryOp::SRem),
        Op::UMod => Rule::Binary(BinaryOp::URem),
        Op::SMod => Rule::Each(2, floored_remainder),
        Op::BitwiseAnd => Rule::Binary(BinaryOp::And),
        Op::BitwiseOr => Rule::Binary(BinaryOp::Or),
        Op::BitwiseXor => Rule::Binary(BinaryOp::Xor),
        Op::ShiftLeftLogical => Rule::Each(2, |scalars, x| scalars.shift(BinaryOp::Shl, x[0], x[1])),
        Op::ShiftRightLogical => Rule::Each(2, |scalars, x| scalars.shift(BinaryOp::LShr, x[0], x[1])),
        Op::ShiftRightArithmetic => Rule::Each(2, |scalars, x| scalars.shift(BinaryOp::AShr, x[0], x[1])),
        Op::SNegate => Rule::Each(1, |scalars, x| scalars.editor.negate(x[0])),
        Op::Not => Rule::Each(1, |scalars, x| scalars.editor.not(x[0])),
        Op::ConvertSToF => Rule::Each(1, |scalars, x| to_float(scalars, Sign::Signed, x)),
        Op::ConvertUToF => Rule::Each(1, |scalars, x| to_float(scalars, Sign::Unsigned, x)),
        Op::IEqual => Rule::Compare(Predicate::EQ),
        Op::INotEqual => Rule::Compare(Predicate::NE),
        Op::SLessThan => Rule::Compare(Predicate::SLT),
        Op::SLessThanEqual => Rule::Compare(Predicate::SLE),
        Op::SGreaterThan => Rule::Compare(Predicate::SGT),
        Op::SGreaterThanEqual => Rule::Compare(Predicate::SGE),
        Op::ULessThan => Rule::Compare(Predicate::ULT),
        Op::ULessThanEqual => Rule::Compare(Predicate::ULE),
        Op::UGreaterThan => Rule::Compare(Predicate::UGT),
        Op::UGreaterThanEqual => Rule::Compare(Predicate::UGE),
        _ => return None,
    })
}

/// The remainder with the sign of the divisor.
fn floored_remainder(scalars: &mut Scalars, x: &[RecipeId]) -> RecipeId {
    let editor = &mut scalars.editor;
    let remainder = editor.binary(BinaryOp::SRem, x[0], x[1]);
    let signs = editor.binary(BinaryOp::Xor, remainder, x[1]);
    let is_opposite = editor.compare_constant(Predicate::SLT, signs, 0);
    let is_left = editor.compare_constant(Predicate::NE, remainder, 0);
    let (is_short, raised) = (editor.both(is_opposite, is_left), editor.binary(BinaryOp::Add, remainder, x[1]));
    editor.select(is_short, raised, remainder)
}

fn boolean_rule(op: Op) -> Option<Rule> {
    Some(match op {
        Op::LogicalAnd => Rule::Binary(BinaryOp::And),
        Op::LogicalOr => Rule::Binary(BinaryOp::Or),
        Op::LogicalNotEqual => Rule::Binary(BinaryOp::Xor),
        Op::LogicalEqual => Rule::Compare(Predicate::EQ),
        Op::LogicalNot => Rule::Each(1, |scalars, x| scalars.editor.not(x[0])),
        Op::All => Rule::Reduce(BinaryOp::And),
        Op::Any => Rule::Reduce(BinaryOp::Or),
        _ => return None,
    })
}

/// A plan's minimum and maximum ignore a NaN, as `NMin` must and `FMin` may.
fn standard_rule(function: GlslStd450Op) -> Option<(Rule, Option<Type>)> {
    use GlslStd450Op::*;
    let kind = match function {
        SAbs | SSign | SMin | SMax | SClamp => ScalarKind::Sint,
        UMin | UMax | UClamp => ScalarKind::Uint,
        _ => ScalarKind::Float,
    };
    let function = match function {
        FAbs | SAbs => MathFunction::Abs,
        FSign | SSign => MathFunction::Sign,
        FMin | NMin | SMin | UMin => MathFunction::Min,
        FMax | NMax | SMax | UMax => MathFunction::Max,
        FClamp | NClamp | SClamp | UClamp => MathFunction::Clamp,
        Round | RoundEven => MathFunction::Round,
        FMix => MathFunction::Mix,
        MatrixInverse => MathFunction::Inverse,
        _ => same_name!(function, GlslStd450Op => MathFunction: Trunc Floor Ceil Fract Radians Degrees Tan Exp Log Sqrt
            Determinant Step SmoothStep Fma Length Distance Cross Normalize FaceForward Reflect Refract)
        .or(same_name!(function, GlslStd450Op => MathFunction))?,
    };
    Some((Rule::Math(function, kind), Some(if kind == ScalarKind::Float { Type::F32 } else { Type::I32 })))
}
