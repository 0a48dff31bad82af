//! Compute shaders whose results are known, for each thing that a reader can get wrong.

use rstest::rstest;
use vplan_lowering::gpu::Options;
use vplan_shader::{Language, Module};

use crate::vulkan::{Inputs, Resource};
use crate::{from_spirv, on_cpu, to_spirv, tools};

const EXTENSIONS: [&str; 6] = [
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_16bit_storage",
    "EXT_buffer_reference",
    "EXT_nonuniform_qualifier",
    "KHR_shader_subgroup_arithmetic",
    "KHR_memory_scope_semantics",
];

/// `given[i]` is `i`, and so are the words of the other buffers. The first specialization constant is 6.
fn inputs() -> Inputs {
    let counting = || (0..64).collect();
    let bindings = vec![
        (0, Resource::Storage(vec![0; 16])),
        (1, Resource::Storage(counting())),
        (2, Resource::Storage(counting())),
        (3, Resource::Storage(counting())),
        (3, Resource::Storage((100..164).collect())),
        (4, Resource::Address(counting())),
        (5, Resource::StorageImage),
    ];
    Inputs { bindings, push_constants: vec![11, 12, 13, 14], constants: vec![6], workgroups: 1 }
}

fn assert_results(code: &[u32], expected: &[u32], what: &str) {
    assert_eq!(&inputs().compute(code)[0][..expected.len()], expected, "{what}");
}

/// What the CPU has no numbers or resources for, it refuses.
fn assert_on_cpu(code: &[u32], text: &str, expected: &[u32]) {
    let lacks = ["uint64_t", "f16vec", "some[", "buffer_reference", "image2D", "OpTypeInt 64"];
    match on_cpu(bytemuck::cast_slice(code), &inputs()) {
        Ok(found) => assert_eq!(&found[0][..expected.len()], expected, "on the CPU"),
        Err(error) => assert!(lacks.iter().any(|word| text.contains(word)), "{error}"),
    }
}

#[rstest]
#[case::remainders("", "int n = 41, m = int(given[41]), big = 2147483647;
    o[0] = n % n; o[1] = m % m; o[2] = big % 10; o[3] = (ivec2(big, m) % ivec2(given[10])).x;", &[0, 0, 7, 7])]
#[case::default_in_the_middle("", "switch (given[9]) { case 0u: o[0] += 100u; break; default: o[0] += 1u; case 1u: o[0] += 10u; }", &[11])]
#[case::short_circuit("bool counted() { o[0]++; return true; }",
    "o[1] = uint(given[0] > 0u && counted()) + 2u * uint(given[1] > 0u || counted());", &[0, 2])]
#[case::row_major("layout(binding = 2, row_major) buffer Matrix { mat4x3 m; };",
    "o[0] = floatBitsToUint(m[1][2]); o[1] = floatBitsToUint(m[given[3]][given[1]]); o[2] = floatBitsToUint(m[given[2]]).y;", &[9, 7, 6])]
#[case::stated_offsets("layout(binding = 2) buffer Placed { uint a; layout(offset = 20) uint b; layout(offset = 128) uint c; };",
    "o[0] = b; o[1] = c;", &[5, 32])]
#[case::standard_layout("layout(binding = 2, std140) buffer Padded { uint a[2]; mat2 m; uint b; };",
    "o[0] = a[given[1]]; o[1] = floatBitsToUint(m[1].x); o[2] = b;", &[4, 12, 16])]
#[case::packed_layout("struct S { uint a; uvec2 b; }; layout(binding = 2, std430) buffer Packed { uvec3 a; uint b; S s[2]; mat2 m; uint c; };",
    "o[0] = b; o[1] = s[1].b.y; o[2] = floatBitsToUint(m[1].x); o[3] = c;", &[3, 11, 14, 16])]
#[case::specialized("layout(constant_id = 0) const int COUNT = 2; const int MORE = COUNT + 1; shared uint slots[2][MORE];",
    "for (uint i = 0u; i < 2 * MORE; i++) slots[i / MORE][i % MORE] = i; o[0] = slots[given[1]][0]; o[1] = MORE;", &[7, 7])]
#[case::specialized_workgroup("layout(local_size_x_id = 0) in;",
    "atomicAdd(o[0], 1u); if (gl_LocalInvocationID.x > 4u) o[1] = gl_WorkGroupSize.x;", &[6, 6])]
#[case::workgroup("layout(local_size_x = 4) in; shared uint seen[4];",
    "uint id = gl_LocalInvocationIndex; seen[id] = id * gl_WorkGroupSize.x; barrier(); o[id] = seen[3u - id];", &[12, 8, 4, 0])]
#[case::pushed("layout(push_constant) uniform Pushed { uint first; uint rest[3]; };", "o[0] = first; o[1] = rest[given[2]];", &[11, 14])]
#[case::sized_numbers("layout(binding = 2) buffer Sized { uint64_t wide; u16vec2 halves; u8vec4 bytes; f16vec2 reals; };",
    "reals = f16vec2(given[3]) * 1.5hf; o[0] = uint(reals.y * 2.0hf); o[1] = uint(wide * 3ul >> 32); o[2] = halves[given[0]] - 3us;
    uint8_t sum = uint8_t(0); for (uint i = 0u; i < given[9]; i++) sum += bytes.x * uint8_t(10); o[3] = sum;", &[9, 3, 65535, 14])]
#[case::only_stored("layout(binding = 2) buffer Halves { f16vec4 reals[2]; };",
    "reals[given[1]] = f16vec4(vec4(given[5])); reals[0] = reals[1]; o[0] = uint(vec4(reals[0]).w);", &[5])]
#[case::buffer_array("layout(binding = 3) buffer Some { uint words[]; } some[2];",
    "o[0] = some[1].words[given[2]]; o[1] = some[0].words[3]; o[2] = some[1].words.length();", &[102, 3, 64])]
#[case::addresses("layout(buffer_reference) buffer Far { uvec2 words[]; }; layout(binding = 4) uniform Near { Far far; };",
    "Far kept = far; for (uint i = 0u; i < given[3]; i++) kept.words[i].y += 10u; o[0] = far.words[given[2]].y;", &[15])]
#[case::atomics("", "o[0] = atomicCompSwap(given[3], 3u, 8u); o[1] = atomicMax(given[3], 9u); o[2] = atomicExchange(given[3], 1u); o[3] = given[3];", &[3, 8, 9, 1])]
#[case::subgroups("layout(local_size_x = 4) in;", "uint id = gl_LocalInvocationIndex; if (id != 1u) o[id] = subgroupAdd(id);", &[5, 0, 5, 5])]
#[case::storage_image("layout(binding = 5, rgba32f) uniform image2D picture;",
    "for (int i = 0; i < 2; i++) { imageStore(picture, ivec2(1), vec4(i + 4)); o[i] = uint(imageLoad(picture, ivec2(1)).y); }", &[4, 5])]
#[case::copied_arguments("uint g; void set(inout uint x, out uint y) { x = 5u; y = g; }", "g = given[2]; uint y; set(g, y); o[0] = g; o[1] = y;", &[5, 2])]
#[case::global_initializers("uint first = 3u; uint second = first * 2u; const uint third[2] = uint[](7u, 8u);", "o[0] = second; o[1] = third[given[1]];", &[6, 8])]
#[case::large_table("#define TEN 0u, 1u, 2u, 3u, 4u, 5u, 6u, 7u, 8u, 9u\nconst uint table[70] = uint[](TEN, TEN, TEN, TEN, TEN, TEN, TEN);",
    "o[0] = table[given[63]];", &[3])]
#[case::overloads("uint f(int x) { return 1u; } uint f(uint x) { return 2u; } uint f(float x) { return 3u; }",
    "o[0] = f(1); o[1] = f(1u); o[2] = f(1.0);", &[1, 2, 3])]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn glsl_gives(#[case] declarations: &str, #[case] statements: &str, #[case] expected: &[u32]) {
    let body = format!(
        "layout(binding = 0) buffer Out {{ uint o[16]; }}; layout(binding = 1) buffer Given {{ uint given[]; }};
        layout(local_size_y = 1) in;\n{declarations} void main() {{ {statements} }}"
    );
    let source =
        format!("#version 450\n{}{body}", EXTENSIONS.map(|name| format!("#extension GL_{name} : enable\n")).concat());
    let original = tools::glslang(&source, "comp");
    assert_results(&original, expected, "the original");
    assert_on_cpu(&original, declarations, expected);
    assert_results(&from_spirv(&original, "adreno630", &Options::default()), expected, "from glslang");
    assert_results(&from_spirv(&tools::optimized(&original), "gm45", &Options::default()), expected, "optimized");
    if let Ok(module) = Module::read_without_glslang(format!("#version 450\n{body}").as_bytes(), Language::GlslCompute)
    {
        assert_results(&to_spirv(&module, "gcn", &Options::default()), expected, "without glslang");
    }
}

/// What glslang never makes. Each sets `%result`, and may use `%given`, which is 7.
#[rstest]
#[case::swapping_phis("", "OpBranch %head
    %head = OpLabel  %x = OpPhi %uint %u1 %start %y %head  %y = OpPhi %uint %u2 %start %x %head  %i = OpPhi %uint %u0 %start %next %head
    %next = OpIAdd %uint %i %u1  %more = OpULessThan %bool %next %given
    OpLoopMerge %done %head None  OpBranchConditional %more %head %done
    %done = OpLabel  %tens = OpIMul %uint %x %given  %result = OpIAdd %uint %tens %y", 9)]
#[case::pointer_out_of_a_loop(
    "",
    "OpBranch %head
    %head = OpLabel  %i = OpPhi %uint %u0 %start %next %latch  %at = OpAccessChain %pointer %in %u0 %i
    %more = OpULessThan %bool %i %given  OpLoopMerge %done %latch None  OpBranchConditional %more %latch %done
    %latch = OpLabel  %next = OpIAdd %uint %i %u2  OpBranch %head
    %done = OpLabel  %result = OpLoad %uint %at",
    8
)]
#[case::early_exit_from_a_selection(
    "",
    "%no = OpIEqual %bool %given %u1  %yes = OpLogicalNot %bool %no
    OpSelectionMerge %done None  OpBranchConditional %yes %first %done
    %first = OpLabel  OpBranchConditional %no %done %second
    %second = OpLabel  %more = OpIAdd %uint %given %u1  OpBranch %done
    %done = OpLabel  %result = OpPhi %uint %u0 %start %u1 %first %more %second",
    8
)]
#[case::meeting_before_the_merge(
    "",
    "%no = OpIEqual %bool %given %u1
    OpSelectionMerge %done None  OpBranchConditional %no %meet %other
    %other = OpLabel  OpBranch %meet
    %meet = OpLabel  %came = OpPhi %uint %u1 %start %u2 %other  %sum = OpIAdd %uint %came %given  OpBranch %done
    %done = OpLabel  %result = OpCopyObject %uint %sum",
    9
)]
#[case::wide_switch(
    "%long = OpTypeInt 64 0",
    "%wide = OpUConvert %long %given
    OpSelectionMerge %done None  OpSwitch %wide %done 4294967303 %wrong 7 %right
    %wrong = OpLabel  OpBranch %right
    %right = OpLabel  %came = OpPhi %uint %u1 %wrong %u2 %start  OpBranch %done
    %done = OpLabel  %result = OpPhi %uint %u0 %start %came %right",
    2
)]
#[case::signed_operations_on_unsigned_types(
    "",
    "%minus = OpSNegate %uint %given  %half = OpSDiv %uint %minus %u2
    %cut = OpSRem %uint %minus %u3  %sum = OpIMul %uint %half %cut  %result = OpIAdd %uint %sum %cut",
    2
)]
#[case::components("%pair = OpTypeVector %uint 2  %null = OpConstantNull %pair", "%set = OpVectorInsertDynamic %pair %null %given %u1
    %both = OpCompositeInsert %pair %u2 %set 0  %turned = OpVectorShuffle %pair %null %both 3 2  %result = OpVectorExtractDynamic %uint %turned %u0", 7)]
#[case::initializers("%big = OpConstant %uint 99  %table = OpTypeArray %uint %big  %null = OpConstantNull %table
    %table_pointer = OpTypePointer Private %table  %private = OpTypePointer Private %uint
    %large = OpVariable %table_pointer Private %null  %small = OpVariable %private Private %u3",
    "%at = OpAccessChain %private %large %given  %old = OpLoad %uint %at  OpCopyMemory %at %small  %new = OpLoad %uint %at
    %result = OpIAdd %uint %old %new", 3)]
#[ignore = "needs lavapipe and spirv-tools"]
fn spirv_gives(#[case] declarations: &str, #[case] code: &str, #[case] expected: u32) {
    let private = if declarations.contains("%large") { "%large %small" } else { "" };
    let original = tools::assembled(&format!(
        "OpCapability Shader  OpCapability Int64  OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %out %in {private}  OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 4  OpDecorate %block Block  OpMemberDecorate %block 0 Offset 0
        OpDecorate %out DescriptorSet 0  OpDecorate %out Binding 0  OpDecorate %in DescriptorSet 0  OpDecorate %in Binding 1
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %bool = OpTypeBool  %uint = OpTypeInt 32 0
        %u0 = OpConstant %uint 0  %u1 = OpConstant %uint 1  %u2 = OpConstant %uint 2  %u3 = OpConstant %uint 3  %u7 = OpConstant %uint 7
        %words = OpTypeRuntimeArray %uint  %block = OpTypeStruct %words
        %buffer = OpTypePointer StorageBuffer %block  %pointer = OpTypePointer StorageBuffer %uint
        %out = OpVariable %buffer StorageBuffer  %in = OpVariable %buffer StorageBuffer  {declarations}
        %main = OpFunction %void None %signature
        %start = OpLabel  %seventh = OpAccessChain %pointer %in %u0 %u7  %given = OpLoad %uint %seventh
        {code}
        %target = OpAccessChain %pointer %out %u0 %u0  OpStore %target %result  OpReturn  OpFunctionEnd"
    ));
    assert_results(&from_spirv(&original, "adreno630", &Options::default()), &[expected], "lowered");
    assert_on_cpu(&original, declarations, &[expected]);
}
