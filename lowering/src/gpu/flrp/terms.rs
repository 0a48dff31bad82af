//! The instructions that each form of each flrp needs, numbered so that equal ones have one name.
//!
//! Forms are expanded and selected by the code that does so for the result, in a scratch copy of the plan.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::ir::{Emit, Flags, Op, Type};
use vplan_core::plan::{Plan, RecipeId, RecipeMap, RegionId};
use vplan_core::shading::{FlrpForm, as_flrp};

use super::candidates;
use crate::gpu::Context;
use crate::gpu::select::{Place, Selector, Source, fusing_pays, select};

/// An instruction, or the move of a constant or uniform. It is free where an equal one already stands in its own
/// region or in one around that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    pub value: RecipeId,
    pub region: RegionId,
}

/// One way to do what a [`Need`] asks for.
pub struct Way {
    /// The form, if the need is an flrp's.
    pub form: Option<FlrpForm>,
    /// Each term, with its number of instructions.
    pub terms: SmallVec<[(Term, u32); 6]>,
}

/// An flrp, or an instruction that is there anyway and that some form could share.
pub struct Need {
    pub recipe: RecipeId,
    pub ways: Vec<Way>,
}

/// The needs of `plan`, in the order in which they run.
pub fn needs(plan: &Plan, context: Context) -> Vec<Need> {
    let order = plan.walk(plan.root);
    let mut graph = Numbered::new(plan);
    let numbers = graph.number(&order);
    let mut ways: RecipeMap<Vec<Way>> = RecipeMap::new();
    for &id in order.iter().filter(|&&id| as_flrp(plan, id).is_some()) {
        ways.insert(id, candidates(plan, context, id).map(|form| graph.way(id, form, context)).collect());
    }
    let wanted: RecipeMap<()> =
        ways.values().flatten().flat_map(|way| &way.terms).map(|(term, _)| (term.value, ())).collect();
    let fixed = |recipe, region| {
        let value = numbers.get(recipe).copied().unwrap_or(recipe);
        let terms = SmallVec::from_slice(&[(Term { value, region }, 1)]);
        wanted.contains_key(value).then(|| Need { recipe, ways: vec![Way { form: None, terms }] })
    };
    let (selector, selection) = (Selector { plan, context }, select(plan, context));
    let (mut moves, mut needs) = (RecipeMap::new(), Vec::new());
    for &id in &order {
        if let Some(ways) = ways.remove(id) {
            needs.push(Need { recipe: id, ways });
        } else if let Some(instruction) = selection.get(id).filter(|_| !selector.is_modifier(id)) {
            let is_move = |source: &&Source| source.place == Place::Moved || selector.is_modifier(source.value);
            moves.extend(instruction.sources.iter().filter(is_move).map(|source| (source.value, ())));
            needs.extend(plan[id].region.and_then(|region| fixed(id, region)));
        }
    }
    moves.keys().filter_map(|value| fixed(value, plan.root)).chain(needs).collect()
}

/// A plan in which equal operations are one recipe, wherever they stand.
pub struct Numbered {
    pub plan: Plan,
    known: FxHashMap<(Op, SmallVec<[RecipeId; 4]>), RecipeId>,
    /// What the current expansion has asked for.
    pub touched: Vec<RecipeId>,
}

impl Numbered {
    pub fn new(plan: &Plan) -> Self {
        Self { plan: plan.clone(), known: FxHashMap::default(), touched: Vec::new() }
    }

    /// Makes all uses refer to the first of equal recipes, and returns that one for each.
    fn number(&mut self, order: &[RecipeId]) -> RecipeMap<RecipeId> {
        let mut numbers: RecipeMap<RecipeId> = RecipeMap::new();
        for &id in order {
            let recipe = &mut self.plan[id];
            recipe.inputs_mut().for_each(|input| *input = numbers.get(*input).copied().unwrap_or(*input));
            let op = recipe.op().filter(|op| op.effects().is_empty() && recipe.ty.is_float());
            numbers
                .insert(id, op.map_or(id, |op| *self.known.entry((op.clone(), recipe.operands.clone())).or_insert(id)));
        }
        numbers
    }

    fn way(&mut self, id: RecipeId, form: FlrpForm, context: Context) -> Way {
        let (operands, flags) = (as_flrp(&self.plan, id).expect("only flrps have forms"), self.plan[id].flags);
        let (root, region) = (self.plan.root, self.plan[id].region.unwrap_or(self.plan.root));
        self.touched.clear();
        let result = form.expand(self, operands, flags, |graph, sum| fusing_pays(&graph.plan, context, sum));
        let selector = Selector { plan: &self.plan, context };
        let (mut pending, mut terms) = (vec![result], SmallVec::new());
        while let Some(value) = pending.pop() {
            // A modifier that comes up here is one that its user could not take in. It is a move, made once.
            let is_own = self.touched.contains(&value) || selector.is_modifier(value);
            let region = if selector.is_modifier(value) { root } else { region };
            let Some(instruction) = is_own.then(|| selector.instruction(value)).flatten() else { continue };
            terms.push((Term { value, region }, instruction.form.cost(context.gpu).instructions));
            for source in &instruction.sources {
                match source.place {
                    Place::Register => pending.push(source.value),
                    Place::Moved => terms.push((Term { value: source.value, region: root }, 1)),
                    Place::Direct => {}
                }
            }
        }
        Way { form: Some(form), terms }
    }
}

impl Emit for Numbered {
    type Value = RecipeId;

    fn index_type(&self) -> Type {
        self.plan.index_type
    }

    fn type_of(&self, value: RecipeId) -> Type {
        self.plan[value].ty
    }

    fn definition(&self, value: RecipeId) -> Option<(&Op, &[RecipeId])> {
        self.plan.operation(value)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[RecipeId], flags: Flags) -> RecipeId {
        let root = self.plan.root;
        let mut editor = self.plan.edit(root);
        if op.floats() {
            return editor.append(op, ty, operands, flags);
        }
        let key = (op.clone(), SmallVec::from_slice(operands));
        let id = *self.known.entry(key).or_insert_with(|| editor.append(op, ty, operands, flags));
        self.touched.push(id);
        id
    }
}
