//! Spares lanes that are off their part in masked stores, where the target makes them pay for it.
//!
//! A masked store that is slow or missing becomes a plain one where all lanes are on, and otherwise a loop over the set
//! bits of its mask. Stores that follow one another under one mask share both, if no other store reaches their bytes.

use crate::analysis::linear::Arithmetic;
use crate::ir::{Access, BinaryOp, CastOp, Emit, Flags, Op, Predicate, Sign, Type, UnaryOp, low_bits};
use crate::lanes::{Abilities, Proven};
use crate::plan::{Carry, Editor, Kind, Plan, Recipe, RecipeId, RecipeMap, Rewrite};

/// How often all lanes are taken to be on. Data that has such runs gains more than its price says.
const FULL_SHARE: f32 = 1.0 / 32.0;

pub(crate) fn spare_idle_lanes(loop_plan: &mut Proven, abilities: &dyn Abilities) {
    let plan = &loop_plan.plan;
    let accesses = plan[loop_plan.body].recipes.iter().copied().filter(|&id| plan[id].kind.is_anchored());
    let accesses: Vec<RecipeId> = accesses.collect();
    let is_visited = |id: RecipeId| masked_store(plan, id).is_some_and(|ty| abilities.has_slow_masked_store(ty));
    let visited: RecipeMap<()> = accesses.iter().filter(|&&id| is_visited(id)).map(|&id| (id, ())).collect();
    if visited.is_empty() {
        return;
    }
    let joins = |[one, other]: [RecipeId; 2]| {
        [one, other].iter().all(|&id| visited.contains_key(id) && plan[id].flags.contains(Flags::APART))
            && plan[one].mask == plan[other].mask
    };
    let waits: RecipeMap<()> =
        accesses.windows(2).filter(|pair| joins([pair[0], pair[1]])).map(|pair| (pair[0], ())).collect();
    let mut stores = Vec::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        if !visited.contains_key(id) {
            return Rewrite::Keep;
        }
        stores.push(editor.plan[id].clone());
        if !waits.contains_key(id) {
            store_active_lanes(editor, &std::mem::take(&mut stores));
        }
        Rewrite::Remove
    });
    loop_plan.plan.remove_dead();
}

/// What `id` stores, if it is a masked store of consecutive lanes that fit a word of bits.
fn masked_store(plan: &Plan, id: RecipeId) -> Option<Type> {
    let (Kind::Op(Op::Store(_)) | Kind::Replicate(Op::Store(_))) = plan[id].kind else { return None };
    let (mask, ty) = (plan[id].mask.filter(|_| plan[id].length.is_none())?, plan.accessed_type(id));
    let is_sparse = plan[mask].ty.is_vector() && !plan.is_invariant(mask) && plan[mask].op() != Some(&Op::FirstLanes);
    let fits_word = !ty.lanes.scalable && ty.lanes.min <= 64 && ty.lanes.min.is_power_of_two();
    (is_sparse && fits_word && ty.fills_lanes() && ty.bits() * u32::from(ty.lanes.min) >= 64).then_some(ty)
}

fn store_active_lanes(editor: &mut Editor, stores: &[Recipe]) {
    let mask = stores[0].mask.expect("it is masked");
    let lanes = u32::from(editor.type_of(mask).lanes.min);
    let bits = editor.emit(Op::Cast(CastOp::Bitcast), Type::int(lanes), &[mask]);
    let bits = editor.resize(Sign::Unsigned, bits, lanes.max(editor.index_type().bits()));
    let is_full = editor.compare_constant(Predicate::EQ, bits, low_bits(lanes));
    let [full, partial] = ["all.lanes", "some.lanes"].map(|name| editor.plan.add_region(name));
    (editor.plan[full].trips, editor.plan[partial].trips) = (FULL_SHARE, 1.0 - FULL_SHARE);
    for store in stores {
        editor.at(full).emit(Op::Store(access_of(store)), Type::VOID, &store.operands);
    }
    visit_bits(&mut editor.at(partial), stores, bits, lanes);
    editor.recipe(Kind::If([full, partial]), Type::VOID, &[is_full]);
}

fn access_of(store: &Recipe) -> Access {
    let (Kind::Op(Op::Store(access)) | Kind::Replicate(Op::Store(access))) = store.kind else {
        unreachable!("it is a store")
    };
    access
}

fn visit_bits(editor: &mut Editor, stores: &[Recipe], bits: RecipeId, lanes: u32) {
    let (any, region) = (editor.compare_constant(Predicate::NE, bits, 0), editor.plan.add_region("set.bits"));
    // As in the price of scalar code, half the lanes are taken to be on.
    editor.plan[region].trips = lanes as f32 / 2.0;
    let mut each = editor.at(region);
    let left = each.phi(Carry::Threaded, bits);
    let lane = each.unary(UnaryOp::TrailingZeros, left);
    let lane = each.resize(Sign::Unsigned, lane, each.index_type().bits());
    for store in stores {
        let (access, value) = (access_of(store), each.extract(store.operands[1], lane));
        let bytes = each.type_of(value).element.bytes(each.index_type().bits() as u8);
        let offset = each.scale(lane, bytes.into());
        let address = each.offset(store.operands[0], offset);
        each.emit(Op::Store(Access { align: access.align.min(bytes as u16), ..access }), Type::VOID, &[address, value]);
    }
    let below = each.binary_constant(BinaryOp::Add, left, u64::MAX);
    let rest = each.binary(BinaryOp::And, left, below);
    let is_last = each.compare_constant(Predicate::EQ, rest, 0);
    each.plan[left].operands[1] = rest;
    each.recipe(Kind::Break, Type::VOID, &[is_last]);
    editor.add(Recipe::new(Kind::Loop(region), Type::VOID, &[]).masked(Some(any)));
}
