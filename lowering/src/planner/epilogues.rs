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
        } else if self.descends(main) {
            let narrower = |vf: Lanes| {
                let share = (f32::from(vf.min) / f32::from(main.vf.min)).max(TUNING.narrow_share);
                StageCost { lanes: vf.min.into(), iteration: single.iteration * share, ..single }
            };
            let mut costs: SmallVec<[StageCost; 2]> = self.descent(main).map(narrower).collect();
            costs.push(StageCost { tail: Tail::Mask, ..costs.last().copied().unwrap_or(single) });
            costs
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
        if self.descends(main) {
            return self.descending(main);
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

    /// Whether the stages after `main` halve their lanes down to one register. An iteration that holds a loop is worth
    /// the code that this takes. One with a math function goes there in one step.
    fn descends(&self, main: Stage) -> bool {
        (self.prepared.has_inner_loop() || self.prepared.has_math()) && !main.vf.scalable && self.demands.tail.is_none()
    }

    fn descent(&self, main: Stage) -> impl Iterator<Item = Lanes> {
        let register = self.target.fixed_widths().last().copied().unwrap_or(0) / self.prepared.lane_width_range().1;
        let halves = std::iter::successors(Some(u32::from(main.vf.min)), |lanes| Some(lanes / 2));
        let halves = halves.skip(usize::from(main.uf == 1)).take_while(move |&lanes| lanes >= register.max(2));
        let takes_each = self.prepared.has_inner_loop();
        halves.filter(move |&lanes| takes_each || lanes == register.max(2)).map(Lanes::fixed)
    }

    fn descending(&self, main: Stage) -> Vec<StagePlan> {
        let stage = |vf, tail| self.epilogue(Stage { vf, uf: 1, tail });
        let (mut plans, mut vf) = (Vec::new(), main.vf);
        for narrower in self.descent(main) {
            if self.workload.is_multiple_of(vf.min.into()) && main.uf == 1 {
                return plans;
            }
            plans.extend(stage(narrower, Tail::Epilogue));
            vf = narrower;
        }
        let masked = || {
            let priced = self.price(stage(vf, Tail::Mask)?).ok()?;
            // Half of its lanes are on, on average.
            (priced.cost.iteration < self.workload.scalar * f32::from(vf.min) / 2.0).then_some(priced.plan)
        };
        let last =
            self.has_mask_registers().then(masked).flatten().or_else(|| stage(vf, Tail::Overlap)).or_else(masked);
        // An overlapping stage does the work of the one before it too.
        plans.pop_if(|plan| last.as_ref().is_some_and(|last| last.stage.tail == Tail::Overlap) && plan.stage.vf == vf);
        plans.extend(last.or_else(|| (vf.min >= 8).then(|| stage(vf.over(2), Tail::Epilogue)).flatten()));
        plans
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
