//! What the result of an analysis rests on.

use crate::ir::Sign;

/// What must be true of a value for a result to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// The boolean holds.
    Guard(Guard),
    /// The loop has run fewer iterations in all.
    Iterations,
    /// It has run fewer since the round began.
    Round,
    /// The boolean holds in this round.
    Piece,
    /// The affine form of the integer, worked out without wrapping, stays within its type when read with this sign.
    NoWrap(Sign),
}

/// What a test in front of fast code makes sure of. Where it fails, the scalar code runs as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Guard {
    /// No check in the nest fails, such as that of an index against a length.
    InBounds,
    /// The numbers that addresses are made of are too small for their products to wrap.
    Small,
    /// An index stays within its row, so that different rows are different memory.
    WithinRow,
    /// Two streams are far enough apart.
    Distance,
    /// Two ranges of memory are disjoint.
    NoOverlap,
    /// A load stays in memory that is known to be readable.
    Readable,
    /// A step that is known only at run time is one.
    UnitStride,
    /// A counter does not step over its bound.
    ExactTripCount,
    /// A narrow or unsigned index does not wrap.
    NoWrap,
    /// An exit that tests only invariants is not taken.
    NoExitAtOnce,
    /// An inner loop is not skipped.
    InnerLoopRuns,
    /// An index is not held at its bound.
    NoClamp,
    /// An array that is read under a condition is not at a null pointer.
    NotNull,
    /// A mask on an index is a run of low bits.
    LowBitMask,
    /// An index wraps seldom enough for vectors to pay.
    LongPeriod,
    /// A ring counter has a size that it can reach.
    RingSize,
    /// A ring counter starts below its size.
    WithinRing,
    /// A capped sum starts below its cap.
    WithinCap,
    /// A search for an extreme starts from a number.
    StartsAsNumber,
    /// The first bit of a bitmap is the first of a byte.
    BitmapAtByte,
}

impl Guard {
    /// Its name in dumps and remarks.
    pub fn name(self) -> &'static str {
        match self {
            Self::InBounds => "in bounds",
            Self::Small => "small sizes",
            Self::WithinRow => "within a row",
            Self::Distance => "distance",
            Self::NoOverlap => "no overlap",
            Self::Readable => "readable",
            Self::UnitStride => "unit stride",
            Self::ExactTripCount => "exact trip count",
            Self::NoWrap => "no wrap",
            Self::NoExitAtOnce => "no exit at once",
            Self::InnerLoopRuns => "inner loop runs",
            Self::NoClamp => "no clamp",
            Self::NotNull => "not null",
            Self::LowBitMask => "low-bit mask",
            Self::LongPeriod => "long period",
            Self::RingSize => "ring size",
            Self::WithinRing => "starts within its ring",
            Self::WithinCap => "starts within its cap",
            Self::StartsAsNumber => "start is no NaN",
            Self::BitmapAtByte => "bitmap starts at a byte",
        }
    }
}
