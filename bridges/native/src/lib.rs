//! The x86-64 JIT and ELF writer of vplan.
//!
//! A function is lowered, its forms are translated one by one into instructions on virtual registers, the allocator
//! gives those their places, iced-x86 encodes them, and the blocks are laid out. The result becomes an
//! [`Executable`] in this process, part of an [`object()`] file, or a [`listing()`].

mod allocate;
mod assembler;
mod convention;
mod elf;
mod encode;
mod error;
mod executable;
mod frame;
mod layout;
mod listing;
mod machine;
mod opcodes;
mod pool;
mod stub;
mod translate;
mod unwind;

use std::sync::Arc;

pub use elf::{Definition, object};
pub use error::{Error, Reason};
pub use executable::{Executable, Trapped, check_host};
pub use listing::listing;
use vplan_core::ir::{Function, Origin, Symbol, Trap};
use vplan_costmodel::{Architecture, Features, Target};

use crate::allocate::Allocated;
use crate::assembler::{Assembler, Relocation};
use crate::encode::BlockEncoder;
use crate::frame::{Frame, MAX_FRAME_BYTES};

/// What every instruction sequence of the back end may assume: x86-64-v3.
const BASELINE: Features =
    Features::AVX2.union(Features::FMA).union(Features::BMI1).union(Features::BMI2).union(Features::LZCNT);

/// Where code is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Destination {
    /// Into this process. Calls go to addresses, and a failed check returns.
    Loaded,
    /// To a linker. Calls go to names, and a failed check is an illegal instruction.
    Object,
}

/// The machine code of one function, before linking.
struct Compiled {
    code: Vec<u8>,
    relocations: Vec<Relocation>,
    pool: Vec<u8>,
    symbols: Vec<Arc<Symbol>>,
    traps: Vec<(Trap, Origin, bool)>,
    frame: Frame,
}

/// Checks that the back end makes code for `target`.
pub fn check_target(target: &Target) -> Result<(), Error> {
    let is_known = target.architecture() == Architecture::X86 && target.has(BASELINE);
    if is_known { Ok(()) } else { Err(Error::Target { target: target.name() }) }
}

fn compile(function: &Function, target: &Target, destination: Destination) -> Result<Compiled, Error> {
    check_target(target)?;
    let whole = |reason| Error::in_function(function, reason);
    if function.pointer_bits != 64 {
        return Err(whole(Reason::PointerWidth(function.pointer_bits)));
    }
    let lowered = vplan_lowering::lower(function, target)
        .map_err(|refusal| Error::at(function, &refusal.op, refusal.ty, refusal.origin, Reason::NoForm))?;
    let features = target.features();
    let program = translate::translate(&lowered, features, destination)?;
    let keeps_frame_pointer = function.rules.keeps_frame_pointer;
    let allocated = Allocated::new(&program, features, keeps_frame_pointer);
    let frame = Frame::new(&program, &allocated, keeps_frame_pointer);
    if frame.size > MAX_FRAME_BYTES {
        return Err(whole(Reason::FrameTooLarge));
    }
    let mut code = Assembler::new();
    let encoder = BlockEncoder {
        program: &program,
        allocated: &allocated,
        frame: &frame,
        features,
        destination,
        code: &mut code,
    };
    let pieces = encoder.encode().map_err(|error| whole(Reason::internal(error)))?;
    let (bytes, relocations) = code.finish();
    let (code, relocations) = layout::lay_out(&pieces, &program.order, &bytes, &relocations);
    Ok(Compiled { code, relocations, pool: program.pool.bytes, symbols: program.symbols, traps: program.traps, frame })
}
