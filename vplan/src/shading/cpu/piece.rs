//! One piece of a shader as a loop over the invocations, after the uniform values that it needs.

use itertools::Itertools;

use super::cut::Exit;
use super::emitter::{Emitter, Home};
use super::interior::Fact;
use super::spread::{Rows, Spread};
use super::{Parameter, Primitive, SUBGROUP_SIZE};
use crate::ir::{BinaryOp, Block, Emit, LoopHints, Predicate, Sign, Source, Type, Value};
use crate::plan::{Kind, RecipeId, RegionId};
use crate::shading::Space;

/// A piece of up to this many recipes is mostly its atomics, if it has any.
const SLIGHT: usize = 64;
/// The invocations that a joined row is tuned for.
const USUAL_ROW: u32 = 1024;

/// One step of a piece.
pub(super) enum Work {
    /// The recipe at this place of a region, with its merges.
    Recipe(RegionId, usize),
    /// Puts a value in a home.
    Keep(RecipeId, Home),
    /// Where `condition` is as `holds` says, keeps some values and waits at `depth`.
    Wait { condition: RecipeId, holds: bool, depth: u32, kept: Vec<(RecipeId, Home)> },
}

/// Some consecutive invocations of a row.
#[derive(Clone, Copy)]
struct Run<'a> {
    piece: &'a [Work],
    /// The row, in 32 bits, and the index of its first invocation.
    row: Value,
    first: Value,
    /// The place in the row where the run starts, and its length, as indices.
    start: Value,
    length: Value,
    /// What that length is a multiple of, and the length of a workgroup's row.
    multiple: u32,
    width: u32,
    is_ordered: bool,
}

/// One iteration of a piece's loop.
#[derive(Clone, Copy)]
pub(super) struct Invocation {
    /// Its row, in 32 bits.
    pub row: Value,
    /// Its place in the row, and in the workgroup, as indices.
    pub column: Value,
    pub index: Value,
    /// Runs for every invocation, and takes what comes from earlier pieces.
    pub first_block: Block,
    /// Whether atomics on the workgroup's memory are plain loads and stores, so that iterations depend on each other.
    pub is_ordered: bool,
}

impl Emitter<'_> {
    /// Adds the work that has been gathered.
    pub fn end_piece(&mut self) {
        let (plan, piece) = (&self.program.plan, std::mem::take(&mut self.piece));
        let mut recipes = Vec::new();
        for work in &piece {
            let Work::Recipe(region, place) = *work else { continue };
            let (id, rest) = (plan[region].recipes[place], &plan[region].recipes[place + 1..]);
            recipes.push(id);
            recipes.extend(plan[id].kind.regions().iter().flat_map(|&inner| plan.walk(inner)));
            recipes.extend(plan.merges(rest));
        }
        recipes.iter().for_each(|&id| self.share(id));
        let is_own =
            |work: &Work| !matches!(*work, Work::Recipe(region, place) if !self.is_own(plan[region].recipes[place]));
        if piece.iter().any(is_own) {
            self.invocations(&piece, &recipes);
        }
    }

    /// Computes `id` for the whole workgroup, if it is a uniform value.
    fn share(&mut self, id: RecipeId) {
        let recipe = &self.program.plan[id];
        let value = match recipe.kind {
            Kind::Op(_) if self.is_uniform(id) => self.operation(id),
            Kind::Merge if self.is_uniform(id) => {
                let operands = [self.spreads.conditions[id], recipe.operands[0], recipe.operands[1]];
                let [condition, then, otherwise] = operands.map(|operand| self.held(operand));
                self.select(condition, then, otherwise)
            }
            _ => return,
        };
        self.shared.insert(id, value);
    }

    /// Whether a piece has to run `id` where it stands.
    pub fn is_own(&self, id: RecipeId) -> bool {
        self.program.plan[id].op().is_none() || !self.is_uniform(id) && !self.spreads.is_repeated(id)
    }

    fn is_shared_atomic(&self, id: RecipeId) -> bool {
        let is_shared = |variable: usize| self.program.variables[variable].space == Space::Shared;
        matches!(self.program.primitive(id), Some(Primitive::Atomic(part, _)) if is_shared(part.variable))
    }

    /// Adds the loops over the rows of the workgroup, and over the invocations of each.
    fn invocations(&mut self, piece: &[Work], recipes: &[RecipeId]) {
        let (rows, all) = (self.spreads.rows, self.program.invocations());
        let width = if rows == Rows::Whole { all } else { self.program.size[0] };
        let (length, multiple) = match rows {
            Rows::Joined => (self.parameter(Parameter::Row), width),
            _ if all == width
                && let Some(prefix) = self.busy_prefix(piece) =>
            {
                prefix
            }
            _ => (self.word(width), width),
        };
        self.pieces += 1;
        let is_ordered = recipes.len() <= SLIGHT && recipes.iter().any(|&id| self.is_shared_atomic(id));
        let is_short = self.as_constant(length).is_some_and(|length| length < SUBGROUP_SIZE.into());
        let facts = if is_ordered || is_short { Vec::new() } else { self.interior_facts(recipes) };
        let [zero, count] = [0, all / width].map(|number| self.index(number.into()));
        let length = self.resize(Sign::Unsigned, length, 64);
        let row = |this: &mut Self, row: Value| {
            let (first, row) =
                (this.binary_constant(BinaryOp::Mul, row, width.into()), this.resize(Sign::Unsigned, row, 32));
            let run = Run { piece, row, first, start: zero, length, multiple, width, is_ordered };
            if facts.is_empty() { this.run(run) } else { this.split_run(run, &facts) }
        };
        if all == width { row(self, zero) } else { _ = self.count_to(count, row) }
    }

    /// Adds one loop for the interior of a row, and one for the rest.
    fn split_run(&mut self, whole: Run, facts: &[Fact]) {
        let inside = self.interior(facts, whole.row, whole.length);
        let rest = self.binary(BinaryOp::Sub, whole.length, inside);
        let multiple = SUBGROUP_SIZE.min(1 << whole.multiple.trailing_zeros());
        self.known = facts.iter().map(|fact| (fact.recipe, fact.outcome)).collect();
        for run in [
            Run { length: inside, multiple: SUBGROUP_SIZE, ..whole },
            Run { start: inside, length: rest, multiple, ..whole },
        ] {
            let has_any = self.compare_constant(Predicate::NE, run.length, 0);
            self.when(has_any, |this| {
                this.run(run);
                None
            });
            self.known.clear();
        }
    }

    fn run(&mut self, Run { piece, row, first, start, length, multiple, width, is_ordered }: Run) {
        let header = self.count_to(length, |this, counter| {
            let column = this.binary(BinaryOp::Add, start, counter);
            let (index, first_block) = (this.binary(BinaryOp::Add, first, column), this.block);
            this.one_invocation(piece, Invocation { row, column, index, first_block, is_ordered });
        });
        let name = format!("piece {}{}", self.pieces, if self.known.is_empty() { "" } else { ", in bounds" });
        self.function[header].origin = self.function.add_source(Source { name: Some(name), ..Source::default() });
        self.function[header].hints = LoopHints {
            invocations: Some(multiple),
            parallel: !is_ordered,
            fold_tail: Some(false),
            expected_trips: Some(if self.spreads.rows == Rows::Joined { USUAL_ROW } else { width }),
            ..LoopHints::default()
        };
    }

    fn one_invocation(&mut self, piece: &[Work], invocation: Invocation) {
        let mut is_active = self.constant(Type::BOOL, 1);
        if self.depth > 0 {
            let waiting = self.load_home(self.waiting, invocation.index, Type::I32);
            is_active = self.compare_constant(Predicate::EQ, waiting, 0);
        }
        let body = self.function.add_block();
        self.jump(body, []);
        (self.block, self.invocation) = (body, Some(invocation));
        self.when(is_active, |this| {
            piece.iter().for_each(|work| this.work(work, invocation.index));
            for id in piece.iter().flat_map(|work| this.made_by(work)).collect_vec() {
                let earlier = this.left.remove(id).into_iter().flatten();
                let latest = this.own.get(id).map(|&value| (value, this.block, invocation.index));
                this.left.insert(id, earlier.chain(latest).collect());
            }
            None
        });
        self.own.clear();
        self.invocation = None;
    }

    /// The values that later pieces can see.
    fn made_by(&self, work: &Work) -> Vec<RecipeId> {
        let Work::Recipe(region, place) = *work else { return Vec::new() };
        let (plan, recipes) = (&self.program.plan, &self.program.plan[region].recipes);
        plan.merges(&recipes[place + 1..]).iter().copied().chain([recipes[place]]).collect()
    }

    fn work(&mut self, work: &Work, index: Value) {
        match *work {
            Work::Recipe(region, place) => self.recipe(region, place),
            Work::Keep(id, home) => {
                let value = self.value(id);
                self.store_home(home, index, value);
            }
            Work::Wait { condition, holds, depth, ref kept } => {
                let condition = self.value(condition);
                let condition = if holds { condition } else { self.not(condition) };
                self.when(condition, |this| {
                    kept.iter().for_each(|&(id, home)| this.work(&Work::Keep(id, home), index));
                    let depth = this.word(depth);
                    this.store_home(this.waiting, index, depth);
                    None
                });
            }
        }
    }

    fn region(&mut self, region: RegionId) {
        (0..self.program.plan[region].recipes.len()).for_each(|place| self.recipe(region, place));
    }

    fn recipe(&mut self, region: RegionId, place: usize) {
        let plan = &self.program.plan;
        let (id, merges) = (plan[region].recipes[place], || plan.merges(&plan[region].recipes[place + 1..]));
        match plan[id].kind {
            Kind::If(arms) => {
                let (condition, after) = (self.value(plan[id].operands[0]), self.function.add_block());
                let merges = merges().iter().copied().filter(|&merge| !self.is_uniform(merge)).collect_vec();
                for (way, block) in self.branch(condition).into_iter().enumerate() {
                    self.block = block;
                    self.region(arms[way]);
                    self.pass(after, &merges, way);
                }
                self.receive(after, &merges);
            }
            Kind::Loop(body) => {
                let (header, after) = (self.function.add_block(), self.function.add_block());
                self.function[header].hints.expected_trips = crate::shading::trip_count(plan, body, 64);
                self.pass(header, plan.phis(body), 0);
                self.receive(header, plan.phis(body));
                self.exits.push(Exit { block: after, merges: merges().to_vec(), taken: 0, depth: None });
                self.region(body);
                self.pass(header, plan.phis(body), 1);
                self.exits.pop();
                self.receive(after, merges());
            }
            Kind::Break => {
                let (exit, condition) = (self.next_exit(), self.value(plan[id].operands[0]));
                let [leave, stay] = self.branch(condition);
                self.block = leave;
                self.pass(exit.block, &exit.merges, exit.taken);
                self.block = stay;
            }
            Kind::Op(_) if self.is_own(id) => {
                let value = self.operation(id);
                self.own.insert(id, value);
            }
            _ => {}
        }
    }

    /// Jumps to `block`, with the operand at `way` of each of its phis or merges.
    fn pass(&mut self, block: Block, targets: &[RecipeId], way: usize) {
        let argument = |&target: &RecipeId| {
            let read = if self.spreads.spread(target) == Spread::Varying { Self::value } else { Self::held };
            read(self, self.program.plan[target].operands[way])
        };
        let arguments = targets.iter().map(argument).collect_vec();
        self.jump(block, arguments);
    }

    fn receive(&mut self, block: Block, targets: &[RecipeId]) {
        self.block = block;
        for &target in targets {
            let recipe = &self.program.plan[target];
            let parameter = self.function.add_block_parameter(block, recipe.ty);
            self.function[parameter].origin = recipe.origin;
            self.own.insert(target, parameter);
        }
    }
}
