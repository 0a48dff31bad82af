//! Texel loads and stores.

use rstest::rstest;
use vplan::shader::Pipeline;

use super::{each, in_every_way, numbers, parse, wgsl};

/// The two texels that `value` is stored in, as bytes, and the bits of what a load then gives.
fn round_trip(format: &str, value: &str) -> (Vec<u8>, [u32; 4]) {
    let declarations = format!("@group(1) @binding(0) var image: texture_storage_1d<{format}, read_write>;");
    let body = format!(
        "textureStore(image, 1, {value}); let bits = bitcast<vec4u>(textureLoad(image, 1));
        y[0] = bits.x; y[1] = bits.y; y[2] = bits.z; y[3] = bits.w;"
    );
    in_every_way(&parse(&wgsl(&declarations, "1", &body)), &Pipeline::new(), |compute, run| {
        let (mut texels, mut y) = (vec![0x55u8; 2 * compute.bindings()[1].least_bytes()], [0u32; 4]);
        run(compute.dispatch().texture(1, 0, &mut texels, [2, 1, 1]).buffer(0, 1, &mut y), [1; 3]).unwrap();
        (texels, y)
    })
}

#[rstest]
#[case("rgba8unorm", "vec4f(0.2, 2.0, -1.0, 0.6)", &[51, 255, 0, 153], [0.2, 1.0, 0.0, 0.6].map(f32::to_bits))]
#[case("bgra8unorm", "vec4f(0.2, 1.0, 0.0, 0.6)", &[0, 255, 51, 153], [0.2, 1.0, 0.0, 0.6].map(f32::to_bits))]
#[case("rgba8snorm", "vec4f(-2.0, 1.0, 0.0, -1.0)", &[129, 127, 0, 129], [-1.0, 1.0, 0.0, -1.0].map(f32::to_bits))]
#[case("rg16float", "vec4f(1.5, -2.0, 7.0, 7.0)", &[0, 0x3e, 0, 0xc0], [1.5, -2.0, 0.0, 1.0].map(f32::to_bits))]
#[case("r32float", "vec4f(1.0)", &[0, 0, 0x80, 0x3f], [1.0, 0.0, 0.0, 1.0].map(f32::to_bits))]
#[case("r8uint", "vec4u(200)", &[200], [200, 0, 0, 1])]
#[case("rgba16sint", "vec4i(-2, 258, 0, 1)", &[254, 255, 2, 1, 0, 0, 1, 0], [-2i32 as u32, 258, 0, 1])]
#[case("rgb10a2uint", "vec4u(1, 2, 3, 2)", &[1, 8, 0x30, 0x80], [1, 2, 3, 2])]
fn a_texel_has_the_bytes_of_its_format(
    #[case] format: &str,
    #[case] value: &str,
    #[case] bytes: &[u8],
    #[case] loaded: [u32; 4],
) {
    assert_eq!(round_trip(format, value), ([&vec![0x55; bytes.len()], bytes].concat(), loaded));
}

#[test]
fn a_texel_past_an_edge_is_zero_and_is_not_stored() {
    let declarations = "@group(1) @binding(0) var source: texture_2d<u32>;
        @group(1) @binding(1) var copy: texture_storage_2d_array<r32uint, write>;";
    let body = "let size = textureDimensions(source);
        let texel = textureLoad(source, vec2i(id.xy) + vec2i(-1, 1), 0).x;
        textureStore(copy, id.xy, 1, vec4u(texel + 1000u * (size.x + 100u * size.y + 1000u * textureNumLayers(copy))));";
    let (source, pipeline) = (numbers(11 * 5), Pipeline::new().texture_format(1, 0, "r32uint"));
    let found = in_every_way(&parse(&wgsl(declarations, "8, 8", body)), &pipeline, |compute, run| {
        let mut copy = vec![0u32; 3 * 11 * 5];
        let dispatch = compute.dispatch().texture(1, 0, &source, [11, 5, 1]).texture(1, 1, &mut copy, [11, 5, 3]);
        run(dispatch, [2, 1, 1]).unwrap();
        copy
    });
    let layer = each(55, |at| 3_511_000 + if at % 11 > 0 && at < 44 { source[at + 10] } else { 0 });
    assert_eq!(found, [vec![0; 55], layer, vec![0; 55]].concat());
}

#[test]
#[ignore = "needs glslang-tools"]
fn glsl_images_are_loaded_stored_and_added_to() {
    let source = "#version 450
        layout(local_size_x = 4, local_size_y = 2) in;
        layout(binding = 0, rgba8) readonly uniform image2D colours;
        layout(binding = 1, r32ui) uniform uimage2D totals;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            imageAtomicAdd(totals, ivec2(at.y, 0), uint(round(255.0 * imageLoad(colours, at).g)));
            imageStore(totals, ivec2(at.x, 1), uvec4(imageSize(colours).x));
        }";
    let colours: Vec<u8> = (0..32).collect();
    let found = in_every_way(&parse(source), &Pipeline::new(), |compute, run| {
        let mut totals = [0u32; 4];
        run(compute.dispatch().texture(0, 0, &colours, [4, 2, 1]).texture(0, 1, &mut totals, [2, 2, 1]), [1; 3])
            .unwrap();
        totals
    });
    assert_eq!(found, [1 + 5 + 9 + 13, 17 + 21 + 25 + 29, 4, 4]);
}
