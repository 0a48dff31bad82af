//! Spill slots, and the moves that the allocator adds.

use regalloc2::{Allocation, Edit, Inst, Output, PReg, PRegSet, ProgPoint, SpillSlot, VReg};
use smallvec::SmallVec;

use super::{SLOT_BYTES, View};
use crate::program::Kind;

/// From where, to where, and a value that is as wide as the move.
pub(super) type Move = (Allocation, Allocation, VReg);

pub(super) struct Mover<'a> {
    view: &'a View<'a>,
    /// All that may be used.
    registers: PRegSet,
    pub output: Output,
    /// The width of each edit.
    pub kinds: Vec<(ProgPoint, Kind)>,
    /// A row per virtual register, and two more for breaking cycles and for borrowing a register.
    slots: Vec<Option<Allocation>>,
}

impl<'a> Mover<'a> {
    pub fn new(view: &'a View<'a>, registers: PRegSet, output: Output) -> Self {
        Self { view, registers, output, kinds: Vec::new(), slots: vec![None; view.kinds.len() + 2] }
    }

    pub fn slot(&mut self, id: VReg) -> Allocation {
        self.slot_at(id.vreg(), self.view.kinds[id.vreg()])
    }

    fn slot_at(&mut self, row: usize, kind: Kind) -> Allocation {
        *self.slots[row].get_or_insert_with(|| {
            let size = kind.bytes().div_ceil(SLOT_BYTES) as usize;
            let start = self.output.num_spillslots.next_multiple_of(size);
            self.output.num_spillslots = start + size;
            Allocation::stack(SpillSlot::new(start))
        })
    }

    /// Adds a move before `item`, of which at most one end is a slot.
    pub fn add(&mut self, item: Inst, (from, to, id): Move) {
        self.add_as(item, from, to, self.view.kinds[id.vreg()]);
    }

    fn add_as(&mut self, item: Inst, from: Allocation, to: Allocation, kind: Kind) {
        self.output.edits.push((ProgPoint::before(item), Edit::Move { from, to }));
        self.kinds.push((ProgPoint::before(item), kind));
    }

    /// Does `moves` as if at once, and leaves the `busy` registers as they are.
    pub fn add_all(&mut self, item: Inst, mut moves: SmallVec<[Move; 8]>, busy: PRegSet) {
        let busy = busy | moves.iter().flat_map(|&(from, to, _)| [from, to]).filter_map(Allocation::as_reg).collect();
        moves.retain(|&mut (from, to, _)| from != to);
        let mut busy_now = busy;
        while let Some(&(first, ..)) = moves.first() {
            if let Some(place) = moves.iter().position(|&(_, to, _)| moves.iter().all(|&(from, ..)| from != to)) {
                self.add_any(item, moves.swap_remove(place), busy_now);
                continue;
            }
            let readers = moves.iter().filter(|each| each.0 == first).map(|each| each.2);
            let id = readers.max_by_key(|id| self.view.kinds[id.vreg()]).expect("the first reads it");
            let spare = self.spare(id, busy);
            busy_now = busy | spare.into_iter().collect();
            let spare = spare.map_or_else(|| self.slot_at(self.slots.len() - 1, self.view.widest), Allocation::reg);
            self.add_any(item, (first, spare, id), busy_now);
            moves.iter_mut().filter(|each| each.0 == first).for_each(|each| each.0 = spare);
        }
    }

    fn spare(&self, id: VReg, busy: PRegSet) -> Option<PReg> {
        (self.registers & busy.invert()).into_iter().find(|spare| spare.class() == id.class())
    }

    /// From one slot to another, a value goes through a register, which may have to be borrowed.
    fn add_any(&mut self, item: Inst, (from, to, id): Move, busy: PRegSet) {
        if from.is_reg() || to.is_reg() {
            return self.add(item, (from, to, id));
        }
        let (spare, widest) = (self.spare(id, busy), self.view.widest);
        let between = Allocation::reg(spare.or(self.spare(id, PRegSet::empty())).expect("each class has a register"));
        let saved = spare.is_none().then(|| self.slot_at(self.slots.len() - 2, widest));
        saved.into_iter().for_each(|saved| self.add_as(item, between, saved, widest));
        self.add(item, (from, between, id));
        self.add(item, (between, to, id));
        saved.into_iter().for_each(|saved| self.add_as(item, saved, between, widest));
    }
}
