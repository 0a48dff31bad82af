//! The function under construction, as an [`Emit`] that legalizes whatever is added to it.
//!
//! A value is *placed* in a block with its form, *floats* as a constant, or is *pending*: it has a type that no
//! register holds, or nothing has needed it in one yet. A pending value is never an operand of a placed one.

use rustc_hash::FxHashMap;
use vplan_core::ir::cfg::Cfg;
use vplan_core::ir::*;
use vplan_costmodel::{Features, Target};

use super::InstructionSet;
use crate::form::lane_bits;
use crate::{Form, Site, Unsupported};

/// Rewrites nest about a dozen deep; this many means that two of them undo each other.
const DEEPEST_REWRITE: u32 = 80;

/// Builds a legal function.
pub(crate) struct Legalizer<'a> {
    pub function: Function,
    pub target: &'a Target,
    pub(super) instruction_set: &'static dyn InstructionSet,
    pub(super) origin: Origin,
    pub(super) rows: Vec<Row>,
    pub(super) failure: Option<Unsupported>,
    cfg: &'a Cfg,
    block: Block,
    /// Changes whenever memory may have.
    epoch: u32,
    depth: u32,
    placed: FxHashMap<(Instruction, u32), Value>,
}

/// What is known of a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub form: Option<&'static Form>,
    pub block: Option<Block>,
    /// For a pending value that was split: the `Concat` of its parts.
    pub parts: Option<Value>,
    /// Read as signed.
    pub bounds: Option<(i64, i64)>,
    /// The source reads it more than once.
    pub is_shared: bool,
    /// What the source computes it by, as a pending value, where its only user may do better than to use it.
    pub original: Option<Value>,
    epoch: u32,
}

impl<'a> Legalizer<'a> {
    pub(super) fn new(
        function: Function,
        cfg: &'a Cfg,
        target: &'a Target,
        instruction_set: &'static dyn InstructionSet,
    ) -> Self {
        let capacity = function.values.capacity();
        Self {
            function,
            target,
            instruction_set,
            origin: Origin::NONE,
            rows: Vec::with_capacity(capacity),
            failure: None,
            cfg,
            block: Block::ENTRY,
            epoch: 0,
            depth: 0,
            placed: FxHashMap::with_capacity_and_hasher(capacity / 2, Default::default()),
        }
    }

    pub(super) fn enter(&mut self, block: Block) {
        self.block = block;
        self.epoch += 1;
    }

    pub(super) fn row(&self, value: Value) -> Row {
        self.rows.get(value.index()).copied().unwrap_or_default()
    }

    pub(super) fn row_mut(&mut self, value: Value) -> &mut Row {
        if value.index() >= self.rows.len() {
            self.rows.resize(self.function.values.capacity(), Row::default());
        }
        &mut self.rows[value.index()]
    }

    /// Whether the target has all of `features`.
    pub fn has(&self, features: Features) -> bool {
        self.target.has(features)
    }

    /// Adds any instruction, masked ones included, in whatever way the target can execute it.
    pub fn legalize(&mut self, instruction: Instruction) -> Value {
        if instruction.op.floats() {
            return self.function.floating(instruction.op, instruction.ty);
        }
        if self.failure.is_some() || self.depth == DEEPEST_REWRITE {
            return self.fail(&instruction);
        }
        self.depth += 1;
        let bounds = self.bounds_of(&instruction);
        let value = if self.has_vectors(&instruction) { self.vector(instruction) } else { self.scalar(instruction) };
        if let Some((least, greatest)) = bounds {
            let known = &mut self.row_mut(value).bounds;
            *known = Some(known.map_or((least, greatest), |known| (known.0.max(least), known.1.min(greatest))));
        }
        self.depth -= 1;
        value
    }

    fn scalar(&mut self, instruction: Instruction) -> Value {
        self.combine(&instruction).unwrap_or_else(|| self.settle(instruction))
    }

    fn vector(&mut self, mut instruction: Instruction) -> Value {
        if instruction.op == Op::Unary(UnaryOp::Freeze) {
            return instruction.operands[0];
        }
        self.promote(&instruction)
            .or_else(|| self.restructure(&instruction))
            .or_else(|| self.fit_masks(&mut instruction))
            .or_else(|| self.combine(&instruction))
            .or_else(|| self.split(&instruction))
            .unwrap_or_else(|| self.settle(instruction))
    }

    fn combine(&mut self, instruction: &Instruction) -> Option<Value> {
        self.instruction_set.combine(self, instruction).or_else(|| self.simplify(instruction))
    }

    /// Adds an instruction that fits the registers: by its form, by the machine's rewrite, or by an expansion.
    pub fn settle(&mut self, instruction: Instruction) -> Value {
        if let Some(form) = self.form(&instruction) {
            return self.place(instruction, form);
        }
        let replacement = self.instruction_set.rewrite(self, &instruction).or_else(|| self.expand(&instruction));
        replacement.unwrap_or_else(|| self.fail(&instruction))
    }

    /// The form that executes `instruction` as it is.
    pub fn form(&self, instruction: &Instruction) -> Option<&'static Form> {
        self.instruction_set.forms().find(&self.site(instruction))
    }

    /// `instruction` as a guard sees it.
    pub fn site<'b>(&'b self, instruction: &'b Instruction) -> Site<'b> {
        Site { function: &self.function, instruction, target: self.target }
    }

    /// Adds the operation if one form executes it, whatever its types; nothing is folded, split or rewritten.
    pub fn try_form(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let instruction = Instruction::new(op, ty, operands);
        self.form(&instruction).map(|form| self.place(instruction, form))
    }

    /// Puts `instruction` in the outermost loop level that its inputs allow, unless an equal one is available.
    pub fn place(&mut self, mut instruction: Instruction, form: &'static Form) -> Value {
        instruction.inputs_mut().for_each(|input| *input = self.in_register(*input));
        instruction.flags &= Flags::PERMISSIONS;
        instruction.origin = Origin::NONE;
        let effects = instruction.op.effects();
        // A comparison is cheaper to repeat than to keep, since it can then stay in the flags.
        let is_local = effects.contains(Effects::READS) || instruction.ty == Type::BOOL;
        let is_shared = (effects - Effects::READS).is_repeatable();
        let key = (instruction, if is_local { self.epoch } else { 0 });
        if let Some(&equal) = self.placed.get(&key).filter(|&&equal| self.is_available(equal)) {
            return equal;
        }
        let moves = effects.is_empty() && !is_local && key.0.op != Op::PtrAdd;
        let block = if moves { self.outermost_place(&key.0) } else { self.block };
        let value = self.function.append(block, Instruction { origin: self.origin, ..key.0.clone() });
        *self.row_mut(value) = Row { form: Some(form), block: Some(block), epoch: self.epoch, ..Row::default() };
        if is_shared {
            self.placed.insert(key, value);
        }
        self.epoch += u32::from(effects.must_run());
        value
    }

    /// The value of an equal operation without effects, if one is placed and can be used here.
    pub fn available(&self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        self.placed.get(&(Instruction::new(op, ty, operands), 0)).copied().filter(|&equal| self.is_available(equal))
    }

    /// Whether `value` would stay even if one of its users did without it.
    pub fn is_shared(&self, value: Value) -> bool {
        self.row(value).is_shared
    }

    pub fn original(&self, value: Value) -> Option<&Instruction> {
        self.row(value).original.map(|original| &self.function[original])
    }

    pub(super) fn mark_shared(&mut self, value: Value) {
        self.row_mut(value).is_shared = true;
        for part in self.joined(value).map(super::Parts::from_slice).unwrap_or_default() {
            self.mark_shared(part);
        }
    }

    fn is_available(&self, value: Value) -> bool {
        self.row(value).block.is_some_and(|block| self.cfg.dominates(block, self.block))
    }

    fn outermost_place(&self, instruction: &Instruction) -> Block {
        let mut block = self.block;
        while let Some(id) = self.cfg.innermost_loop(block) {
            let (header, parent) = (self.cfg.loops[id].header, self.cfg.loops[id].parent);
            let mut homes = instruction.inputs().filter_map(|input| self.row(input).block);
            match self.cfg.immediate_dominator(header).filter(|&above| self.cfg.innermost_loop(above) == parent) {
                Some(above) if homes.all(|home| self.cfg.dominates(home, above)) => block = above,
                _ => break,
            }
        }
        block
    }

    /// Whether `value` keeps its value throughout the current loop.
    pub fn is_invariant(&self, value: Value) -> bool {
        let current = self.cfg.innermost_loop(self.block);
        let outside = |block| current.is_some_and(|id| !self.cfg.contains(id, block));
        self.function[value].op.floats() || self.row(value).block.is_some_and(outside)
    }

    /// The access and address of `value`, if it is a plain load that would read the same if it were repeated here.
    pub fn as_fresh_load(&self, value: Value) -> Option<(Access, Value)> {
        match self.definition(value)? {
            (&Op::Load(access), &[pointer]) if access.kind == AccessKind::Plain => {
                (self.row(value).epoch == self.epoch).then_some((access, pointer))
            }
            (Op::Cast(CastOp::Bitcast), &[x])
                if [value, x]
                    .iter()
                    .all(|&each| self.lane_bits(self.type_of(each)) > 0 && !self.type_of(each).is_boolean()) =>
            {
                self.as_fresh_load(x)
            }
            _ => None,
        }
    }

    /// Defines a pending value.
    pub(super) fn pend(&mut self, instruction: Instruction, parts: Option<Value>) -> Value {
        let value = self.function.add_value(instruction);
        *self.row_mut(value) = Row { parts, epoch: self.epoch, ..Row::default() };
        value
    }

    pub(super) fn is_pending(&self, value: Value) -> bool {
        self.row(value).block.is_none() && !self.function[value].op.floats()
    }

    /// `value` as an operand of a placed instruction.
    pub(super) fn in_register(&mut self, mut value: Value) -> Value {
        for _ in 0..DEEPEST_REWRITE {
            if !self.is_pending(value) {
                return value;
            }
            let whole = self.function[self.row(value).parts.unwrap_or(value)].clone();
            value = if whole.op == Op::Concat { self.settle_concat(whole) } else { self.settle(whole) };
        }
        self.fail(&self.function[value].clone())
    }

    /// Records that `instruction` cannot be lowered, and stands in for it.
    pub fn fail(&mut self, instruction: &Instruction) -> Value {
        let stored = instruction.operands.last().filter(|_| instruction.ty == Type::VOID);
        let ty = stored.map_or(instruction.ty, |&value| self.type_of(value));
        let failure = Unsupported { target: self.target.name(), op: instruction.op.clone(), ty, origin: self.origin };
        self.failure.get_or_insert(failure);
        self.function.floating(Op::Poison, instruction.ty)
    }

    /// Whether the result or an operand is a vector.
    pub fn has_vectors(&self, instruction: &Instruction) -> bool {
        instruction.ty.is_vector() || instruction.operands.iter().any(|&operand| self.type_of(operand).is_vector())
    }

    /// The bits that a lane of `ty` takes in a vector register.
    pub fn lane_bits(&self, ty: Type) -> u32 {
        lane_bits(ty.element, self.function.pointer_bits)
    }

    /// The bits that all of `ty` takes in vector registers, at vscale 1.
    pub fn storage_bits(&self, ty: Type) -> u32 {
        self.lane_bits(ty) * u32::from(ty.lanes.min)
    }

    /// The bits of `x` as lanes of `element`.
    pub fn reinterpret(&mut self, x: Value, element: Scalar) -> Value {
        let from = self.type_of(x);
        let min = (self.storage_bits(from) / lane_bits(element, self.function.pointer_bits)) as u16;
        self.emit(Op::Cast(CastOp::Bitcast), Type { element, lanes: Lanes { min, ..from.lanes } }, &[x])
    }

    /// The bits of `x` as integer lanes of `bits`.
    pub fn as_integers(&mut self, x: Value, bits: u32) -> Value {
        self.reinterpret(x, Scalar::Int(bits as u8))
    }

    /// A fixed vector whose lane `l` is `lane(l)`, cut to its width.
    pub fn constant_lanes(&mut self, ty: Type, lane: impl Fn(usize) -> u64) -> Value {
        let bits = |place| lane(place) & low_bits(ty.bits());
        let places = 0..usize::from(ty.lanes.min);
        if places.clone().all(|place| bits(place) == bits(0)) {
            return self.constant(ty, bits(0));
        }
        self.function.floating(Op::ConstLanes(places.map(bits).collect()), ty)
    }

    /// An arbitrary value.
    pub fn poison(&mut self, ty: Type) -> Value {
        self.function.floating(Op::Poison, ty)
    }

    /// A machine compound.
    pub fn machine(&mut self, op: MachineOp, ty: Type, operands: &[Value]) -> Value {
        self.legalize(Instruction::new(Op::Machine(op), ty, operands))
    }
}

impl Emit for Legalizer<'_> {
    type Value = Value;

    fn index_type(&self) -> Type {
        self.function.index_type()
    }

    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.function.operation(value)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        self.legalize(Instruction { flags, ..Instruction::new(op, ty, operands) })
    }

    fn emit_with(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        // A missing predicate is another one inverted, and a mask is resized as integers: folds would undo both.
        let is_final = match op {
            Op::Binary(BinaryOp::Xor) => ty.is_mask(),
            Op::Cast(CastOp::Extend(_) | CastOp::Trunc) if self.type_of(operands[0]) != ty => {
                self.as_extend(operands[0]).is_some_and(|(_, source)| self.type_of(source).is_mask())
            }
            _ => false,
        };
        let folded = if is_final { None } else { fold(self, &op, ty, operands) };
        folded.unwrap_or_else(|| self.append(op, ty, operands, flags))
    }
}
