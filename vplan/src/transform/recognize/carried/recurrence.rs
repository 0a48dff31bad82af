//! Recurrences: a phi whose next value does not depend on it.
//!
//! A lane's value is the next value of the lane before it. A recurrence of higher order is a chain of these.

use super::Replacements;
use crate::ir::Emit;
use crate::lanes::Recognizing;
use crate::plan::{Carry, Editor, Kind, RecipeId};

pub(super) fn splice(loop_plan: &mut Recognizing, phi: RecipeId, replacements: &mut Replacements) {
    let ((start, next), origin) = (loop_plan.ends(phi), loop_plan.plan[phi].origin);
    let mut body = Editor { origin, ..loop_plan.body() };
    let previous = body.phi(Carry::Recurrence, start);
    body.plan[previous].operands[1] = next;
    replacements.insert(phi, body.recipe(Kind::Splice, body.type_of(phi), &[previous, next]));
    loop_plan.set_result(phi, |middle| last_lane(middle, previous));
}

/// The last lane of `phi` when the loop has stopped.
pub(super) fn last_lane(middle: &mut Editor, phi: RecipeId) -> RecipeId {
    let last_vector = middle.final_value(phi);
    middle.recipe(Kind::LastLane, middle.type_of(phi), &[last_vector])
}
