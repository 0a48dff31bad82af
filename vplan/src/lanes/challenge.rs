//! Conditions under which a new value beats the best so far.

use super::condition::junction;
use crate::ir::{BinaryOp, Compound, Domain, Emit, Flags, Op, Outcomes, Predicate};
use crate::plan::{Editor, RecipeId};

/// The condition `mask && value predicate holder`, under which `value` takes the holder's place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Challenge {
    pub value: RecipeId,
    pub predicate: Predicate,
    pub mask: Option<RecipeId>,
    /// Whether a value that is a NaN wins too.
    pub nan_wins: bool,
}

impl Challenge {
    /// Reads `condition`, or its inverse if `inverted`, as a challenge to `holder`.
    pub fn of(editor: &mut Editor, condition: RecipeId, inverted: bool, holder: RecipeId) -> Option<Self> {
        let Some((is_conjunction, x, y)) = junction(editor, condition) else {
            return Self::comparison(editor, condition, inverted, holder);
        };
        let (challenge, other) = [(x, y), (y, x)]
            .into_iter()
            .find_map(|(compared, other)| Some((Self::comparison(editor, compared, inverted, holder)?, other)))?;
        let other = if inverted { editor.not(other) } else { other };
        if is_conjunction != inverted {
            return Some(Self { mask: Some(other), ..challenge });
        }
        let (Op::Compare(Predicate::UNO), &[tested, same]) = editor.definition(other)? else { return None };
        let is_number = |bits| !crate::ir::eval::float_value(bits, editor.type_of(same).element).is_nan();
        let tests_value =
            tested == challenge.value && (same == tested || editor.as_constant(same).is_some_and(is_number));
        tests_value.then_some(Self { nan_wins: true, ..challenge })
    }

    /// Reads `next` as a minimum or maximum of `holder` and a value, perhaps under a condition. Also says whether that
    /// reading fails for a holder that is a NaN.
    pub fn of_extreme(editor: &mut Editor, next: RecipeId, holder: RecipeId) -> Option<(Self, bool)> {
        let Some((Op::Select, &[condition, then, otherwise])) = editor.definition(next) else {
            return Self::of_plain_extreme(editor, next, holder);
        };
        let extreme = if then == holder { otherwise } else { Some(then).filter(|_| otherwise == holder)? };
        let (challenge, needs_number) = Self::of_plain_extreme(editor, extreme, holder)?;
        let mask = if then == holder { editor.not(condition) } else { condition };
        Some((Self { mask: Some(mask), ..challenge }, needs_number))
    }

    /// The same with no condition.
    pub fn of_plain_extreme(editor: &Editor, next: RecipeId, holder: RecipeId) -> Option<(Self, bool)> {
        let (op, &[x, y]) = editor.definition(next)? else { return None };
        let (value, holder_is_first) = if x == holder { (y, true) } else { (Some(x).filter(|_| y == holder)?, false) };
        let has_no_nans = editor.plan[next].flags.contains(Flags::NO_NANS);
        let ordered = |strict, loose| if holder_is_first { strict } else { loose };
        let (predicate, needs_number) = match op {
            Op::Binary(BinaryOp::SMin) => (Predicate::SLT, false),
            Op::Binary(BinaryOp::SMax) => (Predicate::SGT, false),
            Op::Binary(BinaryOp::UMin) => (Predicate::ULT, false),
            Op::Binary(BinaryOp::UMax) => (Predicate::UGT, false),
            Op::Binary(BinaryOp::FLesser) if !holder_is_first => (Predicate::OLT, false),
            Op::Binary(BinaryOp::FGreater) if !holder_is_first => (Predicate::OGT, false),
            Op::Binary(BinaryOp::FLesser) if has_no_nans => (Predicate::OLE, false),
            Op::Binary(BinaryOp::FGreater) if has_no_nans => (Predicate::OGE, false),
            Op::Compound(Compound::MinNum) => (ordered(Predicate::OLT, Predicate::OLE), true),
            Op::Compound(Compound::MaxNum) => (ordered(Predicate::OGT, Predicate::OGE), true),
            _ => return None,
        };
        Some((Self { value, predicate, mask: None, nan_wins: false }, needs_number))
    }

    fn comparison(editor: &Editor, condition: RecipeId, inverted: bool, holder: RecipeId) -> Option<Self> {
        let (&Op::Compare(predicate), &[x, y]) = editor.definition(condition)? else { return None };
        let predicate = if inverted { predicate.inverse() } else { predicate };
        let (value, mut predicate) = match (x == holder, y == holder) {
            (false, true) => (x, predicate),
            (true, false) => (y, predicate.swapped()),
            _ => return None,
        };
        if editor.plan[condition].flags.contains(Flags::NO_NANS) {
            predicate.outcomes -= Outcomes::UNORDERED;
        }
        let is_order = predicate.orders() && !predicate.accepts(Outcomes::UNORDERED);
        is_order.then_some(Self { value, predicate, mask: None, nan_wins: false })
    }

    /// The operation that picks the winner.
    pub fn op(self) -> BinaryOp {
        use BinaryOp::*;
        let (lesser, greater) = match self.predicate.domain {
            Domain::Int(sign) => sign.pick((SMin, SMax), (UMin, UMax)),
            Domain::Float => (FLesser, FGreater),
        };
        if self.predicate.accepts(Outcomes::LESS) { lesser } else { greater }
    }
}
