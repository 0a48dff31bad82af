//! What an architecture tells the legalizer and the selector.

use vplan_core::ir::{Access, Function, Instruction, Op, Scalar, Type, Value};
use vplan_costmodel::Target;

use super::{Legalizer, Pick};
use crate::form::Forms;
use crate::{Address, Lowered, Site};

/// An architecture's forms and rewrites.
///
/// For each instruction the legalizer tries [`InstructionSet::combine`]; then splits it if it is too wide, and starts over on
/// each part; then looks for a form; then tries [`InstructionSet::rewrite`]; and last falls back on a generic expansion.
/// Whatever a rewrite emits goes the same way.
pub(crate) trait InstructionSet: Sync {
    /// The rows, built once.
    fn forms(&self) -> &'static Forms;

    /// The bits of the widest register for lanes of `element`, at vscale 1; zero if there is none. For `i1`,
    /// the most lanes in a mask register.
    fn register_bits(&self, target: &Target, element: Scalar, scalable: bool) -> u32;

    /// Whether the mask for a legal vector of integers or floats lives in a mask register, rather than in a vector.
    fn uses_mask_register(&self, target: &Target, governed: Type) -> bool;

    /// Whether an access of `ty` can take this address.
    fn addresses(&self, address: &Address, ty: Type) -> bool;

    /// Whether a form that takes memory can take in this load of a `ty`.
    fn folds_load(&self, _target: &Target, _access: Access, _ty: Type) -> bool {
        true
    }

    /// See [`crate::supports`].
    fn supports(&self, target: &Target, op: &Op, ty: Type, masked: bool) -> bool;

    /// Something better than the instruction, which may be of any width and may have a form.
    fn combine(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value>;

    /// Something in place of an instruction that fits the registers but has no form.
    fn rewrite(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value>;

    /// The function to legalize in place of the original, with the same blocks and parameters.
    fn prepare(&self, _function: &Function, _target: &Target) -> Option<Function> {
        None
    }

    /// Whether an instruction that is too wide for a register goes to its form as it is.
    fn keeps_whole(&self, _site: &Site) -> bool {
        false
    }

    /// Merges selected instructions that execute as one.
    fn fuse(&self, _lowered: &mut Lowered, _target: &Target) {}

    /// The vector of these lanes of `sources`. They and the result are integers of one fixed type that fits a register.
    fn shuffle(&self, graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Value {
        graph.shuffle_in_pairs(sources, picks)
    }
}
