//! Merges the stores that one iteration may make to one address, into one store of a choice.
//!
//! The earlier store moves down to the later one, so no lane that makes it may run an access in between. An exit
//! does no harm, since the iteration that takes it stores nothing. If every lane makes one of them, the result needs no mask.

use itertools::Itertools;

use crate::ir::{Access, Emit, Op};
use crate::lanes::logic::Logic;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, Recipe, RecipeId, RecipeMap, Rewrite};

pub(crate) fn merge_stores(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let plan = &loop_plan.plan;
    let is_anchored = |id: &RecipeId| plan[*id].kind.is_anchored() && plan[*id].kind != Kind::Break;
    let anchored = plan[loop_plan.body].recipes.iter().copied().filter(is_anchored).collect_vec();
    let stores = anchored.iter().filter(|&&id| matches!(plan[id].op(), Some(Op::Store(_))));
    if stores.map(|&id| plan[id].operands[0]).all_unique() {
        return Ok(());
    }
    let (mut rest, mut waiting) = (&anchored[..], RecipeMap::<Recipe>::new());
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let Some(later) = rest.strip_prefix(&[id]) else { return Rewrite::Keep };
        rest = later;
        if let Some(earlier) = waiting.remove(id) {
            take_in(editor, id, &earlier);
        }
        // A store that has taken others in moves for their lanes too.
        let Some(partner) = partner(editor, id, later) else { return Rewrite::Keep };
        waiting.insert(partner, editor.plan[id].clone());
        Rewrite::Remove
    });
    loop_plan.remove_dead();
    Ok(())
}

/// Makes the store `id` do the work of an `earlier` one, in the lanes where it does not overwrite that.
fn take_in(editor: &mut Editor, id: RecipeId, earlier: &Recipe) {
    if let (Kind::Op(Op::Store(own)), Kind::Op(Op::Store(other))) = (&mut editor.plan[id].kind, &earlier.kind) {
        *own = Access {
            align: own.align.min(other.align),
            class: if own.class == other.class { own.class } else { 0 },
            ..*own
        };
    }
    let Some(mask) = editor.plan[id].mask else { return };
    editor.plan[id].operands[1] = editor.select(mask, editor.plan[id].operands[1], earlier.operands[1]);
    let (either, mut logic) = (earlier.mask.map(|taken| editor.either(taken, mask)), Logic::default());
    let is_certain = logic.table(editor, either).is_some_and(|table| logic.never_holds(!table));
    editor.plan[id].mask = either.filter(|_| !is_certain);
}

/// The store among the `later` accesses that `id` can join, if it is a store.
fn partner(body: &Editor, id: RecipeId, later: &[RecipeId]) -> Option<RecipeId> {
    let (plan, mut logic) = (&*body.plan, Logic::default());
    let stored = |id: RecipeId| {
        matches!(plan[id].op(), Some(Op::Store(_))).then(|| (plan[id].operands[0], plan.accessed_type(id)))
    };
    let place = stored(id).and_then(|own| later.iter().position(|&other| stored(other) == Some(own)))?;
    let own = logic.table(body, plan[id].mask)?;
    let is_passed = |&other: &RecipeId| {
        plan[other].op().is_some_and(|op| op.access().is_some())
            && logic.table(body, plan[other].mask).is_some_and(|table| logic.never_holds(table & own))
    };
    later[..place].iter().all(is_passed).then_some(later[place])
}
