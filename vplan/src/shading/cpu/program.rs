//! A compute shader in terms that no language has a say in.

use std::sync::Arc;

use crate::ir::{BinaryOp, Callee, Effects, Emit, Flags, Op, Source, Type};
use crate::plan::{Editor, Plan, RecipeId};
use crate::shading::Space;

/// The code of one invocation, all of whose calls are [`Primitive`]s. It has no inputs, and no division in it traps.
#[derive(Clone, Debug)]
pub struct Program {
    /// The name of its entry point.
    pub name: String,
    /// Its code.
    pub plan: Plan,
    /// Names, by [`Origin`](crate::ir::Origin).
    pub sources: Vec<Source>,
    /// By [`Callee::handle`].
    pub primitives: Vec<Primitive>,
    /// What it keeps in memory.
    pub variables: Vec<Variable>,
    /// The invocations of a workgroup along each axis.
    pub size: [u32; 3],
}

/// A buffer, a texture, or a variable of a workgroup or an invocation.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// Where it lives.
    pub space: Space,
    /// Its size, or the least that a buffer may have. No access spans more.
    pub bytes: u32,
    /// Whether the shader may change it.
    pub is_written: bool,
}

/// What a call does. An access takes `(offset, is_enabled, ..)`. If it is not enabled or not in bounds, it changes
/// nothing and gives zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// Tells invocations apart.
    Id(Id),
    /// The bytes of a buffer.
    Length(usize),
    /// The texels of a texture along an axis.
    Extent(usize, usize),
    /// Reads a number.
    Load(Part),
    /// `(.., value)`.
    Store(Part),
    /// `(.., value, expected)`: gives the word as it was.
    Atomic(Part, Atomic),
    /// Waits for the invocations of the workgroup that get here.
    Barrier,
    /// `(x)`: folds those of the active invocations of the subgroup.
    Fold(BinaryOp, Collective),
    /// `(x, lane)`: the `x` of that lane of the subgroup.
    Shuffle,
}

/// One number of a vector in memory. All of the vector is in bounds, or none of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// The variable.
    pub variable: usize,
    /// The bytes from the offset to the number.
    pub at: u32,
    /// The bytes of the vector, at most 16.
    pub span: u32,
}

/// A built-in number, with its axis if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    /// The invocation's place in its workgroup.
    Local(usize),
    /// The same as one number.
    Index,
    /// Its place in the dispatch.
    Global(usize),
    /// The workgroup's place.
    Group(usize),
    /// The number of workgroups.
    Groups(usize),
}

/// What becomes of a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    /// It stays.
    Load,
    /// It becomes the value.
    Exchange,
    /// The same, if it is what is expected.
    CompareExchange,
    /// It is combined with the value.
    Combine(BinaryOp),
}

/// Which invocations a fold takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collective {
    /// All of a cluster of this many, which is a power of two.
    Reduce(u32),
    /// Those up to this one.
    Inclusive,
    /// Those before it.
    Exclusive,
}

impl Primitive {
    /// Adds a call of it, and a row to `table` if that has none for it.
    pub fn call(
        self,
        editor: &mut Editor,
        table: &mut Vec<Self>,
        ty: Type,
        operands: &[RecipeId],
        effects: Effects,
    ) -> RecipeId {
        let handle = table.iter().position(|&known| known == self).unwrap_or_else(|| {
            table.push(self);
            table.len() - 1
        }) as u32;
        let (name, extensions, results) = Default::default();
        let callee = Callee { name, address: None, effects, extensions, results, handle };
        editor.append(Op::Call(Arc::new(callee)), ty, operands, Flags::empty())
    }

    /// Whether it needs all invocations to have got to it.
    pub(super) fn cuts(self) -> bool {
        matches!(self, Self::Barrier | Self::Fold(..) | Self::Shuffle)
    }
}

impl Program {
    /// The invocations of a workgroup.
    pub fn invocations(&self) -> u32 {
        self.size.iter().product()
    }

    /// What `id` does, if it is a call.
    pub(super) fn primitive(&self, id: RecipeId) -> Option<Primitive> {
        match self.plan[id].op()? {
            Op::Call(callee) => Some(self.primitives[callee.handle as usize]),
            _ => None,
        }
    }
}
