//! Whether two accesses can touch the same byte in an order that vector code would change.
//!
//! Vector code runs one access for all iterations in flight, then the next. That goes wrong only if the `second`
//! access touches in some iteration what the `first` touches in a later one, or in the same one if the source has
//! them the other way round.

use super::evolution::Linear;
use super::site::{Footprint, Site};
use crate::lanes::Context;

/// What an analysis of the whole nest knows of the accesses in the loop that takes the lanes.
pub trait Relations {
    /// Where the accesses of two alias classes may touch the same byte, in one run of that loop. An answer that helps
    /// may add to the guards in front of the nest.
    fn meeting(&self, one: u16, other: u16) -> Meeting;

    /// Whether another loop takes the accesses of a class from each element to the next, so that this one does not.
    fn steps_by_rows(&self, class: u16) -> bool;

    /// Whether the nest needs those guards anyway, so that a test in front of the loop would let no more through.
    fn are_guarded(&self) -> bool;
}

/// Where two accesses may touch the same byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    /// Nowhere.
    Never,
    /// Only within one iteration.
    SameIteration,
    /// Anywhere, for all that is known.
    Anywhere,
}

/// What it takes for two accesses to keep their order.
pub(crate) enum Dependence {
    /// They never touch the same byte.
    Disjoint,
    /// They may, but the source declares that their order does not matter.
    Unordered,
    /// They may, but always in the right order.
    Forward,
    /// At most this many iterations may be in flight.
    Distance(u64),
    /// They move together, a distance apart that is only known at run time.
    Offset(Conflict),
    /// Only checking their whole ranges can tell.
    Ranges,
    /// Nothing can tell.
    Unknown,
}

/// The order goes wrong if `above < gap < below + stride * (iterations in flight - 1)`.
pub(crate) struct Conflict {
    pub gap: Linear,
    pub stride: i64,
    pub above: i64,
    pub below: i64,
}

/// Compares `first` with `second`, which vector code runs in that order. `swapped` says that the source does not.
pub(crate) fn between(context: &Context, first: &Site, second: &Site, swapped: bool, bits: u32) -> Dependence {
    if first.object.is_disjoint_from(second.object) {
        return Dependence::Disjoint;
    }
    let (one, other) = (first.access.class, second.access.class);
    let is_unordered = context.unordered_classes.contains(&(one.min(other), one.max(other)));
    let keeps_order = !swapped && first.recipe.and(second.recipe).is_some();
    let is_guarded = context.relations.is_some_and(|relations| relations.are_guarded());
    match by_address(first, second, swapped, bits) {
        Dependence::Disjoint => Dependence::Disjoint,
        _ if context.parallel && keeps_order => Dependence::Forward,
        // Memory may change its type, so an overlap that the addresses prove counts for more than a declaration.
        Dependence::Offset(_) | Dependence::Ranges | Dependence::Unknown if is_unordered => Dependence::Unordered,
        // A test of distance is cheap, and lets more through than one of the ranges of a whole nest.
        dependence @ Dependence::Offset(_) if !first.repeats && !second.repeats && !is_guarded => dependence,
        dependence @ (Dependence::Offset(_) | Dependence::Ranges | Dependence::Unknown) => {
            match context.relations.map(|relations| relations.meeting(one, other)) {
                Some(Meeting::Never) => Dependence::Disjoint,
                Some(Meeting::SameIteration) if keeps_order => Dependence::Forward,
                _ => dependence,
            }
        }
        dependence => dependence,
    }
}

/// The same, by their footprints alone.
pub(crate) fn by_address(first: &Site, second: &Site, swapped: bool, bits: u32) -> Dependence {
    match (&first.footprint, &second.footprint) {
        (Footprint::Unknown, _) | (_, Footprint::Unknown) => Dependence::Unknown,
        (Footprint::Stream { start: from, stride }, Footprint::Stream { start: to, stride: same })
            if stride == same =>
        {
            streams(first, second, to.plus(-1, from, bits), *stride, swapped, bits)
        }
        // Packing in place: the store never gets ahead of the load.
        (Footprint::Stream { start: from, stride }, Footprint::Packed { start: to })
            if !swapped
                && !first.writes
                && *stride >= second.bytes
                && first.bytes >= second.bytes
                && to.plus(-1, from, bits).as_constant().is_some_and(|gap| (-4096..=0).contains(&gap)) =>
        {
            Dependence::Forward
        }
        // Each iteration changes its own bit and no other.
        (from @ Footprint::Bitmap { .. }, to) if from == to && first.writes && second.writes => Dependence::Forward,
        _ => Dependence::Ranges,
    }
}

fn streams(first: &Site, second: &Site, gap: Linear, stride: i64, swapped: bool, bits: u32) -> Dependence {
    // Walking backwards is the mirror image of walking forwards.
    let (gap, behind, ahead) = match stride {
        0.. => (gap, second.bytes, first.bytes),
        _ => (Linear::default().plus(-1, &gap, bits), first.bytes, second.bytes),
    };
    let (stride, nearest) = (stride.abs(), i64::from(!swapped));
    let Some(gap) = gap.as_constant().map(i128::from) else {
        let (above, below) = (stride * nearest - behind - gap.constant, ahead - gap.constant);
        let is_moderate = gap.constant.unsigned_abs() < 1 << 24;
        return match stride {
            1.. if is_moderate => Dependence::Offset(Conflict { gap: gap.symbolic(), stride, above, below }),
            _ => Dependence::Ranges,
        };
    };
    let (stride, behind, ahead) = (i128::from(stride), i128::from(behind), i128::from(ahead));
    if stride == 0 {
        return if -behind < gap && gap < ahead { Dependence::Distance(1) } else { Dependence::Disjoint };
    }
    // They overlap at the distances `t` with `-behind < gap - stride * t < ahead`.
    let (least, greatest) = ((gap - ahead).div_euclid(stride) + 1, (gap + behind - 1).div_euclid(stride));
    match least.max(nearest.into()) {
        _ if least > greatest => Dependence::Disjoint,
        distance if distance > greatest => Dependence::Forward,
        distance => Dependence::Distance(distance as u64),
    }
}
