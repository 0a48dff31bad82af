//! Plans any shuffle of whole registers as a few instructions.
//!
//! Most x86 shuffles stay within 128-bit blocks. So where no one instruction will do, lanes are sorted within their
//! blocks and the blocks are moved, in whichever order works.

use smallvec::SmallVec;
use vplan_core::ir::*;
use vplan_costmodel::Features;

use super::patterns::Pattern;
use super::sse2_shuffle;
use crate::legalize::{Legalizer, Parts, Pick, Picks};

/// The lanes `picks` of `sources`, all of type `ty`.
struct Shuffle<'a> {
    sources: &'a [Value],
    picks: &'a [Pick],
    ty: Type,
    /// The lanes in a register, and in a block.
    count: u16,
    block: u16,
}

pub(super) fn shuffle(graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Value {
    let ty = graph.type_of(sources[0]);
    let (count, block) = (ty.lanes.min, (128 / ty.bits()) as u16);
    // Any lane of a uniform source will do, and the one that is in place needs no move.
    let in_place = |(lane, pick): (u16, &Pick)| {
        pick.and_then(|pick| match graph.function[sources[usize::from(pick / count)]].op {
            Op::Poison => None,
            Op::Const(_) | Op::Broadcast => Some(pick - pick % count + lane),
            _ => Some(pick),
        })
    };
    let settled: Picks = (0..).zip(picks).map(in_place).collect();
    if settled[..] != *picks {
        return graph.pick_lanes(sources, &settled);
    }
    let plan = Shuffle { sources, picks, ty, count, block };
    if count < block {
        return plan.in_whole_register(graph);
    }
    plan.with_wider_lanes(graph)
        .or_else(|| plan.in_half_register(graph))
        .or_else(|| plan.by_pattern(graph))
        .or_else(|| plan.as_broadcast(graph))
        .or_else(|| plan.as_select(graph))
        .unwrap_or_else(|| if plan.stays_in_blocks() { plan.within_blocks(graph) } else { plan.across_blocks(graph) })
}

/// The same shuffle of lanes that are `factor` times narrower.
fn subdivided(picks: &[Pick], factor: u16) -> Picks {
    picks.iter().flat_map(|pick| (0..factor).map(move |part| pick.map(|pick| pick * factor + part))).collect()
}

impl Shuffle<'_> {
    /// Each lane that matters, with its pick.
    fn lanes(&self) -> impl Iterator<Item = (u16, u16)> + Clone {
        (0..).zip(self.picks).filter_map(|(lane, pick)| Some((lane, (*pick)?)))
    }

    fn map(&self, pick: impl Fn(u16, u16) -> Pick) -> Picks {
        (0..).zip(self.picks).map(|(lane, from)| pick(lane, (*from)?)).collect()
    }

    fn stays_in_blocks(&self) -> bool {
        self.lanes().all(|(lane, pick)| pick % self.count / self.block == lane / self.block)
    }

    fn in_whole_register(&self, graph: &mut Legalizer) -> Value {
        let sources: Parts = self.sources.iter().map(|&source| graph.widen(source, self.block)).collect();
        let mut picks = self.map(|_, pick| Some(pick / self.count * self.block + pick % self.count));
        picks.resize(self.block.into(), None);
        let whole = graph.pick_lanes(&sources, &picks);
        graph.slice(whole, 0, self.count)
    }

    fn in_lanes_of(&self, graph: &mut Legalizer, bits: u32, picks: &[Pick]) -> Value {
        let sources: Parts = self.sources.iter().map(|&source| graph.as_integers(source, bits)).collect();
        let picked = graph.pick_lanes(&sources, picks);
        graph.reinterpret(picked, self.ty.element)
    }

    fn with_wider_lanes(&self, graph: &mut Legalizer) -> Option<Value> {
        let merge = |pair: &[Pick]| match *pair {
            [None, None] => Some(None),
            [Some(low), high] if low % 2 == 0 && high.is_none_or(|high| high == low + 1) => Some(Some(low / 2)),
            [None, Some(high)] if high % 2 == 1 => Some(Some(high / 2)),
            _ => None,
        };
        let picks: Picks = self.picks.chunks(2).map(merge).collect::<Option<_>>().filter(|_| self.ty.bits() < 64)?;
        Some(self.in_lanes_of(graph, 2 * self.ty.bits(), &picks))
    }

    /// Works on halves, if only the lower half of the result matters and it needs no more of them than it must.
    fn in_half_register(&self, graph: &mut Legalizer) -> Option<Value> {
        let half = self.count / 2;
        if half < self.block || self.lanes().any(|(lane, _)| lane >= half) {
            return None;
        }
        let first = self.lanes().next()?.1 / half;
        if self.lanes().any(|(_, pick)| pick / half != first) && self.sources.len() == 1 && self.can_permute(graph) {
            return None;
        }
        let is_read = |piece: u16| self.lanes().any(|(_, pick)| pick / half == piece);
        let piece = |piece: u16| match is_read(piece) {
            true => graph.slice(self.sources[usize::from(piece / 2)], piece % 2 * half, half),
            false => graph.poison(self.ty.with_lanes(Lanes::fixed(half.into()))),
        };
        let halves: Parts = (0..2 * self.sources.len() as u16).map(piece).collect();
        let picked = graph.pick_lanes(&halves, &self.picks[..usize::from(half)]);
        Some(graph.widen(picked, self.count))
    }

    fn by_pattern(&self, graph: &mut Legalizer) -> Option<Value> {
        let orders: &[[u16; 2]] = match self.sources.len() {
            1 => &[[0, 0]],
            2 => &[[0, 1], [1, 0]],
            _ => return None,
        };
        Pattern::ALL.into_iter().find_map(|(pattern, bits)| {
            let bits = if bits == 0 { self.ty.bits() } else { bits };
            let size = self.ty.bits() * u32::from(self.count);
            let has_size = match pattern {
                Pattern::Halves => size == 256,
                Pattern::Quads | Pattern::Blocks => size > 128,
                _ => true,
            };
            let applies = has_size && bits <= self.ty.bits() && !(pattern.is_unary() && self.sources.len() == 2);
            orders.iter().filter(|_| applies).find_map(|&order| self.try_pattern(graph, pattern, bits, order))
        })
    }

    /// `pattern` on lanes of `bits`, with the sources at `order` as its operands.
    fn try_pattern(&self, graph: &mut Legalizer, pattern: Pattern, bits: u32, order: [u16; 2]) -> Option<Value> {
        let factor = (self.ty.bits() / bits) as u16;
        let (ty, count) = (Type::int(bits).with_lanes(self.ty.lanes.times(factor.into())), self.count * factor);
        let lanes = self
            .lanes()
            .flat_map(|(lane, pick)| (0..factor).map(move |part| (lane * factor + part, pick * factor + part)));
        let is_uniform = [0, self.sources.len() - 1]
            .map(|place| matches!(graph.function[self.sources[place]].op, Op::Const(_) | Op::Broadcast));
        let demand = |(lane, pick): (u16, u16)| match is_uniform[usize::from(pick / count)]
            && pattern != Pattern::Blend
            && pattern != Pattern::Halves
        {
            true => 0,
            false => pattern.demand(lane, pick % count + if pick / count == order[0] { 0 } else { count }, ty),
        };
        let control = lanes.clone().fold(0, |control, lane| control | demand(lane));
        let agrees = |(lane, pick): (u16, u16)| {
            let from = pattern.source(control, lane, ty);
            let period = if is_uniform[usize::from(pick / count)] { factor } else { count };
            order[usize::from(from / count)] == pick / count && from % period == pick % period
        };
        if !lanes.clone().all(agrees) {
            return None;
        }
        let x = graph.as_integers(self.sources[usize::from(order[0])], bits);
        let y = if pattern.is_unary() {
            graph.poison(ty)
        } else {
            graph.as_integers(self.sources[usize::from(order[1])], bits)
        };
        let shuffled = graph.try_form(
            Op::Shuffle((0..count).map(|lane| pattern.source(control, lane, ty)).collect()),
            ty,
            &[x, y],
        )?;
        Some(graph.reinterpret(shuffled, self.ty.element))
    }

    fn as_broadcast(&self, graph: &mut Legalizer) -> Option<Value> {
        if self.lanes().any(|(_, pick)| pick != 0) || !graph.has(Features::AVX2) {
            return None;
        }
        let low = graph.slice(self.sources[0], 0, self.block);
        let unused = graph.poison(graph.type_of(low));
        graph.try_form(Op::Shuffle(vec![0; self.count.into()].into()), self.ty, &[low, unused])
    }

    /// Selects under constant masks, if no lane moves.
    fn as_select(&self, graph: &mut Legalizer) -> Option<Value> {
        if self.lanes().any(|(lane, pick)| pick % self.count != lane) {
            return None;
        }
        let &[x, y] = self.sources else { return Some(graph.shuffle_by_halves(self.sources, self.picks, self.count)) };
        let takes_second = |lane: usize| self.picks[lane].is_some_and(|pick| pick >= self.count).into();
        let mask = graph.constant_lanes(self.ty.with_bits(1), takes_second);
        Some(graph.select(mask, y, x))
    }

    fn within_blocks(&self, graph: &mut Legalizer) -> Value {
        if !graph.has(Features::SSSE3) {
            return self
                .as_zip_of_halves(graph)
                .unwrap_or_else(|| sse2_shuffle::shuffle(graph, self.sources, self.picks));
        }
        let is_zero = |source: &Value| graph.as_constant(*source) == Some(0);
        let moved = self.sources.iter().filter(|source| !is_zero(source)).count();
        let shuffled = match moved {
            1 => Some(self.by_byte_shuffles(graph)),
            _ => (self.ty.bits() >= 32).then(|| self.by_permutes(graph)).flatten(),
        };
        let shuffled = shuffled.or_else(|| self.blend_then_shuffle(graph)).or_else(|| self.as_zip_of_halves(graph));
        shuffled.unwrap_or_else(|| match self.ty.bits() {
            ..32 => self.by_byte_shuffles(graph),
            _ => graph.shuffle_by_halves(self.sources, self.picks, self.count),
        })
    }

    /// Moves each source's lanes into place with zeros between them, and joins the results.
    fn by_byte_shuffles(&self, graph: &mut Legalizer) -> Value {
        let picks = subdivided(self.picks, (self.ty.bits() / 8) as u16);
        let (count, mut joined) = (picks.len() as u16, Parts::new());
        for (place, &source) in (0..).zip(self.sources) {
            if graph.as_constant(source) != Some(0) {
                let bytes = graph.as_integers(source, 8);
                let index = |lane: usize| {
                    picks[lane].filter(|pick| pick / count == place).map_or(0x80, |pick| (pick % 16).into())
                };
                let indices = graph.constant_lanes(graph.type_of(bytes), index);
                joined.push(graph.machine(MachineOp::ShuffleBytes, graph.type_of(bytes), &[bytes, indices]));
            }
        }
        let joined = graph.fold_tree(BinaryOp::Or, &joined);
        graph.reinterpret(joined, self.ty.element)
    }

    /// Where the sources are read at different places, as members of an odd stride are, one shuffle serves them all.
    fn blend_then_shuffle(&self, graph: &mut Legalizer) -> Option<Value> {
        let mut blend = Picks::from_elem(None, self.count.into());
        for (_, pick) in self.lanes() {
            if blend[usize::from(pick % self.count)].replace(pick).is_some_and(|other| other != pick) {
                return None;
            }
        }
        let has_cheap_blend = self.ty.bits() > 8 || graph.mask_type(self.ty).is_int();
        if self.sources.len() == 1 || !has_cheap_blend || !graph.has(Features::SSE41) {
            return None;
        }
        let blended = graph.pick_lanes(self.sources, &blend);
        Some(graph.pick_lanes(&[blended], &self.map(|_, pick| Some(pick % self.count))))
    }

    /// Four or eight sources that take turns are two such groups of half as many, zipped in wider lanes.
    fn as_zip_of_halves(&self, graph: &mut Legalizer) -> Option<Value> {
        let sources = self.sources.len() as u16;
        let takes_turns = self.lanes().all(|(lane, pick)| pick / self.count == lane % sources);
        if !matches!(sources, 4 | 8) || sources > self.block || !takes_turns {
            return None;
        }
        let (run, half) = (sources / 2, self.block / 2);
        let offset = self.lanes().next()?.1 % self.block / (self.block / sources) % 2 * half;
        let place = |lane: u16| lane - lane % self.block + offset + lane % self.block / sources * run + lane % run;
        let groups = [0, 1].map(|group| {
            let mut picks = Picks::from_elem(None, self.count.into());
            self.lanes()
                .filter(|(lane, _)| lane / run % 2 == group)
                .for_each(|(lane, pick)| picks[usize::from(place(lane))] = Some(pick));
            graph.pick_lanes(self.sources, &picks)
        });
        Some(graph.pick_lanes(&groups, &self.map(|lane, _| Some(lane / run % 2 * self.count + place(lane)))))
    }

    fn can_permute(&self, graph: &mut Legalizer) -> bool {
        self.ty.bits() >= 32
            || graph.form(&Instruction::new(Op::Machine(MachineOp::Permute), self.ty, &[self.sources[0]; 2])).is_some()
    }

    /// Looks lanes up in one source, or in two and then in one more at a time.
    fn by_permutes(&self, graph: &mut Legalizer) -> Option<Value> {
        let indices = |graph: &mut Legalizer, index: &dyn Fn(u16, u16) -> u16| {
            graph.constant_lanes(self.ty, |lane| self.picks[lane].map_or(0, |pick| index(lane as u16, pick)).into())
        };
        if let [only] = *self.sources {
            let indices = indices(graph, &|_, pick| pick);
            return graph.try_form(Op::Machine(MachineOp::Permute), self.ty, &[only, indices]);
        }
        (1..).zip(&self.sources[1..]).try_fold(self.sources[0], |gathered, (place, &source)| {
            let index = |lane, pick| match pick / self.count == place {
                true => self.count + pick % self.count,
                false if place == 1 => pick % self.count,
                false => lane,
            };
            let indices = indices(graph, &index);
            graph.try_form(Op::Machine(MachineOp::PermuteTwo), self.ty, &[gathered, indices, source])
        })
    }

    fn across_blocks(&self, graph: &mut Legalizer) -> Value {
        // A permute of words takes up to three micro-operations, and one of several sources is a chain of them.
        let is_cheap = self.ty.bits() != 16 || self.sources.len() == 1 || graph.has(Features::AVX512VBMI);
        let permuted = is_cheap.then(|| self.by_permutes(graph)).flatten();
        permuted
            .or_else(|| self.shuffle_then_move_blocks(graph))
            .unwrap_or_else(|| self.move_blocks_then_shuffle(graph))
    }

    /// If each block of the result draws on one block position, sorts the lanes there. Every block gets the same
    /// treatment, so that the other registers of an interleaving can share the work.
    fn shuffle_then_move_blocks(&self, graph: &mut Legalizer) -> Option<Value> {
        let position = |pick: u16| pick % self.count / self.block;
        let blocks = self.picks.chunks(self.block.into());
        let positions = blocks.clone().map(|picks| {
            let mut positions = picks.iter().flatten().map(|&pick| position(pick));
            let first = positions.next().unwrap_or(0);
            positions.all(|other| other == first).then_some(first)
        });
        let positions: SmallVec<[u16; 4]> = positions.collect::<Option<_>>()?;
        let sort = |picks: &[Pick]| {
            let everywhere = |lane: u16| {
                picks[usize::from(lane % self.block)]
                    .map(|pick| pick - position(pick) * self.block + lane - lane % self.block)
            };
            graph.pick_lanes(self.sources, &(0..self.count).map(everywhere).collect::<Picks>())
        };
        let sorted: Parts = blocks.map(sort).collect();
        let from = |lane: u16| {
            Some(
                lane / self.block * self.count
                    + positions[usize::from(lane / self.block)] * self.block
                    + lane % self.block,
            )
        };
        Some(graph.pick_lanes(&sorted, &(0..self.count).map(from).collect::<Picks>()))
    }

    /// Brings the first block that each block of the result needs under it, then the second, and so on.
    fn move_blocks_then_shuffle(&self, graph: &mut Legalizer) -> Value {
        let needs = |picks: &[Pick]| {
            let mut blocks: SmallVec<[u16; 8]> = picks.iter().flatten().map(|pick| pick / self.block).collect();
            blocks.sort_unstable();
            blocks.dedup();
            blocks
        };
        let needed: SmallVec<[_; 4]> = self.picks.chunks(self.block.into()).map(needs).collect();
        let layer = |depth| self.gather_blocks(graph, needed.iter().map(|blocks| blocks.get(depth).copied()).collect());
        let layers: Parts = (0..needed.iter().map(SmallVec::len).max().unwrap_or(0)).map(layer).collect();
        let picks = self.map(|lane, pick| {
            let depth = needed[usize::from(lane / self.block)].iter().position(|&block| block == pick / self.block)?;
            Some(depth as u16 * self.count + lane - lane % self.block + pick % self.block)
        });
        graph.pick_lanes(&layers, &picks)
    }

    fn gather_blocks(&self, graph: &mut Legalizer, blocks: Picks) -> Value {
        let per_source = self.count / self.block;
        let source = |block: u16| self.sources[usize::from(block / per_source)];
        // Loading the halves apart keeps them off the shuffle port.
        if let [Some(low), Some(high)] = blocks[..]
            && source(low) != source(high)
            && [low, high].iter().all(|&block| graph.as_fresh_load(source(block)).is_some())
        {
            let halves =
                [low, high].map(|block| graph.slice(source(block), block % per_source * self.block, self.block));
            return graph.concat(&halves);
        }
        graph.pick_lanes(self.sources, &subdivided(&blocks, self.block))
    }
}
