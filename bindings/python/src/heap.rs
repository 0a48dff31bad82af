//! The arrays that a call allocates.
//!
//! Compiled code counts no references. A loop that allocates takes a `mark` before it starts, and at the top of each
//! iteration says which arrays its variables `keep`, and has the others since the mark swept. The end of the call frees
//! whatever it does not return.

use std::ffi::c_void;
use std::ops::Range;

use vplan::{Effects, HostFunction};

const CACHE_LINE: usize = 64;

/// One allocation. Compiled code knows it by its first aligned address.
pub struct Block {
    allocation: *mut c_void,
    pub extent: Range<usize>,
    is_kept: bool,
}

// SAFETY: it owns its allocation, and any thread may free that.
unsafe impl Send for Block {}
// SAFETY: a shared one gives only numbers.
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the allocation is `malloc`'s, and has no other owner.
        unsafe { libc::free(self.allocation) }
    }
}

#[derive(Default)]
pub struct Heap(Vec<Block>);

impl Heap {
    pub fn take(&mut self, address: usize) -> Option<Block> {
        self.0.iter().position(|block| block.extent.start == address).map(|place| self.0.swap_remove(place))
    }
}

/// The function that compiled code calls by this name. Each takes the call's heap first.
pub fn host_function(name: &str) -> Option<HostFunction> {
    Some(match name {
        "allocate" => HostFunction::new(name, allocate as extern "C" fn(_, _, _) -> _, Effects::Any),
        "mark" => HostFunction::new(name, mark as extern "C" fn(_) -> _, Effects::Any),
        "keep" => HostFunction::new(name, keep as extern "C" fn(_, _), Effects::Any),
        "sweep" => HostFunction::new(name, sweep as extern "C" fn(_, _), Effects::Any),
        _ => return None,
    })
}

fn blocks<'call>(heap: *mut Heap) -> &'call mut Vec<Block> {
    // SAFETY: compiled code passes on the heap that its call lent it.
    unsafe { &mut (*heap).0 }
}

/// Gives null if there is no memory.
extern "C" fn allocate(heap: *mut Heap, bytes: i64, zeroed: bool) -> *mut u8 {
    // Rust's allocator clears an aligned block by writing to it, where `calloc` gets fresh pages for nothing.
    let padded = bytes as usize + CACHE_LINE;
    // SAFETY: any size may be asked for.
    let allocation = unsafe { if zeroed { libc::calloc(padded, 1) } else { libc::malloc(padded) } };
    let start = allocation.expose_provenance().next_multiple_of(CACHE_LINE);
    blocks(heap).push(Block { allocation, extent: start..start + bytes as usize, is_kept: false });
    allocation.with_addr(start).cast()
}

extern "C" fn mark(heap: *mut Heap) -> i64 {
    blocks(heap).len() as i64
}

extern "C" fn keep(heap: *mut Heap, address: u64) {
    blocks(heap).iter_mut().filter(|block| block.extent.start as u64 == address).for_each(|block| block.is_kept = true);
}

extern "C" fn sweep(heap: *mut Heap, mark: i64) {
    let mut places = 0..;
    blocks(heap).retain_mut(|block| std::mem::take(&mut block.is_kept) | (places.next() < Some(mark)));
}
