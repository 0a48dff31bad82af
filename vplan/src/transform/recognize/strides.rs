//! Deals with steps that only run time knows, and that are likely to be small.
//!
//! Where a loop's end or the order of its accesses rests on one, the plan bets that it is one, and a check sends other
//! steps to the scalar loop. Any other load is marked, so that a stage can test its step. The length of a row is no
//! such step.

use crate::analysis::Guard;
use crate::ir::{Emit, Flags, Op, Predicate};
use crate::lanes::condition::disjuncts;
use crate::lanes::evolution::Evolution;
use crate::lanes::site::Site;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, RecipeId};

pub(crate) fn assume_unit_strides(loop_plan: &mut Recognizing, context: &Context) -> Outcome {
    let (mut evolution, breaks, mut are_counted) = (loop_plan.evolution(), loop_plan.breaks(), true);
    let mut bets = Vec::new();
    for &exit in &breaks {
        let (condition, mut editor) = (loop_plan.plan[exit].operands[0], loop_plan.body());
        for (test, inverted) in disjuncts(&editor, condition) {
            let Some((&Op::Compare(predicate), &[x, y])) = editor.definition(test) else {
                are_counted = false;
                continue;
            };
            are_counted &= [x, y].iter().all(|&side| evolution.of(&mut editor, side).is_some());
            // A bounds check can be counted for any step.
            let stays = if inverted { predicate } else { predicate.inverse() };
            let is_check = breaks.last() != Some(&exit) && stays == Predicate::ULT && editor.plan.is_invariant(y);
            bets.extend(
                [x, y]
                    .into_iter()
                    .filter(|_| !is_check)
                    .filter_map(|side| step_symbol(&mut editor, &mut evolution, side, 1)),
            );
        }
    }
    let is_row = |site: &Site| context.relations.is_some_and(|relations| relations.steps_by_rows(site.access.class));
    let (sites, mut editor) = (&loop_plan.known.sites, loop_plan.plan.edit(loop_plan.body));
    for site in sites.iter().filter(|site| !site.repeats && !is_row(site) && !context.abilities.has_strided_access()) {
        let Some(id) = site.recipe else { continue };
        let address = editor.plan[id].operands[0];
        let Some(symbol) = step_symbol(&mut editor, &mut evolution, address, site.bytes) else { continue };
        let is_free =
            are_counted && sites.iter().all(|other| !other.writes || other.object.is_disjoint_from(site.object));
        if is_free && editor.plan[id].mask.is_none() && !context.abilities.lanes(8).scalable {
            editor.plan[id].flags |= Flags::SHORT_STEP;
        } else {
            bets.push(symbol);
        }
    }
    for symbol in bets {
        let mut editor = loop_plan.body();
        if editor.type_of(symbol).bits() > 1 {
            let holds = editor.compare_constant(Predicate::EQ, symbol, 1);
            loop_plan.guard(Guard::UnitStride, holds);
            loop_plan.known.unit_strides.push(symbol);
        }
    }
    Ok(())
}

/// The invariant that `value` moves by in each iteration, in steps of `unit`.
fn step_symbol(editor: &mut Editor, evolution: &mut Evolution, value: RecipeId, unit: i64) -> Option<RecipeId> {
    let form = evolution.of(editor, value)?;
    let &[(mut symbol, factor)] = &form.step().terms[..] else { return None };
    while let Some((_, narrower)) = editor.as_extend(symbol) {
        symbol = narrower;
    }
    let is_unit = form.step().constant == 0 && factor.unsigned_abs() == unit as u64 && !form.is_piecewise();
    (is_unit && editor.plan.is_invariant(symbol)).then_some(symbol)
}
