//! The entry through which a function of any signature is called with an array of words.

use super::assembler::{Assembler, word_of};
use super::encode::TRAP_REGISTER;
use super::frame::Frame;
use super::instruction::Shape::*;
use crate::convention::{ArgumentPlace, Signature, general};
use crate::frame::{Contents, STACK_ALIGNMENT};
use crate::translate::Result;
use crate::unwind::Prologue;

// The registers in which it keeps its own three arguments, and a word on its way to the stack.
const ARGUMENTS: u8 = 9;
const OUTPUTS: u8 = 19;
const FUNCTION: u8 = 10;
const PASSING: u8 = 11;

/// The code of a [`Stub`](crate::load::Stub) for functions of `signature`.
pub(super) fn assemble(signature: &Signature) -> Result<(Vec<u8>, Prologue)> {
    let contents = Contents { spills: 0, locals: 0, end: signature.stack_bytes(), alignment: STACK_ALIGNMENT };
    let used = [general(OUTPUTS.into())].into_iter().collect();
    let (frame, mut code) = (Frame::saving(signature.convention.preserved, used, contents, true), Assembler::default());
    let prologue = frame.enter(&mut code)?;
    for (to, from) in [ARGUMENTS, OUTPUTS, FUNCTION].into_iter().zip(0..) {
        code.push("mov", &[X.fixed(to), X.fixed(from)])?;
    }
    for (offset, &place) in (0..).step_by(8).zip(&signature.arguments) {
        match place {
            ArgumentPlace::Register(register) => {
                code.transfer("ldr", word_of(register), Base.fixed(ARGUMENTS), offset)?
            }
            ArgumentPlace::Stack(place) => {
                let (store, shape) = [("strb", W), ("strh", W), ("str", W), ("str", X)][place.bytes.ilog2() as usize];
                code.transfer("ldr", X.fixed(PASSING), Base.fixed(ARGUMENTS), offset)?;
                code.transfer(store, shape.fixed(PASSING), Base.stack(), place.offset)?;
            }
        }
    }
    code.push("blr", &[X.fixed(FUNCTION)])?;
    for (offset, &register) in (0..).step_by(8).zip(&signature.outputs) {
        code.transfer("str", word_of(register), Base.fixed(OUTPUTS), offset)?;
    }
    code.push("mov", &[W.fixed(0), W.fixed(TRAP_REGISTER)])?;
    frame.leave(&mut code)?;
    Ok((code.bytes(), prologue))
}
