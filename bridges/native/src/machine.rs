//! x86 instructions on virtual registers: what translation makes, and what allocation and encoding read.

use std::sync::Arc;

use iced_x86::ConditionCode;
use regalloc2::{RegClass, VReg};
use smallvec::SmallVec;
use vplan_core::ir::{Origin, Symbol, Trap};

use crate::opcodes::Encodings;
use crate::pool::Pool;

/// A width of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Byte,
    Word,
    Dword,
    Qword,
    Mask,
    Xmm,
    Ymm,
    Zmm,
}

/// regalloc2 has three classes; `Float` serves for all vector registers, which leaves its `Vector` for masks.
pub(crate) const MASK_CLASS: RegClass = RegClass::Vector;

impl Kind {
    /// The narrowest general register that holds `bits`.
    pub fn general(bits: u32) -> Self {
        match bits {
            ..=8 => Self::Byte,
            9..=16 => Self::Word,
            17..=32 => Self::Dword,
            33.. => Self::Qword,
        }
    }

    /// The narrowest vector register that holds `bits`.
    pub fn vector(bits: u32) -> Self {
        match bits {
            ..=128 => Self::Xmm,
            129..=256 => Self::Ymm,
            257.. => Self::Zmm,
        }
    }

    pub fn bytes(self) -> u8 {
        match self {
            Self::Byte => 1,
            Self::Word => 2,
            Self::Dword => 4,
            Self::Qword | Self::Mask => 8,
            Self::Xmm => 16,
            Self::Ymm => 32,
            Self::Zmm => 64,
        }
    }

    pub fn class(self) -> RegClass {
        match self {
            Self::Byte | Self::Word | Self::Dword | Self::Qword => RegClass::Int,
            Self::Xmm | Self::Ymm | Self::Zmm => RegClass::Float,
            Self::Mask => MASK_CLASS,
        }
    }

    pub fn is_vector(self) -> bool {
        self >= Self::Xmm
    }
}

/// A virtual register, seen at some width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register {
    pub id: VReg,
    pub kind: Kind,
}

impl Register {
    /// The same register at another width.
    pub fn at(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }
}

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

/// A place that code refers to by its distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// The start of the function's constants.
    Pool,
    /// The contents of this entry of [`Program::symbols`].
    Contents(u32),
    /// The word that holds the address of that symbol.
    AddressOf(u32),
    /// That symbol, as the target of a call.
    Function(u32),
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
    /// Calls this entry of [`Program::symbols`].
    CallSymbol(u32),
    CallAddress(u64),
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

    pub fn is_call(&self) -> bool {
        matches!(self.action, Action::CallSymbol(_) | Action::CallAddress(_))
    }
}

/// A place in [`Program::blocks`].
pub(crate) type Label = usize;

/// The end of a [`Block`].
#[derive(Clone, Debug, Default)]
pub(crate) enum Exit {
    Jump(Label, Vec<VReg>),
    /// To the first label if the flags meet the condition. Neither block has another predecessor.
    Branch(ConditionCode, [Label; 2]),
    Return(Vec<regalloc2::Operand>),
    /// Returns these, and reports this entry of [`Program::traps`].
    Trap(u32, Vec<regalloc2::Operand>),
    #[default]
    Unreachable,
}

impl Exit {
    pub fn successors(&self) -> &[Label] {
        match self {
            Self::Jump(label, _) => std::slice::from_ref(label),
            Self::Branch(_, labels) => labels,
            Self::Return(_) | Self::Trap(..) | Self::Unreachable => &[],
        }
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub parameters: Vec<VReg>,
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
    pub role: Role,
}

/// What layout needs to know of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Plain,
    /// It heads an innermost loop.
    Header,
    /// It lies on a back edge, and holds only that edge's moves.
    BackEdge,
    /// It seldom runs, or leads only to a failure.
    Cold,
}

/// A function before register allocation.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub blocks: Vec<Block>,
    /// The entry first, each block after one of its predecessors, and the blocks of a loop together.
    pub order: Vec<Label>,
    /// The full width of each virtual register.
    pub kinds: Vec<Kind>,
    pub pool: Pool,
    pub symbols: Vec<Arc<Symbol>>,
    /// Each with whether it reports values.
    pub traps: Vec<(Trap, Origin, bool)>,
    pub local_bytes: u32,
    pub outgoing_bytes: u32,
    /// Whether the entry expects the address of its stack arguments in `rax`.
    pub has_stack_arguments: bool,
}

impl Program {
    /// The widest kind of vector register in use.
    pub fn widest(&self) -> Kind {
        self.kinds.iter().copied().fold(Kind::Xmm, Kind::max)
    }
}
