//! The closed, typed SSA form.
//!
//! One IR serves three stages: scalar input, the vector code that a plan executes into, and that code at a
//! target's legal widths. Plans use the same [`Op`]s and [`Type`]s, so each operation has one meaning.

mod attributes;
pub mod cfg;
pub mod compound;
mod dominators;
mod emit;
pub mod eval;
mod fold;
mod function;
mod half;
mod hints;
mod linkage;
mod op;
mod predicate;
pub mod print;
mod types;
pub mod typing;
pub mod verify;

pub use attributes::*;
pub(crate) use compound::scaled_product;
pub use compound::{Compound, Half, HalfOp, MachineOp, RiscOp, ShadingOp};
pub use emit::{Cursor, Emit};
pub use fold::fold;
pub use function::*;
pub use hints::{LoopHints, Rules};
pub use linkage::{Binding, Linkage, Visibility};
pub use op::*;
pub use predicate::*;
pub use types::{Lanes, Scalar, Sign, Type, low_bits, sign_extend};
