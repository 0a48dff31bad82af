//! Segment loads and stores, of two to eight members.

use std::sync::LazyLock;

use vplan_core::ir::*;

use super::LARGEST_GROUP;
use crate::legalize::Legalizer;
use crate::risc::groups::{self, Group, GroupForms};
use crate::risc::members::Shape;
use crate::risc::table::total_bits;
use crate::risc::text::{Names, spell, typed};
use crate::{Site, Size};

static FORMS: LazyLock<GroupForms> = LazyLock::new(|| {
    GroupForms::new(
        Size::Scalable,
        8,
        |factor| [format!("vlseg{factor}"), format!("vsseg{factor}")],
        [load, store, member],
    )
});

/// One member alone is cheaper as a strided load.
pub(super) fn takes(shape: &Shape) -> bool {
    shape.used > 1 && shape.factor <= 8 && shape.member.lanes.min.is_power_of_two()
}

/// Places a group, in halves if its members together take more than eight registers.
pub(super) fn combine(graph: &mut Legalizer, group: &Instruction) -> Option<Value> {
    let (factor, member) = (groups::factor(group)?, graph.accessed_type(group));
    if total_bits(member) * u32::from(factor) > LARGEST_GROUP || !graph.fits(member) {
        return graph.split_at(group, member.lanes.min / 2);
    }
    groups::place(graph, group, factor, &FORMS)
}

/// LLVM's type for the registers of all members.
fn tuple(member: Type, factor: u32) -> String {
    format!("target(\"riscv.vector.tuple\", <vscale x {} x i8>, {factor})", total_bits(member) / 8)
}

/// The end of a segment intrinsic's name, and its arguments after the tuple.
fn suffix_and_arguments(site: &Site, group: &Group, names: Names) -> (String, String) {
    let mut arguments = vec![format!("ptr {}", names(group.pointer))];
    arguments.extend(group.mask.map(|mask| typed(site, names, mask)));
    arguments.push(group.length.map_or("i64 -1".into(), |length| typed(site, names, length)));
    if group.mask.is_some() && group.stored.is_empty() {
        // The lanes that are off may hold anything.
        arguments.push("i64 3".into());
    }
    arguments.push(format!("i64 {}", group.member.bits().ilog2()));
    (format!("seg{}{}", group.factor, if group.mask.is_some() { ".mask" } else { "" }), arguments.join(", "))
}

fn load(site: &Site, result: &str, names: Names) -> Vec<String> {
    let group = Group::of(site);
    let (tuple, (suffix, arguments)) = (tuple(group.member, group.factor), suffix_and_arguments(site, &group, names));
    vec![format!("{result} = call {tuple} @llvm.riscv.vl{suffix}({tuple} poison, {arguments})")]
}

fn store(site: &Site, result: &str, names: Names) -> Vec<String> {
    let group = Group::of(site);
    let (tuple, (suffix, arguments)) = (tuple(group.member, group.factor), suffix_and_arguments(site, &group, names));
    let (mut lines, mut filled) = (Vec::new(), "poison".to_owned());
    for (place, member) in group.arguments(site, names).iter().enumerate() {
        lines.push(format!(
            "{result}.with{place} = call {tuple} @llvm.riscv.tuple.insert({tuple} {filled}, {member}, i32 {place})"
        ));
        filled = format!("{result}.with{place}");
    }
    lines.push(format!("call void @llvm.riscv.vs{suffix}({tuple} {filled}, {arguments})"));
    lines
}

fn member(site: &Site, result: &str, names: Names) -> Vec<String> {
    let ((factor, place), ty) = (groups::member_of(site), site.instruction.ty);
    let loaded = format!("{} {}", tuple(ty, factor), names(site.instruction.operands[0]));
    vec![format!("{result} = call {} @llvm.riscv.tuple.extract({loaded}, i32 {place})", spell(ty))]
}
