//! Gives the loop its state: the scalars that one stage hands to the next, and the last to the scalar code.
//!
//! Slot 0 counts iterations, and every phi that is no induction has a slot. A live-out is worked out from those
//! after the loop if it can be, and otherwise gets a phi and a slot of its own.

use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Emit, Type};
use crate::lanes::evolution::Evolution;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Destination, Editor, Kind, Recipe, RecipeId, RegionId};

/// How many operations deep a live-out is worked out again after the loop.
const DEPTH: u32 = 3;

pub(crate) fn assign_state(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let mut slots = Slots { phis: loop_plan.open_phis(), body: loop_plan.body, evolution: loop_plan.evolution() };
    loop_plan.known.resumed_slots = slots.phis.len();
    for (region, is_exit) in [(loop_plan.resume, false), (loop_plan.finish, true)] {
        loop_plan.plan.rewrite(region, |editor, id| {
            let value = (editor.plan[id].kind == Kind::Final).then(|| editor.plan[id].operands[0]);
            value.map(|value| if is_exit { slots.live_out(editor, value) } else { slots.resumed(editor, value) }).into()
        });
    }
    for (place, &phi) in slots.phis.iter().enumerate() {
        let initial = loop_plan.ends(phi).0;
        loop_plan.plan.frame.initial.push(initial);
        loop_plan.plan[phi].operands[0] = slot(&mut loop_plan.plan.edit(loop_plan.preheader), place, phi);
    }
    let mut middle = loop_plan.plan.edit(loop_plan.middle);
    let results: Vec<_> = [loop_plan.index].iter().chain(&slots.phis).map(|&phi| middle.final_value(phi)).collect();
    middle.recipe(Kind::Yield(Destination::NextStage), Type::VOID, &results);
    loop_plan.remove_dead();
    Ok(())
}

fn slot(editor: &mut Editor, place: usize, phi: RecipeId) -> RecipeId {
    editor.recipe(Kind::State(place as u16 + 1), editor.type_of(phi), &[])
}

struct Slots {
    phis: Vec<RecipeId>,
    body: RegionId,
    evolution: Evolution,
}

impl Slots {
    /// What a phi or induction is when the scalar loop takes over.
    fn resumed(&mut self, editor: &mut Editor, value: RecipeId) -> RecipeId {
        if let Some(place) = self.phis.iter().position(|&phi| phi == value) {
            return slot(editor, place, value);
        }
        let done = editor.recipe(Kind::State(0), editor.index_type(), &[]);
        editor.step_to(editor.plan[value].operands[0], editor.plan[value].operands[1], done)
    }

    /// What `value` was in the last iteration.
    fn live_out(&mut self, editor: &mut Editor, value: RecipeId) -> RecipeId {
        self.recompute(editor, value, DEPTH).unwrap_or_else(|| {
            let nothing = editor.constant(editor.type_of(value), 0);
            let phi = editor.at(self.body).phi(Carry::Value, nothing);
            editor.plan[phi].operands[1] = value;
            self.phis.push(phi);
            slot(editor, self.phis.len() - 1, phi)
        })
    }

    fn recompute(&mut self, editor: &mut Editor, value: RecipeId, depth: u32) -> Option<RecipeId> {
        let recipe = editor.plan[value].clone();
        if editor.plan.is_invariant(value) {
            return Some(value);
        }
        if let Some(place) = self.phis.iter().position(|&phi| editor.plan[phi].operands[1] == value) {
            return Some(slot(editor, place, value));
        }
        if let Some((start, step)) =
            self.evolution.start_and_step(&mut Editor { hoists: true, ..editor.at(self.body) }, value)
        {
            let done = editor.recipe(Kind::State(0), editor.index_type(), &[]);
            let last = editor.binary_constant(BinaryOp::Add, done, u64::MAX);
            return Some(editor.step_to(start, step, last));
        }
        editor.plan.operation(value).filter(|(op, _)| op.effects().is_empty() && depth > 0)?;
        let operands = recipe.operands.iter().map(|&operand| self.recompute(editor, operand, depth - 1));
        let operands = operands.collect::<Option<_>>()?;
        Some(editor.add_simplified(Recipe { operands, ..recipe }))
    }
}
