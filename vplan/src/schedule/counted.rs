//! Loops that count, and the edits that all steps make on them.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Schedule;
use crate::clean::homes;
use crate::ir::*;

/// A loop whose one exit is at its latch, when a counter reaches an end. It runs at least once.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    pub counter: Value,
    /// The counter's place among the header's parameters.
    pub place: usize,
    pub end: Value,
}

impl Counted {
    /// Makes the counter advance by `step` until it is `end`, and returns its next value.
    pub fn count(&self, function: &mut Function, step: u32, end: Value) -> Value {
        let mut cursor = Cursor::new(function, self.latch);
        let next = cursor.binary_constant(BinaryOp::Add, self.counter, step.into());
        let goes_on = cursor.compare(Predicate::NE, next, end);
        let mut edges = [self.back_edge(function).clone(), self.exit(function).clone()];
        edges[0].arguments[self.place] = next;
        function[self.latch].terminator = Terminator::Branch(goes_on, edges);
        next
    }

    pub fn entry<'f>(&self, function: &'f mut Function) -> &'f mut Edge {
        &mut function[self.preheader].terminator.edges_mut()[0]
    }

    pub fn back_edge<'f>(&self, function: &'f mut Function) -> &'f mut Edge {
        let mut edges = function[self.latch].terminator.edges_mut().iter_mut();
        edges.find(|edge| edge.target == self.header).expect("a latch leads to its header")
    }

    pub fn exit<'f>(&self, function: &'f mut Function) -> &'f mut Edge {
        let mut edges = function[self.latch].terminator.edges_mut().iter_mut();
        edges.find(|edge| edge.target != self.header).expect("the latch has the exit")
    }

    pub fn has_results(&self, function: &Function) -> bool {
        function[self.latch]
            .terminator
            .edges()
            .iter()
            .any(|edge| edge.target != self.header && !edge.arguments.is_empty())
    }

    /// Whether more than the counter goes round it.
    pub fn carries_values(&self, function: &Function) -> bool {
        function[self.header].parameters.len() > 1
    }
}

impl Schedule<'_> {
    /// The loop `id`, if it counts by one.
    pub(super) fn counted(&self, id: usize) -> Option<Counted> {
        let (function, header, latch) = (&self.function, self.cfg.loops[id].header, self.cfg.loops[id].latches[0]);
        let Terminator::Branch(test, [back, _]) = &function[latch].terminator else { return None };
        let (&Op::Compare(Predicate::NE), &[next, end]) = function.operation(*test)? else { return None };
        let (Op::Binary(BinaryOp::Add), &[counter, step]) = function.operation(next)? else { return None };
        let place = function[header].parameters.iter().position(|&parameter| parameter == counter)?;
        let is_counted = back.target == header && back.arguments[place] == next && function[step].op == Op::Const(1);
        let preheader = self.cfg.immediate_dominator(header)?;
        is_counted.then_some(Counted { preheader, header, latch, counter, place, end })
    }

    /// The same, if it counts from zero.
    pub(super) fn counted_from_zero(&self, id: usize) -> Option<Counted> {
        let start = |own: &Counted| self.function[own.preheader].terminator.edges()[0].arguments[own.place];
        self.counted(id).filter(|own| self.function[start(own)].op == Op::Const(0))
    }

    /// Whether `value` is known before the loop `id` starts.
    pub(super) fn precedes(&self, value: Value, id: usize) -> bool {
        let header = self.cfg.loops[id].header;
        homes(&self.function)[value.index()].is_none_or(|home| home != header && self.cfg.dominates(home, header))
    }

    /// Copies the loop `id`, which is `own`, with a preheader that nothing leads to yet. Also gives the copy of each
    /// block and value.
    pub(super) fn duplicate(&mut self, id: usize, own: &Counted) -> (Counted, Copies) {
        let (function, blocks, mut copies) = (&mut self.function, self.cfg.blocks(id), Copies::default());
        for &block in &blocks {
            let (copy, data) = (function.add_block(), function[block].clone());
            for &value in data.parameters.iter().chain(&data.instructions) {
                copies.add(function, value);
            }
            let [parameters, instructions] = [&data.parameters, &data.instructions].map(|list| copies.list(list));
            function[copy] = BlockData { parameters, instructions, ..data };
            copies.blocks.insert(block, copy);
            self.roles.extend(self.roles.get(&block).map(|&role| (copy, role)));
        }
        for block in &blocks {
            let terminator = &mut function[copies.blocks[block]].terminator;
            terminator.inputs_mut().for_each(|input| *input = copies.of(*input));
            terminator
                .edges_mut()
                .iter_mut()
                .for_each(|edge| edge.target = *copies.blocks.get(&edge.target).unwrap_or(&edge.target));
        }
        let (preheader, header) = (function.add_block(), copies.blocks[&own.header]);
        function[preheader].terminator = Terminator::Jump(Edge::new(header, own.entry(function).arguments.clone()));
        (
            Counted { preheader, header, latch: copies.blocks[&own.latch], counter: copies.of(own.counter), ..*own },
            copies,
        )
    }

    /// Puts a copy in front of the loop `id` that is to run `factor` iterations at a time, up to its `end`. The loop
    /// itself runs what is left. The caller fills in the body, and then calls [`Schedule::close_main`].
    pub(super) fn open_main(&mut self, id: usize, own: &Counted, factor: u32) -> (Counted, Copies) {
        let (main, copies) = self.duplicate(id, own);
        let function = &mut self.function;
        let mut cursor = Cursor::new(function, own.preheader);
        let whole = cursor.binary_constant(BinaryOp::UDiv, own.end, factor.into());
        let end = cursor.binary_constant(BinaryOp::Mul, whole, factor.into());
        let has_whole = cursor.compare_constant(Predicate::NE, end, 0);
        let edges = [Edge::new(main.preheader, []), own.entry(function).clone()];
        function[own.preheader].terminator = Terminator::Branch(has_whole, edges);

        let (trips, left) = (self.role(id).trips, (factor - 1) as f32 / 2.0);
        let left =
            if matches!(self.function[own.end].op, Op::Const(_)) { trips % factor as f32 } else { left.min(trips) };
        (self.role_mut(main.header).span, self.role_mut(main.header).trips) = (factor, (trips - left) / factor as f32);
        (self.role_mut(own.header).is_remainder, self.role_mut(own.header).trips) = (true, left);
        for header in [main.header, own.header] {
            self.function[header].hints.expected_trips = Some(self.roles[&header].trips.round() as u32);
        }
        (Counted { end, ..main }, copies)
    }

    /// Leads the exit of `main` to the loop `own`, or past it if nothing is left.
    pub(super) fn close_main(&mut self, main: &Counted, own: &Counted, factor: u32) {
        let function = &mut self.function;
        main.count(function, factor, main.end);
        let (between, mut resumed) = (function.add_block(), main.back_edge(function).clone());
        (resumed.target, resumed.arguments[own.place]) = (own.header, main.end);
        let exit = std::mem::replace(main.exit(function), Edge::new(between, []));
        let has_rest = Cursor::new(function, between).compare(Predicate::NE, main.end, own.end);
        function[between].terminator = Terminator::Branch(has_rest, [resumed, exit]);
    }
}

/// What stands for some blocks and values in one copy of them.
#[derive(Clone, Default)]
pub(super) struct Copies {
    pub blocks: FxHashMap<Block, Block>,
    pub values: FxHashMap<Value, Value>,
}

impl Copies {
    /// A value that was not copied stands for itself.
    pub fn of(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn list(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.of(value)).collect_vec()
    }

    /// Copies `value`, whose inputs have their copies, and puts it in no block.
    pub fn add(&mut self, function: &mut Function, value: Value) -> Value {
        let mut instruction = function[value].clone();
        instruction.inputs_mut().for_each(|input| *input = self.of(*input));
        *self.values.entry(value).insert_entry(function.add_value(instruction)).get()
    }
}
