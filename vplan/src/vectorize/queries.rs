//! What the planner asks about a loop before it chooses its stages.

use super::{Prepared, StagePlan};
use crate::analysis::Guard;
use crate::ir::compound::math::Math;
use crate::ir::{Block, Compound, Op, Type};
use crate::lanes::Proven;
use crate::lanes::variation::Variation;
use crate::plan::Kind;

impl Prepared<'_> {
    /// Whether an exit depends on data.
    pub fn has_early_exit(&self) -> bool {
        self.template.has_early_exit()
    }

    /// Whether the loop holds another. Unrolling repeats that, where more lanes would fill its latency.
    pub fn has_inner_loop(&self) -> bool {
        !self.template.find(|kind| matches!(kind, Kind::Loop(_))).is_empty()
    }

    /// Whether the loop holds a math function. That is a long chain, which overlaps with the next only if their steps
    /// alternate, as they do in a vector of several registers.
    pub fn has_math(&self) -> bool {
        self.math().next().is_some()
    }

    /// About how many operations those functions take.
    pub fn math_length(&self) -> u32 {
        self.math().map(|(math, ty)| math.length(ty)).sum()
    }

    fn math(&self) -> impl Iterator<Item = (Math, Type)> {
        let plan = &self.template.plan;
        plan.walk(self.template.body).into_iter().filter_map(|id| match plan[id].op() {
            Some(&Op::Compound(Compound::Math(math))) => Some((math, plan[id].ty)),
            _ => None,
        })
    }

    /// The most values that differ from lane to lane and go round one inner loop.
    pub fn inner_chains(&self) -> u32 {
        let (plan, body) = (&self.template.plan, self.template.body);
        let variation = Variation::of(plan, body);
        let regions = plan.walk(body).into_iter().filter_map(|id| plan[id].kind.regions().first().copied());
        regions
            .map(|region| plan.phis(region).iter().filter(|&&phi| variation.varies(phi)).count() as u32)
            .max()
            .unwrap_or(0)
    }

    /// How often the inner loop at `header` goes round, if it is short enough to have been written out.
    pub fn written_trips(&self, header: Block) -> Option<u32> {
        self.written_out.iter().find(|written| written.0 == header).map(|written| written.1)
    }

    /// How many iterations may be in flight, if a dependence limits them.
    pub fn safe_distance(&self) -> Option<u64> {
        self.whole.known.order.safe_distance.map(|known| known.0)
    }

    /// The tests that may send every iteration to the scalar loop.
    pub fn guards(&self) -> Vec<Guard> {
        self.whole.plan.frame.guards.iter().map(|&(guard, _)| guard).collect()
    }

    /// The recipes in its loop.
    pub fn body_size(&self) -> usize {
        self.template.plan.walk(self.template.body).len()
    }

    /// How many operations the bounds, the checks and the ways out take.
    pub fn frame_size(&self) -> usize {
        let Proven { plan, setup, resume, .. } = &self.whole;
        let checks = plan.frame.guards.len();
        plan[*setup].recipes.len() + plan[*resume].recipes.len() + checks
    }

    /// The number of iterations that vector code can run, if it is a constant.
    pub fn constant_count(&self) -> Option<u64> {
        let plan = &self.whole.plan;
        plan.frame.counts.first().copied().and_then(|count| plan.constant(count)).filter(|&count| count < 1 << 28)
    }

    /// The widths of the narrowest lanes in memory, or anywhere if there are none, and of the widest lanes.
    pub fn lane_width_range(&self) -> (u32, u32) {
        let (plan, body) = (&self.template.plan, self.template.body);
        let variation = Variation::of(plan, body);
        let bits = |ty: Type| ty.element.bits(self.function.pointer_bits).next_power_of_two();
        let (mut accessed, mut narrowest, mut widest) = (None, 64, 8);
        plan.visit(body, &mut |id| {
            let recipe = &plan[id];
            let is_address = recipe.ty.is_pointer() && !matches!(recipe.op(), Some(Op::Load(_)));
            if variation.varies(id) && !is_address && recipe.ty.bits() > 1 {
                (narrowest, widest) = (bits(recipe.ty).min(narrowest), bits(recipe.ty).max(widest));
            }
            let is_access = recipe.op().is_some_and(|op| op.access().is_some()) && variation.varies(recipe.operands[0]);
            // Narrow lanes that are loaded one by one are no reason for more of them.
            let least = if is_access && self.template.is_scattered(id) { 32 } else { 8 };
            let own = is_access
                .then(|| bits(plan.accessed_type(id)).max(least))
                .or((recipe.kind == Kind::SetBit).then_some(8))
                // Eight lanes take a byte of a bitmap.
                .or((recipe.kind == Kind::Bit).then(|| self.abilities.lanes(8).min.into()));
            accessed = accessed.into_iter().chain(own).min();
        });
        let narrowest = accessed.unwrap_or(narrowest).max(8);
        (narrowest, widest.max(narrowest))
    }
}

impl StagePlan {
    /// Whether a mask register may not come cheap: it rearranges the lanes of a mask, or has a scan, which hashes and
    /// sums of sums need only under a mask.
    pub fn may_suffer_from_masks(&self) -> bool {
        self.loop_plan.plan.recipes.values().any(|recipe| match &recipe.kind {
            Kind::Op(Op::Reverse | Op::Interleave) => recipe.ty.is_boolean(),
            kind => matches!(kind, Kind::Scan(_) | Kind::Op(Op::Scan(_))),
        })
    }
}
