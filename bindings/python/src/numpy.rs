//! Reads an `ndarray` where it lies. Exporting a buffer takes NumPy longer than a short call takes in all.
//!
//! These fields are part of NumPy's binary interface, and the same in its versions 1 and 2. Any other version, subclass
//! or unusual array goes through the buffer protocol.

use std::ffi::{c_int, c_long};
use std::sync::OnceLock;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::buffer::{Axes, Axis};

const WRITEABLE: u32 = 0x400;
/// Only a buffer shows such an array as read-only.
const WARN_ON_WRITE: u32 = 1 << 31;

static NDARRAY: OnceLock<Py<PyType>> = OnceLock::new();

/// The start of `PyArrayObject_fields`.
#[repr(C)]
pub struct Fields {
    head: ffi::PyObject,
    pub start: *mut u8,
    rank: c_int,
    lengths: *const isize,
    strides: *const isize,
    base: *mut ffi::PyObject,
    dtype: *const Dtype,
    flags: u32,
}

/// The start of `PyArray_Descr`.
#[repr(C)]
struct Dtype {
    head: ffi::PyObject,
    scalar_type: *mut ffi::PyObject,
    kind: u8,
    code: u8,
    byte_order: u8,
    flags: u8,
    number: c_int,
}

/// Has [`fields`] know the type of `object` from now on, if that is the `ndarray` of such a version.
pub fn learn_type(object: &Bound<PyAny>) {
    let is_ndarray = || -> PyResult<bool> {
        let numpy = object.py().import("numpy")?;
        let version: String = numpy.getattr("__version__")?.extract()?;
        Ok(numpy.getattr("ndarray")?.is(object.get_type()) && matches!(version.split('.').next(), Some("1" | "2")))
    };
    let is_candidate = NDARRAY.get().is_none() && object.get_type().name().is_ok_and(|name| name == "ndarray");
    if is_candidate && is_ndarray().unwrap_or(false) {
        NDARRAY.get_or_init(|| object.get_type().unbind());
    }
}

#[inline]
pub fn fields<'a>(object: &'a Bound<PyAny>) -> Option<&'a Fields> {
    // SAFETY: it is an `ndarray`.
    (object.get_type_ptr().cast() == NDARRAY.get()?.as_ptr()).then(|| unsafe { &*object.as_ptr().cast() })
}

impl Fields {
    /// The code that the module `struct` has for its elements, and their size.
    #[inline]
    pub fn element(&self) -> Option<(u8, isize)> {
        const LONG: isize = size_of::<c_long>() as isize;
        // By `NPY_TYPES`, from `NPY_BOOL` to `NPY_DOUBLE`.
        const SIZES: [isize; 13] = [1, 1, 1, 2, 2, 4, 4, LONG, LONG, 8, 8, 4, 8];
        // SAFETY: an array keeps its dtype alive.
        let dtype = unsafe { &*self.dtype };
        matches!(dtype.byte_order, b'=' | b'|').then_some((dtype.code, *SIZES.get(dtype.number as usize)?))
    }

    pub fn is_writable(&self) -> Option<bool> {
        (self.flags & WARN_ON_WRITE == 0).then_some(self.flags & WRITEABLE != 0)
    }

    #[inline(always)]
    pub fn axes(&self) -> Option<Axes> {
        let (mut axes, rank) = ([Axis { length: 0, stride: 0 }; 4], self.rank as usize);
        for (place, axis) in axes.get_mut(..rank)?.iter_mut().enumerate() {
            // SAFETY: it has a length and a stride for each axis.
            *axis = unsafe { Axis { length: *self.lengths.add(place), stride: *self.strides.add(place) } };
        }
        Some(Axes::from_buf_and_len(axes, rank))
    }
}
