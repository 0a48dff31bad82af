//! Scalar operations and constants as instructions. An integer keeps the sign that made it, and is reinterpreted
//! where its user needs the other.

use itertools::Itertools;
use spirv::{Decoration, GlslStd450Op, Op, Word};
use vplan_core::ir::{self, BinaryOp, CastOp, Compound, Domain, Outcomes, Predicate, ShadingOp, Sign, Type, UnaryOp};
use vplan_core::plan::{Kind, RecipeId};

use super::control::{Typed, Writer};
use crate::spv::native::{BOOLEAN, Operand, UNSIGNED};

/// How SPIR-V says an operation.
enum Spelling {
    Core(Op),
    Standard(GlslStd450Op),
}

impl Writer<'_, '_> {
    fn plain_type(&mut self, ty: Type, sign: Sign) -> Option<Word> {
        Some(match ty {
            Type::BOOL => self.output.ty(BOOLEAN),
            Type::I32 => self.output.declare(Op::TypeInt, 0, &[32, sign.pick(1, 0)]),
            Type::F32 => self.output.declare(Op::TypeFloat, 0, &[32]),
            _ => return None,
        })
    }

    /// The type in which `id` is kept; none if it is a number that the plan only hands on, and is never set.
    pub(super) fn type_of(&mut self, id: RecipeId) -> Option<Word> {
        self.plain_type(self.plan[id].ty, Sign::Unsigned).or(self.held_types.get(id).copied())
    }

    /// Such numbers come from inputs and calls, and keep their types through selects, phis and merges.
    pub(super) fn find_held_types(&mut self) {
        let (plan, known) = (self.plan, self.output.known);
        let result = |call: RecipeId, place: u8| {
            let Some(ir::Op::Call(callee)) = plan[call].op() else { return None };
            let native = &self.natives.calls[callee.handle as usize];
            let outs =
                native.operands.iter().filter_map(|each| if let Operand::Out(ty) = *each { Some(ty) } else { None });
            [native.ty].into_iter().chain(outs).flat_map(|ty| known.leaves(ty)).nth(place.into()).map(|leaf| leaf.ty)
        };
        let inputs = plan.recipes.keys().filter(|&id| matches!(plan[id].kind, Kind::Input(_)));
        let is_held = |&id: &RecipeId| [Type::I8, Type::I16, Type::I64].contains(&plan[id].ty);
        let mut unknown = inputs.chain(plan.walk(plan.root)).filter(is_held).collect_vec();
        loop {
            let before = unknown.len();
            unknown.retain(|&id| {
                let ty = match plan[id].kind {
                    Kind::Input(place) => Some(self.natives.inputs[place as usize].ty),
                    Kind::Op(ir::Op::Call(_)) => result(id, 0),
                    Kind::Op(ir::Op::Field(place)) => result(plan[id].operands[0], place),
                    _ => plan[id].operands.iter().find_map(|&operand| self.held_types.get(operand).copied()),
                };
                self.held_types.extend(ty.map(|ty| (id, ty)));
                ty.is_none()
            });
            if unknown.len() == before {
                return;
            }
        }
    }

    /// The bits of `id` as a scalar of type `ty`.
    pub(super) fn value_as(&mut self, id: RecipeId, ty: Word) -> Word {
        let (ty, is_set) = (self.output.ty(ty), self.type_of(id).is_some());
        let value = match self.plan[id].kind {
            _ if !is_set => return self.output.declare(Op::Undef, ty, &[]),
            Kind::Op(ir::Op::Const(bits)) => return self.constant(bits as Word, ty),
            Kind::Op(ir::Op::Poison) => return self.constant(0, ty),
            Kind::Op(ir::Op::Field(place)) => self.field(self.plan[id].operands[0], place.into()),
            Kind::Op(ir::Op::Call(_)) => self.field(id, 0),
            _ => self.values[id][0],
        };
        if value.ty == ty { value.id } else { self.add(Op::Bitcast, ty, &[value.id]) }
    }

    pub(super) fn constant(&mut self, bits: Word, ty: Word) -> Word {
        let (ty, boolean) = (self.output.ty(ty), self.output.ty(BOOLEAN));
        match bits {
            _ if ty != boolean => self.output.declare(Op::Constant, ty, &[bits]),
            0 => self.output.declare(Op::ConstantFalse, ty, &[]),
            _ => self.output.declare(Op::ConstantTrue, ty, &[]),
        }
    }

    pub(super) fn operation(&mut self, id: RecipeId, op: &ir::Op) -> Option<Typed> {
        let (operands, sign) = (&self.plan[id].operands, sign_of(op));
        let ty = self.plain_type(self.plan[id].ty, sign).or_else(|| self.type_of(id))?;
        let read = |&operand: &RecipeId| {
            let own = self.plain_type(self.plan[operand].ty, sign).unwrap_or(ty);
            self.value_as(operand, own)
        };
        let mut values = operands.iter().map(read).collect_vec();
        if *op == ir::Op::Shading(ShadingOp::Saturate) {
            values.extend([0f32, 1.0].map(|bound| self.constant(bound.to_bits(), ty)));
        } else if *op == ir::Op::Binary(BinaryOp::AShr) {
            values[1] = self.value_as(operands[1], UNSIGNED);
        }
        let id = match (op, self.plan[operands[0]].ty) {
            (&ir::Op::Compare(predicate), of) => self.compare(predicate, of, &values),
            (_, of) => match spelling(op, of) {
                Spelling::Core(op) => {
                    let id = self.add(op, ty, &values);
                    self.keep_exact(op, id);
                    id
                }
                Spelling::Standard(function) => {
                    let operands = [&[self.output.standard_set(), function as Word], &values[..]].concat();
                    self.add(Op::ExtInst, ty, &operands)
                }
            },
        };
        Some(Typed { id, ty })
    }

    /// Forbids the driver to fuse or regroup the result `id` of `op`, in an exact shader.
    pub(super) fn keep_exact(&mut self, op: Op, id: Word) {
        use Op::*;
        let is_product = (VectorTimesScalar as Word..=Dot as Word).contains(&(op as Word));
        if self.exact && (is_product || matches!(op, FAdd | FSub | FMul | FDiv | FMod | FRem)) {
            // That capability replaces `NoContraction` with a mode that permits nothing.
            match self.output.known.has_capability(spirv::Capability::FloatControls2) {
                true => self.output.decorate(id, &[Decoration::FPFastMathMode as Word, 0]),
                false => self.output.decorate(id, &[Decoration::NoContraction as Word]),
            }
        }
    }

    /// A comparison that holds for a NaN is written as the negation of one that does not, which WGSL can say too.
    fn compare(&mut self, predicate: Predicate, of: Type, values: &[Word]) -> Word {
        use Op::*;
        let by_sign = |ops: [Op; 3]| match predicate.domain {
            Domain::Float => ops[0],
            Domain::Int(sign) => sign.pick(ops[1], ops[2]),
        };
        let equality = if of == Type::BOOL { [LogicalEqual, LogicalNotEqual] } else { [IEqual, INotEqual] };
        let op = match [Outcomes::LESS, Outcomes::EQUAL, Outcomes::GREATER].map(|outcome| predicate.accepts(outcome)) {
            _ if predicate == Predicate::UNO => {
                let [x, y] = [0, 1].map(|place| self.add(IsNan, BOOLEAN, &[values[place]]));
                return self.add(LogicalOr, BOOLEAN, &[x, y]);
            }
            _ if predicate == Predicate::OEQ.inverse() => FUnordNotEqual,
            _ if predicate == Predicate::ORD || predicate.accepts(Outcomes::UNORDERED) => {
                let inverse = self.compare(predicate.inverse(), of, values);
                return self.add(LogicalNot, BOOLEAN, &[inverse]);
            }
            [true, false, true] => by_sign([FOrdNotEqual, equality[1], equality[1]]),
            [true, false, _] => by_sign([FOrdLessThan, SLessThan, ULessThan]),
            [true, true, _] => by_sign([FOrdLessThanEqual, SLessThanEqual, ULessThanEqual]),
            [false, true, true] => by_sign([FOrdGreaterThanEqual, SGreaterThanEqual, UGreaterThanEqual]),
            [false, false, true] => by_sign([FOrdGreaterThan, SGreaterThan, UGreaterThan]),
            [false, _, false] => by_sign([FOrdEqual, equality[0], equality[0]]),
        };
        self.add(op, BOOLEAN, values)
    }
}

/// How `op` reads and makes integers.
fn sign_of(op: &ir::Op) -> Sign {
    use BinaryOp::*;
    match *op {
        ir::Op::Binary(SDiv | SRem | AShr | SMin | SMax) | ir::Op::Compound(Compound::Abs) => Sign::Signed,
        ir::Op::Cast(CastOp::IntToFloat(sign)) | ir::Op::Compound(Compound::FloatToIntSat(sign)) => sign,
        ir::Op::Compare(Predicate { domain: Domain::Int(sign), .. }) => sign,
        _ => Sign::Unsigned,
    }
}

/// `of` is the type of the first operand.
fn spelling(op: &ir::Op, of: Type) -> Spelling {
    use Spelling::{Core, Standard};
    match *op {
        ir::Op::Binary(op) => binary(op, of == Type::BOOL),
        ir::Op::Select => Core(Op::Select),
        ir::Op::Cast(CastOp::Bitcast) => Core(Op::Bitcast),
        ir::Op::Cast(CastOp::IntToFloat(sign)) => Core(sign.pick(Op::ConvertSToF, Op::ConvertUToF)),
        ir::Op::Compound(Compound::FloatToIntSat(sign)) => Core(sign.pick(Op::ConvertFToS, Op::ConvertFToU)),
        ir::Op::Unary(UnaryOp::FNeg) => Core(Op::FNegate),
        ir::Op::Unary(UnaryOp::FAbs) => Standard(GlslStd450Op::FAbs),
        ir::Op::Unary(UnaryOp::Sqrt) => Standard(GlslStd450Op::Sqrt),
        ir::Op::Unary(UnaryOp::Floor) => Standard(GlslStd450Op::Floor),
        ir::Op::Unary(UnaryOp::Ceil) => Standard(GlslStd450Op::Ceil),
        ir::Op::Unary(UnaryOp::RoundToZero) => Standard(GlslStd450Op::Trunc),
        ir::Op::Unary(UnaryOp::RoundToEven) => Standard(GlslStd450Op::RoundEven),
        ir::Op::Compound(Compound::Abs) => Standard(GlslStd450Op::SAbs),
        ir::Op::Compound(Compound::MinNum) => Standard(GlslStd450Op::NMin),
        ir::Op::Compound(Compound::MaxNum) => Standard(GlslStd450Op::NMax),
        ir::Op::Compound(Compound::MulAdd) | ir::Op::Fma => Standard(GlslStd450Op::Fma),
        ir::Op::Shading(ShadingOp::Flrp) => Standard(GlslStd450Op::FMix),
        ir::Op::Shading(ShadingOp::Saturate) => Standard(GlslStd450Op::NClamp),
        ir::Op::Shading(ShadingOp::Fract) => Standard(GlslStd450Op::Fract),
        _ => unreachable!("no `{op}` comes from SPIR-V"),
    }
}

fn binary(op: BinaryOp, is_boolean: bool) -> Spelling {
    use BinaryOp::*;
    use Spelling::{Core, Standard};
    let by_type = |boolean, integer| Core(if is_boolean { boolean } else { integer });
    match op {
        Add => Core(Op::IAdd),
        Sub => Core(Op::ISub),
        Mul => Core(Op::IMul),
        SDiv => Core(Op::SDiv),
        UDiv => Core(Op::UDiv),
        SRem => Core(Op::SRem),
        URem => Core(Op::UMod),
        And => by_type(Op::LogicalAnd, Op::BitwiseAnd),
        Or => by_type(Op::LogicalOr, Op::BitwiseOr),
        Xor => by_type(Op::LogicalNotEqual, Op::BitwiseXor),
        Shl => Core(Op::ShiftLeftLogical),
        LShr => Core(Op::ShiftRightLogical),
        AShr => Core(Op::ShiftRightArithmetic),
        SMin => Standard(GlslStd450Op::SMin),
        SMax => Standard(GlslStd450Op::SMax),
        UMin => Standard(GlslStd450Op::UMin),
        UMax => Standard(GlslStd450Op::UMax),
        FAdd => Core(Op::FAdd),
        FSub => Core(Op::FSub),
        FMul => Core(Op::FMul),
        FDiv => Core(Op::FDiv),
        FLesser | FGreater => unreachable!("only an expansion of constants has these, and there they fold"),
    }
}
