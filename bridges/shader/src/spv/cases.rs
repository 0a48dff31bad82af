//! The cases of an `OpSwitch`, as conditions.

use itertools::Itertools;
use spirv::Word;

use super::instruction::Instruction;
use super::tree::{Condition, Statement, Statements};
use crate::Result;

/// The most cases of a switch.
const CASE_LIMIT: usize = 1024;
/// The most bodies that fall into each other, since each tests the numbers of all before it.
pub const RUN_LIMIT: usize = 64;

pub struct Cases {
    selector: Word,
    default: Word,
    /// Each number, and its label.
    numbered: Vec<(u64, Word)>,
}

impl Cases {
    /// `is_wide` says that each number takes two words.
    pub fn new(switch: &Instruction, is_wide: bool) -> Result<Self> {
        let case = |words: &[Word]| match *words {
            [low, high, label] => Some((u64::from(high) << 32 | u64::from(low), label)),
            [number, label] if !is_wide => Some((number.into(), label)),
            _ => None,
        };
        let numbered: Option<Vec<_>> = switch.operands[2..].chunks(2 + usize::from(is_wide)).map(case).collect();
        let numbered = numbered.ok_or_else(|| switch.refuse("is cut short"))?;
        if numbered.len() > CASE_LIMIT {
            return Err(switch.refuse(format!("has more cases than the limit of {CASE_LIMIT}")));
        }
        Ok(Self { selector: switch.operands[0], default: switch.operands[1], numbered })
    }

    pub fn targets(&self) -> Vec<Word> {
        self.numbered.iter().map(|case| case.1).chain([self.default]).unique().collect()
    }

    /// Whether the switch goes to one of `labels`.
    fn goes_to(&self, labels: &[Word]) -> Condition {
        let is_inverted = labels.contains(&self.default);
        let numbers = self.numbered.iter().filter(|case| labels.contains(&case.1) != is_inverted).map(|case| case.0);
        Condition::Among { selector: self.selector, numbers: numbers.collect(), is_inverted }
    }

    /// One case for a `run` of labels and bodies that each fall into the next. A body runs if the switch goes to it
    /// or to one before it.
    pub fn joined<'m>(&self, run: Vec<(Word, Statements<'m>)>, merge: Word) -> (Condition, Statements<'m>) {
        let (labels, mut joined) = (run.iter().map(|case| case.0).collect_vec(), Statements::new());
        for (place, (_, body)) in run.into_iter().enumerate() {
            match labels.get(place + 1) {
                Some(&next) => {
                    let guarded = Statement::If(self.goes_to(&labels[..=place]), [body, Statements::new()]);
                    joined.push(Statement::Block(next, vec![guarded]));
                }
                None => joined.extend(body),
            }
        }
        (self.goes_to(&labels), vec![Statement::Block(merge, joined)])
    }
}
