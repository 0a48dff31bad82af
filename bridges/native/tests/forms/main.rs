//! Every operation at every type and width, lowered for each x86 target and for Neon and run on edge values: by the interpreter,
//! and as machine code where this host can run it. The interpreter's run of the original is the reference.

mod cases;
mod probe;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cases::Case;
use probe::Probe;
use rstest::rstest;
use vplan_core::ir::Lanes;
use vplan_costmodel::{Features, Target};

/// The number that picks the sample and its values: `VPLAN_FORMS_SAMPLE`, or else another one each time.
fn sample() -> usize {
    std::env::var("VPLAN_FORMS_SAMPLE")
        .map_or_else(|_| fastrand::usize(..1 << 16), |number| number.parse().expect("VPLAN_FORMS_SAMPLE is a number"))
}

/// The places of the cases whose name holds one of the `|`-separated parts of `wanted`, each of which must match.
fn matching(cases: &[Case], wanted: &str) -> Vec<usize> {
    let unmatched = wanted.split('|').find(|part| !cases.iter().any(|case| case.name.contains(part)));
    assert_eq!(unmatched, None, "no case has this part of VPLAN_FORMS in its name");
    (0..cases.len()).filter(|&place| wanted.split('|').any(|part| cases[place].name.contains(part))).collect()
}

/// Checks the cases that `VPLAN_FORMS` names, or without that variable every `stride`th.
fn check_all(target: Target, stride: usize, natively: bool) {
    let cases = [2, 4, 8, 16, 32, 64].into_iter().flat_map(|lanes| cases::all(&target, Lanes::fixed(lanes)));
    let (cases, sample): (Vec<Case>, _) = (cases.collect(), sample());
    let chosen = match std::env::var("VPLAN_FORMS") {
        Ok(wanted) => matching(&cases, &wanted),
        Err(_) => (sample % stride..cases.len()).step_by(stride).collect(),
    };
    let check = |place: usize| {
        let (case, mut probe) = (&cases[place], Probe::new((sample << 32 | place) as u64));
        (case.build)(&mut probe);
        let outcome = catch_unwind(AssertUnwindSafe(|| probe.check(&target, natively)));
        outcome.unwrap_or_else(|_| Err("it panics".into())).err().map(|failure| format!("{}: {failure}", case.name))
    };
    let failures: Vec<String> = chosen.into_iter().filter_map(check).collect();
    let (count, failures) = (failures.len(), failures.join("\n"));
    assert_eq!(count, 0, "on {target}, with VPLAN_FORMS_SAMPLE={sample}, these cases fail:\n{failures}");
}

#[test]
#[should_panic = "no case has this part"]
fn a_misspelt_name_fails() {
    matching(&cases::all(&named("haswell"), Lanes::fixed(4)), "add|no such case");
}

fn named(cpu: &str) -> Target {
    Target::named(cpu).expect("the CPU is known")
}

#[rstest]
#[case("x86-64", None)]
#[case("sandybridge", None)]
#[case("haswell", None)]
#[case("haswell", Some(128))]
#[case("skylake-avx512", None)]
#[case("skylake-avx512", Some(256))]
#[case("icelake-server", None)]
#[case("icelake-server", Some(128))]
#[case("knl", None)]
#[case("neoverse-n1", None)]
fn legal_code_means_the_same(#[case] cpu: &str, #[case] vector_bits: Option<u32>) {
    check_all(vector_bits.into_iter().fold(named(cpu), Target::with_vector_bits), 61, false);
}

#[test]
#[cfg(target_arch = "aarch64")]
fn machine_code_means_the_same_with_neon() {
    check_all(Target::host(), 11, true);
}

#[rstest]
#[cfg(target_arch = "x86_64")]
fn machine_code_means_the_same_up_to_avx2(#[values("x86-64", "core2", "nehalem", "sandybridge", "haswell")] cpu: &str) {
    check_all(named(cpu), 11, true);
}

#[rstest]
#[case::whole(Features::all())]
#[case::foundation(named("knl").features())]
#[ignore = "needs a CPU with AVX-512"]
fn machine_code_means_the_same_on_an_avx512_host(#[case] allowed: Features) {
    let host = Target::host();
    assert!(host.has(Features::AVX512F), "this CPU lacks AVX-512");
    check_all(host.with_features(host.features() & allowed), 11, true);
}
