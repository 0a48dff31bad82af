//! An array that is borrowed through the buffer protocol.

use std::ffi::CStr;
use std::ops::Range;

use pyo3::exceptions::PyTypeError;
use pyo3::ffi;
use pyo3::prelude::*;
use smallvec::SmallVec;
use vplan::Type;

use crate::numpy;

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

pub type Axes = SmallVec<[Axis; 4]>;

/// The memory stays in place until this is dropped.
pub struct Buffer<'py> {
    pub object: Bound<'py, PyAny>,
    /// The address of the first element.
    pub start: *mut u8,
    pub axes: Axes,
    pub element: Type,
    pub element_bytes: isize,
    pub is_writable: bool,
    _view: Option<Box<View>>,
}

struct View(ffi::Py_buffer);

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: it is empty or was filled in, and lasts no longer than a `Bound`, so this thread is attached.
        unsafe { ffi::PyBuffer_Release(&mut self.0) }
    }
}

impl<'py> Buffer<'py> {
    /// The same as [`Buffer::borrow`] for most of NumPy's arrays, in a fraction of the time.
    #[inline(always)]
    pub fn of_numpy(object: &Bound<'py, PyAny>) -> Option<Self> {
        let array = numpy::fields(object)?;
        let (code, element_bytes) = array.element()?;
        let (element, is_writable) = (element_type(code, element_bytes)?, array.is_writable()?);
        let axes = array.axes()?;
        Some(Self {
            object: object.clone(),
            start: array.start,
            axes,
            element,
            element_bytes,
            is_writable,
            _view: None,
        })
    }

    pub fn borrow(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        numpy::learn_type(object);
        let mut view = Box::new(View(ffi::Py_buffer::new()));
        // SAFETY: the object is alive, and the view stays where it is until it is released.
        if unsafe { ffi::PyObject_GetBuffer(object.as_ptr(), &mut view.0, ffi::PyBUF_RECORDS_RO) } != 0 {
            return Err(PyErr::fetch(object.py()));
        }
        let ffi::Py_buffer { buf, shape, strides, ndim, itemsize, format, readonly, .. } = view.0;
        // SAFETY: the view has a C string or null, `ndim` lengths and, unless they are C's, as many strides.
        let (format, axes) = unsafe {
            let length = |axis| *shape.add(axis);
            let stride = |axis| match strides.is_null() {
                true => (axis + 1..ndim as usize).map(length).product::<isize>() * itemsize,
                false => *strides.add(axis),
            };
            let axes = (0..ndim as usize).map(|axis| Axis { length: length(axis), stride: stride(axis) }).collect();
            (if format.is_null() { b"B" } else { CStr::from_ptr(format).to_bytes() }, axes)
        };
        let element = match format {
            &[code] | &[b'@' | b'=' | b'<', code] => element_type(code, itemsize),
            _ => None,
        };
        let element = element.ok_or_else(|| unsupported_elements(object, format))?;
        let (object, start, is_writable) = (object.clone(), buf.cast(), readonly == 0);
        Ok(Self { object, start, axes, element, element_bytes: itemsize, is_writable, _view: Some(view) })
    }

    /// Its layout, and the addresses from its lowest byte to its highest.
    #[inline]
    pub fn survey(&self) -> (Layout, Range<usize>) {
        let start = self.start.expose_provenance();
        match self.dense_bytes(self.axes.iter().rev()) {
            Some(bytes) if start as isize & (self.element_bytes - 1) == 0 => (Layout::C, start..start + bytes as usize),
            _ => (self.other_layout(), self.extent()),
        }
    }

    fn other_layout(&self) -> Layout {
        let all_bits = self.axes.iter().fold(self.start.addr() as isize, |bits, axis| bits | axis.stride);
        if all_bits & (self.element_bytes - 1) != 0 {
            Layout::Unaligned
        } else if self.dense_bytes(self.axes.iter()).is_some() {
            Layout::Fortran
        } else if self.dense_bytes(self.axes.last().into_iter()).is_some() {
            Layout::Rows
        } else {
            Layout::Strided
        }
    }

    /// The bytes that these axes span, if they leave no gap.
    fn dense_bytes<'a>(&self, mut fastest_first: impl Iterator<Item = &'a Axis>) -> Option<isize> {
        let next = |stride: isize, axis: &Axis| {
            (axis.length <= 1 || axis.stride == stride).then(|| stride.wrapping_mul(axis.length))
        };
        fastest_first.try_fold(self.element_bytes, next)
    }

    fn extent(&self) -> Range<usize> {
        let start = self.start.expose_provenance();
        let mut extent = start..start + self.element_bytes as usize;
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

/// The type that has this code in the module `struct`, and this size.
fn element_type(code: u8, bytes: isize) -> Option<Type> {
    let width = bytes.checked_ilog2()? as usize;
    match (code, width) {
        (b'?', 0) => Some(Type::Bool),
        (b'f', 2) => Some(Type::F32),
        (b'd', 3) => Some(Type::F64),
        (b'b' | b'h' | b'i' | b'l' | b'q' | b'n', ..4) => Some([Type::I8, Type::I16, Type::I32, Type::I64][width]),
        (b'B' | b'H' | b'I' | b'L' | b'Q' | b'N', ..4) => Some([Type::U8, Type::U16, Type::U32, Type::U64][width]),
        _ => None,
    }
}

#[cold]
fn unsupported_elements(object: &Bound<PyAny>, format: &[u8]) -> PyErr {
    let name =
        object.getattr("dtype").map_or(format!("the format '{}'", format.escape_ascii()), |dtype| dtype.to_string());
    PyTypeError::new_err(format!(
        "expected bools, integers, float32 or float64 in this machine's byte order, not {name}"
    ))
}
