//! From affine forms to polynomials that are congruent to their values.

use super::facts::{Level, Nest};
use super::polynomial::{Polynomial, Variable};
use crate::analysis::Assumption;
use crate::analysis::linear::Linear;
use crate::analysis::scev::Affine;
use crate::analysis::terms::Term;
use crate::ir::*;

/// That a polynomial is a value of so many bits, when those are read with a sign.
pub(crate) type Fitting = (Polynomial, Sign, u32);

impl Nest {
    /// A polynomial that is congruent to `value`, if what is added to `assumed` holds.
    pub fn congruent(&mut self, value: Value, level: Level, assumed: &mut Vec<Fitting>) -> Option<Polynomial> {
        let form = self.scev.of(&self.view, value)?;
        self.polynomial(&form, level, assumed)
    }

    pub fn polynomial(&mut self, form: &Affine<Term>, level: Level, assumed: &mut Vec<Fitting>) -> Option<Polynomial> {
        for &(assumption, term) in &form.assumptions {
            let (Assumption::NoWrap(sign), Some(narrow)) = (assumption, self.scev.terms.as_value(term)) else {
                return None;
            };
            let fitting = (self.congruent(narrow, level, assumed)?, sign, self.bits(narrow));
            assumed.push(fitting);
        }
        let mut sum = self.sum(&form.start, assumed)?;
        for (number, step) in form.steps.iter().enumerate() {
            sum = &sum + &(&self.sum(step, assumed)? * &Variable::Counter(number).into());
        }
        // After its loop a counter has a value that no polynomial says.
        let is_within = sum.counters().all(|number| self.view.around(level).any(|around| around == number));
        Some(sum).filter(|sum| is_within && sum.is_moderate() && assumed.len() < 32)
    }

    fn sum(&mut self, linear: &Linear<Term>, assumed: &mut Vec<Fitting>) -> Option<Polynomial> {
        let mut add = |sum: Polynomial, &(term, factor): &(Term, i64)| {
            Some(&sum + &self.term(term, assumed)?.times(factor.into()))
        };
        linear.terms.iter().try_fold(i128::from(linear.constant).into(), &mut add).filter(Polynomial::is_moderate)
    }

    fn term(&mut self, term: Term, assumed: &mut Vec<Fitting>) -> Option<Polynomial> {
        let terms = &self.scev.terms;
        if let Some(constant) = terms.as_signed(term) {
            return Some(i128::from(constant).into()).filter(Polynomial::is_moderate);
        }
        // The extension of a short integer is a symbol. So is the integer, or a guard on it would be about another number
        // that is only congruent to that one.
        let definition = terms.definition(term).filter(|_| terms.type_of(term).element.bits(64) >= 32);
        let Some((op, operands)) = definition.map(|(op, operands)| (op.clone(), operands.to_vec())) else {
            return Some(Variable::Symbol(term).into());
        };
        let sum = match (op, &operands[..]) {
            (Op::Binary(BinaryOp::Add), &[x, y]) => &self.term(x, assumed)? + &self.term(y, assumed)?,
            (Op::Binary(BinaryOp::Sub), &[x, y]) => &self.term(x, assumed)? - &self.term(y, assumed)?,
            (Op::Binary(BinaryOp::Mul), &[x, y]) => &self.term(x, assumed)? * &self.term(y, assumed)?,
            (Op::Binary(BinaryOp::Shl), &[x, y]) if let Some(amount @ ..32) = terms.as_constant(y) => {
                self.term(x, assumed)?.times(1 << amount)
            }
            (Op::Cast(CastOp::Trunc | CastOp::PtrToInt), &[x]) => self.term(x, assumed)?,
            // A byte may well have its top bit set, and a size of 32 bits hardly ever.
            (Op::Cast(CastOp::Extend(sign)), &[x]) if terms.type_of(x).bits() >= 32 => {
                let bits = terms.type_of(x).bits();
                let narrow = match terms.as_value(x) {
                    Some(value) => self.congruent(value, None, assumed)?,
                    None => self.term(x, assumed)?,
                };
                assumed.push((narrow.clone(), sign, bits));
                narrow
            }
            _ => Variable::Symbol(term).into(),
        };
        Some(sum).filter(Polynomial::is_moderate)
    }
}
