//! Other people's shaders, from the folder `shared/shaders` beside the repository.

use std::path::PathBuf;

use vplan_costmodel::gpu::Gpu;
use vplan_lowering::gpu::{Options, lower};
use vplan_shader::{Language, Module};

use crate::fragment::render;
use crate::vulkan::Inputs;
use crate::vulkan::Resource::{Sampler, Texture, Uniform};
use crate::{differences, floats, tools};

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
#[ignore = "needs lavapipe, spirv-tools and ../shared/shaders"]
fn fragment_shaders_render_the_same() {
    let paths = [files("transitions", "spv"), files("paper", "spv")].concat();
    assert_eq!(paths.len(), 138);
    for (path, gpu) in paths.iter().zip(Gpu::ALL.iter().cycle()).step_by(7) {
        let original = tools::words_of(&std::fs::read(path).unwrap());
        let inputs = Inputs::of([Uniform(floats(0, 256)), Sampler, Texture, Texture, Texture]);
        let expected = render(&inputs, original.clone());
        let source = std::fs::read(path.with_extension("frag")).unwrap();
        let without_glslang = Module::read_without_glslang(&source, Language::GlslFragment);
        for module in
            [Module::read(bytemuck::cast_slice(&original), Language::SpirV).unwrap()].into_iter().chain(without_glslang)
        {
            let plan = lower(&module.entries[0].body, gpu, &Options { exact: true, ..Options::default() }).plan;
            // The driver is left as free with it as with the original.
            let shader = tools::validated(module.to_spirv(&[&plan], false).unwrap());
            let wrong = differences(&expected, &render(&inputs, shader), FILTERED_BOUND).len();
            assert!(wrong * 100 <= expected.len(), "{wrong} components differ in {} on {}", path.display(), gpu.name);
        }
    }
}
