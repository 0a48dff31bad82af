//! Where each virtual register is live and used, and what that asks of each loop.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use regalloc2::{Block, Function, OperandKind, PRegSet, VReg};

use super::{View, fixed};

pub(super) struct Liveness {
    /// A row per block: the registers that are live on entry, in order, its parameters aside.
    pub entering: Vec<Vec<VReg>>,
    /// A bit per operand: whether nothing reads its register afterwards.
    pub ends: FixedBitSet,
    /// A row per block: the most registers of each class that are live at once.
    pressures: Vec<[usize; 3]>,
    /// The instructions that read each register, in order, and where each register's part of that starts.
    uses: Vec<usize>,
    use_starts: Vec<usize>,
}

/// A loop, whose blocks are together.
pub(super) struct Loop {
    pub items: Range<usize>,
    /// The most registers of each class that are live at once.
    pub pressure: [usize; 3],
    /// Those that some instruction in it needs for itself.
    pub taken: PRegSet,
}

impl Liveness {
    /// Walks back from each use to the definition, so the time is that of what is found.
    pub fn of(view: &View) -> Self {
        let (mut reads, mut homes) =
            (Vec::with_capacity(view.operands.len()), vec![Block::invalid(); view.num_vregs()]);
        for block in view.blocks() {
            view.block_params(block).iter().for_each(|parameter| homes[parameter.vreg()] = block);
            for item in view.block_insns(block).iter() {
                for operand in view.inst_operands(item) {
                    match operand.kind() {
                        OperandKind::Use => reads.push((operand.vreg(), item.index(), block)),
                        OperandKind::Def => homes[operand.vreg().vreg()] = block,
                    }
                }
            }
            reads.extend(
                view.arguments(block).iter().map(|&argument| (argument, view.block_insns(block).last().index(), block)),
            );
        }
        reads.sort_by_key(|read| read.0.vreg());
        let (mut entering, mut pending, mut use_starts) =
            (vec![Vec::new(); view.num_blocks()], Vec::new(), vec![0; homes.len() + 1]);
        for &(id, _, block) in &reads {
            use_starts[id.vreg() + 1] += 1;
            pending.push(block);
            while let Some(block) = pending.pop() {
                if block != homes[id.vreg()] && entering[block.index()].last() != Some(&id) {
                    entering[block.index()].push(id);
                    pending.extend(view.block_preds(block));
                }
            }
        }
        (1..use_starts.len()).for_each(|id| use_starts[id] += use_starts[id - 1]);
        let (ends, uses) = (FixedBitSet::with_capacity(view.operands.len()), reads.iter().map(|read| read.1).collect());
        let mut liveness = Self { entering, ends, pressures: Vec::new(), uses, use_starts };
        let mut live = FixedBitSet::with_capacity(homes.len());
        liveness.pressures = view.blocks().map(|block| liveness.walk_back(view, block, &mut live)).collect();
        liveness
    }

    /// Finds the ends in `block`, and gives its pressure. `live` is empty before and after.
    fn walk_back(&mut self, view: &View, block: Block, live: &mut FixedBitSet) -> [usize; 3] {
        let (mut counts, mut most) = ([0; 3], [0; 3]);
        let mut set = |live: &mut FixedBitSet, id: VReg, is_live: bool| {
            let class = id.class() as usize;
            counts[class] = counts[class] + usize::from(is_live) - usize::from(live.contains(id.vreg()));
            most[class] = most[class].max(counts[class]);
            live.set(id.vreg(), is_live);
        };
        let leaving = view.block_succs(block).iter().flat_map(|successor| &self.entering[successor.index()]);
        leaving.chain(view.arguments(block)).for_each(|&id| set(live, id, true));
        for item in view.block_insns(block).iter().rev() {
            let operands = view.inst_operands(item);
            for (place, operand) in (view.operand_starts[item.index()]..).zip(operands) {
                self.ends.set(place, !live.contains(operand.vreg().vreg()));
            }
            for kind in [OperandKind::Def, OperandKind::Use] {
                let own = operands.iter().filter(|operand| operand.kind() == kind);
                own.for_each(|operand| set(live, operand.vreg(), kind == OperandKind::Use));
            }
        }
        self.entering[block.index()].iter().chain(view.block_params(block)).for_each(|id| live.remove(id.vreg()));
        most
    }

    pub fn enters(&self, id: VReg, block: Block) -> bool {
        self.entering[block.index()].binary_search_by_key(&id.vreg(), |id| id.vreg()).is_ok()
    }

    /// The instructions among `items` that read `id`.
    pub fn uses(&self, id: VReg, items: Range<usize>) -> &[usize] {
        let all = &self.uses[self.use_starts[id.vreg()]..self.use_starts[id.vreg() + 1]];
        &all[all.partition_point(|&item| item < items.start)..all.partition_point(|&item| item < items.end)]
    }

    /// The loop that `header` heads, if it heads one.
    pub fn loop_at(&self, view: &View, header: Block) -> Option<Loop> {
        let last = view.block_preds(header).iter().copied().filter(|&from| from >= header).max()?;
        let items = view.block_insns(header).first().index()..view.block_insns(last).last().index() + 1;
        let pressures = &self.pressures[header.index()..=last.index()];
        let pressure = [0, 1, 2].map(|class| pressures.iter().map(|own| own[class]).max().unwrap_or(0));
        let special = &view.special[view.special.partition_point(|item| item.index() < items.start)..];
        let taken =
            special.iter().take_while(|item| item.index() < items.end).fold(PRegSet::empty(), |taken, &item| {
                taken | view.inst_clobbers(item) | view.inst_operands(item).iter().filter_map(fixed).collect()
            });
        Some(Loop { items, pressure, taken })
    }
}
