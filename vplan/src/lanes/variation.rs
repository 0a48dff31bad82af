//! Which recipes differ from lane to lane, in a plan that is not yet widened.

use crate::ir::Op;
use crate::plan::{Carry, Kind, Plan, RecipeId, RecipeMap, RegionId};

/// The recipes that vary. All others, those made later included, are uniform: one scalar serves every lane.
#[derive(Default)]
pub(crate) struct Variation {
    varying: RecipeMap<()>,
}

impl Variation {
    /// Analyses the plan whose vector loop has the region `body`.
    pub fn of(plan: &Plan, body: RegionId) -> Self {
        let mut variation = Self { varying: RecipeMap::with_capacity(plan.recipes.capacity()) };
        variation.region(plan, body, body);
        variation
    }

    pub fn varies(&self, id: RecipeId) -> bool {
        self.varying.contains_key(id)
    }

    /// Adds the recipes of `region` to the analysis.
    pub fn region(&mut self, plan: &Plan, region: RegionId, body: RegionId) {
        for &id in &plan[region].recipes {
            if self.derive(plan, id, region == body) {
                self.varying.insert(id, ());
            }
            for &inner in plan[id].kind.regions() {
                // The phis of an inner loop count as uniform until something that feeds them turns out not to be.
                let is_wrong = |known: &Self, &phi: &RecipeId| !known.varies(phi) && known.derive(plan, phi, false);
                self.region(plan, inner, body);
                while plan[inner].recipes.iter().any(|phi| is_wrong(self, phi)) {
                    self.region(plan, inner, body);
                }
            }
        }
    }

    fn derive(&self, plan: &Plan, id: RecipeId, is_outermost: bool) -> bool {
        let operands = &plan[id].operands;
        let any_operand = || operands.iter().any(|&operand| self.varies(operand));
        match plan[id].kind {
            Kind::Phi(Carry::Value) => is_outermost || any_operand(),
            Kind::Phi(Carry::Recurrence | Carry::Running | Carry::Accumulator) => true,
            Kind::Phi(Carry::Index | Carry::Threaded) => false,
            Kind::Induction | Kind::Scan(_) | Kind::Splice | Kind::Packed | Kind::HeaderMask | Kind::Active => true,
            Kind::Op(Op::Call(ref callee)) if callee.effects.must_run() => true,
            Kind::Accumulate(_) => self.varies(operands[0]),
            Kind::Op(_) | Kind::Bit | Kind::Indexed(_) | Kind::Merge | Kind::Final | Kind::Expression(_) => {
                any_operand()
            }
            Kind::HornerScan(_) | Kind::Replicate(_) | Kind::BuildStructVector => true,
            Kind::SetBit | Kind::Horner(_) | Kind::LastLane | Kind::Across(_) | Kind::EndPointer(_) => false,
            Kind::Input(_) | Kind::Quantity(_) | Kind::State(_) => false,
            Kind::Block(_) | Kind::If(_) | Kind::Loop(_) | Kind::Break | Kind::Yield(_) => false,
        }
    }
}
