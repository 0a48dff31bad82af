//! Other people's shaders, from the folder `shared/shaders` beside the repository.

use std::path::PathBuf;

use vplan_costmodel::gpu::Gpu;
use vplan_lowering::gpu::Options;
use vplan_shader::Language;

use crate::device::Bindings;
use crate::{differences, floats, lowered, spirv_as_wgsl};

/// lavapipe filters textures with eight bits of weight, so the least change in a coordinate can move a result this far.
const FILTERED_BOUND: f32 = 1.0 / 128.0;

fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/shaders").join(folder);
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|found| found == extension));
    files.sort();
    files
}

/// Of every seventh shader, 99% of the components agree. The rest are at edges, or come from hashes such as
/// `fract(sin(x) * 43758.5)`, where one rounding changes everything; for the same reason the shaders are lowered exactly.
#[test]
#[ignore = "needs lavapipe and ../shared/shaders"]
fn fragment_shaders_render_the_same() {
    let paths = [files("transitions", "spv"), files("paper", "spv")].concat();
    assert_eq!(paths.len(), 138);
    for (path, gpu) in paths.iter().zip(Gpu::ALL.iter().cycle()).step_by(7) {
        let source = std::fs::read(path).unwrap();
        let original = spirv_as_wgsl(&source);
        let bindings = Bindings::of(&original, |binding| floats(binding.into(), 256));
        let shader = lowered(&source, Language::SpirV, gpu.name, &Options { exact: true, ..Options::default() });
        let expected = bindings.render(&original);
        let wrong = differences(&expected, &bindings.render(&shader), FILTERED_BOUND).len();
        assert!(wrong * 100 <= expected.len(), "{wrong} components differ in {} on {}", path.display(), gpu.name);
    }
}
