//! What a loop's plan needs of the code around its vector loops.

use super::RecipeId;
use crate::analysis::Guard;

/// Invariants that no recipe need use, each kept for its meaning. A shader has none.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The conditions without which the scalar loop runs.
    pub guards: Vec<(Guard, RecipeId)>,
    /// The iteration at which the scalar loop would leave by its latch.
    pub trip_count: Option<RecipeId>,
    /// Bounds on the iterations that vector code may run in all.
    pub counts: Vec<RecipeId>,
    /// Bounds on the iterations of one round.
    pub rooms: Vec<RecipeId>,
    /// The conditions without which a round runs one iteration at a time.
    pub pieces: Vec<RecipeId>,
    /// The iteration at which this round ends.
    pub limit: Option<RecipeId>,
    /// The first value of each slot of the state, from slot 1.
    pub initial: Vec<RecipeId>,
    /// What a later transform will refer to.
    pub kept: Vec<RecipeId>,
}

impl Frame {
    /// All of them.
    pub fn values(&self) -> impl Iterator<Item = RecipeId> {
        let Self { guards, trip_count, counts, rooms, pieces, limit, initial, kept } = self;
        let lists = [counts, rooms, pieces, initial, kept].into_iter().flatten();
        guards.iter().map(|guard| &guard.1).chain(trip_count).chain(limit).chain(lists).copied()
    }

    /// The same, for rewriting.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut RecipeId> {
        let Self { guards, trip_count, counts, rooms, pieces, limit, initial, kept } = self;
        let lists = [counts, rooms, pieces, initial, kept].into_iter().flatten();
        guards.iter_mut().map(|guard| &mut guard.1).chain(trip_count).chain(limit).chain(lists)
    }

    /// Those that a dump shows, each with its meaning.
    pub(super) fn notes(&self) -> impl Iterator<Item = (String, RecipeId)> {
        let lists = [
            ("trip-count", self.trip_count.as_slice()),
            ("vectorizable-iterations", &self.counts),
            ("most-iterations-in-round", &self.rooms),
            ("round-is-consecutive", &self.pieces),
            ("end-of-round", self.limit.as_slice()),
        ];
        let bounds = lists.into_iter().flat_map(|(meaning, values)| values.iter().map(move |&id| (meaning.into(), id)));
        self.guards.iter().map(|&(guard, id)| (format!("check ({})", guard.name()), id)).chain(bounds)
    }
}
