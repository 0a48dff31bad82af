//! Qualcomm's Adreno a3xx and a6xx.

use std::f32::consts;

use vplan_core::shading::{OffsetField, Space};

use super::{Gpu, GpuClass, GpuFeatures, Operands, RegisterFile, Timing, timing};

/// A constant that is not inline comes from the constant file, as uniforms do.
pub(super) static ADRENO_330: Gpu = Gpu {
    name: "adreno330",
    features: GpuFeatures::FMA.union(GpuFeatures::MUL24),
    two_sources: Operands { is_inline, literals: 1, shared: 1, needs_register_factor: false, takes_absolute: true },
    three_sources: Operands {
        is_inline: |_, _| false,
        literals: 2,
        shared: 2,
        needs_register_factor: true,
        takes_absolute: false,
    },
    offset_field,
    timing: costs,
    registers: RegisterFile::Waves { width: 16, limit: 192, file: 384, granule: 4, waves: 16 },
};

pub(super) static ADRENO_630: Gpu = Gpu {
    name: "adreno630",
    registers: RegisterFile::Waves { width: 64, limit: 192, file: 768, granule: 4, waves: 16 },
    ..ADRENO_330
};

fn is_inline(bits: u32, is_float: bool) -> bool {
    use consts::{E, FRAC_1_PI, LN_2, LOG2_10, LOG2_E, LOG10_2, PI};
    let floats = [0.0, 0.5, 1.0, 2.0, 4.0, E, PI, FRAC_1_PI, LN_2, LOG2_E, LOG10_2, LOG2_10];
    if is_float { floats.contains(&f32::from_bits(bits).abs()) } else { (-512..512).contains(&(bits as i32)) }
}

fn offset_field(space: Space) -> OffsetField {
    let limit = match space {
        // The constant file is indexed by words.
        Space::Uniform => 511 * 4,
        Space::Shared | Space::Scratch => 4095,
        Space::Storage => 0,
    };
    OffsetField { limit, wraps: true }
}

/// Three slots must pass between dependent instructions, and six before any other unit takes a result.
fn costs(_: &Gpu, class: GpuClass) -> Timing {
    match class {
        GpuClass::Simple | GpuClass::Round | GpuClass::Interpolate => timing(1, 1, 4),
        GpuClass::Multiply => timing(3, 3, 12),
        GpuClass::MultiplyShort => timing(2, 2, 8),
        GpuClass::Divide => timing(28, 32, 120),
        GpuClass::Transcendental => timing(1, 4, 14),
        // The angle is first brought into range.
        GpuClass::Trigonometric => timing(5, 8, 30),
        GpuClass::Power => timing(3, 9, 32),
        GpuClass::CrossLane => timing(1, 4, 20),
        GpuClass::Texture | GpuClass::FarMemory => timing(1, 4, 150),
        GpuClass::NearMemory => timing(1, 2, 20),
        GpuClass::Barrier => timing(2, 8, 30),
        GpuClass::Branch => timing(1, 7, 7),
        GpuClass::Output => timing(1, 1, 7),
    }
}
