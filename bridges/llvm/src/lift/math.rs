//! The calls of C's math functions that may become our own expansions.

use vplan_core::ir::compound::math::{Math, MathFunction};
use vplan_core::ir::{Compound, Cursor, Effects, Emit, Flags, Op, Type, Value};

use super::Context;
use super::call::{VECTOR_VARIANT, effects, follows_c_convention};
use super::intrinsic::base_name;
use crate::syntax::{Global, Instruction, Kind, Shape, Term};

/// What a call computes.
#[derive(Clone, Copy)]
pub struct MathCall {
    pub math: Math,
    pub ty: Type,
    /// The exponent of a power, if it is written as a constant.
    pub exponent: Option<f64>,
}

impl MathCall {
    /// Only a constant in the text simplifies a power, so that the vector loop and the scalar one decide alike.
    pub fn emit(self, cursor: &mut Cursor, arguments: &[Value], flags: Flags) -> Value {
        let Some(exponent) = self.exponent else {
            return cursor.emit_with(Op::Compound(Compound::Math(self.math)), self.ty, arguments, flags);
        };
        let exponent = cursor.float(self.ty, exponent);
        self.math.emit(cursor, &[arguments[0], exponent], flags)
    }
}

impl<'m> Context<'m> {
    /// What `instruction` computes, if it calls a math function and may be replaced: where it sets no `errno`, and
    /// either may be approximate or may go to a vector library; or where the user asks.
    pub fn math_call(self, instruction: &Instruction<'m>) -> Option<MathCall> {
        let (Kind::Call(call), name, result) = (&instruction.kind, instruction.callee()?, instruction.ty?) else {
            return None;
        };
        let (ty, library_name) = match self.module.types.shape(result) {
            Shape::Float("float", _) => (Type::F32, name.strip_suffix('f')),
            Shape::Float("double", _) => (Type::F64, Some(name)),
            _ => return None,
        };
        let (intrinsic, arguments) = (base_name(instruction), &instruction.operands[1..]);
        let function = *MathFunction::ALL.iter().find(|known| Some(known.name()) == intrinsic.or(library_name))?;
        let (attributes, own) = (self.call_attributes(name, call), self.attributes());
        let is_builtin = intrinsic.is_some()
            || !matches!(self.module.globals.get(name), Some(Global::Defined(_)))
                && !attributes.has("nobuiltin")
                && !own.has("\"no-builtins\"")
                && !own.has(&format!("\"no-builtin-{name}\""));
        let is_plain = arguments.len() == function.arity()
            && arguments.iter().all(|argument| argument.ty == result)
            && follows_c_convention(&attributes)
            && !(call.variadic || call.has_bundles || attributes.has("strictfp") || own.has("strictfp"));
        let is_approximate = instruction.flags.contains(Flags::APPROXIMATE);
        let is_permitted = (is_approximate || attributes.has(VECTOR_VARIANT))
            && (intrinsic.is_some() || !effects(&attributes).contains(Effects::WRITES));
        let exponent = match (function, &arguments.last()?.term) {
            (MathFunction::Pow, &Term::Float(exponent)) => Some(exponent),
            _ => None,
        };
        let math = Math { function, is_approximate };
        (is_builtin && is_plain && (is_permitted || self.inlines_math)).then_some(MathCall { math, ty, exponent })
    }
}
