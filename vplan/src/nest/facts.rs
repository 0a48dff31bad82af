//! The loops and accesses of a nest, as polynomials in its counters.
//!
//! An affine form is only congruent to its value. A polynomial is the value itself, under [`Conditions`] that rule out
//! wrapping: each is proven from the branches on the way, or else left to a guard that tests it at the loops' extremes.

use std::rc::Rc;

use super::conditions::Conditions;
use super::dependence::Answers;
use super::inequalities::contradict;
use super::polynomial::{Polynomial, Variable};
use super::view::View;
use crate::analysis::Guard;
use crate::analysis::linear::Arithmetic;
use crate::analysis::range::Ranges;
use crate::analysis::scev::Scev;
use crate::analysis::terms::Term;
use crate::ir::*;

/// The innermost loop at some place, if there is one.
pub(crate) type Level = Option<usize>;

pub(crate) struct Nest {
    pub view: View,
    pub scev: Scev<Value>,
    pub ranges: Ranges<Value>,
    /// By number.
    pub loops: Vec<NestLoop>,
    /// What those rest on.
    pub conditions: Conditions,
    /// By alias class, from 1.
    pub subscripts: Vec<Option<Rc<Subscript>>>,
    pub answers: Answers,
}

#[derive(Default)]
pub(crate) struct NestLoop {
    /// The number of its last iteration, which may depend on outer counters. An early exit may come sooner.
    pub last: Option<Polynomial>,
    /// What is not negative within it: its counter, what is left to its last iteration, and the tests that lead to it.
    pub domain: Vec<Polynomial>,
}

/// A load or store whose address is affine in every loop.
#[derive(Clone)]
pub(crate) struct Subscript {
    pub base: Term,
    pub offset: Polynomial,
    pub bytes: i128,
    pub level: Level,
    pub conditions: Conditions,
}

/// What a comparison says of a polynomial.
pub(crate) enum Relation {
    NotNegative(Polynomial),
    /// It is no multiple of two to this power.
    NotZero(Polynomial, u32),
}

impl Nest {
    pub fn new(view: View) -> Self {
        let (scev, count) = (Scev::new(view.function.index_type(), Vec::new()), view.cfg.loops.len());
        let (ranges, loops, conditions, subscripts, answers) = Default::default();
        let mut nest = Self { view, scev, ranges, loops, conditions, subscripts, answers };
        for number in 0..count {
            nest.loops.push(NestLoop { last: None, domain: vec![Variable::Counter(number).into()] });
            nest.learn_entry(number);
            if nest.attempt(|nest, conditions| nest.count(number, conditions)).is_none()
                && nest.loops[number].last.take().is_some()
            {
                nest.loops[number].domain.pop();
            }
        }
        nest
    }

    pub fn subscript_of(&self, class: u16) -> Option<Rc<Subscript>> {
        self.subscripts.get(usize::from(class).checked_sub(1)?)?.clone()
    }

    /// Keeps the conditions of `work` only if it succeeds.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self, &mut Conditions) -> Option<T>) -> Option<T> {
        let mut conditions = Conditions::default();
        work(self, &mut conditions).inspect(|_| self.conditions.extend(&conditions))
    }

    /// What is not negative at `level`.
    pub fn domain(&self, level: Level) -> impl Iterator<Item = &Polynomial> + Clone {
        self.view.around(level).flat_map(|number| &self.loops[number].domain)
    }

    pub fn proves(&self, not_negative: &Polynomial, level: Level) -> bool {
        contradict(self.domain(level).chain([&not_negative.times(-1).plus(-1)]))
    }

    fn learn_entry(&mut self, number: usize) {
        let (header, level) = (self.view.shape(number).header, self.view.around(Some(number)).nth(1));
        let mut tests: Vec<_> = self.view.conditions(header).collect();
        tests.retain(|&(.., from)| self.view.loop_of(from) == level);
        for (condition, holds, _) in tests {
            let fact = self.attempt(|nest, conditions| match nest.relation(condition, holds, level, conditions)? {
                Relation::NotNegative(fact) => Some(fact),
                Relation::NotZero(difference, _) => {
                    let mut sides = [1, -1].map(|sign| difference.times(sign)).into_iter();
                    let side = sides.clone().find(|side| nest.proves(side, level));
                    // Sizes are what is compared with zero, and a guard makes sure that they are not negative.
                    let side = side.or_else(|| sides.find(|side| side.variable_terms().any(|term| term.1 > 0)))?;
                    nest.require(Guard::NoWrap, &side, level, conditions).map(|()| side.plus(-1))
                }
            });
            self.loops[number].domain.extend(fact);
        }
    }

    /// Finds the last iteration of a loop from the test of its latch.
    fn count(&mut self, number: usize, conditions: &mut Conditions) -> Option<()> {
        let (shape, level) = (self.view.shape(number), Some(number));
        let Terminator::Branch(condition, edges) = &self.view.function[shape.latches[0]].terminator else {
            return None;
        };
        let (predicate, sides) = self.comparison(*condition, edges[0].target == shape.header)?;
        // Whether the sides wrap can only be asked once the loop has an end, which is then right by induction.
        let mut assumed = Vec::new();
        let [x, y] = sides.map(|side| self.congruent(side, level, &mut assumed));
        let (relation, bits) = (relate(predicate, &x?, &y?, self.bits(sides[0]))?, self.bits(sides[0]));
        let (Relation::NotNegative(left) | Relation::NotZero(left, _)) = &relation;
        let (step, first) = left.by_counter(number);
        let step = step.as_constant().filter(|&step| step != 0)?;
        let distance = match relation {
            Relation::NotNegative(_) if step > 0 => return None,
            Relation::NotNegative(_) => first.plus(-step),
            Relation::NotZero(..) => first.times(-step.signum()),
        };
        self.require(Guard::NoWrap, &distance, level, conditions)?;
        let last = self.quotient(&distance, step.abs(), conditions)?;
        if !predicate.orders() {
            self.require(Guard::ExactTripCount, &(&last.times(step.abs()) - &distance), level, conditions)?;
            self.fits(&distance, Sign::Unsigned, bits, level, conditions)?;
        }
        let is_gentle = last.terms().all(|(monomial, factor)| match monomial[..] {
            [Variable::Counter(_)] => factor.abs() <= 16,
            _ => monomial.iter().all(|variable| matches!(variable, Variable::Symbol(_))),
        });
        is_gentle.then_some(())?;
        self.loops[number].domain.push(&last - &Variable::Counter(number).into());
        self.loops[number].last = Some(last);
        self.relation_of(predicate, sides, level, conditions).map(drop)
    }

    /// `dividend / divisor`, rounded down, of a dividend that is not negative.
    fn quotient(&mut self, dividend: &Polynomial, divisor: i128, conditions: &mut Conditions) -> Option<Polynomial> {
        let (whole, rest) = dividend.divided(divisor, &[]);
        if let Some(rest) = rest.as_constant() {
            return Some(whole.plus(rest.div_euclid(divisor)));
        }
        self.bound(dividend, None, conditions)?;
        let terms = &mut self.scev.terms;
        let mut sum = terms.constant(Type::I64, 0);
        for (monomial, coefficient) in dividend.terms() {
            let mut product = terms.constant(Type::I64, coefficient as u64);
            for variable in monomial {
                let &Variable::Symbol(symbol) = variable else { return None };
                let integer = terms.as_integer(symbol);
                let factor = terms.resize(Sign::Signed, integer, 64);
                product = terms.binary(BinaryOp::Mul, product, factor);
            }
            sum = terms.binary(BinaryOp::Add, sum, product);
        }
        Some(Variable::Symbol(terms.binary_constant(BinaryOp::UDiv, sum, divisor as u64)).into())
    }

    /// The address of the load or store `access`, if it is affine.
    pub fn subscript(&mut self, access: Value, level: Level) -> Option<Subscript> {
        let Instruction { ty, ref operands, .. } = self.view.function[access];
        let (address, moved) = (operands[0], operands.get(1).map_or(ty, |&stored| self.view.function[stored].ty));
        let (mut form, mut conditions, mut assumed) =
            (self.scev.of(&self.view, address)?, Conditions::default(), Vec::new());
        let place = form
            .start
            .terms
            .iter()
            .position(|&(term, factor)| self.scev.terms.type_of(term).is_pointer() && factor == 1)?;
        let (base, _) = form.start.terms.remove(place);
        let offset = self.polynomial(&form, level, &mut assumed)?;
        self.discharge(assumed, level, &mut conditions)?;
        self.bound(&offset, level, &mut conditions)?;
        Some(Subscript { base, offset, bytes: moved.element.bytes(64).into(), level, conditions })
    }

    /// What it means for `condition` to be `holds`.
    pub fn relation(
        &mut self,
        condition: Value,
        holds: bool,
        level: Level,
        conditions: &mut Conditions,
    ) -> Option<Relation> {
        let (predicate, sides) = self.comparison(condition, holds)?;
        self.relation_of(predicate, sides, level, conditions)
    }

    fn comparison(&self, condition: Value, holds: bool) -> Option<(Predicate, [Value; 2])> {
        let (&Op::Compare(predicate), &[x, y]) = self.view.function.operation(condition)? else { return None };
        Some((if holds { predicate } else { predicate.inverse() }, [x, y]))
    }

    fn relation_of(
        &mut self,
        predicate: Predicate,
        sides: [Value; 2],
        level: Level,
        conditions: &mut Conditions,
    ) -> Option<Relation> {
        let (Domain::Int(sign), mut assumed) = (predicate.domain, Vec::new()) else { return None };
        let (x, y) = (self.congruent(sides[0], level, &mut assumed)?, self.congruent(sides[1], level, &mut assumed)?);
        let bits = self.bits(sides[0]);
        assumed.extend([&x, &y].into_iter().filter(|_| predicate.orders()).map(|side| (side.clone(), sign, bits)));
        self.discharge(assumed, level, conditions)?;
        relate(predicate, &x, &y, bits)
    }

    pub fn bits(&self, value: Value) -> u32 {
        self.view.function[value].ty.element.bits(64)
    }
}

impl Subscript {
    /// What each iteration of a loop adds to it.
    pub fn step(&self, number: usize) -> Polynomial {
        self.offset.by_counter(number).0
    }

    pub fn moves_with(&self, number: usize) -> bool {
        self.offset.counters().any(|own| own == number)
    }

    /// Whether a loop takes it from each element to a neighbour.
    pub fn is_consecutive(&self, number: usize) -> bool {
        self.step(number).as_constant().is_some_and(|step| step.abs() == self.bytes)
    }

    /// Whether a loop takes it elsewhere.
    pub fn is_strided(&self, number: usize) -> bool {
        self.moves_with(number) && !self.is_consecutive(number)
    }
}

fn relate(predicate: Predicate, x: &Polynomial, y: &Polynomial, bits: u32) -> Option<Relation> {
    let gap = if predicate.accepts(Outcomes::LESS) { y - x } else { x - y };
    match (predicate.orders(), predicate.accepts(Outcomes::EQUAL)) {
        (true, includes_equal) => Some(Relation::NotNegative(gap.plus(-i128::from(!includes_equal)))),
        (false, false) => Some(Relation::NotZero(gap, bits)),
        (false, true) => None,
    }
}
