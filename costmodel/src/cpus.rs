//! The processors that have a name.

use crate::Architecture::{self, AArch64, Arm, RiscV, X86};
use crate::cores::*;
use crate::{Features, Pipeline};

/// Processors that share a pipeline model and a feature set.
#[derive(Debug)]
pub(crate) struct Cpu {
    /// LLVM's names for them; the first is the usual one.
    pub names: &'static [&'static str],
    pub architecture: Architecture,
    pub features: Features,
    pub pipeline: &'static Pipeline,
    /// The vscale to tune for, where vectors are scalable.
    pub vscale: u32,
}

macro_rules! with {
    ($base:expr $(, $flag:ident)*) => { $base$(.union(Features::$flag))*.with_bases() };
}

const NONE: Features = Features::empty();
const V1: Features = with!(NONE, SSE2);
const V2: Features = with!(V1, SSE42, POPCNT);
const V3: Features = with!(V2, AVX2, FMA, F16C, BMI1, BMI2, LZCNT);
const V4: Features = with!(V3, AVX512CD, AVX512VL, AVX512BW, AVX512DQ);
const ICE_LAKE: Features = with!(V4, AVX512VNNI, AVX512VBMI, AVX512VBMI2, AVX512BITALG, AVX512VPOPCNTDQ, GFNI);
const NEON: Features = with!(NONE, NEON);
const V8_2: Features = with!(NEON, DOTPROD, FP16);
const V8_6: Features = with!(V8_2, I8MM, BF16);

/// The features whose instructions have families of their own, for which the tables of other cores have no rows.
const NEW_FAMILIES: Features = with!(NONE, AVX512VNNI, AVX_VNNI, DOTPROD, I8MM, SVE);

impl Cpu {
    /// Whether its table has a row for all that code with `features` may hold.
    pub fn can_price(&self, features: Features) -> bool {
        self.features.contains(features & NEW_FAMILIES)
    }
}

const fn cpu(
    architecture: Architecture,
    features: Features,
    pipeline: &'static Pipeline,
    names: &'static [&'static str],
) -> Cpu {
    Cpu { names, architecture, features, pipeline, vscale: 1 }
}

/// Of rows with equal features, the last stands for unknown processors.
pub(crate) static CPUS: &[Cpu] = &[
    cpu(X86, V1, &SANDY_BRIDGE, &["x86-64"]),
    cpu(X86, with!(V1, SSSE3), &SANDY_BRIDGE, &["core2"]),
    cpu(X86, V2, &SANDY_BRIDGE, &["x86-64-v2", "nehalem", "corei7", "westmere"]),
    cpu(X86, with!(V2, AVX), &SANDY_BRIDGE, &["sandybridge", "corei7-avx", "ivybridge", "core-avx-i"]),
    cpu(X86, V3, &ZEN3, &["znver3", "znver2", "znver1"]),
    cpu(X86, V3, &SKYLAKE, &["skylake"]),
    cpu(X86, V3, &HASWELL, &["haswell", "core-avx2", "broadwell", "x86-64-v3"]),
    cpu(
        X86,
        with!(V3, AVX_VNNI, GFNI),
        &GOLDEN_COVE,
        &["alderlake", "raptorlake", "meteorlake", "arrowlake", "lunarlake"],
    ),
    cpu(X86, with!(V3, AVX512CD), &KNIGHTS_LANDING, &["knl", "knm"]),
    cpu(X86, V4, &SKYLAKE, &["skylake-avx512", "skx", "x86-64-v4"]),
    cpu(X86, with!(V4, AVX512VNNI), &SKYLAKE, &["cascadelake", "cooperlake"]),
    cpu(X86, with!(ICE_LAKE, AVX512BF16), &ZEN4, &["znver4"]),
    cpu(X86, ICE_LAKE, &SUNNY_COVE, &["icelake-server", "icelake-client", "tigerlake", "rocketlake"]),
    cpu(X86, with!(ICE_LAKE, AVX_VNNI, AVX512BF16), &ZEN5, &["znver5"]),
    cpu(
        X86,
        with!(ICE_LAKE, AVX_VNNI, AVX512BF16, AVX512FP16),
        &GOLDEN_COVE,
        &["sapphirerapids", "emeraldrapids", "graniterapids"],
    ),
    cpu(Arm, NEON, &CORTEX_A8, &["cortex-a8"]),
    cpu(Arm, NEON, &CORTEX_A9, &["cortex-a9"]),
    cpu(Arm, with!(NEON, VFP4), &CORTEX_A7, &["cortex-a7", "cortex-a5"]),
    cpu(Arm, with!(NEON, VFP4), &CORTEX_A15, &["cortex-a15", "cortex-a12", "cortex-a17"]),
    cpu(AArch64, NEON, &CORTEX_A53, &["cortex-a53", "cortex-a35"]),
    cpu(AArch64, NEON, &NEOVERSE_N1, &["cortex-a72", "cortex-a57", "cortex-a73"]),
    cpu(AArch64, V8_2, &CORTEX_A55, &["cortex-a55"]),
    cpu(AArch64, V8_2, &NEOVERSE_V1, &["cortex-x1"]),
    cpu(AArch64, V8_2, &APPLE_M1, &["apple-m1", "apple-a14"]),
    cpu(AArch64, V8_2, &NEOVERSE_N1, &["neoverse-n1", "cortex-a76", "cortex-a77", "cortex-a78"]),
    cpu(
        AArch64,
        V8_6,
        &APPLE_M1,
        &[
            "apple-m2",
            "apple-m3",
            "apple-m4",
            "apple-m5",
            "apple-a15",
            "apple-a16",
            "apple-a17",
            "apple-a18",
            "oryon-1",
        ],
    ),
    Cpu { vscale: 2, ..cpu(AArch64, with!(V8_6, SVE), &NEOVERSE_V1, &["neoverse-v1"]) },
    cpu(
        AArch64,
        with!(V8_6, SVE2),
        &NEOVERSE_V2,
        &["neoverse-v2", "grace", "neoverse-v3", "cortex-x3", "cortex-x4", "neoverse-n2"],
    ),
    Cpu { vscale: 2, ..cpu(RiscV, with!(NONE, RVV), &SIFIVE_P670, &["rv64gcv"]) },
    Cpu { vscale: 2, ..cpu(RiscV, with!(NONE, RVV, ZBB, ZVBB), &SIFIVE_P670, &["sifive-p670"]) },
];

/// The row that has `name`, and its own spelling of it.
pub(crate) fn find(name: &str) -> Option<(&'static Cpu, &'static str)> {
    CPUS.iter().find_map(|cpu| Some((cpu, *cpu.names.iter().find(|known| known.eq_ignore_ascii_case(name))?)))
}

/// The row that best stands for an unknown processor with `features`.
pub(crate) fn nearest(architecture: Architecture, features: Features) -> &'static Cpu {
    CPUS.iter()
        .filter(|cpu| cpu.architecture == architecture)
        .max_by_key(|cpu| {
            let (shared, lacking) = (cpu.features & features, cpu.features - features);
            (cpu.can_price(features), 2 * shared.bits().count_ones() as i32 - lacking.bits().count_ones() as i32)
        })
        .expect("every architecture has a row")
}
