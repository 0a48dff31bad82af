//! Entries of `.eh_frame`.

use regalloc2::PReg;

use super::{Prologue, Step};

// The numbers of DWARF's instructions and operations.
const ADVANCE: u8 = 0x03;
const SAVED_AT_OFFSET: u8 = 0x05;
const DEFINE_FRAME: u8 = 0x0c;
const DEFINE_FRAME_BY_EXPRESSION: u8 = 0x0f;
const REGISTER_PLUS: u8 = 0x70;
const DEREFERENCE: u8 = 0x06;
const PLUS_CONSTANT: u8 = 0x23;

/// What DWARF says of an instruction set.
pub(crate) struct Dwarf {
    pub stack_pointer: u8,
    pub return_address: u8,
    /// What a call itself pushes.
    pub call_bytes: u32,
    pub number: fn(PReg) -> u8,
}

impl Dwarf {
    /// Of each entry.
    pub const ALIGNMENT: usize = 8;

    /// Where in a function's entry the distance to its code goes.
    pub const ADDRESS_OFFSET: usize = 8;

    /// The entry that starts the table, and that all others build on.
    pub fn common_entry(&self) -> Vec<u8> {
        // Version 1, code in units of 1 and data of -8 bytes, and addresses as distances of 32 bits.
        let mut entry = vec![0, 0, 0, 0, 1, b'z', b'R', 0, 1, 0x78, self.return_address, 1, 0x1b];
        entry.extend([DEFINE_FRAME, self.stack_pointer, self.call_bytes as u8]);
        if self.call_bytes > 0 {
            entry.extend([SAVED_AT_OFFSET, self.return_address, 1]);
        }
        with_length(entry)
    }

    /// The entry at `offset` in the table, for a function of `code_bytes`.
    pub fn function_entry(&self, prologue: &Prologue, offset: usize, code_bytes: usize) -> Vec<u8> {
        let mut entry = [offset as u32 + 4, 0, code_bytes as u32].map(u32::to_le_bytes).concat();
        entry.push(0);
        let (mut position, mut depth, mut anchor) = (0, self.call_bytes, None);
        for &(end, step) in &prologue.0 {
            entry.push(ADVANCE);
            entry.extend(((end - std::mem::replace(&mut position, end)) as u16).to_le_bytes());
            match step {
                Step::Push(_) => depth += 8,
                Step::Grow(bytes) => depth += bytes,
                Step::Anchor(register) => anchor = Some(((self.number)(register), depth)),
                Step::Store(..) | Step::Stash(_) => {}
            }
            let (base, distance) = anchor.unwrap_or((self.stack_pointer, depth));
            if let Step::Stash(place) = step {
                let expression = [REGISTER_PLUS + self.stack_pointer].into_iter().chain(number(place));
                entry.extend([DEFINE_FRAME_BY_EXPRESSION, 8].into_iter().chain(expression));
                entry.extend([DEREFERENCE, PLUS_CONSTANT, distance as u8]);
            } else {
                entry.extend([DEFINE_FRAME, base].into_iter().chain(number(distance)));
            }
            if let (Step::Push(register), above @ 0) | (Step::Store(register, above), _) = (step, 0) {
                entry.extend([SAVED_AT_OFFSET, (self.number)(register), ((depth - above) / 8) as u8]);
            }
        }
        with_length(entry)
    }
}

/// A number below 2^27 in four bytes of LEB128, which read the same signed and unsigned.
fn number(value: u32) -> [u8; 4] {
    [0, 1, 2, 3].map(|place| (value >> (7 * place) & 0x7f) as u8 | if place < 3 { 0x80 } else { 0 })
}

fn with_length(mut body: Vec<u8>) -> Vec<u8> {
    body.resize((body.len() + 4).next_multiple_of(Dwarf::ALIGNMENT) - 4, 0);
    [&(body.len() as u32).to_le_bytes()[..], &body].concat()
}
