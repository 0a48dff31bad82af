//! Every operation at every type and width, lowered for each x86 target and run on edge values: by the interpreter,
//! and as machine code where this host can run it. The interpreter's run of the original is the reference.

mod cases;
mod probe;

use probe::Probe;
use rstest::rstest;
use vplan_core::ir::Lanes;
use vplan_costmodel::{Features, Target};

/// Checks every `stride`th case of the whole matrix.
fn check_all(target: Target, vector_bits: Option<u16>, stride: usize, natively: bool) {
    let lane_counts = [2, 4, 8, 16, 32, 64].map(Lanes::fixed);
    let probes = lane_counts.into_iter().flat_map(|lanes| cases::all(&target, lanes));
    let failures: Vec<String> = probes
        .step_by(stride)
        .enumerate()
        .filter_map(|(seed, case)| {
            let mut probe = Probe::new(seed as u64, vector_bits);
            (case.build)(&mut probe);
            probe.check(&target, natively).err().map(|failure| format!("{}: {failure}", case.name))
        })
        .collect();
    assert!(failures.is_empty(), "{} cases fail on {target}:\n{}", failures.len(), failures.join("\n"));
}

fn named(cpu: &str) -> Target {
    Target::named(cpu).expect("the CPU is known")
}

#[rstest]
#[case("x86-64", None)]
#[case("sandybridge", None)]
#[case("haswell", None)]
#[case("skylake-avx512", None)]
#[case("skylake-avx512", Some(256))]
#[case("icelake-server", None)]
#[case("knl", None)]
fn legal_code_means_the_same(#[case] cpu: &str, #[case] vector_bits: Option<u16>) {
    check_all(named(cpu), vector_bits, 1, false);
}

#[test]
fn machine_code_means_the_same_with_avx2() {
    check_all(named("haswell"), None, 1, true);
}

#[rstest]
#[case::whole(Features::all())]
#[case::foundation(named("knl").features())]
#[ignore = "needs a CPU with AVX-512"]
fn machine_code_means_the_same_on_an_avx512_host(#[case] allowed: Features) {
    let host = Target::host();
    assert!(host.has(Features::AVX512F), "this CPU lacks AVX-512");
    check_all(host.with_features(host.features() & allowed), None, 1, true);
}
