//! Machine code against the interpreter.

#![cfg(all(target_arch = "x86_64", unix))]
#![expect(unsafe_code, reason = "the tests call generated code")]

mod calls;
mod control;
mod harness;
mod memory;
mod objects;
mod refusals;
mod scalar;
mod vector;
