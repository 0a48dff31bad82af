//! Expressions over the values of a graph, kept beside it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::linear::Invariance;
use crate::ir::{Emit, Flags, Op, Type};

/// An expression, as a row of [`Terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Term(u32);

/// Where an expression ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Leaf<V> {
    Value(V),
    /// The iteration at which the current round began.
    RoundStart,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Shape<V> {
    Leaf(Leaf<V>),
    Operation(Op, SmallVec<[Term; 3]>),
}

struct Row<V> {
    shape: Shape<V>,
    ty: Type,
    is_invariant: bool,
}

/// Equal expressions are one term. Operations are folded as they are added, and have no effects or promises.
pub(crate) struct Terms<V> {
    rows: Vec<Row<V>>,
    known: FxHashMap<(Shape<V>, Type), Term>,
    index_type: Type,
}

impl<V: Copy + Eq + std::hash::Hash> Terms<V> {
    pub fn new(index_type: Type) -> Self {
        Self { rows: Vec::new(), known: FxHashMap::default(), index_type }
    }

    /// `value` itself. `is_invariant` says that it is known before the loops start.
    pub fn value(&mut self, value: V, ty: Type, is_invariant: bool) -> Term {
        self.add(Shape::Leaf(Leaf::Value(value)), ty, is_invariant)
    }

    pub fn round_start(&mut self) -> Term {
        self.add(Shape::Leaf(Leaf::RoundStart), self.index_type, true)
    }

    /// The value of the graph that `term` is, if it is one.
    pub fn as_value(&self, term: Term) -> Option<V> {
        if let Shape::Leaf(Leaf::Value(value)) = self.row(term).shape { Some(value) } else { None }
    }

    /// Adds to `graph` what computes `term`, but for what is in `made` already.
    pub fn expand<E: Emit>(
        &self,
        term: Term,
        graph: &mut E,
        made: &mut FxHashMap<Term, E::Value>,
        leaf: &mut impl FnMut(&mut E, Leaf<V>) -> E::Value,
    ) -> E::Value {
        let (op, operands) = match &self.row(term).shape {
            Shape::Leaf(own) => return leaf(graph, *own),
            Shape::Operation(op, operands) => (op, operands),
        };
        if let Some(&known) = made.get(&term) {
            return known;
        }
        let operands: SmallVec<[E::Value; 3]> =
            operands.iter().map(|&each| self.expand(each, graph, made, leaf)).collect();
        let value = graph.emit(op.clone(), self.row(term).ty, &operands);
        made.insert(term, value);
        value
    }

    fn row(&self, term: Term) -> &Row<V> {
        &self.rows[term.0 as usize]
    }

    fn add(&mut self, shape: Shape<V>, ty: Type, is_invariant: bool) -> Term {
        *self.known.entry((shape, ty)).or_insert_with_key(|(shape, _)| {
            self.rows.push(Row { shape: shape.clone(), ty, is_invariant });
            Term(self.rows.len() as u32 - 1)
        })
    }
}

impl<V: Copy + Eq + std::hash::Hash> Emit for Terms<V> {
    type Value = Term;

    fn index_type(&self) -> Type {
        self.index_type
    }

    fn type_of(&self, term: Term) -> Type {
        self.row(term).ty
    }

    fn definition(&self, term: Term) -> Option<(&Op, &[Term])> {
        if let Shape::Operation(op, operands) = &self.row(term).shape { Some((op, operands)) } else { None }
    }

    fn append(&mut self, op: Op, ty: Type, operands: &[Term], _: Flags) -> Term {
        let is_invariant = operands.iter().all(|&operand| self.is_invariant(operand));
        self.add(Shape::Operation(op, operands.into()), ty, is_invariant)
    }
}

impl<V> Invariance<Term> for Terms<V> {
    fn is_invariant(&self, term: Term) -> bool {
        self.rows[term.0 as usize].is_invariant
    }
}
