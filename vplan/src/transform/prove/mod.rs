//! Makes it safe, and then cheap, to run many iterations at once, whatever their number.

mod absent;
mod addresses;
mod align;
mod bundle;
mod checks;
mod derive_inductions;
mod groups;
mod in_turn;
mod narrow;
mod narrow_sums;
mod passing_store;
mod reorder;
mod seal;
mod skip_ahead;
mod small_tables;
mod speculation;

pub(crate) use absent::guard_absent_arrays;
pub(crate) use addresses::analyse_addresses;
pub(crate) use align::peel_for_alignment;
pub(crate) use bundle::{Sum, bundle_sums, sums};
pub(crate) use checks::check_dependences;
pub(crate) use derive_inductions::derive_inductions;
pub(crate) use groups::form_groups;
pub(crate) use narrow::narrow;
pub(crate) use narrow_sums::narrow_sums;
pub(crate) use reorder::reorder_accesses;
pub(crate) use seal::seal;
pub(crate) use skip_ahead::skip_to_exit;
pub(crate) use small_tables::hold_small_tables;
pub(crate) use speculation::{speculate, unmask_loads};
