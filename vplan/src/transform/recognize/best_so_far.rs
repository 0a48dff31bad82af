//! Keeps in a register the element that a search reads through the index of its best so far.
//!
//! In `if (x[i] < x[best]) best = i`, the element at the new `best` is the one just loaded. So `x[best]` becomes a
//! phi that changes whenever `best` does, which makes the loop an ordinary argmin.

use smallvec::SmallVec;

use crate::ir::{Access, Emit, Flags, Object, Op, Symbol, Type};
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Carry, Editor, Kind, Plan, Recipe, RecipeId, RecipeMap, Rewrite};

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
        let loads = plan[loop_plan.body].recipes.iter().copied();
        let loads: Vec<RecipeId> = loads.filter(|&id| matches!(plan.operation(id), Some((Op::Load(_), _)))).collect();
        has_looked = true;
        for &load in &loads {
            if let Some(is_reached) = is_reached_at_first(loop_plan, phi, load)
                && let Some(twin) = twin(loop_plan, load, [phi, challenger], &loads)
            {
                remember(loop_plan, phi, [load, twin], is_reached);
                check_candidates(loop_plan, phi, challenger);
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

/// Whether the first iteration gets past the exits before `load`, if that is known before the loop.
fn is_reached_at_first(loop_plan: &mut Recognizing, phi: RecipeId, load: RecipeId) -> Option<RecipeId> {
    let (plan, start) = (&loop_plan.plan, loop_plan.ends(phi).0);
    let earlier = plan[loop_plan.body].recipes.iter().take_while(|&&id| id != load);
    let tests: Vec<_> = earlier.filter(|&&id| plan[id].kind == Kind::Break).map(|&id| plan[id].operands[0]).collect();
    let first = |plan: &Plan, id: RecipeId| {
        if id == phi { Some(start) } else { (plan[id].kind == Kind::Induction).then(|| plan[id].operands[0]) }
    };
    let mut body = loop_plan.body();
    let always = body.constant(Type::BOOL, 1);
    tests.into_iter().try_fold(always, |reached, test| {
        let leaves = rebuilt(&mut body, test, &first, DEPTH)?;
        let stays = body.not(leaves);
        Some(body.both(reached, stays))
    })
}

/// Makes each exit that tests `phi`, as a bounds check does, test its start and every `challenger` in its place.
fn check_candidates(loop_plan: &mut Recognizing, phi: RecipeId, challenger: RecipeId) {
    let start = loop_plan.ends(phi).0;
    let latch = loop_plan.breaks().last().copied().filter(|_| loop_plan.known.leaves_by_latch);
    loop_plan.plan.rewrite(loop_plan.body, |body, id| {
        let is_check =
            body.plan[id].kind == Kind::Break && Some(id) != latch && body.plan[challenger].kind == Kind::Induction;
        if let Some(&test) = body.plan[id].operands.first().filter(|_| is_check)
            && let [Some(at_first), Some(later)] =
                [start, challenger].map(|index| substitute(body, test, [phi, index], DEPTH))
        {
            body.plan[id].operands[0] = body.either(at_first, later);
        }
        Rewrite::Keep
    });
}

fn remember(loop_plan: &mut Recognizing, phi: RecipeId, [load, twin]: [RecipeId; 2], is_reached: RecipeId) {
    let ((start, next), mut first) = (loop_plan.ends(phi), loop_plan.plan[load].clone());
    first.operands[0] =
        substitute(&mut loop_plan.body(), first.operands[0], [phi, start], DEPTH).expect("it had a twin");
    // The set-up has no branches, so a load that the source does not reach reads from elsewhere.
    let mut setup = loop_plan.setup();
    let zeros = Symbol { name: "vplan.zeros".into(), object: Object::Unknown, size: 8, contents: Some(vec![0; 8]) };
    let elsewhere = setup.emit(Op::Symbol(zeros.into()), Type::PTR, &[]);
    (first.kind, first.operands[0]) =
        (Kind::Op(Op::Load(Access::aligned(1))), setup.select(is_reached, first.operands[0], elsewhere));
    let first = setup.add(first);
    let mut body = Editor { origin: loop_plan.plan[load].origin, ..loop_plan.body() };
    let best = body.phi(Carry::Value, first);
    let &[taken, then, otherwise] = &body.plan[next].operands[..] else { unreachable!("it is a select") };
    let [then, otherwise] = [then, otherwise].map(|index| if index == phi { best } else { twin });
    body.plan[best].operands[1] = body.select(taken, then, otherwise);
    body.plan.replace_uses(&RecipeMap::from_iter([(load, best)]));
}

/// `value` with `new` in place of `old`, if it is made of nothing else but invariants.
fn substitute(body: &mut Editor, value: RecipeId, [old, new]: [RecipeId; 2], depth: u32) -> Option<RecipeId> {
    rebuilt(body, value, &|_, id| (id == old).then_some(new), depth)
}

/// `value` with what `replace` gives for its parts, if it is made of nothing but those and invariants.
fn rebuilt(
    body: &mut Editor,
    value: RecipeId,
    replace: &impl Fn(&Plan, RecipeId) -> Option<RecipeId>,
    depth: u32,
) -> Option<RecipeId> {
    if let Some(known) = replace(body.plan, value).or(body.plan.is_invariant(value).then_some(value)) {
        return Some(known);
    }
    body.plan.operation(value).filter(|(op, _)| op.effects().is_empty() && depth > 0)?;
    let recipe = body.plan[value].clone();
    let operands: SmallVec<_> =
        recipe.operands.iter().map(|&operand| rebuilt(body, operand, replace, depth - 1)).collect::<Option<_>>()?;
    // The source works this out only for the indices that win.
    Some(body.add_simplified(Recipe { operands, flags: Flags::empty(), ..recipe }))
}
