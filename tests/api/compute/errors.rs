//! What does not fit is an error that names it, and nothing runs.

use rstest::rstest;
use vplan::shader::{Dispatch, Pipeline};
use vplan::{ErrorKind, Options};

use super::{compile, parse, wgsl};

#[test]
fn a_binding_that_does_not_fit_is_named() {
    let declarations =
        "@group(1) @binding(2) var<uniform> scale: vec4u; @group(3) @binding(0) var image: texture_2d<u32>;";
    let compute = compile(&wgsl(declarations, "1", "y[0] = scale.w + textureLoad(image, vec2(0), 0).x + 1u;"));
    let check = |bind: fn(Dispatch) -> Dispatch, message: &str| {
        let mut y = [0u32];
        let dispatch = compute.dispatch().buffer(0, 1, &mut y).texture(3, 0, &[0u32; 4], [2, 2, 1]);
        let error = bind(dispatch).run([1; 3]).unwrap_err();
        assert_eq!((error.kind(), error.to_string().as_str(), y), (ErrorKind::Signature, message, [0]));
    };
    check(|all| all, "binding 1:2 (`scale`) is missing");
    check(
        |all| all.buffer(1, 2, &[0u8; 15]),
        "binding 1:2 (`scale`) is too short: it has 15 bytes, and needs at least 16",
    );
    check(|all| all.buffer(1, 2, 5u32), "binding 1:2 (`scale`) takes a slice");
    check(|all| all.texture(1, 2, &[0u32; 4], [1; 3]), "binding 1:2 (`scale`) is a buffer, not a texture");
    check(|all| all.buffer(0, 1, &[0u32]), "binding 0:1 (`y`) is written, so it takes a mutable slice");
    check(
        |all| all.buffer(1, 2, &[0u32; 4]).buffer(3, 0, &[0u32]),
        "binding 3:0 (`image`) is a texture, and needs a size",
    );
    check(
        |all| all.buffer(1, 2, &[0u32; 4]).texture(3, 0, &[0u32; 5], [3, 2, 1]),
        "binding 3:0 (`image`) is too short: it has 20 bytes, and needs at least 24",
    );
}

#[rstest]
#[case("", "1", "", Pipeline::new().entry("other"), "no compute shader is called `other`; the module has `main`")]
#[case("@compute @workgroup_size(1) fn other() {}", "1", "", Pipeline::new(), "must be chosen from `other`, `main`")]
#[case("", "1", "", Pipeline::new().constant("k", 1), "no override or specialization constant `k`")]
#[case("override k: u32;", "1", "y[0] = k;", Pipeline::new(), "'k'")]
#[case("override k = 1u;", "1", "y[0] = k;", Pipeline::new().constant("k", -1), "`k`")]
#[case("override k = 1u;", "1", "y[0] = k;", Pipeline::new().constant("k", 1.5), "`k`")]
#[case("override k = 1u;", "k", "", Pipeline::new().constant("k", 0), "workgroup")]
#[case("", "128, 64", "", Pipeline::new(), "a workgroup has 1 to 4096 invocations, not 128 x 64 x 1")]
#[case("var<private> all: array<u32, 100000>;", "1024", "all[x[0]] = 1u;", Pipeline::new(), "past the limit")]
#[case(
    "@group(1) @binding(0) var image: texture_2d<f32>; @group(1) @binding(1) var smoothly: sampler;",
    "1",
    "y[0] = u32(textureSampleLevel(image, smoothly, vec2(0.5), 0.0).x);",
    Pipeline::new(),
    "sampling a texture is not supported on the CPU"
)]
#[case(
    "@group(1) @binding(0) var image: texture_2d<f32>;", "1", "y[0] = textureDimensions(image).x;",
    Pipeline::new().texture_format(1, 0, "r32uint"), "the type of binding 1:0 rules out `r32uint`"
)]
#[case(
    "@group(1) @binding(0) var image: texture_2d<f32>;", "1", "y[0] = textureDimensions(image).x;",
    Pipeline::new().texture_format(1, 0, "bc1-rgba-unorm"), "the texel format `bc1-rgba-unorm` is not supported"
)]
fn a_shader_that_cannot_run_is_refused_by_name(
    #[case] declarations: &str,
    #[case] size: &str,
    #[case] body: &str,
    #[case] pipeline: Pipeline,
    #[case] message: &str,
) {
    let error = parse(&wgsl(declarations, size, body)).jit(&pipeline, &Options::new()).unwrap_err();
    assert!(error.kind() == ErrorKind::Input && error.to_string().contains(message), "{error}");
}

#[test]
fn another_stage_is_refused() {
    let error = parse("@fragment fn main() {}").jit(&Pipeline::new(), &Options::new()).unwrap_err();
    assert_eq!(error.to_string(), "the module has no compute shader");
}

#[rstest]
#[case("y[0] = uint(double(y[1]) * 1.5lf);")]
#[case("y[0] = uint(uint64_t(y[1]) * uint64_t(y[2]) >> 7);")]
#[ignore = "needs glslang-tools"]
fn wide_numbers_are_refused(#[case] body: &str) {
    let source = format!(
        "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 1) in; layout(binding = 0) buffer Y {{ uint y[]; }}; void main() {{ {body} }}"
    );
    let error = parse(&source).jit(&Pipeline::new(), &Options::new()).unwrap_err();
    assert!(error.to_string().contains("not of 32 bits"), "{error}");
}
