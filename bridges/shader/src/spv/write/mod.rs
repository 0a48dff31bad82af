//! Writes a module's declarations as they were, with a new function for each entry point.

mod calls;
mod control;
mod operation;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spirv::{Op, Word};
use vplan_core::plan::Plan;

use super::Module;
use super::declarations::Declarations;
use super::instruction::{Instruction, encode, text};
use super::native::{BOOLEAN, UNSIGNED};
use crate::spell::spelled_out;

const STANDARD_SET: &str = "GLSL.std.450";

pub fn module(module: &Module, plans: &[&Plan], exact: bool) -> Vec<Word> {
    let (mut output, mut code) = (Output::new(module), Vec::new());
    let entries = module.entries.iter().zip(plans).unique_by(|(natives, _)| natives.function);
    for (natives, plan) in entries {
        code.extend(control::function(&mut output, natives, &spelled_out(plan, exact), exact));
    }
    let mut words = vec![spirv::MAGIC_NUMBER, module.version, 0, output.bound, 0];
    let (mut import, mut decorations) = (output.import, output.decorations);
    for instruction in module.declarations.instructions.iter().filter(|each| is_kept(module, each)) {
        if instruction.op == Op::MemoryModel {
            words.append(&mut import);
        } else if instruction.op.is_type() {
            words.append(&mut decorations);
        }
        encode(&mut words, instruction.op, [instruction.ty, instruction.id], &instruction.operands);
    }
    [words, import, decorations, output.declarations, code].concat()
}

/// What describes the old functions goes with them.
fn is_kept(module: &Module, instruction: &Instruction) -> bool {
    let known = &module.declarations;
    let stays = |id: Word| {
        known.get(id).is_some_and(|target| !known.is_debug_information(target))
            || module.entries.iter().any(|entry| entry.function == id)
    };
    let has_target = instruction.op == Op::Name || instruction.op.is_annotation();
    !known.is_debug_information(instruction) && (!has_target || stays(instruction.operands[0]))
}

/// What is added to the declarations.
struct Output<'a> {
    known: &'a Declarations,
    bound: Word,
    import: Vec<Word>,
    decorations: Vec<Word>,
    declarations: Vec<Word>,
    /// The id of each type and constant, by its opcode, type and operands.
    declared: FxHashMap<(Op, Word, Vec<Word>), Word>,
    standard_set: Option<Word>,
}

impl<'a> Output<'a> {
    fn new(module: &'a Module) -> Self {
        let known = &module.declarations;
        let is_shared = |each: &&Instruction| each.op.is_type() || each.op.is_constant() || each.op == Op::Undef;
        let declared = known.instructions.iter().rev().filter(is_shared);
        let declared = declared.map(|each| ((each.op, each.ty, each.operands.clone()), each.id)).collect();
        let standard_set =
            known.all(Op::ExtInstImport).find(|set| text(&set.operands) == STANDARD_SET).map(|set| set.id);
        let (import, decorations, declarations) = Default::default();
        Self { known, bound: module.bound.max(1), import, decorations, declarations, declared, standard_set }
    }

    fn new_id(&mut self) -> Word {
        self.bound += 1;
        self.bound - 1
    }

    /// The id of a type or a constant, which is added unless the module has it.
    fn declare(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        *self.declared.entry((op, ty, operands.into())).or_insert_with(|| {
            encode(&mut self.declarations, op, [ty, self.bound], operands);
            self.bound += 1;
            self.bound - 1
        })
    }

    /// The id of a type, or of the one that a stand-in names.
    fn ty(&mut self, ty: Word) -> Word {
        match ty {
            BOOLEAN => self.declare(Op::TypeBool, 0, &[]),
            UNSIGNED => self.declare(Op::TypeInt, 0, &[32, 0]),
            _ => ty,
        }
    }

    fn unsigned(&mut self, number: Word) -> Word {
        let ty = self.ty(UNSIGNED);
        self.declare(Op::Constant, ty, &[number])
    }

    fn decorate(&mut self, id: Word, decoration: &[Word]) {
        encode(&mut self.decorations, Op::Decorate, [0, id], decoration);
    }

    fn standard_set(&mut self) -> Word {
        if self.standard_set.is_none() {
            let (id, name) = (self.new_id(), [STANDARD_SET.as_bytes(), &[0; 4]].concat());
            let name = name.as_chunks().0.iter().copied().map(Word::from_le_bytes).collect_vec();
            encode(&mut self.import, Op::ExtInstImport, [0, id], &name);
            self.standard_set = Some(id);
        }
        self.standard_set.unwrap_or_default()
    }
}
