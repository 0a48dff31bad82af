//! Plays steps back into a builder.

use std::cell::{OnceCell, RefCell};

use vplan::{Builder, Function, ParameterKind, Slice, Value, Variable};

use crate::{Action, Id, Step};

/// Why steps do not make a function.
#[derive(Clone, Debug)]
pub struct Mistake {
    /// The cause.
    pub message: String,
    /// The tag of the step at fault.
    pub tag: Option<u64>,
}

/// The function that `steps` describe.
///
/// # Errors
/// The first step that names the wrong kind of thing, or else the builder's first mistake.
pub fn build(name: &str, steps: &[Step]) -> Result<Function, Mistake> {
    let mut misuse = None;
    let built = Function::build(name, |builder| {
        let player = Player { builder, results: RefCell::default(), misuse: OnceCell::new() };
        player.play(steps);
        misuse = player.misuse.into_inner();
    });
    misuse.map_or(Ok(()), Err)?;
    built.map_err(|error| Mistake { message: error.message().to_owned(), tag: error.tag() })
}

#[derive(Clone, Copy)]
enum Item<'b> {
    Nothing,
    Value(Value<'b>),
    Variable(Variable<'b>),
    Slice(Slice<'b>),
}

struct Player<'b> {
    builder: &'b Builder,
    results: RefCell<Vec<Item<'b>>>,
    misuse: OnceCell<Mistake>,
}

impl<'b> Player<'b> {
    fn play(&self, steps: &[Step]) {
        for step in steps.iter().take_while(|_| self.misuse.get().is_none()) {
            let perform = || self.produce(step);
            match step.tag.map_or_else(perform, |tag| self.builder.tagged(tag, perform)) {
                Ok(Item::Nothing) => {}
                Ok(item) => self.define(step.id, item),
                Err(message) => drop(self.misuse.set(Mistake { message, tag: step.tag })),
            }
        }
    }

    fn produce(&self, step: &Step) -> Result<Item<'b>, String> {
        let builder = self.builder;
        Ok(match step.action {
            Action::Parameter(ref name, ty, ParameterKind::Slice) => Item::Slice(builder.slice(name, ty)),
            Action::Parameter(ref name, ty, ParameterKind::SliceMut) => Item::Slice(builder.slice_mut(name, ty)),
            Action::Parameter(ref name, ty, _) => Item::Value(builder.parameter(name, ty)),
            Action::Constant(scalar) => Item::Value(builder.constant(scalar)),
            Action::Apply(operation, ref operands) => {
                let result = operation.apply(&self.values(operands)?);
                Item::Value(result.ok_or_else(|| format!("`{operation}` does not take {} operands", operands.len()))?)
            }
            Action::Cast(value, ty) => Item::Value(self.value(value)?.cast(ty)),
            Action::Reinterpret(value, ty) => Item::Value(self.value(value)?.reinterpret(ty)),
            Action::Call(ref function, ref arguments) => {
                builder.call(function, &self.values(arguments)?).map_or(Item::Nothing, Item::Value)
            }
            Action::Variable(ref name, first) => Item::Variable(builder.variable(name, self.value(first)?)),
            Action::Read(variable) => Item::Value(self.variable(variable)?.get()),
            Action::Length(slice) => Item::Value(self.slice(slice)?.len()),
            Action::AsPointer(slice) => Item::Value(self.slice(slice)?.as_pointer().address()),
            Action::Take { slice, count } => Item::Slice(self.slice(slice)?.take(self.value(count)?)),
            Action::Skip { slice, count } => Item::Slice(self.slice(slice)?.skip(self.value(count)?)),
            Action::Get { slice, index } => Item::Value(self.slice(slice)?.get(self.value(index)?)),
            Action::GetUnaligned { slice, index, ty } => {
                Item::Value(self.slice(slice)?.get_unaligned(self.value(index)?, ty))
            }
            Action::Offset { address, element, count } => {
                Item::Value(self.value(address)?.pointer_to(element).offset(self.value(count)?).address())
            }
            Action::Load { address, element, index } => {
                Item::Value(self.value(address)?.pointer_to(element).get(self.value(index)?))
            }
            _ => self.perform(step).map(|()| Item::Nothing)?,
        })
    }

    /// Plays a step that has no result after it.
    fn perform(&self, step: &Step) -> Result<(), String> {
        let builder = self.builder;
        match step.action {
            Action::Assign { variable, value } => self.variable(variable)?.set(self.value(value)?),
            Action::Set { slice, index, value } => self.slice(slice)?.set(self.value(index)?, self.value(value)?),
            Action::Store { address, element, index, value } => {
                self.value(address)?.pointer_to(element).set(self.value(index)?, self.value(value)?);
            }
            Action::If { condition, ref then, ref otherwise } => {
                builder.if_else(self.value(condition)?, || self.play(then), || self.play(otherwise));
            }
            Action::For { start, end, ref body } => {
                builder.for_range(self.value(start)?, self.value(end)?, |counter| {
                    self.define(step.id, Item::Value(counter));
                    self.play(body);
                })
            }
            Action::Repeat(ref body) => builder.repeat(|| self.play(body)),
            Action::Allow(permission, ref body) => builder.allow(permission, || self.play(body)),
            Action::Located { ref file, line, ref body } => builder.located(file, line, || self.play(body)),
            Action::Break => builder.break_loop(),
            Action::Continue => builder.continue_loop(),
            Action::ExpectIterations(count) => builder.expect_iterations(count),
            Action::Require(condition, ref message) => builder.require(self.value(condition)?, message),
            Action::Return(ref values) => builder.return_values(&self.values(values)?),
            Action::RequireInBounds { in_bounds, index, length, ref name } => {
                builder.require_in_bounds(self.value(in_bounds)?, self.value(index)?, self.value(length)?, name);
            }
            _ => unreachable!("`produce` plays the steps that have results"),
        }
        Ok(())
    }

    fn define(&self, id: Id, item: Item<'b>) {
        let mut results = self.results.borrow_mut();
        let length = results.len().max(id as usize + 1);
        results.resize(length, Item::Nothing);
        results[id as usize] = item;
    }

    fn item(&self, id: Id) -> Item<'b> {
        self.results.borrow().get(id as usize).copied().unwrap_or(Item::Nothing)
    }

    fn value(&self, id: Id) -> Result<Value<'b>, String> {
        if let Item::Value(value) = self.item(id) { Ok(value) } else { Err("an operand is no value".into()) }
    }

    fn values(&self, ids: &[Id]) -> Result<Vec<Value<'b>>, String> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn variable(&self, id: Id) -> Result<Variable<'b>, String> {
        if let Item::Variable(variable) = self.item(id) {
            Ok(variable)
        } else {
            Err("an operand is no variable".into())
        }
    }

    fn slice(&self, id: Id) -> Result<Slice<'b>, String> {
        if let Item::Slice(slice) = self.item(id) { Ok(slice) } else { Err("an operand is no slice".into()) }
    }
}
