//! Intel's generations 4, 5, 9 and 11, at SIMD8.

use vplan_core::shading::{OffsetField, Space};

use super::{Gpu, GpuClass, GpuFeatures, Operands, RegisterFile, Timing, timing};

/// A value fills one of the 128 registers at SIMD8 and two at SIMD16. Eight are left to the thread's payload.
const WIDTHS: &[(u32, u32)] = &[(8, 120), (16, 60), (32, 30)];

/// Uniforms are pushed into registers, so any source can be one.
const TWO_SOURCES: Operands =
    Operands { is_inline: |_, _| false, literals: 1, shared: 3, needs_register_factor: false, takes_absolute: true };

pub(super) static GM45: Gpu = Gpu {
    name: "gm45",
    features: GpuFeatures::empty(),
    two_sources: TWO_SOURCES,
    three_sources: Operands { literals: 0, ..TWO_SOURCES },
    offset_field,
    timing: with_shared_math,
    registers: RegisterFile::Widths { widths: WIDTHS.split_at(2).0, ships_one: true, threads: 5 },
};

pub(super) static IRON_LAKE: Gpu = Gpu {
    name: "ironlake",
    registers: RegisterFile::Widths { widths: WIDTHS.split_at(2).0, ships_one: false, threads: 6 },
    ..GM45
};

pub(super) static SKYLAKE: Gpu = Gpu {
    name: "skylake",
    features: GpuFeatures::LRP.union(GpuFeatures::FMA).union(GpuFeatures::MUL32),
    timing: with_own_math,
    registers: RegisterFile::Widths { widths: WIDTHS, ships_one: false, threads: 7 },
    ..GM45
};

pub(super) static ICE_LAKE: Gpu = Gpu { name: "icelake", features: GpuFeatures::FMA, ..SKYLAKE };

/// A message holds no offset; only a pushed uniform is named by one.
fn offset_field(space: Space) -> OffsetField {
    OffsetField { limit: if space == Space::Uniform { 2047 } else { 0 }, wraps: false }
}

fn with_own_math(gpu: &Gpu, class: GpuClass) -> Timing {
    match class {
        GpuClass::Multiply if !gpu.has(GpuFeatures::MUL32) => timing(3, 6, 28),
        GpuClass::Multiply => timing(1, 4, 16),
        GpuClass::Simple | GpuClass::MultiplyShort | GpuClass::Round | GpuClass::CrossLane => timing(1, 2, 14),
        GpuClass::Divide => timing(1, 26, 60),
        GpuClass::Transcendental | GpuClass::Trigonometric => timing(1, 4, 22),
        GpuClass::Power => timing(1, 8, 30),
        // The plane instruction went away together with LRP.
        GpuClass::Interpolate if !gpu.has(GpuFeatures::LRP) => timing(2, 4, 28),
        GpuClass::Interpolate => timing(1, 4, 14),
        GpuClass::Texture | GpuClass::FarMemory => timing(2, 8, 200),
        GpuClass::NearMemory => timing(1, 4, 50),
        GpuClass::Barrier => timing(3, 6, 40),
        GpuClass::Branch => timing(1, 4, 4),
        GpuClass::Output => timing(2, 8, 8),
    }
}

/// Before generation 6, mathematics is a message to a shared unit, and messages are built in registers of their own.
fn with_shared_math(gpu: &Gpu, class: GpuClass) -> Timing {
    match class {
        GpuClass::MultiplyShort | GpuClass::Round => timing(2, 4, 28),
        GpuClass::Divide => timing(2, 64, 100),
        GpuClass::Transcendental => timing(1, 16, 60),
        GpuClass::Trigonometric => timing(1, 40, 90),
        GpuClass::Power => timing(2, 64, 120),
        GpuClass::Texture | GpuClass::FarMemory => timing(3, 10, 200),
        GpuClass::Interpolate => timing(2, 6, 28),
        GpuClass::Output => timing(16, 32, 32),
        _ => with_own_math(gpu, class),
    }
}
