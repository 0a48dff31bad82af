//! What to change so that a loop is vectorized, in the terms of whoever wrote it.

use vplan_core::vectorize::Reason;

/// How a loop came to the planner.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caller {
    /// From a builder, and not from a compiler's IR.
    pub is_builder: bool,
    /// With a factor or a tail that the planner may not choose.
    pub overrules: bool,
}

impl Caller {
    pub fn remedy(self, reason: &Reason) -> Option<&'static str> {
        let say = |builder, compiled| if self.is_builder { builder } else { compiled };
        Some(match reason {
            Reason::Disabled => "remove the pragma or hint",
            Reason::Size => "optimize for speed, or ask for vector code with a pragma",
            Reason::Internal(_) => "please report it, with this input",
            Reason::TooLarge(..) => "split the loop",
            Reason::Call(_) => say(
                "move the call out of the loop, or declare `Effects::None` if that is true",
                "inline the call, move it out of the loop, or declare that it has no effects",
            ),
            Reason::Volatile => "drop `volatile` if the memory is ordinary",
            Reason::FloatOrder => {
                say("build it within `allow(Permission::Reassociate, ..)`", "permit reassociation, as -ffast-math does")
            }
            Reason::UnknownDependence => say(
                "use slices, which never overlap, in place of raw pointers",
                "mark the pointers `restrict` if they never overlap",
            ),
            Reason::ReadPastExit => say(
                "check the indices in a loop of their own, or make sure of them with `min` or a mask",
                "give the array a known size, or read it at consecutive addresses",
            ),
            Reason::FlushesSubnormals => {
                say("build it within `allow(Permission::Approximate, ..)`", "permit flushing, as -ffast-math does")
            }
            Reason::Impossible(_) if self.overrules => "let the planner choose the factors and the tail",
            Reason::Unprofitable { .. } => {
                say("`Options::force` overrides the cost model", "force vectorization to override the cost model")
            }
            Reason::AlreadyVectorized
            | Reason::Barred(_)
            | Reason::Unsupported(_)
            | Reason::ControlFlow(_)
            | Reason::CarriedValue
            | Reason::Dependence(_)
            | Reason::SameArray
            | Reason::NeverPasses(_)
            | Reason::Impossible(_)
            | Reason::FewIterations(_) => return None,
        })
    }
}
