//! Finds a way for lanes to share each value that goes round the loop, or declines the loop.
//!
//! Each kind has a file. They add recipes at the end of the body and leave it to [`schedule`] to order them.

mod carries;
mod contest;
mod copies;
mod horner;
mod packing;
mod recurrence;
mod reduction;
mod rotation;
mod saturation;
mod scan;
mod selection;

use crate::lanes::chain::trace;
use crate::lanes::phi_users::PhiUsers;
use crate::lanes::schedule;
use crate::lanes::{Context, Outcome, Reason, Recognizing};
use crate::plan::{RecipeId, RecipeMap};

/// What the users of each phi, or of its next value, are to use in its place.
type Replacements = RecipeMap<RecipeId>;

pub(crate) fn resolve_phis(loop_plan: &mut Recognizing, context: &Context) -> Outcome {
    if loop_plan.open_phis().is_empty() && loop_plan.breaks().is_empty() {
        return Ok(());
    }
    let copies = copies::detach(loop_plan);
    let late_loads = selection::late_loads(loop_plan);
    let mut users = PhiUsers::of(loop_plan, &late_loads)?;
    if packing::pack_accesses(loop_plan, &users) {
        schedule(loop_plan)?;
        loop_plan.remove_dead();
        users = PhiUsers::of(loop_plan, &late_loads)?;
    }
    let mut selected = selection::select_lanes(loop_plan, context, &users, &late_loads);
    selected.extend(carries::count_carries(loop_plan, &users));
    let mut replacements = Replacements::new();
    for &phi in users.phis.iter().filter(|phi| !selected.contains(phi)) {
        resolve(loop_plan, context, &users, phi, &mut replacements)?;
    }
    copies::attach(loop_plan, &copies);
    loop_plan.plan.replace_uses(&replacements);
    loop_plan.remove_dead();
    schedule(loop_plan)
}

fn resolve(
    loop_plan: &mut Recognizing,
    context: &Context,
    users: &PhiUsers,
    phi: RecipeId,
    replacements: &mut Replacements,
) -> Outcome {
    if !users.depends(loop_plan.ends(phi).1, phi) {
        recurrence::splice(loop_plan, phi, replacements);
        return Ok(());
    }
    let escapes = users.escapes(users.sources(phi));
    let resolved = match trace(loop_plan, users, phi) {
        Some(chain) if escapes => scan::scan(loop_plan, phi, &chain, replacements),
        Some(chain) => reduction::reduce(loop_plan, context, phi, &chain),
        None if escapes && let Some(chain) = scan::float_extreme(loop_plan, users, phi) => {
            scan::scan(loop_plan, phi, &chain, replacements)
        }
        None if !escapes && saturation::capped_sum(loop_plan, users, phi).is_some() => Ok(()),
        None if !escapes && rotation::reduce_rotations(loop_plan, users, phi).is_some() => Ok(()),
        None => horner::recognize(loop_plan, users, phi, escapes, replacements),
    };
    resolved.or_else(|reason: Reason| loop_plan.blocked(reason, phi))
}
