//! The ways to write `flrp(a, b, t)` out, and the way back.

use super::algebra::{negated, number};
use super::simplified;
use crate::ir::BinaryOp::{FAdd, FMul, FSub};
use crate::ir::{BinaryOp, Compound, Emit, Flags, Op, ShadingOp, UnaryOp};
use crate::plan::{Editor, Plan, RecipeId, RecipeMap};

/// One way to compute an interpolation. Constants fold, which gives the forms for a constant `t`, for constant
/// ends, and for a `b` of plus or minus one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FlrpForm {
    /// The GPU's own instruction.
    Native,
    /// `b * t + a * (1 - t)`, whose second product is shared by flrps with one `a` and `t`.
    Strict,
    /// `b * t + (a - a * t)`: two multiply-adds, the inner one shared by flrps with one `a` and `t`.
    StrictFma,
    /// `a * (1 - t) + b * t`, whose second product is shared by flrps with one `b` and `t`.
    SingleFma,
    /// `t * (b - a) + a`, whose difference is shared by flrps with one `a` and `b`.
    Fast,
    /// `b * t + (1 - t)` for an `a` of one, and `b * t + (t - 1)` for minus one.
    UnitA,
}

impl FlrpForm {
    /// Every form.
    pub const ALL: [Self; 6] = [Self::Native, Self::Strict, Self::StrictFma, Self::SingleFma, Self::Fast, Self::UnitA];

    /// Whether it may stand for the flrp `id`, which may be reordered.
    pub fn suits(self, plan: &Plan, id: RecipeId) -> bool {
        let is_unit = |bits| f32::from_bits(bits as u32).abs() == 1.0;
        self != Self::UnitA || plan.constant(plan[id].operands[0]).is_some_and(is_unit)
    }

    /// Adds the form's operations. `fuses` says whether `x * y + z` is to be one operation.
    pub fn expand<E: Emit<Value = RecipeId>>(
        self,
        graph: &mut E,
        [a, b, t]: [RecipeId; 3],
        flags: Flags,
        fuses: impl Fn(&E, [RecipeId; 3]) -> bool,
    ) -> RecipeId {
        let binary = |graph: &mut E, op, x, y| simplified(graph, Op::Binary(op), &[x, y], flags);
        let multiply_add = |graph: &mut E, x, y, z| {
            if fuses(graph, [x, y, z]) {
                return simplified(graph, Op::Compound(Compound::MulAdd), &[x, y, z], flags);
            }
            let product = binary(graph, FMul, x, y);
            binary(graph, FAdd, product, z)
        };
        let one = graph.float(graph.type_of(t), 1.0);
        match self {
            Self::Native => graph.append(Op::Shading(ShadingOp::Flrp), graph.type_of(t), &[a, b, t], flags),
            Self::Strict => {
                let rest = binary(graph, FSub, one, t);
                let from = binary(graph, FMul, a, rest);
                multiply_add(graph, b, t, from)
            }
            Self::StrictFma => {
                let opposite = simplified(graph, Op::Unary(UnaryOp::FNeg), &[a], flags);
                let from = multiply_add(graph, opposite, t, a);
                multiply_add(graph, b, t, from)
            }
            Self::SingleFma => {
                let (rest, to) = (binary(graph, FSub, one, t), binary(graph, FMul, b, t));
                multiply_add(graph, a, rest, to)
            }
            Self::Fast => {
                let distance = binary(graph, FSub, b, a);
                multiply_add(graph, t, distance, a)
            }
            Self::UnitA => {
                let (x, y) = if a == one { (one, t) } else { (t, one) };
                let from = binary(graph, FSub, x, y);
                multiply_add(graph, b, t, from)
            }
        }
    }
}

/// The `a`, `b` and `t` of `id`, if it is an flrp.
pub fn as_flrp(plan: &Plan, id: RecipeId) -> Option<[RecipeId; 3]> {
    plan.operation(id).filter(|(op, _)| **op == Op::Shading(ShadingOp::Flrp))?.1.try_into().ok()
}

/// Turns `a + t * (b - a)` and `a * (1 - t) + b * t` into flrps, where every operation may be reordered and
/// nothing else uses the products. Expects the shapes that [`apply_algebra`](super::apply_algebra) leaves.
pub fn recognize_flrps(plan: &mut Plan) {
    let uses = plan.use_counts();
    plan.rewrite(plan.root, |editor, id| {
        let (ty, flags) = (editor.plan[id].ty, editor.plan[id].flags);
        let operands = Matcher { editor, uses: &uses }.interpolation(id);
        operands.map(|operands| editor.append(Op::Shading(ShadingOp::Flrp), ty, &operands, flags)).into()
    });
    plan.remove_dead();
}

struct Matcher<'a, 'plan> {
    editor: &'a Editor<'plan>,
    uses: &'a RecipeMap<u32>,
}

impl Matcher<'_, '_> {
    fn interpolation(&self, id: RecipeId) -> Option<[RecipeId; 3]> {
        self.operands(id, FAdd).find_map(|(first, second)| {
            let fast = |(t, distance)| Some([first, self.minuend(distance, first)?, t]);
            let strict = |(a, rest)| {
                let is_rest = |&(_, t): &_| self.minuend(rest, t).and_then(|x| number(self.editor, x)) == Some(1.0);
                self.factors(second).find(is_rest).map(|(b, t)| [a, b, t])
            };
            self.factors(second).find_map(fast).or_else(|| self.factors(first).find_map(strict))
        })
    }

    /// The `x` for which `difference` is `x - subtrahend`.
    fn minuend(&self, difference: RecipeId, subtrahend: RecipeId) -> Option<RecipeId> {
        let is_opposite = |y| {
            negated(self.editor, y) == Some(subtrahend)
                || number(self.editor, y).is_some_and(|y| number(self.editor, subtrahend) == Some(-y))
        };
        self.operands(difference, FAdd).find(|&(_, y)| is_opposite(y)).map(|(x, _)| x)
    }

    fn factors(&self, id: RecipeId) -> impl Iterator<Item = (RecipeId, RecipeId)> {
        self.operands(id, FMul).filter(move |_| self.uses.get(id) == Some(&1))
    }

    /// The operands of `id` in both orders, if it is an `op` that may be reordered.
    fn operands(&self, id: RecipeId, op: BinaryOp) -> impl Iterator<Item = (RecipeId, RecipeId)> {
        let is_loose = self.editor.plan[id].flags.contains(Flags::REASSOCIATE);
        self.editor.as_binary(id, op).filter(|_| is_loose).into_iter().flat_map(|(x, y)| [(x, y), (y, x)])
    }
}
