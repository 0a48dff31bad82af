//! From the source's loop to recipes that say what one lane does, with no value left that lanes cannot share.

mod best_so_far;
mod bitmaps;
mod build;
mod carried;
mod divisors;
mod exits;
mod idioms;
mod inclusive;
mod inductions;
mod inner_loops;
mod merge_stores;
mod previous_index;
mod rings;
mod scalar_promotion;
mod short_loops;
mod split_pointers;
mod state;
mod strides;

pub(crate) use best_so_far::remember_best;
pub(crate) use bitmaps::find_bitmaps;
pub(crate) use build::build;
pub(crate) use carried::resolve_phis;
pub(crate) use divisors::divide_by_invariants;
pub(crate) use exits::count_exits;
pub(crate) use idioms::find_idioms;
pub(crate) use inclusive::straighten_inclusive_ranges;
pub(crate) use inductions::find_inductions;
pub(crate) use inner_loops::mask_inner_loops;
pub(crate) use merge_stores::merge_stores;
pub(crate) use previous_index::spell_previous_indices;
pub(crate) use rings::unwind_rings;
pub(crate) use scalar_promotion::promote_cells;
pub(crate) use short_loops::write_out_short_loops;
pub(crate) use split_pointers::split_pointer_choices;
pub(crate) use state::assign_state;
pub(crate) use strides::assume_unit_strides;
