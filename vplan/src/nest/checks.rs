//! Finds the exits of a nest that a guard in front of it can rule out, such as the bounds checks of slices.
//!
//! A check that only some iterations reach, by a test of the counters, is ruled out only if that is proven: at the
//! loops' extremes it would likely fail in every run.

use super::conditions::Conditions;
use super::facts::{Level, Nest, Relation};
use crate::analysis::Guard;
use crate::analysis::linear::Invariance;
use crate::ir::*;

/// How many levels of `and` and `or` are looked into.
const DEPTH: u32 = 4;

impl Nest {
    /// The blocks whose branch out of the nest is never taken under its conditions, each with the edge that is.
    pub fn passing_checks(&mut self) -> Vec<(Block, Edge)> {
        let (view, mut checks) = (&self.view, Vec::new());
        for &block in &view.cfg.order {
            let Terminator::Branch(condition, edges) = &view.function[block].terminator else { continue };
            let fails = |edge: &Edge| {
                matches!(view.function[edge.target].terminator, Terminator::Trap(..) | Terminator::Return(_))
            };
            if let Some(failing) = edges.iter().position(fails).filter(|_| view.loop_of(block).is_some()) {
                checks.push((block, *condition, failing == 1, edges[1 - failing].clone()));
            }
        }
        checks.retain(|&(block, condition, holds, _)| {
            let (level, is_at_boundary) = (self.view.loop_of(block), self.is_at_boundary(block));
            let ensure = |nest: &mut Self, conditions: &mut Conditions| {
                nest.ensure((condition, holds), level, DEPTH, conditions)?;
                (!is_at_boundary || !conditions.guards().contains(&Guard::InBounds)).then_some(())
            };
            self.attempt(ensure).is_some()
        });
        checks.into_iter().map(|(block, _, _, edge)| (block, edge)).collect()
    }

    /// Whether a test of counters or invariants within its loop decides if `block` runs.
    fn is_at_boundary(&mut self, block: Block) -> bool {
        let level = self.view.loop_of(block);
        let tests: Vec<_> =
            self.view.conditions(block).filter(|&(.., from)| self.view.loop_of(from) == level).collect();
        tests.into_iter().any(|(condition, ..)| self.is_foreseeable(condition, DEPTH))
    }

    fn is_foreseeable(&mut self, condition: Value, depth: u32) -> bool {
        let Instruction { op, operands, .. } = self.view.function[condition].clone();
        match op {
            _ if self.view.is_invariant(condition) => !op.floats(),
            Op::Compare(_) => operands.iter().all(|&side| self.scev.of(&self.view, side).is_some()),
            Op::Binary(_) | Op::Select => {
                depth > 0 && operands.iter().any(|&part| self.is_foreseeable(part, depth - 1))
            }
            _ => false,
        }
    }

    /// Makes sure that `condition` is `holds` wherever it is tested at `level`.
    fn ensure(
        &mut self,
        (condition, holds): (Value, bool),
        level: Level,
        depth: u32,
        conditions: &mut Conditions,
    ) -> Option<()> {
        if self.view.is_invariant(condition) {
            conditions.equal(Guard::InBounds, condition, holds);
            return Some(());
        }
        if let Some(parts) = parts(&self.view.function, condition, holds).filter(|_| depth > 0) {
            return parts.into_iter().try_for_each(|part| self.ensure((part, holds), level, depth - 1, conditions));
        }
        let not_negative = match self.relation(condition, holds, level, conditions)? {
            Relation::NotNegative(sum) => sum,
            // An index that is compared for equality approaches its bound.
            Relation::NotZero(gap, bits) => {
                let (step, _) = gap.by_counter(gap.counters().max()?);
                let gap = gap.times(-step.terms().last()?.1.signum());
                self.fits(&gap, Sign::Unsigned, bits, level, conditions)?;
                gap.plus(-1)
            }
        };
        self.require(Guard::InBounds, &not_negative, level, conditions)
    }
}

/// The two booleans that are both `holds` just where `condition` is.
fn parts(function: &Function, condition: Value, holds: bool) -> Option<[Value; 2]> {
    let is = |value: Value, wanted: bool| function[value].op == Op::Const(wanted.into());
    match function.operation(condition)? {
        (Op::Binary(BinaryOp::And), &[x, y]) if holds => Some([x, y]),
        (Op::Binary(BinaryOp::Or), &[x, y]) if !holds => Some([x, y]),
        (Op::Select, &[x, y, no]) if holds && is(no, false) => Some([x, y]),
        (Op::Select, &[x, yes, y]) if !holds && is(yes, true) => Some([x, y]),
        _ => None,
    }
}
