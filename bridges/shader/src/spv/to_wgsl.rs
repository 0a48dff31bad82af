//! WGSL from the SPIR-V that is written, through naga. Its reader drops what it does not know, so it only gets
//! modules that keep to a list of what it is known to read correctly.

use spirv::{Decoration, ExecutionMode, GlslStd450Op, ImageOperands, Op, Word};

use super::instruction::{self, Instruction};
use crate::{Error, Result, wgsl};

pub fn translate(words: &[Word]) -> Result<String> {
    let file = instruction::from_words(words)?;
    let refuse =
        |cause: String| Error::new(None, format!("this shader can be written as SPIR-V, but not as WGSL: {cause}"));
    if let Some(name) = file.declarations.iter().chain(&file.code).find_map(obstacle) {
        return Err(refuse(format!("it has {name}")));
    }
    let options =
        naga::front::spv::Options { adjust_coordinate_space: false, strict_capabilities: false, ..Default::default() };
    let module = naga::front::spv::Frontend::new(words.iter().copied(), &options).parse();
    let mut module = module.map_err(|error| refuse(error.to_string()))?;
    // The variables that no code uses need not be ones that WGSL has.
    if wgsl::is_well_formed(&module) {
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
    }
    wgsl::translate(&module).map_err(|error| refuse(error.cause))
}

/// The name of what `instruction` has that is not on the list.
fn obstacle(instruction: &Instruction) -> Option<String> {
    let operands = &instruction.operands;
    let named = |is_listed: bool, name: &dyn std::fmt::Debug| (!is_listed).then(|| format!("{name:?}"));
    // The type of the image says the same.
    let extensions = ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND;
    let image = |place: usize, allowed: ImageOperands| {
        let others = ImageOperands::from_bits_retain(operands.get(place).copied().unwrap_or(0)) - allowed - extensions;
        others.iter_names().next().map(|(name, _)| format!("Op{} with {name}", instruction.name()))
    };
    match instruction.op {
        Op::Decorate | Op::MemberDecorate => {
            let decoration = Decoration::from_u32(operands[1 + usize::from(instruction.op == Op::MemberDecorate)])?;
            named(is_kept(decoration), &decoration)
        }
        Op::ExecutionMode => {
            use ExecutionMode::*;
            let mode = ExecutionMode::from_u32(operands[1])?;
            named(matches!(mode, OriginUpperLeft | LocalSize | DepthReplacing), &mode)
        }
        Op::ExtInst => {
            use GlslStd450Op::*;
            let function = GlslStd450Op::from_u32(operands[1])?;
            named(!matches!(function, Modf | ModfStruct | Frexp | FrexpStruct | FindUMsb | FindSMsb), &function)
        }
        Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod => {
            image(2, ImageOperands::BIAS | ImageOperands::LOD | ImageOperands::GRAD | ImageOperands::CONST_OFFSET)
        }
        Op::ImageSampleDrefImplicitLod | Op::ImageGather | Op::ImageDrefGather => image(3, ImageOperands::CONST_OFFSET),
        Op::ImageFetch | Op::ImageRead => image(2, ImageOperands::LOD | ImageOperands::SAMPLE),
        Op::ImageWrite => image(3, ImageOperands::empty()),
        Op::Load | Op::Store if operands.len() > 1 + usize::from(instruction.op == Op::Store) => {
            Some("memory operands".into())
        }
        op => (!is_read(op)).then(|| format!("Op{}", instruction.name())),
    }
}

fn is_kept(decoration: Decoration) -> bool {
    use Decoration::*;
    let layout = matches!(decoration, Block | BufferBlock | ColMajor | ArrayStride | MatrixStride | Offset);
    let interface = matches!(decoration, BuiltIn | Location | Binding | DescriptorSet | SpecId | Invariant);
    let interpolation = matches!(decoration, Flat | NoPerspective | Centroid | Sample);
    layout
        || interface
        || interpolation
        || matches!(decoration, NonWritable | NonReadable | Restrict | RelaxedPrecision | NoContraction)
}

fn is_read(op: Op) -> bool {
    use Op::*;
    let ranges = [
        [Undef, SpecConstant],
        [Function, Variable],
        [Load, Store],
        [AccessChain, AccessChain],
        [ArrayLength, ArrayLength],
        [CompositeConstruct, CopyObject],
        [SampledImage, SampledImage],
        [Image, Image],
        [ImageQuerySizeLod, ImageQuerySize],
        [ImageQueryLevels, ConvertUToF],
        [Bitcast, SRem],
        [FRem, FMod],
        [IsNan, IsNan],
        [LogicalEqual, FUnordNotEqual],
        [ShiftRightLogical, FwidthCoarse],
        [ControlBarrier, MemoryBarrier],
        [AtomicLoad, AtomicExchange],
        [AtomicIAdd, AtomicXor],
        [Phi, Return],
    ];
    matches!(op, FOrdLessThan | FOrdGreaterThan | FOrdLessThanEqual | FOrdGreaterThanEqual | ModuleProcessed)
        || ranges.into_iter().any(|[first, last]| (first as Word..=last as Word).contains(&(op as Word)))
}
