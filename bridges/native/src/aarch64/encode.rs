//! Encodes each block of an allocated program, short of its jumps.

use regalloc2::{Allocation, RegClass};

use super::assembler::{Assembler, CALL, PAGE_ADDRESS, SCRATCH, pieces};
use super::frame::Frame;
use super::instruction::{Action, Instruction, Shape::*, number};
use crate::Destination;
use crate::allocate::{Allocated, SLOT_BYTES, Step};
use crate::layout::{Ending, Piece};
use crate::program::{Callee, Exit, Kind, Label, Link, MASK_CLASS, Program};
use crate::translate::Result;
use crate::unwind::Prologue;

/// Where loaded code leaves the number of the check that failed, counted from one, or zero. No convention gives this
/// register a meaning on return, so callers that do not look see an ordinary function.
pub(super) const TRAP_REGISTER: u8 = 17;

/// Encodes the blocks of one function.
pub(super) struct BlockEncoder<'a> {
    pub program: &'a Program<Instruction>,
    pub allocated: &'a Allocated<'a>,
    pub frame: &'a Frame,
    pub destination: Destination,
    pub code: &'a mut Assembler,
}

impl BlockEncoder<'_> {
    /// A piece for each label.
    pub fn encode(mut self) -> Result<(Vec<Piece>, Prologue)> {
        let (prologue, mut pieces) = (self.frame.enter(self.code)?, vec![Piece::default(); self.program.blocks.len()]);
        for &label in &self.program.order {
            pieces[label] = self.block(label)?;
        }
        pieces[self.program.order[0]].bytes.start = 0;
        Ok((pieces, prologue))
    }

    fn block(&mut self, label: Label) -> Result<Piece> {
        let (block, start, first_relocation) =
            (&self.program.blocks[label], self.code.position(), self.code.relocations.len());
        for step in self.allocated.steps(label) {
            match step {
                Step::Move { from, to, kind } => self.copy(from, to, kind)?,
                Step::Run(place, places) => self.instruction(&block.instructions[place], places)?,
            }
        }
        let ending = self.exit(&block.exit)?;
        let (bytes, relocations) = (start..self.code.position(), first_relocation..self.code.relocations.len());
        Ok(Piece { bytes, relocations, last_length: 4, ending, role: block.role })
    }

    fn exit(&mut self, exit: &Exit) -> Result<Ending> {
        let reports_traps = self.destination == Destination::Loaded && !self.program.traps.is_empty();
        match *exit {
            Exit::Jump(label, _) => return Ok(Ending::Jump(label)),
            Exit::Branch(condition, labels) => return Ok(Ending::Branch(condition, labels)),
            Exit::Return(_) if reports_traps => self.fill(TRAP_REGISTER, 0)?,
            Exit::Return(_) => {}
            Exit::Trap(number, _) if reports_traps => self.fill(TRAP_REGISTER, u64::from(number) + 1)?,
            Exit::Trap(..) | Exit::Unreachable => return self.code.push("udf", &[number(1)]).map(|()| Ending::Stop),
        }
        self.frame.leave(self.code).map(|()| Ending::Stop)
    }

    fn fill(&mut self, register: u8, bits: u64) -> Result {
        let mut pieces = pieces(bits, X).into_iter();
        pieces.try_for_each(|(mnemonic, [piece, shift])| self.code.push(mnemonic, &[X.fixed(register), piece, shift]))
    }

    fn instruction(&mut self, instruction: &Instruction, places: &[Allocation]) -> Result {
        let numbers = places.iter().filter_map(|place| place.as_reg()).map(|register| register.hw_enc() as u32);
        let first = numbers.clone().next().unwrap_or(0) as u8;
        match instruction.action {
            Action::Encode(word) => {
                self.code
                    .words
                    .push(numbers.zip(&instruction.units).fold(word, |word, (number, unit)| word | (number * unit)));
            }
            Action::Declare => {}
            Action::Call(Callee::Symbol(symbol)) => self.code.push_linked(CALL, Link::Function(symbol)),
            Action::Call(Callee::Address(address)) => {
                self.fill(SCRATCH, address)?;
                self.code.push("blr", &[X.fixed(SCRATCH)])?;
            }
            Action::Local(offset) => {
                self.code.add("add", X.fixed(first), X.stack(), self.frame.contents.locals + offset)?
            }
            Action::Address(link) => {
                let (mnemonic, page) = if let Link::AddressOf(_) = link { ("ldr", Base) } else { ("add", X) };
                self.code.push_linked(PAGE_ADDRESS | u32::from(first), link);
                self.code.push(mnemonic, &[X.fixed(first), page.fixed(first), number(0)])?;
            }
        }
        Ok(())
    }

    /// One of the allocator's moves. None of them changes the flags.
    fn copy(&mut self, from: Allocation, to: Allocation, kind: Kind) -> Result {
        let Some(register) = from.as_reg().or(to.as_reg()).filter(|_| from != to) else { return Ok(()) };
        let [moved, stored] = match (register.class(), kind) {
            (RegClass::Int, _) => [X, X],
            (MASK_CLASS, _) => [P(8), WholeP],
            (RegClass::Float, Kind::Scalable) => [Z(64), WholeZ],
            (RegClass::Float, _) => [Vector(8, 128), Scalar(128)],
        };
        let (number, spills) = (register.hw_enc() as u8, self.frame.contents.spills);
        let slot = |place: Allocation| spills + place.index() as u32 * SLOT_BYTES;
        match (from.as_reg(), to.as_reg()) {
            (Some(_), Some(to)) => self.code.push("mov", &[moved.fixed(to.hw_enc() as u8), moved.fixed(number)]),
            (Some(_), None) => self.code.transfer("str", stored.fixed(number), Base.stack(), slot(to)),
            (None, _) => self.code.transfer("ldr", stored.fixed(number), Base.stack(), slot(from)),
        }
    }
}
