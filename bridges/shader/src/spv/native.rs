//! The instructions that a plan holds as calls, kept so that they can be written again.

use spirv::{Decoration, Op, Word};

/// What the inputs and calls of one entry point stand for.
#[derive(Clone, Debug, Default)]
pub struct Natives {
    /// The id of its function.
    pub function: Word,
    pub inputs: Vec<Route>,
    pub calls: Vec<Native>,
}

/// Stand-ins for the types `bool` and `u32`, which a module need not declare. No id is as great.
pub const BOOLEAN: Word = Word::MAX;
pub const UNSIGNED: Word = Word::MAX - 1;

/// An instruction. The call's operands are those of each [`Operand`] in turn, and its results are the leaves of
/// its result and then those of each [`Operand::Out`]. An `OpNop` stands for its operands alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Native {
    pub op: Op,
    /// The type of its result, or zero.
    pub ty: Word,
    pub operands: Vec<Operand>,
    /// Those of its result, each with its parameters.
    pub decorations: Vec<Vec<Word>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A literal, or an id from outside the functions.
    Word(Word),
    /// A constant of this type with these words.
    Constant(Word, Vec<Word>),
    /// A value of this type. Takes an operand for each leaf.
    Value(Word),
    /// Takes two operands whose sum is the offset in bytes, then one for an address, then one for each given index.
    Pointer(Route),
    /// A pointer whose steps are all fixed. Takes no operand.
    Fixed(Route),
    /// The result of an instruction that no value can hold, such as a sampled image. Takes that one's operands.
    Nested(Box<Native>),
    /// A pointer to a new variable of this type, which the instruction sets.
    Out(Word),
}

/// The way from a variable to a place in it. With the offset in bytes it gives back every index, so the variable
/// keeps its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub root: Root,
    /// The storage class.
    pub class: Word,
    pub steps: Vec<Step>,
    /// The bytes that the fixed steps add up to.
    pub fixed_bytes: u32,
    /// The type of the place.
    pub ty: Word,
    /// Whether invocations may choose different resources by it.
    pub is_non_uniform: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Root {
    Global(Word),
    /// A variable of a function, by its object's number and the type of its pointer.
    Local(usize, Word),
    /// An address of this type.
    Address(Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// To the part with this index.
    Fixed(u32),
    /// To one of the parts that are this many bytes apart.
    Varying(u32),
    /// To one of the parts that have no addresses, such as resources or vertices, by an index of this type.
    Given(Word),
}

impl Native {
    pub fn new(op: Op, ty: Word, operands: Vec<Operand>) -> Self {
        Self { op, ty, operands, decorations: Vec::new() }
    }

    pub fn mark_non_uniform(&mut self) {
        let decoration = vec![Decoration::NonUniform as Word];
        if !self.decorations.contains(&decoration) {
            self.decorations.push(decoration);
        }
    }
}

impl Route {
    pub fn new(root: Root, class: Word, ty: Word) -> Self {
        Self { root, class, steps: Vec::new(), fixed_bytes: 0, ty, is_non_uniform: false }
    }

    /// The way to one leaf of the place.
    pub fn to_leaf(&self, leaf: &super::types::Leaf) -> Self {
        let steps = self.steps.iter().copied().chain(leaf.path.iter().copied().map(Step::Fixed)).collect();
        Self { steps, ty: leaf.ty, ..self.clone() }
    }
}
