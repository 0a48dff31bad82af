//! Integer arithmetic that x86 lacks, or has a cheaper way to do.

use smallvec::SmallVec;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Features;

use crate::legalize::{Legalizer, Picks};

/// A product that needs less than the full multiplier.
pub(super) fn cheaper_product(graph: &mut Legalizer, x: Value, y: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let both_fit = |graph: &Legalizer, sign, bits| [x, y].iter().all(|&factor| graph.range(factor).fits(sign, bits));
    if graph.as_constant(y).is_some_and(u64::is_power_of_two) || ty.bits() == 16 {
        return None;
    }
    if ty.bits() == 64 {
        let sign = [Sign::Unsigned, Sign::Signed].into_iter().find(|&sign| both_fit(graph, sign, 32));
        if let Some(sign) = sign {
            let halves = [x, y].map(|factor| low_half_source(graph, factor));
            return graph.try_form(Op::Machine(MachineOp::MultiplyLowHalves(sign)), ty, &halves);
        }
    }
    // One factor's upper word is zero, so the second product of each pair is too.
    let has_clear_word = [x, y].iter().any(|&factor| graph.range(factor).least() >= 0);
    if ty.bits() == 32
        && has_clear_word
        && both_fit(graph, Sign::Signed, 16)
        && graph.fits(Type::I16.with_lanes(ty.lanes.times(2)))
    {
        let words = [x, y].map(|factor| graph.as_integers(factor, 16));
        return graph.try_form(Op::Machine(MachineOp::MultiplyAddWords), ty, &words);
    }
    let factor = graph.as_constant(y)?;
    let (op, power) = [(Add, factor.wrapping_sub(1)), (Sub, factor.wrapping_add(1))]
        .into_iter()
        .find(|(_, power)| power.is_power_of_two())?;
    let shifted = (power.ilog2() < ty.bits()).then(|| graph.binary_constant(Shl, x, power.ilog2().into()))?;
    Some(graph.binary(op, shifted, x))
}

/// A value with the same lower half in each 64-bit lane as `x`, without the steps that only set the upper half.
fn low_half_source(graph: &Legalizer, x: Value) -> Value {
    let with = |value, op, bits| {
        graph.as_binary(value, op).filter(|&(_, y)| graph.as_constant(y) == Some(bits)).map(|(x, _)| x)
    };
    with(x, And, low_bits(32)).or_else(|| with(with(x, AShr, 32)?, Shl, 32)).unwrap_or(x)
}

/// The same for the upper half. A hash that folds its halves together has shifted that one down already.
fn upper_half_source(graph: &Legalizer, x: Value) -> Value {
    let mut sides = graph.as_binary(x, Xor).into_iter().flat_map(|(one, other)| [(one, other), (other, one)]);
    sides.find(|&(_, low)| graph.range(low).fits(Sign::Unsigned, 32)).map_or(x, |(source, _)| source)
}

pub(super) fn multiply(graph: &mut Legalizer, x: Value, y: Value) -> Value {
    let ty = graph.type_of(x);
    if ty.bits() == 8 {
        return in_words(graph, &[x, y], |graph, words| {
            let (even, odd) = (graph.binary(Mul, words[0], words[1]), graph.binary_constant(LShr, words[0], 8));
            let (even, odd_in_place) =
                (graph.binary_constant(And, even, 0xff), graph.binary_constant(And, words[1], 0xff00));
            let odd = graph.binary(Mul, odd, odd_in_place);
            graph.binary(Or, even, odd)
        });
    }
    let halves = MachineOp::MultiplyLowHalves(Sign::Unsigned);
    let mut cross = graph.constant(ty, 0);
    for (upper, lower) in [(x, y), (y, x)] {
        if !graph.range(upper).fits(Sign::Unsigned, 32) {
            let upper = graph.binary_constant(LShr, upper_half_source(graph, upper), 32);
            let product = graph.machine(halves, ty, &[upper, lower]);
            cross = graph.binary(Add, cross, product);
        }
    }
    let (low, cross) = (graph.machine(halves, ty, &[x, y]), graph.binary_constant(Shl, cross, 32));
    graph.binary(Add, low, cross)
}

/// Runs `compute` on vectors of bytes read as words.
fn in_words(graph: &mut Legalizer, bytes: &[Value], compute: impl FnOnce(&mut Legalizer, &[Value]) -> Value) -> Value {
    let lanes = graph.type_of(bytes[0]).lanes.min;
    let as_words = |&bytes: &Value| {
        let padded = graph.widen(bytes, lanes.max(4));
        graph.as_integers(padded, 16)
    };
    let words: SmallVec<[Value; 2]> = bytes.iter().map(as_words).collect();
    let result = compute(graph, &words);
    let result = graph.as_integers(result, 8);
    graph.slice(result, 0, lanes)
}

/// The upper halves of 32-bit products, from the even lanes' products and the odd lanes'.
pub(super) fn multiply_high(graph: &mut Legalizer, sign: Sign, x: Value, y: Value) -> Option<Value> {
    let lanes = graph.type_of(x).lanes.min;
    if lanes < 4 || (sign == Sign::Signed && !graph.has(Features::SSE41)) {
        return None;
    }
    let even = [x, y].map(|factor| graph.as_integers(factor, 64));
    let odd = even.map(|pairs| graph.binary_constant(LShr, pairs, 32));
    let [even, odd] =
        [even, odd].map(|factors| graph.machine(MachineOp::MultiplyLowHalves(sign), graph.type_of(even[0]), &factors));
    let even = graph.binary_constant(LShr, even, 32);
    let halves = [even, odd].map(|products| graph.as_integers(products, 32));
    Some(graph.pick_lanes(&halves, &(0..lanes).map(|lane| Some(lane + lane % 2 * lanes)).collect::<Picks>()))
}

/// A shift that has no form.
pub(super) fn shift(graph: &mut Legalizer, op: BinaryOp, x: Value, amount: Value) -> Value {
    let (ty, bits) = (graph.type_of(x), graph.type_of(x).bits());
    let is_uniform = matches!(graph.function[amount].op, Op::Const(_) | Op::Broadcast);
    match (op, graph.as_constant(amount)) {
        (_, Some(count)) if count >= bits.into() => graph.poison(ty),
        (Shl, Some(1)) => graph.binary(Add, x, x),
        (AShr, Some(count)) if count + 1 == bits.into() => {
            let negative = graph.compare_constant(Predicate::SLT, x, 0);
            graph.resize(Sign::Signed, negative, bits)
        }
        (AShr, _) if bits == 64 || (bits == 8 && is_uniform) => {
            let top = graph.constant(ty, 1 << (bits - 1));
            let (sign, shifted) = (graph.binary(LShr, top, amount), graph.binary(LShr, x, amount));
            let flipped = graph.binary(Xor, shifted, sign);
            graph.binary(Sub, flipped, sign)
        }
        _ if bits == 8 && is_uniform => shift_bytes(graph, op, x, amount),
        _ => {
            let counts = is_uniform.then(|| shift_all(graph, op, x, amount)).flatten();
            counts.unwrap_or_else(|| shift_by_lane(graph, op, x, amount))
        }
    }
}

fn shift_all(graph: &mut Legalizer, op: BinaryOp, x: Value, amount: Value) -> Option<Value> {
    let count = graph.lane(amount, 0);
    let count = graph.resize(Sign::Unsigned, count, 64);
    let unused = graph.poison(Type::I64);
    let counts = graph.insert_each(Type::I64.with_lanes(Lanes::fixed(2)), &[count, unused]);
    graph.try_form(Op::Machine(MachineOp::ShiftAll(op)), graph.type_of(x), &[x, counts])
}

/// Shifts words, and clears the bits that came from the neighbouring byte.
fn shift_bytes(graph: &mut Legalizer, op: BinaryOp, x: Value, amount: Value) -> Value {
    let count = graph.lane(amount, 0);
    let (count, ones) = (graph.binary_constant(And, count, 7), graph.constant(Type::I8, 0xff));
    let kept = graph.binary(op, ones, count);
    let shifted = in_words(graph, &[x], |graph, words| {
        let count = graph.resize(Sign::Unsigned, count, 16);
        let counts = graph.broadcast(count, graph.type_of(words[0]).lanes);
        graph.binary(op, words[0], counts)
    });
    let kept = graph.broadcast(kept, graph.type_of(x).lanes);
    graph.binary(And, shifted, kept)
}

fn shift_by_lane(graph: &mut Legalizer, op: BinaryOp, x: Value, amount: Value) -> Value {
    let bits = graph.type_of(x).bits();
    if graph.has(if bits == 8 { super::FULL_AVX512 } else { Features::AVX2 }) {
        let wide = graph.resize(if op == AShr { Sign::Signed } else { Sign::Unsigned }, x, 2 * bits);
        let amount = graph.resize(Sign::Unsigned, amount, 2 * bits);
        let shifted = graph.binary(op, wide, amount);
        return graph.resize(Sign::Unsigned, shifted, bits);
    }
    (0..bits.ilog2()).map(|power| 1 << power).fold(x, |shifted, step| {
        let bit = graph.binary_constant(And, amount, step);
        let (takes_step, further) =
            (graph.compare_constant(Predicate::EQ, bit, step), graph.binary_constant(op, shifted, step));
        graph.select(takes_step, further, shifted)
    })
}

/// A permutation of the bytes of each lane; `from` says where each byte of a lane comes from.
pub(super) fn permute_bytes(graph: &mut Legalizer, x: Value, from: impl Fn(u16) -> u16) -> Option<Value> {
    let (ty, size) = (graph.type_of(x), (graph.type_of(x).bits() / 8) as u16);
    if !graph.has(Features::SSSE3) {
        return None;
    }
    let bytes = graph.as_integers(x, 8);
    let picks: Picks =
        (0..ty.lanes.min * size).map(|byte| Some(byte - byte % size + from(byte % size) % size)).collect();
    let permuted = graph.pick_lanes(&[bytes], &picks);
    Some(graph.reinterpret(permuted, ty.element))
}

/// Looks up the count of each half byte, and sums the bytes of each lane.
pub(super) fn count_ones(graph: &mut Legalizer, x: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let byte_type = Type::I8.with_lanes(ty.lanes.times(ty.bits() / 8));
    if !graph.has(Features::SSSE3) || byte_type.lanes.min < 16 || !graph.fits(byte_type) {
        return None;
    }
    let bytes = graph.as_integers(x, 8);
    let table = graph.constant_lanes(byte_type, |lane| (lane % 16).count_ones().into());
    let nibbles = [graph.binary_constant(And, bytes, 15), graph.binary_constant(LShr, bytes, 4)];
    let [low, high] = nibbles.map(|nibbles| graph.machine(MachineOp::ShuffleBytes, byte_type, &[table, nibbles]));
    let counts = graph.binary(Add, low, high);
    let steps: &[(MachineOp, u32, u64)] = match ty.bits() {
        8 => &[],
        16 => &[(MachineOp::MultiplyAddBytes, 16, 1)],
        32 => &[(MachineOp::MultiplyAddBytes, 16, 1), (MachineOp::MultiplyAddWords, 32, 1)],
        _ => &[(MachineOp::SumByteDifferences, 64, 0)],
    };
    Some(steps.iter().fold(counts, |counts, &(op, bits, other)| {
        let other = graph.constant(graph.type_of(counts), other);
        graph.machine(op, Type::int(bits).with_lanes(byte_type.lanes.over(bits / 8)), &[counts, other])
    }))
}

/// A fused multiply-add that takes in the negation of one operand.
pub(super) fn fuse_negation(graph: &mut Legalizer, x: Value, y: Value, z: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let uncast = |value| match graph.definition(value)? {
        (Op::Cast(CastOp::Bitcast), &[inner]) => Some(inner),
        _ => None,
    };
    let negated = |value| {
        let (bits, sign) = graph.as_binary(uncast(value)?, Xor)?;
        uncast(bits).filter(|&inner| {
            graph.as_constant(sign) == Some(1 << (ty.bits() - 1))
                && graph.type_of(inner) == ty
                && graph.type_of(sign).bits() == ty.bits()
        })
    };
    let (op, operands) = match [x, y, z].map(negated) {
        [Some(x), ..] => (MachineOp::SubtractProduct, [x, y, z]),
        [_, Some(y), _] => (MachineOp::SubtractProduct, [x, y, z]),
        [.., z] => (MachineOp::SubtractFromProduct, [x, y, z?]),
    };
    graph.try_form(Op::Machine(op), ty, &operands)
}

/// Bitwise logic that one instruction does together with the logic that feeds it.
pub(super) fn fuse_logic(graph: &mut Legalizer, op: BinaryOp, x: Value, y: Value) -> Option<Value> {
    let ty = graph.type_of(x);
    let inverted = |(x, y)| Some((graph.as_not(x).filter(|_| op == And && graph.as_constant(y).is_none())?, y));
    if let Some((inverse, other)) = [(x, y), (y, x)].into_iter().find_map(inverted) {
        return Some(graph.machine(MachineOp::AndNot, ty, &[inverse, other]));
    }
    if ty.is_boolean() || !graph.mask_type(ty).is_int() {
        return None;
    }
    // The result overwrites the first input, which had best be one that dies here.
    let (inner, mut inputs) = [(y, x), (x, y)].into_iter().find_map(|(inner, other)| {
        let (inner_op, &[first, second]) =
            graph.definition(inner).filter(|_| !graph.is_invariant(inner) && !graph.is_shared(inner))?
        else {
            return None;
        };
        let is_logic = matches!(inner_op, Op::Binary(And | Or | Xor) | Op::Machine(MachineOp::AndNot));
        is_logic.then(|| (inner_op.clone(), [(other, 0), (first, 1), (second, 2)]))
    })?;
    inputs.sort_by_key(|&(input, _)| (graph.as_fresh_load(input).is_some(), graph.is_invariant(input)));
    let column = |role| [0xf0, 0xcc, 0xaa][inputs.iter().position(|&(_, other)| other == role).unwrap_or(0)];
    let apply = |op: &Op, x: u8, y: u8| match op {
        Op::Binary(And) => x & y,
        Op::Binary(Or) => x | y,
        Op::Binary(_) => x ^ y,
        _ => !x & y,
    };
    let table = apply(&Op::Binary(op), column(0), apply(&inner, column(1), column(2)));
    graph.try_form(Op::Machine(MachineOp::Ternary(table)), ty, &inputs.map(|(input, _)| input))
}
