//! Unroll-and-jam: several iterations of a loop go through the loops within it together.
//!
//! They share loads, and their chains fill each other's latency. Every branch in the loop must go the same way for
//! all of them. Each block runs for one iteration after another, so a dependence from an earlier iteration may not lead
//! to an earlier block, or to an earlier iteration of an inner loop.

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use super::counted::{Copies, Counted};
use super::{Reference, Schedule};
use crate::ir::*;
use crate::nest::{Conditions, Lead};

impl Schedule<'_> {
    pub(super) fn jam(&mut self, id: usize, factor: u32) -> Option<()> {
        let (own, references, mut needs) = (self.counted_from_zero(id)?, self.references(id), Conditions::default());
        (!own.carries_values(&self.function) && !own.has_results(&self.function)).then_some(())?;
        self.varying(id, &own, [own.counter].into_iter().collect())?;
        iproduct!(&references, &references)
            .all(|(one, other)| self.keeps_order(id, [one, other], &mut needs))
            .then_some(())?;
        let repeated = references.iter().filter(|each| {
            let mut own = Conditions::default();
            let is_shared =
                !each.subscript.moves_with(self.role(id).number) && self.is_read_only(each, &references, id, &mut own);
            is_shared.then(|| needs.extend(&own)).is_none()
        });
        let varying = self.varying(id, &own, repeated.map(|each| each.value).chain([own.counter]).collect())?;

        let (blocks, (main, copies)) = (self.cfg.blocks(id), self.open_main(id, &own, factor));
        let varying = varying.into_iter().map(|value| copies.of(value)).collect();
        repeat(
            &mut self.function,
            &main,
            &blocks.iter().map(|block| copies.blocks[block]).collect_vec(),
            &varying,
            factor,
        );
        self.close_main(&main, &own, factor);
        self.rely_on(&needs);
        Some(())
    }

    /// Whether `later`, in a later iteration of the loop `id`, still follows `earlier` wherever they meet.
    fn keeps_order(&self, id: usize, pair @ [earlier, later]: [&Reference; 2], needs: &mut Conditions) -> bool {
        let inside = self.chain(self.cfg.innermost_loop(earlier.block)).take_while(|&inner| inner != id);
        let shared =
            inside.filter(|&inner| self.cfg.contains(inner, later.block)).map(|inner| self.role(inner)).collect_vec();
        let mut depends = |inner: &mut dyn Iterator<Item = (usize, Lead)>| {
            self.depends(pair, &self.carried_by(id).into_iter().chain(inner).collect(), needs)
        };
        let mut alongside = shared.iter().filter(|role| role.span == 1).map(|role| (role.number, Lead::Same));
        !shared.iter().any(|role| depends(&mut [(role.number, Lead::Later)].into_iter()))
            && (self.cfg.position(earlier.block) <= self.cfg.position(later.block) || !depends(&mut alongside))
    }

    /// `varying` with all that depends on it in the loop `id`, unless a branch does.
    fn varying(&self, id: usize, own: &Counted, mut varying: FxHashSet<Value>) -> Option<FxHashSet<Value>> {
        let (function, blocks, mut known) = (&self.function, self.cfg.blocks(id), 0);
        while std::mem::replace(&mut known, varying.len()) < varying.len() {
            for data in blocks.iter().map(|&block| &function[block]) {
                for &value in &data.instructions {
                    varying.extend(function[value].inputs().any(|input| varying.contains(&input)).then_some(value));
                }
                for edge in data.terminator.edges() {
                    for (argument, &parameter) in edge.arguments.iter().zip(&function[edge.target].parameters) {
                        varying.extend(varying.contains(argument).then_some(parameter));
                    }
                }
            }
        }
        let diverges = |&block: &Block| match function[block].terminator {
            Terminator::Branch(test, _) | Terminator::Switch(test, ..) => block != own.latch && varying.contains(&test),
            _ => false,
        };
        (!blocks.iter().any(diverges)).then_some(varying)
    }
}

/// Repeats what is `varying` in each of `blocks` for the iterations that follow the counter's.
fn repeat(function: &mut Function, main: &Counted, blocks: &[Block], varying: &FxHashSet<Value>, factor: u32) {
    let originals = blocks.iter().map(|&block| (block, function[block].clone())).collect_vec();
    let parameters = |block: Block| {
        originals.iter().find(|each| each.0 == block && block != main.header).map(|each| &each.1.parameters)
    };
    for ahead in 1..factor {
        let mut copies = Copies::default();
        let counter = Cursor::new(function, main.header).binary_constant(BinaryOp::Add, main.counter, ahead.into());
        copies.values.insert(main.counter, counter);
        for &(block, ref data) in &originals {
            for &parameter in parameters(block).into_iter().flatten().filter(|value| varying.contains(value)) {
                let copy = copies.add(function, parameter);
                function[block].parameters.push(copy);
            }
            for &value in data.instructions.iter().filter(|value| varying.contains(value)) {
                let copy = copies.add(function, value);
                function[block].instructions.push(copy);
            }
        }
        for edge in blocks
            .iter()
            .flat_map(|&block| (0..function[block].terminator.edges().len()).map(move |way| (block, way)))
            .collect_vec()
        {
            let edge = &mut function[edge.0].terminator.edges_mut()[edge.1];
            let passed = parameters(edge.target)
                .into_iter()
                .flatten()
                .zip(&edge.arguments)
                .filter(|pair| varying.contains(pair.0));
            edge.arguments.extend(passed.map(|pair| copies.of(*pair.1)).collect_vec());
        }
    }
}
