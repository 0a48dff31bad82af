//! Marks the loads from a table that fits a few registers, so that a stage holds it there and permutes.
//!
//! The index must count whole entries from zero, all of them must be readable, and no store may reach them.

use crate::analysis::Guard;
use crate::interpret::PAGE_BYTES;
use crate::ir::{Access, AccessKind, BinaryOp, Emit, Flags, Op, Predicate, Sign};
use crate::lanes::site::Footprint;
use crate::lanes::{Context, Ordered, Outcome};
use crate::plan::{Kind, Ranges};

pub(crate) fn hold_small_tables(loop_plan: &mut Ordered, context: &Context) -> Outcome {
    for place in 0..loop_plan.known.sites.len() {
        let (site, plan) = (&loop_plan.known.sites[place], &loop_plan.plan);
        let (Some(load), Footprint::Table { reach, .. }, false) = (site.recipe, &site.footprint, site.writes) else {
            continue;
        };
        let address = &plan[plan[load].operands[0]];
        let fits = reach + site.bytes <= context.abilities.largest_table().into()
            && site.fills_lanes
            && !plan[load].ty.is_pointer();
        if !fits
            || address.kind != Kind::Indexed(site.bytes as u8)
            || plan[load].flags & (Flags::APART | Flags::IN_TURN) != Flags::APART
        {
            continue;
        }
        let (least, greatest) = Ranges::default().of(plan, address.operands[1]).bounds(Sign::Signed);
        let is_whole = least == 0 && greatest as i64 * site.bytes == *reach;
        if is_whole && make_readable(loop_plan, context, place) {
            loop_plan.known.tables.push((load, greatest as u16 + 1));
        }
    }
    Ok(())
}

/// A table of unknown size can be read if it lies within one page, of which every iteration reads something.
fn make_readable(loop_plan: &mut Ordered, context: &Context, place: usize) -> bool {
    let site = loop_plan.known.sites[place].clone();
    if let Some((assumption, bound)) = site.readable_while(&mut loop_plan.setup(), 0) {
        loop_plan.assume(assumption, bound);
        return true;
    }
    let (Footprint::Table { start, reach }, Some(load)) = (&site.footprint, site.recipe) else { return false };
    let (bytes, is_certain) =
        ((reach + site.bytes) as u64, !site.is_conditional && !site.repeats && !loop_plan.has_early_exit());
    if !(context.read_past_exit && is_certain && bytes.is_power_of_two() && *reach > 0) {
        return false;
    }
    let mut setup = loop_plan.setup();
    let index_type = setup.index_type();
    let start = start.build(&mut setup, index_type);
    let within = setup.binary_constant(BinaryOp::And, start, PAGE_BYTES - 1);
    let fits = setup.compare_constant(Predicate::ULE, within, PAGE_BYTES - bytes);
    loop_plan.guard(Guard::Readable, fits);
    loop_plan.plan[load].kind = Kind::Op(Op::Load(Access { kind: AccessKind::PastExit, ..site.access }));
    true
}
