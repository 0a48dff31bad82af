//! Why a loop stays scalar.

use crate::ir::Source;

/// A loop that is left as it is. That is a result, not an error.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}")]
pub struct Declined {
    /// The cause.
    pub reason: Reason,
    /// The value that blocks, if one does.
    pub blocker: Option<Source>,
}

impl From<Reason> for Declined {
    fn from(reason: Reason) -> Self {
        Self { reason, blocker: None }
    }
}

/// The cause of a [`Declined`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Reason {
    /// The source forbids it.
    #[error("a hint turns vectorization off")]
    Disabled,
    /// An attribute or metadata, described here, forbids vector code, or is unknown and so might.
    #[error("{0} may forbid vector code")]
    Barred(String),
    /// Vector code would go against a wish for small code.
    #[error("the function is optimized for size")]
    Size,
    /// It has vector operations, or is marked.
    #[error("the loop is already vectorized")]
    AlreadyVectorized,
    /// It holds something, described here, that the IR or the target cannot express.
    #[error("the loop holds {0}")]
    Unsupported(String),
    /// It is past a limit on the named thing.
    #[error("the loop has more than {1} {0}")]
    TooLarge(&'static str, usize),
    /// It has a cycle with two entries, or no way out.
    #[error("the loop's control flow {0}")]
    ControlFlow(&'static str),
    /// A call, named here, touches memory or is seen from outside.
    #[error("the call to `{0}` may touch memory or not return")]
    Call(String),
    /// An access is volatile.
    #[error("a volatile access must happen one element at a time")]
    Volatile,
    /// A phi is nothing that lanes can share.
    #[error("a value depends on its own previous iteration, and is no induction, reduction or scan")]
    CarriedValue,
    /// Lanes would round differently.
    #[error("a floating-point value is carried in an order that lanes cannot keep")]
    FloatOrder,
    /// Too few iterations lie between a write and another access.
    #[error("an access touches what another touched {0} iteration(s) before")]
    Dependence(u64),
    /// Accesses may collide, and no check can tell.
    #[error("a store may overlap another access, and their addresses cannot be bounded")]
    UnknownDependence,
    /// Accesses to one array may collide, so no promise about pointers would help.
    #[error("a store may reach what another iteration touches in the same array")]
    SameArray,
    /// The named test in front of the vector code would fail in every run that is long enough for it.
    #[error("its guard `{0}` could never pass")]
    NeverPasses(&'static str),
    /// The exit test needs an unsafe read.
    #[error("the exit test needs a load that could fault for the lanes past the exit")]
    ReadPastExit,
    /// No vector would ever be filled.
    #[error("the loop runs only {0} iteration(s)")]
    FewIterations(u64),
    /// Vector floats would differ from scalar ones.
    #[error("this target's vector unit flushes subnormal floats")]
    FlushesSubnormals,
    /// A factor or tail that was asked for is impossible, as described.
    #[error("{0}")]
    Impossible(String),
    /// Planning failed, with this message.
    #[error("vplan has an internal fault: {0}")]
    Internal(String),
    /// Scalar code is about as fast.
    #[error(
        "vector code gains too little: it would take {vector:.2} cycles an element, and scalar code takes {scalar:.2}"
    )]
    Unprofitable {
        /// The cost of the scalar loop.
        scalar: f32,
        /// The cost of the best vector plan.
        vector: f32,
    },
}

impl Reason {
    /// A short, stable name for the kind of cause.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Barred(_) => "attribute",
            Self::Size => "size",
            Self::Internal(_) => "internal",
            Self::AlreadyVectorized => "already-vectorized",
            Self::Unsupported(_) => "unsupported",
            Self::TooLarge(..) => "too-large",
            Self::ControlFlow(_) => "control-flow",
            Self::Call(_) => "call",
            Self::Volatile => "volatile",
            Self::CarriedValue => "carried-value",
            Self::FloatOrder => "float-order",
            Self::Dependence(_) => "dependence",
            Self::UnknownDependence | Self::SameArray => "unknown-dependence",
            Self::NeverPasses(_) => "guard",
            Self::ReadPastExit => "read-past-exit",
            Self::FewIterations(_) => "few-iterations",
            Self::FlushesSubnormals => "flushes-subnormals",
            Self::Impossible(_) => "impossible",
            Self::Unprofitable { .. } => "unprofitable",
        }
    }
}
