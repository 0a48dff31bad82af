//! Expands the math functions before legalization, with their detours as blocks that seldom run.
//!
//! ```text
//! block: usual path; branch any(condition), detour, rest(usual)
//! detour: instead; jump rest(select(condition, instead, usual))
//! rest(result): what followed in the block
//! ```
//!
//! Scalar and vector code take the same way. The function's own blocks keep their numbers, and new ones follow.

use rustc_hash::FxHashMap;
use vplan_core::ir::compound::math::{Bounds, Chosen, Detours, Math};
use vplan_core::ir::*;
use vplan_costmodel::Target;

fn as_math(instruction: &Instruction) -> Option<Math> {
    if let Op::Compound(Compound::Math(math)) = instruction.op { Some(math) } else { None }
}

/// `source` without math functions, if it has any. Code that is only priced needs nothing in its detours.
pub(crate) fn expand(source: &Function, target: &Target, is_only_priced: bool) -> Option<Function> {
    let has_math = |&block: &Block| source[block].instructions.iter().any(|&value| as_math(&source[value]).is_some());
    let blocks: Vec<Block> = source.block_ids().filter(has_math).collect();
    if blocks.is_empty() {
        return None;
    }
    let (mut function, mut results) = (source.clone(), FxHashMap::default());
    for block in blocks {
        let mut expander = Expander::new(Cursor::new(&mut function, block), is_only_priced);
        expander.cursor.function[block].instructions.clear();
        expander.cursor.function[block].hints.is_scheduled = true;
        for &value in &source[block].instructions {
            match as_math(&source[value]) {
                Some(math) => _ = results.insert(value, expander.expand(math, &source[value], target)),
                None => expander.cursor.function[expander.cursor.block].instructions.push(value),
            }
        }
        let last = expander.cursor.block;
        function[last].terminator = source[block].terminator.clone();
    }
    // Only now, so that bounds could be read through the functions themselves.
    let operands = function.values.iter_mut().flat_map(Instruction::inputs_mut);
    for input in operands.chain(function.blocks.iter_mut().flat_map(|block| block.terminator.inputs_mut())) {
        *input = *results.get(input).unwrap_or(input);
    }
    Some(function)
}

/// The `blocks` of a function before lowering, each followed by those that hold the rest of it.
pub(crate) fn with_rests(function: &Function, blocks: &[(Block, f32)]) -> Vec<(Block, f32)> {
    let rest = |&(block, runs): &(Block, f32)| {
        let [one, other] = function[block].terminator.edges() else { return None };
        let rejoins = |detour: &Edge, rest: &Edge| {
            let BlockData { hints, terminator, .. } = &function[detour.target];
            let is_new = blocks.iter().all(|listed| listed.0 != rest.target && listed.0 != detour.target);
            (hints.is_rare && matches!(terminator, Terminator::Jump(edge) if edge.target == rest.target) && is_new)
                .then_some((rest.target, runs))
        };
        rejoins(one, other).or_else(|| rejoins(other, one))
    };
    blocks.iter().flat_map(|&first| std::iter::successors(Some(first), rest)).collect()
}

/// A detour's condition and usual values, which tell it from any other.
type Fork = (Value, Chosen<Value>);

/// Expands the functions of one block. Equal work is done once, so that a sine and a cosine share their reduction.
struct Expander<'f> {
    cursor: Cursor<'f>,
    operations: FxHashMap<(Op, Type, Chosen<Value>), Value>,
    detours: FxHashMap<Fork, Chosen<Value>>,
    /// The block that the detour in the making rejoins.
    rest: Option<Block>,
    is_only_priced: bool,
}

impl<'f> Expander<'f> {
    fn new(cursor: Cursor<'f>, is_only_priced: bool) -> Self {
        Self { cursor, operations: FxHashMap::default(), detours: FxHashMap::default(), rest: None, is_only_priced }
    }

    fn expand(&mut self, math: Math, instruction: &Instruction, target: &Target) -> Value {
        self.cursor.origin = instruction.origin;
        let operand = |&operand: &Value| {
            // A function of poison is poison, but a branch on it is undefined.
            let may_be_poison = !instruction.ty.is_vector() && self.cursor.as_constant(operand).is_none();
            let frozen = may_be_poison.then(|| self.add(Op::Unary(UnaryOp::Freeze), instruction.ty, &[operand]));
            (frozen.unwrap_or(operand), Bounds::of(&self.cursor, operand))
        };
        let operands: Vec<_> = instruction.operands.iter().map(operand).collect();
        math.expand(self, &operands, target.fuses_multiply_add())
    }
}

impl Detours for Expander<'_> {
    type Value = Value;

    fn type_of(&self, value: Value) -> Type {
        self.cursor.type_of(value)
    }

    fn add(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        if op.floats() {
            return self.cursor.function.floating(op, ty);
        }
        // What a detour computes is not there for later code.
        if self.rest.is_some() {
            return self.cursor.emit(op, ty, operands);
        }
        let key = (op.clone(), ty, Chosen::from_slice(operands));
        *self.operations.entry(key).or_insert_with(|| self.cursor.emit(op, ty, operands))
    }

    fn begin_detour(&mut self, condition: Value, usual: &[Value]) -> Option<Chosen<Value>> {
        let fork = (condition, Chosen::from_slice(usual));
        if self.cursor.as_constant(condition) == Some(0) {
            return Some(fork.1);
        }
        if let Some(outcome) = self.detours.get(&fork) {
            return Some(outcome.clone());
        }
        let is_vector = self.type_of(condition).is_vector();
        let is_taken = if is_vector { self.cursor.emit(Op::AnyLane, Type::BOOL, &[condition]) } else { condition };
        let function = &mut *self.cursor.function;
        let (detour, rest) = (function.add_block(), function.add_block());
        function[detour].hints.is_rare = true;
        let is_rare = function[self.cursor.block].hints.is_rare;
        function[rest].hints = LoopHints { is_rare, is_scheduled: true, ..LoopHints::default() };
        function[self.cursor.block].terminator =
            Terminator::Branch(is_taken, [Edge::new(detour, []), Edge::new(rest, usual)]);
        let outcome = usual.iter().map(|&value| function.add_block_parameter(rest, function[value].ty)).collect();
        self.detours.insert(fork, outcome);
        (self.cursor.block, self.rest) = (detour, Some(rest));
        self.is_only_priced.then(|| self.end_detour(Chosen::from_slice(usual)))
    }

    fn end_detour(&mut self, chosen: Chosen<Value>) -> Chosen<Value> {
        let rest = self.rest.take().expect("a detour has begun");
        self.cursor.function[self.cursor.block].terminator = Terminator::Jump(Edge::new(rest, &chosen[..]));
        self.cursor.block = rest;
        Chosen::from_slice(&self.cursor.function[rest].parameters)
    }
}
