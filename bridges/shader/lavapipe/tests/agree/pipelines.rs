//! Whole graphics pipelines, in which every stage is lowered.

use itertools::Itertools;
use rstest::rstest;
use vplan_lowering::gpu::Options;
use vplan_shader::{Language, Module};

use crate::vulkan::{Inputs, Resource};
use crate::{BOUND, differences, floats, from_spirv, to_spirv, tools};

const CORNERS: &str = "
    layout(location = 0) out vec2 uv;
    void main() {
        uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
        gl_Position = vec4(uv * 2.0 - 1.0, 0.0, 1.0);
    }";

const INTERFACES: [(&str, &str); 2] = [
    ("vert", "
        layout(location = 0) in mat2 turn;
        layout(location = 2) in vec4 more[2];
        layout(location = 0) out Passed { vec2 across; flat int which; noperspective mat2 turned; } passed;
        layout(location = 4, component = 2) out vec2 packed_away;
        out gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[1]; };
        void main() {
            int corner = gl_VertexIndex - gl_BaseVertex;
            passed.across = mix(turn[0], turn[1], more[corner & 1].x); passed.which = corner + 3; passed.turned = turn * turn;
            packed_away = more[1].zw;
            gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4.0 - 1.0, 0.0, 1.0);
            gl_ClipDistance[0] = 0.4 - gl_Position.x;
        }"),
    ("frag", "
        layout(location = 0) in Passed { vec2 across; flat int which; noperspective mat2 turned; } passed;
        layout(location = 4, component = 2) in vec2 packed_away;
        layout(location = 0) out vec4 color;
        void fade() { if (gl_FragCoord.y > 27.0) discard; color *= 0.5; }
        void main() {
            color = vec4(passed.across, passed.turned[passed.which & 1]) + interpolateAtOffset(packed_away, vec2(0.25)).xyxy;
            if (gl_FrontFacing == (gl_FragCoord.x > 9.0)) { fade(); return; }
            color.y += dFdxFine(passed.across.x);
        }"),
];

const TESSELLATED: [(&str, &str); 5] = [
    ("vert", CORNERS),
    (
        "tesc",
        "
        layout(vertices = 3) out;
        layout(location = 0) in vec2 uv[];
        layout(location = 0) out vec2 kept[];
        layout(location = 1) patch out float shade;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            kept[gl_InvocationID] = uv[gl_InvocationID] * 0.5;
            barrier();
            if (gl_InvocationID == 0) {
                shade = kept[1].x + kept[2].y * 0.25;
                for (int i = 0; i < 3; i++) gl_TessLevelOuter[i] = 2.0;
                gl_TessLevelInner[0] = 2.0;
            }
        }",
    ),
    (
        "tese",
        "
        layout(triangles) in;
        layout(location = 0) in vec2 kept[];
        layout(location = 1) patch in float shade;
        layout(location = 0) out vec3 tint;
        void main() {
            gl_Position = vec4(0.0);
            for (int i = 0; i < 3; i++) gl_Position += gl_in[i].gl_Position * gl_TessCoord[i];
            tint = vec3(mix(kept[1], kept[2], gl_TessCoord.x), shade * gl_TessCoord.y * gl_TessCoord.z);
        }",
    ),
    (
        "geom",
        "
        layout(triangles) in;
        layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in vec3 tint[];
        layout(location = 0) out vec3 last;
        void main() {
            for (int i = 0; i < gl_in.length(); i++) {
                gl_Position = gl_in[i].gl_Position * vec4(0.5, 0.5, 1.0, 1.0);
                last = mix(tint[i], tint[2 - i], 0.25);
                EmitVertex();
            }
            EndPrimitive();
        }",
    ),
    (
        "frag",
        "layout(location = 0) in vec3 last; layout(location = 0) out vec4 color; void main() { color = vec4(last, 1.0); }",
    ),
];

fn inputs() -> Inputs {
    use Resource::*;
    let bindings = vec![
        (0, Uniform(floats(0, 64))),
        (1, Combined),
        (2, Combined),
        (2, Combined),
        (3, Texture),
        (4, Sampler),
        (5, Attachment),
    ];
    Inputs { bindings, ..Inputs::default() }
}

/// The ways through naga may refuse a stage, but not change it.
fn assert_pixels_agree(stages: &[(&str, &str)]) {
    let sources = stages.iter().map(|&(stage, source)| (stage, format!("#version 460\n{source}"))).collect_vec();
    let originals = sources.iter().map(|(stage, source)| (*stage, tools::glslang(source, stage))).collect_vec();
    let expected = inputs().render(&originals);
    assert!(expected.iter().unique().count() > 30, "too little is drawn");
    let lowered = originals.iter().map(|(stage, code)| (*stage, from_spirv(code, "icelake", &Options::default())));
    assert_eq!(differences(&expected, &inputs().render(&lowered.collect_vec()), BOUND), []);

    for (place, (stage, source)) in sources.iter().enumerate().filter(|_| stages.len() == 2) {
        let language = if *stage == "vert" { Language::GlslVertex } else { Language::GlslFragment };
        let without_glslang = Module::read_without_glslang(source.as_bytes(), language).ok();
        let module = Module::read(source.as_bytes(), language).unwrap();
        let as_wgsl = module.to_wgsl(&[&module.entries[0].body.plan]).ok().map(|text| tools::naga(&text));
        let ways = [
            ("without glslang", without_glslang.map(|module| to_spirv(&module, "gcn", &Options::default()))),
            ("as WGSL", as_wgsl),
        ];
        for (way, code) in ways.into_iter().filter_map(|(way, code)| Some((way, code?))) {
            let mut mixed = originals.clone();
            mixed[place].1 = code;
            assert_eq!(differences(&expected, &inputs().render(&mixed), BOUND), [], "{stage} {way}");
        }
    }
}

#[rstest]
#[case::interfaces(&INTERFACES)]
#[case::tessellated(&TESSELLATED)]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn stages_agree(#[case] stages: &[(&str, &str)]) {
    assert_pixels_agree(stages);
}

#[rstest]
#[case::combined(
    "uniform sampler2D picture",
    1,
    "texture(picture, uv) + textureLod(picture, uv.yx, 0.0) + textureGather(picture, uv, 2)"
)]
#[case::passed_on(
    "uniform sampler2D picture; vec4 at(sampler2D some, vec2 p) { return textureProj(some, vec3(p, 2.0)); }",
    1,
    "at(picture, uv)"
)]
#[case::array("uniform sampler2D pictures[2]", 2, "texture(pictures[1], uv) - 2.0 * texture(pictures[0], uv)")]
#[case::fetch_offset(
    "uniform texture2D picture",
    3,
    "texelFetchOffset(sampler2D(picture, how), ivec2(uv * 9.0), 0, ivec2(3, 5))"
)]
#[case::fetch(
    "uniform texture2D picture",
    3,
    "texelFetch(sampler2D(picture, how), textureSize(sampler2D(picture, how), 0) - 1 - ivec2(uv * 9.0), 0)"
)]
#[case::offset(
    "uniform texture2D picture",
    3,
    "textureOffset(sampler2D(picture, how), uv, ivec2(3, -5)) + textureLodOffset(sampler2D(picture, how), uv, 0.0, ivec2(1, 2))"
)]
#[case::gradient(
    "uniform texture2D picture",
    3,
    "textureGrad(sampler2D(picture, how), uv, uv * 0.01, uv.yx * 0.01) + textureProj(sampler2D(picture, how), vec4(uv, 9.0, 2.0))"
)]
#[case::gather("uniform texture2D picture", 3, "textureGatherOffset(sampler2D(picture, how), uv, ivec2(2, 1), 3)")]
#[case::subpass("layout(input_attachment_index = 0) uniform subpassInput before", 5, "subpassLoad(before).wzyx")]
#[case::uniform_matrix(
    "uniform Settings { mat2 turn; float after[2]; }",
    0,
    "vec4(turn * uv, after[1], gl_FragCoord.y)"
)]
#[case::derivatives(
    "uniform Settings { vec2 scale; }",
    0,
    "vec4(dFdx(uv.x * uv.y), dFdy(uv.x * uv.y), fwidth(uv * uv * scale))"
)]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn resources_agree(#[case] declaration: &str, #[case] binding: u32, #[case] color: &str) {
    let end = if declaration.ends_with("); }") { "" } else { ";" };
    let fragment = format!(
        "layout(binding = {binding}) {declaration}{end} layout(binding = 4) uniform sampler how;
        layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color; void main() {{ color = {color}; }}"
    );
    assert_pixels_agree(&[("vert", CORNERS), ("frag", &fragment)]);
}
