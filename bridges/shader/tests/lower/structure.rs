//! Control flow, unrolling, and what is written for them.

use rstest::rstest;
use vplan_costmodel::gpu::Gpu;
use vplan_lowering::gpu::Options;
use vplan_shader::{Language, Module};

use crate::evaluate::evaluate;
use crate::{assert_outputs_are_valid, body, listing, lower};

fn with_statements(statements: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @fragment fn main(@location(0) @interpolate(flat) n: u32) -> @location(0) u32 {{
            var sum = n; {statements} return sum;
        }}"
    )
}

#[rstest]
#[case::counted("for (var i = 0u; i < 4; i++) { sum = sum * 3 + i; }", 0, 423)]
#[case::halving("for (var i = 64u; i > 0; i >>= 1) { sum += i; }", 0, 132)]
#[case::float_counter("for (var x = 0.0; x < 1.0; x += 0.25) { sum += 2; }", 0, 13)]
#[case::left_early("for (var i = 0u; i < 8; i++) { if i == n { break; } sum += data[i]; }", 0, 45)]
#[case::skipped("for (var i = 0u; i < 8; i++) { if i < n { continue; } sum += data[i]; }", 0, 77)]
#[case::returned(
    "for (var i = 0u; i < 3; i++) { for (var j = 0u; j < 3; j++) { if i * 3 + j == n { return i; } } }",
    0,
    1
)]
#[case::triangle("for (var i = 0u; i < 4; i++) { for (var j = 0u; j < i; j++) { sum += j; } }", 0, 9)]
#[case::too_many("for (var i = 0u; i < 33; i++) { sum += i; }", 1, 533)]
#[case::unknown("for (var i = 0u; i < n; i++) { sum += i; }", 1, 15)]
#[case::swapped("var other = 1u; for (var i = 0u; i < n; i++) { let was = sum; sum = other; other += was; }", 1, 20)]
fn loops_with_a_small_known_count_are_unrolled(#[case] statements: &str, #[case] loops: u32, #[case] result: u64) {
    let body = body(&with_statements(statements));
    let lowered = lower(&body, "skylake", Options::default());
    assert_eq!(lowered.statistics.loops, loops);
    assert_eq!(evaluate(&lowered.plan, &body.interface, &[5]).outputs, [result]);
}

#[test]
fn a_loop_stays_where_unrolling_would_cost_a_simd_width() {
    // Unrolled, the second loop would reuse the 64 products of the first, so they would all be live at once.
    let pass = "for (var i = 0u; i < 32; i++) { data[n] = (n ^ i) * n; data[0] = (n | (i + 64)) * n; }";
    let body = body(&with_statements(&pass.repeat(2)));
    let [narrow, roomy] = ["ironlake", "rdna2"].map(|gpu| lower(&body, gpu, Options::default()).statistics);
    assert_eq!((narrow.loops, &narrow.occupancy.widths[..]), (1, &[8, 16][..]));
    assert!(roomy.loops == 0 && roomy.registers > 60, "{roomy:?}");
}

#[test]
fn modifiers_and_immediates_follow_the_gpu() {
    let body = body(
        "@fragment fn main(@location(0) @interpolate(flat) v: vec2f) -> @location(0) f32 {
            return clamp(0.3 - abs(v.x) * v.y, 0.0, 1.0);
        }",
    );
    let listed =
        |gpu| listing(&body, gpu, Options::default()).lines().skip(1).map(str::trim).collect::<Vec<_>>().join("; ");
    assert_eq!(listed("gm45"), "%0 = fmul in[1], |in[0]|; %1 = fadd.sat -%0, 0.3; output %1; }");
    assert!(listed("skylake").contains("mad.sat") && listed("skylake").contains("(0.3)"), "{}", listed("skylake"));
    assert!(listed("adreno630").starts_with("%0 = mov |in[0]|; %1 = mad.sat"), "{}", listed("adreno630"));
}

#[rstest]
#[case::blend(include_str!("../shaders/blend.wgsl"))]
#[case::control(include_str!("../shaders/control.wgsl"))]
#[case::floats(include_str!("../shaders/floats.wgsl"))]
#[case::integers(include_str!("../shaders/integers.wgsl"))]
#[case::strides(include_str!("../shaders/strides.wgsl"))]
#[case::vertex(
    "@vertex fn main(@location(0) p: vec3f) -> @invariant @builtin(position) vec4f { return vec4(p, 1.0); }"
)]
#[case::endless("@compute @workgroup_size(1) fn main() { loop {} }")]
#[case::infinite("@fragment fn main() -> @location(0) f32 { var x = 0.0; return 1.0 / x; }")]
#[case::out_of_bounds(
    "var<workgroup> a: array<u32, 2>; @compute @workgroup_size(1) fn main() { var i = 9; a[i] = 1; }"
)]
#[case::exchange(
    "var<workgroup> a: atomic<i32>; @compute @workgroup_size(1) fn main() { while !atomicCompareExchangeWeak(&a, 0, 1).exchanged {} }"
)]
fn outputs_are_valid(#[case] source: &str) {
    let module = Module::read(source.as_bytes(), Language::Wgsl).unwrap();
    for gpu in Gpu::ALL.into_iter().step_by(2) {
        assert_outputs_are_valid(&module, &lower(&module.entries[0].body, gpu.name, Options::default()).plan);
    }
}
