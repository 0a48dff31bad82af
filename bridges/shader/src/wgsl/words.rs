//! What naga cannot say in SPIR-V, added to the words that it writes.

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

/// The module with every float sum and product decorated `NoContraction`.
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
