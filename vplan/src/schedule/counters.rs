//! Gives each loop one counter, from zero, and works out all else that is affine from those.
//!
//! Needs a regular nest whose loops leave only at their latches, and have no hints that a step could make false. Rests
//! on the conditions of every subscript, and on each loop that an invariant test may skip having iterations.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Schedule;
use super::counted::Counted;
use crate::analysis::Guard;
use crate::analysis::linear::Arithmetic;
use crate::analysis::terms::{Leaf, Term};
use crate::clean::Replacements;
use crate::ir::*;
use crate::nest::polynomial::{Polynomial, Variable};
use crate::nest::{Conditions, Nest, Subscript};

/// The iterations of a loop of which nothing is known, where the caches are concerned: too many for them.
const LARGE: u32 = 1000;

impl Schedule<'_> {
    /// The same nest in the form that steps need, if it can have it.
    pub fn with_counters(&self) -> Option<Self> {
        (self.copy.is_regular && (0..self.cfg.loops.len()).all(|id| self.is_plain(id))).then_some(())?;
        let (mut schedule, mut needs, mut replacements) =
            (self.clone(), Conditions::default(), Replacements::default());
        let nest = &mut *self.copy.nest.borrow_mut();
        let mut counters = FxHashMap::default();
        for id in (0..self.cfg.loops.len()).rev() {
            schedule.add_counter(id, nest, &mut counters, &mut replacements)?;
            for (test, holds) in nest.entry_tests(self.role(id).number) {
                needs.equal(Guard::InnerLoopRuns, test, holds);
                replacements.insert(test, schedule.function.floating(Op::Const(holds.into()), Type::BOOL));
            }
        }
        for &block in &self.cfg.order {
            for value in std::mem::take(&mut schedule.function[block].instructions) {
                if let Some(access) = schedule.function[value].op.access() {
                    let subscript = nest.subscript_of(access.class)?;
                    needs.extend(&subscript.conditions);
                    let mut writer =
                        Writer { cursor: Cursor::new(&mut schedule.function, block), nest, counters: &counters };
                    schedule.function[value].operands[0] = writer.address(&subscript);
                }
                schedule.function[block].instructions.push(value);
            }
        }
        replacements.apply(&mut schedule.function);
        schedule.guess_sizes(nest);
        schedule.rely_on(&needs);
        schedule.settle();
        Some(schedule)
    }

    fn is_plain(&self, id: usize) -> bool {
        let shape = &self.cfg.loops[id];
        let leaves = |&block: &Block| {
            self.function[block].terminator.edges().iter().any(|edge| !self.cfg.contains(id, edge.target))
        };
        let hints = LoopHints { expected_trips: None, ..self.function[shape.header].hints.clone() };
        hints == LoopHints::default()
            && matches!(self.function[shape.latches[0]].terminator, Terminator::Branch(..))
            && self.cfg.blocks(id).into_iter().filter(leaves).eq([shape.latches[0]])
    }

    /// The loops around the loop `id` have their `counters`.
    fn add_counter(
        &mut self,
        id: usize,
        nest: &Nest,
        counters: &mut FxHashMap<usize, Value>,
        replacements: &mut Replacements,
    ) -> Option<()> {
        let (number, header, latch) = (self.role(id).number, self.cfg.loops[id].header, self.cfg.loops[id].latches[0]);
        let (function, preheader) = (&mut self.function, self.cfg.immediate_dominator(header)?);
        let mut writer = Writer { cursor: Cursor::new(function, preheader), nest, counters };
        let (end, zero) = (writer.polynomial(&nest.loops[number].last.as_ref()?.plus(1)), writer.cursor.index(0));
        let (parameters, counter) =
            (function[header].parameters.clone(), function.add_block_parameter(header, Type::I64));
        let own = Counted { preheader, header, latch, counter, place: parameters.len(), end };
        own.entry(function).arguments.push(zero);
        own.back_edge(function).arguments.push(zero);
        own.count(function, 1, end);
        counters.insert(number, counter);

        let (starts, rest) =
            (own.entry(function).arguments.clone(), std::mem::take(&mut function[header].instructions));
        for (parameter, start) in parameters.into_iter().zip(starts) {
            if let Some(step) = nest.view.invariant_step(parameter) {
                replacements.insert(parameter, Cursor::new(function, header).step_to(start, step, counter));
            }
        }
        function[header].instructions.extend(rest);
        Some(())
    }

    /// A loop that walks along a row of constant length likely walks all of it, and tables are often square.
    fn guess_sizes(&mut self, nest: &Nest) {
        let rows = (0..nest.loops.len()).map(|number| nest.row_length(number)).collect_vec();
        for (&header, role) in &mut self.roles {
            let hints = &mut self.function[header].hints;
            let is_triangular = nest.loops[role.number].last.as_ref().is_some_and(|last| !last.is_invariant());
            let scaled = |length: u32| length >> u32::from(is_triangular);
            hints.expected_trips =
                nest.constant_trips(role.number).or(hints.expected_trips).or(rows[role.number].map(scaled));
            let longest = rows.iter().flatten().copied().max().filter(|&length| length > 16).unwrap_or(LARGE);
            (role.trips, role.size) =
                (hints.likely_trips(), hints.expected_trips.unwrap_or(scaled(longest)).max(1) as f32);
        }
    }
}

/// Turns polynomials into operations, which are left for LICM and GVN to place.
struct Writer<'a> {
    cursor: Cursor<'a>,
    nest: &'a Nest,
    /// By the number of the loop.
    counters: &'a FxHashMap<usize, Value>,
}

impl Writer<'_> {
    /// Adds what outer loops give first, and the constant last, so that neighbours share the most.
    fn address(&mut self, subscript: &Subscript) -> Value {
        let (mut address, offset) = (self.term(subscript.base), &subscript.offset);
        let parts =
            offset.variable_terms().map(|(monomial, factor)| Polynomial::from_iter([(monomial.clone(), factor)]));
        for part in parts.sorted_by_key(|part| part.counters().max()).chain([offset.constant().into()]) {
            let bytes = self.polynomial(&part);
            address = self.cursor.offset(address, bytes);
        }
        address
    }

    fn polynomial(&mut self, polynomial: &Polynomial) -> Value {
        let mut sum = self.cursor.index(0);
        for (monomial, coefficient) in polynomial.variable_terms() {
            let mut product = self.cursor.index(coefficient as u64);
            for &variable in monomial.iter().rev() {
                let factor = self.variable(variable);
                product = self.cursor.binary(BinaryOp::Mul, factor, product);
            }
            sum = self.cursor.binary(BinaryOp::Add, sum, product);
        }
        self.cursor.binary_constant(BinaryOp::Add, sum, polynomial.constant() as u64)
    }

    fn variable(&mut self, variable: Variable) -> Value {
        match variable {
            Variable::Counter(number) | Variable::Twin(number) => self.counters[&number],
            Variable::Symbol(symbol) => {
                let value = self.term(symbol);
                let integer = self.cursor.as_integer(value);
                self.cursor.resize(Sign::Signed, integer, 64)
            }
        }
    }

    fn term(&mut self, term: Term) -> Value {
        let mut leaf = |_: &mut Cursor, leaf| match leaf {
            Leaf::Value(value) => value,
            Leaf::RoundStart => unreachable!("a nest has no rounds"),
        };
        self.nest.scev.terms.expand(term, &mut self.cursor, &mut FxHashMap::default(), &mut leaf)
    }
}
