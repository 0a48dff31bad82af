//! Calls, with the effects that their attributes allow.

use std::sync::Arc;

use vplan_core::ir::{Callee, Effects, Emit, Op, Sign, Type, Value};

use super::intrinsic::base_name;
use super::{Context, Fields, Lifted, Lifter};
use crate::Obstacle;
use crate::syntax::token::readable;
use crate::syntax::{Attributes, Call, Instruction};

/// The intrinsics that are the C library's functions of the same name.
const MATH: [&str; 18] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "exp2", "exp10", "log",
    "log2", "log10", "pow", "ldexp",
];

/// Marks a call for which a vector library, or `omp declare simd`, has vector functions.
pub const VECTOR_VARIANT: &str = "\"vector-function-abi-variant\"";

/// How an argument or result is extended to a register.
pub fn extension(attributes: &Attributes) -> Option<Sign> {
    attributes.has("signext").then_some(Sign::Signed).or(attributes.has("zeroext").then_some(Sign::Unsigned))
}

/// Whether a parameter is passed other than as a plain value.
pub fn is_passed_specially(attributes: &Attributes) -> bool {
    let keys = ["byval", "byref", "inalloca", "preallocated", "inreg", "nest", "swiftself", "swifterror", "swiftasync"];
    keys.iter().any(|key| attributes.has(key))
}

/// Whether a function follows C's convention. On the targets with a native back end, `fastcc` is the same.
pub fn follows_c_convention(attributes: &Attributes) -> bool {
    attributes.0.iter().all(|attribute| !attribute.key.ends_with("cc") || matches!(attribute.key, "ccc" | "fastcc"))
}

pub fn effects(attributes: &Attributes) -> Effects {
    let mut effects = Effects::READS | Effects::WRITES | Effects::TRAPS | Effects::OBSERVABLE;
    for attribute in &attributes.0 {
        let (may_read, may_write) = match attribute.key {
            "memory" => (attribute.argument.contains("read"), attribute.argument.contains("write")),
            key => (!matches!(key, "readnone" | "writeonly"), !matches!(key, "readnone" | "readonly")),
        };
        effects.set(Effects::READS, may_read && effects.contains(Effects::READS));
        effects.set(Effects::WRITES, may_write && effects.contains(Effects::WRITES));
    }
    let is_pinned = ["convergent", "noduplicate", "returns_twice", "strictfp"].iter().any(|key| attributes.has(key));
    if attributes.has("nounwind") && attributes.has("willreturn") && !is_pinned && !effects.contains(Effects::WRITES) {
        effects.remove(Effects::OBSERVABLE);
    }
    effects.set(Effects::TRAPS, !attributes.has("speculatable"));
    effects
}

impl<'m> Context<'m> {
    /// Those of `call`, and those of the function called `name`.
    pub(super) fn call_attributes(self, name: &str, call: &Call<'m>) -> Attributes<'m> {
        let (module, mut attributes) = (self.module, self.module.expand(&call.attributes));
        attributes.0.extend(module.signature(name).into_iter().flat_map(|callee| module.expand(&callee.attributes).0));
        attributes
    }
}

impl<'m> Lifter<'m> {
    pub(super) fn call(&mut self, row: usize, call: &'m Call<'m>) -> Lifted<Fields> {
        let instruction = &self.context.definition.instructions[row];
        let name = instruction.callee().ok_or(Obstacle::Feature("an indirect call, or inline assembly,"))?;
        if let Some(fields) = self.intrinsic(instruction)? {
            return Ok(fields);
        }
        if let Some(math) = self.context.math_call(instruction) {
            let arguments = instruction.operands[1..].iter().map(|operand| self.value(operand));
            let arguments = arguments.collect::<Lifted<Fields>>()?;
            return Ok([math.emit(&mut self.cursor(), &arguments, instruction.flags)].into_iter().collect());
        }
        let attributes = self.context.call_attributes(name, call);
        if self.header.is_some() && attributes.has(VECTOR_VARIANT) {
            return Err(Obstacle::Feature("a call to a function whose vector form only LLVM can call"));
        }
        if let Some(rounded) = self.library_rounding(name, instruction, &attributes)? {
            return Ok([rounded].into_iter().collect());
        }
        if call.has_bundles || attributes.has("returns_twice") {
            return Err(Obstacle::Feature("a call that has operand bundles or returns twice"));
        }
        // The calls in a loop are written again as they were, so how they pass arguments does not matter.
        let is_special = call.argument_attributes.iter().any(is_passed_specially) || !follows_c_convention(&attributes);
        if self.header.is_none() && (call.variadic || is_special) {
            return Err(Obstacle::Feature("a variadic call, or one with a special calling convention,"));
        }
        let (mut arguments, mut extensions) = (Vec::new(), Vec::new());
        for (operand, attributes) in instruction.operands[1..].iter().zip(&call.argument_attributes) {
            extensions.extend(self.argument_types(operand.ty, &arguments)?.iter().map(|_| extension(attributes)));
            arguments.extend(self.passed(operand)?);
        }
        let mut callee = self.callee(row, readable(name), effects(&attributes))?;
        if name.starts_with("llvm.") {
            self.use_library(instruction, &mut callee, &mut arguments)?;
        }
        callee.extensions = extensions[..arguments.len()].into();
        let results = self.emit_call(callee, &arguments);
        Ok(instruction.ty.into_iter().fold(results, |results, ty| self.received(ty, results)))
    }

    /// A call of the C library's `lrint` or `lround`, which sets no `errno` on Linux.
    fn library_rounding(
        &mut self,
        name: &str,
        call: &'m Instruction<'m>,
        attributes: &Attributes,
    ) -> Lifted<Option<Value>> {
        let module = self.context.module;
        let is_rounding = matches!(name.strip_suffix('f').unwrap_or(name), "lrint" | "llrint" | "lround" | "llround");
        let is_libraries = is_rounding
            && module.definition(name).is_none()
            && module.triple.is_some_and(|triple| triple.contains("linux"))
            && !attributes.has("nobuiltin")
            && !attributes.has("strictfp");
        match (
            call.ty.filter(|_| is_libraries).map(|ty| self.field_types(ty)).transpose()?.as_deref(),
            &call.operands[..],
        ) {
            (Some(&[ty]), [_, _]) => self.round_to_integer(name, &call.operands[1..], ty),
            _ => Ok(None),
        }
    }

    /// `frem`, which is C's `fmod`.
    pub(super) fn remainder(&mut self, row: usize) -> Lifted<Fields> {
        let arguments: [_; 2] = self.values(&self.context.definition.instructions[row].operands)?;
        let callee = self.callee(row, self.math_name("fmod", arguments[0]), Effects::empty())?;
        Ok(self.emit_call(Callee { extensions: vec![None; 2], ..callee }, &arguments))
    }

    fn callee(&self, row: usize, name: String, effects: Effects) -> Lifted<Callee> {
        let results = self.context.definition.instructions[row].ty.map(|ty| self.passed_types(ty)).transpose()?;
        let results = results.unwrap_or_default();
        Ok(Callee { name, address: None, effects, extensions: Vec::new(), results, handle: row as u32 })
    }

    fn math_name(&self, name: &str, argument: Value) -> String {
        format!("{name}{}", if self.function[argument].ty == Type::F32 { "f" } else { "" })
    }

    /// Turns the call of an intrinsic into that of the library function that does its work.
    fn use_library(
        &mut self,
        instruction: &Instruction,
        callee: &mut Callee,
        arguments: &mut Vec<Value>,
    ) -> Lifted<()> {
        let base = base_name(instruction).unwrap_or_default();
        let index_bits = self.function.pointer_bits.into();
        let types: Vec<_> = arguments.iter().map(|&value| self.function[value].ty).collect();
        (callee.name, callee.effects) = match (base, &types[..]) {
            (_, [first, ..]) if first.is_float() && MATH.contains(&base) => {
                (self.math_name(base, arguments[0]), Effects::empty())
            }
            ("powi", [Type::F32, Type::I32]) => ("__powisf2".into(), Effects::empty()),
            ("powi", [Type::F64, Type::I32]) => ("__powidf2".into(), Effects::empty()),
            ("memcpy" | "memmove" | "memset", [Type::PTR, second, length, Type::BOOL]) if length.is_int() => {
                if second.is_int() {
                    arguments[1] = self.cursor().resize(Sign::Unsigned, arguments[1], 32);
                }
                arguments[2] = self.cursor().resize(Sign::Unsigned, arguments[2], index_bits);
                arguments.truncate(3);
                (base.into(), Effects::READS | Effects::WRITES | Effects::TRAPS | Effects::OBSERVABLE)
            }
            ("trap" | "debugtrap", []) => ("abort".into(), Effects::OBSERVABLE | Effects::TRAPS),
            _ if self.header.is_some() && callee.effects.is_repeatable() => return Ok(()),
            _ => return Err(Obstacle::Intrinsic(callee.name.clone())),
        };
        Ok(())
    }

    pub(super) fn emit_call(&mut self, callee: Callee, arguments: &[Value]) -> Fields {
        let (callee, mut cursor) = (Arc::new(callee), self.cursor());
        let op = Op::Call(callee.clone());
        match callee.results[..] {
            [] => [cursor.emit(op, Type::VOID, arguments)].into_iter().collect(),
            [ty] => [cursor.emit(op, ty, arguments)].into_iter().collect(),
            _ => {
                let tuple = cursor.emit(op, Type::TUPLE, arguments);
                (0..).zip(&callee.results).map(|(field, &ty)| cursor.emit(Op::Field(field), ty, &[tuple])).collect()
            }
        }
    }
}
