//! Lifts one loop, or one nest, as a function of its own.
//!
//! What the loop takes from before it becomes the parameters. Each exit goes to a block that only returns, and whose
//! parameters are the values of the loop that are needed past that exit.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use vplan_core::clean::canonicalize_loops;
use vplan_core::ir::{Block, Edge, Facts, Function, LoopHints, Source, Terminator};
use vplan_core::vectorize::{Declined, Reason};

use super::control::Blocks;
use super::exits::{Exit, OutsideUses};
use super::{Context, Fields, Lifted, Lifter, LiveIn};
use crate::syntax::{Instruction, Span};
use crate::{LiftError, Obstacle, limits};

pub struct LiftedLoop<'m> {
    /// Its place among the loops of the text.
    pub id: usize,
    /// Has canonical loops.
    pub function: Function,
    pub header: Block,
    /// The block that stands for each of the text.
    pub blocks: Blocks,
    /// In the order of the parameters.
    pub live_ins: Vec<LiveIn<'m>>,
    pub exits: Vec<Exit<'m>>,
    /// The exit by which the latch leaves, if it does.
    pub finish: Option<usize>,
    /// The `!dbg` node of each origin that has one.
    pub debug_nodes: FxHashMap<u32, Span>,
}

impl<'m> Context<'m> {
    pub fn lift_loop(self, id: usize, uses: &OutsideUses<'m>) -> Result<LiftedLoop<'m>, Declined> {
        let (header, order) = (self.cfg.loops[id].header, self.cfg.blocks(id));
        let size = |&block| {
            self.definition.body(block).iter().map(|instruction| instruction.operands.len().div_ceil(8)).sum::<usize>()
        };
        if order.iter().map(size).sum::<usize>() > limits::LOOP_INSTRUCTIONS {
            return Err(Reason::TooLarge("instructions", limits::LOOP_INSTRUCTIONS).into());
        }
        let opcodes = self.cfg.predecessors(header).iter().map(|&from| self.definition.terminator(from).opcode);
        if opcodes.into_iter().any(|opcode| !matches!(opcode, "br" | "switch" | "invoke")) {
            return Err(Reason::ControlFlow("starts from a jump that cannot be led elsewhere").into());
        }
        let lifter = Lifter::new(self, Some(header)).map_err(|obstacle| Reason::Impossible(obstacle.to_string()))?;
        // A vectorizer's output may hold anything, and its mark says more than the first thing that cannot be lifted.
        let explain = |error: LiftError| match self.hints(id) {
            LoopHints { already_vectorized: true, .. } => Reason::AlreadyVectorized.into(),
            LoopHints { vectorize: Some(false), .. } => Reason::Disabled.into(),
            _ => error.into(),
        };
        lifter.lift_loop(id, &order, uses.exits(self, id, &order)).map_err(explain)
    }

    /// How the user knows loop `id`.
    pub fn loop_source(self, id: usize) -> Source {
        Source { location: self.loop_location(id), ..self.block_source(self.cfg.loops[id].header) }
    }
}

impl From<LiftError> for Declined {
    fn from(error: LiftError) -> Self {
        let what = match &error.obstacle {
            Obstacle::Type(ty) if ty.starts_with('<') && !ty.starts_with("<{") => {
                return Reason::AlreadyVectorized.into();
            }
            Obstacle::Type(ty) => format!("a value of type `{ty}`"),
            Obstacle::Instruction(name) if name.ends_with("element") || name == "shufflevector" => {
                return Reason::AlreadyVectorized.into();
            }
            Obstacle::Operation { name, ty } => format!("`{name}` on the type `{ty}`"),
            Obstacle::Instruction(name) => format!("the instruction `{name}`"),
            Obstacle::Intrinsic(name) | Obstacle::NoSuchFunction(name) => format!("a call to `{name}`"),
            Obstacle::Feature(feature) => feature.trim_end_matches(',').into(),
        };
        Reason::Unsupported(format!("{what}, on line {} of the IR", error.line)).into()
    }
}

impl<'m> Lifter<'m> {
    fn lift_loop(mut self, id: usize, order: &[Block], exits: Vec<Exit<'m>>) -> Result<LiftedLoop<'m>, LiftError> {
        let (context, blocks) = (self.context, self.bodies(order)?);
        let header = blocks[&order[0]];
        let start = |phi| self.start(id, phi).map_err(|obstacle| context.error(phi, obstacle));
        let starts = context.definition.phis(order[0]).map(start).flatten_ok().collect::<Result<Vec<_>, _>>()?;
        self.function[Block::ENTRY].terminator = Terminator::Jump(Edge::new(header, starts));

        let mut exit_edges = FxHashMap::default();
        for exit in &exits {
            let edge = self
                .exit(exit)
                .map_err(|obstacle| context.error(context.definition.terminator(exit.from), obstacle))?;
            exit_edges.insert((exit.from, exit.to), edge);
        }
        for &from in order {
            self.function[blocks[&from]].terminator =
                self.terminator(from, |lifter, to| match exit_edges.get(&(from, to)) {
                    Some(edge) => Ok(edge.clone()),
                    None => lifter.edge(from, to, &blocks),
                })?;
        }
        self.function.unordered_classes = self.classes.unordered_pairs(context, order.iter().copied());

        let cfg = canonicalize_loops(&mut self.function);
        let latch = cfg.loops.iter().find(|each| each.header == header).map(|each| each.latches[0]);
        let leaving =
            latch.and_then(|latch| self.function[latch].terminator.edges().iter().find(|edge| edge.target != header));
        let finish = exits
            .iter()
            .position(|exit| Some(exit_edges[&(exit.from, exit.to)].target) == leaving.map(|edge| edge.target));
        let Self { function, live_ins, debug_nodes, .. } = self;
        Ok(LiftedLoop { id, function, header, blocks, live_ins, exits, finish, debug_nodes })
    }

    /// The value that a phi of the header starts with.
    fn start(&mut self, id: usize, phi: &'m Instruction<'m>) -> Lifted<Fields> {
        let context = self.context;
        let enters = |&(from, _): &(Block, _)| context.cfg.position(from).is_some() && !context.holds(id, from);
        let values = context.definition.incoming(phi).filter(enters).map(|(_, value)| value).collect_vec();
        let is_one = values.iter().map(|value| context.module.slice(value.span)).all_equal();
        // What an earlier loop computes may have another name on each edge once that loop is vectorized.
        if is_one && context.definition.producer(values[0]).is_none_or(|(block, _)| !self.is_in_other_loop(block)) {
            return self.words(values[0]);
        } else if let Some(held) = self.held(values[0].ty) {
            return Ok(self.word_parameters(LiveIn::Start(phi), held));
        }
        let ty = self.ty(values[0].ty)?;
        let facts = Facts { object: self.objects.common_object(context, values), ..Facts::default() };
        self.live_ins.push(LiveIn::Start(phi));
        Ok([self.function.add_parameter(ty, facts)].into_iter().collect())
    }

    fn exit(&mut self, exit: &Exit<'m>) -> Lifted<Edge> {
        let block = self.function.add_block();
        let arguments =
            exit.values.values().map(|operand| self.words(operand)).flatten_ok().collect::<Lifted<Vec<_>>>()?;
        for &argument in &arguments {
            self.function.add_block_parameter(block, self.function[argument].ty);
        }
        self.function[block].terminator = Terminator::Return(Vec::new());
        Ok(Edge::new(block, arguments))
    }
}
