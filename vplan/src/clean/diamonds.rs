//! Turns a branch whose short arms meet again at once into selects.

use super::edit::{Flow, Replacements, absorb, is_speculatable};
use crate::ir::*;

/// The most instructions in an arm, and the most selects, that cost less than a branch that is hard to predict.
const LIMIT: usize = 4;

/// Returns whether it converted any. Inner diamonds go first, so that those around them can follow.
pub(super) fn convert_diamonds(function: &mut Function) -> bool {
    let flow = Flow::prune(function);
    let mut ways_in: Vec<usize> = flow.incoming.iter().map(|edges| edges.len()).collect();
    let (mut replacements, mut changed) = (Replacements::default(), false);
    for &block in &flow.post_order {
        let Terminator::Branch(condition, edges) = &function[block].terminator else { continue };
        let Some(arms) = meeting_arms(function, &ways_in, edges) else { continue };
        let join = convert(function, block, *condition, arms);
        ways_in[join.target.index()] -= 1;
        if ways_in[join.target.index()] == 1 && function[join.target].instructions.len() <= LIMIT {
            absorb(function, block, &join, &mut replacements);
        } else {
            function[block].terminator = Terminator::Jump(join);
        }
        changed = true;
    }
    replacements.apply(function);
    changed
}

/// One side of a diamond: the block that it runs, if any, and the edge on which it arrives.
type Arm = (Option<Block>, Edge);

fn meeting_arms(function: &Function, ways_in: &[usize], edges: &[Edge; 2]) -> Option<[Arm; 2]> {
    let [then, otherwise] = edges.each_ref().map(|edge| match &function[edge.target].terminator {
        Terminator::Jump(onward) if ways_in[edge.target.index()] == 1 && is_short(function, edge.target) => {
            (Some(edge.target), onward)
        }
        _ => (None, edge),
    });
    let mut differing = then.1.arguments.iter().zip(&otherwise.1.arguments).filter(|(x, y)| x != y);
    let is_cheap = differing.clone().count() <= LIMIT && differing.all(|(&x, _)| !function[x].ty.is_vector());
    (then.1.target == otherwise.1.target && is_cheap).then(|| [then, otherwise].map(|(arm, edge)| (arm, edge.clone())))
}

fn is_short(function: &Function, arm: Block) -> bool {
    let is_cheap = |&value: &Value| match &function[value].op {
        Op::Binary(BinaryOp::FDiv) | Op::Unary(UnaryOp::Sqrt) | Op::Call(_) | Op::Compound(Compound::Math(_)) => false,
        _ => is_speculatable(function, value) && !function[value].ty.is_vector(),
    };
    let data = &function[arm];
    data.parameters.is_empty() && data.instructions.len() <= LIMIT && data.instructions.iter().all(is_cheap)
}

/// Runs both arms at the end of `block`, and returns the edge on which it then arrives.
fn convert(function: &mut Function, block: Block, condition: Value, [then, otherwise]: [Arm; 2]) -> Edge {
    for arm in [then.0, otherwise.0].into_iter().flatten() {
        let instructions = std::mem::take(&mut function[arm].instructions);
        function[arm].terminator = Terminator::Unreachable;
        function[block].instructions.extend(instructions);
    }
    let mut cursor = Cursor { origin: function[condition].origin, function, block };
    let pairs = then.1.arguments.iter().zip(&otherwise.1.arguments);
    Edge::new(then.1.target, pairs.map(|(&x, &y)| cursor.select(condition, x, y)).collect::<Vec<_>>())
}
