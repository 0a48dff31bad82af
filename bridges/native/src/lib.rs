//! The JIT and object writer of vplan, for x86-64 and AArch64.
//!
//! A function is lowered, its forms are translated one by one into instructions on virtual registers, the allocator
//! gives those their places, they are encoded, and the blocks are laid out. The result becomes an [`Executable`] in
//! this process, part of an [`object()`] file, or a [`listing()`]. Only the folders `x86` and `aarch64` name an
//! instruction.

mod aarch64;
mod allocate;
mod convention;
mod error;
mod frame;
mod layout;
mod load;
mod object;
mod pool;
mod program;
mod translate;
mod unwind;
mod x86;

use std::sync::Arc;

use ::object::{BinaryFormat, RelocationFlags};
pub use error::{Error, Reason};
pub use load::{Executable, Image, Outline, Trapped, check_host};
use vplan_core::ir::{Function, Origin, Symbol, Trap};
use vplan_costmodel::{Architecture, System, Target};
use vplan_lowering::Lowered;

use crate::convention::{Convention, Signature};
pub use crate::object::{Definition, empty_object, object};
use crate::program::{Link, Program};
use crate::unwind::Prologue;

/// What an instruction set supplies.
trait Backend: Sync {
    /// The convention of `target`, or what keeps the back end from making code for it.
    fn convention(&self, target: &Target) -> Result<&'static Convention, &'static str>;

    fn compile(&self, job: &Job) -> Result<Compiled, Error>;

    /// The code of a [`load::Stub`].
    fn stub(&self, signature: &Signature) -> Result<(Vec<u8>, Prologue), Reason>;

    /// Makes the instruction of a relocation, with which `code` starts, refer to what lies `distance` past that.
    fn patch(&self, code: &mut [u8], link: Link, distance: i64) -> Result<(), Reason>;

    fn architecture(&self) -> ::object::Architecture;

    /// What a relocation is in an object: the fields to fill, each with its distance from the relocation's offset.
    fn relocation_flags(&self, link: Link, format: BinaryFormat) -> Vec<(u64, RelocationFlags)>;

    fn dwarf(&self) -> &'static unwind::Dwarf;

    /// Apple's one word for a frame.
    fn compact_unwind(&self, prologue: &Prologue) -> u32;

    fn listing(&self, compiled: &Compiled) -> String;
}

fn backend(target: &Target) -> Result<(&'static dyn Backend, &'static Convention), Error> {
    let refusal = |cause| Error::Target { target: target.name(), cause };
    let backend: &dyn Backend = match target.architecture() {
        Architecture::X86 => &x86::X86,
        Architecture::AArch64 => &aarch64::AArch64,
        Architecture::Arm | Architecture::RiscV => return Err(refusal("it needs x86-64 or AArch64")),
    };
    Ok((backend, backend.convention(target).map_err(refusal)?))
}

/// Where code is going.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Destination {
    /// Into this process. Calls go to addresses, and a failed check returns.
    Loaded,
    /// To a linker. Calls go to names, and a failed check is an illegal instruction.
    Object,
}

/// A function to compile.
struct Job<'a> {
    lowered: &'a Lowered,
    target: &'a Target,
    convention: &'static Convention,
    destination: Destination,
}

impl Job<'_> {
    /// Whether a register is set aside to point to the frame. The unwind tables of Apple and Microsoft build on one.
    fn keeps_frame_pointer(&self) -> bool {
        self.lowered.function.rules.keeps_frame_pointer || self.target.system() != System::Unix
    }

    fn refusal(&self, reason: Reason) -> Error {
        Error::in_function(&self.lowered.function, reason)
    }
}

/// A place in the code that is to refer to `addend` bytes past another.
#[derive(Clone, Copy, Debug)]
struct Relocation {
    offset: usize,
    link: Link,
    addend: i32,
}

/// The machine code of one function, before linking.
struct Compiled {
    code: Vec<u8>,
    relocations: Vec<Relocation>,
    pool: Vec<u8>,
    symbols: Vec<Arc<Symbol>>,
    traps: Vec<(Trap, Origin, bool)>,
    calls_out: bool,
    prologue: Prologue,
}

impl Compiled {
    fn new<I>(program: Program<I>, (code, relocations): (Vec<u8>, Vec<Relocation>), prologue: Prologue) -> Self {
        Self {
            code,
            relocations,
            pool: program.pool.bytes,
            symbols: program.symbols,
            traps: program.traps,
            calls_out: program.calls_out,
            prologue,
        }
    }

    /// What a listing calls the place of `link`.
    fn name_of(&self, link: Link) -> String {
        match link {
            Link::Pool => ".constants".into(),
            Link::Contents(number) | Link::AddressOf(number) | Link::Function(number) => {
                self.symbols[number as usize].name.escape_debug().to_string()
            }
        }
    }
}

/// Checks that the back end makes code for `target`.
pub fn check_target(target: &Target) -> Result<(), Error> {
    backend(target).map(drop)
}

/// The instructions that [`object()`] makes of `function`, decoded from their bytes. Each line starts with its offset.
pub fn listing(function: &Function, target: &Target) -> Result<String, Error> {
    let compiled = compile(function, target, Destination::Object)?;
    Ok(format!("{}:\n{}", function.name.escape_debug(), backend(target)?.0.listing(&compiled)))
}

fn compile(function: &Function, target: &Target, destination: Destination) -> Result<Compiled, Error> {
    let (backend, convention) = backend(target)?;
    if function.pointer_bits != 64 {
        return Err(Error::in_function(function, Reason::PointerWidth(function.pointer_bits)));
    }
    let lowered = vplan_lowering::lower(function, target)
        .map_err(|refusal| Error::at(function, &refusal.op, refusal.ty, refusal.origin, Reason::NoForm))?;
    backend.compile(&Job { lowered: &lowered, target, convention, destination })
}
