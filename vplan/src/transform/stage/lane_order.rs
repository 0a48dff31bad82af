//! Leaves lanes in the order that is cheapest to load and store, where nothing in the loop cares about their order.
//!
//! Lane-wise work is then done in that order. That is all or nothing: if one user needs the lanes in the order of
//! the iterations, moving the shuffles would only repeat them.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::ir::{BinaryOp, Emit, Op, low_bits};
use crate::lanes::{Abilities, Proven};
use crate::plan::{Across, Editor, Kind, Plan, Recipe, RecipeId, RecipeMap, Rewrite};

/// Wider registers are made of blocks of this many bits, and shuffles within the blocks cost least.
const BLOCK_BITS: u32 = 128;

/// An order of lanes other than that of the iterations.
#[derive(Clone, Copy)]
enum Order {
    /// That of memory, in a loop that walks backwards. It needs no reverses.
    Reversed,
    /// What comes of splitting pairs within each block, in registers of `lanes` lanes of `bits`.
    Blocks { bits: u32, lanes: u16 },
}

/// How a recipe treats the order of lanes.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It has a cheaper twin that gives the other order.
    Entry,
    /// It has a cheaper twin that takes the other order.
    Exit,
    LaneWise,
    /// It gives the same in any order.
    Fold,
    Ordered,
}

pub(crate) fn reorder_lanes(loop_plan: &mut Proven, abilities: &dyn Abilities) {
    let plan = &loop_plan.plan;
    let suggested = |wanted: fn(&Op) -> bool| {
        plan[loop_plan.body].recipes.iter().find(|&&id| plan[id].op().is_some_and(wanted)).map(|&id| plan[id].ty)
    };
    let reversed = suggested(|op| *op == Op::Reverse).map(|_| Order::Reversed);
    let pairs = suggested(|op| matches!(op, Op::Deinterleave { factor: 2, .. })).filter(|ty| ty.bits() >= 32);
    let blocks = pairs.and_then(|ty| {
        let (bits, lanes) = (ty.bits(), abilities.lanes(ty.bits()).min.min(ty.lanes.min));
        (!ty.lanes.scalable && bits * u32::from(lanes) > BLOCK_BITS).then_some(Order::Blocks { bits, lanes })
    });
    if let Some(order) = reversed.or(blocks).filter(|&order| nothing_cares(loop_plan, order)) {
        reorder(loop_plan, order);
    }
}

fn reorder(loop_plan: &mut Proven, order: Order) {
    // Each value that has one, with its lanes in the other order.
    let mut twins = RecipeMap::new();
    loop_plan.plan.rewrite(loop_plan.body, |editor, id| {
        let mut recipe = editor.plan[id].clone();
        let takes_twin = recipe.inputs().any(|input| twins.contains_key(input) && !is_counter(editor.plan, input));
        for input in recipe.inputs_mut().filter(|_| takes_twin) {
            if is_counter(editor.plan, *input) && !twins.contains_key(*input) {
                twins.insert(*input, order.counter(editor, *input));
            }
            *input = twins.get(*input).copied().unwrap_or(*input);
        }
        match (order.role(editor.plan, id, takes_twin), takes_twin) {
            (Role::Entry, _) => _ = twins.insert(id, order.shuffle(editor, &recipe)),
            (Role::Exit, _) => return Rewrite::Replace(order.shuffle(editor, &recipe)),
            (Role::LaneWise, true) => _ = twins.insert(id, editor.add(recipe)),
            (Role::Fold, true) => editor.plan[id] = recipe,
            (Role::LaneWise | Role::Fold | Role::Ordered, _) => {}
        }
        Rewrite::Keep
    });
    loop_plan.plan.remove_dead();
}

impl Order {
    fn role(self, plan: &Plan, id: RecipeId, takes_twin: bool) -> Role {
        let recipe = &plan[id];
        let splits = |bits| recipe.ty.bits() == bits && !recipe.ty.is_pointer();
        match (&recipe.kind, self) {
            _ if recipe.length.is_some() => Role::Ordered,
            (Kind::Op(Op::Reverse), Self::Reversed) if takes_twin => Role::Exit,
            (Kind::Op(Op::Reverse), Self::Reversed) => Role::Entry,
            (Kind::Op(Op::Deinterleave { factor: 2, .. }), Self::Blocks { bits, .. })
                if splits(bits) && !takes_twin =>
            {
                Role::Entry
            }
            (Kind::Op(Op::Interleave), Self::Blocks { bits, .. })
                if splits(bits) && takes_twin && recipe.operands.len() == 2 =>
            {
                Role::Exit
            }
            (Kind::Op(op), _) if op.is_lane_wise() && recipe.ty.is_vector() => Role::LaneWise,
            (Kind::Across(Across::AnyOf), _) => Role::Fold,
            (Kind::Accumulate(_) | Kind::Expression(_), _)
                if recipe.ty.is_vector() && recipe.kind.effects().is_empty() =>
            {
                Role::Fold
            }
            _ => Role::Ordered,
        }
    }

    /// The iteration that `lane` of `count` stands for.
    fn iteration(self, lane: u16, count: u16) -> u16 {
        let Self::Blocks { bits, lanes } = self else { return count - 1 - lane };
        // The first half of each block comes from one register of pairs, and the second half from the next.
        let half = (BLOCK_BITS / bits / 2) as u16;
        let (register, block) = (lane / lanes * 2 + lane / half % 2, lane % lanes / half / 2);
        register * lanes / 2 + block * half + lane % half
    }

    /// The cheaper twin of an entry or an exit.
    fn shuffle(self, editor: &mut Editor, recipe: &Recipe) -> RecipeId {
        let (count, operands) = (recipe.ty.lanes.min, &recipe.operands);
        let indices: Vec<u16> = match recipe.op() {
            Some(Op::Reverse) => return operands[0],
            Some(&Op::Deinterleave { member, .. }) => {
                (0..count).map(|lane| 2 * self.iteration(lane, count) + u16::from(member)).collect()
            }
            _ => (0..count).sorted_by_key(|lane| self.iteration(lane % (count / 2), count / 2)).collect(),
        };
        editor.emit(Op::Shuffle(indices.into()), recipe.ty, &[operands[0], operands[operands.len() - 1]])
    }

    /// The twin of an integer induction, which differs from it by an invariant.
    fn counter(self, editor: &mut Editor, induction: RecipeId) -> RecipeId {
        let (ty, step) = (editor.type_of(induction), editor.plan[induction].operands[1]);
        let ahead =
            |lane| u64::from(self.iteration(lane, ty.lanes.min)).wrapping_sub(lane.into()) & low_bits(ty.bits());
        let steps = editor.emit(Op::ConstLanes((0..ty.lanes.min).map(ahead).collect()), ty, &[]);
        let step = editor.broadcast(step, ty.lanes);
        let distances = editor.binary(BinaryOp::Mul, steps, step);
        editor.binary(BinaryOp::Add, induction, distances)
    }
}

fn is_counter(plan: &Plan, id: RecipeId) -> bool {
    let ty = plan[id].ty;
    plan[id].kind == Kind::Induction && ty.is_int() && ty.is_vector() && !ty.lanes.scalable
}

fn nothing_cares(loop_plan: &mut Proven, order: Order) -> bool {
    let (body, mut reordered) = (loop_plan.body(), RecipeMap::new());
    for id in body.plan.walk(body.region) {
        let takes_twin = body.plan[id].inputs().any(|input| reordered.contains_key(input));
        let is_direct = body.plan[id].region == Some(body.region);
        let role = if is_direct { order.role(body.plan, id, takes_twin) } else { Role::Ordered };
        // The first operand of a reduction holds its sums, whose order is its own.
        let sums = usize::from(role == Role::Fold && body.plan[id].ty.is_vector());
        let inputs: SmallVec<[RecipeId; 4]> = body.plan[id].inputs().skip(sums).collect();
        let is_free = |&input: &RecipeId| {
            reordered.contains_key(input) || is_uniform(&body, input) || is_counter(body.plan, input)
        };
        if takes_twin && (role == Role::Ordered || !inputs.iter().all(is_free)) {
            return false;
        }
        if role == Role::Entry || role == Role::LaneWise && takes_twin {
            reordered.insert(id, ());
        }
    }
    let is_carried = |&id: &RecipeId| {
        matches!(body.plan[id].kind, Kind::Phi(_)) && reordered.contains_key(body.plan[id].operands[1])
    };
    !reordered.is_empty() && !body.plan[body.region].recipes.iter().any(is_carried)
}

fn is_uniform(body: &Editor, value: RecipeId) -> bool {
    !body.type_of(value).is_vector() || matches!(body.definition(value), Some((Op::Const(_) | Op::Broadcast, _)))
}
