//! The timing of one core.

use smallvec::SmallVec;

use crate::cores::WHOLE_MASK;
use crate::table::{Families, Group, limit, limits_of};
use crate::{Class, Family, Shape};

/// A set of a core's execution units; bit `n` is [`Core::units`]`[n]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Units(pub(crate) u32);

impl Units {
    /// The position of each unit.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..u32::BITS - self.0.leading_zeros()).filter(move |unit| self.0 >> unit & 1 == 1).map(|unit| unit as usize)
    }
}

/// Cycles for which any one of some units is busy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    /// The units that can take it.
    pub units: Units,
    /// How long it occupies one.
    pub cycles: f32,
}

/// What one instruction costs.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    /// Cycles from its operands to its result.
    pub latency: f32,
    /// Cycles from its accumulator to its result.
    pub accumulator_latency: f32,
    /// How much of the issue width it takes.
    pub slots: f32,
    /// What it gives the units to do.
    pub work: SmallVec<[Work; 4]>,
}

/// What a core does with all instructions alike.
#[derive(Clone, Copy, Debug)]
pub struct Core {
    /// Its name.
    pub name: &'static str,
    /// Where the figures come from.
    pub source: &'static str,
    /// The names of its execution units.
    pub units: &'static [&'static str],
    /// Issue slots in each cycle.
    pub width: u32,
    /// How many issue slots may be in flight, out of order; `None` on an in-order core.
    pub window: Option<u32>,
    /// The widest vector that passes through a unit at once. Wider ones take turns.
    pub datapath: u32,
    /// Whether a comparison and the branch that follows it share one slot and one unit.
    pub fuses_branches: bool,
    /// The cycles that a mispredicted branch loses.
    pub mispredict: f32,
    /// Cycles from a store's data to the result of a load that it covers.
    pub forwarding: f32,
    /// The same, where the store covers only part of the load, which must then wait for the cache.
    pub failed_forwarding: f32,
    /// The kibibytes of data that its first and second caches hold, in the usual configuration.
    pub caches: [u32; 2],
}

/// A core and its table.
#[derive(Debug)]
pub struct Pipeline {
    /// The figures that hold for all instructions.
    pub core: Core,
    groups: [Option<&'static Group>; u128::BITS as usize],
    /// For each family, a bit for each group that lists it.
    by_family: [u128; Family::ALL.len()],
    /// For each lane size and shape, a bit for each group that allows it.
    by_limit: [u128; limit::COUNT],
}

impl Pipeline {
    /// Joins `tables`, of which the earlier win. Only the families in `lacks` may be missing: a hole in any other,
    /// at any lane size or shape, stops the build with the family's name.
    pub(crate) const fn new(core: Core, lacks: Families, mut tables: &[&'static [Group]]) -> Self {
        let mut pipeline = Self { core, groups: [None; _], by_family: [0; _], by_limit: [0; _] };
        let mut count = 0;
        while let [table, later_tables @ ..] = tables {
            let mut groups = *table;
            while let [group, later @ ..] = groups {
                pipeline.insert(count, group);
                (count, groups) = (count + 1, later);
            }
            tables = later_tables;
        }
        let mut families = Family::ALL;
        while let [family, later @ ..] = families {
            assert!(lacks.contains(*family) || pipeline.covers(*family), "{}", family.name());
            families = later;
        }
        pipeline
    }

    const fn insert(&mut self, position: usize, group: &'static Group) {
        self.groups[position] = Some(group);
        let mut index = 0;
        while index < Family::ALL.len() {
            self.by_family[index] |= (group.families.contains(Family::ALL[index]) as u128) << position;
            if index < limit::COUNT {
                self.by_limit[index] |= ((group.limits >> index & 1) as u128) << position;
            }
            index += 1;
        }
    }

    const fn covers(&self, family: Family) -> bool {
        let (sizes, shapes) = self.by_limit.split_at(limit::SIZES.count_ones() as usize);
        let mut pair = 0;
        while pair < sizes.len() * shapes.len() {
            if self.by_family[family as usize] & sizes[pair % sizes.len()] & shapes[pair / sizes.len()] == 0 {
                return false;
            }
            pair += 1;
        }
        true
    }

    /// What an instruction of `class` costs; `None` if the core has no such instruction.
    pub fn timing(&self, class: Class) -> Option<Timing> {
        let [size, shape] = limits_of(class);
        let matching = self.by_family[class.family as usize] & self.by_limit[size] & self.by_limit[shape];
        let group = (*self.groups.get(matching.trailing_zeros() as usize)?)?;
        let turns = match class.shape {
            Shape::Vector(bits) if !WHOLE_MASK.contains(class.family) => u32::from(bits).div_ceil(self.core.datapath),
            Shape::Vector(_) | Shape::Scalar => 1,
        };
        let lanes = class.lanes() as f32;
        let latency = f32::from(group.latency) + f32::from(group.latency_per_lane) * lanes;
        let work = group.reservations.iter().map(|reservation| Work {
            units: reservation.units,
            cycles: reservation.cycles * if reservation.per_lane { lanes } else { turns as f32 },
        });
        // An in-order core has nowhere to keep the later turns, so each takes its own slot.
        let issues = if self.core.window.is_none() { turns as f32 } else { 1.0 };
        Some(Timing {
            latency,
            accumulator_latency: group.accumulator_latency.map_or(latency, f32::from),
            slots: issues * f32::from(group.slots) + f32::from(group.slots_per_lane) * lanes,
            work: work.collect(),
        })
    }

    /// The names of `units`, as in `p0|p1`.
    pub fn describe(&self, units: Units) -> String {
        units.iter().map(|unit| self.core.units[unit]).collect::<Vec<_>>().join("|")
    }
}
