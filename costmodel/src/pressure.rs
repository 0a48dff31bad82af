//! The least time in which a core's units can do a given amount of work.

use smallvec::SmallVec;

use crate::{Units, Work};

/// Work, summed by the set of units that can take it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pressure(SmallVec<[Work; 12]>);

impl Pressure {
    /// Adds `work`, done `times` times.
    pub fn add(&mut self, work: &[Work], times: f32) {
        for &Work { units, cycles } in work {
            match self.0.iter_mut().find(|sum| sum.units == units) {
                Some(sum) => sum.cycles += cycles * times,
                None => self.0.push(Work { units, cycles: cycles * times }),
            }
        }
    }

    /// The sums.
    pub fn work(&self) -> &[Work] {
        &self.0
    }

    /// The cycles for which each of `units` is busy with work that no other unit can take.
    pub fn on(&self, units: Units) -> f32 {
        let confined = self.0.iter().filter(|work| work.units.0 & !units.0 == 0);
        confined.map(|work| work.cycles).sum::<f32>() / units.0.count_ones() as f32
    }

    /// The units that finish last when work is spread as evenly as it can be, and when they do.
    ///
    /// Such units are a union of overlapping sets, and on these cores two sets are enough to make it.
    pub fn busiest(&self) -> Work {
        let mut busiest = Work { units: Units::default(), cycles: 0.0 };
        for (position, first) in self.0.iter().enumerate() {
            let crossing = self.0[..position].iter().map(|second| second.units.0).filter(|&second| {
                let shared = first.units.0 & second;
                shared != 0 && shared != first.units.0 && shared != second
            });
            for units in crossing.chain([0]).map(|second| Units(first.units.0 | second)) {
                let cycles = self.on(units);
                if cycles > busiest.cycles {
                    busiest = Work { units, cycles };
                }
            }
        }
        busiest
    }
}
