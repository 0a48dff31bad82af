//! Machine code against the interpreter.

#![cfg(all(target_arch = "x86_64", unix))]
#![expect(unsafe_code, reason = "the tests call generated code")]

mod control;
mod harness;
mod scalar;
