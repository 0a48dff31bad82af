//! From a mnemonic and the shapes of its operands to a word that the target executes, and back.
//!
//! The table is what llvm-mc makes of `tools/aarch64-instructions.txt`. An operand that does not fit its field finds no
//! opcode, so trying an instruction is also how translation learns whether a number fits it.

use vplan_core::ir::low_bits;
use vplan_costmodel::Features;

use super::instruction::{Content, Operand, Shape, Shape::*};

const BASE: Features = Features::empty();
const DOTPROD: Features = Features::DOTPROD;
const FP16: Features = Features::FP16;
const BF16: Features = Features::BF16;
const I8MM: Features = Features::I8MM;
const SVE: Features = Features::SVE;
const I8MM_SVE: Features = I8MM.union(SVE);
const BF16_SVE: Features = BF16.union(SVE);
const SVE_SVE2: Features = Features::SVE2;

/// In the order of their mnemonics.
static OPCODES: &[Opcode] = include!("opcodes.in");

/// The number that names the zero register or the stack pointer.
pub(super) const SPECIAL: u32 = 31;

/// Where a logical immediate starts.
const PATTERN_SHIFT: u32 = 10;

/// One instruction at one set of shapes.
pub(super) struct Opcode {
    pub mnemonic: &'static str,
    /// With every field zero.
    word: u32,
    needs: Features,
    pub slots: &'static [(Shape, Field)],
}

/// How an operand goes into the word.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// One of the first `count` registers, times `unit`, which has two bits where an alias names it twice.
    Register { unit: u32, count: u8, is_stack: bool },
    /// One of `count` numbers, `step` apart. The bits of `mask` count them from `start`, up or down.
    Number { least: i16, step: u8, count: u32, mask: u32, start: u16, slope: i8 },
    /// A run of ones that is rotated and repeated.
    Pattern,
}

const fn opcode(mnemonic: &'static str, word: u32, needs: Features, slots: &'static [(Shape, Field)]) -> Opcode {
    Opcode { mnemonic, word, needs, slots }
}

const fn register(unit: u32, count: u8) -> Field {
    Field::Register { unit, count, is_stack: false }
}

const fn stack(unit: u32, count: u8) -> Field {
    Field::Register { unit, count, is_stack: true }
}

const fn number(least: i16, step: u8, count: u32, mask: u32, start: u16, slope: i8) -> Field {
    Field::Number { least, step, count, mask, start, slope }
}

const fn only(value: i16) -> Field {
    number(value, 1, 1, 0, 0, 1)
}

/// The opcode that takes `operands` and needs no more than `features`, and its word short of the virtual registers.
pub(super) fn find(mnemonic: &str, operands: &[Operand], features: Features) -> Option<(&'static Opcode, u32)> {
    let named = OPCODES[OPCODES.partition_point(|opcode| opcode.mnemonic < mnemonic)..].iter();
    named.take_while(|opcode| opcode.mnemonic == mnemonic).find_map(|opcode| {
        let shapes = opcode.slots.iter().map(|slot| slot.0);
        (shapes.eq(operands.iter().map(|operand| operand.shape)) && features.contains(opcode.needs)).then_some(())?;
        let mut fields = opcode.slots.iter().zip(operands);
        let is_narrow = operands.first().is_some_and(|first| first.shape == W);
        let add = |word, (slot, &operand): (&(Shape, Field), _)| Some(word | slot.1.encode(operand, is_narrow)?);
        Some((opcode, fields.try_fold(opcode.word, add)?))
    })
}

/// The opcode of `word` with the fewest fields, which is its alias if it has one, and what is in each field.
pub(super) fn decode(word: u32) -> Option<(&'static Opcode, Vec<i64>)> {
    let read = |opcode: &'static Opcode| {
        let varying = opcode.slots.iter().fold(0, |bits, slot| bits | slot.1.mask());
        (word & !varying == opcode.word).then_some(())?;
        Some((opcode, opcode.slots.iter().map(|slot| slot.1.decode(word)).collect::<Option<Vec<_>>>()?))
    };
    OPCODES.iter().filter_map(read).min_by_key(|(opcode, _)| opcode.slots.len())
}

impl Field {
    fn encode(self, operand: Operand, is_narrow: bool) -> Option<u32> {
        match (self, operand.content) {
            (Self::Register { .. }, Content::Read(_) | Content::Write(_) | Content::Modify(..)) => Some(0),
            (Self::Register { unit, count, .. }, Content::Fixed(number)) => {
                (number < count).then(|| u32::from(number) * unit)
            }
            (Self::Register { unit, is_stack, .. }, Content::Zero | Content::Stack) => {
                let wants_stack = matches!(operand.content, Content::Stack);
                (wants_stack == (is_stack || operand.shape == Base)).then_some(SPECIAL * unit)
            }
            (Self::Number { least, step, count, mask, start, slope }, Content::Number(value)) => {
                let distance = u32::try_from(value.checked_sub(least.into())?).ok()?;
                let steps = distance / u32::from(step);
                (distance.is_multiple_of(step.into()) && steps < count)
                    .then(|| deposit(u32::from(start).wrapping_add_signed(i32::from(slope) * steps as i32), mask))
            }
            (Self::Pattern, Content::Number(value)) => {
                let bits = if is_narrow { u64::from(value as u32) * 0x1_0000_0001 } else { value as u64 };
                pattern(bits).map(|fields| fields << PATTERN_SHIFT)
            }
            _ => None,
        }
    }

    fn mask(self) -> u32 {
        match self {
            Self::Register { unit, count, .. } => unit * (u32::from(count) - 1),
            Self::Number { mask, .. } => mask,
            Self::Pattern => 0x1fff << PATTERN_SHIFT,
        }
    }

    fn decode(self, word: u32) -> Option<i64> {
        match self {
            Self::Register { unit, .. } => {
                (word & self.mask()).is_multiple_of(unit).then(|| ((word & self.mask()) / unit).into())
            }
            Self::Number { least, step, count, mask, start, slope } => {
                let steps = extract(word, mask).wrapping_sub(start.into()).wrapping_mul(slope as u32);
                let steps = steps & low_bits(mask.count_ones()) as u32;
                (steps < count).then(|| i64::from(least) + i64::from(steps) * i64::from(step))
            }
            Self::Pattern => {
                let fields = word >> PATTERN_SHIFT;
                let size = 1 << (fields >> 6 & 0x40 | !fields & 0x3f).checked_ilog2()?;
                let repeated = low_bits((fields & (size - 1)) + 1).wrapping_mul(u64::MAX / low_bits(size));
                Some(repeated.rotate_right(fields >> 6 & 0x3f) as i64)
            }
        }
    }
}

/// `N`, `immr` and `imms` for these bits.
fn pattern(bits: u64) -> Option<u32> {
    let starts = Some(bits & !bits.rotate_left(1)).filter(|&starts| starts != 0)?;
    let size = [2, 4, 8, 16, 32, 64].into_iter().find(|&size| bits.rotate_right(size) == bits)?;
    let run = bits.rotate_right(starts.trailing_zeros()) & low_bits(size);
    let (rotation, length) = ((size - starts.trailing_zeros()) % size, !(2 * size - 1) & 0x3f | (run.count_ones() - 1));
    (run == low_bits(run.count_ones())).then_some(u32::from(size == 64) << 12 | rotation << 6 | length)
}

/// The low bits of `value`, in the places that `mask` has.
fn deposit(mut value: u32, mut mask: u32) -> u32 {
    let mut word = 0;
    while mask != 0 {
        let (start, length) = (mask.trailing_zeros(), (mask >> mask.trailing_zeros()).trailing_ones());
        let run = (low_bits(length) as u32) << start;
        (word, value, mask) = (word | value << start & run, value >> length, mask & !run);
    }
    word
}

fn extract(word: u32, mask: u32) -> u32 {
    (0..32).rev().filter(|bit| mask >> bit & 1 == 1).fold(0, |value, bit| value << 1 | word >> bit & 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_logical_immediates_have_a_pattern() {
        let decoded = (0..1 << 13).filter_map(|fields| Field::Pattern.decode(fields << PATTERN_SHIFT));
        let all: std::collections::BTreeSet<i64> = decoded.filter(|&bits| bits != -1).collect();
        assert_eq!(all.len(), 5334);
        for bits in all.iter().flat_map(|&bits| [bits, bits ^ 4, bits.wrapping_add(1)]) {
            let again = pattern(bits as u64).and_then(|fields| Field::Pattern.decode(fields << PATTERN_SHIFT));
            assert_eq!(again, all.get(&bits).copied(), "{bits:#x}");
        }
    }
}
