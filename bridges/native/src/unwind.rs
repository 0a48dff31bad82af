//! Entries of `.eh_frame`, by which an exception passes through a function.
//!
//! An entry describes the frame as it is between prologue and epilogue, which is where every call is made.

use iced_x86::Register;

use crate::frame::Frame;

/// Of each entry.
pub(crate) const ALIGNMENT: u64 = 8;

/// Where in a function's entry the distance to its code goes.
pub(crate) const ADDRESS_OFFSET: u64 = 8;

// The numbers of DWARF's instructions and operations, and its numbers for two registers.
const DEFINE_FRAME: u8 = 0x0c;
const DEFINE_FRAME_BY_EXPRESSION: u8 = 0x0f;
const SAVED_AT_OFFSET: u8 = 0x80;
const REGISTER_PLUS: u8 = 0x70;
const DEREFERENCE: u8 = 0x06;
const PLUS_CONSTANT: u8 = 0x23;
const STACK_POINTER: u8 = 7;
const RETURN_ADDRESS: u8 = 16;

/// The entry that starts the section, and that all others build on.
pub(crate) fn common_entry() -> Vec<u8> {
    // Version 1, code in units of 1 and data of -8 bytes, and addresses as distances of 32 bits.
    let header = [0, 0, 0, 0, 1, b'z', b'R', 0, 1, 0x78, RETURN_ADDRESS, 1, 0x1b];
    with_length([&header[..], &[DEFINE_FRAME, STACK_POINTER, 8, SAVED_AT_OFFSET | RETURN_ADDRESS, 1]].concat())
}

/// The entry at `offset` in the section, for a function of `code_bytes`.
pub(crate) fn function_entry(frame: &Frame, offset: u64, code_bytes: usize) -> Vec<u8> {
    let mut entry = [offset as u32 + 4, 0, code_bytes as u32].map(u32::to_le_bytes).concat();
    entry.push(0);
    let pushed = 8 + 8 * frame.preserved.len() as u32;
    match frame.saved_stack_pointer() {
        Some(place) => {
            entry.extend([DEFINE_FRAME_BY_EXPRESSION, 8, REGISTER_PLUS + STACK_POINTER]);
            entry.extend(number(place));
            entry.extend([DEREFERENCE, PLUS_CONSTANT, pushed as u8]);
        }
        None => entry.extend([DEFINE_FRAME, STACK_POINTER].into_iter().chain(number(frame.size + pushed))),
    }
    for (word, &register) in (2..).zip(&frame.preserved) {
        let dwarf_number = if register == Register::RBP { 6 } else { register.number() as u8 };
        entry.extend([SAVED_AT_OFFSET | dwarf_number, word]);
    }
    with_length(entry)
}

/// A number below 2^27 in four bytes of LEB128, which read the same signed and unsigned.
fn number(value: u32) -> [u8; 4] {
    [0, 1, 2, 3].map(|place| (value >> (7 * place) & 0x7f) as u8 | if place < 3 { 0x80 } else { 0 })
}

fn with_length(mut body: Vec<u8>) -> Vec<u8> {
    body.resize((body.len() + 4).next_multiple_of(ALIGNMENT as usize) - 4, 0);
    [&(body.len() as u32).to_le_bytes()[..], &body].concat()
}
