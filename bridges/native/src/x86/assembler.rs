//! Bytes from instructions on physical registers.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use regalloc2::PReg;

use crate::Relocation;
use crate::program::{Kind, Link};

/// The name of `register` at the width `kind`.
pub(crate) fn physical(register: PReg, kind: Kind) -> Register {
    let number = register.hw_enc() as u32;
    match kind {
        // `ah` to `bh` lie between `bl` and `spl`.
        Kind::Byte if number >= 4 => Register::SPL + (number - 4),
        Kind::Byte => Register::AL + number,
        Kind::Word => Register::AX + number,
        Kind::Dword => Register::EAX + number,
        Kind::Qword => Register::RAX + number,
        Kind::Mask | Kind::Predicate => Register::K0 + number,
        Kind::V128 => Register::XMM0 + number,
        Kind::V256 => Register::YMM0 + number,
        Kind::V512 | Kind::Scalable => Register::ZMM0 + number,
    }
}

/// `[base + displacement]`, with the shortest displacement that holds it.
pub(crate) fn memory(base: Register, displacement: i32) -> MemoryOperand {
    MemoryOperand::with_base_displ_size(base, displacement.into(), (displacement != 0).into())
}

/// A growing run of code.
pub(crate) struct Assembler {
    encoder: Encoder,
    length: usize,
    pub relocations: Vec<Relocation>,
}

impl Assembler {
    pub fn new() -> Self {
        let mut encoder = Encoder::new(64);
        encoder.set_buffer(Vec::with_capacity(1024));
        Self { encoder, length: 0, relocations: Vec::new() }
    }

    /// Where the next instruction will start.
    pub fn position(&self) -> usize {
        self.length
    }

    pub fn push(&mut self, instruction: Instruction) -> Result<(), IcedError> {
        self.length += self.encoder.encode(&instruction, 0)?;
        Ok(())
    }

    /// Adds an instruction whose memory operand, relative to `rip`, is to be `displacement` bytes past `link`.
    pub fn push_linked(&mut self, instruction: Instruction, link: Link, displacement: i32) -> Result<(), IcedError> {
        let start = self.length;
        self.push(instruction)?;
        let offset = start + self.encoder.get_constant_offsets().displacement_offset();
        self.relocations.push(Relocation { offset, link, addend: displacement - (self.length - offset) as i32 });
        Ok(())
    }

    pub fn call(&mut self, link: Link) -> Result<(), IcedError> {
        self.push(Instruction::with_branch(Code::Call_rel32_64, 0)?)?;
        self.relocations.push(Relocation { offset: self.length - 4, link, addend: -4 });
        Ok(())
    }

    /// The fields of the relocations are zero, since Mach-O and COFF read an addend from them.
    pub fn finish(mut self) -> (Vec<u8>, Vec<Relocation>) {
        let mut bytes = self.encoder.take_buffer();
        self.relocations.iter().for_each(|relocation| bytes[relocation.offset..][..4].fill(0));
        (bytes, self.relocations)
    }
}
