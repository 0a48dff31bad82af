//! What a shader body takes from its surroundings: inputs, memory objects and built-in operations.

use std::sync::Arc;

use crate::ir::{Callee, Effects, Op, Source, Type};
use crate::plan::{Plan, RecipeId};

/// The tables that a body's recipes refer to. Transforms leave them as they are.
#[derive(Clone, Debug)]
pub struct Interface {
    /// Names, by [`Origin`](crate::ir::Origin).
    pub sources: Vec<Source>,
    /// By [`Kind::Input`](crate::plan::Kind::Input).
    pub inputs: Vec<Input>,
    /// By [`Callee::handle`].
    pub intrinsics: Vec<Intrinsic>,
    /// By the number in [`Intrinsic::Memory`].
    pub objects: Vec<Object>,
}

/// How an input arrives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// In a register.
    Given,
    /// The shader interpolates it across a triangle.
    Interpolated,
    /// It is the same in every invocation.
    Uniform,
}

/// A buffer, or a variable that lives in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// Where it lives.
    pub space: Space,
    /// Its size, unless it ends in an array whose length is only known at run time.
    pub bytes: Option<u32>,
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// A uniform buffer.
    Uniform,
    /// A storage buffer.
    Storage,
    /// Shared by a workgroup.
    Shared,
    /// An invocation's own arrays that are too large for registers.
    Scratch,
}

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// A function of floats.
    Math(Transcendental),
    /// `(offset, constant, values..)` on an object. The bytes accessed are at the wrapping sum of the first two.
    Memory(MemoryOp, usize),
    /// Samples, reads, writes or measures a texture.
    Texture,
    /// A difference between neighbouring invocations, or another exchange between them.
    CrossLane,
    /// Packs, unpacks or takes apart floats.
    Repack,
    /// Arithmetic that stays as it is written, in about this many simple instructions.
    Arithmetic(u8),
    /// A value that the pipeline fixes, such as a buffer's length.
    Setting,
    /// Orders memory, or waits for the workgroup.
    Barrier,
    /// Drops the fragment.
    Discard,
    /// `(values..)`: the shader's results.
    Output,
}

/// What is done to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum MemoryOp {
    Load,
    Store,
    Atomic,
}

/// A function that GPUs approximate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names are WGSL's")]
pub enum Transcendental {
    InverseSqrt,
    Exp2,
    Log2,
    Pow,
    Sin,
    Cos,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

impl Transcendental {
    /// Its value at `x`, and at `y` if it takes two operands.
    pub fn evaluate(self, x: f64, y: f64) -> f64 {
        match self {
            Self::InverseSqrt => x.sqrt().recip(),
            Self::Exp2 => x.exp2(),
            Self::Log2 => x.log2(),
            Self::Pow => x.powf(y),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Atan2 => x.atan2(y),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Asinh => x.asinh(),
            Self::Acosh => x.acosh(),
            Self::Atanh => x.atanh(),
        }
    }
}

impl Default for Interface {
    fn default() -> Self {
        Self { sources: vec![Source::default()], inputs: Vec::new(), intrinsics: Vec::new(), objects: Vec::new() }
    }
}

impl Interface {
    /// Adds an intrinsic, and returns the operation that calls it.
    pub fn declare(&mut self, name: String, intrinsic: Intrinsic, effects: Effects, results: Vec<Type>) -> Op {
        let handle = self.intrinsics.len() as u32;
        self.intrinsics.push(intrinsic);
        Op::Call(Arc::new(Callee { name, address: None, effects, extensions: Vec::new(), results, handle }))
    }

    /// What `id` does, if it is a call.
    pub fn intrinsic(&self, plan: &Plan, id: RecipeId) -> Option<Intrinsic> {
        match plan[id].op()? {
            Op::Call(callee) => Some(self.intrinsics[callee.handle as usize]),
            _ => None,
        }
    }

    /// The object that `id` accesses, if it is a load, store or atomic.
    pub fn object(&self, plan: &Plan, id: RecipeId) -> Option<&Object> {
        match self.intrinsic(plan, id)? {
            Intrinsic::Memory(_, object) => Some(&self.objects[object]),
            _ => None,
        }
    }
}
