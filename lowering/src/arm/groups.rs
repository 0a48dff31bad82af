//! `ld2` to `ld4` and `st2` to `st4`, on Neon and SVE.

use std::sync::LazyLock;

use smallvec::SmallVec;
use vplan_core::ir::*;

use super::Arm;
use crate::legalize::Legalizer;
use crate::risc::groups::{self, Group, GroupForms};
use crate::risc::members::Shape;
use crate::risc::table::total_bits;
use crate::risc::text::{Names, all_lanes, spell, typed};
use crate::{Encoding, Site, Size, aarch64};

const ENCODING: Encoding = Encoding::AArch64(aarch64::Format::Sequence);

static A32: LazyLock<GroupForms> = LazyLock::new(|| forms("v", Size::Other));
static A64: LazyLock<GroupForms> = LazyLock::new(|| forms("", Size::Other).encoded(ENCODING));
static SVE: LazyLock<GroupForms> = LazyLock::new(|| forms("", Size::Scalable).encoded(ENCODING));

fn forms(prefix: &str, size: Size) -> GroupForms {
    GroupForms::new(size, 4, |factor| ["ld", "st"].map(|stem| format!("{prefix}{stem}{factor}")), [load, store, member])
}

pub(super) fn takes(shape: &Shape, arm: Arm) -> bool {
    let Shape { member, factor, has_mask, .. } = *shape;
    let suits_neon = !has_mask && total_bits(member) >= 64 && member.bits() <= arm.pick(32, 64);
    factor <= 4 && member.lanes.min.is_power_of_two() && (member.lanes.scalable || suits_neon)
}

/// Places a group once its members fit a register.
pub(super) fn combine(graph: &mut Legalizer, group: &Instruction, arm: Arm) -> Option<Value> {
    let (factor, member) = (groups::factor(group)?, graph.accessed_type(group));
    if !graph.fits(member) {
        return None;
    }
    if !member.lanes.scalable {
        return groups::place(graph, group, factor, arm.pick(&A32, &A64));
    }
    if group.length.is_none() && total_bits(member) == 128 {
        return groups::place(graph, group, factor, &SVE);
    }
    Some(fill_registers(graph, group, member))
}

/// SVE's groups take whole registers and no length, so the mask turns the other lanes off.
fn fill_registers(graph: &mut Legalizer, group: &Instruction, member: Type) -> Value {
    let (mut full, lanes) = (group.clone(), (128 / member.bits()) as u16);
    let full_mask = Type::BOOL.with_lanes(Lanes::scalable(lanes.into()));
    let count = full.length.take().unwrap_or_else(|| graph.lane_count(member.lanes));
    let mut mask = graph.emit(Op::FirstLanes, full_mask, &[count]);
    if let Some(own) = group.mask {
        let own = graph.widen(own, lanes);
        mask = graph.binary(BinaryOp::And, mask, own);
    }
    full.mask = Some(mask);
    if group.ty == Type::VOID {
        let stored: SmallVec<[Value; 4]> = group.operands[2..].iter().map(|&x| graph.widen(x, lanes)).collect();
        full.operands[2..].copy_from_slice(&stored);
        return graph.legalize(full);
    }
    let loaded = graph.legalize(Instruction { ty: member.with_lanes(full_mask.lanes), ..full });
    graph.slice(loaded, 0, member.lanes.min)
}

fn tuple(member: Type, factor: u32) -> String {
    format!("{{ {} }}", vec![spell(member); factor as usize].join(", "))
}

/// The mask of an SVE group, and its address.
fn predicated_address(site: &Site, group: &Group, names: Names) -> String {
    let mask = group.mask.map_or_else(|| all_lanes(group.member), |mask| typed(site, names, mask));
    format!("{mask}, ptr {}", names(group.pointer))
}

fn load(site: &Site, result: &str, names: Names) -> Vec<String> {
    let group = Group::of(site);
    let (factor, pointer) = (group.factor, names(group.pointer));
    let call = match site.function.pointer_bits {
        _ if group.member.lanes.scalable => {
            format!("aarch64.sve.ld{factor}.sret({})", predicated_address(site, &group, names))
        }
        32 => format!("arm.neon.vld{factor}(ptr {pointer}, i32 1)"),
        _ => format!("aarch64.neon.ld{factor}(ptr {pointer})"),
    };
    vec![format!("{result} = call {} @llvm.{call}", tuple(group.member, factor))]
}

fn store(site: &Site, _: &str, names: Names) -> Vec<String> {
    let group = Group::of(site);
    let (factor, pointer, members) = (group.factor, names(group.pointer), group.arguments(site, names).join(", "));
    let call = match site.function.pointer_bits {
        _ if group.member.lanes.scalable => {
            format!("aarch64.sve.st{factor}({members}, {})", predicated_address(site, &group, names))
        }
        32 => format!("arm.neon.vst{factor}(ptr {pointer}, {members}, i32 1)"),
        _ => format!("aarch64.neon.st{factor}({members}, ptr {pointer})"),
    };
    vec![format!("call void @llvm.{call}")]
}

fn member(site: &Site, result: &str, names: Names) -> Vec<String> {
    let (factor, place) = groups::member_of(site);
    vec![format!(
        "{result} = extractvalue {} {}, {place}",
        tuple(site.instruction.ty, factor),
        names(site.instruction.operands[0])
    )]
}
