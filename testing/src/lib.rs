//! Random loops, and the comparison of vector code with the scalar loop. `docs/testing.md` says how to run them.

mod batch;
mod case;
mod choices;
mod coverage;
mod generate;
mod input;
mod jit;
mod machines;
mod reference;
mod subject;
mod tester;
#[cfg(test)]
mod tests;
mod usage;

pub use batch::Entry;
pub use case::{Case, OPTIONAL_PASSES};
pub use choices::Choices;
pub use coverage::Coverage;
pub use generate::Program;
pub use input::Input;
pub use jit::Jit;
pub use machines::{MACHINES, Machine};
pub use reference::{Reference, host};
pub use subject::{Failure, Setup, Subject, lift};
pub use tester::Tester;
