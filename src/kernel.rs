//! A compiled function that can be called.

use std::fmt;
use std::sync::Arc;

use vplan_core::builder::Built;
use vplan_core::ir;
use vplan_native::{Error as Native, Executable, Image, check_host};

use crate::argument::sealed::Private;
use crate::invocation::Invocation;
use crate::saved::{self, Saved};
use crate::{Arguments, Error, ErrorKind, Function, Options, Parameter, Remark, Returned, Target, Type};

/// A [`Function`] as machine code in this process. Its memory is never writable and executable at once, and is freed
/// when it and the kernels that share its page are dropped. Any number of threads may call it at once.
pub struct Kernel {
    /// Beside machine code it has no body: only a signature, and the sources of the checks.
    source: Function,
    target: Target,
    remarks: Vec<Remark>,
    engine: Engine,
}

enum Engine {
    Native(Executable),
    Interpreter { vectorized: Box<ir::Function>, because: String },
}

impl Kernel {
    pub(crate) fn new(source: &Function, options: &Options) -> Result<Self, Error> {
        let target = options.target_or_host();
        let (vectorized, remarks) = source.vectorized(target, options);
        match Self::native(&source.0, &vectorized, target) {
            Ok((source, executable)) => Ok(Self { source, target, remarks, engine: Engine::Native(executable) }),
            Err(error @ (Native::Target { .. } | Native::Host { .. } | Native::Memory(_))) => {
                let engine = Engine::Interpreter { vectorized: Box::new(vectorized), because: error.to_string() };
                Ok(Self { source: source.clone(), target, remarks, engine })
            }
            Err(error) => Err(Error::unsupported(error)),
        }
    }

    #[expect(unsafe_code, reason = "forwards to the native back end")]
    fn native(built: &Built, vectorized: &ir::Function, target: Target) -> Result<(Function, Executable), Native> {
        check_host(&target.0)?;
        let mut image = Image::new(vectorized, &target.0)?;
        let mut function = ir::Function::new(vectorized.name.clone(), vectorized.pointer_bits);
        for (_, origin, _) in &mut image.outline.traps {
            *origin = function.add_source(vectorized[*origin].clone());
        }
        let (parameters, results, hosts) = (built.parameters.clone(), built.results.clone(), built.hosts.clone());
        // A copy has no room to grow.
        let outline = Function(Arc::new(Built { function: function.clone(), parameters, results, hosts, ..*built }));
        // SAFETY: it has just been made, for a target that this host runs.
        Ok((outline, unsafe { Executable::load(image) }?))
    }

    /// The kernel that [`Kernel::save`] has made `bytes` of, with no compilation. It has no [remarks](Kernel::remarks).
    ///
    /// # Safety
    /// The bytes become code of this process. A checksum finds damage, but not forgery: they must come from `save`,
    /// by way of storage that only trusted parties can write.
    ///
    /// # Errors
    /// [`ErrorKind::Input`] if they are no saved kernel, are damaged or have another version of the format;
    /// [`ErrorKind::Unsupported`] if this host cannot run the code.
    #[expect(unsafe_code, reason = "forwards to the native back end")]
    pub unsafe fn load(bytes: &[u8]) -> Result<Self, Error> {
        let Saved { built, target, image } = saved::read(bytes)?;
        check_host(&target.0).map_err(Error::unsupported)?;
        // SAFETY: the caller answers for the image, this host runs its target, and `save` takes none that calls out.
        let engine = Engine::Native(unsafe { Executable::load(image) }.map_err(Error::unsupported)?);
        Ok(Self { source: Function(Arc::new(built)), target, remarks: Vec::new(), engine })
    }

    /// Its code and signature as bytes, which any host with the same system and its target's features can
    /// [load](Kernel::load).
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if it [is interpreted](Kernel::fallback), or calls a host function, whose address
    /// would mean nothing in another process.
    pub fn save(&self) -> Result<Vec<u8>, Error> {
        let image = self.executable()?.image();
        if image.outline.calls_out {
            return Err(Error::unsupported(format_args!(
                "`{}` calls a host function, so it cannot be saved",
                self.name()
            )));
        }
        saved::write(&self.source.0, self.target, image)
    }

    /// Names it to profilers: adds its line to `/tmp/perf-PID.map`, where `perf` looks, and its unwind table to this
    /// process's unwinder. A kernel that calls host functions has that table there from the start.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if it [is interpreted](Kernel::fallback), or the file cannot be written.
    pub fn add_to_perf_map(&self) -> Result<(), Error> {
        let executable = self.executable()?;
        executable.register();
        let failure = |error| Error::unsupported(format_args!("cannot write the perf map in /tmp: {error}"));
        executable.add_to_perf_map(self.name()).map_err(failure)
    }

    fn executable(&self) -> Result<&Executable, Error> {
        match &self.engine {
            Engine::Native(executable) => Ok(executable),
            Engine::Interpreter { because, .. } => {
                Err(Error::unsupported(format_args!("`{}` has no machine code: {because}", self.name())))
            }
        }
    }

    /// Its function's symbol.
    pub fn name(&self) -> &str {
        self.source.name()
    }

    /// What a call must pass, in order.
    pub fn parameters(&self) -> &[Parameter] {
        self.source.parameters()
    }

    /// All that it returns.
    pub fn results(&self) -> &[Type] {
        self.source.results()
    }

    /// The bytes of its instructions, from its [address](Kernel::address) on; none if it is interpreted.
    pub fn code_size(&self) -> usize {
        self.executable().map_or(0, Executable::code_size)
    }

    /// Calls it, as in `kernel.call::<f32>((&x, &mut y, 2.0f32))`. The types in a tuple are known when the caller is
    /// compiled, so checking them takes a few nanoseconds.
    ///
    /// # Errors
    /// [`ErrorKind::Signature`] if the arguments or `R` do not fit, or if the function uses raw pointers or comes from
    /// LLVM IR; nothing has run then. [`ErrorKind::OutOfBounds`] or another kind if a check fails; the slices then hold
    /// just what the scalar code had stored.
    #[expect(unsafe_code, reason = "forwards to the native back end")]
    #[inline]
    pub fn call<'a, R: Returned>(&self, arguments: impl Arguments<'a>) -> Result<R, Error> {
        if self.source.0.uses_raw_pointers {
            return Err(self.not_checked());
        }
        // SAFETY: the function touches memory only through its slices, and checks each index.
        unsafe { self.call_unchecked(arguments) }
    }

    #[cold]
    fn not_checked(&self) -> Error {
        let message = format!("`{}` is not bounds-checked, so it needs `call_unchecked`", self.source.name());
        Error::new(ErrorKind::Signature, message)
    }

    /// The same for any function. A slice may be passed for a raw pointer, and must be where the kernel
    /// [is interpreted](Kernel::fallback).
    ///
    /// # Safety
    /// Run as scalar code on these arguments, the function must be free of undefined behaviour: each access through
    /// a raw pointer is aligned and within one live allocation, races with no other thread, and respects the
    /// borrows of the slices. Each host function's [`Effects`](crate::Effects) must be true.
    ///
    /// # Errors
    /// As for [`Kernel::call`].
    #[expect(unsafe_code, reason = "forwards to the native back end")]
    #[inline]
    pub unsafe fn call_unchecked<'a, R: Returned>(&self, arguments: impl Arguments<'a>) -> Result<R, Error> {
        let executable = match &self.engine {
            Engine::Native(executable) => executable,
            Engine::Interpreter { vectorized, .. } => {
                return self.source.interpret_as(vectorized, self.target, arguments);
            }
        };
        arguments.with(
            // SAFETY: the code is this function's, and the caller answers for its raw pointers.
            |arguments, room| unsafe { Invocation::new::<R>(&self.source.0, arguments, room)?.execute(executable) },
            Private,
        )
    }

    /// The entry point, to be cast to an `extern "C" fn` where even the check of the signature is too slow. A
    /// slice is passed as an address and then a length, and several results are stored as a word each at an address that
    /// follows the arguments. After a failed check the code returns early, with an
    /// unspecified result. The address is valid until the kernel is dropped; an interpreted kernel has none.
    pub fn address(&self) -> Option<*const u8> {
        match &self.engine {
            Engine::Native(executable) => Some(executable.address()),
            Engine::Interpreter { .. } => None,
        }
    }

    /// Why calls run in the interpreter, if they do: the back end has no code for the target, this host lacks one of
    /// its features, or the system denies executable memory.
    pub fn fallback(&self) -> Option<&str> {
        match &self.engine {
            Engine::Native(_) => None,
            Engine::Interpreter { because, .. } => Some(because),
        }
    }

    /// What became of each loop.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Kernel")
            .field("name", &self.source.name())
            .field("target", &self.target)
            .finish_non_exhaustive()
    }
}
