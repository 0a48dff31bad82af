//! Where each variable lives.
//!
//! Small private variables are promoted. So are inputs, and the outputs of the stages in which only their last value
//! counts. All else is an object in memory.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass, Word};
use vplan_core::ir::{self, Effects};
use vplan_core::shading::{Input, Intrinsic, Object, Space};

use super::memory::{Address, Place, Pointer};
use super::{Leaves, Lifted, Lifter, Result};
use crate::lift::PROMOTION_LIMIT;
use crate::spv::instruction::Instruction;
use crate::spv::native::{Native, Operand, Root, Route};
use crate::spv::tree::Function;
use crate::spv::types::{Leaf, Length, Shape, Type};

/// The most scalars of an input that arrives in registers.
const INPUT_LIMIT: usize = 128;

impl<'m> Lifter<'m> {
    /// Declares the variables that `entry`, or any function that it calls, refers to.
    pub(super) fn declare_globals(&mut self, entry: &'m Function<'m>) -> Result<()> {
        let (mut used, mut pending) = (FxHashSet::default(), vec![entry]);
        while let Some(function) = pending.pop() {
            self.spend(function.code.len())?;
            let code = function.code.iter().filter(|each| !self.front.known.is_debug_information(each));
            let new = code.flat_map(Instruction::ids).filter(|&id| used.insert(id));
            pending.extend(new.filter_map(|id| self.front.functions.get(&id)));
        }
        self.spend(self.front.known.instructions.len())?;
        let is_live = |variable: &&Instruction| used.contains(&variable.id);
        for variable in self.front.known.all(Op::Variable).filter(is_live) {
            let pointer = self.declare(variable, Root::Global(variable.id))?;
            self.front.globals.insert(variable.id, pointer);
        }
        Ok(())
    }

    /// Declares the variables of the current function, and those that its phis and carried values need.
    pub(super) fn declare_locals(&mut self) -> Result<()> {
        let function = self.front.frame.function;
        for instruction in function.code {
            self.front.current = instruction;
            if instruction.op == Op::Variable {
                let pointer = self.declare(instruction, Root::Local(self.interface.objects.len(), instruction.ty))?;
                self.front.frame.ids.insert(instruction.id, Lifted::Pointer(pointer.into()));
            }
            if instruction.op == Op::Phi {
                let first = self.leaf_types(instruction.ty).map(|types| self.unset_variables(&types))?;
                self.front.frame.phis.insert(instruction.id, first);
            }
            if function.scopes.carried.contains(&instruction.id) {
                let first = self.leaf_types(instruction.ty).map(|types| self.unset_variables(&types))?;
                self.front.frame.carried.insert(instruction.id, first);
            }
        }
        Ok(())
    }

    fn declare(&mut self, variable: &'m Instruction, root: Root) -> Result<Pointer> {
        self.front.current = variable;
        let Shape::Pointer(pointee) = self.ty(variable.ty)?.shape else { return Err(self.mismatch()) };
        let (route, initializer) = (Route::new(root, variable.operands[0], pointee), variable.operands.get(1));
        let class = StorageClass::from_u32(route.class).ok_or_else(|| self.fault("has an unknown storage class"))?;
        let fits = self.fits_registers(variable, pointee, class)?;
        if fits && class != StorageClass::Input {
            let leaves = if let Some(&value) = initializer { self.value(value)? } else { self.zeros(pointee)? };
            self.check(&leaves, pointee)?;
            if class == StorageClass::Output {
                let routes = self.front.known.leaves(pointee).into_iter().map(|leaf| route.to_leaf(&leaf));
                self.front.outputs.extend((self.variables.len()..).zip(routes));
            }
            return Ok(Pointer { ty: pointee, place: Place::Promoted(self.promote(leaves)) });
        }
        let inputs = fits.then(|| self.inputs(variable, &route));
        let address = Address { inputs, ..self.in_memory(variable, route, class)? };
        let pointer = Pointer { ty: pointee, place: Place::Memory(address) };
        if let (Root::Local(..), Some(&value)) = (root, initializer) {
            self.store_constant(&pointer, value)?;
        }
        Ok(pointer)
    }

    fn fits_registers(&self, variable: &Instruction, pointee: Word, class: StorageClass) -> Result<bool> {
        use ExecutionModel::*;
        let (ty, known, model) = (self.ty(pointee)?, self.front.known, self.front.model);
        let limit =
            match class {
                StorageClass::Function | StorageClass::Private => PROMOTION_LIMIT,
                StorageClass::Output if matches!(model, Vertex | TessellationEvaluation | Fragment) => PROMOTION_LIMIT,
                // A ray's inputs change as it is traced, and an invocation becomes a helper when it is demoted.
                StorageClass::Input
                    if (model as Word) < RayGenerationKHR as Word || matches!(model, TaskEXT | MeshEXT) =>
                {
                    if known.built_in(variable.id) == Some(BuiltIn::HelperInvocation) { 0 } else { INPUT_LIMIT }
                }
                _ => 0,
            };
        let is_small = ty.leaves.is_some_and(|leaves| leaves <= limit) && limit > 0;
        Ok(is_small && !ty.is_storage_only && !known.is(variable.id, Decoration::Volatile))
    }

    fn in_memory(&mut self, variable: &Instruction, route: Route, class: StorageClass) -> Result<Address> {
        let (known, ty) = (self.front.known, self.ty(route.ty)?);
        let is_buffer = matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer);
        let elements = std::iter::successors(Some(route.ty), |ty| match known.types[ty].shape {
            Shape::Array(element, _) if is_buffer => Some(element),
            _ => None,
        });
        let block = elements.last().unwrap_or(route.ty);
        let space = match class {
            StorageClass::Uniform if block == route.ty && !known.is(block, Decoration::BufferBlock) => Space::Uniform,
            StorageClass::PushConstant => Space::Uniform,
            StorageClass::Function | StorageClass::Private => Space::Scratch,
            StorageClass::Workgroup | StorageClass::Input | StorageClass::Output => Space::Shared,
            _ => Space::Storage,
        };
        // A promise about what is bound says nothing of a size that specialization sets.
        let bytes = known.types[&block].bytes.or((!self.ends_open(&known.types[&block])).then_some(u32::MAX));
        let object = self.add_object(Object { space, bytes });
        let name = known.name(variable.id).or(known.name(block)).map_or(format!("object{object}"), Into::into);
        let is_volatile = known.is(variable.id, Decoration::Volatile)
            || class == StorageClass::Input && ty.held_as == Some(ir::Type::BOOL);
        Ok(Address { is_volatile, ..self.address(object, name, route) })
    }

    fn ends_open(&self, ty: &Type) -> bool {
        let Shape::Struct(members) = &ty.shape else { return false };
        members
            .last()
            .is_some_and(|last| matches!(self.front.known.types[&last.0].shape, Shape::Array(_, Length::Open)))
    }

    pub(super) fn add_object(&mut self, object: Object) -> usize {
        self.interface.objects.push(object);
        self.interface.objects.len() - 1
    }

    /// Adds an input for each leaf of `variable`.
    fn inputs(&mut self, variable: &Instruction, route: &Route) -> Leaves {
        let known = self.front.known;
        let built_in = known.built_in(variable.id);
        let is_local = matches!(built_in, Some(BuiltIn::LocalInvocationId | BuiltIn::LocalInvocationIndex));
        let size = is_local.then(|| known.workgroup_size(self.front.natives.function)).flatten();
        let size = size.map(|size| size.map(i64::from));
        let input = |(place, leaf): (usize, Leaf)| {
            let is = |decoration| {
                known.is(variable.id, decoration)
                    || known.decoration(route.ty, leaf.path.first().copied(), decoration).is_some()
            };
            let is_interpolated = self.front.model == ExecutionModel::Fragment
                && ![Decoration::Flat, Decoration::BuiltIn, Decoration::PerVertexKHR].into_iter().any(is);
            let ty = known.types[&leaf.ty].held_as.expect("a leaf is held");
            let count = match built_in.filter(|_| ty == ir::Type::I32) {
                Some(BuiltIn::LocalInvocationId) => size.and_then(|size| size.get(place).copied()),
                Some(BuiltIn::LocalInvocationIndex) => size.and_then(|[x, y, z]| x.checked_mul(y)?.checked_mul(z)),
                _ => None,
            };
            self.front.natives.inputs.push(route.to_leaf(&leaf));
            let arrival = if is_interpolated { Input::Interpolated } else { Input::Given };
            self.input(ty, arrival, count.filter(|count| (1..1 << 31).contains(count)))
        };
        let leaves: Leaves = known.leaves(route.ty).into_iter().enumerate().map(input).collect();
        self.name(&leaves, known.name(variable.id));
        leaves
    }

    /// Stores the leaves of the promoted outputs that the shader has set. The others keep their initializers.
    pub(super) fn write_outputs(&mut self) -> Result<()> {
        let outputs = self.front.outputs.iter().filter(|output| self.front.written.contains(&output.0)).collect_vec();
        let values: Leaves = outputs.iter().map(|output| self.variables[output.0]).collect();
        let store = |(_, route): &(usize, Route)| {
            let operands = vec![Operand::Fixed(route.clone()), Operand::Value(route.ty)];
            Operand::Nested(Native::new(Op::Store, 0, operands).into())
        };
        let native = Native::new(Op::Nop, 0, outputs.into_iter().map(store).collect());
        if !values.is_empty() {
            self.call(("output", Intrinsic::Output, Effects::OBSERVABLE), native, &values)?;
        }
        Ok(())
    }
}
