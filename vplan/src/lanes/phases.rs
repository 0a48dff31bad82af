//! The phases of a loop's plan, as types. Each holds what is known by then, and a transform takes the one it runs in.
//!
//! ```text
//! Recognizing -> Proving -> Ordered -> Proven -> a copy for each stage
//! ```

use std::ops::{Deref, DerefMut};

use super::LoopPlan;
use super::evolution::{Affine, Evolution};
use super::site::Site;
use super::variation::Variation;
use crate::analysis::{Assumption, Guard};
use crate::ir::{Block, Emit, Op, Origin};
use crate::plan::{Kind, RecipeId, RegionId};

/// The source's phis, exits and inner loops are being turned into recipes that lanes can share.
pub(crate) type Recognizing = LoopPlan<Source>;
/// Each access is being given its form, and made safe to run for many iterations at once.
pub(crate) type Proving = LoopPlan<Accesses>;
/// The dependences have been checked, so from here on no access is added or moved.
pub(crate) type Ordered = LoopPlan<Dependences>;
/// Good for any vectorization factor that its order admits. Its frame is final.
pub(crate) type Proven = LoopPlan<Proof>;

/// What is known while bounds and guards are still being gathered.
#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    /// The memory accesses, in source order.
    pub sites: Vec<Site>,
    /// Whether a round must run to its very end, because the next cannot start anywhere else.
    pub exact_rounds: bool,
    /// Whether the plan leaves out what only the first few iterations do.
    pub skips_opening: bool,
    /// Whether accesses have changed places, which may rest on their masks excluding each other.
    pub keeps_masks: bool,
    /// How many of the last iterations the scalar loop must run.
    pub spare_iterations: u64,
    /// How many slots of the state the scalar loop resumes from; the others only hold live-outs.
    pub resumed_slots: usize,
    /// Invariants that a guard holds to be one.
    pub unit_strides: Vec<RecipeId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    pub draft: Draft,
    /// Whether the last break is the latch's own exit, which [`LoopPlan::finish`] takes.
    pub leaves_by_latch: bool,
    /// The region of each inner loop, those within another first, and its header in the source.
    pub inner_loops: Vec<(RegionId, Block)>,
    /// The header and the trips of each that was written out.
    pub written_out: Vec<(Block, u32)>,
}

pub(crate) struct Accesses {
    pub draft: Draft,
    pub groups: Vec<Group>,
}

pub(crate) struct Dependences {
    pub draft: Draft,
    pub groups: Vec<Group>,
    pub tables: Tables,
    pub order: Order,
}

/// The loads whose whole table is held in registers, each with its number of entries.
pub(crate) type Tables = Vec<(RecipeId, u16)>;

#[derive(Clone, Debug)]
pub(crate) struct Proof {
    pub groups: Vec<Group>,
    pub tables: Tables,
    pub order: Order,
    pub rounds: Rounds,
    /// Whether vector code is sure to have an iteration to run.
    pub is_never_empty: bool,
}

/// Accesses at a constant stride that become one wide access.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// The access, if any, at each element of one stride.
    pub members: Vec<Option<RecipeId>>,
    /// Whether the gaps must not be touched.
    pub masks_gaps: bool,
}

/// How far the dependences let iterations be rearranged.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    /// The most iterations that may be in flight, and the access that says so.
    pub safe_distance: Option<(u64, Origin)>,
    /// Whether running an iteration twice leaves memory as running it once does.
    pub is_repeatable: bool,
}

/// How often the stages run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounds {
    One,
    Several,
    /// Several, each of which must run to its very end.
    Exact,
}

macro_rules! drafts {
    ($($phase:ident),*) => {$(
        impl Deref for $phase {
            type Target = Draft;

            fn deref(&self) -> &Draft {
                &self.draft
            }
        }

        impl DerefMut for $phase {
            fn deref_mut(&mut self) -> &mut Draft {
                &mut self.draft
            }
        }
    )*};
}

drafts!(Source, Accesses, Dependences);

/// A phase in which bounds and guards can be added.
pub(crate) trait Drafting: DerefMut<Target = Draft> {}

impl<P: DerefMut<Target = Draft>> Drafting for P {}

impl Recognizing {
    /// The value of the open `phi` in the very first iteration, unless later ones follow from it by steps that the plan
    /// does not show.
    pub fn initial(&self, phi: RecipeId) -> Option<RecipeId> {
        (!self.known.skips_opening).then(|| self.plan.frame.initial[self.slot(phi) - 1])
    }

    pub fn into_proving(self) -> Proving {
        self.advance(|known| Accesses { draft: known.draft, groups: Vec::new() })
    }

    /// The plan as one that runs one iteration at a time, which needs no proof.
    pub fn into_scalar(self) -> Proven {
        let order = Order { safe_distance: None, is_repeatable: false };
        self.advance(|_| Proof {
            groups: Vec::new(),
            tables: Vec::new(),
            order,
            rounds: Rounds::Exact,
            is_never_empty: false,
        })
    }
}

impl<P: Drafting> LoopPlan<P> {
    /// The forms of integers and pointers, under the assumptions made so far.
    pub fn evolution(&self) -> Evolution {
        Evolution::new(Variation::of(&self.plan, self.body), self.plan.index_type, self.known.unit_strides.clone())
    }

    /// Commits the plan to what `form` assumes.
    pub fn rely_on(&mut self, form: &Affine) {
        form.assumptions.iter().for_each(|&(assumption, value)| self.assume(assumption, value));
        self.known.exact_rounds |= form.is_piecewise();
    }

    /// Makes vector code run only as far as `assumption` is true of `value`.
    pub fn assume(&mut self, assumption: Assumption, value: RecipeId) {
        let frame = &mut self.plan.frame;
        let list = match assumption {
            Assumption::Guard(guard) => return self.guard(guard, value),
            Assumption::Iterations => &mut frame.counts,
            Assumption::Round => &mut frame.rooms,
            Assumption::Piece => &mut frame.pieces,
            Assumption::NoWrap(_) => unreachable!("a loop that has rounds ends one where a value wraps"),
        };
        list.extend((!list.contains(&value)).then_some(value));
    }

    /// Leaves the loop to the scalar code unless `condition` holds.
    pub fn guard(&mut self, guard: Guard, condition: RecipeId) {
        if self.plan.constant(condition) != Some(1) && !self.plan.frame.guards.contains(&(guard, condition)) {
            self.plan.frame.guards.push((guard, condition));
        }
    }

    /// Ends each round after at most `iterations`. A bound that few loops reach just ends the vector code.
    pub fn limit_round(&mut self, iterations: u64) {
        let bound = self.setup().index(iterations.min(u32::MAX.into()));
        self.assume(if iterations < 1 << 28 { Assumption::Round } else { Assumption::Iterations }, bound);
    }

    /// The place among the sites of the load or store `id`.
    pub fn site_of(&self, id: RecipeId) -> Option<usize> {
        self.known.sites.iter().position(|site| site.recipe == Some(id))
    }

    /// Keeps the recipes that the footprint of the site at `place` is made of.
    pub fn keep_footprint(&mut self, place: usize) {
        let terms = self.known.sites[place].footprint.start().into_iter().flat_map(|start| &start.terms);
        self.plan.frame.kept.extend(terms.map(|term| term.0));
    }

    /// Simplifies the body.
    pub fn simplify(&mut self) {
        crate::plan::simplify(&mut self.plan, self.body);
        self.forget_dead_sites();
    }

    /// Removes dead recipes, and the sites of dead loads.
    pub fn remove_dead(&mut self) {
        self.plan.remove_dead();
        self.forget_dead_sites();
    }

    fn forget_dead_sites(&mut self) {
        self.known.sites.retain(|site| site.recipe.is_none_or(|id| self.plan.recipes.contains_key(id)));
    }
}

impl Proven {
    /// Whether the lanes of the load or store `id` lie apart, and belong to no group.
    pub fn is_scattered(&self, id: RecipeId) -> bool {
        let (plan, mut address) = (&self.plan, self.plan[id].operands[0]);
        while let Some((Op::PtrAdd, &[base, _])) = plan.operation(address) {
            address = base;
        }
        let is_adjacent = |step: u64| (step as i32).unsigned_abs() == plan.accessed_type(id).bits() / 8;
        match plan[address].kind {
            Kind::Induction if plan.constant(plan[address].operands[1]).is_some_and(is_adjacent) => false,
            Kind::Packed => false,
            _ => self.known.groups.iter().all(|group| !group.members.contains(&Some(id))),
        }
    }
}
