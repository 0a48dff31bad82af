//! What the readers share: each turns an entry point into a plan by running it on names in place of numbers.

mod flow;
mod geometry;
mod math;
mod promoted;
mod scalars;

pub use flow::{Target, TargetKind};
pub use geometry::transpose;
pub use promoted::{PROMOTION_LIMIT, Promoted};
pub use scalars::{Scalars, sign_of};
use smallvec::SmallVec;
use vplan_core::ir::{Effects, Emit, Facts, Flags, Op, Origin, Source, Type};
use vplan_core::plan::{Plan, RecipeId};
use vplan_core::shading::{Body, Input, Interface, Intrinsic, Structure, Transcendental};

use crate::{Error, Place, Result};

/// The most scalar operations of a module, once its functions are inlined.
const RECIPE_LIMIT: usize = 250_000;
/// The most expressions, statements and copies of variables that inlining may go through.
const WORK_LIMIT: usize = 20_000_000;
/// The most branches, loops and calls within each other. WGSL allows little more.
pub const DEPTH_LIMIT: usize = 120;

/// What must keep its place among all other accesses, and among the invocations that get there.
pub const ORDERED: Effects = Effects::READS.union(Effects::WRITES).union(Effects::OBSERVABLE);

/// The scalars of a value, in the order of its parts.
pub type Leaves = SmallVec<[RecipeId; 4]>;

/// The name of a call, its kind and its effects. `TRAPS` alone marks one that may be merged with its twin, but
/// must not run where the source does not.
pub type Description<'a> = (&'a str, Intrinsic, Effects);

/// The variant of `$to` with the name of `$function`, if that is one of the names, by default each [`Transcendental`].
macro_rules! same_name {
    ($function:expr, $from:ident => $to:ident) => {
        same_name!($function, $from => $to:
            InverseSqrt Exp2 Log2 Pow Sin Cos Asin Acos Atan Atan2 Sinh Cosh Tanh Asinh Acosh Atanh)
    };
    ($function:expr, $from:ident => $to:ident: $($name:ident)*) => {
        [$(($from::$name, $to::$name)),*].into_iter().find(|pair| pair.0 == $function).map(|pair| pair.1)
    };
}
pub(crate) use same_name;

/// What a reader knows of its source.
pub trait Front: Sized {
    /// Where in the file it is now.
    fn place(&self) -> Option<Place>;

    /// Adds the call of `function` on these floats.
    fn approximate(lifter: &mut Lifter<Self>, function: Transcendental, operands: &[RecipeId]) -> Result<RecipeId>;
}

/// What is left of the limits, which all entry points of a module share.
#[derive(Clone, Copy)]
pub struct Budget {
    recipes: usize,
    work: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { recipes: RECIPE_LIMIT, work: WORK_LIMIT }
    }
}

/// An entry point that is being lifted.
pub struct Lifter<F> {
    pub front: F,
    pub code: Structure,
    pub interface: Interface,
    /// The value that each scalar of each variable in scope has now.
    pub variables: Vec<RecipeId>,
    /// What can be jumped to in this call, outermost first. The first is the function's end.
    pub targets: Vec<Target>,
    /// The permissions of float operations.
    flags: Flags,
    depth: usize,
    budget: Budget,
}

pub fn too_deep() -> String {
    format!("branches, loops and calls nest deeper than the limit of {DEPTH_LIMIT}")
}

impl<F: Front> Lifter<F> {
    pub fn new(front: F, is_exact: bool, budget: Budget) -> Self {
        Self {
            front,
            code: Structure::new(Plan::new(Type::I32)),
            interface: Interface::default(),
            variables: Vec::new(),
            targets: Vec::new(),
            flags: if is_exact { Flags::empty() } else { Flags::PERMISSIONS },
            depth: 0,
            budget,
        }
    }

    /// The body. What it took is gone from `budget`.
    pub fn finish(self, budget: &mut Budget) -> (Body, F) {
        *budget = Budget { recipes: budget.recipes.saturating_sub(self.code.plan.recipes.len()), ..self.budget };
        (Body { plan: self.code.finish(), interface: self.interface }, self.front)
    }

    pub fn is_exact(&self) -> bool {
        self.flags.is_empty()
    }

    pub fn scalars(&mut self) -> Scalars<'_> {
        Scalars { editor: self.code.edit(), flags: self.flags }
    }

    /// Adds an input, which is less than `count` if there is one.
    pub fn input(&mut self, ty: Type, arrival: Input, count: Option<i64>) -> RecipeId {
        self.interface.inputs.push(arrival);
        self.code.plan.add_input(ty, Facts { range: count.map(|count| (0, count - 1)), ..Facts::default() })
    }

    /// Adds a call of an intrinsic that has been declared, and returns its results.
    pub fn add_call(&mut self, op: Op, results: &[Type], operands: &[RecipeId]) -> Result<Leaves> {
        if results.len() > usize::from(u8::MAX) {
            return Err(self.refuse(format!("one operation yields more than {} scalars", u8::MAX)));
        }
        self.spend(1 + operands.len())?;
        let mut editor = self.code.edit();
        Ok(match *results {
            [] => {
                editor.append(op, Type::VOID, operands, self.flags);
                Leaves::new()
            }
            [ty] => Leaves::from_elem(editor.append(op, ty, operands, self.flags), 1),
            _ => {
                let tuple = editor.append(op, Type::TUPLE, operands, self.flags);
                results
                    .iter()
                    .zip(0..=u8::MAX)
                    .map(|(&ty, place)| editor.emit(Op::Field(place), ty, &[tuple]))
                    .collect()
            }
        })
    }

    /// Lets dumps call the leaves of a value by its name in the source.
    pub fn name(&mut self, leaves: &[RecipeId], name: Option<&str>) {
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

    /// Counts `steps` against the limits.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        match self.budget.work.checked_sub(steps).filter(|_| self.code.plan.recipes.len() <= self.budget.recipes) {
            Some(work) => self.budget.work = work,
            None => {
                return Err(self.refuse(format!("inlined, the shader is past the limit of {RECIPE_LIMIT} operations")));
            }
        }
        Ok(())
    }

    /// Lifts something within a branch, a loop or a call.
    pub fn nested<T>(&mut self, lift: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEPTH_LIMIT {
            return Err(self.refuse(too_deep()));
        }
        self.depth += 1;
        let result = lift(self);
        self.depth -= 1;
        result
    }

    pub fn refuse(&self, cause: impl Into<String>) -> Error {
        Error::new(self.front.place(), cause)
    }
}
