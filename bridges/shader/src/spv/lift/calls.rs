//! The instructions that become calls, and the effects of each.
//!
//! An instruction that is not known to be harmless keeps its place among all others.

use spirv::{Decoration, GlslStd450Op, Op, Word};
use vplan_core::ir::{Effects, Type};
use vplan_core::plan::RecipeId;
use vplan_core::shading::{Intrinsic, MemoryOp, Transcendental};

use super::memory::{Place, Pointer};
use super::{Leaves, Lifted, Lifter, Result};
use crate::lift::{Description, ORDERED, same_name};
use crate::spv::instruction::Instruction;
use crate::spv::native::{BOOLEAN, Native, Operand, UNSIGNED};
use crate::spv::tree::ends_invocation;
use crate::spv::types::Shape;

/// The operands of an instruction, as they are gathered.
#[derive(Default)]
struct Arguments {
    operands: Vec<Operand>,
    values: Leaves,
    /// Those of the variables that it names, for listings.
    names: String,
    /// The object that its first operand points into.
    object: Option<usize>,
    has_pointer: bool,
    is_non_uniform: bool,
    /// The promoted variable that it sets.
    out: Option<Pointer>,
}

impl<'m> Lifter<'m> {
    /// Calls `native`, and returns its results.
    pub(super) fn call(
        &mut self,
        (name, intrinsic, effects): Description,
        native: Native,
        values: &[RecipeId],
    ) -> Result<Leaves> {
        let mut results = match native.ty {
            0 => Vec::new(),
            BOOLEAN => vec![Type::BOOL],
            UNSIGNED => vec![Type::I32],
            ty => self.leaf_types(ty)?,
        };
        for operand in &native.operands {
            if let Operand::Out(ty) = operand {
                results.extend(self.leaf_types(*ty)?);
            }
        }
        let op = self.front.calls.entry((native, effects)).or_insert_with_key(|(native, _)| {
            self.front.natives.calls.push(native.clone());
            self.interface.declare(name.into(), intrinsic, effects, results.clone())
        });
        let op = op.clone();
        self.add_call(op, &results, values)
    }

    /// A constant that specialization may change, or whose type a plan does not compute with.
    pub(super) fn call_setting(&mut self, constant: &Instruction) -> Result<Leaves> {
        let name = self.front.known.name(constant.id).map_or(format!("constant{}", constant.id), Into::into);
        let native = Native::new(Op::CopyObject, constant.ty, vec![Operand::Word(constant.id)]);
        self.call((&name, Intrinsic::Setting, Effects::empty()), native, &[])
    }

    /// Whether the integer `id`, which does not have 32 bits, is `number`.
    pub(super) fn call_equals(&mut self, id: Word, number: u64) -> Result<RecipeId> {
        let (ty, value) = (self.type_of(id)?, self.scalar(id)?);
        let words =
            [number as Word, (number >> 32) as Word][..self.code.plan[value].ty.bits().div_ceil(32) as usize].into();
        let native = Native::new(Op::IEqual, BOOLEAN, vec![Operand::Value(ty), Operand::Constant(ty, words)]);
        Ok(self.call(("iequal", Intrinsic::Arithmetic(1), Effects::empty()), native, &[value])?[0])
    }

    /// Such an integer in 32 bits.
    pub(super) fn call_resize(&mut self, id: Word) -> Result<RecipeId> {
        let (native, value) =
            (Native::new(Op::UConvert, UNSIGNED, vec![Operand::Value(self.type_of(id)?)]), self.scalar(id)?);
        Ok(self.call(("uconvert", Intrinsic::Arithmetic(1), Effects::empty()), native, &[value])?[0])
    }

    /// One component of the current instruction, which is from GLSL.std.450 and yields floats.
    pub(super) fn call_math(&mut self, function: Transcendental, values: &[RecipeId]) -> Result<RecipeId> {
        let (current, number) = (self.front.current, same_name!(function, Transcendental => GlslStd450Op));
        let float = self.ty(current.ty)?.part(0).unwrap_or(current.ty);
        let mut operands =
            vec![Operand::Word(current.operands[0]), Operand::Word(number.expect("it has each") as Word)];
        operands.extend(values.iter().map(|_| Operand::Value(float)));
        let (name, native) = (format!("{function:?}").to_lowercase(), Native::new(Op::ExtInst, float, operands));
        Ok(self.call((&name, Intrinsic::Math(function), Effects::empty()), native, values)?[0])
    }

    /// The function of GLSL.std.450 that `instruction` applies, if it does.
    pub(super) fn standard_function(&self, instruction: &Instruction) -> Option<GlslStd450Op> {
        self.front.known.set_of(instruction).filter(|set| set == "GLSL.std.450")?;
        GlslStd450Op::from_u32(instruction.operands[1])
    }

    /// An image or the like, which its user makes again.
    pub(super) fn handle(&mut self, instruction: &Instruction) -> Result<Lifted> {
        let arguments = self.arguments(instruction)?;
        let mut native = Native::new(instruction.op, instruction.ty, arguments.operands);
        if arguments.is_non_uniform {
            native.mark_non_uniform();
        }
        Ok(Lifted::Handle(native.into(), arguments.values, arguments.names))
    }

    pub(super) fn call_as_written(&mut self, instruction: &Instruction) -> Result<Leaves> {
        let is_structural = (Op::Phi as Word..=Op::Unreachable as Word).contains(&(instruction.op as Word))
            && instruction.op != Op::Kill;
        if is_structural || instruction.id != 0 && instruction.ty == 0 {
            return Err(self.fault("cannot stand here"));
        }
        if ["INTEL", "ALTERA", "ARM", "QCOM", "AMDX"].iter().any(|vendor| instruction.name().ends_with(vendor)) {
            return Err(self.fault("is not supported"));
        }
        let arguments = self.arguments(instruction)?;
        let function = self.standard_function(instruction);
        let (verb, intrinsic, effects) = self.describe(instruction, function, &arguments)?;
        let is_kept = |words: &&Vec<Word>| words[0] != Decoration::UniformId as Word;
        let decorations = self.front.known.decorations(instruction.id, None).iter().filter(is_kept).cloned().collect();
        let native = Native { decorations, ..Native::new(instruction.op, instruction.ty, arguments.operands) };
        let mut leaves = self.call((&(verb + &arguments.names), intrinsic, effects), native, &arguments.values)?;
        if let Some(out) = arguments.out {
            let set: Leaves = leaves.drain(leaves.len() - self.leaf_types(out.ty)?.len()..).collect();
            self.store(&out, &set, &[])?;
        }
        Ok(leaves)
    }

    /// Constants stay as they are, since many operands have to be constants.
    fn arguments(&mut self, instruction: &Instruction) -> Result<Arguments> {
        let mut all = Arguments::default();
        for (word, is_id) in instruction.classified() {
            let is_fixed = !is_id || self.front.known.get(word).is_some_and(|global| global.op != Op::Variable);
            let operand = if is_fixed { Operand::Word(word) } else { self.argument(instruction, word, &mut all)? };
            all.operands.push(operand);
        }
        Ok(all)
    }

    fn argument(&mut self, instruction: &Instruction, id: Word, all: &mut Arguments) -> Result<Operand> {
        let (lifted, ty) = (self.lifted(id)?, self.type_of(id)?);
        let pointer = match lifted {
            Lifted::Value(leaves) => {
                all.has_pointer |= self.ty(ty)?.shape == Shape::Address;
                all.values.extend(leaves);
                return Ok(Operand::Value(ty));
            }
            Lifted::Handle(native, leaves, names) => {
                all.is_non_uniform |= !native.decorations.is_empty();
                all.names += &names;
                all.values.extend(leaves);
                return Ok(Operand::Nested(native));
            }
            Lifted::Pointer(pointer) => *pointer,
        };
        match &pointer.place {
            Place::Memory(address) => {
                all.object = all.object.or(all.operands.is_empty().then_some(address.object));
                (all.has_pointer, all.is_non_uniform) = (true, all.is_non_uniform || address.route.is_non_uniform);
                all.names.extend([".", &address.name]);
                let is_fixed = address.given.is_empty() && self.ty(pointer.ty)?.shape == Shape::Handle;
                Ok(if is_fixed {
                    Operand::Fixed(address.route.clone())
                } else {
                    self.pass_address(address, &mut all.values)
                })
            }
            Place::Promoted(_) => match self.standard_function(instruction) {
                Some(GlslStd450Op::Modf | GlslStd450Op::Frexp) if all.out.is_none() => {
                    Ok(Operand::Out(all.out.insert(pointer).ty))
                }
                _ => Err(self.fault("on a private variable is not supported")),
            },
        }
    }

    /// What listings call an instruction, its kind and its effects.
    fn describe(
        &self,
        instruction: &Instruction,
        function: Option<GlslStd450Op>,
        arguments: &Arguments,
    ) -> Result<(String, Intrinsic, Effects)> {
        let name = function.map_or(instruction.name().into(), |function| format!("{function:?}"));
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let components = if instruction.ty == 0 { 1 } else { self.ty(instruction.ty)?.leaves.unwrap_or(1) };
        let each = |steps: usize| Intrinsic::Arithmetic((components * steps).try_into().unwrap_or(u8::MAX));
        let (verb, intrinsic, effects) = match (instruction.op, arguments.object) {
            (op, _) if ends_invocation(op) || op == Op::DemoteToHelperInvocation => {
                ("discard", Intrinsic::Discard, ORDERED)
            }
            (Op::ControlBarrier, _) => ("barrier", Intrinsic::Barrier, ORDERED),
            (Op::MemoryBarrier, _) => ("fence", Intrinsic::Barrier, ORDERED),
            (Op::ArrayLength, _) => ("length", each(1), Effects::TRAPS),
            (Op::ImageWrite, _) => ("store", Intrinsic::Texture, ORDERED),
            (Op::ImageRead | Op::ImageSparseRead, _) => ("fetch", Intrinsic::Texture, ORDERED),
            (Op::ImageFetch, _) => ("fetch", Intrinsic::Texture, Effects::TRAPS),
            _ if starts(&["ImageQuery"]) => ("measure", Intrinsic::Texture, Effects::TRAPS),
            _ if starts(&["ImageSample", "ImageSparse", "ImageGather", "ImageDref"]) => {
                ("sample", Intrinsic::Texture, Effects::TRAPS)
            }
            (_, Some(object)) if starts(&["Atomic"]) && matches!(arguments.operands[0], Operand::Pointer(_)) => {
                ("atomic", Intrinsic::Memory(MemoryOp::Atomic, object), ORDERED)
            }
            _ if starts(&["Atomic"]) => ("atomic", Intrinsic::Texture, ORDERED),
            _ if starts(&["DPd", "Fwidth"]) => ("derivative", Intrinsic::CrossLane, Effects::TRAPS),
            _ if starts(&["InterpolateAt"]) => ("", each(2), Effects::TRAPS),
            _ if starts(&["Group", "Subgroup"]) => ("subgroup", Intrinsic::CrossLane, ORDERED),
            _ if starts(&["Emit", "End"]) => ("", Intrinsic::Output, ORDERED),
            (Op::UDiv | Op::SDiv | Op::UMod | Op::SRem | Op::SMod, _) => ("", each(4), Effects::TRAPS),
            (Op::FMod | Op::FRem, _) => ("", each(4), Effects::empty()),
            _ if starts(&["Pack", "Unpack"]) => ("", Intrinsic::Repack, Effects::empty()),
            (op, _) if only_computes(op) || function.is_some() && !arguments.has_pointer => {
                ("", each(1), Effects::empty())
            }
            _ => ("", each(1), ORDERED),
        };
        Ok((if verb.is_empty() { name.to_lowercase() } else { verb.into() }, intrinsic, effects))
    }
}

/// Whether the result depends on the operands alone, and is all that `op` does.
fn only_computes(op: Op) -> bool {
    let ranges = [
        [Op::AccessChain, Op::PtrAccessChain],
        [Op::Transpose, Op::Transpose],
        [Op::ConvertFToU, Op::BitCount],
        [Op::SDot, Op::SUDotAccSat],
        [Op::FmaKHR, Op::FmaKHR],
    ];
    ranges.into_iter().any(|[first, last]| (first as Word..=last as Word).contains(&(op as Word)))
}
