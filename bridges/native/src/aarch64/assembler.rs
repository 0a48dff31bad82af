//! Words from instructions on physical registers.

use regalloc2::{PReg, RegClass};
use smallvec::SmallVec;
use vplan_costmodel::Features;

use super::instruction::{Operand, Shape, Shape::*, number};
use super::opcodes;
use crate::program::Link;
use crate::translate::Result;
use crate::{Reason, Relocation};

/// `x16`, which holds what a sequence needs between two instructions.
pub(super) const SCRATCH: u8 = 16;

// The instructions whose distances a linker fills in.
pub(super) const CALL: u32 = 0x9400_0000;
pub(super) const PAGE_ADDRESS: u32 = 0x9000_0000;

/// A growing run of code.
#[derive(Default)]
pub(super) struct Assembler {
    pub words: Vec<u32>,
    pub relocations: Vec<Relocation>,
}

/// `register` as a word: all of a general one, or the low end of a vector one.
pub(super) fn word_of(register: PReg) -> Operand {
    if register.class() == RegClass::Int { X } else { Scalar(64) }.fixed(register.hw_enc() as u8)
}

/// The instructions that make `bits` sixteen at a time, without the register that they are to fill.
pub(super) fn pieces(bits: u64, shape: Shape) -> SmallVec<[(&'static str, [Operand; 2]); 4]> {
    let all = (0..8 * shape.kind().bytes()).step_by(16).map(|shift| (shift, (bits >> shift) as u16));
    let count = |filler| all.clone().filter(|piece| piece.1 == filler).count();
    let (first, filler) = if count(u16::MAX) > count(0) { ("movn", u16::MAX) } else { ("movz", 0) };
    let operands = |shift: u32, piece: u16| [number(piece.into()), Lsl.number(shift.into())];
    let mut others = all.clone().filter(|piece| piece.1 != filler);
    let (shift, piece) = others.next().unwrap_or((0, filler));
    let rest = others.map(|(shift, piece)| ("movk", operands(shift, piece)));
    [(first, operands(shift, piece ^ filler))].into_iter().chain(rest).collect()
}

impl Assembler {
    /// Where the next instruction will start.
    pub fn position(&self) -> usize {
        4 * self.words.len()
    }

    /// What needs a feature has come from an instruction that needed it too.
    pub fn try_push(&mut self, mnemonic: &str, operands: &[Operand]) -> bool {
        opcodes::find(mnemonic, operands, Features::all()).map(|(_, word)| self.words.push(word)).is_some()
    }

    pub fn push(&mut self, mnemonic: &str, operands: &[Operand]) -> Result {
        self.try_push(mnemonic, operands).then_some(()).ok_or_else(|| Reason::NoOpcode(mnemonic.into()))
    }

    pub fn push_linked(&mut self, word: u32, link: Link) {
        self.relocations.push(Relocation { offset: self.position(), link, addend: 0 });
        self.words.push(word);
    }

    /// `to = from + bytes`, or with `sub` their difference, for under 2^24 bytes.
    pub fn add(&mut self, mnemonic: &str, to: Operand, mut from: Operand, bytes: u32) -> Result {
        if bytes > 0xfff {
            self.push(mnemonic, &[to, std::mem::replace(&mut from, to), number((bytes >> 12).into()), Lsl.number(12)])?;
        }
        if bytes & 0xfff != 0 || bytes == 0 {
            self.push(mnemonic, &[to, from, number((bytes & 0xfff).into())])
        } else {
            Ok(())
        }
    }

    /// A load or a store at `offset` from `base`, which goes through the scratch register if it must.
    pub fn transfer(&mut self, mnemonic: &str, data: Operand, base: Operand, offset: u32) -> Result {
        if self.try_push(mnemonic, &[data, base, number(offset.into())]) {
            return Ok(());
        }
        self.add("add", X.fixed(SCRATCH), X.holding(base.content), offset)?;
        let bare = [data, Base.fixed(SCRATCH), number(0)];
        self.push(mnemonic, if matches!(data.shape, WholeZ | WholeP) { &bare[..2] } else { &bare })
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }
}
