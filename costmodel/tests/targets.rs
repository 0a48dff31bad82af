//! Naming targets, and reading their tables.

use rstest::rstest;
use vplan_costmodel::{Architecture, Class, Element, Family, Features, Pressure, Target, TargetError, Timing};

fn timing(cpu: &str, class: Class) -> Timing {
    Target::named(cpu).unwrap().pipeline().timing(class).expect("the core has the class")
}

/// Cycles for one of each class, with no dependences among them.
fn throughput(cpu: &str, classes: &[Class]) -> f32 {
    let mut pressure = Pressure::default();
    for &class in classes {
        pressure.add(&timing(cpu, class).work, 1.0);
    }
    pressure.busiest().cycles
}

#[rstest]
#[case("Haswell", "haswell", "Haswell")]
#[case("BROADWELL", "broadwell", "Haswell")]
#[case("cortex-a76", "cortex-a76", "Neoverse N1")]
#[case("rv64gcv", "rv64gcv", "SiFive P670")]
fn names_ignore_case_and_cover_kindred_cores(#[case] given: &str, #[case] name: &str, #[case] model: &str) {
    let target = Target::named(given).unwrap();
    assert_eq!((target.name(), target.pipeline().core.name), (name, model));
}

#[rstest]
#[case("hasswell", "haswell")]
#[case("skylake_avx512", "skylake-avx512")]
#[case("zen4", "znver4")]
#[case("neoverse_v2", "neoverse-v2")]
fn an_unknown_name_suggests_the_nearest(#[case] given: &str, #[case] meant: &str) {
    let Err(TargetError::UnknownCpu { nearest, .. }) = Target::named(given) else { panic!("{given} is not a CPU") };
    assert!(nearest.contains(&meant), "{nearest:?}");
}

#[rstest]
#[case("x86_64-pc-linux-gnu", "future", "+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt", "haswell")]
#[case("x86_64-pc-linux-gnu", "future", "+avx512vl,+avx512bw,+avx512dq,+avx512cd", "skylake-avx512")]
#[case("x86_64-pc-linux-gnu", "neoverse-n1", "", "x86-64")]
#[case("aarch64-unknown-linux-gnu", "future", "+dotprod,+i8mm,+sve2", "neoverse-v2")]
fn an_unknown_cpu_in_a_file_falls_back_by_its_features(
    #[case] triple: &str,
    #[case] cpu: &str,
    #[case] features: &str,
    #[case] expected: &str,
) {
    let (target, fallback) = Target::from_llvm(triple, Some(cpu), Some(features)).unwrap();
    assert_eq!(fallback.map(|fallback| fallback.chosen), Some(expected));
    assert!(Features::SSE2.union(Features::NEON).edited(features).contains(target.features()));
}

#[test]
fn removing_a_feature_removes_what_builds_on_it() {
    let (target, fallback) = Target::from_llvm("x86_64-linux", Some("icelake-server"), Some("-avx2")).unwrap();
    assert_eq!(fallback, None);
    assert!(target.has(Features::AVX) && !target.features().intersects(Features::AVX512F | Features::AVX512VBMI2));
    assert_eq!(target.fixed_widths(), [128, 256]);
}

#[rstest]
#[case("x86_64-linux", "znver2", "+avx512f", Family::CompareToMask)]
#[case("x86_64-linux", "haswell", "+avxvnni", Family::Dot)]
#[case("x86_64-linux", "sandybridge", "+avx2", Family::Gather)]
#[case("aarch64-linux", "cortex-a53", "+sve", Family::Gather)]
fn a_cpu_with_added_features_gets_a_model_that_has_them(
    #[case] triple: &str,
    #[case] cpu: &str,
    #[case] features: &str,
    #[case] family: Family,
) {
    let (target, _) = Target::from_llvm(triple, Some(cpu), Some(features)).unwrap();
    assert!(target.pipeline().timing(Class::vector(family, 32, 128)).is_some());
}

#[test]
fn an_architecture_with_no_model_is_an_error() {
    let error = Target::from_llvm("powerpc64le-linux", None, None).unwrap_err();
    assert_eq!(error, TargetError::UnknownArchitecture("powerpc64le-linux".into()));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_host_has_only_what_the_processor_reports() {
    let host = Target::named("Native").unwrap();
    assert_eq!(host.has(Features::AVX2), is_x86_feature_detected!("avx2"));
    assert_eq!(host.has(Features::AVX512VNNI), is_x86_feature_detected!("avx512vnni"));
}

/// The build checks each table against the families that it claims; this checks the claims against the features.
#[rstest]
#[case(Features::AVX2, Family::Gather)]
#[case(Features::AVX512F, Family::Scatter)]
#[case(Features::AVX512F, Family::CompareToMask)]
#[case(Features::AVX512VNNI, Family::Dot)]
#[case(Features::AVX_VNNI, Family::Dot)]
#[case(Features::NEON, Family::Load3)]
#[case(Features::DOTPROD, Family::Dot)]
#[case(Features::SVE, Family::OrderedSum)]
#[case(Features::RVV, Family::LoadStrided)]
fn a_feature_brings_its_families(#[case] feature: Features, #[case] family: Family) {
    for target in Target::all().filter(|target| target.has(feature)) {
        assert!(target.pipeline().timing(Class::vector(family, 32, 128)).is_some(), "{target}");
    }
}

#[test]
fn all_work_goes_to_units_that_exist_and_wider_is_never_cheaper() {
    for target in Target::all() {
        let pipeline = target.pipeline();
        let widest = if target.architecture() == Architecture::RiscV { 1024 } else { 256 };
        for (&family, element) in Family::ALL.iter().flat_map(|family| Element::ALL.map(|element| (family, element))) {
            let [narrow, wide] = [128, widest].map(|bits| Class::vector(family, element.bits(), bits));
            let Some(timing) = pipeline.timing(narrow) else { continue };
            assert!(timing.work.iter().flat_map(|work| work.units.iter()).all(|unit| unit < pipeline.core.units.len()));
            if target.fixed_widths().contains(&widest) || widest > 256 {
                assert!(throughput(target.name(), &[narrow]) <= throughput(target.name(), &[wide]), "{target} {wide}");
            }
        }
    }
}

#[rstest]
#[case::three_adders("skylake-avx512", Class::vector(Family::Add, 32, 256), 1.0 / 3.0)]
#[case::port_one_closes("skylake-avx512", Class::vector(Family::Add, 32, 512), 0.5)]
#[case::two_turns("znver4", Class::vector(Family::FloatMultiply, 32, 512), 1.0)]
#[case::one_turn("znver5", Class::vector(Family::FloatMultiply, 32, 512), 0.5)]
#[case::intel_masked_store("haswell", Class::vector(Family::StoreVectorMasked, 32, 256), 1.0)]
#[case::zen_masked_store("znver3", Class::vector(Family::StoreVectorMasked, 32, 256), 18.0)]
#[case::zen_gather("znver3", Class::vector(Family::Gather, 32, 256), 14.0)]
#[case::register_group("rv64gcv", Class::vector(Family::Add, 32, 1024), 4.0)]
fn throughput_of_one_class(#[case] cpu: &str, #[case] class: Class, #[case] cycles: f32) {
    assert_eq!(throughput(cpu, &[class]), cycles);
}

#[test]
fn work_on_overlapping_units_is_spread_over_their_union() {
    // Multiply-adds go to p0 or p1, and additions to p1 or p5.
    let (fused, add) = (Class::vector(Family::FloatMultiplyAdd, 32, 256), Class::vector(Family::Add, 32, 256));
    assert_eq!(throughput("haswell", &[fused, fused, fused, add, add, add]), 2.0);
}

#[test]
fn an_accumulator_is_forwarded() {
    let fused = timing("neoverse-n1", Class::vector(Family::FloatMultiplyAdd, 32, 128));
    assert_eq!((fused.latency, fused.accumulator_latency), (4.0, 2.0));
}
