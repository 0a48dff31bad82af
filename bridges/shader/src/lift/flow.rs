//! Control flow.
//!
//! A plan can only leave a loop. Every other jump (`continue`, `return`, and `break` in a switch) sets a flag, and
//! what follows runs only while no flag is set. Flags are variables like any other, so most of them fold away.

use vplan_core::ir::{Emit, Op, Type};
use vplan_core::plan::RecipeId;

use super::{Front, Leaves, Lifter};
use crate::Result;

/// Where a jump can go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    pub kind: TargetKind,
    /// The variable that says whether control is on its way there. A loop carries the variables before it, and a
    /// function's result comes after it.
    flag: usize,
}

/// What a target is the end of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    Function,
    /// A case or another run of statements, by a number of the reader's.
    Block(u32),
    /// A loop's body.
    Loop,
}

impl<F: Front> Lifter<F> {
    /// Lifts the body of a function whose result has leaves of these types, and returns that result.
    pub fn function(&mut self, results: &[Type], body: impl FnOnce(&mut Self) -> Result<()>) -> Result<Leaves> {
        let caller = std::mem::take(&mut self.targets);
        let leaves = self.toward(TargetKind::Function, |lifter| {
            let first = lifter.unset_variables(results);
            lifter.nested(body)?;
            Ok(Leaves::from_slice(&lifter.variables[first..][..results.len()]))
        });
        self.targets = caller;
        leaves
    }

    /// Adds variables that are set before anything looks at them, and returns the place of the first.
    pub fn unset_variables(&mut self, types: &[Type]) -> usize {
        let mut editor = self.code.edit();
        self.variables.extend(types.iter().map(|&ty| editor.emit(Op::Poison, ty, &[])));
        self.variables.len() - types.len()
    }

    /// Lifts something that can jump to its own end.
    pub fn toward<T>(&mut self, kind: TargetKind, lift: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let flag = self.variables.len();
        self.variables.push(self.code.edit().constant(Type::BOOL, 0));
        self.targets.push(Target { kind, flag });
        let result = lift(self);
        self.targets.pop();
        self.variables.truncate(flag);
        result
    }

    pub fn innermost(&self, kind: TargetKind) -> Option<Target> {
        self.targets.iter().copied().rfind(|target| target.kind == kind)
    }

    /// Jumps to the end of the innermost target of this kind, which is outside no loop.
    pub fn skip_to(&mut self, kind: TargetKind) {
        if let Some(target) = self.innermost(kind) {
            self.variables[target.flag] = self.code.edit().constant(Type::BOOL, 1);
        }
    }

    pub fn leave_loop_if(&mut self, condition: RecipeId) {
        if let Some(target) = self.innermost(TargetKind::Loop) {
            self.code.leave_if(condition, self.variables[..target.flag].to_vec());
        }
    }

    pub fn leave_loop(&mut self) {
        let always = self.code.edit().constant(Type::BOOL, 1);
        self.leave_loop_if(always);
    }

    pub fn leave_function(&mut self, result: &[RecipeId]) {
        self.variables[self.targets[0].flag + 1..][..result.len()].copy_from_slice(result);
        self.skip_to(TargetKind::Function);
        self.leave_loop();
    }

    /// The condition under which control is on its way to some target, unless it cannot be.
    pub fn jumping(&mut self) -> Option<RecipeId> {
        let mut editor = self.code.edit();
        let never = editor.constant(Type::BOOL, 0);
        let any = self.targets.iter().fold(never, |any, target| editor.either(any, self.variables[target.flag]));
        (any != never).then_some(any)
    }

    /// For a place that control only gets to when it is not jumping.
    pub fn clear_flags(&mut self) -> &mut Self {
        let never = self.code.edit().constant(Type::BOOL, 0);
        self.targets.iter().for_each(|target| self.variables[target.flag] = never);
        self
    }

    pub fn branch(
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

    /// Lifts a loop. A `continue` in its `body` goes on to `continuing`, and both can leave the loop.
    pub fn repeat(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<()>,
        continuing: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let before = self.variables.clone();
        let phis = self.code.open_loop(&before);
        self.variables.clone_from(&phis);
        self.nested(|lifter| {
            lifter.clear_flags().toward(TargetKind::Loop, body)?;
            lifter.toward(TargetKind::Loop, continuing)
        })?;
        self.variables = self.code.close_loop(&phis, &self.variables).unwrap_or(before);
        // A return goes on through the loops around this one.
        if self.innermost(TargetKind::Loop).is_some() {
            self.leave_loop_if(self.variables[self.targets[0].flag]);
            self.clear_flags();
        }
        Ok(())
    }
}
