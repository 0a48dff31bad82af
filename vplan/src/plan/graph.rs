//! A plan, as the analyses see it.

use super::{Editor, Kind, Plan, RecipeId};
use crate::analysis::linear::Invariance;
use crate::analysis::{Graph, Node};
use crate::ir::Type;

impl Graph for Plan {
    type Value = RecipeId;

    fn index_type(&self) -> Type {
        self.index_type
    }

    fn type_of(&self, id: RecipeId) -> Type {
        self[id].ty
    }

    fn node(&self, id: RecipeId) -> Node<'_, RecipeId> {
        let recipe = &self[id];
        match (&recipe.kind, &recipe.operands[..]) {
            (Kind::Op(op), operands) => Node::Operation(op, operands, recipe.flags),
            (&Kind::Input(place), _) => Node::Input(self.inputs[place as usize]),
            (Kind::Merge, ways) => Node::Merge(ways),
            (Kind::Induction, &[start, step, _]) => Node::Counter { number: 0, start, step, flags: recipe.flags },
            _ => Node::Opaque,
        }
    }
}

impl Invariance<RecipeId> for Plan {
    fn is_invariant(&self, id: RecipeId) -> bool {
        Plan::is_invariant(self, id)
    }
}

impl Invariance<RecipeId> for Editor<'_> {
    fn is_invariant(&self, id: RecipeId) -> bool {
        self.plan.is_invariant(id)
    }
}
