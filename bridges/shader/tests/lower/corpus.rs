//! Other people's shaders, from the folder `shared/shaders` beside the repository.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use rstest::rstest;
use vplan_core::ir::{BinaryOp, Op, ShadingOp};
use vplan_costmodel::gpu::{Gpu, GpuFeatures};
use vplan_lowering::gpu::{FlrpChoice, Options};
use vplan_shader::{Language, Module};

use crate::{assert_outputs_are_valid, bytes_of, lower};

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared/shaders")
}

/// Each shader whose name ends in `extension`, by its path within the folder.
fn read_all(extension: &str, language: Language) -> BTreeMap<String, Result<Module, vplan_shader::Error>> {
    let mut modules = BTreeMap::new();
    for group in ["paper", "transitions", "vello"] {
        let paths = folder().join(group).read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|found| found == extension)) {
            let name = format!("{group}/{}", path.file_name().unwrap().display());
            modules.insert(name, Module::read(&std::fs::read(path).unwrap(), language));
        }
    }
    modules
}

static MODULES: LazyLock<BTreeMap<String, Module>> = LazyLock::new(|| {
    let modules = read_all("spv", Language::SpirV).into_iter().chain(read_all("wgsl", Language::Wgsl));
    modules.map(|(name, module)| (name.clone(), module.expect(&name))).collect()
});

/// Spearman's coefficient.
fn rank_correlation(pairs: &[[u32; 2]]) -> f64 {
    let centred_rank = |side: usize, pair: &[u32; 2]| {
        pairs.iter().map(|other| f64::from(pair[side].cmp(&other[side]) as i8)).sum::<f64>()
    };
    let product = |x, y| pairs.iter().map(|pair| centred_rank(x, pair) * centred_rank(y, pair)).sum::<f64>();
    product(0, 1) / (product(0, 0) * product(1, 1)).sqrt()
}

#[rstest]
#[ignore = "needs ../shared/shaders"]
fn no_choice_hurts_and_counts_follow_the_drivers(
    #[values("gm45", "ironlake", "skylake", "icelake", "adreno330", "adreno630", "gcn", "rdna2")] gpu: &str,
) {
    assert_eq!(MODULES.len(), 158);
    let (mut flrp_gains, mut amul_gains, mut counts) = (Vec::new(), Vec::new(), BTreeMap::new());
    // Each of the large shaders goes to one GPU, which keeps the test short.
    let is_turn = |place: usize| Gpu::ALL[place % Gpu::ALL.len()].name == gpu;
    let chosen = MODULES.iter().enumerate().filter(|&(place, (name, _))| {
        name.starts_with("transitions") || is_turn(place) || gpu == "adreno630" && name.starts_with("vello")
    });
    for (_, (name, module)) in chosen {
        let (body, usual) = (&module.entries[0].body, Options::default());
        let lowered = lower(body, gpu, usual);
        module.to_wgsl(&[&lowered.plan]).expect(name);
        let gain = |options: Options| {
            let baseline = lower(body, gpu, options).statistics;
            assert!(lowered.statistics.is_no_worse_than(&baseline), "{name} against {options:?}");
            Some(baseline.instructions - lowered.statistics.instructions).filter(|&gain| gain > 0)
        };
        let has = |op: Op| body.plan.recipes.values().any(|recipe| recipe.op() == Some(&op));
        let features = crate::gpu(gpu).features;
        if has(Op::Shading(ShadingOp::Flrp)) || features.contains(GpuFeatures::LRP) {
            flrp_gains.extend(gain(Options { flrp: FlrpChoice::Mesa, ..usual }));
        }
        if features.contains(GpuFeatures::MUL24)
            && (has(Op::Shading(ShadingOp::Amul)) || has(Op::Binary(BinaryOp::Mul)))
        {
            amul_gains.extend(gain(Options { narrows_multiplies: false, ..usual }));
        }
        counts.insert(name.as_str(), lowered.statistics.instructions);
    }
    let [flrp, amul] =
        [&flrp_gains, &amul_gains].map(|gains| format!("{} in {} shaders", gains.iter().sum::<u32>(), gains.len()));
    println!("{gpu}: {} instructions; flrp saves {flrp}; amul saves {amul}", counts.values().sum::<u32>());
    assert!(!flrp_gains.is_empty() || !["gm45", "ironlake", "icelake"].contains(&gpu));
    assert!(!amul_gains.is_empty() || gpu != "adreno630");

    let table = std::fs::read_to_string(folder().join("driver-counts.tsv")).unwrap();
    let rows = table.lines().map(|line| line.split('\t').collect_vec()).collect_vec();
    let Some(column) = rows[0].iter().position(|&name| name == gpu) else { return assert_eq!(gpu, "adreno330") };
    let pairs = rows[1..].iter().filter_map(|row| Some([counts[row[0]], row[column].parse().ok()?])).collect_vec();
    let correlation = rank_correlation(&pairs);
    println!("{gpu}: rank correlation {correlation:.3} over {} shaders", pairs.len());
    assert!(pairs.len() > 100 && correlation >= 0.9);
}

#[test]
#[ignore = "needs glslang-tools and ../shared/shaders"]
fn glsl_is_read() {
    let modules = read_all("frag", Language::GlslFragment);
    assert_eq!(modules.len(), 138);
    for (place, (name, module)) in modules.into_iter().enumerate() {
        let module = module.expect(&name);
        if place % 8 == 0 {
            assert_outputs_are_valid(&module, &lower(&module.entries[0].body, "skylake", Options::default()).plan);
        }
    }
}

#[test]
#[ignore = "needs spirv-val and ../shared/shaders"]
fn spirv_output_passes_spirv_val() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for ((name, module), (gpu, exact)) in
        MODULES.iter().zip([("adreno630", false), ("skylake", false), ("gm45", true)].iter().cycle()).step_by(4)
    {
        let plan = lower(&module.entries[0].body, gpu, Options { exact: *exact, ..Options::default() }).plan;
        std::fs::write(&file, bytes_of(&module.to_spirv(&[&plan], *exact).unwrap())).unwrap();
        let output = Command::new("spirv-val").args(["--target-env", "vulkan1.1"]).arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
