//! LLVM IR as it is written. Everything keeps its place in the text, so that the text can be edited in place.
//!
//! Metadata and the initializers of globals are most of many files and are seldom needed, so they are only skimmed
//! at first, and parsed when asked for.

mod attributes;
mod body;
mod check;
mod instruction;
mod layout;
mod memo;
mod metadata;
mod module;
mod parser;
mod term;
pub mod token;
mod types;

use std::ops::Range;

pub use attributes::{Attribute, Attributes};
pub use layout::DataLayout;
pub use metadata::{Field, Metadata, Node};
pub use module::{Global, Module};
pub use types::{Shape, TypeId, Types};
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::{BinaryOp, Block, Flags, Predicate};

/// A range of bytes in the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn at(offset: u32) -> Self {
        Self { start: offset, end: offset }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A parameter, a block or an instruction's result, as a row of [`Definition::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(pub u32);

/// A value as an operand spells it.
#[derive(Clone, Debug)]
pub enum Term<'a> {
    Local(Local),
    Global(&'a str),
    /// An integer of up to 64 bits.
    Integer(u64),
    /// The low two words of a wider integer, or the bits of a 16-bit float.
    Bits([u64; 2]),
    /// LLVM spells both `float` and `double` constants as doubles.
    Float(f64),
    /// `null` or `zeroinitializer`; also `undef`, for which any one value may stand.
    Zero,
    Poison,
    /// The inside of `c"..."`.
    Bytes(&'a str),
    Aggregate(Box<[Operand<'a>]>),
    /// A constant address computation or cast.
    Expression(Box<Instruction<'a>>),
    /// Metadata, inline assembly, or a constant that is of no interest.
    Other,
}

#[derive(Clone, Debug)]
pub struct Operand<'a> {
    pub ty: TypeId,
    pub term: Term<'a>,
    /// The value without its type.
    pub span: Span,
}

impl Operand<'_> {
    pub fn local(&self) -> Option<Local> {
        if let Term::Local(local) = self.term { Some(local) } else { None }
    }

    pub fn integer(&self) -> Option<u64> {
        match self.term {
            Term::Integer(value) => Some(value),
            Term::Zero => Some(0),
            _ => None,
        }
    }
}

/// What an instruction does. The comments give the operands.
#[derive(Clone, Debug)]
pub enum Kind<'a> {
    Binary(BinaryOp),
    /// `fneg` or `freeze`.
    Unary,
    Compare(Predicate),
    Cast,
    Select,
    /// A value and a label for each edge.
    Phi,
    /// The pointer, then the indices into this type.
    Address(TypeId),
    /// The pointer.
    Load(Memory),
    /// The value and the pointer.
    Store(Memory),
    /// The count, if there is one.
    Alloca(TypeId, Memory),
    /// The aggregate.
    ExtractValue(u32),
    /// The aggregate and the value for its field.
    InsertValue(u32),
    /// The callee, the arguments, then those of operand bundles.
    Call(Box<Call<'a>>),
    /// A label, or a condition and two labels.
    Branch,
    /// The value, the default label, then a constant and a label for each case.
    Switch,
    Return,
    Unreachable,
    /// Anything else, of which only the operands are known.
    Other,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub align: Option<u64>,
    pub volatile: bool,
    pub atomic: bool,
}

#[derive(Clone, Debug)]
pub struct Call<'a> {
    /// Those before the type and after the arguments.
    pub attributes: Attributes<'a>,
    pub argument_attributes: Box<[Attributes<'a>]>,
    pub variadic: bool,
    pub has_bundles: bool,
}

/// Metadata on an instruction, such as `!tbaa !5`.
#[derive(Clone, Copy, Debug)]
pub struct Attachment<'a> {
    pub name: &'a str,
    pub node: Node,
    /// The node as it is written.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    pub result: Option<Local>,
    pub opcode: &'a str,
    pub kind: Kind<'a>,
    /// The result's type, if it is known.
    pub ty: Option<TypeId>,
    pub flags: Flags,
    pub operands: Box<[Operand<'a>]>,
    pub attachments: Box<[Attachment<'a>]>,
    /// Where the result's name starts, or else the opcode.
    pub start: u32,
    /// From the opcode up to the attachments.
    pub span: Span,
}

impl<'a> Instruction<'a> {
    pub fn attachment(&self, name: &str) -> Option<&Attachment<'a>> {
        self.attachments.iter().find(|attachment| attachment.name == name)
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.kind, Kind::Phi)
    }

    /// The name of the function that this calls directly.
    pub fn callee(&self) -> Option<&'a str> {
        match (&self.kind, &self.operands.first()?.term) {
            (Kind::Call(_), Term::Global(name)) => Some(name),
            _ => None,
        }
    }
}

/// Where a [`Local`] is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Parameter(u32),
    Block(Block),
    /// A row of [`Definition::instructions`], in a block.
    Instruction(Block, u32),
}

#[derive(Clone, Debug)]
pub struct LocalData<'a> {
    /// Without the sigil and needless quotes.
    pub name: std::borrow::Cow<'a, str>,
    pub place: Home,
    pub ty: Option<TypeId>,
}

#[derive(Clone, Debug)]
pub struct BasicBlock {
    pub label: Local,
    /// Where its label starts, or else its first instruction.
    pub start: u32,
    /// Rows of [`Definition::instructions`]; the last is the terminator.
    pub instructions: Range<usize>,
}

/// What a declaration and a definition have in common.
#[derive(Clone, Debug)]
pub struct Signature<'a> {
    pub name: &'a str,
    /// Linkage, and the attributes of the result and of the function.
    pub attributes: Attributes<'a>,
    pub result: TypeId,
    pub parameters: Vec<(TypeId, Attributes<'a>)>,
    pub variadic: bool,
    /// From `define` or `declare` to the parenthesis that ends the parameters.
    pub span: Span,
    /// Where a further function attribute can be written.
    pub attributes_end: u32,
}

/// A function with a body.
#[derive(Clone, Debug)]
pub struct Definition<'a> {
    pub signature: Signature<'a>,
    /// Its section, group, alignment, metadata and the like.
    pub clauses: Attributes<'a>,
    /// The parameters come first.
    pub locals: Vec<LocalData<'a>>,
    pub blocks: Vec<BasicBlock>,
    pub instructions: Vec<Instruction<'a>>,
}

impl<'a> Definition<'a> {
    pub fn local(&self, local: Local) -> &LocalData<'a> {
        &self.locals[local.0 as usize]
    }

    pub fn block_ids(&self) -> impl Iterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    pub fn body(&self, block: Block) -> &[Instruction<'a>] {
        &self.instructions[self.blocks[block.index()].instructions.clone()]
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = &Instruction<'a>> {
        self.body(block).iter().take_while(|instruction| instruction.is_phi())
    }

    pub fn terminator(&self, block: Block) -> &Instruction<'a> {
        &self.instructions[self.blocks[block.index()].instructions.end - 1]
    }

    /// The block that `operand` names, if it is a label.
    pub fn label(&self, operand: &Operand) -> Option<Block> {
        if let Home::Block(block) = self.local(operand.local()?).place { Some(block) } else { None }
    }

    /// The instruction that defines `operand`, and its block.
    pub fn producer(&self, operand: &Operand) -> Option<(Block, &Instruction<'a>)> {
        match self.local(operand.local()?).place {
            Home::Instruction(block, row) => Some((block, &self.instructions[row as usize])),
            Home::Parameter(_) | Home::Block(_) => None,
        }
    }

    /// Once for each edge.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.terminator(block).operands.iter().filter_map(|operand| self.label(operand))
    }

    /// The value that `phi` takes from each edge's source.
    pub fn incoming<'i>(&self, phi: &'i Instruction<'a>) -> impl Iterator<Item = (Block, &'i Operand<'a>)> {
        phi.operands.chunks_exact(2).filter_map(|pair| Some((self.label(&pair[1])?, &pair[0])))
    }

    /// Whether an edge goes back in the text, as one in each loop must.
    pub fn may_loop(&self) -> bool {
        self.block_ids().any(|from| self.successors(from).any(|to| to <= from))
    }

    pub fn cfg(&self) -> Cfg {
        let edges = self.block_ids().flat_map(|from| self.successors(from).map(move |to| (from, to)));
        Cfg::from_edges(self.blocks.len(), edges)
    }
}
