//! Selections by key: argmin, argmax, and float extremes that must keep the scalar loop's zero or NaN.
//!
//! Each lane runs the source's own contest. Afterwards the best key wins, and the time at which each lane was last
//! taken breaks ties the way the scalar loop would.

use super::reduction::{accumulate, total};
use super::selection::{Update, Winner, first_lane, note_times};
use crate::analysis::Guard;
use crate::ir::{BinaryOp, Domain, Emit, Flags, Outcomes, Predicate, Type};
use crate::lanes::Recognizing;
use crate::lanes::chain::Link;
use crate::lanes::challenge::Challenge;
use crate::lanes::phi_users::PhiUsers;
use crate::plan::{Across, Carry, Editor, Kind, RecipeId};

/// A phi that keeps the best value so far, and the phis that change whenever it does.
pub(super) struct Contest {
    key: RecipeId,
    challenge: Challenge,
    pub payloads: Vec<Update>,
    /// The first value of the key, if it only holds while that is no NaN.
    must_be_number: Option<RecipeId>,
}

impl Contest {
    pub fn of(loop_plan: &mut Recognizing, users: &PhiUsers, key: RecipeId, updates: &[Update]) -> Option<Self> {
        let (next, mut body) = (loop_plan.ends(key).1, loop_plan.body());
        let (own, needs_number) = match updates.iter().find(|update| update.phi == key) {
            Some(update) => {
                (Challenge::of(&mut body, update.taken, false, key).filter(|own| own.value == update.value)?, false)
            }
            None => Challenge::of_extreme(&mut body, next, key)?,
        };
        let is_payload = |update: &&Update| {
            update.phi != key && users.new_sources(body.plan, update.taken) & users.sources(key) != 0
        };
        let payloads: Vec<Update> = updates.iter().filter(is_payload).copied().collect();
        let challenges: Vec<Challenge> = payloads
            .iter()
            .map(|payload| Challenge::of(&mut body, payload.taken, false, key))
            .collect::<Option<_>>()?;
        let challenge = challenges.first().copied().unwrap_or(own);
        // Equal integers are the same, so only the payloads say whether the first or the last of them wins.
        let is_int = body.type_of(key).is_int();
        let agrees = challenge == own
            || is_int && challenge.op() == own.op() && Challenge { predicate: own.predicate, ..challenge } == own;
        let group = payloads.iter().fold(users.sources(key), |group, payload| group | users.sources(payload.phi));
        let mut inputs = payloads.iter().map(|payload| payload.value).chain([challenge.value]).chain(challenge.mask);
        let is_closed = inputs.all(|input| users.new_sources(body.plan, input) & group == 0) && !users.escapes(group);
        let is_contest = agrees && is_closed && challenges.iter().all(|&other| other == challenge);
        let is_needed = body.type_of(key).is_float() || is_int && !payloads.is_empty();
        let must_be_number = if needs_number { Some(loop_plan.initial(key)?) } else { None };
        (is_contest && is_needed).then_some(Self { key, challenge, payloads, must_be_number })
    }

    pub fn resolve(&self, loop_plan: &mut Recognizing) {
        let (Challenge { value, predicate, mask, nan_wins }, (start, next)) =
            (self.challenge, loop_plan.ends(self.key));
        if let Some(initial) = self.must_be_number {
            let is_number = loop_plan.setup().compare(Predicate::ORD, initial, initial);
            loop_plan.guard(Guard::StartsAsNumber, is_number);
        }
        let mut body = loop_plan.body();
        if self.payloads.is_empty() && !nan_wins && body.plan[next].flags.contains(Flags::NO_SIGNED_ZEROS) {
            let op = self.challenge.op();
            let extremes = accumulate(&mut body, op, &[Link { value, subtracts: false, mask }], Flags::empty());
            return loop_plan.set_result(self.key, |middle| {
                let extreme = total(middle, op, extremes);
                middle.binary(op, extreme, start)
            });
        }
        let keys = body.phi(Carry::Accumulator, start);
        let mut taken = body.compare(predicate, value, keys);
        if nan_wins {
            let is_nan = body.compare(Predicate::UNO, value, value);
            taken = body.binary(BinaryOp::Or, taken, is_nan);
        }
        let taken = body.restrict(mask, taken);
        let taken = body.recipe(Kind::Active, Type::BOOL, &[taken]);
        body.plan[keys].operands[1] = body.select(taken, value, keys);
        let bits = body.type_of(keys).bits().next_power_of_two();
        let times = note_times(loop_plan, taken, bits);
        let winner = loop_plan.after_loop(|middle| self.winner(middle, keys, times));
        loop_plan.set_result(self.key, |middle| winner.lane_of(middle, keys));
        self.payloads.iter().for_each(|payload| winner.deliver(loop_plan, taken, payload));
    }

    /// Of the lanes with the best key, the one that was taken first, or last if an equal key wins.
    fn winner(&self, middle: &mut Editor, keys: RecipeId, times: RecipeId) -> Winner {
        let Challenge { predicate, nan_wins, .. } = self.challenge;
        let (best, keys, times) =
            (total(middle, self.challenge.op(), keys), middle.final_value(keys), middle.final_value(times));
        // A start that is a NaN stays in every lane, and then they all tie.
        let ties = if predicate.domain == Domain::Float { Predicate::UEQ } else { Predicate::EQ };
        let mut is_best = middle.compare(ties, keys, best);
        let mut last_wins = middle.constant(Type::BOOL, predicate.accepts(Outcomes::EQUAL).into());
        if nan_wins {
            let is_nan = middle.compare(Predicate::UNO, keys, keys);
            let any_nan = middle.recipe(Kind::Across(Across::AnyOf), Type::BOOL, &[is_nan]);
            (is_best, last_wins) =
                (middle.select(any_nan, is_nan, is_best), middle.binary(BinaryOp::Or, any_nan, last_wins));
        }
        let ty = middle.type_of(times);
        let [lowest, ones] = [0, u64::MAX].map(|bits| middle.constant(ty, bits));
        let flip = middle.select(last_wins, lowest, ones);
        let scores = middle.binary(BinaryOp::Xor, times, flip);
        let scores = middle.select(is_best, scores, lowest);
        let top = middle.recipe(Kind::Across(Across::Reduce(BinaryOp::UMax)), ty, &[scores]);
        let is_top = middle.compare(Predicate::EQ, scores, top);
        let is_winner = middle.binary(BinaryOp::And, is_best, is_top);
        Winner { lane: first_lane(middle, is_winner), time: middle.binary(BinaryOp::Xor, top, flip) }
    }
}
