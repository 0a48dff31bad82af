//! Orders instructions so that few values are live at once.
//!
//! Splitting and unrolling leave each step done for all parts before the next step starts, which needs a register per
//! part for every intermediate value. Here each instruction moves down to the first one that needs it. Nothing moves
//! past a write, and a parameter's next value does not pass a reader of its last one, so that they can share a register.

use vplan_core::ir::{Block, Function, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It is placed, or lies outside the stretch.
    Settled,
    /// Nothing else in the stretch reads it.
    Root,
    Needed,
}

pub(super) fn order_by_need(function: &mut Function, blocks: &[Block]) {
    let (mut states, mut pending) = (vec![State::Settled; function.values.len()], Vec::<Value>::new());
    let (mut last_readers, mut waits_for) = (vec![None; states.len()], vec![None::<Value>; states.len()]);
    for &block in blocks {
        if function[block].instructions.len() < 2 || function[block].hints.is_scheduled {
            continue;
        }
        let edges = function[block].terminator.edges().iter();
        for (&next, &parameter) in edges.flat_map(|edge| edge.arguments.iter().zip(&function[edge.target].parameters)) {
            waits_for[next.index()] = Some(parameter);
        }
        let original = std::mem::take(&mut function[block].instructions);
        let mut ordered = Vec::with_capacity(original.len());
        let writes = |value: &Value| function[*value].op.effects().must_run();
        for stretch in original.split_inclusive(writes) {
            for &value in stretch {
                waits_for[value.index()] =
                    waits_for[value.index()].and_then(|parameter| last_readers[parameter.index()]);
                for input in function[value].inputs() {
                    last_readers[input.index()] = Some(value);
                    if states[input.index()] == State::Root {
                        states[input.index()] = State::Needed;
                    }
                }
                states[value.index()] = State::Root;
            }
            for &root in stretch {
                pending.extend((states[root.index()] == State::Root).then_some(root));
                while let Some(&value) = pending.last() {
                    // Loads come last, to be short-lived. Otherwise the order stays, since prefetchers follow it.
                    let inputs = function[value].inputs().chain(waits_for[value.index()]);
                    let waiting = inputs.filter(|input| states[input.index()] != State::Settled);
                    match waiting.min_by_key(|&input| (function[input].op.access().is_some(), input)) {
                        Some(input) => pending.push(input),
                        None => {
                            states[value.index()] = State::Settled;
                            ordered.extend(pending.pop());
                        }
                    }
                }
            }
        }
        function[block].instructions = ordered;
    }
}
