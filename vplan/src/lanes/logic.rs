//! Truth tables of masks, over the tests that they are made of.

use super::condition::junction;
use crate::ir::{Emit, Op, Predicate};
use crate::plan::{Editor, RecipeId};

/// A bit for each way that six tests can come out.
pub(crate) type Table = u64;

const COLUMNS: [Table; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// How many levels of `and`, `or` and `not` are looked into.
const DEPTH: u32 = 8;

/// Whether no iteration runs both `recipes`.
pub(crate) fn are_exclusive(editor: &Editor, recipes: [RecipeId; 2]) -> bool {
    let mut logic = Logic::default();
    let [one, other] = recipes.map(|id| logic.table(editor, editor.plan[id].mask));
    one.zip(other).is_some_and(|(one, other)| logic.never_holds(one & other))
}

/// The tests that have been met.
#[derive(Default)]
pub(crate) struct Logic {
    tests: Vec<RecipeId>,
    /// The ways that cannot come about, as one value being two constants.
    impossible: Table,
}

impl Logic {
    /// The table of `mask`, unless that takes too many tests. No mask always holds.
    pub fn table(&mut self, editor: &Editor, mask: Option<RecipeId>) -> Option<Table> {
        mask.map_or(Some(Table::MAX), |mask| self.of(editor, mask, DEPTH))
    }

    pub fn never_holds(&self, table: Table) -> bool {
        table & !self.impossible == 0
    }

    fn of(&mut self, editor: &Editor, mask: RecipeId, depth: u32) -> Option<Table> {
        match (editor.as_constant(mask), editor.as_not(mask), junction(editor, mask)) {
            (Some(bit), ..) => Some(bit.wrapping_neg()),
            (_, Some(inverse), _) if depth > 0 => self.of(editor, inverse, depth - 1).map(|table| !table),
            (.., Some((is_and, x, y))) if depth > 0 => {
                let (x, y) = (self.of(editor, x, depth - 1)?, self.of(editor, y, depth - 1)?);
                Some(if is_and { x & y } else { x | y })
            }
            _ => self.test(editor, mask),
        }
    }

    fn test(&mut self, editor: &Editor, test: RecipeId) -> Option<Table> {
        let comparison = |id| match editor.definition(id)? {
            (&Op::Compare(predicate), &[x, y]) => Some((predicate, x, y)),
            _ => None,
        };
        let inverse = comparison(test).map(|(predicate, x, y)| (predicate.inverse(), x, y));
        for (&known, column) in self.tests.iter().zip(COLUMNS) {
            if known == test || comparison(known).is_some_and(|known| Some(known) == comparison(test)) {
                return Some(column);
            } else if inverse.is_some() && comparison(known) == inverse {
                return Some(!column);
            }
        }
        let own = *COLUMNS.get(self.tests.len())?;
        let case = |id, column: Table| match comparison(id)? {
            (Predicate::EQ, x, y) => Some((x, editor.as_constant(y)?, column)),
            (Predicate::NE, x, y) => Some((x, editor.as_constant(y)?, !column)),
            _ => None,
        };
        for (one, other) in
            self.tests.iter().zip(COLUMNS).filter_map(|(&known, column)| case(known, column).zip(case(test, own)))
        {
            self.impossible |= if one.0 == other.0 && one.1 != other.1 { one.2 & other.2 } else { 0 };
        }
        self.tests.push(test);
        Some(own)
    }
}
