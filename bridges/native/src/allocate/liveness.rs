//! Where each virtual register is live.

use fixedbitset::FixedBitSet;
use regalloc2::{Block, Function, OperandKind};

use super::View;

pub(super) struct Liveness {
    /// A row per block: the registers that are live on entry, its parameters aside.
    pub entering: Vec<FixedBitSet>,
    /// A bit per operand: whether nothing reads its register afterwards.
    pub ends: FixedBitSet,
}

impl Liveness {
    pub fn of(view: &View) -> Self {
        let mut live = FixedBitSet::with_capacity(view.num_vregs());
        let mut liveness = Self {
            entering: vec![live.clone(); view.num_blocks()],
            ends: FixedBitSet::with_capacity(view.operands.len()),
        };
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for block in (0..view.num_blocks()).rev().map(Block::new) {
                liveness.walk_back(view, block, &mut live);
                if live != liveness.entering[block.index()] {
                    has_changed |= view.block_preds(block).iter().any(|&from| from >= block);
                    std::mem::swap(&mut live, &mut liveness.entering[block.index()]);
                }
            }
        }
        liveness
    }

    /// Leaves in `live` what enters `block`.
    fn walk_back(&mut self, view: &View, block: Block, live: &mut FixedBitSet) {
        live.clear();
        view.block_succs(block).iter().for_each(|successor| live.union_with(&self.entering[successor.index()]));
        let items = view.block_insns(block);
        live.extend(view.branch_blockparams(block, items.last(), 0).iter().map(|argument| argument.vreg()));
        for item in items.iter().rev() {
            let operands = view.inst_operands(item);
            for (place, operand) in (view.operand_starts[item.index()]..).zip(operands) {
                self.ends.set(place, !live.contains(operand.vreg().vreg()));
            }
            operands.iter().for_each(|operand| live.set(operand.vreg().vreg(), operand.kind() == OperandKind::Use));
        }
        view.block_params(block).iter().for_each(|parameter| live.remove(parameter.vreg()));
    }
}
