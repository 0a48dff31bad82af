//! Moves a loop's test from its top to its bottom.
//!
//! `while test { body }` becomes `if test { do { body } while test }`: the header is copied to the end of the
//! preheader and of the latch. The header itself keeps its id, its hints and its pure operations, which the body may
//! use. What it loaded or called arrives as new parameters.

use rustc_hash::FxHashMap;

use super::canonical::preheader;
use super::edit::is_speculatable;
use crate::ir::cfg::Cfg;
use crate::ir::*;

/// The most instructions that are worth copying twice.
const HEADER_LIMIT: usize = 32;

/// Rotates each loop whose header can leave it and whose latch cannot. Expects canonical loops.
pub(super) fn rotate_loops(function: &mut Function, cfg: &Cfg) {
    for (id, natural) in cfg.loops.iter().enumerate() {
        let (header, latch) = (&function[natural.header], natural.latches[0]);
        let Terminator::Branch(_, edges) = &header.terminator else { continue };
        let stay = match edges.each_ref().map(|edge| cfg.contains(id, edge.target)) {
            [true, false] => 0,
            [false, true] => 1,
            _ => continue,
        };
        let can_copy = header.instructions.len() <= HEADER_LIMIT
            && header.instructions.iter().all(|&value| function[value].ty != Type::TUPLE);
        if can_copy && matches!(function[latch].terminator, Terminator::Jump(_)) {
            rotate(function, natural.header, stay, [preheader(cfg, id), latch]);
        }
    }
}

/// `stay` is the place of the header's edge into the body, and `sources` are the two blocks that jump to it.
fn rotate(function: &mut Function, header: Block, stay: usize, sources: [Block; 2]) {
    let old = function[header].clone();
    let (pure, effects): (Vec<Value>, Vec<Value>) =
        old.instructions.iter().partition(|&&value| is_speculatable(function, value));
    let carried: Vec<Value> = effects.into_iter().filter(|&value| function[value].ty != Type::VOID).collect();
    let parameters = [&old.parameters[..], &carried].concat();

    let mut test = old.terminator.clone();
    let into_body = std::mem::replace(&mut test.edges_mut()[stay], Edge::new(header, parameters.clone()));
    for source in sources {
        let arguments = function[source].terminator.inputs();
        let mut copies: FxHashMap<Value, Value> = old.parameters.iter().copied().zip(arguments).collect();
        for &value in &old.instructions {
            let mut copy = function[value].clone();
            copy.inputs_mut().for_each(|input| *input = *copies.get(input).unwrap_or(input));
            copies.insert(value, function.append(source, copy));
        }
        function[source].terminator = test.clone();
        function[source].terminator.inputs_mut().for_each(|input| *input = *copies.get(input).unwrap_or(input));
    }
    for value in carried {
        let Instruction { ty, origin, .. } = function[value];
        function[value] = Instruction { origin, ..Instruction::new(Op::Parameter, ty, &[]) };
    }
    function[header] = BlockData { parameters, instructions: pure, terminator: Terminator::Jump(into_body), ..old };
}
