//! GPUs as data: which instructions they have, what those take as operands, what they cost, and how many
//! invocations the registers leave room for.

mod amd;
mod intel;
mod qualcomm;

use vplan_core::shading::{OffsetField, Space};

/// One GPU.
#[derive(Debug)]
pub struct Gpu {
    /// What the command calls it.
    pub name: &'static str,
    /// Its optional instructions.
    pub features: GpuFeatures,
    /// What an instruction with one or two sources takes.
    pub two_sources: Operands,
    /// What one with three takes.
    pub three_sources: Operands,
    /// The constant offset that an access to each kind of memory holds.
    pub offset_field: fn(Space) -> OffsetField,
    /// What each class of instruction costs.
    pub timing: fn(&Gpu, GpuClass) -> Timing,
    /// How registers limit the work in flight.
    pub registers: RegisterFile,
}

bitflags::bitflags! {
    /// Instructions that only some GPUs have.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct GpuFeatures: u8 {
        /// Linear interpolation.
        const LRP = 1;
        /// A float multiply-add, fused or not.
        const FMA = 1 << 1;
        /// Multiplies and multiply-adds of 24-bit integers.
        const MUL24 = 1 << 2;
        /// A 32-bit multiply in one instruction.
        const MUL32 = 1 << 3;
    }
}

/// What an instruction takes besides registers. Anything more is moved to a register first.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    /// Whether these bits, of a float if the flag is set, fit in the instruction and count against no limit.
    pub is_inline: fn(u32, bool) -> bool,
    /// The most other constants.
    pub literals: u8,
    /// The most literals and uniforms together.
    pub shared: u8,
    /// Whether one of the first two sources must be a register.
    pub needs_register_factor: bool,
    /// Whether a float source can be taken by its magnitude. All can be negated.
    pub takes_absolute: bool,
}

/// The kinds of instruction that GPUs price apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuClass {
    /// Any full-rate arithmetic.
    Simple,
    /// A product of 32-bit integers.
    Multiply,
    /// The same, with a constant of 16 bits.
    MultiplyShort,
    /// An integer quotient or remainder by a variable.
    Divide,
    /// Rounds a float to the nearest or towards zero.
    Round,
    /// A reciprocal, root, exponential or logarithm.
    Transcendental,
    /// A sine or cosine.
    Trigonometric,
    /// A power.
    Power,
    /// Interpolates one input.
    Interpolate,
    /// A derivative, or another exchange between invocations.
    CrossLane,
    /// A texture access.
    Texture,
    /// An access to uniforms by a varying offset, or to shared memory.
    NearMemory,
    /// An access to a storage buffer or to scratch memory.
    FarMemory,
    /// Waits for the workgroup, or orders memory.
    Barrier,
    /// Starts, switches or ends a branch or a loop.
    Branch,
    /// Writes the results and ends the shader.
    Output,
}

/// The cost of one class, for a whole wave of invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    /// The machine instructions that it takes.
    pub instructions: u32,
    /// The cycles for which they keep the unit busy.
    pub issue: u32,
    /// The cycles until the result can be used.
    pub latency: u32,
}

const fn timing(instructions: u32, issue: u32, latency: u32) -> Timing {
    Timing { instructions, issue, latency }
}

/// How registers limit the work in flight. All counts are of 32-bit values per invocation.
#[derive(Clone, Copy, Debug)]
pub enum RegisterFile {
    /// A thread has a fixed file, and the shader is compiled for each SIMD width at which it fits.
    Widths {
        /// The lanes and the registers of each width, narrowest first.
        widths: &'static [(u32, u32)],
        /// Whether only the widest that fits is kept.
        ships_one: bool,
        /// The threads that share a unit.
        threads: u32,
    },
    /// Waves of one width share a file, so the more registers they use, the fewer there are.
    Waves {
        /// The lanes of a wave.
        width: u32,
        /// The most that one wave can use.
        limit: u32,
        /// What all waves together can use.
        file: u32,
        /// A wave gets a multiple of this many.
        granule: u32,
        /// The most waves.
        waves: u32,
    },
}

/// How a shader runs, given the registers that it needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The SIMD widths that it is compiled for.
    pub widths: Vec<u32>,
    /// The waves or threads that hide each other's latency.
    pub waves: u32,
    /// The values that do not fit in registers even at the narrowest width.
    pub spills: u32,
}

impl Gpu {
    /// Every GPU.
    pub const ALL: [&'static Self; 8] = [
        &intel::GM45,
        &intel::IRON_LAKE,
        &intel::SKYLAKE,
        &intel::ICE_LAKE,
        &qualcomm::ADRENO_330,
        &qualcomm::ADRENO_630,
        &amd::GCN,
        &amd::RDNA_2,
    ];

    /// The GPU called `name`, in any letter case.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.into_iter().find(|gpu| gpu.name.eq_ignore_ascii_case(name))
    }

    /// Whether it has all of `features`.
    pub fn has(&self, features: GpuFeatures) -> bool {
        self.features.contains(features)
    }

    /// What `class` costs.
    pub fn cost(&self, class: GpuClass) -> Timing {
        (self.timing)(self, class)
    }

    /// How a shader that keeps `registers` values at once runs.
    pub fn occupancy(&self, registers: u32) -> Occupancy {
        match self.registers {
            RegisterFile::Widths { widths, ships_one, threads } => {
                let fitting = widths.iter().take_while(|&&(_, room)| registers <= room).count().max(1);
                let shipped = &widths[if ships_one { fitting - 1 } else { 0 }..fitting];
                let spills = registers.saturating_sub(widths[0].1);
                Occupancy { widths: shipped.iter().map(|&(lanes, _)| lanes).collect(), waves: threads, spills }
            }
            RegisterFile::Waves { width, limit, file, granule, waves } => Occupancy {
                widths: vec![width],
                waves: waves.min(file / registers.clamp(1, limit).next_multiple_of(granule)),
                spills: registers.saturating_sub(limit),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("gm45", 20, &[16], 5, 0)]
    #[case("gm45", 70, &[8], 5, 0)]
    #[case("ironlake", 20, &[8, 16], 6, 0)]
    #[case("Skylake", 20, &[8, 16, 32], 7, 0)]
    #[case("icelake", 130, &[8], 7, 10)]
    #[case("adreno630", 48, &[64], 16, 0)]
    #[case("adreno630", 49, &[64], 14, 0)]
    #[case("gcn", 24, &[64], 10, 0)]
    #[case("gcn", 65, &[64], 3, 0)]
    #[case("rdna2", 300, &[32], 4, 44)]
    fn registers_decide_widths_and_waves(
        #[case] name: &str,
        #[case] registers: u32,
        #[case] widths: &[u32],
        #[case] waves: u32,
        #[case] spills: u32,
    ) {
        let occupancy = Gpu::named(name).unwrap().occupancy(registers);
        assert_eq!(occupancy, Occupancy { widths: widths.to_vec(), waves, spills });
    }
}
