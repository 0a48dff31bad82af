//! The shuffles that an immediate controls. Each is defined once, by where a lane comes from; the same definition
//! guards its form and tells the shuffle planner whether it fits.

use vplan_core::ir::{Op, Type};

use crate::Site;

/// A family of shuffles of `(x, y)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    /// `vpblendd`, `vpblendw`.
    Blend,
    /// `vpshufd`.
    InBlock,
    /// `vpshuflw`.
    LowWords,
    /// `vpshufhw`.
    HighWords,
    /// `vpunpckl`.
    ZipLow,
    /// `vpunpckh`.
    ZipHigh,
    /// `vshufps`.
    Pairs,
    /// `vpalignr`, and the shifts by bytes where one side is zero.
    Align,
    /// `vpermq`.
    Quads,
    /// `vperm2i128`.
    Halves,
    /// `vshufi64x2`.
    Blocks,
    /// `valignd`.
    AlignAcross,
}

impl Pattern {
    /// Each pattern with the lane width that its form has, or 0 for any; the cheapest first.
    pub const ALL: [(Self, u32); 13] = [
        (Self::Blend, 32),
        (Self::Blend, 16),
        (Self::InBlock, 32),
        (Self::ZipLow, 0),
        (Self::ZipHigh, 0),
        (Self::LowWords, 16),
        (Self::HighWords, 16),
        (Self::Pairs, 32),
        (Self::Align, 8),
        (Self::Quads, 64),
        (Self::Halves, 64),
        (Self::Blocks, 64),
        (Self::AlignAcross, 32),
    ];

    /// Whether it reads `x` alone.
    pub fn is_unary(self) -> bool {
        matches!(self, Self::InBlock | Self::LowWords | Self::HighWords | Self::Quads)
    }

    /// The lane of `x` followed by `y` that goes to `lane` of a `ty`.
    pub fn source(self, control: u16, lane: u16, ty: Type) -> u16 {
        let (count, block) = (ty.lanes.min, (128 / ty.bits()) as u16);
        let (within, start) = (lane % block, lane - lane % block);
        let field = |place: u16, bits: u16| control >> (place * bits) & ((1 << bits) - 1);
        match self {
            Self::Blend => lane + count * field(lane % 8, 1),
            Self::InBlock => start + field(within, 2),
            Self::LowWords if within < 4 => start + field(within, 2),
            Self::HighWords if within >= 4 => start + 4 + field(within - 4, 2),
            Self::LowWords | Self::HighWords => lane,
            Self::ZipLow => start + within / 2 + within % 2 * count,
            Self::ZipHigh => start + (block + within) / 2 + within % 2 * count,
            Self::Pairs => start + field(within, 2) + within / 2 * count,
            Self::Align => start + (within + control) % block + (within + control) / block * count,
            Self::Quads => lane - lane % 4 + field(lane % 4, 2),
            Self::Halves => field(lane / 2, 4) % 4 * 2 + within,
            Self::Blocks => field(lane / 2, count / 4) * 2 + within + lane / (count / 2) * count,
            Self::AlignAcross => lane + control,
        }
    }

    /// The bits of the control that `lane` needs in order to come from `from`, if it can at all.
    pub fn demand(self, lane: u16, from: u16, ty: Type) -> u16 {
        let (count, block) = (ty.lanes.min, (128 / ty.bits()) as u16);
        match self {
            Self::Blend => (from / count) << (lane % 8),
            Self::LowWords if lane % block >= 4 => 0,
            Self::HighWords if lane % block < 4 => 0,
            Self::InBlock | Self::LowWords | Self::HighWords | Self::Pairs | Self::Quads => {
                (from % 4) << (lane % 4 * 2)
            }
            Self::ZipLow | Self::ZipHigh => 0,
            Self::Align => from.wrapping_sub(lane) % block,
            Self::Halves => (from / 2) << (lane / 2 % 2 * 4),
            Self::Blocks => (from % count / 2) << (lane / 2 * (count / 4)),
            Self::AlignAcross => from.wrapping_sub(lane) % count,
        }
    }

    /// The immediate with which this pattern is the site's shuffle.
    pub fn control(self, site: &Site) -> Option<i64> {
        let (Op::Shuffle(indices), ty) = (&site.instruction.op, site.instruction.ty) else { return None };
        if ty != site.source() || ty.bits() * u32::from(ty.lanes.min) < 128 {
            return None;
        }
        let lanes = || (0..).zip(indices.iter().copied());
        let control = lanes().fold(0, |control, (lane, from)| control | self.demand(lane, from, ty));
        lanes().all(|(lane, from)| self.source(control, lane, ty) == from).then_some(control.into())
    }
}
