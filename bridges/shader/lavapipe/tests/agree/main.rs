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

use vplan_costmodel::gpu::Gpu;
use vplan_lavapipe::{floats, tools, vulkan, words};
use vplan_lowering::gpu::{Options, lower};
use vplan_shader::{Language, Module};

const BOUND: f32 = 1e-4;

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

/// The places at which `found` is further than `bound` from `expected`, with both values. Where the original has
/// no finite value, any will do.
fn differences(expected: &[u32], found: &[u32], bound: f32) -> Vec<(usize, f32, f32)> {
    assert_eq!(expected.len(), found.len());
    let pairs =
        expected.iter().zip(found).enumerate().map(|(place, (&x, &y))| (place, f32::from_bits(x), f32::from_bits(y)));
    pairs.filter(|(_, x, y)| x.is_finite() && (y.is_nan() || (x - y).abs() > bound * x.abs().max(1.0))).collect()
}
