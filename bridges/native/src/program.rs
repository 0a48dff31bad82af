//! A function as instructions on virtual registers: what translation makes, and what allocation and encoding read.

use std::sync::Arc;

use regalloc2::{RegClass, VReg};
use vplan_core::ir::{Origin, Symbol, Trap};
use vplan_costmodel::Features;

use crate::pool::Pool;

/// What is known of an instruction outside its own back end.
pub(crate) trait Instruction {
    /// One that takes no bytes, and only tells the allocator of registers.
    fn declare(constraints: Vec<regalloc2::Operand>) -> Self;

    fn call(callee: Callee, constraints: Vec<regalloc2::Operand>) -> Self;

    fn is_call(&self) -> bool;

    /// Appends its registers. The encoder gets their places in the same order.
    fn list_constraints(&self, features: Features, list: &mut Vec<regalloc2::Operand>);
}

/// A width of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Byte,
    Word,
    Dword,
    Qword,
    /// A bit for each lane of a fixed vector.
    Mask,
    /// A bit for each byte of a scalable vector.
    Predicate,
    V128,
    V256,
    V512,
    Scalable,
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
            ..=128 => Self::V128,
            129..=256 => Self::V256,
            257.. => Self::V512,
        }
    }

    /// What it takes in memory, at the most.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Byte => 1,
            Self::Word => 2,
            Self::Dword => 4,
            Self::Qword | Self::Mask => 8,
            Self::V128 => 16,
            Self::V256 | Self::Predicate => 32,
            Self::V512 => 64,
            Self::Scalable => 256,
        }
    }

    pub fn class(self) -> RegClass {
        match self {
            Self::Byte | Self::Word | Self::Dword | Self::Qword => RegClass::Int,
            Self::V128 | Self::V256 | Self::V512 | Self::Scalable => RegClass::Float,
            Self::Mask | Self::Predicate => MASK_CLASS,
        }
    }

    pub fn is_vector(self) -> bool {
        self >= Self::V128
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

/// What a call goes to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Callee {
    /// This entry of [`Program::symbols`].
    Symbol(u32),
    Address(u64),
}

/// A test of the flags, by its number in the instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition(pub u8);

impl Condition {
    /// The one that holds where this does not. Instruction sets number the two side by side.
    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// A place in [`Program::blocks`].
pub(crate) type Label = usize;

/// The end of a [`Block`].
#[derive(Clone, Debug, Default)]
pub(crate) enum Exit {
    Jump(Label, Vec<VReg>),
    /// To the first label if the flags meet the condition. Neither block has another predecessor.
    Branch(Condition, [Label; 2]),
    Return(Vec<regalloc2::Operand>),
    /// Returns these, and reports this entry of [`Program::traps`].
    Trap(u32, Vec<regalloc2::Operand>),
    #[default]
    Unreachable,
}

impl Exit {
    /// The registers that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = VReg> {
        let (passed, returned): (&[_], &[_]) = match self {
            Self::Jump(_, arguments) => (arguments, &[]),
            Self::Return(results) | Self::Trap(_, results) => (&[], results),
            Self::Branch(..) | Self::Unreachable => (&[], &[]),
        };
        passed.iter().copied().chain(returned.iter().map(|result| result.vreg()))
    }

    pub fn successors(&self) -> &[Label] {
        match self {
            Self::Jump(label, _) => std::slice::from_ref(label),
            Self::Branch(_, labels) => labels,
            Self::Return(_) | Self::Trap(..) | Self::Unreachable => &[],
        }
    }
}

/// A basic block.
#[derive(Clone, Debug)]
pub(crate) struct Block<I> {
    pub parameters: Vec<VReg>,
    pub instructions: Vec<I>,
    pub exit: Exit,
    pub role: Role,
}

impl<I> Block<I> {
    pub fn new(role: Role, exit: Exit) -> Self {
        Self { parameters: Vec::new(), instructions: Vec::new(), exit, role }
    }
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
#[derive(Debug)]
pub(crate) struct Program<I> {
    pub blocks: Vec<Block<I>>,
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
    /// Whether some of its own arguments are on the stack.
    pub has_stack_arguments: bool,
    /// Whether it calls a function by its address.
    pub calls_out: bool,
}

impl<I: Instruction> Program<I> {
    pub fn new(blocks: usize) -> Self {
        Self {
            blocks: (0..blocks).map(|_| Block::new(Role::Plain, Exit::Unreachable)).collect(),
            order: Vec::new(),
            kinds: Vec::new(),
            pool: Pool::default(),
            symbols: Vec::new(),
            traps: Vec::new(),
            local_bytes: 0,
            outgoing_bytes: 0,
            has_stack_arguments: false,
            calls_out: false,
        }
    }

    /// The kind of vector register that is as wide as any register in use.
    pub fn widest(&self) -> Kind {
        let as_vector = |&kind: &Kind| if kind == Kind::Predicate { Kind::Scalable } else { kind };
        self.kinds.iter().map(as_vector).fold(Kind::V128, Kind::max)
    }

    pub fn makes_calls(&self) -> bool {
        self.blocks.iter().flat_map(|block| &block.instructions).any(I::is_call)
    }
}
