//! The code that is checked: a function over arrays, from the JIT or from a shared library.

use std::error::Error;

use libloading::Library;
use vplan::{Kernel, Options, Permission};

use crate::Real;
use crate::functions::Function;

type Loop<T> = unsafe extern "C" fn(usize, *const T, *const T, *mut T);

pub enum Subject<'l, T> {
    Jit(Box<Kernel>),
    Library(libloading::Symbol<'l, Loop<T>>),
}

#[expect(unsafe_code, reason = "calls the library that the user names")]
impl<'l, T: Real> Subject<'l, T> {
    pub fn new(function: &Function, is_precise: bool, library: Option<&'l Library>) -> Result<Self, Box<dyn Error>> {
        if let Some(library) = library {
            let name = format!("{}_{}_{}", if is_precise { "precise" } else { "approximate" }, function.name, T::NAME);
            // SAFETY: `--library` states the signature.
            return Ok(Self::Library(unsafe { library.get(name.as_bytes()) }?));
        }
        let built = vplan::Function::build(function.name, |b| {
            let (x, y, out) = (b.slice("x", T::TYPE), b.slice("y", T::TYPE), b.slice_mut("out", T::TYPE));
            let body = || b.for_range(0, out.len(), |i| out.set(i, (function.build)(x.get(i), y.get(i))));
            if is_precise { body() } else { b.allow(Permission::Approximate, body) }
        })?;
        let kernel = built.jit(&Options::new())?;
        match kernel.fallback() {
            Some(reason) => Err(reason.into()),
            None => Ok(Self::Jit(kernel.into())),
        }
    }

    pub fn run(&self, x: &[T], y: &[T], out: &mut [T]) {
        assert!(x.len() == out.len() && y.len() == out.len());
        match self {
            Self::Jit(kernel) => T::call(kernel, x, y, out).expect("the slices are as long as each other"),
            // SAFETY: each array has that many elements.
            Self::Library(run) => unsafe { run(out.len(), x.as_ptr(), y.as_ptr(), out.as_mut_ptr()) },
        }
    }
}
