//! Algebra on the floats of a shader, beyond the exact folds that all code gets.
//!
//! A subtraction becomes the sum with a negation, which GPUs do for free, and operands that commute are put in
//! order, so that equal values look equal. A rule that can change a result needs every permission on each
//! operation that it looks at; like the shading languages, it then assumes finite values.

use smallvec::SmallVec;

use super::{Interface, Intrinsic, Transcendental};
use crate::ir::BinaryOp::{FAdd, FDiv, FMul, FSub};
use crate::ir::UnaryOp::{FAbs, FNeg, Sqrt};
use crate::ir::{Compound, Emit, Flags, Op, ShadingOp, Type, eval};
use crate::plan::{Editor, Plan, RecipeId};

/// Applies the rules to each recipe, once.
pub fn apply_algebra(plan: &mut Plan, interface: &Interface) {
    let uses = plan.use_counts();
    plan.rewrite(plan.root, |editor, id| {
        let Some((op, operands)) = editor.plan.operation(id) else { return None.into() };
        let (op, operands) = (op.clone(), SmallVec::<[RecipeId; 4]>::from_slice(operands));
        let (ty, flags) = (editor.plan[id].ty, editor.plan[id].flags);
        let is_loose = |&id: &RecipeId| editor.plan[id].flags.contains(Flags::PERMISSIONS);
        let is_private = |id: &RecipeId| is_loose(id) && uses.get(*id) == Some(&1);
        let may_factor = op == FLRP && is_loose(&id) && operands[..2].iter().all(is_private);
        let may_regroup = is_loose(&id) && operands.first().is_some_and(is_loose);
        match interface.intrinsic(editor.plan, id) {
            Some(Intrinsic::Math(function)) => transcendental(editor, function, &operands, flags),
            _ => reduce(editor, &op, ty, &operands, flags)
                .or_else(|| may_regroup.then(|| regroup(editor, &op, &operands, flags))?)
                .or_else(|| may_factor.then(|| factor_out(editor, &operands, flags))?),
        }
        .into()
    });
}

const FLRP: Op = Op::Shading(ShadingOp::Flrp);

/// Adds an operation whose result has the type of its first operand, or something simpler in its place.
pub fn simplified<E: Emit<Value = RecipeId>>(graph: &mut E, op: Op, operands: &[RecipeId], flags: Flags) -> RecipeId {
    let ty = graph.type_of(operands[0]);
    reduce(graph, &op, ty, operands, flags).unwrap_or_else(|| graph.emit_with(op, ty, operands, flags))
}

/// The value of a float constant.
pub(super) fn number<E: Emit>(graph: &E, value: E::Value) -> Option<f64> {
    let ty = graph.type_of(value);
    graph.as_constant(value).filter(|_| ty.is_float()).map(|bits| eval::float_value(bits, ty.element))
}

/// What `value` is the negation of.
pub(super) fn negated<E: Emit>(graph: &E, value: E::Value) -> Option<E::Value> {
    graph.definition(value).filter(|(op, _)| **op == Op::Unary(FNeg)).map(|(_, operands)| operands[0])
}

fn reduce<E: Emit<Value = RecipeId>>(
    graph: &mut E,
    op: &Op,
    ty: Type,
    operands: &[RecipeId],
    flags: Flags,
) -> Option<RecipeId> {
    if operands.iter().all(|&operand| graph.as_constant(operand).is_some()) {
        return op.expand(graph, ty, operands);
    }
    let is_loose = flags.contains(Flags::PERMISSIONS);
    let rank = |graph: &E, value| (graph.as_constant(value).is_some(), value);
    let constant = operands.get(1).and_then(|&second| number(graph, second));
    let add = |graph: &mut E, op, operands: &[RecipeId]| Some(simplified(graph, op, operands, flags));
    match (op, operands) {
        (
            Op::Binary(FAdd | FMul) | Op::Compound(Compound::MinNum | Compound::MaxNum | Compound::MulAdd),
            &[x, y, ..],
        ) if rank(graph, x) > rank(graph, y) => add(graph, op.clone(), &[&[y, x], &operands[2..]].concat()),
        (Op::Unary(FNeg), &[x]) => negated(graph, x),
        (Op::Unary(FAbs), &[x]) => add(graph, op.clone(), &[negated(graph, x)?]),
        (Op::Binary(FSub), &[x, y]) => {
            let opposite = add(graph, Op::Unary(FNeg), &[y])?;
            add(graph, Op::Binary(FAdd), &[x, opposite])
        }
        (Op::Binary(FAdd), &[x, _]) if is_loose && constant == Some(0.0) => Some(x),
        (Op::Binary(FMul | FDiv), &[x, _]) if constant == Some(1.0) => Some(x),
        (Op::Binary(FMul), &[x, _]) if constant == Some(-1.0) => add(graph, Op::Unary(FNeg), &[x]),
        (Op::Binary(FMul), &[_, zero]) if is_loose && constant == Some(0.0) => Some(zero),
        (Op::Binary(FDiv), &[x, y]) if is_loose && number(graph, x) != Some(1.0) => {
            let one = graph.float(ty, 1.0);
            let reciprocal = add(graph, Op::Binary(FDiv), &[one, y])?;
            add(graph, Op::Binary(FMul), &[x, reciprocal])
        }
        (Op::Compound(Compound::MulAdd), &[x, y, z]) => {
            let is_trivial = |value: f64| value.abs() == 1.0 || is_loose && value == 0.0;
            let folds = constant.is_some_and(is_trivial)
                || is_loose && (number(graph, x).is_some() || number(graph, z) == Some(0.0));
            let product = folds.then(|| add(graph, Op::Binary(FMul), &[x, y]))??;
            add(graph, Op::Binary(FAdd), &[product, z])
        }
        (Op::Compound(Compound::MinNum), &[x, _]) if constant == Some(1.0) => match graph.definition(x)? {
            (Op::Compound(Compound::MaxNum), &[inner, zero]) if number(graph, zero) == Some(0.0) => {
                add(graph, Op::Shading(ShadingOp::Saturate), &[inner])
            }
            _ => None,
        },
        (Op::Shading(ShadingOp::Saturate), &[x]) => (graph.definition(x)?.0 == op).then_some(x),
        (Op::Shading(ShadingOp::Flrp), &[a, b, t]) if is_loose => flrp(graph, a, b, t, flags),
        (Op::Compare(_), &[x, y]) if graph.as_constant(y).is_some() => {
            let (condition, arms) = constant_choice(graph, x)?;
            let [then, otherwise] = arms.map(|arm| graph.emit(op.clone(), ty, &[arm, y]));
            Some(graph.select(condition, then, otherwise))
        }
        _ => None,
    }
}

/// The condition and the arms of a select between constants.
fn constant_choice<E: Emit>(graph: &E, value: E::Value) -> Option<(E::Value, [E::Value; 2])> {
    let (Op::Select, &[condition, then, otherwise]) = graph.definition(value)? else { return None };
    graph.as_constant(then).and(graph.as_constant(otherwise)).map(|_| (condition, [then, otherwise]))
}

/// The interpolations that need none of the general forms.
fn flrp<E: Emit<Value = RecipeId>>(
    graph: &mut E,
    a: RecipeId,
    b: RecipeId,
    t: RecipeId,
    flags: Flags,
) -> Option<RecipeId> {
    let binary = |graph: &mut E, op, x, y| simplified(graph, Op::Binary(op), &[x, y], flags);
    let end = |graph: &E, t| number(graph, t).filter(|&t| t == 0.0 || t == 1.0).map(|t| if t == 0.0 { a } else { b });
    if let Some(end) = end(graph, t).or((a == b).then_some(a)) {
        return Some(end);
    }
    if let Some((condition, arms)) = constant_choice(graph, t)
        && let [Some(then), Some(otherwise)] = arms.map(|arm| end(graph, arm))
    {
        return Some(graph.select(condition, then, otherwise));
    }
    if number(graph, a) == Some(0.0) {
        return Some(binary(graph, FMul, b, t));
    }
    let (x, y) = graph.as_binary(b, FAdd).filter(|&(x, y)| x == a || y == a)?;
    let step = binary(graph, FMul, if x == a { y } else { x }, t);
    Some(binary(graph, FAdd, a, step))
}

/// `(x op c) op d` becomes `x op (c op d)`, unless the joined constant overflows or vanishes.
fn regroup(editor: &mut Editor, op: &Op, operands: &[RecipeId], flags: Flags) -> Option<RecipeId> {
    let (&Op::Binary(inner @ (FAdd | FMul)), &[first, outer]) = (op, operands) else { return None };
    let (x, constant) = editor.as_binary(first, inner)?;
    number(editor, constant).and(number(editor, outer))?;
    let joined = editor.binary(inner, constant, outer);
    let value = number(editor, joined)? as f32;
    (value.is_normal() || inner == FAdd && value == 0.0).then(|| simplified(editor, op.clone(), &[x, joined], flags))
}

/// `flrp(x op y, x op z, t)` becomes `x op flrp(y, z, t)`.
fn factor_out(editor: &mut Editor, operands: &[RecipeId], flags: Flags) -> Option<RecipeId> {
    let orders = |(x, y)| [(x, y), (y, x)];
    let (op, common, from, to) = [FAdd, FMul].into_iter().find_map(|op| {
        let (a, b) = (editor.as_binary(operands[0], op)?, editor.as_binary(operands[1], op)?);
        itertools::iproduct!(orders(a), orders(b)).find(|(a, b)| a.0 == b.0).map(|(a, b)| (op, a.0, a.1, b.1))
    })?;
    let inner = simplified(editor, FLRP, &[from, to, operands[2]], flags);
    Some(simplified(editor, Op::Binary(op), &[common, inner], flags))
}

fn transcendental(
    editor: &mut Editor,
    function: Transcendental,
    operands: &[RecipeId],
    flags: Flags,
) -> Option<RecipeId> {
    let x = operands[0];
    let last = number(editor, *operands.last()?).filter(|_| flags.contains(Flags::APPROXIMATE))?;
    match (number(editor, x), function, last) {
        (Some(first), ..) => Some(editor.float(editor.type_of(x), function.evaluate(first, last))),
        (_, Transcendental::Pow, 0.5) => Some(simplified(editor, Op::Unary(Sqrt), &[x], flags)),
        (_, Transcendental::Pow, 1.0) => Some(x),
        (_, Transcendental::Pow, 2.0) => Some(simplified(editor, Op::Binary(FMul), &[x, x], flags)),
        _ => None,
    }
}
