//! Bets that a flag keeps its first value, where it decides whether the loads that it rests on run.
//!
//! `ok = ok && a[i] < x` becomes a search: the iteration that would change the flag leaves for the scalar loop.

use crate::ir::{Emit, Predicate, Sign, Type};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Kind, Plan, Ranges, RecipeId, RecipeMap};

pub(crate) fn bet_on_steady_flags(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let mut flags = loop_plan.open_phis();
    flags.retain(|&phi| is_flag(loop_plan, phi) && guards_its_own_load(loop_plan, phi));
    for &phi in &flags {
        let ((start, next), body) = (loop_plan.ends(phi), loop_plan.body);
        let latch = loop_plan.breaks().last().copied().filter(|_| loop_plan.known.leaves_by_latch);
        let place = loop_plan.plan[body].recipes.iter().position(|&id| Some(id) == latch);
        let rest = place.map(|place| loop_plan.plan[body].recipes.split_off(place)).unwrap_or_default();
        let mut editor = loop_plan.body();
        let changes = match editor.as_constant(start) {
            Some(1) if editor.type_of(next).is_boolean() => editor.not(next),
            _ => editor.compare(Predicate::NE, next, start),
        };
        editor.recipe(Kind::Break, Type::VOID, &[changes]);
        loop_plan.plan[body].recipes.extend(rest);
        let is_final = |id: RecipeId| {
            loop_plan.plan[id].kind == Kind::Final && [phi, next].contains(&loop_plan.plan[id].operands[0])
        };
        let finals = loop_plan.plan.recipes.keys().filter(|&id| is_final(id));
        let steady: RecipeMap<RecipeId> = finals.chain([phi]).map(|id| (id, start)).collect();
        loop_plan.plan.replace_uses(&steady);
    }
    if !flags.is_empty() {
        loop_plan.simplify();
        drop_true_masks(&mut loop_plan.plan);
    }
    Ok(())
}

fn is_flag(loop_plan: &Recognizing, phi: RecipeId) -> bool {
    let (plan, (start, next)) = (&loop_plan.plan, loop_plan.ends(phi));
    let is_bit = || plan[phi].ty.is_boolean() || Ranges::default().of(plan, next).fits(Sign::Unsigned, 1);
    plan[phi].ty.is_int() && matches!(plan.constant(start), Some(0 | 1)) && is_bit()
}

/// Whether the next value of `phi` rests on a load whose mask rests on `phi`. Lanes could not share that.
fn guards_its_own_load(loop_plan: &Recognizing, phi: RecipeId) -> bool {
    let plan = &loop_plan.plan;
    // For each user of the phi, whether such a load lies on the way.
    let mut users: RecipeMap<bool> = [(phi, false)].into_iter().collect();
    for &id in plan[loop_plan.body].recipes.iter().filter(|&&id| plan[id].op().is_some()) {
        let is_guarded = plan[id].kind.is_anchored() && plan[id].mask.is_some_and(|mask| users.contains_key(mask));
        let through = plan[id].inputs().filter_map(|input| users.get(input).copied()).reduce(|one, other| one | other);
        users.extend(through.map(|through| (id, through || is_guarded)));
    }
    users.get(loop_plan.ends(phi).1) == Some(&true)
}

pub(super) fn drop_true_masks(plan: &mut Plan) {
    for id in plan.walk(plan.root) {
        plan[id].mask = plan[id].mask.filter(|&mask| plan.constant(mask) != Some(1));
    }
}
