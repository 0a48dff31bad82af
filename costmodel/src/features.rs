//! Instruction sets and their optional parts.

use std::fmt;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// x86-64.
    X86,
    /// 32-bit ARMv7-A.
    Arm,
    /// 64-bit Arm.
    AArch64,
    /// 64-bit RISC-V.
    RiscV,
}

impl Architecture {
    /// The architecture that an LLVM triple names, if it is one of these.
    pub fn of_triple(triple: &str) -> Option<Self> {
        match triple.split('-').next()? {
            "x86_64" | "x86_64h" | "amd64" => Some(Self::X86),
            "aarch64" | "arm64" | "arm64e" => Some(Self::AArch64),
            "riscv64" | "riscv64gc" => Some(Self::RiscV),
            name if name.starts_with("armv") || name.starts_with("thumbv") || name == "arm" => Some(Self::Arm),
            _ => None,
        }
    }

    /// The width of an address.
    pub const fn pointer_bits(self) -> u8 {
        match self {
            Self::Arm => 32,
            Self::X86 | Self::AArch64 | Self::RiscV => 64,
        }
    }

    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86 => "x86-64",
            Self::Arm => "armv7",
            Self::AArch64 => "aarch64",
            Self::RiscV => "riscv64",
        }
    }
}

/// Declares each feature with LLVM's name for it and the features that it builds on.
macro_rules! features {
    ($($flag:ident = $bit:literal $name:literal $(needs $($base:ident)+)?,)*) => {
        bitflags::bitflags! {
            /// The optional instructions that code may use. A target's set holds all that its members build on.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Features: u64 {
                $(#[doc = concat!("LLVM's `", $name, "`.")] const $flag = 1 << $bit;)*
            }
        }

        /// Each feature comes after those that it builds on.
        const FEATURES: &[(Features, &str, Features)] =
            &[$((Features::$flag, $name, Features::empty()$($(.union(Features::$base))+)?),)*];
    };
}

features! {
    SSE2 = 0 "sse2",
    SSE3 = 1 "sse3" needs SSE2,
    SSSE3 = 2 "ssse3" needs SSE3,
    SSE41 = 3 "sse4.1" needs SSSE3,
    SSE42 = 4 "sse4.2" needs SSE41,
    POPCNT = 5 "popcnt",
    AVX = 6 "avx" needs SSE42,
    AVX2 = 7 "avx2" needs AVX,
    FMA = 8 "fma" needs AVX,
    BMI1 = 9 "bmi",
    BMI2 = 10 "bmi2",
    LZCNT = 11 "lzcnt",
    GFNI = 12 "gfni" needs SSE2,
    AVX_VNNI = 13 "avxvnni" needs AVX2,
    F16C = 24 "f16c" needs AVX,
    AVX512F = 14 "avx512f" needs AVX2 FMA F16C,
    AVX512CD = 15 "avx512cd" needs AVX512F,
    AVX512VL = 16 "avx512vl" needs AVX512F,
    AVX512BW = 17 "avx512bw" needs AVX512F,
    AVX512DQ = 18 "avx512dq" needs AVX512F,
    AVX512VNNI = 19 "avx512vnni" needs AVX512F,
    AVX512VBMI = 20 "avx512vbmi" needs AVX512BW,
    AVX512VBMI2 = 21 "avx512vbmi2" needs AVX512BW,
    AVX512BITALG = 22 "avx512bitalg" needs AVX512BW,
    AVX512VPOPCNTDQ = 23 "avx512vpopcntdq" needs AVX512F,
    AVX512BF16 = 25 "avx512bf16" needs AVX512BW,
    AVX512FP16 = 26 "avx512fp16" needs AVX512BW,
    NEON = 32 "neon",
    VFP4 = 33 "vfp4",
    DOTPROD = 34 "dotprod" needs NEON,
    I8MM = 35 "i8mm" needs NEON,
    FP16 = 38 "fullfp16" needs NEON,
    BF16 = 39 "bf16" needs NEON,
    SVE = 36 "sve" needs NEON FP16,
    SVE2 = 37 "sve2" needs SVE,
    RVV = 48 "v",
    ZBB = 49 "zbb",
    ZVBB = 50 "zvbb",
}

impl Features {
    /// These and all that they build on.
    pub const fn with_bases(mut self) -> Self {
        let mut index = FEATURES.len();
        while index > 0 {
            index -= 1;
            if self.contains(FEATURES[index].0) {
                self = self.union(FEATURES[index].2);
            }
        }
        self
    }

    /// These, less `removed` and all that builds on it.
    pub fn without(self, removed: Self) -> Self {
        FEATURES
            .iter()
            .fold(self - removed, |kept, &(flag, _, bases)| if kept.contains(bases) { kept } else { kept - flag })
    }

    /// These after a list such as `+avx2,-fma`. Names that no form depends on are skipped.
    pub fn edited(self, list: &str) -> Self {
        list.split(',').filter_map(|item| item.trim().split_at_checked(1)).fold(self, |features, (sign, name)| {
            match (sign, FEATURES.iter().find(|feature| feature.1.eq_ignore_ascii_case(name))) {
                ("+", Some(&(flag, ..))) => features | flag.with_bases(),
                ("-", Some(&(flag, ..))) => features.without(flag),
                _ => features,
            }
        })
    }

    /// Whether they include arithmetic on `f16`, and not only its conversions.
    pub fn compute_in_f16(self) -> bool {
        self.intersects(Self::AVX512FP16.union(Self::FP16))
    }

    /// LLVM's name for each.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        FEATURES.iter().filter(move |feature| self.contains(feature.0)).map(|feature| feature.1)
    }
}

impl fmt::Display for Features {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&self.names().collect::<Vec<_>>().join(" "))
    }
}
