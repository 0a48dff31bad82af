//! Forms that compute.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::{BinaryOp, CastOp, Compound, MachineOp, UnaryOp};
use vplan_costmodel::Family as F;

use super::*;

pub(super) fn add_forms(forms: &mut Forms) {
    sums(forms);
    logic(forms);
    shifts(forms);
    products(forms);
    floats(forms);
    conversions(forms);
}

/// `mnemonic d, 0, 1` on lanes of `element`.
fn binary(op: Op, mnemonic: &str, element: Scalar, families: &'static [Family]) -> Row {
    let commutes = match op {
        Op::Binary(op) => op.commutes(),
        Op::Compound(op) => matches!(op, Compound::AddSat(_) | Compound::AverageUp(_) | Compound::MulHigh(_)),
        _ => matches!(op, Op::Machine(MachineOp::MultiplyLowHalves(_))),
    };
    row(op, &format!("{mnemonic} d, 0, 1"), families).of(element).lane_wise(1).commutes(commutes)
}

fn unary(op: Op, mnemonic: &str, element: Scalar, families: &'static [Family]) -> Row {
    row(op, &format!("{mnemonic} d, 0"), families).of(element).lane_wise(0)
}

fn sums(forms: &mut Forms) {
    for (element, letter) in INTEGERS {
        binary(Op::Binary(Add), &format!("vpadd{letter}"), element, &[F::Add]).add(forms, SSE2);
        binary(Op::Binary(Sub), &format!("vpsub{letter}"), element, &[F::Add]).add(forms, SSE2);
        let era = if element == I64 { AVX512 } else { SSSE3 };
        unary(Op::Compound(Compound::Abs), &format!("vpabs{letter}"), element, &[F::Abs]).add(forms, era);
        for (op, name) in [(SMin, "mins"), (SMax, "maxs"), (UMin, "minu"), (UMax, "maxu")] {
            let era = match (element, op) {
                (I8, UMin | UMax) | (I16, SMin | SMax) => SSE2,
                (I64, _) => AVX512,
                _ => SSE41,
            };
            binary(Op::Binary(op), &format!("vp{name}{letter}"), element, &[F::MinMax]).add(forms, era);
        }
        let part = if element < I32 { Features::AVX512BITALG } else { Features::AVX512VPOPCNTDQ };
        unary(Op::Unary(UnaryOp::CountOnes), &format!("vpopcnt{letter}"), element, &[F::CountBits])
            .add(forms, Era::Evex(part));
    }
    for (element, letter) in [(I8, "b"), (I16, "w")] {
        for (sign, name) in [(Signed, "s"), (Unsigned, "us")] {
            for (op, stem) in [(Compound::AddSat(sign), "add"), (Compound::SubSat(sign), "sub")] {
                binary(Op::Compound(op), &format!("vp{stem}{name}{letter}"), element, &[F::AddSaturating])
                    .add(forms, SSE2);
            }
        }
    }
    let average =
        |mnemonic, element| binary(Op::Compound(Compound::AverageUp(Unsigned)), mnemonic, element, &[F::Average]);
    average("vpavgb", I8)
        .intrinsics(["sse2.pavg.b", "avx2.pavg.b", "avx512.pavg.b.512"])
        .when(is_whole)
        .add(forms, SSE2);
    average("vpavgw", I16)
        .intrinsics(["sse2.pavg.w", "avx2.pavg.w", "avx512.pavg.w.512"])
        .when(is_whole)
        .add(forms, SSE2);
    average("vpavgb", I8).at(&[Size::Bits128]).add(forms, SSE2);
    average("vpavgw", I16).at(&[Size::Bits128]).add(forms, SSE2);
    for (element, letter) in [(I32, "d"), (I64, "q")] {
        let count = unary(Op::Unary(UnaryOp::LeadingZeros), &format!("vplzcnt{letter}"), element, &[F::CountBits]);
        count.add(forms, Era::Evex(Features::AVX512CD));
    }
}

fn logic(forms: &mut Forms) {
    let ternary = |site: &Site| match site.instruction.op {
        Op::Machine(MachineOp::Ternary(table)) => Some(table.into()),
        _ => None,
    };
    let operations = [
        (Op::Binary(And), "and"),
        (Op::Binary(Or), "or"),
        (Op::Binary(Xor), "xor"),
        (Op::Machine(MachineOp::AndNot), "andn"),
    ];
    for (op, name) in operations {
        for (element, letter) in [(I32, "d"), (I64, "q")] {
            binary(op.clone(), &format!("vp{name}{letter}"), element, &[F::Logic]).add(forms, AVX512);
        }
        let commutes = matches!(op, Op::Binary(_));
        row(op.clone(), &format!("vp{name}d d, 0, 1"), &[F::Logic]).memory(1).commutes(commutes).add(forms, AVX512);
        row(op, &format!("vp{name} d, 0, 1"), &[F::Logic])
            .memory(1)
            .commutes(commutes)
            .add(forms, Era::Vex(Features::SSE2));
    }
    let table = |letter| {
        row(Op::Machine(MachineOp::Ternary(0)), &format!("vpternlog{letter} d=0, 1, 2, 3"), &[F::Logic])
            .control(ternary)
    };
    table("d").of(I32).lane_wise(2).add(forms, AVX512);
    table("q").of(I64).lane_wise(2).add(forms, AVX512);
    table("d").memory(2).add(forms, AVX512);
}

/// Whether the last operand is a constant below the width of a lane.
fn by_constant(site: &Site) -> bool {
    site.constant(site.instruction.operands.len() - 1).is_some_and(|amount| amount < site.instruction.ty.bits().into())
}

fn shifts(forms: &mut Forms) {
    for (element, letter) in [(I16, "w"), (I32, "d"), (I64, "q")] {
        for (op, name) in [(Shl, "sll"), (LShr, "srl"), (AShr, "sra")] {
            let is_late = (op, element) == (AShr, I64);
            let shift = |op, infix, families| {
                row(op, &format!("vp{name}{infix}{letter} d, 0, 1"), families).of(element).write_mask()
            };
            let era = if is_late { AVX512 } else { SSE2 };
            shift(Op::Binary(op), "", &[F::ShiftConstant]).when(by_constant).immediate(1).add(forms, era);
            shift(Op::Machine(MachineOp::ShiftAll(op)), "", &[F::Shift]).add(forms, era);
            let era = if is_late || element == I16 { AVX512 } else { AVX2 };
            shift(Op::Binary(op), "v", &[F::ShiftLanes]).lane_wise(1).add(forms, era);
        }
    }
    let rotates: Guard = |site| site.instruction.operands[0] == site.instruction.operands[1];
    let rotates_by_constant =
        |site: &Site| site.instruction.operands[0] == site.instruction.operands[1] && by_constant(site);
    for (op, rotation, funnel) in [(Compound::FunnelLeft, "rol", "shld"), (Compound::FunnelRight, "ror", "shrd")] {
        for (element, letter) in [(I32, "d"), (I64, "q")] {
            let rotate = |infix| {
                row(Op::Compound(op), &format!("vp{rotation}{infix}{letter} d, 0, 2"), &[F::Rotate]).of(element)
            };
            rotate("").when(rotates_by_constant).immediate(2).write_mask().add(forms, AVX512);
            rotate("v").when(rotates).lane_wise(2).add(forms, AVX512);
        }
        let (kept, filler) = if op == Compound::FunnelLeft { (0, 1) } else { (1, 0) };
        for (element, letter) in [(I16, "w"), (I32, "d"), (I64, "q")] {
            let shift = |assembly: String| row(Op::Compound(op), &assembly, &[F::Rotate]).of(element).write_mask();
            let era = Era::Evex(Features::AVX512VBMI2);
            shift(format!("vp{funnel}{letter} d, {kept}, {filler}, 2")).when(by_constant).immediate(2).add(forms, era);
            shift(format!("vp{funnel}v{letter} d={kept}, {filler}, 2")).add(forms, era);
        }
    }
}

fn products(forms: &mut Forms) {
    binary(Op::Binary(Mul), "vpmullw", I16, &[F::Multiply]).add(forms, SSE2);
    binary(Op::Binary(Mul), "vpmulld", I32, &[F::Multiply]).add(forms, SSE41);
    binary(Op::Binary(Mul), "vpmullq", I64, &[F::Multiply]).add(forms, Era::Evex(Features::AVX512DQ));
    let halves =
        |sign, mnemonic| binary(Op::Machine(MachineOp::MultiplyLowHalves(sign)), mnemonic, I64, &[F::MultiplyWiden]);
    halves(Unsigned, "vpmuludq").add(forms, SSE2);
    halves(Signed, "vpmuldq").add(forms, SSE41);
    for (sign, mnemonic, names) in [
        (Signed, "vpmulhw", ["sse2.pmulh.w", "avx2.pmulh.w", "avx512.pmulh.w.512"]),
        (Unsigned, "vpmulhuw", ["sse2.pmulhu.w", "avx2.pmulhu.w", "avx512.pmulhu.w.512"]),
    ] {
        let high = binary(Op::Compound(Compound::MulHigh(sign)), mnemonic, I16, &[F::MultiplyHigh]);
        high.clone().intrinsics(names).when(is_whole).add(forms, SSE2);
        high.at(&[Size::Bits128]).add(forms, SSE2);
    }
    let fractions = binary(Op::Compound(Compound::MulFractions), "vpmulhrsw", I16, &[F::MultiplyHigh]).commutes(true);
    let names = ["ssse3.pmul.hr.sw.128", "avx2.pmul.hr.sw", "avx512.pmul.hr.sw.512"];
    fractions.clone().intrinsics(names).when(is_whole).add(forms, SSSE3);
    fractions.at(&[Size::Bits128]).add(forms, SSSE3);

    let grouped = |op, mnemonic, from, families| {
        row(Op::Machine(op), &format!("{mnemonic} d, 0, 1"), families).from(from).memory(1)
    };
    grouped(MachineOp::MultiplyAddWords, "vpmaddwd", I16, &[F::MultiplyWiden])
        .intrinsics(["sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"])
        .when(is_whole)
        .commutes(true)
        .write_mask()
        .add(forms, SSE2);
    grouped(MachineOp::MultiplyAddBytes, "vpmaddubsw", I8, &[F::MultiplyWiden])
        .intrinsics(["ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"])
        .when(is_whole)
        .add(forms, SSSE3);
    grouped(MachineOp::SumByteDifferences, "vpsadbw", I8, &[F::SumAbsDiff])
        .intrinsics(["sse2.psad.bw", "avx2.psad.bw", "avx512.psad.bw.512"])
        .when(is_whole)
        .commutes(true)
        .add(forms, SSE2);

    for era in [Era::Evex(Features::AVX512VNNI), Era::Vex(Features::AVX_VNNI)] {
        let dot =
            |sign, assembly| row(Op::Compound(Compound::Dot(sign, Signed)), assembly, &[F::Dot]).of(I32).memory(2);
        dot(Unsigned, "vpdpbusd d=0, 1, 2")
            .intrinsics(["avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"])
            .when(|site| takes_whole_groups(site, 8))
            .add(forms, era);
        dot(Signed, "vpdpwssd d=0, 1, 2")
            .intrinsics(["avx512.vpdpwssd.128", "avx512.vpdpwssd.256", "avx512.vpdpwssd.512"])
            .when(|site| takes_whole_groups(site, 16))
            .add(forms, era);
    }
}

/// Whether a dot product takes factors of `bits`, and they and its sums fill registers of one size.
fn takes_whole_groups(site: &Site, bits: u32) -> bool {
    let [first, second] = [1, 2].map(|place| site.operand(place).ty);
    is_whole(site) && first == second && first.bits() == bits && bits_of(first) == bits_of(site.instruction.ty)
}

fn floats(forms: &mut Forms) {
    let operations: [(BinaryOp, &str, &[Family]); 6] = [
        (FAdd, "add", &[F::FloatAdd]),
        (FSub, "sub", &[F::FloatAdd]),
        (FMul, "mul", &[F::FloatMultiply]),
        (FDiv, "div", &[F::FloatDivide]),
        (FLesser, "min", &[F::FloatMinMax]),
        (FGreater, "max", &[F::FloatMinMax]),
    ];
    // Bit 3 keeps the inexact flag down.
    let roundings = [(UnaryOp::RoundToEven, 8), (UnaryOp::Floor, 9), (UnaryOp::Ceil, 10), (UnaryOp::RoundToZero, 11)];
    for (element, suffix) in FLOATS {
        for (op, name, families) in operations {
            binary(Op::Binary(op), &format!("v{name}{suffix}"), element, families).add(forms, SSE2);
        }
        unary(Op::Unary(UnaryOp::Sqrt), &format!("vsqrt{suffix}"), element, &[F::FloatSqrt]).add(forms, SSE2);
        for (op, mode) in roundings {
            for (name, era) in [("rndscale", AVX512), ("round", Era::Vex(Features::SSE41))] {
                row(Op::Unary(op), &format!("v{name}{suffix} d, 0, #{mode}"), &[F::FloatRound])
                    .of(element)
                    .lane_wise(0)
                    .add(forms, era);
            }
        }
        let fused = |order, operands| {
            row(Op::Fma, &format!("vfmadd{order}{suffix} {operands}"), &[F::FloatMultiplyAdd]).of(element)
        };
        for (op, name) in [(MachineOp::SubtractProduct, "fnmadd"), (MachineOp::SubtractFromProduct, "fmsub")] {
            let negating = row(Op::Machine(op), &format!("v{name}231{suffix} d=2, 0, 1"), &[F::FloatMultiplyAdd]);
            negating.of(element).lane_wise(1).commutes(true).add(forms, Era::Since(Features::FMA));
        }
        let adds_invariant = |site: &Site| site.operand(2).op.floats() || site.operand(2).op == Op::Broadcast;
        fused("132", "d=0, 2, 1").when(adds_invariant).lane_wise(1).add(forms, Era::Since(Features::FMA));
        fused("231", "d=2, 0, 1").lane_wise(1).commutes(true).add(forms, Era::Since(Features::FMA));
    }
}

fn conversions(forms: &mut Forms) {
    let mut convert = |cast, name: &str, from: Scalar, to: Scalar, era| {
        let families: &[_] = if from.bits(64) == to.bits(64) { &[F::Convert] } else { &[F::ConvertResize] };
        row(Op::Cast(cast), &format!("vcvt{name} d, 0"), families)
            .from(from)
            .of(to)
            .memory(0)
            .write_mask()
            .add(forms, era);
    };
    convert(CastOp::FloatResize, "ps2pd", Scalar::F32, Scalar::F64, SSE2);
    convert(CastOp::FloatResize, "pd2ps", Scalar::F64, Scalar::F32, SSE2);
    let late = Era::Evex(Features::AVX512DQ);
    for (float, suffix) in FLOATS {
        for (sign, integer, name, era) in [
            (Signed, I32, "dq", SSE2),
            (Unsigned, I32, "udq", AVX512),
            (Signed, I64, "qq", late),
            (Unsigned, I64, "uqq", late),
        ] {
            convert(CastOp::IntToFloat(sign), &format!("{name}2{suffix}"), integer, float, era);
            convert(CastOp::FloatToInt(sign), &format!("t{suffix}2{name}"), float, integer, era);
        }
    }
}
