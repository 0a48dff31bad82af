//! Makes two gathers or strided loads of neighbouring elements one, of elements twice as wide.
//!
//! Each lane of such a load costs about the same whatever its width. Neither may have a mask, and no store or exit may
//! stand between them.

use crate::ir::{Access, AccessKind, BinaryOp, CastOp, Effects, Emit, Op, Scalar, Type};
use crate::lanes::Proven;
use crate::plan::{Editor, Kind, Plan, RecipeId, RecipeMap, Rewrite};

/// Where the lanes of a load are, but for a constant.
#[derive(Clone, Copy, PartialEq)]
struct Lanes {
    base: RecipeId,
    /// The indices, or the stride.
    spread: RecipeId,
    scale: Option<u8>,
    ty: Type,
}

struct Load {
    id: RecipeId,
    lanes: Lanes,
    offset: i64,
}

pub(crate) fn pair_loads(loop_plan: &mut Proven) {
    let pairs = find_pairs(&loop_plan.plan, &loop_plan.plan[loop_plan.body].recipes);
    if pairs.is_empty() {
        return;
    }
    let mut values = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        if let Some([earlier, later]) = pairs.iter().find(|pair| pair[0].id == id) {
            let halves = load_both(editor, id, earlier.lanes.ty, (later.offset - earlier.offset).min(0));
            let order = if earlier.offset < later.offset { [earlier.id, later.id] } else { [later.id, earlier.id] };
            values.extend(order.into_iter().zip(halves));
        }
        values.get(id).copied().map_or(Rewrite::Keep, Rewrite::Replace)
    });
    loop_plan.plan.remove_dead();
}

/// Each pair in the order of the body.
fn find_pairs(plan: &Plan, recipes: &[RecipeId]) -> Vec<[Load; 2]> {
    let (mut waiting, mut pairs): (Vec<Load>, _) = (Vec::new(), Vec::new());
    for &id in recipes {
        if plan[id].kind.effects().intersects(Effects::WRITES | Effects::OBSERVABLE) {
            waiting.clear();
        }
        let Some(load) = as_load(plan, id) else { continue };
        let bytes = u64::from(load.lanes.ty.bits() / 8);
        match waiting.iter().position(|other| other.lanes == load.lanes && other.offset.abs_diff(load.offset) == bytes)
        {
            Some(place) => pairs.push([waiting.remove(place), load]),
            None => waiting.push(load),
        }
    }
    pairs
}

fn as_load(plan: &Plan, id: RecipeId) -> Option<Load> {
    let ((op, operands), ty) = (plan.operation(id)?, plan[id].ty);
    let (access, scale) = match *op {
        Op::Gather(access, scale) => (access, Some(scale)),
        Op::LoadStrided(access) => (access, None),
        _ => return None,
    };
    let is_plain = access.kind == AccessKind::Plain && !plan[operands[0]].ty.is_vector() && !ty.lanes.scalable;
    (is_plain && ty.fills_lanes() && ty.bits() <= 32 && !ty.is_pointer()).then_some(())?;
    let (base, offset) = less_constant(plan, operands[0], &Op::PtrAdd);
    let (spread, ahead) = match scale {
        Some(_) => less_constant_index(plan, operands[1]),
        None => (operands[1], 0),
    };
    Some(Load {
        id,
        lanes: Lanes { base, spread, scale, ty },
        offset: offset.wrapping_add(ahead.wrapping_mul(scale.unwrap_or(0).into())),
    })
}

fn less_constant(plan: &Plan, value: RecipeId, sum: &Op) -> (RecipeId, i64) {
    match plan.operation(value) {
        Some((op, &[x, y]))
            if op == sum
                && let Some(bits) = plan.constant(y) =>
        {
            (x, crate::ir::sign_extend(bits, plan[y].ty.bits()))
        }
        _ => (value, 0),
    }
}

/// The same for indices, if the sum cannot wrap in their width.
fn less_constant_index(plan: &Plan, indices: RecipeId) -> (RecipeId, i64) {
    let (rest, ahead) = less_constant(plan, indices, &Op::Binary(BinaryOp::Add));
    let (least, greatest) = crate::plan::Ranges::default().of(plan, rest).bounds(crate::ir::Sign::Signed);
    let fits = |bound: i128| i32::try_from(bound + i128::from(ahead)).is_ok();
    if plan[indices].ty.bits() == plan.index_type.bits() || fits(least) && fits(greatest) {
        (rest, ahead)
    } else {
        (indices, 0)
    }
}

/// The lower and the upper elements of the pairs that start `shift` bytes from those of the load `id`.
fn load_both(editor: &mut Editor, id: RecipeId, ty: Type, shift: i64) -> [RecipeId; 2] {
    let (operands, shift) = (editor.plan[id].operands.clone(), editor.index(shift as u64));
    let op = match editor.plan[id].kind {
        Kind::Op(Op::Gather(_, scale)) => Op::Gather(Access::aligned(1), scale),
        _ => Op::LoadStrided(Access::aligned(1)),
    };
    let wide = ty.with_element(if ty.is_float() { Scalar::F64 } else { Scalar::Int(2 * ty.bits() as u8) });
    let base = editor.offset(operands[0], shift);
    let pairs = editor.emit(op, wide, &[base, operands[1]]);
    let elements = editor.emit(Op::Cast(CastOp::Bitcast), ty.with_lanes(ty.lanes.times(2)), &[pairs]);
    [0, 1].map(|member| editor.emit(Op::Deinterleave { factor: 2, member }, ty, &[elements]))
}
