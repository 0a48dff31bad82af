//! The type rule of each operation.
