//! Which of a loop's phis each recipe depends on within one iteration.

use crate::lanes::{Outcome, Reason, Recognizing};
use crate::plan::{Plan, RecipeId, RecipeMap};

/// A set of the open phis, a bit for each.
pub(crate) type PhiSet = u128;

pub(crate) struct PhiUsers {
    pub phis: Vec<RecipeId>,
    sources: RecipeMap<PhiSet>,
    /// The phis that something with an effect depends on.
    observed: PhiSet,
    /// For each phi, those that its next value depends on.
    feeding: Vec<PhiSet>,
}

impl PhiUsers {
    /// The `late_loads` count as free of every phi, since they can move out of the loop.
    pub fn of(loop_plan: &Recognizing, late_loads: &[RecipeId]) -> Outcome<Self> {
        let (plan, phis) = (&loop_plan.plan, loop_plan.open_phis());
        if phis.len() > PhiSet::BITS as usize {
            return Err(Reason::TooLarge("values that go round it", PhiSet::BITS as usize).into());
        }
        let own = phis.iter().enumerate().map(|(place, &phi)| (phi, 1 << place));
        let sources = own.chain(late_loads.iter().map(|&load| (load, 0))).collect();
        let mut users = Self { phis, sources, observed: 0, feeding: Vec::new() };
        let mut nested = 0;
        plan.visit(loop_plan.body, &mut |id| {
            if users.sources.contains_key(id) {
                return;
            }
            let mut sources = plan[id].inputs().fold(0, |all, input| all | users.sources(input));
            if plan[id].region != Some(loop_plan.body) {
                nested |= sources;
            } else if plan[id].kind == crate::plan::Kind::Merge {
                // An inner loop may carry anything that it reads to anything that it yields.
                sources |= nested;
            }
            if plan[id].kind.is_anchored() {
                users.observed |= sources;
            }
            users.sources.insert(id, sources);
        });
        users.observed |= nested;
        users.feeding = users.phis.iter().map(|&phi| users.sources(loop_plan.ends(phi).1)).collect();
        Ok(users)
    }

    /// The phis that `id` depends on; for a phi, itself.
    pub fn sources(&self, id: RecipeId) -> PhiSet {
        self.sources.get(id).copied().unwrap_or(0)
    }

    /// The same for a recipe that may have been added since the analysis.
    pub fn new_sources(&self, plan: &Plan, id: RecipeId) -> PhiSet {
        let (mut sources, mut seen, mut pending) = (0, RecipeMap::new(), vec![id]);
        while let Some(id) = pending.pop() {
            match self.sources.get(id) {
                Some(known) => sources |= known,
                None if plan.is_invariant(id) || seen.insert(id, ()).is_some() => {}
                None => pending.extend(plan[id].inputs()),
            }
        }
        sources
    }

    pub fn depends(&self, id: RecipeId, phi: RecipeId) -> bool {
        self.sources(id) & self.sources(phi) != 0
    }

    /// Whether anything but their own next values depends on the phis of `group`.
    pub fn escapes(&self, group: PhiSet) -> bool {
        let others = self.feeding.iter().enumerate().filter(|(place, _)| group >> place & 1 == 0);
        others.fold(self.observed, |all, (_, sources)| all | sources) & group != 0
    }
}
