//! From a mnemonic and the shapes of its operands to an opcode that the target has.

use iced_x86::{Code, Mnemonic, OpKind};
use vplan_costmodel::Features;

use super::instruction::{Memory, Operand};
use crate::program::Kind;

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));

/// One encoding of a mnemonic.
#[derive(Debug)]
pub(crate) struct Opcode {
    pub code: Code,
    pub slots: &'static [Slot],
    needs: Features,
    evex: bool,
    /// It stands in for AVX's instruction of the same name, on a processor without that.
    is_sse: bool,
    maskable: bool,
    memory_bytes: u8,
    broadcast_bytes: u8,
}

/// What an opcode takes as an operand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    Register(Kind),
    RegisterOrMemory(Kind),
    Memory,
    /// An address for each lane of this index register.
    Lanes(Kind),
    /// `cl`.
    Count,
    Immediate(OpKind),
}

/// The opcodes that fit an instruction. Which is used depends on the registers that it gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encodings {
    /// The shortest.
    pub usual: &'static Opcode,
    /// The one that reaches vector registers 16 to 31.
    pub evex: Option<&'static Opcode>,
}

/// The mnemonic that is spelled `name`, in lower case.
pub(crate) fn mnemonic(name: &str) -> Option<Mnemonic> {
    NAMES.binary_search_by_key(&name, |&(name, _)| name).ok().map(|place| NAMES[place].1)
}

/// The opcodes of `mnemonic` that take `operands` and need no more than `features`. A memory operand fits only
/// an opcode that touches exactly its bytes.
pub(crate) fn find(mnemonic: Mnemonic, operands: &[Operand], masked: bool, features: Features) -> Option<Encodings> {
    let (start, end) = RANGES[mnemonic as usize];
    let mut fitting = OPCODES[start.into()..end.into()].iter().filter(|opcode| {
        let own = operands.iter().enumerate().filter(|&(place, _)| place != 1 || !opcode.overwrites(operands));
        opcode.slots.len() + usize::from(opcode.overwrites(operands)) == operands.len()
            && opcode.slots.iter().zip(own).all(|(&slot, (_, operand))| opcode.takes(slot, operand))
            && features.contains(opcode.needs)
            && !(opcode.is_sse && features.contains(Features::AVX))
            && (opcode.maskable || !masked)
    });
    let first = fitting.next()?;
    Some(if first.evex {
        Encodings { usual: fitting.find(|opcode| !opcode.evex).unwrap_or(first), evex: Some(first) }
    } else {
        let may_need_evex = features.contains(Features::AVX512VL) && !first.needs.is_empty();
        Encodings { usual: first, evex: may_need_evex.then(|| fitting.find(|opcode| opcode.evex)).flatten() }
    })
}

impl Opcode {
    /// Whether it has one register for the first two of `operands`, which are those of AVX's instruction.
    pub fn overwrites(&self, operands: &[Operand]) -> bool {
        self.is_sse
            && self.slots.len() < operands.len()
            && matches!(operands, [Operand::Write(_), Operand::Read(_) | Operand::Again(_), ..])
    }

    fn takes(&self, slot: Slot, operand: &Operand) -> bool {
        match (slot, operand) {
            (Slot::Register(kind) | Slot::RegisterOrMemory(kind), _) if operand.kind() == Some(kind) => true,
            (Slot::Memory | Slot::RegisterOrMemory(_), Operand::Memory(memory)) => {
                memory.index.is_none_or(|(index, _)| !index.kind.is_vector()) && self.touches(memory)
            }
            (Slot::Lanes(kind), Operand::Memory(memory)) => memory.index.is_some_and(|(index, _)| index.kind == kind),
            (Slot::Count, Operand::Count) => true,
            (Slot::Immediate(kind), &Operand::Immediate(value)) => holds(kind, value),
            _ => false,
        }
    }

    fn touches(&self, memory: &Memory) -> bool {
        memory.bytes == Memory::ANY_SIZE
            || memory.bytes == if memory.broadcast { self.broadcast_bytes } else { self.memory_bytes }
    }
}

fn holds(kind: OpKind, value: i64) -> bool {
    match kind {
        OpKind::Immediate8 => (-0x80..=0xff).contains(&value),
        OpKind::Immediate16 => (-0x8000..=0xffff).contains(&value),
        OpKind::Immediate32 => (-0x8000_0000..=0xffff_ffff).contains(&value),
        OpKind::Immediate32to64 => i32::try_from(value).is_ok(),
        OpKind::Immediate64 => true,
        _ => i8::try_from(value).is_ok(),
    }
}
