//! `vplan._native`: turns the steps that the Python half records into kernels, and calls them.

#![expect(unsafe_code, reason = "buffers and compiled code are reached through raw pointers")]

mod arguments;
mod buffer;
mod dispatch;
mod heap;
mod numpy;
mod program;
mod results;
mod steps;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{dispatch::Dispatcher, dispatch::Kernel, program::Program};
}
