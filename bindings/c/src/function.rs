//! A finished function, and what can be made of it besides a kernel.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::ptr;

use crate::error::{Error, Outcome, boundary, present};
use crate::options::Options;

/// A scalar function that is ready to compile. Any number of threads may use it at once.
pub struct Function(pub vplan::Function);

/// An object file or a text. A zero byte follows it.
pub struct Bytes(Vec<u8>);

fn bytes<T: Into<Vec<u8>>>(
    function: Option<&Function>,
    options: Option<&Options>,
    error: Option<&mut MaybeUninit<*mut Error>>,
    make: impl FnOnce(&vplan::Function, &vplan::Options) -> Outcome<T>,
) -> Option<Box<Bytes>> {
    boundary(error, || {
        let mut bytes = make(&present(function, "function")?.0, &options.cloned().unwrap_or_default().0)?.into();
        bytes.push(0);
        Ok(Box::new(Bytes(bytes)))
    })
}

/// A relocatable ELF object. There a slice is an address and then a length, and a failed check is an illegal instruction.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_function_compile(
    function: Option<&Function>,
    options: Option<&Options>,
    error: Option<&mut MaybeUninit<*mut Error>>,
) -> Option<Box<Bytes>> {
    bytes(function, options, error, |function, options| Ok(function.compile(options)?.into_code()))
}

/// The machine code, as assembly.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_function_disassemble(
    function: Option<&Function>,
    options: Option<&Options>,
    error: Option<&mut MaybeUninit<*mut Error>>,
) -> Option<Box<Bytes>> {
    bytes(function, options, error, |function, options| Ok(function.disassemble(options)?))
}

/// The scalar code, as text.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_function_print(
    function: Option<&Function>,
    error: Option<&mut MaybeUninit<*mut Error>>,
) -> Option<Box<Bytes>> {
    bytes(function, None, error, |function, _| Ok(function.to_string()))
}

/// Frees a function. Its kernels last.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_function_free(function: Option<Box<Function>>) {
    drop(function);
}

/// The first byte.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_bytes_data(bytes: Option<&Bytes>) -> *const c_char {
    bytes.map_or(ptr::null(), |bytes| bytes.0.as_ptr().cast())
}

/// The number of bytes, without the zero that follows them.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_bytes_size(bytes: Option<&Bytes>) -> usize {
    bytes.map_or(0, |bytes| bytes.0.len() - 1)
}

/// Frees bytes.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_bytes_free(bytes: Option<Box<Bytes>>) {
    drop(bytes);
}
