//! Statements.

use itertools::Itertools;
use naga::proc::TypeResolution;
use naga::valid::FunctionInfo;
use naga::{Block, Expression, Handle, Span, Statement, SwitchCase, SwitchValue};
use vplan_core::ir::{Emit, Predicate, Type};

use super::{Frame, Leaves, Lifted, Lifter, Result};
use crate::lift::TargetKind;

/// A `break` goes to the innermost case, so they need no numbers.
const CASE: TargetKind = TargetKind::Block(0);

type Statements<'m> = [(&'m Statement, &'m Span)];

impl<'m> Lifter<'m> {
    /// Lifts a call of `function`, and returns its result.
    pub(super) fn inline(
        &mut self,
        function: &'m naga::Function,
        info: &'m FunctionInfo,
        arguments: Vec<Lifted>,
    ) -> Result<Leaves> {
        let types = function.result.as_ref().map(|result| self.leaf_types(&TypeResolution::Handle(result.ty)));
        let types = types.transpose()?.unwrap_or_default();
        let caller = std::mem::replace(&mut self.front.frame, Frame::new(function, info, arguments));
        let results = self.function(&types, |lifter| {
            for (handle, local) in function.local_variables.iter() {
                lifter.front.span = function.local_variables.get_span(handle);
                let pointer = lifter.declare_local(local)?;
                lifter.front.frame.locals.push(pointer);
            }
            lifter.block(&function.body)
        });
        self.front.frame = caller;
        results
    }

    fn block(&mut self, block: &'m Block) -> Result<()> {
        self.statements(&block.span_iter().collect_vec())
    }

    fn statements(&mut self, mut statements: &Statements<'m>) -> Result<()> {
        while let [(statement, span), rest @ ..] = statements
            && self.code.is_reachable()
        {
            self.front.span = if span.is_defined() { **span } else { self.front.span };
            self.spend(1)?;
            if let Some(is_jumping) = self.jumping() {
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
                self.repeat(|lifter| lifter.block(body), |lifter| lifter.continuing(continuing, *break_if))
            }
            Statement::Return { value } => {
                let leaves = value.map(|value| self.value(value)).transpose()?.unwrap_or_default();
                self.leave_function(&leaves);
                Ok(())
            }
            Statement::Break | Statement::Continue => {
                match statement {
                    Statement::Continue => self.skip_to(TargetKind::Loop),
                    _ if self.is_in_case() => self.skip_to(CASE),
                    _ => self.leave_loop(),
                }
                Ok(())
            }
            Statement::Store { pointer, value } => {
                let (pointer, leaves) = (self.pointer(*pointer)?, self.value(*value)?);
                self.store(&pointer, &leaves)
            }
            Statement::Call { function, arguments, result } => {
                let arguments = arguments.iter().map(|&argument| self.lifted(argument)).try_collect()?;
                let leaves = self.inline(
                    &self.front.module.functions[*function],
                    &self.front.parsed.info[*function],
                    arguments,
                )?;
                self.front.frame.expressions.extend(result.map(|result| (result, Lifted::Value(leaves))));
                Ok(())
            }
            _ => self.native_statement(statement),
        }
    }

    fn is_in_case(&self) -> bool {
        self.targets.last().is_some_and(|target| target.kind == CASE)
    }

    /// Whether `block` ends in a jump that leaves no loop.
    fn sets_a_flag(&self, block: &Block) -> bool {
        match block.last() {
            Some(Statement::Block(inner)) => self.sets_a_flag(inner),
            Some(Statement::Return { .. }) => self.innermost(TargetKind::Loop).is_none(),
            Some(Statement::Break) => self.is_in_case(),
            last => matches!(last, Some(Statement::Continue)),
        }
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
                lifter.clear_flags().toward(CASE, |lifter| run.try_for_each(|case| lifter.block(&case.body)))
            };
            self.branch(std::mem::replace(&mut condition, never), take, |_| Ok(()))?;
        }
        Ok(())
    }

    fn continuing(&mut self, block: &'m Block, break_if: Option<Handle<Expression>>) -> Result<()> {
        self.block(block)?;
        if let Some(condition) = break_if.filter(|_| self.code.is_reachable()) {
            let condition = self.value(condition)?[0];
            self.leave_loop_if(condition);
        }
        Ok(())
    }
}
