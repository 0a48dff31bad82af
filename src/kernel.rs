//! A compiled function that can be called.

use std::fmt;

use vplan_core::ir;
use vplan_native::{Error as Native, Executable};

use crate::argument::sealed::Private;
use crate::invocation::Invocation;
use crate::{Arguments, Error, ErrorKind, Function, Options, Remark, Returned, Target};

/// A [`Function`] as machine code in this process. Its memory is never writable and executable at once, and is freed
/// when it is dropped. Any number of threads may call it at once.
pub struct Kernel {
    source: Function,
    vectorized: ir::Function,
    target: Target,
    remarks: Vec<Remark>,
    engine: Engine,
}

enum Engine {
    Native(Executable),
    Interpreter { because: String },
}

impl Kernel {
    pub(crate) fn new(source: &Function, options: &Options) -> Result<Self, Error> {
        let target = options.target_or_host();
        let (vectorized, remarks) = source.vectorized(target, options);
        let engine = match Executable::new(&vectorized, &target.0) {
            Ok(executable) => Engine::Native(executable),
            Err(error @ (Native::Target { .. } | Native::Host { .. } | Native::Memory(_))) => {
                Engine::Interpreter { because: error.to_string() }
            }
            Err(error) => return Err(Error::unsupported(error)),
        };
        Ok(Self { source: source.clone(), vectorized, target, remarks, engine })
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
        let Engine::Native(executable) = &self.engine else {
            return self.source.interpret_as(&self.vectorized, self.target, arguments);
        };
        arguments.with(
            // SAFETY: the code is this function's, and the caller answers for its raw pointers.
            |arguments, room| unsafe {
                Invocation::new::<R>(&self.source.0, arguments, room)?.execute(executable, &self.vectorized)
            },
            Private,
        )
    }

    /// The entry point, to be cast to an `extern "sysv64" fn` where even the check of the signature is too slow. A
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
            Engine::Interpreter { because } => Some(because),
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
