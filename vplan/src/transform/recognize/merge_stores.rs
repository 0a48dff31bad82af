//! Merges the stores that different branches make to one address, into one store of a choice.
//!
//! The earlier store moves down to the later one, so no lane that makes it may run an access or take an exit in
//! between. If every lane makes one of them, the result needs no mask.

use itertools::Itertools;

use crate::ir::{Access, Effects, Emit, Op};
use crate::lanes::logic::Logic;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, RecipeId, RecipeMap, Rewrite};

pub(crate) fn merge_stores(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let body = loop_plan.body();
    let effects = |id: &RecipeId| {
        body.plan[*id].kind.effects().intersects(Effects::READS | Effects::WRITES | Effects::OBSERVABLE)
    };
    let anchored = body.plan[body.region].recipes.iter().copied().filter(effects).collect_vec();
    let later: RecipeMap<RecipeId> =
        (0..anchored.len()).filter_map(|place| Some((anchored[place], partner(&body, &anchored[place..])?))).collect();
    if later.is_empty() {
        return Ok(());
    }
    let mut waiting: RecipeMap<Vec<([RecipeId; 2], Access)>> = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        for ([taken, value], access) in waiting.remove(id).unwrap_or_default() {
            if let Kind::Op(Op::Store(own)) = &mut editor.plan[id].kind {
                *own = Access {
                    align: own.align.min(access.align),
                    class: if own.class == access.class { own.class } else { 0 },
                    ..*own
                };
            }
            let mask = editor.plan[id].mask.expect("its lanes are not those of another store");
            editor.plan[id].operands[1] = editor.select(taken, value, editor.plan[id].operands[1]);
            let either = editor.either(taken, mask);
            let mut logic = Logic::default();
            let is_certain = logic.table(editor, Some(either)).is_some_and(|table| logic.never_holds(!table));
            editor.plan[id].mask = Some(if is_certain { editor.constant(editor.type_of(either), 1) } else { either });
        }
        let (Some(&partner), Some(mask)) = (later.get(id), editor.plan[id].mask) else {
            editor.plan[id].mask = editor.plan[id].mask.filter(|&mask| editor.as_constant(mask) != Some(1));
            return Rewrite::Keep;
        };
        let access = editor.plan[id].op().and_then(Op::access).expect("it is a store");
        waiting
            .entry(partner)
            .expect("it is in the plan")
            .or_default()
            .push(([mask, editor.plan[id].operands[1]], access));
        Rewrite::Remove
    });
    loop_plan.remove_dead();
    Ok(())
}

/// The store among the rest of `anchored` that the first can join.
fn partner(body: &Editor, anchored: &[RecipeId]) -> Option<RecipeId> {
    let (store, mut logic) = (&body.plan[anchored[0]], Logic::default());
    let (Op::Store(_), Some(mask)) = (store.op()?, store.mask) else { return None };
    let own = logic.table(body, Some(mask))?;
    let passes = |&&id: &&RecipeId| {
        let is_access = body.plan[id].op().is_some_and(|op| op.access().is_some()) && body.plan[id].mask.is_some();
        is_access && logic.table(body, body.plan[id].mask).is_some_and(|table| logic.never_holds(table & own))
    };
    let is_alike = |&id: &RecipeId| {
        let other = &body.plan[id];
        matches!(other.op(), Some(Op::Store(_)))
            && other.operands[0] == store.operands[0]
            && body.plan.accessed_type(id) == body.plan.accessed_type(anchored[0])
    };
    anchored[1..].iter().take_while(passes).copied().find(is_alike)
}
