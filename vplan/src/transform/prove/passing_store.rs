//! Lets a stream of stores pass over a cell that every iteration reads, as in `a[i] -= a[k]`.
//!
//! A round ends with the iteration that writes the cell, and the next loads it anew. So that iteration must read it
//! first, and nothing but the vector loop may use what was read.

use crate::analysis::Assumption;
use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Emit, Op, Predicate};
use crate::lanes::Proving;
use crate::lanes::site::Footprint;
use crate::plan::{Quantity, RecipeId, RecipeMap};

/// Bounds the rounds if the two sites are such a cell and a store into its array, and says whether they are.
pub(super) fn end_round_at_cell(loop_plan: &mut Proving, pair: [usize; 2]) -> bool {
    let [cell, store] = [pair[0].min(pair[1]), pair[0].max(pair[1])].map(|place| loop_plan.known.sites[place].clone());
    let (Some(address), Footprint::Stream { start: at, .. }, &Footprint::Stream { ref start, stride: stride @ 1.. }) =
        (cell.cell, &cell.footprint, &store.footprint)
    else {
        return false;
    };
    let gap = at.plus(-1, start, loop_plan.plan.index_type.bits());
    let later = &loop_plan.known.sites[pair[0].max(pair[1])..];
    let is_read_first = later.iter().all(|site| site.cell != cell.cell)
        && loop_plan.known.sites.iter().all(|site| site.cell != cell.cell || !site.writes);
    let is_plain = !store.repeats
        && store.recipe.is_some()
        && !loop_plan.has_early_exit()
        && loop_plan.plan.frame.pieces.is_empty();
    if !(cell.shares_base_with(&store, &loop_plan.plan)
        && is_read_first
        && is_plain
        && stays_in_loop(loop_plan, address))
    {
        return false;
    }
    let mut setup = loop_plan.setup();
    let ty = setup.index_type();
    let (gap, round) = (gap.build(&mut setup, ty), setup.quantity(Quantity::RoundStart));
    let passed = setup.scale(round, stride);
    let gap = setup.binary(BinaryOp::Sub, gap, passed);
    let is_ahead = setup.compare_constant(Predicate::SGT, gap, -cell.bytes as u64);
    let clear = setup.binary_constant(BinaryOp::Add, gap, (stride - store.bytes) as u64);
    let clear = setup.binary_constant(BinaryOp::SMax, clear, 0);
    let before = setup.binary_constant(BinaryOp::UDiv, clear, stride as u64);
    let (through, all) = (setup.binary_constant(BinaryOp::Add, before, 1), setup.index(u64::MAX));
    let room = setup.select(is_ahead, through, all);
    loop_plan.assume(Assumption::Round, room);
    loop_plan.known.exact_rounds = true;
    true
}

/// Whether no bound, guard, address, induction or way out is made of what the set-up loads from `address`.
fn stays_in_loop(loop_plan: &Proving, address: RecipeId) -> bool {
    let (plan, mut tainted) = (&loop_plan.plan, RecipeMap::new());
    for &id in &plan[loop_plan.setup].recipes {
        let is_read = matches!(plan[id].op(), Some(Op::Load(_))) && plan[id].operands[0] == address;
        tainted.extend((is_read || plan[id].inputs().any(|input| tainted.contains_key(input))).then_some((id, ())));
    }
    let is_tainted = |id: RecipeId| tainted.contains_key(id);
    let is_plain_user =
        |id: RecipeId| plan[id].op().is_some() && !plan[id].ty.is_pointer() || !plan[id].inputs().any(is_tainted);
    let mut outside =
        [loop_plan.middle, loop_plan.resume, loop_plan.finish].into_iter().flat_map(|region| plan.walk(region));
    !plan.frame.values().any(is_tainted)
        && plan.walk(loop_plan.body).into_iter().all(is_plain_user)
        && !outside.any(|id| plan[id].inputs().any(is_tainted))
}
