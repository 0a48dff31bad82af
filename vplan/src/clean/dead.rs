//! Removes what no result, branch or effect depends on.

use super::edit::{Flow, edge};
use crate::ir::*;

/// Removes dead instructions and dead block parameters, cycles of them included.
pub fn remove_dead_code(function: &mut Function) {
    let flow = Flow::prune(function);
    let mut places = vec![None; function.values.len()];
    let mut pending = Vec::with_capacity(function.values.len());
    for &block in &flow.post_order {
        let data = &function[block];
        for (place, parameter) in data.parameters.iter().enumerate() {
            places[parameter.index()] = Some((block, place));
        }
        pending.extend(data.instructions.iter().filter(|&&value| function[value].op.effects().must_run()));
        match &data.terminator {
            Terminator::Branch(value, _) | Terminator::Switch(value, ..) => pending.push(*value),
            Terminator::Return(values) | Terminator::Leave(_, values) | Terminator::Trap(.., values) => {
                pending.extend(values)
            }
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
    }
    let mut live = vec![false; function.values.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        pending.extend(function[value].inputs());
        if let Some((block, place)) = places[value.index()] {
            pending.extend(flow.incoming[block.index()].iter().map(|&id| edge(function, id).arguments[place]));
        }
    }
    for &block in &flow.post_order {
        function[block].instructions.retain(|value| live[value.index()]);
    }
    flow.retain_parameters(function, |parameter| live[parameter.index()]);
}
