//! Powers with a constant exponent that a few operations compute within the same error.

use crate::ir::BinaryOp::{FAdd, FDiv, FMul};
use crate::ir::eval::float_value;
use crate::ir::{Emit, Flags, Op, Predicate, UnaryOp};

pub fn simplify<E: Emit>(graph: &mut E, x: E::Value, y: E::Value, is_rough: bool, flags: Flags) -> Option<E::Value> {
    let (ty, flags) = (graph.type_of(x), flags & Flags::FLUSH);
    let exponent = float_value(graph.as_constant(y)?, ty.element);
    let [zero, one, infinity, least] = [0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY].map(|value| graph.float(ty, value));
    let apply = |graph: &mut E, op, x, y| graph.emit_with(Op::Binary(op), ty, &[x, y], flags);
    // Unlike a square root, the power is positive for -0 and for negative infinity.
    let root = |graph: &mut E| {
        let (is_least, unsigned) = (graph.compare(Predicate::OEQ, x, least), apply(graph, FAdd, x, zero));
        let base = graph.select(is_least, infinity, unsigned);
        (base, graph.emit_with(Op::Unary(UnaryOp::Sqrt), ty, &[base], flags))
    };
    let (op, left, right) = match (exponent, is_rough) {
        (0.0, _) => return Some(one),
        (1.0, _) => return Some(x),
        (0.5, _) => return Some(root(graph).1),
        (2.0, _) => (FMul, x, x),
        (-1.0, _) => (FDiv, one, x),
        (-0.5, true) => (FDiv, one, root(graph).1),
        (1.5, true) => {
            let (base, root) = root(graph);
            (FMul, base, root)
        }
        (3.0, true) => (FMul, apply(graph, FMul, x, x), x),
        (-2.0, true) => (FDiv, apply(graph, FDiv, one, x), x),
        (4.0, true) => {
            let square = apply(graph, FMul, x, x);
            (FMul, square, square)
        }
        _ => return None,
    };
    Some(apply(graph, op, left, right))
}
