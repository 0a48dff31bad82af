//! Truncation. Packs halve the lanes of two registers at once, block by block; one shuffle at the end mends the order.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::Features;

use super::alternate;
use crate::legalize::{Legalizer, Parts, Picks};

/// `x` cut to `bits`, unless a form does it best.
pub(super) fn truncate(graph: &mut Legalizer, x: Value, bits: u32) -> Option<Value> {
    let (from, range) = (graph.type_of(x), graph.range(x));
    let ty = from.with_bits(bits);
    let fitting = [Sign::Signed, Sign::Unsigned]
        .into_iter()
        .find(|&sign| range.fits(sign, bits) && can_pack(graph, sign, from, bits));
    let has_form = graph.fits(from) && graph.form(&Instruction::new(Op::Cast(CastOp::Trunc), ty, &[x])).is_some();
    let is_clamped = fitting.is_some_and(|sign| without_clamps(graph, x, sign, bits) != x);
    if !is_clamped && let Some(in_place) = alternate::truncate(graph, x, bits) {
        return Some(in_place);
    }
    if let Some(sign) = fitting {
        let unclamped = without_clamps(graph, x, sign, bits);
        return (!has_form || is_clamped).then(|| pack(graph, sign, unclamped, bits));
    }
    if has_form {
        return None;
    }
    if from.bits() == 64 && bits < 32 && !graph.fits(from) {
        let words = graph.resize(Sign::Unsigned, x, 32);
        return truncate(graph, words, bits).or_else(|| graph.try_form(Op::Cast(CastOp::Trunc), ty, &[words]));
    }
    if from.bits() == 64 || (graph.fits(from) && graph.has(Features::SSSE3)) {
        let pieces = graph.as_integers(x, bits);
        let picks: Picks = (0..from.lanes.min).map(|lane| Some(lane * (from.bits() / bits) as u16)).collect();
        return Some(graph.pick_lanes(&[pieces], &picks));
    }
    if can_pack(graph, Sign::Unsigned, from, bits) {
        let low = graph.binary_constant(And, x, low_bits(bits));
        return Some(pack(graph, Sign::Unsigned, low, bits));
    }
    // Knights Landing has no packs at 512 bits, and there the parts are cut one by one.
    can_pack(graph, Sign::Signed, from, bits).then(|| {
        let raised = graph.binary_constant(Shl, x, (from.bits() - bits).into());
        let low = graph.binary_constant(AShr, raised, (from.bits() - bits).into());
        pack(graph, Sign::Signed, low, bits)
    })
}

/// `x` clamped to `bits`.
pub(super) fn saturate(graph: &mut Legalizer, sign: Sign, x: Value, bits: u32) -> Value {
    let (from, op) = (graph.type_of(x), Compound::TruncSat(sign));
    if can_pack(graph, sign, from, bits) {
        pack(graph, sign, x, bits)
    } else {
        op.expand(graph, from.with_bits(bits), &[x])
    }
}

fn can_pack(graph: &Legalizer, sign: Sign, from: Type, bits: u32) -> bool {
    let size = graph.storage_bits(graph.part_type(from));
    let has_last_step = sign == Sign::Signed || bits == 8 || graph.has(Features::SSE41);
    from.bits() <= 32 && has_last_step && size > from.bits() && (size < 512 || graph.has(Features::AVX512BW))
}

/// Drops the minimum and maximum that packing applies anyway.
fn without_clamps(graph: &Legalizer, x: Value, sign: Sign, bits: u32) -> Value {
    let is_bound = |bound: Value, limit: i128| graph.as_signed(bound).is_some_and(|bound| i128::from(bound) == limit);
    match graph.definition(x) {
        Some((Op::Binary(SMin), &[inner, bound])) if is_bound(bound, sign.greatest(bits)) => {
            without_clamps(graph, inner, sign, bits)
        }
        Some((Op::Binary(SMax), &[inner, bound])) if is_bound(bound, sign.least(bits)) => {
            without_clamps(graph, inner, sign, bits)
        }
        _ => x,
    }
}

fn pack(graph: &mut Legalizer, sign: Sign, x: Value, bits: u32) -> Value {
    let (from, parts) = (graph.type_of(x), graph.parts(x));
    let (each, block) = (graph.type_of(parts[0]).lanes.min, (128 / from.bits()) as u16);
    if let ([_], 256) = (&parts[..], graph.storage_bits(from)) {
        let halves = graph.halves(x);
        return pack_registers(graph, sign, &halves, each / 2, bits);
    }
    let registers: Parts = parts.iter().map(|&part| graph.widen(part, each.max(block))).collect();
    pack_registers(graph, sign, &registers, each, bits)
}

/// Packs the first `each` lanes of each register.
fn pack_registers(graph: &mut Legalizer, sign: Sign, registers: &[Value], each: u16, bits: u32) -> Value {
    let from = graph.type_of(registers[0]);
    let (factor, block) = ((from.bits() / bits) as u16, (128 / from.bits()) as u16);
    let mut packed = Parts::from_slice(registers);
    for width in [16, 8].into_iter().filter(|&width| bits <= width && width < from.bits()) {
        let ty = Type::int(width).with_lanes(from.lanes.times(from.bits() / width));
        let op = MachineOp::Pack(if width == bits { sign } else { Sign::Signed });
        packed = packed.chunks(2).map(|pair| graph.machine(op, ty, &[pair[0], pair[pair.len() - 1]])).collect();
    }
    // Block `b` of a packed register holds block `b` of each of its sources in turn.
    let place = |register: u16, lane: u16| {
        register / factor * factor * from.lanes.min + (lane / block * factor + register % factor) * block + lane % block
    };
    let picks: Picks = (0..registers.len() as u16)
        .flat_map(|register| (0..each).map(move |lane| Some(place(register, lane))))
        .collect();
    graph.pick_lanes(&packed, &picks)
}
