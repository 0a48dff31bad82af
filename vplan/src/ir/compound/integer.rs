//! Expansions of the integer compounds.

use crate::ir::BinaryOp::{self, *};
use crate::ir::{Compound, Emit, Predicate, Sign, low_bits};

pub(super) fn absolute_difference<E: Emit>(graph: &mut E, sign: Sign, x: E::Value, y: E::Value) -> E::Value {
    let greater = graph.binary(sign.pick(SMax, UMax), x, y);
    let lesser = graph.binary(sign.pick(SMin, UMin), x, y);
    graph.binary(Sub, greater, lesser)
}

pub(super) fn saturating<E: Emit>(graph: &mut E, op: BinaryOp, sign: Sign, x: E::Value, y: E::Value) -> E::Value {
    let ty = graph.type_of(x);
    if sign == Sign::Unsigned {
        let room = if op == Add { graph.not(x) } else { x };
        let amount = graph.binary(UMin, y, room);
        return graph.binary(op, x, amount);
    }
    let wrapped = graph.binary(op, x, y);
    let overflowed = overflows(graph, op, sign, x, y);
    let negative = graph.binary_constant(AShr, x, (ty.bits() - 1).into());
    let bound = graph.binary_constant(Xor, negative, low_bits(ty.bits() - 1));
    graph.select(overflowed, bound, wrapped)
}

/// `(x | y) - ((x ^ y) >> 1)` rounds up, and `(x & y) + ((x ^ y) >> 1)` down.
pub(super) fn average<E: Emit>(
    graph: &mut E,
    [merge, correct]: [BinaryOp; 2],
    sign: Sign,
    x: E::Value,
    y: E::Value,
) -> E::Value {
    let (merged, different) = (graph.binary(merge, x, y), graph.binary(Xor, x, y));
    let half = graph.binary_constant(sign.pick(AShr, LShr), different, 1);
    graph.binary(correct, merged, half)
}

pub(super) fn multiply_high<E: Emit>(graph: &mut E, sign: Sign, x: E::Value, y: E::Value) -> E::Value {
    let bits = graph.type_of(x).bits();
    if bits == 64 {
        return multiply_high_by_halves(graph, sign, x, y);
    }
    let wide = (2 * bits).min(64);
    let (x, y) = (graph.resize(sign, x, wide), graph.resize(sign, y, wide));
    let product = graph.binary(Mul, x, y);
    let mut high = graph.binary_constant(LShr, product, bits.into());
    if bits > 32 {
        let above = graph.compound(Compound::MulHigh(sign), &[x, y]);
        let above = graph.binary_constant(Shl, above, (64 - bits).into());
        high = graph.binary(Or, high, above);
    }
    graph.resize(sign, high, bits)
}

/// Long multiplication in base 2^32. Only the upper digits carry the sign.
fn multiply_high_by_halves<E: Emit>(graph: &mut E, sign: Sign, x: E::Value, y: E::Value) -> E::Value {
    let shift = sign.pick(AShr, LShr);
    let [x_low, y_low] = [x, y].map(|value| graph.binary_constant(And, value, low_bits(32)));
    let [x_high, y_high] = [x, y].map(|value| graph.binary_constant(shift, value, 32));
    let multiply_add = |graph: &mut E, left, right, addend| {
        let product = graph.binary(Mul, left, right);
        graph.binary(Add, product, addend)
    };
    let lowest = graph.binary(Mul, x_low, y_low);
    let carry = graph.binary_constant(LShr, lowest, 32);
    let first = multiply_add(graph, x_high, y_low, carry);
    let first_low = graph.binary_constant(And, first, low_bits(32));
    let second = multiply_add(graph, x_low, y_high, first_low);
    let [first_carry, second_carry] = [first, second].map(|value| graph.binary_constant(shift, value, 32));
    let carries = graph.binary(Add, first_carry, second_carry);
    multiply_add(graph, x_high, y_high, carries)
}

pub(super) fn clamp_and_truncate<E: Emit>(graph: &mut E, sign: Sign, x: E::Value, bits: u32) -> E::Value {
    let raised = graph.binary_constant(SMax, x, sign.least(bits) as u64);
    let clamped = graph.binary_constant(SMin, raised, sign.greatest(bits) as u64);
    graph.resize(sign, clamped, bits)
}

pub(super) fn overflows<E: Emit>(graph: &mut E, op: BinaryOp, sign: Sign, x: E::Value, y: E::Value) -> E::Value {
    let wrapped = graph.binary(op, x, y);
    match (op, sign) {
        (Add, Sign::Unsigned) => graph.compare(Predicate::ULT, wrapped, x),
        (Sub, Sign::Unsigned) => graph.compare(Predicate::ULT, x, y),
        (Add | Sub, Sign::Signed) => {
            let changed = graph.binary(Xor, wrapped, x);
            let opposed = graph.binary(Xor, if op == Add { wrapped } else { x }, y);
            let both = graph.binary(And, changed, opposed);
            graph.compare_constant(Predicate::SLT, both, 0)
        }
        _ => {
            let high = graph.compound(Compound::MulHigh(sign), &[x, y]);
            let expected = match sign {
                Sign::Signed => graph.binary_constant(AShr, wrapped, (graph.type_of(x).bits() - 1).into()),
                Sign::Unsigned => graph.constant(graph.type_of(x), 0),
            };
            graph.compare(Predicate::NE, high, expected)
        }
    }
}

/// Shifts `kept` by `amount` and fills the gap from `filler`.
pub(super) fn funnel<E: Emit>(
    graph: &mut E,
    [shift, opposite]: [BinaryOp; 2],
    kept: E::Value,
    filler: E::Value,
    amount: E::Value,
) -> E::Value {
    let ty = graph.type_of(kept);
    let bits = u64::from(ty.bits());
    let amount = graph.binary_constant(URem, amount, bits);
    let fill = match graph.as_constant(amount) {
        Some(0) => return kept,
        Some(amount) => graph.binary_constant(opposite, filler, bits - amount),
        // Two steps, because one shift by the whole width would be poison.
        None => {
            let most = graph.constant(ty, bits - 1);
            let (first, rest) = (graph.binary_constant(opposite, filler, 1), graph.binary(Sub, most, amount));
            graph.binary(opposite, first, rest)
        }
    };
    let shifted = graph.binary(shift, kept, amount);
    graph.binary(Or, shifted, fill)
}

/// Reverses the order of the groups of `group` bits, by swapping ever larger neighbours.
pub(super) fn reverse_groups<E: Emit>(graph: &mut E, x: E::Value, group: u32) -> E::Value {
    let bits = graph.type_of(x).bits();
    let whole = bits.next_power_of_two();
    let mut value = graph.resize(Sign::Unsigned, x, whole);
    for size in (group.ilog2()..whole.ilog2()).map(|power| 1 << power) {
        let lower_halves = u64::MAX / (low_bits(size) + 2);
        let (lower, upper) =
            (graph.binary_constant(And, value, lower_halves), graph.binary_constant(LShr, value, size.into()));
        let (raised, lowered) =
            (graph.binary_constant(Shl, lower, size.into()), graph.binary_constant(And, upper, lower_halves));
        value = graph.binary(Or, raised, lowered);
    }
    let aligned = graph.binary_constant(LShr, value, (whole - bits).into());
    graph.resize(Sign::Unsigned, aligned, bits)
}

/// The exact product shifted right by `amount`, which is below the width, and cut to that width. It may round half up.
pub(crate) fn scaled_product<E: Emit>(
    graph: &mut E,
    sign: Sign,
    [x, y]: [E::Value; 2],
    amount: u32,
    rounds: bool,
) -> E::Value {
    let (high, low) = (graph.compound(Compound::MulHigh(sign), &[x, y]), graph.binary(Mul, x, y));
    let high = graph.binary_constant(Shl, high, (graph.type_of(x).bits() - amount).into());
    let mut low = graph.binary_constant(LShr, low, (amount - u32::from(rounds)).into());
    if rounds {
        let zero = graph.constant(graph.type_of(x), 0);
        low = graph.compound(Compound::AverageUp(Sign::Unsigned), &[low, zero]);
    }
    graph.binary(Add, high, low)
}
