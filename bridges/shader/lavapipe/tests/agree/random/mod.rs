//! Random compute shaders. `VPLAN_RANDOM_SHADERS` sets how many of each kind there are, and `VPLAN_FIRST_SHADER` the
//! first seed.

mod glsl;
mod wgsl;

use vplan_costmodel::gpu::Gpu;
use vplan_lowering::gpu::Options;
use vplan_shader::{Language, Module};

use crate::vulkan::{Inputs, Resource};
use crate::{BOUND, differences, floats, from_spirv, lowered, on_cpu, to_spirv, to_wgsl, tools, words};

/// Checks each seed with the GPU whose turn it is, and returns how many there are.
fn for_each_seed(usual: u64, mut check: impl FnMut(u64, &str)) -> u64 {
    vplan_lavapipe::for_each_seed(usual, |seed| check(seed, Gpu::ALL[seed as usize % Gpu::ALL.len()].name))
}

fn options() -> Options {
    Options { binding_limit: Some(4 * 4096), ..Options::default() }
}

/// Binding 3 holds floats, and the others integers.
fn assert_agree(expected: &[Vec<u32>], found: &[Vec<u32>], context: &str) {
    for (binding, (expected, found)) in expected.iter().zip(found).enumerate().take(3) {
        let wrong = expected.iter().zip(found).enumerate().find(|(_, (x, y))| x != y);
        assert_eq!(wrong, None, "in binding {binding} for {context}");
    }
    assert_eq!(differences(&expected[3], &found[3], BOUND), [], "{context}");
}

#[test]
#[ignore = "needs lavapipe and spirv-tools"]
fn wgsl_agrees() {
    for_each_seed(16, |seed, gpu| {
        let source = wgsl::shader(seed);
        let inputs = Inputs::of([words(0), words(1), words(2), floats(seed, 128)].map(Resource::Storage));
        let shader = lowered(source.as_bytes(), Language::Wgsl, gpu, &options());
        let (expected, found) = (inputs.compute(&tools::naga(&source)), inputs.compute(&shader));
        assert_agree(&expected, &found, &format!("seed {seed} on {gpu}:\n{source}"));
        let found = on_cpu(source.as_bytes(), &inputs).unwrap();
        assert_agree(&expected, &found, &format!("seed {seed} on the CPU:\n{source}"));
    });
}

fn glsl_inputs(seed: u64) -> Inputs {
    let buffers = [Resource::Uniform(words(0)), Resource::Storage(words(1)), Resource::Storage(words(2))];
    let inputs = Inputs::of(buffers.into_iter().chain([Resource::Storage(floats(seed, 4096))]));
    Inputs {
        push_constants: words(seed as u32)[..4].into(),
        constants: vec![seed as u32 % 5],
        workgroups: glsl::WORKGROUPS,
        ..inputs
    }
}

/// Each goes in by one of three ways: as source, from glslang, or from glslang and the optimizer.
#[test]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn glsl_agrees() {
    for_each_seed(24, |seed, gpu| {
        let (source, inputs) = (glsl::shader(seed, false), glsl_inputs(seed));
        let (mut original, options) = (tools::glslang(&source, "comp"), Options { exact: seed % 5 == 0, ..options() });
        if seed % 3 == 2 {
            original = tools::optimized(&original);
        }
        let shader = match seed % 3 {
            0 => lowered(source.as_bytes(), Language::GlslCompute, gpu, &options),
            _ => from_spirv(&original, gpu, &options),
        };
        assert_agree(&inputs.compute(&original), &inputs.compute(&shader), &format!("seed {seed} on {gpu}:\n{source}"));
    });
}

/// These keep to what WGSL can say. naga reads them where there is no glslang, and writes their WGSL.
#[test]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn glsl_through_naga_agrees_or_is_refused() {
    let mut read = 0;
    let total = for_each_seed(12, |seed, gpu| {
        let (source, inputs) = (glsl::shader(seed, true), glsl_inputs(seed));
        let (original, context) = (tools::glslang(&source, "comp"), format!("seed {seed} on {gpu}:\n{source}"));
        let expected = inputs.compute(&original);
        let found = on_cpu(bytemuck::cast_slice(&original), &inputs).unwrap();
        assert_agree(&expected, &found, &format!("seed {seed} on the CPU:\n{source}"));
        let module = Module::read(bytemuck::cast_slice(&original), Language::SpirV).unwrap();
        assert_agree(
            &expected,
            &inputs.compute(&tools::naga(&to_wgsl(&module, gpu, &options()))),
            &format!("the WGSL of {context}"),
        );
        match Module::read_without_glslang(source.as_bytes(), Language::GlslCompute) {
            Ok(module) => {
                assert_agree(&expected, &inputs.compute(&to_spirv(&module, gpu, &options())), &context);
                read += 1;
            }
            Err(error) => assert!(error.cause.contains("install glslang"), "{error} for {context}"),
        }
    });
    println!("{read} of {total} are read without glslang");
    assert!(read * 4 >= total);
}
