//! The processor that this process runs on.

use crate::{Architecture, Features};

/// What could be learned about the host.
pub(crate) struct Host {
    pub architecture: Architecture,
    pub features: Features,
    /// Its kind, where `features` alone would suggest another.
    pub name: Option<&'static str>,
}

/// The features among these that `has!` reports.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! detected {
    ($($name:tt $flag:ident),*) => { Features::empty() $(| if has!($name) { Features::$flag } else { Features::empty() })* };
}

#[cfg(target_arch = "x86_64")]
pub(crate) fn detect() -> Host {
    use std::arch::is_x86_feature_detected as has;
    let features = detected!(
        "sse2" SSE2, "sse3" SSE3, "ssse3" SSSE3, "sse4.1" SSE41, "sse4.2" SSE42, "popcnt" POPCNT, "avx" AVX,
        "avx2" AVX2, "fma" FMA, "bmi1" BMI1, "bmi2" BMI2, "lzcnt" LZCNT, "gfni" GFNI, "avxvnni" AVX_VNNI,
        "avx512f" AVX512F, "avx512cd" AVX512CD, "avx512vl" AVX512VL, "avx512bw" AVX512BW, "avx512dq" AVX512DQ,
        "avx512vnni" AVX512VNNI, "avx512vbmi" AVX512VBMI, "avx512vbmi2" AVX512VBMI2, "avx512bitalg" AVX512BITALG,
        "avx512vpopcntdq" AVX512VPOPCNTDQ, "f16c" F16C, "avx512bf16" AVX512BF16, "avx512fp16" AVX512FP16
    );
    // Only AMD has SSE4a, and Intel added XSAVEC with Skylake.
    let name = match (has!("sse4a"), has!("avx512f"), has!("avxvnni")) {
        (true, true, true) => Some("znver5"),
        (true, true, false) => Some("znver4"),
        (true, false, _) => has!("avx2").then_some("znver3"),
        (false, false, false) => (has!("avx2") && has!("xsavec")).then_some("skylake"),
        (false, ..) => None,
    };
    Host { architecture: Architecture::X86, features, name }
}

#[cfg(target_arch = "aarch64")]
pub(crate) fn detect() -> Host {
    use std::arch::is_aarch64_feature_detected as has;
    static CORE: std::sync::LazyLock<Option<&str>> = std::sync::LazyLock::new(|| match std::env::consts::OS {
        "windows" => crate::arm_cores::in_identifier(&std::env::var("PROCESSOR_IDENTIFIER").ok()?),
        // One model serves all of Apple's cores, and only their features tell them apart.
        _ if cfg!(target_vendor = "apple") => Some(if has!("i8mm") { "apple-m2" } else { "apple-m1" }),
        _ => crate::arm_cores::in_cpuinfo(&std::fs::read_to_string("/proc/cpuinfo").ok()?),
    });
    let features =
        detected!("neon" NEON, "dotprod" DOTPROD, "i8mm" I8MM, "fp16" FP16, "bf16" BF16, "sve" SVE, "sve2" SVE2);
    let name = CORE.filter(|name| crate::cpus::find(name).is_some_and(|(cpu, _)| cpu.can_price(features)));
    Host { architecture: Architecture::AArch64, features, name }
}

/// Stable Rust cannot ask other processors for their vector units, so none is assumed.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) fn detect() -> Host {
    let architecture = Architecture::of_triple(std::env::consts::ARCH).unwrap_or(Architecture::X86);
    Host { architecture, features: Features::empty(), name: None }
}
