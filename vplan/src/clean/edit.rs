//! What the passes share: the incoming edges of blocks, and replacing values.

use smallvec::SmallVec;

use crate::ir::*;

/// An edge, as its source and its place among that block's edges.
pub(super) type EdgeId = (Block, usize);

pub(super) fn edge(function: &Function, (from, place): EdgeId) -> &Edge {
    &function[from].terminator.edges()[place]
}

pub(super) fn edge_mut(function: &mut Function, (from, place): EdgeId) -> &mut Edge {
    &mut function[from].terminator.edges_mut()[place]
}

/// The reachable blocks and the edges between them; much cheaper than a [`Cfg`](cfg::Cfg).
pub(super) struct Flow {
    /// In post-order.
    pub post_order: Vec<Block>,
    /// A row per block.
    pub incoming: Vec<SmallVec<[EdgeId; 2]>>,
}

impl Flow {
    /// Also empties the blocks that are not reached, so that no pass has to keep their edges in step.
    pub fn prune(function: &mut Function) -> Self {
        let mut incoming = vec![SmallVec::new(); function.blocks.len()];
        let (mut post_order, mut path) =
            (Vec::with_capacity(incoming.len()), SmallVec::<[_; 32]>::from_slice(&[(Block::ENTRY, 0)]));
        while let Some((block, place)) = path.pop() {
            let Some(edge) = function[block].terminator.edges().get(place) else {
                post_order.push(block);
                continue;
            };
            path.push((block, place + 1));
            if incoming[edge.target.index()].is_empty() {
                path.push((edge.target, 0));
            }
            incoming[edge.target.index()].push((block, place));
        }
        for (data, _) in function.blocks.iter_mut().zip(&incoming).skip(1).filter(|(_, edges)| edges.is_empty()) {
            data.parameters.clear();
            data.instructions.clear();
            data.terminator = Terminator::Unreachable;
        }
        Self { post_order, incoming }
    }

    /// Removes the parameters that `keep` rejects, and their arguments. Those of the function stay.
    pub fn retain_parameters(&self, function: &mut Function, keep: impl Fn(Value) -> bool) {
        for &block in self.post_order.iter().filter(|&&block| block != Block::ENTRY) {
            if function[block].parameters.iter().all(|&parameter| keep(parameter)) {
                continue;
            }
            let mut parameters = std::mem::take(&mut function[block].parameters);
            for &id in &self.incoming[block.index()] {
                let mut owners = parameters.iter();
                edge_mut(function, id).arguments.retain(|_| owners.next().is_some_and(|&owner| keep(owner)));
            }
            parameters.retain(|&parameter| keep(parameter));
            function[block].parameters = parameters;
        }
    }
}

/// Values that others stand in for.
#[derive(Default)]
pub(crate) struct Replacements(Vec<Option<Value>>);

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        if self.0.len() <= old.index() {
            self.0.resize(old.index() + 1, None);
        }
        self.0[old.index()] = Some(new);
    }

    pub fn get(&self, value: Value) -> Option<Value> {
        *self.0.get(value.index())?
    }

    /// The value at the end of the chain of replacements, which is shortened on the way.
    pub fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.get(value) {
            let later = self.get(next).unwrap_or(next);
            self.0[value.index()] = Some(later);
            value = later;
        }
        value
    }

    /// Rewrites every use.
    pub fn apply(&mut self, function: &mut Function) {
        if self.0.is_empty() {
            return;
        }
        for data in &mut function.blocks {
            for value in &data.instructions {
                function.values[value.index()].inputs_mut().for_each(|input| *input = self.resolve(*input));
            }
            data.terminator.inputs_mut().for_each(|input| *input = self.resolve(*input));
        }
    }
}

/// Makes the target of `edge`, which has no other way in, the end of `block`.
pub(super) fn absorb(function: &mut Function, block: Block, edge: &Edge, replacements: &mut Replacements) {
    let absorbed = &mut function[edge.target];
    for (parameter, &argument) in absorbed.parameters.drain(..).zip(&edge.arguments) {
        replacements.insert(parameter, argument);
    }
    let instructions = std::mem::take(&mut absorbed.instructions);
    function[block].terminator = std::mem::replace(&mut absorbed.terminator, Terminator::Unreachable);
    function[block].instructions.extend(instructions);
}

/// Whether an instruction may run where the source does not run it.
pub(super) fn is_speculatable(function: &Function, value: Value) -> bool {
    let Instruction { op, ty, operands, .. } = &function[value];
    match op {
        Op::Binary(op) if op.divides() => {
            matches!(function[operands[1]].op, Op::Const(divisor) if divisor != 0 && divisor != low_bits(ty.bits()))
        }
        _ => op.effects().is_empty(),
    }
}

/// The block of each value that stands in one.
pub(crate) fn homes(function: &Function) -> Vec<Option<Block>> {
    let mut homes = vec![None; function.values.len()];
    for block in function.block_ids() {
        for value in function[block].parameters.iter().chain(&function[block].instructions) {
            homes[value.index()] = Some(block);
        }
    }
    homes
}
