//! Copies a body through [`Structure`], which simplifies its control flow, and unrolls loops on the way.
//!
//! An unrolled loop that can still be left early stays a `Loop` that ends in a break, so it never repeats.

use itertools::Itertools;

use super::{Arm, Structure};
use crate::ir::{Emit, Op};
use crate::plan::{Editor, Kind, Plan, RecipeId, RecipeMap, RegionId};

/// A copy of `plan` in which each loop that is a key of `unrolled` is written out. Such a loop must be left, on a
/// condition that folds, before it has been entered more often than its value says.
pub fn rebuild(plan: &Plan, unrolled: &RecipeMap<u32>) -> Plan {
    let mut empty = Plan::new(plan.index_type);
    empty.inputs.clone_from(&plan.inputs);
    let mut copies = RecipeMap::with_capacity(plan.recipes.capacity());
    for (id, input) in plan.recipes.iter().filter(|(_, recipe)| matches!(recipe.kind, Kind::Input(_))) {
        copies.insert(id, empty.recipes.insert(input.clone()));
    }
    let mut copier = Copier { old: plan, new: Structure::new(empty), copies, unrolled, carried: RecipeMap::new() };
    copier.region(plan.root);
    copier.new.finish()
}

struct Copier<'a> {
    old: &'a Plan,
    new: Structure,
    copies: RecipeMap<RecipeId>,
    unrolled: &'a RecipeMap<u32>,
    /// For each break, what it passes to the merges after its loop.
    carried: RecipeMap<Vec<RecipeId>>,
}

impl Copier<'_> {
    fn region(&mut self, region: RegionId) {
        let old = self.old;
        let recipes = &old[region].recipes;
        for (place, &id) in recipes.iter().enumerate() {
            match old[id].kind {
                _ if !self.new.is_reachable() => return,
                Kind::If(arms) => self.branch(old[id].operands[0], arms, old.merges(&recipes[place + 1..])),
                Kind::Loop(body) => self.repeat(id, body, old.merges(&recipes[place + 1..])),
                Kind::Break => {
                    let condition = self.copy_of(old[id].operands[0]);
                    let values = self.carried[id].clone().into_iter().map(|value| self.copy_of(value)).collect();
                    self.new.leave_if(condition, values);
                }
                Kind::Merge | Kind::Phi(_) => {}
                _ => self.operation(id),
            }
        }
    }

    fn operation(&mut self, id: RecipeId) {
        let mut recipe = self.old[id].clone();
        recipe.inputs_mut().for_each(|input| *input = self.copy_of(*input));
        let mut editor = Editor { origin: recipe.origin, ..self.new.edit() };
        self.copies.insert(id, editor.add_simplified(recipe));
    }

    fn branch(&mut self, condition: RecipeId, arms: [RegionId; 2], merges: &[RecipeId]) {
        let condition = self.copy_of(condition);
        let values = match self.new.plan.constant(condition) {
            Some(holds) => {
                let way = usize::from(holds == 0);
                self.region(arms[way]);
                Some(self.operands(merges, way))
            }
            None => {
                let [then, otherwise] = [0, 1].map(|way| self.arm(arms[way], merges, way));
                self.new.join(condition, then, otherwise)
            }
        };
        self.bind(merges, values.unwrap_or_default());
    }

    fn arm(&mut self, region: RegionId, merges: &[RecipeId], way: usize) -> Arm {
        self.new.open_arm();
        self.region(region);
        let values = self.operands(merges, way);
        self.new.close_arm(values)
    }

    fn repeat(&mut self, id: RecipeId, body: RegionId, merges: &[RecipeId]) {
        let old = self.old;
        for (way, exit) in old.breaks(body).into_iter().enumerate() {
            self.carried.insert(exit, merges.iter().map(|&merge| old[merge].operands[way]).collect());
        }
        let phis = old.phis(body);
        let starts = self.operands(phis, 0);
        let new_phis = self.new.open_loop(&starts);
        let copies = self.unrolled.get(id).copied();
        let mut values = if copies.is_some() { starts } else { new_phis.clone() };
        for _ in 0..copies.unwrap_or(1) {
            self.bind(phis, values);
            self.region(body);
            values = self.operands(phis, 1);
        }
        assert!(copies.is_none() || !self.new.is_reachable(), "an unrolled loop ends within its trip count");
        let results = self.new.close_loop(&new_phis, &values).unwrap_or_else(|| {
            merges.iter().map(|&merge| self.new.edit().emit(Op::Poison, old[merge].ty, &[])).collect()
        });
        self.bind(merges, results);
    }

    /// The copy of one operand of each of `recipes`; nothing where control does not get to.
    fn operands(&mut self, recipes: &[RecipeId], place: usize) -> Vec<RecipeId> {
        let recipes = if self.new.is_reachable() { recipes } else { &[] };
        recipes.iter().map(|&id| self.copy_of(self.old[id].operands[place])).collect_vec()
    }

    fn bind(&mut self, recipes: &[RecipeId], values: Vec<RecipeId>) {
        self.copies.extend(recipes.iter().copied().zip(values));
    }

    fn copy_of(&mut self, id: RecipeId) -> RecipeId {
        if let Some(&copy) = self.copies.get(id) {
            return copy;
        }
        let constant = self.old[id].op().expect("all that is not yet copied is a constant").clone();
        let copy = self.new.edit().emit(constant, self.old[id].ty, &[]);
        self.copies.insert(id, copy);
        copy
    }
}

impl Plan {
    /// The merges with which `recipes` start.
    pub fn merges<'a>(&self, recipes: &'a [RecipeId]) -> &'a [RecipeId] {
        &recipes[..recipes.iter().take_while(|&&id| self[id].kind == Kind::Merge).count()]
    }

    /// The breaks in `region` that leave the loop around it, in the order of a merge's operands.
    pub fn breaks(&self, region: RegionId) -> Vec<RecipeId> {
        let within = |&id: &RecipeId| match &self[id].kind {
            Kind::Break => vec![id],
            Kind::Loop(_) => Vec::new(),
            kind => kind.regions().iter().flat_map(|&inner| self.breaks(inner)).collect(),
        };
        self[region].recipes.iter().flat_map(within).collect()
    }
}
