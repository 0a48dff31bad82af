//! What is known of the values that lifted code starts from.

use rustc_hash::FxHashMap;
use vplan_core::analysis::base::{Source, base_object};
use vplan_core::ir::{Facts, Object, sign_extend};

use super::Context;
use super::call::extension;
use crate::syntax::token::integer_value;
use crate::syntax::{Attributes, Global, Home, Instruction, Kind, Local, Operand, Shape, Term, TypeId};

/// An operand, which equals any other that names the same local.
#[derive(Clone, Copy)]
struct Use<'m>(&'m Operand<'m>);

impl PartialEq for Use<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.span == other.0.span || self.0.local().is_some_and(|local| other.0.local() == Some(local))
    }
}

/// Numbers the objects that pointers point into. A local is its own number, and globals follow.
#[derive(Default)]
pub struct Objects<'m> {
    globals: FxHashMap<&'m str, u32>,
}

impl<'m> Objects<'m> {
    pub fn parameter_facts(&mut self, context: Context<'m>, local: Local) -> Facts {
        let (ty, attributes) = &context.definition.signature.parameters[local.0 as usize];
        let is_pointer = matches!(context.module.types.shape(*ty), Shape::Pointer { .. });
        let object = if is_pointer { parameter_object(attributes, local) } else { Object::Unknown };
        Facts { object, extension: extension(attributes), ..context.attribute_facts(attributes, *ty) }
    }

    pub fn facts(&mut self, context: Context<'m>, operand: &'m Operand<'m>) -> Facts {
        let facts = match (&operand.term, context.definition.producer(operand)) {
            (_, Some((_, instruction))) => context.result_facts(instruction, operand.ty),
            (Term::Local(local), None) => Facts { extension: None, ..self.parameter_facts(context, *local) },
            (Term::Global(name), _) => Facts { readable_bytes: context.module.global_size(name), ..Facts::default() },
            _ => Facts::default(),
        };
        Facts { object: self.common_object(context, vec![operand]), ..facts }
    }

    /// The object that all of `pending` point into, traced through address arithmetic, phis and selects.
    pub fn common_object(&mut self, context: Context<'m>, pointers: Vec<&'m Operand<'m>>) -> Object {
        base_object(pointers.into_iter().map(Use), |Use(operand)| {
            if !matches!(context.module.types.shape(operand.ty), Shape::Pointer { .. }) {
                return Source::Root(Object::Unknown);
            }
            let instruction = match &operand.term {
                Term::Expression(expression) => Some(&**expression),
                _ => context.definition.producer(operand).map(|(_, instruction)| instruction),
            };
            let (sources, step) =
                match instruction.map(|instruction| (&instruction.kind, instruction.opcode, &instruction.operands)) {
                    Some((Kind::Address(_), _, operands) | (_, "bitcast" | "freeze", operands)) => (&operands[..1], 1),
                    Some((Kind::Select, _, operands)) => (&operands[1..], 1),
                    Some((Kind::Phi, _, operands)) => (&operands[..], 2),
                    _ => return Source::Root(self.root(context, operand)),
                };
            Source::Derived(sources.iter().step_by(step).map(Use).collect())
        })
    }

    fn root(&mut self, context: Context<'m>, operand: &Operand<'m>) -> Object {
        let definition = context.definition;
        match operand.term {
            Term::Global(name) => {
                let Some(Global::Variable { linkage, .. }) = context.module.globals.get(name) else {
                    return Object::Unknown;
                };
                let next = (definition.locals.len() + self.globals.len()) as u32;
                let number = *self.globals.entry(name).or_insert(next);
                // Nothing is written to a constant, so it is apart even from what arguments point into.
                if linkage.has("constant") { Object::Exclusive(number) } else { Object::Global(number) }
            }
            Term::Local(local) => match definition.local(local).place {
                Home::Parameter(row) => parameter_object(&definition.signature.parameters[row as usize].1, local),
                Home::Instruction(_, row) => match &definition.instructions[row as usize].kind {
                    Kind::Alloca(..) => Object::Exclusive(local.0),
                    Kind::Call(call) if call.attributes.has("noalias") => Object::Exclusive(local.0),
                    _ => Object::Unknown,
                },
                Home::Block(_) => Object::Unknown,
            },
            _ => Object::Unknown,
        }
    }
}

fn parameter_object(attributes: &Attributes, local: Local) -> Object {
    if attributes.has("noalias") || attributes.has("byval") {
        Object::Exclusive(local.0)
    } else {
        Object::Argument(local.0)
    }
}

impl Context<'_> {
    fn attribute_facts(self, attributes: &Attributes, ty: TypeId) -> Facts {
        let range = attributes.get("range").and_then(|range| {
            let (first, past) = range.split_once(' ')?.1.split_once(',')?;
            self.signed_range(ty, integer_value(first.trim()), integer_value(past.trim()))
        });
        let readable_bytes = attributes.get("dereferenceable").and_then(|bytes| bytes.parse().ok()).unwrap_or(0);
        Facts { range, readable_bytes, ..Facts::default() }
    }

    fn result_facts(self, instruction: &Instruction, ty: TypeId) -> Facts {
        let module = self.module;
        let mut facts = match &instruction.kind {
            // What a call returns may have been freed since, so only its range counts.
            Kind::Call(call) => Facts { readable_bytes: 0, ..self.attribute_facts(&call.attributes, ty) },
            Kind::Alloca(element, _) if instruction.operands.is_empty() => {
                let readable_bytes = module.layout.of(&module.types, *element).map_or(0, |layout| layout.size);
                Facts { readable_bytes, ..Facts::default() }
            }
            _ => Facts::default(),
        };
        if let Some(range) = instruction.attachment("range")
            && let [first, past] = module.metadata.fields(range.node)[..]
        {
            facts.range =
                first.integer().zip(past.integer()).and_then(|(first, past)| self.signed_range(ty, first, past));
        }
        facts
    }

    /// The least and greatest of the integers from `first` up to `past`, unless they wrap when read as signed.
    fn signed_range(self, ty: TypeId, first: u64, past: u64) -> Option<(i64, i64)> {
        let Shape::Int(bits @ ..=64) = *self.module.types.shape(ty) else { return None };
        let (least, greatest) = (sign_extend(first, bits), sign_extend(past.wrapping_sub(1), bits));
        (least <= greatest).then_some((least, greatest))
    }
}
