//! What the back end refuses, and why.

use std::fmt::{Display, Write};

use vplan_core::ir::{Function, Location, Op, Origin, Type};
use vplan_costmodel::Features;

use crate::frame::MAX_FRAME_BYTES;

/// Why there is no machine code.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The back end makes no code for this processor.
    #[error("there is no native back end for {target}: {cause}")]
    Target {
        /// Its name.
        target: &'static str,
        /// What it would take.
        cause: &'static str,
    },
    /// This process cannot run code for the target.
    #[error("code for {target} cannot run here: {}", host_lacks(*.missing))]
    Host {
        /// Its name.
        target: &'static str,
        /// What it has and the host lacks; nothing if the host has another instruction set or operating system.
        missing: Features,
    },
    /// One instruction cannot be compiled.
    #[error("cannot compile {instruction} in `{function}`: {reason}")]
    Instruction {
        /// The name of its function.
        function: String,
        /// Its operation and type, and its name, place and tag where it has them.
        instruction: String,
        /// Where it came from.
        origin: Origin,
        /// What is wrong.
        reason: Reason,
    },
    /// A function as a whole cannot be compiled.
    #[error("cannot compile `{function}`: {reason}")]
    Function {
        /// Its name.
        function: String,
        /// What is wrong.
        reason: Reason,
    },
    /// The object file cannot be written.
    #[error("cannot write the object: {0}")]
    Object(String),
    /// The system gave no executable memory.
    #[error("cannot map executable memory: {0}")]
    Memory(#[from] std::io::Error),
}

/// What keeps a function or an instruction from being compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// Lowering found no form.
    #[error("the target has no instruction for it")]
    NoForm,
    /// The form names an instruction that the target has not, or not for these operands.
    #[error("the target has no `{0}` for these operands")]
    NoOpcode(String),
    /// A call or the function itself takes or returns this type.
    #[error("{0} cannot be passed or returned; only scalars can")]
    Convention(Type),
    /// More results than there are registers for.
    #[error("at most three integers and two floats can be returned")]
    TooManyResults,
    /// Loaded code refers to a symbol that only a linker could find.
    #[error("`{0}` has no address in this process")]
    Unresolved(String),
    /// The stack frame is past the limit.
    #[error("its stack frame is larger than {MAX_FRAME_BYTES} bytes")]
    FrameTooLarge,
    /// Pointers have this many bits.
    #[error("its pointers have {0} bits, not 64")]
    PointerWidth(u8),
    /// It is vector code that was never spliced into its function.
    #[error("it hands over to a scalar loop that it does not hold")]
    NotSpliced,
    /// Two functions of an object have one name.
    #[error("it is defined twice")]
    DefinedTwice,
    /// A symbol cannot have this name.
    #[error("{0:?} is empty, holds a zero byte or is not UTF-8, so it cannot name a symbol")]
    SymbolName(String),
    /// An object of this format cannot say what the source asks of a symbol.
    #[error("an object for {1} cannot keep its {0}")]
    Linkage(&'static str, &'static str),
    /// Loaded code cannot reach its constants.
    #[error("its constants lie further from its code than an instruction reaches")]
    OutOfReach,
    /// A defect of the back end.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Reason {
    pub(crate) fn internal(error: impl Display) -> Self {
        Self::Internal(error.to_string())
    }
}

fn host_lacks(missing: Features) -> String {
    if missing.is_empty() {
        "the host has another instruction set or operating system".into()
    } else {
        format!("the host lacks {missing}")
    }
}

impl Error {
    pub(crate) fn in_function(function: &Function, reason: Reason) -> Self {
        Self::Function { function: function.name.clone(), reason }
    }

    pub(crate) fn at(function: &Function, op: &Op, ty: Type, origin: Origin, reason: Reason) -> Self {
        let source = &function[origin];
        let name = source.name.as_ref().map(|name| format!("%{name} = ")).unwrap_or_default();
        let mut instruction = format!("`{name}{op}` of type {ty}");
        if let Some(Location { file, line, column }) = &source.location {
            _ = write!(instruction, " at {file}:{line}:{column}");
        }
        if let Some(tag) = source.tag {
            _ = write!(instruction, " with tag {tag}");
        }
        Self::Instruction { function: function.name.clone(), instruction, origin, reason }
    }
}
