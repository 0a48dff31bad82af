//! Any shuffle of one register's worth, without the `pshufb` of SSSE3.
//!
//! The steps here are those that one of SSE2's patterns does, or are shuffles that are simpler by some measure: of
//! wider lanes, or of fewer sources.

use itertools::Itertools;
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;

use crate::legalize::{Legalizer, Parts, Pick, Picks};

/// A shift and a mask for each of more runs than this is no better than the other ways.
const MOST_RUNS: usize = 3;

/// The lanes `picks` of `sources`, which no one pattern gives.
pub(super) fn shuffle(graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Value {
    let count = picks.len() as u16;
    let shuffled = match count {
        ..=4 => by_pairs(graph, sources, picks).or_else(|| by_runs(graph, sources, picks)),
        _ => as_members(graph, sources, picks)
            .or_else(|| (count == 8).then(|| by_halves(graph, sources, picks)).flatten())
            .or_else(|| by_runs(graph, sources, picks)),
    };
    shuffled.unwrap_or_else(|| match (count, sources) {
        (16, _) => through_words(graph, sources, picks),
        (8, &[x]) => {
            let sides = [0, 1].map(|side| {
                graph
                    .pick_lanes(&[x], &picks.iter().map(|pick| pick.filter(|pick| pick / 4 == side)).collect::<Picks>())
            });
            graph.pick_lanes(
                &sides,
                &lanes(picks).map(|(lane, pick)| pick.map(|pick| pick / 4 * 8 + lane)).collect::<Picks>(),
            )
        }
        _ => graph.shuffle_by_halves(sources, picks, count),
    })
}

fn lanes(picks: &[Pick]) -> impl Iterator<Item = (u16, Pick)> + Clone {
    (0..).zip(picks.iter().copied())
}

/// Two values of `picks` at most, for each half of a register of four lanes.
fn in_halves(halves: [Picks; 2]) -> Option<Picks> {
    let filled = |half: &Picks| {
        let distinct: Picks = half.iter().copied().filter(Option::is_some).unique().collect();
        (distinct.len() <= 2).then(|| distinct.into_iter().chain([None; 2]).take(2))
    };
    Some(filled(&halves[0])?.chain(filled(&halves[1])?).collect())
}

/// `shufps` takes two lanes of each source, and `pshufd` puts them in order.
fn by_pairs(graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Option<Value> {
    (sources.len() == 2 && picks.len() == 4).then_some(())?;
    let gathered =
        in_halves([0, 1].map(|source| picks.iter().map(|pick| pick.filter(|pick| pick / 4 == source)).collect()))?;
    let both = graph.pick_lanes(sources, &gathered);
    let place = |pick: &Pick| pick.and(gathered.iter().position(|each| each == pick)).map(|place| place as u16);
    Some(graph.pick_lanes(&[both], &picks.iter().map(place).collect::<Picks>()))
}

/// Words of one source, of which each half takes two pairs at most: `pshufd`, `pshuflw` and `pshufhw`.
fn by_halves(graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Option<Value> {
    let &[x] = sources else { return None };
    let is_in_place = lanes(picks).all(|(lane, pick)| pick.is_none_or(|pick| pick / 4 == lane / 4));
    let pairs = match is_in_place {
        true => (0..4).map(Some).collect(),
        false => in_halves(
            [&picks[..4], &picks[4..]].map(|half| half.iter().map(|pick| pick.map(|pick| pick / 2)).collect()),
        )?,
    };
    let doubles = graph.as_integers(x, 32);
    let doubles = graph.pick_lanes(&[doubles], &pairs);
    let within = |lane: u16, pick: u16| {
        let is_first = pairs[usize::from(lane / 4 * 2)] == Some(pick / 2);
        lane / 4 * 4 + if is_first { 0 } else { 2 } + pick % 2
    };
    Some([0, 1].into_iter().fold(graph.as_integers(doubles, 16), |words, half| {
        let pick =
            |(lane, pick): (u16, Pick)| if lane / 4 == half { pick.map(|pick| within(lane, pick)) } else { Some(lane) };
        graph.pick_lanes(&[words], &lanes(picks).map(pick).collect::<Picks>())
    }))
}

/// Every second lane of one or two sources, by a pack.
fn as_members(graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Option<Value> {
    let (ty, member) = (graph.type_of(sources[0]), picks.iter().flatten().next()? % 2);
    lanes(picks).all(|(lane, pick)| pick.is_none_or(|pick| pick == 2 * lane + member)).then_some(())?;
    let extended = [sources[0], sources[sources.len() - 1]].map(|source| {
        let pairs = graph.as_integers(source, 2 * ty.bits());
        let raised = graph.binary_constant(Shl, pairs, (ty.bits() * u32::from(1 - member)).into());
        graph.binary_constant(AShr, raised, ty.bits().into())
    });
    Some(graph.machine(MachineOp::Pack(Sign::Signed), ty, &extended))
}

/// Lanes of one source that move equally far are a run, which one shift of the whole register brings into place.
fn by_runs(graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Option<Value> {
    let (ty, count) = (graph.type_of(sources[0]), picks.len() as i32);
    let run_of = |(lane, pick): (u16, Pick)| {
        pick.map(|pick| (i32::from(pick) / count, i32::from(pick) % count - i32::from(lane)))
    };
    let is_nonzero = |&(source, _): &(i32, i32)| graph.as_constant(sources[source as usize]) != Some(0);
    let runs = lanes(picks).filter_map(run_of).filter(is_nonzero).unique().collect_vec();
    (1..=MOST_RUNS).contains(&runs.len()).then_some(())?;
    let place = |&run: &(i32, i32)| {
        let shifted = shift_down(graph, sources[run.0 as usize], run.1 * ty.bits() as i32 / 8);
        let is_foreign = |lane: usize| run_of((lane as u16, picks[lane])).is_some_and(|other| other != run);
        let is_clear = (0..count).all(|lane| !is_foreign(lane as usize) || !(0..count).contains(&(lane + run.1)));
        let kept = graph.constant_lanes(ty, |lane| if is_clear || !is_foreign(lane) { u64::MAX } else { 0 });
        graph.binary(And, shifted, kept)
    };
    let placed: Parts = runs.iter().map(place).collect();
    Some(graph.fold_tree(Or, &placed))
}

/// `x` moved towards its first lane by `bytes`, or away from it if they are negative, with zeros behind.
fn shift_down(graph: &mut Legalizer, x: Value, bytes: i32) -> Value {
    if bytes == 0 {
        return x;
    }
    let all = graph.as_integers(x, 8);
    let (ty, zero) = (graph.type_of(all), graph.constant(graph.type_of(all), 0));
    let (operands, first) = if bytes > 0 { ([all, zero], bytes as u16) } else { ([zero, all], (16 + bytes) as u16) };
    let shifted = graph.settle(Instruction::new(Op::Shuffle((first..first + 16).collect()), ty, &operands));
    graph.reinterpret(shifted, graph.type_of(x).element)
}

/// Bytes are doubled into words. If they come out in like pairs too, that is all; else the words are packed again.
fn through_words(graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Value {
    let is_doubled = picks.chunks(2).all(|pair| pair[0].zip(pair[1]).is_none_or(|(first, second)| first == second));
    let mut words = Parts::new();
    for (&source, start) in sources.iter().cartesian_product([0, 8]) {
        let upper = if is_doubled { source } else { graph.constant(graph.type_of(source), 0) };
        let zipped = graph.pick_lanes(
            &[source, upper],
            &(0..16).map(|lane| Some(start + lane / 2 + lane % 2 * 16)).collect::<Picks>(),
        );
        words.push(graph.as_integers(zipped, 16));
    }
    if is_doubled {
        let picked = graph.pick_lanes(&words, &picks.chunks(2).map(|pair| pair[0].or(pair[1])).collect::<Picks>());
        return graph.as_integers(picked, 8);
    }
    let halves = [&picks[..8], &picks[8..]].map(|half| graph.pick_lanes(&words, half));
    graph.machine(MachineOp::Pack(Sign::Unsigned), graph.type_of(sources[0]), &halves)
}
