//! Phis that only keep a copy of another phi's next value, as a cell does that an accumulator is stored to.
//!
//! After any iteration such a phi equals the other, so it need not go round the loop. Left there, it would make a
//! scan of what can be a reduction.

use crate::lanes::Recognizing;

/// Takes the copies out of the loop, and returns the slot of each with the slot that it copies.
pub(super) fn detach(loop_plan: &mut Recognizing) -> Vec<(usize, usize)> {
    let phis = loop_plan.open_phis();
    // An early exit may end a stage before its first iteration.
    if phis.len() < 2 || !loop_plan.breaks().is_empty() {
        return Vec::new();
    }
    let (uses, mut copies) = (loop_plan.plan.use_counts(), Vec::new());
    for &copy in phis.iter().filter(|&&phi| uses[phi] == 1) {
        let (start, next) = loop_plan.ends(copy);
        if let Some(&original) = phis.iter().find(|&&phi| uses[phi] > 1 && loop_plan.ends(phi).1 == next) {
            copies.push((loop_plan.slot(copy), loop_plan.slot(original)));
            loop_plan.set_result(copy, |_| start);
        }
    }
    if !copies.is_empty() {
        loop_plan.remove_dead();
    }
    copies
}

/// Gives each copy the result of its original.
pub(super) fn attach(loop_plan: &mut Recognizing, copies: &[(usize, usize)]) {
    let handover = loop_plan.handover();
    let results = &mut loop_plan.plan[handover].operands;
    copies.iter().for_each(|&(copy, original)| results[copy] = results[original]);
}
