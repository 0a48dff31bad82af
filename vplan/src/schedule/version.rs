//! Makes a second version of a nest, and a test of a trip count in front that chooses between them.

use super::Schedule;
use crate::ir::*;

/// When the second version runs, and how it differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    /// The header of the loop whose iterations are counted.
    pub tested: Block,
    /// It runs where those are fewer.
    pub trips: u32,
    /// The header of a loop that takes the lanes in it.
    pub lanes: Option<Block>,
}

impl Schedule<'_> {
    /// The loop `id` is outermost.
    pub(super) fn version(&mut self, id: usize, Version { tested, trips, lanes }: Version) -> Option<()> {
        let (own, end) = (self.counted(id)?, self.counted(self.cfg.innermost_loop(tested)?)?.end);
        self.precedes(end, id).then_some(())?;
        let (short, copies) = self.duplicate(id, &own);
        let function = &mut self.function;
        let mut cursor = Cursor::new(function, own.preheader);
        let end = cursor.unary(UnaryOp::Freeze, end);
        let is_short = cursor.compare_constant(Predicate::ULT, end, trips.into());
        let edges = [Edge::new(short.preheader, []), own.entry(function).clone()];
        function[own.preheader].terminator = Terminator::Branch(is_short, edges);
        function[copies.blocks[&tested]].hints.expected_trips = Some(trips / 2);
        (self.role_mut(short.header).is_remainder, self.role_mut(short.header).trips) = (true, 0.0);
        lanes.into_iter().for_each(|header| self.role_mut(copies.blocks[&header]).takes_lanes = true);
        Some(())
    }
}
