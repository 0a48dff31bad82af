//! A rough price for code that runs once, which is not worth lowering only to be priced.

use crate::tuning::TUNING;
use vplan_core::ir::{Block, Function, Instruction, Op};
use vplan_costmodel::Target;

/// The cycles of one pass through `blocks` of a function that is not lowered, each as often as its number says.
pub(crate) fn estimate_blocks(function: &Function, target: &Target, blocks: &[(Block, f32)]) -> f32 {
    let cycles = |&(block, runs): &(Block, f32)| {
        runs * function[block]
            .instructions
            .iter()
            .map(|&value| estimate(function, &function[value], target))
            .sum::<f32>()
    };
    blocks.iter().map(cycles).sum()
}

fn estimate(function: &Function, instruction: &Instruction, target: &Target) -> f32 {
    let ty = instruction.operands.first().map_or(instruction.ty, |&operand| function[operand].ty);
    let ty = if instruction.ty.is_vector() { instruction.ty } else { ty };
    if !ty.is_vector() {
        return 1.0 / target.pipeline().core.width as f32;
    }
    let scalable = target.scalable_width().filter(|_| ty.lanes.scalable);
    let register = scalable.or(target.fixed_widths().last().copied()).unwrap_or(ty.bits());
    let parts = (ty.bits() * u32::from(ty.lanes.min)).div_ceil(register);
    // Each halving is a shuffle and an operation.
    let folds = if matches!(instruction.op, Op::Reduce(_) | Op::Scan(_)) { 2 * ty.lanes.min.ilog2() } else { 0 };
    (parts + folds) as f32 / TUNING.vector_rate
}
