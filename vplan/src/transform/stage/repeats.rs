//! Loads whose index repeats: `key[i % 3]` in each vector, and `scale[i / 8]` from lane to lane.
//!
//! Each element is loaded once. The first kind is loaded before the loop, so no store may reach it and no inner
//! loop hold it; where the period does not divide the lanes, they rotate from one iteration to the next. The second is
//! a few broadcasts, which are blended unless their runs start with the vector.

use smallvec::SmallVec;

use super::in_turn::indexed;
use crate::analysis::linear::Arithmetic;
use crate::ir::{BinaryOp, CastOp, Emit, Flags, Lanes, Op, Sign};
use crate::lanes::{Proven, Rounds, Stage, Tail};
use crate::plan::{Carry, Editor, Kind, Plan, Recipe, RecipeId, RegionId};

/// How many operations may lie between an induction and an index.
const DEPTH: u32 = 6;

/// With more runs than this in a vector, a gather is as fast as their blends.
const MOST_RUNS: u64 = 6;

#[derive(Clone, Copy)]
pub(super) struct Repeats {
    lanes: u64,
    index: RecipeId,
    preheader: RegionId,
    body: RegionId,
    is_aligned: bool,
}

/// How an index repeats.
#[derive(Clone, Copy, PartialEq)]
enum Pattern {
    /// After so many iterations.
    Period(u64),
    /// For so many at a time, from where this counter is a multiple of that.
    Run(u64, RecipeId),
}

impl Repeats {
    pub fn of(loop_plan: &Proven, Stage { vf, tail, .. }: Stage) -> Option<Self> {
        let (index, preheader, is_aligned) =
            (loop_plan.index, loop_plan.preheader, loop_plan.known.rounds == Rounds::One);
        (tail == Tail::Epilogue && !vf.scalable && !loop_plan.has_early_exit()).then_some(Self {
            lanes: vf.min.into(),
            index,
            preheader,
            body: loop_plan.body,
            is_aligned,
        })
    }

    /// The lanes of `load`, if its index repeats.
    pub fn load(self, editor: &mut Editor, load: &Recipe) -> Option<RecipeId> {
        let address = &editor.plan[load.operands[0]];
        let (Some(Op::Load(_)), None, &Kind::Indexed(scale)) = (load.op(), load.mask, &address.kind) else {
            return None;
        };
        let (base, index, ty) =
            (address.operands[0], address.operands[1], load.ty.with_lanes(Lanes::fixed(self.lanes as u32)));
        let element = |editor: &mut Editor, from: RecipeId, lane: u64| {
            let iteration = editor.binary_constant(BinaryOp::Add, from, lane);
            let index = lane_value(editor, index, iteration);
            let address = indexed(editor, base, index, scale);
            editor.recipe(load.kind.clone(), load.ty, &[address])
        };
        match self.pattern(editor.plan, index, DEPTH)? {
            Pattern::Period(period)
                if period <= self.lanes
                    && editor.region == self.body
                    && load.flags.contains(Flags::APART)
                    && editor.plan.is_invariant(base)
                    && !load.ty.is_boolean() =>
            {
                let (start, mut before) = (editor.plan[self.index].operands[0], editor.at(self.preheader));
                let elements: Vec<_> = (0..period).map(|lane| element(&mut before, start, lane)).collect();
                let lanes: Vec<_> = elements.into_iter().cycle().take(self.lanes as usize).collect();
                let first = before.emit(Op::BuildVector, ty, &lanes);
                Some(if self.lanes.is_multiple_of(period) { first } else { self.rotating(editor, first, period) })
            }
            Pattern::Run(..) if load.ty.is_boolean() => None,
            Pattern::Run(run, counter) if self.starts_run(editor.plan, run, counter) => {
                let piece = |lane| {
                    let element = element(editor, self.index, lane);
                    editor.broadcast(element, Lanes::fixed(run.min(self.lanes) as u32))
                };
                let pieces: SmallVec<[_; 4]> = (0..self.lanes).step_by(run as usize).map(piece).collect();
                Some(if let [only] = pieces[..] { only } else { editor.emit(Op::Concat, ty, &pieces) })
            }
            Pattern::Run(run, counter) if (self.lanes - 1).div_ceil(run) < MOST_RUNS => {
                let now = lane_value(editor, counter, self.index);
                let passed = editor.binary_constant(BinaryOp::URem, now, run);
                let passed = editor.resize(Sign::Unsigned, passed, editor.index_type().bits());
                let first = element(editor, self.index, 0);
                Some((1..=(self.lanes - 1).div_ceil(run)).fold(editor.broadcast(first, ty.lanes), |earlier, number| {
                    let (own, end) =
                        (element(editor, self.index, (number * run).min(self.lanes - 1)), editor.index(number * run));
                    let (own, before) = (editor.broadcast(own, ty.lanes), editor.binary(BinaryOp::Sub, end, passed));
                    let is_earlier = editor.recipe(Kind::HeaderMask, ty.with_bits(1), &[before]);
                    editor.select(is_earlier, earlier, own)
                }))
            }
            Pattern::Period(_) | Pattern::Run(..) => None,
        }
    }

    /// Whether each vector starts a run, or lies within one.
    fn starts_run(self, plan: &Plan, run: u64, id: RecipeId) -> bool {
        let first = counter(plan, id, self.index).flatten();
        self.is_aligned && run.is_power_of_two() && first.is_some_and(|first| first.is_multiple_of(run))
    }

    /// A vector that starts as `first`, and moves on through its period. Each lane comes from the same 128 bits if it can.
    fn rotating(self, editor: &mut Editor, first: RecipeId, period: u64) -> RecipeId {
        let (phi, ty) = (editor.phi(Carry::Threaded, first), editor.type_of(first));
        let block = (128 / u64::from(ty.bits())).min(self.lanes);
        let source = |lane: u64| {
            let from = if period <= block { lane - lane % block } else { 0 };
            (from + (lane + self.lanes - from) % period) as u16
        };
        editor.plan[phi].operands[1] = editor.emit(Op::Shuffle((0..self.lanes).map(source).collect()), ty, &[phi, phi]);
        phi
    }

    fn pattern(self, plan: &Plan, id: RecipeId, depth: u32) -> Option<Pattern> {
        let (op, operands) =
            plan.operation(id).filter(|(op, _)| op.is_lane_wise() && op.effects().is_empty() && depth > 0)?;
        let constant = operands.get(1).and_then(|&y| plan.constant(y));
        let never_wraps =
            plan[operands[0]].kind == Kind::Induction && plan[operands[0]].flags.contains(Flags::NO_UNSIGNED_WRAP);
        match (op, constant, counter(plan, operands[0], self.index)) {
            (Op::Binary(BinaryOp::And), Some(mask @ 1..256), Some(_)) => {
                Some(Pattern::Period((mask + 1).next_power_of_two()))
            }
            (Op::Binary(BinaryOp::LShr | BinaryOp::AShr), Some(shift @ 1..16), Some(_))
                if shift < plan[id].ty.bits().into() =>
            {
                Some(Pattern::Run(1 << shift, operands[0]))
            }
            (Op::Binary(BinaryOp::URem), Some(period @ 2..), Some(_)) if never_wraps => Some(Pattern::Period(period)),
            (Op::Binary(BinaryOp::UDiv), Some(run @ 2..), Some(_)) if never_wraps => {
                Some(Pattern::Run(run, operands[0]))
            }
            _ => {
                let mut moving = operands.iter().filter(|&&operand| !is_fixed(plan, operand));
                moving
                    .next()
                    .filter(|_| moving.next().is_none())
                    .and_then(|&operand| self.pattern(plan, operand, depth - 1))
            }
        }
    }
}

/// Whether `id` is the same in every lane and iteration.
fn is_fixed(plan: &Plan, id: RecipeId) -> bool {
    plan.is_invariant(id) && matches!(plan[id].op(), Some(Op::Const(_) | Op::Broadcast))
}

/// If `id` counts the iterations from `index` on, or their low bits: what it starts from, if that is a constant.
pub(super) fn counter(plan: &Plan, id: RecipeId, index: RecipeId) -> Option<Option<u64>> {
    match (&plan[id].kind, &plan[id].operands[..]) {
        _ if !plan[id].ty.is_int() || plan[id].ty.bits() < 8 => None,
        (Kind::Induction, &[first, step, now]) => {
            (now == index && plan.constant(step) == Some(1) && plan.is_invariant(first)).then(|| plan.constant(first))
        }
        (Kind::Op(Op::Cast(CastOp::Trunc)), &[x]) => counter(plan, x, index),
        (Kind::Op(Op::Binary(BinaryOp::Add)), &[x, y] | &[y, x])
            if is_fixed(plan, y) && plan[x].kind == Kind::Induction =>
        {
            counter(plan, x, index).map(|first| Some(first?.wrapping_add(plan.constant(y)?)))
        }
        _ => None,
    }
}

/// What the wide `id`, which is made of inductions and what is fixed, is in the lane of `iteration`.
pub(super) fn lane_value(editor: &mut Editor, id: RecipeId, iteration: RecipeId) -> RecipeId {
    let Recipe { kind, ty, operands, .. } = editor.plan[id].clone();
    match kind {
        Kind::Induction => editor.step_to(operands[0], operands[1], iteration),
        Kind::Op(Op::Broadcast) => operands[0],
        Kind::Op(op) => {
            let operands: SmallVec<[_; 3]> =
                operands.iter().map(|&operand| lane_value(editor, operand, iteration)).collect();
            editor.emit(op, ty.lane(), &operands)
        }
        _ => unreachable!("it has been matched"),
    }
}
