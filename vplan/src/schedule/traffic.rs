//! The cache term: the cycles that a schedule loses to lines that a cache has let go.
//!
//! A loop whose single iteration fits a cache brings in each line that it touches once for each run. Any other brings in
//! what its inner loops do, in every iteration. Rows of unknown length are taken to be long.

use itertools::Itertools;

use super::{Reference, Schedule};
use crate::nest::polynomial::{Polynomial, Variable};

const LINE: f32 = 64.0;

/// What a size that only run time knows counts as, in a step.
const SYMBOL: f32 = 1000.0;

/// One level of the memory.
#[derive(Clone, Copy, Debug)]
pub struct Cache {
    /// The bytes that a loop can count on keeping there.
    pub room: u32,
    /// The cycles lost for a line that is missed where the prefetcher sees it coming.
    pub streamed: f32,
    /// Those for any other.
    pub scattered: f32,
}

struct Traffic<'s, 'a> {
    schedule: &'s Schedule<'a>,
    cache: Cache,
    /// The iterations of the source that one of each loop holds.
    spans: Vec<f32>,
}

impl Schedule<'_> {
    /// The cycles that `cache` costs in a run of the nest. `lanes` gives those of a loop.
    pub fn miss_cycles(&self, cache: Cache, lanes: impl Fn(usize) -> u32) -> f32 {
        let spans =
            (0..self.cfg.loops.len()).map(|id| ((self.role(id).span * lanes(id)) as f32).min(self.role(id).size));
        let traffic = Traffic { schedule: self, cache, spans: spans.collect() };
        let roots =
            (0..self.cfg.loops.len()).filter(|&id| self.cfg.loops[id].parent.is_none() && !self.role(id).is_remainder);
        // What fits as a whole is likely to be there already.
        let overflows = roots.clone().any(|id| traffic.lines(id, true).0 * LINE > cache.room as f32);
        roots.filter(|_| overflows).map(|id| traffic.cycles(id)).sum()
    }

    /// The share of the work at the sizes that caches are judged by that prices stand for.
    pub fn priced_share(&self) -> f32 {
        let work = |trips: fn(super::Role) -> f32| -> f32 {
            (0..self.cfg.loops.len())
                .map(|id| self.chain(Some(id)).map(|each| trips(self.role(each))).product::<f32>())
                .sum()
        };
        work(|role| role.trips) / work(|role| role.size)
    }
}

impl Traffic<'_, '_> {
    /// For one run of the loop `id`.
    fn cycles(&self, id: usize) -> f32 {
        let schedule = self.schedule;
        let inner =
            schedule.cfg.loops[id].children.iter().filter(|&&inner| !schedule.role(inner).is_remainder).collect_vec();
        if inner.is_empty() || self.lines(id, false).0 * LINE <= self.cache.room as f32 {
            return self.lines(id, true).1;
        }
        inner.into_iter().map(|&inner| self.cycles(inner)).sum::<f32>() * schedule.role(id).size / self.spans[id]
    }

    /// The lines that the loop `id` touches in one iteration or in its `whole` run, and the cycles to miss them all.
    fn lines(&self, id: usize, whole: bool) -> (f32, f32) {
        let schedule = self.schedule;
        let is_main =
            |each: &Reference| schedule.cfg.innermost_loop(each.block).is_some_and(|own| !schedule.runs_seldom(own));
        let references = schedule.references(id).into_iter().filter(is_main);
        let shapes = references.map(|each| (each.subscript.base, self.shape(&each, id, whole)));
        // Neighbours in one table share their lines.
        let shapes = shapes.unique_by(|(base, shape)| (*base, shape.0.to_bits(), shape.1.to_bits())).map(|each| each.1);
        shapes.fold((0.0, 0.0), |sums, (lines, each)| (sums.0 + lines, sums.1 + lines * each))
    }

    /// The lines of one access, and the cycles for each.
    fn shape(&self, reference: &Reference, id: usize, whole: bool) -> (f32, f32) {
        let schedule = self.schedule;
        let movement = |own: usize| {
            let runs_through = if own == id { whole } else { schedule.around(own).contains(&id) };
            let role = schedule.role(own);
            (
                step_bytes(&reference.subscript.offset, role.number),
                if runs_through { role.size } else { self.spans[own] },
                own,
            )
        };
        let moves = schedule
            .chain(schedule.cfg.innermost_loop(reference.block))
            .map(movement)
            .filter(|each| each.0 > 0.0)
            .collect_vec();
        let is_streamed = moves.first().is_none_or(|innermost| innermost.0 <= LINE);
        // The strips of a tile count only where the loop `id` runs through them.
        let is_strip = |own: usize| {
            moves.iter().any(|inner| inner.2 < own && schedule.role(inner.2).number == schedule.role(own).number)
        };
        let counted = moves.iter().filter(|each| !is_strip(each.2) || each.1 > self.spans[each.2]);
        let (mut run, mut runs) = (reference.subscript.bytes as f32, 1.0);
        for &(step, count, own) in counted.sorted_by(|one, other| one.0.total_cmp(&other.0)) {
            if is_strip(own) && step > LINE {
                runs *= count / self.spans[own];
            } else if step <= run.max(LINE) {
                run += step * (count - if is_strip(own) { self.spans[own] } else { 1.0 });
            } else {
                runs *= count;
            }
        }
        // A run seldom starts where a line does.
        let lines = runs * (1.0 + (run - reference.subscript.bytes as f32) / LINE);
        (lines, if is_streamed { self.cache.streamed } else { self.cache.scattered })
    }
}

/// How far an iteration of a loop moves `offset`.
fn step_bytes(offset: &Polynomial, number: usize) -> f32 {
    let moving = offset.terms().filter(|(monomial, _)| monomial.contains(&Variable::Counter(number)));
    moving.map(|(monomial, factor)| factor as f32 * SYMBOL.powi(monomial.len() as i32 - 1)).sum::<f32>().abs()
}
