//! What cannot be read gets a place and a cause.

use itertools::Itertools;
use rstest::rstest;
use vplan_lowering::gpu::Options;
use vplan_shader::{FILE_LIMIT, Language, Module};

use crate::{bytes_of, listing};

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
    assert!(
        error(format!("{GLSL}void main() {{ o = w; }}"), Language::GlslFragment)
            .starts_with("4:19: Unknown variable: w")
    );
    assert_eq!(error(b"ab\xff", Language::GlslCompute), "byte 2: the file is not UTF-8 text");
    assert_eq!(error([3, 2, 35, 7, 0], Language::SpirV), "byte 4: SPIR-V ends in the middle of a word");
}

#[test]
fn damaged_spirv_is_an_error_or_a_shader_but_never_a_panic() {
    let module = Module::read(format!("{WGSL}return mix(v.x, v.y, v.z); }}").as_bytes(), Language::Wgsl).unwrap();
    let words = module.to_spirv(&[&module.entries[0].body.plan], false).unwrap();
    let damaged = |place: usize| bytes_of(&[&words[..place], &[words[place] ^ 1], &words[place + 1..]].concat());
    let files = (0..words.len()).flat_map(|place| [bytes_of(&words[..place]), damaged(place)]);
    let (read, refused): (Vec<_>, Vec<_>) = files.map(|bytes| Module::read(&bytes, Language::SpirV)).partition_result();
    assert!(refused.len() > words.len() && refused.iter().all(|error| !error.cause.is_empty()));
    assert!(read.iter().all(|module| !listing(&module.entries[0].body, "gcn", Options::default()).is_empty()));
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
