//! What the planner is asked to do.

use std::fmt;

use vplan_core::vectorize;
use vplan_lowering::planner;

use crate::Target;

/// How to compile. The defaults leave every choice to the cost model.
///
/// A factor or tail that is asked for overrides cost, never legality: a loop that cannot take it stays scalar, and its
/// [`Remark`](crate::Remark) says why.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Options {
    pub(crate) target: Option<Target>,
    pub(crate) planner: planner::Options,
    pub(crate) scalar: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The CPU to compile for. Without one, a function of a [`Module`](crate::Module) goes by its own attributes,
    /// and any other is for the host.
    pub fn target(mut self, target: Target) -> Self {
        self.target = Some(target);
        self
    }

    /// The vectorization factor: the lanes in a vector, times vscale on a scalable target.
    pub fn vf(mut self, lanes: u32) -> Self {
        self.planner.vf = Some(lanes);
        self
    }

    /// The unroll factor: the vectors in one iteration.
    pub fn uf(mut self, parts: u32) -> Self {
        self.planner.uf = Some(parts);
        self
    }

    /// What runs the iterations that do not fill a vector.
    pub fn tail(mut self, tail: Tail) -> Self {
        self.planner.tail = Some(tail.inner());
        self
    }

    /// Whether to take the cheapest vector plan even where scalar code is cheaper. Off by default.
    pub fn force(mut self, force: bool) -> Self {
        self.planner.force = force;
        self
    }

    /// Whether to plan loops at all. On by default; off gives scalar code and no remarks.
    pub fn vectorize(mut self, vectorize: bool) -> Self {
        self.scalar = !vectorize;
        self
    }

    /// Whether a loop with an early exit may read past the end of its array, within a page that the scalar code
    /// reads. On by default. That cannot fault, but a memory checker reports it.
    pub fn read_past_exit(mut self, read_past_exit: bool) -> Self {
        self.planner.read_past_exit = read_past_exit;
        self
    }

    /// Whether [vectorizing](crate::Module::vectorize) or [compiling](crate::Module::compile) a module replaces calls
    /// of `exp`, `sin` and the like by code within 1 ULP, even where the source does not permit it. Off by default,
    /// since last bits may change and `errno` is not set.
    pub fn inline_math(mut self, inline_math: bool) -> Self {
        self.planner.inline_math = inline_math;
        self
    }

    /// Whether remarks carry [plans](crate::Remark::plans), [passes](crate::Remark::passes) and a
    /// [price](crate::Remark::price). Off by default, since those take longer than compiling does.
    pub fn explain(mut self, explain: bool) -> Self {
        self.planner.snapshots = explain;
        self
    }

    pub(crate) fn target_or_host(&self) -> Target {
        self.target.unwrap_or_else(Target::host)
    }
}

/// What runs the iterations that do not fill a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Tail {
    /// A narrower vector loop, or the scalar loop.
    Epilogue,
    /// The vector loop itself, under a mask.
    Mask,
    /// The vector loop itself, with an explicit vector length.
    Evl,
    /// The vector loop itself, stepping back so that its last vector ends with the last iteration.
    Overlap,
}

impl Tail {
    pub(crate) fn of(tail: vectorize::Tail) -> Self {
        match tail {
            vectorize::Tail::Epilogue => Self::Epilogue,
            vectorize::Tail::Mask => Self::Mask,
            vectorize::Tail::Evl => Self::Evl,
            vectorize::Tail::Overlap => Self::Overlap,
        }
    }

    fn inner(self) -> vectorize::Tail {
        match self {
            Self::Epilogue => vectorize::Tail::Epilogue,
            Self::Mask => vectorize::Tail::Mask,
            Self::Evl => vectorize::Tail::Evl,
            Self::Overlap => vectorize::Tail::Overlap,
        }
    }
}

impl fmt::Display for Tail {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.inner().name())
    }
}
