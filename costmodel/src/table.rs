//! The notation of pipeline tables.
//!
//! ```text
//! [Multiply MultiplyHigh] if S D V512 => 10, P05*2 & LOAD/lane, slots 2;
//! ```
//! A row is one group of the core. It lists families, then any lane sizes and shapes that it is limited to; then
//! comes its latency, the work that it gives to sets of units (one cycle unless `*` says more, and for each lane
//! with `/lane`), and options, which are the methods of [`Group`]. The first row that matches a class prices it.

use crate::{Class, Element, Family, Shape, Units};

/// A set of families.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Families(u128);

impl Families {
    pub const NONE: Self = Self(0);

    pub const fn set(self) -> Self {
        self
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn contains(self, family: Family) -> bool {
        self.0 >> family as u32 & 1 == 1
    }
}

impl Family {
    /// Lets a row name single families and sets of them alike.
    pub(crate) const fn set(self) -> Families {
        Families(1 << self as u32)
    }
}

/// The lane sizes (low four bits) and shapes (the rest) that a row is limited to. Naming none of a kind means all.
pub(crate) mod limit {
    pub const B: u16 = 1;
    pub const H: u16 = 1 << 1;
    pub const S: u16 = 1 << 2;
    pub const D: u16 = 1 << 3;
    pub const SCALAR: u16 = 1 << 4;
    pub const V64: u16 = 1 << 5;
    pub const V128: u16 = 1 << 6;
    pub const V256: u16 = 1 << 7;
    /// 512 bits or more.
    pub const V512: u16 = 1 << 8;
    /// Scalars, and vectors of up to 128 bits.
    pub const NARROW: u16 = SCALAR | V64 | V128;

    pub const SIZES: u16 = B | H | S | D;
    pub const COUNT: usize = 9;
}

/// The positions in [`limit`] of a class's lane size and of its shape.
pub(crate) const fn limits_of(class: Class) -> [usize; 2] {
    let shape = match class.shape {
        Shape::Scalar => 0,
        Shape::Vector(..=64) => 1,
        Shape::Vector(65..=128) => 2,
        Shape::Vector(129..=256) => 3,
        Shape::Vector(_) => 4,
    };
    [class.element as usize, Element::ALL.len() + shape]
}

/// Work for any one of `units`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reservation {
    pub units: Units,
    pub cycles: f32,
    pub per_lane: bool,
}

impl Reservation {
    pub const fn lane(self) -> Self {
        Self { per_lane: true, ..self }
    }
}

/// A row: the classes that a core treats alike.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub families: Families,
    pub limits: u16,
    pub latency: u8,
    pub reservations: &'static [Reservation],
    pub accumulator_latency: Option<u8>,
    pub latency_per_lane: u8,
    pub slots: u8,
    pub slots_per_lane: u8,
}

impl Group {
    pub const fn new(families: Families, mut limits: u16, latency: u8, reservations: &'static [Reservation]) -> Self {
        if limits & limit::SIZES == 0 {
            limits |= limit::SIZES;
        }
        if limits & !limit::SIZES == 0 {
            limits |= !limit::SIZES;
        }
        Self {
            families,
            limits,
            latency,
            reservations,
            accumulator_latency: None,
            latency_per_lane: 0,
            slots: 1,
            slots_per_lane: 0,
        }
    }

    /// The issue slots that it takes, if not one.
    pub const fn slots(self, slots: u8) -> Self {
        Self { slots, ..self }
    }

    /// Further issue slots for each lane.
    pub const fn lane_slots(self, slots_per_lane: u8) -> Self {
        Self { slots_per_lane, ..self }
    }

    /// Further latency for each lane.
    pub const fn lane_latency(self, latency_per_lane: u8) -> Self {
        Self { latency_per_lane, ..self }
    }

    /// The latency from its accumulator, which it reads late.
    pub const fn forwards(self, latency: u8) -> Self {
        Self { accumulator_latency: Some(latency), ..self }
    }
}

/// Names sets of families.
macro_rules! sets {
    ($($(#[$doc:meta])* $name:ident = $($family:ident)+;)*) => {
        $($(#[$doc])* pub(crate) const $name: $crate::table::Families =
            $crate::table::Families::NONE$(.and($family.set()))+;)*
    };
}

/// Declares `UNITS`, the names of a core's units, and a constant for each unit and for each set of them.
macro_rules! units {
    ($($unit:ident $label:literal)+; $($set:ident = $($member:ident)+;)*) => {
        const UNITS: &[&str] = &[$($label),+];
        $crate::table::units!(@number 0; $($unit)+);
        $(const $set: $crate::Units = $crate::Units(0 $(| $member.0)+);)*
    };
    (@number $position:expr; $unit:ident $($rest:ident)*) => {
        const $unit: $crate::Units = $crate::Units(1 << $position);
        $crate::table::units!(@number $position + 1; $($rest)*);
    };
    (@number $position:expr;) => {};
}

/// Builds the rows of a table.
macro_rules! groups {
    ($(
        [$($family:ident)+] $(if $($limit:ident)+)? => $latency:literal,
        $($units:ident $(* $cycles:literal)? $(/ $lane:ident)?)&+ $(, $option:ident $value:literal)*;
    )*) => {
        &[$($crate::table::Group::new(
            $crate::table::Families::NONE$(.and($family.set()))+,
            0 $($(| $crate::table::limit::$limit)+)?,
            $latency,
            const { &[$($crate::table::Reservation { units: $units, cycles: 1.0 $(* $cycles as f32)?, per_lane: false }$(.$lane())?),+] },
        )$(.$option($value))*),*]
    };
}

pub(crate) use {groups, sets, units};
