//! The C interface. Its comments become those of `include/vplan.h`.
//!
//! A handle comes as an optional reference or box, which C passes as a pointer that may be null. An enumeration comes
//! as `MaybeUninit`, since C may pass any number for one.

#![expect(unsafe_code, reason = "C passes raw pointers, and finds functions by their names")]

mod builder;
mod control;
mod enumerations;
mod error;
mod function;
mod kernel;
mod options;
mod remark;
mod values;
