//! naga's types as trees whose leaves are scalars.

use naga::proc::{Alignment, TypeResolution};
use naga::{ArraySize, Module, Scalar, ScalarKind, TypeInner};
use vplan_core::ir::Type;

/// The most bytes of a value; only memory holds more.
const VALUE_BYTES: u32 = 1 << 18;

/// A type, and the module that gives it meaning.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub module: &'a Module,
    pub inner: &'a TypeInner,
}

/// One member, element, column or component.
pub struct Part {
    pub ty: TypeResolution,
    /// The bytes before it.
    pub offset: u32,
}

/// The type of a plan's value that holds `scalar`, if plans can.
pub fn plan_type(scalar: Scalar) -> Option<Type> {
    match scalar {
        Scalar::F32 => Some(Type::F32),
        Scalar::I32 | Scalar::U32 => Some(Type::I32),
        Scalar { kind: ScalarKind::Bool, .. } => Some(Type::BOOL),
        _ => None,
    }
}

impl<'a> Shape<'a> {
    pub fn of(module: &'a Module, ty: &'a TypeResolution) -> Self {
        Self { module, inner: ty.inner_with(&module.types) }
    }

    /// The scalar, if that is all that this is.
    pub fn leaf(self) -> Option<Scalar> {
        match *self.inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// How many parts it has; none if that is only known at run time.
    pub fn count(self) -> u32 {
        self.inner.components().unwrap_or(0)
    }

    /// The bytes from one part to the next, unless it is a struct.
    pub fn stride(self) -> u32 {
        match *self.inner {
            TypeInner::Vector { scalar, .. } => scalar.width.into(),
            TypeInner::Matrix { rows, scalar, .. } => Alignment::from(rows) * u32::from(scalar.width),
            TypeInner::Array { stride, .. } => stride,
            _ => 0,
        }
    }

    /// The part at `index`, if this has parts.
    pub fn part(self, index: u32) -> Option<Part> {
        let ty = match *self.inner {
            TypeInner::Struct { ref members, .. } => {
                let member = members.get(index as usize)?;
                return Some(Part { ty: TypeResolution::Handle(member.ty), offset: member.offset });
            }
            TypeInner::Array { base, .. } => TypeResolution::Handle(base),
            _ => self.inner.component_type(0)?,
        };
        Some(Part { ty, offset: self.stride().wrapping_mul(index) })
    }

    pub fn parts(self) -> impl Iterator<Item = Part> {
        (0..self.count()).filter_map(move |index| self.part(index))
    }

    /// How many leaves it has, unless it is too large to be a value.
    pub fn leaf_count(self) -> usize {
        match self.count() {
            0 => 1,
            _ if self.inner.try_size(self.module.to_ctx()).is_none_or(|bytes| bytes > VALUE_BYTES) => usize::MAX,
            count => self.leaves_before(count),
        }
    }

    /// How many leaves the parts before `index` have.
    pub fn leaves_before(self, index: u32) -> usize {
        let leaves = |part: Part| Shape::of(self.module, &part.ty).leaf_count();
        match self.inner {
            TypeInner::Struct { .. } => self.parts().take(index as usize).map(leaves).sum(),
            _ => self.part(0).map_or(0, leaves) * index as usize,
        }
    }

    /// The scalar of each leaf, in order.
    pub fn leaves(self) -> Vec<Scalar> {
        match self.leaf() {
            Some(scalar) => vec![scalar],
            None => self.parts().flat_map(|part| Shape::of(self.module, &part.ty).leaves()).collect(),
        }
    }

    /// Its size, unless it ends in an array whose length the shader does not state.
    pub fn bytes(self) -> Option<u32> {
        let ends_open = match self.inner {
            TypeInner::Array { size, .. } => !matches!(size, ArraySize::Constant(_)),
            TypeInner::Struct { .. } => {
                self.parts().last().is_some_and(|last| Shape::of(self.module, &last.ty).bytes().is_none())
            }
            _ => false,
        };
        self.inner.try_size(self.module.to_ctx()).filter(|_| !ends_open)
    }
}
