//! Turns every fixed rearrangement into shuffles of single registers.

use itertools::Itertools;
use smallvec::SmallVec;
use vplan_core::ir::*;

use super::Legalizer;
use super::parts::Parts;

/// Where a lane comes from: its place among the lanes of all sources, end to end. `None` if it does not matter.
pub(crate) type Pick = Option<u16>;

/// A [`Pick`] per lane.
pub(crate) type Picks = SmallVec<[Pick; 64]>;

/// The lane of `count` operands, of `each` lanes and end to end, that the rearrangement `op` takes to `lane`.
fn source_lane(op: &Op, count: u16, each: u16, lane: u16) -> u16 {
    match op {
        Op::Shuffle(indices) => indices[usize::from(lane)],
        Op::Reverse => each - 1 - lane,
        Op::Splice => each - 1 + lane,
        Op::Interleave => lane % count * each + lane / count,
        Op::Deinterleave { factor, member } => lane * u16::from(*factor) + u16::from(*member),
        Op::Slice(start) => start + lane,
        _ => lane,
    }
}

impl Legalizer<'_> {
    pub(super) fn split_shuffle(&mut self, instruction: &Instruction, lanes: u16) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        match op {
            _ if instruction.length.is_some() => None,
            Op::Reverse if ty.lanes.scalable => {
                let parts = self.pieces(operands[0], lanes);
                let reverse = |&part: &Value| self.emit(Op::Reverse, self.type_of(part), &[part]);
                let reversed: Parts = parts.iter().rev().map(reverse).collect();
                Some(self.concat(&reversed))
            }
            Op::Splice if ty.lanes.scalable => {
                let mut parts = self.pieces(operands[1], lanes);
                parts.insert(0, self.slice(operands[0], ty.lanes.min - lanes, lanes));
                let spliced: Parts =
                    parts.windows(2).map(|pair| self.emit(Op::Splice, self.type_of(pair[0]), pair)).collect();
                Some(self.concat(&spliced))
            }
            _ => self.rearrange(instruction),
        }
    }

    /// Any rearrangement of fixed vectors, by the machine's shuffles.
    pub fn rearrange(&mut self, instruction: &Instruction) -> Option<Value> {
        let Instruction { op, ty, operands, .. } = instruction;
        if ty.lanes.scalable || instruction.length.is_some() {
            return None;
        }
        let each = self.type_of(operands[0]).lanes.min;
        let mut picks: Picks =
            (0..ty.lanes.min).map(|lane| Some(source_lane(op, operands.len() as u16, each, lane))).collect();
        // Two rearrangements in a row are one, if all the operands come about in the same way.
        let is_plain = |inner: &&Instruction| {
            matches!(inner.op, Op::Reverse | Op::Deinterleave { .. }) && inner.ty.element == ty.element
        };
        let inner = |&operand: &Value| self.original(operand).filter(is_plain);
        let inners: Option<Vec<&Instruction>> = operands.iter().map(inner).collect();
        let source_type = |inner: &&Instruction| self.type_of(inner.operands[0]);
        let composes = |inners: &Vec<&Instruction>| {
            matches!(op, Op::Reverse | Op::Interleave) && inners.iter().map(source_type).all_equal()
        };
        let Some(inners) = inners.filter(composes) else { return Some(self.pick_lanes(operands, &picks)) };
        let (sources, whole): (Parts, _) =
            (inners.iter().map(|inner| inner.operands[0]).collect(), source_type(&inners[0]).lanes.min);
        for pick in picks.iter_mut().flatten() {
            *pick = *pick / each * whole + source_lane(&inners[usize::from(*pick / each)].op, 1, whole, *pick % each);
        }
        Some(self.pick_lanes(&sources, &picks))
    }

    /// The vector of these lanes of `sources`, which have one fixed type. Any number of lanes will do.
    pub fn pick_lanes(&mut self, sources: &[Value], picks: &[Pick]) -> Value {
        let from = self.type_of(sources[0]);
        if from.is_float() {
            let integers: Parts = sources.iter().map(|&source| self.as_integers(source, from.bits())).collect();
            let picked = self.pick_lanes(&integers, picks);
            return self.reinterpret(picked, from.element);
        }
        let (taken, given) = (
            self.part_type(from).lanes.min,
            self.part_type(from.with_lanes(Lanes::fixed(picks.len() as u32))).lanes.min,
        );
        let register = |picks: &[Pick]| self.pick_part(sources, picks, taken);
        let parts: Parts = picks.chunks(given.into()).map(register).collect();
        self.concat(&parts)
    }

    /// Fills one register from the pieces of `taken` lanes that it needs.
    fn pick_part(&mut self, sources: &[Value], picks: &[Pick], taken: u16) -> Value {
        let (each, given) = (self.type_of(sources[0]).lanes.min, picks.len() as u16);
        if taken == 1 || given == 1 {
            let lane = |pick: &Pick| {
                let pick = pick.unwrap_or(0);
                self.slice(sources[usize::from(pick / each)], pick % each, 1)
            };
            let lanes: Parts = picks.iter().map(lane).collect();
            return self.concat(&lanes);
        }
        let mut needed: SmallVec<[u16; 8]> = picks.iter().flatten().map(|pick| pick / taken).collect();
        needed.sort_unstable();
        needed.dedup();
        let lanes = taken.max(given);
        let (mut registers, mut places) = (Parts::new(), SmallVec::<[u16; 8]>::new());
        for start in needed.iter().map(|piece| piece * taken) {
            let piece = self.slice(sources[usize::from(start / each)], start % each, taken);
            let register = self.widen(piece, lanes);
            places.push(registers.iter().position(|&other| other == register).unwrap_or_else(|| {
                registers.push(register);
                registers.len() - 1
            }) as u16);
        }
        let relocate = |pick: u16| places[needed.partition_point(|&piece| piece < pick / taken)] * lanes + pick % taken;
        let mut local: Picks = picks.iter().map(|pick| pick.map(relocate)).collect();
        local.resize(lanes.into(), None);
        let picked = match registers[..] {
            [] => self.poison(self.type_of(sources[0]).with_lanes(Lanes::fixed(lanes.into()))),
            [only] if local.iter().zip(0..).all(|(pick, lane)| pick.is_none_or(|pick| pick == lane)) => only,
            _ => self.instruction_set.shuffle(self, &registers, &local),
        };
        self.slice(picked, 0, given)
    }

    /// Shuffles registers two at a time, each pair by a form, by the machine's rewrite, or lane by lane.
    pub fn shuffle_in_pairs(&mut self, sources: &[Value], picks: &[Pick]) -> Value {
        let (ty, lanes) = (self.type_of(sources[0]), picks.len() as u16);
        if sources.len() <= 2 {
            let indices = picks.iter().zip(0..).map(|(pick, lane)| pick.unwrap_or(lane)).collect();
            return self.settle(Instruction::new(Op::Shuffle(indices), ty, &[sources[0], sources[sources.len() - 1]]));
        }
        self.shuffle_by_halves(sources, picks, lanes)
    }

    /// Gathers the lanes of each half of the sources in their places, and blends the two.
    pub fn shuffle_by_halves(&mut self, sources: &[Value], picks: &[Pick], lanes: u16) -> Value {
        let (lower, upper) = sources.split_at(sources.len().div_ceil(2));
        let boundary = lower.len() as u16 * lanes;
        let own: Picks = picks.iter().map(|pick| pick.filter(|&pick| pick < boundary)).collect();
        let lower = self.pick_lanes(lower, &own);
        let own: Picks = picks.iter().map(|pick| pick.and_then(|pick| pick.checked_sub(boundary))).collect();
        let upper = self.pick_lanes(upper, &own);
        let side = |(pick, lane): (&Pick, u16)| pick.map(|pick| if pick < boundary { lane } else { lanes + lane });
        self.pick_lanes(&[lower, upper], &picks.iter().zip(0..).map(side).collect::<Picks>())
    }

    /// A shuffle that the target has no instruction for, through scalars.
    pub fn shuffle_by_lanes(&mut self, sources: &[Value], picks: &[Pick]) -> Value {
        let ty = self.type_of(sources[0]);
        let lane = |pick: &Pick| match pick {
            Some(pick) => self.lane(sources[usize::from(pick / ty.lanes.min)], pick % ty.lanes.min),
            None => self.poison(ty.lane()),
        };
        let lanes: Parts = picks.iter().map(lane).collect();
        self.settle(Instruction::new(Op::BuildVector, ty.with_lanes(Lanes::fixed(picks.len() as u32)), &lanes))
    }
}
