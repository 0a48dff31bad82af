//! The steps that make values, variables and slices, and that reach memory.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use vplan::{ParameterKind, Scalar};
use vplan_recording::{Action, Operation};

use crate::builder::{Builder, mistake, record};
use crate::enumerations::{Type, member, type_of};
use crate::error::{Outcome, text};

/// A scalar that the function computes. It can be used until the end of the block that made it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value {
    pub handle: u64,
}

/// A mutable variable. It lives until the end of the block that declares it.
#[repr(C)]
pub struct Variable {
    handle: u64,
}

/// Numbers or booleans in memory, with a length. An index out of range stops the call with an error.
#[repr(C)]
pub struct Slice {
    handle: u64,
}

/// Declares the next parameter, a scalar.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_parameter(
    builder: Option<&mut Builder>,
    name: *const c_char,
    ty: MaybeUninit<Type>,
) -> Value {
    // SAFETY: the caller passes a C string.
    Value {
        handle: record(builder, "vplan_parameter", |_| {
            Ok(Action::Parameter(unsafe { text(name, "name") }?, type_of(ty)?, ParameterKind::Scalar))
        }),
    }
}

/// Declares the next parameter, a slice that is only read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_slice_parameter(
    builder: Option<&mut Builder>,
    name: *const c_char,
    element: MaybeUninit<Type>,
) -> Slice {
    // SAFETY: the caller passes a C string.
    Slice {
        handle: record(builder, "vplan_slice_parameter", |_| {
            Ok(Action::Parameter(unsafe { text(name, "name") }?, type_of(element)?, ParameterKind::Slice))
        }),
    }
}

/// Declares the next parameter, a slice that may be written, and so overlaps no other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_mutable_slice_parameter(
    builder: Option<&mut Builder>,
    name: *const c_char,
    element: MaybeUninit<Type>,
) -> Slice {
    // SAFETY: the caller passes a C string.
    Slice {
        handle: record(builder, "vplan_mutable_slice_parameter", |_| {
            Ok(Action::Parameter(unsafe { text(name, "name") }?, type_of(element)?, ParameterKind::SliceMut))
        }),
    }
}

/// A constant integer or boolean, which must fit its type. A `uint64_t` is given by its bits.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_int(builder: Option<&mut Builder>, ty: MaybeUninit<Type>, value: i64) -> Value {
    Value { handle: record(builder, "vplan_int", |_| integer(type_of(ty)?, value).map(Action::Constant)) }
}

/// A constant float, rounded to its type.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_float(builder: Option<&mut Builder>, ty: MaybeUninit<Type>, value: f64) -> Value {
    Value {
        handle: record(builder, "vplan_float", |_| match type_of(ty)? {
            vplan::Type::F32 => Ok(Action::Constant((value as f32).into())),
            vplan::Type::F64 => Ok(Action::Constant(value.into())),
            ty => Err(mistake(format_args!("expected f32 or f64, found {ty}"))),
        }),
    }
}

/// An operation of one operand.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_unary(builder: Option<&mut Builder>, op: MaybeUninit<Operation>, x: Value) -> Value {
    Value { handle: record(builder, "vplan_unary", |builder| apply(builder, op, &[x])) }
}

/// An operation of two operands, which have one type.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_binary(builder: Option<&mut Builder>, op: MaybeUninit<Operation>, x: Value, y: Value) -> Value {
    Value { handle: record(builder, "vplan_binary", |builder| apply(builder, op, &[x, y])) }
}

/// `x ? y : z` with both computed, `x * y + z` rounded once, or the mix of `x` and `y` by `z`.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_ternary(
    builder: Option<&mut Builder>,
    op: MaybeUninit<Operation>,
    x: Value,
    y: Value,
    z: Value,
) -> Value {
    Value { handle: record(builder, "vplan_ternary", |builder| apply(builder, op, &[x, y, z])) }
}

/// A conversion: integers are cut or extended, and a float saturates into an integer.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_cast(builder: Option<&mut Builder>, x: Value, to: MaybeUninit<Type>) -> Value {
    Value { handle: record(builder, "vplan_cast", |builder| Ok(Action::Cast(builder.id(x.handle)?, type_of(to)?))) }
}

/// The same bits as another number of the same width.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_reinterpret(builder: Option<&mut Builder>, x: Value, to: MaybeUninit<Type>) -> Value {
    Value {
        handle: record(builder, "vplan_reinterpret", |builder| {
            Ok(Action::Reinterpret(builder.id(x.handle)?, type_of(to)?))
        }),
    }
}

/// Declares a variable, with the type of its first value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vplan_declare(builder: Option<&mut Builder>, name: *const c_char, first: Value) -> Variable {
    // SAFETY: the caller passes a C string.
    Variable {
        handle: record(builder, "vplan_declare", |builder| {
            Ok(Action::Variable(unsafe { text(name, "name") }?, builder.id(first.handle)?))
        }),
    }
}

/// The value of a variable at this point.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_read(builder: Option<&mut Builder>, variable: Variable) -> Value {
    Value { handle: record(builder, "vplan_read", |builder| Ok(Action::Read(builder.id(variable.handle)?))) }
}

/// `variable = value`.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_assign(builder: Option<&mut Builder>, variable: Variable, value: Value) {
    record(builder, "vplan_assign", |builder| {
        Ok(Action::Assign { variable: builder.id(variable.handle)?, value: builder.id(value.handle)? })
    });
}

/// The number of elements, a `uint64_t`.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_length(builder: Option<&mut Builder>, slice: Slice) -> Value {
    Value { handle: record(builder, "vplan_length", |builder| Ok(Action::Length(builder.id(slice.handle)?))) }
}

/// `slice[index]`, for an index of any integer type.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_get(builder: Option<&mut Builder>, slice: Slice, index: Value) -> Value {
    Value {
        handle: record(builder, "vplan_get", |builder| {
            Ok(Action::Get { slice: builder.id(slice.handle)?, index: builder.id(index.handle)? })
        }),
    }
}

/// The little-endian number whose bytes start at `bytes[index]`, however that is aligned.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_get_unaligned(
    builder: Option<&mut Builder>,
    bytes: Slice,
    index: Value,
    ty: MaybeUninit<Type>,
) -> Value {
    Value {
        handle: record(builder, "vplan_get_unaligned", |builder| {
            Ok(Action::GetUnaligned {
                slice: builder.id(bytes.handle)?,
                index: builder.id(index.handle)?,
                ty: type_of(ty)?,
            })
        }),
    }
}

/// `slice[index] = value`.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_set(builder: Option<&mut Builder>, slice: Slice, index: Value, value: Value) {
    record(builder, "vplan_set", |builder| {
        Ok(Action::Set {
            slice: builder.id(slice.handle)?,
            index: builder.id(index.handle)?,
            value: builder.id(value.handle)?,
        })
    });
}

/// The first `count` elements. An index that counts up to `count` then needs no check.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_take(builder: Option<&mut Builder>, slice: Slice, count: Value) -> Slice {
    Slice {
        handle: record(builder, "vplan_take", |builder| {
            Ok(Action::Take { slice: builder.id(slice.handle)?, count: builder.id(count.handle)? })
        }),
    }
}

/// All but the first `count` elements.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_skip(builder: Option<&mut Builder>, slice: Slice, count: Value) -> Slice {
    Slice {
        handle: record(builder, "vplan_skip", |builder| {
            Ok(Action::Skip { slice: builder.id(slice.handle)?, count: builder.id(count.handle)? })
        }),
    }
}

/// `(element *)address + count`, within one allocation.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_offset(
    builder: Option<&mut Builder>,
    address: Value,
    element: MaybeUninit<Type>,
    count: Value,
) -> Value {
    Value {
        handle: record(builder, "vplan_offset", |builder| {
            Ok(Action::Offset {
                address: builder.id(address.handle)?,
                element: type_of(element)?,
                count: builder.id(count.handle)?,
            })
        }),
    }
}

/// `((element *)address)[index]`, which nothing checks. Pointers may overlap each other, but not a slice.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_load(
    builder: Option<&mut Builder>,
    address: Value,
    element: MaybeUninit<Type>,
    index: Value,
) -> Value {
    Value {
        handle: record(builder, "vplan_load", |builder| {
            Ok(Action::Load {
                address: builder.id(address.handle)?,
                element: type_of(element)?,
                index: builder.id(index.handle)?,
            })
        }),
    }
}

/// `((element *)address)[index] = value`, which nothing checks.
#[unsafe(no_mangle)]
pub extern "C" fn vplan_store(
    builder: Option<&mut Builder>,
    address: Value,
    element: MaybeUninit<Type>,
    index: Value,
    value: Value,
) {
    record(builder, "vplan_store", |builder| {
        Ok(Action::Store {
            address: builder.id(address.handle)?,
            element: type_of(element)?,
            index: builder.id(index.handle)?,
            value: builder.id(value.handle)?,
        })
    });
}

fn apply(builder: &Builder, op: MaybeUninit<Operation>, operands: &[Value]) -> Outcome<Action> {
    let operands = operands.iter().map(|operand| builder.id(operand.handle)).collect::<Outcome<_>>()?;
    Ok(Action::Apply(member(op, Operation::from_repr, "vplan_op")?, operands))
}

fn integer(ty: vplan::Type, value: i64) -> Outcome<Scalar> {
    let scalar = match ty {
        vplan::Type::Bool => (0..=1).contains(&value).then_some(Scalar::Bool(value == 1)),
        vplan::Type::I8 => value.try_into().ok().map(Scalar::I8),
        vplan::Type::I16 => value.try_into().ok().map(Scalar::I16),
        vplan::Type::I32 => value.try_into().ok().map(Scalar::I32),
        vplan::Type::U8 => value.try_into().ok().map(Scalar::U8),
        vplan::Type::U16 => value.try_into().ok().map(Scalar::U16),
        vplan::Type::U32 => value.try_into().ok().map(Scalar::U32),
        vplan::Type::I64 => Some(value.into()),
        vplan::Type::U64 => Some(value.cast_unsigned().into()),
        _ => return Err(mistake(format_args!("expected a type of integers, found {ty}"))),
    };
    scalar.ok_or_else(|| mistake(format_args!("the constant {value} is not a value of {ty}")))
}
