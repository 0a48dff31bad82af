//! Forms, legalization, selection and the planner of vplan.
//!
//! [`lower`] rewrites a function until each instruction matches a [`Form`], a row of its architecture's table, and
//! then folds loads, addresses, immediates and write masks into those instructions. Pricing and every emitter read
//! the one list that results.

mod arm;
mod form;
pub mod gpu;
mod legalize;
mod math;
pub mod planner;
pub mod price;
mod risc;
mod riscv;
mod select;
mod tuning;
pub mod x86;

pub use arm::steps::times_vscale;
pub use form::encoding::aarch64;
pub use form::{Address, Inactive, Lowered, Operand, Selected, WriteMask};
pub use form::{Encoding, Folds, Form, Site, Size, Spelling, WriteLines};
use vplan_core::ir::{Function, Op, Origin, Type};
use vplan_costmodel::{Architecture, Target};

/// An instruction that the target has no way to execute.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{target} cannot execute `{op:?}` on {ty}")]
pub struct Unsupported {
    /// The processor's name.
    pub target: &'static str,
    /// The operation.
    pub op: Op,
    /// The type of its result, or of the value that it stores.
    pub ty: Type,
    /// Where it came from.
    pub origin: Origin,
}

/// Legalizes `function` for `target` and selects a form for each instruction. Blocks keep their numbers and edges,
/// but one with a math function may go on in new blocks.
pub fn lower(function: &Function, target: &Target) -> Result<Lowered, Unsupported> {
    lower_for(function, target, false)
}

/// The same, but code that `is_only_priced` may lack what seldom runs.
fn lower_for(function: &Function, target: &Target, is_only_priced: bool) -> Result<Lowered, Unsupported> {
    let (instruction_set, expanded) = (instruction_set(target), math::expand(function, target, is_only_priced));
    let function = expanded.as_ref().unwrap_or(function);
    let prepared = instruction_set.prepare(function, target);
    let legal = legalize::legalize(prepared.as_ref().unwrap_or(function), target, instruction_set)?;
    let mut lowered = select::select(legal, target, instruction_set);
    instruction_set.fuse(&mut lowered, target);
    Ok(lowered)
}

/// Whether `op` on a vector `ty` (the stored type, for a store) can be lowered without branches.
pub fn supports(target: &Target, op: &Op, ty: Type, masked: bool) -> bool {
    // No lane has three, five, six or seven bytes.
    let fits_lanes = op.access().is_none() || ty.element.bytes(target.architecture().pointer_bits()).is_power_of_two();
    fits_lanes && instruction_set(target).supports(target, op, ty, masked)
}

fn instruction_set(target: &Target) -> &'static dyn legalize::InstructionSet {
    match target.architecture() {
        Architecture::X86 => &x86::X86,
        Architecture::Arm => &arm::Arm::A32,
        Architecture::AArch64 => &arm::Arm::A64,
        Architecture::RiscV => &riscv::RiscV,
    }
}
