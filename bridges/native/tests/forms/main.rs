//! Every operation at every type and width, lowered for each x86 target and run on edge values: by the interpreter,
//! and as machine code where this host can run it. The interpreter's run of the original is the reference.

mod cases;
mod probe;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cases::Case;
use probe::Probe;
use rstest::rstest;
use vplan_core::ir::Lanes;
use vplan_costmodel::{Features, Target};

/// Checks the cases whose name holds one of the `|`-separated parts of `VPLAN_FORMS`, or without that variable every `stride`th.
fn check_all(target: Target, vector_bits: Option<u16>, stride: usize, natively: bool) {
    let wanted = std::env::var("VPLAN_FORMS").ok();
    let all = [2, 4, 8, 16, 32, 64].into_iter().flat_map(|lanes| cases::all(&target, Lanes::fixed(lanes)));
    let is_chosen = |(place, case): &(usize, Case)| match &wanted {
        Some(text) => text.split('|').any(|part| case.name.contains(part)),
        None => place % stride == 0,
    };
    let check = |(place, case): (usize, Case)| {
        let mut probe = Probe::new(place as u64, vector_bits);
        (case.build)(&mut probe);
        let outcome = catch_unwind(AssertUnwindSafe(|| probe.check(&target, natively)));
        outcome.unwrap_or_else(|_| Err("it panics".into())).err().map(|failure| format!("{}: {failure}", case.name))
    };
    let failures: Vec<String> = all.enumerate().filter(is_chosen).filter_map(check).collect();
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
    check_all(named(cpu), vector_bits, 61, false);
}

#[test]
fn machine_code_means_the_same_with_avx2() {
    check_all(named("haswell"), None, 11, true);
}

#[rstest]
#[case::whole(Features::all())]
#[case::foundation(named("knl").features())]
#[ignore = "needs a CPU with AVX-512"]
fn machine_code_means_the_same_on_an_avx512_host(#[case] allowed: Features) {
    let host = Target::host();
    assert!(host.has(Features::AVX512F), "this CPU lacks AVX-512");
    check_all(host.with_features(host.features() & allowed), None, 11, true);
}
