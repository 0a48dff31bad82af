//! Compounds for shading code.

use crate::ir::{Emit, Type};

/// A compound for shading code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShadingOp {}

impl ShadingOp {
    /// Adds the simpler operations that this one stands for.
    pub fn expand<E: Emit>(self, _graph: &mut E, _ty: Type, _operands: &[E::Value]) -> E::Value {
        match self {}
    }
}
