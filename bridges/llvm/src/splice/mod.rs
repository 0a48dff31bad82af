//! Puts vector code in front of scalar loops, by editing the text of their function.
//!
//! ```text
//! before -> entry -> vector code -> resume -> scalar loop -> join -> after
//!                               \-> finish ----------------/
//! ```
//!
//! Every edge into the loop is led to `entry`. A value of the loop that is used after it gets a phi in `join`, and its
//! uses are renamed. If such a value is also needed past another exit, all exits meet in `join` and part again at a
//! switch, which LLVM threads away; that needs no search for where else phis would belong. New names are never
//! numbers, so the numbering of the function stays as it is.

mod attributes;
mod edits;
mod frame;
mod math;

use std::collections::BTreeSet;

pub use attributes::{CPU, FEATURES};
pub use edits::Edits;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use vplan_core::ir::{Block, Op, SCRATCH_BYTES, Value};
use vplan_costmodel::Target;
use vplan_lowering::Lowered;

use crate::lift::{Context, LiftedLoop};
use crate::syntax::token::is_number;
use crate::syntax::{Instruction, Local, Operand, Span};
use crate::write::{Additions, scratch_name};

/// A loop, and the code that is to run before it.
pub struct Splice<'m> {
    pub lifted: LiftedLoop<'m>,
    pub lowered: Lowered,
    /// The values of the lifted function that the parameters of `lowered` stand for.
    pub inputs: Vec<Value>,
    /// See [`Insertion`](vplan_lowering::planner::Insertion).
    pub has_guards: bool,
    pub is_copy: bool,
}

/// How the edges of one loop are led.
struct Route<'s, 'm> {
    splice: &'s Splice<'m>,
    /// What its new names start with.
    prefix: String,
    /// The exits that go through `join`. The one that vector code finishes by comes first.
    joined: Vec<usize>,
    /// The values that have a phi in `join`.
    carried: BTreeSet<Local>,
}

impl<'s, 'm> Route<'s, 'm> {
    fn new(splice: &'s Splice<'m>, prefix: String) -> Self {
        let exits = &splice.lifted.exits;
        let mut joined = Vec::from_iter(splice.lifted.finish);
        if let [finish] = joined[..] {
            let others = (0..exits.len()).filter(|&other| other != finish);
            if others
                .clone()
                .any(|other| exits[other].lasting.iter().any(|local| exits[finish].values.contains_key(local)))
            {
                joined.extend(others);
            }
        }
        let carried = joined.iter().flat_map(|&exit| exits[exit].values.keys().copied()).collect();
        Self { splice, prefix, joined, carried }
    }

    fn name(&self, part: impl std::fmt::Display) -> String {
        format!("%{}.{part}", self.prefix)
    }

    /// The first and the last new block on the way of the exit in this `place` among those that are joined.
    fn stops(&self, place: usize) -> [String; 2] {
        ["exit", "leave"].map(|stop| {
            if self.joined.len() == 1 { self.name("join") } else { self.name(format_args!("{stop}{place}")) }
        })
    }

    /// The place among the joined exits of that from `from` to `to`.
    fn joined_exit(&self, from: Block, to: Block) -> Option<usize> {
        self.joined
            .iter()
            .map(|&exit| &self.splice.lifted.exits[exit])
            .position(|exit| (exit.from, exit.to) == (from, to))
    }
}

/// The routes of all loops in one function.
struct Routes<'s, 'm> {
    context: Context<'m>,
    /// By the loop's place in the text's control flow.
    by_loop: FxHashMap<usize, Route<'s, 'm>>,
}

/// Edits the function of `context`. Fails, having edited nothing, if LLVM cannot spell an operation of some splice.
pub fn splice<'m>(
    context: Context<'m>,
    splices: &[Splice<'m>],
    target: &Target,
    edits: &mut Edits,
    additions: &mut Additions,
) -> Result<(), (usize, Op)> {
    let stem = unused_stem(context);
    let route = |(number, splice): (usize, _)| Route::new(splice, format!("{stem}{number}"));
    let by_loop = splices.iter().enumerate().map(route).map(|route| (route.splice.lifted.id, route)).collect();
    let routes = Routes { context, by_loop };
    let frame = |(place, splice): (usize, &Splice)| {
        routes.frame(&routes.by_loop[&splice.lifted.id], target, additions).map_err(|op| (place, op))
    };
    let frames: Vec<String> = splices.iter().enumerate().map(frame).try_collect()?;
    if splices
        .iter()
        .flat_map(|splice| &splice.lowered.function.values)
        .any(|value| matches!(value.op, Op::StackSlot(_)))
    {
        // Only in the entry block is it part of the frame, and not taken anew each time.
        let slot = format!("{} = alloca i8, i32 {SCRATCH_BYTES}, align 16\n  ", scratch_name(&stem));
        edits.replace(Span::at(context.definition.body(Block::ENTRY)[0].start), slot);
    }
    for (splice, frame) in splices.iter().zip(frames) {
        let header = context.cfg.loops[splice.lifted.id].header;
        edits.replace(Span::at(context.definition.blocks[header.index()].start), frame);
        attributes::mark_remainder(context, splice, edits, additions);
    }
    for &block in &context.cfg.order {
        context.definition.body(block).iter().for_each(|instruction| routes.rewrite(block, instruction, edits));
    }
    let calls = splices.iter().flat_map(|splice| math::replace_calls(context, splice, target, additions)).collect_vec();
    attributes::fit_target(context, splices, target, !calls.is_empty(), edits, additions);
    calls.into_iter().for_each(|(callee, name)| edits.replace(callee, name));
    Ok(())
}

/// Something that no name in the function starts with.
fn unused_stem(context: Context) -> String {
    let underscores = |name: &str| Some(name.strip_prefix("vp")?.bytes().take_while(|&byte| byte == b'_').count() + 1);
    let locals = context.definition.locals.iter();
    format!("vp{}", "_".repeat(locals.filter_map(|local| underscores(&local.name)).max().unwrap_or(0)))
}

impl<'s, 'm> Routes<'s, 'm> {
    /// The route of the spliced loop that holds `block`.
    fn around(&self, block: Block) -> Option<&Route<'s, 'm>> {
        self.context.nearest_loops(block).find_map(|id| self.by_loop.get(&id))
    }

    /// The route of the spliced loop that the edge from `from` to `to` enters.
    fn entered(&self, from: Block, to: Block) -> Option<&Route<'s, 'm>> {
        self.around(to).filter(|route| !self.context.holds(route.splice.lifted.id, from))
    }

    /// The first and the last new block that an edge goes through as it leaves a spliced loop.
    fn stops(&self, from: Block, to: Block) -> Option<[String; 2]> {
        self.around(from).and_then(|route| Some(route.stops(route.joined_exit(from, to)?)))
    }

    fn local_name(&self, local: Local) -> String {
        let name = &self.context.definition.local(local).name;
        let is_plain = |char: char| char.is_ascii_alphanumeric() || "-$._".contains(char);
        let is_bare = name.chars().all(is_plain) && !name.starts_with(|char: char| char.is_ascii_digit());
        if is_bare || is_number(name) || name.starts_with('"') { format!("%{name}") } else { format!("%\"{name}\"") }
    }

    fn block_name(&self, block: Block) -> String {
        self.local_name(self.context.definition.blocks[block.index()].label)
    }

    /// Where an edge goes once it has left the loop that it starts in.
    fn destination(&self, from: Block, to: Block) -> String {
        self.entered(from, to).map_or_else(|| self.block_name(to), |route| route.name("entry"))
    }

    /// The new name of `operand` where it is used in `block`, or for a phi on the edge from there to `phi_block`.
    fn renamed(&self, operand: &Operand, block: Block, phi_block: Option<Block>) -> Option<String> {
        let (local, (home, _)) = (operand.local()?, self.context.definition.producer(operand)?);
        let route = self.around(home).filter(|route| route.carried.contains(&local))?;
        let is_past_join = !self.context.holds(route.splice.lifted.id, block)
            || phi_block.is_some_and(|to| route.joined_exit(block, to).is_some());
        is_past_join.then(|| route.name(format_args!("out{}", local.0)))
    }

    fn spelled(&self, operand: &Operand, block: Block, phi_block: Option<Block>) -> String {
        self.renamed(operand, block, phi_block).unwrap_or_else(|| self.context.module.slice(operand.span).into())
    }

    /// The entries of `phi` in `block` for the edges that `keep` accepts, each as `value, label`.
    fn entries(&self, block: Block, phi: &Instruction, keep: impl Fn(Block) -> bool) -> Vec<String> {
        let mut rerouted = BTreeSet::new();
        let entry = |(from, value): (Block, &Operand)| {
            let label = match self.stops(from, block) {
                // Several edges from one block become one.
                Some([_, last]) => rerouted.insert(from).then_some(last)?,
                None => self.block_name(from),
            };
            Some(format!("{}, {label}", self.spelled(value, from, Some(block))))
        };
        self.context.definition.incoming(phi).filter(|&(from, _)| keep(from)).filter_map(entry).collect()
    }

    /// Whether an edge is led through the `entry` block of a spliced loop.
    fn enters(&self, from: Block, to: Block) -> bool {
        self.entered(from, to).is_some() && self.context.cfg.position(from).is_some()
    }

    fn rewrite(&self, block: Block, instruction: &Instruction, edits: &mut Edits) {
        if instruction.is_phi() {
            return self.rewrite_phi(block, instruction, edits);
        }
        for operand in &instruction.operands {
            let new = match self.context.definition.label(operand) {
                Some(to) => match self.stops(block, to) {
                    Some([first, _]) => Some(first),
                    None => self.entered(block, to).map(|route| route.name("entry")),
                },
                None => self.renamed(operand, block, None),
            };
            new.into_iter().for_each(|new| edits.replace(operand.span, new));
        }
    }

    fn rewrite_phi(&self, block: Block, phi: &Instruction, edits: &mut Edits) {
        let changes = |(from, value)| {
            self.enters(from, block)
                || self.stops(from, block).is_some()
                || self.renamed(value, from, Some(block)).is_some()
        };
        if let ([first, .., last], true) = (&phi.operands[..], self.context.definition.incoming(phi).any(changes)) {
            let mut entries = self.entries(block, phi, |from| !self.enters(from, block));
            let heads = |route: &&Route| self.context.cfg.loops[route.splice.lifted.id].header == block;
            if let Some((route, local)) = self.around(block).filter(heads).zip(phi.result) {
                entries
                    .insert(0, format!("{}, {}", route.name(format_args!("resume{}", local.0)), route.name("resume")));
            }
            edits.replace(Span { start: first.span.start, end: last.span.end }, entries.join(" ], [ "));
        }
    }
}
