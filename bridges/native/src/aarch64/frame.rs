//! Prologues and epilogues.
//!
//! A function that needs a frame links it into the chain of frame pointers, and pushes the preserved registers below
//! that record in the pairs and the order that Apple's unwind tables can say. A leaf that needs none has no prologue.

use regalloc2::{PReg, PRegSet};

use super::assembler::{Assembler, SCRATCH, word_of};
use super::instruction::{Instruction, Shape::*, number};
use crate::Job;
use crate::allocate::Allocated;
use crate::convention::general;
use crate::frame::{Contents, LOCAL_ALIGNMENT, PAGE_BYTES, STACK_ALIGNMENT};
use crate::program::Program;
use crate::translate::Result;
use crate::unwind::{Prologue, Step};

pub(super) const FRAME_POINTER: u8 = 29;

/// The frame pointer and the link register, as they lie in memory.
const RECORD: [PReg; 2] = [general(FRAME_POINTER as usize), general(30)];

/// From the frame pointer to the stack arguments.
pub(super) const RECORD_BYTES: u32 = 16;

/// The layout of one function's frame.
pub(super) struct Frame {
    pub contents: Contents,
    /// The record and then the preserved registers, in the order they are pushed.
    pairs: Vec<[PReg; 2]>,
}

impl Frame {
    pub fn new(program: &Program<Instruction>, allocated: &Allocated, job: &Job) -> Self {
        let contents = Contents::of(program, allocated.spill_bytes(), STACK_ALIGNMENT);
        let is_needed = program.has_stack_arguments || program.makes_calls();
        Self::saving(job.convention.preserved, allocated.used_registers(), contents, is_needed)
    }

    /// A frame that saves those of `preserved` that are `used`. It has no prologue if it is empty and not needed.
    pub fn saving(preserved: &[PReg], used: PRegSet, contents: Contents, is_needed: bool) -> Self {
        let pairs = preserved.chunks(2).filter(|pair| pair.iter().any(|&register| used.contains(register)));
        let pairs: Vec<_> = [RECORD].into_iter().chain(pairs.map(|pair| [pair[1], pair[0]])).collect();
        let is_needed = is_needed || contents.end > 0 || pairs.len() > 1;
        Self { contents, pairs: if is_needed { pairs } else { Vec::new() } }
    }

    pub fn enter(&self, code: &mut Assembler) -> Result<Prologue> {
        let mut prologue = Prologue::default();
        for &[lower, upper] in &self.pairs {
            code.push("stp", &[word_of(lower), word_of(upper), Base.stack(), Before.number(-16)])?;
            for step in [Step::Grow(16), Step::Store(upper, 8), Step::Store(lower, 0)] {
                prologue.add(code.position(), step);
            }
            if [lower, upper] == RECORD {
                code.push("add", &[X.fixed(FRAME_POINTER), X.stack(), number(0)])?;
                prologue.add(code.position(), Step::Anchor(lower));
            }
        }
        if self.contents.alignment != STACK_ALIGNMENT {
            code.push("add", &[X.fixed(SCRATCH), X.stack(), number(0)])?;
            code.push("and", &[X.stack(), X.fixed(SCRATCH), Pattern.number(-i64::from(self.contents.alignment))])?;
        }
        // Each page is touched on the way, so that the frame cannot step over the guard page.
        let (mut bytes, step) =
            (self.contents.end.next_multiple_of(self.contents.alignment), PAGE_BYTES - 4 * LOCAL_ALIGNMENT);
        while bytes > step {
            code.add("sub", X.stack(), X.stack(), step)?;
            code.push("str", &[X.zero(), Base.stack(), number(0)])?;
            bytes -= step;
        }
        if bytes > 0 {
            code.add("sub", X.stack(), X.stack(), bytes)?;
        }
        Ok(prologue)
    }

    pub fn leave(&self, code: &mut Assembler) -> Result {
        if self.contents.end > 0 {
            code.add("sub", X.stack(), X.fixed(FRAME_POINTER), 16 * (self.pairs.len() as u32 - 1))?;
        }
        for &[lower, upper] in self.pairs.iter().rev() {
            code.push("ldp", &[word_of(lower), word_of(upper), Base.stack(), After.number(16)])?;
        }
        code.push("ret", &[])
    }
}
