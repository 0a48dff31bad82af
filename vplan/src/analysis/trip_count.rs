//! For how many iterations a comparison of a stepping value with a fixed one holds.

use super::linear::Arithmetic;
use crate::ir::{BinaryOp, Domain, Emit, Outcomes, Predicate, Sign, UnaryOp};

/// The integers `first`, `first + step` and so on.
#[derive(Clone, Copy)]
pub(crate) struct Ramp<V> {
    pub first: V,
    pub step: i64,
}

/// A number of iterations during which a condition holds, in the type of what is compared.
pub(crate) struct Run<V> {
    pub count: V,
    /// Whether the condition then fails at once. If not, the value has stepped over the bound or wrapped.
    pub is_exact: V,
}

impl<V: Copy> Ramp<V> {
    /// How far `end` is, in the direction of travel.
    fn distance(self, setup: &mut impl Emit<Value = V>, end: V) -> V {
        let (from, to) = if self.step > 0 { (self.first, end) } else { (end, self.first) };
        setup.binary(BinaryOp::Sub, to, from)
    }

    fn whole_steps(self, setup: &mut impl Emit<Value = V>, distance: V) -> V {
        setup.binary_constant(BinaryOp::UDiv, distance, self.step.unsigned_abs())
    }

    /// The iterations in which it has not passed `end`, as an index.
    pub fn iterations_through(self, setup: &mut impl Emit<Value = V>, end: V) -> V {
        if self.step == 0 {
            return setup.index(u64::MAX);
        }
        let distance = self.distance(setup, end);
        let steps = self.whole_steps(setup, distance);
        let may_be_greatest = setup.type_of(steps).bits() >= setup.index_type().bits();
        let steps = setup.as_count(steps);
        let steps = setup.binary_constant(BinaryOp::UMin, steps, u64::MAX - u64::from(may_be_greatest));
        setup.binary_constant(BinaryOp::Add, steps, 1)
    }

    /// The iterations in which it has not wrapped, when read with `sign`, as an index.
    pub fn iterations_before_wrap(self, setup: &mut impl Emit<Value = V>, sign: Sign) -> V {
        let end = self.last_value(setup, sign, 0);
        self.iterations_through(setup, end)
    }

    /// The number that is `margin` short of where it wraps.
    fn last_value(self, setup: &mut impl Emit<Value = V>, sign: Sign, margin: u64) -> V {
        let (ty, margin) = (setup.type_of(self.first), i128::from(margin));
        let last = if self.step > 0 { sign.greatest(ty.bits()) - margin } else { sign.least(ty.bits()) + margin };
        setup.constant(ty, last as u64)
    }
}

/// For how long `ramp predicate bound` holds, if the ramp moves towards making it fail.
pub(crate) fn iterations_while<V: Copy>(
    setup: &mut impl Emit<Value = V>,
    predicate: Predicate,
    ramp: Ramp<V>,
    bound: V,
) -> Option<Run<V>> {
    let Domain::Int(sign) = predicate.domain else { return None };
    let stride = ramp.step.unsigned_abs();
    if ramp.step == 0 || !predicate.accepts(if ramp.step > 0 { Outcomes::LESS } else { Outcomes::GREATER }) {
        return None;
    }
    let distance = ramp.distance(setup, bound);
    let includes_bound = predicate.accepts(Outcomes::EQUAL);
    if !predicate.orders() {
        let overshoot = setup.binary_constant(BinaryOp::URem, distance, stride);
        let is_exact = setup.compare_constant(Predicate::EQ, overshoot, 0);
        return (!includes_bound).then(|| Run { count: ramp.whole_steps(setup, distance), is_exact });
    }
    let last = setup.binary_constant(BinaryOp::Add, distance, if includes_bound { 0 } else { u64::MAX });
    let steps = ramp.whole_steps(setup, last);
    let (steps, none) = (setup.binary_constant(BinaryOp::Add, steps, 1), setup.constant(setup.type_of(bound), 0));
    let starts = setup.compare(predicate, ramp.first, bound);
    let is_exact = match stride - u64::from(!includes_bound) {
        0 => setup.constant(crate::ir::Type::BOOL, 1),
        margin => {
            let farthest = ramp.last_value(setup, sign, margin);
            setup.compare(Predicate { outcomes: predicate.outcomes | Outcomes::EQUAL, ..predicate }, bound, farthest)
        }
    };
    Some(Run { count: setup.select(starts, steps, none), is_exact })
}

/// For how long `ramp predicate bound` surely holds, if the ramp moves away from the bound: until it wraps.
pub(crate) fn iterations_until_wrap<V: Copy>(
    setup: &mut impl Emit<Value = V>,
    predicate: Predicate,
    ramp: Ramp<V>,
    bound: V,
) -> Option<Run<V>> {
    let Domain::Int(sign) = predicate.domain else { return None };
    let end = (ramp.step != 0).then(|| ramp.last_value(setup, sign, 0))?;
    let distance = ramp.distance(setup, end);
    let (steps, none) = (ramp.whole_steps(setup, distance), setup.constant(setup.type_of(bound), 0));
    let (steps, starts) = (setup.binary_constant(BinaryOp::Add, steps, 1), setup.compare(predicate, ramp.first, bound));
    Some(Run { count: setup.select(starts, steps, none), is_exact: setup.constant(crate::ir::Type::BOOL, 0) })
}

/// For how long `one predicate other` holds, if the two move towards each other.
pub(crate) fn iterations_until_met<V: Copy>(
    setup: &mut impl Emit<Value = V>,
    predicate: Predicate,
    one: Ramp<V>,
    other: Ramp<V>,
) -> Option<Run<V>> {
    let Domain::Int(sign) = predicate.domain else { return None };
    let is_short = |ramp: Ramp<V>| {
        ramp.step.unsigned_abs().checked_ilog2().is_some_and(|bits| bits + 3 < setup.type_of(ramp.first).bits())
    };
    (one.step.signum() == -other.step.signum() && predicate.orders() && is_short(one) && is_short(other))
        .then_some(())?;
    let run = iterations_while(setup, predicate, Ramp { step: one.step - other.step, ..one }, other.first)?;
    // The other goes at most one step past where the one starts, and must not wrap there.
    let margin = other.step.unsigned_abs() - u64::from(!predicate.accepts(Outcomes::EQUAL));
    let farthest = other.last_value(setup, sign, margin);
    let has_room =
        setup.compare(Predicate { outcomes: predicate.outcomes | Outcomes::EQUAL, ..predicate }, farthest, one.first);
    Some(Run { is_exact: setup.binary(BinaryOp::And, run.is_exact, has_room), ..run })
}

/// For how long `first`, which moves by a signed `step` that only run time knows, surely stays below an unsigned `bound`.
pub(crate) fn iterations_below<V: Copy>(setup: &mut impl Emit<Value = V>, first: V, step: V, bound: V) -> Run<V> {
    let step = setup.unary(UnaryOp::Freeze, step);
    let (falls, back, last) = (
        setup.compare_constant(Predicate::SLT, step, 0),
        setup.negate(step),
        setup.binary_constant(BinaryOp::Sub, bound, 1),
    );
    let (stride, above) = (setup.select(falls, back, step), setup.binary(BinaryOp::Sub, last, first));
    let (distance, divisor) = (setup.select(falls, first, above), setup.binary_constant(BinaryOp::UMax, stride, 1));
    let steps = setup.binary(BinaryOp::UDiv, distance, divisor);
    let [none, all] = [0, u64::MAX].map(|count| setup.constant(setup.type_of(first), count));
    let (stands, steps) = (setup.compare(Predicate::EQ, step, none), setup.binary_constant(BinaryOp::Add, steps, 1));
    let (starts, steps) = (setup.compare(Predicate::ULT, first, bound), setup.select(stands, all, steps));
    Run { count: setup.select(starts, steps, none), is_exact: setup.constant(crate::ir::Type::BOOL, 0) }
}
