//! Builds structured control flow in its simplest shape.
//!
//! Cheap branches become selects, the code beside a branch that leaves its loop moves out of the branch, values
//! that do not change get no phi or merge, and a loop that never repeats is no loop.

use itertools::Itertools;

use crate::ir::{Emit, Op, Type, UnaryOp};
use crate::plan::{Carry, Editor, Kind, Plan, RecipeId, RecipeMap, RegionId};

/// The most operations of an arm that are cheaper to run always than to branch around.
const SPECULATION_LIMIT: usize = 8;

/// A plan that is being written from top to bottom.
pub struct Structure {
    /// What has been written so far.
    pub plan: Plan,
    open: Vec<Open>,
    is_reachable: bool,
    trivial_phis: RecipeMap<RecipeId>,
}

struct Open {
    region: RegionId,
    /// The breaks within it that leave the nearest loop, in order.
    exits: Vec<Exit>,
}

struct Exit {
    recipe: RecipeId,
    values: Vec<RecipeId>,
}

/// One finished side of a branch.
pub struct Arm {
    code: Open,
    /// What it hands on, unless it always leaves the loop.
    values: Option<Vec<RecipeId>>,
}

impl Structure {
    /// Goes on at the end of `plan`.
    pub fn new(plan: Plan) -> Self {
        let open = vec![Open { region: plan.root, exits: Vec::new() }];
        Self { plan, open, is_reachable: true, trivial_phis: RecipeMap::new() }
    }

    /// The plan, without its dead recipes.
    pub fn finish(mut self) -> Plan {
        self.plan.replace_uses(&self.trivial_phis);
        self.plan.remove_dead();
        self.plan
    }

    /// Adds recipes at the current place.
    pub fn edit(&mut self) -> Editor<'_> {
        let region = self.innermost().region;
        self.plan.edit(region)
    }

    /// Whether control can get to the current place. Nothing should be added where it cannot.
    pub fn is_reachable(&self) -> bool {
        self.is_reachable
    }

    /// How many arms and loops are open.
    pub fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// Starts one side of a branch.
    pub fn open_arm(&mut self) {
        self.open_region("branch");
    }

    /// Ends the side of a branch, which hands on `values`.
    pub fn close_arm(&mut self, values: Vec<RecipeId>) -> Arm {
        let values = std::mem::replace(&mut self.is_reachable, true).then_some(values);
        Arm { code: self.close_region(), values }
    }

    /// Adds the branch, and returns the values of the side that was taken; none if neither goes on.
    pub fn join(&mut self, condition: RecipeId, mut then: Arm, mut otherwise: Arm) -> Option<Vec<RecipeId>> {
        match (then.values.take(), otherwise.values.take()) {
            (Some(first), Some(second)) => Some(self.merge(condition, [then.code, otherwise.code], &first, &second)),
            (None, values) => self.guard(condition, then.code, otherwise.code, values),
            (values, None) => {
                let inverse = self.edit().not(condition);
                self.guard(inverse, otherwise.code, then.code, values)
            }
        }
    }

    /// Starts a loop, and returns a phi for each of `starts`.
    pub fn open_loop(&mut self, starts: &[RecipeId]) -> Vec<RecipeId> {
        self.open_region("loop");
        let mut editor = self.edit();
        starts.iter().map(|&start| editor.recipe(Kind::Phi(Carry::Value), editor.type_of(start), &[start])).collect()
    }

    /// Leaves the nearest loop with `values` if `condition` holds.
    pub fn leave_if(&mut self, condition: RecipeId, values: Vec<RecipeId>) {
        let known = self.plan.constant(condition);
        if known != Some(0) {
            let recipe = self.edit().recipe(Kind::Break, Type::VOID, &[condition]);
            self.innermost().exits.push(Exit { recipe, values });
            self.is_reachable = known.is_none();
        }
    }

    /// Ends a loop whose `phis` go on with `nexts`. Returns the values that it is left with, if it ever is.
    pub fn close_loop(&mut self, phis: &[RecipeId], nexts: &[RecipeId]) -> Option<Vec<RecipeId>> {
        let repeats = std::mem::replace(&mut self.is_reachable, true);
        let Open { region, mut exits } = self.close_region();
        for (place, &phi) in phis.iter().enumerate() {
            let start = self.plan[phi].operands[0];
            let next = if repeats { self.resolve(nexts[place]) } else { start };
            self.plan[phi].operands.push(next);
            if next == phi || next == start {
                self.trivial_phis.insert(phi, start);
            }
        }
        self.plan[region].recipes.retain(|&id| !self.trivial_phis.contains_key(id));
        exits.iter_mut().flat_map(|exit| &mut exit.values).for_each(|value| *value = self.resolve(*value));
        if !repeats && exits.len() == 1 {
            self.plan[region].recipes.pop();
            self.splice(Open { region, exits: Vec::new() });
            return exits.pop().map(|exit| exit.values);
        }
        self.edit().recipe(Kind::Loop(region), Type::VOID, &[]);
        let ways = |place: usize| exits.iter().map(|exit| exit.values[place]).collect_vec();
        Some((0..exits.first()?.values.len()).map(|place| self.leave_with(&ways(place))).collect())
    }

    fn leave_with(&mut self, ways: &[RecipeId]) -> RecipeId {
        if ways.iter().all_equal() && self.sees(ways[0]) { ways[0] } else { self.add_merge(ways) }
    }

    fn merge(
        &mut self,
        condition: RecipeId,
        arms: [Open; 2],
        first: &[RecipeId],
        second: &[RecipeId],
    ) -> Vec<RecipeId> {
        if arms.iter().all(|arm| self.can_speculate(&self.plan[arm.region].recipes)) {
            arms.into_iter().for_each(|arm| self.splice(arm));
        } else {
            self.add_branch(condition, arms);
        }
        // Merges must follow the branch directly, so they all come before the selects.
        let pairs = || first.iter().copied().zip(second.iter().copied());
        let mut merge = |(x, y)| (x != y && !(self.sees(x) && self.sees(y))).then(|| self.add_merge(&[x, y]));
        let merges = pairs().map(&mut merge).collect_vec();
        pairs().zip(merges).map(|((x, y), merge)| merge.unwrap_or_else(|| self.choose(condition, x, y))).collect()
    }

    /// `condition ? then : otherwise`, where poison stands for a value that nothing will look at.
    pub(super) fn choose(&mut self, condition: RecipeId, then: RecipeId, otherwise: RecipeId) -> RecipeId {
        match (self.plan[then].op(), self.plan[otherwise].op()) {
            (Some(Op::Poison), _) => otherwise,
            (_, Some(Op::Poison)) => then,
            _ => self.edit().select(condition, then, otherwise),
        }
    }

    /// Runs `leaving`, which ends in a break, if `condition` holds, and then `staying`.
    fn guard(
        &mut self,
        condition: RecipeId,
        leaving: Open,
        staying: Open,
        values: Option<Vec<RecipeId>>,
    ) -> Option<Vec<RecipeId>> {
        let recipes = &self.plan[leaving.region].recipes;
        if let [Exit { recipe, .. }] = leaving.exits[..]
            && self.can_speculate(&recipes[..recipes.len() - 1])
        {
            self.plan[recipe].operands[0] = condition;
            self.splice(leaving);
        } else {
            let nothing = Open { region: self.plan.add_region("branch"), exits: Vec::new() };
            self.add_branch(condition, [leaving, nothing]);
        }
        self.splice(staying);
        self.is_reachable = values.is_some();
        values
    }

    fn can_speculate(&self, recipes: &[RecipeId]) -> bool {
        let is_free = |id: RecipeId| matches!(self.plan[id].op(), Some(Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs)));
        recipes.iter().all(|&id| self.plan[id].kind.effects().is_empty())
            && recipes.iter().filter(|&&id| !is_free(id)).count() <= SPECULATION_LIMIT
    }

    fn add_branch(&mut self, condition: RecipeId, arms: [Open; 2]) {
        self.edit().recipe(Kind::If([arms[0].region, arms[1].region]), Type::VOID, &[condition]);
        self.innermost().exits.extend(arms.into_iter().flat_map(|arm| arm.exits));
    }

    fn add_merge(&mut self, ways: &[RecipeId]) -> RecipeId {
        let ty = self.plan[ways[0]].ty;
        self.edit().recipe(Kind::Merge, ty, ways)
    }

    /// Moves all of `code` to the current place.
    fn splice(&mut self, code: Open) {
        let here = self.innermost().region;
        for id in self.plan.regions.remove(code.region).into_iter().flat_map(|region| region.recipes) {
            self.plan[id].region = Some(here);
            self.plan[here].recipes.push(id);
        }
        self.innermost().exits.extend(code.exits);
    }

    fn sees(&self, id: RecipeId) -> bool {
        self.plan[id].region.is_none_or(|region| self.open.iter().any(|open| open.region == region))
    }

    fn resolve(&self, id: RecipeId) -> RecipeId {
        self.trivial_phis.get(id).map_or(id, |&start| self.resolve(start))
    }

    fn open_region(&mut self, name: &'static str) {
        self.open.push(Open { region: self.plan.add_region(name), exits: Vec::new() });
    }

    fn close_region(&mut self) -> Open {
        self.open.pop().expect("each region that is closed was opened")
    }

    fn innermost(&mut self) -> &mut Open {
        self.open.last_mut().expect("the root stays open")
    }
}
