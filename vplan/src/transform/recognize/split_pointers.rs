//! Splits an access through a choice of two pointers into a masked access through each.
//!
//! Compilers merge the stores of two branches into one such store, which would have to scatter.

use crate::ir::{Emit, Op, Type};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Recipe, RecipeId, Rewrite};

/// How many offsets may lie between the choice and the access.
const DEPTH: u32 = 3;

pub(crate) fn split_pointer_choices(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let is_access = editor.plan[id].op().is_some_and(|op| op.access().is_some());
        let choice = is_access.then(|| choice(editor, editor.plan[id].operands[0], DEPTH)).flatten();
        let Some((condition, pointers)) = choice else { return Rewrite::Keep };
        let (access, inverse) = (editor.plan[id].clone(), editor.not(condition));
        let [then, otherwise] = [(condition, pointers[0]), (inverse, pointers[1])].map(|(taken, pointer)| {
            let mut own = Recipe { mask: Some(editor.restrict(access.mask, taken)), ..access.clone() };
            own.operands[0] = pointer;
            editor.add(own)
        });
        if access.ty == Type::VOID {
            Rewrite::Remove
        } else {
            Rewrite::Replace(editor.select(condition, then, otherwise))
        }
    });
    Ok(())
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
