//! Bets that a step which is only known at run time is one, where that makes an exit countable or an access
//! consecutive. A check sends other steps to the scalar loop. The length of a row is no such step.

use crate::analysis::Guard;
use crate::ir::{Emit, Op, Predicate};
use crate::lanes::condition::disjuncts;
use crate::lanes::site::Site;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::RecipeId;

pub(crate) fn assume_unit_strides(loop_plan: &mut Recognizing, context: &Context) -> Outcome {
    let mut stepping: Vec<(RecipeId, i64)> = Vec::new();
    for exit in loop_plan.breaks() {
        let (condition, editor) = (loop_plan.plan[exit].operands[0], loop_plan.body());
        for (test, _) in disjuncts(&editor, condition) {
            if let Some((Op::Compare(_), sides)) = editor.definition(test) {
                stepping.extend(sides.iter().map(|&side| (side, 1)));
            }
        }
    }
    if !context.abilities.has_strided_access() {
        let is_row =
            |site: &Site| context.relations.is_some_and(|relations| relations.steps_by_rows(site.access.class));
        let sites = loop_plan.known.sites.iter().filter(|site| !site.repeats && !is_row(site));
        stepping.extend(sites.filter_map(|site| Some((loop_plan.plan[site.recipe?].operands[0], site.bytes))));
    }
    let mut evolution = loop_plan.evolution();
    for (value, unit) in stepping {
        let mut editor = loop_plan.body();
        let Some(form) = evolution.of(&mut editor, value) else { continue };
        let &[(mut symbol, factor)] = &form.step().terms[..] else { continue };
        while let Some((_, narrower)) = editor.as_extend(symbol) {
            symbol = narrower;
        }
        let is_unit = form.step().constant == 0 && factor.unsigned_abs() == unit as u64 && !form.is_piecewise();
        if is_unit && editor.plan.is_invariant(symbol) && editor.type_of(symbol).bits() > 1 {
            let holds = editor.compare_constant(Predicate::EQ, symbol, 1);
            loop_plan.guard(Guard::UnitStride, holds);
            loop_plan.known.unit_strides.push(symbol);
        }
    }
    Ok(())
}
