//! Statements and calls.

use itertools::Itertools;
use spirv::{Decoration, Op, Word};
use vplan_core::ir::{Emit, Predicate, Type};
use vplan_core::plan::RecipeId;

use super::{Frame, Leaves, Lifted, Lifter, Result};
use crate::lift::TargetKind;
use crate::spv::instruction::Instruction;
use crate::spv::tree::{Condition, Function, Jump, Statement};

impl<'m> Lifter<'m> {
    /// Lifts a call of `function`, and returns its result.
    pub(super) fn inline(&mut self, function: &'m Function<'m>, arguments: Vec<(Lifted, Word)>) -> Result<Leaves> {
        self.spend(function.code.len())?;
        let parameters = function.code.iter().filter(|each| each.op == Op::FunctionParameter).collect_vec();
        if !parameters.iter().map(|parameter| parameter.ty).eq(arguments.iter().map(|argument| argument.1)) {
            return Err(self.mismatch());
        }
        parameters
            .iter()
            .zip(&arguments)
            .try_for_each(|(parameter, argument)| self.check_parameter(parameter, &argument.0))?;
        let (types, call) = (self.leaf_types(function.start.ty)?, self.front.current);
        let caller = std::mem::replace(&mut self.front.frame, Frame::new(function));
        let ids = parameters.iter().zip(arguments).map(|(parameter, argument)| (parameter.id, argument.0));
        self.front.frame.ids.extend(ids);
        let results = self.function(&types, |lifter| {
            lifter.declare_locals()?;
            lifter.statements(&function.body)
        });
        (self.front.frame, self.front.current) = (caller, call);
        results
    }

    /// A parameter goes when its function is inlined, so the variable has to say what it says about accesses.
    fn check_parameter(&self, parameter: &Instruction, argument: &Lifted) -> Result<()> {
        let known = self.front.known;
        let variable = if let Lifted::Pointer(pointer) = argument { pointer.variable() } else { None };
        let is_lost = |&decoration: &Decoration| {
            known.is(parameter.id, decoration) && variable.is_some_and(|variable| !known.is(variable, decoration))
        };
        match [Decoration::Coherent, Decoration::Volatile].into_iter().find(is_lost) {
            Some(lost) => Err(parameter.refuse(format!("is {lost:?} and its argument is not, which is not supported"))),
            None => self.check_decorations(parameter),
        }
    }

    pub(super) fn call_function(&mut self, operands: &[Word]) -> Result<Leaves> {
        let function = self.front.functions.get(&operands[0]).ok_or_else(|| self.fault("names no function"))?;
        let arguments = operands[1..].iter().map(|&id| Ok((self.lifted(id)?, self.type_of(id)?)));
        let arguments = arguments.collect::<Result<_>>()?;
        self.inline(function, arguments)
    }

    fn statements(&mut self, mut statements: &'m [Statement<'m>]) -> Result<()> {
        while let [statement, rest @ ..] = statements
            && self.code.is_reachable()
        {
            self.spend(1)?;
            if let Some(is_jumping) = self.jumping() {
                return self.branch(is_jumping, |_| Ok(()), |lifter| lifter.clear_flags().statements(statements));
            }
            self.statement(statement)?;
            statements = rest;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'m Statement<'m>) -> Result<()> {
        match statement {
            Statement::Run(code) => code.iter().try_for_each(|instruction| self.instruction(instruction)),
            Statement::Pass(phis) => phis.iter().try_for_each(|&(phi, value)| self.pass_to_phi(phi, value)),
            Statement::If(condition, [then, otherwise]) => {
                let condition = self.condition(condition)?;
                self.branch(condition, |lifter| lifter.statements(then), |lifter| lifter.statements(otherwise))
            }
            Statement::Switch(cases) => {
                for (condition, case) in cases {
                    if self.code.is_reachable() {
                        let condition = self.condition(condition)?;
                        self.branch(condition, |lifter| lifter.clear_flags().statements(case), |_| Ok(()))?;
                    }
                }
                Ok(())
            }
            Statement::Block(end, inner) => self.toward(TargetKind::Block(*end), |lifter| lifter.statements(inner)),
            Statement::Loop([body, continuing]) => {
                self.repeat(|lifter| lifter.statements(body), |lifter| lifter.statements(continuing))
            }
            Statement::Jump(jump) => self.jump(*jump),
        }
    }

    fn pass_to_phi(&mut self, phi: Word, value: Word) -> Result<()> {
        let leaves = self.value(value)?;
        self.check(&leaves, self.type_of(phi)?)?;
        self.variables[self.front.frame.phis[&phi]..][..leaves.len()].copy_from_slice(&leaves);
        Ok(())
    }

    fn jump(&mut self, jump: Jump) -> Result<()> {
        match jump {
            Jump::Return(value) => {
                let leaves = value.map(|value| self.value(value)).transpose()?.unwrap_or_default();
                self.check(&leaves, self.front.frame.function.start.ty)?;
                self.leave_function(&leaves);
            }
            Jump::Break => self.leave_loop(),
            Jump::Continue => self.skip_to(TargetKind::Loop),
            Jump::Skip(end) => self.skip_to(TargetKind::Block(end)),
        }
        Ok(())
    }

    fn condition(&mut self, condition: &Condition) -> Result<RecipeId> {
        let (selector, numbers, is_inverted) = match condition {
            Condition::Value(id) => return self.scalar(*id).and_then(|value| self.of_type(value, Type::BOOL)),
            Condition::Among { selector, numbers, is_inverted } => (*selector, numbers, *is_inverted),
        };
        let (value, mut any) = (self.scalar(selector)?, self.code.edit().constant(Type::BOOL, 0));
        for &number in numbers {
            self.spend(1)?;
            let is_equal = match self.code.plan[value].ty {
                Type::I32 => self.code.edit().compare_constant(Predicate::EQ, value, number),
                _ => self.call_equals(selector, number)?,
            };
            any = self.code.edit().either(any, is_equal);
        }
        Ok(if is_inverted { self.code.edit().not(any) } else { any })
    }
}
