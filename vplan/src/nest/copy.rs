//! A copy of a nest that runs in its place where its guards hold.
//!
//! The copy lacks the checks that the guards rule out, and knows how its accesses depend on one another. Where a guard
//! fails, the source's nest runs from its start, and so reports its own error after its own stores.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::conditions::{Conditions, Evaluator};
use super::extract::{Extract, extract};
use super::facts::Nest;
use super::view::View;
use crate::clean::{canonicalize_loops, clean, merge_blocks, remove_dead_code};
use crate::ir::*;
use crate::lanes::Scope;
use crate::vectorize::VectorCode;

/// Each pair of accesses may be compared.
const MOST_ACCESSES: usize = 128;

/// A nest as a function of its own, which leaves as [`VectorCode`] does.
pub struct GuardedCopy {
    /// Has canonical loops, of which the last is the outermost. Each access has an alias class to itself.
    pub function: Function,
    /// Whether it lacks a check that the source has.
    pub lacks_checks: bool,
    /// Whether every loop is counted and every access affine, so that no copy of a part of it could know more.
    pub is_regular: bool,
    inputs: Vec<Value>,
    starts: Vec<Value>,
    sources: FxHashMap<Block, Block>,
    pub(crate) nest: RefCell<Nest>,
}

impl GuardedCopy {
    /// A copy of the loop at `id` of the scope's graph, if guards can rule out every exit that the copy could not take.
    pub fn new(scope: &Scope, id: usize) -> Option<Self> {
        // The guards reckon in 64 bits, in which narrower addresses would wrap unseen.
        let Extract { mut function, inputs, starts, sources } =
            extract(scope, id).filter(|_| scope.function.pointer_bits == 64)?;
        clean(&mut function);
        let cfg = canonicalize_loops(&mut function);
        let roots = cfg.loops.iter().filter(|each| each.parent.is_none());
        roots.exactly_one().ok().filter(|root| sources.get(&root.header) == Some(&scope.cfg.loops[id].header))?;
        let accesses = classify_accesses(&mut function, &cfg)?;

        let mut nest = Nest::new(View::new(function.clone(), cfg));
        let subscript = |&(access, block)| nest.subscript(access, nest.view.loop_of(block)).map(Rc::new);
        nest.subscripts = accesses.iter().map(subscript).collect();
        let passing = nest.passing_checks();
        let lacks_checks = !passing.is_empty();
        if lacks_checks {
            passing.into_iter().for_each(|(block, edge)| function[block].terminator = Terminator::Jump(edge));
            merge_blocks(&mut function);
            remove_dead_code(&mut function);
            canonicalize_loops(&mut function);
        }
        let is_regular =
            nest.subscripts.iter().all(Option::is_some) && nest.loops.iter().all(|each| each.last.is_some());
        let escapes = function.blocks.iter().any(|block| matches!(block.terminator, Terminator::Return(_)));
        (!escapes).then(|| Self { function, lacks_checks, is_regular, inputs, starts, sources, nest: nest.into() })
    }

    /// The header in the source of the loop that `header` heads here.
    pub fn source_of(&self, header: Block) -> Option<Block> {
        self.sources.get(&header).copied()
    }

    /// `relied_on`, with what the copy itself rests on. It needs no guard if it is only a copy.
    pub fn conditions(&self, relied_on: Option<Conditions>) -> Conditions {
        let mut all = relied_on.or(self.lacks_checks.then(Conditions::default));
        all.iter_mut().for_each(|all| all.extend(&self.nest.borrow().conditions));
        all.unwrap_or_default()
    }

    /// Puts the guards in front of `function`, which is this one with vector code in it.
    pub fn guarded(&self, mut function: Function, conditions: &Conditions) -> VectorCode {
        let [body, resume] = [(); 2].map(|()| function.add_block());
        function[body].instructions = std::mem::take(&mut function[Block::ENTRY].instructions);
        function[body].terminator = function[Block::ENTRY].terminator.clone();
        let nest = self.nest.borrow();
        let mut evaluator = Evaluator::new(Cursor::new(&mut function, Block::ENTRY), &nest.scev.terms);
        let (holds, starts) =
            (conditions.test(&mut evaluator), self.starts.iter().map(|&start| evaluator.value(start)).collect());
        function[resume].terminator = Terminator::Leave(Handover::Resume, starts);
        let [fast, slow] = [body, resume].map(|block| Edge::new(block, []));
        let always_holds = function[holds].op == Op::Const(1);
        function[Block::ENTRY].terminator =
            if always_holds { Terminator::Jump(fast) } else { Terminator::Branch(holds, [fast, slow]) };
        merge_blocks(&mut function);
        remove_dead_code(&mut function);
        VectorCode { function, inputs: self.inputs.clone() }
    }
}

/// Gives each access in a loop a class of its own, and lists them with their blocks.
fn classify_accesses(function: &mut Function, cfg: &cfg::Cfg) -> Option<Vec<(Value, Block)>> {
    let placed =
        cfg.order.iter().flat_map(|&block| function[block].instructions.iter().map(move |&value| (value, block)));
    let accesses = placed.filter(|&(value, _)| function[value].op.access().is_some()).collect_vec();
    (accesses.len() <= MOST_ACCESSES).then_some(())?;
    let mut classes = Vec::new();
    for (class, &(value, _)) in (1..).zip(&accesses) {
        if let Op::Load(access) | Op::Store(access) = &mut function[value].op {
            classes.push((std::mem::replace(&mut access.class, class), class));
        }
    }
    let pairs = classes.iter().array_combinations();
    let unordered = pairs
        .filter(|&[&(one, _), &(other, _)]| function.unordered_classes.contains(&(one.min(other), one.max(other))));
    function.unordered_classes = unordered.map(|[one, other]| (one.1, other.1)).collect();
    Some(accesses)
}
