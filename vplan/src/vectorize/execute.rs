//! Turns the regions of a plan into blocks of IR. Equal operations are made once, and no promise is kept.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::*;
use crate::plan::{Destination, Kind, Plan, Quantity, RecipeId, RecipeMap, RegionId};

type Key = (Op, Type, SmallVec<[Value; 4]>);

/// A function that grows at its current block.
pub(super) struct Executor {
    pub function: Function,
    pub block: Block,
    pub origin: Origin,
    /// How often each block runs for each time that the code around the vector loop does, and whether it is in that loop.
    pub frequencies: Vec<(f32, bool)>,
    pub frequency: (f32, bool),
    known: FxHashMap<Key, Value>,
    /// The keys of `known`, oldest first.
    history: Vec<Key>,
}

impl Executor {
    pub fn new(function: Function) -> Self {
        let (known, history) = (FxHashMap::with_capacity_and_hasher(128, Default::default()), Vec::with_capacity(128));
        let frequency = (1.0, false);
        Self {
            function,
            block: Block::ENTRY,
            origin: Origin::NONE,
            frequencies: vec![frequency],
            frequency,
            known,
            history,
        }
    }

    /// A block with a parameter of each type.
    pub fn add_block(&mut self, types: impl IntoIterator<Item = Type>) -> Block {
        let block = self.function.add_block();
        self.frequencies.push(self.frequency);
        types.into_iter().for_each(|ty| _ = self.function.add_block_parameter(block, ty));
        block
    }

    /// Ends the current block, unless a yield already has.
    pub fn end(&mut self, terminator: Terminator) {
        if self.function[self.block].terminator == Terminator::Unreachable {
            self.function[self.block].terminator = terminator;
        }
    }

    /// Takes `edge` if `condition` holds, and goes on in a new block otherwise.
    pub fn leave_if(&mut self, condition: Value, edge: Edge) {
        if self.as_constant(condition) != Some(0) {
            let rest = self.add_block([]);
            self.end(Terminator::Branch(condition, [edge, Edge::new(rest, [])]));
            self.block = rest;
        }
    }

    /// A point to [`forget`](Self::forget) back to.
    pub fn mark(&self) -> usize {
        self.history.len()
    }

    /// Forgets the values made since `mark`, which do not dominate what follows.
    pub fn forget(&mut self, mark: usize) {
        self.history.drain(mark..).for_each(|key| _ = self.known.remove(&key));
    }

    /// Adds an instruction that may have a mask or a length.
    pub fn predicated(&mut self, instruction: Instruction) -> Value {
        if instruction.mask.or(instruction.length).is_none() {
            return self.emit_with(instruction.op, instruction.ty, &instruction.operands, instruction.flags);
        }
        self.function.append(self.block, Instruction { origin: self.origin, ..instruction })
    }

    /// Adds an operation, unless an equal one dominates it.
    fn once(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        let key = (op, ty, SmallVec::from_slice(operands));
        if let Some(&known) = self.known.get(&key) {
            self.function[known].flags &= flags;
            return known;
        }
        let value = self.function.append(
            self.block,
            Instruction { flags, origin: self.origin, ..Instruction::new(key.0.clone(), ty, operands) },
        );
        self.known.insert(key.clone(), value);
        self.history.push(key);
        value
    }
}

impl Emit for Executor {
    type Value = Value;

    fn index_type(&self) -> Type {
        self.function.index_type()
    }

    fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.function.operation(value)
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Value], flags: Flags) -> Value {
        let flags = flags & Flags::PERMISSIONS;
        if matches!(op, Op::StackSlot(_)) {
            return self.function.scratch();
        }
        if op.effects().is_repeatable() && !op.floats() {
            // A later iteration of the scalar loop may overwrite poison that lanes would mix into their result.
            let makes_poison = match op {
                Op::Cast(CastOp::FloatToInt(_)) => true,
                Op::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) => {
                    self.as_constant(operands[1]).is_none_or(|amount| amount >= ty.bits().into())
                }
                _ => false,
            };
            let value = self.once(op, ty, operands, flags);
            return if makes_poison { self.unary(UnaryOp::Freeze, value) } else { value };
        }
        self.function
            .append(self.block, Instruction { flags, origin: self.origin, ..Instruction::new(op, ty, operands) })
    }
}

/// What the recipes of a plan refer to outside it.
#[derive(Clone)]
pub(super) struct Surroundings {
    pub state: Vec<Value>,
    pub round_start: Value,
    pub limit: Value,
    pub main_lanes: Lanes,
    pub window: Lanes,
    /// The lanes of the stage.
    pub vf: Lanes,
    pub next_stage: Block,
    pub last_stage: Block,
}

/// One execution of a plan.
pub(super) struct Run<'a> {
    pub plan: &'a Plan,
    pub around: &'a Surroundings,
    pub code: &'a mut Executor,
    pub values: RecipeMap<Value>,
    /// For each open loop, the blocks that break out of it, and how many values were known at the first.
    breaks: Vec<(Vec<Block>, Option<usize>)>,
}

impl<'a> Run<'a> {
    pub fn new(code: &'a mut Executor, plan: &'a Plan, around: &'a Surroundings) -> Self {
        Self { plan, around, code, values: RecipeMap::with_capacity(plan.recipes.capacity()), breaks: Vec::new() }
    }

    /// Executes what `roots` need of the `setup` region, and returns their values.
    pub fn demand(&mut self, setup: RegionId, roots: &[RecipeId]) -> Vec<Value> {
        let plan = self.plan;
        let mut needed: RecipeMap<()> = roots.iter().map(|&root| (root, ())).collect();
        for &id in plan[setup].recipes.iter().rev() {
            if needed.contains_key(id) {
                needed.extend(plan[id].inputs().map(|input| (input, ())));
            }
        }
        plan[setup].recipes.iter().filter(|&&id| needed.contains_key(id)).for_each(|&id| self.invariant(id));
        roots
            .iter()
            .filter(|&&root| plan[root].region.is_none_or(|region| region == setup))
            .map(|&root| self.value(root))
            .collect()
    }

    /// The loop never changes what a load of the set-up reads, so that too is made once.
    fn invariant(&mut self, id: RecipeId) {
        let recipe = &self.plan[id];
        let Some(op @ Op::Load(_)) = recipe.op() else { return self.recipe(id) };
        let address = self.value(recipe.operands[0]);
        self.values.insert(id, self.code.once(op.clone(), recipe.ty, &[address], Flags::empty()));
    }

    pub fn value(&mut self, id: RecipeId) -> Value {
        match (self.values.get(id), &self.plan[id].kind) {
            (Some(&value), _) => value,
            (None, &Kind::Input(place)) => self.code.function.parameters()[place as usize],
            (None, Kind::Op(op)) if op.floats() => self.code.function.floating(op.clone(), self.plan[id].ty),
            _ => unreachable!("a recipe follows its operands"),
        }
    }

    pub fn region(&mut self, region: RegionId) {
        let plan = self.plan;
        for (place, &id) in plan[region].recipes.iter().enumerate() {
            let merges = || {
                plan[region].recipes[place + 1..]
                    .iter()
                    .copied()
                    .take_while(|&next| plan[next].kind == Kind::Merge)
                    .collect::<Vec<_>>()
            };
            match plan[id].kind {
                Kind::Block(inner) if plan.invariant_regions.is_some_and(|both| both[0] == inner) => {
                    plan[inner].recipes.iter().for_each(|&id| self.invariant(id));
                }
                Kind::Block(inner) => self.region(inner),
                Kind::If(arms) => self.branch(id, arms, &merges()),
                Kind::Loop(inner) if let Some(mask) = plan[id].mask => self.repeat_if(mask, inner, &merges()),
                Kind::Loop(inner) => self.repeat(inner, &merges()),
                _ => self.recipe(id),
            }
        }
    }

    fn recipe(&mut self, id: RecipeId) {
        let recipe = &self.plan[id];
        if matches!(recipe.kind, Kind::Phi(_) | Kind::Merge) {
            return;
        }
        self.code.origin = recipe.origin;
        let operands: SmallVec<[Value; 4]> = recipe.operands.iter().map(|&operand| self.value(operand)).collect();
        let (mask, length) = (recipe.mask.map(|mask| self.value(mask)), recipe.length.map(|length| self.value(length)));
        let value = match recipe.kind {
            Kind::Break => return self.leave_loop(operands[0]),
            Kind::Yield(destination) => return self.hand_over(destination, operands.to_vec()),
            Kind::State(slot) => self.around.state[usize::from(slot)],
            Kind::Quantity(Quantity::RoundStart) => self.around.round_start,
            Kind::Quantity(Quantity::Limit) => self.around.limit,
            Kind::Quantity(Quantity::Lanes) => self.code.lane_count(self.around.main_lanes),
            Kind::Quantity(Quantity::Window) => self.code.lane_count(self.around.window),
            _ => {
                let shape = Instruction {
                    operands,
                    mask,
                    length,
                    flags: recipe.flags & Flags::PERMISSIONS,
                    ..Instruction::new(Op::Poison, recipe.ty, &[])
                };
                self.code.concrete(&recipe.kind, shape, self.around.vf)
            }
        };
        self.values.insert(id, value);
    }

    fn hand_over(&mut self, destination: Destination, values: Vec<Value>) {
        self.code.end(match destination {
            Destination::NextStage => Terminator::Jump(Edge::new(self.around.next_stage, values)),
            Destination::LastStage => Terminator::Jump(Edge::new(self.around.last_stage, values)),
            Destination::ScalarLoop => Terminator::Leave(Handover::Resume, values),
            Destination::Exit => Terminator::Leave(Handover::Finish, values),
        });
    }

    /// The block that `merges` are the parameters of.
    fn meeting(&mut self, merges: &[RecipeId]) -> Block {
        let block = self.code.add_block(merges.iter().map(|&merge| self.plan[merge].ty));
        self.values.extend(merges.iter().copied().zip(self.code.function[block].parameters.iter().copied()));
        block
    }

    /// The operand at `place` of each of `recipes`.
    fn arguments(&mut self, recipes: &[RecipeId], place: usize) -> Vec<Value> {
        recipes.iter().map(|&recipe| self.value(self.plan[recipe].operands[place])).collect()
    }

    fn branch(&mut self, id: RecipeId, arms: [RegionId; 2], merges: &[RecipeId]) {
        let (condition, from, around) = (self.value(self.plan[id].operands[0]), self.code.block, self.code.frequency);
        let after = self.meeting(merges);
        let edges = [0, 1].map(|way| {
            let Some(&last) = self.plan[arms[way]].recipes.last() else {
                return Edge::new(after, self.arguments(merges, way));
            };
            let leaves = matches!(self.plan[last].kind, Kind::Yield(_));
            self.code.frequency = if leaves { (1.0, false) } else { (around.0 * self.plan[arms[way]].trips, around.1) };
            let (block, mark) = (self.code.add_block([]), self.code.history.len());
            self.code.block = block;
            self.region(arms[way]);
            let edge = Edge::new(after, self.arguments(merges, way));
            self.code.end(Terminator::Jump(edge));
            self.code.forget(mark);
            Edge::new(block, [])
        });
        self.code.function[from].terminator = Terminator::Branch(condition, edges);
        (self.code.block, self.code.frequency) = (after, around);
    }

    fn repeat_if(&mut self, mask: RecipeId, region: RegionId, merges: &[RecipeId]) {
        let (mask, from, mark) = (self.value(mask), self.code.block, self.code.mark());
        let preheader = self.code.add_block([]);
        self.code.block = preheader;
        self.repeat(region, merges);
        self.code.forget(mark);
        let zeros: Vec<Value> = merges.iter().map(|&merge| self.code.constant(self.plan[merge].ty, 0)).collect();
        let edges = [Edge::new(preheader, []), Edge::new(self.code.block, zeros)];
        self.code.function[from].terminator = Terminator::Branch(mask, edges);
    }

    fn repeat(&mut self, region: RegionId, merges: &[RecipeId]) {
        let (plan, around) = (self.plan, self.code.frequency);
        let phis: Vec<RecipeId> =
            plan[region].recipes.iter().copied().take_while(|&id| matches!(plan[id].kind, Kind::Phi(_))).collect();
        let starts = self.arguments(&phis, 0);
        self.code.frequency = (if around.1 { around.0 * plan[region].trips } else { 1.0 }, true);
        let header = self.meeting(&phis);
        self.code.function[header].hints.already_vectorized = true;
        self.code.end(Terminator::Jump(Edge::new(header, starts)));
        self.code.block = header;
        self.breaks.push((Vec::new(), None));
        self.region(region);
        let (breaks, mark) = self.breaks.pop().expect("it was just pushed");
        self.code.frequency = around;
        let (after, latch) = (self.meeting(merges), *breaks.last().expect("a loop ends in a break"));
        let back = Edge::new(header, self.arguments(&phis, 1));
        // The block that the last break opened is empty, so the latch branches straight to the header.
        self.code.frequencies[self.code.block.index()] = (0.0, false);
        self.code.function[latch].terminator.edges_mut()[1] = back;
        for (way, &from) in breaks.iter().enumerate() {
            self.code.function[from].terminator.edges_mut()[0] = Edge::new(after, self.arguments(merges, way));
        }
        self.code.forget(mark.expect("a loop ends in a break"));
        self.code.block = after;
    }

    fn leave_loop(&mut self, condition: Value) {
        let (from, rest) = (self.code.block, self.code.add_block([]));
        self.code.end(Terminator::Branch(condition, [Edge::new(rest, []), Edge::new(rest, [])]));
        self.code.block = rest;
        let (breaks, mark) = self.breaks.last_mut().expect("a break is in a loop");
        breaks.push(from);
        mark.get_or_insert(self.code.history.len());
    }
}
