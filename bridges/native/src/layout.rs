//! Puts encoded blocks in order, joins them with the shortest jumps, and aligns loops.

use std::ops::Range;

use smallvec::SmallVec;

use crate::Relocation;
use crate::program::{Condition, Label, Role};

/// Functions start on a cache line, so that offsets within one tell where lines start.
pub(crate) const CODE_ALIGNMENT: usize = 64;

/// A jump to a block that returns within this many bytes becomes a copy of that block.
const SHORT_RETURN: usize = 16;

/// After this many rounds of lengthening the jumps that do not reach, all become long.
const ROUNDS: usize = 6;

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
    Branch(Condition, [Label; 2]),
    #[default]
    Stop,
}

/// A jump to one of the [`Placed`] pieces.
#[derive(Clone, Copy)]
pub(crate) struct Jump {
    pub condition: Option<Condition>,
    pub is_long: bool,
    pub length: usize,
    target: usize,
}

/// How an instruction set jumps, and where its code runs best.
pub(crate) trait Jumps {
    fn length(is_conditional: bool, is_long: bool) -> usize;

    /// Whether a short jump goes this far from its own start.
    fn reaches(jump: &Jump, distance: isize) -> bool;

    fn write(jump: &Jump, distance: isize, code: &mut Vec<u8>);

    /// Where a loop or a single piece should start, from `earliest` on.
    fn best_start(run: &[Placed], earliest: usize) -> usize;

    /// Extends `code` to `length` with instructions that do nothing.
    fn pad(code: &mut Vec<u8>, length: usize);
}

/// A piece in its place.
pub(crate) struct Placed<'a> {
    pub piece: &'a Piece,
    pub jumps: SmallVec<[Jump; 2]>,
    /// A short return that is copied after the jumps.
    pub tail: Option<&'a Piece>,
    /// If an innermost loop starts here, the place of its last piece.
    pub loop_end: Option<usize>,
    offset: usize,
}

impl Placed<'_> {
    pub fn length(&self) -> usize {
        let tail = self.tail.map_or(0, |tail| tail.bytes.len());
        self.piece.bytes.len() + self.jumps.iter().map(|jump| jump.length).sum::<usize>() + tail
    }
}

/// The code of a function, and its relocations, from the `pieces` of `bytes` in about the given order.
pub(crate) fn lay_out<J: Jumps>(
    pieces: &[Piece],
    order: &[Label],
    bytes: &[u8],
    relocations: &[Relocation],
) -> (Vec<u8>, Vec<Relocation>) {
    let mut placed = place::<J>(pieces, order);
    for round in 0.. {
        assign_offsets::<J>(&mut placed);
        if !lengthen_jumps::<J>(&mut placed, round >= ROUNDS) {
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
        J::pad(&mut code, item.offset);
        copy(item.piece, &mut code);
        for jump in &item.jumps {
            J::write(jump, placed[jump.target].offset as isize - code.len() as isize, &mut code);
        }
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

fn place<'a, J: Jumps>(pieces: &'a [Piece], order: &[Label]) -> Vec<Placed<'a>> {
    let destinations = destinations(pieces, order);
    let sequence = sequence(pieces, order, &destinations);
    let mut places = vec![0; pieces.len()];
    sequence.iter().enumerate().for_each(|(place, &label)| places[label] = place);
    let mut placed: Vec<Placed> = Vec::with_capacity(sequence.len());
    for (here, &label) in sequence.iter().enumerate() {
        let jump = |condition, label: Label| Jump {
            condition,
            is_long: false,
            length: 0,
            target: places[destinations[label]],
        };
        let mut jumps = SmallVec::<[Jump; 2]>::new();
        match pieces[label].ending {
            Ending::Jump(target) => jumps.push(jump(None, target)),
            Ending::Branch(condition, [then, otherwise]) => {
                jumps.extend([jump(Some(condition), then), jump(Some(condition.inverse()), otherwise)]);
                if jumps[0].target == here + 1 || (jumps[1].target <= here && jumps[0].target > here) {
                    jumps.swap(0, 1);
                }
                jumps[1].condition = None;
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
        jumps.iter_mut().for_each(|jump| jump.length = J::length(jump.condition.is_some(), false));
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

/// Nothing pads the entry, since unwind tables count from there.
fn assign_offsets<J: Jumps>(placed: &mut [Placed]) {
    let (mut offset, mut settled) = (0, 0);
    for here in 0..placed.len() {
        if here >= settled {
            settled = placed[here].loop_end.unwrap_or(here) + 1;
            offset = if here == 0 { 0 } else { J::best_start(&placed[here..settled], offset) };
        }
        placed[here].offset = offset;
        offset += placed[here].length();
    }
}

/// Makes long the short jumps that do not reach, or `all` of them, and tells whether there was one.
fn lengthen_jumps<J: Jumps>(placed: &mut [Placed], all: bool) -> bool {
    let mut changed = false;
    for here in 0..placed.len() {
        let mut start = placed[here].offset + placed[here].piece.bytes.len();
        for which in 0..placed[here].jumps.len() {
            let jump = placed[here].jumps[which];
            let reaches = J::reaches(&jump, placed[jump.target].offset as isize - start as isize);
            start += jump.length;
            if !jump.is_long && (all || !reaches) {
                let length = J::length(jump.condition.is_some(), true);
                placed[here].jumps[which] = Jump { is_long: true, length, ..jump };
                changed = true;
            }
        }
    }
    changed
}
