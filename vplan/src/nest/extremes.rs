//! From what must hold throughout some loops to conditions in front of the nest.

use super::conditions::Conditions;
use super::congruence::Fitting;
use super::facts::{Level, Nest};
use super::polynomial::{Polynomial, Variable};
use crate::analysis::Guard;
use crate::analysis::range::Range;
use crate::analysis::terms::Term;
use crate::ir::{Emit, Sign};

impl Nest {
    pub fn discharge(&mut self, assumed: Vec<Fitting>, level: Level, conditions: &mut Conditions) -> Option<()> {
        assumed.iter().try_for_each(|(sum, sign, bits)| self.fits(sum, *sign, *bits, level, conditions))
    }

    pub fn fits(
        &mut self,
        sum: &Polynomial,
        sign: Sign,
        bits: u32,
        level: Level,
        conditions: &mut Conditions,
    ) -> Option<()> {
        if bits < 64 || sign == Sign::Unsigned {
            self.require(Guard::NoWrap, &sum.plus(-sign.least(bits)), level, conditions)?;
        }
        match bits {
            64 => self.bound(sum, level, conditions),
            _ => self.require(Guard::NoWrap, &sum.times(-1).plus(sign.greatest(bits)), level, conditions),
        }
    }

    /// Makes sure that `sum` is far from wrapping.
    pub fn bound(&mut self, sum: &Polynomial, level: Level, conditions: &mut Conditions) -> Option<()> {
        for sign in [1, -1] {
            let extreme = self.least(&sum.times(sign), level, conditions)?;
            conditions.small(&extreme, |symbol| self.magnitude(symbol))?;
        }
        Some(())
    }

    /// Makes sure that `sum` is never negative at `level`, unless that looks hopeless.
    pub fn require(&mut self, guard: Guard, sum: &Polynomial, level: Level, conditions: &mut Conditions) -> Option<()> {
        if self.is_surely_not_negative(sum) || self.proves(sum, level) {
            return Some(());
        }
        let least = self.least(sum, level, conditions)?;
        if self.is_surely_not_negative(&least) {
            return Some(());
        }
        least.terms().any(|term| term.1 > 0).then_some(())?;
        conditions.not_negative(guard, &least, |symbol| self.magnitude(symbol))
    }

    /// An invariant that `sum` never goes below at `level`.
    pub fn least(&mut self, sum: &Polynomial, level: Level, conditions: &mut Conditions) -> Option<Polynomial> {
        let mut least = sum.clone();
        for number in self.view.around(level).collect::<Vec<_>>() {
            let (step, first) = least.by_counter(number);
            // Symbols are taken to be sizes, and a guard makes sure of the direction that follows.
            let rises = step.variable_terms().last().map_or(step.constant(), |term| term.1) >= 0;
            step.is_invariant().then_some(())?;
            self.require(Guard::NoWrap, &step.times(if rises { 1 } else { -1 }), None, conditions)?;
            least = if rises { first } else { &first + &(&step * self.loops[number].last.as_ref()?) };
            least.terms().all(|(monomial, factor)| monomial.len() <= 6 && factor.abs() < 1 << 80).then_some(())?;
        }
        Some(least).filter(Polynomial::is_invariant)
    }

    /// Whether the types and ranges of its symbols leave `sum` no way to be negative.
    fn is_surely_not_negative(&mut self, sum: &Polynomial) -> bool {
        let mut least = sum.constant();
        for (monomial, coefficient) in sum.variable_terms() {
            let mut bounds = monomial.iter().map(|variable| match *variable {
                Variable::Symbol(symbol) => self.range(symbol).bounds(Sign::Signed),
                Variable::Counter(_) | Variable::Twin(_) => (0, i128::MAX),
            });
            least = least.saturating_add(match monomial.len() {
                1 => bounds
                    .next()
                    .map_or(0, |(low, high)| coefficient.saturating_mul(if coefficient > 0 { low } else { high })),
                _ if coefficient > 0 && bounds.all(|(low, _)| low >= 0) => 0,
                _ => return false,
            });
            if least < -1 << 100 {
                return false;
            }
        }
        least >= 0
    }

    fn range(&mut self, symbol: Term) -> Range {
        let bits = self.scev.terms.type_of(symbol).element.bits(64);
        let known = match (self.scev.terms.as_value(symbol), self.scev.terms.definition(symbol)) {
            _ if self.scev.terms.type_of(symbol).is_pointer() => None,
            (Some(value), _) => Some(self.ranges.of(&self.view, value)),
            (None, definition) => definition
                .map(|(op, operands)| (op.clone(), operands.to_vec()))
                .and_then(|(op, operands)| Range::of_operation(&op, bits, &operands, |operand| self.range(operand))),
        };
        known.unwrap_or(Range::full(bits))
    }

    /// The bits that the magnitude of `symbol` is known to fit.
    pub fn magnitude(&mut self, symbol: Term) -> u32 {
        let (least, greatest) = self.range(symbol).bounds(Sign::Signed);
        128 - greatest.max(!least).leading_zeros()
    }
}
