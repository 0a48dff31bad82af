//! Schedules: the orders in which the iterations of a guarded copy may run.
//!
//! ```text
//! counters   each loop counts from zero to an end, and each address is a polynomial in those counters
//! promote    memory that a loop keeps coming back to stays in registers
//! steps      distribute, interchange, tile, jam, unroll, keep or reload, and version; the planner prices each
//! ```
//!
//! The nest is analysed once. An access keeps its alias class through every step, and a loop its number, so a question
//! about the schedule is one about the source: in which iterations may these two accesses meet? No step changes the
//! operations that lead to a stored value, so results stay the same to the bit.

mod counted;
mod counters;
mod distribute;
mod interchange;
mod jam;
mod promote;
mod reuse;
mod step;
mod tile;
mod traffic;
mod triangle;
mod unroll;
mod version;

use std::rc::Rc;

use rustc_hash::FxHashMap;
pub use step::Step;
pub use traffic::Cache;
pub use version::Version;

use crate::clean::{canonicalize_loops, clean};
use crate::ir::cfg::Cfg;
use crate::ir::*;
use crate::nest::{Conditions, GuardedCopy, LaneRelations, Lead, Order, Subscript};

/// A guarded copy after some steps.
#[derive(Clone)]
pub struct Schedule<'a> {
    /// Has canonical loops.
    pub function: Function,
    /// Their shape.
    pub cfg: Cfg,
    /// What the steps rest on, if the function is more than the copy.
    pub conditions: Option<Conditions>,
    /// The steps, each with the loop that it was made on.
    pub steps: Vec<(Step, Origin)>,
    copy: &'a GuardedCopy,
    /// By header.
    roles: FxHashMap<Block, Role>,
}

/// What a loop of a schedule stands for.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    /// The loop of the source whose iterations it runs.
    number: usize,
    /// How many of those one of its own holds.
    span: u32,
    /// How many of those it is taken to run, where the caches are concerned.
    size: f32,
    /// How often it is taken to go round, where prices are concerned.
    pub trips: f32,
    /// Whether it runs only what a step has left over, or only for unusual sizes.
    is_remainder: bool,
    /// Whether it takes the lanes although it holds loops.
    pub takes_lanes: bool,
}

/// A load or store of a schedule.
#[derive(Clone)]
struct Reference {
    value: Value,
    block: Block,
    class: u16,
    writes: bool,
    subscript: Rc<Subscript>,
}

impl<'a> Schedule<'a> {
    /// The copy as it is.
    pub fn new(copy: &'a GuardedCopy) -> Self {
        let (function, view) = (copy.function.clone(), &copy.nest.borrow().view);
        let role = |number| {
            let (header, size) = (view.shape(number).header, 1.0);
            let trips = function[header].hints.likely_trips();
            (header, Role { number, span: 1, size, trips, is_remainder: false, takes_lanes: false })
        };
        let roles = (0..view.cfg.loops.len()).map(role).collect();
        Self { cfg: Cfg::of(&function), function, conditions: None, steps: Vec::new(), copy, roles }
    }

    /// What the loop at place `id` of the graph stands for.
    pub fn role(&self, id: usize) -> Role {
        self.roles[&self.cfg.loops[id].header]
    }

    /// Gives the lanes to the loop `id`, which holds others.
    pub fn with_lanes(mut self, id: usize) -> Self {
        self.role_mut(self.cfg.loops[id].header).takes_lanes = true;
        self
    }

    /// The loops around the loop `id`, from within.
    pub fn around(&self, id: usize) -> impl Iterator<Item = usize> + Clone {
        self.chain(self.cfg.loops[id].parent)
    }

    /// The loops within the loop `id`, each before the one around it.
    pub fn within(&self, id: usize) -> impl Iterator<Item = usize> + Clone {
        (0..id).filter(move |&inner| self.around(inner).any(|outer| outer == id))
    }

    /// Whether the loop `id` is, or is within, one that runs seldom.
    pub fn runs_seldom(&self, id: usize) -> bool {
        self.chain(Some(id)).any(|own| self.role(own).is_remainder)
    }

    /// What is known of the accesses in the loop `id`.
    pub fn relations(&self, id: usize) -> LaneRelations<'a> {
        let (around, is_jammed) =
            (self.standing(self.cfg.loops[id].parent), self.around(id).any(|outer| self.role(outer).span > 1));
        LaneRelations::new(&self.copy.nest, around, self.role(id).number, is_jammed)
    }

    fn role_mut(&mut self, header: Block) -> &mut Role {
        self.roles.get_mut(&header).expect("every loop has a role")
    }

    /// The loop `innermost` and those around it.
    fn chain(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(innermost, |&id| self.cfg.loops[id].parent)
    }

    /// What is known of two accesses within one iteration of the loop `innermost`.
    fn standing(&self, innermost: Option<usize>) -> Order {
        let roles = self.chain(innermost).map(|id| self.role(id));
        roles.filter(|role| role.span == 1).map(|role| (role.number, Lead::Same)).collect()
    }

    /// The same within one run of the loop `id`, where the first access comes in an earlier iteration.
    fn carried_by(&self, id: usize) -> Order {
        let mut order = self.standing(self.cfg.loops[id].parent);
        order.push((self.role(id).number, Lead::Earlier));
        order
    }

    /// The accesses of the loop `id` and those within it, in the order of an iteration.
    fn references(&self, id: usize) -> Vec<Reference> {
        let blocks = self.cfg.blocks(id).into_iter();
        let placed =
            blocks.flat_map(|block| self.function[block].instructions.iter().map(move |&value| (value, block)));
        placed.filter_map(|(value, block)| self.reference(value, block)).collect()
    }

    fn reference(&self, value: Value, block: Block) -> Option<Reference> {
        let (class, writes) = (self.function[value].op.access()?.class, self.function[value].ty == Type::VOID);
        let subscript = self.copy.nest.borrow().subscript_of(class).expect("every access of a regular nest is affine");
        Some(Reference { value, block, class, writes, subscript })
    }

    /// Whether either access writes a byte that the other may touch in `order`. If not, that rests on `needs`.
    fn depends(&self, [one, other]: [&Reference; 2], order: &Order, needs: &mut Conditions) -> bool {
        (one.writes || other.writes) && self.copy.nest.borrow_mut().may_meet([one.class, other.class], order, needs)
    }

    /// Whether no store among `references` may change what `load` reads, within one run of the loop `id`.
    fn is_read_only(&self, load: &Reference, references: &[Reference], id: usize, needs: &mut Conditions) -> bool {
        let order = self.standing(self.cfg.loops[id].parent);
        !load.writes && references.iter().all(|other| !self.depends([load, other], &order, needs))
    }

    fn rely_on(&mut self, needs: &Conditions) {
        self.conditions.get_or_insert_default().extend(needs);
    }

    /// Whether `block` runs once in each iteration of the loop `id`.
    fn always_runs(&self, block: Block, id: usize) -> bool {
        self.cfg.innermost_loop(block) == Some(id) && self.cfg.dominates(block, self.cfg.loops[id].latches[0])
    }

    /// Cleans up after an edit.
    fn settle(&mut self) {
        clean(&mut self.function);
        self.cfg = canonicalize_loops(&mut self.function);
    }
}
