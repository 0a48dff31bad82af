//! Arm and RISC-V: each operation by itself against the interpreter, lowered and then as LLVM compiles it.

mod cases;
mod machine;
mod operations;
mod reductions;
