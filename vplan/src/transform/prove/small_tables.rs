//! Marks the loads from a table that fits a few registers, so that a stage holds it there and permutes.
//!
//! The index must count whole entries from zero, all of them must be readable, and no store may reach them.

use crate::ir::{Flags, Sign};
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
        if let Some((assumption, bound)) =
            is_whole.then(|| site.clone()).and_then(|site| site.readable_while(&mut loop_plan.setup(), 0))
        {
            loop_plan.assume(assumption, bound);
            loop_plan.known.tables.push((load, greatest as u16 + 1));
        }
    }
    Ok(())
}
