//! What SPIR-V's instructions do on a CPU.

mod memory;
mod operations;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, ExecutionMode, Op, Word};
use vplan_core::ir::{BinaryOp, Callee, Emit, Type};
use vplan_core::plan::RecipeId;
use vplan_core::shading::Intrinsic;
use vplan_core::shading::cpu::{Collective, Id};

use super::declarations::Declarations;
use super::instruction::File;
use super::native::{Native, Natives, Operand, Root, Route, Step};
use super::{Module, specialize};
use crate::compute::{Code, Compute, Dialect, Input, Pipeline, translate, unsupported};
use crate::lift::Leaves;
use crate::{Entry, Error, Result};

impl Module {
    /// The entry point at `place` of `whole`, which has these declarations.
    pub fn compute(&self, whole: &crate::Module, place: usize, pipeline: &Pipeline) -> Result<Compute> {
        let declarations = specialize::specialize(&self.declarations, &pipeline.constants)?;
        let Some(code) = self.unspecialized.clone() else { return self.translate(whole, place, pipeline) };
        let whole = super::lift(File { version: self.version, bound: self.bound, declarations, code }, whole.is_exact)?;
        let crate::Declarations::SpirV(specialized) = &whole.declarations else { unreachable!("SPIR-V stays SPIR-V") };
        specialized.translate(&whole, place, pipeline)
    }

    fn translate(&self, whole: &crate::Module, place: usize, pipeline: &Pipeline) -> Result<Compute> {
        let (known, entry, natives) = (&self.declarations, &whole.entries[place], &self.entries[place]);
        if known.controls_floats {
            return Err(unsupported("a float control, such as `DenormPreserve` or `FPFastMathMode`,"));
        }
        let by_ids = known.all(Op::ExecutionModeId).find_map(|mode| {
            let ids = mode.operands.strip_prefix(&[natives.function, ExecutionMode::LocalSizeId as Word])?;
            ids.iter().map(|&id| known.number(id)).collect::<Option<Vec<_>>>()?.try_into().ok()
        });
        let size = known.workgroup_size(natives.function).or(by_ids);
        let size = size.ok_or_else(|| Error::new(None, "the shader does not state the size of its workgroups"))?;
        translate(entry, size, &mut SpirV { known, entry, natives, pipeline, variables: FxHashMap::default() })
    }
}

struct SpirV<'m> {
    known: &'m Declarations,
    entry: &'m Entry,
    natives: &'m Natives,
    pipeline: &'m Pipeline,
    variables: FxHashMap<Root, usize>,
}

/// One operand of an instruction.
enum Argument<'m> {
    /// A literal, or the id of a constant.
    Word(Word),
    Value(Leaves),
    /// A place in a variable, with its offset.
    Pointer(&'m Route, RecipeId),
    Nested(Call<'m>),
}

/// An instruction with the values of its operands.
struct Call<'m> {
    native: &'m Native,
    arguments: Vec<Argument<'m>>,
}

impl Call<'_> {
    fn refuse(&self) -> Error {
        unsupported(format_args!("this Op{:?}", self.native.op))
    }

    fn word(&self, place: usize) -> Result<Word> {
        if let Some(&Argument::Word(word)) = self.arguments.get(place) { Ok(word) } else { Err(self.refuse()) }
    }
}

impl Dialect for SpirV<'_> {
    fn start(&mut self, code: &mut Code) -> Result<Leaves> {
        for operand in self.natives.calls.iter().flat_map(|native| &native.operands) {
            if let Operand::Pointer(route) = operand
                && !self.variables.contains_key(&route.root)
            {
                let variable = self.declare(code, route)?;
                self.variables.insert(route.root, variable);
            }
        }
        self.natives.inputs.iter().map(|route| self.input(code, route)).collect()
    }

    fn call(&mut self, code: &mut Code, callee: &Callee, mut operands: &[RecipeId]) -> Result<Leaves> {
        let types = operands.iter().map(|&operand| code.type_of(operand)).chain(callee.results.iter().copied());
        if types.into_iter().any(|ty| ![Type::BOOL, Type::I32, Type::F32].contains(&ty)) {
            return Err(unsupported("a number that is not of 32 bits, or an address,"));
        }
        if let Intrinsic::Math(function) = self.entry.body.interface.intrinsics[callee.handle as usize] {
            return Ok(Leaves::from_elem(code.transcendental(function, operands), 1));
        }
        let call = self.gather(code, &self.natives.calls[callee.handle as usize], &mut operands)?;
        let name = format!("{:?}", call.native.op);
        match call.native.op {
            Op::ControlBarrier => Ok(Leaves::new()).inspect(|_| code.barrier()),
            Op::MemoryBarrier => Ok(Leaves::new()),
            Op::Load | Op::Store | Op::ArrayLength => self.access(code, &call, &callee.results),
            _ if name.starts_with("Atomic") => self.atomic(code, &call, &callee.results),
            _ if name.starts_with("Image") => self.texture(code, &call, callee.results.len()),
            _ if name.starts_with("GroupNonUniform") => self.across_subgroup(code, &call),
            _ => self.function(code, &call),
        }
    }
}

impl<'m> SpirV<'m> {
    fn input(&self, code: &mut Code, route: &Route) -> Result<RecipeId> {
        let built_in = if let Root::Global(id) = route.root { self.known.built_in(id) } else { None };
        let axis = if let [Step::Fixed(axis)] = route.steps[..] { axis as usize } else { 0 };
        let input = match built_in.filter(|_| self.known.types[&route.ty].held_as == Some(Type::I32)) {
            Some(BuiltIn::GlobalInvocationId) if axis < 3 => Input::Id(Id::Global(axis)),
            Some(BuiltIn::LocalInvocationId) if axis < 3 => Input::Id(Id::Local(axis)),
            Some(BuiltIn::WorkgroupId) if axis < 3 => Input::Id(Id::Group(axis)),
            Some(BuiltIn::NumWorkgroups) if axis < 3 => Input::Id(Id::Groups(axis)),
            Some(BuiltIn::WorkgroupSize) if axis < 3 => Input::Size(axis),
            Some(BuiltIn::LocalInvocationIndex) => Input::Id(Id::Index),
            Some(BuiltIn::NumSubgroups) => Input::Subgroups,
            Some(BuiltIn::SubgroupId) => Input::Subgroup,
            Some(BuiltIn::SubgroupSize) => Input::SubgroupSize,
            Some(BuiltIn::SubgroupLocalInvocationId) => Input::Lane,
            Some(built_in) => return lane_mask(code, built_in, axis),
            None => return Err(unsupported("an input that is no built-in integer")),
        };
        Ok(code.input(input))
    }

    fn gather(&self, code: &mut Code, native: &'m Native, operands: &mut &[RecipeId]) -> Result<Call<'m>> {
        let mut call = Call { native, arguments: Vec::new() };
        for operand in &native.operands {
            let mut take = |count: usize| operands.split_off(..count).expect("a call has its operands");
            let argument = match operand {
                Operand::Word(word) => Argument::Word(*word),
                Operand::Value(ty) => Argument::Value(take(self.known.types[ty].leaves.unwrap_or(0)).into()),
                Operand::Pointer(route) if route.steps.iter().any(|step| matches!(step, Step::Given(_))) => {
                    return Err(unsupported("a varying index into resources or inputs"));
                }
                Operand::Pointer(route) => {
                    let terms = take(2);
                    Argument::Pointer(route, code.binary(BinaryOp::Add, terms[0], terms[1]))
                }
                Operand::Fixed(route) => Argument::Pointer(route, code.index(0)),
                Operand::Nested(inner) => Argument::Nested(self.gather(code, inner, operands)?),
                Operand::Out(_) => continue,
                Operand::Constant(..) => return Err(call.refuse()),
            };
            call.arguments.push(argument);
        }
        Ok(call)
    }

    /// The operand at `place`, which is a value or a constant.
    fn value(&self, code: &mut Code, call: &Call, place: usize) -> Result<Leaves> {
        let leaves = match call.arguments.get(place) {
            Some(Argument::Value(leaves)) => Some(leaves.clone()),
            Some(&Argument::Word(id)) => self.constant(code, id, 0),
            _ => None,
        };
        leaves.filter(|leaves| !leaves.is_empty()).ok_or_else(|| call.refuse())
    }

    /// The same for one whose components must have the type `ty`.
    fn typed(&self, code: &mut Code, call: &Call, place: usize, ty: Type) -> Result<Leaves> {
        let leaves = self.value(code, call, place)?;
        if leaves.iter().all(|&leaf| code.type_of(leaf) == ty) { Ok(leaves) } else { Err(call.refuse()) }
    }

    fn constant(&self, code: &mut Code, id: Word, depth: u32) -> Option<Leaves> {
        let constant = self.known.get(id).filter(|_| depth < 256)?;
        let count = self.known.types.get(&constant.ty)?.leaves?;
        let bits = match constant.op {
            Op::ConstantComposite => {
                let mut leaves = Leaves::new();
                for &part in &constant.operands {
                    leaves.extend(self.constant(code, part, depth + 1)?);
                    (leaves.len() <= count).then_some(())?;
                }
                return Some(leaves);
            }
            Op::Constant => constant.operands[0],
            Op::ConstantTrue => 1,
            Op::ConstantFalse | Op::ConstantNull | Op::Undef => 0,
            _ => return None,
        };
        let types = self.known.leaves(constant.ty).into_iter().map(|leaf| self.known.types[&leaf.ty].held_as);
        types.map(|ty| Some(code.constant(ty.filter(|ty| [1, 32].contains(&ty.bits()))?, bits.into()))).collect()
    }
}

/// One word of a mask of the lanes that compare in some way with the invocation's.
fn lane_mask(code: &mut Code, built_in: BuiltIn, word: usize) -> Result<RecipeId> {
    let [all, up_to, below] =
        [None, Some(Collective::Inclusive), Some(Collective::Exclusive)].map(|of| code.lanes_of(of));
    let (with, without) = match built_in {
        BuiltIn::SubgroupEqMask => (up_to, below),
        BuiltIn::SubgroupGeMask => (all, below),
        BuiltIn::SubgroupGtMask => (all, up_to),
        BuiltIn::SubgroupLeMask => (up_to, code.index(0)),
        BuiltIn::SubgroupLtMask => (below, code.index(0)),
        _ => return Err(unsupported(format_args!("the input {built_in:?}"))),
    };
    Ok(if word == 0 { code.binary(BinaryOp::Xor, with, without) } else { code.index(0) })
}
