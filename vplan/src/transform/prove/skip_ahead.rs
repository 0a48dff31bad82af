//! Lets a search go straight to the iteration that leaves.
//!
//! An exit normally abandons its whole vector iteration, and later stages and the scalar loop do that again. Where
//! the iterations before the first leaving lane change nothing but inductions and recurrences, they need no replay:
//! the scalar loop starts at that lane, and takes the exit with all its live-outs.

use crate::ir::{BinaryOp, Emit, Type};
use crate::lanes::{Context, Ordered, Outcome};
use crate::plan::{Across, Carry, Destination, Kind, Plan, RecipeId, Rewrite};

pub(crate) fn skip_to_exit(loop_plan: &mut Ordered, _: &Context) -> Outcome {
    let &[exit] = &loop_plan.breaks()[..] else { return Ok(()) };
    let (plan, index) = (&loop_plan.plan, loop_plan.index);
    let handover = loop_plan.handover();
    let before_exit: Vec<RecipeId> =
        plan[loop_plan.body].recipes.iter().copied().take_while(|&id| id != exit).collect();
    let results = &plan[handover].operands[1..];
    let spliced: Option<Vec<RecipeId>> =
        results[..loop_plan.known.resumed_slots].iter().map(|&result| splice_of(plan, result, &before_exit)).collect();
    let live_outs: Vec<Type> = results[loop_plan.known.resumed_slots..].iter().map(|&result| plan[result].ty).collect();
    let Some(spliced) = spliced.filter(|_| loop_plan.known.sites.iter().all(|site| !site.writes)) else {
        return Ok(());
    };
    let test = plan[exit].operands[0];
    if !crate::lanes::variation::Variation::of(plan, loop_plan.body).varies(test) {
        return Ok(());
    }
    let regions = ["early.exit", "no.exit"].map(|name| loop_plan.plan.add_region(name));
    let mut leaving = loop_plan.plan.edit(regions[0]);
    let lane = leaving.recipe(Kind::Across(Across::FirstActiveLane), leaving.index_type(), &[test]);
    let mut state = vec![leaving.binary(BinaryOp::Add, index, lane)];
    for value in spliced {
        state.push(leaving.recipe(Kind::Across(Across::ExtractLane), leaving.type_of(value), &[lane, value]));
    }
    state.extend(live_outs.into_iter().map(|ty| leaving.constant(ty, 0)));
    leaving.recipe(Kind::Yield(Destination::LastStage), Type::VOID, &state);
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        if id != exit {
            return Rewrite::Keep;
        }
        editor.recipe(Kind::If(regions), Type::VOID, &[test]);
        Rewrite::Remove
    });
    Ok(())
}

/// Each lane's value of the recurrence whose `result` this is, if that is among the `available` recipes.
fn splice_of(plan: &Plan, result: RecipeId, available: &[RecipeId]) -> Option<RecipeId> {
    let phi = (plan[result].kind == Kind::LastLane).then(|| plan[plan[result].operands[0]].operands[0])?;
    let is_splice = |&id: &RecipeId| plan[id].kind == Kind::Splice && plan[id].operands[0] == phi;
    available.iter().copied().find(is_splice).filter(|_| plan[phi].kind == Kind::Phi(Carry::Recurrence))
}
