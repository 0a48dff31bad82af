//! Shortens the loop of a piece that only the first invocations have work in, such as `if index < stride { .. }`.
//!
//! The test stays in the loop, so the length only has to be enough.

use super::emitter::Emitter;
use super::piece::Work;
use super::{Id, Primitive, SUBGROUP_SIZE};
use crate::ir::{BinaryOp, Emit, Op, Outcomes, Value};
use crate::plan::{Kind, RecipeId};

impl Emitter<'_> {
    /// How many invocations to run of a workgroup that is one row, and what that is a multiple of.
    pub fn busy_prefix(&mut self, piece: &[Work]) -> Option<(Value, u32)> {
        let (bound, includes_bound) = self.bound_of(self.only_recipe(piece)?)?;
        let (all, bound) = (self.program.invocations(), self.held(bound));
        let within = self.binary_constant(BinaryOp::UMin, bound, (all - u32::from(includes_bound)).into());
        let count = self.binary_constant(BinaryOp::Add, within, includes_bound.into());
        let count = self.binary_constant(BinaryOp::UMax, count, 1);
        if let Some(fixed) = self.as_constant(count) {
            return Some((count, fixed as u32));
        }
        // Whole vectors leave nothing to a scalar loop.
        all.is_multiple_of(SUBGROUP_SIZE).then(|| {
            let past = self.binary_constant(BinaryOp::Add, count, (SUBGROUP_SIZE - 1).into());
            (self.binary_constant(BinaryOp::And, past, (!(SUBGROUP_SIZE - 1)).into()), SUBGROUP_SIZE)
        })
    }

    /// All that `piece` has to run, if that is one recipe with no merges.
    fn only_recipe(&self, piece: &[Work]) -> Option<RecipeId> {
        let (plan, mut only) = (&self.program.plan, None);
        for work in piece {
            let Work::Recipe(region, place) = *work else { return None };
            let (id, merges) = (plan[region].recipes[place], plan.merges(&plan[region].recipes[place + 1..]));
            if self.is_own(id) && (only.replace(id).is_some() || !merges.is_empty()) {
                return None;
            }
        }
        only
    }

    /// The uniform index past which the branch `id` does nothing, and whether it does something at that index.
    fn bound_of(&self, id: RecipeId) -> Option<(RecipeId, bool)> {
        let (program, plan) = (self.program, &self.program.plan);
        let Kind::If(arms) = plan[id].kind else { return None };
        let (&Op::Compare(test), &[x, y]) = plan.operation(plan[id].operands[0])? else { return None };
        let (test, index, bound) = if self.is_uniform(y) { (test, x, y) } else { (test.swapped(), y, x) };
        let is_index = match program.primitive(index)? {
            Primitive::Id(Id::Local(0)) => program.size[0] == program.invocations(),
            primitive => primitive == Primitive::Id(Id::Index),
        };
        let works = |outcome| !plan[arms[usize::from(!test.accepts(outcome))]].recipes.is_empty();
        (is_index && self.is_uniform(bound) && !works(Outcomes::GREATER)).then(|| (bound, works(Outcomes::EQUAL)))
    }
}
