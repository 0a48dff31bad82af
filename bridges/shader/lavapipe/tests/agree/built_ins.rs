//! GLSL's operators and built-in functions, which between them are nearly all of SPIR-V's arithmetic.

use itertools::Itertools;
use vplan_lowering::gpu::Options;
use vplan_shader::{Language, Module};

use crate::vulkan::{Inputs, Resource};
use crate::{ARC_BOUND, BOUND, differences, floats, from_spirv, on_cpu, to_spirv, tools, words};

/// Statements, one on each line, that set `r` from the floats `x`, `y` and `z`, or `n` from the integers `a` and `b`.
const STATEMENTS: &str = include_str!("../../../tests/shaders/built_ins.txt");
const INVOCATIONS: usize = 8;

fn shader(statements: &[&str]) -> String {
    let each = |(statement, place)| {
        format!(
            "{{ vec4 r = vec4(0); uvec4 n = uvec4(0); {statement} reals[{place} * 8 + id] = r; integers[{place} * 8 + id] = n; }}"
        )
    };
    format!(
        "#version 450
        layout(local_size_x = {INVOCATIONS}) in;
        layout(binding = 0) buffer Floats {{ vec4 floats[]; }};
        layout(binding = 1) buffer Words {{ uvec4 words[]; }};
        layout(binding = 2) buffer Reals {{ vec4 reals[]; }};
        layout(binding = 3) buffer Integers {{ uvec4 integers[]; }};
        void main() {{
            uint id = gl_LocalInvocationIndex;
            vec4 x = floats[id], y = floats[id + 8u], z = (floats[id + 16u] - 0.5) * 9.0;
            uvec4 a = words[id], b = words[id + 8u];
            ivec4 i = ivec4(a), j = ivec4(b);
            mat4 m = mat4(x + vec4(3, 0, 0, 0), y + vec4(0, 3, 0, 0), x.wzyx + vec4(0, 0, 3, 0), y.ywxz + vec4(0, 0, 0, 3));
            {}
        }}",
        statements.iter().zip(0..).map(each).join("\n")
    )
}

fn inputs() -> Inputs {
    Inputs::of([floats(1, 96), words(2), vec![0; 8192], vec![0; 8192]].map(Resource::Storage))
}

fn run(code: &[u32]) -> Vec<Vec<u32>> {
    inputs().compute(code)
}

/// The statements for which `found` is not what is `expected`.
fn wrong<'a>(statements: &[&'a str], expected: &[Vec<u32>], found: &[Vec<u32>]) -> Vec<&'a str> {
    wrong_by(BOUND, statements, expected, found)
}

fn wrong_by<'a>(bound: f32, statements: &[&'a str], expected: &[Vec<u32>], found: &[Vec<u32>]) -> Vec<&'a str> {
    let reals = differences(&expected[2], &found[2], bound).into_iter().map(|difference| difference.0);
    let integers = expected[3].iter().zip(&found[3]).positions(|(x, y)| x != y);
    reals.chain(integers).map(|word| statements[word / 4 / INVOCATIONS]).unique().collect()
}

#[test]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn each_keeps_its_meaning() {
    let statements = STATEMENTS.lines().collect_vec();
    let original = tools::glslang(&shader(&statements), "comp");
    let expected = run(&original);
    let is_set =
        |place: usize| expected[2..].iter().any(|all| all[place * 4 * INVOCATIONS..][..4 * INVOCATIONS] != [0; 32]);
    assert_eq!((0..statements.len()).find(|&place| !is_set(place)), None);
    for (gpu, exact) in [("skylake", false), ("adreno630", true)] {
        let found = run(&from_spirv(&original, gpu, &Options { exact, ..Options::default() }));
        assert_eq!(wrong(&statements, &expected, &found), [""; 0], "{gpu}");
    }
}

#[test]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn without_glslang_each_keeps_its_meaning_or_is_refused() {
    let read = |statements: &[&str]| Module::read_without_glslang(shader(statements).as_bytes(), Language::GlslCompute);
    let statements = STATEMENTS.lines().filter(|statement| read(&[statement]).is_ok()).collect_vec();
    assert!(statements.len() * 2 > STATEMENTS.lines().count());
    let expected = run(&tools::glslang(&shader(&statements), "comp"));
    let found = run(&to_spirv(&read(&statements).unwrap(), "rdna2", &Options::default()));
    assert_eq!(wrong(&statements, &expected, &found), [""; 0]);
}

#[test]
#[ignore = "needs lavapipe, glslang-tools and spirv-tools"]
fn as_wgsl_each_keeps_its_meaning_or_is_refused() {
    let write = |statements: &[&str]| {
        let module = Module::read(shader(statements).as_bytes(), Language::GlslCompute).unwrap();
        module.to_wgsl(&[&module.entries[0].body.plan])
    };
    let all = STATEMENTS.lines().collect_vec();
    let is_written = |some: &[&str]| write(some).is_ok();
    let by_chunk = all.chunks(8).flat_map(|chunk| match is_written(chunk) {
        true => chunk.to_vec(),
        false => chunk.iter().copied().filter(|statement| is_written(&[statement])).collect(),
    });
    let statements = by_chunk.collect_vec();
    assert!(statements.len() * 2 > all.len());
    let expected = run(&tools::glslang(&shader(&statements), "comp"));
    assert_eq!(wrong(&statements, &expected, &run(&tools::naga(&write(&statements).unwrap()))), [""; 0]);
}

#[test]
#[ignore = "needs lavapipe and glslang-tools"]
fn on_the_cpu_each_keeps_its_meaning() {
    let has_doubles = |statement: &&str| statement.contains("dvec") || statement.contains("double");
    for statements in STATEMENTS.lines().filter(|statement| !has_doubles(statement)).collect_vec().chunks(12) {
        let code = tools::glslang(&shader(statements), "comp");
        let found = on_cpu(bytemuck::cast_slice(&code), &inputs()).unwrap();
        let bound = if statements.iter().any(|statement| statement.contains("asin(")) { ARC_BOUND } else { BOUND };
        assert_eq!(wrong_by(bound, statements, &run(&code), &found), [""; 0]);
    }
}
