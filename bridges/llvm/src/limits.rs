//! The sizes past which a file is refused, or a loop stays scalar.

/// The most bytes in a file.
pub const FILE_BYTES: usize = 1 << 30;

/// How deep types, constants and brackets may nest.
pub const NESTING: u32 = 200;

/// The most instructions in a loop.
pub const LOOP_INSTRUCTIONS: usize = 4000;

/// The most bytes in a constant global whose contents are read.
pub const CONSTANT_BYTES: u64 = 1 << 24;
