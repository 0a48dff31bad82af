//! How each value differs between invocations, and which branches and loops the workgroup takes together.

use rustc_hash::FxHashSet;

use super::{Atomic, Id, Primitive, Program};
use crate::ir::{BinaryOp, Op};
use crate::plan::{Kind, RecipeId, RecipeMap, RegionId};
use crate::shading::Space;

/// The most operations that are done again in another piece, where loading the value would hide what it is.
const MOST_REPEATED: u32 = 24;

/// How the invocations of one call are put in rows, each of which is one run of an innermost loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rows {
    /// A row runs along the first axis, through as many workgroups as the caller asks for.
    Joined,
    /// A row runs along the first axis of one workgroup.
    AlongX,
    /// The workgroup is one row, since its first axis would not fill vectors.
    Whole,
}

impl Rows {
    pub fn of(program: &Program, keeps_branches: bool) -> Self {
        let needs_workgroup = |primitive: Primitive| match primitive {
            Primitive::Id(id) => matches!(id, Id::Local(0) | Id::Group(0) | Id::Index),
            // It may be waiting for another workgroup, which must then not be in the same vector.
            Primitive::Atomic(_, Atomic::Load | Atomic::Exchange | Atomic::CompareExchange) => true,
            Primitive::Load(part) | Primitive::Store(part) | Primitive::Atomic(part, _) => {
                matches!(program.variables[part.variable].space, Space::Shared | Space::Scratch)
            }
            _ => primitive.cuts(),
        };
        let mut primitives = program.plan.recipes.keys().filter_map(|id| program.primitive(id));
        match program.size {
            _ if !keeps_branches && !primitives.any(needs_workgroup) => Self::Joined,
            [x, y, z] if x.is_multiple_of(8) || y * z == 1 => Self::AlongX,
            _ => Self::Whole,
        }
    }
}

/// How a value differs between the invocations that compute it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spread {
    /// Not at all, and it can be had before the piece that it stands in.
    Uniform,
    /// By this much from each to the next in a row. This only chooses how the value is held, so no result rests on it.
    Step(i32),
    /// In any way.
    Varying,
}

impl Spread {
    pub fn step(self) -> Option<i32> {
        match self {
            Self::Uniform => Some(0),
            Self::Step(step) => Some(step),
            Self::Varying => None,
        }
    }

    fn join(self, other: Self) -> Self {
        match (self.step(), other.step()) {
            _ if self == other => self,
            (Some(0), Some(0)) => Self::Step(0),
            _ => Self::Varying,
        }
    }
}

pub(super) struct Spreads<'a> {
    program: &'a Program,
    pub rows: Rows,
    spreads: RecipeMap<Spread>,
    /// The branches, loops and breaks that stand between pieces.
    collective: RecipeMap<()>,
    /// The branches and loops in which invocations part.
    divergent: RecipeMap<()>,
    /// The loads that nothing before them in their piece could change the result of.
    settled: RecipeMap<()>,
    /// The condition of each merge that follows a branch.
    pub conditions: RecipeMap<RecipeId>,
    /// What it takes to compute a value from nothing but ids and uniform values.
    costs: RecipeMap<u32>,
    has_changed: bool,
}

impl<'a> Spreads<'a> {
    /// The branches that are `kept` stand between pieces although they hold no barrier.
    pub fn of(program: &'a Program, kept: impl IntoIterator<Item = RecipeId>) -> Self {
        let (spreads, divergent, settled, conditions, costs) = Default::default();
        let collective: RecipeMap<()> = kept.into_iter().map(|id| (id, ())).collect();
        let rows = Rows::of(program, !collective.is_empty());
        let mut all =
            Self { program, rows, spreads, collective, divergent, settled, conditions, costs, has_changed: true };
        all.find_collective(program.plan.root);
        all.find_settled(program.plan.root);
        // Each phi counts as its start until a round shows otherwise.
        while std::mem::take(&mut all.has_changed) {
            all.region(program.plan.root, true);
        }
        program.plan.visit(program.plan.root, &mut |id| all.costs.extend(all.cost(id).map(|cost| (id, cost))));
        all
    }

    pub fn spread(&self, id: RecipeId) -> Spread {
        self.spreads.get(id).copied().unwrap_or(Spread::Uniform)
    }

    pub fn is_collective(&self, id: RecipeId) -> bool {
        self.collective.contains_key(id)
    }

    pub fn is_divergent(&self, id: RecipeId) -> bool {
        self.divergent.contains_key(id)
    }

    /// Whether each piece that needs `id` computes it for itself.
    pub fn is_repeated(&self, id: RecipeId) -> bool {
        self.costs.contains_key(id)
    }

    /// Marks what holds a cut, and the breaks of such loops. Returns whether `region` holds one.
    fn find_collective(&mut self, region: RegionId) -> bool {
        let (program, mut cuts) = (self.program, false);
        for &id in &program.plan[region].recipes {
            let inner = program.plan[id].kind.regions().iter().filter(|&&inner| self.find_collective(inner)).count();
            if inner > 0 || self.is_collective(id) || program.primitive(id).is_some_and(Primitive::cuts) {
                self.collective.insert(id, ());
                cuts = true;
                if let Kind::Loop(body) = program.plan[id].kind {
                    self.mark_breaks(body);
                }
            }
        }
        cuts
    }

    /// Returns whether `region` can leave its loop.
    fn mark_breaks(&mut self, region: RegionId) -> bool {
        let (plan, mut leaves) = (&self.program.plan, false);
        for &id in &plan[region].recipes {
            let is_exit = match plan[id].kind {
                Kind::If([then, otherwise]) => self.mark_breaks(then) | self.mark_breaks(otherwise),
                ref kind => *kind == Kind::Break,
            };
            self.collective.extend(is_exit.then_some((id, ())));
            leaves |= is_exit;
        }
        leaves
    }

    fn find_settled(&mut self, region: RegionId) {
        let (program, mut stored, mut has_atomic) = (self.program, FxHashSet::default(), false);
        for &id in &program.plan[region].recipes {
            let regions = program.plan[id].kind.regions();
            if self.is_collective(id) {
                regions.iter().for_each(|&inner| self.find_settled(inner));
                (stored, has_atomic) = Default::default();
                continue;
            }
            for each in regions.iter().flat_map(|&inner| program.plan.walk(inner)).chain([id]) {
                match program.primitive(each) {
                    Some(Primitive::Store(part)) => _ = stored.insert(part.variable),
                    // It may have seen a flag that says that any other memory is ready.
                    Some(Primitive::Atomic(..)) => has_atomic = true,
                    Some(Primitive::Load(part)) if each == id && !has_atomic && !stored.contains(&part.variable) => {
                        self.settled.insert(id, ());
                    }
                    _ => {}
                }
            }
        }
    }

    /// Returns whether invocations may leave the loop around `region` at different times.
    fn region(&mut self, region: RegionId, is_collective: bool) -> bool {
        let (plan, mut parts, mut last) = (&self.program.plan, false, (false, false));
        for (place, &id) in plan[region].recipes.iter().enumerate() {
            let (recipe, is_cut) = (&plan[id], self.is_collective(id));
            let tests = |test: Spread| if is_cut { test != Spread::Uniform } else { test.step() != Some(0) };
            match recipe.kind {
                Kind::If(arms) => {
                    let diverges = tests(self.spread(recipe.operands[0]));
                    parts |= self.region(arms[0], is_cut) | self.region(arms[1], is_cut);
                    parts |= diverges && arms.iter().any(|&arm| !plan.breaks(arm).is_empty());
                    last = (is_cut, diverges);
                    let merges = plan.merges(&plan[region].recipes[place + 1..]);
                    self.conditions.extend(merges.iter().map(|&merge| (merge, recipe.operands[0])));
                }
                Kind::Loop(body) => last = (is_cut, self.region(body, is_cut)),
                Kind::Break => parts |= tests(self.spread(recipe.operands[0])),
                Kind::Merge if last.1 => self.set(id, Spread::Varying),
                Kind::Merge if self.is_uniform_choice(id) => self.set(id, Spread::Uniform),
                Kind::Merge => self.set(id, self.joined(&recipe.operands, last.0)),
                Kind::Phi(_) => {
                    let is_first = !self.spreads.contains_key(id);
                    self.set(id, self.joined(&recipe.operands[..if is_first { 1 } else { 2 }], is_collective));
                }
                _ => self.set(id, self.operation(id)),
            }
            if last.1 && !recipe.kind.regions().is_empty() {
                self.divergent.insert(id, ());
            }
        }
        parts
    }

    /// Such a merge can be a select in front of its piece.
    fn is_uniform_choice(&self, merge: RecipeId) -> bool {
        let Some(condition) = self.conditions.get(merge) else { return false };
        self.program.plan[merge].operands.iter().chain([condition]).all(|&id| self.spread(id) == Spread::Uniform)
    }

    fn set(&mut self, id: RecipeId, spread: Spread) {
        let spread = self.spreads.get(id).map_or(spread, |known| known.join(spread));
        self.has_changed |= self.spreads.insert(id, spread) != Some(spread);
    }

    /// The spread of a phi or merge. One between pieces lives in its home, and one within a piece in its loop.
    fn joined(&self, ways: &[RecipeId], is_collective: bool) -> Spread {
        match ways.iter().map(|&way| self.spread(way)).reduce(Spread::join).unwrap_or(Spread::Uniform) {
            Spread::Step(_) if is_collective => Spread::Varying,
            Spread::Uniform if !is_collective => Spread::Step(0),
            spread => spread,
        }
    }

    fn operation(&self, id: RecipeId) -> Spread {
        let (program, recipe) = (self.program, &self.program.plan[id]);
        let all = recipe.operands.iter().map(|&operand| self.spread(operand)).fold(Spread::Uniform, Spread::join);
        match program.primitive(id) {
            Some(Primitive::Id(id)) => self.id(id),
            Some(Primitive::Length(_) | Primitive::Extent(..)) => Spread::Uniform,
            Some(Primitive::Load(part)) => match program.variables[part.variable] {
                variable if variable.space == Space::Scratch => Spread::Varying,
                variable if variable.is_written && !self.settled.contains_key(id) => all.join(Spread::Step(0)),
                _ => all,
            },
            Some(_) => Spread::Varying,
            None if all == Spread::Varying => self.step(id).map_or(all, Spread::Step),
            None => all,
        }
    }

    fn id(&self, id: Id) -> Spread {
        match (id, self.rows) {
            (Id::Group(_) | Id::Groups(_), _) => Spread::Uniform,
            (Id::Index, _) | (Id::Local(0) | Id::Global(0), Rows::Joined | Rows::AlongX) => Spread::Step(1),
            (Id::Local(axis) | Id::Global(axis), _) if self.program.size[axis] == 1 => Spread::Uniform,
            (_, Rows::Whole) => Spread::Varying,
            _ => Spread::Step(0),
        }
    }

    /// The step of an operation that is linear in operands which have steps.
    pub fn step(&self, id: RecipeId) -> Option<i32> {
        let plan = &self.program.plan;
        let (&Op::Binary(op), &[x, y]) = plan.operation(id)? else { return None };
        let (first, second) = (self.spread(x).step()?, self.spread(y).step()?);
        match op {
            BinaryOp::Add => Some(first.wrapping_add(second)),
            BinaryOp::Sub => Some(first.wrapping_sub(second)),
            BinaryOp::Mul => Some(first.wrapping_mul(plan.constant(y)? as i32)),
            BinaryOp::Shl => first.checked_shl(plan.constant(y)? as u32),
            _ => None,
        }
    }

    fn cost(&self, id: RecipeId) -> Option<u32> {
        let (plan, is_shared) = (&self.program.plan, |id: RecipeId| self.spread(id) == Spread::Uniform);
        let is_simple = match plan[id].op()? {
            Op::Call(_) => matches!(self.program.primitive(id), Some(Primitive::Id(_))),
            Op::Binary(op) => !op.is_float() && !op.divides(),
            op => matches!(op, Op::Compare(_) | Op::Select),
        };
        let varying = plan[id].operands.iter().filter(|&&operand| !is_shared(operand));
        let cost = 1 + varying.map(|&operand| self.costs.get(operand)).sum::<Option<u32>>()?;
        (is_simple && !is_shared(id) && cost <= MOST_REPEATED).then_some(cost)
    }
}
