//! Compute shaders: addresses, control flow, and the built-in functions.

use rstest::rstest;
use vplan_lowering::gpu::{FlrpChoice, Options};
use vplan_shader::{Language, Module};

use crate::tools::naga;
use crate::vulkan::Inputs;
use crate::vulkan::Resource::{Storage, Uniform};
use crate::{ARC_BOUND, BOUND, differences, floats, lowered, on_cpu, to_spirv, words};

const STRIDES: &str = include_str!("../../../tests/shaders/strides.wgsl");
const CONTROL: &str = include_str!("../../../tests/shaders/control.wgsl");
const INTEGERS: &str = include_str!("../../../tests/shaders/integers.wgsl");
const FLOATS: &str = include_str!("../../../tests/shaders/floats.wgsl");

fn integers() -> Inputs {
    Inputs::of([Storage(words(0)), Storage(words(1)), Uniform(words(2))])
}

#[rstest]
#[ignore = "needs lavapipe"]
fn integers_are_equal(
    #[values(("strides", STRIDES), ("control", CONTROL), ("integers", INTEGERS))] shader: (&str, &str),
) {
    let (name, source) = shader;
    let inputs = integers();
    let expected = inputs.compute(&naga(source));
    assert_ne!(expected[1], words(1), "{name} writes nothing");
    assert!(on_cpu(source.as_bytes(), &inputs).unwrap() == expected, "{name} on the CPU");
    let limited = Options { binding_limit: Some(4 * 4096), ..Options::default() };
    for (gpu, options) in
        [("adreno630", Options::default()), ("adreno630", limited), ("gcn", limited), ("gm45", limited)]
    {
        let shader = lowered(source.as_bytes(), Language::Wgsl, gpu, &options);
        assert!(inputs.compute(&shader) == expected, "{name} on {gpu}");
    }
}

#[test]
#[ignore = "needs lavapipe and spirv-tools"]
fn spirv_output_computes_the_same() {
    let module = Module::read(STRIDES.as_bytes(), Language::Wgsl).unwrap();
    let shader = to_spirv(&module, "adreno630", &Options::default());
    assert!(integers().compute(&shader) == integers().compute(&naga(STRIDES)));
}

#[test]
#[ignore = "needs lavapipe"]
fn an_index_past_23_bits_into_an_unsized_buffer_stays_right() {
    const INDEX: u32 = (1 << 23) + 5;
    let source = "
        struct Point { x: u32, y: u32, z: u32 }
        @group(0) @binding(0) var<storage> points: array<Point>;
        @group(0) @binding(1) var<storage, read_write> slot: u32;
        @compute @workgroup_size(1) fn main() { slot = points[slot].y; }";
    let inputs = Inputs::of([(0..3 * INDEX + 3).collect(), vec![INDEX]].map(Storage));
    let result = |binding_limit| {
        let options = Options { binding_limit, ..Options::default() };
        inputs.compute(&lowered(source.as_bytes(), Language::Wgsl, "adreno630", &options))[1][0]
    };
    assert_eq!(result(None), 3 * INDEX + 1);
    assert_eq!(result(Some(1 << 27)), 3 * INDEX + 1, "the unsigned multiply reaches this far");
    assert_ne!(result(Some(1 << 20)), 3 * INDEX + 1, "under a false promise, the written truncation shows");
}

#[test]
#[ignore = "needs lavapipe"]
fn built_in_functions_are_within_the_bound() {
    let inputs = Inputs::of([0, 1].map(|seed| Storage(floats(seed, 4096))));
    let expected = inputs.compute(&naga(FLOATS));
    assert_eq!(differences(&expected[1], &on_cpu(FLOATS.as_bytes(), &inputs).unwrap()[1], ARC_BOUND), [], "on the CPU");
    for (gpu, exact) in [("gm45", false), ("skylake", false), ("rdna2", true)] {
        let found =
            inputs.compute(&lowered(FLOATS.as_bytes(), Language::Wgsl, gpu, &Options { exact, ..Options::default() }));
        assert_eq!(differences(&expected[1], &found[1], BOUND), [], "{gpu}");
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn stated_sizes_and_alignments_stay() {
    let source = "
        struct Inner { a: u32, @align(32) b: u32 }
        struct Outer { @size(12) first: u32, second: u32, @align(32) inner: array<Inner, 2>, last: u32 }
        @group(0) @binding(0) var<storage, read_write> data: Outer;
        @compute @workgroup_size(1) fn main() { data.first = data.second + 100 * data.inner[1].b + 10000 * data.last; }";
    let shader = lowered(source.as_bytes(), Language::Wgsl, "gcn", &Options::default());
    assert_eq!(Inputs::of([Storage((0..64).collect())]).compute(&shader)[0][0], 403203);
}

#[test]
#[ignore = "needs lavapipe"]
fn a_float_remainder_by_itself_is_zero() {
    let source = "
        @group(0) @binding(0) var<storage, read_write> pairs: array<vec2f>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { pairs[i].x %= pairs[i].y; }";
    let inputs = Inputs::of([Storage((1..=64).flat_map(|number| [(number as f32).to_bits(); 2]).collect())]);
    let pairs = inputs.compute(&lowered(source.as_bytes(), Language::Wgsl, "gcn", &Options::default())).remove(0);
    assert!(pairs.chunks(2).all(|pair| pair[0] == 0), "{pairs:?}");
}

#[rstest]
#[ignore = "needs lavapipe"]
fn only_inexact_flrps_may_miss_an_end(#[values("gm45", "skylake", "icelake")] gpu: &str) {
    let source = "
        @group(0) @binding(0) var<storage> cases: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> ends: array<vec2f>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
            let c = cases[i];
            ends[i] = mix(c.xx, c.yy, c.zw);
        }";
    let mut random = fastrand::Rng::with_seed(1);
    let mut end = || (random.f32() - 0.5) * 2f32.powi(random.i32(-20..20));
    let ends: Vec<[u32; 2]> = (0..64).map(|_| [end(), end()].map(f32::to_bits)).collect();
    let cases: Vec<u32> = ends.iter().flat_map(|&[a, b]| [a, b, 0, 1f32.to_bits()]).collect();
    let inputs = Inputs::of([cases, vec![0; 128]].map(Storage));
    let hits = |flrp, exact| {
        let options = Options { flrp, exact, ..Options::default() };
        inputs.compute(&lowered(source.as_bytes(), Language::Wgsl, gpu, &options))[1] == ends.as_flattened()
    };
    assert!(hits(FlrpChoice::Plan, true) && hits(FlrpChoice::Fast, true) && hits(FlrpChoice::Strict, false));
    assert!(!hits(FlrpChoice::Fast, false));
}
