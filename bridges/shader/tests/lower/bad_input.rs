//! What cannot be read gets a place and a cause.

use itertools::Itertools;
use rstest::rstest;
use vplan_lowering::gpu::Options;
use vplan_shader::{FILE_LIMIT, Language, Module};

use crate::{bytes_of, listing, lower};

const GLSL: &str = "#version 450\nlayout(location = 0) in vec3 v;\nlayout(location = 0) out float o;\n";
const WGSL: &str = "@fragment fn main(@location(0) v: vec3f) -> @location(0) f32 {\n";

fn error(source: impl AsRef<[u8]>, language: Language) -> String {
    Module::read(source.as_ref(), language).map(drop).unwrap_err().to_string()
}

#[rstest]
#[case::empty(String::new(), "the shader has no entry point")]
#[case::truncated(format!("{WGSL}\treturn v."), "2:11: expected")]
#[case::invalid(format!("{WGSL}return; }}"), "2:1: Entry point main at Fragment is invalid")]
#[case::wide(format!("enable f16;\n{WGSL}return f32(f16(v.x)); }}"), "3:12: 16-bit numbers are not supported")]
#[case::brackets("(".repeat(100_000), "1:256: brackets nest deeper than the limit")]
#[case::chain(format!("{WGSL}return {}1.0; }}", "- ".repeat(100_000)), "more operators than the limit")]
#[case::else_ifs(format!("{WGSL}{}{{}}", "if true {} else ".repeat(100_000)), "more operators than the limit")]
#[case::returns(format!("{WGSL}{}return 0.0; }}", "if v.x > 0.5 { return 1.0; }\n".repeat(200)), "nest deeper than the limit of 120")]
#[case::inner_alignment("struct A { @align(32) a: u32 }\nstruct B { b: u32, c: array<A, 2> }".into(), "2:1: `c` needs `@align(32)` too")]
#[case::large_value(format!("{WGSL}var a: array<f32, 100000000>; return a[1]; }}"), "past the limit")]
#[case::large_file(" ".repeat(FILE_LIMIT + 1), "larger than the limit")]
fn bad_wgsl(#[case] source: String, #[case] expected: &str) {
    let message = error(source, Language::Wgsl);
    assert!(message.contains(expected), "{message}");
}

#[test]
fn inlining_that_doubles_at_each_level_is_refused() {
    let functions =
        (0..40).map(|level| format!("fn g{}(x: f32) -> f32 {{ return g{level}(g{level}(x)); }}\n", level + 1));
    let source = format!(
        "fn g0(x: f32) -> f32 {{ let y = vec4(x) * x + x; return dot(y, y); }}\n{}{WGSL}return g40(v.x); }}",
        functions.format("")
    );
    assert!(error(source, Language::Wgsl).contains("inlined, the shader is past the limit"));
}

#[test]
fn bad_glsl_and_binary_files() {
    assert!(error(format!("{GLSL}void main() {{ o = w; }}"), Language::GlslFragment).starts_with("4:19: "));
    assert_eq!(error(b"ab\xff", Language::GlslCompute), "byte 2: the file is not UTF-8 text");
    assert_eq!(error([3, 2, 35, 7, 0], Language::SpirV), "byte 4: SPIR-V ends in the middle of a word");
}

#[test]
fn damaged_spirv_is_an_error_or_a_shader_but_never_a_panic() {
    let source = format!(
        "@group(0) @binding(0) var<storage> data: array<vec3f, 9>;
        {WGSL}var x = v; while x.y < 1.0 {{ x += data[u32(x.z)]; }} return mix(x.x, v.y, sin(v.z)); }}"
    );
    let module = Module::read(source.as_bytes(), Language::Wgsl).unwrap();
    let words = module.to_spirv(&[&module.entries[0].body.plan], false).unwrap();
    let damaged = |place: usize, word| bytes_of(&[&words[..place], &[word], &words[place + 1..]].concat());
    let files = (0..words.len())
        .flat_map(|place| [bytes_of(&words[..place]), damaged(place, words[place] ^ 1), damaged(place, u32::MAX)]);
    let (read, refused): (Vec<_>, Vec<_>) = files.map(|bytes| Module::read(&bytes, Language::SpirV)).partition_result();
    assert!(refused.len() > words.len() && !read.is_empty());
    assert_eq!(refused.iter().find(|error| error.cause.contains("panicked")), None);
    for module in read {
        module.to_spirv(&[&lower(&module.entries[0].body, "gcn", Options::default()).plan], false).unwrap();
    }
}

#[rstest]
#[case::short_circuit(
    "bool f() { o = 1.0; return true; }\nvoid main() { if (v.x > 0.0 && f()) o = 2.0; }",
    "5:29: for an assignment, call or macro"
)]
#[case::pragma("#pragma STDGL invariant(all)\nvoid main() {}", "4:9: for `STDGL`")]
#[case::row_major("layout(binding = 0, row_major) uniform U { mat4 m; };\nvoid main() {}", "4:21: for `row_major`")]
#[case::specialized("layout(constant_id = 0) const float K = 1.0;\nvoid main() { o = K; }", "4:8: for `constant_id`")]
#[case::skipped_test("void main() { do { continue; } while (v.x > 0.0); }", "4:15: for `continue` in a `do` loop")]
#[case::initializer("float twice = v.x * 2.0;\nvoid main() { o = twice; }", "4:7: for a global whose initializer")]
#[case::nested_array("float table[2][3];\nvoid main() { o = table[1][1]; }", "for an array of arrays")]
#[case::doubled_macros(&(0..40).map(|level| format!("#define A{level} A{0} A{0}\n", level + 1)).chain(["A0".into()]).join(""), "macros that may expand")]
#[case::doubled_arguments(&format!("#define F(x) x x\n{}1{}", "F(".repeat(40), ")".repeat(40)), "macros that may expand")]
#[case::combined("layout(binding = 0) uniform sampler2D picture;\nvoid main() {}", "if the shader is valid")]
fn without_glslang_what_would_be_misread_is_refused(#[case] source: &str, #[case] expected: &str) {
    let read = Module::read_without_glslang(format!("{GLSL}{source}").as_bytes(), Language::GlslFragment);
    let message = read.map(drop).unwrap_err().to_string();
    assert!(message.contains(expected) && message.contains("install glslang"), "{message}");
}

#[rstest]
#[case::wgsl(format!("{WGSL}let NAME = v.x;\nreturn mix(NAME, v.y, v.z);\n}}\n"), Language::Wgsl)]
#[case::glsl(format!("{GLSL}#define HALF \\\n 0.5\n// NAME\nvoid main() {{\no = mix(v.x, HALF, v.z);\n}}\n"), Language::GlslFragment)]
fn line_ends_marks_tabs_and_scripts_change_nothing(#[case] clean: String, #[case] language: Language) {
    let listed = |text: &str| {
        listing(&Module::read(text.as_bytes(), language).unwrap().entries[0].body, "gcn", Options::default())
    };
    let unusual = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace(' ', "\t").replace("NAME", "色Ω"));
    assert_eq!(listed(&unusual), listed(&clean));
}
