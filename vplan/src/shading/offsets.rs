//! Moves the constant part of each offset into its access.
//!
//! An offset is a sum of `amul`s and constants. `a[i + 2].member` starts as `amul(i + 2, stride) + member` and
//! ends as `amul(i, stride)` with `2 * stride + member` in the access, so it shares its multiply with `a[i]`.
//! This runs before multiplies are bundled with adds, which would hide the constants. No negative part moves.

use smallvec::SmallVec;

use super::{Interface, Space, counter_ranges};
use crate::ir::{BinaryOp, Emit, Op, ShadingOp, Sign};
use crate::plan::Ranges;
use crate::plan::{Editor, Plan, RecipeId, Rewrite};

/// The field of a load or store that holds a constant offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetField {
    /// The most bytes that it holds.
    pub limit: u32,
    /// Whether adding it wraps at 32 bits, so that the rest of the offset may be negative.
    pub wraps: bool,
}

/// Fills the field that `field` describes for each kind of memory.
pub fn pull_constant_offsets(plan: &mut Plan, interface: &Interface, field: impl Fn(Space) -> OffsetField) {
    let mut ranges = counter_ranges(plan);
    plan.rewrite(plan.root, |editor, id| {
        if let Some(object) = interface.object(editor.plan, id) {
            pull(editor, id, field(object.space), &mut ranges);
        }
        Rewrite::Keep
    });
    plan.remove_dead();
}

fn pull(editor: &mut Editor, access: RecipeId, field: OffsetField, ranges: &mut Ranges) {
    let (offset, held) = (editor.plan[access].operands[0], editor.plan[access].operands[1]);
    let (ty, mut terms) = (editor.type_of(offset), SmallVec::new());
    let mut constant = split(editor, offset, &mut terms) + split(editor, held, &mut terms);
    for term in &mut terms {
        if let Some((index, stride, bytes)) = shifted_index(editor, *term, field, ranges)
            && constant + bytes <= field.limit.into()
        {
            *term = editor.emit(Op::Shading(ShadingOp::Amul), ty, &[index, stride]);
            constant += bytes;
        }
    }
    let (kept, moved) = if constant <= field.limit.into() { (0, constant) } else { (constant, 0) };
    let kept = editor.constant(ty, kept);
    let offset = terms.into_iter().chain([kept]).reduce(|sum, term| editor.binary(BinaryOp::Add, sum, term));
    let moved = editor.constant(ty, moved);
    editor.plan[access].operands[..2].copy_from_slice(&[offset.unwrap_or(kept), moved]);
}

/// Adds the varying terms of `sum` to `terms`, and returns the total of the others.
fn split(editor: &Editor, sum: RecipeId, terms: &mut SmallVec<[RecipeId; 4]>) -> u64 {
    if let Some((x, y)) = editor.as_binary(sum, BinaryOp::Add) {
        return split(editor, x, terms) + split(editor, y, terms);
    }
    editor.as_constant(sum).unwrap_or_else(|| {
        terms.push(sum);
        0
    })
}

/// For `amul(index + count, stride)`: the index, the stride, and the bytes that the count stands for.
fn shifted_index(
    editor: &Editor,
    term: RecipeId,
    field: OffsetField,
    ranges: &mut Ranges,
) -> Option<(RecipeId, RecipeId, u64)> {
    let (Op::Shading(ShadingOp::Amul), &[sum, stride]) = editor.definition(term)? else { return None };
    let (index, count) = editor.as_binary(sum, BinaryOp::Add)?;
    let bytes = editor.as_constant(count)?.checked_mul(editor.as_constant(stride)?)?;
    let [index_range, count_range] = [index, count].map(|id| ranges.of(editor.plan, id));
    let is_safe = field.wraps || index_range.never_wraps(BinaryOp::Add, count_range, Sign::Unsigned);
    (is_safe && bytes <= field.limit.into()).then_some((index, stride, bytes))
}
