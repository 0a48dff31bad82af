//! What each language has of its own: overrides, layouts, push constants and entry points.

use rstest::rstest;
use vplan::Options;
use vplan::shader::{Language, Pipeline, Shader};

use super::{compile, each, in_every_way, numbers, output, output_of, parse, wgsl};

#[rstest]
#[case(Pipeline::new().constant("scale", 1.5), 4, 3)]
#[case(Pipeline::new().constant("scale", 2).constant("width", 6), 6, 4)]
#[case(Pipeline::new().constant("scale", 2).constant("7", 0), 4, 0)]
#[case(Pipeline::new().constant("scale", 2).constant("adds", false), 4, 0)]
fn overrides_set_values_and_sizes(#[case] pipeline: Pipeline, #[case] width: usize, #[case] added: u32) {
    let declarations = "override width = 4u; override scale: f32; @id(7) override adds = true;
        override twice = 2.0 * scale; var<workgroup> ring: array<u32, width>;";
    let body = "ring[i] = x[i]; workgroupBarrier(); y[i] = ring[width - 1u - i] + select(0u, u32(twice), adds);";
    let x = numbers(8);
    let found = output_of(&parse(&wgsl(declarations, "width", body)), &pipeline, [1; 3], &x, 8);
    assert_eq!(found, each(8, |i| if i < width { x[width - 1 - i] + added } else { 0 }));
}

#[rstest]
#[case(Pipeline::new(), 2, 3)]
#[case(Pipeline::new().constant("0", 5).constant("ADDED", -1), 5, -1)]
#[ignore = "needs glslang-tools"]
fn specialization_constants_do_the_same(#[case] pipeline: Pipeline, #[case] width: usize, #[case] added: i32) {
    let source = "#version 450
        layout(local_size_x = 2, local_size_x_id = 0) in;
        layout(constant_id = 1) const int ADDED = 3;
        layout(binding = 0) readonly buffer X { uint x[]; };
        layout(binding = 1) buffer Y { uint y[]; };
        shared uint ring[gl_WorkGroupSize.x];
        void main() {
            uint i = gl_LocalInvocationID.x;
            ring[i] = x[i]; barrier(); y[i] = ring[gl_WorkGroupSize.x - 1u - i] + uint(2 * ADDED);
        }";
    let x = numbers(8);
    let expected = each(8, |i| if i < width { x[width - 1 - i].wrapping_add_signed(2 * added) } else { 0 });
    assert_eq!(output_of(&parse(source), &pipeline, [1; 3], &x, 8), expected);
}

#[test]
#[ignore = "needs glslang-tools"]
fn glsl_has_its_layouts_and_push_constants() {
    let source = "#version 450
        layout(local_size_x = 2) in;
        layout(push_constant) uniform Pushed { uint unused; float added; };
        layout(binding = 0, std140, row_major) uniform X { float padded[2]; mat2x3 matrix; };
        layout(binding = 1) buffer Y { float y[]; };
        void main() { uint i = gl_LocalInvocationIndex; y[i] = padded[i] + 100.0 * matrix[i][2] + added * y.length(); }";
    let x: Vec<f32> = (0..20u8).map(f32::from).collect();
    let found = in_every_way(&parse(source), &Pipeline::new(), |compute, run| {
        let mut y = [0f32; 2];
        run(compute.dispatch().push_constants(&[0f32, 0.25]).buffer(0, 0, &x).buffer(0, 1, &mut y), [1; 3]).unwrap();
        y
    });
    assert_eq!(found, [1600.5, 1704.5]);
}

#[test]
fn wgsl_has_its_layouts_and_initial_values() {
    let source = "struct Settings { first: u32, @align(16) second: vec3u, third: u32, matrix: mat2x3f }
        @group(0) @binding(0) var<uniform> x: Settings;
        @group(0) @binding(1) var<storage, read_write> y: array<vec3u>;
        var<private> table = array<u32, 3>(7, 8, 9);
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
            let all = x;
            y[i] = vec3u(all.second[i] + all.third, bitcast<u32>(x.matrix[i].z), table[i + 1u]);
        }";
    let x = numbers(16);
    assert_eq!(output(source, 1, &x, 8), [x[4] + x[7], x[10], 8, 0, x[5] + x[7], x[14], 9, 0]);
}

#[test]
fn spirv_computes_what_its_source_does() {
    let source = wgsl(
        "var<workgroup> ring: array<u32, 8>;",
        "8",
        "ring[i] = x[id.x]; workgroupBarrier(); y[id.x] = ring[7u - i];",
    );
    let words =
        parse(&source).lower(vplan::shader::Gpu::named("gcn").unwrap(), &Default::default()).to_spirv().unwrap();
    let (shader, x) = (Shader::parse("ring.spv", bytemuck::cast_slice(&words), Language::SpirV).unwrap(), numbers(16));
    assert_eq!(output_of(&shader, &Pipeline::new(), [2, 1, 1], &x, 16), each(16, |id| x[id ^ 7]));
}

#[test]
fn an_entry_point_is_chosen_by_name_and_has_only_its_own_bindings() {
    let shader =
        parse(&wgsl("override k = 2u; @compute @workgroup_size(2, 3) fn other() { y[0] = k; }", "1", "y[0] = x[0];"));
    for (name, size, bindings, result) in [("main", [1; 3], 2, 5), ("other", [2, 3, 1], 1, 2)] {
        let pipeline = Pipeline::new().entry(name);
        let compute = shader.jit(&pipeline, &Options::new()).unwrap();
        assert_eq!((compute.name(), compute.workgroup_size(), compute.bindings().len()), (name, size, bindings));
        assert_eq!(output_of(&shader, &pipeline, [1; 3], &[5], 1), [result]);
    }
}

#[test]
fn bindings_say_what_they_need() {
    let compute = compile(&wgsl("@group(2) @binding(3) var<uniform> scale: vec3u;", "1", "y[0] = scale.x;"));
    let found: Vec<_> = compute
        .bindings()
        .iter()
        .map(|each| (each.slot(), each.name(), each.least_bytes(), each.is_written()))
        .collect();
    assert_eq!(found, [(Some((0, 1)), "y", 4, true), (Some((2, 3)), "scale", 12, false)]);
}
