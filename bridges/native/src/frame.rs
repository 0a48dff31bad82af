//! What stack frames hold. From the stack pointer up, that is the stack arguments of calls, spills and stack slots.
//! The preserved registers lie above, as each instruction set puts them there.

use crate::program::Program;

/// The most that a frame may hold.
pub(crate) const MAX_FRAME_BYTES: u32 = 1 << 20;

/// What `Op::StackSlot` promises.
pub(crate) const LOCAL_ALIGNMENT: u32 = 64;

pub(crate) const STACK_ALIGNMENT: u32 = 16;

/// The least that a guard page has.
pub(crate) const PAGE_BYTES: u32 = 4096;

/// The offsets in one function's frame.
pub(crate) struct Contents {
    pub spills: u32,
    pub locals: u32,
    pub end: u32,
    /// What the stack pointer must be a multiple of.
    pub alignment: u32,
}

impl Contents {
    pub fn of<I>(program: &Program<I>, spill_bytes: u32, spill_alignment: u32) -> Self {
        let alignment = if program.local_bytes == 0 { spill_alignment.max(STACK_ALIGNMENT) } else { LOCAL_ALIGNMENT };
        let spills = program.outgoing_bytes.next_multiple_of(alignment);
        let locals = (spills + spill_bytes).next_multiple_of(alignment);
        Self { spills, locals, end: locals + program.local_bytes, alignment }
    }
}
