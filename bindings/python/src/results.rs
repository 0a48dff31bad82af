//! From the words that a kernel leaves behind to Python objects. `signature.py` writes them.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

use pyo3::prelude::*;
use pyo3::types::{PyMemoryView, PyTuple};
use pyo3::{IntoPyObjectExt, ffi};

use crate::arguments::Arguments;
use crate::buffer::Axis;
use crate::heap::{Block, Heap};

/// What a function returns.
#[derive(FromPyObject)]
pub enum Shape {
    /// One word, with the code that the module `struct` has for its type.
    Number(char),
    Tuple(Vec<Shape>),
    /// The words are its owner, its address, its lengths and its strides.
    Array {
        rank: usize,
        dtype: Py<PyAny>,
        ndarray: Py<PyAny>,
    },
    /// No word.
    Object {
        constant: Py<PyAny>,
    },
}

/// The memory behind a returned array.
#[pyclass(frozen, module = "vplan")]
struct Memory {
    extent: Range<usize>,
    is_writable: bool,
    _owner: Result<Block, Py<PyMemoryView>>,
}

#[pymethods]
impl Memory {
    unsafe fn __getbuffer__(this: Bound<Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let Self { extent, is_writable, .. } = this.get();
        let (start, length) = (with_exposed_provenance_mut(extent.start), extent.len() as isize);
        // SAFETY: the owner keeps the extent alive, and the view keeps the owner.
        match unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, length, (!is_writable).into(), flags) } {
            0 => Ok(()),
            _ => Err(PyErr::fetch(this.py())),
        }
    }
}

pub struct Reader<'a, 'py> {
    py: Python<'py>,
    words: &'a [u64],
    arguments: &'a Arguments<'py>,
    heap: Heap,
    /// The blocks that have left the heap, since two results may share one.
    returned: Vec<Bound<'py, Memory>>,
}

impl<'a, 'py> Reader<'a, 'py> {
    pub fn new(py: Python<'py>, words: &'a [u64], arguments: &'a Arguments<'py>, heap: Heap) -> Self {
        Self { py, words, arguments, heap, returned: Vec::new() }
    }

    pub fn read(&mut self, shape: &Shape) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match shape {
            Shape::Number('?') => (self.take(1)[0] != 0).into_bound_py_any(py),
            Shape::Number('d') => f64::from_bits(self.take(1)[0]).into_bound_py_any(py),
            Shape::Number('q') => self.take(1)[0].cast_signed().into_bound_py_any(py),
            Shape::Number(_) => self.take(1)[0].into_bound_py_any(py),
            Shape::Tuple(members) => {
                let members = members.iter().map(|member| self.read(member)).collect::<PyResult<Vec<_>>>()?;
                Ok(PyTuple::new(py, members)?.into_any())
            }
            Shape::Array { rank, dtype, ndarray } => self.read_array(*rank, dtype, ndarray.bind(py)),
            Shape::Object { constant } => Ok(constant.bind(py).clone()),
        }
    }

    fn take(&mut self, count: usize) -> &'a [u64] {
        self.words.split_off(..count).expect("the kernel has a word for each part of its result")
    }

    fn read_array(
        &mut self,
        rank: usize,
        dtype: &Py<PyAny>,
        ndarray: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let [owner, start] = [(); 2].map(|()| self.take(1)[0] as usize);
        let [lengths, strides] = [(); 2].map(|()| self.take(rank).iter().map(|&word| word as isize));
        // An owner is the place of an argument, or else the address of a block.
        let memory = match self.arguments.arrays.get(owner) {
            Some((buffer, extent)) => {
                let axes = lengths.clone().zip(strides.clone()).map(|(length, stride)| Axis { length, stride });
                if start == buffer.start.addr() && axes.eq(buffer.axes.iter().copied()) {
                    return Ok(buffer.object.clone());
                }
                let _owner = Err(PyMemoryView::from(&buffer.object)?.unbind());
                Bound::new(self.py, Memory { extent: extent.clone(), is_writable: buffer.is_writable, _owner })?
            }
            None => self.block(owner)?,
        };
        // An empty view may start anywhere.
        let offset = if lengths.clone().any(|length| length == 0) { 0 } else { start - memory.get().extent.start };
        ndarray.call1((PyTuple::new(self.py, lengths)?, dtype, memory, offset, PyTuple::new(self.py, strides)?))
    }

    fn block(&mut self, address: usize) -> PyResult<Bound<'py, Memory>> {
        if let Some(block) = self.heap.take(address) {
            let memory = Memory { extent: block.extent.clone(), is_writable: true, _owner: Ok(block) };
            self.returned.push(Bound::new(self.py, memory)?);
        }
        let memory = self.returned.iter().find(|memory| memory.get().extent.start == address).cloned();
        memory.ok_or_else(|| pyo3::exceptions::PyUnboundLocalError::new_err("the returned array was never assigned"))
    }
}
