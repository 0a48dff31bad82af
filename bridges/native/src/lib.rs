//! The x86-64 JIT and ELF writer of vplan.
