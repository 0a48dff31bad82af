//! The back end for AArch64, with Neon and SVE.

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

use object::{BinaryFormat, RelocationFlags, elf, macho};
use regalloc2::RegClass;
use vplan_costmodel::{Features, System, Target};

use self::assembler::{Assembler, CALL};
use self::encode::BlockEncoder;
use self::frame::Frame;
use self::instruction::{Shape::*, number};
use self::jumps::JUMP_BITS;
use crate::allocate::{Allocated, Environment};
use crate::convention::{Convention, Signature, registers};
use crate::frame::MAX_FRAME_BYTES;
use crate::program::{Kind, Link, MASK_CLASS};
use crate::unwind::{Dwarf, Prologue};
use crate::{Backend, Compiled, Error, Job, Reason, layout};

/// `adr`.
const NEAR_ADDRESS: u32 = 0x1000_0000;

pub(crate) struct AArch64;

impl Backend for AArch64 {
    fn convention(&self, target: &Target) -> Result<&'static Convention, &'static str> {
        match target.system() {
            _ if !target.has(Features::NEON) => Err("it needs Neon"),
            System::Windows => Err("on Windows it needs x86-64"),
            System::MacOs => Ok(&convention::APPLE),
            _ => Ok(&convention::STANDARD),
        }
    }

    fn compile(&self, job: &Job) -> Result<Compiled, Error> {
        let mut program = crate::translate::translate::<translate::State>(job)?;
        if program.widest() == Kind::Scalable {
            instruction::remove_unread(&mut program);
        }
        let allocated = Allocated::new(&program, job.target.features(), &environment(job.convention));
        let (frame, mut code) = (Frame::new(&program, &allocated, job), Assembler::default());
        if frame.contents.end > MAX_FRAME_BYTES {
            return Err(job.refusal(Reason::FrameTooLarge));
        }
        let encoder = BlockEncoder {
            program: &program,
            allocated: &allocated,
            frame: &frame,
            destination: job.destination,
            code: &mut code,
        };
        let (pieces, prologue) = encoder.encode().map_err(|reason| job.refusal(reason))?;
        let laid_out = layout::lay_out::<Self>(&pieces, &program.order, &code.bytes(), &code.relocations);
        if laid_out.0.len() >= 2 << JUMP_BITS {
            return Err(job.refusal(Reason::OutOfReach));
        }
        drop(allocated);
        Ok(Compiled::new(program, laid_out, prologue))
    }

    fn stub(&self, signature: &Signature) -> Result<(Vec<u8>, Prologue), Reason> {
        stub::assemble(signature)
    }

    /// Loaded code may lie anywhere in a page, so it finds data by its distance and not by its page.
    fn patch(&self, code: &mut [u8], link: Link, distance: i64) -> Result<(), Reason> {
        let (register, mut words) = (code[0] & 31, Assembler::default());
        if let Link::Function(_) = link {
            words.words.push(CALL | jumps::field(distance as isize, JUMP_BITS));
        } else {
            let (low, high) = (distance as u32 & 0xfff, number(distance >> 12));
            words.words.push(NEAR_ADDRESS | (low & 3) << 29 | low >> 2 << 5 | u32::from(register));
            let sum = [X.fixed(register), X.fixed(register), high, Lsl.number(12)];
            words.push("add", &sum).map_err(|_| Reason::OutOfReach)?;
        }
        code[..words.position()].copy_from_slice(&words.bytes());
        Ok(())
    }

    fn architecture(&self) -> object::Architecture {
        object::Architecture::Aarch64
    }

    fn relocation_flags(&self, link: Link, format: BinaryFormat) -> Vec<(u64, RelocationFlags)> {
        let types: &[_] = match link {
            Link::Function(_) => &[(elf::R_AARCH64_CALL26, macho::ARM64_RELOC_BRANCH26)],
            Link::Pool | Link::Contents(_) => &[
                (elf::R_AARCH64_ADR_PREL_PG_HI21, macho::ARM64_RELOC_PAGE21),
                (elf::R_AARCH64_ADD_ABS_LO12_NC, macho::ARM64_RELOC_PAGEOFF12),
            ],
            Link::AddressOf(_) => &[
                (elf::R_AARCH64_ADR_GOT_PAGE, macho::ARM64_RELOC_GOT_LOAD_PAGE21),
                (elf::R_AARCH64_LD64_GOT_LO12_NC, macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12),
            ],
        };
        let flags = |(past, &(elf, macho))| match format {
            BinaryFormat::MachO => (past, RelocationFlags::MachO { r_type: macho, r_pcrel: past == 0, r_length: 2 }),
            _ => (past, RelocationFlags::Elf { r_type: elf }),
        };
        [0, 4].into_iter().zip(types).map(flags).collect()
    }

    fn dwarf(&self) -> &'static Dwarf {
        &Dwarf {
            stack_pointer: 31,
            return_address: 30,
            call_bytes: 0,
            number: |register| register.hw_enc() as u8 + if register.class() == RegClass::Int { 0 } else { 64 },
        }
    }

    /// With a frame, a bit for each pair of registers below its record.
    fn compact_unwind(&self, prologue: &Prologue) -> u32 {
        let bit = |register: regalloc2::PReg| match register.class() {
            RegClass::Int => 1 << ((register.hw_enc() - 19) / 2),
            _ => 0x100 << ((register.hw_enc() - 8) / 2),
        };
        let mode = if prologue.0.is_empty() { 0x0200_0000 } else { 0x0400_0000 };
        prologue.saved().skip(2).fold(mode, |word, register| word | bit(register))
    }

    fn listing(&self, compiled: &Compiled) -> String {
        listing::listing(compiled)
    }
}

/// Only the first eight predicates can govern, so the others go first to what does not.
fn environment(convention: &Convention) -> Environment {
    let [general, vectors] = [RegClass::Int, RegClass::Float].map(|class| convention.preserved_of(class));
    let volatile = convention.volatile.iter().copied().collect();
    Environment {
        cheap: [volatile, registers(RegClass::Float, 0..32) & vectors.invert(), registers(MASK_CLASS, 8..16)],
        dear: [general, vectors, registers(MASK_CLASS, 0..8)],
        clobbered: convention.clobbered(),
    }
}
