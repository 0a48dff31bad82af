//! The plan of one loop: its fixed regions, and what the transforms learn on the way.

use rustc_hash::FxHashSet;

use super::{Machine, Reason};
use crate::analysis::affine::{Affine, Evolution};
use crate::analysis::site::Site;
use crate::analysis::variation::Variation;
use crate::ir::{BinaryOp, Emit, Flags, Op, Origin, Type};
use crate::plan::{Carry, Editor, Kind, Plan, Quantity, RecipeId, RegionId, Role};

/// A [`Declined`](super::Declined) whose blocker is still an origin.
#[derive(Clone, Debug)]
pub(crate) struct Blocked {
    pub reason: Reason,
    pub origin: Origin,
}

impl From<Reason> for Blocked {
    fn from(reason: Reason) -> Self {
        Self { reason, origin: Origin::NONE }
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Blocked>;

/// What the transforms may ask about the target and the source.
pub(crate) struct Context<'a> {
    pub machine: &'a dyn Machine,
    pub unordered_classes: &'a FxHashSet<(u16, u16)>,
    pub read_past_exit: bool,
    /// The source promises that iterations are independent.
    pub parallel: bool,
    /// See [`LoopHints::asks_for_vectors`](crate::ir::LoopHints::asks_for_vectors).
    pub asks_for_vectors: bool,
}

impl Context<'_> {
    /// Whether a float reduction or induction whose operations have `flags` may be reordered.
    pub fn may_reorder(&self, flags: Flags) -> bool {
        self.asks_for_vectors || flags.contains(Flags::REASSOCIATE)
    }
}

/// Accesses at a constant stride that become one wide access.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    /// The access, if any, at each element of one stride.
    pub members: Vec<Option<RecipeId>>,
    /// Whether the gaps must not be touched.
    pub masks_gaps: bool,
}

/// Until [`widen`](crate::transform::widen) every type is scalar and each recipe says what one lane does, so one
/// plan serves all vectorization factors.
#[derive(Clone, Debug)]
pub(crate) struct LoopPlan {
    pub plan: Plan,
    /// Invariant scalars: bounds, checks, first addresses.
    pub setup: RegionId,
    /// What one stage needs before its loop.
    pub preheader: RegionId,
    pub body: RegionId,
    /// Turns the loop's vectors back into scalar state.
    pub middle: RegionId,
    /// Hands the state to the scalar loop.
    pub resume: RegionId,
    /// Hands it to the code after the loop.
    pub finish: RegionId,
    /// The number of iterations done before lane 0.
    pub index: RecipeId,
    /// Whether the last break is the latch's own exit, which [`LoopPlan::finish`] takes.
    pub leaves_by_latch: bool,
    /// Whether vector code is sure to have an iteration to run.
    pub is_never_empty: bool,
    /// Whether the stages run more than once.
    pub has_rounds: bool,
    /// Whether a round must run to its very end, because the next cannot start anywhere else.
    pub exact_rounds: bool,
    /// How many of the last iterations the scalar loop must run.
    pub spare_iterations: u64,
    /// How many slots of the state the scalar loop resumes from; the others only hold live-outs.
    pub resumed_slots: usize,
    /// The most trips of an inner loop that was written out.
    pub written_trips: Option<u32>,
    /// Invariants that a check holds to be one.
    pub unit_strides: Vec<RecipeId>,
    /// The memory accesses, in source order.
    pub sites: Vec<Site>,
    pub groups: Vec<Group>,
    /// The most iterations that may be in flight, and the access that says so.
    pub safe_distance: Option<(u64, Origin)>,
    /// Whether running an iteration twice leaves memory as running it once does.
    pub repeatable: bool,
}

impl LoopPlan {
    pub fn new(index_type: Type) -> Self {
        let mut plan = Plan::new(index_type);
        let [setup, preheader, body, middle, resume, finish] =
            ["setup", "vector.ph", "vector.body", "middle.block", "scalar.ph", "exit"]
                .map(|name| plan.add_region(name));
        plan.invariant_regions = Some([setup, preheader]);
        [middle, resume, finish].into_iter().for_each(|region| plan[region].follows_loop = true);
        for region in [setup, preheader, body, middle, resume, finish] {
            let kind = if region == body { Kind::Loop(region) } else { Kind::Block(region) };
            plan.edit(plan.root).recipe(kind, Type::VOID, &[]);
        }
        let start = plan.edit(preheader).recipe(Kind::State(0), index_type, &[]);
        let index = plan.edit(body).phi(Carry::Index, start);
        plan.pins.push((Role::Kept, index));
        Self {
            plan,
            setup,
            preheader,
            body,
            middle,
            resume,
            finish,
            index,
            leaves_by_latch: false,
            is_never_empty: false,
            has_rounds: false,
            exact_rounds: false,
            spare_iterations: 0,
            resumed_slots: 0,
            written_trips: None,
            unit_strides: Vec::new(),
            sites: Vec::new(),
            groups: Vec::new(),
            safe_distance: None,
            repeatable: true,
        }
    }

    /// An editor at the end of the set-up.
    pub fn setup(&mut self) -> Editor<'_> {
        self.plan.edit(self.setup)
    }

    /// An editor at the end of the body.
    pub fn body(&mut self) -> Editor<'_> {
        self.plan.edit(self.body)
    }

    /// The recipes directly in the body that satisfy `wanted`.
    pub fn find(&self, wanted: impl Fn(&Kind) -> bool) -> Vec<RecipeId> {
        self.plan[self.body].recipes.iter().copied().filter(|&id| wanted(&self.plan[id].kind)).collect()
    }

    /// The phis of the source loop that no transform has claimed yet.
    pub fn open_phis(&self) -> Vec<RecipeId> {
        self.find(|kind| *kind == Kind::Phi(Carry::Value))
    }

    /// The exits that depend on data.
    pub fn breaks(&self) -> Vec<RecipeId> {
        self.find(|kind| *kind == Kind::Break)
    }

    /// Whether an exit depends on data, be it a break or a way straight to the scalar loop.
    pub fn has_early_exit(&self) -> bool {
        self.plan[self.body].recipes.iter().any(|&id| matches!(self.plan[id].kind, Kind::Break | Kind::If(_)))
    }

    /// The value of `phi` on entry to the stage, and in the next iteration.
    pub fn ends(&self, phi: RecipeId) -> (RecipeId, RecipeId) {
        (self.plan[phi].operands[0], self.plan[phi].operands[1])
    }

    /// The invariant that each iteration adds to `phi`, if that is a vector induction.
    pub fn vector_step(&self, phi: RecipeId) -> Option<RecipeId> {
        let plan = &self.plan;
        let (Op::Binary(BinaryOp::Add), &[base, step]) = plan.operation(self.ends(phi).1)? else { return None };
        let is_induction = plan[phi].kind == Kind::Phi(Carry::Threaded) && plan[phi].ty.is_vector() && base == phi;
        (is_induction && plan.is_invariant(step)).then_some(step)
    }

    /// The value of the open `phi` in the very first iteration.
    pub fn initial(&self, phi: RecipeId) -> RecipeId {
        self.plan.pinned(Role::Initial).nth(self.slot(phi) - 1).expect("each slot has a first value")
    }

    /// The slot of the state that the open `phi` starts from.
    pub fn slot(&self, phi: RecipeId) -> usize {
        match self.plan[self.ends(phi).0].kind {
            Kind::State(slot) => slot.into(),
            _ => unreachable!("an open phi starts from its slot"),
        }
    }

    /// Builds, after the loop, what the slot of the open `phi` holds for the next stage.
    pub fn set_result(&mut self, phi: RecipeId, build: impl FnOnce(&mut Editor) -> RecipeId) {
        let slot = self.slot(phi);
        let result = self.after_loop(build);
        let handover = self.handover();
        self.plan[handover].operands[slot] = result;
    }

    /// The yield that hands the state to the next stage.
    pub fn handover(&self) -> RecipeId {
        *self.plan[self.middle].recipes.last().expect("the middle ends in a yield")
    }

    /// Adds recipes to the middle, before its yield.
    pub fn after_loop<T>(&mut self, build: impl FnOnce(&mut Editor) -> T) -> T {
        let handover = self.plan[self.middle].recipes.pop();
        let built = build(&mut self.plan.edit(self.middle));
        self.plan[self.middle].recipes.extend(handover);
        built
    }

    /// Pins `value` in `role`, once.
    pub fn pin(&mut self, role: Role, value: RecipeId) {
        let always_holds = matches!(role, Role::Check(_)) && self.plan.constant(value) == Some(1);
        if !always_holds && !self.plan.pins.contains(&(role, value)) {
            self.plan.pins.push((role, value));
        }
    }

    /// Ends each round after at most `iterations`. A bound that few loops reach just ends the vector code.
    pub fn limit_round(&mut self, iterations: u64) {
        let bound = self.setup().index(iterations.min(u32::MAX.into()));
        self.pin(if iterations < 1 << 28 { Role::Room } else { Role::Count }, bound);
    }

    /// The forms of integers and pointers, under the assumptions made so far.
    pub fn evolution(&self) -> Evolution {
        Evolution::new(Variation::of(&self.plan, self.body), self.unit_strides.clone())
    }

    /// Commits the plan to what `form` needs.
    pub fn rely_on(&mut self, form: &Affine) {
        form.needs.iter().for_each(|&(role, value)| self.pin(role, value));
        self.exact_rounds |= form.is_piecewise();
    }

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
            _ => self.groups.iter().all(|group| !group.members.contains(&Some(id))),
        }
    }

    /// The place among the sites of the load or store `id`.
    pub fn site_of(&self, id: RecipeId) -> Option<usize> {
        self.sites.iter().position(|site| site.recipe == Some(id))
    }

    /// Keeps the recipes that the footprint of the site at `place` is made of.
    pub fn keep_footprint(&mut self, place: usize) {
        let terms = self.sites[place].footprint.start().map(|start| start.terms.clone());
        terms.into_iter().flatten().for_each(|(term, _)| self.pin(Role::Kept, term));
    }

    /// Simplifies the body.
    pub fn simplify(&mut self) {
        crate::transform::simplify(&mut self.plan, self.body);
        self.forget_dead_sites();
    }

    /// Removes dead recipes, and the sites of dead loads.
    pub fn remove_dead(&mut self) {
        self.plan.remove_dead();
        self.forget_dead_sites();
    }

    fn forget_dead_sites(&mut self) {
        self.sites.retain(|site| site.recipe.is_none_or(|id| self.plan.recipes.contains_key(id)));
    }

    /// The refusal for `reason`, blaming `blocker`.
    pub fn blocked<T>(&self, reason: Reason, blocker: RecipeId) -> Outcome<T> {
        Err(Blocked { reason, origin: self.plan[blocker].origin })
    }
}

impl Editor<'_> {
    /// The one recipe for `quantity`, in the set-up.
    pub(crate) fn quantity(&mut self, quantity: Quantity) -> RecipeId {
        let [setup, _] = self.plan.invariant_regions.expect("only loop plans have quantities");
        let (kind, ty) = (Kind::Quantity(quantity), self.index_type());
        let known = self.plan[setup].recipes.iter().copied().find(|&id| self.plan[id].kind == kind);
        known.unwrap_or_else(|| self.plan.edit(setup).recipe(kind, ty, &[]))
    }

    /// What `phi` holds when the loop has stopped.
    pub(crate) fn final_value(&mut self, phi: RecipeId) -> RecipeId {
        self.recipe(Kind::Final, self.type_of(phi), &[phi])
    }
}
