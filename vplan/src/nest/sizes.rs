//! What a nest's addresses and tests suggest about the sizes that it runs on.

use itertools::Itertools;

use super::conditions::Conditions;
use super::facts::{Nest, Relation};
use super::polynomial::Polynomial;
use crate::analysis::linear::Invariance;
use crate::ir::{Sign, Value};

/// A smaller ratio of two steps is as likely to be a stride within one row.
const SHORTEST_ROW: i128 = 8;

impl Nest {
    /// The iterations of a loop, if they are a constant.
    pub fn constant_trips(&self, number: usize) -> Option<u32> {
        u32::try_from(self.loops[number].last.as_ref()?.as_constant()? + 1).ok()
    }

    /// The length of the shortest row, of those that have a constant one, along which a loop walks.
    pub fn row_length(&self, number: usize) -> Option<u32> {
        let lengths = self.subscripts.iter().flatten().flat_map(|access| {
            let step = |number| access.step(number).as_constant().map(i128::abs).filter(|&step| step > 0);
            let longer = access.offset.counters().filter_map(step).collect_vec();
            step(number).into_iter().flat_map(move |own| longer.clone().into_iter().map(move |other| other / own))
        });
        lengths.filter(|&length| length >= SHORTEST_ROW).min().and_then(|length| u32::try_from(length).ok())
    }

    /// The invariant tests that skip a loop only because it has no iterations, each with its value for larger sizes.
    pub fn entry_tests(&mut self, number: usize) -> Vec<(Value, bool)> {
        let tests = self.view.conditions(self.view.shape(number).header).map(|test| (test.0, test.1)).collect_vec();
        let Some(last) = self.loops[number].last.clone() else { return Vec::new() };
        let is_about_size = |sum: &Polynomial| {
            sum.as_constant().is_none() && sum.variable_terms().all(|own| last.terms().any(|term| term.0 == own.0))
        };
        let is_entry = |&(condition, holds): &(Value, bool)| {
            self.view.is_invariant(condition)
                && match self.relation(condition, holds, None, &mut Conditions::default()) {
                    Some(Relation::NotNegative(sum)) => {
                        is_about_size(&sum) && sum.variable_terms().any(|term| term.1 > 0) && is_near(&sum, &last)
                    }
                    Some(Relation::NotZero(gap, _)) => is_about_size(&gap) && gap.constant().abs() <= 4,
                    None => false,
                }
        };
        tests.into_iter().filter(is_entry).collect()
    }

    /// The conditions under which the loop `outer` enters the loop `number` wherever that has iterations.
    pub fn is_always_entered(&mut self, number: usize, outer: usize) -> Option<Conditions> {
        let (last, mut conditions) = (self.loops[number].last.clone()?, Conditions::default());
        let tests = self.view.conditions(self.view.shape(number).header);
        let tests = tests
            .filter(|test| self.view.loop_of(test.2) == Some(outer) && !self.view.is_invariant(test.0))
            .collect_vec();
        let exceeds =
            |sum: &Polynomial, least: i128| (sum - &last).as_constant().is_some_and(|lead| (least..=4).contains(&lead));
        let follows = |(condition, holds, _)| match self.relation(condition, holds, Some(outer), &mut conditions) {
            Some(Relation::NotNegative(sum)) => exceeds(&sum, 0),
            Some(Relation::NotZero(gap, bits)) => [gap.times(-1), gap].iter().any(|gap| {
                exceeds(gap, 1) && self.fits(gap, Sign::Unsigned, bits, Some(outer), &mut conditions).is_some()
            }),
            None => false,
        };
        tests.into_iter().all(follows).then_some(conditions)
    }
}

/// Whether `test` turns negative about where `last` does.
fn is_near(test: &Polynomial, last: &Polynomial) -> bool {
    (test.constant() - last.constant()).abs() <= 4
}
