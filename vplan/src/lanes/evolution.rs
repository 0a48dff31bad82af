//! The affine forms of a plan's recipes, with their terms expanded into recipes.

use rustc_hash::FxHashMap;

use super::variation::Variation;
use crate::analysis::linear::Invariance;
use crate::analysis::scev::{Loops, Scev};
use crate::analysis::terms::{Leaf, Term};
use crate::analysis::{Graph, Node, linear, scev};
use crate::ir::Type;
use crate::plan::{Editor, Kind, Plan, Quantity, RecipeId, RegionId};

pub(crate) type Linear = linear::Linear<RecipeId>;

/// A value whose start and step are the same in every lane.
pub(crate) type Affine = scev::Affine<RecipeId>;

pub(crate) struct Evolution {
    pub variation: Variation,
    scev: Scev<RecipeId>,
    expanded: FxHashMap<Term, RecipeId>,
    /// The region for which those were made. Another may not see them.
    region: Option<RegionId>,
}

impl Evolution {
    pub fn new(variation: Variation, index_type: Type, ones: Vec<RecipeId>) -> Self {
        Self { variation, scev: Scev::new(index_type, ones), expanded: FxHashMap::default(), region: None }
    }

    /// The form of `id`, if it has one. The uniform recipes that it is made of are added through `editor`.
    pub fn of(&mut self, editor: &mut Editor, id: RecipeId) -> Option<Affine> {
        let form = self.scev.of(&VectorLoop { plan: editor.plan, variation: &self.variation }, id)?;
        if self.region.replace(editor.region) != Some(editor.region) {
            self.expanded.retain(|_, &mut made| editor.plan.is_invariant(made));
        }
        let bits = editor.plan[id].ty.element.bits(editor.plan.index_type.bits() as u8);
        let editor = &mut Editor { never_traps: true, ..editor.at(editor.region) };
        let mut expand =
            |editor: &mut Editor, term| self.scev.terms.expand(term, editor, &mut self.expanded, &mut leaf);
        let assumptions =
            form.assumptions.iter().map(|&(assumption, term)| (assumption, expand(editor, term))).collect();
        let start = form.start.map(editor, bits, &mut expand);
        let steps = form.steps.iter().map(|step| step.map(editor, bits, &mut expand)).collect();
        Some(Affine { start, steps, assumptions }.trimmed())
    }

    /// The start and step of `id` as invariant recipes, if they hold throughout the loop.
    pub fn start_and_step(&mut self, editor: &mut Editor, id: RecipeId) -> Option<(RecipeId, RecipeId)> {
        let recipe = &editor.plan[id];
        if recipe.kind == Kind::Induction {
            return Some((recipe.operands[0], recipe.operands[1]));
        }
        let (ty, form) = (recipe.ty, self.of(editor, id)?);
        let is_known =
            form.assumptions.is_empty() && form.start.is_invariant(editor) && form.step().is_invariant(editor);
        let step_type = if ty.is_pointer() { editor.plan.index_type } else { ty };
        is_known.then(|| (form.start.build(editor, ty), form.step().build(editor, step_type)))
    }
}

fn leaf(editor: &mut Editor, leaf: Leaf<RecipeId>) -> RecipeId {
    match leaf {
        Leaf::Value(id) => id,
        Leaf::RoundStart => editor.quantity(Quantity::RoundStart),
    }
}

/// A plan in which the vector loop is the one that is studied. What only an inner loop changes does not vary.
struct VectorLoop<'a> {
    plan: &'a Plan,
    variation: &'a Variation,
}

impl Graph for VectorLoop<'_> {
    type Value = RecipeId;

    fn index_type(&self) -> Type {
        self.plan.index_type
    }

    fn type_of(&self, id: RecipeId) -> Type {
        self.plan[id].ty
    }

    fn node(&self, id: RecipeId) -> Node<'_, RecipeId> {
        self.plan.node(id)
    }
}

impl Invariance<RecipeId> for VectorLoop<'_> {
    fn is_invariant(&self, id: RecipeId) -> bool {
        self.plan.is_invariant(id)
    }
}

impl Loops for VectorLoop<'_> {
    const HAS_ROUNDS: bool = true;

    fn varies(&self, id: RecipeId) -> bool {
        self.variation.varies(id) || self.plan[id].kind == Kind::Induction
    }
}
