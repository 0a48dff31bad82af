//! GVN: folds operations and shares equal ones, down the dominator tree.
//!
//! An operation that stands in for another keeps only the flags that both have. Two loads are equal if no write can
//! come between them. A branch on a comparison that a dominating branch has decided gets a constant condition.

use rustc_hash::FxHashMap;

use super::edit::Replacements;
use crate::ir::cfg::Cfg;
use crate::ir::*;

/// Returns whether it replaced anything. Leaves the control flow, and operands that died, to other passes.
pub fn number_values(function: &mut Function) -> bool {
    let cfg = Cfg::of(function);
    let mut numbering = Numbering {
        known: FxHashMap::with_capacity_and_hasher(function.values.len(), Default::default()),
        epochs: vec![0; function.blocks.len()],
        cursor: Cursor::new(function, Block::ENTRY),
        cfg: &cfg,
        decided: FxHashMap::default(),
        replacements: Replacements::default(),
        last_epoch: 0,
        changed: false,
    };
    let mut children = vec![Vec::new(); numbering.epochs.len()];
    for &block in &cfg.order {
        cfg.immediate_dominator(block).into_iter().for_each(|parent| children[parent.index()].push(block));
    }
    // In pre-order, an entry that does not dominate the current block will dominate no later one, so one entry per
    // key is enough.
    let mut pending = vec![Block::ENTRY];
    while let Some(block) = pending.pop() {
        numbering.visit(block);
        pending.extend(&children[block.index()]);
    }
    numbering.changed
}

/// An instruction without its flags and origin, and for a load the state of memory.
type Key = (Instruction, u32);

/// A comparison, turned so that it holds for equal operands and names the older one first.
type Question = (Predicate, Value, Value);

struct Numbering<'a> {
    cursor: Cursor<'a>,
    cfg: &'a Cfg,
    known: FxHashMap<Key, (Value, Block)>,
    decided: FxHashMap<Question, (bool, Block)>,
    replacements: Replacements,
    /// For each block, a number that changes whenever memory may have.
    epochs: Vec<u32>,
    last_epoch: u32,
    changed: bool,
}

impl Numbering<'_> {
    fn visit(&mut self, block: Block) {
        self.cursor.block = block;
        if let &[from] = self.cfg.predecessors(block) {
            self.epochs[block.index()] = self.epochs[from.index()];
            self.learn_from_branch(from);
        } else {
            self.start_epoch();
        }
        for value in std::mem::take(&mut self.cursor.function[block].instructions) {
            if let Some(simpler) = self.simplify(value) {
                self.replacements.insert(value, simpler);
                self.changed = true;
            }
        }
        let terminator = &mut self.cursor.function[block].terminator;
        terminator.inputs_mut().for_each(|input| *input = self.replacements.resolve(*input));
        self.simplify_branch();
    }

    fn start_epoch(&mut self) {
        self.last_epoch += 1;
        self.epochs[self.cursor.block.index()] = self.last_epoch;
    }

    /// Finds another value for an instruction, or puts it back in the block.
    fn simplify(&mut self, value: Value) -> Option<Value> {
        let mut instruction = self.cursor.function[value].clone();
        instruction.inputs_mut().for_each(|input| *input = self.replacements.resolve(*input));
        // `fold` would move the constant too, but drop the flags.
        if matches!(instruction.op, Op::Binary(op) if op.commutes())
            && self.as_constant(instruction.operands[0]).is_some()
        {
            instruction.operands.swap(0, 1);
        }
        self.cursor.origin = instruction.origin;
        let is_whole = instruction.mask.or(instruction.length).is_none();
        let folded = is_whole.then(|| fold(self, &instruction.op, instruction.ty, &instruction.operands)).flatten();
        folded.or_else(|| {
            self.cursor.function[value] = instruction;
            self.share(value)
        })
    }

    /// Finds an equal value that dominates, or adds this one to the block.
    fn share(&mut self, value: Value) -> Option<Value> {
        let (block, instruction) = (self.cursor.block, &self.cursor.function[value]);
        if let Some(key) = self.key(instruction) {
            let flags = instruction.flags;
            let entry = self.known.entry(key).or_insert((value, block));
            if entry.0 != value && self.cfg.dominates(entry.1, block) {
                self.cursor.function[entry.0].flags &= flags;
                return Some(entry.0);
            }
            *entry = (value, block);
        } else if instruction.op.effects().must_run() {
            self.start_epoch();
        }
        self.cursor.function[block].instructions.push(value);
        None
    }

    fn key(&self, instruction: &Instruction) -> Option<Key> {
        let epoch = match instruction.op.effects() {
            effects if effects.is_repeatable() => 0,
            effects if effects == Effects::READS | Effects::TRAPS => self.epochs[self.cursor.block.index()],
            _ => return None,
        };
        let mut key = Instruction { flags: Flags::empty(), origin: Origin::NONE, ..instruction.clone() };
        if matches!(key.op, Op::Binary(op) if op.commutes()) {
            key.operands.sort_unstable();
        }
        Some((key, epoch))
    }

    /// The comparison that `condition` makes, and the answer for which it holds.
    fn question(&self, condition: Value) -> Option<(Question, bool)> {
        let (&Op::Compare(predicate), &[x, y]) = self.definition(condition)? else { return None };
        let (predicate, x, y) = if x < y { (predicate, x, y) } else { (predicate.swapped(), y, x) };
        let answer = predicate.accepts(Outcomes::EQUAL);
        Some(((if answer { predicate } else { predicate.inverse() }, x, y), answer))
    }

    fn answer(&self, question: &Question) -> Option<bool> {
        let &(answer, since) = self.decided.get(question)?;
        self.cfg.dominates(since, self.cursor.block).then_some(answer)
    }

    fn learn_from_branch(&mut self, from: Block) {
        if let Terminator::Branch(condition, [then, _]) = &self.cursor.function[from].terminator
            && let Some((question, holds_for)) = self.question(*condition)
            && self.answer(&question).is_none()
        {
            self.decided.insert(question, (holds_for == (then.target == self.cursor.block), self.cursor.block));
        }
    }

    fn simplify_branch(&mut self) {
        let block = self.cursor.block;
        let Terminator::Branch(condition, _) = self.cursor.function[block].terminator else { return };
        let inverse = self.as_not(condition);
        let mut simpler = inverse.unwrap_or(condition);
        if let Some((question, holds_for)) = self.question(simpler)
            && let Some(answer) = self.answer(&question)
        {
            simpler = self.constant(Type::BOOL, (answer == holds_for).into());
        }
        if let Terminator::Branch(condition, edges) = &mut self.cursor.function[block].terminator {
            self.changed |= std::mem::replace(condition, simpler) != simpler;
            edges.rotate_left(inverse.is_some().into());
        }
    }
}

impl Emit for Numbering<'_> {
    type Value = Value;

    fn index_type(&self) -> Type {
        self.cursor.index_type()
    }

    fn type_of(&self, value: Value) -> Type {
        self.cursor.type_of(value)
    }

    fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.cursor.definition(value)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        if op.floats() {
            return self.cursor.function.floating(op, ty);
        }
        let instruction = Instruction { flags, origin: self.cursor.origin, ..Instruction::new(op, ty, operands) };
        let value = self.cursor.function.add_value(instruction);
        self.share(value).unwrap_or(value)
    }
}
