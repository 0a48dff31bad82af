//! How a form becomes AArch64 instructions.
//!
//! A row names an instruction by mnemonic, and the types of the values decide its registers and their arrangements.
//! What SVE has only with a predicate gets one for all lanes.

/// How the operands of a form become those of the instruction that [`Form::mnemonic`](crate::Form::mnemonic) names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The result, then each operand: `smax v0.4s, v1.4s, v2.4s`.
    Plain,
    /// The same with no regard for lanes: `and v0.16b, v1.16b, v2.16b`.
    Bitwise,
    /// The second operand is a number in the instruction, which for a scalar may also be a register.
    Immediate,
    /// The result overwrites the sum that it adds to: `sdot v0.4s, v1.16b, v2.16b`.
    Accumulate,
    /// It takes in the product, the shift or the sum of pairs that is one of its two operands: `mla`, `usra`.
    Absorb,
    /// From a whole register to half of one: `xtn v0.8b, v1.8h`.
    Narrow,
    /// It extends its operands from the lower or upper halves of registers: `umull2 v0.8h, v1.16b, v2.16b`.
    Long,
    /// It adds such a product to a sum: `umlal`.
    LongAccumulate,
    /// It extends one of its two operands so: `uaddw`.
    Wide,
    /// Whichever of Neon's rearrangements moves the same bytes.
    Permute,
    /// What the operation needs beyond that, such as a choice among mnemonics, an address, or several instructions.
    Sequence,
}
