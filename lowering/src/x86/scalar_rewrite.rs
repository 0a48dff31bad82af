//! Scalar instructions that x86 has no form for, in terms of those that it has.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use super::sse2;
use crate::legalize::Legalizer;

/// Something better than a scalar instruction: sums and shifts, which fold into addresses.
pub(super) fn combine(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    let (op, x, y) = match (&instruction.op, &instruction.operands[..]) {
        (&Op::Binary(op), &[x, y]) => (op, x, y),
        // Whatever writes 32 bits has cleared the rest.
        (Op::Cast(CastOp::Extend(Sign::Signed)), &[x])
            if graph.type_of(x) == Type::I32 && graph.range(x).is_non_negative() =>
        {
            return Some(graph.resize(Sign::Unsigned, x, instruction.ty.bits()));
        }
        _ => return None,
    };
    let constant = graph.as_constant(y).filter(|_| !instruction.ty.is_vector())?;
    match op {
        Sub => Some(graph.binary_constant(Add, x, constant.wrapping_neg())),
        Or if instruction.flags.contains(Flags::DISJOINT) => Some(graph.binary(Add, x, y)),
        Mul if let shift @ 1..=3 = constant.trailing_zeros()
            && matches!(constant >> shift, 3 | 5 | 9) =>
        {
            let multiple = graph.binary_constant(Mul, x, constant >> shift);
            Some(graph.binary_constant(Shl, multiple, shift.into()))
        }
        _ => None,
    }
}

/// Something in place of a scalar instruction that has no form.
pub(super) fn rewrite(graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
    if graph.has_vectors(instruction) {
        return None;
    }
    let ty = instruction.ty;
    Some(match (&instruction.op, &instruction.operands[..]) {
        (&Op::Binary(op), &[x, y]) if !op.is_float() && word_for(ty) != ty.bits() => {
            let sign = if matches!(op, SDiv | SRem | AShr | SMin | SMax) { Sign::Signed } else { Sign::Unsigned };
            let second_sign = if op == AShr { Sign::Unsigned } else { sign };
            let (x, y) = (graph.resize(sign, x, word_for(ty)), graph.resize(second_sign, y, word_for(ty)));
            let wide = graph.binary(op, x, y);
            graph.resize(sign, wide, ty.bits())
        }
        (&Op::Compare(predicate @ Predicate { domain: Domain::Int(sign), outcomes }), &[x, y]) => {
            if let always @ (0 | 7) = outcomes.bits() {
                return Some(graph.constant(ty, always.into()));
            }
            let bits = word_for(graph.type_of(x));
            let (x, y) = (graph.resize(sign, x, bits), graph.resize(sign, y, bits));
            graph.try_form(Op::Compare(predicate), ty, &[x, y])?
        }
        (&Op::Unary(op), &[x]) if sse2::rounds(op) => sse2::round(graph, op, x),
        (&Op::Unary(op), &[x]) if ty.is_int() && word_for(ty) != ty.bits() => count_bits(graph, op, x),
        (&Op::Cast(CastOp::IntToFloat(sign)), &[x]) => to_float(graph, sign, x, ty),
        (Op::Cast(CastOp::FloatToInt(Sign::Unsigned)), &[x]) => to_unsigned(graph, x, ty),
        (&Op::Load(access), &[pointer]) => load_in_pieces(graph, access, pointer, ty),
        (&Op::Store(access), &[pointer, x]) => store_in_pieces(graph, access, pointer, x),
        _ => return None,
    })
}

/// The bits of the register in which integers of `ty` are worked on.
fn word_for(ty: Type) -> u32 {
    ty.bits().next_multiple_of(32)
}

fn count_bits(graph: &mut Legalizer, op: UnaryOp, x: Value) -> Value {
    let ty = graph.type_of(x);
    let mut wide = graph.resize(Sign::Unsigned, x, word_for(ty));
    if op == UnaryOp::TrailingZeros {
        wide = graph.binary_constant(Or, wide, 1 << ty.bits());
    }
    let mut count = graph.unary(op, wide);
    if op == UnaryOp::LeadingZeros {
        count = graph.binary_constant(Sub, count, (word_for(ty) - ty.bits()).into());
    }
    graph.resize(Sign::Unsigned, count, ty.bits())
}

fn to_float(graph: &mut Legalizer, sign: Sign, x: Value, ty: Type) -> Value {
    let (signed, bits) = (CastOp::IntToFloat(Sign::Signed), graph.type_of(x).bits());
    if bits < 64 {
        let wide = graph.resize(sign, x, if bits < 32 { 32 } else { 64 });
        return graph.cast(signed, wide, ty.element);
    }
    // A number past the signed range is halved first. Its lowest bit is kept, because it can break a tie.
    let (half, lowest) = (graph.binary_constant(LShr, x, 1), graph.binary_constant(And, x, 1));
    let half = graph.binary(Or, half, lowest);
    let (direct, half) = (graph.cast(signed, x, ty.element), graph.cast(signed, half, ty.element));
    let (doubled, is_large) = (graph.binary(FAdd, half, half), graph.compare_constant(Predicate::SLT, x, 0));
    graph.select(is_large, doubled, direct)
}

fn to_unsigned(graph: &mut Legalizer, x: Value, ty: Type) -> Value {
    let signed = CastOp::FloatToInt(Sign::Signed);
    let direct = graph.cast(signed, x, Scalar::Int(64));
    if ty.bits() < 64 {
        return graph.resize(Sign::Unsigned, direct, ty.bits());
    }
    let top = graph.float(graph.type_of(x), (1u64 << 63) as f64);
    let excess = graph.binary(FSub, x, top);
    let excess = graph.cast(signed, excess, ty.element);
    let (large, is_large) = (graph.binary_constant(Xor, excess, 1 << 63), graph.compare(Predicate::OGE, x, top));
    graph.select(is_large, large, direct)
}

/// The offset and type of each access that together touch exactly the bytes of `ty`.
fn pieces(ty: Type) -> impl Iterator<Item = (u64, Type)> {
    let bytes = ty.bits().div_ceil(8);
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0);
    sizes.map(move |size| ((bytes & !(2 * size - 1)).into(), Type::int(8 * size)))
}

fn piece_address(graph: &mut Legalizer, pointer: Value, offset: u64) -> Value {
    let offset = graph.index(offset);
    graph.offset(pointer, offset)
}

fn load_in_pieces(graph: &mut Legalizer, access: Access, pointer: Value, ty: Type) -> Value {
    pieces(ty).fold(graph.constant(ty, 0), |whole, (offset, piece)| {
        let address = piece_address(graph, pointer, offset);
        let piece = graph.emit(Op::Load(Access { align: 1, ..access }), piece, &[address]);
        let piece = graph.resize(Sign::Unsigned, piece, ty.bits());
        let piece = graph.binary_constant(Shl, piece, 8 * offset);
        graph.binary(Or, whole, piece)
    })
}

fn store_in_pieces(graph: &mut Legalizer, access: Access, pointer: Value, x: Value) -> Value {
    let ty = graph.type_of(x);
    let wide = graph.resize(Sign::Unsigned, x, word_for(ty));
    pieces(ty).fold(x, |_, (offset, piece)| {
        let (address, lowered) = (piece_address(graph, pointer, offset), graph.binary_constant(LShr, wide, 8 * offset));
        let piece = graph.resize(Sign::Unsigned, lowered, piece.bits());
        graph.emit(Op::Store(Access { align: 1, ..access }), Type::VOID, &[address, piece])
    })
}
