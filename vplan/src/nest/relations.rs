//! What a nest knows of the accesses in the loop that takes the lanes.

use super::{Conditions, Lead, Nest, Order, Subscript};
use crate::lanes::dependence::{Meeting, Relations};
use std::cell::RefCell;

/// Answers for one loop of a copy, and gathers the conditions of the answers that it has given.
pub struct LaneRelations<'a> {
    nest: &'a RefCell<Nest>,
    /// The loops that stand still while it runs.
    around: Order,
    number: usize,
    is_jammed: bool,
    conditions: RefCell<Option<Conditions>>,
}

impl<'a> LaneRelations<'a> {
    pub(crate) fn new(nest: &'a RefCell<Nest>, around: Order, number: usize, is_jammed: bool) -> Self {
        Self { nest, around, number, is_jammed, conditions: RefCell::default() }
    }

    /// Those conditions, if any answer has helped.
    pub fn into_conditions(self) -> Option<Conditions> {
        self.conditions.into_inner()
    }
}

impl Relations for LaneRelations<'_> {
    fn meeting(&self, one: u16, other: u16) -> Meeting {
        let mut conditions = Conditions::default();
        let mut may_meet = |lead| {
            let order = self.around.iter().copied().chain([(self.number, lead)]).collect();
            self.nest.borrow_mut().may_meet([one.min(other), one.max(other)], &order, &mut conditions)
        };
        if may_meet(Lead::Earlier) || may_meet(Lead::Later) {
            return Meeting::Anywhere;
        }
        let meeting = if may_meet(Lead::Same) { Meeting::SameIteration } else { Meeting::Never };
        self.conditions.borrow_mut().get_or_insert_default().extend(&conditions);
        meeting
    }

    fn steps_by_rows(&self, class: u16) -> bool {
        let walks = |access: &Subscript| {
            access.offset.counters().any(|other| other != self.number && access.is_consecutive(other))
        };
        self.nest.borrow().subscript_of(class).is_some_and(|access| walks(&access))
    }

    fn are_guarded(&self) -> bool {
        self.is_jammed
    }
}
