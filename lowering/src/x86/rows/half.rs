//! Forms for 16-bit floats.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::{Flags, Half, HalfOp};
use vplan_costmodel::Family as F;

use super::*;

pub(super) fn add_forms(forms: &mut Forms) {
    // The memory operand is as wide as four lanes, or more.
    let widen = |op: HalfOp| row(op.into(), "vcvtph2ps d, 0", &[F::ConvertResize]).of(Scalar::F32).write_mask();
    widen(HalfOp::Widen(Half::F16)).when(is_whole).memory(0).add(forms, Era::Since(Features::F16C));
    widen(HalfOp::Widen(Half::F16)).add(forms, Era::Since(Features::F16C));
    let narrow = |format, assembly| row(HalfOp::Narrow(format).into(), assembly, &[F::ConvertResize]).from(Scalar::F32);
    narrow(Half::F16, "vcvtps2ph d, 0, #0").add(forms, Era::Since(Features::F16C));

    let era = Era::Evex(Features::AVX512BF16);
    narrow(Half::BF16, "vcvtneps2bf16 d, 0").when(|site| site.instruction.flags.contains(Flags::FLUSH)).add(forms, era);
    row(HalfOp::Dot.into(), "vdpbf16ps d=0, 1, 2", &[F::FloatMultiplyAdd, F::FloatAdd])
        .intrinsics(["avx512bf16.dpbf16ps.128", "avx512bf16.dpbf16ps.256", "avx512bf16.dpbf16ps.512"])
        .when(|site| is_whole(site) && bits_of(site.operand(1).ty) == bits_of(site.instruction.ty))
        .memory(2)
        .add(forms, era);

    let era = Era::Evex(Features::AVX512FP16);
    let operations: [(_, _, &[Family]); 4] = [
        (FAdd, "add", &[F::FloatAdd]),
        (FSub, "sub", &[F::FloatAdd]),
        (FMul, "mul", &[F::FloatMultiply]),
        (FDiv, "div", &[F::FloatDivide]),
    ];
    for (op, name, families) in operations {
        let binary = row(HalfOp::Binary(op).into(), &format!("v{name}ph d, 0, 1"), families);
        binary.of(I16).lane_wise(1).commutes(op.commutes()).add(forms, era);
    }
    row(HalfOp::Sqrt.into(), "vsqrtph d, 0", &[F::FloatSqrt]).of(I16).lane_wise(0).add(forms, era);
    let fused = row(HalfOp::Fma.into(), "vfmadd231ph d=2, 0, 1", &[F::FloatMultiplyAdd]);
    fused.of(I16).lane_wise(1).commutes(true).add(forms, era);
}
