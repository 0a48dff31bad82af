//! Keeps in a register the element that a search reads through the index of its best so far.
//!
//! In `if (x[i] < x[best]) best = i`, the element at the new `best` is the one just loaded. So `x[best]` becomes a
//! phi that changes whenever `best` does, which makes the loop an ordinary argmin.

use smallvec::SmallVec;

use crate::ir::{Emit, Flags, Op};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Editor, Kind, Recipe, RecipeId, RecipeMap};

/// How many operations may lie between an index and its address.
const DEPTH: u32 = 5;

pub(crate) fn remember_best(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    if loop_plan.known.sites.iter().any(|site| site.writes) {
        return Ok(());
    }
    let mut has_looked = false;
    for phi in loop_plan.open_phis() {
        let (plan, next) = (&loop_plan.plan, loop_plan.ends(phi).1);
        let Some((Op::Select, &[_, then, otherwise])) = plan.operation(next) else { continue };
        let Some(challenger) = (then == phi).then_some(otherwise).or((otherwise == phi).then_some(then)) else {
            continue;
        };
        // The first iteration surely does these, so the first of the values may be loaded before the loop.
        let sure = plan[loop_plan.body].recipes.iter().copied().take_while(|&id| plan[id].kind != Kind::Break);
        let loads: Vec<RecipeId> = sure.filter(|&id| matches!(plan.operation(id), Some((Op::Load(_), _)))).collect();
        has_looked = true;
        for &load in &loads {
            if let Some(twin) = twin(loop_plan, load, [phi, challenger], &loads) {
                remember(loop_plan, phi, load, twin);
            }
        }
    }
    if has_looked {
        loop_plan.remove_dead();
    }
    Ok(())
}

/// The one of `loads` that reads what `load` would, with the second of `indices` in place of the first.
fn twin(loop_plan: &mut Recognizing, load: RecipeId, indices: [RecipeId; 2], loads: &[RecipeId]) -> Option<RecipeId> {
    let address = Some(loop_plan.plan[load].operands[0]).filter(|&address| !loop_plan.plan.is_invariant(address))?;
    let wanted = substitute(&mut loop_plan.body(), address, indices, DEPTH)?;
    let (mut evolution, mut body) = (loop_plan.evolution(), loop_plan.body());
    let (wanted, bits) = (evolution.of(&mut body, wanted)?, body.index_type().bits());
    let (twin, gap) = loads.iter().find_map(|&other| {
        let address = (body.type_of(other) == body.type_of(load)).then(|| body.plan[other].operands[0])?;
        let gap = evolution.of(&mut body, address)?.plus(-1, &wanted, bits);
        (gap.is_uniform() && gap.start.as_constant() == Some(0) && !gap.is_piecewise()).then_some((other, gap))
    })?;
    loop_plan.rely_on(&gap);
    Some(twin)
}

fn remember(loop_plan: &mut Recognizing, phi: RecipeId, load: RecipeId, twin: RecipeId) {
    let ((start, next), mut first) = (loop_plan.ends(phi), loop_plan.plan[load].clone());
    first.operands[0] =
        substitute(&mut loop_plan.body(), first.operands[0], [phi, start], DEPTH).expect("it had a twin");
    let first = loop_plan.setup().add(first);
    let mut body = Editor { origin: loop_plan.plan[load].origin, ..loop_plan.body() };
    let best = body.phi(Carry::Value, first);
    let &[taken, then, otherwise] = &body.plan[next].operands[..] else { unreachable!("it is a select") };
    let [then, otherwise] = [then, otherwise].map(|index| if index == phi { best } else { twin });
    body.plan[best].operands[1] = body.select(taken, then, otherwise);
    body.plan.replace_uses(&RecipeMap::from_iter([(load, best)]));
}

/// `value` with `new` in place of `old`, if it is made of nothing else but invariants.
fn substitute(body: &mut Editor, value: RecipeId, [old, new]: [RecipeId; 2], depth: u32) -> Option<RecipeId> {
    if value == old || body.plan.is_invariant(value) {
        return Some(if value == old { new } else { value });
    }
    body.plan.operation(value).filter(|(op, _)| op.effects().is_empty() && depth > 0)?;
    let recipe = body.plan[value].clone();
    let operands = recipe.operands.iter().map(|&operand| substitute(body, operand, [old, new], depth - 1));
    let operands: SmallVec<_> = operands.collect::<Option<_>>()?;
    // The source works this out only for the indices that win.
    Some(body.add_simplified(Recipe { operands, flags: Flags::empty(), ..recipe }))
}
