//! Polynomials over the integers, which do not wrap.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use smallvec::SmallVec;

use crate::analysis::terms::Term;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Variable {
    /// The iteration of the loop with this number, from zero.
    Counter(usize),
    /// The same for the second of two accesses that are being compared.
    Twin(usize),
    /// A value from before the nest, read as signed.
    Symbol(Term),
}

/// A product of variables, in order. The empty one is 1.
pub(crate) type Monomial = SmallVec<[Variable; 2]>;

/// The coefficient of each monomial that has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Polynomial(BTreeMap<Monomial, i128>);

impl From<i128> for Polynomial {
    fn from(constant: i128) -> Self {
        [(Monomial::new(), constant)].into_iter().collect()
    }
}

impl From<Variable> for Polynomial {
    fn from(variable: Variable) -> Self {
        [(Monomial::from_slice(&[variable]), 1)].into_iter().collect()
    }
}

impl FromIterator<(Monomial, i128)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, i128)>>(terms: I) -> Self {
        let mut sum = BTreeMap::new();
        for (mut monomial, coefficient) in terms {
            monomial.sort_unstable();
            *sum.entry(monomial).or_default() += coefficient;
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        Self(sum)
    }
}

impl Polynomial {
    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> + Clone {
        self.0.iter().map(|(monomial, &coefficient)| (monomial, coefficient))
    }

    /// The terms that have a variable.
    pub fn variable_terms(&self) -> impl Iterator<Item = (&Monomial, i128)> + Clone {
        self.terms().filter(|(monomial, _)| !monomial.is_empty())
    }

    pub fn constant(&self) -> i128 {
        self.0.get(&Monomial::new()).copied().unwrap_or(0)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.variable_terms().next().is_none().then(|| self.constant())
    }

    /// The numbers of the loops that it changes with.
    pub fn counters(&self) -> impl Iterator<Item = usize> {
        self.0
            .keys()
            .flatten()
            .filter_map(|variable| if let Variable::Counter(number) = variable { Some(*number) } else { None })
    }

    pub fn is_invariant(&self) -> bool {
        self.counters().next().is_none()
    }

    pub fn plus(&self, constant: i128) -> Self {
        self + &constant.into()
    }

    pub fn times(&self, factor: i128) -> Self {
        self.terms().map(|(monomial, coefficient)| (monomial.clone(), coefficient * factor)).collect()
    }

    /// The quotient of the terms that `factor * divisor` divides, and the other terms.
    pub fn divided(&self, factor: i128, divisor: &[Variable]) -> (Self, Self) {
        let (mut quotient, mut rest) = (Self::default(), Self::default());
        for (monomial, coefficient) in self.terms() {
            let without = |mut left: Monomial, variable| {
                left.remove(left.iter().position(|each| each == variable)?);
                Some(left)
            };
            match divisor.iter().try_fold(monomial.clone(), without).filter(|_| coefficient % factor == 0) {
                Some(left) => quotient.0.insert(left, coefficient / factor),
                None => rest.0.insert(monomial.clone(), coefficient),
            };
        }
        (quotient, rest)
    }

    /// The same, but a constant divisor also takes the nearest multiple out of a coefficient that is more than half of it.
    pub fn divided_nearly(&self, factor: i128, divisor: &[Variable]) -> (Self, Self) {
        if !divisor.is_empty() {
            return self.divided(factor, divisor);
        }
        let nearest = |(monomial, own): (&Monomial, i128)| {
            (monomial.clone(), own.signum() * ((own.abs() + (factor - 1) / 2) / factor))
        };
        let quotient: Self =
            self.terms().filter(|term| !term.0.is_empty() || term.1 % factor == 0).map(nearest).collect();
        let rest = self - &quotient.times(factor);
        (quotient, rest)
    }

    /// What each iteration of a loop adds to it, and what it is in the first.
    pub fn by_counter(&self, number: usize) -> (Self, Self) {
        self.divided(1, &[Variable::Counter(number)])
    }

    /// The same with a twin for the counter of each loop that is not `shared`.
    pub fn twinned(&self, shared: &[usize]) -> Self {
        let twin = |&variable| match variable {
            Variable::Counter(number) if !shared.contains(&number) => Variable::Twin(number),
            other => other,
        };
        self.terms().map(|(monomial, coefficient)| (monomial.iter().map(twin).collect(), coefficient)).collect()
    }

    /// Whether it is small enough for the products that a nest of the greatest depth makes of it to fit.
    pub fn is_moderate(&self) -> bool {
        self.0.len() <= 16
            && self.terms().all(|(monomial, coefficient)| monomial.len() <= 4 && coefficient.abs() < 1 << 36)
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        self.terms().chain(other.terms()).map(|(monomial, coefficient)| (monomial.clone(), coefficient)).collect()
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        let subtracted = other.terms().map(|(monomial, coefficient)| (monomial, -coefficient));
        self.terms().chain(subtracted).map(|(monomial, coefficient)| (monomial.clone(), coefficient)).collect()
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    fn mul(self, other: Self) -> Polynomial {
        let pairs = itertools::iproduct!(self.terms(), other.terms());
        pairs.map(|((x, a), (y, b))| (x.iter().chain(y).copied().collect(), a * b)).collect()
    }
}
