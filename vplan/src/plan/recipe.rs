//! The kinds of recipe and what each means.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Expression, RecipeId, RegionId};
use crate::ir::{BinaryOp, Effects, Flags, Op, Origin, Type};

/// One step of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// What it does.
    pub kind: Kind,
    /// The type of its value: a vector where lanes differ, else one scalar for all of them.
    pub ty: Type,
    /// In the order that the kind documents.
    pub operands: SmallVec<[RecipeId; 4]>,
    /// The lanes for which it runs.
    pub mask: Option<RecipeId>,
    /// Its explicit vector length.
    pub length: Option<RecipeId>,
    /// Its promises and permissions.
    pub flags: Flags,
    /// Where it came from.
    pub origin: Origin,
    /// Where it stands, unless it floats.
    pub region: Option<RegionId>,
}

impl Recipe {
    /// A recipe on all lanes that stands nowhere yet.
    pub fn new(kind: Kind, ty: Type, operands: &[RecipeId]) -> Self {
        let (operands, flags) = (SmallVec::from_slice(operands), Flags::empty());
        Self { kind, ty, operands, mask: None, length: None, flags, origin: Origin::NONE, region: None }
    }

    /// The same under `mask`.
    pub fn masked(self, mask: Option<RecipeId>) -> Self {
        Self { mask, ..self }
    }

    /// Its operation, if it is a plain one.
    pub fn op(&self) -> Option<&Op> {
        match &self.kind {
            Kind::Op(op) => Some(op),
            _ => None,
        }
    }

    /// The operands, the mask and the length.
    pub fn inputs(&self) -> impl Iterator<Item = RecipeId> + '_ {
        self.operands.iter().copied().chain(self.mask).chain(self.length)
    }

    /// The same, for rewriting.
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut RecipeId> {
        self.operands.iter_mut().chain(&mut self.mask).chain(&mut self.length)
    }
}

/// What a recipe does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// An operation of the IR.
    Op(Op),
    /// A value from outside, by its place in [`Plan::inputs`](super::Plan::inputs). Floats.
    Input(u32),

    /// Runs its region.
    Block(RegionId),
    /// `(condition)`: runs the first region if the scalar holds, else the second.
    If([RegionId; 2]),
    /// Repeats its region, whose phis come first, until a break. If it has a mask, which is a scalar, and that does not
    /// hold, it is skipped and its merges are zero.
    Loop(RegionId),
    /// `(condition)`: leaves the nearest loop if the scalar holds.
    Break,
    /// Follows an `If`, with an operand per region, or a `Loop`, with one per break: the one for the way taken.
    Merge,
    /// `(start, next)`: `start` in the first iteration, then the previous iteration's `next`.
    Phi(Carry),
    /// `(phi)`, after the vector loop: what the phi would be in the first iteration that did not complete. Until
    /// the state is assigned it may name any value, and in the exit means the value in the last iteration.
    Final,

    /// `(start, step, index)`: lane `l` is `start + (index + l) * step`; a scalar is lane 0.
    Induction,
    /// `(pointer)`: where the last lane, or the last within `length`, is if lanes are this many bytes apart.
    EndPointer(i64),
    /// `(sums, x)`: folds the active lanes of `x` into `sums`. That has as many lanes, or fewer for a partial
    /// reduction, or is a scalar. A scalar float takes them in order, and may have several `x` for each lane.
    Accumulate(BinaryOp),
    /// `(x)`: lane `l` is the active lanes of `x` up to `l`, folded.
    Scan(BinaryOp),
    /// `(h, x, factor)`: the scalar `h` after `h = h * factor + x` for each active lane in order. The product is a
    /// `Mul`, or an `And` with a factor of all ones or none.
    Horner(BinaryOp),
    /// `(x, factor)`: lane `l` is such an `h` after the lanes up to `l`, from zero.
    HornerScan(BinaryOp),
    /// `(previous, x)`: each lane is the lane of `x` before it, and the first is the last of `previous`.
    Splice,
    /// `(x)`: its last lane, or the last within `length`, as a scalar.
    LastLane,
    /// `(pointer, origin)`: addresses that give the active lanes of an access consecutive elements from the scalar
    /// `pointer` on. `origin` is where that points in the first iteration of the loop.
    Packed,
    /// `(base, index)`: the address `base + sext(index) * scale`, for a gather or scatter.
    Indexed(u8),
    /// `(test, pointer, index)`: `test`, which is known to equal the bit at `index + l` of the bytes at `pointer`.
    Bit,
    /// `(pointer, index, if_clear, if_set)`: replaces the bit at `index + l` of the bytes at `pointer` by the third
    /// operand where it is clear, and by the fourth where it is set.
    SetBit,
    /// `(count)`: the lanes below the scalar `count`.
    HeaderMask,
    /// `(mask)`: the lanes of `mask` that stand for iterations. Only tail folding makes that fewer.
    Active,
    /// Recipes that are priced and unrolled as one.
    Expression(Arc<Expression>),
    /// The vector operation, done one active lane at a time.
    Replicate(Op),
    /// `(tuple0, tuple1, ..)`: a tuple of vectors from a tuple per lane.
    BuildStructVector,
    /// An operation that takes all unrolled parts of a value as its operands.
    Across(Across),

    /// A number that is only known once the stages are chosen.
    Quantity(Quantity),
    /// What this slot of the state holds on entry. Slot 0 is the number of iterations done.
    State(u16),
    /// `(values..)`: ends this piece of the plan.
    Yield(Destination),
}

/// What a phi carries, which decides how it is widened and unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Carry {
    /// A value of the source loop, per lane.
    Value,
    /// The number of iterations done before lane 0.
    Index,
    /// State that each unrolled part hands to the next.
    Threaded,
    /// The previous vector of a recurrence, of which only the last lane counts. Threaded too.
    Recurrence,
    /// A total so far, the same in every lane. Threaded too.
    Running,
    /// Running results, of which each part has its own.
    Accumulator,
}

/// An operation on all unrolled parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Across {
    /// `(masks..)`: whether any lane of any part is on.
    AnyOf,
    /// `(masks..)`: the first lane that is on, counting through the parts.
    FirstActiveLane,
    /// `(lane, vectors..)`: that lane, counting through the parts.
    ExtractLane,
    /// `(vectors..)`: all lanes of all parts, folded into a scalar.
    Reduce(BinaryOp),
    /// `(factor, vectors..)`: by lane, `h = h * factor + part` over the parts.
    Horner,
}

impl Across {
    /// How many operands come before the parts.
    pub fn leading_operands(self) -> usize {
        match self {
            Self::AnyOf | Self::FirstActiveLane | Self::Reduce(_) => 0,
            Self::ExtractLane | Self::Horner => 1,
        }
    }
}

/// An index that all stages share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantity {
    /// The iteration at which this round starts.
    RoundStart,
    /// The iteration at which it ends.
    Limit,
    /// The lanes of the first stage.
    Lanes,
    /// The most iterations whose memory accesses may be out of order.
    Window,
}

/// Where a [`Kind::Yield`] sends its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// They are the state for the next stage.
    NextStage,
    /// They are the state, and no more vector code runs.
    LastStage,
    /// They are the arguments of the scalar loop's header.
    ScalarLoop,
    /// They are the arguments of the scalar loop's exit.
    Exit,
}

impl Kind {
    /// The regions that it holds.
    pub fn regions(&self) -> &[RegionId] {
        match self {
            Self::Block(region) | Self::Loop(region) => std::slice::from_ref(region),
            Self::If(regions) => regions,
            _ => &[],
        }
    }

    /// The same, for rewriting.
    pub fn regions_mut(&mut self) -> &mut [RegionId] {
        match self {
            Self::Block(region) | Self::Loop(region) => std::slice::from_mut(region),
            Self::If(regions) => regions,
            _ => &mut [],
        }
    }

    /// Whether it touches memory or can be observed, so that its order among other such recipes matters.
    pub fn is_anchored(&self) -> bool {
        self.effects().intersects(Effects::READS | Effects::WRITES | Effects::OBSERVABLE)
    }

    /// What it may do besides yielding a value.
    pub fn effects(&self) -> Effects {
        match self {
            Self::Op(op) | Self::Replicate(op) => op.effects(),
            Self::Expression(expression) => expression.members.iter().map(|member| member.op.effects()).collect(),
            Self::SetBit => Effects::READS | Effects::WRITES | Effects::TRAPS,
            Self::Block(_) | Self::If(_) | Self::Loop(_) | Self::Break | Self::Yield(_) => Effects::OBSERVABLE,
            Self::Input(_) | Self::Merge | Self::Phi(_) | Self::State(_) => Effects::UNIQUE,
            Self::Final
            | Self::Induction
            | Self::EndPointer(_)
            | Self::Accumulate(_)
            | Self::Scan(_)
            | Self::Horner(_)
            | Self::HornerScan(_)
            | Self::Splice
            | Self::LastLane
            | Self::Packed
            | Self::Bit
            | Self::Indexed(_)
            | Self::HeaderMask
            | Self::Active
            | Self::BuildStructVector
            | Self::Across(_)
            | Self::Quantity(_) => Effects::empty(),
        }
    }
}
