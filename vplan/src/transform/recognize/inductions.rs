//! Turns each phi that advances by an invariant step into an induction, a function of the iteration.
//!
//! A float phi qualifies only if it may be reordered.

use crate::ir::{BinaryOp, Emit, Flags, Op, UnaryOp};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Editor, Kind, Recipe, RecipeId};

/// How many operations may lie between a phi and its next value.
const DEPTH: u32 = 8;

pub(crate) fn find_inductions(loop_plan: &mut Recognizing, context: &Context) -> Outcome {
    let (body, index) = (loop_plan.body, loop_plan.index);
    let mut inductions = Vec::new();
    for phi in loop_plan.open_phis() {
        let (start, next) = loop_plan.ends(phi);
        if let Some((step, flags)) = step(&mut loop_plan.body(), context, phi, next, DEPTH) {
            let Recipe { ty, origin, region, .. } = loop_plan.plan[phi];
            let induction = Recipe::new(Kind::Induction, ty, &[start, step, index]);
            inductions.push((phi, Recipe { flags, origin, region, ..induction }));
        }
    }
    inductions.into_iter().for_each(|(phi, induction)| loop_plan.plan[phi] = induction);
    let mut order = std::mem::take(&mut loop_plan.plan[body].recipes);
    order.sort_by_key(|&id| !matches!(loop_plan.plan[id].kind, Kind::Phi(Carry::Value | Carry::Index)));
    loop_plan.plan[body].recipes = order;
    Ok(())
}

/// What `value` adds to `phi`, if that is invariant, and the promises of a single addition.
fn step(
    editor: &mut Editor,
    context: &Context,
    phi: RecipeId,
    value: RecipeId,
    depth: u32,
) -> Option<(RecipeId, Flags)> {
    let recipe = editor.plan[value].clone();
    if value == phi {
        let ty = if recipe.ty.is_pointer() { editor.index_type() } else { recipe.ty };
        return (!ty.is_float()).then(|| (editor.constant(ty, 0), Flags::empty()));
    }
    let op = editor.plan.operation(value).filter(|_| depth > 0)?.0.clone();
    if let (Op::Select, &[_, then, otherwise]) = (&op, &recipe.operands[..]) {
        let (one, other) =
            (step(editor, context, phi, then, depth - 1)?, step(editor, context, phi, otherwise, depth - 1)?);
        return (one.0 == other.0).then_some((one.0, one.1 & other.1));
    }
    let &[mut carried, mut amount] = &recipe.operands[..] else { return None };
    if editor.plan.is_invariant(carried) && matches!(op, Op::Binary(op) if op.commutes()) {
        (carried, amount) = (amount, carried);
    }
    if !editor.plan.is_invariant(amount) {
        return None;
    }
    let reorders = context.may_reorder(recipe.flags) && carried == phi;
    let (amount, flags) = match op {
        Op::Binary(BinaryOp::Add) | Op::PtrAdd => (amount, recipe.flags),
        Op::Binary(BinaryOp::Or) if recipe.flags.contains(Flags::DISJOINT) => (amount, Flags::empty()),
        Op::Binary(BinaryOp::Sub) => (editor.negate(amount), Flags::empty()),
        Op::Binary(BinaryOp::FAdd) if reorders => (amount, recipe.flags & Flags::FLUSH),
        Op::Binary(BinaryOp::FSub) if reorders => (editor.unary(UnaryOp::FNeg, amount), recipe.flags & Flags::FLUSH),
        _ => return None,
    };
    if carried == phi {
        return Some((amount, flags));
    }
    let (earlier, _) = step(editor, context, phi, carried, depth - 1)?;
    Some((editor.binary(BinaryOp::Add, earlier, amount), Flags::empty()))
}
