//! Puts encoded blocks in order, joins them with the shortest jumps, and aligns loops.

use std::ops::Range;

use iced_x86::ConditionCode;
use smallvec::SmallVec;

use crate::assembler::Relocation;
use crate::machine::{Label, Role};

/// Functions start on a cache line, so that offsets within one tell where lines start.
pub(crate) const CODE_ALIGNMENT: usize = 64;

/// The unit in which Intel's cores cache decoded instructions. On Skylake and its offspring, a window with a jump
/// that crosses or touches its end is not cached.
const WINDOW: usize = 32;

/// A jump to a block that returns within this many bytes becomes a copy of that block.
const SHORT_RETURN: usize = 16;

/// After this many rounds of lengthening the jumps that do not reach, all become long.
const ROUNDS: usize = 6;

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

/// An encoded block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Piece {
    pub bytes: Range<usize>,
    pub relocations: Range<usize>,
    /// The length of the last instruction, which fuses with a branch.
    pub last_length: usize,
    pub ending: Ending,
    pub role: Role,
}

/// How control leaves a [`Piece`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Ending {
    Jump(Label),
    Branch(ConditionCode, [Label; 2]),
    #[default]
    Stop,
}

#[derive(Clone, Copy)]
struct Jump {
    condition: ConditionCode,
    /// A place in the list of [`Placed`] pieces.
    target: usize,
    long: bool,
}

impl Jump {
    fn length(&self) -> usize {
        match (self.long, self.condition) {
            (false, _) => 2,
            (true, ConditionCode::None) => 5,
            (true, _) => 6,
        }
    }

    fn write(&self, target: usize, code: &mut Vec<u8>) {
        let distance = (target.wrapping_sub(code.len() + self.length()) as u32).to_le_bytes();
        let number = (self.condition as u8).wrapping_sub(ConditionCode::o as u8);
        match (self.long, self.condition) {
            (false, ConditionCode::None) => code.push(0xeb),
            (false, _) => code.push(0x70 + number),
            (true, ConditionCode::None) => code.push(0xe9),
            (true, _) => code.extend([0x0f, 0x80 + number]),
        }
        code.extend(&distance[..if self.long { 4 } else { 1 }]);
    }
}

/// The condition that holds where `condition` does not.
pub(crate) fn inverse(condition: ConditionCode) -> ConditionCode {
    use ConditionCode::*;
    const PAIRS: [[ConditionCode; 2]; 8] = [[o, no], [b, ae], [e, ne], [be, a], [s, ns], [p, np], [l, ge], [le, g]];
    let number = condition as usize - o as usize;
    PAIRS[number / 2][1 - number % 2]
}

struct Placed<'a> {
    piece: &'a Piece,
    jumps: SmallVec<[Jump; 2]>,
    /// A short return that is copied after the jumps.
    tail: Option<&'a Piece>,
    /// If an innermost loop starts here, the place of its last piece.
    loop_end: Option<usize>,
    offset: usize,
}

impl Placed<'_> {
    fn length(&self) -> usize {
        let tail = self.tail.map_or(0, |tail| tail.bytes.len());
        self.piece.bytes.len() + self.jumps.iter().map(Jump::length).sum::<usize>() + tail
    }
}

/// The code of a function, and its relocations, from the `pieces` of `bytes` in about the given order.
pub(crate) fn lay_out(
    pieces: &[Piece],
    order: &[Label],
    bytes: &[u8],
    relocations: &[Relocation],
) -> (Vec<u8>, Vec<Relocation>) {
    let mut placed = place(pieces, order);
    for round in 0.. {
        assign_offsets(&mut placed);
        if !lengthen_jumps(&mut placed, round >= ROUNDS) {
            break;
        }
    }
    let (mut code, mut moved) = (Vec::with_capacity(2 * bytes.len()), Vec::with_capacity(relocations.len()));
    let mut copy = |piece: &Piece, code: &mut Vec<u8>| {
        let shifted = |old: &Relocation| Relocation { offset: old.offset - piece.bytes.start + code.len(), ..*old };
        moved.extend(relocations[piece.relocations.clone()].iter().map(shifted));
        code.extend(&bytes[piece.bytes.clone()]);
    };
    for item in &placed {
        pad(&mut code, item.offset);
        copy(item.piece, &mut code);
        item.jumps.iter().for_each(|jump| jump.write(placed[jump.target].offset, &mut code));
        item.tail.into_iter().for_each(|tail| copy(tail, &mut code));
    }
    (code, moved)
}

/// For each label, where control really goes: past the empty pieces that only jump on.
fn destinations(pieces: &[Piece], order: &[Label]) -> Vec<Label> {
    let mut destinations: Vec<Label> = (0..pieces.len()).collect();
    for &label in order[1..].iter().rev() {
        let piece = &pieces[label];
        if let Ending::Jump(target) = piece.ending
            && piece.bytes.is_empty()
        {
            destinations[label] = destinations[target];
        }
    }
    // A back edge was followed before its target was settled. Empty endless loops settle on one of their pieces.
    for &label in order {
        destinations[label] = destinations[destinations[label]];
    }
    destinations
}

/// The labels that take room, in their final order. The moves of a back edge go just before the header, so that
/// an iteration takes one jump, and cold pieces go last.
fn sequence(pieces: &[Piece], order: &[Label], destinations: &[Label]) -> Vec<Label> {
    let mut needed = vec![false; pieces.len()];
    order.iter().for_each(|&label| needed[destinations[label]] = true);
    let mut keys = vec![(false, 0); pieces.len()];
    for (position, &label) in order.iter().enumerate() {
        keys[label] = match (pieces[label].role, pieces[label].ending) {
            (Role::BackEdge, Ending::Jump(header)) => (keys[header].0, keys[header].1 - 1),
            (role, _) => (role == Role::Cold && position > 0, 2 * position),
        };
    }
    let mut sequence: Vec<Label> = order.iter().copied().filter(|&label| needed[label]).collect();
    sequence.sort_by_key(|&label| keys[label]);
    sequence
}

fn place<'a>(pieces: &'a [Piece], order: &[Label]) -> Vec<Placed<'a>> {
    let destinations = destinations(pieces, order);
    let sequence = sequence(pieces, order, &destinations);
    let mut places = vec![0; pieces.len()];
    sequence.iter().enumerate().for_each(|(place, &label)| places[label] = place);
    let mut placed: Vec<Placed> = Vec::with_capacity(sequence.len());
    for (here, &label) in sequence.iter().enumerate() {
        let jump = |condition, label: Label| Jump { condition, target: places[destinations[label]], long: false };
        let mut jumps = SmallVec::<[Jump; 2]>::new();
        match pieces[label].ending {
            Ending::Jump(target) => jumps.push(jump(ConditionCode::None, target)),
            Ending::Branch(condition, [then, otherwise]) => {
                jumps.extend([jump(condition, then), jump(inverse(condition), otherwise)]);
                if jumps[0].target == here + 1 || (jumps[1].target <= here && jumps[0].target > here) {
                    jumps.swap(0, 1);
                }
                jumps[1].condition = ConditionCode::None;
            }
            Ending::Stop => {}
        }
        let onward = jumps.last().map(|jump| jump.target);
        let tail = onward.filter(|&place| place != here + 1).map(|place| &pieces[sequence[place]]).filter(|piece| {
            matches!(piece.ending, Ending::Stop) && piece.role != Role::Cold && piece.bytes.len() <= SHORT_RETURN
        });
        if onward == Some(here + 1) || tail.is_some() {
            jumps.pop();
        }
        placed.push(Placed { piece: &pieces[label], tail, jumps, loop_end: None, offset: 0 });
    }
    find_loops(&mut placed);
    placed
}

fn find_loops(placed: &mut [Placed]) {
    for here in 0..placed.len() {
        for jump in placed[here].jumps.clone().into_iter().filter(|jump| jump.target <= here) {
            let mut roles = placed[jump.target..].iter().map(|item| item.piece.role);
            if roles.find(|&role| role != Role::BackEdge) == Some(Role::Header) {
                placed[jump.target].loop_end = Some(here);
            }
        }
    }
}

fn assign_offsets(placed: &mut [Placed]) {
    let (mut offset, mut settled) = (0, 0);
    for here in 0..placed.len() {
        if here >= settled {
            settled = placed[here].loop_end.unwrap_or(here) + 1;
            offset = best_start(&placed[here..settled], offset);
        }
        placed[here].offset = offset;
        offset += placed[here].length();
    }
}

/// Where a loop or a single piece runs best, from `earliest` on: with the fewest jumps that Skylake will not
/// cache; then, for a loop, in the fewest windows and cache lines; then after the least padding. Short runs pay
/// for padding, so it stays small.
fn best_start(run: &[Placed], earliest: usize) -> usize {
    let (mut length, mut jumps) = (0, SmallVec::<[Range<usize>; 4]>::new());
    for item in run {
        length += item.piece.bytes.len();
        for jump in &item.jumps {
            let fused = if jump.condition == ConditionCode::None { 0 } else { item.piece.last_length };
            jumps.push(length - fused..length + jump.length());
            length += jump.length();
        }
        length += item.tail.map_or(0, |tail| tail.bytes.len());
        if item.tail.is_some() || matches!(item.piece.ending, Ending::Stop) {
            jumps.push(length - 1..length);
        }
    }
    let uncached =
        |start: usize| jumps.iter().filter(|jump| (start + jump.start) / WINDOW != (start + jump.end) / WINDOW).count();
    let best = if run[0].loop_end.is_some() {
        let spanned = |start: usize, unit: usize| (start % unit + length).div_ceil(unit);
        let room = |start| spanned(start, WINDOW) + spanned(start, CODE_ALIGNMENT);
        (earliest..earliest + WINDOW).min_by_key(|&start| (uncached(start), room(start)))
    } else {
        (earliest..=earliest + NOPS.len()).find(|&start| uncached(start) == 0)
    };
    best.unwrap_or(earliest)
}

/// Makes long the short jumps that do not reach, or `all` of them, and tells whether there was one.
fn lengthen_jumps(placed: &mut [Placed], all: bool) -> bool {
    let mut changed = false;
    for here in 0..placed.len() {
        let mut end = placed[here].offset + placed[here].piece.bytes.len();
        for which in 0..placed[here].jumps.len() {
            let jump = placed[here].jumps[which];
            end += jump.length();
            let reaches = i8::try_from(placed[jump.target].offset as isize - end as isize).is_ok();
            if !jump.long && (all || !reaches) {
                placed[here].jumps[which].long = true;
                changed = true;
            }
        }
    }
    changed
}

/// Extends `code` to `length` with the fewest instructions that do nothing.
fn pad(code: &mut Vec<u8>, length: usize) {
    while code.len() < length {
        code.extend(NOPS[(length - code.len()).min(NOPS.len()) - 1]);
    }
}
