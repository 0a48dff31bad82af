//! Flattens blocks into one list of timed steps, which all the limits read.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::ir::{Block, Compound, Edge, Op, Terminator, Value};
use vplan_costmodel::{Class, Family, Pressure, Target, Timing, Work};

use crate::{Lowered, Operand, Selected};

/// How much of a branch's randomness a predictor fails to learn. Most data is far from random.
const UNPREDICTABLE_SHARE: f32 = 0.25;

/// Issue slots, and work for the units.
#[derive(Clone, Debug, Default)]
pub(super) struct Load {
    pub slots: f32,
    pub pressure: Pressure,
}

impl Load {
    pub fn add(&mut self, slots: f32, work: &[Work], times: f32) {
        self.slots += slots * times;
        self.pressure.add(work, times);
    }
}

/// An instruction, a block's parameter or the end of a block.
#[derive(Default)]
pub(super) struct Step<'a> {
    pub value: Option<Value>,
    pub selected: Option<&'a Selected>,
    pub frequency: f32,
    pub slots: f32,
    pub work: SmallVec<[Work; 4]>,
    /// The time that it takes when it need not wait for any input.
    pub latency: f32,
    /// The part of that which follows a folded load; zero if it has none.
    pub latency_after_load: f32,
    /// The earlier steps that it reads, each with the latency from there to its own result.
    pub inputs: SmallVec<[(usize, f32); 4]>,
    /// Whether it only counts and branches: it is scalar, and nothing that it depends on is a vector or is loaded.
    pub is_control: bool,
}

/// A parameter of the header.
pub(super) struct Carried {
    pub origin: Value,
    /// What the back edge passes to it.
    pub argument: Option<Value>,
    /// The step that computes that.
    pub next: Option<usize>,
}

/// The blocks that are being priced.
pub(super) struct Body<'a> {
    pub lowered: &'a Lowered,
    pub target: &'a Target,
    pub header: Block,
    /// In order. The first are the header's parameters.
    pub steps: Vec<Step<'a>>,
    pub carried: SmallVec<[Carried; 4]>,
    /// The values from outside that are held in registers, without repeats.
    pub invariants: SmallVec<[Value; 8]>,
    /// The branches that are mispredicted in an average pass.
    pub mispredictions: f32,
    positions: FxHashMap<Value, usize>,
}

impl<'a> Body<'a> {
    pub fn of(lowered: &'a Lowered, target: &'a Target, blocks: &[(Block, f32)]) -> Self {
        let blocks = &crate::math::with_rests(&lowered.function, blocks);
        let size = blocks.iter().map(|(block, _)| lowered.blocks[block.index()].len() + 4).sum();
        let mut body = Self {
            lowered,
            target,
            header: blocks.first().map_or(Block::ENTRY, |first| first.0),
            steps: Vec::with_capacity(size),
            carried: SmallVec::new(),
            invariants: SmallVec::new(),
            mispredictions: 0.0,
            positions: FxHashMap::with_capacity_and_hasher(size, Default::default()),
        };
        let frequencies: FxHashMap<Block, f32> = blocks.iter().copied().collect();
        for (position, &(block, frequency)) in blocks.iter().enumerate() {
            body.add_parameters(block, frequency);
            lowered.blocks[block.index()].iter().for_each(|selected| body.add_instruction(selected, frequency));
            body.add_terminator(block, blocks.get(position + 1).map(|next| next.0), &frequencies);
        }
        body.close_cycles(blocks);
        body.invariants.sort_unstable();
        body.invariants.dedup();
        body.mark_control();
        body
    }

    /// The step that defines `value`, if it is defined in these blocks.
    pub fn position(&self, value: Value) -> Option<usize> {
        self.positions.get(&value).copied()
    }

    /// What `class` costs. A form that names a class which its core lacks is a mistake in the tables; no plan that
    /// holds one should win.
    pub fn timing(&self, class: Class) -> Timing {
        let timing = self.target.pipeline().timing(class);
        debug_assert!(timing.is_some(), "{} has no {class}", self.target);
        timing.unwrap_or(Timing { latency: 0.0, accumulator_latency: 0.0, slots: 1e6, work: SmallVec::new() })
    }

    /// The work of the control steps, and that of the others.
    pub fn loads(&self) -> (Load, Load) {
        let (mut control, mut data) = (Load::default(), Load::default());
        for step in &self.steps {
            if step.is_control { &mut control } else { &mut data }.add(step.slots, &step.work, step.frequency);
        }
        (control, data)
    }

    fn push(&mut self, step: Step<'a>) {
        self.positions.extend(step.value.map(|value| (value, self.steps.len())));
        self.steps.push(step);
    }

    fn read(&mut self, step: &mut Step, value: Value, latency: f32) {
        let definition = &self.lowered.function[value];
        match self.position(value) {
            Some(position) => step.inputs.push((position, latency)),
            None if definition.op.floats() && !definition.ty.is_vector() && !definition.ty.is_float() => {}
            None => self.invariants.push(value),
        }
    }

    /// The edges to `block`, each with the block that it leaves.
    pub fn edges_into(&self, block: Block) -> impl Iterator<Item = (Block, &'a Edge)> + use<'a> {
        let Lowered { function, cfg, .. } = self.lowered;
        let edges = |&from: &Block| function[from].terminator.edges().iter().map(move |edge| (from, edge));
        cfg.predecessors(block).iter().flat_map(edges).filter(move |(_, edge)| edge.target == block)
    }

    fn add_parameters(&mut self, block: Block, frequency: f32) {
        for (place, &parameter) in self.lowered.function[block].parameters.iter().enumerate() {
            let sources = self.edges_into(block).filter_map(|(_, edge)| self.position(edge.arguments[place]));
            let inputs = sources.filter(|_| block != self.header).map(|position| (position, 0.0)).collect();
            self.push(Step { value: Some(parameter), frequency, inputs, ..Step::default() });
        }
    }

    fn add_instruction(&mut self, selected: &'a Selected, frequency: f32) {
        let mut step = Step { value: Some(selected.value), selected: Some(selected), frequency, ..Step::default() };
        let (mut loading, mut last) = (0.0, (0.0, 0.0));
        for &class in &selected.classes {
            let timing = self.timing(class);
            step.slots += timing.slots;
            step.work.extend_from_slice(&timing.work);
            step.latency += timing.latency;
            loading += if class.family == Family::LoadOperand { timing.latency } else { 0.0 };
            last = (timing.latency, timing.accumulator_latency);
        }
        let (from_address, from_register) = (step.latency, step.latency - loading);
        step.latency_after_load = if loading > 0.0 { from_register } else { 0.0 };
        let (accumulator, from_accumulator) = match self.lowered.function[selected.operation].op {
            Op::Fma | Op::Compound(Compound::MulAdd) => (2, last.1),
            Op::Compound(compound) if !compound.is_lane_wise() => (0, last.1),
            Op::PartialReduce | Op::Insert => (0, last.1),
            _ => (0, from_register - last.0 + last.1),
        };
        for (place, operand) in selected.operands.iter().enumerate() {
            let latency = match operand {
                Operand::Memory { .. } => from_address,
                Operand::Value(_) if place == accumulator => from_accumulator,
                Operand::Value(_) | Operand::Immediate(_) => from_register,
            };
            operand.values().for_each(|value| self.read(&mut step, value, latency));
        }
        let masks = selected.inputs().skip(selected.operands.iter().flat_map(Operand::values).count());
        masks.for_each(|value| self.read(&mut step, value, from_register));
        self.push(step);
    }

    fn add_terminator(&mut self, block: Block, next: Option<Block>, frequencies: &FxHashMap<Block, f32>) {
        let terminator = &self.lowered.function[block].terminator;
        let mut step = Step { frequency: frequencies[&block], ..Step::default() };
        let (condition, branches) = match terminator {
            Terminator::Branch(condition, _) => (Some(*condition), 1),
            Terminator::Switch(value, cases, _) => (Some(*value), 1 + cases.len().max(1).ilog2()),
            Terminator::Jump(edge) => (None, u32::from(next.is_some_and(|next| next != edge.target))),
            Terminator::Return(_) | Terminator::Leave(..) | Terminator::Trap(..) | Terminator::Unreachable => (None, 0),
        };
        let branch = self.timing(Class::scalar(Family::Branch, 64));
        for _ in 0..branches {
            step.slots += branch.slots;
            step.work.extend_from_slice(&branch.work);
        }
        if let Some(condition) = condition {
            self.read(&mut step, condition, 0.0);
            self.fuse_comparison(condition);
        }
        if !step.inputs.is_empty() {
            let inside = |edge: &Edge| frequencies.get(&edge.target).filter(|_| edge.target != self.header).copied();
            let rarest =
                terminator.edges().iter().map(inside).try_fold(step.frequency, |least, runs| Some(least.min(runs?)));
            self.mispredictions += rarest.map_or(0.0, |runs| runs.min(step.frequency - runs)) * UNPREDICTABLE_SHARE;
        }
        self.push(step);
    }

    /// Makes the comparison that a branch has just followed free, where the core runs the two as one.
    fn fuse_comparison(&mut self, condition: Value) {
        let Some(last) = self.steps.last_mut().filter(|last| last.value == Some(condition)) else { return };
        if self.target.pipeline().core.fuses_branches
            && let Some(selected) = last.selected
            && let [class] = selected.classes[..]
            && class == Class::scalar(Family::Compare, class.element.bits())
        {
            (last.slots, last.work) = (0.0, SmallVec::new());
        }
    }

    fn close_cycles(&mut self, blocks: &[(Block, f32)]) {
        let Some(&(header, _)) = blocks.first() else { return };
        let back = self.edges_into(header).find(|(from, _)| blocks.iter().any(|(block, _)| block == from));
        for (place, &origin) in self.lowered.parameter_origins[header.index()].iter().enumerate() {
            let argument = back.map(|(_, edge)| edge.arguments[place]);
            self.carried.push(Carried { origin, argument, next: argument.and_then(|value| self.position(value)) });
        }
    }

    fn mark_control(&mut self) {
        let function = &self.lowered.function;
        for step in &mut self.steps {
            let is_scalar = step.value.is_none_or(|value| !function[value].ty.is_vector());
            let is_pure = step.selected.is_none_or(|selected| {
                function[selected.operation].op.effects().is_repeatable()
                    && !selected.operands.iter().any(|operand| matches!(operand, Operand::Memory { .. }))
            });
            step.is_control = is_scalar && is_pure;
        }
        // The second round carries what the first one found over the back edge.
        for _ in 0..2 {
            for position in 0..self.steps.len() {
                let step = &self.steps[position];
                let next = self.carried.get(position).and_then(|carried| carried.next);
                let mut sources = step.inputs.iter().map(|input| input.0).chain(next);
                let ends_pass = step.value.is_none() && step.frequency >= 1.0;
                self.steps[position].is_control &= ends_pass || sources.all(|source| self.steps[source].is_control);
            }
        }
    }
}
