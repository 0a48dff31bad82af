//! Spells out, lane after lane, the accesses that may collide and all that lies between them.

use smallvec::SmallVec;

use crate::analysis::linear::Arithmetic;
use crate::ir::{Emit, Flags, Sign};
use crate::lanes::{Outcome, Proven, Reason, Stage, Tail};
use crate::plan::{Editor, Kind, Recipe, RecipeId, RecipeMap, Rewrite};

/// The recipes that run in turn, of which the last stands for all.
pub(super) struct InTurn {
    order: Vec<RecipeId>,
    lanes: u16,
}

impl InTurn {
    pub fn of(loop_plan: &Proven, Stage { vf, tail, .. }: Stage) -> Outcome<Self> {
        let (plan, mut order) = (&loop_plan.plan, Vec::new());
        for &id in &plan[loop_plan.body].recipes {
            let is_user = !order.is_empty() && plan[id].inputs().any(|input| order.contains(&input));
            order.extend((is_user || plan[id].flags.contains(Flags::IN_TURN)).then_some(id));
        }
        match order.first() {
            Some(&first) if vf.scalable || tail == Tail::Evl => {
                loop_plan.blocked(Reason::Impossible("accesses that may collide need fixed vectors".into()), first)
            }
            _ => Ok(Self { order, lanes: vf.min }),
        }
    }

    /// What becomes of `id`, if it is one of them.
    pub fn widen(&self, editor: &mut Editor, id: RecipeId) -> Option<Rewrite> {
        self.order.contains(&id).then_some(())?;
        if self.order.last() == Some(&id) {
            // Every lane is taken out before the first store, after which a load could not be done again.
            let lanes: Vec<_> = (0..self.lanes).map(|lane| self.inputs(editor, lane)).collect();
            lanes.into_iter().for_each(|values| self.run(editor, values));
        }
        Some(Rewrite::Remove)
    }

    fn inputs(&self, editor: &mut Editor, lane: u16) -> RecipeMap<RecipeId> {
        let inputs = self.order.iter().flat_map(|&id| editor.plan[id].inputs());
        let (inputs, mut values): (SmallVec<[_; 8]>, _) =
            (inputs.filter(|input| !self.order.contains(input)).collect(), RecipeMap::new());
        for input in inputs {
            if !values.contains_key(input) {
                values.insert(input, one_lane(editor, input, lane));
            }
        }
        values
    }

    fn run(&self, editor: &mut Editor, mut values: RecipeMap<RecipeId>) {
        for &id in &self.order {
            let mut recipe: Recipe = editor.plan[id].clone();
            recipe.inputs_mut().for_each(|input| *input = values[*input]);
            recipe.flags -= Flags::IN_TURN;
            let value = match recipe.kind {
                Kind::Indexed(scale) => indexed(editor, recipe.operands[0], recipe.operands[1], scale),
                _ => editor.add_simplified(recipe),
            };
            values.insert(id, value);
        }
    }
}

fn one_lane(editor: &mut Editor, value: RecipeId, lane: u16) -> RecipeId {
    let Recipe { kind, operands, ty, .. } = editor.plan[value].clone();
    match kind {
        _ if !ty.is_vector() => value,
        Kind::Indexed(scale) => {
            let index = one_lane(editor, operands[1], lane);
            indexed(editor, operands[0], index, scale)
        }
        _ => {
            let place = editor.index(lane.into());
            editor.extract(value, place)
        }
    }
}

/// What a [`Kind::Indexed`] is for one index.
pub(super) fn indexed(editor: &mut Editor, base: RecipeId, index: RecipeId, scale: u8) -> RecipeId {
    let index = editor.resize(Sign::Signed, index, editor.index_type().bits());
    let bytes = editor.scale(index, scale.into());
    editor.offset(base, bytes)
}
