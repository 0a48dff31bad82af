//! The Neon and SVE instructions that take another in.

use vplan_core::ir::BinaryOp::*;
use vplan_core::ir::*;
use vplan_costmodel::{Family as F, Features};

use super::Arm;
use super::neon::Neon;
use crate::Site;
use crate::aarch64::Format;
use crate::risc::table::*;

pub(super) fn add_neon(table: &mut Table, arm: Arm) {
    let mut neon = Neon { table, arm };
    add_signed::<true>(&mut neon);
    add_signed::<false>(&mut neon);
    neon.row("vmla mla", Add, &[F::MultiplyAccumulate]).when(up_to::<32>).absorbing(adds_product);
    neon.row("vmls mls", Sub, &[F::MultiplyAccumulate]).when(up_to::<32>).absorbing(adds_product);
    neon.row("vshrn shrn", CastOp::Trunc, &[F::Narrow]).absorbing(narrows_shift).sequence();
    if arm == Arm::A64 {
        neon.row("uzp1", Op::Concat, &[F::Zip]).absorbing(joins_truncations).sequence();
    }
}

fn add_signed<const SIGNED: bool>(neon: &mut Neon) {
    let sign = if SIGNED { Sign::Signed } else { Sign::Unsigned };
    neon.signed(sign, "vmovl.? ?shll", extend(sign), &[F::Extend]).absorbing(takes_slice).format(Format::Long);
    neon.signed(sign, "vmull.? ?mull", Mul, &[F::MultiplyWiden]).absorbing(both_widened::<SIGNED>).format(Format::Long);
    neon.signed(sign, "vmlal.? ?mlal", Add, &[F::MultiplyWidenAccumulate])
        .absorbing(adds_wide_product::<SIGNED>)
        .format(Format::LongAccumulate);
    neon.signed(sign, "vmlsl.? ?mlsl", Sub, &[F::MultiplyWidenAccumulate])
        .absorbing(adds_wide_product::<SIGNED>)
        .format(Format::LongAccumulate);
    // LLVM does not join `vpaddl` and a sum into A32's `vpadal`.
    if neon.arm == Arm::A64 {
        neon.signed(sign, "?adalp", Add, &[F::AddPairsAccumulate]).absorbing(adds_pairs::<SIGNED>);
    }
    neon.signed(sign, "vsra.? ?sra", Add, &[F::ShiftAccumulate]).absorbing(adds_shifted::<SIGNED>);
    for (op, long, wide) in [(Add, "vaddl.? ?addl", "vaddw.? ?addw"), (Sub, "vsubl.? ?subl", "vsubw.? ?subw")] {
        neon.signed(sign, long, op, &[F::AddWiden])
            .when(|site| !by_constant(site))
            .absorbing(both_widened::<SIGNED>)
            .format(Format::Long);
        neon.signed(sign, wide, op, &[F::AddWiden]).absorbing(adds_widened::<SIGNED>).format(Format::Wide);
    }
}

pub(super) fn add_sve(table: &mut Table) {
    table.row("mla", Add, &[F::MultiplyAccumulate]).absorbing(adds_product);
    table.row("mls", Sub, &[F::MultiplyAccumulate]).absorbing(adds_product);
    table.row("sadalp", Add, &[F::AddPairsAccumulate]).absorbing(adds_pairs::<true>);
    table.row("uadalp", Add, &[F::AddPairsAccumulate]).absorbing(adds_pairs::<false>);
    table.row("ssra", Add, &[F::ShiftAccumulate]).needs(Features::SVE2).absorbing(adds_shifted::<true>);
    table.row("usra", Add, &[F::ShiftAccumulate]).needs(Features::SVE2).absorbing(adds_shifted::<false>);
    for sign in SIGNS {
        table.row(format!("{}unpk", letter(sign)), extend(sign), &[F::Zip]).absorbing(takes_slice).sequence();
    }
}

fn takes_slice(site: &Site) -> Option<i64> {
    place_where(site, |x| matches!(x.instruction.op, Op::Slice(_)))
}

fn joins_truncations(site: &Site) -> Option<i64> {
    let truncates = |place| site.operand(place).op == Op::Cast(CastOp::Trunc);
    let fills_register = total_bits(site.instruction.ty) >= 64;
    (fills_register && site.instruction.operands.len() == 2 && truncates(0) && truncates(1)).then_some(0b11)
}

fn adds_pairs<const SIGNED: bool>(site: &Site) -> Option<i64> {
    let pairs = Op::from(RiscOp::AddPairs(if SIGNED { Sign::Signed } else { Sign::Unsigned }));
    addend_where(site, |addend| addend.instruction.op == pairs)
}

fn adds_shifted<const SIGNED: bool>(site: &Site) -> Option<i64> {
    addend_where(site, |addend| is_binary(addend, if SIGNED { AShr } else { LShr }) && by_constant(addend))
}
