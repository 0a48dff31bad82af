//! Reads the steps that `code.py` records.
//!
//! A step is a tuple of a name, the number of its result, a tag and its operands. A list among steps stands for the
//! steps in it, which lets the compiler fill a place in later.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use vplan::{ParameterKind, Permission, Scalar, Type};
use vplan_recording::{Action, Id, Step};

use crate::heap;

pub fn read(list: &Bound<PyList>) -> PyResult<Vec<Step>> {
    let mut steps = Vec::with_capacity(list.len());
    for item in list {
        match item.cast::<PyList>() {
            Ok(inner) => steps.extend(read(inner)?),
            Err(_) => {
                let tuple = item.cast::<PyTuple>()?;
                let (id, tag) = (tuple.get_item(1)?.extract()?, tuple.get_item(2)?.extract()?);
                steps.push(Step { id, tag, action: action(tuple)? });
            }
        }
    }
    Ok(steps)
}

fn action(step: &Bound<PyTuple>) -> PyResult<Action> {
    let operand = |place: usize| step.get_item(3 + place);
    let id = |place| operand(place)?.extract::<Id>();
    let ids = |first: usize| (first..step.len() - 3).map(id).collect::<PyResult<Vec<_>>>();
    let text = |place| operand(place)?.extract::<String>();
    let ty = |place| named_type(operand(place)?.cast::<PyString>()?.to_str()?);
    let block = |place| read(operand(place)?.cast()?);
    Ok(match step.get_item(0)?.cast::<PyString>()?.to_str()? {
        "parameter" => Action::Parameter(text(0)?, ty(1)?, ParameterKind::Scalar),
        "slice" => Action::Parameter(text(0)?, Type::U8, ParameterKind::Slice),
        "slice_mut" => Action::Parameter(text(0)?, Type::U8, ParameterKind::SliceMut),
        "as_pointer" => Action::AsPointer(id(0)?),
        "constant" => Action::Constant(constant(ty(0)?, &operand(1)?)?),
        "cast" => Action::Cast(id(0)?, ty(1)?),
        "reinterpret" => Action::Reinterpret(id(0)?, ty(1)?),
        "call" => Action::Call(heap::host_function(&text(0)?).ok_or_else(|| unknown("function"))?, ids(1)?),
        "variable" => Action::Variable(text(0)?, id(1)?),
        "read" => Action::Read(id(0)?),
        "assign" => Action::Assign { variable: id(0)?, value: id(1)? },
        "offset" => Action::Offset { address: id(0)?, element: ty(1)?, count: id(2)? },
        "load" => Action::Load { address: id(0)?, element: ty(1)?, index: id(2)? },
        "store" => Action::Store { address: id(0)?, element: ty(1)?, index: id(2)?, value: id(3)? },
        "if" => Action::If { condition: id(0)?, then: block(1)?, otherwise: block(2)? },
        "for" => Action::For { start: id(0)?, end: id(1)?, body: block(2)? },
        "repeat" => Action::Repeat(block(0)?),
        "allow" => Action::Allow(permission(&text(0)?)?, block(1)?),
        "located" => Action::Located { file: text(0)?, line: operand(1)?.extract()?, body: block(2)? },
        "break" => Action::Break,
        "continue" => Action::Continue,
        "require" => Action::Require(id(0)?, text(1)?),
        "require_in_bounds" => {
            Action::RequireInBounds { in_bounds: id(0)?, index: id(1)?, length: id(2)?, name: text(3)? }
        }
        "return" => Action::Return(Vec::new()),
        name => Action::Apply(name.parse().map_err(|_| unknown(name))?, ids(0)?),
    })
}

fn named_type(name: &str) -> PyResult<Type> {
    Ok(match name {
        "bool" => Type::Bool,
        "i8" => Type::I8,
        "i16" => Type::I16,
        "i32" => Type::I32,
        "i64" => Type::I64,
        "u8" => Type::U8,
        "u16" => Type::U16,
        "u32" => Type::U32,
        "u64" => Type::U64,
        "f32" => Type::F32,
        "f64" => Type::F64,
        "pointer" => Type::Pointer,
        _ => return Err(unknown(name)),
    })
}

fn constant(ty: Type, value: &Bound<PyAny>) -> PyResult<Scalar> {
    Ok(match ty {
        Type::Bool => Scalar::Bool(value.is_truthy()?),
        Type::I8 => Scalar::I8(value.extract()?),
        Type::I16 => Scalar::I16(value.extract()?),
        Type::I32 => Scalar::I32(value.extract()?),
        Type::I64 => Scalar::I64(value.extract()?),
        Type::U8 => Scalar::U8(value.extract()?),
        Type::U16 => Scalar::U16(value.extract()?),
        Type::U32 => Scalar::U32(value.extract()?),
        Type::U64 => Scalar::U64(value.extract()?),
        Type::F32 => Scalar::F32(value.extract()?),
        Type::F64 => Scalar::F64(value.extract()?),
        _ => return Err(unknown("constant")),
    })
}

fn permission(name: &str) -> PyResult<Permission> {
    Ok(match name {
        "reassoc" => Permission::Reassociate,
        "contract" => Permission::Contract,
        "nsz" => Permission::IgnoreZeroSign,
        "afn" => Permission::Approximate,
        _ => return Err(unknown(name)),
    })
}

fn unknown(what: &str) -> PyErr {
    PyValueError::new_err(format!("a fault in vplan: a step has an unknown `{what}`"))
}
