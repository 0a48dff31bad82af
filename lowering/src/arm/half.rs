//! The rows of Neon and SVE for 16-bit floats, on A64.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family as F, Features};

use crate::aarch64::Format;
use crate::risc::table::*;
use crate::{Site, Size};

pub(super) fn add_forms(table: &mut Table) {
    let is_sve = table.size == Size::Scalable;
    let conversions = [
        (["fcvtl", "fcvt"], HalfOp::Widen(Half::F16), Format::Plain, Features::empty()),
        (["fcvtn", "fcvt"], HalfOp::Narrow(Half::F16), Format::Narrow, Features::empty()),
        (["bfcvtn", "bfcvt"], HalfOp::Narrow(Half::BF16), Format::Narrow, Features::BF16),
    ];
    for (names, op, format, needs) in conversions {
        let row = table.row(names[usize::from(is_sve)], Op::from(op), &[F::ConvertResize]).needs(needs);
        row.when(|site| site.instruction.ty.lanes.min == 4).format(if is_sve { Format::Sequence } else { format });
    }

    let arithmetic: [(_, _, &[F], _); 6] = [
        ("fadd", HalfOp::Binary(FAdd), &[F::FloatAdd], Format::Plain),
        ("fsub", HalfOp::Binary(FSub), &[F::FloatAdd], Format::Plain),
        ("fmul", HalfOp::Binary(FMul), &[F::FloatMultiply], Format::Plain),
        ("fdiv", HalfOp::Binary(FDiv), &[F::FloatDivide], Format::Plain),
        ("fsqrt", HalfOp::Sqrt, &[F::FloatSqrt], Format::Plain),
        ("fmla", HalfOp::Fma, &[F::FloatMultiplyAdd], Format::Accumulate),
    ];
    for (name, op, families, format) in arithmetic {
        table.row(name, Op::from(op), families).needs(Features::FP16).format(format);
    }

    let call = if is_sve { "sve.bfdot" } else { "neon.bfdot.v4f32.v8bf16" };
    table
        .row("bfdot", Op::from(HalfOp::Dot), &[F::FloatMultiplyAdd])
        .needs(Features::BF16)
        .when(|site: &Site| site.instruction.ty.lanes.min == 4 && site.operand(1).ty.lanes.min == 8)
        .call(format!("llvm.aarch64.{call}($0, $1, $2)"))
        .format(Format::Accumulate);
}
