//! Finds the forms that need the fewest instructions together.
//!
//! Flrps that could share a term make a group. Each group is solved by dynamic programming in program order, where
//! a state is the set of terms so far that something later could use. That is exact while the states fit in the
//! beam. The baseline's own path is always kept, and of equally short codes the one closest to it wins.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::plan::{Plan, RecipeId, RecipeMap, RegionId};
use vplan_core::shading::FlrpForm;

use super::Forms;
use super::terms::{Need, Term, Way};

/// The most states that are kept.
const BEAM: usize = 256;
/// The beam narrows so that one group tries about this many states in all.
const STATE_BUDGET: usize = 8192;

/// The most terms that a state remembers.
const TERM_LIMIT: usize = 48;

/// Forms that take no more instructions than `baseline`.
pub fn improve(plan: &Plan, needs: &[Need], baseline: &Forms) -> Forms {
    let mut groups = UnionFind::new(needs.len());
    let mut last_need = RecipeMap::new();
    for (place, need) in needs.iter().enumerate() {
        for (term, _) in need.ways.iter().flat_map(|way| &way.terms) {
            groups.union(place, last_need.insert(term.value, place).unwrap_or(place));
        }
    }
    let search = Search { needs, baseline, last_need, parents: parents(plan) };
    let groups = (0..needs.len()).sorted_by_key(|&place| groups.find(place)).chunk_by(|&place| groups.find(place));
    groups.into_iter().flat_map(|(_, group)| search.solve(&group.collect_vec())).collect()
}

fn parents(plan: &Plan) -> FxHashMap<RegionId, RegionId> {
    let held = |id: RecipeId| plan[id].kind.regions().iter().filter_map(move |&inner| Some((inner, plan[id].region?)));
    plan.walk(plan.root).into_iter().flat_map(held).collect()
}

struct Search<'a> {
    needs: &'a [Need],
    baseline: &'a Forms,
    /// For each term's value, the place of the last need that could use it.
    last_need: RecipeMap<usize>,
    parents: FxHashMap<RegionId, RegionId>,
}

/// The best known way to some set of terms. States order by merit.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    instructions: u32,
    /// How many forms are not the baseline's.
    changes: u32,
    /// Sorted.
    terms: SmallVec<[Term; 8]>,
    /// The place of the state before, and of the way taken from it.
    step: (usize, usize),
}

impl Search<'_> {
    fn solve(&self, group: &[usize]) -> Vec<(RecipeId, FlrpForm)> {
        let beam = (STATE_BUDGET / group.len()).clamp(4, BEAM);
        let (mut states, mut history) = (vec![State::default()], Vec::with_capacity(group.len()));
        for &place in group {
            states = self.advance(&states, place, beam);
            history.push(states.iter().map(|state| state.step).collect_vec());
        }
        let (mut at, mut forms) = (0, Vec::new());
        for (&place, steps) in group.iter().zip(history).rev() {
            let (need, way) = (&self.needs[place], steps[at].1);
            forms.extend(need.ways[way].form.map(|form| (need.recipe, form)));
            at = steps[at].0;
        }
        forms
    }

    /// The states after the need at `place`, best first.
    fn advance(&self, states: &[State], place: usize, beam: usize) -> Vec<State> {
        let ways = self.needs[place].ways.iter().enumerate();
        let steps = states.iter().enumerate().cartesian_product(ways);
        let mut next = steps.map(|((from, state), (by, way))| self.take(state, place, way, (from, by))).collect_vec();
        next.sort_unstable();
        let unchanged = next.iter().find(|state| state.changes == 0).cloned();
        let mut kept = next.into_iter().unique_by(|state| state.terms.clone()).take(beam).collect_vec();
        if kept.iter().all(|state| state.changes > 0) {
            kept.extend(unchanged);
        }
        kept
    }

    fn take(&self, state: &State, place: usize, way: &Way, step: (usize, usize)) -> State {
        let is_changed = way.form.is_some_and(|form| form != self.baseline[self.needs[place].recipe]);
        let mut next = State { changes: state.changes + u32::from(is_changed), step, ..state.clone() };
        for &(term, instructions) in &way.terms {
            let mut around = std::iter::successors(Some(term.region), |inner| self.parents.get(inner).copied());
            if !around.any(|region| next.terms.contains(&Term { region, ..term })) {
                next.instructions += instructions;
                next.terms.push(term);
            }
        }
        next.terms.retain(|term| self.last_need[term.value] > place);
        next.terms.sort_unstable();
        next.terms.drain(..next.terms.len().saturating_sub(TERM_LIMIT));
        next
    }
}
