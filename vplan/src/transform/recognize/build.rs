//! Builds the first plan of a loop, by if-conversion.
//!
//! The body becomes one straight region. A block's recipes that could trap or have effects carry its mask, block
//! parameters become selects, and each exit becomes a `Break`. Masks leave exits out, since an iteration that takes
//! one is never committed. An inner loop becomes a region with a single `Break` at its end. One that also leads out of
//! the outer loop has more of them for a moment: it is written out at once, or the loop is declined.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::short_loops::write_out_all;
use crate::ir::cfg::Cfg;
use crate::ir::*;
use crate::lanes::{Blocked, MOST_INSTRUCTIONS, Outcome, Reason, Recognizing, Scope};
use crate::plan::{Carry, Destination, Editor, Kind, Recipe, RecipeId, RegionId};

/// How far arithmetic before the loop is copied, so that distances between pointers stay visible.
const IMPORT_DEPTH: u32 = 24;

/// The plan of the loop at `id` of the scope's graph, and the values that its inputs stand for.
pub(crate) fn build(scope: &Scope, id: usize) -> Outcome<(Recognizing, Vec<Value>)> {
    let function = scope.function;
    let size = |&block: &Block| {
        let data = &function[block];
        data.instructions.len() + data.terminator.edges().iter().map(|edge| 1 + edge.arguments.len()).sum::<usize>()
    };
    if scope.cfg.blocks(id).iter().map(size).sum::<usize>() > MOST_INSTRUCTIONS {
        return Err(Reason::TooLarge("instructions", MOST_INSTRUCTIONS).into());
    }
    let plan = Recognizing::new(function.index_type(), Default::default());
    let (values, arrivals) = Default::default();
    let mut builder = Builder { scope, outermost: id, region: plan.body, plan, inputs: Vec::new(), values, arrivals };
    builder.outer_loop()?;
    if leaves_from_within(&builder.plan) {
        write_out_all(&mut builder.plan);
        if leaves_from_within(&builder.plan) {
            return Err(Reason::ControlFlow("leaves from an inner loop").into());
        }
    }
    Ok((builder.plan, builder.inputs))
}

fn leaves_from_within(loop_plan: &Recognizing) -> bool {
    let plan = &loop_plan.plan;
    let mut remaining = loop_plan.known.inner_loops.iter().filter(|inner| plan.regions.contains_key(inner.0));
    remaining.any(|&(region, _)| plan.breaks(region).len() > 1)
}

/// The lanes that take an edge, and what they pass along it.
struct Arrival {
    mask: RecipeId,
    arguments: SmallVec<[RecipeId; 4]>,
}

struct Builder<'a> {
    scope: &'a Scope<'a>,
    outermost: usize,
    plan: Recognizing,
    region: RegionId,
    inputs: Vec<Value>,
    values: FxHashMap<Value, RecipeId>,
    arrivals: FxHashMap<Block, Vec<Arrival>>,
}

impl Builder<'_> {
    fn editor(&mut self, origin: Origin) -> Editor<'_> {
        Editor { origin, ..self.plan.plan.edit(self.region) }
    }

    fn outer_loop(&mut self) -> Outcome {
        let (function, shape) = (self.scope.function, &self.scope.cfg.loops[self.outermost]);
        let header = shape.header;
        let mut starts = SmallVec::new();
        for place in 0..function[header].parameters.len() {
            let entry = self.scope.arguments(header, place).find(|&(from, _)| from != shape.latches[0]);
            starts.push(self.value(entry.ok_or(Reason::ControlFlow("has no way in"))?.1));
        }
        let (phis, _) = self.cycle(self.outermost, starts)?;
        self.hand_over(self.plan.resume, Destination::ScalarLoop, &phis);
        if let Terminator::Branch(_, edges) = &function[shape.latches[0]].terminator
            && let Some(exit) = edges.iter().find(|edge| !self.scope.cfg.contains(self.outermost, edge.target))
        {
            let live_outs: Vec<RecipeId> = exit.arguments.iter().map(|&argument| self.value(argument)).collect();
            self.hand_over(self.plan.finish, Destination::Exit, &live_outs);
            self.plan.known.leaves_by_latch = true;
        }
        Ok(())
    }

    fn hand_over(&mut self, region: RegionId, destination: Destination, values: &[RecipeId]) {
        let mut editor = self.plan.plan.edit(region);
        let values: Vec<RecipeId> = values.iter().map(|&value| editor.final_value(value)).collect();
        editor.recipe(Kind::Yield(destination), Type::VOID, &values);
    }

    /// Fills the current region with one iteration. Returns the phis, and the mask of the lanes that go round again.
    fn cycle(&mut self, id: usize, starts: SmallVec<[RecipeId; 4]>) -> Outcome<(Vec<RecipeId>, RecipeId)> {
        let (function, cfg) = (self.scope.function, &self.scope.cfg);
        let header = cfg.loops[id].header;
        let mut phis = Vec::new();
        for (&parameter, start) in function[header].parameters.iter().zip(starts) {
            refuse_vectors(&function[parameter])?;
            phis.push(self.editor(function[parameter].origin).phi(Carry::Value, start));
            self.values.insert(parameter, phis[phis.len() - 1]);
        }
        let nodes = Nodes::of(self.scope, id, self.outermost)?;
        let mut masks = vec![self.editor(Origin::NONE).constant(Type::BOOL, 1)];
        self.block(header, masks[0])?;
        for (place, &block) in nodes.blocks.iter().enumerate().skip(1) {
            let same_lanes = nodes.runs_with_dominator(cfg, place).map(|dominator| masks[dominator]);
            let Arrival { mask, arguments } = self.join(block, same_lanes);
            masks.push(mask);
            match cfg.innermost_loop(block).filter(|&inner| inner != id) {
                Some(inner) => self.inner_loop(inner, mask, arguments)?,
                None => {
                    self.values.extend(function[block].parameters.iter().copied().zip(arguments));
                    self.block(block, mask)?;
                }
            }
        }
        let back = self.join(header, None);
        phis.iter().zip(back.arguments).for_each(|(&phi, next)| self.plan.plan[phi].operands[1] = next);
        Ok((phis, back.mask))
    }

    /// Merges the edges into `block`. `known` is its mask, where another block has the same.
    fn join(&mut self, block: Block, known: Option<RecipeId>) -> Arrival {
        let arrivals = self.arrivals.remove(&block).expect("a block follows the blocks that lead to it");
        let (function, mut arguments) = (self.scope.function, SmallVec::new());
        for (place, &parameter) in function[block].parameters.iter().enumerate() {
            // Edges that pass one value need not be told apart. Among equals the first gives the default: it mostly
            // skips the others' blocks, so the selects get the masks that those blocks have.
            let values = arrivals.iter().map(|arrival| arrival.arguments[place]);
            let counts = (arrivals.len() > 2).then(|| values.clone().counts());
            let usual = values.rev().max_by_key(|value| counts.as_ref().map(|counts| counts[value]));
            let (usual, mut editor) = (usual.expect("an edge arrives"), self.editor(function[parameter].origin));
            let others = arrivals.iter().filter(|arrival| arrival.arguments[place] != usual);
            arguments.push(others.fold(usual, |rest, other| editor.select(other.mask, other.arguments[place], rest)));
        }
        let mut editor = self.editor(Origin::NONE);
        let any = || arrivals[1..].iter().fold(arrivals[0].mask, |any, arrival| editor.either(arrival.mask, any));
        Arrival { mask: known.unwrap_or_else(any), arguments }
    }

    fn inner_loop(&mut self, id: usize, mask: RecipeId, starts: SmallVec<[RecipeId; 4]>) -> Outcome {
        let (region, waiting) = (self.plan.plan.add_region("inner.body"), std::mem::take(&mut self.arrivals));
        self.plan.plan[region].trips = self.scope.function[self.scope.cfg.loops[id].header].hints.likely_trips();
        let around = std::mem::replace(&mut self.region, region);
        let (_, again) = self.cycle(id, starts)?;
        self.plan.known.inner_loops.push((region, self.scope.cfg.loops[id].header));
        // Exits that meet are joined within the loop, so that it need not remember which one each lane took.
        if let Ok(&target) = self.arrivals.keys().exactly_one() {
            let joined = self.join(target, Some(mask));
            self.arrivals.insert(target, vec![joined]);
        }
        let mut editor = self.editor(Origin::NONE);
        let done = editor.not(again);
        editor.recipe(Kind::Break, Type::VOID, &[done]);

        self.region = around;
        let exits = std::mem::replace(&mut self.arrivals, waiting).into_iter();
        let mut exits: Vec<_> = exits.flat_map(|(to, all)| all.into_iter().map(move |one| (to, one))).collect();
        exits.sort_by_key(|exit| exit.0);
        let only_exit = exits.len() == 1;
        let mut editor = self.editor(Origin::NONE);
        let entered = (editor.as_constant(mask) != Some(1)).then_some(mask);
        editor.add(Recipe::new(Kind::Loop(region), Type::VOID, &[]).masked(entered));
        for value in exits.iter_mut().flat_map(|(_, exit)| exit.arguments.iter_mut().chain([&mut exit.mask])) {
            if editor.plan[*value].region == Some(region) {
                *value = editor.recipe(Kind::Merge, editor.type_of(*value), &[*value]);
            }
        }
        for (target, mut exit) in exits {
            exit.mask = if only_exit { mask } else { self.editor(Origin::NONE).both(mask, exit.mask) };
            self.arrivals.entry(target).or_default().push(exit);
        }
        Ok(())
    }

    fn block(&mut self, block: Block, mask: RecipeId) -> Outcome {
        let (function, cfg) = (self.scope.function, &self.scope.cfg);
        for &value in &function[block].instructions {
            let recipe = self.instruction(&function[value], mask)?;
            self.values.insert(value, recipe);
        }
        let edges = function[block].terminator.edges();
        let abandons = |edge: &Edge| !cfg.contains(self.outermost, edge.target);
        let (exits, continuations): (Vec<bool>, usize) =
            (edges.iter().map(abandons).collect(), edges.iter().filter(|edge| !abandons(edge)).count());
        let conditions = self.conditions(&function[block].terminator);
        for ((edge, condition), is_exit) in edges.iter().zip(conditions).zip(exits) {
            let mut editor = self.editor(Origin::NONE);
            let mask = if is_exit || continuations > 1 { editor.both(mask, condition) } else { mask };
            if is_exit {
                editor.recipe(Kind::Break, Type::VOID, &[mask]);
            } else {
                let arguments = edge.arguments.iter().map(|&argument| self.value(argument)).collect();
                self.arrivals.entry(edge.target).or_default().push(Arrival { mask, arguments });
            }
        }
        Ok(())
    }

    /// When each edge of `terminator` is taken.
    fn conditions(&mut self, terminator: &Terminator) -> SmallVec<[RecipeId; 2]> {
        match terminator {
            Terminator::Branch(condition, _) => {
                let holds = self.value(*condition);
                [holds, self.editor(Origin::NONE).not(holds)].into()
            }
            Terminator::Switch(value, cases, _) => {
                let value = self.value(*value);
                let mut editor = self.editor(Origin::NONE);
                let mut taken: SmallVec<_> =
                    cases.iter().map(|&case| editor.compare_constant(Predicate::EQ, value, case)).collect();
                let none = editor.constant(Type::BOOL, 0);
                let any = taken.iter().fold(none, |any, &case| editor.binary(BinaryOp::Or, any, case));
                taken.push(editor.not(any));
                taken
            }
            _ => SmallVec::from_slice(&[self.editor(Origin::NONE).constant(Type::BOOL, 1)]),
        }
    }

    fn instruction(&mut self, instruction: &Instruction, mask: RecipeId) -> Outcome<RecipeId> {
        let Instruction { op, ty, flags, origin, .. } = instruction;
        let refuse = |reason| Err(Blocked { reason, origin: *origin });
        refuse_vectors(instruction)?;
        instruction.operands.iter().try_for_each(|&operand| refuse_vectors(&self.scope.function[operand]))?;
        let hints = &self.scope.function[self.scope.cfg.loops[self.outermost].header].hints;
        match op {
            Op::Call(_) if hints.parallel && hints.invocations.is_some() => {}
            Op::Call(callee) if !callee.effects.is_repeatable() => return refuse(Reason::Call(callee.name.clone())),
            Op::Load(access) | Op::Store(access) if access.kind != AccessKind::Plain => {
                return refuse(Reason::Volatile);
            }
            Op::StackSlot(_) => return refuse(Reason::Unsupported("a stack allocation".into())),
            _ => {}
        }
        let operands: SmallVec<[RecipeId; 4]> = instruction.operands.iter().map(|&value| self.value(value)).collect();
        let recipe = Recipe { flags: *flags, ..Recipe::new(Kind::Op(op.clone()), *ty, &operands) };
        let needs_mask = self.plan.plan.constant(mask) != Some(1) && self.plan.plan.needs_mask(&recipe);
        Ok(self.editor(*origin).add_simplified(recipe.masked(needs_mask.then_some(mask))))
    }

    fn value(&mut self, value: Value) -> RecipeId {
        self.import(value, IMPORT_DEPTH)
    }

    /// The recipe for `value`. One that has none yet is from before the loop.
    fn import(&mut self, value: Value, depth: u32) -> RecipeId {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let function = self.scope.function;
        let Instruction { op, ty, operands, flags, origin, .. } = &function[value];
        let is_arithmetic = matches!(op, Op::Binary(_) | Op::Cast(_) | Op::PtrAdd)
            && op.effects().is_empty()
            && operands.iter().map(|&operand| function[operand].ty).all(|ty| !ty.is_float() && !ty.is_vector());
        let recipe = if *op == Op::Poison {
            self.editor(*origin).constant(*ty, 0)
        } else if op.floats() || is_arithmetic && depth > 0 {
            let operands: SmallVec<[RecipeId; 2]> = operands.iter().map(|&from| self.import(from, depth - 1)).collect();
            self.editor(*origin).emit_with(op.clone(), *ty, &operands, *flags)
        } else {
            self.input(value)
        };
        self.values.insert(value, recipe);
        recipe
    }

    fn input(&mut self, value: Value) -> RecipeId {
        let mut facts = self.scope.facts(value);
        if let Some((length, size)) = facts.slice {
            // Within a plan, a slice's length is named by its place among the inputs.
            let length = self.value(length);
            let Kind::Input(place) = self.plan.plan[length].kind else { unreachable!("a parameter is an input") };
            facts.slice = Some((Value(place), size));
        }
        self.inputs.push(value);
        let input = self.plan.plan.add_input(self.scope.function[value].ty, facts);
        self.plan.plan[input].origin = self.scope.function[value].origin;
        input
    }
}

fn refuse_vectors(instruction: &Instruction) -> Outcome {
    let blocked = || Blocked { reason: Reason::AlreadyVectorized, origin: instruction.origin };
    if instruction.ty.is_vector() { Err(blocked()) } else { Ok(()) }
}

/// Whether the loop at `id` holds no other, and has an exit that a constant may decide. Only a loop that is written out
/// can lead out of the one around it, so this spares most nests the attempt.
fn may_be_written_out(scope: &Scope, id: usize) -> bool {
    let (function, shape) = (scope.function, &scope.cfg.loops[id]);
    let is_constant = |value: &Value| matches!(function[*value].op, Op::Const(_));
    let tests_constant = |&block: &Block| match &function[block].terminator {
        Terminator::Branch(condition, edges) if edges.iter().any(|edge| !scope.cfg.contains(id, edge.target)) => {
            function[*condition]
                .operands
                .iter()
                .any(|operand| is_constant(operand) || function[*operand].ty.is_boolean())
        }
        _ => false,
    };
    shape.children.is_empty() && shape.own_blocks.iter().any(tests_constant)
}

/// One iteration as an acyclic graph, in which a header stands for its inner loop.
struct Nodes {
    blocks: Vec<Block>,
    /// The place of each node's nearest post-dominator; one past the last for the end of the iteration.
    post_dominators: Vec<usize>,
}

impl Nodes {
    fn of(scope: &Scope, id: usize, outermost: usize) -> Outcome<Self> {
        let (cfg, shape) = (&scope.cfg, &scope.cfg.loops[id]);
        let mut blocks = shape.own_blocks.clone();
        blocks.extend(shape.children.iter().map(|&inner| cfg.loops[inner].header));
        blocks.sort_by_key(|&block| cfg.position(block));
        let end = blocks.len();
        let mut nodes = Self { blocks, post_dominators: vec![end; end] };
        for place in (0..end).rev() {
            let inner = cfg.innermost_loop(nodes.blocks[place]).filter(|&inner| inner != id);
            let members = inner.map_or(vec![nodes.blocks[place]], |inner| cfg.blocks(inner));
            let mut meeting = None;
            for target in members.iter().flat_map(|&from| scope.function[from].terminator.edges()).map(|to| to.target) {
                let next = match nodes.place(cfg, target) {
                    _ if inner.is_some_and(|inner| cfg.contains(inner, target)) => continue,
                    Some(0) => end,
                    Some(next) if next > place => next,
                    Some(_) => return Err(Reason::ControlFlow("has a cycle with two entries").into()),
                    None if !cfg.contains(outermost, target)
                        && inner.is_none_or(|inner| may_be_written_out(scope, inner)) =>
                    {
                        continue;
                    }
                    None if inner.is_some() => return Err(Reason::ControlFlow("leaves from an inner loop").into()),
                    None => end,
                };
                meeting = Some(meeting.map_or(next, |other| nodes.meet(other, next)));
            }
            nodes.post_dominators[place] = meeting.ok_or(Reason::ControlFlow("never leaves an inner loop"))?;
        }
        Ok(nodes)
    }

    fn place(&self, cfg: &Cfg, block: Block) -> Option<usize> {
        self.blocks.binary_search_by_key(&cfg.position(block), |&other| cfg.position(other)).ok()
    }

    fn meet(&self, mut one: usize, mut other: usize) -> usize {
        while one != other {
            (one, other) = (self.post_dominators[one.min(other)], one.max(other));
        }
        one
    }

    /// The place of the node's dominator, if every lane that runs that runs the node too.
    fn runs_with_dominator(&self, cfg: &Cfg, place: usize) -> Option<usize> {
        let mut dominators = std::iter::successors(Some(self.blocks[place]), |&block| cfg.immediate_dominator(block));
        let dominator = dominators.by_ref().skip(1).find_map(|block| self.place(cfg, block))?;
        (self.meet(dominator, place) == place).then_some(dominator)
    }
}
