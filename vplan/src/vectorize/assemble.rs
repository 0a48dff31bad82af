//! Strings stages together into the code that runs before the scalar loop.
//!
//! ```text
//! round:   work out the limit; too few iterations, or a failed check -> resume
//! stages:  each runs if enough iterations are left, and hands its state on
//! done:    every iteration done -> finish; the round ended before the loop did -> round; else -> resume
//! ```

use itertools::Itertools;

use super::execute::{Executor, Run, Surroundings};
use super::{Prepared, Stage, StagePlan, Tail, VectorCode};
use crate::clean::{hoist_invariants, remove_dead_code};
use crate::ir::*;
use crate::lanes::{Proven, Rounds};
use crate::plan::{Carry, Kind, RecipeId, RegionId};

/// Vector code, and where its stages are.
pub struct Assembly {
    /// The code.
    pub code: VectorCode,
    /// The blocks of the first stage.
    pub main: StageBlocks,
}

/// The blocks of one stage, each with how often it runs.
#[derive(Default)]
pub struct StageBlocks {
    /// Those of its loop, header first, for one iteration.
    pub repeated: Vec<(Block, f32)>,
    /// Those before and after it.
    pub around: Vec<(Block, f32)>,
    /// The parameters of the header whose chains unrolling does not lengthen: accumulators and vector inductions.
    pub accumulators: Vec<Value>,
}

impl Prepared<'_> {
    /// The code that runs `stages` in turn.
    pub fn assemble(&self, stages: &[&StagePlan]) -> Assembly {
        let mut assembler = Assembler::new(self, stages);
        let main = assembler.all(stages);
        let mut code = VectorCode { function: assembler.code.function, inputs: self.inputs.clone() };
        remove_dead_code(&mut code.function);
        self.hoist_from_inner_loops(&mut code.function);
        Assembly { code, main }
    }

    /// Whether `stages` are sure to run all invocations of a shader's loop, once its guards have passed.
    fn leaves_no_invocation(&self, stages: &[&StagePlan]) -> bool {
        let (frame, last) = (&self.whole.plan.frame, stages[stages.len() - 1].stage);
        let lanes = |stage: Stage| u32::from(stage.vf.min) * stage.uf;
        let is_plain = |stage: Stage| !stage.vf.scalable && stage.tail == Tail::Epilogue;
        self.invocations.is_some_and(|multiple| multiple.is_multiple_of(lanes(last)))
            && stages.iter().all(|each| is_plain(each.stage) && lanes(each.stage).is_multiple_of(lanes(last)))
            && frame.limit == frame.trip_count
            && frame.pieces.is_empty()
            && self.whole.known.rounds == Rounds::One
            && !self.has_early_exit()
    }

    /// A plan moves out only what the vector loop itself does not change.
    fn hoist_from_inner_loops(&self, function: &mut Function) {
        if self.has_inner_loop() {
            hoist_invariants(function, &cfg::Cfg::of(function));
        }
    }

    /// One stage with no frame around it, to be priced. Its state and its bounds are further parameters.
    pub fn isolate(&self, stage: &StagePlan) -> (Function, StageBlocks) {
        let mut assembler = Assembler::new(self, &[stage]);
        let (plan, function) = (&self.whole.plan, &mut assembler.code.function);
        let mut parameter = |ty| function.add_parameter(ty, Facts::default());
        let slots = [plan.index_type].into_iter().chain(plan.frame.initial.iter().map(|&id| plan[id].ty));
        assembler.around.state = slots.map(&mut parameter).collect();
        [assembler.around.round_start, assembler.around.limit] = [plan.index_type; 2].map(parameter);
        assembler.around.last_stage = assembler.state_block();
        let blocks = assembler.stage(stage.stage, &stage.loop_plan, true);
        self.hoist_from_inner_loops(&mut assembler.code.function);
        (assembler.code.function, blocks)
    }
}

struct Assembler<'a> {
    prepared: &'a Prepared<'a>,
    code: Executor,
    around: Surroundings,
}

impl<'a> Assembler<'a> {
    fn new(prepared: &'a Prepared<'a>, stages: &[&StagePlan]) -> Self {
        let source = prepared.function;
        let mut function = Function::new(source.name.clone(), source.pointer_bits);
        function.rules = source.rules;
        prepared.inputs.iter().for_each(|&input| _ = function.add_parameter(source[input].ty, Facts::default()));
        let mut code = Executor::new(function);
        let zero = code.index(0);
        let around = Surroundings {
            state: Vec::new(),
            round_start: zero,
            limit: zero,
            main_lanes: stages[0].stage.vf,
            window: stages.iter().map(|each| prepared.window(each.stage)).max().unwrap_or(Lanes::ONE),
            vf: Lanes::ONE,
            next_stage: Block::ENTRY,
            last_stage: Block::ENTRY,
        };
        Self { prepared, code, around }
    }

    /// Returns the blocks of the first stage.
    fn all(&mut self, stages: &[&StagePlan]) -> StageBlocks {
        let whole = &self.prepared.whole;
        let last = stages[stages.len() - 1].stage;
        let folds_tail = matches!(last.tail, Tail::Mask | Tail::Evl) && whole.plan.frame.pieces.is_empty();
        let leaves_none = self.prepared.leaves_no_invocation(stages);
        let mut plans = stages.iter().map(|each| (each.stage, &each.loop_plan)).collect_vec();
        plans.extend(self.prepared.scalar.as_ref().filter(|_| !folds_tail).map(|scalar| (Stage::SCALAR, scalar)));

        self.around.state =
            [self.around.round_start].into_iter().chain(self.demand(&whole.plan.frame.initial)).collect();
        self.around.last_stage = self.state_block();
        let round = (whole.known.rounds != Rounds::One).then(|| self.state_block());
        round.into_iter().for_each(|round| self.enter(round));
        self.around.round_start = self.around.state[0];
        let blocks = self.scoped(|assembler| {
            let fewest = plans.iter().map(|(stage, _)| stage.fewest_iterations()).min().unwrap_or(Lanes::ONE);
            assembler.open_round(fewest, stages);
            let slow_start = assembler.skip_clamped_round();
            let run = |(place, &(stage, plan)): (usize, &(Stage, &Proven))| {
                if let Some((block, mark)) = slow_start.filter(|_| stage == Stage::SCALAR) {
                    assembler.code.forget(mark);
                    assembler.enter(block);
                }
                assembler.stage(stage, plan, place == 0 && stage.fewest_iterations() == fewest)
            };
            let mut blocks = plans.iter().enumerate().map(run).collect_vec();
            assembler.close_round(round, folds_tail && !assembler.prepared.has_early_exit() || leaves_none);
            blocks.swap_remove(0)
        });
        self.code.block = self.around.last_stage;
        self.around.state = self.code.function[self.code.block].parameters.clone();
        self.leave(whole.resume);
        blocks
    }

    fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.code.mark();
        let built = build(self);
        self.code.forget(mark);
        built
    }

    fn demand(&mut self, values: &[RecipeId]) -> Vec<Value> {
        let whole = &self.prepared.whole;
        Run::new(&mut self.code, &whole.plan, &self.around).demand(whole.setup, values)
    }

    /// A block whose parameters are a state.
    fn state_block(&mut self) -> Block {
        let types = self.around.state.iter().map(|&value| self.code.type_of(value)).collect_vec();
        self.code.add_block(types)
    }

    fn edge(&self, target: Block) -> Edge {
        Edge::new(target, self.around.state.clone())
    }

    /// Goes on in `block`, whose parameters are the state from now on.
    fn enter(&mut self, block: Block) {
        self.code.end(Terminator::Jump(self.edge(block)));
        self.code.block = block;
        self.around.state = self.code.function[block].parameters.clone();
    }

    /// Goes to `target` if fewer than `lanes` iterations lie between `from` and the limit.
    fn skip_if_short(&mut self, from: Value, lanes: Lanes, target: Block) {
        let is_short = if lanes == Lanes::ONE {
            self.code.compare(Predicate::EQ, self.around.limit, from)
        } else {
            let (left, needed) =
                (self.code.binary(BinaryOp::Sub, self.around.limit, from), self.code.lane_count(lanes));
            self.code.compare(Predicate::ULT, left, needed)
        };
        self.code.leave_if(is_short, self.edge(target));
    }

    fn open_round(&mut self, fewest: Lanes, stages: &[&StagePlan]) {
        let whole = &self.prepared.whole;
        self.around.limit = self.demand(whole.plan.frame.limit.as_slice())[0];
        if (fewest != Lanes::ONE || !whole.known.is_never_empty) && !self.prepared.leaves_no_invocation(stages) {
            self.skip_if_short(self.around.round_start, fewest, self.around.last_stage);
        }

        let mut checks = self.demand(&whole.plan.frame.guards.iter().map(|guard| guard.1).collect_vec());
        let is_unclamped =
            |each: &&StagePlan| each.stage.tail != Tail::Evl || self.prepared.window(each.stage) != each.stage.vf;
        if let Some(distance) =
            self.prepared.safe_distance().filter(|_| self.around.window.scalable && stages.iter().any(is_unclamped))
        {
            let window = self.code.lane_count(self.around.window);
            checks.push(self.code.compare_constant(Predicate::ULE, window, distance));
        }
        for holds in checks {
            let fails = self.code.not(holds);
            self.code.leave_if(fails, self.edge(self.around.last_stage));
        }
    }

    /// Sends a round in which an index is clamped to a new block, which is to lead to the scalar stage.
    fn skip_clamped_round(&mut self) -> Option<(Block, usize)> {
        let moves = self
            .demand(&self.prepared.whole.plan.frame.pieces)
            .into_iter()
            .reduce(|all, each| self.code.binary(BinaryOp::And, all, each))?;
        let (block, is_clamped) = (self.state_block(), self.code.not(moves));
        self.code.leave_if(is_clamped, self.edge(block));
        Some((block, self.code.mark()))
    }

    fn stage(&mut self, stage: Stage, loop_plan: &Proven, is_sure: bool) -> StageBlocks {
        let next = self.state_block();
        (self.around.vf, self.around.next_stage) = (stage.vf, next);
        let mark = self.code.mark();
        if stage.tail == Tail::Overlap && !is_sure {
            self.skip_if_short(self.around.state[0], Lanes::ONE, next);
            self.skip_if_short(self.around.round_start, stage.vf, next);
        } else if !is_sure {
            self.skip_if_short(self.around.state[0], stage.fewest_iterations(), next);
        }
        let (first_block, plan) = (self.code.add_block([]), &loop_plan.plan);
        self.code.end(Terminator::Jump(Edge::new(first_block, [])));
        self.code.block = first_block;
        let mut run = Run::new(&mut self.code, plan, &self.around);
        run.region(plan.root);
        let mut phis = loop_plan.find(|kind| matches!(kind, Kind::Phi(_)));
        phis.retain(|&phi| plan[phi].kind == Kind::Phi(Carry::Accumulator) || loop_plan.vector_step(phi).is_some());
        let mut blocks =
            StageBlocks { accumulators: phis.into_iter().map(|phi| run.values[phi]).collect(), ..Default::default() };
        self.code.forget(mark);
        for block in self.code.function.block_ids().skip(first_block.index()) {
            match self.code.frequencies[block.index()] {
                (frequency, true) => blocks.repeated.push((block, frequency)),
                (0.0, false) => {}
                (frequency, false) => blocks.around.push((block, frequency)),
            }
        }
        self.enter(next);
        blocks
    }

    /// `reaches_limit` says that the stages always run to the end of the round.
    fn close_round(&mut self, round: Option<Block>, reaches_limit: bool) {
        let (whole, done) =
            (&self.prepared.whole, if reaches_limit { self.around.limit } else { self.around.state[0] });
        if !whole.plan[whole.finish].recipes.is_empty() {
            let trip_count = self.demand(whole.plan.frame.trip_count.as_slice())[0];
            let (is_finished, finish) = (self.code.compare(Predicate::EQ, done, trip_count), self.code.add_block([]));
            if self.code.as_constant(is_finished) == Some(1) {
                return self.leave(whole.finish);
            }
            self.code.leave_if(is_finished, Edge::new(finish, []));
            let rest = std::mem::replace(&mut self.code.block, finish);
            self.scoped(|assembler| assembler.leave(whole.finish));
            self.code.block = rest;
        }
        if let Some(round) = round {
            // An exit ends a round early. The next then gets nowhere, and the scalar loop takes over.
            let count = self.demand(&whole.plan.frame.counts)[0];
            for (one, other) in [(self.around.limit, count), (done, self.around.round_start)] {
                let stops = self.code.compare(Predicate::EQ, one, other);
                self.code.leave_if(stops, self.edge(self.around.last_stage));
            }
            self.code.function[round].hints.already_vectorized = true;
        }
        self.code.end(Terminator::Jump(self.edge(round.unwrap_or(self.around.last_stage))));
    }

    fn leave(&mut self, region: RegionId) {
        let whole = &self.prepared.whole;
        let needed = whole.plan.walk(region).into_iter().flat_map(|id| whole.plan[id].inputs()).collect_vec();
        let mut run = Run::new(&mut self.code, &whole.plan, &self.around);
        run.demand(whole.setup, &needed);
        run.region(region);
    }
}
