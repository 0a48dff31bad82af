//! Keeps memory at invariant addresses in registers, and lists the other accesses.
//!
//! A cell that is only read is loaded before the loop. One that is written becomes a phi, and is stored on the way
//! out. Its site stays, so the dependence analysis still makes sure that nothing else touches it.

use crate::ir::{Access, Emit, Op, Type};
use crate::lanes::evolution::Linear;
use crate::lanes::site::{Footprint, Site};
use crate::lanes::{Context, Outcome, Reason, Recognizing};
use crate::plan::{Carry, Kind, Recipe, RecipeId, RecipeMap, Rewrite};

/// The dependence analysis compares every pair of accesses.
const MOST_ACCESSES: usize = 400;

struct Cell {
    address: RecipeId,
    access: Access,
    /// Its phi, if the loop writes it.
    phi: Option<RecipeId>,
    value: RecipeId,
}

pub(crate) fn promote_cells(loop_plan: &mut Recognizing, context: &Context) -> Outcome {
    let (plan, body) = (&loop_plan.plan, loop_plan.body);
    let sites = plan.walk(body).into_iter().filter_map(|id| Site::of(plan, id));
    loop_plan.known.sites = sites
        .map(|site| Site { repeats: site.recipe.is_some_and(|id| plan[id].region != Some(body)), ..site })
        .collect();
    if loop_plan.known.sites.len() > MOST_ACCESSES {
        return Err(Reason::TooLarge("memory accesses", MOST_ACCESSES).into());
    }
    // A promoted load can make further addresses invariant, but only if no store could have changed what it read.
    // A shader's uniform loads are before its loop already, and a cell would cost it the promise of independence.
    while !context.is_shader && promote_once(loop_plan) == Some(Progress::MayContinue) {
        loop_plan.simplify();
    }
    loop_plan.remove_dead();
    Ok(())
}

#[derive(PartialEq)]
enum Progress {
    MayContinue,
    MustStop,
}

fn promote_once(loop_plan: &mut Recognizing) -> Option<Progress> {
    let addresses = promotable_addresses(loop_plan);
    let first_store = loop_plan.known.sites.iter().position(|site| site.writes).unwrap_or(usize::MAX);
    let (mut cells, mut progress): (Vec<Cell>, _) = (Vec::new(), None);
    let (mut promoted, mut evolution) = (RecipeMap::new(), None);
    for place in 0..loop_plan.known.sites.len() {
        let Some(id) = loop_plan.known.sites[place].recipe else { continue };
        let address = loop_plan.plan[id].operands[0];
        let Some(&(_, is_written)) = addresses.iter().find(|known| known.0 == address) else { continue };
        if cells.iter().all(|cell| cell.address != address) {
            cells.push(open_cell(loop_plan, id, is_written));
            let is_stale = place > first_store || progress == Some(Progress::MustStop);
            progress = Some(if is_stale { Progress::MustStop } else { Progress::MayContinue });
        }
        promoted.insert(id, cells.iter().position(|cell| cell.address == address)?);
        let evolution = evolution.get_or_insert_with(|| loop_plan.evolution());
        let start = evolution.of(&mut loop_plan.setup(), address).map_or(Linear::default(), |form| form.start);
        loop_plan.known.sites[place].footprint = Footprint::Stream { start, stride: 0 };
        (loop_plan.known.sites[place].recipe, loop_plan.known.sites[place].cell) = (None, Some(address));
        loop_plan.keep_footprint(place);
    }
    progress.as_ref()?;
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let Some(cell) = promoted.get(id).map(|&place| &mut cells[place]) else { return Rewrite::Keep };
        let Some(&stored) = editor.plan[id].operands.get(1) else { return Rewrite::Replace(cell.value) };
        cell.value = editor.plan[id].mask.map_or(stored, |mask| editor.select(mask, stored, cell.value));
        Rewrite::Remove
    });
    cells.iter().for_each(|cell| close_cell(loop_plan, cell));
    if progress == Some(Progress::MustStop) {
        loop_plan.simplify();
    }
    progress
}

/// The invariant addresses that the first iteration surely reads, or surely writes if any iteration does, and that
/// are always accessed with one type. Each comes with whether it is written.
fn promotable_addresses(loop_plan: &Recognizing) -> Vec<(RecipeId, bool)> {
    let plan = &loop_plan.plan;
    let before_exits = plan[loop_plan.body].recipes.iter().take_while(|&&id| plan[id].kind != Kind::Break);
    let mut addresses = Vec::new();
    for &id in
        before_exits.filter(|&&id| plan[id].mask.is_none() && plan[id].op().is_some_and(|op| op.access().is_some()))
    {
        let (address, stores) = (plan[id].operands[0], plan[id].ty == Type::VOID);
        if !plan.is_invariant(address) || addresses.iter().any(|&(known, _)| known == address) {
            continue;
        }
        let mut others = loop_plan.known.sites.iter().filter_map(|site| Some((site, site.recipe?)));
        let fits = |(site, other): (&Site, RecipeId)| {
            plan[other].operands[0] != address
                || plan.accessed_type(other) == plan.accessed_type(id)
                    && if stores { !site.repeats } else { !site.writes }
        };
        if others.all(fits) {
            addresses.push((address, stores));
        }
    }
    addresses
}

fn open_cell(loop_plan: &mut Recognizing, first: RecipeId, is_written: bool) -> Cell {
    let (address, origin) = (loop_plan.plan[first].operands[0], loop_plan.plan[first].origin);
    let access = Access::aligned(1);
    let load =
        Recipe { origin, ..Recipe::new(Kind::Op(Op::Load(access)), loop_plan.plan.accessed_type(first), &[address]) };
    let loaded = loop_plan.setup().add(load);
    let phi = is_written.then(|| crate::plan::Editor { origin, ..loop_plan.body() }.phi(Carry::Value, loaded));
    Cell { address, access, phi, value: phi.unwrap_or(loaded) }
}

fn close_cell(loop_plan: &mut Recognizing, cell: &Cell) {
    let Some(phi) = cell.phi else { return };
    loop_plan.plan[phi].operands[1] = cell.value;
    for (region, value) in [(loop_plan.resume, phi), (loop_plan.finish, cell.value)] {
        let Some(handover) = loop_plan.plan[region].recipes.pop() else { continue };
        let mut editor = loop_plan.plan.edit(region);
        let value = editor.final_value(value);
        editor.recipe(Kind::Op(Op::Store(cell.access)), Type::VOID, &[cell.address, value]);
        loop_plan.plan[region].recipes.push(handover);
    }
}
