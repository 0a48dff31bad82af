//! Runs a subject's machine code in this process, on objects between unmapped pages.

#![expect(unsafe_code, reason = "calling generated code is the point of this file")]

use std::sync::Arc;

use region::{Allocation, Protection};
use vplan_core::interpret::Exit;
use vplan_core::ir::Op;
use vplan_native::{Executable, Trapped};

use crate::input::SLOT_BYTES;
use crate::{Failure, Reference, Subject};

/// The slots that objects are copied to.
#[derive(Default)]
pub struct Jit {
    /// Each has an inaccessible page at either end.
    slots: Vec<Allocation>,
}

extern "C" fn mix(x: u32) -> u32 {
    x.wrapping_mul(77).wrapping_add(5)
}

/// The C convention returns two words in the registers that the back end expects two results in.
#[repr(C)]
struct Pair(u64, u64);

extern "C" fn split(x: u32) -> Pair {
    Pair(x.wrapping_mul(3).into(), (x >> 5).into())
}

extern "C" fn peek(byte: &u8) -> u32 {
    (*byte).into()
}

extern "C" fn bump(byte: &mut u8) -> u32 {
    std::mem::replace(byte, byte.wrapping_add(1)).into()
}

impl Jit {
    /// Compiles the vector code, unless this processor cannot run code for its target.
    pub fn compile(subject: &Subject) -> Result<Option<Executable>, Failure> {
        if vplan_native::check_host(&subject.target).is_err() {
            return Ok(None);
        }
        let mut function = subject.vector.clone();
        for row in &mut function.values {
            if let Op::Call(callee) = &mut row.op {
                Arc::make_mut(callee).address = match &callee.name[..] {
                    "mix" => Some(mix as *const () as usize),
                    "split" => Some(split as *const () as usize),
                    "peek" => Some(peek as *const () as usize),
                    "bump" => Some(bump as *const () as usize),
                    _ => None,
                };
            }
        }
        Executable::new(&function, &subject.target).map(Some).map_err(Failure::at("JIT"))
    }

    /// Calls `code`, which was compiled from the function that `reference` is a run of, and compares.
    pub fn compare(&mut self, code: &Executable, reference: &Reference) -> Result<(), Failure> {
        let input = &reference.input;
        let windows = || input.objects.iter().enumerate().map(|(slot, object)| (slot, object.window()));
        for (slot, window) in windows() {
            self.slot(slot)[window].copy_from_slice(&input.objects[slot].padded());
        }
        let starts: Vec<u64> = (0..input.objects.len()).map(|slot| self.slot(slot).as_mut_ptr() as u64).collect();
        let arguments: Vec<u64> = input.arguments.iter().map(|argument| argument.bits(|slot| starts[slot])).collect();
        // SAFETY: The interpreter has found the function defined on these arguments and objects.
        let (exit, results): (_, Vec<_>) = match unsafe { code.call(&arguments) } {
            Ok(words) => (Exit::Return, words.into_iter().map(Some).collect()),
            Err(Trapped { trap, origin, reported }) => {
                (Exit::Trap(trap, origin), reported.into_iter().flatten().map(Some).collect())
            }
        };
        reference
            .compare_results(exit, &results)
            .and_then(|()| {
                windows().try_for_each(|(slot, window)| reference.compare_window(slot, &self.slot(slot)[window]))
            })
            .map_err(|cause| Failure::at("machine code")(format!("{cause}; arguments {:x?}", input.bits())))
    }

    fn slot(&mut self, slot: usize) -> &mut [u8] {
        let page = region::page::size();
        while self.slots.len() <= slot {
            let pages = region::alloc(SLOT_BYTES + 2 * page, Protection::NONE).expect("address space for a slot");
            // SAFETY: The pages are this allocation's own, and nothing refers to them yet.
            unsafe { region::protect(pages.as_ptr::<u8>().add(page), SLOT_BYTES, Protection::READ_WRITE) }
                .expect("memory for a slot");
            self.slots.push(pages);
        }
        // SAFETY: These bytes are readable and writable, and the borrow of `self` makes the slice the only one.
        unsafe { std::slice::from_raw_parts_mut(self.slots[slot].as_mut_ptr::<u8>().add(page), SLOT_BYTES) }
    }
}
