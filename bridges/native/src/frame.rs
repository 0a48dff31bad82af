//! Stack frames.
//!
//! From the stack pointer up, a frame holds the stack arguments of calls, spills, stack slots, and the preserved
//! registers. No register is spent on a frame pointer unless the source asks for one: a frame that is aligned past 16
//! bytes keeps the old stack pointer in its last word. A leaf function that needs none of these has no prologue.

use iced_x86::Register::{R11, RAX, RBP, RSP};
use iced_x86::{Code, IcedError, Instruction, Register};

use crate::allocate::Allocated;
use crate::assembler::{Assembler, memory, physical};
use crate::convention::{FRAME_POINTER, PRESERVED};
use crate::machine::{Kind, Program};

/// The most that a frame may hold.
pub(crate) const MAX_FRAME_BYTES: u32 = 1 << 20;

/// What `Op::StackSlot` promises.
pub(crate) const LOCAL_ALIGNMENT: u32 = 64;

const STACK_ALIGNMENT: u32 = 16;
const PAGE_BYTES: u32 = 4096;

/// The layout of one function's frame.
pub(crate) struct Frame {
    /// Where the spills start.
    pub spills: u32,
    /// Where the stack slots start.
    pub locals: u32,
    /// The bytes below the preserved registers.
    pub size: u32,
    alignment: u32,
    /// In the order they are pushed.
    pub preserved: Vec<Register>,
    keeps_frame_pointer: bool,
    has_stack_arguments: bool,
}

impl Frame {
    pub fn new(program: &Program, allocated: &Allocated, keeps_frame_pointer: bool) -> Self {
        let used = allocated.used_registers() | keeps_frame_pointer.then_some(FRAME_POINTER).into_iter().collect();
        let preserved = PRESERVED.into_iter().filter(|&register| used.contains(register));
        let preserved: Vec<Register> = preserved.map(|register| physical(register, Kind::Qword)).collect();
        let alignment = match program.local_bytes {
            0 => allocated.spill_alignment().max(STACK_ALIGNMENT),
            _ => LOCAL_ALIGNMENT,
        };
        let spills = program.outgoing_bytes.next_multiple_of(alignment);
        let locals = (spills + allocated.spill_bytes()).next_multiple_of(alignment);
        let end = locals + program.local_bytes;
        let calls = program.blocks.iter().flat_map(|block| &block.instructions).any(|item| item.is_call());
        let pushed = 8 + 8 * preserved.len() as u32;
        let size = match alignment {
            STACK_ALIGNMENT if end == 0 && !calls => 0,
            STACK_ALIGNMENT => (end + pushed).next_multiple_of(alignment) - pushed,
            _ => (end + 8).next_multiple_of(alignment),
        };
        Self {
            spills,
            locals,
            size,
            alignment,
            preserved,
            keeps_frame_pointer,
            has_stack_arguments: program.has_stack_arguments,
        }
    }

    /// Where the frame holds the stack pointer from before it was aligned, if it does.
    pub fn saved_stack_pointer(&self) -> Option<u32> {
        (self.alignment != STACK_ALIGNMENT).then(|| self.size - 8)
    }

    pub fn enter(&self, code: &mut Assembler) -> Result<(), IcedError> {
        if self.has_stack_arguments {
            code.push(Instruction::with2(Code::Lea_r64_m, RAX, memory(RSP, 8))?)?;
        }
        for &register in &self.preserved {
            code.push(Instruction::with1(Code::Push_r64, register)?)?;
            if register == RBP && self.keeps_frame_pointer {
                code.push(Instruction::with2(Code::Mov_r64_rm64, RBP, RSP)?)?;
            }
        }
        let Some(saved) = self.saved_stack_pointer() else { return grow_stack(code, self.size) };
        code.push(Instruction::with2(Code::Mov_r64_rm64, R11, RSP)?)?;
        code.push(Instruction::with2(Code::And_rm64_imm8, RSP, -(self.alignment as i32))?)?;
        grow_stack(code, self.size)?;
        code.push(Instruction::with2(Code::Mov_rm64_r64, memory(RSP, saved as i32), R11)?)
    }

    pub fn leave(&self, code: &mut Assembler) -> Result<(), IcedError> {
        match self.saved_stack_pointer() {
            Some(saved) => code.push(Instruction::with2(Code::Mov_r64_rm64, RSP, memory(RSP, saved as i32))?)?,
            None => move_stack_pointer(code, self.size as i32)?,
        }
        for &register in self.preserved.iter().rev() {
            code.push(Instruction::with1(Code::Pop_r64, register)?)?;
        }
        code.push(Instruction::with(Code::Retnq))
    }
}

/// Takes `bytes` of stack, and touches each page on the way so that it cannot step over the guard page.
pub(crate) fn grow_stack(code: &mut Assembler, mut bytes: u32) -> Result<(), IcedError> {
    // Aligning and the next call each go a little further.
    let step = PAGE_BYTES - 2 * LOCAL_ALIGNMENT;
    while bytes > step {
        move_stack_pointer(code, -(step as i32))?;
        code.push(Instruction::with2(Code::Mov_rm32_imm32, memory(RSP, 0), 0)?)?;
        bytes -= step;
    }
    move_stack_pointer(code, -(bytes as i32))
}

pub(crate) fn move_stack_pointer(code: &mut Assembler, bytes: i32) -> Result<(), IcedError> {
    match bytes {
        0 => Ok(()),
        -128..=127 => code.push(Instruction::with2(Code::Add_rm64_imm8, RSP, bytes)?),
        _ => code.push(Instruction::with2(Code::Add_rm64_imm32, RSP, bytes)?),
    }
}
