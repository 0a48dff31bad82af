//! The shapes of conditions.

use smallvec::SmallVec;

use crate::ir::{BinaryOp, Domain, Emit, Op, Outcomes, Predicate, Sign};
use crate::lanes::Abilities;
use crate::plan::{Editor, RecipeId};

/// The most conditions that one exit is split into.
const MOST_DISJUNCTS: usize = 16;

/// Whether `condition` is an and, rather than an or, and its two sides.
pub(crate) fn junction(editor: &Editor, condition: RecipeId) -> Option<(bool, RecipeId, RecipeId)> {
    match editor.definition(condition)? {
        (Op::Binary(BinaryOp::And), &[x, y]) => Some((true, x, y)),
        (Op::Binary(BinaryOp::Or), &[x, y]) => Some((false, x, y)),
        (Op::Select, &[x, y, no]) if editor.as_constant(no) == Some(0) => Some((true, x, y)),
        (Op::Select, &[x, yes, y]) if editor.as_constant(yes) == Some(1) => Some((false, x, y)),
        _ => None,
    }
}

/// Conditions, each perhaps inverted, of which `condition` holds if any does. Earlier ones guard later ones.
pub(crate) fn disjuncts(editor: &Editor, condition: RecipeId) -> SmallVec<[(RecipeId, bool); 2]> {
    let (mut found, mut pending) = (SmallVec::new(), vec![(condition, false)]);
    while let Some((id, inverted)) = pending.pop() {
        match (editor.as_not(id), junction(editor, id)) {
            (Some(inner), _) => pending.push((inner, !inverted)),
            (_, Some((is_and, x, y))) if is_and == inverted && found.len() + pending.len() < MOST_DISJUNCTS => {
                pending.extend([(y, inverted), (x, inverted)]);
            }
            _ => found.push((id, inverted)),
        }
    }
    found
}

/// The width of the lanes that `condition` is worked out in.
pub(crate) fn condition_bits(body: &Editor, mut condition: RecipeId) -> u32 {
    while let Some((_, &[first, ..])) = body.definition(condition).filter(|_| body.type_of(condition).is_boolean()) {
        condition = first;
    }
    let source = body.as_extend(condition).map_or(condition, |(_, narrow)| narrow);
    body.type_of(source).bits().next_power_of_two().max(8)
}

/// A comparison of a value with an invariant, which holds for any of several values just if it holds for their `fold`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Threshold {
    pub fold: BinaryOp,
    pub predicate: Predicate,
    pub bound: RecipeId,
}

impl Threshold {
    /// The threshold that `test` is, and the value that it tests.
    pub fn of(editor: &Editor, abilities: &dyn Abilities, test: RecipeId) -> Option<(Self, RecipeId)> {
        let (&Op::Compare(predicate), &[x, y]) = editor.definition(test)? else { return None };
        let (predicate, value, bound) =
            if editor.plan.is_invariant(x) { (predicate.swapped(), y, x) } else { (predicate, x, y) };
        let (ty, is_zero) = (editor.type_of(value), editor.as_constant(bound) == Some(0));
        let fold = match (predicate.domain, predicate.accepts(Outcomes::LESS)) {
            _ if predicate == Predicate::EQ && is_zero => BinaryOp::UMin,
            _ if predicate == Predicate::NE && is_zero => BinaryOp::Or,
            _ if predicate == Predicate::SLT && is_zero => BinaryOp::Or,
            _ if predicate == Predicate::OLT => BinaryOp::FLesser,
            _ if predicate == Predicate::OGT => BinaryOp::FGreater,
            (Domain::Float, _) => return None,
            _ if !predicate.orders() => return None,
            (Domain::Int(Sign::Signed), true) => BinaryOp::SMin,
            (Domain::Int(Sign::Signed), false) => BinaryOp::SMax,
            (Domain::Int(Sign::Unsigned), true) => BinaryOp::UMin,
            (Domain::Int(Sign::Unsigned), false) => BinaryOp::UMax,
        };
        let is_cheap = !ty.is_pointer()
            && ty.fills_lanes()
            && abilities.supports(&Op::Binary(fold), ty.with_lanes(abilities.lanes(ty.bits())), false);
        (is_cheap && editor.plan.is_invariant(bound)).then_some((Self { fold, predicate, bound }, value))
    }
}
