//! Writes out each inner loop that goes round a few times, the same in every lane.
//!
//! Its accesses then have constant offsets, so they can form interleave groups, and what it reads by its counter alone
//! moves out of the outer loop.

use crate::ir::Emit;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, RecipeId, RecipeMap, RegionId, Rewrite};

const MOST_TRIPS: u32 = 16;
/// The most recipes that one loop may grow to.
const MOST_RECIPES: usize = 256;

pub(crate) fn write_out_short_loops(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    for (inner, header) in loop_plan.known.inner_loops.clone() {
        if loop_plan.plan[inner].recipes.iter().any(|&id| matches!(loop_plan.plan[id].kind, Kind::Loop(_))) {
            continue;
        }
        let mut trial = loop_plan.plan.clone();
        let (mut last, mut trips) = (RecipeMap::new(), None);
        trial.rewrite(loop_plan.body, |editor, id| match editor.plan[id].kind {
            Kind::Loop(region) if region == inner => {
                trips = write_out(editor, region, editor.plan[id].mask, &mut last);
                Rewrite::Remove
            }
            Kind::Merge => last.get(editor.plan[id].operands[0]).copied().into(),
            _ => Rewrite::Keep,
        });
        if let Some(trips) = trips {
            trial.regions.remove(inner);
            loop_plan.plan = trial;
            loop_plan.known.written_out.push((header, trips));
            loop_plan.simplify();
        }
    }
    Ok(())
}

/// Copies the loop until its break folds to true, and returns how often that was. `copies` is left with the last.
fn write_out(
    editor: &mut Editor,
    region: RegionId,
    entered: Option<RecipeId>,
    copies: &mut RecipeMap<RecipeId>,
) -> Option<u32> {
    let (recipes, phis) = (editor.plan[region].recipes.clone(), editor.plan.phis(region).len());
    let copy_of = |copies: &RecipeMap<RecipeId>, id: RecipeId| copies.get(id).copied().unwrap_or(id);
    for trip in 1..=MOST_TRIPS.min((MOST_RECIPES / recipes.len()) as u32) {
        let incoming = |&phi: &RecipeId| (phi, copy_of(copies, editor.plan[phi].operands[usize::from(trip > 1)]));
        copies.extend(recipes[..phis].iter().map(incoming).collect::<Vec<_>>());
        for &id in &recipes[phis..] {
            let mut recipe = editor.plan[id].clone();
            recipe.inputs_mut().for_each(|input| *input = copy_of(copies, *input));
            if recipe.kind == Kind::Break {
                if editor.as_constant(recipe.operands[0])? == 1 {
                    return Some(trip);
                }
                continue;
            }
            editor.origin = recipe.origin;
            let own = recipe.mask.take().filter(|&mask| editor.as_constant(mask) != Some(1));
            if editor.plan.needs_mask(&recipe) {
                recipe.mask = own.map(|own| editor.restrict(entered, own)).or(entered);
            }
            copies.insert(id, editor.add_simplified(recipe));
        }
    }
    None
}
