//! The steps that a schedule is made of, and where each is worth trying.

use super::{Reference, Schedule, Version};

/// An edit of one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// It becomes several loops.
    Distribute,
    /// It trades places with the loop in it.
    Interchange,
    /// It runs once for each strip of the loop in it, which takes at most the first number of bytes, and is a multiple
    /// of the second wide.
    Tile(u32, u32),
    /// This many of its iterations go through the loops in it together.
    Jam(u32),
    /// It takes the lanes, and its innermost loops are unrolled so that rows can be transposed.
    Transpose,
    /// What it loads for the next iteration stays in a register.
    Keep,
    /// What it hands to the next iteration is loaded again.
    Reload,
    /// It gets a second version, for short runs of a loop in it.
    Version(Version),
}

impl Schedule<'_> {
    /// The schedule after `step` on the loop `id`, if that is legal.
    pub fn after(&self, step: Step, id: usize) -> Option<Self> {
        let (mut next, header) = (self.clone(), self.cfg.loops[id].header);
        match step {
            Step::Distribute => next.distribute(id),
            Step::Interchange => next.interchange(id),
            Step::Tile(room, unit) => next.tile(id, room, unit),
            Step::Jam(factor) if self.growing_chain(id).is_some() => next.jam_triangle(id, factor),
            Step::Jam(factor) => next.jam(id, factor),
            Step::Transpose => next.unroll_within(id).map(|()| next.role_mut(header).takes_lanes = true),
            Step::Keep => next.keep(header),
            Step::Reload => next.reload(header),
            Step::Version(version) => next.version(id, version),
        }?;
        next.steps.push((step, self.function[header].origin));
        next.settle();
        if matches!(step, Step::Distribute | Step::Interchange | Step::Jam(_)) {
            next.promote();
        }
        Some(next)
    }

    /// Whether the loop `id` has what `step` gains from. That is much cheaper to learn than its price.
    pub fn may_gain(&self, step: Step, id: usize) -> bool {
        let (references, number, is_innermost) =
            (self.references(id), self.role(id).number, self.cfg.loops[id].children.is_empty());
        let is_inner = |each: &&Reference| self.cfg.innermost_loop(each.block) != Some(id);
        let is_reused = references.iter().filter(is_inner).any(|each| !each.subscript.moves_with(number));
        let carries = |inner: usize| self.function[self.cfg.loops[inner].header].parameters.len() > 1;
        match step {
            Step::Distribute => references.iter().filter(|each| each.writes).count() + usize::from(carries(id)) > 1,
            Step::Interchange => self.perfect_pair(id).is_some_and(|(.., child)| {
                let inner = self.role(child).number;
                let straightens =
                    |each: &Reference| each.subscript.is_consecutive(number) && each.subscript.is_strided(inner);
                let stands = |each: &Reference| {
                    each.writes && !each.subscript.moves_with(number) && each.subscript.moves_with(inner)
                };
                self.cfg.loops[child].children.is_empty()
                    && references.iter().any(|each| straightens(each) || stands(each))
            }),
            Step::Tile(..) => {
                self.perfect_pair(id).is_some()
                    && (is_reused || references.iter().any(|each| each.subscript.is_consecutive(number)))
            }
            Step::Jam(factor) => self.role(id).trips >= factor as f32 && (is_reused || self.within(id).any(carries)),
            Step::Transpose => self.within(id).any(|inner| {
                let is_crooked =
                    || self.references(inner).iter().any(|each| each.subscript.is_strided(self.role(inner).number));
                !self.row_walks(id, inner).is_empty() && (carries(inner) || is_crooked())
            }),
            Step::Keep => is_innermost && !self.reuses(id, &references, false).is_empty(),
            Step::Reload => {
                let mut places = 0..self.function[self.cfg.loops[id].header].parameters.len();
                is_innermost && places.any(|place| self.handed_on(id, place).is_some())
            }
            Step::Version(..) => !is_innermost,
        }
    }
}
