//! x86 instructions on virtual registers: what translation makes, and what allocation and encoding read.

use regalloc2::{OperandConstraint, OperandKind, OperandPos, RegClass, VReg};
use smallvec::SmallVec;
use vplan_costmodel::Features;

use super::opcodes::Encodings;
use crate::program::{self, Callee, Kind, Link, Register};

/// What an address starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Zero,
    Register(VReg),
    /// The function's stack slots.
    Locals,
    /// Where the stack arguments of a call go.
    Outgoing,
    /// A place that is known when the code is linked.
    Linked(Link),
}

/// A memory operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory {
    pub base: Base,
    /// A register and its scale.
    pub index: Option<(Register, u8)>,
    pub displacement: i32,
    /// How many are touched.
    pub bytes: u8,
    /// Whether they go to every lane.
    pub broadcast: bool,
}

impl Memory {
    /// For `lea`, and where a mask decides what is touched.
    pub const ANY_SIZE: u8 = 0;

    pub fn new(base: Base, displacement: i32, bytes: u8) -> Self {
        Self { base, index: None, displacement, bytes, broadcast: false }
    }
}

/// An operand, in Intel's order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Read(Register),
    Write(Register),
    /// Reads the first register and leaves the second in its place.
    Modify(VReg, Register),
    /// The first operand's register again, whatever it holds, as in `xor eax, eax`.
    Again(Kind),
    /// `k0`, which nothing writes, so that reading it waits for nothing.
    AnyMask,
    /// `cl`, which the instruction also lists as an implicit operand.
    Count,
    Immediate(i64),
    Memory(Memory),
}

impl Operand {
    /// Its width, if it is a register.
    pub fn kind(&self) -> Option<Kind> {
        match *self {
            Self::Read(register) | Self::Write(register) | Self::Modify(_, register) => Some(register.kind),
            Self::Again(kind) => Some(kind),
            Self::AnyMask => Some(Kind::Mask),
            Self::Count | Self::Immediate(_) | Self::Memory(_) => None,
        }
    }
}

/// An AVX-512 write mask.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WriteMask {
    pub mask: VReg,
    /// Whether the other lanes become zero, rather than stay.
    pub zeroing: bool,
}

/// What an [`Instruction`] does.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Encode(Encodings),
    /// Takes no bytes; it only tells the allocator of registers.
    Declare,
    Call(Callee),
}

/// One instruction.
#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub action: Action,
    pub operands: SmallVec<[Operand; 4]>,
    pub mask: Option<WriteMask>,
    /// Registers that the encoding does not name.
    pub implicit: Vec<regalloc2::Operand>,
}

impl Instruction {
    pub fn new(action: Action, operands: &[Operand]) -> Self {
        Self { action, operands: SmallVec::from_slice(operands), mask: None, implicit: Vec::new() }
    }
}

impl program::Instruction for Instruction {
    fn declare(implicit: Vec<regalloc2::Operand>) -> Self {
        Self { implicit, ..Self::new(Action::Declare, &[]) }
    }

    fn call(callee: Callee, implicit: Vec<regalloc2::Operand>) -> Self {
        Self { implicit, ..Self::new(Action::Call(callee), &[]) }
    }

    fn is_call(&self) -> bool {
        matches!(self.action, Action::Call(_))
    }

    /// Those of each operand in turn, then the mask, then the implicit ones.
    fn list_constraints(&self, features: Features, list: &mut Vec<regalloc2::Operand>) {
        let lower_bank_only = features.contains(Features::AVX512VL)
            && matches!(self.action, Action::Encode(encodings) if encodings.evex.is_none());
        let operand = |id: VReg, kind, position| {
            let limited = lower_bank_only && id.class() == RegClass::Float;
            let constraint = if limited { OperandConstraint::Limit(16) } else { OperandConstraint::Reg };
            regalloc2::Operand::new(id, constraint, kind, position)
        };
        let read = |id| operand(id, OperandKind::Use, OperandPos::Early);
        let start = list.len();
        for written in &self.operands {
            match *written {
                Operand::Read(register) => list.push(read(register.id)),
                Operand::Write(register) => list.push(operand(register.id, OperandKind::Def, OperandPos::Late)),
                Operand::Modify(old, new) => {
                    list.extend([read(old), regalloc2::Operand::reg_reuse_def(new.id, list.len() - start)]);
                }
                Operand::Memory(memory) => {
                    if let Base::Register(base) = memory.base {
                        list.push(read(base));
                    }
                    list.extend(memory.index.map(|(index, _)| read(index.id)));
                }
                Operand::Again(_) | Operand::AnyMask | Operand::Count | Operand::Immediate(_) => {}
            }
        }
        list.extend(self.mask.map(|mask| read(mask.mask)));
        list.extend(&self.implicit);
    }
}
