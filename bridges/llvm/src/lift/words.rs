//! The types that the closed IR lacks, held in words that it has: a 16-bit float in an `i16`, and an integer of up
//! to 128 bits in two `i64`. This file moves such values about; `half.rs` and `wide.rs` compute with them.

use vplan_core::ir::{Access, Emit, Facts, Flags, Half, Op, Sign, Type, UnaryOp, Value};

use super::pair::Pairs;
use super::{Fields, Lifted, Lifter, LiveIn};
use crate::Obstacle;
use crate::syntax::{Instruction, Kind, Memory, Operand, Shape, Term, TypeId, Types};

/// A type that is held in words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Held {
    Half(Half),
    /// An integer of this many bits.
    Wide(u32),
}

impl Held {
    pub fn of(types: &Types, ty: TypeId) -> Option<Self> {
        match *types.shape(ty) {
            Shape::Float("half", _) => Some(Self::Half(Half::F16)),
            Shape::Float("bfloat", _) => Some(Self::Half(Half::BF16)),
            Shape::Int(bits @ 65..=128) => Some(Self::Wide(bits)),
            _ => None,
        }
    }

    pub fn word_types(self) -> &'static [Type] {
        if let Self::Half(_) = self { &[Type::I16] } else { &[Type::I64; 2] }
    }
}

impl<'m> Lifter<'m> {
    pub(super) fn held(&self, ty: TypeId) -> Option<Held> {
        Held::of(&self.context.module.types, ty)
    }

    pub(super) fn pairs(&mut self, bits: u32) -> Pairs<'_> {
        Pairs { cursor: self.cursor(), bits }
    }

    /// The fields of a struct, or else `ty` alone.
    pub(super) fn members(&self, ty: TypeId) -> Vec<TypeId> {
        match self.context.module.types.shape(ty) {
            Shape::Void => Vec::new(),
            Shape::Struct { fields, .. } if (2..=8).contains(&fields.len()) => fields.to_vec(),
            _ => vec![ty],
        }
    }

    /// The types of the values that one of type `ty` is lifted to.
    pub(super) fn word_types(&self, ty: TypeId) -> Lifted<Vec<Type>> {
        let mut types = Vec::new();
        for member in self.members(ty) {
            match self.held(member) {
                Some(held) => types.extend(held.word_types()),
                None => types.push(self.ty(member)?),
            }
        }
        Ok(types)
    }

    /// Where the words of a struct's field lie among all of its own.
    pub(super) fn words_of_field(&self, ty: TypeId, field: u32) -> std::ops::Range<usize> {
        let count = |&member: &TypeId| self.held(member).map_or(1, |held| held.word_types().len());
        let members = self.members(ty);
        let [start, end] = [field, field + 1].map(|fields| members.iter().take(fields as usize).map(count).sum());
        start..end
    }

    /// The words of anything but a struct.
    pub(super) fn words(&mut self, operand: &'m Operand<'m>) -> Lifted<Fields> {
        let Some(held) = self.held(operand.ty) else { return Ok([self.value(operand)?].into_iter().collect()) };
        let bits = match (&operand.term, held) {
            (Term::Local(local), _) if let Some(known) = self.values.get(local) => return Ok(known.clone()),
            (&Term::Local(local), _) => {
                let words = self.repeated(operand, Self::on_words);
                let words = words.unwrap_or_else(|| self.word_parameters(LiveIn::Operand(operand), held));
                self.values.insert(local, words.clone());
                return Ok(words);
            }
            (&Term::Bits(words), _) => words,
            (&Term::Float(value), Held::Half(format)) => [format.bits_of(value).into(), 0],
            (Term::Zero | Term::Poison, _) => [0; 2],
            _ => return Err(Obstacle::Feature("this kind of constant")),
        };
        Ok(held.word_types().iter().zip(bits).map(|(&ty, word)| self.cursor().constant(ty, word)).collect())
    }

    /// The parameters of a lifted loop for one value from before it.
    pub(super) fn word_parameters(&mut self, live_in: LiveIn<'m>, held: Held) -> Fields {
        self.live_ins.push(live_in);
        held.word_types().iter().map(|&ty| self.function.add_parameter(ty, Facts::default())).collect()
    }

    /// Whether `instruction` makes or reads a value that is held in words.
    pub(super) fn is_on_words(&self, instruction: &Instruction) -> bool {
        let types = instruction.operands.iter().map(|operand| operand.ty).chain(instruction.ty);
        types.into_iter().any(|ty| self.held(ty).is_some())
    }

    /// Lifts such an instruction.
    pub(super) fn on_words(&mut self, instruction: &'m Instruction<'m>) -> Lifted<Fields> {
        let unsupported = || Obstacle::Instruction(instruction.opcode.into());
        let (operands, ty) = (&instruction.operands[..], instruction.ty.ok_or_else(unsupported)?);
        let source = operands.get(usize::from(matches!(instruction.kind, Kind::Call(_)))).ok_or_else(unsupported)?;
        let words = match (&instruction.kind, self.held(source.ty), self.held(ty)) {
            (&Kind::Load(memory), _, Some(held)) => Some(self.load_words(instruction, memory, held)?),
            (&Kind::Store(memory), Some(held), _) => return self.store_words(instruction, memory, held),
            (Kind::Select, None, _) if operands[2].ty == ty && self.ty(source.ty)? == Type::BOOL => {
                let (condition, then, otherwise) =
                    (self.value(source)?, self.words(&operands[1])?, self.words(&operands[2])?);
                Some(then.iter().zip(otherwise).map(|(&x, y)| self.cursor().select(condition, x, y)).collect())
            }
            (Kind::Unary, Some(Held::Half(_)), _) if instruction.opcode == "freeze" => {
                Some(self.words(source)?.iter().map(|&bits| self.cursor().unary(UnaryOp::Freeze, bits)).collect())
            }
            (Kind::Cast, Some(Held::Half(_)), Some(Held::Wide(_)))
            | (Kind::Cast, Some(Held::Wide(_)), Some(Held::Half(_))) => None,
            (_, Some(Held::Half(format)), _) | (_, None, Some(Held::Half(format))) => {
                self.on_halves(instruction, format)?.map(|value| [value].into_iter().collect())
            }
            (_, Some(Held::Wide(bits)), _) | (_, None, Some(Held::Wide(bits))) => self.on_wide(instruction, bits)?,
            (_, None, None) => None,
        };
        let types = self.word_types(ty)?;
        let fits = |words: &Fields| words.iter().map(|&word| self.function[word].ty).eq(types.iter().copied());
        words.filter(fits).ok_or_else(|| {
            let held = operands.iter().map(|operand| operand.ty).chain([ty]).find(|&ty| self.held(ty).is_some());
            Obstacle::Operation {
                name: instruction.callee().unwrap_or(instruction.opcode).into(),
                ty: self.context.module.types.spell(held.unwrap_or(ty)),
            }
        })
    }

    /// The access, address and type in memory of each word.
    fn word_accesses(
        &mut self,
        instruction: &'m Instruction<'m>,
        memory: Memory,
        held: Held,
    ) -> Lifted<Vec<(Access, Value, Type)>> {
        let first = held.word_types()[0];
        let (access, _) = self.access(instruction, memory, first)?;
        let pointer = self.value(&instruction.operands[instruction.operands.len() - 1])?;
        let mut accesses = vec![(access, pointer, first)];
        if let Held::Wide(bits) = held {
            let mut cursor = self.cursor();
            let word = cursor.index(8);
            let above = cursor.emit_with(Op::PtrAdd, Type::PTR, &[pointer, word], Flags::IN_BOUNDS);
            accesses.push((
                Access { align: access.align.min(8), ..access },
                above,
                Type::int(bits.next_multiple_of(8) - 64),
            ));
        }
        Ok(accesses)
    }

    fn load_words(&mut self, instruction: &'m Instruction<'m>, memory: Memory, held: Held) -> Lifted<Fields> {
        let accesses = self.word_accesses(instruction, memory, held)?;
        let mut cursor = self.cursor();
        let load = |((access, pointer, stored), ty): (_, &Type)| {
            let loaded = cursor.emit(Op::Load(access), stored, &[pointer]);
            cursor.resize(Sign::Unsigned, loaded, ty.bits())
        };
        let words: Fields = accesses.into_iter().zip(held.word_types()).map(load).collect();
        Ok(if let Held::Wide(bits) = held { self.pairs(bits).cut([words[0], words[1]]).into() } else { words })
    }

    fn store_words(&mut self, instruction: &'m Instruction<'m>, memory: Memory, held: Held) -> Lifted<Fields> {
        let words = self.words(&instruction.operands[0])?;
        for ((access, pointer, stored), word) in self.word_accesses(instruction, memory, held)?.into_iter().zip(words) {
            let mut cursor = self.cursor();
            let word = cursor.resize(Sign::Unsigned, word, stored.bits());
            cursor.emit(Op::Store(access), Type::VOID, &[pointer, word]);
        }
        Ok(Fields::new())
    }
}
