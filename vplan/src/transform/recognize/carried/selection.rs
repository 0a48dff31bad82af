//! Selections: phis that keep the value of one iteration, the last that meets a condition or the one with the best key.
//!
//! This covers any-of, find-last, find-first by a falling index, and, with a [`Contest`], argmin and argmax.
//! Each lane selects by itself and notes when it last did, counting from one, so zero is a
//! sound sentinel whatever the values are. After the loop the winning lane is found, and values that are functions
//! of the iteration are worked out from its count without ever having been in a vector.

use super::contest::Contest;
use super::reduction::{accumulate, total};
use crate::analysis::linear::Arithmetic;
use crate::ir::*;
use crate::lanes::chain::Link;
use crate::lanes::condition::{Threshold, condition_bits};
use crate::lanes::phi_users::PhiUsers;
use crate::lanes::{Context, Recognizing};
use crate::plan::{Across, Carry, Editor, Kind, RecipeId, RecipeMap};

/// `phi = if taken { value } else { phi }`.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub phi: RecipeId,
    pub taken: RecipeId,
    pub value: RecipeId,
    /// The start and step of the value, if it is a function of the iteration.
    formula: Option<(RecipeId, RecipeId)>,
    /// Whether the formula is that of an address, from which the value is loaded after the loop.
    is_loaded: bool,
}

/// The loads that a phi keeps whenever they run, from an address that is a function of the iteration. If the loop
/// stores nothing, the one that counts can be done after it.
pub(super) fn late_loads(loop_plan: &mut Recognizing) -> Vec<RecipeId> {
    let plan = &loop_plan.plan;
    let kept_load = |phi: RecipeId| {
        let (Op::Select, &[taken, load, kept]) = plan.operation(loop_plan.ends(phi).1)? else { return None };
        let is_load = matches!(plan[load].op(), Some(Op::Load(_))) && plan[load].mask.is_none_or(|mask| mask == taken);
        (is_load && kept == phi && !plan.is_invariant(load)).then_some((phi, load))
    };
    let loads: Vec<_> = loop_plan.open_phis().into_iter().filter_map(kept_load).collect();
    if loads.is_empty() || loop_plan.known.sites.iter().any(|site| site.writes) {
        return Vec::new();
    }
    let (uses, mut evolution) = (plan.use_counts(), loop_plan.evolution());
    let mut body = loop_plan.body();
    // The phi has its select and its final value as users, and the select has the phi.
    let is_private =
        |body: &Editor, phi, load| uses[load] == 1 && uses[phi] == 2 && uses[body.plan[phi].operands[1]] == 1;
    let is_late = |&(phi, load): &(RecipeId, RecipeId)| {
        let address = body.plan[load].operands[0];
        is_private(&body, phi, load) && evolution.start_and_step(&mut body, address).is_some()
    };
    loads.into_iter().filter(is_late).map(|(_, load)| load).collect()
}

/// Resolves the phis that are selections, and returns them.
pub(super) fn select_lanes(
    loop_plan: &mut Recognizing,
    context: &Context,
    users: &PhiUsers,
    late_loads: &[RecipeId],
) -> Vec<RecipeId> {
    let mut updates: Vec<Update> = users.phis.iter().filter_map(|&phi| update(loop_plan, users, phi)).collect();
    if !updates.is_empty() {
        let mut evolution = loop_plan.evolution();
        for update in &mut updates {
            update.is_loaded = late_loads.contains(&update.value);
            let stepping = if update.is_loaded { loop_plan.plan[update.value].operands[0] } else { update.value };
            update.formula = evolution.start_and_step(&mut loop_plan.body(), stepping);
        }
    }
    let mut resolved = Vec::new();
    for &phi in &users.phis {
        if let Some(contest) = Contest::of(loop_plan, users, phi, &updates) {
            resolved.extend(contest.payloads.iter().map(|payload| payload.phi).chain([phi]));
            contest.resolve(loop_plan);
        }
    }
    updates.retain(|update| {
        let own = users.sources(update.phi);
        users.new_sources(&loop_plan.plan, update.taken) & own == 0
            && !users.escapes(own)
            && !resolved.contains(&update.phi)
    });
    resolved.extend(updates.iter().map(|update| update.phi));
    while let Some(&Update { taken, .. }) = updates.first() {
        let together: Vec<Update> = updates.extract_if(.., |update| update.taken == taken).collect();
        match together.iter().all(|update| loop_plan.plan.is_invariant(update.value)) {
            true => any_of(loop_plan, context, taken, &together),
            false => find_last(loop_plan, taken, &together),
        }
    }
    resolved
}

/// The next value of `phi` as one update, if it is made of selects between the phi and values free of it.
fn update(loop_plan: &mut Recognizing, users: &PhiUsers, phi: RecipeId) -> Option<Update> {
    let (plan, next) = (&loop_plan.plan, loop_plan.ends(phi).1);
    let is_select = |&id: &RecipeId| matches!(plan.operation(id), Some((Op::Select, _))) && users.depends(id, phi);
    let selects: Vec<RecipeId> =
        is_select(&next).then(|| plan[loop_plan.body].recipes.iter().copied().filter(is_select).collect())?;
    let mut body = loop_plan.body();
    let [no, yes] = [0, 1].map(|bits| body.constant(Type::BOOL, bits));
    let mut known: RecipeMap<(RecipeId, RecipeId)> = [(phi, (no, phi))].into_iter().collect();
    for id in selects {
        let arm = |value| if users.depends(value, phi) { known.get(value).copied() } else { Some((yes, value)) };
        let &[condition, then, otherwise] = &body.plan[id].operands[..] else { continue };
        let Some(((then_taken, then), (otherwise_taken, otherwise))) = arm(then).zip(arm(otherwise)) else { continue };
        let value = match (then_taken == no, otherwise_taken == no) {
            (true, _) => otherwise,
            (_, true) => then,
            _ => body.select(condition, then, otherwise),
        };
        let taken = if then_taken == no && otherwise_taken != yes {
            let skips = body.not(condition);
            body.both(skips, otherwise_taken)
        } else {
            body.select(condition, then_taken, otherwise_taken)
        };
        if (then_taken, otherwise_taken) == (no, yes) {
            body.plan[taken].flags = body.plan[condition].flags;
        }
        known.insert(id, (taken, value));
    }
    let &(taken, value) = known.get(next)?;
    (users.new_sources(body.plan, value) & users.sources(phi) == 0).then_some(Update {
        phi,
        taken,
        value,
        formula: None,
        is_loaded: false,
    })
}

/// A strict threshold folds its values and compares once, after the loop. The fold's identity passes no such test.
fn any_of(loop_plan: &mut Recognizing, context: &Context, taken: RecipeId, updates: &[Update]) {
    let mut body = loop_plan.body();
    let threshold = Threshold::of(&body, context.abilities, taken);
    // A value that is worked out may yet be narrowed, which an accumulator of its type would prevent.
    let is_loaded = |value: RecipeId| matches!(body.plan[value].op(), Some(Op::Load(_)));
    let threshold =
        threshold.filter(|&(threshold, value)| !threshold.predicate.accepts(Outcomes::EQUAL) && is_loaded(value));
    let (fold, value) = match threshold {
        Some((threshold, value)) => (threshold.fold, value),
        None if context.abilities.has_mask_registers() => (BinaryOp::Or, taken),
        // LLVM would pack a mask that goes round the loop into the narrowest lanes, in each iteration.
        None => (BinaryOp::Or, body.resize(Sign::Signed, taken, condition_bits(&body, taken).min(64))),
    };
    let seen = accumulate(&mut body, fold, &[Link { value, subtracts: false, mask: None }], Flags::empty());
    let any = loop_plan.after_loop(|middle| {
        let seen = middle.final_value(seen);
        let passed = match threshold {
            Some((threshold, _)) => middle.compare(threshold.predicate, seen, threshold.bound),
            None if value == taken => seen,
            None => middle.compare_constant(Predicate::SLT, seen, 0),
        };
        middle.recipe(Kind::Across(Across::AnyOf), Type::BOOL, &[passed])
    });
    for update in updates {
        let start = loop_plan.ends(update.phi).0;
        loop_plan.set_result(update.phi, |middle| middle.select(any, update.value, start));
    }
}

fn find_last(loop_plan: &mut Recognizing, taken: RecipeId, updates: &[Update]) {
    let bits = condition_bits(&loop_plan.body(), taken);
    let taken = loop_plan.body().recipe(Kind::Active, Type::BOOL, &[taken]);
    let times = note_times(loop_plan, taken, bits);
    let winner = loop_plan.after_loop(|middle| {
        let (times, time) = (middle.final_value(times), total(middle, BinaryOp::UMax, times));
        let is_winner = middle.compare(Predicate::EQ, times, time);
        Winner { lane: first_lane(middle, is_winner), time }
    });
    updates.iter().for_each(|update| winner.deliver(loop_plan, taken, update));
}

/// Adds a phi that holds, for each lane, the last iteration of this stage in which it was `taken`, from one.
pub(super) fn note_times(loop_plan: &mut Recognizing, taken: RecipeId, bits: u32) -> RecipeId {
    let (ty, index) = (Type::int(bits.max(16)), loop_plan.index);
    if ty.bits() < loop_plan.plan.index_type.bits() {
        loop_plan.limit_round(low_bits(ty.bits()) & !0xfff);
    }
    let (stage_start, mut body) = (loop_plan.ends(index).0, loop_plan.body());
    let [never, one] = [0, 1].map(|bits| body.constant(ty, bits));
    let stage_start = body.resize(Sign::Unsigned, stage_start, ty.bits());
    let first = body.binary(BinaryOp::Sub, one, stage_start);
    let now = body.recipe(Kind::Induction, ty, &[first, one, index]);
    keep_where(&mut body, taken, now, never)
}

/// Adds a phi that starts at `start` and takes `value` in the lanes that are `taken`.
fn keep_where(body: &mut Editor, taken: RecipeId, value: RecipeId, start: RecipeId) -> RecipeId {
    let phi = body.phi(Carry::Accumulator, start);
    body.plan[phi].operands[1] = body.select(taken, value, phi);
    phi
}

pub(super) fn first_lane(middle: &mut Editor, mask: RecipeId) -> RecipeId {
    middle.recipe(Kind::Across(Across::FirstActiveLane), middle.index_type(), &[mask])
}

pub(super) struct Winner {
    pub lane: RecipeId,
    /// When that lane was last taken, or zero.
    pub time: RecipeId,
}

impl Winner {
    pub(super) fn deliver(&self, loop_plan: &mut Recognizing, taken: RecipeId, update: &Update) {
        let (start, stage_start) = (loop_plan.ends(update.phi).0, loop_plan.ends(loop_plan.index).0);
        let Some((first, step)) = update.formula else {
            let kept = keep_where(&mut loop_plan.body(), taken, update.value, start);
            return loop_plan.set_result(update.phi, |middle| self.lane_of(middle, kept));
        };
        loop_plan.set_result(update.phi, |middle| {
            let time = middle.resize(Sign::Unsigned, self.time, middle.index_type().bits());
            let after = middle.binary(BinaryOp::Add, stage_start, time);
            let iteration = middle.binary_constant(BinaryOp::Add, after, u64::MAX);
            let (found, value) =
                (middle.compare_constant(Predicate::NE, time, 0), middle.step_to(first, step, iteration));
            if !update.is_loaded {
                return middle.select(found, value, start);
            }
            let mut load = middle.plan[update.value].clone().masked(Some(found));
            load.operands[0] = value;
            let loaded = middle.add(load);
            middle.select(found, loaded, start)
        });
    }

    pub(super) fn lane_of(&self, middle: &mut Editor, phi: RecipeId) -> RecipeId {
        let lanes = middle.final_value(phi);
        middle.recipe(Kind::Across(Across::ExtractLane), middle.type_of(phi), &[self.lane, lanes])
    }
}
