//! The rearrangements that one Neon instruction does without a table.

use vplan_core::ir::Op;
use vplan_costmodel::Family as F;

use super::Arm;
use super::neon::Neon;
use crate::Site;
use crate::aarch64::Format;
use crate::legalize::{Pick, Picks};
use crate::risc::table::{on_numbers, total_bits};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Zip(u16),
    Unzip(u16),
    Transpose(u16),
    /// Consecutive lanes from this one on.
    Extract(u16),
    Duplicate(u16),
    /// Each run of this many lanes back to front.
    Reverse(u16),
}

impl Pattern {
    /// Where `lane` of `count` comes from, among the lanes of both sources.
    fn source(self, lane: u16, count: u16) -> u16 {
        match self {
            Self::Zip(half) => lane % 2 * count + half * count / 2 + lane / 2,
            Self::Unzip(member) => 2 * lane + member,
            Self::Transpose(member) => lane % 2 * count + lane / 2 * 2 + member,
            Self::Extract(start) => start + lane,
            Self::Duplicate(lane) => lane,
            Self::Reverse(run) => lane ^ (run - 1),
        }
    }

    /// The first pattern that gives `picks` from `sources` registers, in either order, and the lanes that it picks.
    fn find(picks: &[Pick], sources: usize) -> Option<(Self, Picks)> {
        let count = picks.len() as u16;
        let reach = count * sources as u16;
        let (first, place) = picks.iter().zip(0..).find_map(|(pick, place)| Some(((*pick)?, place)))?;
        let paired = [0, 1].into_iter().flat_map(|half| [Self::Zip(half), Self::Unzip(half), Self::Transpose(half)]);
        let runs = (1..count.ilog2()).map(|power| Self::Reverse(1 << power));
        let mut patterns =
            [Self::Duplicate(first), Self::Extract(first + reach - place)].into_iter().chain(paired).chain(runs);
        patterns.find_map(|pattern| {
            let lanes = |swap| (0..count).map(move |lane| Some((pattern.source(lane, count) + swap) % reach));
            let agrees = |&swap: &u16| lanes(swap).zip(picks).all(|(own, pick)| pick.is_none() || own == *pick);
            Some((pattern, lanes([0, count].into_iter().find(agrees)?).collect()))
        })
    }

    fn of(site: &Site) -> Option<Self> {
        let Op::Shuffle(indices) = &site.instruction.op else { return None };
        let (count, operands) = (indices.len() as u16, &site.instruction.operands);
        let sources = if operands[0] == operands[1] { 1 } else { 2 };
        let picks: Picks = indices.iter().map(|&index| Some(index % (count * sources))).collect();
        Some(Self::find(&picks, sources.into()).filter(|_| keeps_type(site))?.0)
    }
}

/// `picks`, with the lanes that do not matter chosen so that one instruction does it all, where that is possible.
pub(super) fn completed(picks: &[Pick], sources: usize) -> Picks {
    let found = if sources <= 2 { Pattern::find(picks, sources) } else { None };
    found.map_or_else(|| picks.into(), |(_, lanes)| lanes)
}

fn keeps_type(site: &Site) -> bool {
    site.source() == site.instruction.ty && on_numbers(site)
}

pub(super) fn add_forms(neon: &mut Neon) {
    let shuffle = || Op::Shuffle([].into());
    macro_rules! rows {
        ($($names:literal $pattern:ident $family:ident,)*) => {$(
            neon.row($names, shuffle(), &[F::$family]).format(Format::Permute).when(|site| matches!(Pattern::of(site), Some(Pattern::$pattern(_))));
        )*};
    }
    rows! {
        "vzip zip" Zip Zip,
        "vuzp uzp" Unzip Zip,
        "vtrn trn" Transpose Shuffle,
        "vext ext" Extract Slide,
        "vdup dup" Duplicate Broadcast,
        "vrev rev" Reverse Shuffle,
    }
    if neon.arm == Arm::A64 {
        neon.row("tbl", shuffle(), &[F::PermuteTwo]).when(keeps_type).format(Format::Permute);
    } else {
        // Words move as floats. Other lanes of a whole register are left to go one by one, as LLVM moves them.
        neon.row("vtbl", shuffle(), &[F::PermuteTwo]).when(|site| keeps_type(site) && total_bits(site.source()) <= 64);
        neon.row("vmov", shuffle(), &[F::Move; 4]).when(|site| keeps_type(site) && site.source().bits() >= 32);
    }
    neon.row("vrev64 rev64", Op::Reverse, &[F::Shuffle, F::Slide]).when(on_numbers).format(Format::Permute);
    neon.row("vext ext", Op::Splice, &[F::Slide]).when(on_numbers).format(Format::Permute);

    // Each half of an A32 register has a name of its own.
    let is_half = |site: &Site| total_bits(site.source()) == 64 || total_bits(site.instruction.ty) == 64;
    let joins_two = |site: &Site| site.instruction.operands.len() == 2 && on_numbers(site);
    if neon.arm == Arm::A32 {
        neon.row("", Op::Slice(1), &[]).when(is_half);
        neon.row("", Op::Concat, &[]).when(|site| total_bits(site.source()) == 64);
    }
    neon.row("vext ext", Op::Slice(1), &[F::Slide]).when(on_numbers).format(Format::Permute);
    neon.row("vuzp mov", Op::Concat, &[F::Shuffle]).when(joins_two).format(Format::Permute);
}
