//! Splits a file into instructions. Operands stay words, and the grammar says which of them are ids.

use rspirv::grammar::{self, INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rustc_hash::FxHashMap;
use spirv::{MemoryAccess, Op, Word};

use crate::{Error, Place, Result};

const HEADER_WORDS: usize = 5;
/// The specification's limit on ids.
const BOUND_LIMIT: Word = 0x3f_ffff;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The type of its result, and that result's id; zero if it has none.
    pub ty: Word,
    pub id: Word,
    /// The rest, of which it has at least those that it always needs.
    pub operands: Vec<Word>,
    pub place: Place,
    grammar: &'static grammar::Instruction<'static>,
}

pub struct File {
    pub version: Word,
    pub bound: Word,
    /// What comes before the first function.
    pub declarations: Vec<Instruction>,
    pub code: Vec<Instruction>,
}

fn invalid(word: usize, cause: impl Into<String>) -> Error {
    Error::new(Some(Place::Byte(word * 4)), cause)
}

pub fn parse(bytes: &[u8]) -> Result<File> {
    let (chunks, rest) = bytes.as_chunks();
    if !rest.is_empty() {
        return Err(invalid(chunks.len(), "SPIR-V ends in the middle of a word"));
    }
    let is_big_endian = chunks.first() == Some(&spirv::MAGIC_NUMBER.to_be_bytes());
    let word = if is_big_endian { Word::from_be_bytes } else { Word::from_le_bytes };
    from_words(&chunks.iter().copied().map(word).collect::<Vec<_>>())
}

pub fn from_words(words: &[Word]) -> Result<File> {
    let [spirv::MAGIC_NUMBER, version, _, bound, _, ..] = *words else {
        return Err(invalid(0, "the file does not start with the header of SPIR-V"));
    };
    if bound > BOUND_LIMIT {
        return Err(invalid(3, format!("ids go past the limit of {BOUND_LIMIT}")));
    }
    let table: FxHashMap<Word, _> = INSTRUCTION_TABLE.iter().map(|row| (row.opcode as Word, row)).collect();
    let (mut declarations, mut start, mut is_defined) = (Vec::new(), HEADER_WORDS, vec![false; bound as usize]);
    while let Some(&head) = words.get(start) {
        let (opcode, end) = (head & 0xffff, start + (head >> 16) as usize);
        let grammar = table.get(&opcode).ok_or_else(|| invalid(start, format!("the opcode {opcode} is not known")))?;
        let instruction = words.get(start + 1..end).and_then(|words| Instruction::new(grammar, words, start));
        let instruction = instruction.ok_or_else(|| invalid(start, format!("Op{} is cut short", grammar.opname)))?;
        let is_taken = is_defined.get_mut(instruction.id as usize).is_none_or(|known| std::mem::replace(known, true));
        if instruction.id != 0 && is_taken {
            return Err(instruction.refuse("has an id that is defined twice, or is past the header's bound"));
        }
        declarations.push(instruction);
        start = end;
    }
    let first_function = declarations.iter().position(|instruction| instruction.op == Op::Function);
    let code = declarations.split_off(first_function.unwrap_or(declarations.len()));
    Ok(File { version, bound, declarations, code })
}

/// Appends an instruction to `words`. A `ty` or `id` of zero is left out.
pub fn encode(words: &mut Vec<Word>, op: Op, [ty, id]: [Word; 2], operands: &[Word]) {
    let start = words.len();
    words.push(op as Word);
    words.extend([ty, id].into_iter().filter(|&word| word != 0).chain(operands.iter().copied()));
    words[start] |= ((words.len() - start) as Word) << 16;
}

/// The string with which `words` start.
pub fn text(words: &[Word]) -> String {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Instruction {
    fn new(grammar: &'static grammar::Instruction<'static>, words: &[Word], start: usize) -> Option<Self> {
        let needed = grammar.operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One).count();
        let mut rest = words.get(..needed).and(Some(words.iter().copied()))?;
        let mut take = |kind| match grammar.operands.iter().any(|operand| operand.kind == kind) {
            true => rest.next().filter(|&id| id != 0),
            false => Some(0),
        };
        let (ty, id) = (take(OperandKind::IdResultType)?, take(OperandKind::IdResult)?);
        Some(Self { op: grammar.opcode, ty, id, operands: rest.collect(), place: Place::Byte(start * 4), grammar })
    }

    /// Its name, without `Op`.
    pub fn name(&self) -> &'static str {
        self.grammar.opname
    }

    /// An error that starts with its name.
    pub fn refuse(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(Some(self.place), format!("Op{} {cause}", self.name()))
    }

    /// Each operand of an instruction in a function, and whether it is an id.
    pub fn classified(&self) -> Vec<(Word, bool)> {
        use OperandKind::*;
        let mut kinds = self.grammar.operands.iter().filter(|operand| !matches!(operand.kind, IdResultType | IdResult));
        let mut are_ids = Vec::with_capacity(self.operands.len());
        while let (Some(&word), Some(operand)) = (self.operands.get(are_ids.len()), kinds.next()) {
            are_ids.push(matches!(operand.kind, IdRef | IdScope | IdMemorySemantics));
            match operand.kind {
                ImageOperands => are_ids.resize(self.operands.len(), true),
                OperandKind::MemoryAccess => are_ids.extend(parameters_of_access(word)),
                IdRef if operand.quantifier == OperandQuantifier::ZeroOrMore => {
                    are_ids.resize(self.operands.len(), true)
                }
                _ => {}
            }
        }
        // The grammar lists the operands of an extended instruction with the set that it is from.
        are_ids.resize(self.operands.len(), self.op == Op::ExtInst);
        self.operands.iter().copied().zip(are_ids).collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = Word> + use<> {
        self.classified().into_iter().filter(|&(_, is_id)| is_id).map(|(id, _)| id)
    }
}

/// For each word that follows the mask of a memory access, whether it is an id.
fn parameters_of_access(mask: Word) -> impl Iterator<Item = bool> {
    let all = [MemoryAccess::ALIGNED, MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE];
    all.into_iter().filter(move |flag| mask & flag.bits() != 0).map(|flag| flag != MemoryAccess::ALIGNED)
}
