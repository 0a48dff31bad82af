//! Chooses the stages of a loop over a shader's invocations.
//!
//! A shader has many such loops, and its user waits for them all. They are also much alike: lanes have 32 bits, and no
//! value goes from one to the next. So only one factor is tried, and it is priced against scalar code only where some
//! of its work is done a lane at a time.

use itertools::Itertools;
use vplan_core::ir::Lanes;
use vplan_core::vectorize::{Declined, Prepared, Snapshot, Stage, Tail};

use super::choose::{Chooser, Prepare, choose, vectorized};
use super::{Candidate, Planner, Vectorized};
use crate::tuning::TUNING;

const LANE_BITS: u32 = 32;

/// Leaves it to [`choose`] where a factor or a tail is asked for, or the target has no fixed vectors.
pub(super) fn choose_for_invocations(
    planner: &Planner,
    id: usize,
    prepare: Prepare,
    candidates: &mut Vec<Candidate>,
    mut snapshots: Option<&mut Vec<Snapshot>>,
) -> Result<Vectorized, Declined> {
    let (options, hints) = (planner.options, &planner.scope.function[planner.scope.cfg.loops[id].header].hints);
    let is_free = options.vf.is_none() && options.uf.is_none() && options.tail.is_none();
    let (Some(&width), Some(multiple), true) = (planner.target.fixed_widths().last(), hints.invocations, is_free)
    else {
        return choose(planner, id, prepare, candidates, snapshots);
    };
    let prepared = prepare(&[], snapshots.as_deref_mut())?;
    let (register, stage) = (width / LANE_BITS, |lanes| Stage { vf: Lanes::fixed(lanes), uf: 1, tail: Tail::Epilogue });
    let lanes = lanes(&prepared, register);
    let (mut main, mut gain) = (prepared.stage(stage(lanes), true, snapshots)?, 1.0);
    // Whoever asks for the plans is shown the prices too, but gets the same code.
    if main.replicates && !options.force || options.snapshots {
        candidates.push(planner.scalar_candidate(id, Some(&prepared)));
        let mut chooser = Chooser::new(planner, id, &prepared, candidates[0].cycles_per_element)?;
        (chooser.demands.ufs, chooser.demands.force) = (vec![1], options.force || !main.replicates);
        let priced = chooser.price(main)?;
        candidates.extend(chooser.unrollings(&priced)?);
        (main, gain) = (priced.plan, chooser.gain(&candidates[1])?);
    }
    let has_rest = lanes > register && !multiple.is_multiple_of(lanes);
    let epilogue = has_rest.then(|| prepared.stage(stage(register), false, None).ok()).flatten();
    Ok(vectorized(planner, &prepared, &[main].into_iter().chain(epilogue).collect_vec(), gain))
}

/// Those of one register, or of two where each would wait for its own results.
fn lanes(prepared: &Prepared, register: u32) -> u32 {
    let has_chains = prepared.has_inner_loop() || prepared.has_math();
    let registers = if has_chains && prepared.body_size() <= TUNING.large_body { 2 } else { 1 };
    let limits = [prepared.constant_count(), prepared.safe_distance()].into_iter().flatten();
    1 << limits.fold(u64::from(registers * register), u64::min).max(2).ilog2()
}
