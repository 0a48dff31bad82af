//! What an operation carries besides its operands: flags, effects, and what it accesses or calls.

use super::{Object, Sign, Type};

bitflags::bitflags! {
    /// Promises and permissions on an operation. A broken promise gives poison.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// Promise: no signed wrap.
        const NO_SIGNED_WRAP = 1;
        /// Promise: no unsigned wrap.
        const NO_UNSIGNED_WRAP = 1 << 1;
        /// Promise: a division or right shift leaves no remainder.
        const EXACT = 1 << 2;
        /// Promise: the operands of an `or` share no bit.
        const DISJOINT = 1 << 3;
        /// Promise: the operand of an unsigned conversion is not negative.
        const NON_NEGATIVE = 1 << 4;
        /// Promise: a pointer stays within its object, so it does not wrap.
        const IN_BOUNDS = 1 << 5;
        /// Promise: no operand or result is a NaN.
        const NO_NANS = 1 << 6;
        /// Promise: no operand or result is infinite.
        const NO_INFINITIES = 1 << 7;
        /// Permission to ignore the sign of zero.
        const NO_SIGNED_ZEROS = 1 << 8;
        /// Permission to reorder.
        const REASSOCIATE = 1 << 9;
        /// Permission to fuse a multiply and an add.
        const CONTRACT = 1 << 10;
        /// Permission to approximate.
        const APPROXIMATE = 1 << 11;
        /// Permission to take subnormals as zero.
        const FLUSH = 1 << 12;
        /// Known of an access in a plan: no other store of the loop reaches its bytes.
        const APART = 1 << 13;
        /// Expected of a load in a plan: its step, which only run time knows, is one element, none or minus one.
        const SHORT_STEP = 1 << 14;
        /// Demanded of an access in a plan: it may collide with others so marked, and they run a lane at a time.
        const IN_TURN = 1 << 15;
    }
}

impl Flags {
    /// The flags that never give poison.
    pub const PERMISSIONS: Self = Self::NO_SIGNED_ZEROS
        .union(Self::REASSOCIATE)
        .union(Self::CONTRACT)
        .union(Self::APPROXIMATE)
        .union(Self::FLUSH);

    /// The promise not to wrap when read with `sign`.
    pub fn no_wrap(sign: Sign) -> Self {
        sign.pick(Self::NO_SIGNED_WRAP, Self::NO_UNSIGNED_WRAP)
    }
}

bitflags::bitflags! {
    /// What an operation may do besides yielding a value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u8 {
        /// Reads memory.
        const READS = 1;
        /// Writes memory.
        const WRITES = 1 << 1;
        /// Is undefined for some operands, so it runs only where the source runs it.
        const TRAPS = 1 << 2;
        /// Is seen from outside, or may not return: every run counts, in order.
        const OBSERVABLE = 1 << 3;
        /// Gives a different value each time it appears.
        const UNIQUE = 1 << 4;
    }
}

impl Effects {
    /// Whether the operation stays even if nothing uses its value.
    pub fn must_run(self) -> bool {
        self.intersects(Self::WRITES | Self::OBSERVABLE)
    }

    /// Whether equal operands always give an equal value, with nothing else done.
    pub fn is_repeatable(self) -> bool {
        Self::TRAPS.contains(self)
    }
}

/// What is known of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of this many bytes.
    pub align: u16,
    /// Its alias class; see [`Function::unordered_classes`](super::Function::unordered_classes). Zero is none.
    pub class: u16,
    /// Whether it is special.
    pub kind: AccessKind,
    /// A load whose address is readable in every iteration, also in one that does not get to it.
    pub never_faults: bool,
}

impl Access {
    /// An ordinary access with no alias class.
    pub const fn aligned(align: u16) -> Self {
        Self { align, class: 0, kind: AccessKind::Plain, never_faults: false }
    }
}

/// How an access may be treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    /// It stays within one object.
    Plain,
    /// It happens exactly as written.
    Volatile,
    /// A load that may run past its object, but not past a page that its first lane touches. Such lanes are poison.
    PastExit,
    /// A plain access that one instruction parts into this many interleaved members. Only legalization makes these.
    Members(u8),
}

/// A function that code calls.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    /// Its symbol.
    pub name: String,
    /// Where it is in this process, for a host function.
    pub address: Option<usize>,
    /// What it does.
    pub effects: Effects,
    /// How each argument narrower than a register is extended, where the convention says.
    pub extensions: Vec<Option<Sign>>,
    /// The types of its results.
    pub results: Vec<Type>,
    /// The front end's own number for it, by which that front end writes the call again.
    pub handle: u32,
}

/// A global variable or function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// Which object it is.
    pub object: Object,
    /// The bytes known to be readable at it.
    pub size: u64,
    /// Its bytes, if it is a constant that the module defines.
    pub contents: Option<Vec<u8>>,
}
