//! What the analyses need of a graph.

use std::hash::Hash;

use crate::ir::{Facts, Flags, Op, Type};

/// Values and their definitions.
pub trait Graph {
    /// How the graph names a value.
    type Value: Copy + Ord + Hash;

    /// The integer type that is as wide as a pointer.
    fn index_type(&self) -> Type;

    /// The type of `value`.
    fn type_of(&self, value: Self::Value) -> Type;

    /// The definition of `value`.
    fn node(&self, value: Self::Value) -> Node<'_, Self::Value>;
}

/// The definition of a value.
pub enum Node<'g, V> {
    /// An operation on these operands, with its promises.
    Operation(&'g Op, &'g [V], Flags),
    /// It comes from outside.
    Input(Facts),
    /// It is one of these, none of which depends on it.
    Merge(&'g [V]),
    /// An induction.
    Counter {
        /// The number of its loop.
        number: usize,
        /// Its value in the first iteration.
        start: V,
        /// What each iteration adds.
        step: V,
        /// The promises of that addition.
        flags: Flags,
    },
    /// Anything else.
    Opaque,
}
