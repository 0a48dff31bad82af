//! Leaves the lanes of backward loads in memory order, where nothing in the loop cares about their order.
//!
//! Lane-wise work is then done on the vectors as they were loaded, and the reverse before a store goes too. That is
//! all or nothing: if one user needs the lanes in order, moving the reverses would only repeat them.

use smallvec::SmallVec;

use crate::ir::{Emit, Op};
use crate::plan::{Across, Editor, Kind, Plan, Recipe, RecipeId, RecipeMap, Rewrite};
use crate::vectorize::LoopPlan;

pub(crate) fn cancel_reverses(loop_plan: &mut LoopPlan) {
    if !can_cancel(loop_plan) {
        return;
    }
    // Each value that has one, with its lanes the other way round.
    let mut mirrors = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let recipe = editor.plan[id].clone();
        let takes_reversed = recipe.inputs().any(|input| mirrors.contains_key(input));
        match (role(editor.plan, id), takes_reversed) {
            (Role::Reverse, false) => _ = mirrors.insert(id, recipe.operands[0]),
            (Role::Reverse, true) => return Rewrite::Replace(mirrors[recipe.operands[0]]),
            (Role::LaneWise, true) => _ = mirrors.insert(id, editor.add(mirrored(recipe, &mirrors))),
            (Role::Fold, true) => editor.plan[id] = mirrored(recipe, &mirrors),
            (Role::LaneWise | Role::Fold | Role::Ordered, _) => {}
        }
        Rewrite::Keep
    });
    loop_plan.remove_dead();
}

/// How a recipe treats the order of lanes.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Reverse,
    LaneWise,
    /// It gives the same in any order.
    Fold,
    Ordered,
}

fn role(plan: &Plan, id: RecipeId) -> Role {
    let recipe = &plan[id];
    match &recipe.kind {
        _ if recipe.length.is_some() => Role::Ordered,
        Kind::Op(Op::Reverse) => Role::Reverse,
        Kind::Op(op) if op.is_lane_wise() && recipe.ty.is_vector() => Role::LaneWise,
        Kind::Across(Across::AnyOf) => Role::Fold,
        Kind::Accumulate(_) | Kind::Expression(_) if recipe.ty.is_vector() && recipe.kind.effects().is_empty() => {
            Role::Fold
        }
        _ => Role::Ordered,
    }
}

fn can_cancel(loop_plan: &mut LoopPlan) -> bool {
    let (body, mut reversed) = (loop_plan.body(), RecipeMap::new());
    for id in body.plan.walk(body.region) {
        let role = if body.plan[id].region == Some(body.region) { role(body.plan, id) } else { Role::Ordered };
        // The first operand of a reduction holds its sums, whose order is its own.
        let sums = usize::from(role == Role::Fold && body.plan[id].ty.is_vector());
        let inputs: SmallVec<[RecipeId; 4]> = body.plan[id].inputs().skip(sums).collect();
        let takes_reversed = inputs.iter().any(|&input| reversed.contains_key(input));
        let is_free = |&input: &RecipeId| reversed.contains_key(input) || is_uniform(&body, input);
        if takes_reversed && (role == Role::Ordered || !inputs.iter().all(is_free)) {
            return false;
        }
        if role == if takes_reversed { Role::LaneWise } else { Role::Reverse } {
            reversed.insert(id, ());
        }
    }
    let is_carried =
        |&id: &RecipeId| matches!(body.plan[id].kind, Kind::Phi(_)) && reversed.contains_key(body.plan[id].operands[1]);
    !reversed.is_empty() && !body.plan[body.region].recipes.iter().any(is_carried)
}

fn is_uniform(body: &Editor, value: RecipeId) -> bool {
    !body.type_of(value).is_vector() || matches!(body.definition(value), Some((Op::Const(_) | Op::Broadcast, _)))
}

fn mirrored(mut recipe: Recipe, mirrors: &RecipeMap<RecipeId>) -> Recipe {
    recipe.inputs_mut().for_each(|input| *input = mirrors.get(*input).copied().unwrap_or(*input));
    recipe
}
