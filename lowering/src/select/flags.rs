//! Which scalar tests leave their outcome in the flags, and need no register.
//!
//! Such a test is read only by selects and the branch of its own block, and runs just before each of them. Only a
//! comparison of integers may have several readers: running it again costs no more than testing a saved outcome.

use vplan_core::ir::{Compound, Domain, Op, Predicate, Terminator};

use crate::Lowered;

/// Returns a row per value. The operands of a test that runs again count as read again, so no load folds into it.
pub(super) fn keep_in_flags(lowered: &Lowered, uses: &mut [u32]) -> Vec<bool> {
    let function = &lowered.function;
    let (mut in_flags, mut readers) = (vec![false; uses.len()], vec![0; uses.len()]);
    // A block comes before those that read its values, so only its own readers have been counted when it is judged.
    for &block in &lowered.cfg.order {
        let instructions = function[block].instructions.iter().map(|&value| (value, &function[value]));
        let selects = instructions.clone().filter(|(_, it)| it.op == Op::Select && !it.ty.is_vector());
        selects.for_each(|(_, select)| readers[select.operands[0].index()] += 1);
        if let Terminator::Branch(condition, _) = function[block].terminator {
            readers[condition.index()] += 1;
        }
        for (value, test) in instructions {
            let count = readers[value.index()];
            if count == uses[value.index()] && (1..=most_runs(&test.op)).contains(&count) {
                in_flags[value.index()] = true;
                test.inputs().for_each(|input| uses[input.index()] += count - 1);
            }
        }
    }
    in_flags
}

fn most_runs(op: &Op) -> u32 {
    match op {
        Op::Compare(Predicate { domain: Domain::Int(_), .. }) => u32::MAX,
        Op::Compare(_) | Op::AnyLane | Op::Compound(Compound::Overflows(..)) => 1,
        _ => 0,
    }
}
