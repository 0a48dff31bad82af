//! In which order of iterations two accesses of a nest may touch the same byte.
//!
//! Accesses from different pointers are kept apart by a guard on all that the nest reaches from each. Those from one
//! pointer are compared by their offsets: as they are, and then cut into rows, with a guard that neither leaves its row.

use itertools::Itertools;

use super::conditions::{Conditions, Extent};
use super::facts::{Nest, Subscript};
use super::inequalities::contradict;
use super::polynomial::{Monomial, Polynomial, Variable};
use crate::analysis::Guard;
use crate::analysis::terms::Term;

bitflags::bitflags! {
    /// When the second of two accesses may touch what the first does, in one loop, where those around it stand still.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Directions: u8 {
        const EARLIER = 1;
        const SAME = 1 << 1;
        const LATER = 1 << 2;
    }
}

/// The bytes from one row to the next, as a factor and a product of symbols.
type Stride = (i128, Monomial);

impl Nest {
    /// The directions in loop `number`, which holds both accesses. They have one base.
    pub fn directions(&mut self, pair: [&Subscript; 2], number: usize, conditions: &mut Conditions) -> Directions {
        let mut offsets = pair.map(|access| access.offset.clone());
        let flat = self.solve(pair, &offsets, Vec::new(), number);
        if Directions::SAME.contains(flat) {
            return flat;
        }
        let (mut rows, mut assumed) = (Vec::new(), Conditions::default());
        for stride in strides(pair) {
            let mut own = Conditions::default();
            if let Some([(row, within), (other_row, other_within)]) = self.cut(pair, &offsets, &stride, &mut own) {
                let gap = &row - &other_row.twinned(number);
                rows.extend([gap.times(-1), gap]);
                offsets = [within, other_within];
                assumed.extend(&own);
            }
        }
        let by_rows = if rows.is_empty() { flat } else { flat & self.solve(pair, &offsets, rows, number) };
        if by_rows != flat {
            conditions.extend(&assumed);
        }
        by_rows
    }

    /// The directions in which `offsets` may overlap while nothing in `facts` is negative.
    fn solve(
        &self,
        [one, other]: [&Subscript; 2],
        offsets: &[Polynomial; 2],
        mut facts: Vec<Polynomial>,
        number: usize,
    ) -> Directions {
        let gap = &offsets[0] - &offsets[1].twinned(number);
        facts.extend([gap.plus(one.bytes - 1), gap.times(-1).plus(other.bytes - 1)]);
        facts.extend(self.domain(one.level).cloned().chain(self.domain(other.level).map(|fact| fact.twinned(number))));
        let lead = &Polynomial::from(Variable::Twin(number)) - &Variable::Counter(number).into();
        let cases = [
            (Directions::EARLIER, vec![lead.times(-1).plus(-1)]),
            (Directions::SAME, vec![lead.times(-1), lead.clone()]),
            (Directions::LATER, vec![lead.plus(-1)]),
        ];
        cases
            .into_iter()
            .filter(|(_, case)| !contradict(facts.iter().chain(case)))
            .map(|(direction, _)| direction)
            .collect()
    }

    /// Each offset as a row and a place in it, if all those places are likely to lie within one stride.
    fn cut(
        &mut self,
        pair: [&Subscript; 2],
        offsets: &[Polynomial; 2],
        stride: &Stride,
        conditions: &mut Conditions,
    ) -> Option<[(Polynomial, Polynomial); 2]> {
        let length = Polynomial::from_iter([(stride.1.clone(), stride.0)]);
        let cuts = [0, 1].map(|side| {
            let (row, within) = offsets[side].divided(stride.0, &stride.1);
            let carry = whole_rows(&self.least(&within, pair[side].level, conditions)?, within.is_invariant(), stride);
            Some((&row + &carry, &within - &(&carry * &length)))
        });
        let [Some(one), Some(other)] = cuts else { return None };
        for (low, high) in [(0, 1), (1, 0)] {
            let start = self.least(&[&one, &other][low].1, pair[low].level, conditions)?;
            let negated_last = self.least(&[&one, &other][high].1.times(-1), pair[high].level, conditions)?;
            let room = (&(&length + &start) + &negated_last).plus(-pair[high].bytes);
            is_likely(&room).then_some(())?;
            self.require(Guard::WithinRow, &room, None, conditions)?;
        }
        self.require(Guard::WithinRow, &length, None, conditions).map(|()| [one, other])
    }

    /// All that `accesses` reach from `base`.
    pub fn extent<'s>(
        &mut self,
        base: Term,
        accesses: impl Iterator<Item = &'s Subscript>,
        conditions: &mut Conditions,
    ) -> Option<Extent> {
        let (mut starts, mut negated_ends) = (Vec::new(), Vec::new());
        for access in accesses.filter(|access| access.base == base) {
            conditions.extend(&access.conditions);
            starts.push(self.least(&access.offset, access.level, conditions)?);
            negated_ends.push(self.least(&access.offset.times(-1), access.level, conditions)?.plus(-access.bytes));
        }
        Some(Extent {
            base,
            starts: lowest(starts),
            ends: lowest(negated_ends).iter().map(|end| end.times(-1)).collect(),
        })
    }
}

/// What the counters of either access are multiplied by, from the greatest down, but for the least.
fn strides(pair: [&Subscript; 2]) -> Vec<Stride> {
    let terms = pair.into_iter().flat_map(|access| access.offset.terms());
    let stepping = terms.filter(|(monomial, _)| matches!(monomial.first(), Some(Variable::Counter(_))));
    let strides = stepping.map(|(monomial, factor)| (factor.abs(), Monomial::from_slice(&monomial[1..])));
    let is_row = |(factor, symbols): &Stride| !symbols.is_empty() || *factor > pair[0].bytes.min(pair[1].bytes);
    strides
        .filter(is_row)
        .sorted_by_key(|(factor, symbols)| (symbols.len(), *factor, symbols.clone()))
        .dedup()
        .collect_vec()
        .into_iter()
        .rev()
        .collect()
}

/// How many rows lie before `least`, the least place in a row. Any answer is safe; a good one keeps places small.
fn whole_rows(least: &Polynomial, stands_still: bool, (factor, symbols): &Stride) -> Polynomial {
    let (rows, rest) = least.divided(*factor, symbols);
    match (rest.as_constant(), symbols.is_empty()) {
        (Some(rest), true) => rows.plus(rest.div_euclid(*factor)),
        (None, true) => rows.plus((rest.constant() + factor / 2).div_euclid(*factor)),
        (Some(..0), false) if stands_still => rows.plus(-1),
        _ => rows,
    }
}

/// Whether `room` is not negative where the sizes that add to it are a few times those that take from it.
fn is_likely(room: &Polynomial) -> bool {
    let size = |factor: i128| if factor > 0 { 64f64 } else { 16.0 };
    room.terms().map(|(monomial, factor)| factor as f64 * size(factor).powi(monomial.len() as i32)).sum::<f64>() >= 0.0
}

/// `offsets` without those that another is a constant below.
fn lowest(offsets: Vec<Polynomial>) -> Vec<Polynomial> {
    let parted = offsets.iter().map(|offset| (offset.plus(-offset.constant()), offset.constant())).sorted();
    parted.dedup_by(|one, other| one.0 == other.0).map(|(sum, constant)| sum.plus(constant)).collect()
}
