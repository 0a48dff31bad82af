//! Turns the entry points of a SPIR-V module into plans.

mod arithmetic;
mod calls;
mod control;
mod memory;
mod values;
mod variables;

use std::collections::BTreeSet;

use memory::Pointer;
use rustc_hash::FxHashMap;
use spirv::{ExecutionModel, Op, Word};
use vplan_core::ir;
use vplan_core::plan::RecipeId;
use vplan_core::plan::verify::verify;
use vplan_core::shading::Transcendental;

use super::declarations::Declarations;
use super::instruction::{Instruction, text};
use super::native::{Native, Natives, Route};
use super::tree::Function;
use super::types::Type;
use crate::lift::{Budget, Front, Leaves};
use crate::{Entry, Error, Place, Result};

type Lifter<'m> = crate::lift::Lifter<Source<'m>>;
type Functions<'m> = FxHashMap<Word, Function<'m>>;

/// What an id stands for.
#[derive(Clone, Debug)]
enum Lifted {
    Value(Leaves),
    Pointer(Box<Pointer>),
    /// An image, a sampler or a texel: the instruction that makes it, that one's operands, and what listings call it.
    Handle(Box<Native>, Leaves, String),
}

/// One call of a function.
struct Frame<'m> {
    function: &'m Function<'m>,
    ids: FxHashMap<Word, Lifted>,
    /// The first variable of each value that is carried, and of what each phi is about to be.
    carried: FxHashMap<Word, usize>,
    phis: FxHashMap<Word, usize>,
}

struct Source<'m> {
    known: &'m Declarations,
    functions: &'m Functions<'m>,
    model: ExecutionModel,
    natives: Natives,
    calls: FxHashMap<(Native, ir::Effects), ir::Op>,
    globals: FxHashMap<Word, Pointer>,
    /// For each variable that holds a leaf of an output, where that goes.
    outputs: Vec<(usize, Route)>,
    /// Those of them that the shader sets. To set another, such as a clip distance, would change what is drawn.
    written: BTreeSet<usize>,
    /// The object that all addresses point into.
    addressed: Option<usize>,
    frame: Frame<'m>,
    /// What is being lifted.
    current: &'m Instruction,
}

impl Front for Source<'_> {
    fn place(&self) -> Option<Place> {
        Some(self.current.place)
    }

    fn approximate(
        lifter: &mut crate::lift::Lifter<Self>,
        function: Transcendental,
        operands: &[RecipeId],
    ) -> Result<RecipeId> {
        lifter.call_math(function, operands)
    }
}

/// Each entry point, and how to write it again.
pub fn entries<'m>(
    known: &'m Declarations,
    functions: &'m Functions<'m>,
    is_exact: bool,
) -> Result<Vec<(Entry, Natives)>> {
    let (mut budget, mut models) = (Budget::default(), FxHashMap::default());
    let entry = |declared: &'m Instruction| {
        let (model, stage) = stage(declared)?;
        let function = functions.get(&declared.operands[1]).ok_or_else(|| declared.refuse("names no function"))?;
        if models.insert(function.start.id, model).is_some_and(|other| other != model) {
            return Err(declared.refuse("shares its function with another stage, which is not supported"));
        }
        let mut lifter = Lifter::new(Source::new(known, functions, model, function), is_exact, budget);
        lifter.run(function)?;
        let (body, source) = lifter.finish(&mut budget);
        verify(&body.plan).map_err(|error| declared.refuse(format!("has code that is not valid: {error}")))?;
        Ok((Entry { name: text(&declared.operands[2..]), stage, body }, source.natives))
    };
    known.all(Op::EntryPoint).map(entry).collect()
}

fn stage(entry: &Instruction) -> Result<(ExecutionModel, &'static str)> {
    use ExecutionModel::*;
    let model = ExecutionModel::from_u32(entry.operands[0]).ok_or_else(|| entry.refuse("has an unknown stage"))?;
    let name = match model {
        Vertex => "vertex",
        TessellationControl => "tessellation control",
        TessellationEvaluation => "tessellation evaluation",
        Geometry => "geometry",
        Fragment => "fragment",
        GLCompute => "compute",
        TaskNV | TaskEXT => "task",
        MeshNV | MeshEXT => "mesh",
        RayGenerationKHR => "ray generation",
        IntersectionKHR => "intersection",
        AnyHitKHR => "any-hit",
        ClosestHitKHR => "closest-hit",
        MissKHR => "miss",
        CallableKHR => "callable",
        Kernel => return Err(entry.refuse("is an OpenCL kernel, which is not supported")),
    };
    Ok((model, name))
}

impl<'m> Frame<'m> {
    fn new(function: &'m Function<'m>) -> Self {
        Self { function, ids: Default::default(), carried: Default::default(), phis: Default::default() }
    }
}

impl<'m> Source<'m> {
    fn new(
        known: &'m Declarations,
        functions: &'m Functions<'m>,
        model: ExecutionModel,
        entry: &'m Function<'m>,
    ) -> Self {
        let natives = Natives { function: entry.start.id, ..Natives::default() };
        let (calls, globals, outputs, written, addressed) = Default::default();
        let (frame, current) = (Frame::new(entry), entry.start);
        Self { known, functions, model, natives, calls, globals, outputs, written, addressed, frame, current }
    }
}

impl<'m> Lifter<'m> {
    fn run(&mut self, function: &'m Function<'m>) -> Result<()> {
        self.declare_globals(function)?;
        self.inline(function, Vec::new())?;
        self.write_outputs()
    }

    /// An error that starts with the name of the current instruction.
    fn fault(&self, cause: impl std::fmt::Display) -> Error {
        self.front.current.refuse(cause)
    }

    fn mismatch(&self) -> Error {
        self.fault("does not fit the types of its operands")
    }

    fn ty(&self, id: Word) -> Result<&'m Type> {
        self.front.known.types.get(&id).ok_or_else(|| self.fault(format!("needs the type %{id}")))
    }

    fn leaf_types(&mut self, id: Word) -> Result<Vec<ir::Type>> {
        let (ty, known) = (self.ty(id)?, self.front.known);
        if ty.leaves.is_none() {
            return Err(self.fault(format!("needs {}, which is not supported", known.obstacle(ty))));
        }
        self.spend(ty.weight)?;
        Ok(known.leaves(id).iter().filter_map(|leaf| known.types[&leaf.ty].held_as).collect())
    }

    /// Refuses `leaves` unless they are those of a value of type `ty`.
    fn check(&mut self, leaves: &[RecipeId], ty: Word) -> Result<()> {
        let fits = self.leaf_types(ty)?.into_iter().eq(leaves.iter().map(|&leaf| self.code.plan[leaf].ty));
        if fits { Ok(()) } else { Err(self.mismatch()) }
    }
}

/// Whether a plan computes with values of this type, and does not only hand them on.
fn is_plain(ty: ir::Type) -> bool {
    [ir::Type::BOOL, ir::Type::I32, ir::Type::F32].contains(&ty)
}
