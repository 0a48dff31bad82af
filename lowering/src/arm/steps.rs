//! Sums with multiples of vscale, which no constant folding joins.
//!
//! ```text
//! (p + a * vscale) + b * vscale   becomes  p + (a + b) * vscale
//! (p + a * vscale) + x            becomes  (p + x) + a * vscale
//! ```
//!
//! So the parts of an unrolled loop share one address, from which each access counts whole vectors, and one sum steps it.

use vplan_core::ir::BinaryOp::{Add, Mul, Shl};
use vplan_core::ir::{Emit, Function, Instruction, Op, Value, sign_extend};

use crate::legalize::Legalizer;

/// The constant by which `value` is a multiple of vscale.
pub fn times_vscale(function: &Function, value: Value) -> Option<i64> {
    let (op, operands) = function.operation(value)?;
    let factor = match (op, operands.get(1).map(|&factor| &function[factor].op)) {
        (Op::VScale, _) => return Some(1),
        (Op::Binary(Mul), Some(&Op::Const(factor))) => sign_extend(factor, function[value].ty.bits()),
        (Op::Binary(Shl), Some(&Op::Const(amount @ ..32))) => 1 << amount,
        _ => return None,
    };
    times_vscale(function, operands[0])?.checked_mul(factor)
}

pub(super) fn combine(graph: &mut Legalizer, sum: &Instruction) -> Option<Value> {
    let (Op::PtrAdd | Op::Binary(Add), &[inner, last]) = (&sum.op, &sum.operands[..]) else { return None };
    let (_, &[base, step]) = graph.definition(inner).filter(|definition| *definition.0 == sum.op)? else { return None };
    let first = times_vscale(&graph.function, step)?;
    let (base, step) = match times_vscale(&graph.function, last) {
        Some(second) => {
            let vscale = graph.emit(Op::VScale, graph.index_type(), &[]);
            (base, graph.binary_constant(Mul, vscale, first.checked_add(second)? as u64))
        }
        None if sum.op == Op::PtrAdd && !graph.is_invariant(inner) => (graph.offset(base, last), step),
        None => return None,
    };
    Some(graph.emit(sum.op.clone(), sum.ty, &[base, step]))
}
