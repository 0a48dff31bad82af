//! Closes the loop of a stage: advances its index, tests for its end, and spells out its inductions.
//!
//! An induction gets a phi of its own where that saves work in each iteration, and is otherwise worked out from the
//! index. With an explicit vector length all of them advance by that length.

use super::tail::Control;
use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Emit, Op, Predicate, Type};
use crate::lanes::{Proven, Stage, Tail};
use crate::plan::{Carry, Editor, Kind, Quantity, RecipeId};

/// With more pointers than this in the loop, they share the index and leave registers free.
const MOST_POINTER_PHIS: usize = 8;

pub(crate) fn close_loop(loop_plan: &mut Proven, stage: Stage, control: Control, is_main: bool) {
    let has_exits = !loop_plan.breaks().is_empty();
    let (index, start, body) = (loop_plan.index, loop_plan.ends(loop_plan.index).0, loop_plan.body);
    let plan = &loop_plan.plan;
    let pointers =
        plan[body].recipes.iter().filter(|&&id| plan[id].kind == Kind::Induction && plan[id].ty == Type::PTR).count();
    let bumps_pointers = (is_main || stage.uf > 1) && pointers <= MOST_POINTER_PHIS;
    let steps_floats = is_main && control.search.is_none() && stage.tail != Tail::Evl;
    let mut phis = Vec::new();
    loop_plan.plan.rewrite(body, |editor, id| {
        let recipe = &editor.plan[id];
        let &[first, step, now] = &recipe.operands[..] else { return None.into() };
        let (ty, is_worth_a_phi) = (recipe.ty, recipe.ty.is_vector() || bumps_pointers);
        (recipe.kind == Kind::Induction)
            .then(|| {
                if !is_worth_a_phi
                    || stage.tail == Tail::Overlap
                    || ty.is_float() && !steps_floats
                    || !editor.plan.is_invariant(first)
                {
                    return lanes_at(editor, ty, first, step, now);
                }
                let first = lanes_at(editor, ty, first, step, control.search.map_or(start, |search| search.first));
                let phi = editor.at(body).phi(Carry::Threaded, first);
                phis.push((phi, step));
                phi
            })
            .into()
    });
    let mut editor = loop_plan.body();
    if let Some(search) = control.search {
        editor.recipe(Kind::Break, Type::VOID, &[search.found]);
    }
    for (phi, step) in phis {
        let none = editor.constant(editor.type_of(step), 0);
        let distance = editor.step_to(none, step, control.advance);
        let distance = if control.search.is_some() { editor.negate(distance) } else { distance };
        let distance = editor.broadcast(distance, editor.type_of(phi).lanes);
        editor.plan[phi].operands[1] = match editor.type_of(phi).is_float() {
            true => editor.binary(BinaryOp::FAdd, phi, distance),
            false => editor.advance(phi, distance),
        };
    }
    let next = editor.binary(BinaryOp::Add, control.index, control.advance);
    editor.plan[index].operands[1] = next;
    let is_last = is_last(&mut editor, stage, control, next);
    editor.recipe(Kind::Break, Type::VOID, &[is_last]);
    if let Some(remaining) = control.remaining {
        count_from_the_end(loop_plan, has_exits.then_some(remaining));
    }
    if let Some(search) = control.search {
        end_search(loop_plan, search.end);
    }
}

/// A search answers for its whole range wherever it stops, and works out its inductions only there.
fn end_search(loop_plan: &mut Proven, end: RecipeId) {
    loop_plan.plan.rewrite(loop_plan.middle, |middle, id| {
        let (Kind::Induction, &[first, step, now]) = (&middle.plan[id].kind, &middle.plan[id].operands[..]) else {
            return None.into();
        };
        Some(lanes_at(middle, middle.type_of(id), first, step, now)).into()
    });
    replace_iterations_done(loop_plan, |_| end);
}

/// The value of an induction, as a `ty`, when lane 0 is at `iteration`.
fn lanes_at(editor: &mut Editor, ty: Type, first: RecipeId, step: RecipeId, iteration: RecipeId) -> RecipeId {
    let lane_zero = editor.step_to(first, step, iteration);
    if !ty.is_vector() {
        return lane_zero;
    }
    let [lane_zero, step] = [lane_zero, step].map(|value| editor.broadcast(value, ty.lanes));
    let lanes = editor.emit(Op::StepVector, ty.with_bits(editor.type_of(step).bits()), &[]);
    editor.step_to(lane_zero, step, lanes)
}

fn is_last(editor: &mut Editor, stage: Stage, control: Control, next: RecipeId) -> RecipeId {
    let limit = editor.quantity(Quantity::Limit);
    match (stage.tail, control.remaining) {
        (Tail::Evl, Some(remaining)) => editor.compare_constant(Predicate::EQ, editor.plan[remaining].operands[1], 0),
        (_, Some(remaining)) => editor.compare(Predicate::ULE, remaining, control.advance),
        (Tail::Overlap, None) => editor.compare(Predicate::EQ, next, limit),
        (_, None) => {
            let lanes = editor.lane_count(stage.vf.times(stage.uf));
            let last_start = editor.binary(BinaryOp::Sub, limit, lanes);
            editor.compare(Predicate::UGT, next, last_start)
        }
    }
}

/// A folded stage stops at its limit, less what `remaining` says if it can stop early.
fn count_from_the_end(loop_plan: &mut Proven, remaining: Option<RecipeId>) {
    replace_iterations_done(loop_plan, |middle| {
        let limit = middle.quantity(Quantity::Limit);
        let left = remaining.map(|remaining| middle.final_value(remaining));
        left.map_or(limit, |left| middle.binary(BinaryOp::Sub, limit, left))
    });
}

/// Replaces the final value of the index.
fn replace_iterations_done(loop_plan: &mut Proven, build: impl Fn(&mut Editor) -> RecipeId) {
    let index = loop_plan.index;
    loop_plan.plan.rewrite(loop_plan.middle, |middle, id| {
        (middle.plan[id].kind == Kind::Final && middle.plan[id].operands[0] == index).then(|| build(middle)).into()
    });
}
