//! Scalar operations and constants as naga's expressions.

use naga::proc::TypeResolution;
use naga::{BinaryOperator, Expression, Literal, MathFunction, Scalar, Statement, UnaryOperator};
use smallvec::SmallVec;
use vplan_core::ir::{BinaryOp, CastOp, Compound, Domain, Op, Outcomes, Predicate, ShadingOp, Sign, Type, UnaryOp};
use vplan_core::plan::{Kind, RecipeId};

use super::{Value, Writer};

/// The scalar in which values of type `ty` are kept.
pub fn scalar_of(ty: Type) -> Scalar {
    match ty {
        Type::F32 => Scalar::F32,
        Type::BOOL => Scalar::BOOL,
        _ => Scalar::U32,
    }
}

fn integer(sign: Sign) -> Scalar {
    sign.pick(Scalar::I32, Scalar::U32)
}

/// How naga says an operation.
enum Spelling {
    Unary(UnaryOperator),
    Binary(BinaryOperator),
    Math(MathFunction),
}

impl Writer<'_> {
    /// The value of `id`, as the scalar that it is kept in.
    pub(super) fn value(&mut self, id: RecipeId) -> Value {
        self.value_as(id, scalar_of(self.plan[id].ty))
    }

    /// The bits of `id` as `scalar`.
    pub(super) fn value_as(&mut self, id: RecipeId, scalar: Scalar) -> Value {
        let value = match self.plan[id].kind {
            Kind::Op(Op::Const(bits)) => return self.literal(bits as u32, scalar),
            Kind::Op(Op::Poison) => return self.literal(0, scalar),
            Kind::Input(place) => self.inputs[place as usize],
            _ => self.values[id][0],
        };
        self.reinterpret(value, scalar_of(self.plan[id].ty), scalar)
    }

    pub(super) fn reinterpret(&mut self, expr: Value, from: Scalar, to: Scalar) -> Value {
        if from == to {
            return expr;
        }
        let ty = self.type_handle(&TypeResolution::Value(to.to_inner_scalar()));
        self.add(Expression::Bitcast { expr, ty })
    }

    pub(super) fn literal(&mut self, bits: u32, scalar: Scalar) -> Value {
        let literal = match scalar {
            Scalar::F32 if !f32::from_bits(bits).is_finite() => return self.unspeakable(bits),
            Scalar::F32 => Literal::F32(f32::from_bits(bits)),
            Scalar::I32 => Literal::I32(bits.cast_signed()),
            Scalar::U32 => Literal::U32(bits),
            _ => Literal::Bool(bits != 0),
        };
        self.add(Expression::Literal(literal))
    }

    /// No constant expression may be infinite or a NaN, so such bits go through a variable.
    fn unspeakable(&mut self, bits: u32) -> Value {
        let ty = self.type_handle(&TypeResolution::Value(Scalar::U32.to_inner_scalar()));
        let (pointer, value) = (self.add_local(ty), self.literal(bits, Scalar::U32));
        self.push(Statement::Store { pointer, value });
        let loaded = self.add(Expression::Load { pointer });
        self.reinterpret(loaded, Scalar::U32, Scalar::F32)
    }

    pub(super) fn operation(&mut self, op: &Op, ty: Type, operands: &[RecipeId]) -> Value {
        match *op {
            Op::Select => {
                let [condition, accept, reject] = [0, 1, 2].map(|place| self.value(operands[place]));
                self.add(Expression::Select { condition, accept, reject })
            }
            Op::Compare(predicate) => self.compare(predicate, operands[0], operands[1]),
            Op::Cast(CastOp::Bitcast) => self.value_as(operands[0], scalar_of(ty)),
            Op::Cast(CastOp::IntToFloat(sign)) => {
                let expr = self.value_as(operands[0], integer(sign));
                self.add(Expression::As { expr, target: Scalar::F32 })
            }
            Op::Compound(Compound::FloatToIntSat(sign)) => {
                let expr = self.value(operands[0]);
                let converted = self.add(Expression::As { expr, target: integer(sign) });
                self.reinterpret(converted, integer(sign), Scalar::U32)
            }
            _ => self.uniform_operation(op, ty, operands),
        }
    }

    /// An operation whose operands have the type of its result.
    fn uniform_operation(&mut self, op: &Op, ty: Type, operands: &[RecipeId]) -> Value {
        use BinaryOp::*;
        let is_signed = matches!(op, Op::Binary(SDiv | SRem | AShr | SMin | SMax) | Op::Compound(Compound::Abs));
        let scalar = if is_signed { Scalar::I32 } else { scalar_of(ty) };
        let read_as = |place| if place == 1 && *op == Op::Binary(AShr) { Scalar::U32 } else { scalar };
        let values: SmallVec<[Value; 3]> =
            operands.iter().enumerate().map(|(place, &id)| self.value_as(id, read_as(place))).collect();
        let result = self.add(match spelling(op, ty) {
            Spelling::Unary(op) => Expression::Unary { op, expr: values[0] },
            Spelling::Binary(op) => Expression::Binary { op, left: values[0], right: values[1] },
            Spelling::Math(fun) => Expression::Math {
                fun,
                arg: values[0],
                arg1: values.get(1).copied(),
                arg2: values.get(2).copied(),
                arg3: None,
            },
        });
        self.reinterpret(result, scalar, scalar_of(ty))
    }

    fn compare(&mut self, predicate: Predicate, x: RecipeId, y: RecipeId) -> Value {
        let scalar =
            if predicate.domain == Domain::Int(Sign::Signed) { Scalar::I32 } else { scalar_of(self.plan[x].ty) };
        let [left, right] = [x, y].map(|id| self.value_as(id, scalar));
        let op = match predicate.name() {
            "ne" | "une" => BinaryOperator::NotEqual,
            _ if predicate.accepts(Outcomes::UNORDERED) => {
                let expr = self.compare(predicate.inverse(), x, y);
                return self.add(Expression::Unary { op: UnaryOperator::LogicalNot, expr });
            }
            "ord" => {
                let [left, right] = [left, right].map(|value| self.binary(BinaryOperator::Equal, value, value));
                return self.binary(BinaryOperator::And, left, right);
            }
            _ => match [Outcomes::LESS, Outcomes::EQUAL, Outcomes::GREATER].map(|outcome| predicate.accepts(outcome)) {
                [true, false, _] => BinaryOperator::Less,
                [true, true, _] => BinaryOperator::LessEqual,
                [false, true, true] => BinaryOperator::GreaterEqual,
                [false, false, true] => BinaryOperator::Greater,
                [false, _, false] => BinaryOperator::Equal,
            },
        };
        self.binary(op, left, right)
    }

    pub(super) fn binary(&mut self, op: BinaryOperator, left: Value, right: Value) -> Value {
        self.add(Expression::Binary { op, left, right })
    }
}

fn spelling(op: &Op, ty: Type) -> Spelling {
    use BinaryOp::*;
    use Spelling::{Binary, Math};
    match op {
        Op::Binary(Add | FAdd) => Binary(BinaryOperator::Add),
        Op::Binary(Sub | FSub) => Binary(BinaryOperator::Subtract),
        Op::Binary(Mul | FMul) => Binary(BinaryOperator::Multiply),
        Op::Binary(SDiv | UDiv | FDiv) => Binary(BinaryOperator::Divide),
        Op::Binary(SRem | URem) => Binary(BinaryOperator::Modulo),
        Op::Binary(And) => Binary(BinaryOperator::And),
        Op::Binary(Or) => Binary(BinaryOperator::InclusiveOr),
        Op::Binary(Xor) if ty == Type::BOOL => Binary(BinaryOperator::NotEqual),
        Op::Binary(Xor) => Binary(BinaryOperator::ExclusiveOr),
        Op::Binary(Shl) => Binary(BinaryOperator::ShiftLeft),
        Op::Binary(LShr | AShr) => Binary(BinaryOperator::ShiftRight),
        Op::Binary(SMin | UMin) | Op::Compound(Compound::MinNum) => Math(MathFunction::Min),
        Op::Binary(SMax | UMax) | Op::Compound(Compound::MaxNum) => Math(MathFunction::Max),
        Op::Unary(UnaryOp::FNeg) => Spelling::Unary(UnaryOperator::Negate),
        Op::Unary(UnaryOp::FAbs) | Op::Compound(Compound::Abs) => Math(MathFunction::Abs),
        Op::Unary(UnaryOp::Sqrt) => Math(MathFunction::Sqrt),
        Op::Unary(UnaryOp::Floor) => Math(MathFunction::Floor),
        Op::Unary(UnaryOp::Ceil) => Math(MathFunction::Ceil),
        Op::Unary(UnaryOp::RoundToZero) => Math(MathFunction::Trunc),
        Op::Unary(UnaryOp::RoundToEven) => Math(MathFunction::Round),
        Op::Unary(UnaryOp::CountOnes) => Math(MathFunction::CountOneBits),
        Op::Unary(UnaryOp::LeadingZeros) => Math(MathFunction::CountLeadingZeros),
        Op::Unary(UnaryOp::TrailingZeros) => Math(MathFunction::CountTrailingZeros),
        Op::Compound(Compound::BitReverse) => Math(MathFunction::ReverseBits),
        Op::Compound(Compound::MulAdd) => Math(MathFunction::Fma),
        Op::Shading(ShadingOp::Flrp) => Math(MathFunction::Mix),
        Op::Shading(ShadingOp::Saturate) => Math(MathFunction::Saturate),
        Op::Shading(ShadingOp::Fract) => Math(MathFunction::Fract),
        _ => unreachable!("no `{op}` is in a shader"),
    }
}
