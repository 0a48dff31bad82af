//! The one error type, and places in source files.

use std::fmt;
use std::sync::Arc;

use vplan_core::builder::BuildError;
use vplan_core::ir::{self, Trap};

/// Why something could not be built, read, compiled or called. A loop that stays scalar is no error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<Location>,
    tag: Option<u64>,
}

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A [`Builder`](crate::Builder) was misused.
    Build,
    /// The input is malformed, or past a limit.
    Input,
    /// No target has that name.
    UnknownTarget,
    /// The input is valid, but cannot be compiled or run as asked.
    Unsupported,
    /// A call does not fit the function's signature.
    Signature,
    /// A call stopped at an index that is out of its slice's range.
    OutOfBounds,
    /// A call stopped at a division by zero.
    DivisionByZero,
    /// A call stopped at a division of the least signed integer by -1.
    DivisionOverflow,
    /// The interpreter met undefined behaviour, in a function with raw pointers or from LLVM IR.
    Undefined,
    /// A call stopped at checked arithmetic whose result does not fit.
    Overflow,
    /// A call stopped at a [requirement](crate::Builder::require) that does not hold.
    Requirement,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), location: None, tag: None }))
    }

    pub(crate) fn unsupported(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn at(mut self, location: Option<Location>, tag: Option<u64>) -> Self {
        (self.0.location, self.0.tag) = (location, tag);
        self
    }

    pub(crate) fn in_source(self, source: &ir::Source) -> Self {
        self.at(source.location.as_ref().map(Location::of), source.tag)
    }

    pub(crate) fn of_build(error: BuildError) -> Self {
        let caller = error.location();
        Self::new(ErrorKind::Build, &error)
            .at(Some(Location::new(caller.file(), caller.line(), caller.column())), error.tag())
    }

    #[cold]
    pub(crate) fn of_trap(trap: Trap, source: &ir::Source, reported: Option<[u64; 2]>) -> Self {
        let name = source.name.as_deref().unwrap_or_default();
        // No length has its top bit set, so an index that has is one that went below zero.
        let numbers = |[index, length]: [u64; 2]| format!(": the index is {}, and the length {length}", index as i64);
        let numbers = reported.map(numbers).unwrap_or_default();
        let (kind, message) = match trap {
            Trap::OutOfBounds => (ErrorKind::OutOfBounds, &*format!("an index is out of bounds of `{name}`{numbers}")),
            Trap::DivisionByZero => (ErrorKind::DivisionByZero, "a divisor is zero"),
            Trap::DivisionOverflow => (ErrorKind::DivisionOverflow, "a division overflows"),
            Trap::Overflow => (ErrorKind::Overflow, "a result does not fit its type"),
            Trap::Requirement => (ErrorKind::Requirement, name),
        };
        Self::new(kind, message).in_source(source)
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the location.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place in the input, or the line of Rust that built the operation at fault.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The [tag](crate::Builder::tagged) of the operation at fault.
    pub fn tag(&self) -> Option<u64> {
        self.0.tag
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(out, "{location}: ")?;
        }
        out.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location(ir::Location);

impl Location {
    pub(crate) fn new(file: impl Into<Arc<str>>, line: u32, column: u32) -> Self {
        Self(ir::Location { file: file.into(), line, column })
    }

    pub(crate) fn of(location: &ir::Location) -> Self {
        Self(location.clone())
    }

    /// The file's path, as the input gives it.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// The line, from 1.
    pub fn line(&self) -> u32 {
        self.0.line
    }

    /// The column, from 1, if it is known.
    pub fn column(&self) -> Option<u32> {
        Some(self.0.column).filter(|&column| column > 0)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.file(), self.line())?;
        self.column().map_or(Ok(()), |column| write!(out, ":{column}"))
    }
}
