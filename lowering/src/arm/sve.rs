//! SVE's rows.
//!
//! A vector with fewer lanes than a register holds is *unpacked*: each lane lies in a container of 128 bits over the
//! number of lanes. LLVM's own operations take such vectors, and SVE's intrinsics do not.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family as F, Features};

use super::neon::{EXTREMES, ROUNDINGS, sums_quadruples};
use crate::Site;
use crate::aarch64::Format;
use crate::risc::table::*;
use crate::risc::text::{Names, all_lanes, operands, spell};

pub(super) fn add_forms(table: &mut Table) {
    masks(table);
    integers(table);
    SIGNS.into_iter().for_each(|sign| signed_integers(table, sign));
    floats(table);
    moves(table);
    memory(table);
    table.row("", CastOp::Bitcast, &[]).when(on_numbers).sequence();
    table.row("", CastOp::IntToPtr, &[]).copy();
}

fn is_packed(site: &Site) -> bool {
    total_bits(site.instruction.ty) == 128
}

fn has_words(site: &Site) -> bool {
    site.source().bits() >= 32 && site.instruction.ty.bits() >= 32
}

/// The second operand is a constant that the instruction can hold.
fn by_small_constant(site: &Site) -> bool {
    site.constant(1).is_some_and(|constant| constant < 128)
}

fn masks(table: &mut Table) {
    for (name, op) in [("and", And), ("orr", Or), ("eor", Xor)] {
        table.row(name, op, &[F::MaskLogic]).when(on_masks).immediate().format(Format::Bitwise);
    }
    table.row("whilelo", Op::FirstLanes, &[F::MaskFromScalar]).sequence();
    table.row("ptest", Op::AnyLane, &[F::MaskTest]).sequence();
    table.row("brkb", Op::FirstLane, &[F::MaskShift, F::MaskToScalar]).sequence();
    table.row("cntp", Op::CountLanes, &[F::MaskToScalar]).lines(count_lanes).sequence();
    table.row("punpk", Op::Slice(0), &[F::MaskShift]).when(on_masks).sequence();
    table
        .row("uzp1", Op::Concat, &[F::MaskShift])
        .when(|site| on_masks(site) && site.instruction.operands.len() == 2)
        .sequence();
    table.row("rev", Op::Reverse, &[F::MaskShift]).when(on_masks).sequence();
    let compare = Op::Compare(Predicate::EQ);
    let on_integers = |site: &Site| site.source().is_int() && !on_masks(site);
    table.row("cmp", compare.clone(), &[F::CompareToMask]).when(on_integers).sequence();
    table
        .row("fcm", compare.clone(), &[F::CompareToMask])
        .when(compares_floats::<{ SIMPLE_ORDERS | UNEQUAL | UNORDERED }>)
        .sequence();
    table
        .row("fcm", compare, &[F::CompareToMask, F::CompareToMask, F::MaskLogic])
        .when(compares_floats::<0b100_0001>)
        .sequence();
    table.row("sel", Op::Select, &[F::Logic]).sequence();
}

fn integers(table: &mut Table) {
    for (name, op) in [("add", Add), ("sub", Sub)] {
        table.row(name, op, &[F::Add]).when(|site| on_numbers(site) && by_small_constant(site)).immediate();
        table.row(name, op, &[F::Add]).when(on_numbers);
    }
    table.row("mul", Mul, &[F::Multiply]).when(on_numbers);
    for (name, op) in [("and", And), ("orr", Or), ("eor", Xor)] {
        table.row(name, op, &[F::Logic]).format(Format::Bitwise);
    }
    for (name, op) in [("lsl", Shl), ("lsr", LShr), ("asr", AShr)] {
        table.row(name, op, &[F::ShiftConstant]).when(|site| on_numbers(site) && by_constant(site)).immediate();
        table.row(name, op, &[F::ShiftLanes]).when(on_numbers);
    }
    table.row("abs", Compound::Abs, &[F::Abs]);
    table.row("cnt", UnaryOp::CountOnes, &[F::CountBits]).when(on_numbers);
    table.row("clz", UnaryOp::LeadingZeros, &[F::CountBits]).when(on_numbers);
    table.row("rbit", UnaryOp::TrailingZeros, &[F::CountBits, F::CountBits]).when(on_numbers).sequence();
    table.row("rbit", Compound::BitReverse, &[F::CountBits]);
    table.row("revb", Compound::ByteSwap, &[F::Shuffle]).when(|site| site.instruction.ty.bits() > 8);
    // The lanes stay in their containers.
    table.row("", CastOp::Trunc, &[]).when(on_numbers).copy();
    let reductions = [("uaddv", Add), ("andv", And), ("orv", Or), ("eorv", Xor)];
    for (name, op) in reductions.into_iter().chain([("sminv", SMin), ("smaxv", SMax), ("uminv", UMin), ("umaxv", UMax)])
    {
        table.row(name, Op::Reduce(op), &[F::Reduce, F::ToScalar]).sequence();
    }
    let usdot = Compound::Dot(Sign::Unsigned, Sign::Signed);
    let takes_bytes = |site: &Site| is_packed(site) && sums_quadruples(site) && site.instruction.ty.bits() == 32;
    table
        .row("usdot", usdot, &[F::Dot])
        .needs(Features::I8MM)
        .when(takes_bytes)
        .call("llvm.aarch64.sve.usdot.{r}($0, $1, $2)")
        .format(Format::Accumulate);
}

fn signed_integers(table: &mut Table, sign: Sign) {
    let name = |stem: &str| stem.replace('?', letter(sign));
    table.row(name("?min"), sign.pick(SMin, UMin), &[F::MinMax]).when(on_numbers);
    table.row(name("?max"), sign.pick(SMax, UMax), &[F::MinMax]).when(on_numbers);
    table.row(name("?div"), sign.pick(SDiv, UDiv), &[F::Divide]).when(has_words);
    table.row(name("?div"), sign.pick(SRem, URem), &[F::Divide, F::MultiplyAccumulate]).when(has_words).sequence();
    table.row(name("?qadd"), Compound::AddSat(sign), &[F::AddSaturating]);
    table.row(name("?qsub"), Compound::SubSat(sign), &[F::AddSaturating]);
    table.row(name("?abd"), Compound::AbsDiff(sign), &[F::AbsDiff]);
    table.row(name("?rhadd"), Compound::AverageUp(sign), &[F::Average]).needs(Features::SVE2).when(is_packed);
    table.row(name("?hadd"), Compound::AverageDown(sign), &[F::Average]).needs(Features::SVE2).when(is_packed);
    table.row(name("?mulh"), Compound::MulHigh(sign), &[F::MultiplyHigh]).when(is_packed).lines(multiply_high);
    table.row("", extend(sign), &[]).when(from_memory).sequence();
    table.row(sign.pick("sxt", "and"), extend(sign), &[F::Extend]).when(on_numbers).sequence();
    table.row(name("fcvtz?"), CastOp::FloatToInt(sign), &[F::Convert]).when(has_words).sequence();
    table.row(name("?cvtf"), CastOp::IntToFloat(sign), &[F::Convert]).when(has_words).sequence();

    let is_dot = |site: &Site| is_packed(site) && sums_quadruples(site);
    table
        .row(name("?dot"), Compound::Dot(sign, sign), &[F::Dot])
        .when(is_dot)
        .call(name("llvm.aarch64.sve.?dot.{r}($0, $1, $2)"))
        .format(Format::Accumulate);
    let sums_pairs = |site: &Site| {
        let (sums, input) = (site.instruction.ty, site.operand(1).ty);
        is_packed(site) && input.lanes == sums.lanes.times(2) && 2 * input.bits() == sums.bits()
    };
    let halves = &[F::MultiplyWidenAccumulate, F::MultiplyWidenAccumulate];
    table
        .row(name("?mlalb"), Compound::Dot(sign, sign), halves)
        .needs(Features::SVE2)
        .when(sums_pairs)
        .lines(multiply_pairs)
        .sequence();
    let accumulates = &[F::AddPairsAccumulate];
    table
        .row(name("?adalp"), Compound::WideSum(sign), accumulates)
        .needs(Features::SVE2)
        .when(sums_pairs)
        .lines(add_pairs)
        .format(Format::Accumulate);
    table
        .row(name("?adalp"), RiscOp::AddPairs(sign), accumulates)
        .needs(Features::SVE2)
        .when(is_packed)
        .lines(add_pairs)
        .sequence();
}

fn floats(table: &mut Table) {
    table.row("fadd", FAdd, &[F::FloatAdd]);
    table.row("fsub", FSub, &[F::FloatAdd]);
    table.row("fmul", FMul, &[F::FloatMultiply]);
    table.row("fdiv", FDiv, &[F::FloatDivide]);
    table.row("fmla", Op::Fma, &[F::FloatMultiplyAdd]).format(Format::Accumulate);
    table.row("fsqrt", UnaryOp::Sqrt, &[F::FloatSqrt]);
    table.row("fneg", UnaryOp::FNeg, &[F::FloatLogic]);
    table.row("fabs", UnaryOp::FAbs, &[F::FloatLogic]);
    table.row("fcvt", CastOp::FloatResize, &[F::ConvertResize]).sequence();
    for (name, op) in ROUNDINGS {
        table.row(name, op, &[F::FloatRound]);
    }
    for (name, op) in EXTREMES {
        table.row(name, op, &[F::FloatMinMax]);
    }
    for (name, op) in [("faddv", FAdd), ("fminnmv", FLesser), ("fmaxnmv", FGreater)] {
        table.row(name, Op::Reduce(op), &[F::FloatReduce]).sequence();
    }
    table.row("fadda", Op::OrderedSum, &[F::OrderedSum]).sequence();
}

fn moves(table: &mut Table) {
    table.row("mov", Op::Broadcast, &[F::Broadcast]).when(|site| on_floats(site) || from_memory(site)).sequence();
    table.row("mov", Op::Broadcast, &[F::FromScalar, F::Broadcast]).when(on_numbers).sequence();
    table.row("index", Op::StepVector, &[F::Multiply]).sequence();
    table.row("lastb", Op::Extract, &[F::MaskFromScalar, F::ExtractLane]).when(on_numbers).sequence();
    table.row("mov", Op::Insert, &[F::InsertLane]).when(on_numbers).sequence();
    table.row("rev", Op::Reverse, &[F::ShuffleAcross]).sequence();
    table.row("splice", Op::Splice, &[F::Slide]).when(on_numbers).sequence();
    table.row("uunpk", Op::Slice(0), &[F::Zip]).sequence();
    table.row("uzp1", Op::Concat, &[F::Zip]).when(|site| site.instruction.operands.len() == 2).sequence();
    table.row("compact", Op::Compress, &[F::Compress]).when(|site| is_packed(site) && has_words(site)).sequence();
    table.row("splice", RiscOp::SlideUp, &[F::MaskFromScalar, F::Slide]).when(is_packed).lines(slide_up).sequence();
    for half in [0, 1] {
        for (stem, op) in [("zip", RiscOp::Zip(half)), ("uzp", RiscOp::Unzip(half))] {
            let call = format!("llvm.aarch64.sve.{stem}{}.{{r}}($0, $1)", half + 1);
            table.row(format!("{stem}{}", half + 1), op, &[F::Zip]).when(is_packed).call(call);
        }
    }
}

fn memory(table: &mut Table) {
    let access = Access::aligned(1);
    table.row("ld", Op::Load(access), &[F::Load]).sequence();
    table.row("st", Op::Store(access), &[F::Store]).sequence();
    let has_no_length = |site: &Site| site.instruction.length.is_none();
    table.row("ld1", Op::Load(access), &[F::LoadMasked]).masked(true).when(has_no_length).sequence();
    table.row("st1", Op::Store(access), &[F::StoreMasked]).masked(true).when(has_no_length).sequence();
    for masked in [false, true] {
        table.row("ld1", Op::Gather(access, 1), &[F::Gather]).masked(masked).when(can_index).sequence();
        table.row("st1", Op::Scatter(access, 1), &[F::Scatter]).masked(masked).when(can_index).sequence();
    }
}

/// An instruction scales indices by the size of its lanes or not at all. Any other scale needs containers of 64 bits.
fn can_index(site: &Site) -> bool {
    site.instruction.length.is_none() && !needs_wide_indices(site)
}

pub(super) fn needs_wide_indices(site: &Site) -> bool {
    let (Op::Gather(_, scale) | Op::Scatter(_, scale)) = site.instruction.op else { return false };
    let data = if site.instruction.ty == Type::VOID { site.operand(2).ty } else { site.instruction.ty };
    data.lanes.min > 2 && scale != 1 && 8 * u32::from(scale) != data.bits()
}

/// The letter of the sign of the operation at `site`.
fn sign_letter(site: &Site) -> &'static str {
    match site.instruction.op {
        Op::Compound(Compound::MulHigh(sign) | Compound::Dot(sign, _) | Compound::WideSum(sign))
        | Op::Machine(MachineOp::Risc(RiscOp::AddPairs(sign))) => letter(sign),
        _ => unreachable!("only operations with a sign have these forms"),
    }
}

fn call(site: &Site, result: &str, name: &str, arguments: &[&str]) -> String {
    format!("{result} = call {} @llvm.aarch64.sve.{name}({})", spell(site.instruction.ty), arguments.join(", "))
}

fn count_lanes(site: &Site, result: &str, names: Names) -> Vec<String> {
    let [mask] = operands(site, names);
    vec![call(site, result, "cntp", &[&mask, &mask])]
}

fn multiply_high(site: &Site, result: &str, names: Names) -> Vec<String> {
    let [x, y] = operands(site, names);
    vec![call(site, result, &format!("{}mulh.u", sign_letter(site)), &[&all_lanes(site.instruction.ty), &x, &y])]
}

/// The even lanes' products, then the odd lanes'.
fn multiply_pairs(site: &Site, result: &str, names: Names) -> Vec<String> {
    let ([sums, x, y], sign) = (operands(site, names), sign_letter(site));
    let halfway = format!("{} {result}.even", spell(site.instruction.ty));
    vec![
        call(site, &format!("{result}.even"), &format!("{sign}mlalb"), &[&sums, &x, &y]),
        call(site, result, &format!("{sign}mlalt"), &[&halfway, &x, &y]),
    ]
}

fn add_pairs(site: &Site, result: &str, names: Names) -> Vec<String> {
    let ty = site.instruction.ty;
    let [sums, x] = match site.instruction.operands.len() {
        2 => operands(site, names),
        _ => [format!("{} zeroinitializer", spell(ty)), operands::<1>(site, names).concat()],
    };
    vec![call(site, result, &format!("{}adalp", sign_letter(site)), &[&all_lanes(ty), &sums, &x])]
}

fn slide_up(site: &Site, result: &str, names: Names) -> Vec<String> {
    let ([fill, x, count], mask) = (operands(site, names), spell(site.instruction.ty.with_bits(1)));
    vec![
        format!("{result}.filled = call {mask} @llvm.get.active.lane.mask(i64 0, {count})"),
        call(site, result, "splice", &[&format!("{mask} {result}.filled"), &fill, &x]),
    ]
}
