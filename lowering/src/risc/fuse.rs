//! Merges selected instructions that execute as one, such as a multiplication and the sum that takes it.
//!
//! Only the selected list changes, and with it the price; the IR stays as it is, for LLVM to match. A fused row is
//! found like any other, and its control has a bit for each operand whose instruction it takes in.

use smallvec::SmallVec;
use vplan_core::ir::{BinaryOp, CastOp, Function, Op, Value};
use vplan_costmodel::Target;

use super::groups;
use crate::form::Forms;
use crate::{Lowered, Operand, Selected, Site};

/// Applies the `fused` rows, and drops what nothing reads any longer.
pub fn fuse(lowered: &mut Lowered, target: &Target, fused: &'static Forms) {
    let Lowered { function, cfg, blocks, .. } = lowered;
    let mut fuser = Fuser { function, target, uses: vec![0; function.values.len()], seen: Vec::new() };
    fuser.seen.resize(function.values.len(), None);
    for &block in &cfg.order {
        let read = blocks[block.index()].iter().flat_map(Selected::inputs);
        read.chain(function[block].terminator.inputs()).for_each(|value| fuser.uses[value.index()] += 1);
    }
    for &block in &cfg.order {
        for place in 0..blocks[block.index()].len() {
            if let Some(merged) = fuser.merge(blocks, block.index(), &blocks[block.index()][place], fused) {
                fuser.replace(&mut blocks[block.index()][place], merged);
            }
            fuser.seen[blocks[block.index()][place].value.index()] = Some((block.index(), place));
        }
    }
    for &block in cfg.order.iter().rev() {
        fuser.drop_unread(&mut blocks[block.index()]);
    }
}

/// Makes free the steps by whole scalable vectors from one unrolled part to the next. SVE's accesses take those as an
/// offset, and only the sum that goes round the loop is left.
pub fn fold_scalable_steps(lowered: &mut Lowered) {
    let Lowered { function, cfg, blocks, .. } = lowered;
    let is_scalable = |mut step: Value| {
        while let (Op::Binary(BinaryOp::Mul | BinaryOp::Shl), &[base, _]) =
            (&function[step].op, &function[step].operands[..])
        {
            step = base;
        }
        function[step].op == Op::VScale
    };
    for shape in &cfg.loops {
        let carried: Vec<Value> = shape.latches.iter().flat_map(|&latch| function[latch].terminator.inputs()).collect();
        for block in &shape.own_blocks {
            for selected in blocks[block.index()].iter_mut().filter(|selected| !carried.contains(&selected.value)) {
                let step = &function[selected.operation];
                if matches!(step.op, Op::PtrAdd | Op::Binary(BinaryOp::Add)) && is_scalable(step.operands[1]) {
                    selected.classes.clear();
                }
            }
        }
    }
}

struct Fuser<'a> {
    function: &'a Function,
    target: &'a Target,
    uses: Vec<u32>,
    /// A row per value: the block and the place of its selected instruction, once that has been passed.
    seen: Vec<Option<(usize, usize)>>,
}

impl Fuser<'_> {
    fn merge(
        &self,
        blocks: &[Vec<Selected>],
        block: usize,
        outer: &Selected,
        fused: &'static Forms,
    ) -> Option<Selected> {
        let site = Site { function: self.function, instruction: &self.function[outer.operation], target: self.target };
        if let Some(group) = groups::reselect(&site, outer) {
            return Some(group);
        }
        let form = fused.find(&site)?;
        let places = form.control?(&site)?;
        let (mut operands, mut taken) = (SmallVec::<[Operand; 4]>::new(), SmallVec::<[Operand; 4]>::new());
        for (place, operand) in outer.operands.iter().enumerate() {
            match *operand {
                Operand::Value(value) if places >> place & 1 == 1 => {
                    let (home, position) = self.seen[value.index()]?;
                    let inner = &blocks[home][position];
                    let is_private = home == block && self.uses[value.index()] == 1;
                    if inner.write_mask.is_some() || !(is_private || self.is_repeated(value)) {
                        return None;
                    }
                    taken.extend_from_slice(&inner.operands);
                }
                _ => operands.push(*operand),
            }
        }
        // What remains is the accumulator, which pricing looks for in the first place.
        operands.append(&mut taken);
        let classes = form.families.iter().map(|&family| self.target.class(family, site.widest())).collect();
        Some(Selected { form, operands, classes, ..outer.clone() })
    }

    /// Whether LLVM folds `value` into each of its users, however many there are.
    fn is_repeated(&self, value: Value) -> bool {
        matches!(self.function[value].op, Op::Cast(CastOp::Extend(_)) | Op::Slice(_))
    }

    fn replace(&mut self, selected: &mut Selected, merged: Selected) {
        merged.inputs().for_each(|input| self.uses[input.index()] += 1);
        selected.inputs().for_each(|input| self.uses[input.index()] -= 1);
        *selected = merged;
    }

    fn drop_unread(&mut self, block: &mut Vec<Selected>) {
        block.reverse();
        block.retain(|selected| {
            let stays = self.uses[selected.value.index()] > 0 || self.function[selected.value].op.effects().must_run();
            selected.inputs().filter(|_| !stays).for_each(|input| self.uses[input.index()] -= 1);
            stays
        });
        block.reverse();
    }
}
