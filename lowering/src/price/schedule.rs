//! When an in-order core issues each step.
//!
//! The compiler that comes after this one orders the instructions for such a core, so each step goes into the first
//! cycle where its inputs are ready and there is room, even ahead of steps that come before it. Loads pass
//! stores too, as they do where that compiler can tell the arrays apart.

use super::steps::{Body, Step};

/// How many cycles ahead of the latest step a step may be placed.
const REACH: usize = 64;

/// What is taken in one cycle.
#[derive(Clone, Copy, Default)]
struct Cycle {
    slots: f32,
    /// A bit for each unit.
    busy: u32,
}

/// The cycles from the first issue of an iteration to the first of the next. Results are written in order, so the
/// branch waits for those of the steps before it.
pub(super) fn length(body: &Body) -> f32 {
    let steps = body.steps.iter().zip(issue_cycles(body));
    let written = |(step, cycle): (&Step, usize)| cycle + 1 + step.latency as usize;
    let last = steps.filter(|(step, _)| step.slots > 0.0).map(written).max().unwrap_or(0);
    // Steps that do not always run are not always waited for.
    let (slots, run) =
        body.steps.iter().fold((0.0, 0.0), |sums, step| (sums.0 + step.slots, sums.1 + step.slots * step.frequency));
    if slots > 0.0 { last as f32 * run / slots } else { 0.0 }
}

/// The cycle of each step, from zero.
pub(super) fn issue_cycles(body: &Body) -> Vec<usize> {
    let width = body.target.pipeline().core.width as f32;
    let mut cycles: Vec<Cycle> = Vec::new();
    let mut issued: Vec<usize> = Vec::with_capacity(body.steps.len());
    let mut latest = 0usize;
    for step in &body.steps {
        let ready = |&(input, latency): &(usize, f32)| {
            // An accumulator is needed that much later than the other inputs.
            let slack = if step.selected.is_some() { step.latency - latency } else { 0.0 };
            (issued[input] as f32 + body.steps[input].latency - slack) as usize
        };
        let floor = if step.value.is_some() { latest.saturating_sub(REACH) } else { latest };
        let mut cycle = step.inputs.iter().map(ready).fold(floor, usize::max);
        while !try_issue(&mut cycles, cycle, step, width) {
            cycle += 1;
        }
        latest = latest.max(cycle);
        issued.push(cycle);
    }
    issued
}

fn try_issue(cycles: &mut Vec<Cycle>, start: usize, step: &Step, width: f32) -> bool {
    let turns: usize = step.work.iter().map(|work| work.cycles.ceil() as usize).sum();
    cycles.resize(cycles.len().max(start + turns + 1), Cycle::default());
    let free_unit = |cycle: Cycle, units: vplan_costmodel::Units| units.iter().find(|unit| cycle.busy >> unit & 1 == 0);
    let has_room = cycles[start].slots + step.slots.min(width) <= width;
    if !has_room || step.work.first().is_some_and(|work| free_unit(cycles[start], work.units).is_none()) {
        return false;
    }
    cycles[start].slots += step.slots.min(width);
    for work in &step.work {
        let (mut left, mut cycle) = (work.cycles.ceil() as usize, start);
        while left > 0 && cycle < cycles.len() {
            match free_unit(cycles[cycle], work.units) {
                Some(unit) => (cycles[cycle].busy, left) = (cycles[cycle].busy | 1 << unit, left - 1),
                None => cycle += 1,
            }
        }
    }
    true
}
