//! Adding, replacing and removing recipes.

use super::*;
use crate::ir::{Emit, Flags, Origin};

/// Adds recipes at the end of a region. Invariant operations go before the loop instead, once each.
pub struct Editor<'a> {
    /// The plan that grows.
    pub plan: &'a mut Plan,
    /// The region that recipes go to.
    pub region: RegionId,
    /// The origin that they get.
    pub origin: Origin,
    /// Whether invariant operations move to [`Plan::invariant_regions`].
    pub hoists: bool,
    /// Whether what it makes is known not to trap, so that a division can move too.
    pub never_traps: bool,
}

/// What becomes of a recipe in [`Plan::rewrite`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rewrite {
    /// It stays, after whatever was just added.
    Keep,
    /// It goes, and its users get this value.
    Replace(RecipeId),
    /// It goes; nothing uses it.
    Remove,
}

impl From<Option<RecipeId>> for Rewrite {
    fn from(replacement: Option<RecipeId>) -> Self {
        replacement.map_or(Self::Keep, Self::Replace)
    }
}

impl Plan {
    /// An editor at the end of `region`.
    pub fn edit(&mut self, region: RegionId) -> Editor<'_> {
        Editor { hoists: !self[region].follows_loop, never_traps: false, plan: self, region, origin: Origin::NONE }
    }

    /// Offers `rewrite` each recipe of `region` and of the regions within it, in order, with an editor that adds
    /// just before that recipe. It sees operands already replaced, the `next` of phis aside.
    pub fn rewrite(&mut self, region: RegionId, mut rewrite: impl FnMut(&mut Editor, RecipeId) -> Rewrite) {
        let mut replaced = RecipeMap::with_capacity(self.recipes.capacity());
        self.rewrite_region(region, &mut rewrite, &mut replaced);
        self.replace_uses(&replaced);
    }

    fn rewrite_region(
        &mut self,
        region: RegionId,
        rewrite: &mut impl FnMut(&mut Editor, RecipeId) -> Rewrite,
        replaced: &mut RecipeMap<RecipeId>,
    ) {
        let room = Vec::with_capacity(2 * self[region].recipes.len());
        for id in std::mem::replace(&mut self[region].recipes, room) {
            if !replaced.is_empty() {
                self[id].inputs_mut().for_each(|input| *input = resolve(replaced, *input));
            }
            let origin = self[id].origin;
            match rewrite(&mut Editor { origin, ..self.edit(region) }, id) {
                Rewrite::Replace(new) if new != id => _ = replaced.insert(id, new),
                Rewrite::Remove => {}
                Rewrite::Keep | Rewrite::Replace(_) => {
                    self[region].recipes.push(id);
                    for inner in SmallVec::<[RegionId; 2]>::from_slice(self[id].kind.regions()) {
                        self.rewrite_region(inner, rewrite, replaced);
                    }
                }
            }
        }
    }

    /// Makes every user of a key of `replaced` use its value.
    pub fn replace_uses(&mut self, replaced: &RecipeMap<RecipeId>) {
        if !replaced.is_empty() {
            let inputs = self.recipes.values_mut().flat_map(Recipe::inputs_mut);
            inputs.chain(self.frame.values_mut()).for_each(|id| *id = resolve(replaced, *id));
        }
    }

    /// Removes every recipe that nothing with an effect, and nothing in the frame, depends on.
    pub fn remove_dead(&mut self) {
        let mut live = RecipeMap::with_capacity(self.recipes.capacity());
        let mut pending: SmallVec<[RecipeId; 64]> = self.frame.values().collect();
        self.visit(self.root, &mut |id| {
            if self[id].kind.effects().must_run() {
                pending.push(id);
            }
        });
        while let Some(id) = pending.pop() {
            if live.insert(id, ()).is_none() {
                self[id].inputs().for_each(|input| pending.push(input));
            }
        }
        if live.len() == self.recipes.len() {
            return;
        }
        self.regions.values_mut().for_each(|region| region.recipes.retain(|&id| live.contains_key(id)));
        self.interned.retain(|_, id| live.contains_key(*id));
        self.recipes.retain(|id, _| live.contains_key(id));
    }
}

fn resolve(replaced: &RecipeMap<RecipeId>, mut id: RecipeId) -> RecipeId {
    while let Some(&new) = replaced.get(id) {
        id = new;
    }
    id
}

impl Editor<'_> {
    /// Adds `recipe` here, as it is.
    pub fn add(&mut self, recipe: Recipe) -> RecipeId {
        let origin = if recipe.origin == Origin::NONE { self.origin } else { recipe.origin };
        let id = self.plan.recipes.insert(Recipe { region: Some(self.region), origin, ..recipe });
        self.plan[self.region].recipes.push(id);
        id
    }

    /// Adds a recipe on all lanes here.
    pub fn recipe(&mut self, kind: Kind, ty: Type, operands: &[RecipeId]) -> RecipeId {
        self.add(Recipe::new(kind, ty, operands))
    }

    /// Adds `recipe`, folded or hoisted if it is a plain operation.
    pub fn add_simplified(&mut self, recipe: Recipe) -> RecipeId {
        match recipe {
            Recipe { kind: Kind::Op(op), mask: None, length: None, .. } => {
                self.emit_with(op, recipe.ty, &recipe.operands, recipe.flags)
            }
            _ => self.add(recipe),
        }
    }

    /// Runs the scalar `recipe` if its mask holds. Otherwise its value is zero.
    pub fn guarded(&mut self, mut recipe: Recipe) -> RecipeId {
        let ty = recipe.ty;
        let Some(mask) = recipe.mask.take().filter(|&mask| self.as_constant(mask) != Some(1)) else {
            return self.add(recipe);
        };
        let regions = ["pred.if", "pred.skip"].map(|name| self.plan.add_region(name));
        let value = self.at(regions[0]).add(recipe);
        let branch = self.recipe(Kind::If(regions), Type::VOID, &[mask]);
        if ty == Type::VOID {
            return branch;
        }
        let nothing = self.constant(ty, 0);
        self.recipe(Kind::Merge, ty, &[value, nothing])
    }

    /// Adds a phi to the loop whose region this is. Its `next` is itself until the caller sets it.
    pub fn phi(&mut self, carry: Carry, start: RecipeId) -> RecipeId {
        let phi = Recipe::new(Kind::Phi(carry), self.plan[start].ty, &[start]);
        let id = self.plan.recipes.insert(Recipe { region: Some(self.region), origin: self.origin, ..phi });
        self.plan[id].operands.push(id);
        let is_phi = |&&other: &&RecipeId| matches!(self.plan[other].kind, Kind::Phi(_));
        let place = self.plan[self.region].recipes.iter().take_while(is_phi).count();
        self.plan[self.region].recipes.insert(place, id);
        id
    }

    /// An editor at the end of another region.
    pub fn at(&mut self, region: RegionId) -> Editor<'_> {
        Editor { plan: self.plan, region, ..*self }
    }

    /// `first && second`, where no mask means all lanes.
    pub fn restrict(&mut self, first: Option<RecipeId>, second: RecipeId) -> RecipeId {
        first.map_or(second, |first| self.both(first, second))
    }

    /// The invariant region for an operation, if it can go in one.
    fn home(&self, op: &Op, ty: Type, operands: &[RecipeId]) -> Option<RegionId> {
        let [shared, staged] =
            self.plan.invariant_regions.filter(|_| self.hoists && (self.never_traps || op.effects().is_empty()))?;
        let is_staged = ty.is_vector() || operands.iter().any(|&operand| self.plan[operand].region == Some(staged));
        let is_invariant = operands.iter().all(|&operand| self.plan.is_invariant(operand));
        is_invariant.then_some(if is_staged { staged } else { shared })
    }
}

impl Emit for Editor<'_> {
    type Value = RecipeId;

    fn index_type(&self) -> Type {
        self.plan.index_type
    }

    fn type_of(&self, value: RecipeId) -> Type {
        self.plan[value].ty
    }

    fn definition(&self, value: RecipeId) -> Option<(&Op, &[RecipeId])> {
        self.plan.operation(value)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[RecipeId], flags: Flags) -> RecipeId {
        let region = if op.floats() { None } else { self.home(&op, ty, operands) };
        if region.is_none() && !op.floats() {
            return self.add(Recipe { flags, ..Recipe::new(Kind::Op(op), ty, operands) });
        }
        let key = (op, ty, SmallVec::from_slice(operands));
        if let Some(&known) = self.plan.interned.get(&key) {
            self.plan[known].flags &= flags;
            return known;
        }
        // A broadcast serves all users of its operand, so it is not named after the first.
        let origin = if region.is_some() && key.0 != Op::Broadcast { self.origin } else { Origin::NONE };
        let id = self.plan.recipes.insert(Recipe {
            flags,
            origin,
            region,
            ..Recipe::new(Kind::Op(key.0.clone()), ty, operands)
        });
        region.into_iter().for_each(|region| self.plan[region].recipes.push(id));
        self.plan.interned.insert(key, id);
        id
    }
}
