//! Reading, lowering and writing shaders, with no GPU. The tests in `lavapipe` run what is written.

mod amul;
mod bad_input;
mod built;
mod corpus;
mod evaluate;
mod flrp;
mod kept;
mod structure;

use vplan_core::shading::Body;
use vplan_costmodel::gpu::Gpu;
use vplan_lowering::gpu::{Context, LoweredBody, Options};
use vplan_shader::{Language, Module};

fn body(wgsl: &str) -> Body {
    Module::read(wgsl.as_bytes(), Language::Wgsl)
        .unwrap_or_else(|error| panic!("{error}\n{wgsl}"))
        .entries
        .remove(0)
        .body
}

fn gpu(name: &str) -> &'static Gpu {
    Gpu::named(name).unwrap()
}

fn lower(body: &Body, name: &str, options: Options) -> LoweredBody {
    vplan_lowering::gpu::lower(body, gpu(name), &options)
}

fn listing(body: &Body, name: &str, options: Options) -> String {
    let context = Context { gpu: gpu(name), interface: &body.interface };
    context.listing(&lower(body, name, options).plan, String::new()).to_string()
}

/// Checks that both outputs can be written, and that the WGSL can be read again, which validates it.
fn assert_outputs_are_valid(module: &Module, plan: &vplan_core::plan::Plan) {
    let wgsl = module.to_wgsl(&[plan]).unwrap();
    Module::read(wgsl.as_bytes(), Language::Wgsl).unwrap_or_else(|error| panic!("{error}\n{wgsl}"));
    module.to_spirv(&[plan], false).unwrap();
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
