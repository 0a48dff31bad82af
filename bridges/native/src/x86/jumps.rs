//! Jumps, and where loops start.

use std::ops::Range;

use smallvec::SmallVec;

use super::X86;
use crate::layout::{CODE_ALIGNMENT, Ending, Jump, Jumps, Placed};
use crate::program::Condition;

/// The unit in which Intel's cores cache decoded instructions. On Skylake and its offspring, a window with a jump
/// that crosses or touches its end is not cached.
const WINDOW: usize = 32;

/// An instruction of each length that does nothing.
const NOPS: [&[u8]; 11] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

impl Jumps for X86 {
    fn length(is_conditional: bool, is_long: bool) -> usize {
        if is_long { 5 + usize::from(is_conditional) } else { 2 }
    }

    fn reaches(jump: &Jump, distance: isize) -> bool {
        i8::try_from(distance - jump.length as isize).is_ok()
    }

    fn write(jump: &Jump, distance: isize, code: &mut Vec<u8>) {
        match (jump.is_long, jump.condition) {
            (false, None) => code.push(0xeb),
            (false, Some(Condition(number))) => code.push(0x70 + number),
            (true, None) => code.push(0xe9),
            (true, Some(Condition(number))) => code.extend([0x0f, 0x80 + number]),
        }
        code.extend(&((distance - jump.length as isize) as i32).to_le_bytes()[..if jump.is_long { 4 } else { 1 }]);
    }

    /// Where a loop or a single piece runs best, from `earliest` on: with the fewest jumps that Skylake will not
    /// cache; then, for a loop, in the fewest windows and cache lines; then after the least padding. Short runs pay
    /// for padding, so it stays small.
    fn best_start(run: &[Placed], earliest: usize) -> usize {
        let (mut length, mut jumps) = (0, SmallVec::<[Range<usize>; 4]>::new());
        for item in run {
            length += item.piece.bytes.len();
            for jump in &item.jumps {
                let fused = if jump.condition.is_none() { 0 } else { item.piece.last_length };
                jumps.push(length - fused..length + jump.length);
                length += jump.length;
            }
            length += item.tail.map_or(0, |tail| tail.bytes.len());
            if item.tail.is_some() || matches!(item.piece.ending, Ending::Stop) {
                jumps.push(length - 1..length);
            }
        }
        let uncached = |start: usize| {
            jumps.iter().filter(|jump| (start + jump.start) / WINDOW != (start + jump.end) / WINDOW).count()
        };
        let best = if run[0].loop_end.is_some() {
            let spanned = |start: usize, unit: usize| (start % unit + length).div_ceil(unit);
            let room = |start| spanned(start, WINDOW) + spanned(start, CODE_ALIGNMENT);
            (earliest..earliest + WINDOW).min_by_key(|&start| (uncached(start), room(start)))
        } else {
            (earliest..=earliest + NOPS.len()).find(|&start| uncached(start) == 0)
        };
        best.unwrap_or(earliest)
    }

    /// Extends `code` to `length` with the fewest instructions that do nothing.
    fn pad(code: &mut Vec<u8>, length: usize) {
        while code.len() < length {
            code.extend(NOPS[(length - code.len()).min(NOPS.len()) - 1]);
        }
    }
}
