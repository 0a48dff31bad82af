//! Finds how much of a row is *interior*: its consecutive accesses are in bounds, and its ids below what they are
//! compared with.
//!
//! A CPU with no masked loads and stores would make those accesses a lane at a time. So there the interior gets a loop of
//! its own, without the tests.

use super::emitter::Emitter;
use super::piece::Invocation;
use super::{Id, Primitive, SUBGROUP_SIZE};
use crate::ir::{BinaryOp, Emit, Op, Outcomes, Sign, Value};
use crate::plan::RecipeId;
use crate::shading::Space;

/// In a piece of more recipes, the accesses take too little of the time to be worth compiling it twice.
const MOST_RECIPES: usize = 256;

/// A recipe whose test has one outcome in the interior, where a value that rises along the row is below a limit.
#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub recipe: RecipeId,
    pub outcome: bool,
    rising: RecipeId,
    step: u32,
    limit: Value,
}

impl Emitter<'_> {
    /// None, unless an access gains from them.
    pub fn interior_facts(&mut self, recipes: &[RecipeId]) -> Vec<Fact> {
        if self.host.has_masks || recipes.len() > MOST_RECIPES {
            return Vec::new();
        }
        let mut facts: Vec<Fact> = recipes.iter().filter_map(|&id| self.in_bounds(id)).collect();
        if !facts.is_empty() {
            facts.extend(recipes.iter().filter_map(|&id| self.below(id)));
        }
        facts
    }

    fn in_bounds(&mut self, recipe: RecipeId) -> Option<Fact> {
        let (Primitive::Load(part) | Primitive::Store(part)) = self.program.primitive(recipe)? else { return None };
        let rising = self.program.plan[recipe].operands[0];
        let step = u32::try_from(self.spreads.spread(rising).step()?).ok().filter(|&step| step > 0)?;
        let is_buffer = self.program.variables[part.variable].space == Space::Storage;
        (is_buffer && self.spreads.is_repeated(rising) && !self.is_proven(recipe, part)).then(|| {
            let last = self.last(part);
            Fact { recipe, outcome: true, rising, step, limit: self.binary_constant(BinaryOp::Add, last, 1) }
        })
    }

    fn below(&mut self, recipe: RecipeId) -> Option<Fact> {
        let (&Op::Compare(test), &[x, y]) = self.program.plan.operation(recipe)? else { return None };
        let (test, rising, limit) = if self.is_uniform(y) { (test, x, y) } else { (test.swapped(), y, x) };
        let is_id = self.program.primitive(rising) == Some(Primitive::Id(Id::Global(0)));
        (is_id && self.spreads.spread(rising).step() == Some(1) && self.is_uniform(limit)).then(|| {
            // What is below this is less under either sign.
            let limit = self.held(limit);
            let limit = self.binary_constant(BinaryOp::SMax, limit, 0);
            Fact { recipe, outcome: test.accepts(Outcomes::LESS), rising, step: 1, limit }
        })
    }

    /// The invocations at the start of a `row` of this `length` for which all `facts` hold, in whole subgroups.
    pub fn interior(&mut self, facts: &[Fact], row: Value, length: Value) -> Value {
        let column = self.index(0);
        self.invocation = Some(Invocation { row, column, index: column, first_block: self.block, is_ordered: false });
        let count = facts.iter().fold(length, |count, fact| {
            let start = self.held(fact.rising);
            let end = self.binary(BinaryOp::UMax, fact.limit, start);
            let room = self.binary(BinaryOp::Sub, end, start);
            let room = self.binary_constant(BinaryOp::Add, room, (fact.step - 1).into());
            let steps = self.binary_constant(BinaryOp::UDiv, room, fact.step.into());
            let steps = self.resize(Sign::Unsigned, steps, 64);
            self.binary(BinaryOp::UMin, count, steps)
        });
        self.own.clear();
        self.invocation = None;
        self.binary_constant(BinaryOp::And, count, !u64::from(SUBGROUP_SIZE - 1))
    }
}
