//! A function that holds one nest, as the analyses see it.

use rustc_hash::FxHashMap;

use crate::analysis::linear::Invariance;
use crate::analysis::scev::Loops;
use crate::analysis::{Graph, Node};
use crate::ir::cfg::Cfg;
use crate::ir::*;

pub(crate) struct View {
    pub function: Function,
    /// Has canonical loops. They are numbered in reverse, so that each comes after the one around it.
    pub cfg: Cfg,
    /// A row per value.
    is_in_nest: Vec<bool>,
    /// The number of its loop, the first value and the step of each counter, with the promises of that step.
    counters: FxHashMap<Value, (usize, Value, Value, Flags)>,
}

impl View {
    pub fn new(function: Function, cfg: Cfg) -> Self {
        let mut is_in_nest = vec![false; function.values.len()];
        for data in cfg.loops.iter().flat_map(|each| &each.own_blocks).map(|&block| &function[block]) {
            data.parameters.iter().chain(&data.instructions).for_each(|value| is_in_nest[value.index()] = true);
        }
        let mut view = Self { function, cfg, is_in_nest, counters: FxHashMap::default() };
        view.counters = (0..view.cfg.loops.len()).flat_map(|number| view.counters_of(number)).collect();
        view
    }

    pub fn shape(&self, number: usize) -> &cfg::Loop {
        &self.cfg.loops[self.renumbered(number)]
    }

    /// Turns a place in [`Cfg::loops`] into the number of a loop, and back.
    pub fn renumbered(&self, place: usize) -> usize {
        self.cfg.loops.len() - 1 - place
    }

    /// The number of the innermost loop that holds `block`.
    pub fn loop_of(&self, block: Block) -> Option<usize> {
        self.cfg.innermost_loop(block).map(|place| self.renumbered(place))
    }

    /// The loop `innermost` and those around it, from within.
    pub fn around(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(innermost, |&number| self.shape(number).parent.map(|place| self.renumbered(place)))
    }

    /// The conditions that have sent control towards `block`, each with its value and the block that tests it. Exits
    /// from the nest do not count.
    pub fn conditions(&self, block: Block) -> impl Iterator<Item = (Value, bool, Block)> {
        std::iter::successors(Some(block), |&block| self.cfg.immediate_dominator(block)).filter_map(|entered| {
            let &[from] = self.cfg.predecessors(entered) else { return None };
            let Terminator::Branch(condition, edges) = &self.function[from].terminator else { return None };
            let stays =
                |edge: &Edge| self.cfg.innermost_loop(from).is_some_and(|own| self.cfg.contains(own, edge.target));
            edges.iter().all(stays).then_some((*condition, edges[0].target == entered, from))
        })
    }

    /// What a header's parameter gains in each iteration, if that is invariant.
    pub fn invariant_step(&self, parameter: Value) -> Option<Value> {
        self.counters.get(&parameter).map(|counter| counter.2).filter(|&step| self.is_invariant(step))
    }

    fn counters_of(&self, number: usize) -> Vec<(Value, (usize, Value, Value, Flags))> {
        let (function, cfg::Loop { header, latches, .. }) = (&self.function, self.shape(number));
        let passed = |from: Block| {
            function[from]
                .terminator
                .edges()
                .iter()
                .find(|edge| edge.target == *header)
                .map_or(&[][..], |edge| &edge.arguments)
        };
        let starts = self.cfg.immediate_dominator(*header).map_or(&[][..], passed);
        let counter = |(&parameter, &start, &next): (&Value, &Value, &Value)| {
            let step = match function.operation(next)? {
                (Op::Binary(BinaryOp::Add) | Op::PtrAdd, &[own, step]) if own == parameter => step,
                (Op::Binary(BinaryOp::Add), &[step, own]) if own == parameter => step,
                _ => return None,
            };
            Some((parameter, (number, start, step, function[next].flags)))
        };
        itertools::izip!(&function[*header].parameters, starts, passed(latches[0])).filter_map(counter).collect()
    }
}

impl Graph for View {
    type Value = Value;

    fn index_type(&self) -> Type {
        self.function.index_type()
    }

    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn node(&self, value: Value) -> Node<'_, Value> {
        let Instruction { op, operands, flags, .. } = &self.function[value];
        if *op != Op::Parameter {
            Node::Operation(op, operands, *flags)
        } else if let Some(&(number, start, step, flags)) = self.counters.get(&value) {
            Node::Counter { number, start, step, flags }
        } else {
            let place = self.function.parameters().iter().position(|&parameter| parameter == value);
            place.map_or(Node::Opaque, |place| Node::Input(self.function.facts[place]))
        }
    }
}

impl Invariance<Value> for View {
    fn is_invariant(&self, value: Value) -> bool {
        !self.is_in_nest[value.index()]
    }
}

impl Loops for View {
    const HAS_ROUNDS: bool = false;

    fn varies(&self, value: Value) -> bool {
        self.is_in_nest[value.index()]
    }
}
