//! Jams a triangle: a loop whose inner loop, a chain of loads and arithmetic, grows longer with each iteration.
//!
//! The outer loop is unrolled. The first copy of the inner loop also works on the chains of the later copies, as far as
//! it goes itself, and those go on from there. Only loads move, so none of them may pass a store that it depends on; and
//! the later copies must be sure to reach their inner loops, whose loads are made for them.

use itertools::{Itertools, iproduct};

use super::Schedule;
use super::counted::{Copies, Counted};
use super::reuse::copy_into;
use crate::ir::*;
use crate::nest::{Conditions, Lead};

impl Schedule<'_> {
    /// The loop within the loop `id` that makes it such a triangle.
    pub(super) fn growing_chain(&self, id: usize) -> Option<usize> {
        let nest = self.copy.nest.borrow();
        let grows = |inner: usize| {
            let step =
                nest.loops[self.role(inner).number].last.as_ref().map(|last| last.by_counter(self.role(id).number).0);
            step.and_then(|step| step.as_constant()).is_some_and(|step| step > 0)
        };
        let is_chain = |inner: usize| {
            let own = self
                .counted_from_zero(inner)
                .filter(|own| own.header == own.latch && own.carries_values(&self.function));
            own.is_some() && self.references(inner).iter().all(|each| !each.writes)
        };
        self.cfg.loops[id].children.iter().copied().exactly_one().ok().filter(|&inner| grows(inner) && is_chain(inner))
    }

    pub(super) fn jam_triangle(&mut self, id: usize, factor: u32) -> Option<()> {
        let child = self.growing_chain(id)?;
        let (own, inner) = (self.counted_from_zero(id)?, self.counted(child)?);
        (!own.carries_values(&self.function) && !own.has_results(&self.function)).then_some(())?;
        let needs = self.may_work_ahead(id, child, &own, &inner)?;
        let within = |copies: &Copies| Counted {
            preheader: copies.blocks[&inner.preheader],
            header: copies.blocks[&inner.header],
            latch: copies.blocks[&inner.latch],
            counter: copies.of(inner.counter),
            end: copies.of(inner.end),
            ..inner
        };

        let later = (1..factor).map(|_| self.duplicate(id, &own)).collect_vec();
        let (main, copies) = self.open_main(id, &own, factor);
        let (function, blocks) =
            (&mut self.function, self.cfg.blocks(id).iter().map(|block| copies.blocks[block]).collect_vec());
        let mut last = main;
        for (ahead, (next, _)) in (1..).zip(&later) {
            let counter = Cursor::new(function, last.latch).binary_constant(BinaryOp::Add, main.counter, ahead);
            function[last.latch].terminator = Terminator::Jump(Edge::new(next.header, [counter]));
            last = *next;
        }
        let states = work_ahead(function, &main, &within(&copies), &blocks, factor);
        let states = hand_on(function, &within(&copies), &blocks, later[0].0.header, &states.concat());
        for (ahead, ((_, copies), state)) in (1..).zip(later.iter().zip(states.chunks(states.len() / later.len()))) {
            resume(&mut self.function, &within(copies), state);
            let header = within(copies).header;
            (self.role_mut(header).is_remainder, self.role_mut(header).trips) = (true, ahead as f32);
            self.function[header].hints.expected_trips = Some(ahead);
        }
        last.back_edge(&mut self.function).target = main.header;
        self.close_main(&Counted { latch: last.latch, ..main }, &own, factor);
        self.rely_on(&needs);
        Some(())
    }

    fn may_work_ahead(&self, id: usize, child: usize, own: &Counted, inner: &Counted) -> Option<Conditions> {
        let (function, cfg) = (&self.function, &self.cfg);
        let before =
            cfg.loops[id].own_blocks.iter().copied().filter(|&block| cfg.position(block) < cfg.position(inner.header));
        let leads_on =
            |edge: &Edge| cfg.predecessors(edge.target).len() == 1 && cfg.dominates(edge.target, inner.header);
        let is_simple = |block: Block| match &function[block].terminator {
            Terminator::Jump(_) => {
                !cfg.dominates(block, inner.header) || block == own.header || function[block].parameters.is_empty()
            }
            Terminator::Branch(_, edges) => {
                edges.iter().any(leads_on) && (block == own.header || function[block].parameters.is_empty())
            }
            _ => false,
        };
        before.clone().all(is_simple).then_some(())?;
        let [outer, number] = [id, child].map(|each| self.role(each).number);
        let mut needs = self.copy.nest.borrow_mut().is_always_entered(number, outer)?;

        let references = self.references(id);
        let placed = references.iter().enumerate();
        let loads = placed.clone().filter(|(_, each)| !each.writes && cfg.dominates(each.block, inner.header));
        let passes = |((store_place, store), (place, load)): ((usize, _), (usize, &super::Reference))| {
            let covering = (load.block == inner.header).then_some((number, Lead::Covering));
            self.depends([store, load], &self.carried_by(id).into_iter().chain(covering).collect(), &mut needs)
                || store_place < place && self.depends([store, load], &self.standing(Some(id)), &mut needs)
        };
        (!iproduct!(placed.filter(|each| each.1.writes), loads).any(passes)).then_some(needs)
    }
}

/// Makes `inner`, in the `blocks` of `main`, carry the chains of later iterations too. Gives for each of those the
/// values that its parameters have reached.
fn work_ahead(
    function: &mut Function,
    main: &Counted,
    inner: &Counted,
    blocks: &[Block],
    factor: u32,
) -> Vec<Vec<Value>> {
    let around = blocks
        .iter()
        .filter(|&&block| block != inner.header)
        .flat_map(|&block| function[block].instructions.clone())
        .collect_vec();
    let BlockData { parameters, instructions: body, .. } = function[inner.header].clone();
    let (starts, nexts) = (inner.entry(function).arguments.clone(), inner.back_edge(function).arguments.clone());
    let state = |ahead: u32| {
        let mut copies = Copies::default();
        let counter = Cursor::new(function, inner.preheader).binary_constant(BinaryOp::Add, main.counter, ahead.into());
        copies.values.insert(main.counter, counter);
        let inputs = body
            .iter()
            .flat_map(|&value| function[value].inputs())
            .chain(starts.iter().chain(&nexts).copied())
            .collect_vec();
        inputs.into_iter().for_each(|input| _ = copy_into(function, inner.preheader, &around, &mut copies, input));
        let chains = (0..parameters.len()).filter(|&place| place != inner.place);
        for place in chains.clone() {
            let parameter = copies.add(function, parameters[place]);
            function[inner.header].parameters.push(parameter);
            inner.entry(function).arguments.push(copies.of(starts[place]));
        }
        body.iter().for_each(|&value| _ = copy_into(function, inner.header, &body, &mut copies, value));
        inner.back_edge(function).arguments.extend(chains.map(|place| copies.of(nexts[place])));
        copies.list(&nexts)
    };
    (1..factor).map(state).collect()
}

/// Takes `values` from the exit of `inner` through `blocks` to `end`, and gives what they are there: zero if the loop
/// was skipped.
fn hand_on(function: &mut Function, inner: &Counted, blocks: &[Block], end: Block, values: &[Value]) -> Vec<Value> {
    let (first, others) = (blocks[0], blocks[1..].iter().copied().filter(|&block| block != inner.header).collect_vec());
    let mut receive = |block: Block| {
        values.iter().map(|&value| function.add_block_parameter(block, function[value].ty)).collect_vec()
    };
    let (mut held, at_end) = (others.iter().map(|&block| (block, receive(block))).collect_vec(), receive(end));
    let zeros = values.iter().map(|&value| function.floating(Op::Const(0), function[value].ty)).collect();
    held.extend([(first, zeros), (inner.header, values.to_vec())]);
    for (block, values) in held {
        let edges = function[block].terminator.edges_mut().iter_mut().filter(|edge| edge.target != inner.header);
        edges.for_each(|edge| edge.arguments.extend(&values));
    }
    at_end
}

/// Starts `inner` from `state`, unless no iteration was done for it.
fn resume(function: &mut Function, inner: &Counted, state: &[Value]) {
    let starts = inner.entry(function).arguments.clone();
    let mut cursor = Cursor::new(function, inner.preheader);
    let has_begun = cursor.compare_constant(Predicate::NE, state[inner.place], 0);
    let starts = state.iter().zip(starts).map(|(&reached, start)| cursor.select(has_begun, reached, start)).collect();
    inner.entry(function).arguments = starts;
}
