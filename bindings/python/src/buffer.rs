//! An array that is borrowed through the buffer protocol.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ops::Range;

use pyo3::ffi;
use pyo3::prelude::*;
use smallvec::SmallVec;
use vplan::Type;

/// How the elements of an array lie in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Contiguous, with the last axis fastest.
    C,
    /// Contiguous, with the first axis fastest.
    Fortran,
    /// Each run along the last axis is contiguous.
    Rows,
    /// Each stride is some number of elements.
    Strided,
    /// Some element is not aligned.
    Unaligned,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "C",
            Self::Fortran => "F",
            Self::Rows => "rows",
            Self::Strided => "strided",
            Self::Unaligned => "unaligned",
        }
    }
}

/// One dimension of an array. Its stride is in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Axis {
    pub length: isize,
    pub stride: isize,
}

/// The exporter keeps the memory in place until this is dropped.
pub struct Buffer<'py> {
    pub object: Bound<'py, PyAny>,
    pub axes: SmallVec<[Axis; 3]>,
    view: ffi::Py_buffer,
}

impl<'py> Buffer<'py> {
    pub fn of(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let mut view = MaybeUninit::uninit();
        // SAFETY: a call that succeeds fills the view in, with `ndim` lengths and, unless they are C's, strides. Those
        // may lie in the view itself, so they are read before it moves; the protocol allows a copy to be released.
        unsafe {
            if ffi::PyObject_GetBuffer(object.as_ptr(), view.as_mut_ptr(), ffi::PyBUF_RECORDS_RO) != 0 {
                return Err(PyErr::fetch(object.py()));
            }
            let ffi::Py_buffer { shape, strides, ndim, itemsize, .. } = *view.as_ptr();
            let length = |axis| *shape.add(axis);
            let stride = |axis| match strides.is_null() {
                true => (axis + 1..ndim as usize).map(length).product::<isize>() * itemsize,
                false => *strides.add(axis),
            };
            let axes = (0..ndim as usize).map(|axis| Axis { length: length(axis), stride: stride(axis) }).collect();
            Ok(Self { object: object.clone(), axes, view: view.assume_init() })
        }
    }

    /// The address of the first element.
    pub fn start(&self) -> *mut u8 {
        self.view.buf.cast()
    }

    pub fn element_bytes(&self) -> isize {
        self.view.itemsize
    }

    pub fn is_writable(&self) -> bool {
        self.view.readonly == 0
    }

    /// The type of the elements, as the module `struct` writes it.
    pub fn format(&self) -> &[u8] {
        // SAFETY: a format is a C string that lasts until the release.
        if self.view.format.is_null() { b"B" } else { unsafe { CStr::from_ptr(self.view.format) }.to_bytes() }
    }

    pub fn element(&self) -> Option<Type> {
        let (&[code] | &[b'@' | b'=' | b'<', code]) = self.format() else { return None };
        let width = self.element_bytes().checked_ilog2()? as usize;
        match (code, width) {
            (b'?', 0) => Some(Type::Bool),
            (b'f', 2) => Some(Type::F32),
            (b'd', 3) => Some(Type::F64),
            (b'b' | b'h' | b'i' | b'l' | b'q' | b'n', ..4) => Some([Type::I8, Type::I16, Type::I32, Type::I64][width]),
            (b'B' | b'H' | b'I' | b'L' | b'Q' | b'N', ..4) => Some([Type::U8, Type::U16, Type::U32, Type::U64][width]),
            _ => None,
        }
    }

    /// The layout, of an array that has an [element](Self::element) type.
    pub fn layout(&self) -> Layout {
        let all_bits = self.axes.iter().fold(self.start().addr() as isize, |bits, axis| bits | axis.stride);
        if all_bits & (self.element_bytes() - 1) != 0 {
            Layout::Unaligned
        } else if self.is_dense(self.axes.iter().rev()) {
            Layout::C
        } else if self.is_dense(self.axes.iter()) {
            Layout::Fortran
        } else if self.is_dense(self.axes.last().into_iter()) {
            Layout::Rows
        } else {
            Layout::Strided
        }
    }

    fn is_dense<'a>(&self, mut fastest_first: impl Iterator<Item = &'a Axis>) -> bool {
        let next = |stride: isize, axis: &Axis| {
            (axis.length <= 1 || axis.stride == stride).then(|| stride.wrapping_mul(axis.length))
        };
        fastest_first.try_fold(self.element_bytes(), next).is_some()
    }

    /// The addresses from its lowest byte to its highest.
    pub fn extent(&self) -> Range<usize> {
        let start = self.start().expose_provenance();
        let mut extent = start..start + self.element_bytes() as usize;
        for axis in &self.axes {
            if axis.length == 0 {
                return start..start;
            }
            let reach = (axis.length - 1).wrapping_mul(axis.stride);
            let end = if reach < 0 { &mut extent.start } else { &mut extent.end };
            *end = end.wrapping_add_signed(reach);
        }
        extent
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: the view was filled in, and `object` shows that this thread is attached to the interpreter.
        unsafe { ffi::PyBuffer_Release(&mut self.view) }
    }
}
