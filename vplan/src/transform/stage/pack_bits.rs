//! Packs tests into a word by a move from the mask, where each iteration shifts its bit one place further.
//!
//! The bits of a vector are rotated into place as one scalar, which joins the first lane of the accumulator.

use super::repeats::{counter, lane_value};
use crate::ir::{BinaryOp, CastOp, Compound, Emit, Op, Sign, Type, UnaryOp};
use crate::lanes::Proven;
use crate::plan::{Editor, Kind, Recipe, RecipeId, Rewrite};

pub(crate) fn pack_bits(loop_plan: &mut Proven) {
    let (index, mut changed) = (loop_plan.index, false);
    let is_fold = |kind: &Kind| matches!(kind, Kind::Accumulate(BinaryOp::Or | BinaryOp::Xor | BinaryOp::Add));
    if loop_plan.find(is_fold).is_empty() {
        return;
    }
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        if is_fold(&editor.plan[id].kind)
            && let Some(word) = packed(editor, &editor.plan[id].clone(), index)
        {
            (editor.plan[id].operands[1], editor.plan[id].mask, changed) = (word, None, true);
        }
        Rewrite::Keep
    });
    if changed {
        loop_plan.plan.remove_dead();
    }
}

/// A vector that folds to the same as what `fold` takes in.
fn packed(editor: &mut Editor, fold: &Recipe, index: RecipeId) -> Option<RecipeId> {
    let (ty, lanes) = (fold.ty, u32::from(fold.ty.lanes.min));
    (ty.is_vector()
        && !ty.lanes.scalable
        && ty.fills_lanes()
        && (4..=ty.bits()).contains(&lanes)
        && fold.length.is_none())
    .then_some(())?;
    let (chosen, shifted) = match editor.definition(fold.operands[1])? {
        (Op::Select, &[test, shifted, zero])
            if editor.as_constant(zero) == Some(0) && editor.type_of(test).is_vector() =>
        {
            (Some(test), shifted)
        }
        _ => (None, fold.operands[1]),
    };
    let (bit, amount) = editor.as_binary(shifted, BinaryOp::Shl).filter(|_| editor.type_of(shifted) == ty)?;
    let test = match editor.as_extend(bit) {
        Some((Sign::Unsigned, test)) if editor.type_of(test).is_boolean() => Some(test),
        _ => (editor.as_constant(bit) == Some(1)).then_some(None)?,
    };
    // Only the low bits of the amount count: the source masks it, or has no greater one.
    let mut count = editor.as_extend(amount).map_or(amount, |(_, narrow)| narrow);
    if let Some((low, _)) = editor
        .as_binary(count, BinaryOp::And)
        .filter(|&(_, mask)| editor.as_constant(mask) == Some(u64::from(ty.bits() - 1)))
    {
        count = editor.as_extend(low).map_or(low, |(_, narrow)| narrow);
    }
    counter(editor.plan, count, index)?;
    let mask = [fold.mask, chosen, test].into_iter().flatten().reduce(|outer, inner| editor.both(outer, inner))?;
    let mask = editor.unary(UnaryOp::Freeze, mask);
    let bits = editor.emit(Op::Cast(CastOp::Bitcast), Type::int(lanes), &[mask]);
    let [bits, first] =
        [bits, lane_value(editor, count, index)].map(|value| editor.resize(Sign::Unsigned, value, ty.bits()));
    let word = editor.compound(Compound::FunnelLeft, &[bits, bits, first]);
    let (zeros, lane) = (editor.constant(ty, 0), editor.index(0));
    Some(editor.emit(Op::Insert, ty, &[zeros, word, lane]))
}
