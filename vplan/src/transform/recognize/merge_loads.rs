//! Merges two gathers from one array, of which each lane makes exactly one, into one gather at a choice of places.
//!
//! The later load moves up to the earlier, so no store may stand between them.

use crate::ir::{Access, Effects, Emit, Flags, Op};
use crate::lanes::logic::Logic;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, Plan, Recipe, RecipeId, RecipeMap, Rewrite};

/// How many operations of the later address may move up with it.
const DEPTH: u32 = 4;

pub(crate) fn merge_loads(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    let order = loop_plan.plan[loop_plan.body].recipes.clone();
    if order.iter().filter(|&&id| as_gather(&loop_plan.plan, id).is_some()).count() < 2 {
        return Ok(());
    }
    let (places, mut merged): (RecipeMap<usize>, _) = (order.iter().copied().zip(0..).collect(), RecipeMap::new());
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        if let Some(&both) = merged.get(id) {
            return Rewrite::Replace(both);
        }
        let Some(&place) = places.get(id) else { return Rewrite::Keep };
        let Some(later) = partner(editor, id, &order[place + 1..]).filter(|&later| !merged.contains_key(later)) else {
            return Rewrite::Keep;
        };
        let is_ready = |value: RecipeId| places.get(value).is_none_or(|&own| own < place);
        let both = merge(editor, [id, later], &is_ready);
        merged.extend(both.map(|both| (later, both)));
        both.into()
    });
    loop_plan.remove_dead();
    Ok(())
}

/// The base and the offset of a masked load whose offset is itself loaded.
fn as_gather(plan: &Plan, id: RecipeId) -> Option<(RecipeId, RecipeId)> {
    fn is_loaded(plan: &Plan, value: RecipeId, depth: u32) -> bool {
        let is_own = matches!(plan[value].op(), Some(Op::Load(_)));
        is_own
            || depth > 0
                && plan
                    .operation(value)
                    .is_some_and(|(_, operands)| operands.iter().any(|&operand| is_loaded(plan, operand, depth - 1)))
    }
    (matches!(plan[id].op(), Some(Op::Load(_))) && plan[id].mask.is_some()).then_some(())?;
    let (Op::PtrAdd, &[base, bytes]) = plan.operation(plan[id].operands[0])? else { return None };
    (plan.is_invariant(base) && is_loaded(plan, bytes, DEPTH)).then_some((base, bytes))
}

fn partner(body: &Editor, id: RecipeId, later: &[RecipeId]) -> Option<RecipeId> {
    let (plan, mut logic) = (&*body.plan, Logic::default());
    let (base, own) = (as_gather(plan, id)?.0, logic.table(body, plan[id].mask)?);
    let mut unchanged = later
        .iter()
        .take_while(|&&other| !plan[other].kind.effects().intersects(Effects::WRITES | Effects::OBSERVABLE));
    let is_opposite = |other: &&RecipeId| {
        as_gather(plan, **other).is_some_and(|place| place.0 == base && plan[**other].ty == plan[id].ty)
            && logic.table(body, plan[**other].mask).is_some_and(|table| logic.never_holds(!(table ^ own)))
    };
    unchanged.find(is_opposite).copied()
}

fn merge(
    editor: &mut Editor,
    [earlier, later]: [RecipeId; 2],
    is_ready: &impl Fn(RecipeId) -> bool,
) -> Option<RecipeId> {
    let ((base, own), (_, other)) = (as_gather(editor.plan, earlier)?, as_gather(editor.plan, later)?);
    let [one_access, other_access] = [earlier, later].map(|id| editor.plan[id].op().and_then(Op::access));
    let other = moved_up(editor, other, is_ready, DEPTH)?;
    let bytes = editor.select(editor.plan[earlier].mask?, own, other);
    let (address, access) =
        (editor.offset(base, bytes), one_access.filter(|_| one_access == other_access).unwrap_or(Access::aligned(1)));
    Some(editor.recipe(Kind::Op(Op::Load(access)), editor.type_of(earlier), &[address]))
}

/// `value`, worked out here if it is not ready yet.
fn moved_up(
    editor: &mut Editor,
    value: RecipeId,
    is_ready: &impl Fn(RecipeId) -> bool,
    depth: u32,
) -> Option<RecipeId> {
    if is_ready(value) {
        return Some(value);
    }
    editor.plan.operation(value).filter(|(op, _)| op.effects().is_empty() && depth > 0)?;
    let recipe = editor.plan[value].clone();
    let operands =
        recipe.operands.iter().map(|&operand| moved_up(editor, operand, is_ready, depth - 1)).collect::<Option<_>>()?;
    Some(editor.add_simplified(Recipe { operands, flags: Flags::empty(), ..recipe }))
}
