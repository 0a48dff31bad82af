//! The back end for x86-64.

mod assembler;
mod convention;
mod encode;
mod frame;
mod instruction;
mod jumps;
mod listing;
mod opcodes;
mod stub;
mod translate;

use object::{BinaryFormat, RelocationFlags, RelocationKind};
use regalloc2::{PRegSet, RegClass};
use vplan_costmodel::{Features, System, Target};

use self::assembler::Assembler;
use self::convention::FRAME_POINTER;
use self::encode::BlockEncoder;
use self::frame::Frame;
use crate::allocate::{Allocated, Environment};
use crate::convention::{Convention, Signature, registers};
use crate::frame::MAX_FRAME_BYTES;
use crate::program::{Link, MASK_CLASS};
use crate::unwind::{Dwarf, Prologue};
use crate::{Backend, Compiled, Error, Job, Reason, layout};

pub(crate) struct X86;

impl Backend for X86 {
    fn convention(&self, target: &Target) -> Result<&'static Convention, &'static str> {
        match target.system() {
            _ if !target.has(Features::SSE2) => Err("it needs SSE2"),
            System::Windows => Ok(&convention::WINDOWS),
            _ => Ok(&convention::SYSTEM_V),
        }
    }

    fn compile(&self, job: &Job) -> Result<Compiled, Error> {
        let (program, features) = (crate::translate::translate::<translate::State>(job)?, job.target.features());
        let allocated = Allocated::new(&program, features, &environment(job));
        let frame = Frame::new(&program, &allocated, job);
        if frame.size > MAX_FRAME_BYTES {
            return Err(job.refusal(Reason::FrameTooLarge));
        }
        let (mut code, mut prologue) = (Assembler::new(), Prologue::default());
        let encoder = BlockEncoder {
            program: &program,
            allocated: &allocated,
            frame: &frame,
            features,
            destination: job.destination,
            code: &mut code,
            prologue: &mut prologue,
        };
        let pieces = encoder.encode().map_err(|error| job.refusal(Reason::internal(error)))?;
        let (bytes, relocations) = code.finish();
        let laid_out = layout::lay_out::<Self>(&pieces, &program.order, &bytes, &relocations);
        drop(allocated);
        Ok(Compiled::new(program, laid_out, prologue))
    }

    fn stub(&self, signature: &Signature) -> Result<(Vec<u8>, Prologue), Reason> {
        stub::assemble(signature).map_err(Reason::internal)
    }

    fn patch(&self, code: &mut [u8], _: Link, distance: i64) -> Result<(), Reason> {
        code[..4].copy_from_slice(&i32::try_from(distance).map_err(|_| Reason::OutOfReach)?.to_le_bytes());
        Ok(())
    }

    fn architecture(&self) -> object::Architecture {
        object::Architecture::X86_64
    }

    fn relocation_flags(&self, link: Link, _: BinaryFormat) -> Vec<(u64, RelocationFlags)> {
        let kind = match link {
            Link::Pool | Link::Contents(_) => RelocationKind::Relative,
            Link::AddressOf(_) => RelocationKind::GotRelative,
            Link::Function(_) => RelocationKind::PltRelative,
        };
        vec![(0, crate::object::generic(kind, 32))]
    }

    fn dwarf(&self) -> &'static Dwarf {
        &Dwarf {
            stack_pointer: 7,
            return_address: 16,
            call_bytes: 8,
            number: |register| *[0, 2, 1, 3, 7, 6, 4, 5].get(register.hw_enc()).unwrap_or(&(register.hw_enc() as u8)),
        }
    }

    /// With a frame pointer: how many registers lie below that, and three bits for each from the lowest. Without, the
    /// stack holds one word.
    fn compact_unwind(&self, prologue: &Prologue) -> u32 {
        let numbers = prologue.saved().skip(1).map(|register| register.hw_enc().saturating_sub(10).max(1) as u32);
        match prologue.saved().count().checked_sub(1) {
            Some(count) => 0x0100_0000 | (count as u32) << 16 | numbers.fold(0, |list, number| list << 3 | number),
            None => 0x0201_0000,
        }
    }

    fn listing(&self, compiled: &Compiled) -> String {
        listing::listing(compiled)
    }
}

fn environment(job: &Job) -> Environment {
    let (convention, mut general) = (job.convention, job.convention.preserved_of(RegClass::Int));
    if job.keeps_frame_pointer() {
        general.remove(FRAME_POINTER);
    }
    let preserved = convention.preserved_of(RegClass::Float);
    let lower = registers(RegClass::Float, 0..16) & preserved.invert();
    let upper = registers(RegClass::Float, if job.target.has(Features::AVX512VL) { 16..32 } else { 0..0 });
    // The upper registers make instructions longer, which costs less than saving others.
    let (cheap, dear) = if preserved == PRegSet::empty() { (lower, upper) } else { (lower | upper, preserved) };
    Environment {
        cheap: [convention.volatile.iter().copied().collect(), cheap, registers(MASK_CLASS, 1..8)],
        dear: [general, dear, PRegSet::empty()],
        clobbered: convention.clobbered(),
    }
}
