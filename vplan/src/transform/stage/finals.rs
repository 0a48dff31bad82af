//! Spells out what each phi holds after the loop: its next value at the latch, and itself at an early exit.

use crate::lanes::Proven;
use crate::plan::{Kind, Rewrite};

pub(crate) fn resolve_finals(loop_plan: &mut Proven) {
    let (early_exits, root, middle) = (loop_plan.breaks().len() - 1, loop_plan.plan.root, loop_plan.middle);
    let place = loop_plan.plan[root].recipes.iter().position(|&id| loop_plan.plan[id].kind == Kind::Block(middle));
    let rest = loop_plan.plan[root].recipes.split_off(place.expect("the middle is in the root"));
    loop_plan.plan.rewrite(middle, |editor, id| {
        let (Kind::Final, &[phi]) = (&editor.plan[id].kind, &editor.plan[id].operands[..]) else {
            return Rewrite::Keep;
        };
        let (next, ty) = (editor.plan[phi].operands[1], editor.plan[phi].ty);
        let ways: Vec<_> = std::iter::repeat_n(phi, early_exits).chain([next]).collect();
        Rewrite::Replace(if early_exits == 0 { next } else { editor.at(root).recipe(Kind::Merge, ty, &ways) })
    });
    loop_plan.plan[root].recipes.extend(rest);
    loop_plan.plan.remove_dead();
}
