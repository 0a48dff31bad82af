//! What a vector loop costs, form by form.

use std::fmt;

use vplan_lowering::planner::Vectorized;
use vplan_lowering::price::{self, Line};

use crate::Target;

/// What one iteration of a vector loop costs on the target's pipeline model. Its figures and the names of units and
/// classes are for people, and change as the models improve.
#[derive(Clone, Debug, PartialEq)]
pub struct Price {
    cycles: f32,
    bottleneck: String,
    pressure: Vec<(String, f32)>,
    forms: Vec<Form>,
}

impl Price {
    pub(crate) fn of(vectorized: &Vectorized, target: Target) -> Option<Self> {
        let parts = price::breakdown(&vectorized.code.function, &vectorized.main_loop, &target.0).ok()?;
        let forms = parts.forms.into_iter().map(Form).collect();
        Some(Self { cycles: parts.cycles, bottleneck: parts.bottleneck, pressure: parts.units, forms })
    }

    /// The cycles that an iteration takes in the steady state.
    pub fn cycles(&self) -> f32 {
        self.cycles
    }

    /// What limits it.
    pub fn bottleneck(&self) -> &str {
        &self.bottleneck
    }

    /// The issue stage and each set of execution units, with the cycles that an iteration keeps it busy.
    pub fn pressure(&self) -> impl Iterator<Item = (&str, f32)> {
        self.pressure.iter().map(|(units, cycles)| (units.as_str(), *cycles))
    }

    /// The forms of the loop, in order.
    pub fn forms(&self) -> &[Form] {
        &self.forms
    }
}

/// One thing that the target really executes. It prints as the operation that it stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Form(Line);

impl Form {
    /// The name of its instruction.
    pub fn mnemonic(&self) -> &str {
        self.0.mnemonic
    }

    /// The instruction classes that it is priced as.
    pub fn classes(&self) -> impl Iterator<Item = String> {
        self.0.classes.iter().map(ToString::to_string)
    }

    /// The units that can take it, as in `p0|p1`.
    pub fn units(&self) -> &str {
        &self.0.units
    }

    /// The cycles from its operands to its result.
    pub fn latency(&self) -> f32 {
        self.0.latency
    }

    /// On an in-order core, the cycle of the iteration in which it issues.
    pub fn issue_cycle(&self) -> Option<u32> {
        self.0.issue_cycle
    }
}

impl fmt::Display for Form {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.0.operation)
    }
}
