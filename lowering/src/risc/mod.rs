//! What Arm and RISC-V share. Their one output is LLVM IR, so a row says what LLVM makes of its spelling.

pub mod fuse;
pub mod groups;
pub mod lanes;
pub mod members;
pub mod scalable;
pub mod scalar;
pub mod table;
pub mod text;
