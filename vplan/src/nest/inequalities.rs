//! Whether inequalities contradict one another, by Fourier-Motzkin elimination.
//!
//! Each monomial counts as an unknown of its own, and each row is tightened to the integers. So a contradiction that is
//! found is one, but not each is found.

use itertools::Itertools;
use smallvec::SmallVec;

use super::polynomial::Polynomial;

/// Elimination gives up past this many rows, since their number can square with each unknown.
const MOST_ROWS: usize = 200;

/// A coefficient for each unknown, and then the constant, of a sum that is not negative.
type Row = SmallVec<[i128; 16]>;

/// Whether no integers make all of `facts` zero or more.
pub(crate) fn contradict<'p>(facts: impl Iterator<Item = &'p Polynomial> + Clone) -> bool {
    let unknowns =
        facts.clone().flat_map(|fact| fact.variable_terms().map(|term| term.0)).sorted().dedup().collect_vec();
    let row = |fact: &Polynomial| {
        let mut row = Row::from_elem(0, unknowns.len() + 1);
        fact.terms().for_each(|(monomial, coefficient)| {
            row[unknowns.binary_search(&monomial).unwrap_or(unknowns.len())] = coefficient
        });
        row
    };
    let mut rows = facts.map(row).collect_vec();
    loop {
        if tighten(&mut rows) {
            return true;
        }
        let count = |unknown: usize, sign| rows.iter().filter(|row| row[unknown].signum() == sign).count();
        let used = (0..unknowns.len()).filter(|&unknown| rows.iter().any(|row| row[unknown] != 0));
        match used.map(|unknown| (count(unknown, 1) * count(unknown, -1), unknown)).min() {
            Some((added, unknown)) if rows.len() + added <= MOST_ROWS => rows = eliminate(rows, unknown),
            _ => return false,
        }
    }
}

/// Divides each row through, and drops those that say nothing new. Returns whether one is false.
fn tighten(rows: &mut Vec<Row>) -> bool {
    let mut is_false = false;
    rows.retain_mut(|row| {
        let (constant, coefficients) = row.split_last_mut().expect("a row has its constant");
        let divisor = coefficients.iter().fold(0, |divisor, &each| common_divisor(divisor, each.abs()));
        is_false |= divisor == 0 && *constant < 0;
        if divisor > 1 {
            coefficients.iter_mut().for_each(|each| *each /= divisor);
            *constant = constant.div_euclid(divisor);
        }
        // To forget a row is always safe, and the products of the others fit.
        divisor > 0 && row.iter().all(|each| each.abs() < 1 << 60)
    });
    rows.sort_unstable();
    rows.dedup_by(|looser, tighter| looser[..looser.len() - 1] == tighter[..tighter.len() - 1]);
    is_false
}

fn eliminate(rows: Vec<Row>, unknown: usize) -> Vec<Row> {
    let (bounds, mut rest): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(|row| row[unknown] != 0);
    for below in bounds.iter().filter(|row| row[unknown] > 0) {
        for above in bounds.iter().filter(|row| row[unknown] < 0) {
            rest.push(below.iter().zip(above).map(|(x, y)| y * below[unknown] - x * above[unknown]).collect());
        }
    }
    rest
}

fn common_divisor(x: i128, y: i128) -> i128 {
    if y == 0 { x } else { common_divisor(y, x % y) }
}
