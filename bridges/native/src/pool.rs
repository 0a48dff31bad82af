//! The constants that a function reads from memory.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// No constant is wider, so none straddles a cache line in a pool that is aligned to this.
pub(crate) const POOL_ALIGNMENT: usize = 64;

/// Distinct constants, each aligned to its size.
#[derive(Debug, Default)]
pub(crate) struct Pool {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<SmallVec<[u8; 64]>, i32>,
}

impl Pool {
    /// Where `constant` is.
    pub fn offset_of(&mut self, constant: &[u8]) -> i32 {
        *self.offsets.entry(SmallVec::from_slice(constant)).or_insert_with(|| {
            let offset = self.bytes.len().next_multiple_of(constant.len().next_power_of_two().min(POOL_ALIGNMENT));
            self.bytes.resize(offset, 0);
            self.bytes.extend_from_slice(constant);
            offset as i32
        })
    }
}
