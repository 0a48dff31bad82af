//! Decides which loops of each nest take the lanes.
//!
//! Every loop is priced as the one that takes them, and wins if it gains more than the best plans of the loops within
//! it. A nest is planned in a guarded copy if it has one.

use std::cmp::Reverse;

use itertools::Itertools;
use vplan_core::clean::{merge_blocks, remove_dead_code};
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::{Block, Function, LoopHints, Source};
use vplan_core::nest::{Conditions, GuardedCopy, MOST_DEPTH};
use vplan_core::scalar;
use vplan_core::schedule::Schedule;
use vplan_core::vectorize::{Declined, Reason, VectorCode, splice};

use super::search::{Found, search};
use super::{LoopReport, Planner, contain_faults};
use crate::tuning::TUNING;

/// The loops of one function, in whatever form a front end has them. Each is known by its place in [`Loops::cfg`].
pub trait Loops {
    /// Whether any copy that has vectors or lacks checks is kept, and not only one whose guards the vectors need. That
    /// saves planning the winners again, and costs nothing where a nest that no guard leads to is never emitted.
    const KEEPS_COPIES: bool;

    /// Their shape.
    fn cfg(&self) -> &Cfg;

    /// Their order in the source.
    fn position(&self, id: usize) -> impl Ord;

    /// How the user knows a loop.
    fn source(&self, id: usize) -> Source;

    /// Calls `work` with a planner for a function that holds the loop `id`, and with the loop's place there.
    fn with_planner<T>(&self, id: usize, work: impl FnOnce(&Planner, usize) -> T) -> Result<T, Declined>;

    /// The loop whose header is `header` in the function that holds the loop `around`.
    fn loop_at(&self, around: usize, header: Block) -> Option<usize>;
}

impl Loops for Planner<'_> {
    const KEEPS_COPIES: bool = true;

    fn cfg(&self) -> &Cfg {
        &self.scope.cfg
    }

    fn position(&self, id: usize) -> impl Ord {
        Reverse(id)
    }

    fn source(&self, id: usize) -> Source {
        self.scope.function[self.scope.function[self.cfg().loops[id].header].origin].clone()
    }

    fn with_planner<T>(&self, id: usize, work: impl FnOnce(&Planner, usize) -> T) -> Result<T, Declined> {
        Ok(work(self, id))
    }

    fn loop_at(&self, _: usize, header: Block) -> Option<usize> {
        self.cfg().innermost_loop(header)
    }
}

/// What becomes of one loop and those within it.
pub struct Decision {
    /// The loop.
    pub id: usize,
    /// What runs in front of it.
    pub insertion: Option<Insertion>,
    /// One for each loop that takes the lanes, and for each innermost one that stays scalar.
    pub reports: Vec<LoopReport>,
}

/// Code that stands in front of a loop.
pub struct Insertion {
    /// Its inputs are values of the function that [`Loops::with_planner`] gives for that loop.
    pub code: VectorCode,
    /// Whether a guard may leave all iterations to the scalar loop.
    pub has_guards: bool,
    /// Whether it is a copy of the whole nest, so that the source's nest runs in full or not at all.
    pub is_copy: bool,
}

/// Plans every nest. The decisions are in the order of the source, and no loop of one is within that of another.
pub fn plan_loops(loops: &impl Loops) -> Vec<Decision> {
    let shapes = &loops.cfg().loops;
    let mut depths = Vec::with_capacity(shapes.len());
    for shape in shapes {
        depths.push(1 + shape.children.iter().map(|&inner| depths[inner]).max().unwrap_or(0));
    }
    let is_nest =
        |&id: &usize| depths[id] <= MOST_DEPTH && shapes[id].parent.is_none_or(|outer| depths[outer] > MOST_DEPTH);
    in_order(loops, (0..shapes.len()).filter(is_nest)).flat_map(|id| nest(loops, id).decisions).collect()
}

/// Plans each loop over a shader's invocations, and no other.
pub(super) fn plan_invocations(planner: &Planner) -> Vec<Decision> {
    let (function, shapes) = (planner.scope.function, &planner.cfg().loops);
    let ids = (0..shapes.len()).filter(|&id| function[shapes[id].header].hints.invocations.is_some());
    ids.sorted_by_key(|&id| shapes[id].header).flat_map(|id| in_place(planner, id).decisions).collect()
}

/// Puts the code of each decision in front of its loop, and if it `unrolls`, an unrolled copy where there is none.
pub(super) fn apply(function: &mut Function, cfg: &Cfg, decisions: Vec<Decision>, unrolls: bool) -> Vec<LoopReport> {
    let (mut reports, mut has_unrolled) = (Vec::new(), false);
    for Decision { id, insertion, reports: own } in decisions {
        match insertion {
            Some(insertion) => splice(function, cfg, cfg.loops[id].header, &insertion.code),
            None => has_unrolled |= unrolls && scalar::unroll(function, cfg, id),
        }
        reports.extend(own);
    }
    if has_unrolled {
        merge_blocks(function);
        remove_dead_code(function);
    }
    reports
}

fn in_order(loops: &impl Loops, ids: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    ids.sorted_by_key(|&id| loops.position(id))
}

/// The best that can be done for one loop and those within it.
struct Choice {
    decisions: Vec<Decision>,
    /// The cycles of one of its iterations as scalar code, as far as they are known.
    weight: f32,
    /// How many times as fast as that it should run.
    gain: f32,
    /// What it needs of the guards in front of a copy, if it needs the copy's facts at all.
    relies_on: Option<Conditions>,
}

impl Choice {
    fn of_loop(id: usize, report: LoopReport, relies_on: Option<Conditions>) -> Self {
        let plan = report.outcome.as_ref().ok();
        let insertion =
            plan.map(|plan| Insertion { code: plan.code.clone(), has_guards: !plan.guards.is_empty(), is_copy: false });
        let (weight, gain) = (
            report.candidates.first().map_or(1.0, |scalar| scalar.cycles_per_element),
            plan.map_or(1.0, |plan| plan.gain),
        );
        let relies_on = relies_on.filter(|_| insertion.is_some());
        Self { decisions: vec![Decision { id, insertion, reports: vec![report] }], weight, gain, relies_on }
    }

    /// The choices for the loops within one, as a choice for that.
    fn of_inner(inner: impl Iterator<Item = Self>) -> Self {
        let (mut all, mut time) = (Self { decisions: Vec::new(), weight: 0.0, gain: 1.0, relies_on: None }, 0.0);
        for choice in inner {
            (all.weight, time) = (all.weight + choice.weight, time + choice.weight / choice.gain);
            all.decisions.extend(choice.decisions);
            choice.relies_on.iter().for_each(|conditions| all.relies_on.get_or_insert_default().extend(conditions));
        }
        Self { gain: all.weight / time, weight: all.weight * LoopHints::default().likely_trips(), ..all }
    }

    fn has_vectors(&self) -> bool {
        self.decisions.iter().flat_map(|decision| &decision.reports).any(|report| report.outcome.is_ok())
    }

    fn reports(&mut self) -> impl Iterator<Item = &mut LoopReport> {
        self.decisions.iter_mut().flat_map(|decision| &mut decision.reports)
    }

    /// The better of this, which gives the lanes to one loop, and the choice for those within it.
    fn or_inner(mut self, mut inner: Self) -> Self {
        if self.has_vectors() && (!inner.has_vectors() || self.gain > TUNING.outer_margin * inner.gain) {
            let mut rivals: Vec<_> =
                inner.reports().flat_map(|report| [vec![report.as_rival()], report.rivals.clone()].concat()).collect();
            rivals.dedup_by(|one, other| one.source == other.source);
            self.reports().for_each(|report| report.rivals.clone_from(&rivals));
            return Self { weight: inner.weight, ..self };
        }
        let rival = self.reports().map(|report| report.as_rival()).next();
        inner.reports().for_each(|report| report.rivals.extend(rival.clone()));
        inner
    }
}

/// Plans the loop `id` where it stands, with no facts of a nest.
fn in_place(loops: &impl Loops, id: usize) -> Choice {
    let report = loops.with_planner(id, |planner, own| planner.plan(own, loops.cfg().loops[id].parent.is_some(), None));
    Choice::of_loop(id, report.unwrap_or_else(|declined| LoopReport::declined(loops.source(id), declined)), None)
}

fn nest<L: Loops>(loops: &L, id: usize) -> Choice {
    let children = &loops.cfg().loops[id].children;
    if children.is_empty() {
        return flat(loops, id);
    }
    let copied = with_copy(loops, id, |planner, copy| {
        if let Some(choice) = scheduled(loops, id, planner, copy) {
            return Some((choice, true));
        }
        let schedule = Schedule::new(copy);
        let inside = Planner::new(&schedule.function, planner.target, planner.options);
        let plan = if copy.is_regular { in_copy } else { lanes_in_copy };
        let choice = plan(&schedule, &inside, schedule.cfg.loops.len() - 1);
        Some((from_copy(loops, id, (copy, &schedule), choice), copy.is_regular))
    });
    match copied {
        Some((choice, true)) => choice,
        own => {
            let inner = Choice::of_inner(in_order(loops, children.iter().copied()).map(|inner| nest(loops, inner)));
            own.map_or_else(|| in_place(loops, id), |(choice, _)| choice).or_inner(inner)
        }
    }
}

/// A loop by itself is copied only where promotion or distribution may free some of its stores from a dependence.
fn flat<L: Loops>(loops: &L, id: usize) -> Choice {
    let own = in_place(loops, id);
    let reason = own.decisions[0].reports[0].outcome.as_ref().err().map(|declined| &declined.reason);
    let is_held_back = matches!(reason, Some(Reason::CarriedValue | Reason::FloatOrder | Reason::Dependence(_)));
    let stores = |planner: &Planner, own: usize| {
        let (function, blocks) = (planner.scope.function, &planner.cfg().loops[own].own_blocks);
        blocks
            .iter()
            .flat_map(|&block| &function[block].instructions)
            .any(|&value| function[value].op.effects().must_run())
    };
    let may_gain = is_held_back && loops.with_planner(id, stores).unwrap_or(false);
    let distributed = may_gain.then(|| with_copy(loops, id, |planner, copy| scheduled(loops, id, planner, copy)));
    distributed.flatten().filter(Choice::has_vectors).unwrap_or(own)
}

fn with_copy<T>(loops: &impl Loops, id: usize, work: impl FnOnce(&Planner, &GuardedCopy) -> Option<T>) -> Option<T> {
    let planned = loops.with_planner(id, |planner, own| {
        let copy = || planner.refusal(own).is_none().then(|| GuardedCopy::new(&planner.scope, own)).flatten();
        contain_faults(planner.options, || Ok(copy().and_then(|copy| work(planner, &copy))))
    });
    planned.flatten().ok().flatten()
}

/// Plans the best schedule of `copy`, if that is more than a choice of lanes.
fn scheduled(loops: &impl Loops, id: usize, planner: &Planner, copy: &GuardedCopy) -> Option<Choice> {
    let found = search(copy, planner.target, planner.options)?;
    let (schedule, inside) = (&found.schedule, Planner::new(&found.schedule.function, planner.target, planner.options));
    let roots = (0..schedule.cfg.loops.len()).filter(|&id| schedule.cfg.loops[id].parent.is_none());
    let choice = Choice::of_inner(in_order(&inside, roots).map(|root| as_scheduled(&found, &inside, root)));
    Some(from_copy(loops, id, (copy, schedule), choice))
}

fn as_scheduled(found: &Found, planner: &Planner, id: usize) -> Choice {
    let (schedule, children) = (&found.schedule, &planner.cfg().loops[id].children);
    let own = (children.is_empty() || schedule.role(id).takes_lanes).then(|| lanes_in_copy(schedule, planner, id));
    let Some(mut own) = own.filter(|own| children.is_empty() || own.has_vectors()) else {
        return Choice::of_inner(
            in_order(planner, children.iter().copied()).map(|inner| as_scheduled(found, planner, inner)),
        );
    };
    let origin = |id: usize| schedule.function[schedule.cfg.loops[id].header].origin;
    let others = schedule.within(id).chain(schedule.around(id)).map(origin).filter(|&other| other != origin(id));
    let report = &mut own.decisions[0].reports[0];
    report.rivals = others.unique().filter_map(|other| found.rivals.get(&other).cloned()).collect();
    report.schedules.clone_from(&found.reports);
    own.decisions[0].reports.retain(|_| !schedule.runs_seldom(id));
    own
}

fn lanes_in_copy(schedule: &Schedule, planner: &Planner, id: usize) -> Choice {
    let relations = schedule.relations(id);
    let report = planner.plan(id, planner.cfg().loops[id].parent.is_some(), Some(&relations));
    Choice::of_loop(id, report, relations.into_conditions())
}

fn in_copy(schedule: &Schedule, planner: &Planner, id: usize) -> Choice {
    let (own, children) = (lanes_in_copy(schedule, planner, id), &planner.cfg().loops[id].children);
    if children.is_empty() {
        return own;
    }
    own.or_inner(Choice::of_inner(
        in_order(planner, children.iter().copied()).map(|inner| in_copy(schedule, planner, inner)),
    ))
}

/// Turns a choice within a schedule of the loop `id` into one for the source.
fn from_copy<L: Loops>(
    loops: &L,
    id: usize,
    (copy, schedule): (&GuardedCopy, &Schedule),
    mut choice: Choice,
) -> Choice {
    let (cfg, differs) = (&schedule.cfg, copy.lacks_checks || schedule.conditions.is_some());
    let is_needed = match L::KEEPS_COPIES {
        true => differs || choice.has_vectors(),
        false => choice.relies_on.is_some() || differs && choice.has_vectors() || !schedule.steps.is_empty(),
    };
    if !is_needed {
        for decision in &mut choice.decisions {
            let source = copy.source_of(cfg.loops[decision.id].header).and_then(|header| loops.loop_at(id, header));
            decision.id = source.unwrap_or(id);
            if decision.insertion.is_some() {
                let rivals = std::mem::take(&mut decision.reports[0].rivals);
                *decision = in_place(loops, decision.id).decisions.remove(0);
                decision.reports[0].rivals = rivals;
            }
        }
        return choice;
    }
    schedule.conditions.iter().for_each(|own| choice.relies_on.get_or_insert_default().extend(own));
    let (conditions, mut function) = (copy.conditions(choice.relies_on.take()), schedule.function.clone());
    let mut reports = apply(&mut function, cfg, std::mem::take(&mut choice.decisions), L::KEEPS_COPIES);
    let guards = conditions.guards();
    reports.iter_mut().flat_map(|report| &mut report.outcome).for_each(|plan| plan.nest_guards.clone_from(&guards));
    let insertion =
        Insertion { code: copy.guarded(function, &conditions), has_guards: !guards.is_empty(), is_copy: true };
    Choice { decisions: vec![Decision { id, insertion: Some(insertion), reports }], ..choice }
}
