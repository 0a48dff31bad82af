//! Joins the one copy of the expansions' code to any graph.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::sketch::{Id, Sink};
use crate::ir::{CastOp, Emit, Flags, Lanes, Op, Scalar, Type};

/// The values that a detour ends with.
pub type Chosen<V> = SmallVec<[V; 3]>;

/// A graph that takes expansions. Detours do not nest.
pub trait Detours {
    /// How the graph names a value.
    type Value: Copy;

    /// The type of `value`.
    fn type_of(&self, value: Self::Value) -> Type;

    /// Adds an operation without effects.
    fn add(&mut self, op: Op, ty: Type, operands: &[Self::Value]) -> Self::Value;

    /// Begins code that matters only to the lanes where `condition` holds; the others keep the `usual` values. Gives
    /// the outcome instead, if that is at hand.
    fn begin_detour(&mut self, _condition: Self::Value, _usual: &[Self::Value]) -> Option<Chosen<Self::Value>> {
        None
    }

    /// Ends that code, which has `chosen` the values for all lanes.
    fn end_detour(&mut self, chosen: Chosen<Self::Value>) -> Chosen<Self::Value> {
        chosen
    }
}

/// A graph in which every detour is computed.
pub(super) struct Selecting<'g, E>(pub &'g mut E);

impl<E: Emit> Detours for Selecting<'_, E> {
    type Value = E::Value;

    fn type_of(&self, value: E::Value) -> Type {
        self.0.type_of(value)
    }

    fn add(&mut self, op: Op, ty: Type, operands: &[E::Value]) -> E::Value {
        if op.floats() { self.0.append(op, ty, operands, Flags::empty()) } else { self.0.emit(op, ty, operands) }
    }
}

/// A graph that only counts the operations on the usual path.
pub(super) struct Counting(pub u32);

impl Detours for Counting {
    type Value = Type;

    fn type_of(&self, value: Type) -> Type {
        value
    }

    fn add(&mut self, op: Op, ty: Type, _: &[Type]) -> Type {
        self.0 += u32::from(!op.floats() && op != Op::Cast(CastOp::Bitcast));
        ty
    }

    fn begin_detour(&mut self, _: Type, usual: &[Type]) -> Option<Chosen<Type>> {
        Some(usual.into())
    }
}

struct Numbering<'g, D: Detours> {
    graph: RefCell<&'g mut D>,
    values: RefCell<Vec<D::Value>>,
    lanes: Lanes,
}

/// Runs `sketch`, for which the `operands` have the first numbers.
pub(super) fn with_sink<D: Detours>(
    graph: &mut D,
    operands: impl Iterator<Item = D::Value>,
    sketch: impl FnOnce(&dyn Sink) -> Id,
) -> D::Value {
    let mut values = Vec::with_capacity(128);
    values.extend(operands);
    let lanes = graph.type_of(values[0]).lanes;
    let sink = Numbering { graph: graph.into(), values: values.into(), lanes };
    sink.value(sketch(&sink))
}

impl<D: Detours> Numbering<'_, D> {
    fn value(&self, id: Id) -> D::Value {
        self.values.borrow()[id as usize]
    }

    fn values(&self, ids: &[Id]) -> Chosen<D::Value> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn number(&self, value: D::Value) -> Id {
        let mut values = self.values.borrow_mut();
        values.push(value);
        values.len() as Id - 1
    }

    fn select(&self, condition: Id, then: &[Id], otherwise: &[Id]) -> Chosen<Id> {
        let element = self.graph.borrow().type_of(self.value(then[0])).element;
        then.iter().zip(otherwise).map(|(&x, &y)| self.add(Op::Select, element, &[condition, x, y])).collect()
    }
}

impl<D: Detours> Sink for Numbering<'_, D> {
    fn add(&self, op: Op, element: Scalar, operands: &[Id]) -> Id {
        self.number(self.graph.borrow_mut().add(op, Type { element, lanes: self.lanes }, &self.values(operands)))
    }

    fn detour(&self, condition: Id, usual: &[Id], instead: &dyn Fn() -> Chosen<Id>) -> Chosen<Id> {
        let known = self.graph.borrow_mut().begin_detour(self.value(condition), &self.values(usual));
        let outcome = known.unwrap_or_else(|| {
            let chosen = self.select(condition, &instead(), usual);
            self.graph.borrow_mut().end_detour(self.values(&chosen))
        });
        outcome.into_iter().map(|value| self.number(value)).collect()
    }
}
