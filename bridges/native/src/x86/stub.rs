//! The entry through which a function of any signature is called with an array of words.

use iced_x86::Register::{R10, R11, RAX, RBX, RSP};
use iced_x86::{Code, IcedError, Instruction, Register};
use regalloc2::{PReg, RegClass};

use super::assembler::{Assembler, memory, physical};
use super::convention;
use super::encode::TRAP_REGISTER;
use super::frame::{grow_stack, move_stack_pointer};
use crate::convention::{ArgumentPlace, Signature};
use crate::program::Kind;
use crate::unwind::{Prologue, Step};

/// The code of a [`Stub`](crate::load::Stub) for functions of `signature`.
pub(super) fn assemble(signature: &Signature) -> Result<(Vec<u8>, Prologue), IcedError> {
    let (stack_bytes, mut prologue) = (signature.stack_bytes(), Prologue::default());
    let mut code = Assembler::new();
    code.push(Instruction::with1(Code::Push_r64, RBX)?)?;
    prologue.add(code.position(), Step::Push(convention::RBX));
    grow_stack(&mut code, stack_bytes)?;
    prologue.add(code.position(), Step::Grow(stack_bytes));
    for (to, &from) in [R10, RBX, R11].into_iter().zip(signature.convention.integers) {
        code.push(Instruction::with2(Code::Mov_r64_rm64, to, physical(from, Kind::Qword))?)?;
    }
    for (word, &place) in (0..).step_by(8).map(|offset| memory(R10, offset)).zip(&signature.arguments) {
        match place {
            ArgumentPlace::Register(register) => {
                let ([load, _], register) = word_moves(register);
                code.push(Instruction::with2(load, register, word)?)?;
            }
            ArgumentPlace::Stack(place) => {
                code.push(Instruction::with2(Code::Mov_r64_rm64, RAX, word)?)?;
                code.push(Instruction::with2(Code::Mov_rm64_r64, memory(RSP, place.offset as i32), RAX)?)?;
            }
        }
    }
    code.push(Instruction::with1(Code::Call_rm64, R11)?)?;
    for (offset, &register) in (0..).step_by(8).zip(&signature.outputs) {
        let ([_, store], register) = word_moves(register);
        code.push(Instruction::with2(store, memory(RBX, offset), register)?)?;
    }
    code.push(Instruction::with2(Code::Mov_r32_rm32, Register::EAX, TRAP_REGISTER)?)?;
    move_stack_pointer(&mut code, stack_bytes as i32)?;
    code.push(Instruction::with1(Code::Pop_r64, RBX)?)?;
    code.push(Instruction::with(Code::Retnq))?;
    Ok((code.finish().0, prologue))
}

/// The load and the store of a word for `register`, and its name in them.
fn word_moves(register: PReg) -> ([Code; 2], Register) {
    if register.class() == RegClass::Float {
        ([Code::Movq_xmm_xmmm64, Code::Movq_xmmm64_xmm], physical(register, Kind::V128))
    } else {
        ([Code::Mov_r64_rm64, Code::Mov_rm64_r64], physical(register, Kind::Qword))
    }
}
