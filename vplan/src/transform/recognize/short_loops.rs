//! Writes out each inner loop that constants end within a few rounds.
//!
//! Its accesses then have constant offsets, so they can form interleave groups, and what it reads by its counter alone
//! moves out of the outer loop. A lane that leaves sooner is masked in the later copies, and keeps what it left with.

use crate::ir::Emit;
use crate::lanes::{Context, Outcome, Recognizing};
use crate::plan::{Editor, Kind, RecipeId, RecipeMap, RegionId, Rewrite};

const MOST_TRIPS: usize = 16;
/// The most recipes that one loop may grow to.
const MOST_RECIPES: usize = 256;

pub(crate) fn write_out_short_loops(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    write_out_all(loop_plan);
    Ok(())
}

pub(super) fn write_out_all(loop_plan: &mut Recognizing) {
    for (inner, header) in loop_plan.known.inner_loops.clone() {
        let is_loop = |&id: &RecipeId| matches!(loop_plan.plan[id].kind, Kind::Loop(_));
        if loop_plan.plan.regions.get(inner).is_none_or(|region| region.recipes.iter().any(is_loop)) {
            continue;
        }
        let mut trial = loop_plan.plan.clone();
        let mut rounds = Vec::new();
        trial.rewrite(loop_plan.body, |editor, id| match editor.plan[id].kind {
            Kind::Loop(region) if region == inner => {
                rounds = write_out(editor, region, editor.plan[id].mask).unwrap_or_default();
                Rewrite::Remove
            }
            Kind::Merge => left_with(editor, &rounds, editor.plan[id].operands[0]).into(),
            _ => Rewrite::Keep,
        });
        if !rounds.is_empty() {
            trial.regions.remove(inner);
            loop_plan.plan = trial;
            loop_plan.known.written_out.push((header, rounds.len() as u32));
            loop_plan.simplify();
        }
    }
}

/// One copy of the loop's body.
struct Round {
    copies: RecipeMap<RecipeId>,
    leaves: RecipeId,
}

/// Copies the loop until its break folds to true.
fn write_out(editor: &mut Editor, region: RegionId, mut entered: Option<RecipeId>) -> Option<Vec<Round>> {
    let (recipes, phis) = (editor.plan[region].recipes.clone(), editor.plan.phis(region).len());
    let (&exit, work) = recipes[phis..].split_last().expect("an inner loop ends in its break");
    let copy_of = |copies: &RecipeMap<RecipeId>, id: RecipeId| copies.get(id).copied().unwrap_or(id);
    let (mut rounds, mut copies) = (Vec::new(), RecipeMap::new());
    for trip in 0..MOST_TRIPS.min(MOST_RECIPES / recipes.len()) {
        let incoming = |&phi: &RecipeId| (phi, copy_of(&copies, editor.plan[phi].operands[usize::from(trip > 0)]));
        copies.extend(recipes[..phis].iter().map(incoming).collect::<Vec<_>>());
        for &id in work {
            let mut recipe = editor.plan[id].clone();
            recipe.inputs_mut().for_each(|input| *input = copy_of(&copies, *input));
            editor.origin = recipe.origin;
            // Any but the last leaves the outer loop.
            if recipe.kind == Kind::Break {
                let leaves_both = editor.restrict(entered, recipe.operands[0]);
                editor.recipe(Kind::Break, recipe.ty, &[leaves_both]);
                continue;
            }
            let own = recipe.mask.take().filter(|&mask| editor.as_constant(mask) != Some(1));
            if editor.plan.needs_mask(&recipe) {
                recipe.mask = own.map(|own| editor.restrict(entered, own)).or(entered);
            }
            copies.insert(id, editor.add_simplified(recipe));
        }
        let leaves = copy_of(&copies, editor.plan[exit].operands[0]);
        rounds.push(Round { copies: copies.clone(), leaves });
        match editor.as_constant(leaves) {
            Some(1) => return Some(rounds),
            Some(_) => {}
            // Where nothing has folded, no constant is going to end the loop.
            None if !recipes[..phis].iter().any(|&phi| editor.as_constant(copies[phi]).is_some()) => return None,
            None => {
                let stays = editor.not(leaves);
                entered = Some(editor.restrict(entered, stays));
            }
        }
    }
    None
}

/// What `value` was in the round in which a lane left, if it is of the loop that these are the rounds of.
fn left_with(editor: &mut Editor, rounds: &[Round], value: RecipeId) -> Option<RecipeId> {
    let (last, earlier) = rounds.split_last()?;
    let choose = |later, round: &Round| editor.select(round.leaves, round.copies[value], later);
    Some(earlier.iter().rfold(*last.copies.get(value)?, choose))
}
