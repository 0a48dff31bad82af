//! Jumps, and where loops start.

use super::AArch64;
use crate::layout::{Jump, Jumps, Placed};

pub(super) const JUMP: u32 = 0x1400_0000;
pub(super) const BRANCH: u32 = 0x5400_0000;
const NOP: u32 = 0xd503_201f;

/// The bits that hold the distance in words of a jump or a call, and those of a conditional jump.
pub(super) const JUMP_BITS: u32 = 26;
pub(super) const BRANCH_BITS: u32 = 19;

/// The bytes that a core fetches at once.
const WINDOW: usize = 32;

/// The most that is spent to save a loop one fetch.
const MOST_PADDING: usize = 16;

/// The low `bits` of `distance` in words.
pub(super) fn field(distance: isize, bits: u32) -> u32 {
    (distance >> 2) as u32 & ((1 << bits) - 1)
}

impl Jumps for AArch64 {
    /// A long conditional jump is one the other way round, over a plain one.
    fn length(is_conditional: bool, is_long: bool) -> usize {
        if is_conditional && is_long { 8 } else { 4 }
    }

    fn reaches(jump: &Jump, distance: isize) -> bool {
        jump.condition.is_none() || distance.unsigned_abs() < 2 << BRANCH_BITS
    }

    fn write(jump: &Jump, distance: isize, code: &mut Vec<u8>) {
        let mut push = |word: u32| code.extend(word.to_le_bytes());
        match jump.condition {
            None => push(JUMP | field(distance, JUMP_BITS)),
            Some(condition) if jump.is_long => {
                push(BRANCH | field(8, BRANCH_BITS) << 5 | u32::from(condition.inverse().0));
                push(JUMP | field(distance - 4, JUMP_BITS));
            }
            Some(condition) => push(BRANCH | field(distance, BRANCH_BITS) << 5 | u32::from(condition.0)),
        }
    }

    fn best_start(run: &[Placed], earliest: usize) -> usize {
        let (length, aligned) = (run.iter().map(Placed::length).sum::<usize>(), earliest.next_multiple_of(WINDOW));
        let saves_fetch = (earliest % WINDOW + length).div_ceil(WINDOW) > length.div_ceil(WINDOW);
        if run[0].loop_end.is_some() && saves_fetch && aligned - earliest <= MOST_PADDING { aligned } else { earliest }
    }

    fn pad(code: &mut Vec<u8>, length: usize) {
        while code.len() < length {
            code.extend(NOP.to_le_bytes());
        }
    }
}
