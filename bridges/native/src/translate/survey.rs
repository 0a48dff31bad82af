//! What translation needs to know ahead: the order of blocks, where values die, and the registers that loops leave
//! free. The last two are estimates from one pass in that order, and steer only the quality of the code.

use regalloc2::RegClass;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::{Block, Op, Terminator, Value};
use vplan_costmodel::Family;
use vplan_lowering::Lowered;

use super::kind_of;

/// Facts about a lowered function.
pub(crate) struct Survey {
    /// The reachable blocks in a reverse post-order that keeps each loop together.
    pub order: Vec<Block>,
    /// A row per block: its place in `order`.
    pub positions: Vec<usize>,
    /// A row per loop: the place of its last block.
    pub loop_ends: Vec<usize>,
    /// A row per block: the number of its first instruction. Terminators are numbered too.
    pub starts: Vec<usize>,
    /// A row per value: the number of the last instruction that needs it.
    pub deaths: Vec<usize>,
    /// A row per loop: the most general and vector registers that it keeps busy, or all if it calls.
    pub pressures: Vec<[usize; 2]>,
}

impl Survey {
    pub fn of(lowered: &Lowered) -> Self {
        let (order, loop_ends) = order_blocks(&lowered.cfg);
        let (mut positions, mut starts) = (vec![0; lowered.blocks.len()], vec![0; lowered.blocks.len()]);
        let mut count = 0;
        for (position, block) in order.iter().enumerate() {
            (positions[block.index()], starts[block.index()]) = (position, count);
            count += lowered.blocks[block.index()].len() + 1;
        }
        let mut survey = Self { order, positions, loop_ends, starts, deaths: Vec::new(), pressures: Vec::new() };
        let births = survey.find_lives(lowered);
        survey.pressures = survey.find_pressures(lowered, &births, count);
        survey
    }

    /// The numbers of a loop's instructions.
    fn span(&self, lowered: &Lowered, id: usize) -> std::ops::Range<usize> {
        let last = self.order[self.loop_ends[id]].index();
        self.starts[lowered.cfg.loops[id].header.index()]..self.starts[last] + lowered.blocks[last].len() + 1
    }

    /// Fills in the deaths, and returns the births. A value from outside a loop that reads it outlives that loop.
    fn find_lives(&mut self, lowered: &Lowered) -> Vec<Option<usize>> {
        let function = &lowered.function;
        let (mut births, mut deaths) = (vec![None; function.values.len()], vec![0; function.values.len()]);
        for &block in &self.order {
            let (start, selected) = (self.starts[block.index()], &lowered.blocks[block.index()]);
            function[block].parameters.iter().for_each(|parameter| births[parameter.index()] = Some(start));
            (start..).zip(selected).for_each(|(number, item)| births[item.value.index()] = Some(number));
            let around = lowered.cfg.innermost_loop(block).map_or(0..0, |id| self.span(lowered, id));
            let mut read = |value: Value, number| {
                let is_invariant = births[value.index()].is_some_and(|birth| birth < around.start);
                deaths[value.index()] = deaths[value.index()].max(if is_invariant { around.end } else { number });
            };
            (start..).zip(selected).for_each(|(number, item)| item.inputs().for_each(|value| read(value, number)));
            function[block].terminator.inputs().for_each(|value| read(value, start + selected.len()));
        }
        self.deaths = deaths;
        births
    }

    fn find_pressures(&self, lowered: &Lowered, births: &[Option<usize>], count: usize) -> Vec<[usize; 2]> {
        let mut changes = vec![[0isize; 2]; count + 1];
        for ((birth, &death), value) in births.iter().zip(&self.deaths).zip(&lowered.function.values) {
            if let Some(birth) = birth.filter(|&birth| birth < death)
                && let Some(bank) = bank(kind_of(value.ty).class())
            {
                changes[birth][bank] += 1;
                changes[death][bank] -= 1;
            }
        }
        for number in 1..count {
            changes[number] = [0, 1].map(|bank| changes[number][bank] + changes[number - 1][bank]);
        }
        let pressure = |blocks: &[Block]| {
            let mut most = [0; 2];
            for block in blocks {
                let selected = &lowered.blocks[block.index()];
                if selected
                    .iter()
                    .any(|item| matches!(item.form.op, Op::Call(_)) || item.form.families == [Family::Call])
                {
                    return [usize::MAX; 2];
                }
                for live in &changes[self.starts[block.index()]..][..=selected.len()] {
                    most = [0, 1].map(|bank| most[bank].max(live[bank] as usize));
                }
            }
            most
        };
        lowered.cfg.loops.iter().map(|each| pressure(&each.own_blocks)).collect()
    }
}

/// The place of a class in a row of [`Survey::pressures`].
pub(super) fn bank(class: RegClass) -> Option<usize> {
    [RegClass::Int, RegClass::Float].iter().position(|&counted| counted == class)
}

/// Whether running a block means that something went wrong.
pub(super) fn is_cold(terminator: &Terminator) -> bool {
    matches!(terminator, Terminator::Trap(..) | Terminator::Unreachable)
}

/// The blocks in order, and the place of each loop's last one.
fn order_blocks(cfg: &Cfg) -> (Vec<Block>, Vec<usize>) {
    // Each loop lists its own blocks and the headers of its children. The last list is the function's.
    let mut members = vec![Vec::new(); cfg.loops.len() + 1];
    for &block in cfg.order.iter().rev() {
        let owner = match cfg.innermost_loop(block) {
            Some(id) if cfg.loops[id].header == block => cfg.loops[id].parent,
            owner => owner,
        };
        members[owner.unwrap_or(cfg.loops.len())].push(block);
    }
    let (mut order, mut ends) = (Vec::with_capacity(cfg.order.len()), vec![0; cfg.loops.len() + 1]);
    let mut open = vec![cfg.loops.len()];
    while let Some(&id) = open.last() {
        if let Some(block) = members[id].pop() {
            order.push(block);
            open.extend(cfg.innermost_loop(block).filter(|&inner| inner != id));
        } else {
            ends[id] = order.len() - 1;
            open.pop();
        }
    }
    (order, ends)
}
