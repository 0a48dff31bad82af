//! How a form becomes x86 instructions.
//!
//! A row names instructions by mnemonic. The types of the values decide the registers, and with them the opcode: a
//! vector takes the least of xmm, ymm and zmm that holds it, `<N x i1>` a mask register, and an integer that is
//! narrower than 32 bits, beside a vector, a 32-bit register or memory of its own width.

/// The instructions of a form, which is the one that [`Form::mnemonic`](crate::Form::mnemonic) names unless said here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    /// One instruction with these operands, in Intel's order. A write mask goes on the first.
    Instruction(Vec<Slot>),
    /// One instruction that sets flags; the boolean result is whether the zero flag is clear.
    Test(Vec<Slot>),
    /// A gather or scatter at the first operand. The instruction destroys its mask, so it takes a copy, or all ones
    /// if the access has none; a gather's result is cleared first and shares no register with the indices or the mask.
    Indexed,
    /// Scalar code that takes more than a row can say.
    Scalar(Sequence),
}

impl Format {
    /// The input that the result overwrites.
    pub fn tied_operand(&self) -> Option<usize> {
        match self {
            Self::Instruction(slots) => match slots.first()? {
                Slot::Tied(place) => Some((*place).into()),
                _ => None,
            },
            _ => None,
        }
    }
}

/// An operand of an instruction. Numbers are places in [`Selected::operands`](crate::Selected::operands).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The result.
    Result,
    /// The result, which overwrites this input.
    Tied(u8),
    /// A register, memory or an immediate.
    Input(u8),
    /// An input's register at the size of the result's.
    Widened(u8),
    /// An immediate that never changes.
    Literal(u8),
}

impl Slot {
    /// Reads a list such as `d, 0, 1`: `d` is the result, `d=0` tied, `^0` widened and `#4` a literal.
    pub(crate) fn list(text: &str) -> Vec<Self> {
        let number = |digits: &str| digits.parse().expect("a row's operands are well formed");
        let slot = |word: &str| match word.as_bytes() {
            b"d" => Self::Result,
            [b'd', b'=', ..] => Self::Tied(number(&word[2..])),
            [b'^', ..] => Self::Widened(number(&word[1..])),
            [b'#', ..] => Self::Literal(number(&word[1..])),
            _ => Self::Input(number(word)),
        };
        text.split(", ").map(slot).collect()
    }
}

/// Scalar code that takes more than a row can say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    /// `lea`, or `add` from memory.
    Sum,
    /// A product with 3, 5 or 9, by `lea`.
    SmallMultiple,
    /// `div` or `idiv`, for a quotient or a remainder.
    Divide,
    /// The upper half that the one-operand `mul` or `imul` leaves.
    MultiplyHigh,
    /// A funnel shift of a value with itself.
    Rotate,
    /// A shift by `cl`.
    Shift,
    /// A count of zeros by `bsf` or `bsr`, and `cmov` for an input of zero.
    ScanBits,
    /// A fused multiply-add by C's `fma`.
    FusedByCall,
    /// A minimum or maximum by `cmp` and `cmov`.
    Extreme,
    /// `cmp`, `test` or `vucomiss`, and `setcc` unless the result stays in the flags.
    Compare,
    /// An operation for its carry or overflow flag alone, read likewise.
    Overflows,
    /// `cmov`.
    Select,
    /// A select between floats, by `vblendvps` or by logic.
    Blend,
    /// `movzx` or `movsx`, a mask or a pair of shifts; nothing where the register is known to be extended.
    Extend,
    /// The form's conversion from an integer, into a cleared register.
    ToFloat,
    /// Flips or clears the sign of a float.
    SignBit,
    /// A load, which clears the rest of its register.
    Load,
    /// A store of a register or an immediate.
    Store,
    /// A System V call.
    Call,
    /// One of a call's results.
    Field,
    /// Room in the frame.
    StackSlot,
}
