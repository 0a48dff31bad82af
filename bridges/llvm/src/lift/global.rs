//! The addresses of globals, and the bytes of constant ones.

use std::sync::Arc;

use vplan_core::ir::{Object, Op, Symbol, Type, Value, low_bits};

use super::{Held, Lifted, Lifter};
use crate::syntax::token::{readable, unescape};
use crate::syntax::{Global, Module, Operand, Shape, Term, TypeId};
use crate::{Obstacle, limits};

impl<'m> Lifter<'m> {
    pub(super) fn global(&mut self, name: &'m str, operand: &'m Operand<'m>) -> Lifted<Value> {
        if let Some(&value) = self.globals.get(name) {
            return Ok(value);
        }
        let facts = self.objects.facts(self.context, operand);
        let value = if self.header.is_some() {
            self.parameter(operand, Type::PTR, facts)
        } else {
            self.function.floating(Op::Symbol(Arc::new(self.context.module.symbol(name, facts.object)?)), Type::PTR)
        };
        self.globals.insert(name, value);
        Ok(value)
    }
}

impl Module<'_> {
    /// The bytes that can surely be read at a global.
    pub(super) fn global_size(&self, name: &str) -> u64 {
        match self.globals.get(name) {
            Some(Global::Variable { ty, linkage, .. }) if !linkage.has("extern_weak") => {
                self.layout.of(&self.types, *ty).map_or(0, |layout| layout.size)
            }
            _ => 0,
        }
    }

    fn symbol(&self, name: &str, object: Object) -> Lifted<Symbol> {
        let size = self.global_size(name);
        let contents = match self.globals.get(name) {
            Some(Global::Variable { linkage, .. }) if linkage.has("thread_local") => {
                return Err(Obstacle::Feature("a thread-local variable"));
            }
            Some(Global::Alias(_)) => return Err(Obstacle::Feature("an alias")),
            Some(&Global::Variable { ty, start, is_final: true, .. }) => {
                let zeros = (size <= limits::CONSTANT_BYTES).then(|| vec![0; size as usize]);
                let contents = zeros.and_then(|mut bytes| {
                    self.write_constant(ty, &self.constant_at(start)?, &mut bytes).map(|()| bytes)
                });
                Some(contents.ok_or(Obstacle::Feature("a constant that holds addresses, or is very large,"))?)
            }
            _ => None,
        };
        Ok(Symbol { name: readable(name), object, size, contents })
    }

    /// Writes `constant` at the start of `bytes`, which are zero.
    fn write_constant(&self, ty: TypeId, constant: &Term, bytes: &mut [u8]) -> Option<()> {
        let mut copy = |source: &[u8]| bytes.get_mut(..source.len()).map(|target| target.copy_from_slice(source));
        match (constant, self.types.shape(ty)) {
            (Term::Zero | Term::Poison, _) => Some(()),
            (Term::Integer(value), &Shape::Int(bits @ ..=64)) => {
                copy(&(value & low_bits(bits)).to_le_bytes()[..bits.div_ceil(8) as usize])
            }
            (Term::Float(value), Shape::Float("float", _)) => copy(&(*value as f32).to_le_bytes()),
            (Term::Float(value), Shape::Float("double", _)) => copy(&value.to_le_bytes()),
            (Term::Bits(words), &(Shape::Int(bits @ ..=128) | Shape::Float(_, bits))) => {
                copy(&words.map(u64::to_le_bytes).as_flattened()[..bits.div_ceil(8) as usize])
            }
            (&Term::Float(value), _) if let Some(Held::Half(format)) = Held::of(&self.types, ty) => {
                copy(&format.bits_of(value).to_le_bytes())
            }
            (Term::Bytes(text), _) => copy(&unescape(text)),
            (Term::Aggregate(members), shape @ (Shape::Array(..) | Shape::Struct { .. })) => {
                (0..).zip(members).try_for_each(|(index, member)| {
                    let member_type = self.types.member(ty, Some(index))?;
                    let offset = match shape {
                        Shape::Array(..) => self.layout.of(&self.types, member_type)?.size.checked_mul(index)?,
                        _ => self.layout.of(&self.types, ty)?.offsets[index as usize],
                    };
                    self.write_constant(member_type, &member.term, bytes.get_mut(offset as usize..)?)
                })
            }
            _ => None,
        }
    }
}
