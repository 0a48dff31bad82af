//! Compiling for this process, and calling.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::{self, NonNull};

use vplan::{Element, Parameter, ParameterKind, Scalar};

use crate::enumerations::{Type, type_of};
use crate::error::{Error, ErrorKind, Outcome, boundary, c_string, list, present};
use crate::function::Function;
use crate::options::Options;
use crate::remark::Remark;

/// A function as machine code in this process. Any number of threads may call it at once.
pub struct Kernel {
    code: vplan::Kernel,
    function: vplan::Function,
    fallback: Option<CString>,
    pub remarks: Vec<Remark>,
}

/// An argument of a call, or the place for a result: `length` elements at `data`. A scalar is one element, and so a
/// pointer is passed by its address.
#[repr(C)]
pub struct Argument {
    element: MaybeUninit<Type>,
    data: *const c_void,
    length: usize,
}

/// Machine code, to be cast to its own type.
pub type Entry = Option<unsafe extern "C" fn()>;

/// Vectorizes a function, and compiles it for calling.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_function_jit(
    function: Option<&Function>,
    options: Option<&Options>,
    error: Option<&mut MaybeUninit<*mut Error>>,
) -> Option<Box<Kernel>> {
    boundary(error, || {
        let function = present(function, "function")?.0.clone();
        let code = function.jit(&options.cloned().unwrap_or_default().0)?;
        let (fallback, remarks) = (code.fallback().map(c_string), code.remarks().iter().map(Remark::of).collect());
        Ok(Box::new(Kernel { code, function, fallback, remarks }))
    })
}

/// Calls a kernel, after checking the arguments and the places for results against its signature. If a check in the
/// code fails, the slices hold just what the scalar code had stored by then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_kernel_call(
    kernel: Option<&Kernel>,
    arguments: *const Argument,
    argument_count: usize,
    results: *const Argument,
    result_count: usize,
    error: Option<&mut MaybeUninit<*mut Error>>,
) -> bool {
    // SAFETY: the caller passes lists of these lengths, whose members describe live memory.
    let work = || unsafe {
        let arguments = list(arguments, argument_count, "list of arguments")?;
        present(kernel, "kernel")?.call(arguments, list(results, result_count, "list of results")?)
    };
    boundary(error, work).is_some()
}

/// The entry point, for where even the check of the signature is too slow. A slice is an address and then a length.
/// Several results are stored, 8 bytes apart, at an address that follows the arguments. After a failed check it returns
/// early and says nothing. It is null if the kernel is interpreted.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_kernel_entry(kernel: Option<&Kernel>) -> Entry {
    // SAFETY: it is the address of code, and calling it is unsafe in itself.
    kernel?.code.address().map(|address| unsafe { std::mem::transmute::<*const u8, unsafe extern "C" fn()>(address) })
}

/// Why calls run in the interpreter, or null if they do not.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_kernel_fallback(kernel: Option<&Kernel>) -> *const c_char {
    kernel.and_then(|kernel| kernel.fallback.as_ref()).map_or(ptr::null(), |cause| cause.as_ptr())
}

/// Frees a kernel, with its code and its remarks.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_kernel_free(kernel: Option<Box<Kernel>>) {
    drop(kernel);
}

/// Evaluates `$body` with `$rust` as the Rust type of a number or a boolean, and else `$other`.
macro_rules! with_rust_type {
    ($ty:expr, $rust:ident => $body:expr, _ => $other:expr) => {
        with_rust_type!($ty, $rust, $body, $other, Bool bool I8 i8 I16 i16 I32 i32 I64 i64 U8 u8 U16 u16 U32 u32 U64 u64 F32 f32 F64 f64 F16 u16 BF16 u16)
    };
    ($ty:expr, $rust:ident, $body:expr, $other:expr, $($variant:ident $primitive:ident)*) => {
        match $ty {
            $(vplan::Type::$variant => {
                type $rust = $primitive;
                $body
            })*
            _ => $other,
        }
    };
}

impl Kernel {
    unsafe fn call(&self, arguments: &[Argument], results: &[Argument]) -> Outcome<()> {
        let (parameters, types) = (self.function.parameters(), self.function.results());
        for (what, expected, found) in
            [("arguments", parameters.len(), arguments.len()), ("results", types.len(), results.len())]
        {
            if expected != found {
                return Err(mismatch(format_args!("`{}` has {expected} {what}, not {found}", self.function.name())));
            }
        }
        for (result, &ty) in results.iter().zip(types) {
            result.check(ty, true, "a result")?;
        }
        let pairs = || parameters.iter().zip(arguments);
        for (parameter, argument) in pairs() {
            argument.check(parameter.ty(), parameter.kind() == ParameterKind::Scalar, parameter.name())?;
        }
        check_overlap(pairs())?;
        // SAFETY: the memory is aligned and of the right types, and no slice that is written overlaps another. The
        // caller answers for its being live, and for raw pointers.
        unsafe {
            let passed: Vec<_> = pairs().map(|(parameter, argument)| argument.pass(parameter)).collect();
            let scalars: Vec<Scalar> = self.code.call_unchecked(passed)?;
            scalars.into_iter().zip(results).for_each(|(scalar, result)| store(scalar, result.data.cast_mut()));
        }
        Ok(())
    }
}

impl Argument {
    fn check(&self, expected: vplan::Type, is_scalar: bool, name: &str) -> Outcome<()> {
        let (found, bytes) = (type_of(self.element)?, size_of_type(expected));
        let invalid = |cause| Err(Error::new(ErrorKind::Argument, format_args!("`{name}` {cause}")));
        if found != expected {
            Err(mismatch(format_args!("`{name}` is of {expected}, not {found}")))
        } else if is_scalar && self.length != 1 {
            Err(mismatch(format_args!("`{name}` is a scalar, so its length is 1, not {}", self.length)))
        } else if self.length > 0 && self.data.is_null() {
            invalid("is null")
        } else if self.length > 0 && !self.data.addr().is_multiple_of(bytes) {
            invalid("is not aligned")
        } else if self.length > isize::MAX as usize / bytes {
            invalid("is longer than memory")
        } else {
            Ok(())
        }
    }

    fn extent(&self, ty: vplan::Type) -> Range<usize> {
        self.data.addr()..self.data.addr().saturating_add(self.length * size_of_type(ty))
    }

    unsafe fn pass<'a>(&self, parameter: &Parameter) -> vplan::Argument<'a> {
        // SAFETY: the caller has checked it.
        unsafe {
            with_rust_type!(parameter.ty(), T => self.pass_as::<T>(parameter.kind()), _ => self.data.cast::<*mut c_void>().read().into())
        }
    }

    unsafe fn pass_as<'a, T: Element + Into<vplan::Argument<'a>>>(&self, kind: ParameterKind) -> vplan::Argument<'a> {
        let start = if self.length == 0 { NonNull::dangling().as_ptr() } else { self.data.cast::<T>().cast_mut() };
        // SAFETY: the caller has checked it.
        unsafe {
            match kind {
                ParameterKind::Slice => std::slice::from_raw_parts(start, self.length).into(),
                ParameterKind::SliceMut => std::slice::from_raw_parts_mut(start, self.length).into(),
                _ => start.read().into(),
            }
        }
    }
}

fn size_of_type(ty: vplan::Type) -> usize {
    with_rust_type!(ty, T => size_of::<T>(), _ => size_of::<usize>())
}

fn check_overlap<'a>(pairs: impl Iterator<Item = (&'a Parameter, &'a Argument)> + Clone) -> Outcome<()> {
    let slices = pairs.filter(|(parameter, argument)| parameter.kind() != ParameterKind::Scalar && argument.length > 0);
    let slices = slices.map(|(parameter, argument)| (parameter, argument.extent(parameter.ty())));
    for (written, own) in slices.clone().filter(|(parameter, _)| parameter.kind() == ParameterKind::SliceMut) {
        let mut others = slices.clone().filter(|&(other, _)| !ptr::eq(other, written));
        if let Some((other, _)) = others.find(|(_, extent)| extent.start < own.end && own.start < extent.end) {
            return Err(mismatch(format_args!("`{}` is mutable, and overlaps `{}`", written.name(), other.name())));
        }
    }
    Ok(())
}

unsafe fn store(scalar: Scalar, place: *mut c_void) {
    macro_rules! write_one_of {
        ($($variant:ident)*) => {
            match scalar {
                // SAFETY: the caller has checked the place against the type.
                $(Scalar::$variant(value) => unsafe { ptr::write(place.cast(), value) },)*
                _ => unreachable!("C has no other type"),
            }
        };
    }
    write_one_of!(Bool I8 I16 I32 I64 U8 U16 U32 U64 F32 F64 F16 BF16);
}

fn mismatch(message: impl ToString) -> Error {
    Error::new(ErrorKind::Signature, message)
}
