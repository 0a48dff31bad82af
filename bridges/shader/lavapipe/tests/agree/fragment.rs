//! Rendered fragment shaders.

use rstest::rstest;
use vplan_lowering::gpu::{FlrpChoice, Options};
use vplan_shader::Language;

use crate::tools::naga;
use crate::vulkan::{Inputs, Resource};
use crate::{BOUND, differences, floats, lowered};

const BLEND: &str = include_str!("../../../tests/shaders/blend.wgsl");

const FULL_SCREEN: &str = "
    struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f, @location(1) other: vec2f }
    @vertex fn main(@builtin(vertex_index) index: u32) -> Corner {
        let uv = vec2f(vec2(index & 1, index >> 1)) * 2.0;
        return Corner(vec4(uv * 2.0 - 1.0, 0.0, 1.0), uv + vec2(0.0013, 0.0031), uv.yx - 0.4871);
    }";

/// Runs a fragment shader for every pixel, with two pairs of coordinates as its inputs.
pub fn render(inputs: &Inputs, fragment: Vec<u32>) -> Vec<u32> {
    inputs.render(&[("vert", naga(FULL_SCREEN)), ("frag", fragment)])
}

#[rstest]
#[ignore = "needs lavapipe"]
fn pixels_are_within_the_bound(
    #[values(FlrpChoice::Plan, FlrpChoice::Mesa, FlrpChoice::Strict, FlrpChoice::Fast)] flrp: FlrpChoice,
) {
    let inputs = Inputs::of([Resource::Uniform(floats(0, 64)), Resource::Texture, Resource::Sampler]);
    let expected = render(&inputs, naga(BLEND));
    assert!(expected.contains(&0) && expected.iter().any(|&word| word != 0), "some pixels are discarded, and some not");
    for gpu in ["gm45", "skylake", "icelake", "adreno630"] {
        let shader = lowered(BLEND.as_bytes(), Language::Wgsl, gpu, &Options { flrp, ..Options::default() });
        assert_eq!(differences(&expected, &render(&inputs, shader), BOUND), [], "{gpu}");
    }
}
