//! Machine code against the interpreter.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#![expect(unsafe_code, reason = "the tests call generated code")]

mod calls;
mod control;
mod foreign;
mod harness;
mod memory;
mod objects;
mod refusals;
mod scalar;
mod vector;
