//! How a form becomes machine code, in the terms of its own instruction set.

pub mod aarch64;
pub mod x86;

/// What a native back end makes of a form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// Nothing can be made of it: it comes out only as LLVM IR.
    None,
    /// No instruction: the result is the first operand's register, read as another type. It may be wider or narrower.
    Copy,
    /// For x86-64.
    X86(x86::Format),
    /// For AArch64.
    AArch64(aarch64::Format),
}

impl Encoding {
    /// The input that the result overwrites, where a write mask depends on that.
    pub fn tied_operand(&self) -> Option<usize> {
        if let Self::X86(format) = self { format.tied_operand() } else { None }
    }
}
