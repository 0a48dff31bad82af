//! What the options and a loop's hints demand of its plan.

use vplan_core::ir::LoopHints;
use vplan_core::vectorize::{Declined, Reason, Tail};
use vplan_costmodel::Architecture;

use super::Planner;

/// The greatest vectorization factor that may be asked for.
pub(super) const MOST_LANES: u32 = 256;
/// The greatest unroll factor that may be asked for.
const MOST_PARTS: u32 = 16;

/// The choices that are not left to the cost model.
pub(super) struct Demands {
    pub vf: Option<u32>,
    pub uf: Option<u32>,
    pub tail: Option<Tail>,
    /// Whether vector code wins even where scalar code is cheaper.
    pub force: bool,
}

impl Demands {
    pub fn of(planner: &Planner, hints: LoopHints) -> Result<Self, Declined> {
        let (options, has_evl) = (planner.options, planner.target.architecture() == Architecture::RiscV);
        let hinted_tail = hints.fold_tail.map(|folds| match folds {
            true if has_evl => Tail::Evl,
            true => Tail::Mask,
            false => Tail::Epilogue,
        });
        let demands = Self {
            vf: options.vf.or(hints.width),
            uf: options.uf.or(hints.interleave),
            tail: options.tail.or(hinted_tail),
            force: options.force || options.vf.or(hints.width).is_some() || hints.vectorize == Some(true),
        };
        let fewest = if planner.target.scalable_width().is_some() { 1 } else { 2 };
        let impossible = match demands {
            Self { vf: Some(vf), .. } if !vf.is_power_of_two() || !(fewest..=MOST_LANES).contains(&vf) => {
                format!("a vectorization factor is a power of two from {fewest} to {MOST_LANES}, not {vf}")
            }
            Self { uf: Some(uf), .. } if !(1..=MOST_PARTS).contains(&uf) => {
                format!("an unroll factor is from 1 to {MOST_PARTS}, not {uf}")
            }
            Self { tail: Some(Tail::Evl), .. } if !has_evl => {
                format!("{} has no explicit vector length", planner.target.name())
            }
            _ => return Ok(demands),
        };
        Err(Reason::Impossible(impossible).into())
    }
}
