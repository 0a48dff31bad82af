//! Keeps each part of each buffer where it was. naga's WGSL says nothing of offsets, so they would be the usual ones.

use itertools::Itertools;
use naga::{AddressSpace, GlobalVariable, Handle, Module, Type, TypeInner};
use rustc_hash::FxHashSet;

use crate::{Error, Result};

/// `text`, which is `written` from `original`, with `@size` on each member that has more room than it needs.
pub fn with_sizes(original: &Module, written: &Module, mut text: String) -> String {
    for (old, new) in pairs(original, written) {
        let (TypeInner::Struct { members, span }, TypeInner::Struct { members: named, .. }) = (&old.inner, &new.inner)
        else {
            continue;
        };
        let start = text.find(&format!("struct {} {{\n", new.name.as_deref().unwrap_or_default()));
        let Some(start) = start.filter(|_| !is_alike(old, new)) else { continue };
        let ends = members.iter().skip(1).map(|member| member.offset).chain([*span]);
        for ((member, named), end) in members.iter().zip(named).zip(ends) {
            let (inner, room) = (&original.types[member.ty].inner, end.saturating_sub(member.offset));
            let is_open = inner.is_dynamically_sized(&original.types);
            let place = text[start..].find(&format!(" {}: ", named.name.as_deref().unwrap_or_default()));
            if let Some(place) = place.filter(|_| !is_open && inner.try_size(original.to_ctx()) < Some(room)) {
                text.insert_str(start + place, &format!(" @size({room})"));
            }
        }
    }
    text
}

/// Refuses what is `written` unless its buffers have the offsets and strides of the `original`.
pub fn compare(original: &Module, written: &Module) -> Result<()> {
    let is_moved = |(old, new): &(&Type, &Type)| match (&old.inner, &new.inner) {
        // The size of a struct shows in the strides and offsets around it.
        (TypeInner::Struct { members, .. }, TypeInner::Struct { members: others, .. }) => {
            members.iter().zip(others).any(|(x, y)| x.offset != y.offset)
        }
        _ => !is_alike(old, new),
    };
    let Some((moved, _)) = pairs(original, written).into_iter().find(is_moved) else { return Ok(()) };
    Err(Error::new(
        None,
        match (&moved.inner, &moved.name) {
            (TypeInner::Array { stride, .. }, _) => format!("WGSL cannot give this array a stride of {stride} bytes"),
            (_, name) => format!("WGSL cannot give `{}` its offsets", name.as_deref().unwrap_or("a struct")),
        },
    ))
}

fn is_alike(old: &Type, new: &Type) -> bool {
    match (&old.inner, &new.inner) {
        (TypeInner::Struct { members, span }, TypeInner::Struct { members: others, span: other }) => {
            span == other && members.iter().zip(others).all(|(x, y)| x.offset == y.offset)
        }
        (TypeInner::Array { stride, .. }, TypeInner::Array { stride: other, .. }) => stride == other,
        _ => true,
    }
}

/// Each type in a buffer of `original`, with the one that is `written` for it.
fn pairs<'a>(original: &'a Module, written: &'a Module) -> Vec<(&'a Type, &'a Type)> {
    let buffers = |module: &'a Module| {
        let is_shared = |global: &&GlobalVariable| global.binding.is_some() || global.space == AddressSpace::Immediate;
        let globals = module.global_variables.iter().map(|(_, global)| global).filter(is_shared);
        globals.sorted_by_key(|global| global.binding).map(|global| global.ty)
    };
    let (mut pending, mut seen, mut pairs) =
        (buffers(original).zip(buffers(written)).collect_vec(), FxHashSet::default(), Vec::new());
    while let Some((old, new)) = pending.pop() {
        if seen.insert(old) {
            pairs.push((&original.types[old], &written.types[new]));
            pending.extend(parts(&original.types[old]).into_iter().zip(parts(&written.types[new])));
        }
    }
    pairs
}

fn parts(ty: &Type) -> Vec<Handle<Type>> {
    match ty.inner {
        TypeInner::Struct { ref members, .. } => members.iter().map(|member| member.ty).collect(),
        TypeInner::Array { base, .. } => vec![base],
        _ => Vec::new(),
    }
}
