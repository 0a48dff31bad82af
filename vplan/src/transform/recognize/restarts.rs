//! Spells a counter that starts anew under a condition, such as a column in a text, from where it last did.
//!
//! `h = c ? k : h + step` is `base + i * step`, with a base that only changes where `c` holds. If the loop does not read
//! the counter, that base is a last match, which needs no scan.

use crate::ir::{BinaryOp, Emit, Op};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Kind, Plan, RecipeId, RecipeMap};

struct Restart {
    phi: RecipeId,
    condition: RecipeId,
    /// Whether it counts on where the condition holds, or else starts anew there.
    counts_if: bool,
    value: RecipeId,
    step: RecipeId,
}

pub(crate) fn spell_restarts(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let restarts: Vec<_> =
        loop_plan.open_phis().into_iter().filter_map(|phi| Restart::of(&loop_plan.plan, phi)).collect();
    for restart in restarts {
        if restart.is_unread(loop_plan) {
            restart.spell(loop_plan);
        }
    }
    Ok(())
}

impl Restart {
    fn of(plan: &Plan, phi: RecipeId) -> Option<Self> {
        let (Op::Select, &[condition, then, otherwise]) = plan.operation(plan[phi].operands[1])? else { return None };
        let counts_if = plan.is_invariant(otherwise);
        let (counted, value) = if counts_if { (then, otherwise) } else { (otherwise, then) };
        let (Op::Binary(BinaryOp::Add), &[old, step]) = plan.operation(counted)? else { return None };
        (old == phi && plan.is_invariant(step) && plan.is_invariant(value)).then_some(Self {
            phi,
            condition,
            counts_if,
            value,
            step,
        })
    }

    /// Whether only the counter's own cycle reads it, the scalar loop's start the phi, and the exit its next value.
    fn is_unread(&self, loop_plan: &Recognizing) -> bool {
        let (plan, next) = (&loop_plan.plan, loop_plan.ends(self.phi).1);
        let counted = plan[next].operands[if self.counts_if { 1 } else { 2 }];
        let cycle = [self.phi, counted, next];
        let reads = |id: RecipeId, values: &[RecipeId]| plan[id].inputs().any(|input| values.contains(&input));
        plan.walk(loop_plan.body).into_iter().all(|id| cycle.contains(&id) || !reads(id, &cycle))
            && !cycle.contains(&self.condition)
            && plan.walk(loop_plan.finish).into_iter().all(|id| !reads(id, &cycle[..2]))
    }

    fn spell(self, loop_plan: &mut Recognizing) {
        let ((start, next), index) = (loop_plan.ends(self.phi), loop_plan.index);
        let mut body = loop_plan.body();
        let ty = body.type_of(self.phi);
        let (base, zero, back) = (body.phi(Carry::Value, start), body.constant(ty, 0), body.negate(self.step));
        let first = body.binary(BinaryOp::Sub, self.value, self.step);
        let [before, after, anew] = [[zero, self.step], [self.step, self.step], [first, back]]
            .map(|[start, step]| body.recipe(Kind::Induction, ty, &[start, step, index]));
        let arms = if self.counts_if { [base, anew] } else { [anew, base] };
        let next_base = body.select(self.condition, arms[0], arms[1]);
        body.plan[base].operands[1] = next_base;
        let parts: RecipeMap<_> = [(self.phi, [base, before]), (next, [next_base, after])].into_iter().collect();
        for region in [loop_plan.resume, loop_plan.finish] {
            loop_plan.plan.rewrite(region, |editor, id| {
                let parts = (editor.plan[id].kind == Kind::Final).then(|| parts.get(editor.plan[id].operands[0]));
                let finals = parts.flatten().map(|parts| parts.map(|part| editor.final_value(part)));
                finals.map(|[base, steps]| editor.binary(BinaryOp::Add, base, steps)).into()
            });
        }
        loop_plan.remove_dead();
    }
}
