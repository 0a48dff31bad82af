//! Tests the step of a strided load that is expected to be short: one element, none, or one backwards.
//!
//! The step is invariant, so the branches are foreseen. Any other step takes the strided load itself.

use crate::ir::{Emit, Flags, Op, Predicate, Type, UnaryOp};
use crate::lanes::Proven;
use crate::plan::{Editor, Kind, Recipe, RecipeId};

/// How often each step is expected, of the runs that have none before it.
const LIKELY_SHARE: f32 = 0.98;

pub(crate) fn test_short_steps(loop_plan: &mut Proven) {
    let is_short = |recipe: &Recipe| {
        let is_strided = matches!(recipe.kind, Kind::Op(Op::LoadStrided(_)) | Kind::Replicate(Op::LoadStrided(_)));
        is_strided
            && recipe.flags.contains(Flags::SHORT_STEP)
            && recipe.mask.or(recipe.length).is_none()
            && recipe.ty.fills_lanes()
            && !recipe.ty.lanes.scalable
    };
    if loop_plan.plan.recipes.values().any(is_short) {
        loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
            is_short(&editor.plan[id]).then(|| by_step(editor, &editor.plan[id].clone(), &[1, 0, -1])).into()
        });
        loop_plan.plan.remove_dead();
    }
}

/// `load`, with a way of its own for each of `steps`.
fn by_step(editor: &mut Editor, load: &Recipe, steps: &[i64]) -> RecipeId {
    let (Kind::Op(Op::LoadStrided(access)) | Kind::Replicate(Op::LoadStrided(access))) = load.kind else {
        unreachable!("it is strided")
    };
    let Some((&step, others)) = steps.split_first() else {
        return editor.add(Recipe { flags: Flags::empty(), ..load.clone() });
    };
    let (first, ty, bytes) =
        (load.operands[0], load.ty, i64::from(load.ty.element.bytes(editor.index_type().bits() as u8)));
    let stride = editor.unary(UnaryOp::Freeze, load.operands[1]);
    let is_taken = editor.compare_constant(Predicate::EQ, stride, (step * bytes) as u64);
    let regions = ["step.known", "step.other"].map(|name| editor.plan.add_region(name));
    (editor.plan[regions[0]].trips, editor.plan[regions[1]].trips) = (LIKELY_SHARE, 1.0 - LIKELY_SHARE);
    let mut known = editor.at(regions[0]);
    let back = known.index((step.min(0) * bytes * (i64::from(ty.lanes.min) - 1)) as u64);
    let lowest = known.offset(first, back);
    let loaded = known.emit(Op::Load(access), if step == 0 { ty.lane() } else { ty }, &[lowest]);
    let lanes = if step < 0 { known.emit(Op::Reverse, ty, &[loaded]) } else { known.broadcast(loaded, ty.lanes) };
    let other = by_step(&mut editor.at(regions[1]), load, others);
    editor.recipe(Kind::If(regions), Type::VOID, &[is_taken]);
    editor.recipe(Kind::Merge, ty, &[lanes, other])
}
