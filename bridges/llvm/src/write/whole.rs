//! A whole function as a module of its own, with the C signature that an object file would give it.

use std::fmt::Write;

use itertools::Itertools;
use thiserror::Error;
use vplan_core::ir::{AccessKind, Callee, Emit, Function, Object, Op, Sign, Symbol, Type};
use vplan_costmodel::{Architecture, System, Target};
use vplan_lowering::{Lowered, Unsupported, lower};

use super::alone::{in_empty_module, no_loop};
use super::{Printed, Printer};

/// Why a function cannot be written.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says it")]
pub enum WriteError {
    #[error(transparent)]
    Lowering(#[from] Unsupported),
    #[error("LLVM IR has no spelling for `{0}`")]
    Unspellable(Op),
    #[error("LLVM IR does not allow the symbol {0:?}")]
    Symbol(String),
}

/// The text of a module that defines `function` for `target`, whose pointers it has.
pub fn write_module(function: &Function, target: &Target) -> Result<String, WriteError> {
    let callees = function.values.iter().filter_map(|value| match &value.op {
        Op::Call(callee) => Some(&callee.name),
        _ => None,
    });
    let is_refused = |name: &&String| name.is_empty() || name.contains(['\0', '\x01']) || name.starts_with("llvm.");
    if let Some(name) = callees.chain([&function.name]).find(is_refused) {
        return Err(WriteError::Symbol(name.clone()));
    }
    let lowered = lower(function, target)?;
    let body = in_empty_module(target, |context, additions| {
        let mut printer = Printer::new(context, additions, "v");
        printer.whole_for = Some(target.architecture());
        printer.definition_of(&lowered, target)
    });
    let system = match target.system() {
        System::MacOs => "apple-macosx11.0.0",
        System::Windows => "pc-windows-msvc",
        _ => "unknown-linux-gnu",
    };
    let (triple, flags) = match target.architecture() {
        Architecture::X86 => (format!("x86_64-{system}"), ""),
        Architecture::AArch64 => (format!("aarch64-{system}"), ""),
        Architecture::Arm => ("armv7-unknown-linux-gnueabihf".into(), ""),
        Architecture::RiscV => ("riscv64-unknown-linux-gnu".into(), RISC_V_ABI),
    };
    Ok(format!("target triple = \"{triple}\"\n\n{}{flags}", body.map_err(WriteError::Unspellable)?))
}

/// Floats are passed in their own registers. No loop's node has a number this high.
const RISC_V_ABI: &str = "!llvm.module.flags = !{!999999999}\n!999999999 = !{i32 1, !\"target-abi\", !\"lp64d\"}\n";

fn attributes(target: &Target) -> String {
    let is_risc_v = target.architecture() == Architecture::RiscV;
    let base = ["m", "a", "f", "d", "c"].into_iter().filter(|_| is_risc_v);
    let features = base.chain(target.features().names()).map(|name| format!("+{name}")).join(",");
    // A host may be named after a processor that has more than it does, and `rv64gcv` is no processor's name.
    let is_exact = Target::named(target.name()).is_ok_and(|named| target.has(named.features())) && !is_risc_v;
    let cpu = if is_exact { format!(" \"target-cpu\"=\"{}\"", target.name()) } else { String::new() };
    format!("uwtable \"target-features\"=\"{features}\"{cpu}")
}

/// `@"name"`, in which no byte can end the string.
pub(super) fn global(name: &str) -> String {
    let escaped = name.bytes().fold(String::new(), |mut text, byte| {
        let is_plain = byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
        _ = if is_plain { text.write_char(byte.into()) } else { write!(text, "\\{byte:02X}") };
        text
    });
    format!("@\"{escaped}\"")
}

impl Printer<'_, '_> {
    fn definition_of(&mut self, lowered: &Lowered, target: &Target) -> Result<String, Op> {
        let function = &lowered.function;
        let passes_exit = function
            .values
            .iter()
            .any(|value| value.op.access().is_some_and(|access| access.kind == AccessKind::PastExit));
        let (mut parameters, mut inputs) = (Vec::new(), Vec::new());
        self.label("entry");
        for (place, (&value, facts)) in function.parameters().iter().zip(&function.facts).enumerate() {
            let ty = function[value].ty;
            let is_exclusive = matches!(facts.object, Object::Exclusive(_));
            parameters.push(format!("{}{} %p{place}", self.spell(ty), if is_exclusive { " noalias" } else { "" }));
            let parameter = self.known(format!("%p{place}"), ty);
            inputs.push(if passes_exit && ty.is_pointer() { self.hide_origin(parameter) } else { parameter });
        }
        self.body((lowered, target), &no_loop(function), &inputs, "%entry");
        self.unspellable.take().map_or(Ok(()), Err)?;
        let (name, parameters) = (global(&function.name), parameters.join(", "));
        let extension = function.results.first().map_or("", |&ty| self.extension(ty, function.result_extension));
        let result = self.result_type(&function.results);
        self.additions.withdraw(&name);
        Ok(format!("define{extension} {result} {name}({parameters}) {} {{\n{}}}\n\n", attributes(target), self.text))
    }

    /// The attribute by which C passes a narrow integer. RISC-V extends the sign of any 32 bits.
    fn extension(&self, ty: Type, sign: Option<Sign>) -> &'static str {
        match sign {
            _ if ty == Type::I32 && self.whole_for == Some(Architecture::RiscV) => " signext",
            Some(sign) => sign.pick(" signext", " zeroext"),
            None => "",
        }
    }

    fn result_type(&self, results: &[Type]) -> String {
        match results {
            [] => "void".into(),
            [only] => self.spell(*only),
            _ => format!("{{ {} }}", results.iter().map(|&ty| self.spell(ty)).join(", ")),
        }
    }

    pub(super) fn return_text(&mut self, results: &[Printed]) -> String {
        let ty = self.result_type(&results.iter().map(|&result| self.type_of(result)).collect_vec());
        match results {
            [] => "ret void".into(),
            [only] => format!("ret {}", self.typed(*only)),
            _ => {
                let whole = (0..).zip(results).fold("poison".into(), |whole: String, (place, &field)| {
                    self.named(format_args!("insertvalue {ty} {whole}, {}, {place}", self.typed(field)))
                });
                format!("ret {ty} {whole}")
            }
        }
    }

    pub(super) fn call_by_name(&mut self, callee: &Callee, ty: Type, operands: &[Printed]) -> Printed {
        let (name, result) = (global(&callee.name), self.result_type(&callee.results));
        let ty_of = |(place, &operand): (usize, &Printed)| {
            let (ty, sign) = (self.type_of(operand), callee.extensions.get(place).copied().flatten());
            format!("{}{}", self.spell(ty), self.extension(ty, sign))
        };
        let types = operands.iter().enumerate().map(ty_of).collect_vec();
        self.additions.add(&name, || format!("declare {result} {name}({})", types.join(", ")));
        let arguments =
            types.iter().zip(operands).map(|(ty, &operand)| format!("{ty} {}", self.bare(operand))).join(", ");
        if ty == Type::VOID {
            self.line(format_args!("call void {name}({arguments})"));
            return self.known(String::new(), ty);
        }
        self.define(ty, format_args!("call {result} {name}({arguments})"))
    }

    pub(super) fn field_by_place(&mut self, callee: &Callee, tuple: Printed, field: u8, ty: Type) -> Printed {
        self.define(
            ty,
            format_args!("extractvalue {} {}, {field}", self.result_type(&callee.results), self.bare(tuple)),
        )
    }

    /// The address of a global that another module defines.
    pub(super) fn external(&mut self, symbol: &Symbol) -> Printed {
        let name = global(&symbol.name);
        self.additions.add(&name, || format!("{name} = external global i8"));
        self.known(name, Type::PTR)
    }
}
