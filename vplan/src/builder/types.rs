//! The types that a builder's user sees. Unlike the IR's, integers have a sign.

use std::fmt;

use crate::ir::{self, Sign, low_bits};

/// A Rust type that has a [`Type`]: `bool`, the integers of up to 64 bits, the floats and raw pointers.
pub trait Primitive: sealed::Bits {
    /// Its type in a built function.
    const TYPE: Type;
}

pub(super) mod sealed {
    /// The conversion to and from a word, which is zero above the type's width.
    pub trait Bits: Copy + 'static {
        fn to_word(self) -> u64;
        fn from_word(word: u64) -> Self;
    }
}

macro_rules! scalar_types {
    ($($variant:ident $rust:ident $to_word:expr, $from_word:expr;)*) => {
        /// The type of a scalar.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Type {
            $(#[doc = concat!("Rust's `", stringify!($rust), "`.")] $variant,)*
            /// An address.
            Pointer,
        }

        /// A number or boolean whose type is known only at run time.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Scalar {
            $(#[doc = concat!("Rust's `", stringify!($rust), "`.")] $variant($rust),)*
        }

        impl Scalar {
            /// Its type.
            #[inline]
            pub fn ty(self) -> Type {
                match self { $(Self::$variant(_) => Type::$variant,)* }
            }
        }

        /// The bits of `value`, zero above its width.
        #[inline]
        pub fn scalar_bits(value: Scalar) -> u64 {
            match value { $(Scalar::$variant(value) => sealed::Bits::to_word(value),)* }
        }

        /// The scalar in the low bits of `word`. An address comes out as a `u64`.
        #[inline]
        pub fn scalar_from_bits(ty: Type, word: u64) -> Scalar {
            match ty {
                $(Type::$variant => Scalar::$variant(sealed::Bits::from_word(word)),)*
                Type::Pointer => Scalar::U64(word),
            }
        }

        impl fmt::Display for Type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str(match self { $(Self::$variant => stringify!($rust),)* Self::Pointer => "pointer" })
            }
        }

        impl fmt::Display for Scalar {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                match self { $(Self::$variant(value) => fmt::Debug::fmt(value, out),)* }
            }
        }

        $(
            impl From<$rust> for Scalar {
                #[inline]
                fn from(value: $rust) -> Self {
                    Self::$variant(value)
                }
            }

            impl Primitive for $rust {
                const TYPE: Type = Type::$variant;
            }

            impl sealed::Bits for $rust {
                #[inline]
                fn to_word(self) -> u64 {
                    $to_word(self).into()
                }

                #[inline]
                fn from_word(word: u64) -> Self {
                    $from_word(word)
                }
            }
        )*
    };
}

scalar_types! {
    Bool bool u8::from, |word| word & 1 == 1;
    I8 i8 i8::cast_unsigned, |word| word as i8;
    I16 i16 i16::cast_unsigned, |word| word as i16;
    I32 i32 i32::cast_unsigned, |word| word as i32;
    I64 i64 i64::cast_unsigned, u64::cast_signed;
    U8 u8 u64::from, |word| word as u8;
    U16 u16 u64::from, |word| word as u16;
    U32 u32 u64::from, |word| word as u32;
    U64 u64 u64::from, u64::from;
    F32 f32 f32::to_bits, |word| f32::from_bits(word as u32);
    F64 f64 f64::to_bits, f64::from_bits;
}

/// A length or an index is a `u64` on every host.
impl From<usize> for Scalar {
    #[inline]
    fn from(value: usize) -> Self {
        Self::U64(value as u64)
    }
}

macro_rules! pointer_types {
    ($($pointer:ty: $from_address:path;)*) => {$(
        impl<T: 'static> Primitive for $pointer {
            const TYPE: Type = Type::Pointer;
        }

        impl<T: 'static> sealed::Bits for $pointer {
            #[inline]
            fn to_word(self) -> u64 {
                self.expose_provenance() as u64
            }

            #[inline]
            fn from_word(word: u64) -> Self {
                $from_address(word as usize)
            }
        }
    )*};
}

pointer_types! {
    *const T: std::ptr::with_exposed_provenance;
    *mut T: std::ptr::with_exposed_provenance_mut;
}

impl Type {
    pub(super) fn of(ty: ir::Type, extension: Option<Sign>) -> Option<Self> {
        use Type::*;
        let integers = extension.unwrap_or(Sign::Signed).pick([I8, I16, I32, I64], [U8, U16, U32, U64]);
        integers.into_iter().chain([Bool, F32, F64, Pointer]).find(|candidate| candidate.ir() == ty)
    }

    pub(super) fn ir(self) -> ir::Type {
        match self {
            Self::Bool => ir::Type::BOOL,
            Self::I8 | Self::U8 => ir::Type::I8,
            Self::I16 | Self::U16 => ir::Type::I16,
            Self::I32 | Self::U32 => ir::Type::I32,
            Self::I64 | Self::U64 => ir::Type::I64,
            Self::F32 => ir::Type::F32,
            Self::F64 => ir::Type::F64,
            Self::Pointer => ir::Type::PTR,
        }
    }

    /// How its bits are extended and ordered, floats aside.
    pub(super) fn sign(self) -> Sign {
        if matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64) { Sign::Signed } else { Sign::Unsigned }
    }

    /// How the C calling convention extends it, if it is narrower than an `int`.
    pub(super) fn extension(self) -> Option<Sign> {
        (self.bits() < 32).then(|| self.sign())
    }

    pub(super) fn bits(self) -> u32 {
        self.ir().bits()
    }

    pub(super) fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether it is an integer of either sign.
    pub fn is_integer(self) -> bool {
        self != Self::Bool && self.ir().is_int()
    }

    /// Whether it is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        self.ir().is_float()
    }
}

impl Scalar {
    /// The bits that this literal has as a `ty`. An integer must fit exactly; a float is rounded to another float.
    pub(super) fn literal_bits(self, ty: Type) -> Option<u64> {
        let float = |value| ty.is_float().then(|| ir::eval::float_bits(value, ty.ir().element));
        match self {
            _ if self.ty() == ty => Some(scalar_bits(self)),
            Self::Bool(_) => None,
            Self::F32(value) => float(value.into()),
            Self::F64(value) => float(value).filter(|_| (value as f32).is_finite() == value.is_finite()),
            _ => {
                let number = self.ty().sign().read(scalar_bits(self), self.ty().bits());
                let fits = match ty {
                    Type::F32 => number as f32 as i128 == number,
                    Type::F64 => number as f64 as i128 == number,
                    _ => {
                        ty.is_integer()
                            && (ty.sign().least(ty.bits())..=ty.sign().greatest(ty.bits())).contains(&number)
                    }
                };
                fits.then(|| float(number as f64).unwrap_or(number as u64 & low_bits(ty.bits())))
            }
        }
    }
}

/// One parameter of a built function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    name: String,
    ty: Type,
    kind: ParameterKind,
}

/// How a [`Parameter`] is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParameterKind {
    /// By value.
    Scalar,
    /// As `&[T]`.
    Slice,
    /// As `&mut [T]`.
    SliceMut,
}

impl Parameter {
    pub(super) fn new(name: &str, ty: Type, kind: ParameterKind) -> Self {
        Self { name: name.to_owned(), ty, kind }
    }

    /// The name that it was declared with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its type, or that of its elements.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// How it is passed.
    #[inline]
    pub fn kind(&self) -> ParameterKind {
        self.kind
    }
}
