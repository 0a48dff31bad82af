//! Local folds that are exact and need no flags. Constants end up as the second operand.

use smallvec::SmallVec;

use super::BinaryOp::*;
use super::*;

/// A simpler value that equals the operation, if one is known. May add operations to `graph`.
pub fn fold<E: Emit + ?Sized>(graph: &mut E, op: &Op, ty: Type, operands: &[E::Value]) -> Option<E::Value> {
    if let Some(bits) = evaluate(graph, op, ty, operands) {
        return Some(graph.constant(ty, bits));
    }
    match (op, operands) {
        (Op::Binary(op), &[x, y]) if !op.is_float() => binary(graph, *op, ty, x, y),
        (Op::Compare(predicate), &[x, y]) => compare(graph, *predicate, ty, x, y),
        (Op::Select, &[condition, then, otherwise]) => select(graph, ty, condition, then, otherwise),
        (Op::Cast(op), &[x]) => cast(graph, *op, ty, x),
        (Op::PtrAdd, &[pointer, bytes]) => offset(graph, pointer, bytes),
        (Op::Broadcast, &[x]) => graph.as_constant(x).map(|bits| graph.constant(ty, bits)),
        (Op::Extract, &[vector, lane]) => extract(graph, ty, vector, lane),
        (Op::BuildVector, &[first, ref rest @ ..]) if rest.iter().all(|&other| other == first) => {
            Some(graph.broadcast(first, ty.lanes))
        }
        (Op::Reverse, &[x]) => match graph.definition(x)? {
            (Op::Reverse, &[inner]) => Some(inner),
            (Op::Const(_) | Op::Broadcast, _) => Some(x),
            _ => None,
        },
        _ => None,
    }
}

fn evaluate<E: Emit + ?Sized>(graph: &E, op: &Op, ty: Type, operands: &[E::Value]) -> Option<u64> {
    let lanes: SmallVec<[u64; 3]> = operands.iter().map(|&value| graph.as_constant(value)).collect::<Option<_>>()?;
    let from = graph.type_of(*operands.first()?);
    if from.lanes != ty.lanes {
        return None;
    }
    eval::lane(op, from.element, ty.element, &lanes)?.ok()
}

fn binary<E: Emit + ?Sized>(graph: &mut E, op: BinaryOp, ty: Type, x: E::Value, y: E::Value) -> Option<E::Value> {
    match (graph.as_constant(x), graph.as_constant(y)) {
        (_, Some(bits)) => with_constant(graph, op, ty, x, bits),
        (Some(_), None) if op.commutes() => Some(graph.binary(op, y, x)),
        _ if x == y && op.is_idempotent() => Some(x),
        _ if x == y && matches!(op, Sub | Xor) => Some(graph.constant(ty, 0)),
        _ => None,
    }
}

fn with_constant<E: Emit + ?Sized>(graph: &mut E, op: BinaryOp, ty: Type, x: E::Value, bits: u64) -> Option<E::Value> {
    let ones = low_bits(ty.bits());
    if op.identity(ty) == Some(bits) {
        return Some(x);
    }
    match op {
        Mul | And | UMin if bits == 0 => return Some(graph.constant(ty, 0)),
        Or | UMax if bits == ones => return Some(graph.constant(ty, ones)),
        URem if bits.is_power_of_two() => return Some(graph.binary_constant(And, x, bits - 1)),
        UDiv if bits.is_power_of_two() => return Some(graph.binary_constant(LShr, x, bits.ilog2().into())),
        _ => {}
    }
    match graph.definition(x)? {
        (Op::Compare(predicate), &[left, right]) if op == Xor => {
            Some(graph.emit(Op::Compare(predicate.inverse()), ty, &[left, right]))
        }
        // A chain of vector adds keeps one constant in a register, where the folded sums would need one each.
        (Op::Binary(inner), &[base, constant]) if *inner == op && op.commutes() && !(op == Add && ty.is_vector()) => {
            let joined = eval::lane(&Op::Binary(op), ty.element, ty.element, &[graph.as_constant(constant)?, bits])?;
            Some(graph.binary_constant(op, base, joined.ok()?))
        }
        _ => None,
    }
}

fn compare<E: Emit + ?Sized>(
    graph: &mut E,
    predicate: Predicate,
    ty: Type,
    x: E::Value,
    y: E::Value,
) -> Option<E::Value> {
    if graph.as_constant(x).is_some() && graph.as_constant(y).is_none() {
        return Some(graph.emit(Op::Compare(predicate.swapped()), ty, &[y, x]));
    }
    if predicate == Predicate::ULT && graph.as_binary(x, URem).is_some_and(|(_, divisor)| divisor == y) {
        return Some(graph.constant(ty, 1));
    }
    (x == y && predicate.domain != Domain::Float).then(|| graph.constant(ty, predicate.accepts(Outcomes::EQUAL).into()))
}

fn select<E: Emit + ?Sized>(
    graph: &mut E,
    ty: Type,
    condition: E::Value,
    then: E::Value,
    otherwise: E::Value,
) -> Option<E::Value> {
    if let Some(holds) = graph.as_constant(condition) {
        return Some(if holds != 0 { then } else { otherwise });
    }
    if then == otherwise {
        return Some(then);
    }
    if let Some(inverse) = graph.as_not(condition).filter(|_| !ty.is_boolean()) {
        return Some(graph.select(inverse, otherwise, then));
    }
    match (graph.as_constant(then), graph.as_constant(otherwise)) {
        _ if graph.type_of(condition) != ty => None,
        (Some(1), Some(0)) => Some(condition),
        (Some(0), Some(1)) => Some(graph.not(condition)),
        (_, Some(0)) if then == condition => Some(condition),
        _ => None,
    }
}

fn cast<E: Emit + ?Sized>(graph: &mut E, op: CastOp, ty: Type, x: E::Value) -> Option<E::Value> {
    if graph.type_of(x) == ty {
        return Some(x);
    }
    let (&Op::Cast(inner), &[source]) = graph.definition(x)? else { return None };
    let joined = match (inner, op) {
        (CastOp::Extend(sign), CastOp::Trunc) if graph.type_of(source).bits() < ty.bits() => CastOp::Extend(sign),
        (CastOp::Extend(_), CastOp::Trunc) if graph.type_of(source) == ty => return Some(source),
        (CastOp::Extend(_) | CastOp::Trunc, CastOp::Trunc) if !graph.type_of(source).is_boolean() => CastOp::Trunc,
        (CastOp::Extend(Sign::Unsigned), CastOp::Extend(_)) => inner,
        // A mask meets other vectors only by way of one integer.
        (CastOp::Bitcast, _) if graph.type_of(source).is_boolean() != ty.is_boolean() => return None,
        (CastOp::Extend(_) | CastOp::Bitcast, _) if inner == op => op,
        _ => return None,
    };
    Some(graph.emit(Op::Cast(joined), ty, &[source]))
}

fn offset<E: Emit + ?Sized>(graph: &mut E, pointer: E::Value, bytes: E::Value) -> Option<E::Value> {
    let added = graph.as_constant(bytes)?;
    if added == 0 {
        return Some(pointer);
    }
    let (Op::PtrAdd, &[base, earlier]) = graph.definition(pointer)? else { return None };
    let total = graph.as_constant(earlier)?.wrapping_add(added);
    let total = graph.constant(graph.type_of(bytes), total);
    Some(graph.offset(base, total))
}

fn extract<E: Emit + ?Sized>(graph: &mut E, ty: Type, vector: E::Value, lane: E::Value) -> Option<E::Value> {
    let lane = graph.as_constant(lane).map(|lane| lane as usize);
    let bits = match graph.definition(vector)? {
        (Op::Broadcast, &[x]) => return Some(x),
        (Op::BuildVector, lanes) => return lanes.get(lane?).copied(),
        (Op::Const(bits), _) => *bits,
        (Op::ConstLanes(lanes), _) => *lanes.get(lane?)?,
        (Op::StepVector, _) => lane? as u64,
        _ => return None,
    };
    Some(graph.constant(ty, bits))
}
