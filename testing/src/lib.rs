//! Random loops, and the comparison of vector code with the scalar loop. `docs/testing.md` says how to run them.

mod case;
mod choices;
mod coverage;
mod generate;
mod input;
mod jit;
mod reference;
mod subject;

pub use case::Case;
pub use choices::Choices;
pub use coverage::Coverage;
pub use generate::Program;
pub use input::Input;
pub use jit::Jit;
pub use reference::{Reference, host};
pub use subject::{Failure, Setup, Subject, lift};
