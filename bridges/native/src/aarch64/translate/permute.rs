//! Neon's rearrangements.
//!
//! Each is first stated as the byte that each byte of the result comes from, so that vectors under 64 bits, which
//! fill only a part of what an instruction moves, need no cases of their own.

use regalloc2::Operand as Constraint;
use smallvec::SmallVec;
use vplan_core::ir::{Instruction, Op};

use super::{Operands, Result, Translator};
use crate::Reason;
use crate::aarch64::instruction::{Shape::*, number};
use crate::program::Register;
use crate::translate::{bits_of, lane_bits};

/// A byte of a register: which of two, and which byte.
type Source = (u8, u8);

/// An instruction that rearranges the lanes of two registers.
#[derive(Clone, Copy)]
enum Move {
    Zip(u8),
    Unzip(u8),
    Transpose(u8),
    Duplicate(u8),
    /// Bytes from this one on.
    Extract(u8),
    /// Each run of this many bytes, with its lanes back to front.
    Reverse(u8),
}

impl Move {
    /// Where `byte` of `size` comes from, among those of both operands, with lanes of `width` bytes.
    fn source(self, byte: u8, width: u8, size: u8) -> u8 {
        let (lane, count) = (byte / width, size / width);
        let from = match self {
            Self::Zip(half) => lane % 2 * count + half * count / 2 + lane / 2,
            Self::Unzip(member) => 2 * lane + member,
            Self::Transpose(member) => lane % 2 * count + lane / 2 * 2 + member,
            Self::Duplicate(lane) => lane,
            Self::Extract(start) => return start + byte,
            Self::Reverse(run) => lane ^ (run / width - 1),
        };
        from * width + byte % width
    }

    /// Those that could start with byte `first` of an operand.
    fn all(first: u8, width: u8, size: u8) -> impl Iterator<Item = Self> {
        let single = [Self::Duplicate(first / width)].into_iter().filter(move |_| first < 16);
        let slide = (width == 1 && first < size).then_some(Self::Extract(first));
        let paired = [0, 1].into_iter().flat_map(|half| [Self::Zip(half), Self::Unzip(half), Self::Transpose(half)]);
        let runs = [2, 4, 8].into_iter().filter(move |&run| run > width).map(Self::Reverse);
        slide.into_iter().chain(paired).chain(single).chain(runs).filter(move |_| width < size)
    }

    /// The operands, as numbers of sources, with which it gives `picks`.
    fn fit(self, picks: &[Source], width: u8, size: u8) -> Option<[u8; 2]> {
        let mut operands = [None; 2];
        for (&(source, byte), place) in picks.iter().zip(0..) {
            let from = self.source(place, width, size);
            let (operand, from) = if let Self::Duplicate(_) = self { (0, from) } else { (from / size, from % size) };
            (from == byte && *operands[usize::from(operand)].get_or_insert(source) == source).then_some(())?;
        }
        Some(operands.map(|source| source.unwrap_or(picks[0].0)))
    }
}

impl Translator<'_> {
    pub(super) fn permute(&mut self, instruction: &Instruction) -> Result<Register> {
        let Instruction { op, ty, operands, .. } = instruction;
        let (count, width, last) = (self.type_of(operands[0]).lanes.min, lane_bits(*ty) as u16 / 8, operands.len() - 1);
        let sources = [self.read(operands[0])?, self.read(operands[last])?];
        let mut picks = SmallVec::<[Source; 16]>::new();
        for lane in 0..ty.lanes.min {
            let from = match op {
                Op::Shuffle(indices) => indices[usize::from(lane)],
                Op::Reverse => count - 1 - lane,
                Op::Splice => count - 1 + lane,
                Op::Slice(start) => start + lane,
                Op::Concat if last == 1 => lane,
                _ => return Err(Reason::NoForm),
            };
            let source = u8::from(from >= count && sources[0].id != sources[1].id);
            picks.extend((0..width).map(|byte| (source, (from % count * width + byte) as u8)));
        }
        if let Some(result) = self.try_one_move(sources, &picks) {
            return result;
        }
        if *op == Op::Reverse && bits_of(*ty) == 128 {
            let (lanes, bytes) = (Vector(8 * width as u8, 128), Vector(8, 128));
            let halves = self.compute("rev64", lanes, &[lanes.of(sources[0])])?;
            return self.compute("ext", bytes, &[bytes.of(halves), bytes.of(halves), number(8)]);
        }
        self.look_up(sources, &picks)
    }

    fn try_one_move(&mut self, sources: [Register; 2], picks: &[Source]) -> Option<Result<Register>> {
        let sizes = [8, 16].into_iter().filter(|&size| usize::from(size) >= picks.len());
        let mut shapes = sizes.flat_map(|size| [8, 4, 2, 1].map(|width| (width, size)));
        let (found, width, size, order) = shapes.find_map(|(width, size)| {
            Move::all(picks[0].1, width, size).find_map(|each| Some((each, width, size, each.fit(picks, width, size)?)))
        })?;
        let (shape, [x, y]) = (Vector(8 * width, 8 * size), order.map(|source| sources[usize::from(source)]));
        let mut inputs: Operands = [shape.of(x), shape.of(y)][..].into();
        let mnemonic = match found {
            Move::Zip(half) => ["zip1", "zip2"][usize::from(half)],
            Move::Unzip(member) => ["uzp1", "uzp2"][usize::from(member)],
            Move::Transpose(member) => ["trn1", "trn2"][usize::from(member)],
            Move::Duplicate(lane) => {
                return Some(self.compute("dup", shape, &[Element(8 * width).of(x), Lane.number(lane.into())]));
            }
            Move::Extract(start) => {
                inputs.push(number(start.into()));
                "ext"
            }
            Move::Reverse(run) => {
                inputs.pop();
                ["rev16", "rev32", "rev64"][run.ilog2() as usize - 1]
            }
        };
        Some(self.compute(mnemonic, shape, &inputs))
    }

    fn look_up(&mut self, sources: [Register; 2], picks: &[Source]) -> Result<Register> {
        let (bytes, only) =
            (Vector(8, 128), Some(picks[0].0).filter(|&first| picks.iter().all(|pick| pick.0 == first)));
        let index = |&(source, byte): &Source| u128::from(if only.is_some() { byte } else { 16 * source + byte });
        let indices = bytes.of(self.shared_bytes(picks.iter().rev().fold(0, |image, pick| image << 8 | index(pick)))?);
        if let Some(source) = only {
            return self.compute("tbl", bytes, &[List(1, 8, 128).of(sources[usize::from(source)]), indices]);
        }
        let first = self.next_list();
        let result = self.compute("tbl", bytes, &[List(2, 8, 128).fixed(first), indices])?;
        self.tie_list(first, &sources, Constraint::reg_fixed_use);
        Ok(result)
    }
}
