//! AMD's GCN, as in Polaris, and RDNA 2.

use std::f32::consts;

use vplan_core::shading::{OffsetField, Space};

use super::{Gpu, GpuClass, GpuFeatures, Operands, RegisterFile, Timing, timing};

/// Literals and uniforms, which are in scalar registers, share the constant bus.
const ONE_BUS: Operands =
    Operands { is_inline, literals: 1, shared: 1, needs_register_factor: false, takes_absolute: true };

pub(super) static GCN: Gpu = Gpu {
    name: "gcn",
    features: GpuFeatures::FMA.union(GpuFeatures::MUL24).union(GpuFeatures::MUL32),
    two_sources: ONE_BUS,
    three_sources: Operands { literals: 0, ..ONE_BUS },
    offset_field,
    timing: |_, class| scaled(costs(class), 4, 1),
    registers: RegisterFile::Waves { width: 64, limit: 256, file: 256, granule: 4, waves: 10 },
};

pub(super) static RDNA_2: Gpu = Gpu {
    name: "rdna2",
    two_sources: Operands { shared: 2, ..ONE_BUS },
    three_sources: Operands { shared: 2, ..ONE_BUS },
    timing: |_, class| scaled(costs(class), 1, 0),
    registers: RegisterFile::Waves { width: 32, limit: 256, file: 1024, granule: 16, waves: 16 },
    ..GCN
};

fn is_inline(bits: u32, is_float: bool) -> bool {
    let floats = [0.5, 1.0, 2.0, 4.0, consts::FRAC_1_PI / 2.0];
    (-16..=64).contains(&(bits as i32)) || is_float && floats.contains(&f32::from_bits(bits).abs())
}

fn offset_field(space: Space) -> OffsetField {
    OffsetField { limit: if space == Space::Shared { 65535 } else { 4095 }, wraps: false }
}

/// GCN takes four cycles to issue a wave, which hides `hidden` of the latency.
fn scaled(cost: Timing, cycles_per_issue: u32, hidden: u32) -> Timing {
    let issue = cost.issue * cycles_per_issue;
    Timing { issue, latency: issue.max(cost.latency - hidden), ..cost }
}

/// Counts include the waits and the scalar instructions that go with each class.
fn costs(class: GpuClass) -> Timing {
    match class {
        GpuClass::Simple | GpuClass::Round => timing(1, 1, 5),
        GpuClass::Multiply | GpuClass::MultiplyShort => timing(1, 4, 8),
        GpuClass::Divide => timing(18, 32, 100),
        GpuClass::Transcendental => timing(1, 4, 10),
        // The angle is in turns.
        GpuClass::Trigonometric => timing(2, 5, 15),
        GpuClass::Power => timing(3, 9, 25),
        GpuClass::Interpolate | GpuClass::CrossLane => timing(2, 2, 10),
        GpuClass::Texture => timing(5, 4, 300),
        GpuClass::FarMemory => timing(2, 4, 300),
        GpuClass::NearMemory => timing(2, 2, 60),
        GpuClass::Barrier => timing(2, 2, 30),
        GpuClass::Branch => timing(2, 2, 10),
        GpuClass::Output => timing(14, 8, 20),
    }
}
