//! Decides whether the scheduled body keeps every memory dependence, and adds the run-time checks that it takes.
//!
//! Streams that move together are checked by their distance, which lets harmless overlap and in-place calls
//! through. Other pairs are checked by their whole ranges. A group that would break a dependence is dissolved.

use itertools::Itertools;

use super::in_turn::run_in_turn;
use super::passing_store::end_round_at_cell;
use crate::analysis::Assumption;
use crate::analysis::Guard;
use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, Emit, Flags, Object, Predicate, Type, low_bits};
use crate::lanes::dependence::{Conflict, Dependence, between};
use crate::lanes::evolution::Linear;
use crate::lanes::logic::are_exclusive;
use crate::lanes::site::{Footprint, Site};
use crate::lanes::{Blocked, Context, Dependences, Order, Ordered, Outcome, Proving, Reason};
use crate::plan::{Editor, Plan, Quantity, RecipeId, RecipeMap};

const MOST_CHECKS: usize = 64;

/// Two sites, by place, in the order that vector code runs them.
type Pair = (usize, usize, Dependence);

pub(crate) fn check_dependences(mut proving: Proving, context: &Context) -> Outcome<Ordered> {
    let loop_plan = &mut proving;
    let mut pairs = dependences(loop_plan, context);
    while dissolve_harmful_groups(loop_plan, &pairs, context) {
        pairs = dependences(loop_plan, context);
    }
    let collides = |&(first, second, ref dependence): &Pair| in_one_array(loop_plan, [first, second], dependence);
    let colliding = pairs.iter().filter(|pair| collides(pair)).flat_map(|pair| [pair.0, pair.1]).collect_vec();
    let in_turn = (!colliding.is_empty()).then(|| run_in_turn(loop_plan, &colliding)).flatten().unwrap_or_default();
    if !in_turn.is_empty() {
        pairs = dependences(loop_plan, context);
    }
    if loop_plan.known.groups.iter().any(|group| !group.masks_gaps && group.members.last() == Some(&None)) {
        loop_plan.known.spare_iterations = loop_plan.known.spare_iterations.max(1);
    }
    // Where such a condition fails, the checks look at the wrong addresses, and only source order is safe.
    let mut ordered = pairs.iter().filter(|pair| !matches!(pair.2, Dependence::Unordered));
    let is_held = |site: &Site| site.cell.is_some() || site.writes && site.recipe.is_none();
    if !loop_plan.breaks().is_empty()
        || ordered.any(|pair| [pair.0, pair.1].iter().any(|&site| is_held(&loop_plan.known.sites[site])))
    {
        for moves in std::mem::take(&mut loop_plan.plan.frame.pieces) {
            loop_plan.guard(Guard::NoClamp, moves);
        }
    }
    mark_apart(loop_plan, &pairs);
    let count = pairs.len();
    pairs.retain(|pair| !(in_turn.contains(&pair.0) && in_turn.contains(&pair.1)));
    pairs.retain(|pair| !(matches!(pair.2, Dependence::Ranges) && end_round_at_cell(loop_plan, [pair.0, pair.1])));
    let (mut checks, mut order) =
        (Checks::default(), Order { safe_distance: None, is_repeatable: pairs.len() == count });
    for (first, second, dependence) in pairs {
        let collides = in_one_array(loop_plan, [first, second], &dependence);
        let (first, second) = (&loop_plan.known.sites[first], &loop_plan.known.sites[second]);
        let origin = if first.writes { second.origin } else { first.origin };
        // A repeated load must find what it found before, and only a check of ranges shows that no store came between.
        order.is_repeatable &= first.writes == second.writes || matches!(dependence, Dependence::Ranges);
        match dependence {
            Dependence::Disjoint | Dependence::Unordered | Dependence::Forward => {}
            _ if collides => return Err(Blocked { reason: Reason::SameArray, origin }),
            Dependence::Unknown => return Err(Blocked { reason: Reason::UnknownDependence, origin }),
            Dependence::Distance(distance @ ..2) => {
                return Err(Blocked { reason: Reason::Dependence(distance), origin });
            }
            Dependence::Distance(distance) => {
                order.safe_distance =
                    order.safe_distance.into_iter().chain([(distance, origin)]).min_by_key(|known| known.0);
            }
            Dependence::Offset(conflict) => checks.add_conflict(conflict),
            Dependence::Ranges => checks.add_ranges(&loop_plan.plan, first, second),
        }
    }
    if checks.conflicts.len() + checks.apart.len() > MOST_CHECKS {
        return Err(Reason::TooLarge("run-time checks", MOST_CHECKS).into());
    }
    checks.build(loop_plan);
    Ok(proving.advance(|known| Dependences { draft: known.draft, groups: known.groups, tables: Vec::new(), order }))
}

/// Whether two sites may collide in one array, where no check could tell them apart.
fn in_one_array(loop_plan: &Proving, pair: [usize; 2], dependence: &Dependence) -> bool {
    let [first, second] = pair.map(|place| &loop_plan.known.sites[place]);
    match dependence {
        Dependence::Unknown => first.object == second.object && first.object != Object::Unknown,
        Dependence::Ranges => always_meet(first, second, loop_plan.plan.index_type.bits()),
        _ => false,
    }
}

/// Whether the ranges of two sites are known to overlap even in a short run, so that a check of them would never pass.
fn always_meet(first: &Site, second: &Site, bits: u32) -> bool {
    const SHORT_RUN: i64 = 16;
    let extent = |site: &Site| match site.footprint {
        Footprint::Stream { stride, .. } => (SHORT_RUN * stride.min(0), SHORT_RUN * stride.max(0) + site.bytes),
        Footprint::Table { reach, .. } => (0, reach + site.bytes),
        Footprint::Packed { .. } => (0, SHORT_RUN * site.bytes),
        Footprint::Bitmap { .. } | Footprint::Unknown => (0, site.bytes),
    };
    let (one, other, starts) = (extent(first), extent(second), first.footprint.start().zip(second.footprint.start()));
    let gap = starts.and_then(|(from, to)| to.plus(-1, from, bits).as_constant());
    gap.is_some_and(|gap| one.0 - other.1 < gap && gap < one.1 - other.0)
}

/// Flags the accesses that no other store reaches once the checks have passed, nor a later load if they are packed.
fn mark_apart(loop_plan: &mut Proving, pairs: &[Pair]) {
    let sites = &loop_plan.known.sites;
    let mut is_reached = vec![false; sites.len()];
    for &(first, second, _) in pairs.iter().filter(|pair| !matches!(pair.2, Dependence::Ranges)) {
        is_reached[first] |= sites[second].writes || matches!(sites[first].footprint, Footprint::Packed { .. });
        is_reached[second] |= sites[first].writes;
    }
    let apart = sites.iter().zip(is_reached).filter(|each| !each.1).filter_map(|each| each.0.recipe);
    apart.for_each(|id| loop_plan.plan[id].flags |= Flags::APART);
}

fn dependences(loop_plan: &mut Proving, context: &Context) -> Vec<Pair> {
    let mut positions: RecipeMap<usize> = loop_plan.plan.walk(loop_plan.body).into_iter().zip(0..).collect();
    for group in &loop_plan.known.groups {
        let places = group.members.iter().flatten().map(|&member| positions[member]);
        let stores = group.members[0].is_some_and(|member| loop_plan.plan[member].ty == Type::VOID);
        let place = if stores { places.max() } else { places.min() };
        positions.extend(group.members.iter().flatten().map(|&member| (member, place.unwrap_or(0))));
    }
    let (sites, bits) = (&loop_plan.known.sites, loop_plan.plan.index_type.bits());
    let (body, has_moved) = (loop_plan.plan.edit(loop_plan.body), loop_plan.known.keeps_masks);
    let position = |place: usize| sites[place].recipe.map(|id| positions[id]);
    let mut pairs = Vec::new();
    for (earlier, later) in (0..sites.len()).flat_map(|later| (0..=later).map(move |earlier| (earlier, later))) {
        let (one, other) = (&sites[earlier], &sites[later]);
        let is_one_cell = one.cell.is_some() && one.cell == other.cell;
        if !(one.writes || other.writes) || is_one_cell || earlier == later && !one.repeats {
            continue;
        }
        let swapped = position(later) < position(earlier);
        let (first, second) = if swapped { (later, earlier) } else { (earlier, later) };
        // The arms of one branch have no order within an iteration.
        let are_arms = || one.recipe.zip(other.recipe).is_some_and(|both| are_exclusive(&body, both.into()));
        let swapped = swapped && !(has_moved && are_arms());
        pairs.push((first, second, between(context, &sites[first], &sites[second], swapped, bits)));
        if one.repeats && other.repeats {
            pairs.push((second, first, between(context, &sites[second], &sites[first], false, bits)));
        }
    }
    pairs.retain(|pair| !matches!(pair.2, Dependence::Disjoint));
    pairs
}

/// Returns whether any group was dissolved.
fn dissolve_harmful_groups(loop_plan: &mut Proving, pairs: &[Pair], context: &Context) -> bool {
    // Between a shader's invocations, only a group that changes the order of accesses makes a dependence.
    let harmful = pairs.iter().filter(|pair| match pair.2 {
        Dependence::Forward => false,
        Dependence::Distance(..2) => true,
        _ => context.is_shader && context.parallel,
    });
    let accesses: Vec<RecipeId> =
        harmful.flat_map(|pair| [pair.0, pair.1]).filter_map(|place| loop_plan.known.sites[place].recipe).collect();
    let plan = &loop_plan.plan;
    let is_pinned = |id: RecipeId| {
        plan[id].op().and_then(|op| op.access()).is_some_and(|access| access.kind != crate::ir::AccessKind::Plain)
    };
    let before = loop_plan.known.groups.len();
    loop_plan.known.groups.retain(|group| {
        group.members.iter().flatten().any(|&member| is_pinned(member))
            || !accesses.iter().any(|&id| group.members.contains(&Some(id)))
    });
    loop_plan.known.groups.len() < before
}

/// The sites that differ only by a constant, and the bytes from the lowest to the end of the highest.
struct Cluster {
    /// Its start has no constant.
    shape: Footprint,
    low: i64,
    high: i64,
    bytes: i64,
}

#[derive(Default)]
struct Checks {
    conflicts: Vec<Conflict>,
    clusters: Vec<Cluster>,
    apart: Vec<(usize, usize)>,
}

impl Checks {
    fn add_conflict(&mut self, new: Conflict) {
        match self.conflicts.iter_mut().find(|known| known.gap == new.gap && known.stride == new.stride) {
            Some(known) => (known.above, known.below) = (known.above.min(new.above), known.below.max(new.below)),
            None => self.conflicts.push(new),
        }
    }

    fn add_ranges(&mut self, plan: &Plan, first: &Site, second: &Site) {
        // Rows of one table lie between each other, so clusters of several rows would always meet.
        let width = if first.shares_base_with(second, plan) { 64 } else { 4096 };
        let (one, other) = (self.cluster(first, width), self.cluster(second, width));
        if !self.apart.contains(&(one.min(other), one.max(other))) {
            self.apart.push((one.min(other), one.max(other)));
        }
    }

    fn cluster(&mut self, site: &Site, width: i64) -> usize {
        let mut shape = site.footprint.clone();
        let (Footprint::Stream { start, .. }
        | Footprint::Table { start, .. }
        | Footprint::Packed { start }
        | Footprint::Bitmap { start, .. }) = &mut shape
        else {
            unreachable!("only bounded sites are checked")
        };
        // Far constants stay in the start, so that a cluster is never much wider than its sites.
        let low = start.constant % width;
        start.constant -= low;
        let place = self.clusters.iter().position(|known| known.shape == shape).unwrap_or_else(|| {
            self.clusters.push(Cluster { shape, low, high: low, bytes: 0 });
            self.clusters.len() - 1
        });
        let cluster = &mut self.clusters[place];
        (cluster.low, cluster.high) = (cluster.low.min(low), cluster.high.max(low + site.bytes));
        cluster.bytes = cluster.bytes.max(site.bytes);
        place
    }

    fn build(self, loop_plan: &mut Proving) {
        for conflict in &self.conflicts {
            let holds = is_far_enough(&mut loop_plan.setup(), conflict);
            loop_plan.guard(Guard::Distance, holds);
        }
        let mut setup = loop_plan.setup();
        let spans = self.clusters.iter().map(|cluster| cluster.span(&mut setup)).collect_vec();
        for &(one, other) in &self.apart {
            let holds = loop_plan.setup().are_apart(spans[one], spans[other]);
            loop_plan.guard(Guard::NoOverlap, holds);
        }
        // With this many iterations at most, the lengths of two ranges add up without wrapping.
        if let Some(fastest) = self.clusters.iter().map(Cluster::speed).max().filter(|&fastest| fastest > 0) {
            let mut setup = loop_plan.setup();
            let most = setup.index(low_bits(setup.index_type().bits() - 2) / fastest);
            loop_plan.assume(Assumption::Iterations, most);
        }
    }
}

impl Cluster {
    /// The most bytes that it advances in an iteration.
    fn speed(&self) -> u64 {
        match self.shape {
            Footprint::Stream { stride, .. } => stride.unsigned_abs(),
            Footprint::Packed { .. } => self.bytes as u64,
            Footprint::Bitmap { .. } => 1,
            Footprint::Table { .. } | Footprint::Unknown => 0,
        }
    }

    /// Its lowest address in this round, and the number of bytes from there.
    fn span(&self, setup: &mut Editor) -> (RecipeId, RecipeId) {
        let (ty, start) = (setup.index_type(), self.shape.start().expect("only bounded sites are checked"));
        let lowest = start.plus(1, &Linear::constant(self.low), ty.bits()).build(setup, ty);
        let (from, limit) = (setup.quantity(Quantity::RoundStart), setup.quantity(Quantity::Limit));
        let last = setup.binary_constant(BinaryOp::Add, limit, u64::MAX);
        let (lowest, steps, reach) = match self.shape {
            Footprint::Stream { stride, .. } => {
                let step = setup.index(stride as u64);
                (
                    setup.step_to(lowest, step, if stride < 0 { last } else { from }),
                    setup.binary(BinaryOp::Sub, last, from),
                    0,
                )
            }
            Footprint::Table { reach, .. } => (lowest, last, reach),
            // Its first bit may be the last of a byte, and that byte the last of a word.
            Footprint::Bitmap { .. } => (lowest, setup.binary_constant(BinaryOp::LShr, last, 3), self.bytes),
            Footprint::Packed { .. } | Footprint::Unknown => (lowest, last, 0),
        };
        let travelled = setup.scale(steps, self.speed() as i64);
        (lowest, setup.binary_constant(BinaryOp::Add, travelled, (self.high - self.low + reach) as u64))
    }
}

fn is_far_enough(setup: &mut Editor, Conflict { gap, stride, above, below }: &Conflict) -> RecipeId {
    let ty = setup.index_type();
    let shifted = gap.plus(-1, &Linear::constant(above + 1), ty.bits()).build(setup, ty);
    let window = setup.quantity(Quantity::Window);
    let reach = setup.scale(window, *stride);
    let width = setup.binary_constant(BinaryOp::Add, reach, (below - above - 1 - stride) as u64);
    setup.compare(Predicate::UGE, shifted, width)
}
