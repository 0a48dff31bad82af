//! Interchange: two loops, of which one holds nothing but the other, trade places.
//!
//! Neither may carry a value, the inner one's end may not depend on the outer one, and no dependence may go forwards in
//! the outer loop and backwards in the inner. What the outer loop loads moves inside, so nothing may store to it.

use itertools::{Itertools, iproduct};

use super::Schedule;
use super::counted::Counted;
use crate::ir::*;
use crate::nest::{Conditions, Lead};

impl Schedule<'_> {
    /// The loop `id` and the one in it, with that one's place, if they have the shape to trade places.
    pub(super) fn perfect_pair(&self, id: usize) -> Option<(Counted, Counted, usize)> {
        let (shape, function) = (&self.cfg.loops[id], &self.function);
        let &[child] = &shape.children[..] else { return None };
        let (outer, inner) = (self.counted_from_zero(id)?, self.counted_from_zero(child)?);
        let is_bare = |own: &Counted| !own.carries_values(function) && !own.has_results(function);
        let is_straight = shape.own_blocks.iter().all(|&block| match function[block].terminator {
            Terminator::Jump(_) => self.cfg.dominates(block, inner.header),
            _ => block == outer.latch,
        });
        let is_outside = |each: &super::Reference| {
            !self.cfg.contains(child, each.block) && (each.writes || each.block == outer.latch)
        };
        let is_perfect =
            is_straight && self.cfg.dominates(inner.header, outer.latch) && !self.references(id).iter().any(is_outside);
        (is_perfect && is_bare(&outer) && is_bare(&inner) && self.precedes(inner.end, id))
            .then_some((outer, inner, child))
    }

    /// The conditions under which the loop `id` may run within its `child`.
    pub(super) fn may_permute(&self, id: usize, child: usize) -> Option<Conditions> {
        let (references, mut needs, mut order) = (self.references(id), Conditions::default(), self.carried_by(id));
        order.push((self.role(child).number, Lead::Later));
        let (inside, outside): (Vec<_>, Vec<_>) =
            references.iter().partition(|each| self.cfg.contains(child, each.block));
        let is_legal = outside.iter().all(|load| self.is_read_only(load, &references, id, &mut needs))
            && !iproduct!(&inside, &inside).any(|(one, other)| self.depends([one, other], &order, &mut needs));
        is_legal.then_some(needs)
    }

    pub(super) fn interchange(&mut self, id: usize) -> Option<()> {
        let (outer, inner, child) = self.perfect_pair(id)?;
        let needs = self.may_permute(id, child)?;
        let function = &mut self.function;
        let before = self.cfg.loops[id].own_blocks.iter().filter(|&&block| block != outer.latch);
        let sunk = before.flat_map(|&block| std::mem::take(&mut function[block].instructions)).collect_vec();
        function[inner.header].instructions.splice(..0, sunk);
        function[outer.latch].instructions.clear();

        let swap = |input: &mut Value| match *input {
            value if value == outer.counter => *input = inner.counter,
            value if value == inner.counter => *input = outer.counter,
            _ => {}
        };
        for block in self.cfg.blocks(child) {
            function[block].terminator.inputs_mut().for_each(swap);
            function[block]
                .instructions
                .clone()
                .into_iter()
                .for_each(|value| function[value].inputs_mut().for_each(swap));
        }
        outer.count(function, 1, inner.end);
        inner.count(function, 1, outer.end);
        let [one, other] = [outer.header, inner.header].map(|header| (function[header].clone(), self.roles[&header]));
        for (header, (data, role)) in [(outer.header, other), (inner.header, one)] {
            (function[header].hints, function[header].origin) = (data.hints, data.origin);
            self.roles.insert(header, role);
        }
        self.rely_on(&needs);
        Some(())
    }
}
