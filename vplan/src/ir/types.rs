//! Types of values.

use std::fmt;
use std::hash::{Hash, Hasher};

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// No value.
    Void,
    /// An integer of 1 to 64 bits. `Int(1)` is the boolean.
    Int(u8),
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
    /// An address, as wide as its function says.
    Ptr,
    /// A boolean that keeps the width of the lanes it governs. Legalization makes these from `Int(1)` vectors.
    Mask(u8),
    /// The several results of a call, which only [`Op::Field`](super::Op::Field) reads.
    Tuple,
}

impl Scalar {
    /// The width in bits; a boolean has one.
    pub const fn bits(self, pointer_bits: u8) -> u32 {
        match self {
            Self::Void | Self::Tuple => 0,
            Self::Int(bits) => bits as u32,
            Self::F32 => 32,
            Self::F64 => 64,
            Self::Ptr => pointer_bits as u32,
            Self::Mask(_) => 1,
        }
    }

    /// The bytes that a load or store of this type touches.
    pub const fn bytes(self, pointer_bits: u8) -> u32 {
        self.bits(pointer_bits).div_ceil(8)
    }
}

/// A number of lanes: `min`, times the target's vscale if `scalable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lanes {
    /// The count at vscale 1.
    pub min: u16,
    /// Whether the count is a multiple of vscale.
    pub scalable: bool,
}

impl Lanes {
    /// A scalar. There are no fixed vectors of one lane.
    pub const ONE: Self = Self::fixed(1);

    /// Exactly `count` lanes.
    pub const fn fixed(count: u32) -> Self {
        Self { min: count as u16, scalable: false }
    }

    /// `vscale x min` lanes.
    pub const fn scalable(min: u32) -> Self {
        Self { min: min as u16, scalable: true }
    }

    /// The count at `vscale`.
    pub const fn count(self, vscale: u32) -> u32 {
        if self.scalable { self.min as u32 * vscale } else { self.min as u32 }
    }

    /// `factor` times as many lanes.
    pub const fn times(self, factor: u32) -> Self {
        Self { min: self.min * factor as u16, ..self }
    }

    /// One `factor`th of the lanes.
    pub const fn over(self, factor: u32) -> Self {
        Self { min: self.min / factor as u16, ..self }
    }
}

/// A scalar or a vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Type {
    /// The type of each lane.
    pub element: Scalar,
    /// How many there are.
    pub lanes: Lanes,
}

/// As one word, since every operation that is added to a graph is looked up by its type.
impl Hash for Type {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.bits() << 16 | u32::from(self.lanes.min));
    }
}

impl Type {
    /// No value.
    pub const VOID: Self = Self::scalar(Scalar::Void);
    /// The scalar boolean.
    pub const BOOL: Self = Self::int(1);
    /// An 8-bit integer.
    pub const I8: Self = Self::int(8);
    /// A 16-bit integer.
    pub const I16: Self = Self::int(16);
    /// A 32-bit integer.
    pub const I32: Self = Self::int(32);
    /// A 64-bit integer.
    pub const I64: Self = Self::int(64);
    /// A single-precision float.
    pub const F32: Self = Self::scalar(Scalar::F32);
    /// A double-precision float.
    pub const F64: Self = Self::scalar(Scalar::F64);
    /// An address.
    pub const PTR: Self = Self::scalar(Scalar::Ptr);
    /// The results of a call that has several.
    pub const TUPLE: Self = Self::scalar(Scalar::Tuple);

    /// One lane of `element`.
    pub const fn scalar(element: Scalar) -> Self {
        Self { element, lanes: Lanes::ONE }
    }

    /// A scalar integer.
    pub const fn int(bits: u32) -> Self {
        Self::scalar(Scalar::Int(bits as u8))
    }

    /// The same element in `lanes` lanes.
    pub const fn with_lanes(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    /// The same lanes holding `element`.
    pub const fn with_element(self, element: Scalar) -> Self {
        Self { element, ..self }
    }

    /// The same lanes holding integers of `bits`.
    pub const fn with_bits(self, bits: u32) -> Self {
        self.with_element(Scalar::Int(bits as u8))
    }

    /// The type of one lane, as a scalar; a mask's is the boolean.
    pub const fn lane(self) -> Self {
        if self.is_boolean() { Self::BOOL } else { Self::scalar(self.element) }
    }

    /// The width of a lane. A pointer counts as 64 bits; use [`Scalar::bits`] where its true width matters.
    pub const fn bits(self) -> u32 {
        self.element.bits(64)
    }

    /// Whether this has more than one lane, or a scalable number.
    pub const fn is_vector(self) -> bool {
        self.lanes.scalable || self.lanes.min > 1
    }

    /// Whether the lanes are integers, `Int(1)` included.
    pub const fn is_int(self) -> bool {
        matches!(self.element, Scalar::Int(_))
    }

    /// Whether the lanes are floats.
    pub const fn is_float(self) -> bool {
        matches!(self.element, Scalar::F32 | Scalar::F64)
    }

    /// Whether this is a vector of booleans, in either representation.
    pub fn is_mask(self) -> bool {
        self.is_vector() && self.is_boolean()
    }

    /// Whether a vector of these lanes lies in memory as an array of them does.
    pub const fn fills_lanes(self) -> bool {
        self.bits() >= 8 && self.bits().is_power_of_two()
    }

    /// Whether the lanes are addresses.
    pub const fn is_pointer(self) -> bool {
        matches!(self.element, Scalar::Ptr)
    }

    /// Whether the lanes are `Int(1)` or masks.
    pub const fn is_boolean(self) -> bool {
        matches!(self.element, Scalar::Int(1) | Scalar::Mask(_))
    }
}

/// How the bits of an integer are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sign {
    /// As two's complement.
    Signed,
    /// As a magnitude.
    Unsigned,
}

impl Sign {
    /// `signed` or `unsigned`, whichever this is.
    pub fn pick<T>(self, signed: T, unsigned: T) -> T {
        if self == Self::Signed { signed } else { unsigned }
    }

    /// The number that `value`, of width `bits`, stands for.
    pub fn read(self, value: u64, bits: u32) -> i128 {
        self.pick(sign_extend(value, bits).into(), (value & low_bits(bits)).into())
    }

    /// The least number of width `bits`.
    pub fn least(self, bits: u32) -> i128 {
        self.pick(-1 << (bits - 1), 0)
    }

    /// The greatest number of width `bits`.
    pub fn greatest(self, bits: u32) -> i128 {
        i128::MAX >> 127u32.saturating_sub(self.pick(bits - 1, bits))
    }
}

/// A word whose low `count` bits are set.
pub const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The low `bits` of `value` as a signed number.
pub const fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Int(bits) => write!(out, "i{bits}"),
            Self::F32 => out.write_str("f32"),
            Self::F64 => out.write_str("f64"),
            Self::Ptr => out.write_str("ptr"),
            Self::Mask(bits) => write!(out, "mask{bits}"),
            Self::Tuple => out.write_str("tuple"),
        }
    }
}

impl fmt::Display for Lanes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", if self.scalable { "vscale x " } else { "" }, self.min)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.is_vector() { write!(out, "<{} x {}>", self.lanes, self.element) } else { self.element.fmt(out) }
    }
}
