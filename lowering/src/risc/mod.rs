//! What Arm and RISC-V share. A row says what LLVM makes of its spelling, and AArch64's are encoded as that too.

pub mod fuse;
pub mod groups;
pub mod lanes;
pub mod members;
pub mod scalable;
pub mod scalar;
pub mod table;
pub mod text;
