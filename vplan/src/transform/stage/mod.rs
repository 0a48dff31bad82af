//! From a proven plan to one vector loop, with its factors and its tail.

mod backwards;
mod bundle_accesses;
mod close;
mod finals;
mod horner;
mod lane_order;
mod replicate;
mod sink;
mod subnormals;
mod sums_of_sums;
mod tail;
mod thresholds;
mod transpose;
mod unroll;
mod widen;
mod widen_bitmaps;
mod widen_memory;

pub(crate) use backwards::search_backwards;
pub(crate) use bundle_accesses::bundle_accesses;
pub(crate) use close::close_loop;
pub(crate) use finals::resolve_finals;
pub(crate) use horner::lower_horner;
pub(crate) use lane_order::reorder_lanes;
pub(crate) use replicate::replicate;
pub(crate) use sink::sink_to_exits;
pub(crate) use subnormals::refuse_flushing;
pub(crate) use sums_of_sums::unscan_sums_of_sums;
pub(crate) use tail::fold_tail;
pub(crate) use thresholds::join_exit_tests;
pub(crate) use transpose::{BLOCK_BYTES, transpose};
pub(crate) use unroll::unroll;
pub(crate) use widen::widen;
