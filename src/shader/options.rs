//! What may be done to a shader.

use vplan_lowering::gpu::{self, FlrpChoice};

/// How to lower a shader. The defaults leave every choice to the GPU's cost model.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options(pub(super) gpu::Options);

/// How the form of each interpolation is chosen. An exact one gives both of its ends under all of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flrp {
    /// By cost, across all that could share an operation. Never dearer than [`Flrp::Mesa`].
    Plan,
    /// As Mesa's `nir_lower_flrp` does.
    Mesa,
    /// Always a form that gives both ends exactly.
    Strict,
    /// `a + t * (b - a)` wherever that is permitted.
    Fast,
}

/// How address multiplies are lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Amul {
    /// To 24-bit multiplies where that is safe and pays, as are the author's multiplies whose ranges are proven.
    Plan,
    /// Always to 32-bit multiplies.
    Imul,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How interpolations are lowered.
    pub fn flrp(mut self, flrp: Flrp) -> Self {
        self.0.flrp = match flrp {
            Flrp::Plan => FlrpChoice::Plan,
            Flrp::Mesa => FlrpChoice::Mesa,
            Flrp::Strict => FlrpChoice::Strict,
            Flrp::Fast => FlrpChoice::Fast,
        };
        self
    }

    /// How address multiplies are lowered.
    pub fn amul(mut self, amul: Amul) -> Self {
        self.0.narrows_multiplies = amul == Amul::Plan;
        self
    }

    /// Promises that no more than `bytes` are ever bound to a buffer whose size the shader does not state. Without
    /// that, an index into such a buffer gets a 24-bit multiply only if its range is proven.
    pub fn binding_limit(mut self, bytes: u64) -> Self {
        self.0.binding_limit = Some(bytes);
        self
    }

    /// Whether to treat all floats as `precise`. Off by default; a shader that asks for that gets it anyway.
    pub fn exact(mut self, exact: bool) -> Self {
        self.0.exact = exact;
        self
    }

    /// Whether to keep the plan after each pass, for [`EntryPoint::passes`](super::EntryPoint::passes).
    pub fn explain(mut self, explain: bool) -> Self {
        self.0.snapshots = explain;
        self
    }
}
