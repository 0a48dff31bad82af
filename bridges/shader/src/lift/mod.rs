//! Turns the entry points of a naga module into plans, by running each one on names in place of numbers.

mod arithmetic;
mod calls;
mod control;
mod expression;
mod geometry;
mod math;
mod memory;

use control::Target;
use itertools::Itertools;
use memory::Pointer;
use naga::proc::TypeResolution;
use naga::valid::FunctionInfo;
use naga::{Binding, BuiltIn, Expression, GlobalVariable, Handle, Interpolation, ShaderStage, Span, Statement};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vplan_core::ir::{Effects, Emit, Facts, Flags, Op, Origin, Source, Type};
use vplan_core::plan::{Plan, RecipeId};
use vplan_core::shading::{Body, Input, Interface, Intrinsic, Structure};

use crate::native::{Native, Node, placeholder};
use crate::read::Parsed;
use crate::shape::{Shape, plan_type};
use crate::{Entry, Error};

/// The most scalar operations of a module, once its functions are inlined.
const RECIPE_LIMIT: usize = 250_000;
/// The most expressions, statements and copies of variables that inlining may go through.
const WORK_LIMIT: usize = 20_000_000;
/// The most branches, loops and calls within each other. WGSL allows little more.
const DEPTH_LIMIT: usize = 120;

/// The scalars of a value, in the order of their places in memory.
type Leaves = SmallVec<[RecipeId; 4]>;
type Result<T> = std::result::Result<T, Error>;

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
    /// What can be jumped to, outermost first. The first is the function's end.
    targets: Vec<Target>,
}

/// What is left of the limits, which all entry points of a module share.
#[derive(Clone, Copy)]
struct Budget {
    recipes: usize,
    work: usize,
}

struct Lifter<'m> {
    parsed: &'m Parsed,
    module: &'m naga::Module,
    code: Structure,
    interface: Interface,
    natives: Vec<Native>,
    /// The call of each native operation, by its description.
    calls: FxHashMap<String, Op>,
    /// The value that each scalar of each variable in scope has now.
    variables: Vec<RecipeId>,
    globals: FxHashMap<Handle<GlobalVariable>, Lifted>,
    frame: Frame<'m>,
    /// The permissions of float operations.
    flags: Flags,
    /// What is being lifted.
    span: Span,
    depth: usize,
    budget: Budget,
}

pub fn entries(parsed: &Parsed) -> Result<Vec<Entry>> {
    if parsed.module.entry_points.is_empty() {
        return Err(Error::new(None, "the shader has no entry point"));
    }
    let mut budget = Budget { recipes: RECIPE_LIMIT, work: WORK_LIMIT };
    (0..parsed.module.entry_points.len()).map(|place| entry(parsed, place, &mut budget)).collect()
}

fn entry(parsed: &Parsed, place: usize, budget: &mut Budget) -> Result<Entry> {
    let (entry, info) = (&parsed.module.entry_points[place], parsed.info.get_entry_point(place));
    let stage = match entry.stage {
        ShaderStage::Vertex => "vertex",
        ShaderStage::Fragment => "fragment",
        ShaderStage::Compute => "compute",
        other => {
            return Err(Error::new(None, format!("`{}` is a {other:?} shader, which is not supported", entry.name)));
        }
    };
    let mut lifter = Lifter {
        parsed,
        module: &parsed.module,
        code: Structure::new(Plan::new(Type::I32)),
        interface: Interface::default(),
        natives: Vec::new(),
        calls: FxHashMap::default(),
        variables: Vec::new(),
        globals: FxHashMap::default(),
        frame: Frame::new(&entry.function, info, Vec::new()),
        flags: if parsed.is_exact { Flags::empty() } else { Flags::PERMISSIONS },
        span: Span::UNDEFINED,
        depth: 0,
        budget: *budget,
    };
    lifter.run(entry, info)?;
    *budget = Budget { recipes: budget.recipes.saturating_sub(lifter.code.plan.recipes.len()), ..lifter.budget };
    let body = Body { plan: lifter.code.finish(), interface: lifter.interface };
    Ok(Entry { name: entry.name.clone(), stage, body, natives: lifter.natives })
}

impl<'m> Frame<'m> {
    fn new(function: &'m naga::Function, info: &'m FunctionInfo, arguments: Vec<Lifted>) -> Self {
        Self { function, info, expressions: FxHashMap::default(), arguments, locals: Vec::new(), targets: Vec::new() }
    }
}

impl<'m> Lifter<'m> {
    fn run(&mut self, entry: &'m naga::EntryPoint, info: &'m FunctionInfo) -> Result<()> {
        self.spend(self.module.global_variables.len())?;
        for (handle, _) in self.module.global_variables.iter().filter(|&(handle, _)| !info[handle].is_empty()) {
            self.span = self.module.global_variables.get_span(handle);
            let global = self.declare_global(handle)?;
            self.globals.insert(handle, global);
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
        if let naga::TypeInner::Struct { members, .. } = &self.module.types[ty].inner {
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
            let facts = Facts { range: count.map(|count| (0, count - 1)), ..Facts::default() };
            leaves.push(self.code.plan.add_input(ty, facts));
            self.interface.inputs.push(arrival);
        }
        self.name(&leaves, name.as_deref());
        Ok(leaves)
    }

    /// Lets dumps call the leaves of a value by its name in the source.
    fn name(&mut self, leaves: &[RecipeId], name: Option<&str>) {
        let Some(name) = name else { return };
        for (place, &leaf) in leaves.iter().enumerate() {
            let recipe = &mut self.code.plan[leaf];
            if recipe.origin == Origin::NONE && !recipe.op().is_some_and(Op::floats) {
                recipe.origin = Origin(self.interface.sources.len() as u32);
                let name = if leaves.len() == 1 { name.into() } else { format!("{name}.{place}") };
                self.interface.sources.push(Source { name: Some(name), ..Source::default() });
            }
        }
    }

    fn shape<'a>(&self, ty: &'a TypeResolution) -> Shape<'a>
    where
        'm: 'a,
    {
        Shape::of(self.module, ty)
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

    /// Counts `steps` against the limits.
    fn spend(&mut self, steps: usize) -> Result<()> {
        match self.budget.work.checked_sub(steps).filter(|_| self.code.plan.recipes.len() <= self.budget.recipes) {
            Some(work) => self.budget.work = work,
            None => {
                return Err(self.refuse(format!("inlined, the shader is past the limit of {RECIPE_LIMIT} operations")));
            }
        }
        Ok(())
    }

    /// Lifts something within a branch, a loop or a call.
    fn nested<T>(&mut self, lift: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEPTH_LIMIT {
            return Err(self.refuse(format!("branches, loops and calls nest deeper than the limit of {DEPTH_LIMIT}")));
        }
        self.depth += 1;
        let result = lift(self);
        self.depth -= 1;
        result
    }

    fn refuse(&self, cause: impl Into<String>) -> Error {
        Error::new(self.parsed.place(self.span), cause)
    }
}
