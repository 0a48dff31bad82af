//! Gives every recipe that varies the lanes of the stage, and broadcasts what is uniform where a vector is needed.
//!
//! What the target cannot do on a whole vector is marked for replication. A uniform recipe under a varying mask runs
//! if any lane is active, and a masked division divides by one in the lanes that are off.

use std::sync::Arc;

use super::in_turn::{InTurn, indexed};
use super::widen_bitmaps::BitmapWidener;
use super::widen_memory::MemoryWidener;
use crate::ir::{BinaryOp, Emit, Lanes, Op, Type};
use crate::lanes::condition::junction;
use crate::lanes::variation::Variation;
use crate::lanes::{Abilities, Outcome, Proven, Reason, Stage};
use crate::plan::{Across, Editor, Expression, Kind, RecipeId, RecipeMap, RegionId, Rewrite};

pub(crate) fn widen(loop_plan: &mut Proven, abilities: &dyn Abilities, stage: Stage) -> Outcome {
    let (body, middle, vf) = (loop_plan.body, loop_plan.middle, stage.vf);
    let mut variation = Variation::of(&loop_plan.plan, body);
    variation.region(&loop_plan.plan, middle, body);
    let (bitmaps, in_turn) = (BitmapWidener::new(loop_plan, abilities, stage)?, InTurn::of(loop_plan, stage)?);
    let mut memory = MemoryWidener::new(loop_plan, stage);
    let widener = Widener { abilities, variation, vf, body, partial_lanes: partial_lanes(loop_plan, vf) };
    loop_plan.plan.rewrite(body, |editor, id| {
        if let Some(rewrite) = in_turn.widen(editor, id) {
            return rewrite;
        }
        let is_access = editor.plan[id].op().is_some_and(|op| op.access().is_some());
        let is_wide = editor.plan[id].operands.iter().any(|&operand| editor.type_of(operand).is_vector());
        match editor.plan[id].kind {
            Kind::Bit => Rewrite::Replace(bitmaps.read(editor, id)),
            Kind::SetBit => {
                bitmaps.write(editor, id);
                Rewrite::Remove
            }
            _ if is_access && is_wide => memory.widen(editor, id),
            _ => widener.recipe(editor, id),
        }
    });
    for phi in loop_plan.plan.walk(body) {
        if let (Kind::Phi(_), Some(region)) = (&loop_plan.plan[phi].kind, loop_plan.plan[phi].region) {
            widen_next(loop_plan.plan.edit(region), phi);
        }
    }
    loop_plan.plan.rewrite(middle, |editor, id| widener.recipe(editor, id));
    loop_plan.plan.remove_dead();
    mark_replication(loop_plan, abilities, vf)
}

/// The lanes of each accumulator that a partial reduction feeds.
fn partial_lanes(loop_plan: &Proven, vf: Lanes) -> RecipeMap<Lanes> {
    let plan = &loop_plan.plan;
    let recipes = plan[loop_plan.body].recipes.iter().chain(&plan[loop_plan.middle].recipes);
    let bundles = recipes.filter(|&&id| matches!(plan[id].kind, Kind::Expression(_)));
    bundles
        .flat_map(|&id| {
            let (sums, source) = (plan[id].operands[0], plan[id].operands[1]);
            let fewest = if vf.scalable { 1 } else { 2 };
            let lanes = vf.over((plan[id].ty.bits() / plan[source].ty.bits()).min(u32::from(vf.min) / fewest));
            [(id, lanes), (sums, lanes)]
        })
        .collect()
}

/// Broadcasts the next value of a wide phi, if that is uniform.
fn widen_next(mut editor: Editor, phi: RecipeId) {
    let (lanes, next) = (editor.type_of(phi).lanes, editor.plan[phi].operands[1]);
    if editor.type_of(next).lanes != lanes {
        let region = editor.region;
        let place = editor.plan[region].recipes.iter().position(|&id| id == next).map_or(0, |place| place + 1);
        let phis =
            editor.plan[region].recipes.iter().take_while(|&&id| matches!(editor.plan[id].kind, Kind::Phi(_))).count();
        let merges =
            editor.plan[region].recipes[place..].iter().take_while(|&&id| editor.plan[id].kind == Kind::Merge).count();
        let rest = editor.plan[region].recipes.split_off(phis.max(place + merges));
        editor.plan[phi].operands[1] = editor.broadcast(next, lanes);
        editor.plan[region].recipes.extend(rest);
    }
}

struct Widener<'a> {
    abilities: &'a dyn Abilities,
    variation: Variation,
    vf: Lanes,
    body: RegionId,
    partial_lanes: RecipeMap<Lanes>,
}

impl Widener<'_> {
    fn recipe(&self, editor: &mut Editor, id: RecipeId) -> Rewrite {
        let lanes = self.partial_lanes.get(id).copied().unwrap_or(self.vf);
        let first = editor.plan[id].operands.first().copied();
        let is_wide =
            |editor: &Editor, value: Option<RecipeId>| value.is_some_and(|value| editor.type_of(value).is_vector());
        if self.variation.varies(id) {
            editor.plan[id].ty.lanes = lanes;
        }
        match editor.plan[id].kind.clone() {
            Kind::Op(op) if self.variation.varies(id) => self.operation(editor, id, &op),
            Kind::Op(_) => {
                let mask = editor.plan[id].mask;
                editor.plan[id].mask = mask.map(|mask| any_lane(editor, mask));
            }
            Kind::Phi(_) if editor.region == self.body && self.variation.varies(id) => {
                broadcast(editor, id, 0..1, lanes)
            }
            Kind::Loop(region) => {
                editor.plan[id].mask = editor.plan[id].mask.map(|mask| any_lane(editor, mask));
                for phi in editor.plan[region].recipes.clone() {
                    let is_phi = matches!(editor.plan[phi].kind, Kind::Phi(_));
                    if is_phi && self.variation.varies(phi) && !self.variation.varies(editor.plan[phi].operands[0]) {
                        broadcast(editor, phi, 0..1, lanes);
                    }
                }
            }
            Kind::Break | Kind::If(_) if is_wide(editor, first) => {
                editor.plan[id].operands[0] = self.condition(editor, editor.plan[id].operands[0]);
            }
            Kind::Final | Kind::Merge => editor.plan[id].ty = editor.type_of(editor.plan[id].operands[0]),
            Kind::Active => return Rewrite::Replace(editor.broadcast(editor.plan[id].operands[0], lanes)),
            Kind::LastLane if !is_wide(editor, first) => return first.into(),
            // A counter adds its one step for each active lane.
            Kind::Accumulate(BinaryOp::Add) if !self.variation.varies(id) => broadcast(editor, id, 0..0, self.vf),
            Kind::Accumulate(_) | Kind::Horner(_) => broadcast(editor, id, 1..usize::MAX, self.vf),
            Kind::Scan(_) | Kind::HornerScan(_) | Kind::Splice => broadcast(editor, id, 0..usize::MAX, self.vf),
            Kind::Across(across) if !is_wide(editor, editor.plan[id].operands.last().copied()) => {
                broadcast(editor, id, across.leading_operands()..usize::MAX, self.vf);
            }
            Kind::Expression(expression) => self.expression(editor, id, &expression, lanes),
            // An index that was loaded through counters that cancel has turned out to be the same in every lane.
            Kind::Indexed(scale) if !self.variation.varies(id) => {
                let (base, index) = (editor.plan[id].operands[0], editor.plan[id].operands[1]);
                return Rewrite::Replace(indexed(editor, base, index, scale));
            }
            Kind::Phi(_) | Kind::Break | Kind::If(_) | Kind::LastLane | Kind::Across(_) => {}
            Kind::Bit | Kind::SetBit => unreachable!("bitmaps are widened apart"),
            Kind::Induction | Kind::HeaderMask | Kind::Packed | Kind::Indexed(_) | Kind::Yield(_) => {}
            Kind::Input(_) | Kind::Quantity(_) | Kind::State(_) | Kind::Block(_) => {}
            Kind::EndPointer(_) | Kind::Replicate(_) | Kind::BuildStructVector => unreachable!("widening makes these"),
        }
        Rewrite::Keep
    }

    fn operation(&self, editor: &mut Editor, id: RecipeId, op: &Op) {
        match op {
            Op::Call(_) => {
                editor.plan[id].kind = Kind::Replicate(op.clone());
                broadcast(editor, id, 0..0, self.vf);
            }
            Op::Select => broadcast(editor, id, 1..3, self.vf),
            _ => broadcast(editor, id, 0..usize::MAX, self.vf),
        }
        if let Some(mask) = editor.plan[id].mask.filter(|_| matches!(op, Op::Binary(_))) {
            let one = editor.constant(editor.type_of(id), 1);
            editor.plan[id].operands[1] = editor.select(mask, editor.plan[id].operands[1], one);
            editor.plan[id].mask = None;
        }
    }

    /// The vector loop is left if any lane of any part leaves, and an inner loop once all of its own have.
    fn condition(&self, editor: &mut Editor, leaves: RecipeId) -> RecipeId {
        if editor.region == self.body {
            return editor.recipe(Kind::Across(Across::AnyOf), Type::BOOL, &[leaves]);
        }
        let stays = editor.not(leaves);
        let any_stays = match junction(editor, stays) {
            Some((true, shared, own)) if !editor.type_of(shared).is_vector() => {
                let any = any_lane(editor, own);
                editor.both(shared, any)
            }
            _ => any_lane(editor, stays),
        };
        editor.not(any_stays)
    }

    fn expression(&self, editor: &mut Editor, id: RecipeId, expression: &Expression, lanes: Lanes) {
        editor.plan[id].ty.lanes = lanes;
        broadcast(editor, id, 0..1, lanes);
        broadcast(editor, id, 1..usize::MAX, self.vf);
        let types: Vec<Type> = editor.plan[id].operands.iter().map(|&operand| editor.type_of(operand)).collect();
        let whole = expression.whole.clone().expect("a reduction's bundle starts as a whole");
        let mut widened = Expression::expanding(expression.name, &whole, &types);
        let is_natural = lanes.times(types[0].bits() / types[1].bits()) == self.vf;
        widened.whole.take_if(|whole| !is_natural || !self.abilities.supports(whole, types[0], false));
        editor.plan[id].kind = Kind::Expression(Arc::new(widened));
    }
}

fn any_lane(editor: &mut Editor, mask: RecipeId) -> RecipeId {
    if editor.type_of(mask).is_vector() { editor.emit(Op::AnyLane, Type::BOOL, &[mask]) } else { mask }
}

/// Gives `lanes` to those operands of `id` that are scalars, and its mask the lanes of its last operand or result.
fn broadcast(editor: &mut Editor, id: RecipeId, places: std::ops::Range<usize>, lanes: Lanes) {
    let is_sums = places == (0..1);
    for place in places.start..places.end.min(editor.plan[id].operands.len()) {
        let operand = editor.plan[id].operands[place];
        if !editor.type_of(operand).is_vector() {
            editor.plan[id].operands[place] = editor.broadcast(operand, lanes);
        }
    }
    if let Some(mask) = editor.plan[id].mask.filter(|_| !is_sums) {
        editor.plan[id].mask = Some(editor.broadcast(mask, lanes));
    }
}

fn mark_replication(loop_plan: &mut Proven, abilities: &dyn Abilities, vf: Lanes) -> Outcome {
    for id in loop_plan.plan.walk(loop_plan.body) {
        let (plan, recipe) = (&loop_plan.plan, &loop_plan.plan[id]);
        let ty = if recipe.ty == Type::VOID {
            recipe.operands.last().map_or(recipe.ty, |&value| plan[value].ty)
        } else {
            recipe.ty
        };
        let is_masked = recipe.mask.is_some_and(|mask| plan[mask].ty.is_vector());
        let op = match &recipe.kind {
            Kind::Op(op @ (Op::Compress | Op::Expand)) if !abilities.supports(op, ty, false) => {
                return loop_plan
                    .blocked(Reason::Unsupported(format!("a {op} of {ty}, which the target cannot do")), id);
            }
            Kind::Op(op) if ty.is_vector() && !op.effects().is_empty() && !abilities.supports(op, ty, is_masked) => op,
            Kind::Op(op) if recipe.mask.is_some() && recipe.ty == Type::TUPLE => op,
            Kind::Replicate(op) => op,
            _ => continue,
        };
        if vf.scalable || recipe.mask.is_some() && recipe.ty.element == crate::ir::Scalar::Tuple {
            return loop_plan
                .blocked(Reason::Unsupported(format!("a {op} that cannot be done a lane at a time here")), id);
        }
        loop_plan.plan[id].kind = Kind::Replicate(op.clone());
    }
    Ok(())
}
