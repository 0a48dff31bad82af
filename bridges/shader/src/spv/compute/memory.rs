//! Variables, their loads, stores and atomics, and images.

use spirv::{Decoration, Dim, ImageFormat, ImageOperands, Op, StorageClass, Word};
use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::{Emit, Sign, Type};
use vplan_core::plan::RecipeId;
use vplan_core::shading::Space;
use vplan_core::shading::cpu::Atomic;

use super::{Argument, Call, SpirV};
use crate::Result;
use crate::compute::{Code, Image, Number, Slot, unsupported};
use crate::lift::Leaves;
use crate::spv::native::{Root, Route, Step};
use crate::spv::types::{Length, Shape};

/// The bytes between the columns of a matrix, and between its rows, where a member states them.
type MatrixStrides = Option<[u32; 2]>;

impl SpirV<'_> {
    /// The type of the variable at the start of a route.
    fn pointee(&self, root: Root) -> Result<Word> {
        let pointer = match root {
            Root::Global(id) => self.known.get(id).map(|variable| variable.ty),
            Root::Local(_, pointer) => Some(pointer),
            Root::Address(_) => None,
        };
        match pointer.map(|pointer| &self.known.types[&pointer].shape) {
            Some(&Shape::Pointer(pointee)) => Ok(pointee),
            _ => Err(unsupported("an address")),
        }
    }

    fn slot(&self, id: Word) -> Slot {
        let stated = |decoration| self.known.decoration(id, None, decoration).unwrap_or(0);
        (stated(Decoration::DescriptorSet), stated(Decoration::Binding))
    }

    pub(super) fn declare(&self, code: &mut Code, route: &Route) -> Result<usize> {
        let (ty, class) = (self.pointee(route.root)?, StorageClass::from_u32(route.class));
        let (bytes, id) = (self.extent(ty, None), if let Root::Global(id) = route.root { id } else { 0 });
        let name = self.known.name(id).or(self.known.name(ty)).unwrap_or_default();
        let variable = match (class, &self.known.types[&ty].shape) {
            (Some(StorageClass::Function | StorageClass::Private), _) => code.variable(Space::Scratch, bytes),
            (Some(StorageClass::Workgroup), _) if self.known.is(ty, Decoration::Block) => {
                return Err(unsupported("workgroup memory with an explicit layout"));
            }
            (Some(StorageClass::Workgroup), _) => code.variable(Space::Shared, bytes),
            (Some(StorageClass::PushConstant), _) => code.resource(None, name, bytes, None),
            (Some(StorageClass::Uniform | StorageClass::StorageBuffer), Shape::Struct(_)) => {
                code.resource(Some(self.slot(id)), name, bytes, None)
            }
            _ => return Err(unsupported(format_args!("`{name}`, as an array of resources or an indexed input,"))),
        };
        if let Some(&value) = self.known.get(id).and_then(|declared| declared.operands.get(1))
            && self.known.get(value).is_none_or(|value| value.op != Op::ConstantNull)
        {
            let leaves = self.constant(code, value, 0).ok_or_else(|| unsupported("this initializer"))?;
            let start = code.index(0);
            self.store(code, (variable, start), (ty, None), &leaves);
        }
        Ok(variable)
    }

    fn matrix_strides(&self, ty: Word, member: u32) -> MatrixStrides {
        let stated = |decoration| self.known.decoration(ty, Some(member), decoration);
        let stride = stated(Decoration::MatrixStride)?;
        Some(if stated(Decoration::RowMajor).is_some() { [4, stride] } else { [stride, 4] })
    }

    /// The offset of a part of `ty`, its type, and the strides of the matrices in it.
    fn part(&self, (ty, strides): (Word, MatrixStrides), index: u32) -> Option<(u32, (Word, MatrixStrides))> {
        let whole = &self.known.types[&ty];
        let part = whole.part(index)?;
        let stated = match &whole.shape {
            Shape::Struct(members) => return Some((members[index as usize].1, (part, self.matrix_strides(ty, index)))),
            Shape::Matrix(..) => strides.map(|strides| strides[0]),
            Shape::Vector(..) => strides.map(|strides| strides[1]),
            _ => self.known.decoration(ty, None, Decoration::ArrayStride),
        };
        Some((stated.or(self.known.types[&part].bytes)?.saturating_mul(index), (part, strides)))
    }

    /// The bytes up to the end of the last number of `ty`, if an open array has one element.
    fn extent(&self, ty: Word, strides: MatrixStrides) -> u32 {
        let whole = &self.known.types[&ty];
        let ends = match (&whole.shape, whole.count()) {
            (Shape::Struct(_), Some(count)) => {
                // Only the member that starts last is looked into, so a type that repeats another takes no longer.
                (0..count).filter_map(|index| self.part((ty, strides), index)).max_by_key(|part| part.0)
            }
            (_, Some(count)) => self.part((ty, strides), count - 1),
            (Shape::Array(_, Length::Open), _) => self.part((ty, strides), 0),
            _ => None,
        };
        ends.map_or(whole.bytes.unwrap_or(0), |(start, (part, strides))| {
            start.saturating_add(self.extent(part, strides))
        })
    }

    /// The type at the end of `route`, with the strides that the last member on the way states.
    fn laid_out(&self, route: &Route) -> Result<(Word, MatrixStrides)> {
        let step =
            |whole, step: &Step| Some(self.part(whole, if let Step::Fixed(index) = *step { index } else { 0 })?.1);
        let end = route.steps.iter().try_fold((self.pointee(route.root)?, None), step);
        end.ok_or_else(|| unsupported("a type with no layout"))
    }

    /// The runs of consecutive numbers in a value: the offset and the count of each.
    fn runs(&self, ty: (Word, MatrixStrides), start: u32) -> Vec<(u32, u32)> {
        let whole = &self.known.types[&ty.0];
        match whole.shape {
            Shape::Scalar => vec![(start, 1)],
            Shape::Vector(_, count) if ty.1.is_none_or(|strides| strides[1] == 4) => vec![(start, count)],
            _ => (0..whole.count().unwrap_or(0))
                .filter_map(|index| self.part(ty, index))
                .flat_map(|(offset, part)| self.runs(part, start.wrapping_add(offset)))
                .collect(),
        }
    }

    fn store(&self, code: &mut Code, at: (usize, RecipeId), ty: (Word, MatrixStrides), mut leaves: &[RecipeId]) {
        for (offset, count) in self.runs(ty, 0) {
            let place = [code.binary_constant(Add, at.1, offset.into()), code.always()];
            leaves.split_off(..count as usize).into_iter().for_each(|run| code.store(at.0, place, 4, run));
        }
    }

    pub(super) fn access(&self, code: &mut Code, call: &Call, results: &[Type]) -> Result<Leaves> {
        let Some(&Argument::Pointer(route, start)) = call.arguments.first() else { return Err(call.refuse()) };
        let (&variable, ty) = (self.variables.get(&route.root).ok_or_else(|| call.refuse())?, self.laid_out(route)?);
        let mut loaded = Leaves::new();
        match call.native.op {
            Op::Load => {
                for (offset, count) in self.runs(ty, 0) {
                    let place = [code.binary_constant(Add, start, offset.into()), code.always()];
                    loaded.extend(code.load(variable, place, (results[loaded.len()], 4), count));
                }
            }
            Op::Store => {
                let leaves = self.value(code, call, 1)?;
                self.store(code, (variable, start), ty, &leaves);
            }
            _ => {
                let (first, array) = self.part(ty, call.word(1)?).ok_or_else(|| call.refuse())?;
                let (stride, _) = self.part(array, 1).ok_or_else(|| call.refuse())?;
                loaded.push(code.array_length(variable, first, stride));
            }
        }
        Ok(loaded)
    }

    pub(super) fn atomic(&self, code: &mut Code, call: &Call, results: &[Type]) -> Result<Leaves> {
        let (variable, place) = match call.arguments.first() {
            Some(&Argument::Pointer(route, offset)) if let Some(&variable) = self.variables.get(&route.root) => {
                (variable, [offset, code.always()])
            }
            Some(Argument::Nested(texel)) if texel.native.op == Op::ImageTexelPointer => {
                let ((image, axes), coordinates) = (self.image(code, texel)?, self.typed(code, texel, 1, Type::I32)?);
                (image.variable, code.texel(&image, &coordinates[..axes.min(coordinates.len())], None))
            }
            _ => return Err(call.refuse()),
        };
        let mut operand = |place: usize| Ok::<_, crate::Error>(self.value(code, call, place)?[0]);
        let (atomic, operands) = match (call.native.op, results) {
            (Op::AtomicStore, _) => {
                let value = operand(3)?;
                return code.atomic_store(variable, place, value).map(|()| Leaves::new());
            }
            (Op::AtomicLoad, &[ty]) => (Atomic::Load, [code.constant(ty, 0); 2]),
            (Op::AtomicExchange, _) => (Atomic::Exchange, [operand(3)?; 2]),
            (Op::AtomicCompareExchange, _) => (Atomic::CompareExchange, [operand(4)?, operand(5)?]),
            (Op::AtomicIIncrement, _) => (Atomic::Combine(Add), [code.index(1); 2]),
            (Op::AtomicIDecrement, _) => (Atomic::Combine(Sub), [code.index(1); 2]),
            (op, _) => (Atomic::Combine(combination(op).ok_or_else(|| call.refuse())?), [operand(3)?; 2]),
        };
        Ok(Leaves::from_elem(code.atomic(variable, place, atomic, operands)?, 1))
    }

    /// The image that is the first operand of `call`, and how many coordinates it has.
    fn image(&self, code: &mut Code, call: &Call) -> Result<(Image, usize)> {
        let (id, ty) = match call.arguments.first() {
            Some(Argument::Nested(inner)) => return self.image(code, inner),
            Some(&Argument::Pointer(&Route { root: Root::Global(id), ref steps, ty, .. }, _)) if steps.is_empty() => {
                (id, ty)
            }
            _ => return Err(unsupported("an array of images")),
        };
        let declared = self.known.get(ty).and_then(|declared| match declared.op {
            Op::TypeSampledImage => self.known.get(declared.operands[0]),
            _ => Some(declared),
        });
        let Some(&[component, dim, _, arrayed @ ..2, 0, _, format, ..]) = declared.map(|ty| &ty.operands[..]) else {
            return Err(unsupported("a multisampled image"));
        };
        let axes = match Dim::from_u32(dim) {
            Some(Dim::Dim1D | Dim::DimBuffer) => 1 + arrayed,
            Some(Dim::Dim2D) => 2 + arrayed,
            Some(Dim::Dim3D) => 3,
            _ => return Err(unsupported("a cube or rectangle image")),
        };
        let number = match self.known.get(component).map(|component| &component.operands[..]) {
            Some(&[_, is_signed]) => Number::Integer(if is_signed == 0 { Sign::Unsigned } else { Sign::Signed }),
            _ => Number::Float,
        };
        let stated = ImageFormat::from_u32(format).filter(|&format| format != ImageFormat::Unknown).map(format_name);
        let named = (self.slot(id), self.known.name(id).unwrap_or_default());
        Ok((code.image(self.pipeline, named, stated, Some(number))?, axes as usize))
    }

    pub(super) fn texture(&self, code: &mut Code, call: &Call, results: usize) -> Result<Leaves> {
        let (image, axes) = self.image(code, call)?;
        let options = match call.native.op {
            Op::ImageQuerySize | Op::ImageQuerySizeLod => return Ok(code.extents(&image, 0..axes)),
            Op::ImageQueryLevels => return Ok(Leaves::from_elem(code.index(1), 1)),
            Op::ImageRead | Op::ImageFetch => 2,
            Op::ImageWrite => 3,
            op => return Err(unsupported(format_args!("sampling an image, by Op{op:?},"))),
        };
        let (mut coordinates, mut level, mut next) = (self.typed(code, call, 1, Type::I32)?, None, options + 1..);
        coordinates.truncate(axes);
        for option in ImageOperands::from_bits_retain(call.word(options).unwrap_or(0)).iter() {
            let mut operand = || self.typed(code, call, next.next().unwrap_or(0), Type::I32);
            match option {
                ImageOperands::LOD => level = Some(operand()?[0]),
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => {
                    let offsets = operand()?;
                    coordinates.iter_mut().zip(offsets).for_each(|(at, offset)| *at = code.binary(Add, *at, offset));
                }
                // These come last, and only order accesses or say what the format says too.
                _ if option.bits() >= ImageOperands::MAKE_TEXEL_AVAILABLE.bits() => {}
                _ => return Err(call.refuse()),
            }
        }
        let place = code.texel(&image, &coordinates, level);
        if call.native.op == Op::ImageWrite {
            let components = self.value(code, call, 2)?;
            return code.store_texel(&image, place, &components).map(|()| Leaves::new());
        }
        Ok(code.load_texel(&image, place).into_iter().take(results).collect())
    }
}

fn combination(op: Op) -> Option<vplan_core::ir::BinaryOp> {
    Some(match op {
        Op::AtomicIAdd => Add,
        Op::AtomicISub => Sub,
        Op::AtomicSMin => SMin,
        Op::AtomicUMin => UMin,
        Op::AtomicSMax => SMax,
        Op::AtomicUMax => UMax,
        Op::AtomicAnd => And,
        Op::AtomicOr => Or,
        Op::AtomicXor => Xor,
        Op::AtomicFAddEXT => FAdd,
        Op::AtomicFMinEXT => FLesser,
        Op::AtomicFMaxEXT => FGreater,
        _ => return None,
    })
}

/// WebGPU's name for a format.
fn format_name(format: ImageFormat) -> String {
    let name = format!("{format:?}").to_lowercase();
    let endings = [("snorm", "snorm"), ("ui", "uint"), ("i", "sint"), ("f", "float")];
    let renamed = endings.into_iter().find_map(|(own, other)| Some(name.strip_suffix(own)?.to_owned() + other));
    renamed.unwrap_or(name + "unorm")
}
