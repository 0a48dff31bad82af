//! Alignment peeling: a long row starts with a short round, after which its stores no longer straddle cache lines.
//!
//! Only the innermost loop of a nest is peeled, and only if it has one round otherwise. Addresses need not be aligned
//! for any of this to be right.

use crate::analysis::Assumption;
use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Emit, Predicate, Type};
use crate::lanes::site::Footprint;
use crate::lanes::{Context, Outcome, Proving};
use crate::plan::Quantity;

/// The bytes in a row from which the scalar iterations at its start are won back.
const LONG_ROW: u64 = 2048;

pub(crate) fn peel_for_alignment(loop_plan: &mut Proving, context: &Context) -> Outcome {
    let (known, frame, lanes) = (&loop_plan.known, &loop_plan.plan.frame, context.abilities.lanes(8));
    let stream = known.sites.iter().filter(|site| site.writes).find_map(|site| match &site.footprint {
        Footprint::Stream { start, stride } if *stride == site.bytes && site.bytes >= 4 => {
            Some((start.clone(), *stride as u64))
        }
        _ => None,
    });
    let is_plain = frame.rooms.is_empty()
        && !loop_plan.has_early_exit()
        && known.sites.iter().all(|site| !site.repeats && matches!(site.footprint, Footprint::Stream { .. }));
    let (Some((start, bytes)), Some(count)) =
        (stream.filter(|_| is_plain && !lanes.scalable && lanes.min >= 32), frame.trip_count)
    else {
        return Ok(());
    };
    if !context.may_be_long_row || loop_plan.plan.constant(count).is_some_and(|count| count < LONG_ROW / bytes) {
        return Ok(());
    }
    let mut setup = loop_plan.setup();
    let (start, round) = (start.build(&mut setup, Type::PTR), setup.quantity(Quantity::RoundStart));
    let start = setup.as_integer(start);
    let ahead = setup.negate(start);
    let ahead = setup.binary_constant(BinaryOp::And, ahead, u64::from(lanes.min) - 1);
    let peeled = setup.binary_constant(BinaryOp::UDiv, ahead, bytes);
    let (is_first, is_long) =
        (setup.compare(Predicate::ULT, round, peeled), setup.compare_constant(Predicate::UGE, count, LONG_ROW / bytes));
    let (peels, all) = (setup.binary(BinaryOp::And, is_first, is_long), setup.index(u64::MAX));
    let room = setup.select(peels, peeled, all);
    loop_plan.assume(Assumption::Round, room);
    loop_plan.known.exact_rounds = true;
    Ok(())
}
