//! Operations on the components of values.

use naga::ScalarKind;
use smallvec::SmallVec;
use vplan_core::ir::{BinaryOp, Emit, Flags, Op, Sign, Type, UnaryOp};
use vplan_core::plan::{Editor, RecipeId};

use super::Leaves;

/// Adds scalar operations, with a module's permissions on those of floats.
pub struct Scalars<'a> {
    pub editor: Editor<'a>,
    pub(super) flags: Flags,
}

pub fn sign_of(kind: ScalarKind) -> Sign {
    if kind == ScalarKind::Sint { Sign::Signed } else { Sign::Unsigned }
}

impl Scalars<'_> {
    /// An operation whose result has the type of its first operand.
    pub fn apply(&mut self, op: Op, operands: &[RecipeId]) -> RecipeId {
        let ty = self.editor.type_of(operands[0]);
        self.editor.emit_with(op, ty, operands, if ty.is_float() { self.flags } else { Flags::empty() })
    }

    pub fn unary(&mut self, op: UnaryOp, x: RecipeId) -> RecipeId {
        self.apply(Op::Unary(op), &[x])
    }

    pub fn binary(&mut self, op: BinaryOp, x: RecipeId, y: RecipeId) -> RecipeId {
        self.apply(Op::Binary(op), &[x, y])
    }

    pub fn number(&mut self, value: f64) -> RecipeId {
        self.editor.float(Type::F32, value)
    }

    pub fn scaled(&mut self, x: RecipeId, factor: f64) -> RecipeId {
        let factor = self.number(factor);
        self.binary(BinaryOp::FMul, x, factor)
    }

    /// `condition ? then : otherwise` of two numbers.
    pub fn pick(&mut self, condition: RecipeId, then: f64, otherwise: f64) -> RecipeId {
        let (then, otherwise) = (self.number(then), self.number(otherwise));
        self.editor.select(condition, then, otherwise)
    }

    /// Applies `each` to the components at one place, for every place. A scalar stands at all of them.
    pub fn by_component(
        &mut self,
        operands: &[Leaves],
        mut each: impl FnMut(&mut Self, &[RecipeId]) -> RecipeId,
    ) -> Leaves {
        let at = |place: usize| -> SmallVec<[RecipeId; 3]> {
            operands.iter().map(|leaves| leaves[place % leaves.len()]).collect()
        };
        (0..operands.iter().map(Leaves::len).max().unwrap_or(0)).map(|place| each(self, &at(place))).collect()
    }

    /// Rounds `x` to a whole number. If it is a quotient, that stays a division: times a reciprocal, 41 / 41 is
    /// less than one, and the remainder that is made of it is 41.
    pub fn whole(&mut self, rounding: UnaryOp, x: RecipeId) -> RecipeId {
        if self.editor.as_binary(x, BinaryOp::FDiv).is_some() {
            self.editor.plan[x].flags = Flags::empty();
        }
        self.unary(rounding, x)
    }

    /// A shift by the low five bits of `amount`, as GPUs do it.
    pub fn shift(&mut self, op: BinaryOp, x: RecipeId, amount: RecipeId) -> RecipeId {
        let amount = self.editor.binary_constant(BinaryOp::And, amount, 31);
        self.binary(op, x, amount)
    }
}
