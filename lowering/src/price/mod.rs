//! The time that lowered code takes on a core.
//!
//! An iteration takes as long as the worst of its limits: the busiest units, the issue width, the longest recurrence
//! through registers or memory, and the out-of-order window or the in-order schedule. Spills add work to the first
//! two, and mispredicted branches add their cycles on top.

mod addresses;
mod chains;
mod estimate;
mod listing;
mod memory;
mod registers;
mod schedule;
mod steps;
#[cfg(test)]
mod tests;

use std::fmt;

use crate::tuning::TUNING;
pub(crate) use estimate::estimate_blocks;
pub use listing::{Breakdown, Line, breakdown};
use registers::Demand;
use smallvec::SmallVec;
use steps::{Body, Load};
use vplan_core::ir::{Block, Value};
use vplan_costmodel::{Registers, Target, Units};

use crate::Lowered;

/// What one iteration of a loop costs.
#[derive(Clone, Debug)]
pub struct Price {
    /// The cycles from one iteration to the next.
    pub cycles: f32,
    /// What decides them.
    pub bottleneck: Bottleneck,
    /// The longest path through one iteration.
    pub depth: f32,
    /// The chain through each of the header's original parameters.
    pub recurrences: SmallVec<[Recurrence; 4]>,
    target: Target,
    /// The work that unrolling does not repeat: inductions, the exit test and the branch.
    control: Load,
    /// All other work.
    data: Load,
    demand: Demand,
    /// The worst chain through memory or round an inner loop. Unrolling shortens neither.
    serial: Option<Limit>,
    /// The cycles in which an in-order core issues nothing.
    stalls: f32,
    mispredictions: f32,
}

/// A chain of dependences from one iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recurrence {
    /// The header's parameter, in the function before lowering.
    pub parameter: Value,
    /// The cycles that the chain grows by in each iteration.
    pub latency: f32,
    /// Whether it only counts, so that an unrolled loop still steps it once.
    pub is_control: bool,
}

/// A lower bound on the time of an iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    /// The bound.
    pub cycles: f32,
    /// Its cause.
    pub bottleneck: Bottleneck,
}

/// What keeps a loop from going faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bottleneck {
    /// These execution units.
    Units(Units),
    /// The number of instructions.
    IssueWidth,
    /// A chain through a register.
    Recurrence,
    /// A chain through a store and a later load.
    MemoryRecurrence,
    /// A load that needs parts of recent stores, and so waits until they reach the cache.
    StoreForwarding,
    /// Too few iterations fit the out-of-order window to hide their latency.
    Window,
    /// An in-order core waits for results.
    Schedule,
    /// Values do not fit in the registers.
    Spills,
    /// Branches that depend on the data.
    Mispredictions,
}

/// Prices one pass through `blocks`, each of which runs as often as its number says.
///
/// Blocks come before those that they dominate. If an edge leads back to the first, they are a loop, and the price is
/// that of an iteration in its steady state.
pub fn price_blocks(lowered: &Lowered, target: &Target, blocks: &[(Block, f32)]) -> Price {
    let body = Body::of(lowered, target, blocks);
    let (control, data) = body.loads();
    let (depth, recurrences) = chains::measure(&body);
    let mut price = Price {
        cycles: 0.0,
        bottleneck: Bottleneck::IssueWidth,
        depth,
        recurrences,
        target: *target,
        control,
        data,
        demand: Demand::of(&body),
        serial: memory::limit(&body).into_iter().chain(inner_loops(lowered, target, blocks)).reduce(Limit::or_worse),
        stalls: 0.0,
        mispredictions: body.mispredictions * target.pipeline().core.mispredict,
    };
    if target.pipeline().core.window.is_none() {
        let busy = price.throughput(&price.load(1)).cycles;
        price.stalls = (schedule::length(&body) - busy).max(0.0);
    }
    Limit { cycles: price.cycles, bottleneck: price.bottleneck } = price.unrolled(1, |_| false);
    price
}

/// The time of the longest chain in each loop that lies within the first block's.
fn inner_loops(lowered: &Lowered, target: &Target, blocks: &[(Block, f32)]) -> impl Iterator<Item = Limit> {
    let cfg = &lowered.cfg;
    blocks.iter().skip(1).filter(|&&(_, rounds)| rounds > 1.0).filter_map(move |&(header, rounds)| {
        let inner = cfg.innermost_loop(header).filter(|&inner| cfg.loops[inner].header == header)?;
        let within = blocks.iter().filter(|(block, _)| cfg.contains(inner, *block));
        let within: Vec<_> = within.map(|&(block, runs)| (block, runs / rounds)).collect();
        let (_, recurrences) = chains::measure(&Body::of(lowered, target, &within));
        let longest = recurrences.iter().map(|chain| chain.latency).reduce(f32::max)?;
        Some(Bottleneck::Recurrence.after(longest * rounds))
    })
}

impl Price {
    /// Estimates an iteration of the same loop unrolled `factor` times. Each part has its own copy of the parameters
    /// that pass `is_accumulator`; other chains run through all the parts in turn.
    pub fn unrolled(&self, factor: u32, is_accumulator: impl Fn(Value) -> bool) -> Limit {
        let parts = factor as f32;
        let mut load = self.load(factor);
        let unspilled = self.throughput(&load);
        self.demand.spill(factor, &self.target, &mut load);
        let mut busy = self.throughput(&load);
        busy.cycles += self.demand.spilled_chain_cycles(factor, &self.target);
        if busy.cycles > 1.1 * unspilled.cycles {
            busy.bottleneck = Bottleneck::Spills;
        }

        let overlap = match self.target.pipeline().core.window {
            Some(window) => {
                Bottleneck::Window.after(self.depth * (load.slots / (TUNING.waiting_share * window as f32)).min(1.0))
            }
            // The parts fill each other's stalls, so those come about once.
            None if self.stalls > 0.0 => Bottleneck::Schedule.after(busy.cycles + self.stalls),
            None => busy,
        };
        let chains = self.recurrences.iter().map(|chain| {
            let once = chain.is_control || is_accumulator(chain.parameter);
            Bottleneck::Recurrence.after(if once { chain.latency } else { chain.latency * parts })
        });
        let serial = self.serial.map(|limit| limit.bottleneck.after(limit.cycles * parts));
        let worst = chains.chain(serial).chain([overlap]).fold(busy, Limit::or_worse);

        let lost = self.mispredictions * parts;
        if lost > worst.cycles { Bottleneck::Mispredictions } else { worst.bottleneck }.after(worst.cycles + lost)
    }

    /// The issue slots of an iteration.
    pub fn slots(&self) -> f32 {
        self.control.slots + self.data.slots
    }

    /// The most registers that are live at once.
    pub fn registers(&self) -> Registers {
        self.demand.peak(1)
    }

    /// Each set of units that has work, and the cycles for which that keeps each of them busy.
    pub fn pressure(&self) -> Vec<(Units, f32)> {
        let pressure = self.load(1).pressure;
        pressure.work().iter().map(|work| (work.units, pressure.on(work.units))).collect()
    }

    fn load(&self, factor: u32) -> Load {
        let mut load = self.control.clone();
        load.add(self.data.slots, self.data.pressure.work(), factor as f32);
        load
    }

    fn throughput(&self, load: &Load) -> Limit {
        let busiest = load.pressure.busiest();
        let issue = Bottleneck::IssueWidth.after(load.slots / self.target.pipeline().core.width as f32);
        Bottleneck::Units(busiest.units).after(busiest.cycles).or_worse(issue)
    }
}

impl Limit {
    fn or_worse(self, other: Self) -> Self {
        if other.cycles > self.cycles { other } else { self }
    }
}

impl Bottleneck {
    fn after(self, cycles: f32) -> Limit {
        Limit { cycles, bottleneck: self }
    }

    /// In words, with the names that `target` has for its units.
    pub fn describe(self, target: &Target) -> impl fmt::Display {
        fmt::from_fn(move |out| match self {
            Self::Units(units) => write!(out, "units {}", target.pipeline().describe(units)),
            Self::IssueWidth => out.write_str("issue width"),
            Self::Recurrence => out.write_str("recurrence latency"),
            Self::MemoryRecurrence => out.write_str("recurrence through memory"),
            Self::StoreForwarding => out.write_str("failed store forwarding"),
            Self::Window => out.write_str("out-of-order window"),
            Self::Schedule => out.write_str("in-order stalls"),
            Self::Spills => out.write_str("register spills"),
            Self::Mispredictions => out.write_str("mispredicted branches"),
        })
    }
}
