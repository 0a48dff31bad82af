//! Sums of multiples of values, in wrapping arithmetic.

use smallvec::SmallVec;

use crate::ir::{BinaryOp, CastOp, Emit, Predicate, Sign, Type, UnaryOp, sign_extend};

/// What can tell the values that are known before a loop starts.
pub(crate) trait Invariance<V> {
    fn is_invariant(&self, value: V) -> bool;
}

/// `constant + factor * term + ..`. An address has its base pointer as a term.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Linear<V> {
    pub constant: i64,
    /// Sorted by value, with no zero factor.
    pub terms: SmallVec<[(V, i64); 2]>,
}

impl<V> Default for Linear<V> {
    fn default() -> Self {
        Self { constant: 0, terms: SmallVec::new() }
    }
}

impl<V: Copy + Ord> Linear<V> {
    pub fn constant(constant: i64) -> Self {
        Self { constant, terms: SmallVec::new() }
    }

    /// `value` itself.
    pub fn of(editor: &impl Emit<Value = V>, value: V) -> Self {
        let term = || Self { constant: 0, terms: SmallVec::from_slice(&[(value, 1)]) };
        editor.as_signed(value).filter(|_| editor.type_of(value).is_int()).map_or_else(term, Self::constant)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The same without its constant.
    pub fn symbolic(&self) -> Self {
        Self { constant: 0, ..self.clone() }
    }

    /// `self + factor * other`, in `bits`.
    pub fn plus(&self, factor: i64, other: &Self, bits: u32) -> Self {
        let add = |own: i64, added: i64| sign_extend(own.wrapping_add(added.wrapping_mul(factor)) as u64, bits);
        let mut terms = self.terms.clone();
        for &(term, added) in &other.terms {
            match terms.binary_search_by_key(&term, |own| own.0) {
                Ok(place) => terms[place].1 = add(terms[place].1, added),
                Err(place) => terms.insert(place, (term, add(0, added))),
            }
        }
        terms.retain(|term| term.1 != 0);
        Self { constant: add(self.constant, other.constant), terms }
    }

    /// The same sum of what `convert` makes of each term, in `bits`.
    pub fn map<E: Emit<Value: Ord>>(
        &self,
        editor: &mut E,
        bits: u32,
        mut convert: impl FnMut(&mut E, V) -> E::Value,
    ) -> Linear<E::Value> {
        let constant = Linear::constant(sign_extend(self.constant as u64, bits));
        self.terms.iter().fold(constant, |sum, &(term, factor)| {
            let converted = convert(editor, term);
            sum.plus(factor, &Linear::of(editor, converted), bits)
        })
    }

    /// How many low bits are zero whatever the terms are.
    pub fn low_zeros(&self) -> u32 {
        self.terms.iter().fold(self.constant, |all, term| all | term.1).trailing_zeros()
    }

    pub fn is_invariant(&self, graph: &impl Invariance<V>) -> bool {
        self.terms.iter().all(|term| graph.is_invariant(term.0))
    }

    /// Adds the operations that compute it as a `ty`. Invariant terms come first, so that their sum leaves the loop.
    pub fn build(&self, editor: &mut (impl Emit<Value = V> + Invariance<V>), ty: Type) -> V {
        let integer = if ty.is_pointer() { editor.index_type() } else { ty };
        let mut terms = self.terms.clone();
        terms.sort_by_key(|&(term, factor)| {
            (!editor.type_of(term).is_pointer(), !editor.is_invariant(term), factor < 0)
        });
        let base = ty.is_pointer().then(|| terms.remove(0).0);
        let mut sum = base.unwrap_or_else(|| editor.constant(integer, 0));
        for (term, factor) in terms {
            let term = editor.as_integer(term);
            let subtracts = factor < 0 && base.is_none();
            let scaled = editor.scale(term, if subtracts { factor.wrapping_neg() } else { factor });
            sum = if subtracts { editor.binary(BinaryOp::Sub, sum, scaled) } else { editor.advance(sum, scaled) };
        }
        let constant = editor.constant(integer, self.constant as u64);
        editor.advance(sum, constant)
    }
}

/// The arithmetic of addresses and counters, for any graph.
pub(crate) trait Arithmetic: Emit {
    /// `base + amount`, for an integer or a pointer.
    fn advance(&mut self, base: Self::Value, amount: Self::Value) -> Self::Value {
        if self.type_of(base).is_pointer() {
            self.offset(base, amount)
        } else {
            self.binary(BinaryOp::Add, base, amount)
        }
    }

    /// `value * factor`, as a shift where it is one.
    fn scale(&mut self, value: Self::Value, factor: i64) -> Self::Value {
        let factor = factor as u64 & crate::ir::low_bits(self.type_of(value).bits());
        match factor.is_power_of_two() {
            true => self.binary_constant(BinaryOp::Shl, value, factor.ilog2().into()),
            false => self.binary_constant(BinaryOp::Mul, value, factor),
        }
    }

    /// `x * factor + addend`, for integers.
    fn multiply_add(&mut self, x: Self::Value, factor: Self::Value, addend: Self::Value) -> Self::Value {
        let product = self.binary(BinaryOp::Mul, x, factor);
        self.binary(BinaryOp::Add, product, addend)
    }

    /// Whether two ranges, each a start and a length, share no byte. One unsigned comparison stays right where a range
    /// wraps round the end of memory.
    fn are_apart(
        &mut self,
        (one, one_bytes): (Self::Value, Self::Value),
        (other, other_bytes): (Self::Value, Self::Value),
    ) -> Self::Value {
        let slack = self.binary_constant(BinaryOp::Add, other_bytes, u64::MAX);
        let gap = self.binary(BinaryOp::Sub, other, one);
        let (shifted, total) = (self.binary(BinaryOp::Add, gap, slack), self.binary(BinaryOp::Add, one_bytes, slack));
        self.compare(Predicate::UGE, shifted, total)
    }

    /// A pointer as an index, or an integer as it is.
    fn as_integer(&mut self, value: Self::Value) -> Self::Value {
        match self.type_of(value).is_pointer() {
            true => self.cast(CastOp::PtrToInt, value, self.index_type().element),
            false => value,
        }
    }

    /// An unsigned count as an index; the greatest index if it does not fit.
    fn as_count(&mut self, count: Self::Value) -> Self::Value {
        let bits = self.index_type().bits();
        let most = crate::ir::low_bits(bits.min(self.type_of(count).bits()));
        let clamped = self.binary_constant(BinaryOp::UMin, count, most);
        self.resize(Sign::Unsigned, clamped, bits)
    }

    /// `start + iteration * step`, for integers, pointers and floats. The source has not used the step by iteration
    /// zero, so there it may be poison, or no number.
    fn step_to(&mut self, start: Self::Value, step: Self::Value, iteration: Self::Value) -> Self::Value {
        let ty = self.type_of(step);
        if ty.is_float() {
            let steps = self.cast(CastOp::IntToFloat(Sign::Signed), iteration, ty.element);
            let distance = self.binary(BinaryOp::FMul, steps, step);
            let (moved, is_first) =
                (self.binary(BinaryOp::FAdd, start, distance), self.compare_constant(Predicate::EQ, iteration, 0));
            return self.select(is_first, start, moved);
        }
        let steps = self.resize(Sign::Unsigned, iteration, ty.bits());
        let distance = match self.as_signed(step) {
            Some(step) => self.scale(steps, step),
            None => {
                let step = self.unary(UnaryOp::Freeze, step);
                self.binary(BinaryOp::Mul, steps, step)
            }
        };
        self.advance(start, distance)
    }
}

impl<E: Emit> Arithmetic for E {}
