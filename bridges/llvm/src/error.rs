//! Why a file cannot be read, or an instruction cannot be lifted.

use std::ops::Range;

use thiserror::Error;

use crate::limits;
use crate::syntax::Span;

/// Malformed input, with the place where it goes wrong.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{line}:{column}: {cause}")]
pub struct ReadError {
    /// From 1.
    pub line: u32,
    /// In characters, from 1.
    pub column: u32,
    /// The bytes at fault.
    pub span: Range<usize>,
    /// What is wrong there.
    pub cause: Cause,
}

impl ReadError {
    pub(crate) fn new(text: &str, span: Span, cause: Cause) -> Self {
        let before = &text[..span.start as usize];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            line: before.matches('\n').count() as u32 + 1,
            column: before[line_start..].trim_start_matches('\u{feff}').chars().count() as u32 + 1,
            span: span.range(),
            cause,
        }
    }
}

/// What is wrong with a file.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Cause {
    #[error("this is LLVM bitcode, not text; convert it with `llvm-dis FILE.bc -o FILE.ll`")]
    Bitcode,
    #[error(
        "this looks like C or C++, not LLVM IR; convert it with \
         `clang -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -S -emit-llvm FILE.c -o FILE.ll`"
    )]
    SourceCode,
    #[error("this is not UTF-8 text, so it is not LLVM IR")]
    NotText,
    #[error("the file is larger than the limit of {} bytes", limits::FILE_BYTES)]
    TooLarge,
    #[error("nesting is deeper than the limit of {}", limits::NESTING)]
    TooDeep,
    #[error("expected {expected}, found `{found}`")]
    Expected { expected: &'static str, found: String },
    #[error("expected {0}, but the file ends; is it truncated?")]
    Truncated(&'static str),
    #[error("`{0}` is used but never defined")]
    Undefined(String),
    #[error("`{0}` is defined twice")]
    Redefined(String),
    #[error("`{name}` has type `{defined}`, but is used as `{used}`")]
    WrongType { name: String, defined: String, used: String },
    #[error("`{0}` is used where its definition may not have run")]
    NotDominated(String),
    #[error("{0}")]
    Invalid(&'static str),
}

/// Valid LLVM IR that has no counterpart in the closed IR.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{obstacle}: `{instruction}`")]
pub struct LiftError {
    /// The line of the instruction in the file, from 1.
    pub line: u32,
    /// The instruction as written, without its metadata.
    pub instruction: String,
    /// What stands in the way.
    pub obstacle: Obstacle,
}

/// What keeps an instruction from being lifted.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum Obstacle {
    #[error("the type `{0}` is not supported")]
    Type(String),
    #[error("the instruction `{0}` is not supported")]
    Instruction(String),
    #[error("the intrinsic `{0}` is not supported")]
    Intrinsic(String),
    #[error("`{name}` on the type `{ty}` is not supported")]
    Operation { name: String, ty: String },
    #[error("{0} is not supported")]
    Feature(&'static str),
    #[error("no function `{0}` is defined")]
    NoSuchFunction(String),
}
