//! Lets the lanes of an outer loop go through an inner loop together.
//!
//! If all lanes enter, skip and leave it at once, it stays as it is, and its mask is a branch around it. Otherwise it
//! runs while any lane is active: a mask goes round it, guards whatever could trap, and freezes the values that leave.

use crate::ir::{Emit, Type, UnaryOp};
use crate::lanes::condition::disjuncts;
use crate::lanes::variation::Variation;
use crate::lanes::{Context, Outcome, Reason, Recognizing};
use crate::plan::{Carry, Kind, RecipeId};

pub(crate) fn mask_inner_loops(loop_plan: &mut Recognizing, context: &Context) -> Outcome {
    let mut holders = loop_plan.plan.walk(loop_plan.body);
    holders.retain(|&id| matches!(loop_plan.plan[id].kind, Kind::Loop(_)));
    for holder in holders {
        if let Some(&exit) = loop_plan.breaks().first() {
            return loop_plan
                .blocked(Reason::ControlFlow("has both an inner loop and an exit that depends on data"), exit);
        }
        let region = loop_plan.plan[holder].kind.regions()[0];
        let exit = *loop_plan.plan[region].recipes.last().expect("an inner loop ends in its break");
        let variation = Variation::of(&loop_plan.plan, loop_plan.body);
        let (leaves, entered) = (loop_plan.plan[exit].operands[0], loop_plan.plan[holder].mask);
        if entered.into_iter().chain([leaves]).any(|test| variation.varies(test)) {
            carry_mask(loop_plan, &variation, holder, exit);
            // Neighbouring invocations mostly go the same way, so it pays to skip a loop that none of them enters.
            loop_plan.plan[holder].mask = entered.filter(|_| context.is_shader);
        }
    }
    Ok(())
}

fn carry_mask(loop_plan: &mut Recognizing, variation: &Variation, holder: RecipeId, exit: RecipeId) {
    let (body, region) =
        (loop_plan.plan[holder].region.expect("a loop stands in a region"), loop_plan.plan[holder].kind.regions()[0]);
    let place = loop_plan.plan[body].recipes.iter().position(|&id| id == holder).expect("it was found there");
    let rest = loop_plan.plan[body].recipes.split_off(place);
    let mut editor = loop_plan.plan.edit(body);
    let entered = editor.plan[holder].mask.take().unwrap_or_else(|| editor.constant(Type::BOOL, 1));
    let entered = editor.recipe(Kind::Active, Type::BOOL, &[entered]);
    let active = editor.at(region).phi(Carry::Value, entered);
    editor.plan[region].recipes.pop();
    editor.plan.rewrite(region, |editor, id| {
        // A loop within this one passes its mask on to what it holds, in its own turn.
        let is_loop = matches!(editor.plan[id].kind, Kind::Loop(_));
        if editor.region == region && (is_loop || editor.plan.needs_mask(&editor.plan[id])) {
            editor.plan[id].mask = Some(editor.plan[id].mask.map_or(active, |mask| editor.both(active, mask)));
        }
        crate::plan::Rewrite::Keep
    });

    let mut editor = loop_plan.plan.edit(region);
    let merges: Vec<_> = rest[1..].iter().copied().take_while(|&id| editor.plan[id].kind == Kind::Merge).collect();
    for merge in merges {
        let nothing = editor.constant(editor.type_of(merge), 0);
        let kept = editor.phi(Carry::Value, nothing);
        let latest = editor.select(active, editor.plan[merge].operands[0], kept);
        (editor.plan[kept].operands[1], editor.plan[merge].operands[0]) = (latest, latest);
    }
    // A test that all lanes share ends the loop for them all, and need not go through the mask.
    let (mut still_active, mut goes_on) = (active, editor.constant(Type::BOOL, 1));
    for (test, inverted) in disjuncts(&editor, editor.plan[exit].operands[0]) {
        let stays = if inverted { test } else { editor.not(test) };
        if variation.varies(test) {
            still_active = editor.both(still_active, stays);
        } else {
            let stays = editor.unary(UnaryOp::Freeze, stays);
            goes_on = editor.both(goes_on, stays);
        }
    }
    editor.plan[active].operands[1] = still_active;
    let stays = editor.both(goes_on, still_active);
    editor.plan[exit].operands[0] = editor.not(stays);
    editor.plan[region].recipes.push(exit);
    editor.plan[body].recipes.extend(rest);
}
