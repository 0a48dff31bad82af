//! The library's enumerations with fixed numbers. New members go at the end.

use std::mem::MaybeUninit;

use crate::error::{Error, ErrorKind, Outcome};

/// The type of a scalar. `VPLAN_TYPE_BOOL` is C's `bool`.
#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u32)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Pointer,
    /// IEEE's 16-bit float. Its constants are cast from wider ones.
    F16,
    /// The upper half of a `float`, likewise.
    Bf16,
}

/// Leave to change a float result for the sake of speed.
#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u32)]
pub enum Permission {
    /// Sums and products may be reordered. A float reduction needs this to run at full width.
    Reassociate,
    /// A multiply and an add may be fused.
    Contract,
    /// The sign of a zero result may differ.
    IgnoreZeroSign,
    /// Results may be approximate, and subnormals may be flushed to zero.
    Approximate,
}

/// What runs the iterations that do not fill a vector.
#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u32)]
pub enum Tail {
    Epilogue,
    Mask,
    Evl,
    Overlap,
}

/// The member of an enumeration that C passed, if it is one.
pub fn member<T>(passed: MaybeUninit<T>, from_number: fn(u32) -> Option<T>, what: &str) -> Outcome<T> {
    const { assert!(size_of::<T>() == size_of::<u32>()) };
    // SAFETY: C passed a `uint32_t`.
    let number = unsafe { passed.as_ptr().cast::<u32>().read() };
    from_number(number).ok_or_else(|| Error::new(ErrorKind::Argument, format_args!("{number} is no {what}")))
}

pub fn type_of(passed: MaybeUninit<Type>) -> Outcome<vplan::Type> {
    Ok(match member(passed, Type::from_repr, "vplan_type")? {
        Type::Bool => vplan::Type::Bool,
        Type::I8 => vplan::Type::I8,
        Type::I16 => vplan::Type::I16,
        Type::I32 => vplan::Type::I32,
        Type::I64 => vplan::Type::I64,
        Type::U8 => vplan::Type::U8,
        Type::U16 => vplan::Type::U16,
        Type::U32 => vplan::Type::U32,
        Type::U64 => vplan::Type::U64,
        Type::F32 => vplan::Type::F32,
        Type::F64 => vplan::Type::F64,
        Type::Pointer => vplan::Type::Pointer,
        Type::F16 => vplan::Type::F16,
        Type::Bf16 => vplan::Type::BF16,
    })
}

pub fn permission_of(passed: MaybeUninit<Permission>) -> Outcome<vplan::Permission> {
    Ok(match member(passed, Permission::from_repr, "vplan_permission")? {
        Permission::Reassociate => vplan::Permission::Reassociate,
        Permission::Contract => vplan::Permission::Contract,
        Permission::IgnoreZeroSign => vplan::Permission::IgnoreZeroSign,
        Permission::Approximate => vplan::Permission::Approximate,
    })
}

pub fn tail_of(passed: MaybeUninit<Tail>) -> Outcome<vplan::Tail> {
    Ok(match member(passed, Tail::from_repr, "vplan_tail")? {
        Tail::Epilogue => vplan::Tail::Epilogue,
        Tail::Mask => vplan::Tail::Mask,
        Tail::Evl => vplan::Tail::Evl,
        Tail::Overlap => vplan::Tail::Overlap,
    })
}
