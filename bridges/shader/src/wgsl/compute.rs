//! What naga's operations do on a CPU.

use naga::back::pipeline_constants::process_overrides;
use naga::proc::TypeResolution;
use naga::{
    AddressSpace, ArraySize, AtomicFunction, BallotFindBitOrder, Binding, BuiltIn, CollectiveOperation, Expression,
    GatherMode, GlobalVariable, Handle, ImageClass, ImageDimension, ImageQuery, MathFunction, ScalarKind, ShaderStage,
    Statement, SubgroupOperation, TypeInner,
};
use rustc_hash::FxHashMap;
use vplan_core::ir::BinaryOp::{self, *};
use vplan_core::ir::{Callee, Emit, Predicate, Sign};
use vplan_core::plan::RecipeId;
use vplan_core::shading::cpu::{Atomic, Collective, Id};
use vplan_core::shading::{Intrinsic, Space};

use super::Module;
use super::native::{Native, Node, Operand, Root};
use super::shape::{Shape, plan_type};
use crate::compute::*;
use crate::lift::{Leaves, sign_of};
use crate::{Declarations, Entry, Error, Result};

impl Module {
    /// The entry point at `place` of `whole`, which has these declarations.
    pub fn compute(&self, whole: &crate::Module, place: usize, pipeline: &Pipeline) -> Result<Compute> {
        let overrides = || self.declarations.overrides.iter().map(|(_, declared)| declared);
        let key = |(name, value): &(String, f64)| {
            let id = |declared: &naga::Override| declared.id.map(|id| id.to_string());
            let declared = overrides().find(|&each| [each.name.clone(), id(each)].contains(&Some(name.clone())));
            let declared = declared.ok_or_else(|| no_such_constant(name))?;
            let fits = holds(self.declarations.types[declared.ty].inner.scalar_kind(), *value);
            fits.then(|| (id(declared).unwrap_or(name.clone()), *value)).ok_or_else(|| misfit(name, *value))
        };
        let constants = pipeline.constants.iter().map(key).collect::<Result<_>>()?;
        let Some((module, text)) = &self.unspecialized else { return self.translate(whole, place, pipeline) };
        let (info, name) = (super::validate(module).expect("it has been validated"), &whole.entries[place].name);
        let (module, _) = process_overrides(module, &info, Some((ShaderStage::Compute, name)), &constants)
            .map_err(|error| Error::caused_by(None, &error))?;
        let whole = super::lift(module.into_owned(), text.clone(), whole.is_exact)?;
        let Declarations::Wgsl(specialized) = &whole.declarations else { unreachable!("naga's modules stay naga's") };
        specialized.translate(&whole, 0, pipeline)
    }

    fn translate(&self, whole: &crate::Module, place: usize, pipeline: &Pipeline) -> Result<Compute> {
        let (module, entry, natives) = (&self.declarations, &whole.entries[place], &self.natives[place]);
        let declared = &module.entry_points[place];
        let mut dialect = Naga { module, declared, entry, natives, pipeline, variables: FxHashMap::default() };
        translate(entry, declared.workgroup_size, &mut dialect)
    }
}

struct Naga<'m> {
    module: &'m naga::Module,
    declared: &'m naga::EntryPoint,
    entry: &'m Entry,
    natives: &'m [Native],
    pipeline: &'m Pipeline,
    variables: FxHashMap<Root, usize>,
}

/// The operands of a call, sorted by kind.
#[derive(Default)]
struct Arguments<'m> {
    /// A variable, and a place in it.
    pointer: Option<(Root, usize, [RecipeId; 2])>,
    image: Option<Handle<GlobalVariable>>,
    values: Vec<Leaves>,
    shapes: Vec<Shape<'m>>,
}

impl Dialect for Naga<'_> {
    fn start(&mut self, code: &mut Code) -> Result<Leaves> {
        let operands = self.natives.iter().flat_map(|native| &native.operands);
        for route in
            operands.filter_map(|operand| if let Operand::Pointer(route) = operand { Some(route) } else { None })
        {
            if !self.variables.contains_key(&route.root) {
                let variable = self.declare(code, route.root)?;
                self.variables.insert(route.root, variable);
            }
        }
        let mut inputs = Leaves::new();
        for argument in &self.declared.function.arguments {
            let bindings = match &self.module.types[argument.ty].inner {
                TypeInner::Struct { members, .. } => members.iter().map(|member| &member.binding).collect(),
                _ => vec![&argument.binding],
            };
            for binding in bindings {
                inputs.extend(built_in(binding)?.into_iter().map(|input| code.input(input)));
            }
        }
        Ok(inputs)
    }

    fn call(&mut self, code: &mut Code, callee: &Callee, operands: &[RecipeId]) -> Result<Leaves> {
        if let Intrinsic::Math(function) = self.entry.body.interface.intrinsics[callee.handle as usize] {
            return Ok(one(code.transcendental(function, operands)));
        }
        let native = &self.natives[callee.handle as usize];
        let arguments = self.arguments(code, native, operands);
        let result = native.result.as_ref().map(|ty| Shape::of(self.module, ty));
        match (&native.node, arguments.pointer, result) {
            (Node::Expression(Expression::Load { .. }), Some((_, variable, place)), Some(shape)) => {
                load(code, variable, place, shape)
            }
            (Node::Statement(Statement::WorkGroupUniformLoad { .. }, _), Some((_, variable, place)), Some(shape)) => {
                code.barrier();
                load(code, variable, place, shape).inspect(|_| code.barrier())
            }
            (Node::Expression(Expression::ArrayLength(_)), Some((Root::Global(global), variable, _)), _) => {
                let (start, stride) = self.open_array(self.module.global_variables[global].ty).unwrap_or((0, 1));
                Ok(one(code.array_length(variable, start, stride)))
            }
            (Node::Expression(Expression::Math { fun, .. }), ..) => {
                let function = function(*fun, sign_of(arguments.kind())).ok_or_else(|| unsupported(&callee.name))?;
                code.function(function, &arguments.values)
            }
            (Node::Statement(statement, _), Some((_, variable, place)), _) => {
                arguments.change(code, statement, variable, place, result.is_some())
            }
            (Node::Statement(Statement::ControlBarrier(_), _), ..) => Ok(Leaves::new()).inspect(|_| code.barrier()),
            (Node::Statement(Statement::MemoryBarrier(_), _), ..) => Ok(Leaves::new()),
            (node, ..) if let Some(global) = arguments.image => self.texture(code, node, global, &arguments),
            (Node::Statement(statement, _), ..) => arguments.across_subgroup(code, statement),
            _ => Err(unsupported(format_args!("`{}`", callee.name))),
        }
    }
}

impl<'m> Naga<'m> {
    fn shape(&self, ty: Handle<naga::Type>) -> Shape<'m> {
        Shape { module: self.module, inner: &self.module.types[ty].inner }
    }

    fn declare(&self, code: &mut Code, root: Root) -> Result<usize> {
        let bytes = |ty| self.shape(ty).inner.try_size(self.module.to_ctx()).unwrap_or(u32::MAX);
        let global = match root {
            Root::Local(_, ty) => return Ok(code.variable(Space::Scratch, bytes(ty))),
            Root::Global(global) => &self.module.global_variables[global],
        };
        let variable = match global.space {
            AddressSpace::Private => code.variable(Space::Scratch, bytes(global.ty)),
            AddressSpace::WorkGroup => code.variable(Space::Shared, bytes(global.ty)),
            _ => {
                let slot = global.binding.map(|binding| (binding.group, binding.binding));
                code.resource(slot, global.name.as_deref().unwrap_or_default(), bytes(global.ty), None)
            }
        };
        global.init.map_or(Ok(()), |value| self.initialize(code, (variable, 0), self.shape(global.ty), value))?;
        Ok(variable)
    }

    /// Stores a constant of this shape, and gives up on the forms that naga's evaluator leaves none of.
    fn initialize(&self, code: &mut Code, at: (usize, u32), shape: Shape, value: Handle<Expression>) -> Result<()> {
        let mut bits = Vec::new();
        self.flatten(value, &mut bits)?;
        for ((offset, scalar), bits) in leaves(shape, at.1).into_iter().zip(bits) {
            let ty = plan_type(scalar).ok_or_else(|| unsupported("a number that is not of 32 bits"))?;
            let (place, value) = ([code.index(offset.into()), code.always()], code.constant(ty, bits.into()));
            code.store(at.0, place, scalar.width.into(), &[value]);
        }
        Ok(())
    }

    fn flatten(&self, value: Handle<Expression>, bits: &mut Vec<u32>) -> Result<()> {
        match self.module.global_expressions[value] {
            Expression::Literal(naga::Literal::F32(number)) => bits.push(number.to_bits()),
            Expression::Literal(naga::Literal::U32(number)) => bits.push(number),
            Expression::Literal(naga::Literal::I32(number)) => bits.push(number.cast_unsigned()),
            Expression::Literal(naga::Literal::Bool(holds)) => bits.push(holds.into()),
            Expression::Constant(constant) => self.flatten(self.module.constants[constant].init, bits)?,
            Expression::ZeroValue(ty) if self.shape(ty).leaf_count() < usize::MAX => {
                bits.resize(bits.len() + self.shape(ty).leaf_count(), 0);
            }
            Expression::Splat { size, value } => (0..size as u8).try_for_each(|_| self.flatten(value, bits))?,
            Expression::Compose { ref components, .. } => {
                components.iter().try_for_each(|&part| self.flatten(part, bits))?;
            }
            _ => return Err(unsupported("this initializer of a private variable")),
        }
        if bits.len() > 1 << 16 { Err(unsupported("an initializer of more than 65,536 numbers")) } else { Ok(()) }
    }

    /// The offset and the stride of the array with which `ty` ends.
    fn open_array(&self, ty: Handle<naga::Type>) -> Option<(u32, u32)> {
        match self.module.types[ty].inner {
            TypeInner::Array { size: ArraySize::Dynamic, stride, .. } => Some((0, stride)),
            TypeInner::Struct { ref members, .. } => {
                Some((members.last()?.offset, self.open_array(members.last()?.ty)?.1))
            }
            _ => None,
        }
    }

    fn arguments(&self, code: &mut Code, native: &'m Native, mut operands: &[RecipeId]) -> Arguments<'m> {
        let mut all = Arguments::default();
        let mut take = |count: usize| operands.split_off(..count).expect("a call has its operands");
        for operand in &native.operands {
            match operand {
                Operand::Resource(global) => all.image = all.image.or(Some(*global)),
                Operand::Value(ty) => {
                    all.shapes.push(Shape::of(self.module, ty));
                    all.values.push(take(Shape::of(self.module, ty).leaf_count()).into());
                }
                Operand::Pointer(route) => {
                    let terms = take(2);
                    let place = [code.binary(Add, terms[0], terms[1]), code.always()];
                    all.pointer = Some((route.root, self.variables[&route.root], place));
                }
            }
        }
        all
    }

    fn texture(&self, code: &mut Code, node: &Node, global: Handle<GlobalVariable>, all: &Arguments) -> Result<Leaves> {
        let global = &self.module.global_variables[global];
        let (TypeInner::Image { dim, arrayed, class }, Some(binding)) = (self.shape(global.ty).inner, global.binding)
        else {
            return Err(unsupported("a sampler"));
        };
        let (stated, number) = match *class {
            ImageClass::Storage { format, .. } => (Some(format!("{format:?}").to_lowercase()), None),
            ImageClass::Sampled { kind: ScalarKind::Float, multi: false } => (None, Some(Number::Float)),
            ImageClass::Sampled { kind, multi: false } => (None, Some(Number::Integer(sign_of(kind)))),
            _ => return Err(unsupported("a depth, external or multisampled texture")),
        };
        let named = ((binding.group, binding.binding), global.name.as_deref().unwrap_or_default());
        let image = code.image(self.pipeline, named, stated, number)?;
        let axes = match dim {
            ImageDimension::D1 => 1,
            ImageDimension::D2 => 2,
            ImageDimension::D3 => 3,
            ImageDimension::Cube => return Err(unsupported("a cube texture")),
        };
        // The layer follows the value that is stored, and comes before the level that is loaded.
        let texel = |code: &mut Code, layer: usize, level: Option<&Leaves>| {
            let layer = arrayed.then(|| all.values[layer][0]);
            let coordinates: Leaves = all.values[0].iter().copied().chain(layer).collect();
            code.texel(&image, &coordinates, level.map(|level| level[0]))
        };
        match node {
            Node::Expression(Expression::ImageLoad { level, .. }) => {
                let place = texel(code, 1, level.and(all.values.last()));
                Ok(code.load_texel(&image, place))
            }
            Node::Statement(Statement::ImageStore { .. }, _) => {
                let place = texel(code, 2, None);
                code.store_texel(&image, place, &all.values[1]).map(|()| Leaves::new())
            }
            Node::Statement(Statement::ImageAtomic { fun, .. }, _) => {
                let (place, atomic) = (texel(code, 2, None), atomic(fun, all.shapes[1].inner.scalar_kind()));
                code.atomic(image.variable, place, atomic, [all.values[1][0]; 2]).map(|_| Leaves::new())
            }
            Node::Expression(Expression::ImageQuery { query, .. }) => Ok(match query {
                ImageQuery::Size { .. } => code.extents(&image, 0..axes),
                ImageQuery::NumLayers => code.extents(&image, axes..axes + 1),
                ImageQuery::NumLevels | ImageQuery::NumSamples => one(code.index(1)),
            }),
            _ => Err(unsupported("sampling a texture")),
        }
    }
}

impl Arguments<'_> {
    /// What the components of the first value are.
    fn kind(&self) -> ScalarKind {
        self.shapes.first().and_then(|shape| shape.inner.scalar_kind()).unwrap_or(ScalarKind::Bool)
    }

    fn change(
        &self,
        code: &mut Code,
        statement: &Statement,
        variable: usize,
        place: [RecipeId; 2],
        has_result: bool,
    ) -> Result<Leaves> {
        let (value, last) = (self.values[0][0], self.values[self.values.len() - 1][0]);
        match (statement, self.shapes[0].inner) {
            (Statement::Atomic { fun, .. }, inner) => {
                let atomic = atomic(fun, inner.scalar_kind());
                let old = code.atomic(variable, place, atomic, [value, last])?;
                let was_expected = (atomic == Atomic::CompareExchange).then(|| code.compare(Predicate::EQ, old, last));
                return Ok([old].into_iter().chain(was_expected).filter(|_| has_result).collect());
            }
            (_, TypeInner::Atomic(_)) => code.atomic_store(variable, place, value)?,
            (_, inner) => code.store(variable, place, inner.scalar_width().unwrap_or(4).into(), &self.values[0]),
        }
        Ok(Leaves::new())
    }

    fn across_subgroup(&self, code: &mut Code, statement: &Statement) -> Result<Leaves> {
        let last = self.values.last().map_or_else(|| code.always(), |leaves| leaves[0]);
        Ok(match *statement {
            Statement::SubgroupBallot { .. } => code.ballot(last),
            Statement::SubgroupBallotFindBit { order, .. } => {
                let is_lowest = order == BallotFindBitOrder::Lsb;
                let each = if is_lowest { Each::FirstTrailingBit } else { Each::FirstLeadingBit(Sign::Unsigned) };
                one(code.in_ballot(each, None, last))
            }
            Statement::SubgroupGather { mode, .. } => {
                let source = match mode {
                    GatherMode::BroadcastFirst => Source::First,
                    GatherMode::Broadcast(_) | GatherMode::Shuffle(_) => Source::Lane(last),
                    GatherMode::ShuffleDown(_) => Source::Relative(Add, last),
                    GatherMode::ShuffleUp(_) => Source::Relative(Sub, last),
                    GatherMode::ShuffleXor(_) => Source::Relative(Xor, last),
                    GatherMode::QuadBroadcast(_) => Source::InQuad(last),
                    GatherMode::QuadSwap(direction) => Source::Relative(Xor, code.index(direction as u64 + 1)),
                };
                code.shuffle(source, &self.values[0])
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, .. } => {
                let collective = match collective_op {
                    CollectiveOperation::Reduce => None,
                    CollectiveOperation::InclusiveScan => Some(Collective::Inclusive),
                    CollectiveOperation::ExclusiveScan => Some(Collective::Exclusive),
                };
                code.fold(fold(op, self.kind()), collective, &self.values[0])?
            }
            _ => return Err(unsupported(format_args!("{statement:?}"))),
        })
    }
}

/// Whether an override of this kind can take `value`. naga would drop a fraction, and does not say which is at fault.
fn holds(kind: Option<ScalarKind>, value: f64) -> bool {
    match kind {
        Some(ScalarKind::Uint) => f64::from(value as u32) == value,
        Some(ScalarKind::Sint) => f64::from(value as i32) == value,
        Some(ScalarKind::Float) => (value as f32).is_finite(),
        _ => true,
    }
}

fn one(value: RecipeId) -> Leaves {
    Leaves::from_elem(value, 1)
}

/// The offset of each scalar of a value that lies at `start`.
fn leaves(shape: Shape, start: u32) -> Vec<(u32, naga::Scalar)> {
    let within = |part: super::shape::Part| leaves(Shape::of(shape.module, &part.ty), start.wrapping_add(part.offset));
    shape.leaf().map_or_else(|| shape.parts().flat_map(within).collect(), |scalar| vec![(start, scalar)])
}

fn load(code: &mut Code, variable: usize, place: [RecipeId; 2], shape: Shape) -> Result<Leaves> {
    let Some(scalar) =
        shape.inner.scalar().or(shape.leaf()).filter(|_| !matches!(shape.inner, TypeInner::Matrix { .. }))
    else {
        let part = |part: super::shape::Part| {
            let place = [code.binary_constant(Add, place[0], part.offset.into()), place[1]];
            load(code, variable, place, Shape::of(shape.module, &part.ty as &TypeResolution))
        };
        return itertools::Itertools::flatten_ok(shape.parts().map(part)).collect();
    };
    let ty = plan_type(scalar).expect("the reader has refused all others");
    if let TypeInner::Atomic(_) = shape.inner {
        let nothing = code.constant(ty, 0);
        return code.atomic(variable, place, Atomic::Load, [nothing; 2]).map(one);
    }
    Ok(code.load(variable, place, (ty, scalar.width.into()), shape.count().max(1)))
}

fn built_in(binding: &Option<Binding>) -> Result<Vec<Input>> {
    let axes = |id: fn(usize) -> Id| (0..3).map(id).map(Input::Id).collect();
    Ok(match binding {
        Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId)) => axes(Id::Global),
        Some(Binding::BuiltIn(BuiltIn::LocalInvocationId)) => axes(Id::Local),
        Some(Binding::BuiltIn(BuiltIn::WorkGroupId)) => axes(Id::Group),
        Some(Binding::BuiltIn(BuiltIn::NumWorkGroups)) => axes(Id::Groups),
        Some(Binding::BuiltIn(BuiltIn::WorkGroupSize)) => (0..3).map(Input::Size).collect(),
        Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex)) => vec![Input::Id(Id::Index)],
        Some(Binding::BuiltIn(BuiltIn::NumSubgroups)) => vec![Input::Subgroups],
        Some(Binding::BuiltIn(BuiltIn::SubgroupId)) => vec![Input::Subgroup],
        Some(Binding::BuiltIn(BuiltIn::SubgroupSize)) => vec![Input::SubgroupSize],
        Some(Binding::BuiltIn(BuiltIn::SubgroupInvocationId)) => vec![Input::Lane],
        other => return Err(unsupported(format_args!("the input {other:?}"))),
    })
}

fn fold(op: SubgroupOperation, kind: ScalarKind) -> BinaryOp {
    let (is_float, sign) = (kind == ScalarKind::Float, sign_of(kind));
    let by_kind = |float, integer| if is_float { float } else { integer };
    match op {
        SubgroupOperation::All | SubgroupOperation::And => And,
        SubgroupOperation::Any | SubgroupOperation::Or => Or,
        SubgroupOperation::Xor => Xor,
        SubgroupOperation::Add => by_kind(FAdd, Add),
        SubgroupOperation::Mul => by_kind(FMul, Mul),
        SubgroupOperation::Min => by_kind(FLesser, sign.pick(SMin, UMin)),
        SubgroupOperation::Max => by_kind(FGreater, sign.pick(SMax, UMax)),
    }
}

fn atomic(function: &AtomicFunction, kind: Option<ScalarKind>) -> Atomic {
    let kind = kind.unwrap_or(ScalarKind::Uint);
    Atomic::Combine(match function {
        AtomicFunction::Exchange { compare: None } => return Atomic::Exchange,
        AtomicFunction::Exchange { compare: Some(_) } => return Atomic::CompareExchange,
        AtomicFunction::Subtract if kind == ScalarKind::Float => FSub,
        AtomicFunction::Subtract => Sub,
        AtomicFunction::Add => fold(SubgroupOperation::Add, kind),
        AtomicFunction::Min => fold(SubgroupOperation::Min, kind),
        AtomicFunction::Max => fold(SubgroupOperation::Max, kind),
        AtomicFunction::And => And,
        AtomicFunction::InclusiveOr => Or,
        AtomicFunction::ExclusiveOr => Xor,
    })
}

fn function(function: MathFunction, sign: Sign) -> Option<Function> {
    use Number::{Float, Integer, Normalized};
    use Sign::{Signed, Unsigned};
    Some(match function {
        MathFunction::Modf => Function::Each(Each::Modf),
        MathFunction::Frexp => Function::Each(Each::Frexp),
        MathFunction::Ldexp => Function::Each(Each::Ldexp),
        MathFunction::QuantizeToF16 => Function::Each(Each::QuantizeToF16),
        MathFunction::ExtractBits => Function::Each(Each::ExtractBits(sign)),
        MathFunction::InsertBits => Function::Each(Each::InsertBits),
        MathFunction::Dot4I8Packed => Function::DotPacked(Signed),
        MathFunction::Dot4U8Packed => Function::DotPacked(Unsigned),
        MathFunction::Pack4x8snorm => Function::Pack(Normalized(Signed), 8),
        MathFunction::Pack4x8unorm => Function::Pack(Normalized(Unsigned), 8),
        MathFunction::Pack2x16snorm => Function::Pack(Normalized(Signed), 16),
        MathFunction::Pack2x16unorm => Function::Pack(Normalized(Unsigned), 16),
        MathFunction::Pack2x16float => Function::Pack(Float, 16),
        MathFunction::Pack4xI8 | MathFunction::Pack4xU8 => Function::PackLow,
        MathFunction::Pack4xI8Clamp | MathFunction::Pack4xU8Clamp => Function::Pack(Integer(sign), 8),
        MathFunction::Unpack4x8snorm => Function::Unpack(Normalized(Signed), 8),
        MathFunction::Unpack4x8unorm => Function::Unpack(Normalized(Unsigned), 8),
        MathFunction::Unpack2x16snorm => Function::Unpack(Normalized(Signed), 16),
        MathFunction::Unpack2x16unorm => Function::Unpack(Normalized(Unsigned), 16),
        MathFunction::Unpack2x16float => Function::Unpack(Float, 16),
        MathFunction::Unpack4xI8 => Function::Unpack(Integer(Signed), 8),
        MathFunction::Unpack4xU8 => Function::Unpack(Integer(Unsigned), 8),
        _ => return None,
    })
}
