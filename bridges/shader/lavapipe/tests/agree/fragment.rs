//! Rendered fragment shaders.

use rstest::rstest;
use vplan_lowering::gpu::{FlrpChoice, Options};
use vplan_shader::Language;

use crate::device::Bindings;
use crate::{BOUND, differences, floats, lowered};

const BLEND: &str = include_str!("../../../tests/shaders/blend.wgsl");

#[rstest]
#[ignore = "needs lavapipe"]
fn pixels_are_within_the_bound(
    #[values(FlrpChoice::Plan, FlrpChoice::Mesa, FlrpChoice::Strict, FlrpChoice::Fast)] flrp: FlrpChoice,
) {
    let bindings = Bindings::of(BLEND, |binding| floats(binding.into(), 64));
    let expected = bindings.render(BLEND);
    assert!(expected.contains(&0) && expected.iter().any(|&word| word != 0), "some pixels are discarded, and some not");
    for gpu in ["gm45", "skylake", "icelake", "adreno630"] {
        let shader = lowered(BLEND.as_bytes(), Language::Wgsl, gpu, &Options { flrp, ..Options::default() });
        assert_eq!(differences(&expected, &bindings.render(&shader), BOUND), [], "{gpu}:\n{shader}");
    }
}
