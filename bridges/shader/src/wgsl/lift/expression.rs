//! Expressions: names, constants, and the parts of composite values.

use itertools::Itertools;
use naga::proc::TypeResolution;
use naga::{Expression, Handle, Literal};
use vplan_core::ir::Emit;
use vplan_core::plan::RecipeId;

use super::memory::Pointer;
use super::{Leaves, Lifted, Lifter, Result};

impl<'m> Lifter<'m> {
    /// Evaluates an expression here.
    pub(super) fn emit(&mut self, handle: Handle<Expression>) -> Result<()> {
        let function = self.front.frame.function;
        self.front.span =
            Some(function.expressions.get_span(handle)).filter(naga::Span::is_defined).unwrap_or(self.front.span);
        let lifted = self.evaluate(handle)?;
        if let Lifted::Value(leaves) = &lifted {
            self.spend(leaves.len())?;
            self.name(leaves, function.named_expressions.get(&handle).map(String::as_str));
        }
        self.front.frame.expressions.insert(handle, lifted);
        Ok(())
    }

    /// What an expression stands for. One that no statement has evaluated is a name or a constant.
    pub(super) fn lifted(&mut self, handle: Handle<Expression>) -> Result<Lifted> {
        self.front.frame.expressions.get(&handle).cloned().map_or_else(|| self.evaluate(handle), Ok)
    }

    pub(super) fn value(&mut self, handle: Handle<Expression>) -> Result<Leaves> {
        match self.lifted(handle)? {
            Lifted::Value(leaves) => self.spend(leaves.len()).map(|()| leaves),
            Lifted::Pointer(_) | Lifted::Resource(_) => Err(self.refuse("pointers and resources cannot be values")),
        }
    }

    pub(super) fn pointer(&mut self, handle: Handle<Expression>) -> Result<Box<Pointer>> {
        match self.lifted(handle)? {
            Lifted::Pointer(pointer) => Ok(pointer),
            Lifted::Value(_) | Lifted::Resource(_) => Err(self.refuse("this kind of pointer is not supported")),
        }
    }

    pub(super) fn type_of(&self, handle: Handle<Expression>) -> &'m TypeResolution {
        &self.front.frame.info[handle].ty
    }

    fn evaluate(&mut self, handle: Handle<Expression>) -> Result<Lifted> {
        let expression = &self.front.frame.function.expressions[handle];
        Ok(Lifted::Value(match *expression {
            Expression::FunctionArgument(place) => return Ok(self.front.frame.arguments[place as usize].clone()),
            Expression::LocalVariable(local) => {
                return Ok(Lifted::Pointer(self.front.frame.locals[local.index()].clone().into()));
            }
            // A variable that is pointed to, but never used, has not been declared.
            Expression::GlobalVariable(global) => {
                return Ok(self.front.globals.get(&global).cloned().unwrap_or(Lifted::Resource(global)));
            }
            Expression::AccessIndex { base, index } => return self.fixed_access(base, index),
            Expression::Access { base, index } => return self.varying_access(base, index),
            Expression::Load { pointer } => {
                let pointer = self.pointer(pointer)?;
                self.load(&pointer)?
            }
            Expression::Swizzle { size, vector, pattern } => {
                let leaves = self.value(vector)?;
                pattern[..size as usize].iter().map(|&component| leaves[component as usize]).collect()
            }
            Expression::Unary { op, expr } => self.unary(op, expr)?,
            Expression::Binary { op, left, right } => self.binary(op, left, right)?,
            Expression::Select { condition, accept, reject } => {
                let operands = [self.value(condition)?, self.value(accept)?, self.value(reject)?];
                self.scalars().by_component(&operands, |scalars, x| scalars.editor.select(x[0], x[1], x[2]))
            }
            Expression::Relational { fun, argument } => self.relational(fun, argument)?,
            Expression::Math { fun, arg, arg1, arg2, .. } => self.built_in(handle, fun, arg, [arg1, arg2])?,
            Expression::As { expr, target } => self.convert(expr, target)?,
            Expression::Bitcast { expr, ty } => self.reinterpret(expr, ty)?,
            _ => match self.composite(expression, Self::value)? {
                Some(leaves) => leaves,
                None => self.native_expression(handle)?,
            },
        }))
    }

    /// The value of one of the module's own expressions.
    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Result<Leaves> {
        let leaves = self.composite(&self.front.module.global_expressions[handle], Self::constant)?;
        leaves.ok_or_else(|| self.refuse("an initializer that depends on an override is not supported"))
    }

    /// The kinds of expression that constants are made of; `part` gives their operands.
    fn composite(
        &mut self,
        expression: &Expression,
        part: fn(&mut Self, Handle<Expression>) -> Result<Leaves>,
    ) -> Result<Option<Leaves>> {
        let leaves = match *expression {
            Expression::Literal(literal) => Leaves::from_elem(self.literal(literal)?, 1),
            Expression::Constant(constant) => self.constant(self.front.module.constants[constant].init)?,
            Expression::ZeroValue(ty) => self.zeros(&TypeResolution::Handle(ty))?,
            Expression::Splat { size, value } => Leaves::from_elem(part(self, value)?[0], size as usize),
            Expression::Compose { ref components, .. } => {
                components.iter().map(|&component| part(self, component)).flatten_ok().try_collect()?
            }
            _ => return Ok(None),
        };
        self.spend(leaves.len()).map(|()| Some(leaves))
    }

    fn literal(&mut self, literal: Literal) -> Result<RecipeId> {
        let ty = self.plan_type(literal.scalar())?;
        let bits = match literal {
            Literal::F32(value) => value.to_bits(),
            Literal::U32(value) => value,
            Literal::I32(value) => value.cast_unsigned(),
            _ => (literal == Literal::Bool(true)).into(),
        };
        Ok(self.code.edit().constant(ty, bits.into()))
    }

    fn fixed_access(&mut self, base: Handle<Expression>, index: u32) -> Result<Lifted> {
        Ok(match self.lifted(base)? {
            Lifted::Pointer(pointer) => Lifted::Pointer(self.fixed_part(&pointer, index)?.into()),
            Lifted::Value(leaves) => {
                self.spend(leaves.len())?;
                let shape = self.shape(self.type_of(base));
                Lifted::Value(leaves[shape.leaves_before(index)..shape.leaves_before(index + 1)].into())
            }
            unused @ Lifted::Resource(_) => unused,
        })
    }

    /// An index that is out of bounds gives the first part.
    fn varying_access(&mut self, base: Handle<Expression>, index: Handle<Expression>) -> Result<Lifted> {
        let index = self.value(index)?[0];
        Ok(match self.lifted(base)? {
            Lifted::Pointer(pointer) => Lifted::Pointer(self.varying_part(&pointer, index)?.into()),
            Lifted::Value(leaves) => {
                self.spend(leaves.len())?;
                let size = self.shape(self.type_of(base)).leaves_before(1);
                Lifted::Value(self.part_of_value(&leaves, index, size))
            }
            unused @ Lifted::Resource(_) => unused,
        })
    }
}
