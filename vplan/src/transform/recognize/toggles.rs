//! Spells `!flag` as `flag ^ 1`, where an integer that goes round the loop is only ever zero or one.
//!
//! The flag is then an ordinary reduction or scan, as in `inside = !inside`.

use crate::ir::{BinaryOp, CastOp, Emit, Op, Predicate, Sign};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Plan, RecipeId, RecipeMap};

pub(crate) fn spell_toggles(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let (plan, body) = (&loop_plan.plan, loop_plan.body);
    if !plan[body].recipes.iter().any(|&id| negated(plan, id).is_some()) {
        return Ok(());
    }
    let bits = bits(loop_plan);
    loop_plan.plan.rewrite(body, |editor, id| {
        let flag = negated(editor.plan, id).filter(|&flag| bits.contains_key(flag));
        flag.map(|flag| editor.binary_constant(BinaryOp::Xor, flag, 1)).into()
    });
    loop_plan.remove_dead();
    Ok(())
}

/// The `x` of C's `!x`, if `id` is that and has its type.
fn negated(plan: &Plan, id: RecipeId) -> Option<RecipeId> {
    let (Op::Cast(CastOp::Extend(Sign::Unsigned)), &[test]) = plan.operation(id)? else { return None };
    let (&Op::Compare(Predicate::EQ), &[x, zero]) = plan.operation(test)? else { return None };
    (plan.constant(zero) == Some(0) && plan[x].ty == plan[id].ty && !plan.is_invariant(x)).then_some(x)
}

/// The recipes of the body that are zero or one. Each phi that starts so counts until its next value shows otherwise.
fn bits(loop_plan: &Recognizing) -> RecipeMap<()> {
    let (plan, mut phis) = (&loop_plan.plan, loop_plan.open_phis());
    let is_bit = |bits: &RecipeMap<()>, id: RecipeId| match plan.operation(id) {
        Some((Op::Cast(CastOp::Extend(Sign::Unsigned)), &[test])) => plan[test].ty.is_boolean(),
        _ => bits.contains_key(id) || matches!(plan.constant(id), Some(0 | 1)),
    };
    phis.retain(|&phi| is_bit(&RecipeMap::new(), loop_plan.ends(phi).0));
    loop {
        let mut bits: RecipeMap<()> = phis.iter().map(|&phi| (phi, ())).collect();
        for &id in &plan[loop_plan.body].recipes {
            let stays =
                matches!(plan.operation(id), Some((Op::Select, &[_, x, y])) if is_bit(&bits, x) && is_bit(&bits, y));
            bits.extend(stays.then_some((id, ())));
        }
        if phis.extract_if(.., |&mut phi| !is_bit(&bits, loop_plan.ends(phi).1)).count() == 0 {
            return bits;
        }
    }
}
