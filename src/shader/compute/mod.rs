//! A compute shader as machine code for the CPU.

mod atomics;
mod dispatch;
mod pipeline;
mod workers;

use std::fmt;

pub use dispatch::Dispatch;
pub use pipeline::Pipeline;
use vplan_core::ir;
use vplan_core::shading::Space;
use vplan_core::shading::cpu::{self, Host, Program, Variable, Workgroup};
use vplan_lowering::planner;
use vplan_native::{Error as Native, Executable, Image, check_host};
use vplan_shader::Module;
use vplan_shader::compute::Resource;

use crate::{Error, ErrorKind, Options, Remark, Target};

/// The most bytes that a thread may need for the variables of one workgroup and its invocations.
const SCRATCH_LIMIT: u64 = 1 << 28;

/// A compute shader that is ready to run on the CPU. Any number of threads may dispatch it at once.
pub struct Compute {
    scalar: Workgroup,
    vectorized: ir::Function,
    /// Its machine code, or why it has none.
    executable: Result<Executable, String>,
    target: Target,
    size: [u32; 3],
    variables: Vec<Variable>,
    bindings: Vec<Binding>,
    remarks: Vec<Remark>,
}

/// A buffer or texture that a [`Compute`] uses. It prints as messages name it.
#[derive(Clone, Debug)]
pub struct Binding {
    resource: Resource,
    variable: Variable,
}

impl Compute {
    /// The invocations of a subgroup, on every CPU.
    pub const SUBGROUP_SIZE: u32 = cpu::SUBGROUP_SIZE;
    /// The most bytes of a buffer or texture.
    pub const BUFFER_LIMIT: usize = cpu::BUFFER_LIMIT as usize;

    pub(super) fn new(module: &Module, pipeline: &Pipeline, options: &Options) -> Result<Self, Error> {
        let compute = module.compute(&pipeline.0).map_err(|error| Error::new(ErrorKind::Input, error))?;
        let (program, target) = (compute.program, options.target_or_host());
        let scalar = cut(&program, target);
        let own = program.variables.iter().map(|variable| scratch_bytes(variable, program.size));
        let bytes = scalar.home_bytes + own.sum::<u64>();
        if bytes > SCRATCH_LIMIT {
            let cause = format!("a workgroup needs {bytes} bytes for its variables, past the limit of {SCRATCH_LIMIT}");
            return Err(Error::new(ErrorKind::Input, cause));
        }
        let (vectorized, remarks) = vectorize(&scalar.function, target, options);
        let executable = match load(&vectorized, target) {
            Ok(executable) => Ok(executable),
            Err(error @ (Native::Target { .. } | Native::Host { .. } | Native::Memory(_))) => Err(error.to_string()),
            Err(error) => return Err(Error::unsupported(error)),
        };
        let binding = |resource: Resource| Binding { variable: program.variables[resource.variable], resource };
        let mut bindings: Vec<_> = compute.resources.into_iter().map(binding).collect();
        bindings.sort_by_key(Binding::slot);
        let (size, variables) = (program.size, program.variables);
        Ok(Self { scalar, vectorized, executable, target, size, variables, bindings, remarks })
    }

    /// The name of its entry point.
    pub fn name(&self) -> &str {
        &self.scalar.function.name
    }

    /// The invocations of a workgroup along each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.size
    }

    /// What a dispatch must bind. A variable that the entry point never touches is not among them.
    pub fn bindings(&self) -> &[Binding] {
        &self.bindings
    }

    /// Starts a dispatch, with nothing bound.
    pub fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::new(self)
    }

    /// What became of the loop over the invocations of each piece between barriers.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    /// Why it runs in the interpreter, if it does; see [`Kernel::fallback`](crate::Kernel::fallback).
    pub fn fallback(&self) -> Option<&str> {
        self.executable.as_ref().err().map(String::as_str)
    }

    /// The machine code for one workgroup, as assembly.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if the back end has no code for the target.
    pub fn disassemble(&self) -> Result<String, Error> {
        vplan_native::listing(&self.vectorized, &self.target.0).map_err(Error::unsupported)
    }
}

fn cut(program: &Program, Target(target): Target) -> Workgroup {
    let (load, words) = (ir::Op::Load(ir::Access::aligned(4)), ir::Type::I32.with_lanes(ir::Lanes::fixed(4)));
    let host = Host {
        atomics: atomics::address,
        choose_flrps: &|plan, is_uniform| planner::choose_flrps(plan, is_uniform, &target),
        has_masks: vplan_lowering::supports(&target, &load, words, true),
    };
    Workgroup::new(program, host)
}

/// What a thread needs for `variable`.
fn scratch_bytes(variable: &Variable, size: [u32; 3]) -> u64 {
    match variable.space {
        Space::Shared => variable.bytes.into(),
        Space::Scratch => u64::from(variable.bytes) * u64::from(size.iter().product::<u32>()),
        Space::Uniform | Space::Storage => 0,
    }
}

fn vectorize(scalar: &ir::Function, target: Target, options: &Options) -> (ir::Function, Vec<Remark>) {
    let mut function = scalar.clone();
    if options.scalar || function.pointer_bits != target.0.architecture().pointer_bits() {
        return (function, Vec::new());
    }
    let reports = planner::vectorize_invocations(&mut function, &target.0, &options.planner);
    let remarks =
        reports.into_iter().map(|report| Remark::of((&scalar.name, true), target, report, options).without_remedy());
    (function, remarks.collect())
}

#[expect(unsafe_code, reason = "forwards to the native back end")]
fn load(function: &ir::Function, target: Target) -> Result<Executable, Native> {
    check_host(&target.0)?;
    let image = Image::new(function, &target.0)?;
    // SAFETY: it has just been made, for a target that this host runs.
    unsafe { Executable::load(image) }
}

/// The scalar function that runs one workgroup, as IR.
impl fmt::Display for Compute {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.scalar.function.fmt(out)
    }
}

impl fmt::Debug for Compute {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Compute").field("name", &self.name()).field("target", &self.target).finish_non_exhaustive()
    }
}

impl Binding {
    /// Its group and its binding there. Push constants have none.
    pub fn slot(&self) -> Option<(u32, u32)> {
        self.resource.slot
    }

    /// Its name in the source, which may be empty.
    pub fn name(&self) -> &str {
        &self.resource.name
    }

    /// The fewest bytes that may be bound: its size, with one element for an array of unstated length. That of a
    /// texture is one texel.
    pub fn least_bytes(&self) -> usize {
        self.variable.bytes as usize
    }

    /// Whether the shader may change it, so that it takes a mutable slice.
    pub fn is_written(&self) -> bool {
        self.variable.is_written
    }

    /// WebGPU's name for the format of its texels, if it is a texture.
    pub fn format(&self) -> Option<&str> {
        self.resource.format.as_ref().map(|format| format.name.as_str())
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.slot() {
            Some((group, binding)) => write!(out, "binding {group}:{binding}")?,
            None => out.write_str("the block of push constants")?,
        }
        if self.name().is_empty() { Ok(()) } else { write!(out, " (`{}`)", self.name().escape_debug()) }
    }
}
