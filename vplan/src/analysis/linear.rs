//! Sums of multiples of values, in wrapping arithmetic.

use smallvec::SmallVec;

use crate::ir::{BinaryOp, CastOp, Emit, Predicate, Sign, Type, UnaryOp, sign_extend};
use crate::plan::{Editor, Plan, RecipeId};

/// `constant + factor * term + ..`. An address has its base pointer as a term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Linear {
    pub constant: i64,
    /// Sorted by recipe, with no zero factor.
    pub terms: SmallVec<[(RecipeId, i64); 2]>,
}

impl Linear {
    pub fn constant(constant: i64) -> Self {
        Self { constant, terms: SmallVec::new() }
    }

    /// `value` itself.
    pub fn of(editor: &Editor, value: RecipeId) -> Self {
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
    pub fn map(&self, editor: &mut Editor, bits: u32, convert: impl Fn(&mut Editor, RecipeId) -> RecipeId) -> Self {
        let constant = Self::constant(sign_extend(self.constant as u64, bits));
        self.terms.iter().fold(constant, |sum, &(term, factor)| {
            let converted = convert(editor, term);
            sum.plus(factor, &Self::of(editor, converted), bits)
        })
    }

    /// How many low bits are zero whatever the terms are.
    pub fn low_zeros(&self) -> u32 {
        self.terms.iter().fold(self.constant, |all, term| all | term.1).trailing_zeros()
    }

    pub fn is_invariant(&self, plan: &Plan) -> bool {
        self.terms.iter().all(|term| plan.is_invariant(term.0))
    }

    /// Adds the recipes that compute it as a `ty`. Invariant terms come first, so that their sum leaves the loop.
    pub fn build(&self, editor: &mut Editor, ty: Type) -> RecipeId {
        let integer = if ty.is_pointer() { editor.index_type() } else { ty };
        let mut terms = self.terms.clone();
        terms.sort_by_key(|&(term, factor)| {
            (!editor.type_of(term).is_pointer(), !editor.plan.is_invariant(term), factor < 0)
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

impl Editor<'_> {
    /// `base + amount`, for an integer or a pointer.
    pub(crate) fn advance(&mut self, base: RecipeId, amount: RecipeId) -> RecipeId {
        if self.type_of(base).is_pointer() {
            self.offset(base, amount)
        } else {
            self.binary(BinaryOp::Add, base, amount)
        }
    }

    /// `value * factor`, as a shift where it is one.
    pub(crate) fn scale(&mut self, value: RecipeId, factor: i64) -> RecipeId {
        let factor = factor as u64 & crate::ir::low_bits(self.type_of(value).bits());
        match factor.is_power_of_two() {
            true => self.binary_constant(BinaryOp::Shl, value, factor.ilog2().into()),
            false => self.binary_constant(BinaryOp::Mul, value, factor),
        }
    }

    /// A pointer as an index, or an integer as it is.
    pub(crate) fn as_integer(&mut self, value: RecipeId) -> RecipeId {
        match self.type_of(value).is_pointer() {
            true => self.cast(CastOp::PtrToInt, value, self.index_type().element),
            false => value,
        }
    }

    /// An unsigned count as an index; the greatest index if it does not fit.
    pub(crate) fn as_count(&mut self, count: RecipeId) -> RecipeId {
        let bits = self.index_type().bits();
        let most = crate::ir::low_bits(bits.min(self.type_of(count).bits()));
        let clamped = self.binary_constant(BinaryOp::UMin, count, most);
        self.resize(Sign::Unsigned, clamped, bits)
    }

    /// `start + iteration * step`, for integers, pointers and floats. The source has not used the step by iteration
    /// zero, so there it may be poison, or no number.
    pub(crate) fn step_to(&mut self, start: RecipeId, step: RecipeId, iteration: RecipeId) -> RecipeId {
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
