//! Runs original and lowered shaders on lavapipe, and compares what they compute.
//!
//! Integers must be equal. Floats must be within [`BOUND`] of the original's, relative to the greater of 1 and it.

mod built_ins;
mod compute;
mod corpus;
mod fragment;
mod meaning;
mod pipelines;
mod random;

use vplan::shader::{Pipeline, Shader};
use vplan_costmodel::gpu::Gpu;
use vplan_lavapipe::{floats, tools, vulkan, words};
use vplan_lowering::gpu::{Options, lower};
use vplan_shader::{Language, Module};

const BOUND: f32 = 1e-4;
/// For comparing our arcsine with that of Debian 12's lavapipe, which is a short polynomial.
const ARC_BOUND: f32 = 1e-3;

/// The shader, lowered for `gpu`, as SPIR-V that is valid. That of WGSL is made from the WGSL that is written.
fn lowered(source: &[u8], language: Language, gpu: &str, options: &Options) -> Vec<u32> {
    let module = Module::read(source, language).unwrap_or_else(|error| panic!("{error}"));
    if language == Language::Wgsl {
        tools::naga(&to_wgsl(&module, gpu, options))
    } else {
        to_spirv(&module, gpu, options)
    }
}

fn from_spirv(code: &[u32], gpu: &str, options: &Options) -> Vec<u32> {
    lowered(bytemuck::cast_slice(code), Language::SpirV, gpu, options)
}

fn to_spirv(module: &Module, gpu: &str, options: &Options) -> Vec<u32> {
    let plan = lower(&module.entries[0].body, Gpu::named(gpu).unwrap(), options).plan;
    tools::validated(module.to_spirv(&[&plan], module.is_exact || options.exact).unwrap())
}

fn to_wgsl(module: &Module, gpu: &str, options: &Options) -> String {
    module.to_wgsl(&[&lower(&module.entries[0].body, Gpu::named(gpu).unwrap(), options).plan]).unwrap()
}

/// What is in each resource after `code`, which is WGSL or SPIR-V, has run on the CPU with these buffers.
fn on_cpu(code: &[u8], inputs: &vulkan::Inputs) -> Result<Vec<Vec<u32>>, vplan::Error> {
    use vplan::shader::Language::{SpirV, Wgsl};
    use vulkan::Resource::{Storage, Uniform};
    let shader = Shader::parse("shader", code, if code.contains(&0) { SpirV } else { Wgsl })?;
    let specialized = inputs.constants.first().map(|&value| Pipeline::new().constant("0", value));
    let jit = |pipeline: &Pipeline| shader.jit(pipeline, &vplan::Options::new());
    let compute = specialized.and_then(|pipeline| jit(&pipeline).ok()).map_or_else(|| jit(&Pipeline::new()), Ok)?;
    let words =
        |(_, resource): &(u32, _)| if let Storage(words) | Uniform(words) = resource { words.clone() } else { vec![] };
    let (mut buffers, mut dispatch): (Vec<Vec<u32>>, _) =
        (inputs.bindings.iter().map(words).collect(), compute.dispatch());
    for ((binding, _), words) in inputs.bindings.iter().zip(&mut buffers) {
        dispatch = dispatch.buffer(0, *binding, words);
    }
    dispatch.push_constants(&inputs.push_constants).run([inputs.workgroups.max(1), 1, 1])?;
    Ok(buffers)
}

/// The places at which `found` is further than `bound` from `expected`, with both values. Where the original has
/// no finite value, any will do.
fn differences(expected: &[u32], found: &[u32], bound: f32) -> Vec<(usize, f32, f32)> {
    assert_eq!(expected.len(), found.len());
    let pairs =
        expected.iter().zip(found).enumerate().map(|(place, (&x, &y))| (place, f32::from_bits(x), f32::from_bits(y)));
    pairs.filter(|(_, x, y)| x.is_finite() && (y.is_nan() || (x - y).abs() > bound * x.abs().max(1.0))).collect()
}
