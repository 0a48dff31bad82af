//! The operations on subgroups, as folds and shuffles.

use vplan_core::ir::BinaryOp::{self, *};
use vplan_core::ir::{Emit, Predicate, Sign, Type, low_bits};
use vplan_core::plan::RecipeId;
use vplan_core::shading::cpu::{Collective, Primitive, SUBGROUP_SIZE};

use super::{Code, Each, Input, unsupported};
use crate::Result;
use crate::lift::{Leaves, ORDERED};

/// The lane that an invocation takes a value from.
#[derive(Clone, Copy)]
pub enum Source {
    /// The first that is active.
    First,
    Lane(RecipeId),
    /// Its own, combined with a number.
    Relative(BinaryOp, RecipeId),
    /// This one of its quad.
    InQuad(RecipeId),
}

impl Code<'_> {
    const WHOLE: Collective = Collective::Reduce(SUBGROUP_SIZE);

    /// Applies `primitive` to `value`, for which a boolean becomes a word.
    fn across(&mut self, primitive: Primitive, value: RecipeId, lane: Option<RecipeId>) -> RecipeId {
        let is_flag = self.type_of(value) == Type::BOOL;
        let word = if is_flag { self.resize(Sign::Unsigned, value, 32) } else { value };
        let (ty, operands) = (self.type_of(word), [word].into_iter().chain(lane).collect::<Leaves>());
        let result = self.primitive(primitive, ty, &operands, ORDERED);
        if is_flag { self.compare_constant(Predicate::NE, result, 0) } else { result }
    }

    pub fn fold(&mut self, op: BinaryOp, collective: Option<Collective>, values: &[RecipeId]) -> Result<Leaves> {
        if values.iter().any(|&value| self.type_of(value).is_float() != op.is_float()) {
            return Err(unsupported("a subgroup operation with these types"));
        }
        let primitive = Primitive::Fold(op, collective.unwrap_or(Self::WHOLE));
        Ok(values.iter().map(|&value| self.across(primitive, value, None)).collect())
    }

    fn first_lane(&mut self) -> RecipeId {
        let own = self.input(Input::Lane);
        self.across(Primitive::Fold(UMin, Self::WHOLE), own, None)
    }

    pub fn elect(&mut self) -> RecipeId {
        let (first, own) = (self.first_lane(), self.input(Input::Lane));
        self.compare(Predicate::EQ, first, own)
    }

    pub fn shuffle(&mut self, source: Source, values: &[RecipeId]) -> Leaves {
        let own = self.input(Input::Lane);
        let lane = match source {
            Source::First => self.first_lane(),
            Source::Lane(lane) => lane,
            Source::Relative(op, number) => self.binary(op, own, number),
            Source::InQuad(place) => {
                let quad = self.binary_constant(And, own, !3);
                self.binary(Or, quad, place)
            }
        };
        values.iter().map(|&value| self.across(Primitive::Shuffle, value, Some(lane))).collect()
    }

    /// Four words with a bit for each lane that is active and in which `holds` does.
    pub fn ballot(&mut self, holds: RecipeId) -> Leaves {
        let (bit, own, none) = (self.resize(Sign::Unsigned, holds, 32), self.input(Input::Lane), self.index(0));
        let bit = self.binary(Shl, bit, own);
        Leaves::from_slice(&[self.across(Primitive::Fold(Or, Self::WHOLE), bit, None), none, none, none])
    }

    /// The bits of the lanes that a fold would take in for this invocation.
    pub fn lanes_of(&mut self, collective: Option<Collective>) -> RecipeId {
        let first = match collective {
            Some(Collective::Inclusive) => self.index(2),
            Some(Collective::Exclusive) => self.index(1),
            _ => return self.index(low_bits(SUBGROUP_SIZE)),
        };
        let own = self.input(Input::Lane);
        let past = self.binary(Shl, first, own);
        self.binary_constant(Sub, past, 1)
    }

    /// Applies `each` to the bits of `ballot` that stand for such lanes.
    pub fn in_ballot(&mut self, each: Each, collective: Option<Collective>, ballot: RecipeId) -> RecipeId {
        let lanes = self.lanes_of(collective);
        let bits = self.binary(And, ballot, lanes);
        self.each(each, &[bits]).0
    }
}
