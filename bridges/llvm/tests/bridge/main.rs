//! Reading, lifting and splicing LLVM IR.

mod lifting;
mod metadata;
mod reading;
mod splicing;
