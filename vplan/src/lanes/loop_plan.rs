//! The plan of one loop: its fixed regions.

use rustc_hash::FxHashSet;

use super::dependence::Relations;
use super::{Abilities, Reason};
use crate::ir::{BinaryOp, Emit, Flags, Op, Origin, Type};
use crate::plan::{Carry, Editor, Kind, Plan, Quantity, RecipeId, RegionId};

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
    pub abilities: &'a dyn Abilities,
    pub relations: Option<&'a dyn Relations>,
    pub unordered_classes: &'a FxHashSet<(u16, u16)>,
    pub read_past_exit: bool,
    /// The source promises that iterations are independent.
    pub parallel: bool,
    /// See [`LoopHints::invocations`](crate::ir::LoopHints::invocations).
    pub is_shader: bool,
    /// Whether it is an inner loop that is not known to be short, and may have more code for that.
    pub may_be_long_row: bool,
    /// See [`LoopHints::asks_for_vectors`](crate::ir::LoopHints::asks_for_vectors).
    pub asks_for_vectors: bool,
}

impl Context<'_> {
    /// Whether a float reduction or induction whose operations have `flags` may be reordered.
    pub fn may_reorder(&self, flags: Flags) -> bool {
        self.asks_for_vectors || flags.contains(Flags::REASSOCIATE)
    }
}

/// Until it is widened, every type is scalar and each recipe says what one lane does, so one
/// plan serves all vectorization factors.
#[derive(Clone, Debug)]
pub(crate) struct LoopPlan<P> {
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
    /// What is known in its phase.
    pub known: P,
}

impl<P> LoopPlan<P> {
    pub fn new(index_type: Type, known: P) -> Self {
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
        plan.frame.kept.push(index);
        Self { plan, setup, preheader, body, middle, resume, finish, index, known }
    }

    /// The same plan in the next phase.
    pub fn advance<Next>(self, learn: impl FnOnce(P) -> Next) -> LoopPlan<Next> {
        let Self { plan, setup, preheader, body, middle, resume, finish, index, known } = self;
        LoopPlan { plan, setup, preheader, body, middle, resume, finish, index, known: learn(known) }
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
        let (Op::Binary(BinaryOp::Add | BinaryOp::FAdd), &[base, step]) = plan.operation(self.ends(phi).1)? else {
            return None;
        };
        let is_induction = plan[phi].kind == Kind::Phi(Carry::Threaded) && plan[phi].ty.is_vector() && base == phi;
        (is_induction && plan.is_invariant(step)).then_some(step)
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
