//! x86-64, from SSE2 to AVX-512.

mod encoding;
mod scalar;
mod scalar_rewrite;

use std::sync::LazyLock;

pub use encoding::{Encoding, Slot};
pub use scalar::Sequence;
use vplan_core::ir::{Instruction, Op, Scalar, Type, Value};
use vplan_costmodel::{Features, Target};

use crate::Address;
use crate::form::Forms;
use crate::legalize::Legalizer;
use crate::machine::Machine;

pub(crate) struct X86;

static FORMS: LazyLock<Forms> = LazyLock::new(|| {
    let mut forms = Forms::default();
    scalar::add_forms(&mut forms);
    forms
});

impl Machine for X86 {
    fn forms(&self) -> &'static Forms {
        &FORMS
    }

    fn register_bits(&self, target: &Target, element: Scalar, scalable: bool) -> u32 {
        match target.fixed_widths().last() {
            _ if element == Scalar::Int(1) => {
                if target.has(Features::AVX512BW) {
                    64
                } else {
                    16
                }
            }
            Some(512) if element.bits(64) < 32 && !target.has(Features::AVX512BW) => 256,
            Some(&widest) if !scalable => widest,
            _ => 0,
        }
    }

    fn uses_mask_register(&self, target: &Target, governed: Type) -> bool {
        let has_width = target.has(Features::AVX512VL) || governed.bits() * u32::from(governed.lanes.min) == 512;
        has_width && target.has(if governed.bits() < 32 { Features::AVX512BW } else { Features::AVX512F })
    }

    fn addresses(&self, _address: &Address, _ty: Type) -> bool {
        true
    }

    fn supports(&self, target: &Target, op: &Op, ty: Type, masked: bool) -> bool {
        let wide = ty.bits() >= 32;
        match op {
            _ if ty.lanes.scalable => false,
            Op::Load(_) | Op::Store(_) if masked => target.has(if wide { Features::AVX } else { Features::AVX512BW }),
            Op::Gather(..) | Op::LoadStrided(_) if masked => wide && target.has(Features::AVX2),
            Op::Scatter(..) | Op::StoreStrided(_) if masked => wide && target.has(Features::AVX512F),
            Op::Compress | Op::Expand => target.has(Features::AVX2),
            Op::Call(_) => false,
            _ => true,
        }
    }

    fn combine(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        scalar_rewrite::combine(graph, instruction)
    }

    fn rewrite(&self, graph: &mut Legalizer, instruction: &Instruction) -> Option<Value> {
        scalar_rewrite::rewrite(graph, instruction)
    }
}
