//! A loop vectorizer with a JIT for x86-64 and AArch64. It links no LLVM.
//!
//! Describe a naive loop with a [`Builder`], and call it as SIMD machine code from safe Rust:
//!
//! ```
//! use vplan::{Function, Options, Type};
//!
//! let dot = Function::build("dot", |b| {
//!     let x = b.slice("x", Type::I8);
//!     let y = b.slice("y", Type::I8).take(x.len());
//!     let sum = b.variable("sum", 0);
//!     b.for_range(0, x.len(), |i| {
//!         sum.set(sum.get() + x.get(i).cast(Type::I32) * y.get(i).cast(Type::I32));
//!     });
//!     b.return_value(sum.get());
//! })?;
//! let kernel = dot.jit(&Options::new())?;
//! assert_eq!(kernel.call::<i32>((&[3i8; 1000], &[-2i8; 1000]))?, -6000);
//! # Ok::<(), vplan::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | describe a function | [`Function::build`], [`Builder`], [`Value`] |
//! | compile and call it | [`Function::jit`], [`Kernel`] |
//! | vectorize LLVM IR, or compile it to an object file | [`Module`] |
//! | choose a CPU, or overrule the planner | [`Options`], [`Target`] |
//! | learn what became of each loop, and why | [`Remark`] |
//! | lower a shader for a GPU | the module `shader`, with the feature of that name |

mod argument;
mod error;
mod function;
mod invocation;
mod kernel;
mod llvm;
mod module;
mod options;
mod plan;
mod price;
mod remark;
mod remedy;
mod saved;
mod schedule;
#[cfg(feature = "shader")]
pub mod shader;
mod target;

pub use argument::{Argument, Arguments, Element, Returned};
pub use error::{Error, ErrorKind, Location};
pub use function::Function;
pub use kernel::Kernel;
pub use module::{Compiled, Module};
pub use options::{Options, Tail};
pub use plan::{Plan, Recipe};
pub use price::{Form, Price};
pub use remark::{Candidate, Declined, Guard, Remark, Rival, Source, Stage};
pub use schedule::Schedule;
pub use target::Target;
pub use vplan_core::builder::{
    Builder, Effects, HostFunction, HostSignature, Operand, Parameter, ParameterKind, Permission, Pointer, Primitive,
    Scalar, Slice, Type, Value, Variable,
};
pub use vplan_costmodel::System;

/// Runs the examples in the manual as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/halves.md")]
    struct Halves;
    #[doc = include_str!("../docs/math.md")]
    struct Math;
    #[doc = include_str!("../docs/embedding.md")]
    struct Embedding;
    #[cfg(feature = "shader")]
    #[doc = include_str!("../docs/shaders.md")]
    struct Shaders;
    #[cfg(feature = "shader")]
    #[doc = include_str!("../docs/compute.md")]
    struct Compute;
}
