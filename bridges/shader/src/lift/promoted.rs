//! Small private variables, whose scalars are values. A varying index selects among them.

use vplan_core::ir::{Emit, Predicate, Type};
use vplan_core::plan::RecipeId;

use super::{Front, Leaves, Lifter};

/// The most scalars of a variable that is promoted.
pub const PROMOTION_LIMIT: usize = 64;

/// A pointer into such a variable: the first scalar of each place that it could be, with the condition under which
/// it is.
#[derive(Clone, Debug)]
pub struct Promoted(Vec<(RecipeId, usize)>);

impl Promoted {
    /// The place that is `leaves` scalars further on.
    pub fn advanced(&self, leaves: usize) -> Self {
        Self(self.0.iter().map(|&(condition, first)| (condition, first + leaves)).collect())
    }

    /// Each variable that an access of `count` scalars could touch.
    pub fn reach(&self, count: usize) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(move |&(_, first)| first..first + count)
    }
}

impl<F: Front> Lifter<F> {
    pub fn promote(&mut self, leaves: Leaves) -> Promoted {
        let only = (self.code.edit().constant(Type::BOOL, 1), self.variables.len());
        self.variables.extend(leaves);
        Promoted(vec![only])
    }

    /// The part at `index` of `count` parts with `size` scalars each.
    pub fn promoted_part(&mut self, place: &Promoted, index: RecipeId, count: u32, size: usize) -> Promoted {
        let mut editor = self.code.edit();
        let refined = itertools::iproduct!(&place.0, 0..count).map(|(&(condition, first), part)| {
            let is_part = editor.compare_constant(Predicate::EQ, index, part.into());
            (editor.both(condition, is_part), first + part as usize * size)
        });
        Promoted(refined.collect())
    }

    /// An index that is out of bounds gives the first part.
    pub fn load_promoted(&mut self, place: &Promoted, count: usize) -> Leaves {
        let mut editor = self.code.edit();
        let leaf = |leaf: usize| {
            let choices = place.0.iter().map(|&(condition, first)| (condition, self.variables[first + leaf]));
            choices.reduce(|(_, known), (condition, value)| (condition, editor.select(condition, value, known)))
        };
        (0..count).filter_map(leaf).map(|(_, value)| value).collect()
    }

    pub fn store_promoted(&mut self, place: &Promoted, leaves: &[RecipeId]) {
        for (&(condition, first), (place, &leaf)) in itertools::iproduct!(&place.0, leaves.iter().enumerate()) {
            let variable = &mut self.variables[first + place];
            *variable = self.code.edit().select(condition, leaf, *variable);
        }
    }

    /// The part at `index` of a value whose parts have `size` scalars each; the first if there is no such part.
    pub fn part_of_value(&mut self, leaves: &[RecipeId], index: RecipeId, size: usize) -> Leaves {
        let (mut editor, mut chosen) = (self.code.edit(), Leaves::from_slice(&leaves[..size]));
        for (part, place) in leaves.chunks(size).zip(0..).skip(1) {
            let is_part = editor.compare_constant(Predicate::EQ, index, place);
            chosen.iter_mut().zip(part).for_each(|(known, &leaf)| *known = editor.select(is_part, leaf, *known));
        }
        chosen
    }
}
