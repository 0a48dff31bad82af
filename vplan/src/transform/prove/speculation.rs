//! Makes safe what runs for lanes past an exit, and drops the masks of loads that need none.
//!
//! Before the last exit test, a load must stay in memory that is known to be readable, or in the page that the scalar
//! loop reads in lane 0: a round then ends with the page. A division there is masked by its own operands. Exit tests
//! with nothing unsafe between them become one.

use crate::analysis::Assumption;
use crate::analysis::linear::Arithmetic;
use crate::interpret::PAGE_BYTES;
use crate::ir::{AccessKind, BinaryOp, Emit, Op, Predicate, Sign, Type, UnaryOp};
use crate::lanes::site::{Footprint, Site};
use crate::lanes::{Context, Outcome, Proving, Reason};
use crate::plan::{Editor, Kind, Quantity, RecipeId, RecipeMap, Rewrite};

pub(crate) fn speculate(loop_plan: &mut Proving, context: &Context) -> Outcome {
    let Some(&last_exit) = loop_plan.breaks().last() else { return Ok(()) };
    let early: Vec<RecipeId> =
        loop_plan.plan[loop_plan.body].recipes.iter().copied().take_while(|&id| id != last_exit).collect();
    let (mut exits, mut is_unsafe) = (0, RecipeMap::new());
    for id in early {
        let recipe = &loop_plan.plan[id];
        exits += usize::from(recipe.kind == Kind::Break);
        match recipe.op() {
            _ if !loop_plan.plan.may_trap(recipe) => {}
            Some(Op::Load(_)) => _ = is_unsafe.insert(id, load_past_exit(loop_plan, context, id, exits)?),
            Some(Op::Binary(_)) => _ = is_unsafe.insert(id, false),
            _ => return loop_plan.blocked(Reason::ControlFlow("tests its exit with a call that may trap"), id),
        }
    }
    let mut waiting: Option<RecipeId> = None;
    let mut loaded = Vec::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        match (&editor.plan[id].kind, is_unsafe.get(id)) {
            (Kind::Break, _) => {
                let test = editor.plan[id].operands[0];
                waiting = Some(waiting.map_or(test, |earlier| editor.either(earlier, test)));
                if id == last_exit {
                    leave_if(editor, waiting.take());
                }
                return Rewrite::Remove;
            }
            (Kind::Op(Op::Binary(_)), Some(_)) => mask_division(editor, id),
            (_, Some(&needs_exit_first)) => {
                leave_if(editor, waiting.take_if(|_| needs_exit_first));
                loaded.push(id);
            }
            _ => {}
        }
        Rewrite::Keep
    });
    freeze(loop_plan, &loaded);
    Ok(())
}

fn leave_if(editor: &mut Editor, test: Option<RecipeId>) {
    if let Some(test) = test {
        let frozen = editor.unary(UnaryOp::Freeze, test);
        editor.recipe(Kind::Break, Type::VOID, &[frozen]);
    }
}

/// Lanes past the exit may hold poison, which must not become an address.
fn freeze(loop_plan: &mut Proving, loads: &[RecipeId]) {
    let mut frozen = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        for place in 0..editor.plan[id].operands.len() {
            let operand = editor.plan[id].operands[place];
            if loads.contains(&operand) && !matches!(editor.plan[id].kind, Kind::Phi(_)) {
                let value = frozen.get(operand).copied().unwrap_or_else(|| editor.unary(UnaryOp::Freeze, operand));
                frozen.insert(operand, value);
                editor.plan[id].operands[place] = value;
            }
        }
        Rewrite::Keep
    });
}

/// Makes the load `id`, which follows `exits` tests, safe. Returns whether it relies on those tests.
fn load_past_exit(loop_plan: &mut Proving, context: &Context, id: RecipeId, exits: usize) -> Outcome<bool> {
    let site = loop_plan.known.sites[loop_plan.site_of(id).expect("every load has a site")].clone();
    let is_grouped = loop_plan.known.groups.iter().any(|group| group.members.contains(&Some(id)));
    let is_read = loop_plan.plan[id].mask.is_none() && site.exits_before <= exits;
    let stream = match &site.footprint {
        Footprint::Stream { stride: 0, .. } if is_read => return Ok(site.exits_before > 0),
        Footprint::Stream { start, stride } if is_grouped || stride.abs() == site.bytes && site.fills_lanes => {
            Some((start, *stride))
        }
        _ => None,
    };
    let by_page = stream.filter(|_| is_read && context.read_past_exit);
    if let Some((assumption, bound)) =
        site.readable_while(&mut loop_plan.setup(), if by_page.is_some() { 256 } else { 0 })
    {
        loop_plan.assume(assumption, bound);
        loop_plan.plan[id].mask = loop_plan.plan[id].mask.filter(|_| is_grouped);
        return Ok(false);
    }
    let Some((start, stride)) = by_page else { return loop_plan.blocked(Reason::ReadPastExit, id) };
    let start = start.build(&mut loop_plan.setup(), Type::PTR);
    stay_in_page(loop_plan, &site, start, stride);
    Ok(site.exits_before > 0)
}

/// Ends each round before the load of `site` leaves the page in which the round's first element ends.
fn stay_in_page(loop_plan: &mut Proving, site: &Site, start: RecipeId, stride: i64) {
    let mut setup = loop_plan.setup();
    let (round, step, start) =
        (setup.quantity(Quantity::RoundStart), setup.index(stride as u64), setup.as_integer(start));
    let first = setup.step_to(start, step, round);
    let leading_edge = setup.binary_constant(BinaryOp::Add, first, if stride > 0 { site.bytes as u64 - 1 } else { 0 });
    let ahead = if stride > 0 { setup.not(leading_edge) } else { leading_edge };
    let ahead = setup.binary_constant(BinaryOp::And, ahead, PAGE_BYTES - 1);
    let steps = setup.binary_constant(BinaryOp::UDiv, ahead, stride.unsigned_abs());
    let room = setup.binary_constant(BinaryOp::Add, steps, 1);
    loop_plan.assume(Assumption::Round, room);
    loop_plan.known.exact_rounds = true;
    if let Some(Kind::Op(Op::Load(access))) = site.recipe.map(|id| &mut loop_plan.plan[id].kind) {
        access.kind = AccessKind::PastExit;
    }
}

fn mask_division(editor: &mut Editor, id: RecipeId) {
    let [dividend, divisor] = [0, 1].map(|place| editor.unary(UnaryOp::Freeze, editor.plan[id].operands[place]));
    let mut is_safe = editor.compare_constant(Predicate::NE, divisor, 0);
    if matches!(editor.plan[id].op(), Some(Op::Binary(BinaryOp::SDiv | BinaryOp::SRem))) {
        let least = Sign::Signed.least(editor.type_of(id).bits()) as u64;
        let sides = [(dividend, least), (divisor, u64::MAX)]
            .map(|(side, bad)| editor.compare_constant(Predicate::NE, side, bad));
        let fits = editor.binary(BinaryOp::Or, sides[0], sides[1]);
        is_safe = editor.binary(BinaryOp::And, is_safe, fits);
    }
    editor.plan[id].operands = [dividend, divisor].into_iter().collect();
    editor.plan[id].mask = Some(is_safe);
}

/// A load that the target cannot mask keeps its mask, but needs only one active lane if it stays within a page.
pub(crate) fn unmask_loads(loop_plan: &mut Proving, context: &Context) -> Outcome {
    if loop_plan.known.keeps_masks {
        return Ok(());
    }
    let has_exits = !loop_plan.breaks().is_empty();
    for place in 0..loop_plan.known.sites.len() {
        let (site, plan) = (loop_plan.known.sites[place].clone(), &loop_plan.plan);
        let Some(id) = site.recipe.filter(|&id| !site.writes && plan[id].mask.is_some()) else { continue };
        let Footprint::Stream { start, stride } = &site.footprint else { continue };
        let (load, ty) = (Op::Load(site.access), plan[id].ty.with_lanes(context.abilities.lanes(plan[id].ty.bits())));
        let is_consecutive = stride.abs() == site.bytes && site.fills_lanes && !site.repeats;
        // An element that lies across two pages would take one of them on trust where its lane is off.
        let is_aligned = i64::from(site.access.align) >= site.bytes;
        let covers = |other: &Site| {
            let is_certain = other.recipe.is_some_and(|other| plan[other].mask.is_none()) && !other.repeats;
            is_certain && other.footprint == site.footprint && other.bytes >= site.bytes
        };
        let is_touched = !has_exits && loop_plan.known.sites.iter().any(covers);
        let bound = (!is_touched).then(|| site.readable_while(&mut loop_plan.setup(), 256)).flatten();
        if is_touched || bound.is_some() {
            bound.into_iter().for_each(|(assumption, bound)| loop_plan.assume(assumption, bound));
            loop_plan.plan[id].mask = None;
        } else if is_consecutive
            && is_aligned
            && context.read_past_exit
            && !has_exits
            && !context.abilities.supports(&load, ty, true)
        {
            let start = start.build(&mut loop_plan.setup(), Type::PTR);
            stay_in_page(loop_plan, &site, start, *stride);
        }
    }
    Ok(())
}
