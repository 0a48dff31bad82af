//! The `UNWIND_INFO` of 64-bit Windows.

use super::{Prologue, Step};
use crate::Reason;

// The numbers of its operations.
const PUSH: u8 = 0;
const GROW_LARGE: u8 = 1;
const GROW_SMALL: u8 = 2;
const ANCHOR: u8 = 3;
const STORE_VECTOR: u8 = 8;

const VERSION: u8 = 1;

/// Of each description, and of the table that points to them.
pub(crate) const ALIGNMENT: usize = 4;

/// The description of a prologue, whose steps it lists from the last.
pub(crate) fn description(prologue: &Prologue) -> Result<Vec<u8>, Reason> {
    let (mut codes, mut anchor) = (Vec::new(), 0);
    for &(end, step) in prologue.0.iter().rev() {
        let end = u8::try_from(end).map_err(|_| Reason::FrameTooLarge)?;
        let mut add = |operation: u8, detail: usize, more: &[u8]| {
            codes.extend([end, operation | (detail as u8) << 4].iter().chain(more));
        };
        match step {
            Step::Push(register) => add(PUSH, register.hw_enc(), &[]),
            Step::Grow(bytes @ ..=128) => add(GROW_SMALL, bytes as usize / 8 - 1, &[]),
            Step::Grow(bytes) => add(GROW_LARGE, 1, &bytes.to_le_bytes()),
            Step::Store(register, offset) => add(STORE_VECTOR, register.hw_enc(), &(offset as u16 / 16).to_le_bytes()),
            Step::Anchor(register) => {
                anchor = register.hw_enc() as u8;
                add(ANCHOR, 0, &[]);
            }
            Step::Stash(_) => return Err(Reason::internal("Windows cannot find a frame through memory")),
        }
    }
    let length = codes.first().copied().unwrap_or(0);
    let mut bytes = [&[VERSION, length, (codes.len() / 2) as u8, anchor], &codes[..]].concat();
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
    Ok(bytes)
}
