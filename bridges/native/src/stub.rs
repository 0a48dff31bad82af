//! The entry through which a function of any signature is called with an array of words.

use iced_x86::Register::{R10, R11, RAX, RBX, RDI, RSI, RSP};
use iced_x86::{Code, IcedError, Instruction, Register};
use regalloc2::{PReg, RegClass};
use vplan_core::ir::Type;

use crate::assembler::{Assembler, memory, physical};
use crate::convention::{self, ArgumentPlace};
use crate::encode::TRAP_REGISTER;
use crate::frame::{grow_stack, move_stack_pointer};
use crate::machine::Kind;

/// Reads a word per argument, calls the function, writes the two words that a failed check would report and then a word
/// per result, and returns the trap register.
pub(crate) type Stub = unsafe extern "C" fn(arguments: *const u64, results: *mut u64, function: *const u8) -> u32;

/// The code of a [`Stub`] for functions with these parameters and result registers.
pub(crate) fn assemble(parameters: &[Type], results: &[PReg]) -> Result<Vec<u8>, IcedError> {
    let places = || convention::arguments(parameters.iter().copied());
    let stack_bytes =
        (8 * places().filter(|place| matches!(place, ArgumentPlace::Stack(_))).count() as u32).next_multiple_of(16);
    let mut code = Assembler::new();
    code.push(Instruction::with1(Code::Push_r64, RBX)?)?;
    for (to, from) in [(R10, RDI), (RBX, RSI), (R11, Register::RDX)] {
        code.push(Instruction::with2(Code::Mov_r64_rm64, to, from)?)?;
    }
    grow_stack(&mut code, stack_bytes)?;
    for (word, place) in (0..).step_by(8).map(|offset| memory(R10, offset)).zip(places()) {
        match place {
            ArgumentPlace::Register(register) => {
                let ([load, _], register) = word_moves(register);
                code.push(Instruction::with2(load, register, word)?)?;
            }
            ArgumentPlace::Stack(offset) => {
                code.push(Instruction::with2(Code::Mov_r64_rm64, RAX, word)?)?;
                code.push(Instruction::with2(Code::Mov_rm64_r64, memory(RSP, offset), RAX)?)?;
            }
        }
    }
    code.push(Instruction::with1(Code::Call_rm64, R11)?)?;
    for (offset, &register) in (0..).step_by(8).zip(convention::REPORTED.iter().chain(results)) {
        let ([_, store], register) = word_moves(register);
        code.push(Instruction::with2(store, memory(RBX, offset), register)?)?;
    }
    code.push(Instruction::with2(Code::Mov_r32_rm32, Register::EAX, TRAP_REGISTER)?)?;
    move_stack_pointer(&mut code, stack_bytes as i32)?;
    code.push(Instruction::with1(Code::Pop_r64, RBX)?)?;
    code.push(Instruction::with(Code::Retnq))?;
    Ok(code.finish().0)
}

/// The load and the store of a word for `register`, and its name in them.
fn word_moves(register: PReg) -> ([Code; 2], Register) {
    if register.class() == RegClass::Float {
        ([Code::VEX_Vmovq_xmm_xmmm64, Code::VEX_Vmovq_xmmm64_xmm], physical(register, Kind::Xmm))
    } else {
        ([Code::Mov_r64_rm64, Code::Mov_rm64_r64], physical(register, Kind::Qword))
    }
}
