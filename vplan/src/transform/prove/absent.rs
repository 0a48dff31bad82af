//! Leaves a loop to scalar code where a masked load would read from an absent array.
//!
//! Such a load is right, since no lane is on, but takes a core hundreds of cycles if its page is unmapped. An absent
//! array is a null or dangling pointer, which one test before the loop finds; a test of each mask would slow every loop.

use itertools::Itertools;

use crate::analysis::Guard;
use crate::analysis::linear::Arithmetic;
use crate::interpret::PAGE_BYTES;
use crate::ir::{Emit, Predicate, Type};
use crate::lanes::site::{Footprint, Site};
use crate::lanes::{Context, Outcome, Proving};

pub(crate) fn guard_absent_arrays(loop_plan: &mut Proving, context: &Context) -> Outcome {
    if !context.abilities.has_slow_idle_load() || context.is_shader {
        return Ok(());
    }
    let is_masked_load = |site: &&Site| !site.writes && site.recipe.is_some_and(|id| loop_plan.plan[id].mask.is_some());
    let sites = loop_plan.known.sites.iter().filter(is_masked_load);
    let streams = sites.filter(|site| !site.repeats && matches!(site.footprint, Footprint::Stream { .. }));
    for start in streams.filter_map(|site| site.footprint.start().cloned()).collect_vec() {
        let mut setup = loop_plan.setup();
        let start = start.build(&mut setup, Type::PTR);
        let address = setup.as_integer(start);
        // No system maps its first page.
        let is_mapped = setup.compare_constant(Predicate::UGE, address, PAGE_BYTES);
        loop_plan.guard(Guard::NotNull, is_mapped);
    }
    Ok(())
}
