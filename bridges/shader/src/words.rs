//! What naga does not keep of SPIR-V, read from and written to its words.

use spirv::{Decoration, Op};

const HEADER_WORDS: usize = 5;

/// Each whole instruction, with the place of its first word and without that word.
fn instructions(words: &[u32]) -> impl Iterator<Item = (usize, Option<Op>, &[u32])> {
    let mut next = HEADER_WORDS;
    std::iter::from_fn(move || {
        let (start, head) = (next, *words.get(next)?);
        next += head as usize >> 16;
        Some((start, Op::from_u32(head & 0xffff), words.get(start + 1..next)?))
    })
}

/// Whether anything is decorated `NoContraction`.
pub fn forbids_contraction(words: &[u32]) -> bool {
    instructions(words).any(|(_, op, operands)| match (op, operands) {
        (Some(Op::Decorate), [_, decoration]) | (Some(Op::MemberDecorate), [_, _, decoration]) => {
            *decoration == Decoration::NoContraction as u32
        }
        _ => false,
    })
}

/// The same module with every float sum and product decorated `NoContraction`.
pub fn forbid_contraction(words: &[u32]) -> Vec<u32> {
    let decorations = instructions(words).filter_map(|(_, op, operands)| match (op?, operands) {
        (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv, &[_, result, ..]) => {
            Some([3 << 16 | Op::Decorate as u32, result, Decoration::NoContraction as u32])
        }
        _ => None,
    });
    let first_type = instructions(words).find(|(_, op, _)| op.is_some_and(Op::is_type));
    let (annotations, rest) = words.split_at(first_type.map_or(words.len(), |(start, ..)| start));
    annotations.iter().copied().chain(decorations.flatten()).chain(rest.iter().copied()).collect()
}

/// The first word at which more than `limit` branches and loops are open.
pub fn too_deep(words: &[u32], limit: usize) -> Option<usize> {
    let mut merges = Vec::new();
    instructions(words).find_map(|(start, op, operands)| {
        match (op?, operands) {
            (Op::SelectionMerge | Op::LoopMerge, &[merge, ..]) => merges.push(merge),
            (Op::Label, &[label]) => merges.retain(|&merge| merge != label),
            _ => {}
        }
        (merges.len() > limit).then_some(start)
    })
}
