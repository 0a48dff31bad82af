//! Prints lowered code as LLVM instructions.
//!
//! Lowering treats poison as an arbitrary value, and LLVM does not. So no instruction is printed with a promise, and
//! whatever LLVM could make poison is frozen at once.

mod additions;
mod alone;
mod blocks;
mod form;
mod half;
mod lanes;
mod memory;
mod operation;
mod spelling;
mod whole;
mod words;

use std::fmt::{self, Write};

pub use additions::{Additions, VECTORIZED};
pub use alone::write_functions;
pub use blocks::Leave;
use itertools::Itertools;
use spelling::Dialect;
use vplan_core::ir::{Emit, Flags, Op, Type};
use vplan_costmodel::Architecture;
pub use whole::{WriteError, write_module};

use crate::lift::Context;
use crate::syntax::TypeId;

/// A value that has been printed, or a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Printed(usize);

struct Row {
    text: String,
    ty: Type,
    constant: Option<Op>,
}

/// An argument of a call: its type and its value.
type Argument = (String, String);

/// Prints each operation that is emitted into it, so an expansion prints itself.
pub struct Printer<'p, 'm> {
    context: Context<'m>,
    additions: &'p mut Additions,
    dialect: Dialect,
    /// What every new name starts with.
    prefix: &'p str,
    pub text: String,
    rows: Vec<Row>,
    names: usize,
    /// The metadata that ends each instruction.
    attachments: String,
    /// Set where a whole function is printed, which no module's text surrounds.
    whole_for: Option<Architecture>,
    /// The first operation that LLVM has no spelling for.
    pub unspellable: Option<Op>,
}

/// The name of the scratch memory that the vector code of a function shares. The prefixes of its loops differ by a number.
pub fn scratch_name(prefix: &str) -> String {
    format!("%{}.scratch", prefix.trim_end_matches(|char: char| char.is_ascii_digit()))
}

impl<'p, 'm> Printer<'p, 'm> {
    pub fn new(context: Context<'m>, additions: &'p mut Additions, prefix: &'p str) -> Self {
        let module = context.module;
        let dialect = Dialect {
            typed_pointers: module.types.has_typed_pointers,
            pointer_bits: module.layout.pointer_bits() as u8,
        };
        let (text, attachments) = (String::new(), String::new());
        Self {
            context,
            additions,
            dialect,
            prefix,
            text,
            rows: Vec::new(),
            names: 0,
            attachments,
            whole_for: None,
            unspellable: None,
        }
    }

    pub fn label(&mut self, name: &str) {
        _ = writeln!(self.text, "{}:", name.trim_start_matches('%'));
    }

    pub fn line(&mut self, instruction: fmt::Arguments) {
        _ = writeln!(self.text, "  {instruction}{}", self.attachments);
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("%{}.{}", self.prefix, self.names)
    }

    /// Prints an instruction, and returns the name of its result.
    fn named(&mut self, instruction: fmt::Arguments) -> String {
        let name = self.fresh_name();
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    fn define(&mut self, ty: Type, instruction: fmt::Arguments) -> Printed {
        let name = self.named(instruction);
        self.known(name, ty)
    }

    pub fn known(&mut self, text: String, ty: Type) -> Printed {
        self.rows.push(Row { text, ty, constant: None });
        Printed(self.rows.len() - 1)
    }

    /// The value without its type.
    pub fn bare(&self, value: Printed) -> String {
        self.rows[value.0].text.clone()
    }

    pub fn spell(&self, ty: Type) -> String {
        self.dialect.ty(ty)
    }

    fn argument(&self, value: Printed) -> Argument {
        (self.dialect.ty(self.type_of(value)), self.bare(value))
    }

    /// The value after its type.
    fn typed(&self, value: Printed) -> String {
        format!("{} {}", self.dialect.ty(self.type_of(value)), self.rows[value.0].text)
    }

    pub fn list(&self, values: &[Printed]) -> String {
        values.iter().map(|&value| self.typed(value)).join(", ")
    }

    fn freeze(&mut self, value: Printed) -> Printed {
        self.define(self.type_of(value), format_args!("freeze {}", self.typed(value)))
    }

    /// `text`, a value of type `from`, as one of type `to`, which is the same or another type of pointer.
    fn retyped(&mut self, text: String, from: &str, to: &str) -> String {
        if from == to { text } else { self.named(format_args!("bitcast {from} {text} to {to}")) }
    }

    /// A value of the module as one of the closed IR.
    pub fn import(&mut self, text: String, from: TypeId, ty: Type) -> Printed {
        let text = self.retyped(text, &self.context.module.types.spell(from), &self.dialect.ty(ty));
        self.known(text, ty)
    }

    /// A value of the closed IR as one of the module, without its type.
    pub fn export(&mut self, value: Printed, to: TypeId) -> String {
        self.retyped(self.bare(value), &self.dialect.ty(self.type_of(value)), &self.context.module.types.spell(to))
    }

    /// Calls `llvm.{name}`, whose result is written `result`. `flags` are empty or end in a space.
    fn call_text(&mut self, name: &str, flags: &str, result: &str, arguments: &[Argument]) -> String {
        let name = format!("llvm.{name}");
        if !self.context.module.globals.contains_key(&name[..]) {
            // Only a type of pointer is followed by an attribute.
            let types = arguments.iter().map(|(ty, _)| ty.split(" align ").next().unwrap_or(ty));
            self.additions.declare(&name, result, types);
        }
        let arguments = arguments.iter().map(|(ty, value)| format!("{ty} {value}")).join(", ");
        let call = format_args!("call {flags}{result} @{name}({arguments})");
        if result == "void" {
            self.line(call);
            String::new()
        } else {
            self.named(call)
        }
    }

    fn call(&mut self, name: &str, ty: Type, arguments: &[Argument]) -> Printed {
        let result = self.call_text(name, "", &self.dialect.ty(ty), arguments);
        self.known(result, ty)
    }

    /// Calls the intrinsic whose name is `stem` followed by the suffixes of `overloads`.
    fn intrinsic(&mut self, stem: &str, overloads: &[Type], ty: Type, operands: &[Printed]) -> Printed {
        let name = format!("{stem}.{}", overloads.iter().map(|&ty| self.dialect.suffix(ty)).join("."));
        self.call(&name, ty, &operands.iter().map(|&operand| self.argument(operand)).collect_vec())
    }

    fn give_up(&mut self, op: &Op, ty: Type) -> Printed {
        self.unspellable.get_or_insert(op.clone());
        self.known("poison".into(), ty)
    }
}

impl Emit for Printer<'_, '_> {
    type Value = Printed;

    fn index_type(&self) -> Type {
        Type::int(self.dialect.pointer_bits.into())
    }

    fn type_of(&self, value: Printed) -> Type {
        self.rows[value.0].ty
    }

    fn definition(&self, value: Printed) -> Option<(&Op, &[Printed])> {
        self.rows[value.0].constant.as_ref().map(|op| (op, &[][..]))
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Printed], flags: Flags) -> Printed {
        let Some(text) = self.dialect.constant(&op, ty) else { return self.operation(&op, ty, operands, flags) };
        self.rows.push(Row { text, ty, constant: Some(op) });
        Printed(self.rows.len() - 1)
    }
}
