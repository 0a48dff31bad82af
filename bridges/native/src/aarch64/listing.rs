//! Machine code as text.

use std::collections::BTreeSet;
use std::fmt::Write;

use itertools::Itertools;
use vplan_core::ir::sign_extend;

use super::assembler::CALL;
use super::instruction::Shape::{self, *};
use super::jumps::{BRANCH, BRANCH_BITS, JUMP, JUMP_BITS};
use super::opcodes::{self, Field, SPECIAL};
use crate::Compiled;
use crate::program::Link;

const CONDITIONS: [&str; 16] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"];

/// The instructions of a function, decoded from their bytes. Each line starts with its offset.
pub(super) fn listing(compiled: &Compiled) -> String {
    let words = || (0..).step_by(4).zip(compiled.code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
    let targets: BTreeSet<usize> = words().filter_map(|(offset, word)| Some(jump(offset, word)?.1)).collect();
    let targets = targets.into_iter().collect_vec();
    let label = |offset| targets.binary_search(&offset).ok().map(|number| format!(".L{}", number + 1));
    let link = |offset| {
        let place = compiled.relocations.binary_search_by_key(&offset, |relocation| relocation.offset).ok()?;
        Some((compiled.relocations[place].link, compiled.name_of(compiled.relocations[place].link)))
    };
    let mut text = String::new();
    for (offset, word) in words() {
        label(offset).into_iter().for_each(|label| _ = writeln!(text, "{label}:"));
        let register = word & 31;
        let line = match (link(offset), offset.checked_sub(4).and_then(link), jump(offset, word)) {
            (Some((_, name)), ..) if word == CALL => format!("bl {name}"),
            (Some((Link::AddressOf(_), name)), ..) => format!("adrp x{register}, :got:{name}"),
            (Some((_, name)), ..) => format!("adrp x{register}, {name}"),
            (_, Some((Link::AddressOf(_), name)), _) => format!("ldr x{register}, [x{register}, :got_lo12:{name}]"),
            (_, Some((Link::Pool | Link::Contents(_), name)), _) => {
                format!("add x{register}, x{register}, :lo12:{name}")
            }
            (.., Some((mnemonic, target))) => format!("{mnemonic} {}", label(target).unwrap_or_default()),
            _ => instruction(word),
        };
        _ = writeln!(text, "  {offset:4x}  {line}");
    }
    text
}

/// The mnemonic and the target of `word`, if it is a jump.
fn jump(offset: usize, word: u32) -> Option<(String, usize)> {
    let target = |field: u32, bits| offset.wrapping_add_signed(4 * sign_extend(field.into(), bits) as isize);
    match (word >> JUMP_BITS << JUMP_BITS, word & 0xff00_0010) {
        (JUMP, _) => Some(("b".into(), target(word, JUMP_BITS))),
        (_, BRANCH) => Some((format!("b.{}", CONDITIONS[word as usize & 15]), target(word >> 5, BRANCH_BITS))),
        _ => None,
    }
}

fn instruction(word: u32) -> String {
    let Some((opcode, values)) = opcodes::decode(word) else { return format!(".inst {word:#010x}") };
    if let ("ubfm", &[to, from, start, end]) = (opcode.mnemonic, &values[..])
        && end + 1 == start
    {
        let (shape, size) = (opcode.slots[0].0, 8 * i64::from(opcode.slots[0].0.kind().bytes()));
        return format!("lsl {}, {}, #{}", operand(shape, to, false), operand(shape, from, false), size - start);
    }
    let (mut text, mut closing) = (opcode.mnemonic.to_owned(), "");
    for (place, (&(shape, field), &value)) in opcode.slots.iter().zip(&values).enumerate() {
        text += match shape {
            Lane => "",
            After => "], ",
            _ => [" ", ", "][usize::from(place > 0)],
        };
        let (first, is_stack) = (opcode.slots[0].0, matches!(field, Field::Register { is_stack: true, .. }));
        text += &match shape {
            Again => operand(first, values[0], false),
            Pattern if first == W => operand(shape, value & 0xffff_ffff, false),
            _ => operand(shape, value, is_stack),
        };
        closing = match shape {
            Base => "]",
            Before => "]!",
            After => "",
            _ => closing,
        };
    }
    text + closing
}

fn operand(shape: Shape, value: i64, is_stack: bool) -> String {
    let letter = |bits: u8| ["b", "h", "s", "d", "q"][bits.ilog2() as usize - 3];
    let list = |count: u8, member| {
        format!("{{{}}}", (0..count).map(|place| operand(member, value + i64::from(place), false)).join(", "))
    };
    match (shape, value == SPECIAL.into()) {
        (W, true) => if is_stack { "wsp" } else { "wzr" }.into(),
        (X, true) => if is_stack { "sp" } else { "xzr" }.into(),
        (W, false) => format!("w{value}"),
        (X, false) => format!("x{value}"),
        (Base, _) => format!("[{}", operand(X, value, true)),
        (Scalar(bits), _) => format!("{}{value}", letter(bits)),
        (Vector(bits, size), _) => format!("v{value}.{}{}", size / bits, letter(bits)),
        (Element(bits), _) => format!("v{value}.{}", letter(bits)),
        (List(count, bits, size), _) => list(count, Vector(bits, size)),
        (Z(bits), _) => format!("z{value}.{}", letter(bits)),
        (ZList(count, bits), _) => list(count, Z(bits)),
        (P(bits), _) => format!("p{value}.{}", letter(bits)),
        (WholeZ, _) => format!("z{value}"),
        (WholeP, _) => format!("p{value}"),
        (Merging, _) => format!("p{value}/m"),
        (Zeroing, _) => format!("p{value}/z"),
        (Number | Before | After | Again, _) => format!("#{value}"),
        (Pattern, _) => format!("#{value:#x}"),
        (Condition, _) => CONDITIONS[value as usize].into(),
        (Lsl, _) => format!("lsl #{value}"),
        (Lsr, _) => format!("lsr #{value}"),
        (Asr, _) => format!("asr #{value}"),
        (Sxtw, _) => format!("sxtw #{value}"),
        (Lane, _) => format!("[{value}]"),
        (Vectors, _) => format!("#{value}, mul vl"),
        (FirstLane, _) => "vl1".into(),
    }
}
