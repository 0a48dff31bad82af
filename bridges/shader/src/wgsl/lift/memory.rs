//! Variables, pointers, loads and stores.
//!
//! A small private variable is promoted: its scalars are values, and a varying index selects among them. All else
//! is an object in memory, addressed in bytes, where each varying index is an `amul`.

use naga::proc::TypeResolution;
use naga::{AddressSpace, Expression, GlobalVariable, Handle, LocalVariable, Statement, StorageAccess, TypeInner};
use vplan_core::ir::{BinaryOp, Effects, Emit, Op, ShadingOp, Type};
use vplan_core::plan::RecipeId;
use vplan_core::shading::{Intrinsic, MemoryOp, Object, Space};

use super::{Leaves, Lifted, Lifter, Result};
use crate::lift::{PROMOTION_LIMIT, Promoted};
use crate::wgsl::native::{Node, Root, Route, Step, placeholder};
use crate::wgsl::shape::Part;

#[derive(Clone, Debug)]
pub struct Pointer {
    /// What it points to.
    ty: TypeResolution,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Promoted(Promoted),
    Memory(Address),
}

#[derive(Clone, Debug)]
pub struct Address {
    pub object: usize,
    /// What listings call the object.
    pub name: String,
    pub route: Route,
    /// The bytes that the varying steps add up to.
    pub varying_bytes: RecipeId,
    is_read_only: bool,
}

impl Pointer {
    pub fn address(&self) -> Option<&Address> {
        match &self.place {
            Place::Memory(address) => Some(address),
            Place::Promoted(_) => None,
        }
    }
}

impl Lifter<'_> {
    pub(super) fn declare_global(&mut self, handle: Handle<GlobalVariable>) -> Result<Lifted> {
        let global = &self.front.module.global_variables[handle];
        let ty = TypeResolution::Handle(global.ty);
        let (space, is_read_only) = match global.space {
            _ if matches!(self.shape(&ty).inner, TypeInner::BindingArray { .. }) => {
                return Err(self.refuse("binding arrays are not supported"));
            }
            AddressSpace::Handle => return Ok(Lifted::Resource(handle)),
            AddressSpace::Private if self.shape(&ty).leaf_count() <= PROMOTION_LIMIT => {
                let leaves = if let Some(init) = global.init { self.constant(init)? } else { self.zeros(&ty)? };
                return Ok(Lifted::Pointer(self.promoted(ty, leaves).into()));
            }
            AddressSpace::Private => (Space::Scratch, false),
            AddressSpace::WorkGroup => (Space::Shared, false),
            AddressSpace::Uniform | AddressSpace::Immediate => (Space::Uniform, true),
            AddressSpace::Storage { access } => (Space::Storage, access == StorageAccess::LOAD),
            other => return Err(self.refuse(format!("variables in the {other:?} space are not supported"))),
        };
        let is_read_only = is_read_only && global.memory_decorations.is_empty();
        Ok(Lifted::Pointer(self.in_memory(Root::Global(handle), &global.name, ty, space, is_read_only).into()))
    }

    pub(super) fn declare_local(&mut self, local: &LocalVariable) -> Result<Pointer> {
        let ty = TypeResolution::Handle(local.ty);
        let leaves = if let Some(init) = local.init { self.value(init)? } else { self.zeros(&ty)? };
        if leaves.len() <= PROMOTION_LIMIT {
            return Ok(self.promoted(ty, leaves));
        }
        let root = Root::Local(self.interface.objects.len(), local.ty);
        let pointer = self.in_memory(root, &local.name, ty, Space::Scratch, false);
        self.store(&pointer, &leaves).map(|()| pointer)
    }

    fn promoted(&mut self, ty: TypeResolution, leaves: Leaves) -> Pointer {
        Pointer { ty, place: Place::Promoted(self.promote(leaves)) }
    }

    fn in_memory(
        &mut self,
        root: Root,
        name: &Option<String>,
        ty: TypeResolution,
        space: Space,
        is_read_only: bool,
    ) -> Pointer {
        let object = self.interface.objects.len();
        self.interface.objects.push(Object { space, bytes: self.shape(&ty).bytes() });
        // An anonymous block of GLSL has only the name of its type.
        let mut names = name.iter().chain(ty.handle().and_then(|ty| self.front.module.types[ty].name.as_ref()));
        let name = names.find(|name| !name.is_empty()).cloned().unwrap_or_else(|| format!("object{object}"));
        let (route, varying_bytes) = (Route { root, steps: Vec::new(), fixed_bytes: 0 }, self.code.edit().index(0));
        Pointer { ty, place: Place::Memory(Address { object, name, route, varying_bytes, is_read_only }) }
    }

    pub(super) fn part(&self, ty: &TypeResolution, index: u32) -> Result<Part> {
        self.shape(ty).part(index).ok_or_else(|| self.refuse("indexing this type is not supported"))
    }

    /// A pointer to the part at `index`, which is in bounds.
    pub(super) fn fixed_part(&self, pointer: &Pointer, index: u32) -> Result<Pointer> {
        let (part, mut place) = (self.part(&pointer.ty, index)?, pointer.place.clone());
        match &mut place {
            Place::Promoted(place) => *place = place.advanced(self.shape(&pointer.ty).leaves_before(index)),
            Place::Memory(Address { route, .. }) => {
                route.steps.push(Step::Fixed(index));
                route.fixed_bytes = route.fixed_bytes.wrapping_add(part.offset);
            }
        }
        Ok(Pointer { ty: part.ty, place })
    }

    pub(super) fn varying_part(&mut self, pointer: &Pointer, index: RecipeId) -> Result<Pointer> {
        let (shape, ty) = (self.shape(&pointer.ty), self.part(&pointer.ty, 0)?.ty);
        let place = match pointer.place.clone() {
            Place::Promoted(place) => {
                Place::Promoted(self.promoted_part(&place, index, shape.count(), shape.leaves_before(1)))
            }
            Place::Memory(mut address) => {
                let mut editor = self.code.edit();
                let stride = editor.index(shape.stride().into());
                let bytes = editor.emit(Op::Shading(ShadingOp::Amul), Type::I32, &[index, stride]);
                address.varying_bytes = editor.binary(BinaryOp::Add, address.varying_bytes, bytes);
                address.route.steps.push(Step::Varying { stride: shape.stride(), last: shape.count().wrapping_sub(1) });
                Place::Memory(address)
            }
        };
        Ok(Pointer { ty, place })
    }

    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<Leaves> {
        let shape = self.shape(&pointer.ty);
        let address = match &pointer.place {
            Place::Memory(address) => address,
            Place::Promoted(place) => return Ok(self.load_promoted(place, shape.leaf_count())),
        };
        // A uniform at a fixed place is an operand that costs nothing, so each scalar is one by itself.
        let is_fixed = self.code.plan.constant(address.varying_bytes).is_some();
        let is_operand = is_fixed && self.interface.objects[address.object].space == Space::Uniform;
        if shape.leaf().is_none() && (is_operand || !matches!(shape.inner, TypeInner::Vector { .. })) {
            let mut leaves = Leaves::new();
            for index in 0..shape.count() {
                leaves.extend(self.load(&self.fixed_part(pointer, index)?)?);
            }
            return Ok(leaves);
        }
        let effects = match address.is_read_only {
            _ if is_operand => Effects::empty(),
            true => Effects::TRAPS,
            false => Effects::READS | Effects::TRAPS,
        };
        let what = ("load", Intrinsic::Memory(MemoryOp::Load, address.object), effects);
        let node = Node::Expression(Expression::Load { pointer: placeholder() });
        let operand = (Lifted::Pointer(pointer.clone().into()), pointer.ty.clone());
        self.call(what, node, vec![operand], Some(pointer.ty.clone()))
    }

    pub(super) fn store(&mut self, pointer: &Pointer, leaves: &[RecipeId]) -> Result<()> {
        let shape = self.shape(&pointer.ty);
        match &pointer.place {
            Place::Promoted(place) => {
                self.store_promoted(place, leaves);
                Ok(())
            }
            Place::Memory(address) if shape.leaf().is_some() || matches!(shape.inner, TypeInner::Vector { .. }) => {
                let what = ("store", Intrinsic::Memory(MemoryOp::Store, address.object), Effects::WRITES);
                let node = Node::Statement(Statement::Store { pointer: placeholder(), value: placeholder() }, None);
                let operands = [Lifted::Pointer(pointer.clone().into()), Lifted::Value(leaves.into())];
                self.call(what, node, operands.map(|operand| (operand, pointer.ty.clone())).into(), None).map(drop)
            }
            Place::Memory(_) => shape.parts().zip(0..).try_for_each(|(part, index)| {
                let leaves = &leaves[shape.leaves_before(index)..][..self.shape(&part.ty).leaf_count()];
                self.store(&self.fixed_part(pointer, index)?, leaves)
            }),
        }
    }
}
