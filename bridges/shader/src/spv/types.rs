//! Types as trees whose leaves are what a plan's values hold.
//!
//! A leaf is a scalar or an address. A vector of numbers that the module may only move and convert is one leaf too,
//! since nothing may take it apart.

use spirv::{Capability, Decoration, Op, StorageClass, Word};
use vplan_core::ir;

use super::declarations::Declarations;
use super::instruction::Instruction;
use crate::Result;

/// The specification's limit on structs within each other, for all types.
const NESTING_LIMIT: u32 = 255;
/// The most parts of a value, which one instruction has room for; only memory holds more.
const PART_LIMIT: usize = 65_000;

#[derive(Clone, Debug)]
pub struct Type {
    pub shape: Shape,
    /// What holds it, if it is a leaf. Only booleans and 32-bit numbers have types that a plan computes with.
    pub held_as: Option<ir::Type>,
    /// How many leaves it has, if it can be a value.
    pub leaves: Option<usize>,
    /// How many parts it has at all levels.
    pub weight: usize,
    /// No less than its size, if that is known before the shader runs.
    pub bytes: Option<u32>,
    /// Whether it holds numbers that the module may only move and convert.
    pub is_storage_only: bool,
    depth: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Void,
    Scalar,
    Vector(Word, u32),
    Matrix(Word, u32),
    Array(Word, Length),
    /// Each member's type and offset.
    Struct(Vec<(Word, u32)>),
    /// A pointer into a variable.
    Pointer(Word),
    /// A pointer that is a number.
    Address,
    /// An image, a sampler or the like.
    Handle,
    Unsupported(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Fixed(u32),
    Specialized,
    /// That of the buffer that is bound.
    Open,
}

impl Type {
    fn plain(shape: Shape) -> Self {
        let leaves = (shape == Shape::Void).then_some(0);
        Self { shape, held_as: None, leaves, weight: 1, bytes: None, is_storage_only: false, depth: 0 }
    }

    fn leaf(shape: Shape, held_as: ir::Type, bytes: u32) -> Self {
        Self { held_as: Some(held_as), leaves: Some(1), bytes: Some(bytes), ..Self::plain(shape) }
    }

    pub fn address() -> Self {
        Self::leaf(Shape::Address, ir::Type::I64, 8)
    }

    pub fn new(instruction: &Instruction, known: &Declarations) -> Result<Self> {
        let operands = &instruction.operands[..];
        let part = |id: Word| known.types.get(&id).ok_or_else(|| instruction.refuse(format!("needs the type %{id}")));
        let ty = match (instruction.op, operands) {
            (Op::TypeVoid, _) => Self::plain(Shape::Void),
            (Op::TypeBool, _) => Self::leaf(Shape::Scalar, ir::Type::BOOL, 4),
            (Op::TypeFloat, [32]) => Self::leaf(Shape::Scalar, ir::Type::F32, 4),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) | (Op::TypeFloat, &[bits @ (16 | 64)]) => {
                let needs = match (instruction.op, bits) {
                    (Op::TypeInt, 8) => Some(Capability::Int8),
                    (Op::TypeInt, 16) => Some(Capability::Int16),
                    (_, 16) => Some(Capability::Float16),
                    _ => None,
                };
                let is_storage_only = needs.is_some_and(|needs| !known.has_capability(needs));
                Self { is_storage_only, ..Self::leaf(Shape::Scalar, ir::Type::int(bits), bits / 8) }
            }
            (Op::TypeVector, &[element, count @ 2..=4]) if part(element)?.shape == Shape::Scalar => {
                Self::repeated(Shape::Vector(element, count), part(element)?, Some(count), None).whole_if_storage_only()
            }
            (Op::TypeMatrix, &[column, count @ 2..=4]) if matches!(part(column)?.shape, Shape::Vector(..)) => {
                Self::repeated(Shape::Matrix(column, count), part(column)?, Some(count), None).whole_if_storage_only()
            }
            (Op::TypeArray | Op::TypeRuntimeArray, _) => {
                let count = operands.get(1).map(|&length| known.number(length).filter(|&count| count > 0));
                let length = count.map_or(Length::Open, |count| count.map_or(Length::Specialized, Length::Fixed));
                let stride = known.decoration(instruction.id, None, Decoration::ArrayStride);
                Self::repeated(Shape::Array(operands[0], length), part(operands[0])?, count.flatten(), stride)
            }
            (Op::TypeStruct, _) => {
                Self::structure(instruction, &operands.iter().map(|&id| part(id)).collect::<Result<Vec<_>>>()?, known)
            }
            (Op::TypePointer, &[class, _]) if class == StorageClass::PhysicalStorageBuffer as Word => Self::address(),
            (Op::TypePointer, &[_, pointee]) => part(pointee).map(|_| Self::plain(Shape::Pointer(pointee)))?,
            (Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage, _)
            | (Op::TypeAccelerationStructureKHR | Op::TypeRayQueryKHR, _) => Self::plain(Shape::Handle),
            _ => Self::plain(Shape::Unsupported(instruction.name())),
        };
        if ty.depth > NESTING_LIMIT {
            return Err(instruction.refuse(format!("nests deeper than the limit of {NESTING_LIMIT}")));
        }
        Ok(ty)
    }

    fn repeated(shape: Shape, part: &Self, count: Option<u32>, stride: Option<u32>) -> Self {
        let weight = part.weight.saturating_mul(count.unwrap_or(1) as usize).saturating_add(1);
        let leaves = part.leaves.zip(count).filter(|_| weight <= PART_LIMIT).map(|(each, count)| each * count as usize);
        let bytes = stride.or(part.bytes).zip(count).map(|(stride, count)| stride.saturating_mul(count));
        Self {
            leaves,
            weight,
            bytes,
            is_storage_only: part.is_storage_only,
            depth: part.depth + 1,
            ..Self::plain(shape)
        }
    }

    fn whole_if_storage_only(self) -> Self {
        if self.is_storage_only { Self { held_as: Some(ir::Type::I64), leaves: Some(1), ..self } } else { self }
    }

    /// A member whose offset is not stated follows the others.
    fn structure(instruction: &Instruction, members: &[&Self], known: &Declarations) -> Self {
        let (mut placed, mut end) = (Vec::new(), 0u32);
        for ((&ty, member), index) in instruction.operands.iter().zip(members).zip(0..) {
            let stated = |decoration| known.decoration(instruction.id, Some(index), decoration);
            let offset = stated(Decoration::Offset).unwrap_or(end);
            let as_matrix = stated(Decoration::MatrixStride).unwrap_or(0).saturating_mul(4);
            end = end.max(offset.saturating_add(member.bytes.unwrap_or(0).max(as_matrix)));
            placed.push((ty, offset));
        }
        let weight = members.iter().fold(1, |weight: usize, member| weight.saturating_add(member.weight));
        Self {
            leaves: members.iter().map(|member| member.leaves).sum::<Option<_>>().filter(|_| weight <= PART_LIMIT),
            weight,
            bytes: members.iter().all(|member| member.bytes.is_some()).then_some(end),
            is_storage_only: members.iter().any(|member| member.is_storage_only),
            depth: members.iter().map(|member| member.depth + 1).max().unwrap_or(0),
            ..Self::plain(Shape::Struct(placed))
        }
    }

    /// How many parts it has, if that is fixed.
    pub fn count(&self) -> Option<u32> {
        match self.shape {
            Shape::Vector(_, count) | Shape::Matrix(_, count) | Shape::Array(_, Length::Fixed(count)) => Some(count),
            Shape::Struct(ref members) => Some(members.len() as u32),
            _ => None,
        }
    }

    /// The type of the part at `index`. Only a struct minds if that is out of bounds.
    pub fn part(&self, index: u32) -> Option<Word> {
        match self.shape {
            Shape::Vector(part, _) | Shape::Matrix(part, _) | Shape::Array(part, _) => Some(part),
            Shape::Struct(ref members) => members.get(index as usize).map(|member| member.0),
            _ => None,
        }
    }

    /// The types of its parts.
    pub fn parts(&self) -> impl Iterator<Item = Word> {
        (0..self.count().unwrap_or(0)).filter_map(|index| self.part(index))
    }
}

/// One leaf of a value.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub ty: Word,
    /// The indices that lead to it.
    pub path: smallvec::SmallVec<[u32; 4]>,
}

impl Declarations {
    /// The leaves of a type that can be a value, in order.
    pub fn leaves(&self, ty: Word) -> Vec<Leaf> {
        if self.types[&ty].held_as.is_some() {
            return vec![Leaf { ty, path: Default::default() }];
        }
        let within = |(part, index)| {
            self.leaves(part).into_iter().map(move |mut leaf| {
                leaf.path.insert(0, index);
                leaf
            })
        };
        self.types[&ty].parts().zip(0..).flat_map(within).collect()
    }

    /// How many leaves the parts of such a type that come before `index` have.
    pub fn leaves_before(&self, ty: &Type, index: u32) -> usize {
        let leaves = |part: Word| self.types[&part].leaves.unwrap_or(0);
        match ty.shape {
            Shape::Struct(_) => ty.parts().take(index as usize).map(leaves).sum(),
            _ => ty.part(0).map_or(0, leaves) * index as usize,
        }
    }

    /// Whether `ty` points to an address, or to an array of them.
    pub fn holds_addresses(&self, ty: Word) -> bool {
        match self.types[&ty].shape {
            Shape::Pointer(inner) | Shape::Array(inner, _) => self.holds_addresses(inner),
            ref shape => *shape == Shape::Address,
        }
    }

    /// Why there are no values of a type.
    pub fn obstacle(&self, ty: &Type) -> String {
        let mut parts = ty.part(0).into_iter().chain(ty.parts().take(u16::MAX.into())).map(|part| &self.types[&part]);
        match (&ty.shape, parts.find(|part| part.leaves.is_none())) {
            (_, Some(part)) => self.obstacle(part),
            (Shape::Unsupported(name), _) => format!("this Op{name}"),
            (Shape::Pointer(_), _) => "a variable pointer".into(),
            (Shape::Handle, _) => "an image or sampler that is copied or chosen".into(),
            (Shape::Array(_, Length::Specialized | Length::Open), _) => {
                "a whole array whose length is not fixed".into()
            }
            _ => format!("a value past the limit of {PART_LIMIT} parts"),
        }
    }
}
