//! What the options and a loop's hints demand of its plan.
//!
//! An option is met exactly, or the loop is declined. A hint is met as nearly as it can be, from below.

use vplan_core::ir::LoopHints;
use vplan_core::vectorize::{Declined, Reason, Tail};
use vplan_costmodel::{Architecture, Target};

use super::Options;

/// The greatest vectorization factor that may be asked for.
pub(super) const MOST_LANES: u32 = 256;
/// The greatest unroll factor that may be asked for.
const MOST_PARTS: u32 = 16;
/// The most recipes times lanes times parts that may be asked for, since each may become an instruction.
const MOST_WORK: usize = 1 << 17;

/// Why the source keeps a loop scalar, if it does.
pub(super) fn refusal(hints: &LoopHints, options: &Options) -> Option<Reason> {
    if hints.already_vectorized {
        Some(Reason::AlreadyVectorized)
    } else if hints.vectorize == Some(false) {
        Some(Reason::Disabled)
    } else if let Some(cause) = &hints.barred_by {
        Some(Reason::Barred(cause.to_string()))
    } else {
        (hints.saves_size && !is_forced(hints, options)).then_some(Reason::Size)
    }
}

fn is_forced(hints: &LoopHints, options: &Options) -> bool {
    options.is_forced() || hints.asks_for_vectors()
}

/// The choices that are not left to the cost model.
#[derive(Clone)]
pub(super) struct Demands {
    /// The one vectorization factor to take.
    pub vf: Option<u32>,
    /// Failing that, the greatest up to this one that works.
    pub most_lanes: Option<u32>,
    /// Whether vectors should be scalable, where the target has both kinds.
    pub scalable: Option<bool>,
    /// The unroll factors to take the first legal one of; none leaves the choice free.
    pub ufs: Vec<u32>,
    pub tail: Option<Tail>,
    /// Whether vector code wins even where scalar code is cheaper.
    pub force: bool,
    /// Whether the scalar loop is the only epilogue.
    pub saves_size: bool,
}

impl Demands {
    /// Refuses factors that would make too much code of a loop of `size` recipes.
    pub fn check_budget(&self, size: usize) -> Result<(), Declined> {
        let copies = self.vf.or(self.most_lanes).unwrap_or(1) * self.ufs.first().unwrap_or(&1);
        let too_large = Reason::TooLarge("operations on lanes at the factors that were asked for", MOST_WORK);
        if size * copies as usize <= MOST_WORK { Ok(()) } else { Err(too_large.into()) }
    }

    pub fn of(target: &Target, options: &Options, hints: &LoopHints) -> Result<Self, Declined> {
        let has_evl = target.architecture() == Architecture::RiscV;
        let hinted_tail = hints.fold_tail.map(|folds| match folds {
            true if has_evl => Tail::Evl,
            true => Tail::Mask,
            false => Tail::Epilogue,
        });
        let most_parts = hints.interleave.or(hints.saves_size.then_some(1)).unwrap_or(0).min(MOST_PARTS);
        let demands = Self {
            vf: options.vf,
            most_lanes: hints.width.map(|width| 1 << width.clamp(1, MOST_LANES).ilog2()),
            scalable: hints.scalable,
            ufs: options.uf.map_or_else(|| (1..=most_parts).rev().collect(), |uf| vec![uf]),
            tail: options.tail.or(hinted_tail),
            force: is_forced(hints, options),
            saves_size: hints.saves_size,
        };
        let fewest = if target.scalable_width().is_some() { 1 } else { 2 };
        let impossible = match *options {
            Options { vf: Some(vf), .. } if !vf.is_power_of_two() || !(fewest..=MOST_LANES).contains(&vf) => {
                format!("a vectorization factor is a power of two from {fewest} to {MOST_LANES}, not {vf}")
            }
            Options { uf: Some(uf), .. } if !(1..=MOST_PARTS).contains(&uf) => {
                format!("an unroll factor is from 1 to {MOST_PARTS}, not {uf}")
            }
            Options { tail: Some(Tail::Evl), .. } if !has_evl => {
                format!("{} has no explicit vector length", target.name())
            }
            _ => return Ok(demands),
        };
        Err(Reason::Impossible(impossible).into())
    }
}
