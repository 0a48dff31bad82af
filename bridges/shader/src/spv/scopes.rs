//! Finds the values of a function that outlive the statements around their definition.
//!
//! SPIR-V may use a value wherever its block dominates, such as after its loop. In a plan it gets there as a
//! variable. Pointers and images are not values: each use evaluates their definition again.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, Word};

use super::declarations::Declarations;
use super::instruction::Instruction;
use super::tree::{Condition, Jump, Statement};
use super::types::Shape;
use crate::Result;

/// The most instructions that one pointer or image is made by.
const CHAIN_LIMIT: usize = 64;

#[derive(Default)]
pub struct Scopes<'m> {
    pub definitions: FxHashMap<Word, &'m Instruction>,
    /// The values that need a variable.
    pub carried: FxHashSet<Word>,
}

/// Whether `instruction` makes a pointer or an image of others, and does nothing else.
pub fn is_deferred(instruction: &Instruction, known: &Declarations) -> bool {
    use Op::*;
    matches!(
        instruction.op,
        AccessChain
            | InBoundsAccessChain
            | CopyObject
            | Load
            | SampledImage
            | Image
            | ImageTexelPointer
            | ConvertUToAccelerationStructureKHR
    ) && known.types.get(&instruction.ty).is_some_and(|ty| matches!(ty.shape, Shape::Pointer(_) | Shape::Handle))
}

impl<'m> Scopes<'m> {
    pub fn of(code: &'m [Instruction], body: &[Statement<'m>], known: &Declarations) -> Result<Self> {
        let definitions = code.iter().filter(|each| each.id != 0).map(|each| (each.id, each)).collect();
        let scopes = Self { definitions, ..Self::default() };
        let mut walk = Walk { scopes, known, visible: FxHashSet::default(), chains: FxHashMap::default() };
        walk.statements(body).map(|()| walk.scopes)
    }
}

struct Walk<'m, 'k> {
    scopes: Scopes<'m>,
    known: &'k Declarations,
    visible: FxHashSet<Word>,
    /// For each deferred instruction, how many of them it takes, and the values that those use.
    chains: FxHashMap<Word, (usize, Vec<Word>)>,
}

impl Walk<'_, '_> {
    fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        for statement in statements {
            match statement {
                Statement::Run(code) => code.iter().try_for_each(|instruction| self.instruction(instruction))?,
                Statement::Pass(phis) => phis.iter().for_each(|&(_, value)| self.read(value)),
                Statement::If(condition, arms) => {
                    self.test(condition);
                    arms.iter().try_for_each(|arm| self.statements(arm))?;
                }
                Statement::Switch(cases) => cases.iter().try_for_each(|(condition, case)| {
                    self.test(condition);
                    self.statements(case)
                })?,
                Statement::Block(_, inner) => self.statements(inner)?,
                Statement::Loop(parts) => parts.iter().try_for_each(|part| self.statements(part))?,
                Statement::Jump(Jump::Return(Some(value))) => self.read(*value),
                Statement::Jump(_) => {}
            }
        }
        for statement in statements {
            if let Statement::Run(code) = statement {
                code.iter().for_each(|instruction| _ = self.visible.remove(&instruction.id));
            }
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        if is_deferred(instruction, self.known) {
            return self.defer(instruction);
        }
        if instruction.op != Op::Phi && !self.known.is_debug_information(instruction) {
            instruction.ids().for_each(|id| self.read(id));
        }
        self.visible.insert(instruction.id);
        Ok(())
    }

    fn defer(&mut self, instruction: &Instruction) -> Result<()> {
        let (mut length, mut values) = (1, Vec::new());
        for id in instruction.ids() {
            match self.chains.get(&id) {
                Some((before, used)) => {
                    length += before;
                    values.extend(used);
                }
                None if self.scopes.definitions.get(&id).is_some_and(|later| is_deferred(later, self.known)) => {
                    return Err(instruction.refuse(format!("uses %{id} before that is defined")));
                }
                None => values.push(id),
            }
            if length.max(values.len()) > CHAIN_LIMIT {
                return Err(instruction.refuse(format!("ends a chain that is longer than the limit of {CHAIN_LIMIT}")));
            }
        }
        self.chains.insert(instruction.id, (length, values));
        Ok(())
    }

    fn test(&mut self, (Condition::Value(id) | Condition::Among { selector: id, .. }): &Condition) {
        self.read(*id);
    }

    fn read(&mut self, id: Word) {
        let values = self.chains.get(&id).map_or(std::slice::from_ref(&id), |chain| &chain.1);
        let is_hidden = |id: &&Word| {
            let is_value = |found: &&Instruction| !matches!(found.op, Op::FunctionParameter | Op::Variable | Op::Label);
            !self.visible.contains(id) && self.scopes.definitions.get(id).is_some_and(is_value)
        };
        let hidden: Vec<Word> = values.iter().filter(is_hidden).copied().collect();
        self.scopes.carried.extend(hidden);
    }
}
