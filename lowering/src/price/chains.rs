//! Latencies: the longest path through an iteration, and the chains from one iteration to the next.

use smallvec::SmallVec;

use super::Recurrence;
use super::steps::Body;

/// Runs a few iterations on a core with endless units, and sees how fast each parameter falls behind. Returns the
/// depth of an iteration, and the recurrences.
pub(super) fn measure(body: &Body) -> (f32, SmallVec<[Recurrence; 4]>) {
    let mut ready = vec![0.0; body.steps.len()];
    let mut carried: SmallVec<[f32; 8]> = SmallVec::from_elem(0.0, body.carried.len());
    let mut run = |carried: &mut [f32]| {
        ready[..carried.len()].copy_from_slice(carried);
        let depth = propagate(body, &mut ready);
        for (time, parameter) in carried.iter_mut().zip(&body.carried) {
            *time = parameter.next.map_or(0.0, |next| ready[next]);
        }
        depth
    };
    let depth = run(&mut carried);
    if body.carried.iter().all(|parameter| parameter.next.is_none()) {
        return (depth, SmallVec::new());
    }
    run(&mut carried);
    // Measuring over two iterations also finds chains that pass through two parameters in turn.
    let before = carried.clone();
    run(&mut carried);
    run(&mut carried);

    let mut recurrences: SmallVec<[Recurrence; 4]> = SmallVec::new();
    for (place, parameter) in body.carried.iter().enumerate() {
        let latency = (carried[place] - before[place]) / 2.0;
        match recurrences.last_mut() {
            Some(last) if last.parameter == parameter.origin => last.latency = last.latency.max(latency),
            _ => recurrences.push(Recurrence {
                parameter: parameter.origin,
                latency,
                is_control: body.steps[place].is_control,
            }),
        }
    }
    (depth, recurrences)
}

/// Finds when each step's result is ready, from the times of the parameters, and returns the latest.
///
/// Counting runs ahead of the work that it addresses, so that work does not wait for it.
fn propagate(body: &Body, ready: &mut [f32]) -> f32 {
    let mut latest = 0.0f32;
    for (position, step) in body.steps.iter().enumerate().skip(body.carried.len()) {
        let waits = step.inputs.iter().filter(|&&(input, _)| step.is_control || !body.steps[input].is_control);
        let times = waits.map(|&(input, latency)| ready[input] + latency * step.frequency.min(1.0));
        ready[position] = times.fold(step.latency, f32::max);
        latest = latest.max(ready[position]);
    }
    latest
}

/// The latency from the result of step `from` to the inputs of step `to`, if the one feeds the other.
pub(super) fn between(body: &Body, from: usize, to: usize) -> Option<f32> {
    let mut ready = vec![None; to.checked_sub(from)? + 1];
    ready[0] = Some(0.0f32);
    for position in from + 1..=to {
        let since = |&(input, latency): &(usize, f32)| {
            Some(ready[input.checked_sub(from)?]? + if position == to { 0.0 } else { latency })
        };
        ready[position - from] = body.steps[position].inputs.iter().filter_map(since).reduce(f32::max);
    }
    ready[to - from]
}
