//! Starts at zero an integer that an inner loop only adds to, and adds its first value after that loop.
//!
//! A total that runs through the inner loop then becomes an ordinary sum of the outer one. Sums wrap, so this is exact
//! once their promises are dropped. Where all lanes would leave together the total is left alone: such a nest is mostly
//! a window, which is too short to take the lanes from the loops around it.

use crate::ir::{BinaryOp, Emit, Flags, Op};
use crate::lanes::variation::Variation;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};

pub(crate) fn start_inner_sums_at_zero(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let (plan, body) = (&loop_plan.plan, loop_plan.body);
    let mut holders = plan[body].recipes.clone();
    holders.retain(|&id| matches!(plan[id].kind, Kind::Loop(_)));
    if holders.is_empty() {
        return Ok(());
    }
    let variation = Variation::of(plan, body);
    let exit = |holder: RecipeId| *plan[plan[holder].kind.regions()[0]].recipes.last().expect("it ends in its break");
    holders.retain(|&holder| variation.varies(plan[exit(holder)].operands[0]));
    for holder in holders {
        let region = loop_plan.plan[holder].kind.regions()[0];
        for phi in loop_plan.plan.phis(region).to_vec() {
            let plan = &mut loop_plan.plan;
            if plan[phi].ty.is_int()
                && !plan.is_invariant(plan[phi].operands[0])
                && let Some(sums) = partial_sums(plan, region, phi)
            {
                rebase(plan, body, holder, phi, &sums);
            }
        }
    }
    Ok(())
}

/// The recipes that are `phi` plus something, if its next value is one and nothing else in the loop uses any.
fn partial_sums(plan: &Plan, region: RegionId, phi: RecipeId) -> Option<RecipeMap<()>> {
    let (mut sums, recipes) = (RecipeMap::from_iter([(phi, ())]), plan.walk(region));
    for &id in &recipes {
        let is_sum = |operand: RecipeId| sums.contains_key(operand);
        let continues = match plan.operation(id) {
            Some((Op::Binary(BinaryOp::Add), &[x, y])) => is_sum(x) != is_sum(y),
            Some((Op::Binary(BinaryOp::Sub), &[x, y])) => is_sum(x) && !is_sum(y),
            Some((Op::Select, &[condition, x, y])) => !is_sum(condition) && is_sum(x) && is_sum(y),
            _ => false,
        };
        sums.extend(continues.then_some((id, ())));
    }
    let looks = |&id: &RecipeId| !sums.contains_key(id) && plan[id].inputs().any(|input| sums.contains_key(input));
    (sums.contains_key(plan[phi].operands[1]) && !recipes.iter().any(looks)).then_some(sums)
}

fn rebase(plan: &mut Plan, body: RegionId, holder: RecipeId, phi: RecipeId, sums: &RecipeMap<()>) {
    let after = 1 + plan[body].recipes.iter().position(|&id| id == holder).expect("it was found there");
    let merges = plan.merges(&plan[body].recipes[after..]).to_vec();
    let rest = plan[body].recipes.split_off(after + merges.len());
    let (start, mut editor, mut totals) = (plan[phi].operands[0], plan.edit(body), RecipeMap::new());
    editor.plan[phi].operands[0] = editor.constant(editor.type_of(phi), 0);
    sums.keys().for_each(|id| editor.plan[id].flags = Flags::empty());
    for merge in merges {
        if sums.contains_key(editor.plan[merge].operands[0]) {
            totals.insert(merge, editor.binary(BinaryOp::Add, start, merge));
        }
    }
    plan[body].recipes.extend(rest);
    for id in plan.walk(plan.root) {
        if totals.values().all(|&total| total != id) {
            plan[id].inputs_mut().for_each(|input| *input = totals.get(*input).copied().unwrap_or(*input));
        }
    }
}
