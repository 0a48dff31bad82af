//! The transforms, in order, under the names that dumps give them.

use crate::lanes::{Context, Ordered, Outcome, Proving, Recognizing};
use crate::transform::{prove, recognize};

/// A transform of plans in phase `P`.
pub(super) struct Pass<P> {
    pub name: &'static str,
    /// Whether it only makes the code faster. The planner then prices the code without it too.
    pub is_optional: bool,
    pub run: fn(&mut P, &Context) -> Outcome,
}

const fn required<P>(name: &'static str, run: fn(&mut P, &Context) -> Outcome) -> Pass<P> {
    Pass { name, is_optional: false, run }
}

const fn optional<P>(name: &'static str, run: fn(&mut P, &Context) -> Outcome) -> Pass<P> {
    Pass { name, is_optional: true, run }
}

/// After these the plan is a complete loop that runs one iteration at a time.
pub(super) const SCALAR: &[Pass<Recognizing>] = &[
    optional("short-loops", recognize::write_out_short_loops),
    required("split-pointers", recognize::split_pointer_choices),
    required("simplify", simplify),
    optional("merge-stores", recognize::merge_stores),
    optional("merge-loads", recognize::merge_loads),
    optional("steady-flags", recognize::bet_on_steady_flags),
    required("promote-cells", recognize::promote_cells),
    optional("inner-sums", recognize::start_inner_sums_at_zero),
    optional("toggles", recognize::spell_toggles),
    optional("small-keys", recognize::accumulate_by_small_keys),
    required("inclusive-ranges", recognize::straighten_inclusive_ranges),
    required("rings", recognize::unwind_rings),
    required("inductions", recognize::find_inductions),
    optional("previous-index", recognize::spell_previous_indices),
    optional("restarts", recognize::spell_restarts),
    optional("narrow-counters", recognize::narrow_counters),
    required("best-so-far", recognize::remember_best),
    required("unit-strides", recognize::assume_unit_strides),
    required("count-exits", recognize::count_exits),
    required("inner-loops", recognize::mask_inner_loops),
    required("state", recognize::assign_state),
];

/// After these, lanes can share every value that goes round the loop.
pub(super) const LANES: &[Pass<Recognizing>] = &[
    optional("boundaries", recognize::leave_boundaries),
    optional("bitmaps", recognize::find_bitmaps),
    optional("idioms", recognize::find_idioms),
    optional("divisors", recognize::divide_by_invariants),
    required("carried-values", recognize::resolve_phis),
];

pub(super) const ACCESSES: &[Pass<Proving>] = &[
    required("addresses", prove::analyse_addresses),
    optional("reorder-accesses", prove::reorder_accesses),
    optional("derive-inductions", prove::derive_inductions),
    optional("unmask-loads", prove::unmask_loads),
    optional("interleave-groups", prove::form_groups),
    required("speculate", prove::speculate),
    required("absent-arrays", prove::guard_absent_arrays),
    optional("align", prove::peel_for_alignment),
];

pub(super) const ARITHMETIC: &[Pass<Ordered>] = &[
    optional("small-tables", prove::hold_small_tables),
    optional("narrow", prove::narrow),
    optional("narrow-sums", prove::narrow_sums),
    optional("bundle", prove::bundle_sums),
    optional("skip-to-exit", prove::skip_to_exit),
];

/// The transforms that make a stage. Each hands something to the next, so [`Prepared`](super::Prepared) calls them
/// itself.
pub(super) const STAGE: [&str; 22] = [
    "fold-tail",
    "search-backwards",
    "widen",
    "transpose",
    "pair-loads",
    "pack-fields",
    "pack-bits",
    "reorder-lanes",
    "sums-of-sums",
    "horner",
    "subnormals",
    "bundle-accesses",
    "buffer-stores",
    "close-loop",
    "unroll",
    "join-exit-tests",
    "short-steps",
    "idle-lanes",
    "replicate",
    "finals",
    "sink",
    "final",
];

/// The names of the passes, in order.
pub fn passes() -> impl Iterator<Item = &'static str> {
    fn names<P>(passes: &'static [Pass<P>]) -> impl Iterator<Item = &'static str> {
        passes.iter().map(|pass| pass.name)
    }
    let recognizing = ["build"].into_iter().chain(names(SCALAR)).chain(names(LANES));
    recognizing.chain(names(ACCESSES)).chain(["dependences"]).chain(names(ARITHMETIC)).chain(["bounds"]).chain(STAGE)
}

fn simplify(loop_plan: &mut Recognizing, _: &Context) -> Outcome {
    loop_plan.simplify();
    Ok(())
}
