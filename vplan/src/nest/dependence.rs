//! In which order of iterations two accesses of a nest may touch the same byte.
//!
//! Accesses from different pointers are kept apart by a guard on all that the nest reaches from each. Those from one
//! pointer are compared by their offsets: as they are, and then cut into rows, with a guard that neither leaves its row.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::conditions::{Conditions, Extent};
use super::facts::{Nest, Subscript};
use super::inequalities::contradict;
use super::polynomial::{Monomial, Polynomial, Variable};
use crate::analysis::terms::Term;
use crate::analysis::{Graph, Guard, Node};
use crate::ir::{Object, Op};

/// In which iteration of a loop the first of two accesses is, compared with the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lead {
    Earlier,
    Same,
    Later,
    /// In any; but the second is in one that the loop also has where the first stands.
    Covering,
}

/// The lead in the loops with these numbers. In any other loop the accesses may be anywhere.
pub(crate) type Order = SmallVec<[(usize, Lead); 6]>;

/// The bytes from one row to the next, as a factor and a product of symbols.
type Stride = (i128, Monomial);

/// The offsets of two accesses, each as a row and a place in it.
struct Cut {
    rows: [Polynomial; 2],
    places: [Polynomial; 2],
    /// How many bytes of a row are likely to be left over.
    room: f64,
    conditions: Conditions,
}

/// The conditions under which accesses do not meet, where there are any.
#[derive(Default)]
pub(crate) struct Answers {
    by_base: FxHashMap<[Term; 2], Option<Conditions>>,
    by_offset: FxHashMap<([u16; 2], Order), Option<Conditions>>,
}

impl Nest {
    /// Whether accesses of two classes may touch the same byte in `order`. If not, that rests on what is added to
    /// `conditions`.
    pub fn may_meet(&mut self, classes: [u16; 2], order: &Order, conditions: &mut Conditions) -> bool {
        let [Some(one), Some(other)] = classes.map(|class| self.subscript_of(class)) else { return true };
        let (bases, key) = ([one.base.min(other.base), one.base.max(other.base)], (classes, order.clone()));
        let answer = if one.base != other.base {
            if !self.answers.by_base.contains_key(&bases) {
                let answer = self.keep_apart(bases);
                self.answers.by_base.insert(bases, answer);
            }
            &self.answers.by_base[&bases]
        } else {
            if !self.answers.by_offset.contains_key(&key) {
                let answer = self.keep_from_meeting([&one, &other], order);
                self.answers.by_offset.insert(key.clone(), answer);
            }
            &self.answers.by_offset[&key]
        };
        answer.as_ref().map(|needed| conditions.extend(needed)).is_none()
    }

    fn keep_apart(&mut self, bases: [Term; 2]) -> Option<Conditions> {
        let [object, other_object] =
            bases.map(|base| match self.scev.terms.as_value(base).map(|base| self.view.node(base)) {
                Some(Node::Input(facts)) => facts.object,
                Some(Node::Operation(Op::Symbol(symbol), ..)) => symbol.object,
                _ => Object::Unknown,
            });
        let mut conditions = Conditions::default();
        if !object.is_disjoint_from(other_object) {
            // Two pointers into one object are likely to reach the same memory in the course of a nest.
            (object == Object::Unknown || object != other_object).then_some(())?;
            let [one, other] = bases.map(|base| self.extent(base, &mut conditions));
            conditions.apart(one?, other?);
        }
        Some(conditions)
    }

    fn keep_from_meeting(&mut self, pair: [&Subscript; 2], order: &Order) -> Option<Conditions> {
        let (mut offsets, mut conditions) = (pair.map(|access| access.offset.clone()), Conditions::default());
        pair.iter().for_each(|access| conditions.extend(&access.conditions));
        if !self.solve(pair, &offsets, &[], order) {
            return Some(conditions);
        }
        let mut rows = Vec::new();
        for strides in self.strides(pair) {
            let cuts = strides.iter().filter_map(|stride| self.cut(pair, &offsets, stride));
            if let Some(cut) = cuts.max_by(|one, other| one.room.total_cmp(&other.room)) {
                rows.push(cut.rows);
                offsets = cut.places;
                conditions.extend(&cut.conditions);
            }
        }
        (!rows.is_empty() && !self.solve(pair, &offsets, &rows, order)).then_some(conditions)
    }

    /// Whether `offsets` may overlap in `order`, while the two of each of `rows` are equal.
    fn solve(
        &self,
        [one, other]: [&Subscript; 2],
        offsets: &[Polynomial; 2],
        rows: &[[Polynomial; 2]],
        order: &Order,
    ) -> bool {
        let shared = order.iter().filter(|each| each.1 == Lead::Same).map(|each| each.0).collect_vec();
        let gap = |[first, second]: &[Polynomial; 2]| first - &second.twinned(&shared);
        let mut facts = vec![gap(offsets).plus(one.bytes - 1), gap(offsets).times(-1).plus(other.bytes - 1)];
        facts.extend(rows.iter().map(gap).flat_map(|gap| [gap.times(-1), gap]));
        facts.extend(self.domain(one.level).cloned().chain(self.domain(other.level).map(|fact| fact.twinned(&shared))));
        facts.extend(order.iter().filter_map(|&(number, lead)| {
            let (first, second) = (Polynomial::from(Variable::Counter(number)), Variable::Twin(number).into());
            match lead {
                Lead::Earlier => Some((&second - &first).plus(-1)),
                Lead::Same => None,
                Lead::Later => Some((&first - &second).plus(-1)),
                Lead::Covering => self.loops[number].last.as_ref().map(|last| last - &second),
            }
        }));
        !contradict(facts.iter())
    }

    /// The steps of either access that may be rows, from the greatest down. A step along a diagonal is an element off
    /// a row, so each comes with the steps near it in that table, of which one is to be taken.
    fn strides(&self, pair: [&Subscript; 2]) -> Vec<Vec<Stride>> {
        let bytes = pair[0].bytes.min(pair[1].bytes);
        let table = self.subscripts.iter().flatten().filter(|access| access.base == pair[0].base);
        let all = table.flat_map(|access| steps(access)).sorted().dedup().collect_vec();
        let near = |own: Stride| {
            let reach = if own.1.is_empty() && own.0 >= 8 * bytes { bytes } else { 0 };
            all.iter().filter(|other| other.1 == own.1 && (other.0 - own.0).abs() <= reach).cloned().collect_vec()
        };
        let rows = pair.into_iter().flat_map(steps).filter(|(factor, symbols)| !symbols.is_empty() || *factor > bytes);
        rows.sorted_by_key(|(factor, symbols)| (symbols.len(), *factor, symbols.clone()))
            .rev()
            .map(near)
            .dedup()
            .collect()
    }

    /// Each offset as a row and a place in it, if all those places are likely to lie within one stride.
    fn cut(&mut self, pair: [&Subscript; 2], offsets: &[Polynomial; 2], stride: &Stride) -> Option<Cut> {
        let (conditions, mut least_room) = (&mut Conditions::default(), f64::INFINITY);
        let length = Polynomial::from_iter([(stride.1.clone(), stride.0)]);
        let cuts = [0, 1].map(|side| {
            let (row, within) = offsets[side].divided_nearly(stride.0, &stride.1);
            let carry = whole_rows(&self.least(&within, pair[side].level, conditions)?, within.is_invariant(), stride);
            Some((&row + &carry, &within - &(&carry * &length)))
        });
        let [Some(one), Some(other)] = cuts else { return None };
        for (low, high) in [(0, 1), (1, 0)] {
            let start = self.least(&[&one, &other][low].1, pair[low].level, conditions)?;
            let negated_last = self.least(&[&one, &other][high].1.times(-1), pair[high].level, conditions)?;
            let room = (&(&length + &start) + &negated_last).plus(-pair[high].bytes);
            least_room = Some(least_room.min(likely(&room))).filter(|&room| room >= 0.0)?;
            self.require(Guard::WithinRow, &room, None, conditions)?;
        }
        self.require(Guard::WithinRow, &length, None, conditions)?;
        Some(Cut {
            rows: [one.0, other.0],
            places: [one.1, other.1],
            room: least_room,
            conditions: std::mem::take(conditions),
        })
    }

    /// All that the nest reaches from `base`.
    fn extent(&mut self, base: Term, conditions: &mut Conditions) -> Option<Extent> {
        let (mut starts, mut negated_ends) = (Vec::new(), Vec::new());
        let accesses: Vec<Rc<Subscript>> = self.subscripts.iter().flatten().cloned().collect();
        for access in accesses.iter().filter(|access| access.base == base) {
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

/// What the counters of `access` are multiplied by.
fn steps(access: &Subscript) -> impl Iterator<Item = Stride> {
    let stepping = access.offset.terms().filter(|(monomial, _)| matches!(monomial.first(), Some(Variable::Counter(_))));
    stepping.map(|(monomial, factor)| (factor.abs(), Monomial::from_slice(&monomial[1..])))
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

/// What `room` is where the sizes that add to it are a few times those that take from it.
fn likely(room: &Polynomial) -> f64 {
    let size = |factor: i128| if factor > 0 { 64f64 } else { 16.0 };
    room.terms().map(|(monomial, factor)| factor as f64 * size(factor).powi(monomial.len() as i32)).sum()
}

/// `offsets` without those that another is a constant below.
fn lowest(offsets: Vec<Polynomial>) -> Vec<Polynomial> {
    let parted = offsets.iter().map(|offset| (offset.plus(-offset.constant()), offset.constant())).sorted();
    parted.dedup_by(|one, other| one.0 == other.0).map(|(sum, constant)| sum.plus(constant)).collect()
}
