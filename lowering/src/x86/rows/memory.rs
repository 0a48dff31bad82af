//! Forms that read and write memory.

use vplan_core::ir::Access;
use vplan_costmodel::Family as F;

use super::*;

const ANY: Access = Access::aligned(1);

pub(super) fn add_forms(forms: &mut Forms) {
    let sizes: [(&str, Guard); 3] = [
        ("vmovups", is_whole),
        ("vmovq", |site| bits_of(site.widest()) == 64),
        ("vmovd", |site| bits_of(site.widest()) == 32),
    ];
    for (mnemonic, guard) in sizes {
        // AVX has these for floats and integers alike, and no integer is this wide without AVX2.
        let (load, store) = (
            row(Op::Load(ANY), &format!("{mnemonic} d, 0"), &[F::Load]),
            row(Op::Store(ANY), &format!("{mnemonic} 0, 1"), &[F::Store]),
        );
        for (element, _) in INTEGERS.into_iter().chain(FLOATS) {
            load.clone().of(element).when(guard).add(forms, SSE2);
            store.clone().from(element).when(guard).add(forms, SSE2);
        }
    }
    for (element, suffix) in INTEGERS.into_iter().chain(FLOATS) {
        masked(forms, element, suffix);
        if element.bits(64) >= 32 {
            indexed(forms, element, suffix);
        }
    }
}

fn has_mask_register(site: &Site) -> bool {
    site.instruction.mask.is_none_or(|mask| site.function[mask].ty.is_int())
}

fn masked(forms: &mut Forms, element: Scalar, suffix: &str) {
    let (bits, under_register) = (element.bits(64), |site: &Site| is_whole(site) && has_mask_register(site));
    row(Op::Load(ANY), &format!("vmovdqu{bits} d, 0"), &[F::LoadMasked])
        .of(element)
        .masked()
        .when(under_register)
        .write_mask()
        .add(forms, AVX512);
    row(Op::Store(ANY), &format!("vmovdqu{bits} 0, 1"), &[F::StoreMasked])
        .from(element)
        .masked()
        .when(under_register)
        .add(forms, AVX512);
    let floats = if bits == 32 { "vmaskmovps" } else { "vmaskmovpd" };
    let integers = (suffix.len() == 1).then(|| (format!("vpmaskmov{suffix}"), Features::AVX2));
    for (mnemonic, first) in integers.into_iter().chain([(floats.to_owned(), Features::AVX)]).filter(|_| bits >= 32) {
        let load = row(Op::Load(ANY), &format!("{mnemonic} d, 1, 0"), &[F::LoadVectorMasked]).of(element);
        let store = row(Op::Store(ANY), &format!("{mnemonic} 0, 2, 1"), &[F::StoreVectorMasked]).from(element);
        [load, store].into_iter().for_each(|access| access.masked().when(is_whole).add(forms, Era::Vex(first)));
    }
}

fn indexed(forms: &mut Forms, element: Scalar, suffix: &str) {
    let prefix = if suffix.len() == 1 { "vp" } else { "v" };
    let stores: Guard = match element {
        I32 => |site| is_whole(site) && site.operand(2).ty.element == I32,
        I64 => |site| site.operand(2).ty.element == I64,
        Scalar::F32 => |site| is_whole(site) && site.operand(2).ty.element == Scalar::F32,
        _ => |site| site.operand(2).ty.element == Scalar::F64,
    };
    for (indices, letter) in [(I32, "d"), (I64, "q"), (Scalar::Ptr, "q")] {
        for is_masked in [false, true] {
            let access = |op, name, families| {
                let access = row(op, &format!("{prefix}{name}{letter}{suffix}"), families)
                    .encoded(Encoding::X86(Format::Indexed));
                access.from(indices).edit(|form| form.masked = is_masked)
            };
            access(Op::Gather(ANY, 1), "gather", &[F::Gather]).of(element).when(is_whole).add(forms, AVX2);
            access(Op::Scatter(ANY, 1), "scatter", &[F::Scatter]).when(stores).add(forms, AVX512);
        }
    }
}
