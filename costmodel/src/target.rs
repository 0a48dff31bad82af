//! A processor to compile for.

use std::fmt;

use vplan_core::ir::Type;

use crate::cpus::{self, CPUS, Cpu};
use crate::{Architecture, Class, Family, Features, Pipeline, System, host};

/// A processor to compile for: what it can execute, how fast, and under which operating system.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    name: &'static str,
    cpu: &'static Cpu,
    features: Features,
    /// The widest fixed vectors that code may use, if that is not up to its features.
    vector_bits: Option<u32>,
    system: System,
}

/// How many registers of each kind an allocator can hand out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// For integers and addresses.
    pub general: u32,
    /// For vectors and floats.
    pub vector: u32,
    /// For masks; none where masks are vectors.
    pub mask: u32,
}

/// Why there is no such target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// No processor has this name.
    #[error("unknown CPU `{name}`; the nearest names are {}", nearest.join(", "))]
    UnknownCpu {
        /// The name as given.
        name: String,
        /// The known names most like it.
        nearest: Vec<&'static str>,
    },
    /// The triple is not for x86-64, little-endian Arm or 64-bit RISC-V.
    #[error("there is no model for the architecture of `{0}`")]
    UnknownArchitecture(String),
}

/// A remark that a file names an unknown processor, and that another stands in for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fallback {
    /// The name in the file.
    pub unknown: String,
    /// The processor whose model is used.
    pub chosen: &'static str,
}

impl fmt::Display for Fallback {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "unknown CPU `{}`; going by its features, it is priced as {}", self.unknown, self.chosen)
    }
}

impl Target {
    fn new(name: &'static str, cpu: &'static Cpu, features: Features) -> Self {
        Self { name, cpu, features, vector_bits: None, system: System::HOST }
    }

    /// The processor with one of LLVM's names, `rv64gcv` or `native`, in any letter case.
    pub fn named(name: &str) -> Result<Self, TargetError> {
        if name.eq_ignore_ascii_case("native") {
            return Ok(Self::host());
        }
        match cpus::find(name) {
            Some((cpu, name)) => Ok(Self::new(name, cpu, cpu.features)),
            None => Err(TargetError::UnknownCpu { name: name.to_owned(), nearest: nearest_names(name) }),
        }
    }

    /// The processor that this runs on: exactly its features, with the nearest model.
    pub fn host() -> Self {
        let host = host::detect();
        match host.name.and_then(cpus::find) {
            Some((cpu, name)) => Self::new(name, cpu, host.features),
            None => Self::nearest(host.architecture, host.features),
        }
    }

    /// The target of an LLVM function, from its module's triple and its `target-cpu` and `target-features`.
    pub fn from_llvm(
        triple: &str,
        cpu: Option<&str>,
        features: Option<&str>,
    ) -> Result<(Self, Option<Fallback>), TargetError> {
        let architecture =
            Architecture::of_triple(triple).ok_or_else(|| TargetError::UnknownArchitecture(triple.to_owned()))?;
        let edits = features.unwrap_or_default();
        let name = cpu.filter(|name| !name.is_empty() && !name.starts_with("generic") && *name != "x86-64");
        if let Some((cpu, name)) = name.and_then(cpus::find).filter(|(cpu, _)| cpu.architecture == architecture) {
            let features = cpu.features.edited(edits);
            let cpu = if cpu.can_price(features) { cpu } else { cpus::nearest(architecture, features) };
            return Ok((Self::new(name, cpu, features), None));
        }
        let baseline = match architecture {
            Architecture::X86 => Features::SSE2,
            Architecture::AArch64 => Features::NEON,
            Architecture::Arm | Architecture::RiscV => Features::empty(),
        };
        let target = Self::nearest(architecture, baseline.edited(edits));
        Ok((target, name.map(|name| Fallback { unknown: name.to_owned(), chosen: target.name })))
    }

    /// One target for each set of kindred processors.
    pub fn all() -> impl Iterator<Item = Self> {
        CPUS.iter().map(|cpu| Self::new(cpu.names[0], cpu, cpu.features))
    }

    fn nearest(architecture: Architecture, features: Features) -> Self {
        let cpu = cpus::nearest(architecture, features);
        Self::new(cpu.names[0], cpu, features)
    }

    /// The same core with only these features, and those that they build on.
    pub fn with_features(self, features: Features) -> Self {
        Self { features: features.with_bases(), ..self }
    }

    /// The same core with no fixed vector wider than `bits`.
    pub fn with_vector_bits(self, bits: u32) -> Self {
        if self.fixed_widths().last().is_none_or(|&widest| widest <= bits) {
            return self;
        }
        // Knights Landing has AVX-512 at full width only.
        let unusable = if self.has(Features::AVX512VL) { Features::empty() } else { Features::AVX512F };
        Self { vector_bits: Some(bits), features: self.features.without(unusable), ..self }
    }

    /// The same under another operating system.
    pub fn with_system(self, system: System) -> Self {
        Self { system, ..self }
    }

    /// The operating system that machine code is for: the host's, unless [`Target::with_system`] has set another.
    pub fn system(&self) -> System {
        self.system
    }

    /// The bound that [`Target::with_vector_bits`] has set.
    pub fn vector_bits(&self) -> Option<u32> {
        self.vector_bits
    }

    /// Its name. That of a host or a fallback is the nearest known processor's, which may have other features.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The other names that give the same model and features.
    pub fn kindred(&self) -> impl Iterator<Item = &'static str> {
        self.cpu.names.iter().copied().filter(|&name| name != self.name)
    }

    /// Its instruction set.
    pub fn architecture(&self) -> Architecture {
        self.cpu.architecture
    }

    /// The model of its timing.
    pub fn pipeline(&self) -> &'static Pipeline {
        self.cpu.pipeline
    }

    /// The optional instructions that code may use.
    pub fn features(&self) -> Features {
        self.features
    }

    /// Whether code may use all of `features`.
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The widths of its fixed-length vector registers in bits, from the least.
    pub fn fixed_widths(&self) -> &'static [u32] {
        let all: &[u32] = match self.architecture() {
            Architecture::X86 if self.has(Features::AVX512F) => &[128, 256, 512],
            Architecture::X86 if self.has(Features::AVX) => &[128, 256],
            Architecture::X86 if self.has(Features::SSE2) => &[128],
            Architecture::Arm | Architecture::AArch64 if self.has(Features::NEON) => &[64, 128],
            Architecture::X86 | Architecture::Arm | Architecture::AArch64 | Architecture::RiscV => &[],
        };
        &all[..all.partition_point(|&width| self.vector_bits.is_none_or(|most| width <= most))]
    }

    /// The bits of one scalable register at vscale 1, if it has any.
    pub fn scalable_width(&self) -> Option<u32> {
        match self.architecture() {
            Architecture::AArch64 => self.has(Features::SVE).then_some(128),
            Architecture::RiscV => self.has(Features::RVV).then_some(64),
            Architecture::X86 | Architecture::Arm => None,
        }
    }

    /// The vscale that prices assume. Code must be right at any.
    pub fn vscale(&self) -> u32 {
        self.cpu.vscale
    }

    /// The registers that hold values.
    pub fn registers(&self) -> Registers {
        let (general, vector, mask) = match self.architecture() {
            Architecture::X86 if self.has(Features::AVX512VL) => (15, 32, 7),
            Architecture::X86 if self.has(Features::AVX512F) => (15, 16, 7),
            Architecture::X86 => (15, 16, 0),
            Architecture::Arm => (13, 16, 0),
            Architecture::AArch64 => (29, 32, if self.has(Features::SVE) { 16 } else { 0 }),
            Architecture::RiscV => (28, 32, 0),
        };
        Registers { general, vector, mask }
    }

    /// Whether scalar code computes `llvm.fmuladd` with one rounding, so that vector code must too.
    pub fn fuses_multiply_add(&self) -> bool {
        match self.architecture() {
            Architecture::X86 => self.has(Features::FMA),
            // LLVM holds the fused instruction to be slow on the Cortex-A5 and A7.
            Architecture::Arm => self.has(Features::VFP4) && self.cpu.names[0] != "cortex-a7",
            Architecture::AArch64 | Architecture::RiscV => true,
        }
    }

    /// Whether vector arithmetic treats subnormal floats as zero, though scalar arithmetic does not.
    pub fn flushes_vector_subnormals(&self) -> bool {
        self.architecture() == Architecture::Arm
    }

    /// The class of an instruction of `family` on values of `ty`.
    pub fn class(&self, family: Family, ty: Type) -> Class {
        let ty = if ty.is_pointer() { ty.with_bits(self.architecture().pointer_bits().into()) } else { ty };
        Class::of(family, ty, self.vscale())
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        let key = |target: &Self| (target.name, target.features, target.vector_bits, target.system);
        key(self) == key(other)
    }
}

impl Eq for Target {}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name)
    }
}

fn nearest_names(unknown: &str) -> Vec<&'static str> {
    let unknown = unknown.to_ascii_lowercase();
    let names = CPUS.iter().flat_map(|cpu| cpu.names).chain(&["native"]);
    let mut scored: Vec<_> = names.map(|&name| (strsim::jaro_winkler(&unknown, name), name)).collect();
    scored.sort_by(|first, second| second.0.total_cmp(&first.0));
    scored.into_iter().take(3).map(|(_, name)| name).collect()
}
