//! Forms that move lanes: resizing, shuffles, and traffic with scalars.

use vplan_core::ir::Sign::{Signed, Unsigned};
use vplan_core::ir::{CastOp, MachineOp};
use vplan_costmodel::Family as F;

use super::*;
use crate::x86::patterns::Pattern;

const XMM: &[Size] = &[Size::Bits128];
const YMM: &[Size] = &[Size::Bits256];
const ZMM: &[Size] = &[Size::Bits512];
const WIDE: &[Size] = &[Size::Bits256, Size::Bits512];
const VEX: Era = Era::Vex(Features::SSE2);

pub(super) fn add_forms(forms: &mut Forms) {
    resizes(forms);
    blocks(forms);
    shuffles(forms);
    permutes(forms);
    broadcasts(forms);
    single_lanes(forms);
}

fn resizes(forms: &mut Forms) {
    for (place, (narrow, short)) in INTEGERS.into_iter().enumerate() {
        for (wide, long) in INTEGERS.into_iter().skip(place + 1) {
            for (sign, letter) in [(Signed, "s"), (Unsigned, "z")] {
                let op = Op::Cast(CastOp::Extend(sign));
                let extend =
                    row(op, &format!("vpmov{letter}x{short}{long} d, 0"), &[F::Extend]).of(wide).memory(0).write_mask();
                extend.from(narrow).rated_as(wide).add(forms, SSE41);
            }
            let truncate = row(Op::Cast(CastOp::Trunc), &format!("vpmov{long}{short} d, 0"), &[F::Truncate]).from(wide);
            truncate.of(narrow).rated_as(wide).at(WIDE).add(forms, AVX512);
        }
    }
    let pack = |sign, mnemonic, from| {
        row(Op::Machine(MachineOp::Pack(sign)), &format!("{mnemonic} d, 0, 1"), &[F::Narrow]).from(from)
    };
    for (row, to, names, era) in [
        (pack(Signed, "vpacksswb", I16), I8, ["sse2.packsswb.128", "avx2.packsswb", "avx512.packsswb.512"], SSE2),
        (pack(Signed, "vpackssdw", I32), I16, ["sse2.packssdw.128", "avx2.packssdw", "avx512.packssdw.512"], SSE2),
        (pack(Unsigned, "vpackuswb", I16), I8, ["sse2.packuswb.128", "avx2.packuswb", "avx512.packuswb.512"], SSE2),
        (pack(Unsigned, "vpackusdw", I32), I16, ["sse41.packusdw", "avx2.packusdw", "avx512.packusdw.512"], SSE41),
    ] {
        row.of(to).intrinsics(names).when(is_whole).memory(1).add(forms, era);
    }
}

/// Which of its source's equal pieces a slice of at least a block is.
fn piece(site: &Site, bits: u32) -> Option<i64> {
    let Op::Slice(start) = site.instruction.op else { return None };
    (bits_of(site.instruction.ty) == bits).then_some((start / site.instruction.ty.lanes.min).into())
}

fn blocks(forms: &mut Forms) {
    let extract = |mnemonic| row(Op::Slice(0), &format!("{mnemonic} d, 0, 1"), &[F::ShuffleAcross]);
    extract("vextracti32x4").control(|site| piece(site, 128)).at(WIDE).add(forms, AVX512);
    extract("vextracti64x4").control(|site| piece(site, 256)).at(ZMM).add(forms, AVX512);
    extract("vextracti128").control(|site| piece(site, 128)).at(YMM).add(forms, VEX);
    let insert = |mnemonic| {
        row(Op::Concat, &format!("{mnemonic} d, ^0, 1, #1"), &[F::ShuffleAcross])
            .when(|site| site.instruction.operands.len() == 2)
            .memory(1)
    };
    insert("vinserti32x4").at(YMM).add(forms, AVX512);
    insert("vinserti64x4").at(ZMM).add(forms, AVX512);
    insert("vinserti128").at(YMM).add(forms, VEX);
    for (element, _) in FLOATS {
        extract("vextractf128").of(element).control(|site| piece(site, 128)).at(YMM).add(forms, VEX);
        insert("vinsertf128").of(element).at(YMM).add(forms, VEX);
    }
}

fn shuffles(forms: &mut Forms) {
    // A row's control is a plain function, so each pattern needs one of its own.
    macro_rules! shuffle {
        ($pattern:ident, $assembly:expr, $element:expr, $family:ident) => {
            row(Op::Shuffle([].into()), $assembly, &[F::$family])
                .of($element)
                .control(|site| Pattern::$pattern.control(site))
        };
    }
    shuffle!(Blend, "vpblendd d, 0, 1, 2", I32, Blend).memory(1).add(forms, Era::Vex(Features::AVX2));
    shuffle!(Blend, "vpblendw d, 0, 1, 2", I16, Blend).memory(1).add(forms, Era::Vex(Features::SSE41));
    shuffle!(InBlock, "vpshufd d, 0, 2", I32, Shuffle).memory(0).write_mask().add(forms, SSE2);
    shuffle!(LowWords, "vpshuflw d, 0, 2", I16, Shuffle).memory(0).write_mask().add(forms, SSE2);
    shuffle!(HighWords, "vpshufhw d, 0, 2", I16, Shuffle).memory(0).write_mask().add(forms, SSE2);
    for (element, sizes) in [(I8, "bw"), (I16, "wd"), (I32, "dq"), (I64, "qdq")] {
        shuffle!(ZipLow, &format!("vpunpckl{sizes} d, 0, 1"), element, Zip).memory(1).write_mask().add(forms, SSE2);
        shuffle!(ZipHigh, &format!("vpunpckh{sizes} d, 0, 1"), element, Zip).memory(1).write_mask().add(forms, SSE2);
    }
    shuffle!(Pairs, "vshufps d, 0, 1, 2", I32, Shuffle).memory(1).write_mask().add(forms, SSE2);
    shuffle!(Align, "vpalignr d, 1, 0, 2", I8, Slide).memory(0).write_mask().add(forms, SSSE3);
    shuffle!(Align, "vpsrldq d, 0, 2", I8, Slide).when(|site| site.constant(1) == Some(0)).at(XMM).add(forms, SSE2);
    let bytes_up =
        |site: &Site| Pattern::Align.control(site).filter(|_| site.constant(0) == Some(0)).map(|down| 16 - down);
    shuffle!(Align, "vpslldq d, 1, 2", I8, Slide).control(bytes_up).at(XMM).add(forms, SSE2);
    shuffle!(AlignAcross, "valignd d, 1, 0, 2", I32, ShuffleAcross).memory(0).write_mask().add(forms, AVX512);
    shuffle!(Quads, "vpermq d, 0, 2", I64, ShuffleAcross).at(WIDE).memory(0).write_mask().add(forms, AVX2);
    shuffle!(Halves, "vperm2i128 d, 0, 1, 2", I64, ShuffleAcross).at(YMM).memory(1).add(forms, VEX);
    shuffle!(Blocks, "vshufi64x2 d, 0, 1, 2", I64, ShuffleAcross).at(WIDE).memory(1).write_mask().add(forms, AVX512);
    let spreads_first = |site: &Site| {
        matches!(&site.instruction.op, Op::Shuffle(indices) if indices.iter().all(|&index| index == 0))
            && bits_of(site.source()) <= 128
    };
    for (element, letter) in INTEGERS {
        row(Op::Shuffle([].into()), &format!("vpbroadcast{letter} d, 0"), &[F::Broadcast])
            .of(element)
            .when(spreads_first)
            .add(forms, AVX2);
    }
}

fn permutes(forms: &mut Forms) {
    row(Op::Machine(MachineOp::ShuffleBytes), "vpshufb d, 0, 1", &[F::Shuffle])
        .of(I8)
        .intrinsics(["ssse3.pshuf.b.128", "avx2.pshuf.b", "avx512.pshuf.b.512"])
        .when(is_whole)
        .memory(1)
        .write_mask()
        .add(forms, SSSE3);
    let vbmi = Era::Evex(Features::AVX512VBMI);
    let one = |letter, element, names| {
        let permute = row(Op::Machine(MachineOp::Permute), &format!("vperm{letter} d, 1, 0"), &[F::Permute]);
        permute.of(element).intrinsics(names).when(is_whole).memory(0).write_mask()
    };
    one("b", I8, ["", "avx512.permvar.qi.256", "avx512.permvar.qi.512"]).at(WIDE).add(forms, vbmi);
    one("w", I16, ["avx512.permvar.hi.128", "avx512.permvar.hi.256", "avx512.permvar.hi.512"]).add(forms, AVX512);
    one("d", I32, ["", "avx2.permd", "avx512.permvar.si.512"]).at(WIDE).add(forms, AVX2);
    one("q", I64, ["", "avx512.permvar.di.256", "avx512.permvar.di.512"]).at(WIDE).add(forms, AVX512);
    for (letter, element, era, names) in [
        ("b", I8, vbmi, ["avx512.vpermi2var.qi.128", "avx512.vpermi2var.qi.256", "avx512.vpermi2var.qi.512"]),
        ("w", I16, AVX512, ["avx512.vpermi2var.hi.128", "avx512.vpermi2var.hi.256", "avx512.vpermi2var.hi.512"]),
        ("d", I32, AVX512, ["avx512.vpermi2var.d.128", "avx512.vpermi2var.d.256", "avx512.vpermi2var.d.512"]),
        ("q", I64, AVX512, ["avx512.vpermi2var.q.128", "avx512.vpermi2var.q.256", "avx512.vpermi2var.q.512"]),
    ] {
        let permute = row(Op::Machine(MachineOp::PermuteTwo), &format!("vpermt2{letter} d=0, 1, 2"), &[F::PermuteTwo]);
        permute.of(element).intrinsics(names).when(is_whole).memory(2).add(forms, era);
    }
    for (element, suffix) in INTEGERS.into_iter().chain(FLOATS) {
        let era = if element.bits(64) < 32 { Era::Evex(Features::AVX512VBMI2) } else { AVX512 };
        let prefix = if suffix.len() == 1 { "vp" } else { "v" };
        let moved = |op, name| {
            row(op, &format!("{prefix}{name}{suffix} d, 0"), &[F::Compress])
                .of(element)
                .mask_operand(1, Inactive::Zeroed)
        };
        moved(Op::Compress, "compress").add(forms, era);
        let spelling = Spelling::Call("llvm.x86.avx512.mask.expand.{r}($0, $0, $1)".into());
        moved(Op::Expand, "expand").when(is_whole).write_mask().edit(|form| form.llvm = spelling).add(forms, era);
    }
}

fn broadcasts(forms: &mut Forms) {
    for (element, letter) in INTEGERS {
        row(Op::Broadcast, &format!("vpbroadcast{letter} d, 0"), &[F::Broadcast])
            .of(element)
            .memory(0)
            .write_mask()
            .add(forms, AVX512);
    }
    let spread = |assembly, element| row(Op::Broadcast, assembly, &[F::Broadcast]).of(element).memory(0).write_mask();
    spread("vbroadcastss d, 0", Scalar::F32).add(forms, AVX2);
    spread("vbroadcastsd d, 0", Scalar::F64).at(WIDE).add(forms, AVX2);
    spread("vmovddup d, 0", Scalar::F64).at(XMM).add(forms, AVX2);
}

/// Whether the last operand, a lane's number, is one that the vector has.
fn has_lane(site: &Site) -> bool {
    site.constant(site.instruction.operands.len() - 1).is_some_and(|lane| lane < site.source().lanes.min.into())
}

fn single_lanes(forms: &mut Forms) {
    let starts_vector: Guard = |site| site.operand(0).op == Op::Poison && site.constant(2) == Some(0);
    let reads_first: Guard = |site| site.constant(1) == Some(0);
    let insert = |assembly: &str, element, families| {
        row(Op::Insert, assembly, families).of(element).at(XMM).when(has_lane).immediate(2)
    };
    let extract = |assembly: &str, element, families| {
        row(Op::Extract, assembly, families).of(element).at(XMM).when(has_lane).immediate(1)
    };
    // AVX-512F alone lacks the EVEX forms of most of these, but such a target uses only the first sixteen registers.
    for (element, letter) in INTEGERS {
        let mover = if element == I64 { "vmovq" } else { "vmovd" };
        let first = insert(&format!("{mover} d, 1"), element, &[F::FromScalar]).when(starts_vector);
        if element < I32 { first } else { first.memory(1) }.add(forms, SSE2);
        let era = if element == I16 { SSE2 } else { SSE41 };
        insert(&format!("vpinsr{letter} d, 0, 1, 2"), element, &[F::InsertLane]).memory(1).add(forms, era);
        extract(&format!("{mover} d, 0"), element, &[F::ToScalar]).when(reads_first).add(forms, SSE2);
        extract(&format!("vpextr{letter} d, 0, 1"), element, &[F::ExtractLane]).add(forms, era);
    }
    for (element, _) in FLOATS {
        insert("vmovaps d, 1", element, &[F::Move]).when(starts_vector).add(forms, SSE2);
        extract("", element, &[]).encoded(Encoding::Copy).when(reads_first).add(forms, SSE2);
    }
    let destination = |site: &Site| site.constant(2).map(|lane| (lane << 4) as i64);
    insert("vinsertps d, 0, 1, 3", Scalar::F32, &[F::Shuffle]).control(destination).memory(1).add(forms, SSE41);
    insert("vmovsd d, 0, 1", Scalar::F64, &[F::Blend]).when(|site| site.constant(2) == Some(0)).add(forms, SSE2);
    insert("vunpcklpd d, 0, 1", Scalar::F64, &[F::Zip]).add(forms, SSE2);
    let lane = |site: &Site| site.constant(1).map(|lane| lane as i64);
    extract("vshufps d, 0, 0, 2", Scalar::F32, &[F::Shuffle]).control(lane).add(forms, SSE2);
    extract("vunpckhpd d, 0, 0", Scalar::F64, &[F::Zip]).add(forms, SSE2);

    let bitcast = |assembly, families| row(Op::Cast(CastOp::Bitcast), assembly, families).at(XMM);
    for (element, load, store) in
        [(I16, "vmovd d, 0", "vmovd d, 0"), (I32, "vmovd d, 0", "vmovd d, 0"), (I64, "vmovq d, 0", "vmovq d, 0")]
    {
        bitcast(load, &[F::FromScalar]).from(element).when(|site| !site.source().is_vector()).add(forms, SSE2);
        let from_lanes = |site: &Site| !site.instruction.ty.is_vector() && !site.source().is_boolean();
        bitcast(store, &[F::ToScalar]).of(element).when(from_lanes).add(forms, SSE2);
    }
    let has_scalar_float = |site: &Site| {
        let types = [site.source(), site.instruction.ty];
        types.iter().any(|ty| ty.is_float() && !ty.is_vector()) && !types.iter().any(|ty| ty.is_boolean())
    };
    bitcast("", &[]).encoded(Encoding::Copy).when(has_scalar_float).add(forms, SSE2);
}
