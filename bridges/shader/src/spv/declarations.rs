//! What stands before a module's functions, and tables to look it up in.

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, Word};

use super::instruction::{Instruction, text};
use super::types::Type;
use crate::Result;

#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub instructions: Vec<Instruction>,
    pub types: FxHashMap<Word, Type>,
    /// The place of each id's instruction.
    definitions: FxHashMap<Word, usize>,
    names: FxHashMap<Word, String>,
    /// The decorations of each id and member, each with its parameters.
    decorations: FxHashMap<(Word, Option<u32>), Vec<Vec<Word>>>,
    capabilities: Vec<Capability>,
    /// Whether it has rules of its own for floats, which a plan's arithmetic does not follow.
    pub controls_floats: bool,
}

impl Declarations {
    pub fn new(instructions: Vec<Instruction>) -> Result<Self> {
        let mut declarations = Self::default();
        for instruction in instructions {
            declarations.note(&instruction)?;
            declarations.definitions.insert(instruction.id, declarations.instructions.len());
            declarations.instructions.push(instruction);
        }
        declarations.definitions.remove(&0);
        Ok(declarations)
    }

    fn note(&mut self, instruction: &Instruction) -> Result<()> {
        let operands = &instruction.operands[..];
        match instruction.op {
            Op::Capability => self.capabilities.extend(Capability::from_u32(operands[0])),
            Op::Name => _ = self.names.insert(operands[0], text(&operands[1..])),
            Op::Decorate | Op::DecorateId | Op::DecorateString => self.decorate(instruction, None, &operands[1..])?,
            Op::MemberDecorate | Op::MemberDecorateString => {
                self.decorate(instruction, Some(operands[1]), &operands[2..])?;
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                use ExecutionMode::*;
                let mode = ExecutionMode::from_u32(operands[1]);
                let mode = mode.ok_or_else(|| instruction.refuse(format!("{} is not known", operands[1])))?;
                self.controls_floats |= matches!(
                    mode,
                    DenormPreserve | DenormFlushToZero | SignedZeroInfNanPreserve | RoundingModeRTE | RoundingModeRTZ
                ) || mode == FPFastMathDefault;
            }
            Op::TypeForwardPointer => self.add_type(instruction, operands[0], Type::address())?,
            op if op.is_type() => self.add_type(instruction, instruction.id, Type::new(instruction, self)?)?,
            Op::DecorationGroup | Op::GroupDecorate | Op::GroupMemberDecorate => {
                return Err(instruction.refuse("is not supported: `spirv-opt --flatten-decorations` removes it"));
            }
            Op::Extension | Op::ExtInstImport | Op::MemoryModel | Op::EntryPoint | Op::Variable | Op::Undef => {}
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.is_debug_information(instruction) => {}
            op if op.is_constant() || op.is_debug() => {}
            _ => return Err(instruction.refuse("is not supported outside a function")),
        }
        Ok(())
    }

    /// Only an address is declared twice, so no other type can contain itself.
    fn add_type(&mut self, instruction: &Instruction, id: Word, ty: Type) -> Result<()> {
        let shape = ty.shape.clone();
        match self.types.insert(id, ty) {
            Some(earlier) if earlier.shape != shape => {
                Err(instruction.refuse("does not match its forward declaration"))
            }
            _ => Ok(()),
        }
    }

    fn decorate(&mut self, instruction: &Instruction, member: Option<u32>, words: &[Word]) -> Result<()> {
        let decoration = Decoration::from_u32(words[0]);
        let decoration = decoration.ok_or_else(|| instruction.refuse(format!("{} is not known", words[0])))?;
        self.controls_floats |= decoration == Decoration::FPFastMathMode;
        self.decorations.entry((instruction.operands[0], member)).or_default().push(words.into());
        Ok(())
    }

    pub fn get(&self, id: Word) -> Option<&Instruction> {
        self.definitions.get(&id).map(|&place| &self.instructions[place])
    }

    pub fn all(&self, op: Op) -> impl Iterator<Item = &Instruction> {
        self.instructions.iter().filter(move |instruction| instruction.op == op)
    }

    pub fn name(&self, id: Word) -> Option<&str> {
        self.names.get(&id).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn decorations(&self, id: Word, member: Option<u32>) -> &[Vec<Word>] {
        self.decorations.get(&(id, member)).map_or(&[], Vec::as_slice)
    }

    /// The first parameter of a decoration, or zero if it has none; nothing if `id` is not so decorated.
    pub fn decoration(&self, id: Word, member: Option<u32>, decoration: Decoration) -> Option<Word> {
        let words = self.decorations(id, member).iter().find(|words| words[0] == decoration as Word)?;
        Some(words.get(1).copied().unwrap_or(0))
    }

    pub fn is(&self, id: Word, decoration: Decoration) -> bool {
        self.decoration(id, None, decoration).is_some()
    }

    /// Whether any member of the struct `ty` is so decorated.
    pub fn has_member(&self, ty: Word, decoration: Decoration) -> bool {
        let members = self.get(ty).map_or(0, |declared| declared.operands.len() as u32);
        (0..members).any(|member| self.decoration(ty, Some(member), decoration).is_some())
    }

    pub fn built_in(&self, id: Word) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.decoration(id, None, Decoration::BuiltIn)?)
    }

    pub fn asks_for_precision(&self) -> bool {
        let asking = [Decoration::NoContraction as Word, Decoration::Invariant as Word];
        self.decorations.values().flatten().any(|words| asking.contains(&words[0]))
    }

    /// The value of a constant that no specialization changes, if it fits in a word.
    pub fn number(&self, id: Word) -> Option<Word> {
        match self.get(id).map(|constant| (constant.op, &constant.operands[..]))? {
            (Op::Constant, &[number] | &[number, 0]) => Some(number),
            _ => None,
        }
    }

    /// The name of the set that an extended instruction is from.
    pub fn set_of(&self, instruction: &Instruction) -> Option<String> {
        let is_extended = matches!(instruction.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        let set = self.get(*instruction.operands.first().filter(|_| is_extended)?)?;
        (set.op == Op::ExtInstImport).then(|| text(&set.operands))
    }

    /// Whether it only describes the source, of which nothing is left in the output.
    pub fn is_debug_information(&self, instruction: &Instruction) -> bool {
        let describes = |set: String| set.contains("DebugInfo");
        matches!(instruction.op, Op::Line | Op::NoLine | Op::Nop) || self.set_of(instruction).is_some_and(describes)
    }

    /// The size of the workgroups of the entry point `function`, unless it can be specialized.
    pub fn workgroup_size(&self, function: Word) -> Option<[Word; 3]> {
        let is_size = |instruction: &&Instruction| self.built_in(instruction.id) == Some(BuiltIn::WorkgroupSize);
        if let Some(size) = self.instructions.iter().find(is_size) {
            let [x, y, z] = <[Word; 3]>::try_from(&size.operands[..]).ok()?.map(|id| self.number(id));
            return Some([x?, y?, z?]).filter(|_| size.op == Op::ConstantComposite);
        }
        let start = [function, ExecutionMode::LocalSize as Word];
        self.all(Op::ExecutionMode).find_map(|mode| mode.operands.strip_prefix(&start)?.try_into().ok())
    }
}
