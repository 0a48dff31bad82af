//! What a result on lavapipe cannot show: each decoration and mode is in the output, or is refused by name.

use std::process::Command;

use rstest::rstest;
use vplan_lowering::gpu::Options;
use vplan_shader::{Error, Language, Module};

use crate::{bytes_of, listing, lower};

/// What `program` prints for a file with this `name` and `contents`.
fn run(program: &str, arguments: &[&str], name: &str, contents: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    let output = Command::new(program).args(arguments).arg(name).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn glsl(language: Language, source: &str) -> Result<Module, Error> {
    Module::read(format!("#version 460\n{source}").as_bytes(), language)
}

/// A compute shader that stores `%result`, made of the float `%x`.
fn assembled([header, declarations, code]: [&str; 3]) -> Result<Module, Error> {
    let text = format!(
        "OpCapability Shader  OpCapability VariablePointers  OpCapability SignedZeroInfNanPreserve  OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %shared  OpExecutionMode %main LocalSize 1 1 1  {header}
        %void = OpTypeVoid  %signature = OpTypeFunction %void  %float = OpTypeFloat 32  %zero = OpConstant %float 0
        %pointer = OpTypePointer Workgroup %float  %shared = OpVariable %pointer Workgroup  {declarations}
        %main = OpFunction %void None %signature  %start = OpLabel  %x = OpLoad %float %shared
        {code}  OpStore %shared %result  OpReturn  OpFunctionEnd"
    );
    Module::read(
        &run("spirv-as", &["--target-env", "vulkan1.2", "-o", "-"], "in.spvasm", text.as_bytes()),
        Language::SpirV,
    )
}

/// The text of the lowered module, which must be valid.
fn written(module: &Module) -> String {
    let plan = lower(&module.entries[0].body, "rdna2", Options::default()).plan;
    let bytes = bytes_of(&module.to_spirv(&[&plan], module.is_exact).unwrap());
    run("spirv-val", &["--target-env", "vulkan1.2"], "out.spv", &bytes);
    String::from_utf8(run("spirv-dis", &[], "out.spv", &bytes)).unwrap()
}

/// Each case lists texts, and how often the output has each.
#[rstest]
#[case::coherent(Language::GlslCompute, "layout(binding = 0) coherent buffer D { int a; }; void main() { a = 7; memoryBarrierBuffer(); }",
    &[("Coherent", 1), ("OpMemoryBarrier", 1)])]
#[case::volatile(Language::GlslCompute, "layout(binding = 0) buffer D { volatile int a; int b; }; void main() { int unused = a + b; b = a + a; }",
    &[("Volatile", 1), ("OpLoad", 3)])]
#[case::memory_model(Language::GlslCompute, "#pragma use_vulkan_memory_model\n#extension GL_KHR_memory_scope_semantics : require
    layout(binding = 0) coherent buffer D { int a; int b; }; void main() { a = b; }", &[("MakePointerVisible", 1), ("MakePointerAvailable", 1)])]
#[case::invariant(Language::GlslVertex, "#pragma STDGL invariant(all)
    layout(location = 0) in vec4 p; void main() { gl_Position = vec4(mix(p.x, p.y, p.z)); }", &[("NoContraction", 4), ("NMax", 0)])]
#[case::precise_fma(Language::GlslVertex, "layout(location = 0) in vec4 p; void main() { precise float e = fma(p.x, p.y, -p.z); gl_Position.x = e; }",
    &[(" Fma ", 1)])]
#[case::unset_outputs(Language::GlslVertex, "layout(location = 0) out int which; void main() { gl_Position.xy = vec2(1); which = gl_BaseVertex; }",
    &[("OpStore", 3), ("DrawParameters", 1)])]
#[case::shared_binding(Language::GlslFragment, "layout(binding = 0) uniform texture2D t; layout(binding = 0) uniform sampler s;
    layout(location = 0) out vec4 o; void main() { o = texture(sampler2D(t, s), gl_FragCoord.xy); }", &[("Binding 0", 2), ("OpImageSample", 1)])]
#[case::non_uniform(Language::GlslFragment, "#extension GL_EXT_nonuniform_qualifier : require
    layout(binding = 0) uniform texture2D t[]; layout(binding = 1) uniform sampler s; layout(location = 0) flat in int i;
    layout(location = 0) out vec4 o; void main() { o = texture(sampler2D(t[nonuniformEXT(i)], s), vec2(0)); }", &[(" NonUniform", 4)])]
#[case::per_sample(Language::GlslFragment, "layout(early_fragment_tests) in; void main() { int unused = gl_SampleID; }",
    &[("OpLoad %int %gl_SampleID", 1), ("EarlyFragmentTests", 1)])]
#[case::demoted(Language::GlslFragment, "#extension GL_EXT_demote_to_helper_invocation : require
    layout(location = 0) out float o; void main() { bool was = helperInvocationEXT(); demote; o = float(was == helperInvocationEXT()); }",
    &[("OpIsHelperInvocation", 2), ("OpDemote", 1)])]
#[case::printed(Language::GlslCompute, "#extension GL_EXT_debug_printf : require\nvoid main() { debugPrintfEXT(\"%d\", 7); }", &[("= OpExtInst ", 1)])]
#[ignore = "needs glslang-tools and spirv-tools"]
fn glsl_keeps(#[case] language: Language, #[case] source: &str, #[case] expected: &[(&str, usize)]) {
    let text = written(&glsl(language, source).unwrap());
    assert_eq!(
        expected.iter().map(|&(part, _)| (part, text.matches(part).count())).collect::<Vec<_>>(),
        expected,
        "{text}"
    );
}

#[test]
#[ignore = "needs spirv-tools"]
fn arithmetic_under_float_controls_stays_as_it_is() {
    let product =
        |header| written(&assembled([header, "", "%result = OpFMul %float %x %zero"]).unwrap()).contains("OpFMul");
    assert!(product("OpExecutionMode %main SignedZeroInfNanPreserve 32") && !product(""));
}

#[rstest]
#[case::variable_pointer(["", "%bool = OpTypeBool  %yes = OpConstantTrue %bool", "%at = OpSelect %pointer %yes %shared %shared  %result = OpLoad %float %at"],
    "OpSelect needs a variable pointer, which is not supported")]
#[case::group(["%group = OpDecorationGroup", "", "%result = OpCopyObject %float %x"], "OpDecorationGroup is not supported")]
#[case::decoration(["OpDecorate %result SaturatedConversion", "", "%result = OpFAdd %float %x %x"], "OpFAdd is decorated SaturatedConversion")]
#[case::ill_typed(["", "", "%result = OpIAdd %float %x %x"], "OpIAdd does not fit the types of its operands")]
#[case::recursion(["", "", "%again = OpFunctionCall %void %main  %result = OpCopyObject %float %x"], "nest deeper than the limit")]
#[case::bare_loop(["", "", "OpBranch %again  %again = OpLabel  OpBranch %again  %end = OpLabel  %result = OpUndef %float"], "a loop with no merge block")]
#[ignore = "needs spirv-tools"]
fn spirv_is_refused_by_name(#[case] parts: [&str; 3], #[case] expected: &str) {
    let message = assembled(parts).map(drop).unwrap_err().to_string();
    assert!(message.starts_with("byte ") && message.contains(expected), "{message}");
}

#[rstest]
#[case("layout(binding = 0) coherent buffer D { int a; }; void main() { a = 1; }", "it has Coherent")]
#[case("layout(binding = 0, row_major) buffer D { mat2 m; }; void main() { m[0][1] = 1.0; }", "it has RowMajor")]
#[case("layout(binding = 0, std140) buffer D { int a[2]; }; void main() { a[1] = 1; }", "a stride of 16 bytes")]
#[ignore = "needs glslang-tools"]
fn what_wgsl_cannot_say_is_refused_by_name(#[case] source: &str, #[case] expected: &str) {
    let module = glsl(Language::GlslCompute, source).unwrap();
    let message = module.to_wgsl(&[&module.entries[0].body.plan]).unwrap_err().to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn an_external_texture_is_refused_as_spirv() {
    let source = "@group(0) @binding(0) var frame: texture_external;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f { return textureLoad(frame, vec2u(at.xy)); }";
    let module = Module::read(source.as_bytes(), Language::Wgsl).unwrap();
    assert_eq!(
        module.to_spirv(&[&module.entries[0].body.plan], false).unwrap_err().cause,
        "SPIR-V has no `texture_external`"
    );
}

#[test]
#[ignore = "needs glslang-tools"]
fn a_size_that_can_be_specialized_proves_no_range() {
    let multiply = |size: &str| {
        let source = format!(
            "layout({size}) in; layout(binding = 0) buffer D {{ uint a; }}; void main() {{ a = gl_LocalInvocationID.x * 77777u; }}"
        );
        listing(&glsl(Language::GlslCompute, &source).unwrap().entries[0].body, "adreno630", Options::default())
    };
    assert!(multiply("local_size_x = 8").contains("mul24") && !multiply("local_size_x_id = 0").contains("mul24"));
}
