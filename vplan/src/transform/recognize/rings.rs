//! Turns a counter that starts again from zero at a bound into the remainder of one that runs on.
//!
//! `at = at + 1 == size ? 0 : at + 1` becomes `(start + i) % size`, under a check that it starts below the size. As
//! an index, that is consecutive between its wraps.

use crate::analysis::Guard;
use crate::ir::{BinaryOp, Emit, Op, Outcomes, Predicate, Sign};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Editor, Kind, RecipeId, RecipeMap};

pub(crate) fn unwind_rings(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    for phi in loop_plan.open_phis() {
        if let Some((size, is_ring)) = size(&mut loop_plan.body(), phi) {
            loop_plan.guard(Guard::RingSize, is_ring);
            unwind(loop_plan, phi, size);
        }
    }
    Ok(())
}

/// How many values `phi` runs through before it is zero again, and a condition on which that rests.
fn size(body: &mut Editor, phi: RecipeId) -> Option<(RecipeId, RecipeId)> {
    let is_stepped = |body: &Editor, value| {
        body.as_binary(value, BinaryOp::Add)
            .is_some_and(|(base, step)| base == phi && body.as_constant(step) == Some(1))
    };
    let (op, operands) = body.definition(body.plan[phi].operands[1]).filter(|_| body.type_of(phi).fills_lanes())?;
    let (bound, past) = match (op, operands) {
        (&Op::Binary(op @ (BinaryOp::URem | BinaryOp::SRem | BinaryOp::And)), &[stepped, bound])
            if is_stepped(body, stepped) =>
        {
            (bound, u64::from(op == BinaryOp::And))
        }
        (Op::Select, &[test, then, otherwise]) => {
            let wraps = is_stepped(body, otherwise);
            let (zero, stepped) = if wraps { (then, otherwise) } else { (otherwise, then) };
            let (&Op::Compare(predicate), &[tested, bound]) = body.definition(test)? else { return None };
            let predicate = if wraps { predicate } else { predicate.inverse() };
            let matches =
                body.as_constant(zero) == Some(0) && is_stepped(body, stepped) && [phi, stepped].contains(&tested);
            let past = u64::from(tested == phi) + u64::from(!predicate.accepts(Outcomes::EQUAL));
            (matches && !predicate.accepts(Outcomes::LESS)).then_some((bound, past))?
        }
        _ => return None,
    };
    let is_mask = *op == Op::Binary(BinaryOp::And);
    let size = body.plan.is_invariant(bound).then(|| body.binary_constant(BinaryOp::Add, bound, past))?;
    let stray = if is_mask { body.binary(BinaryOp::And, bound, size) } else { body.constant(body.type_of(phi), 0) };
    let [is_run, is_non_negative] =
        [(Predicate::EQ, stray), (Predicate::SGE, bound)].map(|(test, x)| body.compare_constant(test, x, 0));
    let is_ring = body.binary(BinaryOp::And, is_run, is_non_negative);
    (body.as_constant(is_ring) != Some(0)).then_some((size, is_ring))
}

fn unwind(loop_plan: &mut Recognizing, phi: RecipeId, size: RecipeId) {
    let (start, body, mut setup) = (loop_plan.ends(phi).0, loop_plan.body, loop_plan.setup());
    let (is_below, is_positive) =
        (setup.compare(Predicate::ULT, start, size), setup.compare_constant(Predicate::SGT, size, 0));
    let is_within = setup.binary(BinaryOp::And, is_below, is_positive);
    let [first, size] = [start, size].map(|value| setup.resize(Sign::Unsigned, value, 64));
    let (divisor, bits) = (setup.binary_constant(BinaryOp::UMax, size, 1), setup.type_of(phi).bits());
    let wrapped = |editor: &mut Editor, count| {
        let remainder = editor.binary(BinaryOp::URem, count, divisor);
        editor.resize(Sign::Unsigned, remainder, bits)
    };
    loop_plan.guard(Guard::WithinRing, is_within);

    let count = loop_plan.body().phi(Carry::Value, first);
    loop_plan.plan.rewrite(loop_plan.resume, |editor, id| {
        let is_own = editor.plan[id].kind == Kind::Final && editor.plan[id].operands[0] == phi;
        // If the check fails nothing has run, and the start stands as it is.
        let resumed = is_own.then(|| {
            let count = editor.final_value(count);
            let now = wrapped(editor, count);
            editor.select(is_within, now, start)
        });
        resumed.into()
    });
    let phis = loop_plan.plan.phis(body).len();
    let rest = loop_plan.plan[body].recipes.split_off(phis);
    let mut editor = loop_plan.body();
    let now = wrapped(&mut editor, count);
    editor.plan[count].operands[1] = editor.binary_constant(BinaryOp::Add, count, 1);
    editor.plan[body].recipes.extend(rest);
    editor.plan.replace_uses(&RecipeMap::from_iter([(phi, now)]));
    loop_plan.remove_dead();
}
