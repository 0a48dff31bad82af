//! Removes block parameters that only ever hold one value.

use itertools::Itertools;

use super::edit::{Flow, Replacements, edge};
use crate::ir::*;

/// Replaces each parameter to which every edge passes one and the same value, or the parameter itself.
pub fn remove_trivial_parameters(function: &mut Function) {
    let flow = Flow::prune(function);
    let mut replacements = Replacements::default();
    // A sweep forwards settles joins, and one backwards settles a nest of loops from the inside.
    let sweeps = flow.post_order.iter().rev().chain(&flow.post_order);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in sweeps.clone() {
            for (place, &parameter) in function[block].parameters.iter().enumerate() {
                if replacements.get(parameter).is_some() {
                    continue;
                }
                let arguments = flow.incoming[block.index()].iter().map(|&id| edge(function, id).arguments[place]);
                let others = arguments.map(|argument| replacements.resolve(argument));
                if let Ok(only) = others.filter(|&argument| argument != parameter).all_equal_value() {
                    replacements.insert(parameter, only);
                    changed = true;
                }
            }
        }
    }
    flow.retain_parameters(function, |parameter| replacements.get(parameter).is_none());
    replacements.apply(function);
}
