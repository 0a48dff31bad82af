//! Vello's shaders, from the folder `shared/shaders` beside the repository.

use std::path::Path;

use vplan::Options;
use vplan::shader::{Language, Pipeline, Shader};

/// On zeros, each has little to do but still goes through its barriers.
#[test]
#[ignore = "needs the corpus"]
fn vello_compiles_and_agrees_with_the_interpreter() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/shaders/vello");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| Language::of_path(path).is_some()).collect();
    assert_eq!(paths.len(), 20);
    for path in paths {
        let shader = Shader::parse("vello", &std::fs::read(&path).unwrap(), Language::Wgsl).unwrap();
        let compute = shader.jit(&Pipeline::new(), &Options::new()).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let mut reasons = compute.remarks().iter().filter_map(|remark| remark.declined());
        assert!(compute.fallback().is_none() && reasons.all(|reason| reason.code() != "internal"), "{path:?}");
        let results = [false, true].map(|is_interpreted| {
            let mut buffers = vec![vec![0u32; 1 << 14]; compute.bindings().len()];
            let dispatch =
                compute.bindings().iter().zip(&mut buffers).fold(compute.dispatch(), |all, (binding, words)| {
                    let (group, number) = binding.slot().unwrap();
                    match binding.format() {
                        Some(_) => all.texture(group, number, words, [16, 16, 1]),
                        None => all.buffer(group, number, words),
                    }
                });
            if is_interpreted { dispatch.interpret([1; 3]) } else { dispatch.run([1; 3]) }.unwrap();
            buffers
        });
        assert!(results[0] == results[1], "{path:?}");
    }
}
