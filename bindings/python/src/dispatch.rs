//! Finds the kernel for a call's arguments, and runs it.

use std::iter::successors;
use std::sync::OnceLock;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use smallvec::{SmallVec, smallvec};
use vplan::{Argument, ErrorKind, Options};

use crate::arguments::{Arguments, Signature};
use crate::heap::Heap;
use crate::program::Program;
use crate::results::{Reader, Shape};

/// Machine code for one signature.
#[pyclass(frozen, module = "vplan._native")]
pub struct Kernel {
    code: vplan::Kernel,
    parameter_count: usize,
    /// The first word of a result says which of these the others hold.
    shapes: Vec<Shape>,
    result_words: usize,
    /// A call whose lengths and integers are all below this is over too soon to be worth releasing the GIL.
    short_below: u64,
    /// Raises the exception for the tag and the message of a failed check.
    fail: Py<PyAny>,
}

#[pymethods]
impl Kernel {
    #[new]
    fn new(
        py: Python,
        program: &Program,
        shapes: Vec<Shape>,
        result_words: usize,
        short_below: u64,
        fail: Py<PyAny>,
    ) -> PyResult<Self> {
        let code = py.detach(|| program.0.jit(&Options::new())).map_err(internal)?;
        if let Some(cause) = code.fallback() {
            return Err(PyRuntimeError::new_err(format!("vplan cannot run machine code here: {cause}")));
        }
        Ok(Self { code, parameter_count: program.0.parameters().len(), shapes, result_words, short_below, fail })
    }
}

impl Kernel {
    fn run<'py>(&self, py: Python<'py>, arguments: &Arguments<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (mut words, mut heap): (SmallVec<[u64; 8]>, _) = (smallvec![0; self.result_words], Heap::default());
        let mut passed = Vec::with_capacity(self.parameter_count);
        passed.extend([Argument::from(words.as_mut_ptr()), Argument::from(&raw mut heap)]);
        arguments.pass(&mut passed);
        // SAFETY: the code was compiled for this signature, and checks each index against its array's length.
        let call = || unsafe { self.code.call_unchecked::<()>(passed) };
        match if arguments.greatest < self.short_below { call() } else { py.detach(call) } {
            Ok(()) => Reader::new(py, &words[1..], arguments, heap).read(&self.shapes[words[0] as usize]),
            Err(error) if matches!(error.kind(), ErrorKind::Requirement | ErrorKind::OutOfBounds) => {
                self.fail.bind(py).call1((error.tag(), error.message()))
            }
            Err(error) => Err(internal(error)),
        }
    }
}

pub fn internal(error: vplan::Error) -> PyErr {
    PyRuntimeError::new_err(format!("a fault in vplan: {}", error.message()))
}

/// The base of `vplan.Function`, which has the methods `_bind`, `_blame` and `_compile` for the slow paths.
#[pyclass(frozen, subclass, module = "vplan._native")]
pub struct Dispatcher {
    /// The number of arguments that needs no binding to parameters.
    arity: Option<usize>,
    kernels: Link,
}

/// A list that only grows, and so is read without a lock.
type Link = OnceLock<Box<Entry>>;

struct Entry {
    signature: Signature,
    kernel: Py<Kernel>,
    next: Link,
}

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(arity: Option<usize>) -> Self {
        Self { arity, kernels: Link::new() }
    }

    #[pyo3(signature = (*positional, **named))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, mut arguments) = (this.py(), Arguments::default());
        Self::gather(this, positional, named, &mut arguments)?;
        let kernel = match this.get().find(&arguments.signature) {
            Some(kernel) => kernel,
            None => Self::compile(this, &arguments)?,
        };
        kernel.run(py, &arguments)
    }

    /// The kinds of these arguments, and whether any overlap.
    #[pyo3(signature = (*positional, **named))]
    fn _describe<'py>(
        this: &Bound<'py, Self>,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<(Vec<Bound<'py, PyAny>>, bool)> {
        let mut arguments = Arguments::default();
        Self::gather(this, positional, named, &mut arguments)?;
        Ok((arguments.describe(this.py())?, arguments.signature.overlaps))
    }
}

impl Dispatcher {
    fn gather<'py>(
        this: &Bound<'py, Self>,
        positional: &Bound<'py, PyTuple>,
        named: Option<&Bound<'py, PyDict>>,
        arguments: &mut Arguments<'py>,
    ) -> PyResult<()> {
        let bound;
        let all = if named.is_none() && Some(positional.len()) == this.get().arity {
            positional
        } else {
            bound = this.call_method1("_bind", (positional, named))?.cast_into()?;
            &bound
        };
        for (place, object) in all.iter_borrowed().enumerate() {
            if let Err(error) = arguments.push(&object, 0) {
                return Err(PyErr::from_value(this.call_method1("_blame", (place, error))?));
            }
        }
        Ok(())
    }

    fn find(&self, signature: &Signature) -> Option<&Kernel> {
        let mut entries = successors(self.kernels.get(), |entry| entry.next.get());
        entries.find(|entry| entry.signature == *signature).map(|entry| entry.kernel.get())
    }

    /// Threads that meet a new signature at once each compile it, since a lock here could deadlock with the GIL.
    #[cold]
    fn compile<'a, 'py>(this: &'a Bound<'py, Self>, arguments: &Arguments<'py>) -> PyResult<&'a Kernel> {
        let described = (arguments.describe(this.py())?, arguments.signature.overlaps);
        let kernel = this.call_method1("_compile", described)?.cast_into()?.unbind();
        let mut entry = Box::new(Entry { signature: arguments.signature.clone(), kernel, next: Link::new() });
        let mut link = &this.get().kernels;
        while let Err(refused) = link.set(entry) {
            (entry, link) = (refused, &link.wait().next);
        }
        Ok(link.wait().kernel.get())
    }
}
