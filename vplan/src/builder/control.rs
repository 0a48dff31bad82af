//! Branches, loops and returns.

use std::collections::{BTreeMap, BTreeSet};

use super::arithmetic::{INTEGER, Kind};
use super::error::Mistake;
use super::state::{Scope, State};
use super::variables::{Carried, Mark};
use super::{Builder, Operand, Type, Value};
use crate::ir::{self, BinaryOp, Block, Edge, Emit, Flags, Op, Predicate, Terminator};

impl Builder {
    /// `if condition { then }`.
    #[track_caller]
    pub fn if_then<'b>(&'b self, condition: impl Into<Operand<'b>>, then: impl FnOnce()) {
        self.branch("if_then", condition.into(), then, || ());
    }

    /// `if condition { then } else { otherwise }`.
    #[track_caller]
    pub fn if_else<'b>(&'b self, condition: impl Into<Operand<'b>>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        self.branch("if_else", condition.into(), then, otherwise);
    }

    /// `for i in start..end { body(i) }`, over integers of one type.
    #[track_caller]
    pub fn for_range<'b>(
        &'b self,
        start: impl Into<Operand<'b>>,
        end: impl Into<Operand<'b>>,
        body: impl FnOnce(Value<'b>),
    ) {
        let (start, end) = (start.into(), end.into());
        let range = self.attempt("for_range", |state| {
            let (start, end, ty) = state.read_pair(start, end)?;
            Ok(Range { start, end, ty: Kind::require(INTEGER, ty)? })
        });
        self.state.borrow_mut().open_loop(range);
        let counter = self.value("for_range", |state| {
            let counter = state.innermost_loop()?.counter;
            Ok(match counter {
                Some((value, range)) => state.typed(value, range.ty),
                None => state.constant(Type::U64, 0),
            })
        });
        self.enclose("for_range", || body(counter));
        self.attempt("for_range", State::close_loop);
    }

    /// `while condition() { body }`.
    #[track_caller]
    pub fn while_loop<'b>(&'b self, condition: impl FnOnce() -> Value<'b>, body: impl FnOnce()) {
        self.attempt("while_loop", State::open_endless_loop);
        self.branch("while_loop", self.enclose("while_loop", condition).into(), || (), || self.break_loop());
        self.enclose("while_loop", body);
        self.attempt("while_loop", State::close_loop);
    }

    /// `loop { body }`: only a break or a return ends it.
    #[track_caller]
    pub fn repeat(&self, body: impl FnOnce()) {
        self.attempt("repeat", State::open_endless_loop);
        self.enclose("repeat", body);
        self.attempt("repeat", State::close_loop);
    }

    /// Leaves the innermost loop.
    #[track_caller]
    pub fn break_loop(&self) {
        self.attempt("break_loop", |state| state.depart(|open| &mut open.breaks));
    }

    /// Goes on to the next iteration of the innermost loop.
    #[track_caller]
    pub fn continue_loop(&self) {
        self.attempt("continue_loop", |state| state.depart(|open| &mut open.continues));
    }

    /// Stops the call unless `condition` holds, with an error whose message is `message`.
    #[track_caller]
    pub fn require<'b>(&'b self, condition: impl Into<Operand<'b>>, message: &str) {
        let condition = condition.into();
        self.attempt("require", |state| {
            let condition = state.read_as(condition, Type::Bool)?;
            state.check_named(ir::Trap::Requirement, Some(message), &[], |_| condition);
            Ok(())
        });
    }

    /// Tells the planner how many iterations the innermost loop usually runs. Any other number still works.
    #[track_caller]
    pub fn expect_iterations(&self, count: u32) {
        self.attempt("expect_iterations", |state| {
            let header = state.innermost_loop()?.header;
            state.function[header].hints.expected_trips = Some(count);
            Ok(())
        });
    }

    /// Returns `value` from the function. The first return that is built sets the result type.
    #[track_caller]
    pub fn return_value<'b>(&'b self, value: impl Into<Operand<'b>>) {
        let value = value.into();
        self.attempt("return_value", |state| state.return_values(&[value]));
    }

    /// Returns several values, which a call takes as a tuple. Every return must give the same types.
    #[track_caller]
    pub fn return_values<'b>(&'b self, values: &[Value<'b>]) {
        let values: Vec<_> = values.iter().map(|&value| value.into()).collect();
        self.attempt("return_values", |state| state.return_values(&values));
    }

    /// Returns from a function that has no result. The end of the function does the same.
    #[track_caller]
    pub fn return_early(&self) {
        self.attempt("return_early", |state| state.return_values(&[]));
    }

    #[track_caller]
    fn branch(&self, operation: &'static str, condition: Operand, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let condition = self.value(operation, |state| {
            let value = state.read_as(condition, Type::Bool)?;
            Ok(state.typed(value, Type::Bool))
        });
        let reachable = self.state.borrow().reachable;
        let second = self.state.borrow_mut().fork(condition.typed.value);
        let first = self.arm(operation, then);
        self.state.borrow_mut().resume(second, reachable);
        let second = self.arm(operation, otherwise);
        self.attempt(operation, |state| {
            state.join(first.into_iter().chain(second).collect());
            Ok(())
        });
    }

    /// Builds one side of a branch. Returns its end, if control gets there.
    #[track_caller]
    fn arm(&self, operation: &'static str, body: impl FnOnce()) -> Option<ArmEnd> {
        let mark = self.state.borrow().variables.mark();
        let outer = self.state.borrow_mut().open_scope();
        self.enclose(operation, body);
        self.attempt(operation, |state| {
            state.close_scope(outer);
            let assigned = state.variables.undo(mark);
            Ok(state.reachable.then_some(ArmEnd { block: state.block, assigned }))
        })?
    }
}

struct ArmEnd {
    block: Block,
    assigned: BTreeMap<usize, ir::Value>,
}

#[derive(Clone, Copy)]
pub(super) struct Range {
    start: ir::Value,
    pub end: ir::Value,
    pub ty: Type,
}

/// A loop whose body is being built.
pub(super) struct OpenLoop {
    pub header: Block,
    /// The header's first parameter in a counted loop, and its range.
    pub counter: Option<(ir::Value, Range)>,
    /// The header's other parameters.
    pub carried: Vec<Carried>,
    preheader: Block,
    /// Where a counted loop goes when its range is empty.
    bypass: Option<Block>,
    breaks: Vec<Departure>,
    continues: Vec<Departure>,
    outer_scope: Scope,
    mark: Mark,
}

/// A block that is still to get its jump, with the values there of the variables that the loop carried so far.
struct Departure {
    block: Block,
    values: Vec<ir::Value>,
}

impl State {
    /// Goes on after a branch, with each variable that an arm assigned merged.
    fn join(&mut self, arms: Vec<ArmEnd>) {
        let merge = self.function.add_block();
        let slots: BTreeSet<usize> = arms.iter().flat_map(|arm| arm.assigned.keys()).copied().collect();
        for arm in &arms {
            let value = |slot: &usize| arm.assigned.get(slot).copied().unwrap_or(self.variables.current(*slot));
            let edge = Edge::new(merge, slots.iter().map(value).collect::<Vec<_>>());
            self.function[arm.block].terminator = Terminator::Jump(edge);
        }
        for slot in slots {
            let merged = self.add_variable_parameter(merge, slot);
            self.variables.assign(slot, merged);
        }
        self.resume(merge, !arms.is_empty());
    }

    fn innermost_loop(&mut self) -> Result<&mut OpenLoop, Mistake> {
        self.loops.last_mut().ok_or(Mistake::NoLoop)
    }

    fn open_endless_loop(&mut self) -> Result<(), Mistake> {
        self.open_loop(None);
        Ok(())
    }

    /// A counted loop is built rotated: a guard, then a body whose latch tests `i + 1 < end`.
    fn open_loop(&mut self, range: Option<Range>) {
        let bypass = range.map(|Range { start, end, ty }| {
            let entered = self.cursor().compare(less(ty), start, end);
            self.fork(entered)
        });
        let header = self.function.add_block();
        self.function[header].origin = self.origin(None);
        let counter = range.map(|range| {
            let counter = self.function.add_block_parameter(header, range.ty.ir());
            self.function[counter].origin = self.origin(Some("i"));
            (counter, range)
        });
        let open = OpenLoop {
            header,
            counter,
            carried: Vec::new(),
            preheader: std::mem::replace(&mut self.block, header),
            bypass: bypass.filter(|_| self.reachable),
            breaks: Vec::new(),
            continues: Vec::new(),
            outer_scope: self.open_scope(),
            mark: self.variables.mark(),
        };
        self.loops.push(open);
    }

    /// Ends the current block, and files it among the innermost loop's breaks or continues.
    fn depart(&mut self, list: fn(&mut OpenLoop) -> &mut Vec<Departure>) -> Result<(), Mistake> {
        let open = self.loops.last_mut().ok_or(Mistake::NoLoop)?;
        if self.reachable {
            let values = open.carried.iter().map(|carried| self.variables.current(carried.slot)).collect();
            list(open).push(Departure { block: self.block, values });
        }
        self.terminate(Terminator::Unreachable);
        Ok(())
    }

    fn close_loop(&mut self) -> Result<(), Mistake> {
        self.depart(|open| &mut open.continues)?;
        let OpenLoop { header, counter, carried, preheader, bypass, mut breaks, continues, outer_scope, mark } =
            self.loops.pop().ok_or(Mistake::NoLoop)?;
        self.close_scope(outer_scope);
        self.variables.undo(mark);
        carried.iter().for_each(|&carried| self.variables.release(carried));

        let initial: Vec<_> = carried.iter().map(|carried| carried.initial).collect();
        let entry: Vec<_> = counter.iter().map(|(_, range)| range.start).chain(initial.iter().copied()).collect();
        self.function[preheader].terminator = Terminator::Jump(Edge::new(header, entry));
        breaks.extend(bypass.map(|block| Departure { block, values: initial }));

        let latch_values = self.gather(continues, &carried);
        let mut again = latch_values.clone();
        if let Some((counter, range)) = counter.filter(|_| self.reachable) {
            let (next, finished) = self.count_on(counter, range);
            again.insert(0, next);
            breaks.push(Departure { block: finished, values: latch_values });
        }
        self.terminate(Terminator::Jump(Edge::new(header, again)));

        for (value, carried) in self.gather(breaks, &carried).into_iter().zip(&carried) {
            self.variables.assign(carried.slot, value);
        }
        Ok(())
    }

    /// Goes on in a new block that all `departures` jump to. Returns the carried variables' values there.
    fn gather(&mut self, departures: Vec<Departure>, carried: &[Carried]) -> Vec<ir::Value> {
        let target = self.function.add_block();
        self.resume(target, !departures.is_empty());
        for Departure { block, mut values } in departures {
            // A variable that was first touched later in the body is as it was at the top of the iteration.
            values.extend(carried[values.len()..].iter().map(|carried| carried.parameter));
            self.function[block].terminator = Terminator::Jump(Edge::new(target, values));
        }
        carried.iter().map(|carried| self.add_variable_parameter(target, carried.slot)).collect()
    }

    /// Steps the counter and goes on if it is still in range. Returns it, and the block for when it is not.
    fn count_on(&mut self, counter: ir::Value, Range { end, ty, .. }: Range) -> (ir::Value, Block) {
        let mut cursor = self.cursor();
        let one = cursor.constant(ty.ir(), 1);
        // The counter is below `end`, so one more still fits.
        let next = cursor.emit_with(Op::Binary(BinaryOp::Add), ty.ir(), &[counter, one], Flags::no_wrap(ty.sign()));
        let more = cursor.compare(less(ty), next, end);
        (next, self.fork(more))
    }

    fn return_values(&mut self, operands: &[Operand]) -> Result<(), Mistake> {
        let types = match self.results.clone() {
            Some(types) => types,
            None => operands.iter().map(|&operand| Ok(self.read(operand, None)?.ty)).collect::<Result<_, _>>()?,
        };
        self.results = Some(types.clone());
        match (&types[..], operands) {
            _ if types.len() == operands.len() => {}
            (&[ty], []) => return Err(Mistake::MissingResult(ty)),
            ([], &[operand]) => return Err(Mistake::MissingResult(self.read(operand, None)?.ty)),
            _ => return Err(Mistake::ResultCount(types.len(), operands.len())),
        }
        let values = operands.iter().zip(types).map(|(&operand, ty)| self.read_as(operand, ty));
        let values = values.collect::<Result<_, _>>()?;
        self.terminate(Terminator::Return(values));
        Ok(())
    }

    pub fn fall_off_the_end(&mut self) -> Result<(), Mistake> {
        if self.reachable { self.return_values(&[]) } else { Ok(()) }
    }
}

fn less(ty: Type) -> Predicate {
    ty.sign().pick(Predicate::SLT, Predicate::ULT)
}
