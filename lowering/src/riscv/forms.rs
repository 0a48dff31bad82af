//! The rows of the V extension.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family as F, Features};

use crate::Site;
use crate::risc::table::*;
use crate::risc::text::{Names, operands, spell};

pub(super) fn add_forms(table: &mut Table) {
    masks(table);
    integers(table);
    SIGNS.into_iter().for_each(|sign| signed_integers(table, sign));
    floats(table);
    moves(table);
    memory(table);
}

/// A row for numbers, whose operation can run under the mask of a select that takes its result.
fn maskable<'t>(table: &'t mut Table, mnemonic: impl Into<String>, op: impl IntoOp, families: &'static [F]) -> Row<'t> {
    let mut row = table.row(mnemonic, op, families).when(on_numbers);
    row.folds.write_mask = true;
    row
}

fn masks(table: &mut Table) {
    for (name, op) in [("vmand", And), ("vmor", Or), ("vmxor", Xor)] {
        table.row(name, op, &[F::MaskLogic]).when(on_masks);
    }
    table.row("vcpop", Op::AnyLane, &[F::MaskToScalar]);
    table.row("vcpop", Op::CountLanes, &[F::MaskToScalar]);
    table.row("vfirst", Op::FirstLane, &[F::MaskToScalar]);
    let compare = Op::Compare(Predicate::EQ);
    table.row("vms", compare.clone(), &[F::CompareToMask]).when(|site| site.source().is_int() && !on_masks(site));
    table.row("vmf", compare.clone(), &[F::CompareToMask]).when(compares_floats::<{ SIMPLE_ORDERS | UNEQUAL }>);
    table
        .row("vmf", compare, &[F::CompareToMask, F::CompareToMask, F::MaskLogic])
        .when(compares_floats::<DOUBLE_ORDERS>);
    table.row("vmerge", Op::Select, &[F::Logic]);
    // The operation that gives the new lanes leaves the tail undisturbed by itself.
    let keeps_tail = |site: &Site| site.constant(0) == Some(1) && matches!(site.operand(1).op, Op::Binary(_) | Op::Fma);
    table.row("", Op::Select, &[]).masked(true).when(keeps_tail);
    table.row("vmerge", Op::Select, &[F::Logic]).masked(true);
}

fn integers(table: &mut Table) {
    let binary: [(_, _, &[F]); 9] = [
        ("vadd", Add, &[F::Add]),
        ("vsub", Sub, &[F::Add]),
        ("vmul", Mul, &[F::Multiply]),
        ("vand", And, &[F::Logic]),
        ("vor", Or, &[F::Logic]),
        ("vxor", Xor, &[F::Logic]),
        ("vsll", Shl, &[F::ShiftLanes]),
        ("vsrl", LShr, &[F::ShiftLanes]),
        ("vsra", AShr, &[F::ShiftLanes]),
    ];
    for (name, op, families) in binary {
        maskable(table, name, op, families);
    }
    for (name, op) in [("vcpop", UnaryOp::CountOnes), ("vclz", UnaryOp::LeadingZeros), ("vctz", UnaryOp::TrailingZeros)]
    {
        maskable(table, name, op, &[F::CountBits]).needs(Features::ZVBB);
    }
    let rotates = |site: &Site| site.instruction.operands[0] == site.instruction.operands[1];
    maskable(table, "vrol", Compound::FunnelLeft, &[F::Rotate]).needs(Features::ZVBB).when(rotates);
    maskable(table, "vror", Compound::FunnelRight, &[F::Rotate]).needs(Features::ZVBB).when(rotates);
    maskable(table, "vbrev", Compound::BitReverse, &[F::CountBits]).needs(Features::ZVBB);
    maskable(table, "vrev8", Compound::ByteSwap, &[F::CountBits]).needs(Features::ZVBB);
    table.row("vnsrl", CastOp::Trunc, &[F::Narrow]).when(halves_width);
    table.row("vnclip", Compound::TruncSat(Sign::Signed), &[F::Truncate]).when(halves_width);
    table.row("vnclipu", Compound::TruncSat(Sign::Unsigned), &[F::MinMax, F::Truncate]).when(halves_width);
    let reductions = [("sum", Add), ("and", And), ("or", Or), ("xor", Xor)];
    for (stem, op) in reductions.into_iter().chain([("min", SMin), ("max", SMax), ("minu", UMin), ("maxu", UMax)]) {
        table.row(format!("vred{stem}"), Op::Reduce(op), &[F::Reduce, F::ToScalar]);
    }
}

fn signed_integers(table: &mut Table, sign: Sign) {
    let name = |stem: &str| format!("{stem}{}", sign.pick("", "u"));
    let lane_wise: [(_, Op, &[F]); 8] = [
        ("vmin", sign.pick(SMin, UMin).into_op(), &[F::MinMax]),
        ("vmax", sign.pick(SMax, UMax).into_op(), &[F::MinMax]),
        ("vdiv", sign.pick(SDiv, UDiv).into_op(), &[F::Divide]),
        ("vrem", sign.pick(SRem, URem).into_op(), &[F::Divide]),
        ("vsadd", Compound::AddSat(sign).into_op(), &[F::AddSaturating]),
        ("vssub", Compound::SubSat(sign).into_op(), &[F::AddSaturating]),
        ("vaadd", Compound::AverageUp(sign).into_op(), &[F::Average]),
        ("vaadd", Compound::AverageDown(sign).into_op(), &[F::Average]),
    ];
    for (stem, op, families) in lane_wise {
        maskable(table, name(stem), op, families);
    }
    table.row(name("vmulh"), Compound::MulHigh(sign), &[F::MultiplyHigh]).lines(multiply_high);
    table.row(sign.pick("vsext", "vzext"), extend(sign), &[F::Extend]).when(on_numbers);
    for op in [CastOp::FloatToInt(sign), CastOp::IntToFloat(sign)] {
        table.row("vfcvt", op, &[F::Convert]).when(keeps_width);
        table.row("vfwcvt", op, &[F::ConvertResize]).when(doubles_width);
        table.row("vfncvt", op, &[F::ConvertResize]).when(halves_width);
    }
    table.row("vfcvt", Compound::FloatToIntSat(sign), &[F::CompareToMask, F::Convert, F::Logic]).when(keeps_width);
}

fn floats(table: &mut Table) {
    let lane_wise: [(_, Op, &[F]); 10] = [
        ("vfadd", FAdd.into_op(), &[F::FloatAdd]),
        ("vfsub", FSub.into_op(), &[F::FloatAdd]),
        ("vfmul", FMul.into_op(), &[F::FloatMultiply]),
        ("vfdiv", FDiv.into_op(), &[F::FloatDivide]),
        ("vfsqrt", UnaryOp::Sqrt.into_op(), &[F::FloatSqrt]),
        ("vfneg", UnaryOp::FNeg.into_op(), &[F::FloatLogic]),
        ("vfabs", UnaryOp::FAbs.into_op(), &[F::FloatLogic]),
        ("vfsgnj", Compound::CopySign.into_op(), &[F::FloatLogic]),
        ("vfmin", Compound::MinNum.into_op(), &[F::FloatMinMax]),
        ("vfmax", Compound::MaxNum.into_op(), &[F::FloatMinMax]),
    ];
    for (name, op, families) in lane_wise {
        maskable(table, name, op, families);
    }
    table.row("vfm", Op::Fma, &[F::FloatMultiplyAdd]);
    table.row("vfwcvt", CastOp::FloatResize, &[F::ConvertResize]).when(doubles_width);
    table.row("vfncvt", CastOp::FloatResize, &[F::ConvertResize]);
    // Lanes that are small enough to have a fraction go to integers and back, and regain their signs.
    let rounding = &[F::FloatLogic, F::CompareToMask, F::Convert, F::Convert, F::FloatLogic];
    for op in [UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::RoundToZero, UnaryOp::RoundToEven] {
        table.row("vfcvt", op, rounding);
    }
    table.row("vfcvt", Compound::RoundAway, rounding);
    for (name, op) in [("vfredusum", FAdd), ("vfredmin", FLesser), ("vfredmax", FGreater)] {
        table.row(name, Op::Reduce(op), &[F::FloatReduce, F::ToScalar]);
    }
    table.row("vfredosum", Op::OrderedSum, &[F::FromScalar, F::OrderedSum, F::ToScalar]);
}

fn moves(table: &mut Table) {
    table.forms.add_reinterpretations(table.size);
    let has_whole_registers = |site: &Site| total_bits(site.source()).min(total_bits(site.instruction.ty)) >= 64;
    table.row("", Op::Slice(0), &[]).when(has_whole_registers);
    table.row("", Op::Concat, &[]).when(has_whole_registers);
    table.row("vslidedown", Op::Slice(0), &[F::Slide]);
    table.row("vslideup", Op::Concat, &[F::Slide]).when(|site| site.instruction.operands.len() == 2);
    table.row("vmv", Op::Broadcast, &[F::FromScalar]).when(on_numbers);
    table.row("vid", Op::StepVector, &[F::Move]);
    table.row("vmv", Op::Extract, &[F::ToScalar]).when(|site| on_numbers(site) && site.constant(1) == Some(0));
    table.row("vslidedown", Op::Extract, &[F::Slide, F::ToScalar]).when(on_numbers);
    table.row("vmv", Op::Insert, &[F::InsertLane]).when(on_numbers);
    table.row("vrgather", Op::Reverse, &[F::Permute]).when(on_numbers);
    table.row("vrgather", Op::Reverse, &[F::Move, F::Add, F::Permute]).when(on_numbers).masked(true);
    table.row("vslideup", Op::Splice, &[F::Slide, F::Slide]).when(on_numbers);
    table.row("vslideup", RiscOp::SlideUp, &[F::Slide]).lines(slide_up);
    table.row("vcompress", Op::Compress, &[F::Compress]).when(on_numbers);
    let has_room_for_indices = |site: &Site| on_numbers(site) && site.instruction.ty.lanes.min <= 32;
    table.row("viota", Op::Expand, &[F::Compress, F::Permute]).when(has_room_for_indices).lines(expand);
    for half in [0, 1] {
        table.row("vwaddu", RiscOp::Zip(half), &[F::AddWiden, F::MultiplyWidenAccumulate]).when(up_to::<32>);
        table.row("vrgather", RiscOp::Zip(half), &[F::Permute]);
        table.row("vnsrl", RiscOp::Unzip(half), &[F::Narrow, F::Narrow]).when(up_to::<32>);
        table.row("vcompress", RiscOp::Unzip(half), &[F::Compress, F::Compress]);
    }
}

fn memory(table: &mut Table) {
    let access = Access::aligned(1);
    table.row("vl", Op::Load(access), &[F::Load]);
    table.row("vs", Op::Store(access), &[F::Store]);
    table.row("vle", Op::Load(access), &[F::LoadMasked]).masked(true);
    table.row("vse", Op::Store(access), &[F::StoreMasked]).masked(true);
    for masked in [false, true] {
        table.row("vlse", Op::LoadStrided(access), &[F::LoadStrided]).masked(masked);
        table.row("vluxei", Op::Gather(access, 1), &[F::Gather]).masked(masked);
        table.row("vsoxei", Op::Scatter(access, 1), &[F::Scatter]).masked(masked);
        // `vsse` writes its lanes in any order, so they must not overlap.
        let is_apart = |site: &Site| {
            site.constant(1).is_some_and(|stride| (stride as i64).unsigned_abs() >= u64::from(site.source().bits() / 8))
        };
        table.row("vsse", Op::StoreStrided(access), &[F::StoreStrided]).masked(masked).when(is_apart);
    }
}

/// The widening and narrowing instructions, and those that accumulate a product.
pub(super) fn add_fused(table: &mut Table) {
    add_signed::<true>(table);
    add_signed::<false>(table);
    let adds_mixed = |site: &Site| addend_where(site, |addend| is_binary(addend, Mul) && mixes_signs(addend).is_some());
    table.row("vwmulsu", Mul, &[F::MultiplyWiden]).absorbing(mixes_signs);
    table.row("vwmaccsu", Add, &[F::MultiplyWidenAccumulate]).absorbing(adds_mixed);
    table.row("vmacc", Add, &[F::MultiplyAccumulate]).absorbing(adds_product);
    table.row("vnmsac", Sub, &[F::MultiplyAccumulate]).absorbing(adds_product);
    table.row("vnsr", CastOp::Trunc, &[F::Narrow]).absorbing(narrows_shift);
}

fn add_signed<const SIGNED: bool>(table: &mut Table) {
    let name = |stem: &str| format!("{stem}{}", if SIGNED { "" } else { "u" });
    table.row(name("vwmul"), Mul, &[F::MultiplyWiden]).absorbing(both_widened::<SIGNED>);
    table.row(name("vwmacc"), Add, &[F::MultiplyWidenAccumulate]).absorbing(adds_wide_product::<SIGNED>);
    for (stem, op) in [("vwadd", Add), ("vwsub", Sub)] {
        table.row(name(stem), op, &[F::AddWiden]).absorbing(both_widened::<SIGNED>);
        table.row(name(stem), op, &[F::AddWiden]).absorbing(adds_widened::<SIGNED>);
    }
}

fn mixes_signs(site: &Site) -> Option<i64> {
    let in_order = |[signed, unsigned]: [usize; 2]| {
        is_widened::<true>(&inner(site, signed)) && is_widened::<false>(&inner(site, unsigned))
    };
    (in_order([0, 1]) || in_order([1, 0])).then_some(0b11)
}

/// Calls an intrinsic on all lanes; `rest` is what follows the length.
fn call(result: &str, ty: Type, name: &str, arguments: &[&str], rest: &str) -> String {
    format!("{result} = call {} @llvm.riscv.{name}({}, i64 -1{rest})", spell(ty), arguments.join(", "))
}

fn anything(ty: Type) -> String {
    format!("{} poison", spell(ty))
}

fn multiply_high(site: &Site, result: &str, names: Names) -> Vec<String> {
    let ([x, y], ty) = (operands(site, names), site.instruction.ty);
    let is_signed = site.instruction.op == Op::Compound(Compound::MulHigh(Sign::Signed));
    vec![call(result, ty, if is_signed { "vmulh" } else { "vmulhu" }, &[&anything(ty), &x, &y], "")]
}

fn slide_up(site: &Site, result: &str, names: Names) -> Vec<String> {
    let [fill, x, count] = operands(site, names);
    vec![call(result, site.instruction.ty, "vslideup", &[&fill, &x, &count], ", i64 1")]
}

/// Each lane takes the one whose number is the count of active lanes below it. Bytes cannot count that far.
fn expand(site: &Site, result: &str, names: Names) -> Vec<String> {
    let ([x, mask], ty) = (operands(site, names), site.instruction.ty);
    let (ranks, gather) =
        (ty.with_bits(ty.bits().max(16)), if ty.bits() == 8 { "vrgatherei16.vv" } else { "vrgather.vv" });
    vec![
        call(&format!("{result}.ranks"), ranks, "viota", &[&anything(ranks), &mask], ""),
        call(result, ty, gather, &[&anything(ty), &x, &format!("{} {result}.ranks", spell(ranks))], ""),
    ]
}
