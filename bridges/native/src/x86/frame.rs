//! Prologues and epilogues.
//!
//! Under System V no register is spent on a frame pointer unless one is asked for: a frame that is aligned past 16
//! bytes keeps the old stack pointer in its last word. Windows can unwind through such a frame only by a frame
//! pointer, which it wants below the preserved registers. A leaf function that needs no frame has no prologue.

use iced_x86::Register::{R11, RAX, RBP, RSP};
use iced_x86::{Code, IcedError, Instruction};
use regalloc2::{PReg, RegClass};
use vplan_costmodel::System;

use super::assembler::{Assembler, memory, physical};
use super::convention::{FRAME_POINTER, SCRATCH};
use super::instruction;
use crate::Job;
use crate::allocate::Allocated;
use crate::frame::{Contents, LOCAL_ALIGNMENT, PAGE_BYTES, STACK_ALIGNMENT};
use crate::program::{Kind, Program};
use crate::unwind::{Prologue, Step};

/// The layout of one function's frame.
pub(super) struct Frame {
    /// Where the spills start.
    pub spills: u32,
    /// Where the stack slots start.
    pub locals: u32,
    /// The bytes below the preserved registers.
    pub size: u32,
    alignment: u32,
    /// In the order they are pushed.
    pushed: Vec<PReg>,
    /// The vector registers that are preserved, which lie below those.
    stored: Vec<PReg>,
    anchor: Anchor,
    has_stack_arguments: bool,
}

/// Where `rbp` points.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Anchor {
    Nowhere,
    /// To the caller's `rbp`, which is next to the return address.
    Chain,
    /// This many bytes below the pushed registers.
    Below(u32),
}

impl Frame {
    pub fn new(program: &Program<instruction::Instruction>, allocated: &Allocated, job: &Job) -> Self {
        let Contents { spills, locals, end, alignment } =
            Contents::of(program, allocated.spill_bytes(), allocated.spill_alignment());
        let used = allocated.used_registers();
        let preserved = job.convention.preserved.iter().copied().filter(|&register| used.contains(register));
        let (mut pushed, stored): (Vec<_>, Vec<_>) = preserved.partition(|register| register.class() == RegClass::Int);
        let is_empty = end == 0 && !program.makes_calls();
        let anchor = match job.target.system() {
            System::Windows if is_empty && stored.is_empty() => Anchor::Nowhere,
            System::Windows => Anchor::Below(16 * stored.len() as u32 + 8 * (pushed.len() as u32 % 2)),
            System::MacOs if is_empty && pushed.is_empty() && !job.lowered.function.rules.keeps_frame_pointer => {
                Anchor::Nowhere
            }
            _ if job.keeps_frame_pointer() => Anchor::Chain,
            _ => Anchor::Nowhere,
        };
        if anchor != Anchor::Nowhere {
            pushed.insert(0, FRAME_POINTER);
        }
        let above = 8 + 8 * pushed.len() as u32;
        let size = match (anchor, alignment) {
            _ if is_empty => 0,
            (Anchor::Below(_), _) => end.next_multiple_of(alignment),
            (_, STACK_ALIGNMENT) => (end + above).next_multiple_of(alignment) - above,
            _ => (end + 8).next_multiple_of(alignment),
        };
        Self {
            spills,
            locals,
            size,
            alignment,
            pushed,
            stored,
            anchor,
            has_stack_arguments: program.has_stack_arguments,
        }
    }

    /// Where the frame holds the stack pointer from before it was aligned, if it does.
    fn saved_stack_pointer(&self) -> Option<u32> {
        (self.alignment != STACK_ALIGNMENT && !matches!(self.anchor, Anchor::Below(_))).then(|| self.size - 8)
    }

    pub fn enter(&self, code: &mut Assembler) -> Result<Prologue, IcedError> {
        let mut prologue = Prologue::default();
        if self.has_stack_arguments {
            code.push(Instruction::with2(Code::Lea_r64_m, RAX, memory(RSP, 8))?)?;
        }
        for &register in &self.pushed {
            code.push(Instruction::with1(Code::Push_r64, physical(register, Kind::Qword))?)?;
            prologue.add(code.position(), Step::Push(register));
            if register == FRAME_POINTER && self.anchor == Anchor::Chain {
                anchor(code, &mut prologue, FRAME_POINTER)?;
            }
        }
        if let Anchor::Below(bytes) = self.anchor {
            move_stack_pointer(code, -(bytes as i32))?;
            prologue.add(code.position(), Step::Grow(bytes));
            anchor(code, &mut prologue, FRAME_POINTER)?;
            for (offset, &register) in (0..).step_by(16).zip(&self.stored) {
                let place = memory(RBP, offset);
                code.push(Instruction::with2(Code::Movaps_xmmm128_xmm, place, physical(register, Kind::V128))?)?;
                prologue.add(code.position(), Step::Store(register, offset as u32));
            }
        }
        let is_anchored = self.anchor != Anchor::Nowhere;
        match self.saved_stack_pointer() {
            Some(_) if is_anchored => code.push(Instruction::with2(Code::Mov_r64_rm64, R11, RSP)?)?,
            Some(_) => anchor(code, &mut prologue, SCRATCH)?,
            None => {}
        }
        if self.alignment != STACK_ALIGNMENT {
            code.push(Instruction::with2(Code::And_rm64_imm8, RSP, -(self.alignment as i32))?)?;
        }
        grow_stack(code, self.size)?;
        if let Some(saved) = self.saved_stack_pointer() {
            code.push(Instruction::with2(Code::Mov_rm64_r64, memory(RSP, saved as i32), R11)?)?;
        }
        if !is_anchored {
            prologue.add(code.position(), self.saved_stack_pointer().map_or(Step::Grow(self.size), Step::Stash));
        }
        Ok(prologue)
    }

    pub fn leave(&self, code: &mut Assembler) -> Result<(), IcedError> {
        for (offset, &register) in (0..).step_by(16).zip(&self.stored) {
            code.push(Instruction::with2(
                Code::Movaps_xmm_xmmm128,
                physical(register, Kind::V128),
                memory(RBP, offset),
            )?)?;
        }
        match (self.anchor, self.saved_stack_pointer()) {
            (Anchor::Below(bytes), _) => {
                code.push(Instruction::with2(Code::Lea_r64_m, RSP, memory(RBP, bytes as i32))?)?
            }
            (_, Some(saved)) => code.push(Instruction::with2(Code::Mov_r64_rm64, RSP, memory(RSP, saved as i32))?)?,
            (_, None) => move_stack_pointer(code, self.size as i32)?,
        }
        for &register in self.pushed.iter().rev() {
            code.push(Instruction::with1(Code::Pop_r64, physical(register, Kind::Qword))?)?;
        }
        code.push(Instruction::with(Code::Retnq))
    }
}

fn anchor(code: &mut Assembler, prologue: &mut Prologue, register: PReg) -> Result<(), IcedError> {
    code.push(Instruction::with2(Code::Mov_r64_rm64, physical(register, Kind::Qword), RSP)?)?;
    prologue.add(code.position(), Step::Anchor(register));
    Ok(())
}

/// Takes `bytes` of stack, and touches each page on the way so that it cannot step over the guard page.
pub(super) fn grow_stack(code: &mut Assembler, mut bytes: u32) -> Result<(), IcedError> {
    // Aligning and the next call each go a little further.
    let step = PAGE_BYTES - 2 * LOCAL_ALIGNMENT;
    while bytes > step {
        move_stack_pointer(code, -(step as i32))?;
        code.push(Instruction::with2(Code::Mov_rm32_imm32, memory(RSP, 0), 0)?)?;
        bytes -= step;
    }
    move_stack_pointer(code, -(bytes as i32))
}

pub(super) fn move_stack_pointer(code: &mut Assembler, bytes: i32) -> Result<(), IcedError> {
    match bytes {
        0 => Ok(()),
        -128..=127 => code.push(Instruction::with2(Code::Add_rm64_imm8, RSP, bytes)?),
        _ => code.push(Instruction::with2(Code::Add_rm64_imm32, RSP, bytes)?),
    }
}
