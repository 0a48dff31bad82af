//! Functions: blocks with parameters, and the instructions in them.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Flags, LoopHints, Op, Rules, Sign, Type};

/// An instruction, a constant or a block's parameter, and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub u32);

impl Value {
    /// Its place in a table with a row per value.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Block {
    /// Where a function starts. Its parameters are the function's, and nothing jumps to it.
    pub const ENTRY: Self = Self(0);

    /// Its place in a table with a row per block.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The definition of a [`Value`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// The type of its value.
    pub ty: Type,
    /// In the order that the operation documents.
    pub operands: SmallVec<[Value; 4]>,
    /// The lanes that a vector memory access touches.
    pub mask: Option<Value>,
    /// The explicit vector length of a vector memory access, select or reverse: an index, at most the lane count.
    pub length: Option<Value>,
    /// Its promises and permissions.
    pub flags: Flags,
    /// Where it came from.
    pub origin: Origin,
}

impl Instruction {
    /// An instruction on all lanes, with no flags or origin.
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Self {
        let operands = SmallVec::from_slice(operands);
        Self { op, ty, operands, mask: None, length: None, flags: Flags::empty(), origin: Origin::NONE }
    }

    /// The operands, the mask and the length.
    #[inline]
    pub fn inputs(&self) -> impl Iterator<Item = Value> + '_ {
        self.operands.iter().copied().chain(self.mask).chain(self.length)
    }

    /// The same, for rewriting.
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.operands.iter_mut().chain(&mut self.mask).chain(&mut self.length)
    }
}

/// A transfer of control, with a value for each parameter of the target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it goes.
    pub target: Block,
    /// What it passes.
    pub arguments: Vec<Value>,
}

impl Edge {
    /// An edge to `target`.
    pub fn new(target: Block, arguments: impl Into<Vec<Value>>) -> Self {
        Self { target, arguments: arguments.into() }
    }
}

/// How the vector code that stands before a scalar loop hands over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handover {
    /// To the scalar loop, with the arguments of its header.
    Resume,
    /// Past it, with the arguments of the edge by which its latch leaves.
    Finish,
}

/// Why checked code stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// An index is not below its slice's length.
    OutOfBounds,
    /// A divisor is zero.
    DivisionByZero,
    /// The least signed integer is divided by -1.
    DivisionOverflow,
    /// The result of checked arithmetic does not fit its type.
    Overflow,
    /// A condition of the user's does not hold.
    Requirement,
}

/// The end of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// Goes on elsewhere.
    Jump(Edge),
    /// Takes the first edge if the scalar boolean holds, else the second.
    Branch(Value, [Edge; 2]),
    /// Takes the edge at the place of the integer among the cases, else the one extra edge at the end.
    Switch(Value, Vec<u64>, Vec<Edge>),
    /// Returns the function's results.
    Return(Vec<Value>),
    /// Ends a function that is to be spliced in before a scalar loop.
    Leave(Handover, Vec<Value>),
    /// Stops the call with an error, which reports these two indices or none: for a bound, the index and the length.
    Trap(Trap, Origin, Vec<Value>),
    /// Is never reached.
    Unreachable,
}

impl Terminator {
    /// The edges that leave.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Switch(_, _, edges) => edges,
            Self::Return(_) | Self::Leave(..) | Self::Trap(..) | Self::Unreachable => &[],
        }
    }

    /// The same, for rewriting.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.split().1
    }

    /// Every value that it reads, the edges' arguments included.
    pub fn inputs(&self) -> impl Iterator<Item = Value> + '_ {
        let own: &[Value] = match self {
            Self::Branch(value, _) | Self::Switch(value, ..) => std::slice::from_ref(value),
            Self::Return(values) | Self::Leave(_, values) | Self::Trap(.., values) => values,
            Self::Jump(_) | Self::Unreachable => &[],
        };
        own.iter().chain(self.edges().iter().flat_map(|edge| &edge.arguments)).copied()
    }

    /// The same, for rewriting.
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (own, edges) = self.split();
        own.iter_mut().chain(edges.iter_mut().flat_map(|edge| &mut edge.arguments))
    }

    fn split(&mut self) -> (&mut [Value], &mut [Edge]) {
        match self {
            Self::Jump(edge) => (&mut [], std::slice::from_mut(edge)),
            Self::Branch(value, edges) => (std::slice::from_mut(value), edges),
            Self::Switch(value, _, edges) => (std::slice::from_mut(value), edges),
            Self::Return(values) | Self::Leave(_, values) | Self::Trap(.., values) => (values, &mut []),
            Self::Unreachable => (&mut [], &mut []),
        }
    }
}

/// The contents of a [`Block`].
#[derive(Clone, Debug, PartialEq)]
pub struct BlockData {
    /// The values that edges pass in.
    pub parameters: Vec<Value>,
    /// In the order they run.
    pub instructions: Vec<Value>,
    /// What follows.
    pub terminator: Terminator,
    /// For the loop that this block heads.
    pub hints: LoopHints,
    /// Where it, or the loop that it heads, came from.
    pub origin: Origin,
}

/// A row of [`Function::sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin(pub u32);

impl Origin {
    /// The first row, which is empty.
    pub const NONE: Self = Self(0);
}

/// How the user knows a value or a loop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// Its name in the input, without a sigil.
    pub name: Option<String>,
    /// Its place in the source program.
    pub location: Option<Location>,
    /// The tag that the builder's caller gave it.
    pub tag: Option<u64>,
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file's path.
    pub file: Arc<str>,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if unknown.
    pub column: u32,
}

/// The object that a pointer points into. The numbers tell objects of any kind apart within one function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Object {
    /// Any.
    #[default]
    Unknown,
    /// Whatever an ordinary argument points into.
    Argument(u32),
    /// A global variable.
    Global(u32),
    /// A `noalias` argument, or memory that the function allocates itself.
    Exclusive(u32),
}

impl Object {
    /// Whether nothing written through a pointer into one can be touched through a pointer into the other.
    pub fn is_disjoint_from(self, other: Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => false,
            (Self::Exclusive(_), _) | (_, Self::Exclusive(_)) | (Self::Global(_), Self::Global(_)) => self != other,
            (Self::Argument(_), _) | (_, Self::Argument(_)) => false,
        }
    }
}

/// What is known of a function's parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// What a pointer points into.
    pub object: Object,
    /// The bytes that can be read at a pointer for the whole call.
    pub readable_bytes: u64,
    /// For a slice: the parameter that holds its length, and the bytes in an element.
    pub slice: Option<(Value, u32)>,
    /// The least and greatest value of an integer, read as signed.
    pub range: Option<(i64, i64)>,
    /// How the caller extends an integer that is narrower than a register.
    pub extension: Option<Sign>,
}

/// A function in SSA form.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its symbol.
    pub name: String,
    /// The width of a pointer, and so of an index: 32 or 64.
    pub pointer_bits: u8,
    /// A row per [`Value`], dead ones included.
    pub values: Vec<Instruction>,
    /// A row per [`Block`], unreachable ones included.
    pub blocks: Vec<BlockData>,
    /// A row per parameter.
    pub facts: Vec<Facts>,
    /// The types that it returns.
    pub results: Vec<Type>,
    /// How a result that is narrower than a register is extended.
    pub result_extension: Option<Sign>,
    /// The pairs of alias classes, lesser first, whose accesses may be reordered. They may still touch the same
    /// bytes, as when a float is written over the integer that it was converted from.
    pub unordered_classes: FxHashSet<(u16, u16)>,
    /// A row per [`Origin`]. Functions that are made from this one share it.
    pub sources: Arc<Vec<Source>>,
    /// What the source demands of all its code.
    pub rules: Rules,
    constants: FxHashMap<(Op, Type), Value>,
    scratch: Option<Value>,
}

/// The size of [`Function::scratch`].
pub const SCRATCH_BYTES: u32 = 2048;

impl Function {
    /// A function with an empty entry block.
    pub fn new(name: impl Into<String>, pointer_bits: u8) -> Self {
        let mut function = Self {
            name: name.into(),
            pointer_bits,
            values: Vec::with_capacity(64),
            blocks: Vec::with_capacity(16),
            facts: Vec::new(),
            results: Vec::new(),
            result_extension: None,
            unordered_classes: FxHashSet::default(),
            sources: vec![Source::default()].into(),
            rules: Rules::default(),
            constants: FxHashMap::with_capacity_and_hasher(24, Default::default()),
            scratch: None,
        };
        function.add_block();
        function
    }

    /// The one stack slot of all vector code in the function. No loop expects anything of it, or leaves anything in it.
    pub fn scratch(&mut self) -> Value {
        let known = self.scratch.filter(|slot| self[Block::ENTRY].instructions.contains(slot));
        let slot = known.unwrap_or_else(|| {
            let slot = self.add_value(Instruction::new(Op::StackSlot(SCRATCH_BYTES), Type::PTR, &[]));
            self[Block::ENTRY].instructions.insert(0, slot);
            slot
        });
        *self.scratch.insert(slot)
    }

    /// The integer type that is as wide as a pointer.
    pub fn index_type(&self) -> Type {
        Type::int(self.pointer_bits.into())
    }

    /// The function's parameters.
    pub fn parameters(&self) -> &[Value] {
        &self[Block::ENTRY].parameters
    }

    /// All blocks, reachable or not.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// The operation and operands of `value`, if it has no mask and no length.
    pub fn operation(&self, value: Value) -> Option<(&Op, &[Value])> {
        let instruction = &self[value];
        instruction.mask.or(instruction.length).is_none().then_some((&instruction.op, &instruction.operands))
    }

    /// How many times each value is used.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        for block in &self.blocks {
            let inputs = block.instructions.iter().flat_map(|&value| self[value].inputs());
            inputs.chain(block.terminator.inputs()).for_each(|input| counts[input.index()] += 1);
        }
        counts
    }

    /// Adds an empty block that ends in [`Terminator::Unreachable`].
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData {
            parameters: Vec::new(),
            instructions: Vec::new(),
            terminator: Terminator::Unreachable,
            hints: LoopHints::default(),
            origin: Origin::NONE,
        });
        Block(self.blocks.len() as u32 - 1)
    }

    /// Adds a parameter to the function.
    pub fn add_parameter(&mut self, ty: Type, facts: Facts) -> Value {
        self.facts.push(facts);
        self.add_block_parameter(Block::ENTRY, ty)
    }

    /// Adds a parameter to a block other than the entry.
    pub fn add_block_parameter(&mut self, block: Block, ty: Type) -> Value {
        let value = self.add_value(Instruction::new(Op::Parameter, ty, &[]));
        self[block].parameters.push(value);
        value
    }

    /// Defines a value without placing it in a block.
    pub fn add_value(&mut self, instruction: Instruction) -> Value {
        self.values.push(instruction);
        Value(self.values.len() as u32 - 1)
    }

    /// Puts `instruction` at the end of `block`, or among the constants if it [floats](Op::floats).
    pub fn append(&mut self, block: Block, instruction: Instruction) -> Value {
        if instruction.op.floats() {
            return self.floating(instruction.op, instruction.ty);
        }
        let value = self.add_value(instruction);
        self[block].instructions.push(value);
        value
    }

    /// The one value of type `ty` for an operation that [floats](Op::floats).
    pub fn floating(&mut self, op: Op, ty: Type) -> Value {
        *self.constants.entry((op, ty)).or_insert_with_key(|(op, ty)| {
            self.values.push(Instruction::new(op.clone(), *ty, &[]));
            Value(self.values.len() as u32 - 1)
        })
    }

    /// Records how the user knows something.
    pub fn add_source(&mut self, source: Source) -> Origin {
        Arc::make_mut(&mut self.sources).push(source);
        Origin(self.sources.len() as u32 - 1)
    }
}

macro_rules! index_table {
    ($key:ty, $table:ident, $row:ty) => {
        impl Index<$key> for Function {
            type Output = $row;
            #[inline]
            fn index(&self, key: $key) -> &$row {
                &self.$table[key.0 as usize]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $row {
                &mut self.$table[key.0 as usize]
            }
        }
    };
}

index_table!(Value, values, Instruction);
index_table!(Block, blocks, BlockData);

impl Index<Origin> for Function {
    type Output = Source;

    fn index(&self, origin: Origin) -> &Source {
        &self.sources[origin.0 as usize]
    }
}
