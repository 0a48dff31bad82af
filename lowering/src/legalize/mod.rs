//! Rewrites a function until every instruction has a form.
//!
//! Blocks keep their numbers, and no control flow is added. Poison may become any value.

mod divide;
mod expand;
mod flexible;
mod graph;
mod instruction_set;
mod masks;
mod parts;
mod promote;
mod range;
mod reduce;
mod selects;
mod shuffle;
mod simplify;
mod split;

pub(crate) use graph::Legalizer;
pub(crate) use instruction_set::InstructionSet;
pub(crate) use parts::Parts;
pub(crate) use shuffle::{Pick, Picks};
use smallvec::SmallVec;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::*;
use vplan_costmodel::Target;

use crate::{Lowered, Unsupported};

/// A legal function, with no instructions selected yet and with dead ones still in it.
pub(crate) fn legalize(
    source: &Function,
    target: &Target,
    instruction_set: &'static dyn InstructionSet,
) -> Result<Lowered, Unsupported> {
    let cfg = Cfg::of(source);
    let graph = Legalizer::new(outline(source), &cfg, target, instruction_set);
    let values = vec![None; source.values.len()];
    let mut translator = Translator {
        source,
        graph,
        values,
        uses: source.use_counts(),
        mask_widths: masks::natural_widths(source, &cfg),
    };
    let parameter_origins = source.block_ids().map(|block| translator.declare_parameters(block)).collect();
    cfg.order.iter().for_each(|&block| translator.translate_block(block));

    let Legalizer { function, rows, failure, .. } = translator.graph;
    let mut forms: Vec<_> = rows.into_iter().map(|row| row.form).collect();
    forms.resize(function.values.len(), None);
    failure.map_or(Ok(Lowered { function, cfg, forms, blocks: Vec::new(), parameter_origins }), Err)
}

/// The function without its values.
fn outline(source: &Function) -> Function {
    let mut function = Function::new(source.name.clone(), source.pointer_bits);
    function.values.reserve(3 * source.values.len());
    function.results.clone_from(&source.results);
    function.result_extension = source.result_extension;
    function.unordered_classes.clone_from(&source.unordered_classes);
    function.sources.clone_from(&source.sources);
    function.rules = source.rules;
    function.blocks.reserve(source.blocks.len());
    source.block_ids().skip(1).for_each(|_| _ = function.add_block());
    for (block, original) in function.blocks.iter_mut().zip(&source.blocks) {
        (block.hints, block.origin) = (original.hints.clone(), original.origin);
        block.parameters.reserve(original.parameters.len());
        block.instructions.reserve(3 * original.instructions.len());
    }
    function
}

struct Translator<'a> {
    source: &'a Function,
    graph: Legalizer<'a>,
    /// A row per value of the source.
    values: Vec<Option<Value>>,
    uses: Vec<u32>,
    mask_widths: Vec<u8>,
}

impl Translator<'_> {
    /// Gives `block` a parameter for each part of each of its own, and returns their origins.
    fn declare_parameters(&mut self, block: Block) -> Vec<Value> {
        let mut origins = Vec::with_capacity(self.source[block].parameters.len());
        for &parameter in &self.source[block].parameters {
            let (ty, part) = (self.source[parameter].ty, self.part_type(parameter));
            let parts: SmallVec<[Value; 4]> = (0..ty.lanes.min / part.lanes.min)
                .map(|_| self.graph.function.add_block_parameter(block, part))
                .collect();
            for &value in &parts {
                self.graph.function[value].origin = self.source[parameter].origin;
                self.graph.row_mut(value).block = Some(block);
                origins.push(parameter);
            }
            let whole = self.graph.concat(&parts);
            self.values[parameter.index()] = Some(self.graph.demoted(whole, ty));
        }
        if block == Block::ENTRY {
            self.copy_facts(&origins);
        }
        origins
    }

    fn copy_facts(&mut self, origins: &[Value]) {
        let mut facts_of = vec![Facts::default(); self.values.len()];
        for (&parameter, &facts) in self.source.parameters().iter().zip(&self.source.facts) {
            let slice = facts.slice.map(|(length, size)| (self.value(length), size));
            facts_of[parameter.index()] = Facts { slice, ..facts };
        }
        self.graph.function.facts = origins.iter().map(|origin| facts_of[origin.index()]).collect();
    }

    /// For a parameter: the integers or floats that hold it, or that it governs if it is a mask.
    fn governed(&self, parameter: Value) -> Type {
        let ty = self.source[parameter].ty;
        match self.mask_widths.get(parameter.index()) {
            _ if !ty.is_boolean() => self.graph.container(ty),
            Some(&bits) if bits > 0 => self.graph.container(ty.with_bits(bits.into())),
            _ => self.graph.filling(ty.lanes),
        }
    }

    fn part_type(&self, parameter: Value) -> Type {
        let ty = self.source[parameter].ty;
        if !ty.is_vector() {
            return ty;
        }
        let part = self.graph.part_type(self.governed(parameter));
        if ty.is_boolean() { self.graph.mask_type(part) } else { part }
    }

    fn value(&mut self, value: Value) -> Value {
        *self.values[value.index()].get_or_insert_with(|| {
            let Instruction { op, ty, .. } = &self.source[value];
            // Any other value without a translation is defined in a block that nothing reaches.
            self.graph.function.floating(if op.floats() { op.clone() } else { Op::Poison }, *ty)
        })
    }

    fn translate_block(&mut self, block: Block) {
        self.graph.enter(block);
        for &value in &self.source[block].instructions {
            let mut instruction = self.source[value].clone();
            instruction.inputs_mut().for_each(|input| *input = self.value(*input));
            self.graph.origin = instruction.origin;
            let is_inspected =
                matches!(instruction.op, Op::Reverse | Op::Deinterleave { .. } | Op::Cast(CastOp::FloatToInt(_)));
            let original = (is_inspected && instruction.length.is_none()).then(|| instruction.clone());
            let first_new = self.graph.function.values.len();
            let legal = self.graph.legalize(instruction);
            if self.uses[value.index()] > 1 {
                self.graph.mark_shared(legal);
            } else if let Some(original) = original.filter(|_| legal.index() >= first_new) {
                self.graph.row_mut(legal).original = Some(self.graph.pend(original, None));
            }
            self.values[value.index()] = Some(legal);
        }
        self.graph.function[block].terminator = self.translate_terminator(&self.source[block].terminator);
    }

    fn translate_terminator(&mut self, terminator: &Terminator) -> Terminator {
        match terminator {
            Terminator::Jump(edge) => Terminator::Jump(self.edge(edge)),
            Terminator::Branch(condition, [then, otherwise]) => {
                let (condition, then, otherwise) = (self.value(*condition), self.edge(then), self.edge(otherwise));
                match self.graph.as_not(condition) {
                    Some(inverse) => Terminator::Branch(inverse, [otherwise, then]),
                    None => Terminator::Branch(condition, [then, otherwise]),
                }
            }
            Terminator::Switch(value, cases, edges) => Terminator::Switch(
                self.value(*value),
                cases.clone(),
                edges.iter().map(|edge| self.edge(edge)).collect(),
            ),
            Terminator::Return(values) => Terminator::Return(self.results(values)),
            Terminator::Leave(handover, values) => Terminator::Leave(*handover, self.results(values)),
            Terminator::Trap(trap, origin, values) => Terminator::Trap(*trap, *origin, self.results(values)),
            Terminator::Unreachable => Terminator::Unreachable,
        }
    }

    fn results(&mut self, values: &[Value]) -> Vec<Value> {
        let result = |&value: &Value| {
            let value = self.value(value);
            self.graph.in_register(value)
        };
        values.iter().map(result).collect()
    }

    fn edge(&mut self, edge: &Edge) -> Edge {
        let mut arguments = Vec::with_capacity(edge.arguments.len());
        for (&argument, &parameter) in edge.arguments.iter().zip(&self.source[edge.target].parameters) {
            let (mut value, ty) = (self.value(argument), self.source[parameter].ty);
            if !ty.is_vector() {
                arguments.push(value);
                continue;
            }
            value = match ty.is_boolean() {
                true => self.graph.mask_for(value, self.governed(parameter)),
                false => self.graph.contents(value, None),
            };
            let parts = self.graph.pieces(value, self.part_type(parameter).lanes.min);
            arguments.extend(parts.into_iter().map(|part| self.graph.in_register(part)));
        }
        Edge::new(edge.target, arguments)
    }
}
