//! Folds operations, merges equal recipes, moves invariant ones before the loop, and removes dead ones.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use crate::ir::{Emit, Type, fold};
use crate::plan::{Editor, Kind, Plan, RecipeId, RegionId};

/// Simplifies `region` and the regions within it. Recipes merge within a region, or with one of a region around it.
pub fn simplify(plan: &mut Plan, region: RegionId) {
    let mut seen = Seen::default();
    plan.rewrite(region, |editor, id| {
        editor.plan[id].kind.regions().iter().for_each(|&inner| _ = seen.parents.insert(inner, editor.region));
        folded(editor, id).or_else(|| seen.earlier_twin(editor, id)).into()
    });
    plan.remove_dead();
}

fn folded(editor: &mut Editor, id: RecipeId) -> Option<RecipeId> {
    let (op, operands) = editor.plan.operation(id)?;
    let (op, operands) = (op.clone(), SmallVec::<[RecipeId; 4]>::from_slice(operands));
    let (ty, flags) = (editor.plan[id].ty, editor.plan[id].flags);
    let hoists = editor.plan.invariant_regions.is_some()
        && op.effects().is_empty()
        && operands.iter().all(|&operand| editor.plan.is_invariant(operand));
    fold(editor, &op, ty, &operands).or_else(|| hoists.then(|| editor.append(op, ty, &operands, flags)))
}

type Key = (Kind, Type, SmallVec<[RecipeId; 4]>, [Option<RecipeId>; 2]);

#[derive(Default)]
struct Seen {
    recipes: FxHashMap<Key, RecipeId>,
    parents: SecondaryMap<RegionId, RegionId>,
}

impl Seen {
    fn earlier_twin(&mut self, editor: &mut Editor, id: RecipeId) -> Option<RecipeId> {
        let plan = &mut *editor.plan;
        let mut around = std::iter::successors(Some(editor.region), |&inner| self.parents.get(inner).copied());
        let recipe = &plan[id];
        if !recipe.kind.effects().is_repeatable() {
            return None;
        }
        let key = (recipe.kind.clone(), recipe.ty, recipe.operands.clone(), [recipe.mask, recipe.length]);
        let flags = recipe.flags;
        match self.recipes.entry(key) {
            Entry::Occupied(twin) if around.any(|region| plan[*twin.get()].region == Some(region)) => {
                plan[*twin.get()].flags &= flags;
                Some(*twin.get())
            }
            entry => {
                entry.insert_entry(id);
                None
            }
        }
    }
}
