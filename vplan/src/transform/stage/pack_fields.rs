//! Loop-aware SLP: like work on all fields of a record is done on the records as they lie in memory.
//!
//! What a group of stores interleaves is packed from the top down: like operations become one of as many times the
//! lanes, until the fields of one load are reached, which then need no shuffle, or values that are narrower to shuffle.
//! Fields that all go into one sum are
//! packed too, and any slices of the result take their place.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{CastOp, Emit, Flags, Op};
use crate::lanes::Proven;
use crate::plan::{Editor, Kind, Plan, RecipeId, RecipeMap, Rewrite};

/// How many operations deep fields are followed.
const DEPTH: u32 = 12;

pub(crate) fn pack_fields(loop_plan: &mut Proven) {
    let splits = |kind: &Kind| matches!(kind, Kind::Op(Op::Deinterleave { .. } | Op::Interleave));
    let fields = loop_plan.find(splits);
    if fields.first().is_none_or(|&field| loop_plan.plan[field].ty.lanes.scalable) {
        return;
    }
    let (uses, body) = (loop_plan.plan.use_counts(), loop_plan.body);
    let (mut packer, mut slices) = (Packer::default(), RecipeMap::new());
    let sums = summed_fields(loop_plan, &uses);
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        // What an inner loop packed would not be there after it.
        if editor.region != body {
            return Rewrite::Keep;
        }
        let operands = editor.plan[id].operands.clone();
        if editor.plan[id].op() == Some(&Op::Interleave) && gain(editor.plan, &operands, DEPTH) > 0 {
            return Rewrite::Replace(packer.pack(editor, &operands, DEPTH));
        }
        // The last fold of a record takes in all its slices, and the others go.
        let Some(folds) = sums.iter().find(|folds| folds.contains(&id)) else { return Rewrite::Keep };
        slices.insert(id, operands[1]);
        let Some(values) = folds.iter().map(|&fold| slices.get(fold).copied()).collect::<Option<Vec<_>>>() else {
            return Rewrite::Replace(operands[0]);
        };
        let (packed, ty, mut fold) =
            (packer.pack(editor, &values, DEPTH), editor.type_of(values[0]), editor.plan[id].clone());
        let fold_slice = |sums, place: usize| {
            (fold.operands[0], fold.operands[1]) =
                (sums, editor.emit(Op::Slice(place as u16 * ty.lanes.min), ty, &[packed]));
            editor.add(fold.clone())
        };
        Rewrite::Replace((0..values.len()).fold(operands[0], fold_slice))
    });
    loop_plan.plan.remove_dead();
}

/// The folds into one accumulator that take in each field of a record, in the order of the fields.
fn summed_fields(loop_plan: &Proven, uses: &RecipeMap<u32>) -> Vec<Vec<RecipeId>> {
    let plan = &loop_plan.plan;
    let is_fold = |&id: &RecipeId| {
        let recipe = &plan[id];
        recipe.ty.is_vector()
            && recipe.region == Some(loop_plan.body)
            && recipe.mask.or(recipe.length).is_none()
            && plan[recipe.operands[1]].ty == recipe.ty
            && uses[id] == 1
    };
    let accumulator = |id: RecipeId| {
        let chain = std::iter::successors(Some(id), |&id| {
            matches!(plan[id].kind, Kind::Accumulate(_)).then(|| plan[id].operands[0])
        });
        chain.last()
    };
    let folds = loop_plan.find(|kind| matches!(kind, Kind::Accumulate(_))).into_iter().filter(is_fold);
    let keyed = folds.filter_map(|id| {
        let (record, member) = first_field(plan, plan[id].operands[1], DEPTH)?;
        Some(((accumulator(id), record), member, id))
    });
    let records = keyed.sorted().chunk_by(|each| each.0);
    let records = records.into_iter().map(|(_, folds)| folds.map(|each| each.2).collect_vec());
    records
        .filter(|folds| {
            folds.len() > 1
                && gain(plan, &folds.iter().map(|&id| plan[id].operands[1]).collect_vec(), DEPTH)
                    > plan[folds[0]].ty.bits() as i32
        })
        .collect()
}

/// The load and the member of the first field that `id` is made of.
fn first_field(plan: &Plan, id: RecipeId, depth: u32) -> Option<(RecipeId, u8)> {
    match plan.operation(id).filter(|_| depth > 0)? {
        (&Op::Deinterleave { member, .. }, &[record]) => Some((record, member)),
        (op, operands) if op.is_lane_wise() => {
            operands.iter().take(2).find_map(|&operand| first_field(plan, operand, depth / 2))
        }
        _ => None,
    }
}

/// How the values for all fields come about.
enum Shape {
    /// They are these members of one record.
    Fields(RecipeId, Vec<u8>),
    /// By one operation on these values.
    Alike(Op, Vec<Vec<RecipeId>>),
    Other,
}

fn shape(plan: &Plan, values: &[RecipeId], depth: u32) -> Shape {
    let Some(definitions) = values.iter().map(|&value| plan.operation(value)).collect::<Option<Vec<_>>>() else {
        return Shape::Other;
    };
    let (op, operands) = definitions[0];
    let member = |&(op, own): &(&Op, &[RecipeId])| match *op {
        Op::Deinterleave { factor, member } if usize::from(factor) == values.len() && own == operands => Some(member),
        _ => None,
    };
    if let Some(members) = definitions.iter().map(member).collect() {
        return Shape::Fields(operands[0], members);
    }
    let is_alike = |&(other, own): &(&Op, &[RecipeId])| {
        other == op && own.iter().map(|&id| plan[id].ty).eq(operands.iter().map(|&id| plan[id].ty))
    };
    let is_plain = op.is_lane_wise()
        && op.effects().is_empty()
        && *op != Op::Cast(CastOp::Bitcast)
        && operands.iter().all(|&id| plan[id].ty.is_vector());
    if depth == 0
        || !is_plain
        || values.iter().all_equal()
        || plan.is_invariant(values[0])
        || !definitions.iter().all(is_alike)
    {
        return Shape::Other;
    }
    let place = |place: usize| definitions.iter().map(|own| own.1[place]).collect();
    Shape::Alike(op.clone(), (0..operands.len()).map(place).collect())
}

/// How many more shuffles of whole records packing `values` saves than it needs, each weighed by the bits of a field.
fn gain(plan: &Plan, values: &[RecipeId], depth: u32) -> i32 {
    // A mask may be as wide as any lanes.
    let weight =
        |values: &[RecipeId]| if plan[values[0]].ty.is_boolean() { 32 } else { plan[values[0]].ty.bits() as i32 };
    let (mut seen, mut pending, mut gain) = (Vec::new(), vec![(values.to_vec(), depth)], 0);
    while let Some((values, depth)) = pending.pop() {
        if seen.contains(&values) {
            continue;
        }
        match shape(plan, &values, depth) {
            Shape::Fields(_, members) => {
                gain += weight(&values) * i32::from(members.into_iter().eq(0..values.len() as u8))
            }
            Shape::Alike(_, operands) => pending.extend(operands.into_iter().map(|values| (values, depth - 1))),
            Shape::Other => gain -= weight(&values) * i32::from(!values.iter().all(|&value| plan.is_invariant(value))),
        }
        seen.push(values);
    }
    // Packing also saves the shuffle at the top, if there is anything to pack.
    gain + weight(values)
        * i32::from(seen.len() > 1 || gain >= 0 && matches!(shape(plan, values, depth), Shape::Fields(..)))
}

#[derive(Default)]
struct Packer(FxHashMap<Vec<RecipeId>, RecipeId>);

impl Packer {
    /// What interleaving `values` gives.
    fn pack(&mut self, editor: &mut Editor, values: &[RecipeId], depth: u32) -> RecipeId {
        let (own, count) = (editor.type_of(values[0]), values.len() as u16);
        let ty = own.with_lanes(own.lanes.times(count.into()));
        let is_uniform = values.iter().all_equal()
            && matches!(editor.definition(values[0]), Some((Op::Const(_) | Op::Broadcast, _)));
        let packed = match shape(editor.plan, values, depth) {
            _ if let Some(&known) = self.0.get(values) => known,
            Shape::Fields(record, members) if members.iter().copied().eq(0..count as u8) => record,
            Shape::Fields(record, members) => {
                let source = |lane: u16| lane - lane % count + u16::from(members[usize::from(lane % count)]);
                editor.emit(Op::Shuffle((0..ty.lanes.min).map(source).collect()), ty, &[record, record])
            }
            Shape::Alike(op, operands) => {
                let flags = values.iter().fold(Flags::PERMISSIONS, |flags, &value| flags & editor.plan[value].flags);
                let operands = operands.iter().map(|values| self.pack(editor, values, depth - 1)).collect_vec();
                editor.emit_with(op, ty, &operands, flags)
            }
            Shape::Other if is_uniform => {
                let lane = editor.index(0);
                let scalar = editor.extract(values[0], lane);
                editor.broadcast(scalar, ty.lanes)
            }
            Shape::Other => editor.emit(Op::Interleave, ty, values),
        };
        *self.0.entry(values.to_vec()).or_insert(packed)
    }
}
