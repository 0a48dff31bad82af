//! The priced instructions, one by one, for people to read.

use std::fmt;
use std::iter::once;

use itertools::Itertools;
use vplan_core::ir::{Block, Function, Type};
use vplan_costmodel::{Class, Registers, Target};

use super::steps::{Body, Step};
use super::{price_blocks, schedule};
use crate::{Lowered, Unsupported, lower};

/// One selected form and what it asks of the core.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The legal operation that it executes, with its type.
    pub operation: String,
    /// The form's name.
    pub mnemonic: &'static str,
    /// Its classes.
    pub classes: Vec<Class>,
    /// The units that it occupies, as in `2*p0|p1 p5`.
    pub units: String,
    /// Cycles from its inputs to its result.
    pub latency: f32,
    /// When it issues, on an in-order core.
    pub issue_cycle: Option<u32>,
}

/// The price of an iteration, and what makes it up.
#[derive(Clone, Debug, PartialEq)]
pub struct Breakdown {
    /// The cycles of an iteration.
    pub cycles: f32,
    /// What decides them.
    pub bottleneck: String,
    /// The cycles for which the issue slots, and each set of units, are busy.
    pub units: Vec<(String, f32)>,
    /// The most registers that are live at once.
    pub registers: Registers,
    /// The forms, but for those that need no instruction.
    pub forms: Vec<Line>,
}

/// Lowers `function`, and explains what [`price_blocks`] says of its `blocks`.
pub fn breakdown(function: &Function, blocks: &[(Block, f32)], target: &Target) -> Result<Breakdown, Unsupported> {
    let lowered = lower(function, target)?;
    let price = price_blocks(&lowered, target, blocks);
    let issue = ("issue".to_owned(), price.slots() / target.pipeline().core.width as f32);
    let units = price.pressure().into_iter().sorted_by_key(|pressure| pressure.0);
    Ok(Breakdown {
        cycles: price.cycles,
        bottleneck: price.bottleneck.describe(target).to_string(),
        units: once(issue).chain(units.map(|(units, cycles)| (target.pipeline().describe(units), cycles))).collect(),
        registers: price.registers(),
        forms: list(&lowered, target, blocks),
    })
}

fn list(lowered: &Lowered, target: &Target, blocks: &[(Block, f32)]) -> Vec<Line> {
    let body = Body::of(lowered, target, blocks);
    let cycles = target.pipeline().core.window.is_none().then(|| schedule::issue_cycles(&body));
    let line = |(position, step): (usize, &Step)| {
        let selected = step.selected.filter(|selected| !selected.classes.is_empty())?;
        let instruction = &lowered.function[selected.operation];
        let ty = if instruction.ty == Type::VOID {
            instruction.operands.last().map(|&last| lowered.function[last].ty)
        } else {
            None
        };
        Some(Line {
            operation: format!("{} {}", instruction.op, ty.unwrap_or(instruction.ty)),
            mnemonic: &selected.form.mnemonic,
            classes: selected.classes.to_vec(),
            units: describe_work(target, step),
            latency: step.latency,
            issue_cycle: cycles.as_ref().map(|cycles| cycles[position] as u32),
        })
    };
    body.steps.iter().enumerate().filter_map(line).collect()
}

fn describe_work(target: &Target, step: &Step) -> String {
    if step.work.is_empty() {
        return "fused with the branch".to_owned();
    }
    let mut parts = step.work.iter().map(|work| match (work.cycles, target.pipeline().describe(work.units)) {
        (1.0, units) => units,
        (cycles, units) => format!("{}*{units}", (cycles * 10.0).round() / 10.0),
    });
    parts.join(" ")
}

impl fmt::Display for Line {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(cycle) = self.issue_cycle {
            write!(out, "cycle {cycle:<3} ")?;
        }
        let Self { mnemonic, latency, units, .. } = self;
        write!(out, "{mnemonic:<14} {:<40} latency {latency:<3} {units}", self.classes.iter().join(" + "))
    }
}
