//! Random loops, as LLVM IR text or from the builder.
//!
//! Every loop in text is in a function `void (isize n, ptr a, ptr b, ptr c, ptr d, ptr e, isize x, isize y, ptr out)`. It
//! mostly reads `a` to `c` and writes `d` and `e`; what it computes besides goes to `out`. A loop may be undefined for
//! some inputs, which the interpreter then rejects, but it never has two right results for one input.
//!
//! An array may be a global, `@global.a` for `a`. That becomes the parameter once the loop has been vectorized.

mod built;
mod control;
mod everyday;
mod expression;
mod memory;
mod metadata;
mod statement;

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use itertools::Itertools;
use vplan_core::ir::{Function, Scalar, Type};
use vplan_costmodel::Target;

use crate::{Choices, Failure, lift};

/// What the name of a global that stands for a parameter starts with.
pub(crate) const GLOBAL_PREFIX: &str = "global.";

/// A generated function.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Its definition, as `@kernel`.
    pub definition: String,
    /// The lines that declare its callees, globals and metadata.
    pub declarations: BTreeSet<String>,
    /// The names of the shapes in it.
    pub shapes: BTreeSet<&'static str>,
    /// The function, if it comes from the builder. Its definition is then only for people to read.
    pub built: Option<Function>,
}

impl Program {
    /// A random loop for pointers of this width.
    pub fn generate(choices: &mut Choices, pointer_bits: u8) -> Self {
        if pointer_bits == 64 && choices.chance(22) {
            return built::generate(choices);
        }
        let mut generator = Generator {
            choices,
            size: Type::int(pointer_bits.into()),
            text: String::new(),
            preamble: String::new(),
            block: "entry".into(),
            names: 0,
            index: Operand::new(Type::VOID, ""),
            arrays: Default::default(),
            variables: Vec::new(),
            visible: Vec::new(),
            exits: Vec::new(),
            depth: 0,
            aliasing: metadata::Aliasing::Undeclared,
            may_reorder: false,
            program: Self::default(),
        };
        generator.function();
        generator.program
    }

    /// It as a function for `target`.
    pub fn function(&self, target: &Target) -> Result<Function, Failure> {
        self.built.clone().map_or_else(|| lift(&self.to_string(), target), Ok)
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}{}", self.definition, self.declarations.iter().format("\n"))
    }
}

/// A value or a literal. It prints with its type, as most operands do.
#[derive(Clone, Debug, PartialEq)]
struct Operand {
    ty: Type,
    name: String,
}

impl Operand {
    fn new(ty: Type, name: impl Display) -> Self {
        Self { ty, name: name.to_string() }
    }

    /// The number `value`, wrapped to fit.
    fn number(ty: Type, value: i64) -> Self {
        match ty.element {
            Scalar::Int(1) => Self::new(ty, value & 1 != 0),
            Scalar::Int(bits) => Self::new(ty, vplan_core::ir::sign_extend(value as u64, bits.into())),
            _ => Self::new(ty, format!("{value}.0")),
        }
    }
}

impl Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", spelling(self.ty), self.name)
    }
}

fn spelling(ty: Type) -> String {
    match ty {
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ => ty.to_string(),
    }
}

/// A value that lives from one iteration to the next.
struct Variable {
    start: Operand,
    /// Its value at the top of an iteration.
    phi: Operand,
    /// Its value at the place where code is being added.
    current: Operand,
    /// What the latch adds to it, if it is an induction.
    step: Option<Operand>,
    /// The operation that further statements may fold values into it with.
    operation: Option<&'static str>,
    is_result: bool,
}

/// The block that an edge leaves, and the value of each variable on it.
type Arrival = (String, Vec<Operand>);

struct Generator<'a> {
    choices: &'a mut Choices,
    /// The integer type that is as wide as a pointer.
    size: Type,
    text: String,
    /// The instructions of the entry block.
    preamble: String,
    block: String,
    names: u32,
    /// The number of the iteration, or a multiple of it, rising or falling.
    index: Operand,
    arrays: [memory::Array; 5],
    variables: Vec<Variable>,
    /// Values that dominate this place, and that expressions may use again.
    visible: Vec<Operand>,
    exits: Vec<Arrival>,
    /// How many conditions and inner loops are open.
    depth: u32,
    aliasing: metadata::Aliasing,
    /// Whether a hint permits reordering float reductions, which must then be exact in any order.
    may_reorder: bool,
    program: Program,
}

impl Generator<'_> {
    /// Runs `generate` on choices of its own, so that they can be silenced together.
    fn scoped<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.choices.open();
        let result = generate(self);
        self.choices.close(outer);
        result
    }

    /// Runs `generate` before the loop.
    fn before_loop<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.text, &mut self.preamble);
        let result = generate(self);
        std::mem::swap(&mut self.text, &mut self.preamble);
        result
    }

    fn note(&mut self, shape: &'static str) {
        self.program.shapes.insert(shape);
    }

    fn declare(&mut self, line: impl Display) {
        self.program.declarations.insert(line.to_string());
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, text: impl Display) {
        self.text += &format!("  {text}\n");
    }

    fn label(&mut self, block: &str) {
        self.text += &format!("{block}:\n");
        self.block = block.into();
    }

    fn define(&mut self, ty: Type, text: impl Display) -> Operand {
        let name = self.name("%v");
        self.line(format_args!("{name} = {text}"));
        Operand { ty, name }
    }

    /// `op` may have flags after it.
    fn binary(&mut self, op: &str, x: &Operand, y: &Operand) -> Operand {
        match op.strip_prefix('@') {
            Some(name) => self.intrinsic(name, &[x, y]),
            None => self.define(x.ty, format_args!("{op} {x}, {}", y.name)),
        }
    }

    fn binary_number(&mut self, op: &str, x: &Operand, y: i64) -> Operand {
        self.binary(op, x, &Operand::number(x.ty, y))
    }

    fn compare(&mut self, predicate: &str, x: &Operand, y: &Operand) -> Operand {
        let op = if x.ty.is_float() { "fcmp" } else { "icmp" };
        self.define(Type::BOOL, format_args!("{op} {predicate} {x}, {}", y.name))
    }

    fn compare_number(&mut self, predicate: &str, x: &Operand, y: i64) -> Operand {
        self.compare(predicate, x, &Operand::number(x.ty, y))
    }

    fn select(&mut self, condition: &Operand, then: &Operand, otherwise: &Operand) -> Operand {
        self.define(then.ty, format_args!("select {condition}, {then}, {otherwise}"))
    }

    fn cast(&mut self, op: &str, x: &Operand, ty: Type) -> Operand {
        self.define(ty, format_args!("{op} {x} to {}", spelling(ty)))
    }

    /// Any number as any other type, with no way to give poison.
    fn convert(&mut self, x: &Operand, ty: Type, signed: bool) -> Operand {
        let op = match (x.ty.is_float(), ty.is_float()) {
            _ if x.ty == ty => return x.clone(),
            (true, false) => {
                let name = format!("llvm.fpto{}i.sat.{ty}.{}", if signed { 's' } else { 'u' }, x.ty);
                return self.call(ty, &spelling(ty), &name, &[x]);
            }
            (false, true) => ["uitofp", "sitofp"][usize::from(signed)],
            (true, true) => ["fptrunc", "fpext"][usize::from(ty == Type::F64)],
            (false, false) if ty.bits() < x.ty.bits() => "trunc",
            (false, false) => ["zext", "sext"][usize::from(signed)],
        };
        self.cast(op, x, ty)
    }

    fn intrinsic(&mut self, name: &str, operands: &[&Operand]) -> Operand {
        let ty = operands[0].ty;
        self.call(ty, &spelling(ty), &format!("llvm.{name}.{ty}"), operands)
    }

    fn call(&mut self, ty: Type, result: &str, name: &str, operands: &[&Operand]) -> Operand {
        let types = operands.iter().map(|operand| spelling(operand.ty)).join(", ");
        let effects = if name.starts_with("llvm.") { "" } else { " nounwind willreturn memory(none)" };
        self.declare(format_args!("declare {result} @{name}({types}){effects}"));
        self.define(ty, format_args!("call {result} @{name}({})", operands.iter().format(", ")))
    }

    /// Declares a variable whose final value is a result.
    fn variable(&mut self, start: Operand) -> usize {
        let phi = Operand::new(start.ty, self.name("%p"));
        self.variables.push(Variable {
            start,
            current: phi.clone(),
            phi,
            step: None,
            operation: None,
            is_result: true,
        });
        self.variables.len() - 1
    }

    /// Declares a variable that the latch advances, and gives its value in this iteration.
    fn induction(&mut self, start: Operand, step: Operand) -> Operand {
        let id = self.variable(start);
        self.variables[id].step = Some(step);
        self.variables[id].is_result = self.choices.chance(25);
        self.current(id)
    }

    fn current(&self, variable: usize) -> Operand {
        self.variables[variable].current.clone()
    }

    fn assign(&mut self, variable: usize, value: Operand) {
        self.variables[variable].current = value;
    }
}
