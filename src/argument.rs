//! What goes into a call, and what comes out.

use vplan_core::builder::{scalar_bits, scalar_from_bits};

use self::sealed::Private;
use crate::{Primitive, Scalar, Type};

/// One argument of a call: a number, a `bool`, a [`Scalar`], a raw pointer, or a reference to a slice, array or `Vec`
/// of numbers or booleans.
#[derive(Debug)]
pub struct Argument<'a> {
    pub(crate) ty: Type,
    pub(crate) passed: Passed<'a>,
}

#[derive(Debug)]
pub(crate) enum Passed<'a> {
    Word(u64),
    Shared { bytes: &'a [u8], length: usize },
    Exclusive { bytes: &'a mut [u8], length: usize },
}

/// All arguments of a call: a tuple of up to 16 things that convert to [`Argument`], or a `Vec<Argument>` where their
/// number is known only at run time.
pub trait Arguments<'a>: sealed::Arguments<'a> {}

/// A number or a `bool`, which a slice can hold.
pub trait Element: Primitive + sealed::Plain {}

/// What a call can return: `()`, a number, a `bool`, or a tuple of up to 16 of the last two. An `Option<Scalar>` takes
/// any one result or none, and a `Vec<Scalar>` whatever the function has. An address is returned as a `u64`.
pub trait Returned: sealed::Returned {}

pub(crate) mod sealed {
    use super::{Argument, Type};

    /// Only this crate can make one, and so call the methods that take it.
    pub struct Private;

    pub trait Arguments<'a> {
        /// Calls `work` with the arguments, and with room for two words for each and two more.
        fn with<T>(self, work: impl FnOnce(&mut [Argument<'a>], &mut [u64]) -> T, _: Private) -> T;
    }

    pub trait Plain: Sized {
        fn bytes(slice: &[Self], _: Private) -> &[u8];
        fn bytes_mut(slice: &mut [Self], _: Private) -> &mut [u8];
    }

    pub trait Returned: Sized {
        /// Whether a function with these results can be called for one.
        fn fits(types: &[Type], _: Private) -> bool;
        fn from_words(types: &[Type], words: &[u64], _: Private) -> Self;
    }
}

impl From<Scalar> for Argument<'_> {
    #[inline]
    fn from(value: Scalar) -> Self {
        Self { ty: value.ty(), passed: Passed::Word(scalar_bits(value)) }
    }
}

impl From<usize> for Argument<'_> {
    #[inline]
    fn from(value: usize) -> Self {
        Scalar::from(value).into()
    }
}

impl<T> From<*const T> for Argument<'_> {
    #[inline]
    fn from(pointer: *const T) -> Self {
        Self { ty: Type::Pointer, passed: Passed::Word(pointer.expose_provenance() as u64) }
    }
}

impl<T> From<*mut T> for Argument<'_> {
    #[inline]
    fn from(pointer: *mut T) -> Self {
        pointer.cast_const().into()
    }
}

impl<'a, T: Element> From<&'a [T]> for Argument<'a> {
    #[inline]
    fn from(slice: &'a [T]) -> Self {
        Self { ty: T::TYPE, passed: Passed::Shared { length: slice.len(), bytes: T::bytes(slice, Private) } }
    }
}

impl<'a, T: Element> From<&'a mut [T]> for Argument<'a> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        Self { ty: T::TYPE, passed: Passed::Exclusive { length: slice.len(), bytes: T::bytes_mut(slice, Private) } }
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Argument<'a> {
    #[inline]
    fn from(array: &'a [T; N]) -> Self {
        array.as_slice().into()
    }
}

impl<'a, T: Element, const N: usize> From<&'a mut [T; N]> for Argument<'a> {
    #[inline]
    fn from(array: &'a mut [T; N]) -> Self {
        array.as_mut_slice().into()
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Argument<'a> {
    #[inline]
    fn from(vector: &'a Vec<T>) -> Self {
        vector.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a mut Vec<T>> for Argument<'a> {
    #[inline]
    fn from(vector: &'a mut Vec<T>) -> Self {
        vector.as_mut_slice().into()
    }
}

/// The Rust number that holds the bits of a `ty`.
#[inline]
pub(crate) fn in_rust(ty: Type) -> Type {
    match ty {
        Type::Pointer => Type::U64,
        Type::F16 | Type::BF16 => Type::U16,
        _ => ty,
    }
}

macro_rules! scalars {
    ($($variant:ident $rust:ty),*) => {$(
        impl From<$rust> for Argument<'_> {
            #[inline]
            fn from(value: $rust) -> Self {
                Scalar::$variant(value).into()
            }
        }

        impl Returned for $rust {}

        impl sealed::Returned for $rust {
            #[inline]
            fn fits(types: &[Type], _: Private) -> bool {
                matches!(types, &[ty] if in_rust(ty) == Type::$variant)
            }

            #[inline]
            fn from_words(_: &[Type], words: &[u64], _: Private) -> Self {
                let Scalar::$variant(value) = scalar_from_bits(Type::$variant, words[0]) else { unreachable!("it has that type") };
                value
            }
        }
    )*};
}

macro_rules! numbers {
    ($($variant:ident $rust:ty),*) => {$(
        scalars!($variant $rust);
        impl Element for $rust {}

        impl sealed::Plain for $rust {
            #[inline]
            fn bytes(slice: &[Self], _: Private) -> &[u8] {
                bytemuck::cast_slice(slice)
            }

            #[inline]
            fn bytes_mut(slice: &mut [Self], _: Private) -> &mut [u8] {
                bytemuck::cast_slice_mut(slice)
            }
        }
    )*};
}

scalars!(Bool bool);
impl Element for bool {}

impl sealed::Plain for bool {
    #[inline]
    fn bytes(slice: &[Self], _: Private) -> &[u8] {
        bytemuck::cast_slice(slice)
    }

    #[expect(unsafe_code, reason = "not every byte is a bool")]
    #[inline]
    fn bytes_mut(slice: &mut [Self], _: Private) -> &mut [u8] {
        // SAFETY: a function stores only 0 or 1 to a slice of booleans, and one with raw pointers is not given any.
        unsafe { std::slice::from_raw_parts_mut(slice.as_mut_ptr().cast(), slice.len()) }
    }
}

numbers!(I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F32 f32, F64 f64);

impl Returned for () {}

impl sealed::Returned for () {
    #[inline]
    fn fits(types: &[Type], _: Private) -> bool {
        types.is_empty()
    }

    #[inline]
    fn from_words(_: &[Type], _: &[u64], _: Private) -> Self {}
}

impl Returned for Option<Scalar> {}

impl sealed::Returned for Option<Scalar> {
    fn fits(types: &[Type], _: Private) -> bool {
        types.len() <= 1
    }

    fn from_words(types: &[Type], words: &[u64], _: Private) -> Self {
        types.first().map(|&ty| scalar_from_bits(ty, words[0]))
    }
}

impl Returned for Vec<Scalar> {}

impl sealed::Returned for Vec<Scalar> {
    fn fits(_: &[Type], _: Private) -> bool {
        true
    }

    fn from_words(types: &[Type], words: &[u64], _: Private) -> Self {
        types.iter().zip(words).map(|(&ty, &word)| scalar_from_bits(ty, word)).collect()
    }
}

impl<'a> Arguments<'a> for Vec<Argument<'a>> {}

impl<'a> sealed::Arguments<'a> for Vec<Argument<'a>> {
    fn with<T>(mut self, work: impl FnOnce(&mut [Argument<'a>], &mut [u64]) -> T, _: Private) -> T {
        let mut words = smallvec::SmallVec::<[u64; 32]>::from_elem(0, 2 * self.len() + 2);
        work(&mut self, &mut words)
    }
}

macro_rules! tuples {
    ($(($($member:ident $place:tt)*))*) => {$(
        impl<'a, $($member: Into<Argument<'a>>),*> Arguments<'a> for ($($member,)*) {}

        impl<'a, $($member: Into<Argument<'a>>),*> sealed::Arguments<'a> for ($($member,)*) {
            #[inline(always)]
            fn with<T>(self, work: impl FnOnce(&mut [Argument<'a>], &mut [u64]) -> T, _: Private) -> T {
                work(&mut [$(self.$place.into()),*], &mut [0; 2 * [$($place),*].len() + 2])
            }
        }

        impl<$($member: Element + Returned),*> Returned for ($($member,)*) {}

        impl<$($member: Element + Returned),*> sealed::Returned for ($($member,)*) {
            #[inline]
            fn fits(types: &[Type], _: Private) -> bool {
                types.len() == [$($place),*].len() $(&& $member::fits(&types[$place..=$place], Private))*
            }

            #[inline]
            fn from_words(types: &[Type], words: &[u64], _: Private) -> Self {
                ($($member::from_words(types, &words[$place..], Private),)*)
            }
        }
    )*};
}

impl Arguments<'_> for () {}

impl<'a> sealed::Arguments<'a> for () {
    fn with<T>(self, work: impl FnOnce(&mut [Argument<'a>], &mut [u64]) -> T, _: Private) -> T {
        work(&mut [], &mut [0; 2])
    }
}

tuples! {
    (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15)
}
