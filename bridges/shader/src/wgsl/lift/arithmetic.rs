//! Operators and conversions, with WGSL's meaning where the IR leaves one open.

use naga::proc::TypeResolution;
use naga::{BinaryOperator, Expression, Handle, RelationalFunction, Scalar, ScalarKind, TypeInner, UnaryOperator};
use vplan_core::ir::{BinaryOp, CastOp, Compound, Domain, Emit, Op, Outcomes, Predicate, Sign, Type, UnaryOp};
use vplan_core::plan::RecipeId;

use super::{Leaves, Lifter, Result};
use crate::lift::{Scalars, sign_of, transpose};

impl Scalars<'_> {
    fn operator(&mut self, op: BinaryOperator, kind: ScalarKind, x: RecipeId, y: RecipeId) -> RecipeId {
        use BinaryOp::*;
        use BinaryOperator as Source;
        let (is_float, sign) = (kind == ScalarKind::Float, sign_of(kind));
        let by_kind = |float, integer| if is_float { float } else { integer };
        let op = match op {
            Source::Add => by_kind(FAdd, Add),
            Source::Subtract => by_kind(FSub, Sub),
            Source::Multiply => by_kind(FMul, Mul),
            Source::Divide if is_float => FDiv,
            Source::Divide => return self.divide(sign.pick(SDiv, UDiv), sign, x, y),
            Source::Modulo if is_float => return self.float_remainder(x, y),
            Source::Modulo => return self.divide(sign.pick(SRem, URem), sign, x, y),
            Source::And | Source::LogicalAnd => And,
            Source::InclusiveOr | Source::LogicalOr => Or,
            Source::ExclusiveOr => Xor,
            Source::ShiftLeft => return self.shift(Shl, x, y),
            Source::ShiftRight => return self.shift(sign.pick(AShr, LShr), x, y),
            Source::Equal => return self.compare(kind, Outcomes::EQUAL, x, y),
            Source::NotEqual => return self.compare(kind, !Outcomes::EQUAL, x, y),
            Source::Less => return self.compare(kind, Outcomes::LESS, x, y),
            Source::LessEqual => return self.compare(kind, Outcomes::LESS | Outcomes::EQUAL, x, y),
            Source::Greater => return self.compare(kind, Outcomes::GREATER, x, y),
            Source::GreaterEqual => return self.compare(kind, Outcomes::GREATER | Outcomes::EQUAL, x, y),
        };
        self.binary(op, x, y)
    }

    fn compare(&mut self, kind: ScalarKind, outcomes: Outcomes, x: RecipeId, y: RecipeId) -> RecipeId {
        let of_floats = Predicate { domain: Domain::Float, outcomes };
        let sign = if of_floats.orders() { sign_of(kind) } else { Sign::Unsigned };
        let of_integers = Predicate { domain: Domain::Int(sign), outcomes: outcomes - Outcomes::UNORDERED };
        self.editor.compare(if kind == ScalarKind::Float { of_floats } else { of_integers }, x, y)
    }

    /// A division by zero, or one that overflows, is by one instead.
    fn divide(&mut self, op: BinaryOp, sign: Sign, x: RecipeId, y: RecipeId) -> RecipeId {
        let editor = &mut self.editor;
        let mut is_undefined = editor.compare_constant(Predicate::EQ, y, 0);
        if sign == Sign::Signed {
            let is_least = editor.compare_constant(Predicate::EQ, x, 1 << 31);
            let is_minus_one = editor.compare_constant(Predicate::EQ, y, u64::MAX);
            let overflows = editor.both(is_minus_one, is_least);
            is_undefined = editor.either(is_undefined, overflows);
        }
        let one = editor.index(1);
        let divisor = editor.select(is_undefined, one, y);
        editor.binary(op, x, divisor)
    }

    fn float_remainder(&mut self, x: RecipeId, y: RecipeId) -> RecipeId {
        let quotient = self.binary(BinaryOp::FDiv, x, y);
        let whole = self.whole(UnaryOp::RoundToZero, quotient);
        let taken = self.binary(BinaryOp::FMul, y, whole);
        self.binary(BinaryOp::FSub, x, taken)
    }

    fn convert(&mut self, x: RecipeId, from: ScalarKind, to: ScalarKind) -> RecipeId {
        match (from, to) {
            (ScalarKind::Float, ScalarKind::Float) | (ScalarKind::Bool, ScalarKind::Bool) => x,
            (ScalarKind::Bool, ScalarKind::Float) => self.pick(x, 1.0, 0.0),
            (ScalarKind::Bool, _) => {
                let (one, zero) = (self.editor.index(1), self.editor.index(0));
                self.editor.select(x, one, zero)
            }
            (_, ScalarKind::Bool) => {
                let zero = self.editor.constant(self.editor.type_of(x), 0);
                self.compare(from, !Outcomes::EQUAL, x, zero)
            }
            (ScalarKind::Float, _) => {
                self.editor.emit(Op::Compound(Compound::FloatToIntSat(sign_of(to))), Type::I32, &[x])
            }
            (_, ScalarKind::Float) => self.editor.cast(CastOp::IntToFloat(sign_of(from)), x, Type::F32.element),
            _ => x,
        }
    }
}

impl Lifter<'_> {
    /// What the components of an expression are.
    pub(super) fn kind_of(&self, handle: Handle<Expression>) -> ScalarKind {
        self.shape(self.type_of(handle)).inner.scalar_kind().unwrap_or(ScalarKind::Float)
    }

    pub(super) fn unary(&mut self, op: UnaryOperator, operand: Handle<Expression>) -> Result<Leaves> {
        let (is_float, leaves) = (self.kind_of(operand) == ScalarKind::Float, self.value(operand)?);
        Ok(self.scalars().by_component(&[leaves], |scalars, x| match op {
            UnaryOperator::Negate if is_float => scalars.unary(UnaryOp::FNeg, x[0]),
            UnaryOperator::Negate => scalars.editor.negate(x[0]),
            UnaryOperator::LogicalNot | UnaryOperator::BitwiseNot => scalars.editor.not(x[0]),
        }))
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOperator,
        left: Handle<Expression>,
        right: Handle<Expression>,
    ) -> Result<Leaves> {
        let (kind, x, y) = (self.kind_of(left), self.value(left)?, self.value(right)?);
        let types = (self.shape(self.type_of(left)).inner, self.shape(self.type_of(right)).inner);
        let rows = match types {
            _ if op != BinaryOperator::Multiply => None,
            (TypeInner::Matrix { rows, .. }, TypeInner::Matrix { .. } | TypeInner::Vector { .. }) => {
                Some(*rows as usize)
            }
            (TypeInner::Vector { .. }, TypeInner::Matrix { .. }) => Some(1),
            _ => None,
        };
        Ok(match rows {
            Some(rows) => self.scalars().matrix_product(&x, rows, &y),
            None => self.scalars().by_component(&[x, y], |scalars, pair| scalars.operator(op, kind, pair[0], pair[1])),
        })
    }

    pub(super) fn relational(&mut self, function: RelationalFunction, operand: Handle<Expression>) -> Result<Leaves> {
        let (leaves, mut scalars) = (self.value(operand)?, self.scalars());
        let joined = match function {
            RelationalFunction::All => BinaryOp::And,
            RelationalFunction::Any => BinaryOp::Or,
            RelationalFunction::IsNan => {
                return Ok(leaves.iter().map(|&x| scalars.editor.compare(Predicate::UNO, x, x)).collect());
            }
            RelationalFunction::IsInf => {
                return Ok(scalars.by_component(&[leaves], |scalars, x| {
                    let (magnitude, greatest) = (scalars.unary(UnaryOp::FAbs, x[0]), scalars.number(f32::MAX.into()));
                    scalars.editor.compare(Predicate::OGT, magnitude, greatest)
                }));
            }
        };
        Ok(leaves.into_iter().reduce(|x, y| scalars.binary(joined, x, y)).into_iter().collect())
    }

    pub(super) fn convert(&mut self, operand: Handle<Expression>, target: Scalar) -> Result<Leaves> {
        self.plan_type(target)?;
        let (from, leaves) = (self.kind_of(operand), self.value(operand)?);
        Ok(self.scalars().by_component(&[leaves], |scalars, x| scalars.convert(x[0], from, target.kind)))
    }

    pub(super) fn reinterpret(&mut self, operand: Handle<Expression>, ty: Handle<naga::Type>) -> Result<Leaves> {
        let (types, leaves) = (self.leaf_types(&TypeResolution::Handle(ty))?, self.value(operand)?);
        let mut editor = self.code.edit();
        Ok(leaves.into_iter().zip(types).map(|(leaf, ty)| editor.cast(CastOp::Bitcast, leaf, ty.element)).collect())
    }

    /// The value of `handle`, which applies `function`.
    pub(super) fn built_in(
        &mut self,
        handle: Handle<Expression>,
        function: naga::MathFunction,
        first: Handle<Expression>,
        others: [Option<Handle<Expression>>; 2],
    ) -> Result<Leaves> {
        let operands = [Some(first)].into_iter().chain(others).flatten().map(|x| self.value(x));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let (kind, columns) = (self.kind_of(first), self.shape(self.type_of(first)).count().max(1) as usize);
        match self.math(function, kind, &operands)? {
            Some(leaves) => Ok(leaves),
            None if function == naga::MathFunction::Transpose => {
                Ok(transpose(&operands[0], operands[0].len() / columns))
            }
            None => self.native_expression(handle),
        }
    }
}
