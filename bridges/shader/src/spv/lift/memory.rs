//! Pointers, loads and stores. An object is addressed in bytes, and each varying index is an `amul`.

use spirv::{Decoration, MemoryAccess, Op, StorageClass, Word};
use vplan_core::ir::{self, BinaryOp, Effects, Emit, ShadingOp};
use vplan_core::plan::RecipeId;
use vplan_core::shading::{Intrinsic, MemoryOp, Object, Space};

use super::{Leaves, Lifter, Result};
use crate::lift::{ORDERED, PROMOTION_LIMIT, Promoted};
use crate::spv::instruction::Instruction;
use crate::spv::native::{Native, Operand, Root, Route, Step};
use crate::spv::types::{Shape, Type};

#[derive(Clone, Debug)]
pub struct Pointer {
    /// What it points to.
    pub ty: Word,
    pub place: Place,
}

#[derive(Clone, Debug)]
pub enum Place {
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
    /// The address that the route starts from, if it does, and the index of each given step.
    pub given: Leaves,
    /// The inputs that a load would give, while all steps are fixed.
    pub inputs: Option<Leaves>,
    /// The bytes between the columns of a matrix here, and between its rows, if a member on the way states them.
    pub matrix_strides: [Option<u32>; 2],
    pub is_volatile: bool,
}

impl Pointer {
    /// The global variable in memory that it points into.
    pub fn variable(&self) -> Option<Word> {
        match self.place {
            Place::Memory(Address { route: Route { root: Root::Global(variable), .. }, .. }) => Some(variable),
            _ => None,
        }
    }

    pub fn mark_non_uniform(&mut self) {
        if let Place::Memory(address) = &mut self.place {
            address.route.is_non_uniform = true;
        }
    }
}

impl<'m> Lifter<'m> {
    pub(super) fn address(&mut self, object: usize, name: String, route: Route) -> Address {
        let (varying_bytes, given) = (self.code.edit().index(0), Leaves::new());
        Address {
            object,
            name,
            route,
            varying_bytes,
            given,
            inputs: None,
            matrix_strides: [None; 2],
            is_volatile: false,
        }
    }

    /// A pointer to what an `address` of type `ty` points to.
    pub(super) fn at_address(&mut self, ty: Word, address: Leaves) -> Result<Pointer> {
        let declared = self.front.known.get(ty).filter(|declared| declared.op == Op::TypePointer);
        let Some(&[class, pointee]) = declared.map(|declared| &declared.operands[..]) else {
            return Err(self.mismatch());
        };
        let anywhere = Object { space: Space::Storage, bytes: Some(u32::MAX) };
        let object = self.front.addressed.unwrap_or_else(|| self.add_object(anywhere));
        self.front.addressed = Some(object);
        let start = self.address(object, "address".into(), Route::new(Root::Address(ty), class, pointee));
        Ok(Pointer { ty: pointee, place: Place::Memory(Address { given: address, ..start }) })
    }

    pub(super) fn chain(&mut self, instruction: &Instruction) -> Result<Pointer> {
        let mut pointer = self.pointer(instruction.operands[0])?;
        for &index in &instruction.operands[1..] {
            pointer = match self.front.known.number(index) {
                Some(number) => self.fixed_part(&pointer, number)?,
                None => self.varying_part(&pointer, index)?,
            };
        }
        if self.ty(instruction.ty)?.shape == Shape::Pointer(pointer.ty) { Ok(pointer) } else { Err(self.mismatch()) }
    }

    fn fixed_part(&mut self, pointer: &Pointer, index: u32) -> Result<Pointer> {
        let (known, whole, mut place) = (self.front.known, self.ty(pointer.ty)?, pointer.place.clone());
        let ty = whole.part(index).ok_or_else(|| self.mismatch())?;
        let (is_within, leaves) = (Some(index) < whole.count(), self.ty(ty)?.leaves.unwrap_or(0));
        self.spend(if let Shape::Struct(_) = whole.shape { index as usize } else { 1 })?;
        match &mut place {
            Place::Promoted(place) if is_within => *place = place.advanced(known.leaves_before(whole, index)),
            Place::Promoted(place) => {
                let index = self.code.edit().index(index.into());
                *place = self.promoted_part(place, index, whole.count().unwrap_or(1), leaves);
            }
            Place::Memory(address) => {
                let offset = match &whole.shape {
                    Shape::Struct(members) => members[index as usize].1,
                    _ => self.stride(pointer.ty, address).unwrap_or(0).wrapping_mul(index),
                };
                self.enter_member(pointer.ty, index, address);
                let part = |all: Leaves| all[known.leaves_before(whole, index)..][..leaves].into();
                address.inputs = address.inputs.take().filter(|_| is_within).map(part);
                address.route.steps.push(Step::Fixed(index));
                (address.route.fixed_bytes, address.route.ty) = (address.route.fixed_bytes.wrapping_add(offset), ty);
            }
        }
        Ok(Pointer { ty, place })
    }

    /// Notes what the decorations of a member say, if `ty` is a struct.
    fn enter_member(&self, ty: Word, member: u32, address: &mut Address) {
        let known = self.front.known;
        let stated = |decoration| known.decoration(ty, Some(member), decoration);
        address.is_volatile |= stated(Decoration::Volatile).is_some();
        if let (Shape::Struct(members), Some(stride)) = (&known.types[&ty].shape, stated(Decoration::MatrixStride)) {
            let within = std::iter::successors(Some(members[member as usize].0), |ty| known.types[ty].part(0));
            let component = within.last().and_then(|scalar| known.types[&scalar].bytes);
            let is_row_major = stated(Decoration::RowMajor).is_some();
            address.matrix_strides = if is_row_major { [component, Some(stride)] } else { [Some(stride), component] };
        }
    }

    /// The bytes from one part of the place to the next, if its parts have addresses.
    fn stride(&self, ty: Word, address: &Address) -> Option<u32> {
        use StorageClass::*;
        let (known, whole) = (self.front.known, &self.front.known.types[&ty]);
        let natural = || known.types[&whole.part(0)?].bytes;
        let stride = match (StorageClass::from_u32(address.route.class)?, &whole.shape) {
            (Input | Output | UniformConstant, _) => None,
            (_, Shape::Matrix(..)) => address.matrix_strides[0].or_else(natural),
            (_, Shape::Vector(..)) => address.matrix_strides[1].or_else(natural),
            (Function | Private | Workgroup, _) => known.decoration(ty, None, Decoration::ArrayStride).or_else(natural),
            _ => known.decoration(ty, None, Decoration::ArrayStride),
        };
        stride.filter(|&stride| stride > 0)
    }

    fn varying_part(&mut self, pointer: &Pointer, index: Word) -> Result<Pointer> {
        let (whole, mut place) = (self.ty(pointer.ty)?, pointer.place.clone());
        let ty = whole.part(0).filter(|_| !matches!(whole.shape, Shape::Struct(_))).ok_or_else(|| self.mismatch())?;
        match &mut place {
            Place::Promoted(place) => {
                let (index, leaves) = (self.index(index)?, self.ty(ty)?.leaves.unwrap_or(0));
                self.spend(place.reach(1).count().saturating_mul(whole.count().unwrap_or(1) as usize))?;
                *place = self.promoted_part(place, index, whole.count().unwrap_or(1), leaves);
            }
            Place::Memory(address) => {
                let value = self.scalar(index)?;
                let stride = self.stride(pointer.ty, address).filter(|_| self.code.plan[value].ty == ir::Type::I32);
                address.route.steps.push(stride.map_or(Step::Given(self.type_of(index)?), Step::Varying));
                (address.route.ty, address.inputs) = (ty, None);
                match stride {
                    Some(stride) => address.varying_bytes = self.add_product(address.varying_bytes, value, stride),
                    None => address.given.push(value),
                }
            }
        }
        Ok(Pointer { ty, place })
    }

    fn add_product(&mut self, sum: RecipeId, index: RecipeId, stride: u32) -> RecipeId {
        let mut editor = self.code.edit();
        let stride = editor.index(stride.into());
        let bytes = editor.emit(ir::Op::Shading(ShadingOp::Amul), ir::Type::I32, &[index, stride]);
        editor.binary(BinaryOp::Add, sum, bytes)
    }

    /// The operand for `address`, whose own operands are added to `values`.
    pub(super) fn pass_address(&mut self, address: &Address, values: &mut Leaves) -> Operand {
        values.extend([address.varying_bytes, self.code.edit().index(address.route.fixed_bytes.into())]);
        values.extend_from_slice(&address.given);
        Operand::Pointer(address.route.clone())
    }

    pub(super) fn load_as_written(&mut self, load: &Instruction) -> Result<Leaves> {
        let pointer = self.pointer(load.operands[0])?;
        self.leaf_types(pointer.ty)?;
        self.load(&pointer, &load.operands[1..])
    }

    pub(super) fn store_as_written(&mut self, store: &Instruction) -> Result<()> {
        let pointer = self.pointer(store.operands[0])?;
        let is_large = self.ty(pointer.ty)?.leaves.is_none_or(|leaves| leaves > PROMOTION_LIMIT);
        let is_constant = |value: &Instruction| value.op.is_constant() && value.ty == pointer.ty;
        if is_large && store.operands.len() == 2 && self.front.known.get(store.operands[1]).is_some_and(is_constant) {
            return self.store_constant(&pointer, store.operands[1]);
        }
        let leaves = self.value(store.operands[1])?;
        self.check(&leaves, pointer.ty)?;
        self.store(&pointer, &leaves, &store.operands[2..])
    }

    pub(super) fn copy(&mut self, to: Word, from: Word) -> Result<()> {
        let (to, from) = (self.pointer(to)?, self.pointer(from)?);
        let leaves = self.leaf_types(from.ty).and_then(|_| self.load(&from, &[]))?;
        self.check(&leaves, to.ty)?;
        self.store(&to, &leaves, &[])
    }

    /// Stores a constant as a whole, however large it is.
    pub(super) fn store_constant(&mut self, pointer: &Pointer, constant: Word) -> Result<()> {
        let Place::Memory(address) = &pointer.place else { return Err(self.mismatch()) };
        self.front.known.get(constant).ok_or_else(|| self.mismatch())?;
        self.access(address, MemoryOp::Store, Effects::WRITES, Some((Operand::Word(constant), &[])), &[]).map(drop)
    }

    /// Whether an access goes part by part. An alignment holds only for the whole.
    fn is_split(ty: &Type, options: &[Word]) -> bool {
        ty.held_as.is_none() && !matches!(ty.shape, Shape::Vector(..)) && !has(options, MemoryAccess::ALIGNED)
    }

    /// `options` are the instruction's memory operands.
    fn load(&mut self, pointer: &Pointer, options: &[Word]) -> Result<Leaves> {
        let ty = self.ty(pointer.ty)?;
        let address = match &pointer.place {
            Place::Promoted(place) => return Ok(self.load_promoted(place, ty.leaves.unwrap_or(0))),
            Place::Memory(Address { inputs: Some(inputs), .. }) if options.is_empty() => return Ok(inputs.clone()),
            Place::Memory(address) => address,
        };
        // A uniform at a fixed place is an operand that costs nothing, so each scalar is one by itself.
        let is_uniform = self.interface.objects[address.object].space == Space::Uniform;
        let is_fixed = self.code.plan.constant(address.varying_bytes).is_some() && address.given.is_empty();
        let is_operand = is_uniform && is_fixed && options.is_empty();
        if Self::is_split(ty, options) || is_operand && ty.held_as.is_none() {
            let mut leaves = Leaves::new();
            for index in 0..ty.count().unwrap_or(0) {
                let part = self.fixed_part(pointer, index)?;
                leaves.extend(self.load(&part, options)?);
            }
            return Ok(leaves);
        }
        let effects = match () {
            () if is_operand => Effects::empty(),
            () if is_uniform => Effects::TRAPS,
            () => Effects::READS | Effects::TRAPS,
        };
        self.access(address, MemoryOp::Load, effects, None, options)
    }

    pub(super) fn store(&mut self, pointer: &Pointer, mut leaves: &[RecipeId], options: &[Word]) -> Result<()> {
        let ty = self.ty(pointer.ty)?;
        match &pointer.place {
            Place::Promoted(place) => {
                self.front.written.extend(place.reach(leaves.len()));
                self.store_promoted(place, leaves);
                Ok(())
            }
            Place::Memory(_) if Self::is_split(ty, options) => (0..ty.count().unwrap_or(0)).try_for_each(|index| {
                let part = self.fixed_part(pointer, index)?;
                let own = leaves.split_off(..self.ty(part.ty)?.leaves.unwrap_or(0)).ok_or_else(|| self.mismatch())?;
                self.store(&part, own, options)
            }),
            Place::Memory(address) => {
                let value = Some((Operand::Value(pointer.ty), leaves));
                self.access(address, MemoryOp::Store, Effects::WRITES, value, options).map(drop)
            }
        }
    }

    fn access(
        &mut self,
        address: &Address,
        op: MemoryOp,
        effects: Effects,
        stored: Option<(Operand, &[RecipeId])>,
        options: &[Word],
    ) -> Result<Leaves> {
        let mut values = Leaves::new();
        let mut operands = vec![self.pass_address(address, &mut values)];
        let (verb, opcode, ty) =
            if stored.is_some() { ("store", Op::Store, 0) } else { ("load", Op::Load, address.route.ty) };
        if let Some((operand, leaves)) = stored {
            operands.push(operand);
            values.extend_from_slice(leaves);
        }
        operands.extend(options.iter().copied().map(Operand::Word));
        let effects = if address.is_volatile || has(options, MemoryAccess::VOLATILE) { ORDERED } else { effects };
        let name = format!("{verb}.{}", address.name);
        self.call((&name, Intrinsic::Memory(op, address.object), effects), Native::new(opcode, ty, operands), &values)
    }
}

fn has(options: &[Word], flag: MemoryAccess) -> bool {
    options.first().is_some_and(|mask| mask & flag.bits() != 0)
}
