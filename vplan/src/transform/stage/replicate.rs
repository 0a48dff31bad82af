//! Unrolls replicating recipes by VF, into a scalar for each lane, and puts masked scalars under branches.
//!
//! A lane's operands are extracts, which fold where the vector was itself built from scalars. Vector users get a
//! `BuildVector`, or a `BuildStructVector` for a call with several results. Lanes run in ascending order.

use smallvec::SmallVec;

use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Emit, Op, Scalar, Sign, Type};
use crate::lanes::Proven;
use crate::plan::{Editor, Kind, Recipe, RecipeId, Rewrite};

/// More indices than this would not stay in registers.
const MOST_EARLY_LANES: u16 = 8;

/// Returns whether any recipe was unrolled by VF.
pub(crate) fn replicate(loop_plan: &mut Proven) -> bool {
    let recipes = &loop_plan.plan.recipes;
    let replicates = recipes.values().any(|recipe| matches!(recipe.kind, Kind::Replicate(_)));
    if !replicates && !recipes.values().any(|recipe| is_masked_scalar(loop_plan, recipe)) {
        return false;
    }
    for region in [loop_plan.body, loop_plan.middle] {
        loop_plan.plan.rewrite(region, |editor, id| {
            let recipe = editor.plan[id].clone();
            let value = match &recipe.kind {
                Kind::Replicate(op) => by_lane(editor, op, &recipe),
                Kind::Op(Op::Field(field)) if editor.plan[recipe.operands[0]].kind == Kind::BuildStructVector => {
                    let tuples = editor.plan[recipe.operands[0]].operands.clone();
                    let fields: Vec<_> = tuples
                        .iter()
                        .map(|&tuple| editor.emit(Op::Field(*field), recipe.ty.lane(), &[tuple]))
                        .collect();
                    editor.emit(Op::BuildVector, recipe.ty, &fields)
                }
                Kind::Op(_) if recipe.mask.is_some_and(|mask| !editor.type_of(mask).is_vector()) => {
                    editor.guarded(recipe)
                }
                _ => return Rewrite::Keep,
            };
            Rewrite::Replace(value)
        });
    }
    loop_plan.plan.remove_dead();
    replicates
}

fn is_masked_scalar(loop_plan: &Proven, recipe: &Recipe) -> bool {
    recipe.op().is_some() && recipe.mask.is_some_and(|mask| !loop_plan.plan[mask].ty.is_vector())
}

fn by_lane(editor: &mut Editor, op: &Op, recipe: &Recipe) -> RecipeId {
    let widest =
        recipe.operands.iter().map(|&operand| editor.type_of(operand).lanes.min).fold(recipe.ty.lanes.min, u16::max);
    // Until the first lane is stored, the indices can still be read from memory one by one, which spares the extracts.
    let indices = matches!(op, Op::Scatter(..)).then(|| recipe.operands[1]);
    let early = indices.filter(|&indices| widest <= MOST_EARLY_LANES && is_loaded(editor, indices));
    let early: Vec<_> = (0..widest.into()).map(|lane| early.map(|indices| lane_of(editor, indices, lane))).collect();
    let lanes: Vec<RecipeId> =
        (0..).zip(early).map(|(lane, index)| one_lane(editor, op, recipe, lane, index)).collect();
    match recipe.ty.element {
        Scalar::Void => lanes[0],
        Scalar::Tuple => editor.recipe(Kind::BuildStructVector, recipe.ty, &lanes),
        _ => editor.emit(Op::BuildVector, recipe.ty, &lanes),
    }
}

fn is_loaded(editor: &Editor, value: RecipeId) -> bool {
    let source = &editor.plan[editor.as_extend(value).map_or(value, |(_, narrow)| narrow)];
    matches!(source.op(), Some(Op::Load(_))) && source.mask.is_none()
}

fn lane_of(editor: &mut Editor, value: RecipeId, lane: u64) -> RecipeId {
    let place = editor.index(lane);
    if editor.type_of(value).is_vector() { editor.extract(value, place) } else { value }
}

/// `index` is this lane of the second operand, if that has been taken out already.
fn one_lane(editor: &mut Editor, op: &Op, recipe: &Recipe, lane: u64, index: Option<RecipeId>) -> RecipeId {
    let mask = recipe.mask.map(|mask| lane_of(editor, mask, lane));
    let own = |(place, &operand)| index.filter(|_| place == 1).unwrap_or_else(|| lane_of(editor, operand, lane));
    let mut operands: SmallVec<[RecipeId; 4]> = recipe.operands.iter().enumerate().map(own).collect();
    let (ty, index_bits) = (recipe.ty.lane(), editor.index_type().bits());
    let op = match op.access() {
        Some(access) => {
            let stored = (ty == Type::VOID).then(|| operands.pop()).flatten();
            let bytes = stored.map_or(ty, |value| editor.type_of(value)).element.bytes(index_bits as u8);
            let offset = match *op {
                Op::Gather(_, scale) | Op::Scatter(_, scale) => {
                    let index = editor.resize(Sign::Signed, operands[1], index_bits);
                    editor.scale(index, scale.into())
                }
                Op::LoadStrided(_) | Op::StoreStrided(_) => editor.binary_constant(BinaryOp::Mul, operands[1], lane),
                _ => editor.index(lane * u64::from(bytes)),
            };
            operands = [editor.offset(operands[0], offset)].into_iter().chain(stored).collect();
            let access = crate::ir::Access { align: access.align.min(1 << bytes.trailing_zeros()), ..access };
            if stored.is_some() { Op::Store(access) } else { Op::Load(access) }
        }
        None => op.clone(),
    };
    editor.guarded(Recipe { flags: recipe.flags, ..Recipe::new(Kind::Op(op), ty, &operands).masked(mask) })
}
