//! Copies a nest into a function of its own.
//!
//! What the nest takes from before it becomes the parameters. The exit of its outermost latch finishes. A failed check
//! stays one, and any other exit becomes a return, which must be ruled out before the copy can be used.

use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::lanes::Scope;

/// How far arithmetic before the nest is copied, so that what its inputs share stays visible.
const IMPORT_DEPTH: u32 = 8;

/// The most instructions in a nest that is copied.
const MOST_INSTRUCTIONS: usize = 2000;

pub(crate) struct Extract {
    pub function: Function,
    /// The values of the source that its parameters stand for.
    pub inputs: Vec<Value>,
    /// The arguments with which the outermost loop starts.
    pub starts: Vec<Value>,
    /// The block of the source that each stands for.
    pub sources: FxHashMap<Block, Block>,
}

/// There is none if the nest is too large, does what only the source's own code may, or never finishes.
pub(crate) fn extract(scope: &Scope, id: usize) -> Option<Extract> {
    let (source, shape, blocks) = (scope.function, &scope.cfg.loops[id], scope.cfg.blocks(id));
    let instructions = blocks.iter().flat_map(|&block| &source[block].instructions);
    let leaves = |edge: &Edge| !scope.cfg.contains(id, edge.target);
    let finishes =
        matches!(&source[shape.latches[0]].terminator, Terminator::Branch(_, edges) if edges.iter().any(leaves));
    if !finishes
        || instructions.clone().count() > MOST_INSTRUCTIONS
        || !instructions.into_iter().all(|&value| is_plain(&source[value]))
    {
        return None;
    }
    let mut function = Function::new(source.name.clone(), source.pointer_bits);
    (function.rules, function.sources) = (source.rules, source.sources.clone());
    function.unordered_classes.clone_from(&source.unordered_classes);
    let mut copier = Copier { scope, function, inputs: Vec::new(), values: FxHashMap::default() };
    let copies: FxHashMap<Block, Block> = blocks.iter().map(|&block| (block, copier.block(block))).collect();
    for &block in &blocks {
        let mut terminator = source[block].terminator.clone();
        terminator.inputs_mut().for_each(|input| *input = copier.value(*input, IMPORT_DEPTH));
        for edge in terminator.edges_mut() {
            match copies.get(&edge.target) {
                Some(&copy) => edge.target = copy,
                None => copier.exit(edge, block == shape.latches[0]),
            }
        }
        copier.function[copies[&block]].terminator = terminator;
    }
    let entering = source[scope.cfg.immediate_dominator(shape.header)?].terminator.inputs();
    let starts: Vec<Value> = entering.map(|start| copier.value(start, IMPORT_DEPTH)).collect();
    copier.function[Block::ENTRY].terminator = Terminator::Jump(Edge::new(copies[&shape.header], starts.clone()));
    let sources = copies.into_iter().map(|(block, copy)| (copy, block)).collect();
    Some(Extract { function: copier.function, inputs: copier.inputs, starts, sources })
}

fn is_plain(instruction: &Instruction) -> bool {
    match &instruction.op {
        _ if instruction.ty.is_vector() => false,
        Op::Load(access) | Op::Store(access) => access.kind == AccessKind::Plain,
        op => op.effects().is_repeatable(),
    }
}

struct Copier<'a> {
    scope: &'a Scope<'a>,
    function: Function,
    inputs: Vec<Value>,
    values: FxHashMap<Value, Value>,
}

impl Copier<'_> {
    /// Copies all of `block` but its terminator. Those that dominate it have been copied.
    fn block(&mut self, block: Block) -> Block {
        let (source, copy) = (self.scope.function, self.function.add_block());
        (self.function[copy].hints, self.function[copy].origin) = (source[block].hints.clone(), source[block].origin);
        for &parameter in &source[block].parameters {
            let own = self.function.add_block_parameter(copy, source[parameter].ty);
            self.function[own].origin = source[parameter].origin;
            self.values.insert(parameter, own);
        }
        source[block].instructions.iter().for_each(|&value| _ = self.instruction(value, copy, IMPORT_DEPTH));
        copy
    }

    fn instruction(&mut self, value: Value, block: Block, depth: u32) -> Value {
        let mut instruction = self.scope.function[value].clone();
        instruction.inputs_mut().for_each(|input| *input = self.value(*input, depth));
        *self.values.entry(value).insert_entry(self.function.append(block, instruction)).get()
    }

    fn value(&mut self, value: Value, depth: u32) -> Value {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let source = self.scope.function;
        let Instruction { op, ty, operands, origin, .. } = &source[value];
        let is_arithmetic = matches!(op, Op::Binary(_) | Op::Cast(_) | Op::PtrAdd | Op::Compare(_))
            && op.effects().is_empty()
            && operands.iter().map(|&operand| source[operand].ty).all(|ty| !ty.is_float() && !ty.is_vector());
        if op.floats() || is_arithmetic && depth > 0 {
            return self.instruction(value, Block::ENTRY, depth.saturating_sub(1));
        }
        let mut facts = Facts { extension: None, ..self.scope.facts(value) };
        facts.slice = facts.slice.map(|(length, size)| (self.value(length, 0), size));
        let parameter = self.function.add_parameter(*ty, facts);
        self.function[parameter].origin = *origin;
        self.inputs.push(value);
        *self.values.entry(value).insert_entry(parameter).get()
    }

    /// Leads an edge that leaves the nest to a block of its own.
    fn exit(&mut self, edge: &mut Edge, finishes: bool) {
        let (target, arguments) = (&self.scope.function[edge.target], std::mem::take(&mut edge.arguments));
        edge.target = self.function.add_block();
        self.function[edge.target].terminator = match &target.terminator {
            _ if finishes => Terminator::Leave(Handover::Finish, arguments),
            Terminator::Trap(trap, origin, reported) if target.instructions.is_empty() => {
                let copy = |&value: &Value| match target.parameters.iter().position(|&own| own == value) {
                    Some(place) => arguments[place],
                    None => self.value(value, IMPORT_DEPTH),
                };
                Terminator::Trap(*trap, *origin, reported.iter().map(copy).collect())
            }
            _ => Terminator::Return(Vec::new()),
        };
    }
}
