//! Calls of [`vplan::Builder`] as data.
//!
//! The builder takes closures, and its values borrow it. Neither crosses into C or Python, so those record a tree of
//! [`Step`]s that name each other by number, and [`build`] plays it back.

mod operation;
mod playback;

pub use operation::Operation;
pub use playback::{Mistake, build};
use vplan::{HostFunction, ParameterKind, Permission, Scalar, Type};

/// The number of a value, a variable or a slice. Numbers should be dense, since they index a table.
pub type Id = u32;

/// One call of the builder.
#[derive(Debug)]
pub struct Step {
    /// What later steps call its result, if it has one.
    pub id: Id,
    /// What errors and remarks call it.
    pub tag: Option<u64>,
    /// What it does.
    pub action: Action,
}

/// What a [`Step`] does: the method of the same name, of the builder or of the first operand.
#[derive(Debug)]
#[expect(missing_docs, reason = "the builder documents each")]
pub enum Action {
    Parameter(String, Type, ParameterKind),
    Constant(Scalar),
    Apply(Operation, Vec<Id>),
    Cast(Id, Type),
    Reinterpret(Id, Type),
    Call(HostFunction, Vec<Id>),

    Variable(String, Id),
    Read(Id),
    Assign {
        variable: Id,
        value: Id,
    },

    Length(Id),
    AsPointer(Id),
    Take {
        slice: Id,
        count: Id,
    },
    Skip {
        slice: Id,
        count: Id,
    },
    Get {
        slice: Id,
        index: Id,
    },
    GetUnaligned {
        slice: Id,
        index: Id,
        ty: Type,
    },
    Set {
        slice: Id,
        index: Id,
        value: Id,
    },
    Offset {
        address: Id,
        element: Type,
        count: Id,
    },
    Load {
        address: Id,
        element: Type,
        index: Id,
    },
    Store {
        address: Id,
        element: Type,
        index: Id,
        value: Id,
    },

    If {
        condition: Id,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// The step's result is the counter.
    For {
        start: Id,
        end: Id,
        body: Vec<Step>,
    },
    Repeat(Vec<Step>),
    Allow(Permission, Vec<Step>),
    Located {
        file: String,
        line: u32,
        body: Vec<Step>,
    },
    Break,
    Continue,
    ExpectIterations(u32),
    Require(Id, String),
    RequireInBounds {
        in_bounds: Id,
        index: Id,
        length: Id,
        name: String,
    },
    Return(Vec<Id>),
}
