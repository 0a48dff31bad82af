//! What can go wrong while building.

use std::panic::Location;

use super::{Scalar, Type};

/// A mistake in the description of a function.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{operation}`: {mistake}")]
pub struct BuildError {
    pub(super) operation: &'static str,
    pub(super) mistake: Mistake,
    pub(super) location: &'static Location<'static>,
    pub(super) tag: Option<u64>,
}

impl BuildError {
    /// The name of the method that was misused, such as `add` or `if_else`.
    pub fn operation(&self) -> &str {
        self.operation
    }

    /// The line of Rust that called it.
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// The tag that was in force there.
    pub fn tag(&self) -> Option<u64> {
        self.tag
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Mistake {
    #[error("the operands are {0} and {1}, which differ; convert one with `cast`")]
    Mismatch(Type, Type),
    #[error("expected {expected}, found {found}")]
    Expected { expected: Type, found: Type },
    #[error("expected {expected}, found {found}")]
    WrongKind { expected: &'static str, found: Type },
    #[error("the constant {0} is not a value of {1}")]
    DoesNotFit(Scalar, Type),
    #[error("there is no conversion from {0} to {1}")]
    NoConversion(Type, Type),
    #[error("an operand belongs to another builder")]
    OtherBuilder,
    #[error("an operand was made in a branch or loop that has ended; carry it out in a variable")]
    EndedValue,
    #[error("the variable `{0}` was declared in a branch or loop that has ended")]
    EndedVariable(String),
    #[error("the slice is read-only; declare it with `slice_mut`")]
    ReadOnly,
    #[error("its body panicked, and so was never closed")]
    Unwound,
    #[error("there is no loop around it")]
    NoLoop,
    #[error("the function returns {0} on one path and nothing on another")]
    MissingResult(Type),
    #[error("the function returns {0} values on one path and {1} on another")]
    ResultCount(usize, usize),
    #[error("`{name}` takes {expected} arguments, not {found}")]
    ArgumentCount { name: String, expected: usize, found: usize },
}
