//! A function that is ready to compile.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use vplan_core::builder::{self, Built};
use vplan_core::ir;
use vplan_costmodel::{Architecture, System};
use vplan_lowering::planner;
use vplan_native::Definition;

use crate::argument::sealed::Private;
use crate::invocation::Invocation;
use crate::{Arguments, Builder, Compiled, Error, Kernel, Options, Parameter, Remark, Returned, Target, Type};

/// A scalar function, from a [`Builder`] or a [`Module`](crate::Module). It is cheap to clone, and prints as IR.
#[derive(Clone)]
pub struct Function(pub(crate) Arc<Built>);

impl Function {
    /// The function that `body` describes, with `name` as its symbol.
    ///
    /// # Errors
    /// [`ErrorKind::Build`](crate::ErrorKind::Build) for the first mistake in `body`, with its operation and line.
    #[track_caller]
    pub fn build(name: &str, body: impl FnOnce(&Builder)) -> Result<Self, Error> {
        builder::build(name, body).map(|built| Self(Arc::new(built))).map_err(Error::of_build)
    }

    /// Its symbol.
    pub fn name(&self) -> &str {
        &self.0.function.name
    }

    /// What a call must pass, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    /// What it returns, if that is one value.
    pub fn result(&self) -> Option<Type> {
        self.0.results.iter().copied().exactly_one().ok()
    }

    /// All that it returns.
    pub fn results(&self) -> &[Type] {
        &self.0.results
    }

    /// Vectorizes it, and compiles it for calling. Where this host cannot run machine code for the target, the
    /// kernel [falls back](Kernel::fallback) on the interpreter.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if the back end cannot compile an instruction.
    pub fn jit(&self, options: &Options) -> Result<Kernel, Error> {
        Kernel::new(self, options)
    }

    /// Vectorizes it, and compiles it to a relocatable object for the target's [`System`](crate::System). It follows
    /// that system's C convention, with a slice as an address and then a length. A failed check is an illegal instruction.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if the back end cannot compile an instruction, or
    /// has no code for the target.
    pub fn compile(&self, options: &Options) -> Result<Compiled<Vec<u8>>, Error> {
        let target = options.target_or_host();
        self.require_distinct_symbols()?;
        let (function, remarks) = self.vectorized(target, options);
        let object = vplan_native::object(&[Definition { function: &function, target: &target.0 }], &HashMap::new());
        Ok(Compiled { code: object.map_err(Error::unsupported)?, remarks })
    }

    /// Vectorizes it, and gives the machine code as assembly.
    ///
    /// # Errors
    /// As for [`Function::compile`].
    pub fn disassemble(&self, options: &Options) -> Result<String, Error> {
        let target = options.target_or_host();
        vplan_native::listing(&self.vectorized(target, options).0, &target.0).map_err(Error::unsupported)
    }

    /// Runs the scalar code in the interpreter. That is slow, but safe for any function: a slice may be passed for a
    /// raw pointer, and every access is checked against the slices.
    ///
    /// # Errors
    /// Those of [`Kernel::call`], and [`ErrorKind::Undefined`](crate::ErrorKind::Undefined).
    pub fn interpret<'a, R: Returned>(&self, arguments: impl Arguments<'a>) -> Result<R, Error> {
        self.interpret_as(&self.0.function, Target::host(), arguments)
    }

    /// Interprets `code`, which is this function or its vectorized form.
    #[inline(never)]
    pub(crate) fn interpret_as<'a, R: Returned>(
        &self,
        code: &ir::Function,
        target: Target,
        arguments: impl Arguments<'a>,
    ) -> Result<R, Error> {
        arguments
            .with(|arguments, room| Invocation::new::<R>(&self.0, arguments, room)?.interpret(code, target), Private)
    }

    /// Fails if a host function shares its name with another, or with this function.
    pub(crate) fn require_distinct_symbols(&self) -> Result<(), Error> {
        let hosts = self.0.function.values.iter().filter_map(|instruction| match &instruction.op {
            ir::Op::Call(callee) => Some((callee.name.as_str(), callee.address?)),
            _ => None,
        });
        hosts.unique().map(|(name, _)| name).chain([self.name()]).duplicates().next().map_or(Ok(()), |name| {
            Err(Error::unsupported(format_args!("an object links by name, and two functions are called `{name}`")))
        })
    }

    /// A copy with vector code before each loop that gains from it. A target with other pointers gets none.
    pub(crate) fn vectorized(&self, target: Target, options: &Options) -> (ir::Function, Vec<Remark>) {
        let mut function = self.0.function.clone();
        // Apple tags the heap of programs that were not compiled for it.
        function.rules.exact_reads |=
            (target.0.architecture(), target.system()) == (Architecture::AArch64, System::MacOs);
        let remarks = vectorize(&mut function, self.0.is_from_builder, target, options);
        (function, remarks)
    }
}

pub(crate) fn vectorize(
    function: &mut ir::Function,
    is_builder: bool,
    target: Target,
    options: &Options,
) -> Vec<Remark> {
    if options.scalar || function.pointer_bits != target.0.architecture().pointer_bits() {
        planner::unroll(function);
        return Vec::new();
    }
    let reports = planner::vectorize(function, &target.0, &options.planner);
    reports.into_iter().map(|report| Remark::of((&function.name, is_builder), target, report, options)).collect()
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.function.fmt(out)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Function").field("name", &self.name()).finish_non_exhaustive()
    }
}
