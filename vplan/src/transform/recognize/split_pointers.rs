//! Splits an access through a choice of pointers into a masked access through each.
//!
//! Compilers merge the stores of two branches into one such store, which would have to scatter.

use crate::ir::{Emit, Op, Type};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Recipe, RecipeId, Rewrite};

/// How many offsets may lie between the choice and the access.
const DEPTH: u32 = 3;

/// With more choices than this, a gather costs less.
const MOST_CHOICES: u32 = 7;

pub(crate) fn split_pointer_choices(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let is_access = editor.plan[id].op().is_some_and(|op| op.access().is_some());
        let ty = editor.plan[id].ty;
        match is_access.then(|| split(editor, &editor.plan[id].clone(), &mut { MOST_CHOICES })).flatten() {
            None => Rewrite::Keep,
            Some(_) if ty == Type::VOID => Rewrite::Remove,
            Some(loaded) => Rewrite::Replace(loaded),
        }
    });
    Ok(())
}

/// Adds the accesses that stand for `access`, if its pointer is a choice and some are `left`. Gives what they load.
fn split(editor: &mut Editor, access: &Recipe, left: &mut u32) -> Option<RecipeId> {
    let (condition, pointers) = (*left > 0).then(|| choice(editor, access.operands[0], DEPTH))??;
    let inverse = editor.not(condition);
    *left -= 1;
    let [then, otherwise] = [(condition, pointers[0]), (inverse, pointers[1])].map(|(taken, pointer)| {
        let mut own = Recipe { mask: Some(editor.restrict(access.mask, taken)), ..access.clone() };
        own.operands[0] = pointer;
        split(editor, &own, left).unwrap_or_else(|| editor.add(own))
    });
    Some(if access.ty == Type::VOID { then } else { editor.select(condition, then, otherwise) })
}

/// The condition that chooses `pointer`, and what it is either way.
fn choice(editor: &mut Editor, pointer: RecipeId, depth: u32) -> Option<(RecipeId, [RecipeId; 2])> {
    match editor.definition(pointer).filter(|_| !editor.plan.is_invariant(pointer))? {
        (Op::Select, &[condition, then, otherwise]) => Some((condition, [then, otherwise])),
        (Op::PtrAdd, &[base, bytes]) if depth > 0 => {
            let (condition, bases) = choice(editor, base, depth - 1)?;
            Some((condition, bases.map(|base| editor.offset(base, bytes))))
        }
        _ => None,
    }
}
