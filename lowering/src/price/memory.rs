//! Loads that read what the loop has just stored.
//!
//! If the newest store under a load covers all of it, the core forwards the data, and that limits the loop only where
//! the load feeds the store. Otherwise the load waits until the store has retired, whatever feeds what.

use smallvec::SmallVec;
use vplan_core::ir::{Op, Value};

use super::addresses::Affine;
use super::steps::Body;
use super::{Bottleneck, Limit, chains};
use crate::Operand;

/// About as many stores as a core keeps in flight; no load meets an older one.
const STORES_IN_FLIGHT: usize = 48;

/// How many of the closest pairs of a store and a load have their latency traced.
const TRACED_PAIRS: usize = 8;

/// A consecutive access at an affine address.
struct Access {
    position: usize,
    address: Affine,
    bytes: i64,
    masked: bool,
}

/// A load, and the newest store that it overlaps.
struct Meeting<'a> {
    load: &'a Access,
    store: &'a Access,
    iterations: i64,
    forwards: bool,
}

/// The time that dependences through memory take in each iteration, if there are any.
pub(super) fn limit(body: &Body) -> Option<Limit> {
    let stores: SmallVec<[Access; 4]> =
        accesses(body, |op| matches!(op, Op::Store(_))).take(STORES_IN_FLIGHT).collect();
    let horizon = STORES_IN_FLIGHT.checked_div(stores.len())? as i64;
    let loads: SmallVec<[Access; 8]> = accesses(body, |op| matches!(op, Op::Load(_))).collect();
    let newest = |load| {
        let meetings = stores.iter().filter_map(|store| meet(load, store));
        meetings.min_by_key(|meeting| (meeting.iterations, std::cmp::Reverse(meeting.store.position)))
    };
    let mut meetings: SmallVec<[Meeting; 4]> =
        loads.iter().filter_map(newest).filter(|meeting| meeting.iterations <= horizon).collect();
    meetings.sort_by_key(|meeting| (meeting.forwards, meeting.iterations));
    meetings.iter().take(TRACED_PAIRS).filter_map(|meeting| time(body, meeting)).reduce(Limit::or_worse)
}

fn time(body: &Body, meeting: &Meeting) -> Option<Limit> {
    let core = &body.target.pipeline().core;
    let path = chains::between(body, meeting.load.position, meeting.store.position);
    let frequency = body.steps[meeting.store.position].frequency.min(1.0);
    let (bottleneck, latency) = if meeting.forwards {
        (Bottleneck::MemoryRecurrence, core.forwarding + path.filter(|_| meeting.iterations > 0)?)
    } else {
        (Bottleneck::StoreForwarding, core.failed_forwarding + path.unwrap_or(0.0))
    };
    // A load that is folded into an instruction has that instruction's latency on its path too.
    let folded = body.steps[meeting.load.position].latency_after_load;
    Some(bottleneck.after((latency + folded) * frequency / meeting.iterations.max(1) as f32))
}

/// The fewest iterations after which `load` overlaps what `store` wrote.
fn meet<'a>(load: &'a Access, store: &'a Access) -> Option<Meeting<'a>> {
    if (load.address.unknown, load.address.step) != (store.address.unknown, store.address.step) {
        return None;
    }
    let step = i64::from(i32::try_from(load.address.step).ok()?);
    let ahead = i64::from(i32::try_from(load.address.offset.wrapping_sub(store.address.offset)).ok()?);
    // The bytes between them that the loop must cover before the two touch.
    let gap = if step < 0 { ahead - store.bytes } else { -ahead - load.bytes };
    let soonest = i64::from(load.position < store.position);
    let iterations = soonest.max(gap.checked_div_euclid(step.abs()).map_or(0, |whole| whole + 1));
    let start = ahead + iterations * step;
    let overlaps = start < store.bytes && start + load.bytes > 0;
    let forwards = start >= 0 && start + load.bytes <= store.bytes && !store.masked;
    overlaps.then_some(Meeting { load, store, iterations, forwards })
}

fn accesses<'a>(body: &'a Body, wanted: fn(&Op) -> bool) -> impl Iterator<Item = Access> + 'a {
    let function = &body.lowered.function;
    let access_in = |operand: &Operand| if let Operand::Memory { access, .. } = *operand { Some(access) } else { None };
    body.steps.iter().enumerate().filter_map(move |(position, step)| {
        let selected = step.selected?;
        let access: Value = selected.operands.iter().find_map(access_in).unwrap_or(selected.operation);
        let instruction = Some(&function[access]).filter(|instruction| wanted(&instruction.op))?;
        let ty = instruction.operands.get(1).map_or(instruction.ty, |&stored| function[stored].ty);
        Some(Access {
            position,
            address: Affine::of(body, instruction.operands[0])?,
            bytes: (ty.element.bytes(function.pointer_bits) * ty.lanes.count(body.target.vscale())).into(),
            masked: instruction.mask.is_some(),
        })
    })
}
