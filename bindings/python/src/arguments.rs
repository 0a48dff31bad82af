//! The arguments of a call: what a kernel is specialized for, and what it is passed.
//!
//! `signature.py` declares the parameters in the order in which this file passes them.

use std::ops::Range;
use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::slice;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};
use smallvec::SmallVec;
use vplan::{Argument, Scalar, Type};

use crate::buffer::{Buffer, Layout};

/// Every length is below this, so that sums of a few cannot wrap. It is `SIZE_LIMIT` in `values.py`.
const SIZE_LIMIT: i64 = 1 << 48;
/// A last axis up to this long holds coordinates or channels, and is compiled as a constant.
const SHORT_ROW: isize = 4;
const DEEPEST_TUPLE: u32 = 8;

/// What a kernel assumes of one argument. The members of a tuple follow it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Number(Type),
    /// An `int` that is as an array's length is: not negative, and below [`SIZE_LIMIT`].
    Size,
    Array {
        element: Type,
        rank: u8,
        layout: Layout,
        is_writable: bool,
        short_row: Option<u8>,
    },
    Tuple(usize),
    /// `None`, a function or a type, by its address.
    Object(usize),
}

/// What a kernel is specialized for.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Signature {
    kinds: SmallVec<[Kind; 8]>,
    /// Whether two arrays may share a byte.
    pub overlaps: bool,
}

#[derive(Default)]
pub struct Arguments<'py> {
    pub signature: Signature,
    pub arrays: SmallVec<[(Buffer<'py>, Range<usize>); 6]>,
    /// The greatest length, and the greatest magnitude of an integer.
    pub greatest: u64,
    numbers: SmallVec<[Scalar; 8]>,
    objects: Vec<Bound<'py, PyAny>>,
}

impl<'py> Arguments<'py> {
    pub fn push(&mut self, object: &Bound<'py, PyAny>, depth: u32) -> PyResult<()> {
        let kind = if let Some(buffer) = Buffer::of_numpy(object) {
            self.push_buffer(buffer)?
        } else if let Ok(float) = object.cast_exact::<PyFloat>() {
            self.push_number(float.value().into())
        } else if let Ok(flag) = object.cast::<PyBool>() {
            self.push_number(flag.is_true().into())
        } else if object.is_instance_of::<PyInt>() {
            let integer = object.extract::<i64>().map(Scalar::I64).or_else(|_| object.extract().map(Scalar::U64));
            self.push_number(integer.map_err(|_| PyOverflowError::new_err("the integer does not fit 64 bits"))?)
        } else if let Ok(float) = object.cast::<PyFloat>() {
            self.push_number(float.value().into())
        } else if exports_buffer(object) {
            self.push_buffer(Buffer::borrow(object)?)?
        } else if let Some(tuple) = object.cast::<PyTuple>().ok().filter(|_| depth < DEEPEST_TUPLE) {
            self.signature.kinds.push(Kind::Tuple(tuple.len()));
            return tuple.iter().try_for_each(|member| self.push(&member, depth + 1));
        } else if object.is_none() || object.is_callable() || object.hasattr("isbuiltin")? {
            self.objects.push(object.clone());
            Kind::Object(object.as_ptr().addr())
        } else {
            let name = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!("expected a number, an array or a tuple of them, not {name}")));
        };
        self.signature.kinds.push(kind);
        Ok(())
    }

    #[inline]
    fn push_number(&mut self, number: Scalar) -> Kind {
        self.numbers.push(number);
        let Scalar::I64(integer) = number else { return Kind::Number(number.ty()) };
        self.greatest = self.greatest.max(integer.unsigned_abs());
        if (0..SIZE_LIMIT).contains(&integer) { Kind::Size } else { Kind::Number(Type::I64) }
    }

    #[inline(always)]
    fn push_buffer(&mut self, buffer: Buffer<'py>) -> PyResult<Kind> {
        let element = buffer.element;
        let Some(last) = buffer.axes.last() else { return Ok(self.push_number(only_element(&buffer))) };
        let longest = buffer.axes.iter().fold(0, |longest, axis| longest.max(axis.length as i64));
        if longest >= SIZE_LIMIT {
            return Err(PyValueError::new_err("an axis is longer than 2**48"));
        }
        self.greatest = self.greatest.max(longest as u64);
        let (rank, (layout, extent)) = (buffer.axes.len() as u8, buffer.survey());
        let short_row =
            (rank > 1 && layout == Layout::C && (1..=SHORT_ROW).contains(&last.length)).then_some(last.length as u8);
        let kind = Kind::Array { element, rank, layout, is_writable: buffer.is_writable, short_row };
        self.signature.overlaps |=
            self.arrays.iter().any(|(_, other)| other.start < extent.end && extent.start < other.end);
        self.arrays.push((buffer, extent));
        Ok(kind)
    }

    /// The kinds as tuples, for the compiler.
    pub fn describe(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let mut objects = self.objects.iter();
        let describe = |kind: &Kind| match *kind {
            Kind::Number(ty) => ("number", ty.to_string()).into_bound_py_any(py),
            Kind::Size => ("size",).into_bound_py_any(py),
            Kind::Array { element, rank, layout, is_writable, short_row } => {
                ("array", element.to_string(), rank, layout.name(), is_writable, short_row).into_bound_py_any(py)
            }
            Kind::Tuple(length) => ("tuple", length).into_bound_py_any(py),
            Kind::Object(_) => ("object", objects.next()).into_bound_py_any(py),
        };
        self.signature.kinds.iter().map(describe).collect()
    }

    /// Adds what the kernel is passed. Arrays that are apart go as slices, which spares the code its tests for overlap.
    pub fn pass<'a>(&'a self, passed: &mut Vec<Argument<'a>>) {
        let (mut numbers, mut arrays) = (self.numbers.iter(), self.arrays.iter());
        for kind in &self.signature.kinds {
            match *kind {
                Kind::Number(_) | Kind::Size => passed.push((*numbers.next().expect("each number has a value")).into()),
                Kind::Array { layout, .. } => {
                    let (buffer, extent) = arrays.next().expect("each array has a buffer");
                    passed.push(self.memory(buffer, extent));
                    buffer.axes.iter().for_each(|axis| passed.push((axis.length as i64).into()));
                    if !matches!(layout, Layout::C | Layout::Fortran) {
                        let unit = if layout == Layout::Unaligned { 1 } else { buffer.element_bytes };
                        let first = (buffer.start.addr() - extent.start) as isize;
                        let offsets = [first].into_iter().chain(buffer.axes.iter().map(|axis| axis.stride));
                        passed.extend(offsets.map(|bytes| ((bytes / unit) as i64).into()));
                    }
                }
                Kind::Tuple(_) | Kind::Object(_) => {}
            }
        }
    }

    #[inline]
    fn memory<'a>(&self, buffer: &'a Buffer, extent: &Range<usize>) -> Argument<'a> {
        let lowest =
            NonNull::new(with_exposed_provenance_mut::<u8>(extent.start)).unwrap_or(NonNull::dangling()).as_ptr();
        // SAFETY: the extent lies within the exporter's memory, and no other argument reaches it.
        match (self.signature.overlaps, buffer.is_writable) {
            (true, _) => lowest.into(),
            (false, true) => unsafe { slice::from_raw_parts_mut(lowest, extent.len()) }.into(),
            (false, false) => unsafe { slice::from_raw_parts(lowest, extent.len()) }.into(),
        }
    }
}

fn exports_buffer(object: &Bound<PyAny>) -> bool {
    // SAFETY: the object is alive.
    unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) != 0 }
}

/// The value of a buffer without axes, which is how NumPy's scalars come.
fn only_element(buffer: &Buffer) -> Scalar {
    let start = buffer.start;
    // SAFETY: the buffer holds one element of that type.
    unsafe {
        match buffer.element {
            Type::Bool => (*start != 0).into(),
            Type::I8 => start.cast::<i8>().read().into(),
            Type::I16 => start.cast::<i16>().read_unaligned().into(),
            Type::I32 => start.cast::<i32>().read_unaligned().into(),
            Type::I64 => start.cast::<i64>().read_unaligned().into(),
            Type::U16 => start.cast::<u16>().read_unaligned().into(),
            Type::U32 => start.cast::<u32>().read_unaligned().into(),
            Type::U64 => start.cast::<u64>().read_unaligned().into(),
            Type::F32 => start.cast::<f32>().read_unaligned().into(),
            Type::F64 => start.cast::<f64>().read_unaligned().into(),
            _ => start.read().into(),
        }
    }
}
