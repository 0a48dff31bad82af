//! Unwind tables, by which debuggers, profilers and exceptions pass through a function.
//!
//! They follow the prologue step by step, and then describe the frame as it is until the function ends. So they are
//! wrong for the few instructions of an epilogue, except on Windows, which recognizes those.

mod dwarf;
pub(crate) mod windows;

pub(crate) use dwarf::Dwarf;
use regalloc2::PReg;

/// What an instruction of a prologue does to the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Lowers the stack pointer by a word, and stores this there.
    Push(PReg),
    /// Lowers the stack pointer.
    Grow(u32),
    /// Stores this so many bytes above the stack pointer.
    Store(PReg, u32),
    /// Copies the stack pointer to this register, by which the frame is found from then on.
    Anchor(PReg),
    /// Stores that register so many bytes above the final stack pointer, and gives it up.
    Stash(u32),
}

/// The steps, each with the offset at which its instruction ends.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prologue(pub Vec<(u32, Step)>);

impl Prologue {
    pub fn add(&mut self, end: usize, step: Step) {
        self.0.extend((step != Step::Grow(0)).then_some((end as u32, step)));
    }

    /// The registers that it saves, in order.
    pub fn saved(&self) -> impl Iterator<Item = PReg> {
        self.0.iter().filter_map(|&(_, step)| match step {
            Step::Push(register) | Step::Store(register, _) => Some(register),
            Step::Grow(_) | Step::Anchor(_) | Step::Stash(_) => None,
        })
    }
}
