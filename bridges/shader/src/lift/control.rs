//! Statements, and control flow.
//!
//! A plan can only leave a loop. Every other jump (`continue`, `return`, and `break` in a switch) sets a flag, and
//! what follows runs only while no flag is set. Flags are variables like any other, so most of them fold away.

use itertools::Itertools;
use naga::proc::TypeResolution;
use naga::valid::FunctionInfo;
use naga::{Block, Expression, Handle, Span, Statement, SwitchCase, SwitchValue};
use vplan_core::ir::{Emit, Op, Predicate, Type};
use vplan_core::plan::RecipeId;

use super::{Frame, Leaves, Lifted, Lifter, Result};

/// Where a jump can go: the end of a function, of a case, or of a loop's body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    kind: TargetKind,
    /// The variable that says whether control is on its way there. A loop carries the variables before it, and a
    /// function's result comes after it.
    flag: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum TargetKind {
    Function,
    Case,
    Loop,
}

type Statements<'m> = [(&'m Statement, &'m Span)];

impl<'m> Lifter<'m> {
    /// Lifts a call of `function`, and returns its result.
    pub(super) fn inline(
        &mut self,
        function: &'m naga::Function,
        info: &'m FunctionInfo,
        arguments: Vec<Lifted>,
    ) -> Result<Leaves> {
        let caller = std::mem::replace(&mut self.frame, Frame::new(function, info, arguments));
        let results = self.toward(TargetKind::Function, |lifter| {
            let first = lifter.variables.len();
            let types = function.result.as_ref().map(|result| lifter.leaf_types(&TypeResolution::Handle(result.ty)));
            for ty in types.transpose()?.unwrap_or_default() {
                lifter.variables.push(lifter.code.edit().emit(Op::Poison, ty, &[]));
            }
            let results = first..lifter.variables.len();
            for (handle, local) in function.local_variables.iter() {
                lifter.span = function.local_variables.get_span(handle);
                let pointer = lifter.declare_local(local)?;
                lifter.frame.locals.push(pointer);
            }
            lifter.nested(|lifter| lifter.block(&function.body))?;
            Ok(Leaves::from_slice(&lifter.variables[results]))
        });
        self.frame = caller;
        results
    }

    /// Lifts something that can jump to its own end.
    fn toward<T>(&mut self, kind: TargetKind, lift: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let flag = self.variables.len();
        self.variables.push(self.code.edit().constant(Type::BOOL, 0));
        self.frame.targets.push(Target { kind, flag });
        let result = lift(self);
        self.frame.targets.pop();
        self.variables.truncate(flag);
        result
    }

    fn block(&mut self, block: &'m Block) -> Result<()> {
        self.statements(&block.span_iter().collect_vec())
    }

    fn statements(&mut self, mut statements: &Statements<'m>) -> Result<()> {
        while let [(statement, span), rest @ ..] = statements
            && self.code.is_reachable()
        {
            self.span = if span.is_defined() { **span } else { self.span };
            self.spend(1)?;
            let is_jumping = self.is_jumping();
            if self.code.plan.constant(is_jumping) != Some(0) {
                let go_on = |lifter: &mut Self| lifter.clear_flags().statements(statements);
                return self.branch(is_jumping, |_| Ok(()), go_on);
            }
            // What follows a branch with an arm that always jumps belongs to the other arm.
            if let Statement::If { condition, accept, reject } = statement
                && (self.sets_a_flag(accept) || self.sets_a_flag(reject))
            {
                let condition = self.value(*condition)?[0];
                let (accept_jumps, reject_jumps) = (self.sets_a_flag(accept), self.sets_a_flag(reject));
                let arm = |block, jumps| {
                    move |lifter: &mut Self| {
                        lifter.block(block).and_then(|()| lifter.statements(if jumps { &[] } else { rest }))
                    }
                };
                return self.branch(condition, arm(accept, accept_jumps), arm(reject, reject_jumps));
            }
            self.statement(statement)?;
            statements = rest;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'m Statement) -> Result<()> {
        match statement {
            Statement::Emit(range) => range.clone().try_for_each(|handle| self.emit(handle)),
            Statement::Block(block) => self.block(block),
            Statement::If { condition, accept, reject } => {
                let condition = self.value(*condition)?[0];
                self.branch(condition, |lifter| lifter.block(accept), |lifter| lifter.block(reject))
            }
            Statement::Switch { selector, cases } => self.switch(*selector, cases),
            Statement::Loop { body, continuing, break_if } => {
                self.nested(|lifter| lifter.repeat(body, continuing, *break_if))
            }
            Statement::Return { value } => {
                let leaves = value.map(|value| self.value(value)).transpose()?.unwrap_or_default();
                self.variables[self.frame.targets[0].flag + 1..][..leaves.len()].copy_from_slice(&leaves);
                self.jump(statement);
                Ok(())
            }
            Statement::Break | Statement::Continue => {
                self.jump(statement);
                Ok(())
            }
            Statement::Store { pointer, value } => {
                let (pointer, leaves) = (self.pointer(*pointer)?, self.value(*value)?);
                self.store(&pointer, &leaves)
            }
            Statement::Call { function, arguments, result } => {
                let arguments = arguments.iter().map(|&argument| self.lifted(argument)).try_collect()?;
                let leaves = self.inline(&self.module.functions[*function], &self.parsed.info[*function], arguments)?;
                self.frame.expressions.extend(result.map(|result| (result, Lifted::Value(leaves))));
                Ok(())
            }
            _ => self.native_statement(statement),
        }
    }

    /// The target whose flag `statement` sets, and the loop that it leaves.
    fn destination(&self, statement: &Statement) -> (Option<Target>, Option<Target>) {
        let (targets, innermost_loop) = (&self.frame.targets, self.innermost_loop());
        match statement {
            Statement::Return { .. } => (targets.first().copied(), innermost_loop),
            Statement::Continue => (innermost_loop, None),
            Statement::Break if targets.last() == innermost_loop.as_ref() => (None, innermost_loop),
            Statement::Break => (targets.last().copied(), None),
            _ => (None, None),
        }
    }

    fn jump(&mut self, statement: &Statement) {
        let (flagged, left) = self.destination(statement);
        let always = self.code.edit().constant(Type::BOOL, 1);
        flagged.into_iter().for_each(|target| self.variables[target.flag] = always);
        left.into_iter().for_each(|target| self.code.leave_if(always, self.variables[..target.flag].to_vec()));
    }

    /// Whether `block` ends in a jump that leaves no loop.
    fn sets_a_flag(&self, block: &Block) -> bool {
        match block.last() {
            Some(Statement::Block(inner)) => self.sets_a_flag(inner),
            last => last.is_some_and(|last| matches!(self.destination(last), (Some(_), None))),
        }
    }

    fn innermost_loop(&self) -> Option<Target> {
        self.frame.targets.iter().copied().rfind(|target| target.kind == TargetKind::Loop)
    }

    fn is_jumping(&mut self) -> RecipeId {
        let mut editor = self.code.edit();
        let never = editor.constant(Type::BOOL, 0);
        self.frame.targets.iter().fold(never, |any, target| editor.either(any, self.variables[target.flag]))
    }

    /// For a place that control only gets to when it is not jumping.
    fn clear_flags(&mut self) -> &mut Self {
        let never = self.code.edit().constant(Type::BOOL, 0);
        self.frame.targets.iter().for_each(|target| self.variables[target.flag] = never);
        self
    }

    fn branch(
        &mut self,
        condition: RecipeId,
        then: impl FnOnce(&mut Self) -> Result<()>,
        otherwise: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match self.code.plan.constant(condition) {
            Some(0) => return self.nested(otherwise),
            Some(_) => return self.nested(then),
            None => self.spend(self.variables.len())?,
        }
        let before = self.variables.clone();
        self.code.open_arm();
        self.nested(then)?;
        let then = self.code.close_arm(std::mem::replace(&mut self.variables, before));
        self.code.open_arm();
        self.nested(otherwise)?;
        let otherwise = self.code.close_arm(self.variables.clone());
        if let Some(merged) = self.code.join(condition, then, otherwise) {
            self.variables = merged;
        }
        Ok(())
    }

    /// Each case is a branch of its own, with the cases that it falls into. At most one of them is taken.
    fn switch(&mut self, selector: Handle<Expression>, cases: &'m [SwitchCase]) -> Result<()> {
        let selector = self.value(selector)?[0];
        let mut editor = self.code.edit();
        let never = editor.constant(Type::BOOL, 0);
        let mut test = |case: &SwitchCase| match case.value {
            SwitchValue::I32(value) => Some(editor.compare_constant(Predicate::EQ, selector, value as u64)),
            SwitchValue::U32(value) => Some(editor.compare_constant(Predicate::EQ, selector, value.into())),
            SwitchValue::Default => None,
        };
        let tests = cases.iter().map(&mut test).collect_vec();
        let any = tests.iter().flatten().fold(never, |any, &test| editor.either(any, test));
        let default = editor.not(any);
        let mut condition = never;
        for (place, case) in cases.iter().enumerate() {
            condition = self.code.edit().either(condition, tests[place].unwrap_or(default));
            if case.fall_through && case.body.is_empty() || !self.code.is_reachable() {
                continue;
            }
            let mut run = cases[place..].iter().take_while_inclusive(|case| case.fall_through);
            let take = |lifter: &mut Self| {
                lifter
                    .clear_flags()
                    .toward(TargetKind::Case, |lifter| run.try_for_each(|case| lifter.block(&case.body)))
            };
            self.branch(std::mem::replace(&mut condition, never), take, |_| Ok(()))?;
        }
        Ok(())
    }

    fn repeat(&mut self, body: &'m Block, continuing: &'m Block, break_if: Option<Handle<Expression>>) -> Result<()> {
        let before = self.variables.clone();
        let phis = self.code.open_loop(&before);
        self.variables.clone_from(&phis);
        self.clear_flags().toward(TargetKind::Loop, |lifter| lifter.block(body))?;
        self.block(continuing)?;
        if let Some(condition) = break_if.filter(|_| self.code.is_reachable()) {
            let condition = self.value(condition)?[0];
            self.code.leave_if(condition, self.variables.clone());
        }
        self.variables = self.code.close_loop(&phis, &self.variables).unwrap_or(before);
        // A return goes on through the loops around this one.
        if let Some(outer) = self.innermost_loop() {
            self.code.leave_if(self.variables[self.frame.targets[0].flag], self.variables[..outer.flag].to_vec());
            self.clear_flags();
        }
        Ok(())
    }
}
