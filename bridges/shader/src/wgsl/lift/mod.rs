//! Turns the entry points of a naga module into plans.

mod arithmetic;
mod calls;
mod control;
mod expression;
mod memory;

use itertools::Itertools;
use memory::Pointer;
use naga::proc::TypeResolution;
use naga::valid::FunctionInfo;
use naga::{Binding, BuiltIn, Expression, GlobalVariable, Handle, Interpolation, ShaderStage, Span, Statement};
use rustc_hash::FxHashMap;
use vplan_core::ir::{Effects, Emit, Op, Type};
use vplan_core::plan::RecipeId;
use vplan_core::shading::{Input, Intrinsic, Transcendental};

use super::Parsed;
use super::native::{Native, Node, placeholder};
use super::shape::{Shape, plan_type};
use crate::lift::{Budget, Front, Leaves};
use crate::{Entry, Error, Place, Result};

type Lifter<'m> = crate::lift::Lifter<Source<'m>>;

/// What an expression stands for.
#[derive(Clone, Debug)]
enum Lifted {
    Value(Leaves),
    Pointer(Box<Pointer>),
    /// A texture or a sampler.
    Resource(Handle<GlobalVariable>),
}

/// One call of a function.
struct Frame<'m> {
    function: &'m naga::Function,
    info: &'m FunctionInfo,
    expressions: FxHashMap<Handle<Expression>, Lifted>,
    arguments: Vec<Lifted>,
    locals: Vec<Pointer>,
}

struct Source<'m> {
    parsed: &'m Parsed,
    module: &'m naga::Module,
    natives: Vec<Native>,
    /// The call of each native operation, by its description.
    calls: FxHashMap<String, Op>,
    globals: FxHashMap<Handle<GlobalVariable>, Lifted>,
    frame: Frame<'m>,
    /// What is being lifted.
    span: Span,
}

impl Front for Source<'_> {
    fn place(&self) -> Option<Place> {
        self.parsed.place(self.span)
    }

    fn approximate(
        lifter: &mut crate::lift::Lifter<Self>,
        function: Transcendental,
        operands: &[RecipeId],
    ) -> Result<RecipeId> {
        lifter.call_math(function, operands)
    }
}

/// Each entry point, and how to write its intrinsics again.
pub fn entries(parsed: &Parsed) -> Result<Vec<(Entry, Vec<Native>)>> {
    let mut budget = Budget::default();
    (0..parsed.module.entry_points.len()).map(|place| entry(parsed, place, &mut budget)).collect()
}

fn entry(parsed: &Parsed, place: usize, budget: &mut Budget) -> Result<(Entry, Vec<Native>)> {
    let (entry, info) = (&parsed.module.entry_points[place], parsed.info.get_entry_point(place));
    let stage = match entry.stage {
        ShaderStage::Vertex => "vertex",
        ShaderStage::Fragment => "fragment",
        ShaderStage::Compute => "compute",
        other => {
            return Err(Error::new(None, format!("`{}` is a {other:?} shader, which is not supported", entry.name)));
        }
    };
    let source = Source {
        parsed,
        module: &parsed.module,
        natives: Vec::new(),
        calls: FxHashMap::default(),
        globals: FxHashMap::default(),
        frame: Frame::new(&entry.function, info, Vec::new()),
        span: Span::UNDEFINED,
    };
    let mut lifter = Lifter::new(source, parsed.is_exact, *budget);
    lifter.run(entry, info)?;
    let (body, source) = lifter.finish(budget);
    Ok((Entry { name: entry.name.clone(), stage, body }, source.natives))
}

impl<'m> Frame<'m> {
    fn new(function: &'m naga::Function, info: &'m FunctionInfo, arguments: Vec<Lifted>) -> Self {
        Self { function, info, expressions: FxHashMap::default(), arguments, locals: Vec::new() }
    }
}

impl<'m> Lifter<'m> {
    fn run(&mut self, entry: &'m naga::EntryPoint, info: &'m FunctionInfo) -> Result<()> {
        self.spend(self.front.module.global_variables.len())?;
        for (handle, _) in self.front.module.global_variables.iter().filter(|&(handle, _)| !info[handle].is_empty()) {
            self.front.span = self.front.module.global_variables.get_span(handle);
            let global = self.declare_global(handle)?;
            self.front.globals.insert(handle, global);
        }
        let mut arguments = Vec::new();
        for argument in &entry.function.arguments {
            arguments.push(Lifted::Value(self.inputs(entry, argument.ty, &argument.binding, &argument.name)?));
        }
        let results = self.inline(&entry.function, info, arguments)?;
        if let Some(result) = &entry.function.result {
            let node = Node::Statement(Statement::Return { value: Some(placeholder()) }, None);
            let value = (Lifted::Value(results), TypeResolution::Handle(result.ty));
            self.call(("output", Intrinsic::Output, Effects::OBSERVABLE), node, vec![value], None)?;
        }
        Ok(())
    }

    /// Adds an input for each leaf of an argument of the entry point.
    fn inputs(
        &mut self,
        entry: &naga::EntryPoint,
        ty: Handle<naga::Type>,
        binding: &Option<Binding>,
        name: &Option<String>,
    ) -> Result<Leaves> {
        if let naga::TypeInner::Struct { members, .. } = &self.front.module.types[ty].inner {
            let members = members.iter().map(|member| self.inputs(entry, member.ty, &member.binding, &member.name));
            return members.flatten_ok().collect();
        }
        let arrival = match binding {
            Some(Binding::Location { interpolation, .. })
                if entry.stage == ShaderStage::Fragment && *interpolation != Some(Interpolation::Flat) =>
            {
                Input::Interpolated
            }
            _ => Input::Given,
        };
        let size = entry.workgroup_size_overrides.is_none().then_some(entry.workgroup_size.map(i64::from));
        let mut leaves = Leaves::new();
        for (place, ty) in self.leaf_types(&TypeResolution::Handle(ty))?.into_iter().enumerate() {
            let count = match binding {
                Some(Binding::BuiltIn(BuiltIn::LocalInvocationId)) => size.map(|size| size[place]),
                Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex)) => size.map(|size| size.iter().product()),
                _ => None,
            };
            leaves.push(self.input(ty, arrival, count));
        }
        self.name(&leaves, name.as_deref());
        Ok(leaves)
    }

    fn shape<'a>(&self, ty: &'a TypeResolution) -> Shape<'a>
    where
        'm: 'a,
    {
        Shape::of(self.front.module, ty)
    }

    fn leaf_types(&mut self, ty: &TypeResolution) -> Result<Vec<Type>> {
        let count = self.shape(ty).leaf_count();
        self.spend(count)?;
        let leaves = self.shape(ty).leaves();
        if leaves.len() != count {
            return Err(self.refuse("a value of this type is not supported"));
        }
        leaves.into_iter().map(|scalar| self.plan_type(scalar)).collect()
    }

    fn plan_type(&self, scalar: naga::Scalar) -> Result<Type> {
        plan_type(scalar).ok_or_else(|| self.refuse(format!("{}-bit numbers are not supported", scalar.width * 8)))
    }

    fn zeros(&mut self, ty: &TypeResolution) -> Result<Leaves> {
        Ok(self.leaf_types(ty)?.into_iter().map(|ty| self.code.edit().constant(ty, 0)).collect())
    }
}
