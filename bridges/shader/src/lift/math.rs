//! The built-in functions, in terms of what GPUs have.

use std::f64::consts;

use naga::{MathFunction, ScalarKind};
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::{Compound, Emit, Op, Predicate, ShadingOp, Sign, UnaryOp};
use vplan_core::plan::RecipeId;
use vplan_core::shading::Transcendental;

use super::{Front, Leaves, Lifter, Scalars, same_name, sign_of};
use crate::Result;

impl<F: Front> Lifter<F> {
    /// The value of `function` on operands with components of this kind, unless it has to stay a call.
    pub fn math(&mut self, function: MathFunction, kind: ScalarKind, operands: &[Leaves]) -> Result<Option<Leaves>> {
        use MathFunction as Source;
        let (x, y) = (&operands[0], &operands[operands.len().min(2) - 1]);
        if let Some(op) = single_operation(function, kind) {
            return Ok(Some(self.scalars().by_component(operands, |scalars, x| scalars.apply(op.clone(), x))));
        }
        if let Some(compose) = composition(function) {
            return Ok(Some(self.scalars().by_component(operands, |scalars, x| compose(scalars, kind, x))));
        }
        let mut scalars = self.scalars();
        Ok(Some(match function {
            Source::Dot => [scalars.dot(x, y)][..].into(),
            Source::Length => [scalars.length(x)][..].into(),
            Source::Distance => {
                let difference = scalars.combined(FSub, x, y);
                [scalars.length(&difference)][..].into()
            }
            Source::Determinant => [scalars.determinant(x)][..].into(),
            Source::Outer => scalars.matrix_product(x, x.len(), y),
            Source::Cross => scalars.cross(x, y),
            Source::FaceForward => scalars.face_forward(x, y, &operands[2]),
            Source::Reflect => scalars.reflect(x, y),
            Source::Refract => scalars.refract(x, y, operands[2][0]),
            Source::Inverse => scalars.inverse(x),
            Source::Normalize => {
                let square = scalars.dot(x, x);
                let scale = self.transcendental(Transcendental::InverseSqrt, &[[square][..].into()])?;
                self.scalars().combined(FMul, x, &scale)
            }
            Source::Exp => {
                let power = scalars.by_component(operands, |scalars, x| scalars.scaled(x[0], consts::LOG2_E));
                self.transcendental(Transcendental::Exp2, &[power])?
            }
            Source::Log => {
                let power = self.transcendental(Transcendental::Log2, operands)?;
                self.scalars().by_component(&[power], |scalars, x| scalars.scaled(x[0], consts::LN_2))
            }
            Source::Tan => {
                let (sine, cosine) = (
                    self.transcendental(Transcendental::Sin, operands)?,
                    self.transcendental(Transcendental::Cos, operands)?,
                );
                self.scalars().combined(FDiv, &sine, &cosine)
            }
            _ => return approximated(function).map(|function| self.transcendental(function, operands)).transpose(),
        }))
    }

    /// A call for each component.
    fn transcendental(&mut self, function: Transcendental, operands: &[Leaves]) -> Result<Leaves> {
        let at = |place: usize| operands.iter().map(|leaves| leaves[place]).collect::<Leaves>();
        (0..operands[0].len()).map(|place| F::approximate(self, function, &at(place))).collect()
    }
}

fn approximated(function: MathFunction) -> Option<Transcendental> {
    same_name!(function, MathFunction => Transcendental)
}

/// The operation that does `function` for one component, if there is one.
fn single_operation(function: MathFunction, kind: ScalarKind) -> Option<Op> {
    use MathFunction as Source;
    Some(match function {
        Source::Min => lesser(kind),
        Source::Max => greater(kind),
        Source::Abs if kind == ScalarKind::Float => Op::Unary(UnaryOp::FAbs),
        Source::Abs if kind == ScalarKind::Sint => Op::Compound(Compound::Abs),
        Source::Saturate => Op::Shading(ShadingOp::Saturate),
        Source::Fract => Op::Shading(ShadingOp::Fract),
        Source::Mix => Op::Shading(ShadingOp::Flrp),
        Source::Fma => Op::Compound(Compound::MulAdd),
        Source::Ceil => Op::Unary(UnaryOp::Ceil),
        Source::Round => Op::Unary(UnaryOp::RoundToEven),
        Source::Sqrt => Op::Unary(UnaryOp::Sqrt),
        Source::CountOneBits => Op::Unary(UnaryOp::CountOnes),
        Source::CountLeadingZeros => Op::Unary(UnaryOp::LeadingZeros),
        Source::CountTrailingZeros => Op::Unary(UnaryOp::TrailingZeros),
        Source::ReverseBits => Op::Compound(Compound::BitReverse),
        _ => return None,
    })
}

fn lesser(kind: ScalarKind) -> Op {
    if kind == ScalarKind::Float { Op::Compound(Compound::MinNum) } else { Op::Binary(sign_of(kind).pick(SMin, UMin)) }
}

fn greater(kind: ScalarKind) -> Op {
    if kind == ScalarKind::Float { Op::Compound(Compound::MaxNum) } else { Op::Binary(sign_of(kind).pick(SMax, UMax)) }
}

type Composition = fn(&mut Scalars, ScalarKind, &[RecipeId]) -> RecipeId;

/// The operations that do `function` for one component, if a few do.
fn composition(function: MathFunction) -> Option<Composition> {
    Some(match function {
        // Only that of unsigned integers is left.
        MathFunction::Abs => |_, _, x| x[0],
        MathFunction::Clamp => clamp,
        MathFunction::Floor => |scalars, _, x| scalars.whole(UnaryOp::Floor, x[0]),
        MathFunction::Trunc => |scalars, _, x| scalars.whole(UnaryOp::RoundToZero, x[0]),
        MathFunction::Radians => |scalars, _, x| scalars.scaled(x[0], 1f64.to_radians()),
        MathFunction::Degrees => |scalars, _, x| scalars.scaled(x[0], 1f64.to_degrees()),
        MathFunction::Sign => sign,
        MathFunction::Step => |scalars, _, x| {
            let is_past = scalars.editor.compare(Predicate::OGE, x[1], x[0]);
            scalars.pick(is_past, 1.0, 0.0)
        },
        MathFunction::SmoothStep => smooth_step,
        MathFunction::FirstTrailingBit => |scalars, _, x| {
            let (count, none) = (scalars.unary(UnaryOp::TrailingZeros, x[0]), scalars.editor.index(u64::MAX));
            let is_zero = scalars.editor.compare_constant(Predicate::EQ, x[0], 0);
            scalars.editor.select(is_zero, none, count)
        },
        MathFunction::FirstLeadingBit => first_leading_bit,
        _ => return None,
    })
}

fn clamp(scalars: &mut Scalars, kind: ScalarKind, x: &[RecipeId]) -> RecipeId {
    let raised = scalars.apply(greater(kind), &x[..2]);
    scalars.apply(lesser(kind), &[raised, x[2]])
}

fn sign(scalars: &mut Scalars, kind: ScalarKind, x: &[RecipeId]) -> RecipeId {
    if kind != ScalarKind::Float {
        let bounds = [u64::MAX, 1].map(|bound| scalars.editor.index(bound));
        return clamp(scalars, kind, &[x[0], bounds[0], bounds[1]]);
    }
    let zero = scalars.number(0.0);
    let [is_positive, is_negative] =
        [Predicate::OGT, Predicate::OLT].map(|order| scalars.editor.compare(order, x[0], zero));
    let (rest, one) = (scalars.pick(is_negative, -1.0, 0.0), scalars.number(1.0));
    scalars.editor.select(is_positive, one, rest)
}

fn smooth_step(scalars: &mut Scalars, _: ScalarKind, x: &[RecipeId]) -> RecipeId {
    let (gone, span) = (scalars.binary(FSub, x[2], x[0]), scalars.binary(FSub, x[1], x[0]));
    let ratio = scalars.binary(FDiv, gone, span);
    let t = scalars.apply(Op::Shading(ShadingOp::Saturate), &[ratio]);
    let (twice, three) = (scalars.scaled(t, 2.0), scalars.number(3.0));
    let rest = scalars.binary(FSub, three, twice);
    let inner = scalars.binary(FMul, t, rest);
    scalars.binary(FMul, t, inner)
}

/// Of a negative number, that is the first bit that is clear.
fn first_leading_bit(scalars: &mut Scalars, kind: ScalarKind, x: &[RecipeId]) -> RecipeId {
    let editor = &mut scalars.editor;
    let signs = if sign_of(kind) == Sign::Signed { editor.binary_constant(AShr, x[0], 31) } else { editor.index(0) };
    let magnitude = editor.binary(Xor, x[0], signs);
    let (top, zeros) = (editor.index(31), editor.unary(UnaryOp::LeadingZeros, magnitude));
    editor.binary(Sub, top, zeros)
}
