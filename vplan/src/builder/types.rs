//! The types that a builder's user sees. Unlike the IR's, integers have a sign.

use std::fmt;

use crate::ir::{self, Half, Sign, low_bits};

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
            /// IEEE's 16-bit float. Rust passes its bits as a `u16`.
            F16,
            /// The 16-bit float that is the upper half of an `f32`. Rust passes its bits as a `u16`.
            BF16,
        }

        /// A number or boolean whose type is known only at run time.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Scalar {
            $(#[doc = concat!("Rust's `", stringify!($rust), "`.")] $variant($rust),)*
            /// The bits of a [`Type::F16`].
            F16(u16),
            /// The bits of a [`Type::BF16`].
            BF16(u16),
        }

        impl Scalar {
            /// Its type.
            #[inline]
            pub fn ty(self) -> Type {
                match self { $(Self::$variant(_) => Type::$variant,)* Self::F16(_) => Type::F16, Self::BF16(_) => Type::BF16 }
            }
        }

        /// The bits of `value`, zero above its width.
        #[inline]
        pub fn scalar_bits(value: Scalar) -> u64 {
            match value {
                $(Scalar::$variant(value) => sealed::Bits::to_word(value),)*
                Scalar::F16(bits) | Scalar::BF16(bits) => bits.into(),
            }
        }

        /// The scalar in the low bits of `word`. An address comes out as a `u64`.
        #[inline]
        pub fn scalar_from_bits(ty: Type, word: u64) -> Scalar {
            match ty {
                $(Type::$variant => Scalar::$variant(sealed::Bits::from_word(word)),)*
                Type::Pointer => Scalar::U64(word),
                Type::F16 => Scalar::F16(word as u16),
                Type::BF16 => Scalar::BF16(word as u16),
            }
        }

        impl fmt::Display for Type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str(match self {
                    $(Self::$variant => stringify!($rust),)*
                    Self::Pointer => "pointer",
                    Self::F16 => "f16",
                    Self::BF16 => "bf16",
                })
            }
        }

        impl fmt::Display for Scalar {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                match *self {
                    $(Self::$variant(value) => fmt::Debug::fmt(&value, out),)*
                    Self::F16(bits) => fmt::Debug::fmt(&(Half::F16.value_of(bits) as f32), out),
                    Self::BF16(bits) => fmt::Debug::fmt(&(Half::BF16.value_of(bits) as f32), out),
                }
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
            Self::I16 | Self::U16 | Self::F16 | Self::BF16 => ir::Type::I16,
            Self::I32 | Self::U32 => ir::Type::I32,
            Self::I64 | Self::U64 => ir::Type::I64,
            Self::F32 => ir::Type::F32,
            Self::F64 => ir::Type::F64,
            Self::Pointer => ir::Type::PTR,
        }
    }

    /// The format of a 16-bit float, whose bits the IR holds as an integer.
    pub(super) fn half(self) -> Option<Half> {
        match self {
            Self::F16 => Some(Half::F16),
            Self::BF16 => Some(Half::BF16),
            _ => None,
        }
    }

    /// The bits of the float of this type that is nearest to `value`, and its own value.
    fn nearest(self, value: f64) -> (u64, f64) {
        match self.half() {
            Some(format) => (format.bits_of(value).into(), format.value_of(format.bits_of(value))),
            None => {
                let bits = ir::eval::float_bits(value, self.ir().element);
                (bits, ir::eval::float_value(bits, self.ir().element))
            }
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
        !matches!(self, Self::Bool | Self::Pointer) && !self.is_float()
    }

    /// Whether it is a float of any width.
    pub fn is_float(self) -> bool {
        self.ir().is_float() || self.half().is_some()
    }
}

impl Scalar {
    /// The bits that this literal has as a `ty`. An integer must fit exactly; a float is rounded to another float.
    pub(super) fn literal_bits(self, ty: Type) -> Option<u64> {
        let float = |value: f64| {
            let (bits, rounded) = ty.is_float().then(|| ty.nearest(value))?;
            (rounded.is_finite() == value.is_finite()).then_some(bits)
        };
        match self {
            _ if self.ty() == ty => Some(scalar_bits(self)),
            Self::Bool(_) => None,
            Self::F16(bits) => float(Half::F16.value_of(bits)),
            Self::BF16(bits) => float(Half::BF16.value_of(bits)),
            Self::F32(value) => float(value.into()),
            Self::F64(value) => float(value),
            _ => {
                let number = self.ty().sign().read(scalar_bits(self), self.ty().bits());
                if ty.is_float() {
                    let (bits, rounded) = ty.nearest(number as f64);
                    return (rounded as i128 == number).then_some(bits);
                }
                let range = ty.sign().least(ty.bits())..=ty.sign().greatest(ty.bits());
                (ty.is_integer() && range.contains(&number)).then(|| number as u64 & low_bits(ty.bits()))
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

/// A parameter of a function that was built elsewhere.
pub fn parameter(name: &str, ty: Type, kind: ParameterKind) -> Parameter {
    Parameter::new(name, ty, kind)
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
