//! Unrolls the vector loop into parts.
//!
//! Each part is a copy of the body that starts where the one before it ends: a threaded phi is that part's next
//! value, which is all it takes for inductions, recurrences, scans and explicit lengths. Only accumulators get a phi
//! per part, and a vector induction takes all its steps at once, so that no chain of additions goes round the loop.
//! An exit test is not copied: all parts run up to it, and it takes their masks as its operands.

use crate::ir::{BinaryOp, Emit};
use crate::lanes::Proven;
use crate::plan::{Carry, Editor, Kind, Plan, Recipe, RecipeId, RecipeMap, RegionId};

pub(crate) fn unroll(loop_plan: &mut Proven, factor: u32) {
    if factor == 1 {
        return;
    }
    let (body, middle, handover) = (loop_plan.body, loop_plan.middle, loop_plan.handover());
    let phis = loop_plan.find(|kind| matches!(kind, Kind::Phi(_)));
    let counters: Vec<_> = phis.iter().filter_map(|&phi| Some((phi, loop_plan.vector_step(phi)?))).collect();
    let recipes = loop_plan.plan[body].recipes.split_off(phis.len());
    let mut unroller =
        Unroller { parts: vec![RecipeMap::new(); factor as usize], nexts: RecipeMap::new(), index: loop_plan.index };
    let mut editor = loop_plan.body();
    phis.iter().for_each(|&phi| unroller.open(&mut editor, phi));
    for segment in recipes.split_inclusive(|&id| is_exit(editor.plan, id)).collect::<Vec<_>>() {
        unroller.segment(&mut editor, segment, &phis);
    }
    for (phi, step) in counters {
        let latch = editor.plan[body].recipes.pop();
        editor.plan[phi].operands[1] = if editor.type_of(step).is_float() {
            let parts = editor.float(editor.type_of(step), factor.into());
            let stride = editor.binary(BinaryOp::FMul, step, parts);
            editor.binary(BinaryOp::FAdd, phi, stride)
        } else {
            let stride = editor.binary_constant(BinaryOp::Mul, step, factor.into());
            editor.binary(BinaryOp::Add, phi, stride)
        };
        editor.plan[body].recipes.extend(latch);
    }
    loop_plan.plan[middle].recipes.clear();
    unroller.value(&mut loop_plan.plan.edit(middle), 0, handover);
    share_shifts_of_index(loop_plan);
    loop_plan.plan.remove_dead();
}

/// Makes `(index + 16) >> 3` into `(index >> 3) + 2`, which an address takes in. The index never wraps.
fn share_shifts_of_index(loop_plan: &mut Proven) {
    let index = loop_plan.index;
    let shift_of_later = |editor: &Editor, id: RecipeId| {
        let (sum, amount) = editor.as_binary(id, BinaryOp::LShr)?;
        let (base, ahead) = editor.as_binary(sum, BinaryOp::Add)?;
        let (amount, ahead) = (editor.as_constant(amount)?, editor.as_signed(ahead)?);
        (base == index && ahead > 0 && u64::from(ahead.trailing_zeros()) >= amount)
            .then_some((amount, ahead as u64 >> amount))
    };
    let body = loop_plan.body();
    if body.plan[body.region].recipes.iter().all(|&id| shift_of_later(&body, id).is_none()) {
        return;
    }
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let found = shift_of_later(editor, id);
        let shared = |(amount, ahead)| {
            let shifted = editor.binary_constant(BinaryOp::LShr, index, amount);
            editor.binary_constant(BinaryOp::Add, shifted, ahead)
        };
        found.map(shared).into()
    });
}

fn is_exit(plan: &Plan, id: RecipeId) -> bool {
    matches!(plan[id].kind, Kind::Break | Kind::If(_))
}

struct Unroller {
    /// For each part, its copy of each recipe.
    parts: Vec<RecipeMap<RecipeId>>,
    /// The next value of each phi of the vector loop, before unrolling.
    nexts: RecipeMap<RecipeId>,
    index: RecipeId,
}

impl Unroller {
    fn open(&mut self, editor: &mut Editor, phi: RecipeId) {
        let (start, next) = (editor.plan[phi].operands[0], editor.plan[phi].operands[1]);
        self.nexts.insert(phi, next);
        self.parts[0].insert(phi, phi);
        if editor.plan[phi].kind == Kind::Phi(Carry::Accumulator) {
            self.parts[1..].iter_mut().for_each(|part| _ = part.insert(phi, editor.phi(Carry::Accumulator, start)));
        }
    }

    /// Copies the recipes up to an exit for every part, and then the exit once.
    fn segment(&mut self, editor: &mut Editor, segment: &[RecipeId], phis: &[RecipeId]) {
        let (&exit, recipes) = segment.split_last().expect("the body ends in its latch");
        let last_part = self.parts.len() - 1;
        for part in 0..=last_part {
            // The ways out may ask where any part starts.
            self.value(editor, part, self.index);
            for &id in recipes {
                let is_across = |id: RecipeId| matches!(editor.plan[id].kind, Kind::Across(_));
                if !is_across(id) && !editor.plan[id].inputs().any(is_across) {
                    self.value(editor, part, id);
                }
            }
        }
        // The way out of a search counts from the first part, and the latch looks at the last.
        let is_search = matches!(editor.plan[exit].kind, Kind::If(_));
        self.value(editor, if is_search { 0 } else { last_part }, exit);
        for &phi in phis {
            let is_threaded = editor.plan[phi].kind != Kind::Phi(Carry::Accumulator);
            for part in if is_threaded { last_part } else { 0 }..=last_part {
                let own = if is_threaded { phi } else { self.parts[part][phi] };
                let next = self.nexts[phi];
                if editor.plan.is_invariant(next)
                    || self.nexts.contains_key(next)
                    || self.parts[part].contains_key(next)
                {
                    editor.plan[own].operands[1] = self.value(editor, part, next);
                }
            }
        }
    }

    /// The value of `id` in `part`, copied now if it has not been.
    fn value(&mut self, editor: &mut Editor, part: usize, id: RecipeId) -> RecipeId {
        if let Some(&known) = self.parts[part].get(id) {
            return known;
        }
        if editor.plan.is_invariant(id) {
            return id;
        }
        let copy = match self.nexts.get(id) {
            Some(&next) => self.value(editor, part - 1, next),
            None => self.copy(editor, part, id),
        };
        self.parts[part].insert(id, copy);
        copy
    }

    fn copy(&mut self, editor: &mut Editor, part: usize, id: RecipeId) -> RecipeId {
        let mut recipe: Recipe = editor.plan[id].clone();
        match recipe.kind {
            Kind::Across(_) | Kind::Final if part > 0 && !self.is_per_part(editor.plan, id) => {
                return self.value(editor, 0, id);
            }
            Kind::Across(_) => {
                let each = recipe.operands.pop().expect("it has the operand that parts repeat");
                recipe.inputs_mut().for_each(|input| *input = self.value(editor, 0, *input));
                recipe.operands.extend((0..self.parts.len()).map(|part| self.value(editor, part, each)));
            }
            // The phi of an inner loop gets its next value once that loop is copied.
            Kind::Phi(_) => recipe.operands[0] = self.value(editor, part, recipe.operands[0]),
            // All else is local to its part: whatever passes between parts does so through a phi.
            _ => recipe.inputs_mut().for_each(|input| *input = self.value(editor, part, *input)),
        }
        recipe.kind.regions_mut().iter_mut().for_each(|region| *region = self.region(editor, part, *region));
        editor.origin = recipe.origin;
        editor.add_simplified(recipe)
    }

    fn is_per_part(&self, plan: &Plan, id: RecipeId) -> bool {
        plan[id].kind == Kind::Final && plan[plan[id].operands[0]].kind == Kind::Phi(Carry::Accumulator)
    }

    fn region(&mut self, editor: &mut Editor, part: usize, region: RegionId) -> RegionId {
        let (copy, recipes) = (editor.plan.add_region(editor.plan[region].name), editor.plan[region].recipes.clone());
        editor.plan[copy].trips = editor.plan[region].trips;
        // Phis of the vector loop are looked up first, so that nothing they need lands inside the region.
        for input in editor.plan.walk(region).iter().flat_map(|&id| editor.plan[id].inputs()).collect::<Vec<_>>() {
            if self.nexts.contains_key(input) {
                self.value(editor, part, input);
            }
        }
        let mut inner = editor.at(copy);
        recipes.iter().for_each(|&id| _ = self.value(&mut inner, part, id));
        for &phi in &recipes {
            if matches!(inner.plan[phi].kind, Kind::Phi(_)) {
                let next = inner.plan[phi].operands[1];
                inner.plan[self.parts[part][phi]].operands[1] = self.value(&mut inner, part, next);
            }
        }
        copy
    }
}
