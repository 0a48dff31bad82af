//! x86-64, from SSE2 to AVX-512.

mod alternate;
mod arithmetic;
mod convert;
mod divide;
mod dot;
mod lanes;
mod masks;
mod narrow;
mod patterns;
mod rows;
mod scalar;
mod scalar_rewrite;
mod shuffle;
mod sse2;
mod sse2_shuffle;
mod tables;
mod vector;

use std::sync::LazyLock;

pub use crate::form::encoding::x86::{Format, Sequence, Slot};
use vplan_core::ir::{Access, BinaryOp, Instruction, Op, Scalar, Type, Value};
use vplan_costmodel::{Features, Target};

use crate::Address;
use crate::form::Forms;
use crate::legalize::InstructionSet;
use crate::legalize::{Legalizer, Pick};

pub(crate) struct X86;

/// With all of these, every size and lane type has mask registers and 32 vector registers, and no form is VEX-only.
pub const FULL_AVX512: Features = Features::AVX512VL.union(Features::AVX512BW).union(Features::AVX512DQ);

static FORMS: LazyLock<Forms> = LazyLock::new(|| {
    let mut forms = Forms::default();
    scalar::add_forms(&mut forms);
    rows::add_forms(&mut forms);
    forms
});

impl InstructionSet for X86 {
    fn forms(&self) -> &'static Forms {
        &FORMS
    }

    fn register_bits(&self, target: &Target, element: Scalar, scalable: bool) -> u32 {
        let is_float = matches!(element, Scalar::F32 | Scalar::F64);
        let is_narrow = matches!(element, Scalar::Int(..32) | Scalar::Mask(_));
        let widest = match element {
            _ if scalable || !target.has(Features::SSE2) => 0,
            Scalar::Int(1) if target.has(Features::AVX512BW) => 64,
            Scalar::Int(1) => 16,
            _ if target.has(if is_narrow { Features::AVX512BW } else { Features::AVX512F }) => 512,
            _ if target.has(if is_float { Features::AVX } else { Features::AVX2 }) => 256,
            _ => 128,
        };
        widest.min(target.fixed_widths().last().copied().unwrap_or(128))
    }

    fn uses_mask_register(&self, target: &Target, governed: Type) -> bool {
        target.has(FULL_AVX512) || governed.bits() * u32::from(governed.lanes.min) == 512
    }

    fn addresses(&self, _address: &Address, _ty: Type) -> bool {
        true
    }

    /// Without AVX, a whole register's worth must be aligned.
    fn folds_load(&self, target: &Target, access: Access, ty: Type) -> bool {
        target.has(Features::AVX) || ty.bits() * u32::from(ty.lanes.min) < 128 || access.align >= 16
    }

    fn supports(&self, target: &Target, op: &Op, ty: Type, masked: bool) -> bool {
        let (is_wide, lanes) = (ty.bits() >= 32, u32::from(ty.lanes.min));
        match op {
            _ if ty.lanes.scalable || !target.has(Features::SSE2) => false,
            Op::Load(_) | Op::Store(_) if masked => target.has(if is_wide { Features::AVX } else { FULL_AVX512 }),
            Op::Gather(..) | Op::LoadStrided(_) if masked => is_wide && target.has(Features::AVX2),
            Op::Scatter(..) | Op::StoreStrided(_) if masked => is_wide && target.has(Features::AVX512F),
            Op::Compress | Op::Expand if target.has(Features::AVX2) => {
                // The intrinsic that expands takes whole registers only.
                let has_instruction =
                    |bits: u32| target.has(FULL_AVX512) && (*op == Op::Compress || bits * lanes >= 128);
                let is_direct = target.has(Features::AVX512VBMI2) && has_instruction(ty.bits());
                let bits = if is_direct { ty.bits() } else { ty.bits().max(32) };
                let register = self.register_bits(target, Scalar::Int(32), false);
                // Without the instruction, it takes a permute of 256 bits.
                bits.next_power_of_two().max(8) * lanes <= register && (register >= 256 || has_instruction(bits))
            }
            Op::Compress | Op::Expand | Op::Call(_) => false,
            Op::Binary(BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax) => {
                target.has(if ty.bits() > 32 { Features::AVX512F } else { Features::SSE41 })
            }
            _ => true,
        }
    }

    fn combine(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        let combine = if graph.has_vectors(instruction) { vector::combine } else { scalar_rewrite::combine };
        combine(graph, instruction)
    }

    fn rewrite(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        let rewrite = if graph.has_vectors(instruction) { vector::rewrite } else { scalar_rewrite::rewrite };
        rewrite(graph, instruction)
    }

    fn shuffle(&self, graph: &mut Legalizer, sources: &[Value], picks: &[Pick]) -> Value {
        shuffle::shuffle(graph, sources, picks)
    }
}
