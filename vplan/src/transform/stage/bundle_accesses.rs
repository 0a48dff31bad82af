//! Bundles each wide load with its only user if that extends it, and each wide store with a truncation that only it uses.

use crate::ir::{CastOp, Emit, Flags, Op};
use crate::lanes::Proven;
use crate::plan::{Editor, Expression, Kind, Recipe, RecipeId, RecipeMap, Rewrite};

pub(crate) fn bundle_accesses(loop_plan: &mut Proven) {
    let plan = &loop_plan.plan;
    let cast_of = |&user: &RecipeId| match (plan[user].op()?, plan[*plan[user].operands.last()?].op()?) {
        (Op::Cast(CastOp::Extend(_)), Op::Load(_)) if plan[user].ty.is_vector() => Some((plan[user].operands[0], user)),
        (Op::Store(_), Op::Cast(CastOp::Trunc)) => {
            Some((user, plan[user].operands[1])).filter(|pair| plan[pair.1].ty.is_vector())
        }
        _ => None,
    };
    let mut casts: RecipeMap<RecipeId> = plan[loop_plan.body].recipes.iter().filter_map(cast_of).collect();
    if casts.is_empty() {
        return;
    }
    let uses = plan.use_counts();
    casts.retain(|access, _| plan[access].mask.is_none_or(|mask| plan[mask].ty.is_vector()));
    casts.retain(|access, &mut cast| uses[if uses[access] == 0 { cast } else { access }] == 1);
    let mut extended = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let Some(&cast) = casts.get(id) else { return extended.get(id).copied().into() };
        let bundle = with_cast(body, id, cast);
        extended.insert(cast, bundle);
        Rewrite::Remove
    });
    loop_plan.plan.remove_dead();
}

fn with_cast(body: &mut Editor, access: RecipeId, cast: RecipeId) -> RecipeId {
    let (mut bundle, cast) = (body.plan[access].clone(), body.plan[cast].clone());
    let [Kind::Op(access_op), Kind::Op(cast_op)] = [bundle.kind.clone(), cast.kind] else {
        unreachable!("both were matched")
    };
    let stores = bundle.operands.len() == 2;
    if stores {
        bundle.operands[1] = cast.operands[0];
    }
    let types = bundle.operands.iter().map(|&operand| body.type_of(operand));
    let mut expression = Expression::new(if stores { "truncating-store" } else { "extending-load" }, types);
    let mut member = |op, ty, operands: &[usize]| expression.append(op, ty, operands, Flags::empty());
    if stores {
        let narrow = member(cast_op, cast.ty, &[1]);
        member(access_op, bundle.ty, &[0, narrow]);
    } else {
        let narrow = member(access_op, bundle.ty, &[0]);
        member(cast_op, cast.ty, &[narrow]);
        bundle.ty = cast.ty;
    }
    body.add(Recipe { kind: Kind::Expression(expression.into()), ..bundle })
}
