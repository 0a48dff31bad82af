//! Chooses the stages that take what the main loop leaves: one under a mask, or whole vectors and then narrow ones.

use crate::tuning::TUNING;
use smallvec::{SmallVec, smallvec};
use vplan_core::ir::Lanes;
use vplan_core::vectorize::{Stage, StagePlan, Tail};

use super::choose::Chooser;
use super::workload::StageCost;

impl Chooser<'_> {
    pub fn has_mask_registers(&self) -> bool {
        self.target.registers().mask > 0
    }

    /// A guess at the epilogues of `main`, from `single`, which is its cost when not unrolled.
    pub fn likely_epilogues(&self, main: Stage, single: StageCost) -> SmallVec<[StageCost; 2]> {
        if self.goes_alone(main) {
            SmallVec::new()
        } else if self.demands.tail.is_none() && self.has_mask_registers() {
            smallvec![StageCost { tail: Tail::Mask, iteration: single.iteration * TUNING.masked_share, ..single }]
        } else {
            unmasked(main, single, Tail::Epilogue).map(|(_, cost)| cost).collect()
        }
    }

    /// The epilogues of `main`, which costs `unrolled` as it is and `single` when not unrolled.
    pub fn epilogues(&self, main: Stage, unrolled: StageCost, single: StageCost) -> Vec<StagePlan> {
        if self.goes_alone(main) {
            return Vec::new();
        }
        let fold = |tail| self.demands.tail.is_none().then(|| self.epilogue(Stage { uf: 1, tail, ..main })).flatten();
        let masked = || {
            let plan = fold(Tail::Mask)?;
            if self.has_mask_registers() && !plan.may_suffer_from_masks() {
                return Some(plan);
            }
            let priced = self.price(plan).ok()?;
            let total = |rest: &[StageCost]| self.workload.cycles_per_element(&[&[unrolled], rest].concat());
            let rival: Vec<_> = unmasked(main, single, Tail::Epilogue).map(|(_, cost)| cost).collect();
            (total(&[priced.cost]) < total(&rival)).then_some(priced.plan)
        };
        // Mask registers make a masked vector nearly free. Vector masks do not, so there overlapping goes first.
        let folded = match self.has_mask_registers() {
            true => masked().or_else(|| fold(Tail::Overlap)),
            false => fold(Tail::Overlap).or_else(masked),
        };
        let (tail, mut whole) = match folded {
            Some(plan) if plan.stage.tail == Tail::Mask => return vec![plan],
            Some(plan) => (Tail::Overlap, Some(plan)),
            None => (Tail::Epilogue, None),
        };
        let plan = |(stage, _): (Stage, StageCost)| whole.take().or_else(|| self.epilogue(stage));
        unmasked(main, single, tail).filter_map(plan).collect()
    }

    fn goes_alone(&self, main: Stage) -> bool {
        main.tail != Tail::Epilogue
            || self.demands.saves_size
            || !main.vf.scalable && self.workload.is_multiple_of(main.vf.times(main.uf).min.into())
    }

    /// A stage that tests each lane by itself for its tail is never better than the scalar loop.
    fn epilogue(&self, stage: Stage) -> Option<StagePlan> {
        let plan = self.prepared.stage(stage, false, None).ok();
        let plan = plan.filter(|plan| !plan.replicates || stage.tail != Tail::Mask)?;
        if stage.vf.scalable { self.price(plan).ok().map(|priced| priced.plan) } else { Some(plan) }
    }
}

/// The stages with no mask that can follow `main`, each with a guess at its cost.
fn unmasked(main: Stage, single: StageCost, tail: Tail) -> impl Iterator<Item = (Stage, StageCost)> {
    let stage = |vf: Lanes, lanes, share: f32| {
        (Stage { vf, uf: 1, tail }, StageCost { lanes, tail, iteration: single.iteration * share, ..single })
    };
    let whole = (main.uf > 1 || tail == Tail::Overlap).then(|| stage(main.vf, single.lanes, 1.0));
    let narrow =
        (main.vf.min >= 16 && !main.vf.scalable).then(|| stage(main.vf.over(4), single.lanes / 4, TUNING.narrow_share));
    whole.into_iter().chain(narrow)
}
