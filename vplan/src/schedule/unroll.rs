//! Unrolls the innermost loops within a loop that is to take the lanes, so that its plan can transpose.
//!
//! An access that walks along a row, where each lane has another, is gathered with its copies: loads at the top of the
//! body and stores at the bottom. It stays in its place if it would pass an access that it depends on.

use itertools::Itertools;

use super::counted::{Copies, Counted};
use super::reuse::copy_into;
use super::{Reference, Schedule};
use crate::ir::*;
use crate::nest::Conditions;
use crate::transform::stage::BLOCK_BYTES;

/// The most instructions that a loop may grow to.
const MOST_INSTRUCTIONS: usize = 512;

impl Schedule<'_> {
    /// The accesses of the loop `inner` that walk along rows, of which the loop `id` gives each lane its own.
    pub(super) fn row_walks(&self, id: usize, inner: usize) -> Vec<Reference> {
        let ([lanes, own], shape) = ([id, inner].map(|each| self.role(each).number), &self.cfg.loops[inner]);
        let is_shared = self.copy.nest.borrow().loops[own]
            .last
            .as_ref()
            .is_some_and(|last| last.counters().all(|each| each != lanes));
        let mut references = self.references(inner);
        let walks = |each: &Reference| each.subscript.is_consecutive(own) && each.subscript.is_strided(lanes);
        references.retain(|each| is_shared && shape.header == shape.latches[0] && walks(each));
        references
    }

    pub(super) fn unroll_within(&mut self, id: usize) -> Option<()> {
        let (header, mut unrolled) = (self.cfg.loops[id].header, None);
        for inner in self.within(id).map(|inner| self.cfg.loops[inner].header).collect_vec() {
            if let [Some(id), Some(inner)] = [header, inner].map(|header| self.cfg.innermost_loop(header))
                && self.unroll(id, inner).is_some()
            {
                self.settle();
                unrolled = Some(());
            }
        }
        unrolled
    }

    fn unroll(&mut self, id: usize, inner: usize) -> Option<()> {
        let (own, references, mut needs) =
            (self.counted_from_zero(inner)?, self.references(inner), Conditions::default());
        let mut gathered = self.row_walks(id, inner);
        gathered.retain(|each| {
            let mut own = Conditions::default();
            self.may_gather(inner, each, &references, &mut own).then(|| needs.extend(&own)).is_some()
        });
        let factor = BLOCK_BYTES
            / gathered.iter().map(|each| each.subscript.bytes as u32).min().filter(|bytes| bytes.is_power_of_two())?;
        let fits = self.function[own.header].instructions.len() * factor as usize <= MOST_INSTRUCTIONS;
        (fits && self.role(inner).trips >= factor as f32).then_some(())?;

        let (main, copies) = self.open_main(inner, &own, factor);
        let moved = |writes| {
            gathered.iter().filter(|each| each.writes == writes).map(|each| copies.of(each.value)).collect_vec()
        };
        repeat(&mut self.function, &main, factor, [&moved(false), &moved(true)]);
        self.close_main(&main, &own, factor);
        self.rely_on(&needs);
        Some(())
    }

    /// Whether a load may go before all that precedes it in a run of the loop `id`, or a store after all that follows.
    fn may_gather(&self, id: usize, moved: &Reference, references: &[Reference], needs: &mut Conditions) -> bool {
        let place = references.iter().position(|each| each.value == moved.value).expect("it is in the loop");
        references.iter().enumerate().filter(|other| other.0 != place).all(|(other_place, other)| {
            let (pair, is_passed) = if moved.writes {
                ([moved, other], other_place > place)
            } else {
                ([other, moved], other_place < place)
            };
            !(self.depends(pair, &self.carried_by(id), needs)
                || is_passed && self.depends(pair, &self.standing(Some(id)), needs))
        })
    }
}

/// Makes the one block of `main` run `factor` iterations.
fn repeat(function: &mut Function, main: &Counted, factor: u32, [loads, stores]: [&[Value]; 2]) {
    let (body, parameters) =
        (std::mem::take(&mut function[main.header].instructions), function[main.header].parameters.clone());
    let nexts = main.back_edge(function).arguments.clone();
    let mut parts = vec![Copies::default(); factor as usize];
    for (ahead, part) in (0..).zip(&mut parts) {
        part.values.insert(
            main.counter,
            Cursor::new(function, main.header).binary_constant(BinaryOp::Add, main.counter, ahead),
        );
    }
    let mut copy = |part: &mut Copies, value| _ = copy_into(function, main.header, &body, part, value);
    loads.iter().for_each(|&load| parts.iter_mut().for_each(|part| copy(part, load)));
    let mut carried = parameters.clone();
    for part in &mut parts {
        part.values.extend(parameters.iter().copied().zip(carried).filter(|pair| pair.0 != main.counter));
        body.iter().filter(|value| !stores.contains(value)).for_each(|&value| copy(part, value));
        carried = part.list(&nexts);
    }
    stores.iter().for_each(|&store| parts.iter_mut().for_each(|part| copy(part, store)));
    function[main.header].terminator.inputs_mut().for_each(|input| *input = parts[parts.len() - 1].of(*input));
}
