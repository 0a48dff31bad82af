//! LLVM IR text in and out of vplan.
