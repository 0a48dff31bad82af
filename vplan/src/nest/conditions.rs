//! What must hold in front of a nest, and the code that tests it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::polynomial::{Polynomial, Variable};
use crate::analysis::Guard;
use crate::analysis::linear::Arithmetic;
use crate::analysis::terms::{Leaf, Term, Terms};
use crate::ir::*;

/// Each polynomial that is worked out at run time stays below two to this power, so sums of a few do not wrap.
const MAGNITUDE_BITS: u32 = 60;

/// Conditions on the values from before a nest.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    /// Each polynomial without its constant, and the least of the constants with which it must not be negative.
    signs: BTreeMap<Polynomial, (i128, Guard)>,
    /// The bits that the magnitude of each symbol must fit.
    magnitudes: BTreeMap<Term, u32>,
    /// Booleans, each with the value that it must have.
    truths: BTreeSet<(Value, bool, Guard)>,
    apart: BTreeSet<(Extent, Extent)>,
}

/// The memory that is reached from one pointer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Extent {
    pub base: Term,
    /// It starts at the least of these offsets, and ends before the greatest of these.
    pub starts: Vec<Polynomial>,
    pub ends: Vec<Polynomial>,
}

impl Conditions {
    /// Adds those of `other`.
    pub fn extend(&mut self, other: &Self) {
        other.signs.iter().for_each(|(sum, &(constant, guard))| self.add_sign(sum.clone(), constant, guard));
        other.magnitudes.iter().for_each(|(&symbol, &bits)| self.add_magnitude(symbol, bits));
        self.truths.extend(&other.truths);
        self.apart.extend(other.apart.iter().cloned());
    }

    /// One for each test.
    pub fn guards(&self) -> Vec<Guard> {
        let counted = [(Guard::Small, self.magnitudes.len()), (Guard::NoOverlap, self.apart.len())];
        let counted = counted.into_iter().flat_map(|(guard, count)| std::iter::repeat_n(guard, count));
        self.signs
            .values()
            .map(|sign| sign.1)
            .chain(self.truths.iter().map(|truth| truth.2))
            .chain(counted)
            .sorted()
            .collect()
    }

    /// Asks that the invariant `sum` not be negative. `bits` gives those that each symbol's magnitude is known to fit.
    pub(crate) fn not_negative(&mut self, guard: Guard, sum: &Polynomial, bits: impl FnMut(Term) -> u32) -> Option<()> {
        self.add_sign(sum.plus(-sum.constant()), sum.constant(), guard);
        self.small(sum, bits)
    }

    /// Asks that the invariant `sum` be too small to wrap.
    pub(crate) fn small(&mut self, sum: &Polynomial, mut known_bits: impl FnMut(Term) -> u32) -> Option<()> {
        for (monomial, coefficient) in sum.terms() {
            let taken = (coefficient.unsigned_abs() * sum.terms().count() as u128).next_power_of_two().ilog2();
            let left = MAGNITUDE_BITS.checked_sub(taken)?;
            for variable in monomial {
                let (&Variable::Symbol(symbol), bits @ 8..) = (variable, left / monomial.len() as u32) else {
                    return None;
                };
                if known_bits(symbol) > bits {
                    self.add_magnitude(symbol, bits);
                }
            }
        }
        Some(())
    }

    pub(crate) fn equal(&mut self, guard: Guard, boolean: Value, wanted: bool) {
        self.truths.insert((boolean, wanted, guard));
    }

    pub(crate) fn apart(&mut self, one: Extent, other: Extent) {
        self.apart.insert(if one < other { (one, other) } else { (other, one) });
    }

    fn add_sign(&mut self, sum: Polynomial, constant: i128, guard: Guard) {
        self.signs.entry(sum).and_modify(|known| *known = (constant, guard).min(*known)).or_insert((constant, guard));
    }

    fn add_magnitude(&mut self, symbol: Term, bits: u32) {
        self.magnitudes.entry(symbol).and_modify(|known| *known = bits.min(*known)).or_insert(bits);
    }

    /// Adds the code that says whether all hold.
    pub(crate) fn test(&self, code: &mut Evaluator) -> Value {
        let mut all = code.cursor.constant(Type::BOOL, 1);
        let mut and = |code: &mut Evaluator, holds| all = code.cursor.binary(BinaryOp::And, all, holds);
        // One test of the sign bit serves all that must not be negative.
        let mut signs = code.cursor.constant(Type::I64, 0);
        for (sum, &(constant, _)) in &self.signs {
            let value = code.polynomial(&sum.plus(constant));
            signs = code.cursor.binary(BinaryOp::Or, signs, value);
        }
        let none_is_negative = code.cursor.compare_constant(Predicate::SGE, signs, 0);
        and(code, none_is_negative);
        for (&symbol, &bits) in &self.magnitudes {
            let value = code.symbol(symbol);
            let raised = code.cursor.binary_constant(BinaryOp::Add, value, 1 << bits);
            let is_small = code.cursor.compare_constant(Predicate::ULT, raised, 2 << bits);
            and(code, is_small);
        }
        for &(boolean, wanted, _) in &self.truths {
            let value = code.value(boolean);
            let holds = code.cursor.binary_constant(BinaryOp::Xor, value, (!wanted).into());
            and(code, holds);
        }
        for (one, other) in &self.apart {
            let (one, other) = (code.span(one), code.span(other));
            let holds = code.cursor.are_apart(one, other);
            and(code, holds);
        }
        all
    }
}

/// Works out invariants in front of a nest, from the function's parameters alone.
pub(crate) struct Evaluator<'a> {
    pub cursor: Cursor<'a>,
    terms: &'a Terms<Value>,
    made: FxHashMap<Term, Value>,
    copies: FxHashMap<Value, Value>,
}

impl<'a> Evaluator<'a> {
    pub fn new(cursor: Cursor<'a>, terms: &'a Terms<Value>) -> Self {
        Self { cursor, terms, made: FxHashMap::default(), copies: FxHashMap::default() }
    }

    /// The invariant `value`. The nest may never use it, so it may be poison, which no guard may test.
    pub fn value(&mut self, value: Value) -> Value {
        evaluate(&mut self.cursor, &mut self.copies, value)
    }

    fn symbol(&mut self, symbol: Term) -> Value {
        let mut leaf = |cursor: &mut Cursor, leaf| match leaf {
            Leaf::Value(value) => evaluate(cursor, &mut self.copies, value),
            Leaf::RoundStart => unreachable!("a nest has no rounds"),
        };
        let value = self.terms.expand(symbol, &mut self.cursor, &mut self.made, &mut leaf);
        let integer = self.cursor.as_integer(value);
        self.cursor.resize(Sign::Signed, integer, 64)
    }

    fn polynomial(&mut self, polynomial: &Polynomial) -> Value {
        let mut sum = self.cursor.constant(Type::I64, 0);
        for (monomial, coefficient) in polynomial.terms() {
            let mut product = self.cursor.constant(Type::I64, 1);
            for variable in monomial {
                let &Variable::Symbol(symbol) = variable else { unreachable!("only invariants are tested") };
                let factor = self.symbol(symbol);
                product = self.cursor.binary(BinaryOp::Mul, product, factor);
            }
            let scaled = self.cursor.scale(product, coefficient.unsigned_abs() as i64);
            sum = self.cursor.binary(if coefficient < 0 { BinaryOp::Sub } else { BinaryOp::Add }, sum, scaled);
        }
        sum
    }

    /// The lowest address of `extent`, and the number of bytes from there.
    fn span(&mut self, extent: &Extent) -> (Value, Value) {
        let [start, end] = [(&extent.starts, BinaryOp::SMin), (&extent.ends, BinaryOp::SMax)].map(|(offsets, op)| {
            let values = offsets.iter().map(|offset| self.polynomial(offset)).collect_vec();
            values.into_iter().reduce(|one, other| self.cursor.binary(op, one, other)).expect("an extent has an access")
        });
        let base = self.symbol(extent.base);
        (self.cursor.binary(BinaryOp::Add, base, start), self.cursor.binary(BinaryOp::Sub, end, start))
    }
}

fn evaluate(cursor: &mut Cursor, copies: &mut FxHashMap<Value, Value>, value: Value) -> Value {
    if let Some(&known) = copies.get(&value) {
        return known;
    }
    let Instruction { op, ty, operands, .. } = cursor.function[value].clone();
    let operands = operands.iter().map(|&operand| evaluate(cursor, copies, operand)).collect_vec();
    let copy = if op == Op::Parameter { value } else { cursor.emit(op, ty, &operands) };
    *copies.entry(value).or_insert(cursor.unary(UnaryOp::Freeze, copy))
}
