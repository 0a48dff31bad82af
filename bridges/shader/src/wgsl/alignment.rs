//! Finds the structs that naga lays out otherwise than WGSL says: it forgets that `@align` on a member also raises
//! the alignment of the member's struct.

use naga::{Handle, Module, Type, TypeInner};
use rustc_hash::FxHashMap;

use super::place;
use crate::{Error, Result};

pub fn check(module: &Module, text: &str) -> Result<()> {
    let mut stated: FxHashMap<Handle<Type>, u32> = FxHashMap::default();
    for (handle, ty) in module.types.iter() {
        let of = |part: &Handle<Type>| stated.get(part).copied().unwrap_or(1);
        let alignment = match &ty.inner {
            TypeInner::Array { base, .. } => of(base),
            TypeInner::Struct { members, span } => {
                let is_misplaced =
                    |member: &&naga::StructMember| !(member.offset | span).is_multiple_of(of(&member.ty));
                let declared = module.types.get_span(handle);
                if let Some(member) = members.iter().find(is_misplaced) {
                    let (name, bytes) = (member.name.as_deref().unwrap_or_default(), of(&member.ty));
                    let cause = format!("`{name}` needs `@align({bytes})` too, to be laid out as WGSL says");
                    return Err(Error::new(place(text, declared), cause));
                }
                let own =
                    greatest_stated(declared.to_range().and_then(|range| text.get(range)).unwrap_or_default(), *span);
                members.iter().map(|member| of(&member.ty)).fold(own, u32::max)
            }
            _ => 1,
        };
        stated.insert(handle, alignment);
    }
    Ok(())
}

/// The greatest alignment in the `declaration` of a struct of this size. One that is no plain number is taken to be
/// as great as that size allows.
fn greatest_stated(declaration: &str, size: u32) -> u32 {
    let most = 1 << size.trailing_zeros().min(30);
    let number = |rest: &str| {
        rest.split([')', ','])
            .next()?
            .trim_matches(|letter: char| letter.is_whitespace() || "(iu".contains(letter))
            .parse()
            .ok()
    };
    declaration.split("@align").skip(1).map(|rest| number(rest).unwrap_or(most).min(most)).fold(1, u32::max)
}
